/* Whether a model can run at its new sizes. */
#include "passes/sizes/sizes.h"

#include "ir/journal.h"
#include "ir/type.h"
#include "ops/audit.h"
#include "ops/eval_value.h"

#include <inttypes.h>

/* Indices */

/* Index i addresses the axis `first_axis + i % depth` of the data. */
static og_status check_range(const og_node *node, const struct ogi_fact *data,
                             const struct ogi_array *indices, int64_t first_axis, int64_t depth)
{
    if (first_axis < 0 || depth <= 0 || depth > data->rank - first_axis)
        return OG_OK;
    int64_t *values = NULL;
    og_status status = ogi_array_ints(indices, &values);
    for (uint64_t i = 0; status == OG_OK && i < indices->count; i++) {
        int64_t axis = first_axis + (int64_t)(i % (uint64_t)depth);
        ogi_dim size = data->dims[axis];
        if (ogi_dim_is_number(size) && (values[i] >= size.number || values[i] < -size.number))
            status = ogi_fail(OG_ERROR_GRAPH,
                              "%s '%s': index %" PRId64 " is out of range: axis %" PRId64
                              " of '%s' has size %" PRId64,
                              og_node_op_type(node), og_node_label(node), values[i], axis,
                              og_node_input(node, 0), size.number);
    }
    free(values);
    return status;
}

/* Inference follows only short lists, and an exporter folds long ones too. */
static og_status check_indices(struct ogi_facts *facts, const og_node *node)
{
    bool is_nd = ogi_node_is_one_of(node, OP_TYPES("GatherND", "ScatterND"));
    if (!is_nd &&
        !ogi_node_is_one_of(node, OP_TYPES("Gather", "GatherElements", "ScatterElements")))
        return OG_OK;
    const struct ogi_fact *data = ogi_facts_input(facts, node, 0);
    int64_t axis = og_node_get_int(node, is_nd ? "batch_dims" : "axis", 0);
    struct ogi_array indices = {0};
    og_status status =
        ogi_evaluate_value(facts, og_node_graph(node), og_node_input(node, 1), &indices);
    if (status == OG_OK)
        status = check_range(node, data, &indices, axis < 0 ? axis + data->rank : axis,
                             is_nd && indices.rank ? indices.dims[indices.rank - 1] : 1);
    ogi_array_release(&indices);
    return status == OG_ERROR_GRAPH || status == OG_ERROR_MEMORY ? status : OG_OK;
}

/* Nodes */

static og_status check_node(struct ogi_facts *facts, const og_node *node)
{
    for (const struct ogi_objection *each = ogi_facts_objections(facts, node); each;
         each = each->next)
        if (each->fault == OG_FAULT_SHAPE)
            return ogi_fail(OG_ERROR_GRAPH, "%s", each->message);
    return check_indices(facts, node);
}

/* Fail at the first node that cannot run and is not `excused`; or else add each to `found`. */
static og_status check_nodes(og_model *model, const struct ogi_map *excused, struct ogi_map *found)
{
    struct ogi_facts *facts;
    og_status status = ogi_facts_infer(model, OG_INFER_REFRESH | OGI_INFER_AUDIT, &facts);
    FOR_EACH (og_node, node, og_model_graph(model)->nodes.first) {
        uintptr_t key = (uintptr_t)node;
        if (status != OG_OK)
            break;
        if (!excused || !ogi_map_find(excused, &key, sizeof key))
            status = check_node(facts, node);
        if (status == OG_ERROR_GRAPH && found)
            status = ogi_map_put(found, &key, sizeof key) ? OG_OK : OG_ERROR_MEMORY;
    }
    ogi_facts_free(facts);
    return status;
}

og_status ogi_note_former_faults(og_model *model, struct ogi_former_sizes *former)
{
    return check_nodes(model, NULL, &former->faulty_nodes);
}

/* Open sizes */

