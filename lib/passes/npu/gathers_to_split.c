#include "rewrite/pass.h"

/* The run of positions that one Gather takes. */
struct take {
    og_node *gather;
    int64_t start;
    int64_t count;
    bool is_scalar;
    size_t piece; /* the output of the Split that holds them */
};

struct fan {
    og_node **readers;
    size_t count;
    int64_t axis;
    int64_t size;
    struct take *takes;
    VECTOR(int64_t) sizes;
};

/* Leaves `take->count` at 0 unless the indices are constant and consecutive. */
static og_status read_take(const struct fan *fan, struct take *take)
{
    const og_tensor *indices = og_node_constant(take->gather, 1);
    og_dtype dtype = og_tensor_dtype(indices);
    uint64_t count = og_tensor_count(indices);
    if ((dtype != OG_INT64 && dtype != OG_INT32) || og_tensor_rank(indices) > 1 ||
        count > (uint64_t)fan->size)
        return OG_OK;
    int64_t chunk[256];
    for (uint64_t i = 0; i < count; i++) {
        size_t at = i % COUNT_OF(chunk);
        if (at == 0)
            TRY(og_tensor_read_ints(indices, i, chunk,
                                    count - i < COUNT_OF(chunk) ? count - i : COUNT_OF(chunk)));
        int64_t position = chunk[at] < 0 ? chunk[at] + fan->size : chunk[at];
        if (i == 0)
            take->start = position;
        if (position < 0 || position >= fan->size || position - take->start != (int64_t)i)
            return OG_OK;
    }
    take->count = (int64_t)count;
    take->is_scalar = og_tensor_rank(indices) == 0;
    return OG_OK;
}

static bool gathers_along(const og_node *node, const char *value, int rank, int64_t *axis)
{
    *axis = og_node_get_int(node, "axis", 0);
    return og_node_is(node, "Gather") && ogi_has_input(node, 1) && !ogi_is_unused(node) &&
           strcmp(og_node_input(node, 0), value) == 0 && ogi_normalize_axes(axis, 1, rank);
}

static int compare_starts(const void *a, const void *b)
{
    int64_t first = ((const struct take *)a)->start;
    int64_t second = ((const struct take *)b)->start;
    return (first > second) - (first < second);
}

/* Leaves `sizes` empty if two runs overlap. What no Gather takes becomes an unused piece. */
static og_status cut_into_pieces(struct fan *fan)
{
    qsort(fan->takes, fan->count, sizeof *fan->takes, compare_starts);
    int64_t end = 0;
    for (struct take *take = fan->takes; take < fan->takes + fan->count; take++) {
        bool repeats =
            take > fan->takes && take->start == take[-1].start && take->count == take[-1].count;
        if (!repeats && take->start < end) {
            fan->sizes.count = 0;
            return OG_OK;
        }
        if (take->start > end)
            TRY(VECTOR_PUSH(fan->sizes, take->start - end));
        if (!repeats)
            TRY(VECTOR_PUSH(fan->sizes, take->count));
        take->piece = fan->sizes.count - 1;
        end = take->start + take->count;
    }
    return end < fan->size ? VECTOR_PUSH(fan->sizes, fan->size - end) : OG_OK;
}

static og_node *add_split(struct ogi_run *run, const struct fan *fan, const char *value)
{
    const og_node *producer = og_graph_get_prev_node(run->graph, value);
    char *name = ogi_format("Split_%s", producer ? og_node_label(producer) : value);
    ogi_rewrite_check(run, name ? OG_OK : OG_ERROR_MEMORY);
    og_node *split = og_graph_add_wired_node(run->graph, name, "Split", INPUTS(value));
    free(name);
    og_graph_place_node(run->graph, split, run->before);
    for (size_t i = 1; i < fan->sizes.count; i++)
        og_node_add_output(split, og_graph_new_value_name(run->graph, og_node_output(split, 0)));
    og_node_set_int(split, "axis", fan->axis);
    if (ogi_node_opset(run->before) < 13)
        og_node_set_ints(split, "split", fan->sizes.items, fan->sizes.count);
    else
        og_node_add_input(split, ogi_add_ints(run, "sizes", fan->sizes.items, fan->sizes.count));
    ogi_rewrite_touch(run, split);
    return split;
}

static og_status rewrite(struct ogi_run *run, const struct fan *fan, const char *value)
{
    TRY(ogi_rewrite_begin(run, fan->readers[0]));
    og_node *split = add_split(run, fan, value);
    for (const struct take *take = fan->takes; take < fan->takes + fan->count; take++) {
        ogi_rewrite_touch(run, take->gather);
        if (!take->is_scalar) {
            ogi_replace_node(run, take->gather, og_node_output(split, take->piece));
            continue;
        }
        ogi_recast_node(take->gather, "Squeeze", 1);
        og_node_set_input(take->gather, 0, og_node_output(split, take->piece));
        og_node_set_axes(take->gather, &fan->axis, 1);
    }
    return ogi_rewrite_commit(run, "%zu Gathers became one Split", fan->count);
}

static og_status try_fan(struct ogi_run *run, struct fan *fan, const char *value, int rank)
{
    fan->takes = ogi_calloc(fan->count, sizeof *fan->takes);
    if (!fan->takes)
        return OG_ERROR_MEMORY;
    for (size_t i = 0; i < fan->count; i++) {
        int64_t axis;
        fan->takes[i].gather = fan->readers[i];
        if (!gathers_along(fan->readers[i], value, rank, &axis) || axis != fan->axis)
            return OG_OK;
        TRY(read_take(fan, &fan->takes[i]));
        if (fan->takes[i].count == 0)
            return OG_OK;
    }
    TRY(cut_into_pieces(fan));
    return fan->sizes.count > 1 ? rewrite(run, fan, value) : OG_OK;
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    const char *value = og_node_input(node, 0);
    const struct ogi_fact *data = ogi_facts_input(run->facts, node, 0);
    struct fan fan = {0};
    /* Before opset 2 Split takes only floats, and its sizes in another way. */
    if (data->rank < 1 || ogi_node_opset(node) < 2 || og_node_constant(node, 0) ||
        !gathers_along(node, value, data->rank, &fan.axis) ||
        !ogi_dim_is_number(data->dims[fan.axis]))
        return OG_OK;
    const void *key[] = {og_node_graph(node), value};
    union ogi_word *visits = ogi_map_put(run->memo, (const void *)key, sizeof key);
    if (!visits || visits->number++ > 0)
        return visits ? OG_OK : OG_ERROR_MEMORY;

    fan.size = data->dims[fan.axis].number;
    fan.readers = og_graph_get_next_nodes(og_node_graph(node), value, &fan.count);
    og_status status = !fan.readers    ? OG_ERROR_MEMORY
                       : fan.count > 1 ? try_fan(run, &fan, value, data->rank)
                                       : OG_OK;
    og_free((void *)fan.readers);
    free(fan.takes);
    free(fan.sizes.items);
    return status;
}

const struct og_pass ogi_pass_gathers_to_split = {
    .name = "gathers-to-split",
    .summary = "Replace Gathers that take disjoint runs of one axis by a Split",
    .flags = OG_PASS_EXACT,
    .group = "npu",
    .runs_by_default = true,
    .op_types = OP_TYPES("Gather"),
    .visit_node = visit,
};
