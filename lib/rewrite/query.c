/* What passes ask about a node and its neighbours. */
#include "rewrite/pass.h"

#include "ir/dtype.h"
#include "ops/rule.h"

bool ogi_is_one_of(const char *text, const char *const *list)
{
    while (*list && strcmp(*list, text) != 0)
        list++;
    return *list != NULL;
}

bool ogi_node_is_one_of(const og_node *node, const char *const *op_types)
{
    const char *op_type = og_node_op_type(node);
    return op_type && ogi_is_one_of(op_type, op_types) && og_node_is(node, op_type);
}

int64_t ogi_node_opset(const og_node *node)
{
    return og_graph_opset(og_node_graph(node), "");
}

bool ogi_has_input(const og_node *node, size_t index)
{
    const char *value = og_node_input(node, index);
    return value && *value;
}

bool ogi_is_used(og_graph *graph, const char *value)
{
    return value && *value && og_graph_value_flags(graph, value) & OGI_VALUE_NEEDED;
}

static bool outputs_unused_from(const og_node *node, size_t first)
{
    for (size_t i = first; i < og_node_output_count(node); i++) {
        if (ogi_is_used(og_node_graph(node), og_node_output(node, i)))
            return false;
    }
    return node != NULL;
}

bool ogi_is_unused(const og_node *node)
{
    return outputs_unused_from(node, 0);
}

bool ogi_only_first_output_used(const og_node *node)
{
    return outputs_unused_from(node, 1);
}

bool ogi_can_replace_value(og_graph *graph, const char *from, const char *to)
{
    if (!from || !*from || !to || !*to)
        return false;
    uint32_t flags = og_graph_value_flags(graph, from);
    if (!(flags & OG_VALUE_OUTPUT) || flags & OG_VALUE_ANNOTATED)
        return !(flags & OG_VALUE_ANNOTATED);
    /* An output keeps its name, so `to` must be free to take it. */
    return (og_graph_value_flags(graph, to) & ~(uint32_t)OG_VALUE_READ) == OG_VALUE_PRODUCED;
}

bool ogi_can_replace(const og_node *node, const char *value)
{
    return ogi_can_replace_value(og_node_graph(node), og_node_output(node, 0), value);
}

og_node *ogi_producer(const og_node *node, size_t index, const char *op_type)
{
    og_node *producer = og_node_producer(node, index);
    if (!producer || og_node_graph(producer) != og_node_graph(node) ||
        ogi_has_attribute_reference(producer))
        return NULL;
    return !op_type || og_node_is(producer, op_type) ? producer : NULL;
}

static og_node *only_user(og_graph *graph, const char *value)
{
    if (!value || og_graph_value_flags(graph, value) & OG_VALUE_ANNOTATED)
        return NULL;
    return og_graph_get_only_reader(graph, value);
}

bool ogi_has_one_user(og_graph *graph, const char *value)
{
    for (; only_user(graph, value); graph = og_node_graph(og_graph_owner(graph))) {
        if (!(og_graph_value_flags(graph, value) & OG_VALUE_OUTER))
            return true;
        /* Its owner counts as one reader, however many of its subgraphs use the value. */
        FOR_EACH_SUBGRAPH (sibling, og_graph_owner(graph)) {
            if (sibling != graph && ogi_is_used(sibling, value))
                return false;
        }
    }
    return false;
}

bool ogi_is_removable_initializer(og_graph *graph, const char *value)
{
    uint32_t flags = og_graph_value_flags(graph, value);
    return flags & OG_VALUE_INITIALIZER &&
           (!(flags & OG_VALUE_INPUT) || og_graph_get_constant(graph, value));
}

bool ogi_reads_only_constants(const og_node *node)
{
    for (size_t i = 0; i < og_node_input_count(node); i++) {
        if (ogi_has_input(node, i) && !og_node_constant(node, i))
            return false;
    }
    return ogi_has_input(node, 0);
}

og_node *ogi_sole_producer(const og_node *node, size_t index, const char *op_type)
{
    og_node *producer = ogi_producer(node, index, op_type);
    return producer && only_user(og_node_graph(node), og_node_input(node, index)) ? producer : NULL;
}

