#include "analysis/ledger.h"

#include "edit/sort.h"
#include "ir/attr.h"
#include "ir/constant.h"
#include "ir/graph.h"
#include "ir/node.h"
#include "ir/type.h"
#include "ops/cost.h"
#include "ops/operators.h"
#include "ops/rule.h"
#include "schema/traits.h"

static void *find(const struct ogi_ledger *ledger, const void *address)
{
    union ogi_word *word =
        ogi_map_find(&ledger->by_address, (const void *)&address, sizeof address);
    return word ? word->pointer : NULL;
}

/* The record that is kept for a node, value or function, zeroed at first. NULL on failure. */
static void *record_of(struct ogi_ledger *ledger, const void *address, size_t size)
{
    union ogi_word *word = ogi_map_put(&ledger->by_address, (const void *)&address, sizeof address);
    if (word && !word->pointer)
        word->pointer = ogi_arena_alloc(&ledger->arena, size);
    return word ? word->pointer : NULL;
}

struct ogi_ledger_value *ogi_ledger_find(const struct ogi_ledger *ledger,
                                         const struct ogi_value *value)
{
    return find(ledger, value);
}

/* Multiply-accumulates, which are counted during inference: only then is a function's call known */

/* What the latest inference of a body found. Taking it keeps it from counting for another call. */
static ogi_dim take_body(struct ogi_ledger *ledger, const og_graph *body,
                         struct ogi_ledger_node *owner)
{
    ogi_dim sum = body ? ogi_dim_of(0) : ogi_dim_unknown();
    FOR_EACH (og_node, node, body ? body->nodes.first : NULL) {
        struct ogi_ledger_node *inner = find(ledger, node);
        sum = ogi_dim_add(ledger->algebra, sum, inner ? inner->macs : ogi_dim_unknown());
        if (inner && inner->doubt)
            owner->doubt = "it holds a node whose operations cannot be counted";
        if (inner)
            inner->macs = ogi_dim_unknown();
    }
    return sum;
}

static ogi_dim count_rounds(struct ogi_inference *call)
{
    if (og_node_is(call->node, "Loop")) {
        /* Exporters give a while loop the largest number as its limit. */
        ogi_dim limit = ogi_input_scalar(call, 0);
        return ogi_dim_is_modest(limit) && !ogi_dim_is(limit, INT32_MAX) &&
                       !ogi_dim_at_most(call->algebra, limit, ogi_dim_of(-1))
                   ? limit
                   : ogi_dim_unknown();
    }
    if (og_node_is(call->node, "SequenceMap") && ogi_input(call, 0)->length >= 0)
        return ogi_dim_of(ogi_input(call, 0)->length);
    if (!og_node_is(call->node, "Scan") || call->opset < 9)
        return ogi_dim_unknown();
    size_t first = call->input_count - (size_t)ogi_int_attribute(call, "num_scan_inputs", 1);
    return ogi_input_dim(call, first, ogi_ints_attribute(call, "scan_input_axes", 0, 0));
}

static ogi_dim count_branches(struct ogi_ledger *ledger, struct ogi_inference *call,
                              struct ogi_ledger_node *entry)
{
    ogi_dim condition = ogi_input_scalar(call, 0);
    ogi_dim macs = ogi_dim_of(0);
    for (int is_then = 0; is_then < 2; is_then++) {
        const og_attr *branch = ogi_attribute(call, is_then ? "then_branch" : "else_branch");
        if (!ogi_dim_is(condition, !is_then))
            macs = ogi_dim_max(call->algebra, macs,
                               take_body(ledger, og_attr_graph(branch, 0), entry));
    }
    return macs;
}

static void count_macs(struct ogi_ledger *ledger, struct ogi_inference *call,
                       struct ogi_ledger_node *entry)
{
    const og_graph *function = og_node_function(call->node);
    entry->doubt = NULL;
    if (function && !ogi_operator_find(call->node)) {
        entry->macs = take_body(ledger, function, entry);
    } else if (!ogi_count_macs(call, &entry->macs)) {
        entry->doubt = "its operator has no known count of operations";
    } else if (og_node_is(call->node, "If")) {
        entry->macs = count_branches(ledger, call, entry);
    } else if (ogi_first_subgraph(call->node)) {
        ogi_dim rounds = count_rounds(call);
        entry->macs = take_body(ledger, ogi_first_subgraph(call->node), entry);
        if (ogi_dim_is(entry->macs, 0))
            return;
        entry->macs = ogi_dim_multiply(call->algebra, entry->macs, rounds);
        if (ogi_dim_is_anonymous(rounds))
            entry->doubt = "the number of its iterations is unknown";
    }
}

