/* The scale and the bias of a normalization. */
#include "passes/fuse/norm.h"

#include "ir/dtype.h"

enum {
    MOST_FILLED = 1 << 16 /* a larger weight of one number is computed in the model */
};

/*
 * Whether the value has the weights' shape, behind any ones. Where the input's size is not known,
 * it can only be the weight's or 1, and nobody normalizes a single number.
 */
static bool take_weight(struct ogi_site *site, struct ogi_norm *norm, const char *value)
{
    struct ogi_facts *facts = site->run->facts;
    const struct ogi_fact *weight = ogi_facts_get(facts, og_node_graph(site->node), value);
    int rank = ogi_facts_output(facts, norm->last, 0)->rank, ones = weight->rank - norm->axis_count;
    int64_t dims[OGI_MAX_RANK];
    if (ones < 0 || (ones && weight->rank > rank) || !ogi_fact_static_shape(weight, dims))
        return false;
    for (int axis = 0; axis < weight->rank; axis++) {
        int64_t wanted = axis < ones ? 1 : norm->sizes[axis - ones];
        if (wanted ? dims[axis] != wanted : dims[axis] < 2)
            return false;
    }
    for (int i = 0; i < norm->axis_count; i++) {
        norm->has_guessed_size |= !norm->sizes[i];
        norm->sizes[i] = dims[ones + i];
    }
    return true;
}

/* The weight by which the next node multiplies or adds, which then is the last; or NULL. */
static const char *take_next(struct ogi_site *site, struct ogi_norm *norm, const char *op_type)
{
    og_node *next = ogi_sole_reader(norm->last, op_type);
    size_t index = ogi_producer(next, 0, NULL) == norm->last;
    if (!next || ogi_producer(next, index, NULL) == norm->last ||
        !take_weight(site, norm, og_node_input(next, index)))
        return NULL;
    norm->last = next;
    return og_node_input(next, index);
}

bool ogi_norm_take_weights(struct ogi_site *site, struct ogi_norm *norm, bool takes_bias)
{
    if (norm->obstacle)
        return ogi_site_decline(site, "%s", norm->obstacle);
    if (!ogi_dtype_is_float(norm->dtype))
        return ogi_site_decline(site, "its input is not known to be a float");
    if (norm->dtype == OG_DOUBLE)
        return ogi_site_decline(site, "it computes in double, and the operator would in float");
    if ((norm->scale && !take_weight(site, norm, norm->scale)) ||
        (norm->bias && !take_weight(site, norm, norm->bias)))
        return ogi_site_decline(site, "its weights do not have the shape of the normalized axes");
    if (!norm->scale)
        norm->scale = take_next(site, norm, "Mul");
    if (!norm->bias && takes_bias)
        norm->bias = take_next(site, norm, "Add");
    for (int i = 0; i < norm->axis_count; i++) {
        if (!norm->sizes[i])
            return ogi_site_decline(site, "it has no scale, and the size for one is not known");
    }
    return true;
}

const char *ogi_norm_weight(struct ogi_run *run, const struct ogi_norm *norm, const char *weight,
                            double fallback, const int64_t *sizes, size_t rank)
{
    if (weight && ogi_facts_get(run->facts, run->graph, weight)->rank == (int)rank)
        return weight;
    const og_tensor *tensor = weight ? og_graph_get_constant(run->graph, weight) : NULL;
    if (weight && !tensor)
        return ogi_build(run, NULL, "Reshape", ARGS(VALUE(weight), INTS(NULL, sizes, rank)));
    const char *label = fallback == 0 ? "bias" : "scale";
    uint64_t count;
    if (!weight && (!ogi_element_count(sizes, rank, &count) || count > MOST_FILLED)) {
        const char *number = ogi_build_constant(run, label, &REAL(NULL, fallback), norm->dtype);
        return ogi_build(run, NULL, "Expand", ARGS(VALUE(number), INTS(NULL, sizes, rank)));
    }
    struct ogi_array array = {0};
    og_status status = tensor ? ogi_array_of_tensor(&array, tensor)
                              : ogi_array_of_doubles(&array, norm->dtype, NULL, 0, &fallback);
    if (status == OG_OK)
        status = (tensor ? ogi_array_reshape : ogi_array_broadcast)(&array, &array, sizes, rank);
    ogi_rewrite_check(run, status);
    const char *name = ogi_add_array(run, label, &array);
    ogi_array_release(&array);
    return name;
}