static bool is_open(const struct ogi_former_size *size)
{
    return size->place.axis < ogi_declared_rank(size->place.input) &&
           og_type_dim(size->place.input, size->place.axis) < 0;
}

/* Sizes without a name may be meant as one if they were equal. */
static bool go_together(const struct ogi_former_size *a, const struct ogi_former_size *b)
{
    const char *first = og_type_dim_symbol(a->place.input, a->place.axis);
    const char *second = og_type_dim_symbol(b->place.input, b->place.axis);
    if (first && second && !ogi_is_placeholder(first))
        return strcmp(first, second) == 0;
    return a->number == b->number;
}

/*
 * The size in question is doubled or halved, since a stride would hide a small step. Others change
 * by the same factor, or by the same amount as a cache and its mask do. The first explains a
 * refusal.
 */
static const struct probe {
    bool grows, adds;
} PROBES[] = {{true, false}, {true, true}, {false, false}, {false, true}};

static int64_t probed_size(const struct probe *probe, int64_t former, int64_t subject)
{
    int64_t step = probe->adds ? subject : former;
    int64_t size = former > INT32_MAX || step > INT32_MAX ? 0
                   : probe->grows                         ? former + step
                                                          : former - step / 2;
    /* A size of 1 would fit anything by broadcasting. */
    return size > 1 ? size : former + (former <= INT32_MAX);
}

/* Check the model with one open size changed, or all, and the others as they were. */
static og_status try_sizes(og_model *model, const struct ogi_former_sizes *former,
                           const struct ogi_former_size *subject, const struct probe *probe,
                           bool changes_all)
{
    size_t count = former->numbers.count;
    int64_t *sizes = ogi_calloc(count, sizeof *sizes);
    if (!sizes)
        return OG_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const struct ogi_former_size *each = &former->numbers.items[i];
        sizes[i] = !is_open(each) ? -1
                   : changes_all || go_together(subject, each)
                       ? probed_size(probe, each->number, subject->number)
                       : each->number;
    }
    og_status status = OG_OK;
    size_t mark = ogi_edit_begin(model);
    for (size_t i = 0; status == OG_OK && i < count; i++) {
        struct ogi_input_axis place = former->numbers.items[i].place;
        if (sizes[i] >= 0)
            status = og_type_set_dim(place.input, place.axis, sizes[i]);
    }
    if (status == OG_OK)
        status = check_nodes(model, &former->faulty_nodes, NULL);
    ogi_edit_discard(model, mark);
    free(sizes);
    return status;
}

/* Inference takes a symbol to be whatever a node needs, so it cannot tell that only one size is. */
static og_status require_free(og_model *model, const struct ogi_former_sizes *former,
                              const struct ogi_former_size *size)
{
    for (size_t i = 0; i <= 2 * COUNT_OF(PROBES); i++) {
        og_status status =
            try_sizes(model, former, size, &PROBES[i / 2 % COUNT_OF(PROBES)], i % 2 == 1);
        if (status != OG_ERROR_GRAPH)
            return status;
    }
    return ogi_fail_within("axis %zu of '%s' cannot be open, since the model has %" PRId64
                           " built in; at %" PRId64,
                           size->place.axis, og_type_name(size->place.input), size->number,
                           probed_size(PROBES, size->number, size->number));
}

og_status ogi_require_runnable(og_model *model, const struct ogi_former_sizes *former)
{
    TRY(check_nodes(model, &former->faulty_nodes, NULL));
    const struct ogi_former_size *sizes = former->numbers.items;
    for (size_t i = 0; i < former->numbers.count; i++) {
        bool is_due = is_open(&sizes[i]);
        for (size_t j = 0; is_due && j < i; j++)
            is_due = !is_open(&sizes[j]) || !go_together(&sizes[j], &sizes[i]);
        if (is_due)
            TRY(require_free(model, former, &sizes[i]));
    }
    return OG_OK;
}
