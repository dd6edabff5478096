#include "passes/precision/narrow.h"

#include <float.h>
#include <math.h>

static og_status clamp_ints(struct ogi_array *array)
{
    int64_t *values;
    TRY(ogi_array_ints(array, &values));
    for (uint64_t i = 0; i < array->count; i++)
        values[i] = values[i] > INT32_MAX   ? INT32_MAX
                    : values[i] < INT32_MIN ? INT32_MIN
                                            : values[i];
    struct ogi_array wide = *array;
    og_status status = ogi_array_of_ints(array, OG_INT32, wide.dims, wide.rank, values);
    free(values);
    return status;
}

static og_status clamp_doubles(struct ogi_array *array)
{
    double *values;
    TRY(ogi_array_doubles(array, &values));
    for (uint64_t i = 0; i < array->count; i++)
        if (isfinite(values[i]) && fabs(values[i]) > FLT_MAX)
            values[i] = copysign(FLT_MAX, values[i]);
    struct ogi_array wide = *array;
    og_status status = ogi_array_of_doubles(array, OG_FLOAT, wide.dims, wide.rank, values);
    free(values);
    return status;
}

og_status ogi_narrow_tensor(struct ogi_array *result, const og_tensor *tensor, og_dtype dtype)
{
    /* The extremes that need clamping stand in bounds and masks; a weight is cast as it is saved.
     */
    enum {
        MOST_CLAMPED = 1 << 22
    };
    TRY(ogi_array_of_tensor(result, tensor));
    if (result->count > MOST_CLAMPED)
        return ogi_array_cast(result, result, dtype);
    return dtype == OG_INT32 ? clamp_ints(result) : clamp_doubles(result);
}

static const char *narrow_constant(struct ogi_run *run, const og_tensor *constant, og_dtype dtype)
{
    struct ogi_array array = {0};
    og_status status = ogi_narrow_tensor(&array, constant, dtype);
    ogi_rewrite_check(run, status);
    const char *subject = run->subject;
    run->subject = og_tensor_name(constant);
    const char *name = status == OG_OK
                           ? ogi_add_array(run, dtype == OG_INT32 ? "INT32" : "FLOAT32", &array)
                           : NULL;
    run->subject = subject;
    ogi_array_release(&array);
    return name;
}

static og_node *add_cast(struct ogi_run *run, const char *side, const char *label, og_dtype dtype)
{
    char *name = ogi_format("Cast_%s_%s_%s", side, run->subject, label);
    ogi_rewrite_check(run, name ? OG_OK : OG_ERROR_MEMORY);
    og_node *cast = og_graph_add_node(run->graph, name, "Cast");
    free(name);
    og_node_set_int(cast, "to", dtype);
    return cast;
}

static const char *cast_input(struct ogi_run *run, og_node *node, size_t index, og_dtype dtype,
                              const char *label)
{
    og_node *cast = add_cast(run, "before", label, dtype);
    og_graph_place_node(run->graph, cast, node);
    if (og_graph_insert_node(run->graph, node, index, OG_BEFORE, cast) != OG_OK)
        return NULL;
    ogi_rewrite_touch(run, cast);
    return og_node_output(cast, 0);
}

void ogi_narrow_input(struct ogi_run *run, og_node *node, size_t index, og_dtype dtype,
                      const char *label)
{
    const og_node *widening = ogi_producer(node, index, "Cast");
    if (widening && ogi_facts_input(run->facts, widening, 0)->dtype == dtype) {
        og_node_set_input(node, index, og_node_input(widening, 0));
        return;
    }
    /* A value's name has one address in its graph, so this tells readers of the same value. */
    const char *wide = og_node_input(node, index);
    union ogi_word *narrow = ogi_map_put(run->memo, (const void *)&wide, sizeof wide);
    if (!narrow) {
        ogi_rewrite_check(run, OG_ERROR_MEMORY);
        return;
    }
    if (!(og_graph_value_flags(run->graph, narrow->pointer) & OG_VALUE_DEFINED)) {
        const og_tensor *constant = og_node_constant(node, index);
        narrow->pointer = (void *)(constant ? narrow_constant(run, constant, dtype)
                                            : cast_input(run, node, index, dtype, label));
    }
    og_node_set_input(node, index, narrow->pointer);
}

void ogi_cast_output(struct ogi_run *run, og_node *node, size_t index, og_dtype dtype,
                     const char *label)
{
    og_node *cast = add_cast(run, "after", label, dtype);
    /* Right behind the node, so that the list stays in order. */
    og_graph_place_node(run->graph, cast, node);
    og_graph_place_node(run->graph, node, cast);
    if (og_graph_insert_node(run->graph, node, index, OG_AFTER, cast) != OG_OK)
        return;
    og_type *stale =
        og_graph_get_declaration(run->graph, OG_VALUE_INFO, og_node_output(node, index));
    if (stale)
        og_graph_remove_declaration(run->graph, stale);
}
