/* The structural check. Each fault is worded as the thread's last failure, then reported. */
#include "edit/damage.h"
#include "edit/sort.h"
#include "ir/attr.h"
#include "ir/graph.h"
#include "ir/names.h"
#include "ir/node.h"
#include "ir/type.h"

struct check {
    og_fault_fn report;
    void *context;
    size_t faults;
    char first[OGI_MESSAGE_SIZE];
    struct ogi_map seen; /* values and interned attribute names, by their address */
};

static void report_last(struct check *check, og_fault kind, const og_node *node)
{
    char message[OGI_MESSAGE_SIZE];
    memcpy(message, og_error_message(), sizeof message);
    if (check->faults++ == 0)
        memcpy(check->first, message, sizeof message);
    if (check->report)
        check->report(check->context, kind, (og_node *)node, message);
}

#define FAULT(check, kind, node, ...) \
    (ogi_set_error(OG_ERROR_GRAPH, __VA_ARGS__), report_last(check, kind, node))

/* Sets `*is_repeat` if `item` was last met in this same place. */
static og_status meet(struct check *check, const void *place, const void *item, bool *is_repeat)
{
    union ogi_word *last = ogi_map_put(&check->seen, (const void *)&item, sizeof item);
    if (!last)
        return OG_ERROR_MEMORY;
    *is_repeat = last->pointer == place;
    last->pointer = (void *)place;
    return OG_OK;
}

static og_status check_definition(struct check *check, const struct ogi_value *value)
{
    bool is_repeat;
    if (!value || !ogi_value_is_redefined(value))
        return OG_OK;
    TRY(meet(check, value->graph, value, &is_repeat));
    if (!is_repeat) {
        (void)ogi_fail_redefined(value);
        report_last(check, OG_FAULT_REDEFINED, value->producers ? value->producers->node : NULL);
    }
    return OG_OK;
}

static og_status check_ports(struct check *check, const og_node *node, bool has_cycle)
{
    const char *title = og_node_label(node);
    for (uint32_t i = 0; i < node->port_count[OG_BEFORE]; i++) {
        struct ogi_value *value = node->ports[OG_BEFORE][i].value;
        if (value && !ogi_value_definition(value))
            FAULT(check, OG_FAULT_UNDEFINED, node, "node '%s' reads '%s', which nothing defines",
                  title, value->name);
    }
    struct ogi_needs needs = {0};
    for (const struct ogi_value *value; !has_cycle && (value = ogi_next_need(node, &needs));) {
        const og_node *producer = ogi_value_producer(value);
        if (producer && producer->order > node->order)
            FAULT(check, OG_FAULT_ORDER, node,
                  "node '%s' stands before '%s', which produces its input '%s'", title,
                  og_node_label(producer), value->name);
    }
    for (uint32_t i = 0; i < node->port_count[OG_AFTER]; i++) {
        const struct ogi_value *value = node->ports[OG_AFTER][i].value;
        TRY(check_definition(check, value));
        if (value && ogi_hidden_value(value))
            FAULT(check, OG_FAULT_REDEFINED, node,
                  "node '%s' produces '%s', which an enclosing graph already defines", title,
                  value->name);
    }
    return OG_OK;
}

static og_status check_tensor(struct check *check, const og_tensor *tensor, const og_node *node)
{
    og_status status = og_tensor_check(tensor);
    if (status == OG_ERROR_MEMORY)
        return status;
    if (status != OG_OK)
        report_last(check, OG_FAULT_TENSOR, node);
    return OG_OK;
}

static og_status check_attrs(struct check *check, const og_node *node)
{
    const char *title = og_node_label(node);
    const og_graph *root = ogi_root_graph(ogi_node_graph(node));
    FOR_EACH (const og_attr, attr, node->attrs) {
        bool is_repeat = false;
        const char *reference = og_attr_reference(attr);
        TRY(meet(check, node, attr->name, &is_repeat));
        if (!*attr->name)
            FAULT(check, OG_FAULT_NAME, node, "node '%s' has an attribute with no name", title);
        else if (is_repeat)
            FAULT(check, OG_FAULT_ATTRIBUTE, node, "node '%s' has attribute '%s' twice", title,
                  attr->name);
        if (attr->kind == OG_ATTR_UNDEFINED)
            FAULT(check, OG_FAULT_ATTRIBUTE, node, "attribute '%s' of node '%s' has no kind",
                  attr->name, title);
        if (*reference && !ogi_find_attr(root, reference))
            FAULT(check, OG_FAULT_ATTRIBUTE, node,
                  "attribute '%s' of node '%s' refers to '%s', which no enclosing function takes",
                  attr->name, title, reference);
        if (og_attr_tensor(attr, 0))
            FOR_EACH (const og_tensor, tensor, attr->items)
                TRY(check_tensor(check, tensor, node));
    }
    return OG_OK;
}

