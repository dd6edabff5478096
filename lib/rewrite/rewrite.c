/* One rewrite: its transaction, the edits that most need, and tidying up after it. */
#include "rewrite/draft.h"
#include "rewrite/rule.h"

#include "ir/journal.h"
#include "ir/names.h"
#include "ir/value.h"
#include "rewrite/runner.h"

#include <stdio.h>

void ogi_rewrite_check(struct ogi_run *run, og_status status)
{
    if (run->failure != OG_OK || status == OG_OK)
        return;
    /* The transaction must hear of it before the edits on the NULL that follows from it. */
    run->failure = ogi_edit_end(run->model, ogi_edit_begin(run->model), status);
}

og_status ogi_rewrite_begin_in(struct ogi_run *run, og_graph *graph, const char *subject)
{
    run->graph = graph;
    run->before = NULL;
    run->subject = subject;
    run->failure = OG_OK;
    run->is_refused = false;
    run->touched.count = run->built.count = run->loose.count = 0;
    TRY(og_model_begin(run->model));
    run->is_rewriting = true;
    return OG_OK;
}

void ogi_refuse(struct ogi_run *run, int64_t needed_opset, const char *format, ...)
{
    if (!ogi_rewrite_is_sound(run))
        return;
    run->is_refused = true;
    run->refusal.needed_opset = needed_opset;
    va_list arguments;
    va_start(arguments, format);
    ogi_format_message(run->refusal.message, format, arguments);
    va_end(arguments);
}

static void forget_fact(struct ogi_run *run, const char *value)
{
    if (run->facts)
        ogi_facts_forget(run->facts, run->graph, value);
}

og_status ogi_rewrite_begin(struct ogi_run *run, og_node *node)
{
    TRY(ogi_rewrite_begin_in(run, og_node_graph(node), og_node_label(node)));
    run->before = node;
    ogi_rewrite_touch(run, node);
    return OG_OK;
}

void ogi_rewrite_loosen(struct ogi_run *run, og_graph *graph, const char *value)
{
    if (value && *value)
        ogi_rewrite_check(run, VECTOR_PUSH(run->loose, (struct ogi_loose_value){graph, value}));
}

static void loosen_ports(struct ogi_run *run, const og_node *node)
{
    og_graph *graph = og_node_graph(node);
    for (size_t i = 0; i < og_node_input_count(node); i++)
        ogi_rewrite_loosen(run, graph, og_node_input(node, i));
    for (size_t i = 0; i < og_node_output_count(node); i++)
        ogi_rewrite_loosen(run, graph, og_node_output(node, i));
    FOR_EACH_SUBGRAPH (subgraph, node) {
        const char **captures = og_graph_get_captures(subgraph, NULL);
        ogi_rewrite_check(run, captures ? OG_OK : OG_ERROR_MEMORY);
        for (size_t k = 0; captures && captures[k]; k++)
            ogi_rewrite_loosen(run, graph, captures[k]);
        og_free((void *)captures);
    }
}

void ogi_rewrite_touch(struct ogi_run *run, og_node *node)
{
    if (!node)
        return;
    ogi_rewrite_check(run, VECTOR_PUSH(run->touched, node));
    loosen_ports(run, node);
}

static void drop_value_info(og_graph *graph, const char *value)
{
    og_type *declaration = og_graph_get_declaration(graph, OG_VALUE_INFO, value);
    if (declaration)
        og_graph_remove_declaration(graph, declaration);
}

static bool may_remove(const struct ogi_run *run, const og_node *node)
{
    if (!run->confines || node == run->heir)
        return !run->confines;
    for (size_t i = 0; i < run->confines->node_count; i++)
        if (run->confines->nodes[i] == node)
            return true;
    for (size_t i = 0; i < run->built.count; i++)
        if (run->built.items[i].node == node)
            return true;
    return og_node_is(node, "Constant");
}

/* Remove what defines the value, if nothing needs it. */
static void release_value(struct ogi_run *run, og_graph *graph, const char *value)
{
    uint32_t flags = og_graph_value_flags(graph, value);
    while (!(flags & OGI_VALUE_NEEDED) && (flags & OG_VALUE_OUTER || !(flags & OG_VALUE_DEFINED))) {
        drop_value_info(graph, value);
        graph = og_node_graph(og_graph_owner(graph));
        if (!graph)
            return;
        flags = og_graph_value_flags(graph, value);
    }
    if (flags & OGI_VALUE_NEEDED)
        return;
    if (flags & OG_VALUE_PRODUCED) {
        og_node *producer = og_graph_get_prev_node(graph, value);
        if (ogi_is_unused(producer) && may_remove(run, producer)) {
            loosen_ports(run, producer);
            ogi_rewrite_check(run, og_graph_remove_node(graph, producer));
        }
    } else if (ogi_is_removable_initializer(graph, value)) {
        og_graph_remove_initializer(graph, og_graph_get_initializer(graph, value));
        drop_value_info(graph, value);
    }
}

