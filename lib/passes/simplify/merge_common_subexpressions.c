#include "rewrite/pass.h"

#include "base/table.h"
#include "ops/operators.h"

enum {
    MAX_TENSOR_SIZE = 1024, /* in an attribute */
    MAX_SORTED_INPUTS = 8
};

static bool same_bytes(const void *a, size_t a_size, const void *b, size_t b_size)
{
    return a && b && a_size == b_size && memcmp(a, b, a_size) == 0;
}

static og_status same_attribute(const og_attr *a, const og_attr *b, bool *same)
{
    og_attr_kind kind = og_attr_get_kind(a);
    size_t count = og_attr_count(a), a_size, b_size;
    *same = kind == og_attr_get_kind(b) && count == og_attr_count(b);
    if (!*same)
        return OG_OK;
    if (kind == OG_ATTR_INT || kind == OG_ATTR_INTS) {
        size_t size = count * sizeof(int64_t);
        *same = same_bytes(og_attr_ints(a, NULL), size, og_attr_ints(b, NULL), size);
    } else if (kind == OG_ATTR_FLOAT || kind == OG_ATTR_FLOATS) {
        size_t size = count * sizeof(float);
        *same = same_bytes(og_attr_floats(a, NULL), size, og_attr_floats(b, NULL), size);
    } else if (kind == OG_ATTR_STRING || kind == OG_ATTR_STRINGS) {
        for (size_t i = 0; *same && i < count; i++) {
            const char *a_text = og_attr_string(a, i, &a_size);
            const char *b_text = og_attr_string(b, i, &b_size);
            *same = same_bytes(a_text, a_size, b_text, b_size);
        }
    } else if (kind == OG_ATTR_TENSOR) {
        return ogi_same_tensor(og_attr_tensor(a, 0), og_attr_tensor(b, 0), same);
    } else {
        *same = false;
    }
    return OG_OK;
}

/* Input `index`, with the operands of a commutative operator in a fixed order. */
static const char *operand(const og_node *node, size_t index)
{
    size_t count = og_node_input_count(node);
    if (count < 2 || count > MAX_SORTED_INPUTS || og_node_attr_count(node) ||
        !ogi_node_has_trait(node, OGI_COMMUTATIVE))
        return og_node_input(node, index);
    const char *sorted[MAX_SORTED_INPUTS] = {0};
    for (size_t i = 0; i < count; i++) {
        size_t place = i;
        for (; place && strcmp(sorted[place - 1], og_node_input(node, i)) > 0; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = og_node_input(node, i);
    }
    return sorted[index];
}

/* Whether `earlier` computes all that `node` does. It may have been edited since it was noted. */
static og_status is_twin(const og_node *earlier, const og_node *node, bool *same)
{
    *same = earlier && !og_node_is_removed(earlier) &&
            og_node_graph(earlier) == og_node_graph(node) &&
            og_node_is(earlier, og_node_op_type(node)) &&
            og_node_input_count(earlier) == og_node_input_count(node) &&
            og_node_output_count(earlier) == og_node_output_count(node) &&
            og_node_attr_count(earlier) == og_node_attr_count(node);
    for (size_t i = 0; *same && i < og_node_input_count(node); i++)
        *same = strcmp(operand(earlier, i), operand(node, i)) == 0;
    for (size_t i = 0; *same && i < og_node_output_count(node); i++)
        *same = !*og_node_output(earlier, i) == !*og_node_output(node, i);
    for (size_t i = 0; *same && i < og_node_attr_count(node); i++) {
        const og_attr *attr = og_node_attr(node, i);
        TRY(same_attribute(attr, og_node_get_attr(earlier, og_attr_name(attr)), same));
    }
    return OG_OK;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return ogi_hash64(hash, text, text ? strlen(text) : 0);
}

static og_status hash_attribute(const og_attr *attr, uint64_t *hash)
{
    size_t count;
    const void *data;
    *hash = hash_text(0, og_attr_name(attr));
    const og_tensor *tensor = og_attr_tensor(attr, 0);
    if (tensor)
        return ogi_hash_tensor(tensor, MAX_TENSOR_SIZE, hash);
    if ((data = og_attr_ints(attr, &count)))
        *hash = ogi_hash64(*hash, data, count * sizeof(int64_t));
    else if ((data = og_attr_floats(attr, &count)))
        *hash = ogi_hash64(*hash, data, count * sizeof(float));
    else
        *hash = hash_text(*hash, og_attr_string(attr, 0, NULL));
    return OG_OK;
}

static og_status hash_node(const og_node *node, uint64_t *hash)
{
    *hash = hash_text((uintptr_t)og_node_graph(node) + og_node_output_count(node),
                      og_node_op_type(node));
    for (size_t i = 0; i < og_node_input_count(node); i++)
        *hash = hash_text(*hash, operand(node, i));
    for (size_t i = 0; i < og_node_attr_count(node); i++) {
        uint64_t part;
        TRY(hash_attribute(og_node_attr(node, i), &part));
        *hash += part;
    }
    return OG_OK;
}

og_status ogi_merge_with_twin(struct ogi_run *run, og_node *node)
{
    uint64_t hash;
    TRY(hash_node(node, &hash));
    union ogi_word *noted = ogi_map_put(run->memo, &hash, sizeof hash);
    if (!noted)
        return OG_ERROR_MEMORY;
    og_node *earlier = noted->pointer;
    bool same;
    TRY(is_twin(earlier, node, &same));
    if (!same) {
        noted->pointer = node;
        return OG_OK;
    }
    og_graph *graph = og_node_graph(node);
    for (size_t i = 0; i < og_node_output_count(node); i++) {
        const char *value = og_node_output(node, i);
        if (*value && !ogi_can_replace_value(graph, value, og_node_output(earlier, i)))
            return OG_OK;
    }

    TRY(ogi_rewrite_begin(run, node));
    for (size_t i = 0; i < og_node_output_count(node); i++) {
        ogi_rewrite_loosen(run, graph, og_node_output(earlier, i));
        if (ogi_is_used(graph, og_node_output(node, i)))
            og_graph_replace_value(graph, og_node_output(node, i), og_node_output(earlier, i));
        ogi_rewrite_loosen(run, graph, og_node_output(node, i));
    }
    og_graph_remove_node(graph, node);
    return ogi_rewrite_commit(run, "%s repeats '%s', and was removed", og_node_op_type(node),
                              og_node_label(earlier));
}

/* An operator that we do not know may be random, or keep a state. */
static og_status visit(struct ogi_run *run, og_node *node)
{
    const char *op_type = og_node_op_type(node);
    if (!og_node_is(node, op_type) || !ogi_operator_find(node) || og_node_function(node) ||
        ogi_node_has_trait(node, OGI_RANDOM) || ogi_first_subgraph(node))
        return OG_OK;
    /* Runtimes fuse an operator with the pairs around it only if it has them to itself. */
    if (ogi_node_is_one_of(node, OP_TYPES("QuantizeLinear", "DequantizeLinear")))
        return OG_OK;
    return ogi_merge_with_twin(run, node);
}

const struct og_pass ogi_pass_merge_common_subexpressions = {
    .name = "merge-common-subexpressions",
    .summary = "Keep one of several nodes that do the same to the same inputs",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .visit_node = visit,
    .enters_functions = true,
};