static og_status observe(void *context, struct ogi_inference *call)
{
    struct ogi_ledger *ledger = context;
    struct ogi_ledger_node *entry = record_of(ledger, call->node, sizeof *entry);
    if (!entry)
        return OG_ERROR_MEMORY;
    ledger->algebra = call->algebra;
    count_macs(ledger, call, entry);
    entry->node = (og_node *)call->node;
    entry->index = ledger->nodes.count;
    return ogi_node_graph(call->node) == ledger->graph ? VECTOR_PUSH(ledger->nodes, entry) : OG_OK;
}

/* Stored bytes */

static ogi_dim tensor_bytes(const og_tensor *tensor)
{
    if (og_tensor_dtype(tensor) == OG_STRING)
        return ogi_dim_unknown();
    uint64_t size = og_tensor_is_sparse(tensor)
                        ? og_tensor_size(og_tensor_sparse_values(tensor)) +
                              og_tensor_size(og_tensor_sparse_indices(tensor))
                        : og_tensor_size(tensor);
    return size <= INT64_MAX ? ogi_dim_of((int64_t)size) : ogi_dim_unknown();
}

struct stock {
    struct ogi_ledger *ledger;
    ogi_dim bytes;
    VECTOR(og_graph *) pending;
};

static void add_to_stock(struct stock *stock, ogi_dim bytes)
{
    stock->bytes = ogi_dim_add(stock->ledger->algebra, stock->bytes, bytes);
}

static og_status stock_node(struct stock *stock, const og_node *node)
{
    /* Trees and linear models keep their parameters in lists. */
    bool has_data = og_node_is(node, "Constant") || strcmp(og_node_domain(node), "ai.onnx.ml") == 0;
    FOR_EACH (og_attr, attr, has_data ? node->attrs : NULL) {
        og_attr_kind kind = ogi_attr_item_kind(attr->kind);
        int64_t count = (int64_t)og_attr_count(attr);
        if (kind == OG_ATTR_INT || kind == OG_ATTR_FLOAT)
            add_to_stock(stock, ogi_dim_of(count * (kind == OG_ATTR_INT ? 8 : 4)));
        for (size_t i = 0;
             (kind == OG_ATTR_TENSOR || kind == OG_ATTR_SPARSE_TENSOR) && og_attr_tensor(attr, i);
             i++)
            add_to_stock(stock, tensor_bytes(og_attr_tensor(attr, i)));
    }
    FOR_EACH_SUBGRAPH (subgraph, node)
        TRY(VECTOR_PUSH(stock->pending, subgraph));
    og_graph *function = og_node_function(node);
    if (!function || find(stock->ledger, function))
        return OG_OK;
    return record_of(stock->ledger, function, 1) ? VECTOR_PUSH(stock->pending, function)
                                                 : OG_ERROR_MEMORY;
}

static og_status stock_all(struct stock *stock, const og_node *owner)
{
    TRY(stock_node(stock, owner));
    while (stock->pending.count) {
        const og_graph *graph = stock->pending.items[--stock->pending.count];
        FOR_EACH (og_tensor, tensor, graph->initializers.first)
            add_to_stock(stock, tensor_bytes(tensor));
        FOR_EACH (og_node, node, graph->nodes.first)
            TRY(stock_node(stock, node));
    }
    return OG_OK;
}

/* Values */

static og_status enter_value(struct ogi_ledger *ledger, const struct ogi_value *value,
                             struct ogi_ledger_node *producer, struct ogi_ledger_value **result)
{
    struct ogi_ledger_value *entry = *result = record_of(ledger, value, sizeof *entry);
    if (!entry || entry->value)
        return entry ? OG_OK : OG_ERROR_MEMORY;
    const og_tensor *tensor = ogi_value_mention(value, OGI_INITIALIZERS);
    *entry = (struct ogi_ledger_value){
        .value = value,
        .producer = producer,
        .index = ledger->values.count,
        .stored_bytes = tensor ? tensor_bytes(tensor) : ogi_dim_of(0),
        .is_constant = producer ? producer->is_constant : tensor != NULL,
    };
    if (producer && og_node_is(producer->node, "Constant")) {
        entry->stored_bytes = producer->inner_bytes;
        producer->inner_bytes = ogi_dim_of(0);
    }
    if (!entry->is_constant)
        entry->bytes = ogi_fact_bytes(ledger->algebra,
                                      ogi_facts_get(ledger->facts, ledger->graph, value->name));
    return VECTOR_PUSH(ledger->values, entry);
}

