/* The roles and the old and new facts of values. */
#include "passes/sizes/batch/batch.h"

#include "ops/inference.h"

static const char *keep_message(struct ogi_batch *batch, const char *format, va_list arguments)
    OGI_PRINTF(2, 0);

static const char *keep_message(struct ogi_batch *batch, const char *format, va_list arguments)
{
    char message[OGI_MESSAGE_SIZE];
    ogi_format_message(message, format, arguments);
    return ogi_arena_copy(&batch->arena, message, strlen(message));
}

void ogi_batch_report(struct ogi_batch *batch, const char *format, ...)
{
    if (!ogi_batch_is_sound(batch))
        return;
    va_list arguments;
    va_start(arguments, format);
    struct ogi_batch_mend mend = {batch->node, batch->run->subject,
                                  keep_message(batch, format, arguments)};
    va_end(arguments);
    ogi_rewrite_check(batch->run, mend.message ? VECTOR_PUSH(batch->mends, mend) : OG_ERROR_MEMORY);
}

/* Roles */

static struct ogi_batch_value *find_record(const struct ogi_batch *batch, const char *name)
{
    uintptr_t key = name ? (uintptr_t)ogi_value_resolve(batch->run->graph, name) : 0;
    const union ogi_word *word = ogi_map_find(&batch->values, &key, sizeof key);
    return word ? word->pointer : NULL;
}

static og_status remember_value(struct ogi_batch *batch, og_graph *graph, const char *name)
{
    uintptr_t key = (uintptr_t)ogi_value_find(graph, name);
    if (!key)
        return OG_OK;
    struct ogi_batch_value value = {.name = name,
                                    .old = ogi_facts_get(batch->run->facts, graph, name)};
    union ogi_word *word = ogi_map_put(&batch->values, &key, sizeof key);
    if (word)
        word->pointer = ogi_arena_copy(&batch->arena, &value, sizeof value);
    return word && word->pointer ? OG_OK : OG_ERROR_MEMORY;
}

og_status ogi_batch_remember(og_graph *graph, void *batch)
{
    for (size_t i = 0; i < og_graph_declaration_count(graph, OG_INPUT); i++)
        TRY(remember_value(batch, graph, og_type_name(og_graph_declaration(graph, OG_INPUT, i))));
    FOR_EACH (og_node, node, graph->nodes.first)
        for (size_t i = 0; i < og_node_output_count(node); i++)
            TRY(remember_value(batch, graph, og_node_output(node, i)));
    return OG_OK;
}

struct ogi_batch_value ogi_batch_get(struct ogi_batch *batch, const char *name)
{
    const struct ogi_batch_value *record = find_record(batch, name);
    if (record)
        return *record;
    return (struct ogi_batch_value){
        .name = name, .old = ogi_facts_get(batch->run->facts, batch->run->graph, name)};
}

struct ogi_batch_value ogi_batch_input(struct ogi_batch *batch, size_t index)
{
    return ogi_batch_get(batch, og_node_input(batch->node, index));
}

const struct ogi_fact *ogi_batch_old_output(struct ogi_batch *batch, size_t index)
{
    return ogi_batch_get(batch, og_node_output(batch->node, index)).old;
}

/* Sizes */

ogi_dim ogi_place_size(struct ogi_batch *batch, struct ogi_batch_place place, ogi_dim size)
{
    return ogi_dim_multiply(batch->algebra, ogi_dim_multiply(batch->algebra, place.outer, size),
                            place.inner);
}

struct ogi_batch_shape ogi_placed_shape(struct ogi_batch *batch, const struct ogi_fact *old,
                                        struct ogi_batch_place place, ogi_dim size)
{
    struct ogi_batch_shape shape = {.rank = old->rank};
    for (int axis = 0; axis < old->rank; axis++)
        shape.dims[axis] =
            axis == place.axis ? ogi_place_size(batch, place, size) : old->dims[axis];
    return shape;
}

bool ogi_batch_has_shape(struct ogi_batch *batch, const char *name,
                         const struct ogi_batch_shape *shape)
{
    return ogi_fact_same_shape(
        ogi_facts_get(batch->run->facts, batch->run->graph, name),
        &(struct ogi_fact){.kind = OG_TYPE_TENSOR, .rank = shape->rank, .dims = shape->dims});
}