static og_status check_labels(struct check *check, og_node *node)
{
    og_graph *graph = ogi_node_graph(node);
    if (!*node->op_type)
        FAULT(check, OG_FAULT_NAME, node, "node '%s' has no operator", og_node_name(node));
    const void *name;
    bool is_repeat = false;
    TRY(ogi_shared_name(node, &name));
    TRY(name ? meet(check, graph, name, &is_repeat) : OG_OK);
    if (is_repeat)
        FAULT(check, OG_FAULT_NAME, node, "an earlier node is also named '%s'", node->label->text);
    /* Imports came with IR 3. */
    if (!og_graph_opset(graph, og_node_domain(node)) && graph->model->ir_version >= 3)
        FAULT(check, OG_FAULT_OPSET, node, "node '%s' is of domain '%s', which is not imported",
              og_node_label(node),
              ogi_is_default_domain(og_node_domain(node)) ? "ai.onnx" : og_node_domain(node));
    return OG_OK;
}

static og_status check_declaration(struct check *check, const og_graph *graph, og_role role,
                                   const og_type *type)
{
    struct ogi_value *value = type->mention.value;
    const char *noun = role == OG_INPUT ? "input" : "output";
    if (!value) {
        FAULT(check, OG_FAULT_NAME, NULL, "an %s of graph '%s' has no name", noun,
              og_graph_name(graph));
        return OG_OK;
    }
    if (graph->form == OGI_MAIN_GRAPH && type->kind == OG_TYPE_UNKNOWN)
        FAULT(check, OG_FAULT_INTERFACE, NULL, "%s '%s' has no type", noun, value->name);
    if (!ogi_value_definition(value))
        FAULT(check, OG_FAULT_UNDEFINED, graph->owner,
              "nothing produces '%s', an output of graph '%s'", value->name, og_graph_name(graph));
    else if (!ogi_value_is_defined(value))
        FAULT(check, OG_FAULT_INTERFACE, graph->owner,
              "graph '%s' returns the outer value '%s' directly, without an Identity",
              og_graph_name(graph), value->name);
    return check_definition(check, value);
}

static og_status check_initializer(struct check *check, const og_graph *graph,
                                   const og_tensor *tensor)
{
    const struct ogi_value *value = tensor->mention.value;
    if (!value)
        FAULT(check, OG_FAULT_NAME, NULL, "an initializer of graph '%s' has no name",
              og_graph_name(graph));
    else if (ogi_lists_weights_as_inputs(graph->model) && !ogi_value_mention(value, OGI_INPUTS))
        FAULT(check, OG_FAULT_INTERFACE, NULL,
              "initializer '%s' is not an input, as it must be before IR 4", value->name);
    TRY(check_definition(check, value));
    return check_tensor(check, tensor, NULL);
}

typedef VECTOR(struct ogi_port) cycle_list;

static og_status note_cycle(og_node *node, struct ogi_value *value, void *context)
{
    cycle_list *cycles = context;
    return VECTOR_PUSH(*cycles, (struct ogi_port){.value = value, .node = node});
}

/* Reported after the walk, whose marks a callback that extracts would disturb. */
static og_status check_cycles(struct check *check, og_graph *graph, bool *has_cycle)
{
    cycle_list cycles = {0};
    og_status status = ogi_find_cycles(graph, note_cycle, &cycles);
    for (size_t i = 0; status == OG_OK && i < cycles.count; i++) {
        (void)ogi_refuse_cycle(cycles.items[i].node, cycles.items[i].value, NULL);
        report_last(check, OG_FAULT_CYCLE, cycles.items[i].node);
    }
    *has_cycle = cycles.count > 0;
    free(cycles.items);
    return status;
}

static og_status check_graph(og_graph *graph, void *context)
{
    struct check *check = context;
    bool has_cycle;
    if (!*og_graph_name(graph))
        FAULT(check, OG_FAULT_NAME, graph->owner, "a %s has no name",
              graph->form == OGI_FUNCTION ? "function" : "graph");
    TRY(check_cycles(check, graph, &has_cycle));
    FOR_EACH (og_node, node, graph->nodes.first) {
        TRY(check_ports(check, node, has_cycle));
        TRY(check_labels(check, node));
        TRY(check_attrs(check, node));
    }
    FOR_EACH (const og_tensor, tensor, graph->initializers.first)
        TRY(check_initializer(check, graph, tensor));
    for (og_role role = OG_INPUT; role <= OG_OUTPUT; role++)
        FOR_EACH (const og_type, type, graph->declarations[role].first)
            TRY(check_declaration(check, graph, role, type));
    return OG_OK;
}

og_status og_model_check(og_model *model, og_fault_fn report, void *context)
{
    TRY(ogi_require(model, "the model to check"));
    struct check check = {.report = report, .context = context};
    og_status status = ogi_walk_model(model, check_graph, &check);
    ogi_map_free(&check.seen);
    TRY(status);
    return check.faults ? ogi_fail(OG_ERROR_GRAPH, "%s", check.first) : OG_OK;
}