static bool contradicts(const og_type *declared, const struct ogi_fact *fact)
{
    if (og_type_get_kind(declared) != OG_TYPE_TENSOR)
        return false;
    if (og_type_dtype(declared) != fact->dtype)
        return true;
    if (og_type_rank(declared) >= 0 && og_type_rank(declared) != fact->rank)
        return true;
    for (int axis = 0; axis < og_type_rank(declared); axis++) {
        int64_t dim = og_type_dim(declared, (size_t)axis);
        if (dim >= 0 ? !ogi_dim_is(fact->dims[axis], dim) : ogi_dim_is_number(fact->dims[axis]))
            return true;
    }
    return false;
}

static void infer_again(struct ogi_run *run, og_node *node)
{
    if (og_node_is_removed(node) || !run->facts)
        return;
    og_graph *graph = og_node_graph(node);
    ogi_rewrite_check(run, ogi_facts_infer_node(run->facts, node));
    for (size_t i = 0; i < og_node_output_count(node); i++) {
        const char *value = og_node_output(node, i);
        og_type *declared = og_graph_get_declaration(graph, OG_VALUE_INFO, value);
        if (declared && contradicts(declared, ogi_facts_get(run->facts, graph, value)))
            drop_value_info(graph, value);
    }
}

/* An edit's failure comes first: later ones may only follow from it. */
og_status ogi_rewrite_commit(struct ogi_run *run, const char *format, ...)
{
    if (run->is_refused && run->failure == OG_OK) {
        ogi_note_decline(run, run->touched.count ? run->touched.items[0] : NULL, OGI_REFUSED,
                         run->refusal.needed_opset, "%s", run->refusal.message);
        return ogi_rewrite_abandon(run);
    }
    while (run->failure == OG_OK && run->loose.count) {
        struct ogi_loose_value value = run->loose.items[--run->loose.count];
        release_value(run, value.graph, value.name);
    }
    /* The first is the subject, which reads from the others. */
    for (size_t i = 1; run->failure == OG_OK && i <= run->touched.count; i++)
        infer_again(run, run->touched.items[i % run->touched.count]);
    run->is_rewriting = false;
    ogi_forget_answers(run);
    og_status status = og_model_commit(run->model);
    if (status != OG_OK && !run->pass)
        return status;
    if (status != OG_OK)
        return *run->subject ? ogi_fail_within("pass %s, at '%s'", run->pass->name, run->subject)
                             : ogi_fail_within("pass %s", run->pass->name);

    run->rewrites++;
    if (run->options.report) {
        char message[OGI_MESSAGE_SIZE];
        va_list arguments;
        va_start(arguments, format);
        ogi_format_message(message, format, arguments);
        va_end(arguments);
        run->options.report(run->options.report_context, run->pass, run->subject, message);
    }
    return OG_OK;
}

og_status ogi_rewrite_abandon(struct ogi_run *run)
{
    run->is_rewriting = false;
    if (run->inner_search)
        ogi_search_forget(run->inner_search);
    /* The cause of a refusal may be an edit that failed. */
    if (run->failure == OG_OK && ogi_transaction_lacks_memory(run->model))
        run->failure = ogi_out_of_memory();
    og_model_rollback(run->model);
    return run->failure;
}

enum {
    NAME_SIZE = 256
};

/* Subjects are often made names themselves, so a long one is cut, between characters. */
static const char *make_name(const struct ogi_run *run, const char *label, char name[NAME_SIZE])
{
    size_t length = strlen(run->subject);
    if (length > NAME_SIZE / 2) {
        length = NAME_SIZE / 2;
        while (length && (run->subject[length] & 0xc0) == 0x80)
            length--;
    }
    (void)snprintf(name, NAME_SIZE, "%.*s%s%s", (int)length, run->subject, length ? "_" : "",
                   label);
    return name;
}

static void place_new_node(struct ogi_run *run, og_node *node)
{
    if (node && run->before && !og_node_is_removed(run->before))
        og_graph_place_node(run->graph, node, run->before);
}

