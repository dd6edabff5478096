/* Lists of sizes for the new model to compute, from the shapes of values that it has anyway. */
#include "passes/sizes/batch/batch.h"

#include "ops/inference.h"

/* An open size is a dimension or an element of a value, or else it has turned out to be a number.
 */
struct source {
    og_graph *graph;
    const char *value;
    int64_t index;
    bool is_element;
    int64_t number;
    /* The list of that one size, once built. */
    og_graph *list_graph;
    const char *list;
};

static bool is_visible(const struct ogi_batch *batch, const og_graph *graph)
{
    const og_graph *scope = batch->run->graph;
    while (scope && scope != graph)
        scope = ogi_outer_graph(scope);
    return scope != NULL;
}

static struct source *find_source(const struct ogi_batch *batch, ogi_dim size)
{
    const union ogi_word *word = ogi_map_find(&batch->sources, &size, sizeof size);
    struct source *source = word ? word->pointer : NULL;
    return source && is_visible(batch, source->graph) ? source : NULL;
}

static void note_source(struct ogi_batch *batch, ogi_dim size, struct source source)
{
    if (ogi_dim_is_number(size) || !ogi_dim_is_known(size) || find_source(batch, size))
        return;
    source.graph = batch->run->graph;
    union ogi_word *word = ogi_map_put(&batch->sources, &size, sizeof size);
    if (!word || !(word->pointer = ogi_arena_copy(&batch->arena, &source, sizeof source)))
        ogi_rewrite_check(batch->run, OG_ERROR_MEMORY);
}

void ogi_batch_note_sizes(struct ogi_batch *batch, const char *name)
{
    const struct ogi_fact *fact = ogi_facts_get(batch->run->facts, batch->run->graph, name);
    for (int axis = 0; axis < fact->rank; axis++)
        note_source(batch, fact->dims[axis], (struct source){.value = name, .index = axis});
    if (fact->constant || fact->dtype != OG_INT64 || fact->rank > 1)
        return;
    size_t count = 0;
    const ogi_dim *elements = ogi_fact_elements(batch->run->facts, fact, &count);
    for (size_t i = 0; elements && i < count; i++)
        note_source(batch, elements[i],
                    (struct source){.value = name, .index = (int64_t)i, .is_element = true});
}

void ogi_batch_note_alias(struct ogi_batch *batch, ogi_dim nameless, ogi_dim size)
{
    note_source(batch, nameless, (struct source){.number = size.number});
}

/* One size */

static const char *pick_entry(struct ogi_run *run, const char *list, int64_t index)
{
    return ogi_build(run, "size", "Gather", ARGS(VALUE(list), INTS(NULL, &index, 1)));
}

static const char *read_source(struct ogi_batch *batch, struct source *source)
{
    struct ogi_run *run = batch->run;
    if (source->list && is_visible(batch, source->list_graph))
        return source->list;
    const char *value = source->value;
    source->list_graph = run->graph;
    if (!value)
        source->list = ogi_add_ints(run, "size", &source->number, 1);
    else if (!source->is_element)
        source->list =
            pick_entry(run, ogi_build(run, "shape", "Shape", ARGS(VALUE(value))), source->index);
    else if (ogi_facts_get(run->facts, run->graph, value)->rank == 0)
        source->list = ogi_build(run, "size", "Unsqueeze", ARGS(VALUE(value), INTEGER("axes", 0)));
    else
        source->list = pick_entry(run, value, source->index);
    return source->list;
}

static bool is_at_hand(const struct ogi_batch *batch, ogi_dim size)
{
    return ogi_dim_is_number(size) || find_source(batch, size);
}

static const char *size_at_hand(struct ogi_batch *batch, ogi_dim size)
{
    struct source *source = find_source(batch, size);
    return source ? read_source(batch, source) : ogi_add_ints(batch->run, "size", &size.number, 1);
}

/* A size may also be one at hand, times or over the batch. Gives that operator, "", or NULL. */
static const char *find_formula(struct ogi_batch *batch, ogi_dim size, ogi_dim *operand)
{
    *operand = size;
    if (is_at_hand(batch, size))
        return "";
    *operand = ogi_batch_divide(batch, size, batch->new_size);
    if (is_at_hand(batch, *operand))
        return "Mul";
    *operand = ogi_dim_multiply(batch->algebra, size, batch->new_size);
    return is_at_hand(batch, *operand) ? "Div" : NULL;
}

static bool is_computable(struct ogi_batch *batch, ogi_dim size)
{
    ogi_dim operand;
    return find_formula(batch, size, &operand) != NULL;
}

static const char *compute_size(struct ogi_batch *batch, ogi_dim size)
{
    ogi_dim operand;
    const char *op_type = find_formula(batch, size, &operand);
    if (!op_type) {
        const char *text = ogi_dim_text(batch->algebra, size);
        ogi_batch_refuse(batch, "it needs a size that cannot be computed%s%s", text ? ": " : "",
                         text ? text : "");
        return NULL;
    }
    const char *first = size_at_hand(batch, operand);
    if (!*op_type)
        return first;
    const char *second = size_at_hand(batch, batch->new_size);
    return ogi_build(batch->run, "size", op_type, ARGS(VALUE(first), VALUE(second)));
}

/* Lists */