og_node *ogi_sole_reader(const og_node *node, const char *op_type)
{
    og_node *reader = only_user(og_node_graph(node), og_node_output(node, 0));
    if (ogi_has_attribute_reference(reader))
        return NULL;
    return !op_type || og_node_is(reader, op_type) ? reader : NULL;
}

bool ogi_get_ints(struct ogi_run *run, const og_node *node, const char *name, size_t index,
                  struct ogi_ints *list)
{
    list->count = 0;
    og_attr *attr = name ? og_node_get_attr(node, name) : NULL;
    if (attr) {
        if (og_attr_count(attr) > OGI_MAX_FOLLOWED)
            return false;
        const int64_t *values = og_attr_ints(attr, &list->count);
        if (values)
            memcpy(list->at, values, list->count * sizeof *values);
        return values != NULL;
    }
    if (!ogi_has_input(node, index))
        return node != NULL;
    return ogi_fact_ints(run->facts, ogi_facts_input(run->facts, node, index), list->at,
                         &list->count);
}

bool ogi_ints_are(const struct ogi_ints *list, int64_t value)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->at[i] != value)
            return false;
    }
    return true;
}

bool ogi_ints_count_up(const struct ogi_ints *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->at[i] != (int64_t)i)
            return false;
    }
    return true;
}

bool ogi_normalize_axes(int64_t *axes, size_t count, int rank)
{
    uint64_t seen = 0;
    for (size_t i = 0; i < count; i++) {
        if (axes[i] < 0 && rank >= 0)
            axes[i] += rank;
        if (axes[i] < 0 || axes[i] >= (rank < 0 ? OGI_MAX_RANK : rank) || axes[i] >= 64 ||
            seen >> axes[i] & 1)
            return false;
        seen |= (uint64_t)1 << axes[i];
    }
    return true;
}

bool ogi_get_perm(struct ogi_run *run, const og_node *transpose, struct ogi_ints *perm)
{
    if (!ogi_get_ints(run, transpose, "perm", SIZE_MAX, perm) || perm->count > OGI_MAX_RANK)
        return false;
    int rank = ogi_facts_input(run->facts, transpose, 0)->rank;
    if (og_node_get_attr(transpose, "perm"))
        return (rank < 0 || perm->count == (size_t)rank) &&
               ogi_normalize_axes(perm->at, perm->count, (int)perm->count);
    for (int axis = rank; axis-- > 0;)
        perm->at[perm->count++] = axis;
    return rank >= 0;
}

bool ogi_get_slice(struct ogi_run *run, const og_node *node, struct ogi_slice *slice)
{
    if (!ogi_has_input(node, 0) || !ogi_get_ints(run, node, "starts", 1, &slice->starts) ||
        !ogi_get_ints(run, node, "ends", 2, &slice->ends) ||
        !ogi_get_ints(run, node, "axes", 3, &slice->axes) ||
        !ogi_get_ints(run, node, NULL, 4, &slice->steps))
        return false;
    size_t count = slice->starts.count;
    if (!slice->axes.count) {
        for (; slice->axes.count < count; slice->axes.count++)
            slice->axes.at[slice->axes.count] = (int64_t)slice->axes.count;
    }
    if (!slice->steps.count) {
        while (slice->steps.count < count)
            slice->steps.at[slice->steps.count++] = 1;
    }
    if (slice->ends.count != count || slice->axes.count != count || slice->steps.count != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!slice->steps.at[i])
            return false;
    }
    return ogi_normalize_axes(slice->axes.at, count, ogi_facts_input(run->facts, node, 0)->rank);
}

og_status ogi_is_filled_with(const og_tensor *tensor, double value, bool *answer)
{
    og_dtype dtype = og_tensor_dtype(tensor);
    uint64_t count = og_tensor_count(tensor);
    *answer = count && (ogi_dtype_is_float(dtype) || ogi_dtype_is_integer(dtype));
    double block[512];
    for (uint64_t first = 0, length = 1; *answer && first < count; first += length) {
        if (first)
            length = count - first < COUNT_OF(block) ? count - first : COUNT_OF(block);
        TRY(og_tensor_read_doubles(tensor, first, block, length));
        for (size_t i = 0; i < length; i++)
            *answer = *answer && block[i] == value;
    }
    return OG_OK;
}