og_node *ogi_draft_place(const struct ogi_draft *draft, const char *const *inputs)
{
    struct ogi_run *run = draft->run;
    const struct ogi_node_spec *spec = draft->spec;
    char made[NAME_SIZE];
    const char *name =
        spec->name ? spec->name : make_name(run, spec->label ? spec->label : spec->op_type, made);
    og_node *node =
        og_graph_add_wired_node(run->graph, name, spec->op_type, inputs, draft->inputs.count);
    ogi_rewrite_check(run, node ? OG_OK : ogi_last_failure());
    place_new_node(run, node);
    ogi_rewrite_touch(run, node);
    forget_fact(run, node ? og_node_output(node, 0) : "");
    return node;
}

/* Before opset 9 a Constant node held floats alone. */
static void require_constant_node(struct ogi_run *run, og_dtype dtype)
{
    const og_schema *schema = og_schema_find(NULL, "Constant", og_graph_opset(run->graph, NULL));
    if (schema && schema->since < 9 && !ogi_port_takes(ogi_schema_port(schema, OG_AFTER, 0), dtype))
        ogi_refuse(run, 9, "a Constant node cannot hold %s", og_dtype_name(dtype));
}

static og_tensor *add_constant(struct ogi_run *run, const char *name, const struct ogi_array *array)
{
    static const int64_t empty = 0;
    og_tensor *tensor =
        og_graph_add_initializer(run->graph, name, array->dtype, &empty, 1, NULL, 0);
    if (!tensor || ogi_array_store(array, tensor) != OG_OK)
        return NULL;
    /* Where no initializer is allowed, it has become a Constant node. */
    og_node *node = og_graph_get_prev_node(run->graph, og_tensor_name(tensor));
    if (node)
        require_constant_node(run, array->dtype);
    place_new_node(run, node);
    return tensor;
}

const char *ogi_add_array(struct ogi_run *run, const char *label, const struct ogi_array *array)
{
    char hint[NAME_SIZE];
    const char *name = og_graph_new_value_name(run->graph, make_name(run, label, hint));
    og_tensor *tensor = name && array->payload ? add_constant(run, name, array) : NULL;
    if (!tensor) {
        ogi_rewrite_check(run, ogi_last_failure());
        return NULL;
    }
    forget_fact(run, og_tensor_name(tensor));
    ogi_rewrite_loosen(run, run->graph, og_tensor_name(tensor));
    return og_tensor_name(tensor);
}

const char *ogi_add_tensor(struct ogi_run *run, const char *label, const og_tensor *tensor)
{
    char hint[NAME_SIZE];
    const char *name = og_graph_new_value_name(run->graph, make_name(run, label, hint));
    name = name ? og_tensor_name(og_graph_copy_initializer(run->graph, name, tensor)) : NULL;
    if (!name) {
        ogi_rewrite_check(run, ogi_last_failure());
        return NULL;
    }
    place_new_node(run, og_graph_get_prev_node(run->graph, name));
    forget_fact(run, name);
    ogi_rewrite_loosen(run, run->graph, name);
    return name;
}

const char *ogi_add_ints(struct ogi_run *run, const char *label, const int64_t *values,
                         size_t count)
{
    struct ogi_array array = {0};
    int64_t length = (int64_t)count;
    ogi_rewrite_check(run, ogi_array_of_ints(&array, OG_INT64, &length, 1, values));
    const char *name = ogi_add_array(run, label, &array);
    ogi_array_release(&array);
    return name;
}

static bool is_defined_in_subgraph(const og_model *model, const char *name)
{
    const struct ogi_value *value = ogi_first_inner_value(model, name);
    for (; value; value = ogi_next_inner_value(value))
        if (ogi_value_is_defined(value) && !ogi_graph_is_discarded(value->graph))
            return true;
    return false;
}

og_status ogi_drop_misplaced_value_info(og_graph *graph, void *unused)
{
    (void)unused;
    for (size_t i = og_graph_declaration_count(graph, OG_VALUE_INFO); i-- > 0;) {
        og_type *type = og_graph_declaration(graph, OG_VALUE_INFO, i);
        if (is_defined_in_subgraph(og_graph_model(graph), og_type_name(type)) &&
            !(og_graph_value_flags(graph, og_type_name(type)) & OG_VALUE_DEFINED))
            TRY(og_graph_remove_declaration(graph, type));
    }
    return OG_OK;
}

/* An initializer is in scope from the start, so it gets a suffix if a subgraph has a value of its
 * own by that name. An output cannot afford that. */