const char *ogi_batch_list(struct ogi_batch *batch, const ogi_dim *sizes, int count,
                           const struct ogi_batch_value *former)
{
    struct ogi_run *run = batch->run;
    og_operand parts[OGI_MAX_FOLLOWED + 1];
    size_t part_count = 0;
    bool has_former = former && former->old->rank == 1 && ogi_dim_is(former->old->dims[0], count);
    for (int i = 0; (i < count || !part_count) && ogi_batch_is_sound(batch);) {
        int64_t numbers[OGI_MAX_FOLLOWED];
        size_t length = 0;
        for (; i < count && ogi_dim_is_number(sizes[i]); i++)
            numbers[length++] = sizes[i].number;
        const char *part;
        if (length || !count)
            part = ogi_add_ints(run, "sizes", numbers, length);
        else if (has_former && !is_computable(batch, sizes[i]))
            part = pick_entry(run, ogi_batch_restore(batch, *former).name, i++);
        else
            part = compute_size(batch, sizes[i++]);
        parts[part_count++] = VALUE(part);
    }
    if (!ogi_batch_is_sound(batch))
        return NULL;
    parts[part_count] = INTEGER("axis", 0);
    return part_count == 1 ? parts[0].value
                           : ogi_build(run, "sizes", "Concat", parts, part_count + 1);
}

/* A -1 is right only beside sizes that are never 0, or where nothing else will do. */
static int choose_open_axis(struct ogi_batch *batch, const struct ogi_batch_shape *shape)
{
    int open = -1, open_count = 0, missing = -1, missing_count = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (ogi_dim_is(shape->dims[axis], 0))
            return -1;
        if (ogi_dim_is_number(shape->dims[axis]))
            continue;
        open = axis;
        open_count++;
        if (!is_computable(batch, shape->dims[axis])) {
            missing = axis;
            missing_count++;
        }
    }
    return open_count == 1 ? open : missing_count == 1 ? missing : -1;
}

static const char *build_target(struct ogi_batch *batch, struct ogi_batch_shape shape,
                                const struct ogi_batch_value *former)
{
    int open = choose_open_axis(batch, &shape);
    if (open >= 0)
        shape.dims[open] = ogi_dim_of(-1);
    return ogi_batch_list(batch, shape.dims, shape.rank, former);
}

static bool has_zero(const struct ogi_batch_shape *shape)
{
    for (int axis = 0; axis < shape->rank; axis++)
        if (ogi_dim_is(shape->dims[axis], 0))
            return true;
    return false;
}

void ogi_batch_set_target(struct ogi_batch *batch, og_node *reshape,
                          const struct ogi_batch_shape *shape, const struct ogi_batch_value *former)
{
    const char *target = build_target(batch, *shape, former);
    ogi_rewrite_loosen(batch->run, batch->run->graph, og_node_input(reshape, 1));
    ogi_set_operands(batch->run, reshape, ARGS(NAMED("shape", target)));
    if (has_zero(shape) && ogi_node_opset(reshape) >= 14)
        ogi_set_operands(batch->run, reshape, ARGS(INTEGER("allowzero", 1)));
}

const char *ogi_batch_reshape(struct ogi_batch *batch, const char *name,
                              const struct ogi_batch_shape *shape)
{
    struct ogi_run *run = batch->run;
    if (shape->rank > OGI_MAX_RANK)
        ogi_batch_refuse(batch, "'%s' has too many axes", name);
    if (!ogi_batch_is_sound(batch) || ogi_batch_has_shape(batch, name, shape))
        return ogi_batch_is_sound(batch) ? name : NULL;
    og_dtype dtype = ogi_value_dtype(run, name);
    const char *target = build_target(batch, *shape, NULL);
    const char *result = has_zero(shape)
                             ? ogi_build(run, NULL, "Reshape",
                                         ARGS(VALUE(name), VALUE(target), INTEGER("allowzero", 1)))
                             : ogi_build(run, NULL, "Reshape", ARGS(VALUE(name), VALUE(target)));
    if (result)
        ogi_facts_assume(run->facts, run->graph, result,
                         ogi_fact_tensor(run->facts, dtype, shape->dims, shape->rank));
    return result;
}

/* Old sizes */

static const char *rebuild_sizes(struct ogi_batch *batch, const struct ogi_fact *old)
{
    struct ogi_run *run = batch->run;
    int64_t numbers[OGI_MAX_FOLLOWED], dims[OGI_MAX_RANK];
    size_t count = 0;
    if (ogi_fact_ints(run->facts, old, numbers, &count) && ogi_fact_static_shape(old, dims)) {
        struct ogi_array array = {0};
        ogi_rewrite_check(run,
                          ogi_array_of_ints(&array, old->dtype, dims, (size_t)old->rank, numbers));
        const char *name = ogi_add_array(run, "sizes", &array);
        ogi_array_release(&array);
        return name;
    }
    const ogi_dim *elements = ogi_fact_elements(run->facts, old, &count);
    struct ogi_batch_shape shape = ogi_placed_shape(batch, old, ogi_pure_place(-1), ogi_dim_of(1));
    const char *name =
        ogi_batch_reshape(batch, ogi_batch_list(batch, elements, (int)count, NULL), &shape);
    return old->dtype == OG_INT64
               ? name
               : ogi_build(run, NULL, "Cast", ARGS(VALUE(name), INTEGER("to", old->dtype)));
}

struct ogi_batch_value ogi_batch_restore(struct ogi_batch *batch, struct ogi_batch_value value)
{
    if (value.role != OGI_SIZES || !ogi_batch_is_sound(batch))
        return value;
    return (struct ogi_batch_value){.name = rebuild_sizes(batch, value.old), .old = value.old};
}

void ogi_batch_restore_input(struct ogi_batch *batch, size_t index)
{
    struct ogi_batch_value input = ogi_batch_input(batch, index);
    if (input.role != OGI_SIZES)
        return;
    ogi_batch_set_input(batch, index, ogi_batch_restore(batch, input).name);
    ogi_batch_report(batch, "'%s' keeps the sizes of the old batch", input.name);
}