static og_status enter_node(struct ogi_ledger *ledger, struct ogi_ledger_node *entry)
{
    const og_node *node = entry->node;
    struct stock stock = {.ledger = ledger};
    og_status status = stock_all(&stock, node);
    free((void *)stock.pending.items);
    TRY(status);
    entry->inner_bytes = stock.bytes;

    size_t room = node->port_count[OG_AFTER];
    for (struct ogi_needs needs = {0}; ogi_next_need(node, &needs);)
        room++;
    struct ogi_ledger_value **next = ogi_arena_array(&ledger->arena, room, sizeof(void *));
    if (!next)
        return OG_ERROR_MEMORY;
    /* An unknown operator, or a subgraph, may be random. */
    entry->is_constant = ogi_operator_find(node) && !ogi_first_subgraph(node) &&
                         !ogi_node_has_trait(node, OGI_RANDOM);
    entry->values[OG_BEFORE] = next;
    struct ogi_needs needs = {0};
    for (const struct ogi_value *need; (need = ogi_next_need(node, &needs));) {
        TRY(enter_value(ledger, need, NULL, next));
        entry->is_constant &= (*next++)->is_constant;
    }
    entry->values[OG_AFTER] = next;
    for (size_t i = 0; i < node->port_count[OG_AFTER]; i++)
        if (ogi_node_value(node, OG_AFTER, i))
            TRY(enter_value(ledger, ogi_node_value(node, OG_AFTER, i), entry, next++));
    entry->value_count[OG_BEFORE] = (size_t)(entry->values[OG_AFTER] - entry->values[OG_BEFORE]);
    entry->value_count[OG_AFTER] = (size_t)(next - entry->values[OG_AFTER]);
    return OG_OK;
}

static og_status name_open_sizes(og_graph *graph)
{
    FOR_EACH (og_type, input, graph->declarations[OG_INPUT].first) {
        for (int axis = 0; axis < og_type_rank(input); axis++) {
            const char *symbol = og_type_dim_symbol(input, (size_t)axis);
            if (og_type_dim(input, (size_t)axis) >= 0 || (symbol && !ogi_is_placeholder(symbol)))
                continue;
            char *name = ogi_format("%s[%d]", og_type_name(input), axis);
            og_status status =
                name ? og_type_set_dim_symbol(input, (size_t)axis, name) : OG_ERROR_MEMORY;
            free(name);
            TRY(status);
        }
    }
    return OG_OK;
}

og_status ogi_ledger_fill(struct ogi_ledger *ledger, og_model *model)
{
    ledger->graph = og_model_graph(model);
    TRY(ogi_require(ledger->graph, "the model"));
    TRY(ogi_find_cycles(ledger->graph, ogi_refuse_cycle, NULL));
    size_t mark = ogi_edit_begin(model);
    og_status status = name_open_sizes(ledger->graph);
    if (status == OG_OK)
        status = ogi_facts_observe(model, OG_INFER_LENIENT, observe, ledger, &ledger->facts);
    ogi_edit_discard(model, mark);
    TRY(status);

    ledger->algebra = ogi_facts_algebra(ledger->facts);
    struct ogi_ledger_value *entered;
    FOR_EACH (struct ogi_mention, input, ledger->graph->declarations[OG_INPUT].first)
        if (input->value)
            TRY(enter_value(ledger, input->value, NULL, &entered));
    for (size_t i = 0; i < ledger->nodes.count; i++)
        TRY(enter_node(ledger, ledger->nodes.items[i]));
    return ogi_facts_status(ledger->facts);
}

void ogi_ledger_free(struct ogi_ledger *ledger)
{
    ogi_facts_free(ledger->facts);
    free((void *)ledger->nodes.items);
    free((void *)ledger->values.items);
    ogi_map_free(&ledger->by_address);
    ogi_arena_free(&ledger->arena);
}