bool ogi_takes_initializer(og_graph *graph, const char *value)
{
    og_model *model = og_graph_model(graph);
    bool is_output = og_graph_value_flags(graph, value) & OG_VALUE_OUTPUT;
    if (og_function_domain(ogi_root_graph(graph)))
        return false;
    if (!og_graph_owner(graph))
        return !is_output || !is_defined_in_subgraph(model, value);
    /* Runtimes want the outputs of a subgraph to come from its nodes. */
    return !is_output && og_model_ir_version(model) >= 4;
}

void ogi_adopt_constant(struct ogi_run *run, const char *name, og_tensor *tensor)
{
    if (!tensor || strcmp(og_tensor_name(tensor), name) == 0)
        return;
    if (!is_defined_in_subgraph(run->model, name) && !og_graph_owner(run->graph))
        og_tensor_set_name(tensor, name);
    else if (ogi_is_used(run->graph, name))
        og_graph_replace_value(run->graph, name, og_tensor_name(tensor));
}

void ogi_put_constant(struct ogi_run *run, const char *name, const struct ogi_array *array)
{
    if (og_graph_value_flags(run->graph, name) & OG_VALUE_OUTPUT &&
        ogi_takes_initializer(run->graph, name)) {
        /* Setting a tensor would restate the declaration of the output; copying one does not. */
        const char *draft = ogi_add_array(run, "value", array);
        og_tensor *tensor = og_graph_get_constant(run->graph, draft);
        ogi_adopt_constant(run, name, og_graph_copy_initializer(run->graph, name, tensor));
    } else if (ogi_takes_initializer(run->graph, name)) {
        ogi_adopt_constant(run, name, add_constant(run, name, array));
    } else {
        require_constant_node(run, array->dtype);
        og_node *node = og_graph_add_node(run->graph, NULL, "Constant");
        ogi_array_store(array, og_attr_tensor(og_node_add_attr(node, "value", OG_ATTR_TENSOR), 0));
        og_node_add_output(node, name);
        place_new_node(run, node);
    }
    forget_fact(run, name);
}

void ogi_fold_node(struct ogi_run *run, og_node *node, const struct ogi_array *outputs)
{
    /* The node stays for the moment, without outputs, to mark the place for Constant nodes. */
    for (size_t i = 0; i < og_node_output_count(node); i++) {
        const char *name = og_node_output(node, i);
        og_node_set_output(node, i, "");
        if (ogi_is_used(run->graph, name))
            ogi_put_constant(run, name, &outputs[i]);
    }
    og_graph_remove_node(run->graph, node);
}

void ogi_set_input(og_node *node, size_t index, const char *value)
{
    for (size_t count = og_node_input_count(node); count <= index; count++)
        og_node_add_input(node, "");
    og_node_set_input(node, index, value);
}

void ogi_keep_inputs(og_node *node, size_t count)
{
    for (size_t index = og_node_input_count(node); index > count; index--)
        og_node_remove_input(node, index - 1);
}

void ogi_set_inputs(og_node *node, const char *const *values, size_t count)
{
    ogi_keep_inputs(node, count);
    for (size_t i = 0; i < count; i++) {
        if (i < og_node_input_count(node))
            og_node_set_input(node, i, values[i]);
        else
            og_node_add_input(node, values[i]);
    }
}

void ogi_recast_node(og_node *node, const char *op_type, size_t input_count)
{
    og_node_set_op_type(node, op_type);
    ogi_keep_inputs(node, input_count);
    for (size_t index = og_node_attr_count(node); index > 0; index--)
        og_node_remove_attr(node, og_attr_name(og_node_attr(node, index - 1)));
}

void ogi_replace_node(struct ogi_run *run, og_node *node, const char *value)
{
    og_graph *graph = og_node_graph(node);
    ogi_rewrite_loosen(run, graph, value);
    og_graph_replace_value(graph, og_node_output(node, 0), value);
    ogi_rewrite_loosen(run, graph, og_node_output(node, 0));
    og_graph_remove_node(graph, node);
}

og_status ogi_forward(struct ogi_run *run, og_node *node, const char *value, const char *message)
{
    if (!ogi_only_first_output_used(node) || !ogi_can_replace(node, value))
        return OG_OK;
    TRY(ogi_rewrite_begin(run, node));
    ogi_replace_node(run, node, value);
    return ogi_rewrite_commit(run, "%s %s", og_node_op_type(node), message);
}