ogi_dim ogi_batch_divide(struct ogi_batch *batch, ogi_dim a, ogi_dim b)
{
    ogi_dim quotient = ogi_dim_divide(batch->algebra, a, b);
    return ogi_dim_equal(ogi_dim_multiply(batch->algebra, quotient, b), a) ? quotient
                                                                           : ogi_dim_unknown();
}

ogi_dim ogi_batch_product(struct ogi_batch *batch, const ogi_dim *dims, int count)
{
    ogi_dim product = ogi_dim_of(1);
    for (int i = 0; i < count; i++)
        product = ogi_dim_multiply(batch->algebra, product, dims[i]);
    return product;
}

/* Defining values */

static const struct ogi_fact *placed_fact(struct ogi_batch *batch, const struct ogi_fact *old,
                                          struct ogi_batch_place place, ogi_dim size)
{
    struct ogi_facts *facts = batch->run->facts;
    if (!old->element) {
        struct ogi_batch_shape shape = ogi_placed_shape(batch, old, place, size);
        return ogi_fact_tensor(facts, old->dtype, shape.dims, shape.rank);
    }
    return ogi_fact_container(facts, old->kind, placed_fact(batch, old->element, place, size),
                              old->length);
}

void ogi_batch_define(struct ogi_batch *batch, struct ogi_batch_value value)
{
    if (!ogi_batch_is_sound(batch))
        return;
    if (value.role == OGI_BATCHED) {
        const struct ogi_fact *old = ogi_old_tensor(&value);
        /* The classifiers' maps have no shape, and are only ever outputs. */
        if (old->kind != OG_TYPE_MAP && (value.place.axis < 0 || value.place.axis >= old->rank)) {
            ogi_batch_refuse(batch, "the shape of '%s' is unknown", value.name);
            return;
        }
        if (old->kind != OG_TYPE_MAP) {
            ogi_dim size = ogi_place_size(batch, value.place, batch->old_size);
            if (ogi_dim_is_number(size))
                ogi_batch_note_alias(batch, old->dims[value.place.axis], size);
            ogi_facts_assume(batch->run->facts, batch->run->graph, value.name,
                             placed_fact(batch, value.old, value.place, batch->new_size));
            value.old = placed_fact(batch, value.old, value.place, batch->old_size);
        }
    }
    struct ogi_batch_value *record = find_record(batch, value.name);
    if (record)
        *record = value;
    if (value.role != OGI_UNTRACKED)
        ogi_batch_note_sizes(batch, value.name);
}

void ogi_batch_set_input(struct ogi_batch *batch, size_t index, const char *name)
{
    if (!ogi_batch_is_sound(batch) || strcmp(name, og_node_input(batch->node, index)) == 0)
        return;
    ogi_rewrite_loosen(batch->run, batch->run->graph, og_node_input(batch->node, index));
    ogi_rewrite_check(batch->run, og_node_set_input(batch->node, index, name));
}

void ogi_batch_infer(struct ogi_batch *batch)
{
    if (ogi_batch_is_sound(batch))
        ogi_rewrite_check(batch->run, ogi_facts_infer_node(batch->run->facts, batch->node));
}

static bool agrees(struct ogi_batch *batch, const struct ogi_fact *inferred,
                   const struct ogi_batch_shape *wanted, int batch_axis)
{
    if (inferred->rank != wanted->rank)
        return false;
    for (int axis = 0; axis < wanted->rank; axis++) {
        ogi_dim found = inferred->dims[axis];
        if (axis == batch_axis && !ogi_dim_is_anonymous(found)
                ? !ogi_dim_equal(found, wanted->dims[axis])
                : ogi_dim_differ(batch->algebra, found, wanted->dims[axis]))
            return false;
    }
    return true;
}

void ogi_batch_set_output(struct ogi_batch *batch, size_t index, struct ogi_batch_place place)
{
    const char *name = og_node_output(batch->node, index);
    if (!name || !*name || !ogi_batch_is_sound(batch))
        return;
    struct ogi_batch_value value = {name, ogi_batch_old_output(batch, index), OGI_BATCHED, place};
    struct ogi_batch_shape wanted = ogi_placed_shape(batch, value.old, place, batch->new_size);
    const struct ogi_fact *inferred = ogi_facts_output(batch->run->facts, batch->node, index);
    if (value.old->rank < 0 && !value.old->element && !ogi_is_used(batch->run->graph, name))
        return;
    if (value.old->rank >= 0 && !agrees(batch, inferred, &wanted, place.axis))
        ogi_batch_refuse(batch, "its output '%s' would not follow the batch", name);
    ogi_batch_define(batch, value);
}
