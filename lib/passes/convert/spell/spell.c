#include "passes/convert/spell/spell.h"

enum {
    LONGEST_LISTED = 4096
};

/* Labels */

void ogi_spell_label_input(struct ogi_site *site, const char *label, size_t index)
{
    const char *value = ogi_has_input(site->node, index) ? og_node_input(site->node, index) : "";
    ogi_site_label(site, label, VALUE(value), NULL);
}

void ogi_spell_label_inputs(struct ogi_site *site, const char *const *labels)
{
    ogi_site_label(site, "n", VALUE(""), site->node);
    for (size_t i = 0; labels[i]; i++)
        ogi_spell_label_input(site, labels[i], i);
}

bool ogi_spell_has(const struct ogi_site *site, const char *label)
{
    og_operand operand = ogi_site_operand(site, label);
    return !ogi_operand_is_omitted(&operand);
}

void ogi_spell_with(struct ogi_site *site, const char *label, const char *text)
{
    if (ogi_spell_has(site, label))
        BUILD(text);
}

void ogi_spell_let(struct ogi_site *site, const char *label, const char *other)
{
    ogi_site_label(site, label, other ? ogi_site_operand(site, other) : VALUE(""), NULL);
}

static void label_value(struct ogi_site *site, const char *label, const char *value)
{
    ogi_site_label(site, label, VALUE(value ? value : ""), NULL);
}

void ogi_spell_bind_span(struct ogi_site *site, const char *label, int64_t first, int64_t end)
{
    size_t count = end > first ? (size_t)(end - first) : 0;
    int64_t *numbers = ogi_site_allocate(site, (count + 1) * sizeof *numbers);
    for (size_t i = 0; numbers && i < count; i++)
        numbers[i] = first + (int64_t)i;
    if (numbers)
        ogi_site_label(site, label, INTS(NULL, numbers, count), NULL);
}

/* The node */

int64_t ogi_spell_int(const struct ogi_site *site, const char *attribute, int64_t fallback)
{
    return og_node_get_int(site->node, attribute, fallback);
}

bool ogi_spell_text_is(const struct ogi_site *site, const char *attribute, const char *fallback,
                       const char *text)
{
    return strcmp(og_node_get_string(site->node, attribute, fallback), text) == 0;
}

int64_t ogi_spell_item(const struct ogi_site *site, const char *attribute, size_t index,
                       int64_t fallback)
{
    size_t count = 0;
    const int64_t *items = og_node_get_ints(site->node, attribute, &count);
    return index < count ? items[index] : fallback;
}

bool ogi_spell_wants(const struct ogi_site *site, size_t output)
{
    return ogi_is_used(site->run->graph, og_node_output(site->node, output));
}

/* What must be known */

static const char *name_of(const struct ogi_site *site, const char *label)
{
    const char *value = ogi_site_value(site, label);
    return value ? value : label;
}

int ogi_spell_rank(struct ogi_site *site, const char *label)
{
    int rank = ogi_site_fact(site, label)->rank;
    if (rank < 0)
        REFUSE("the rank of '%s' is not known; declared input shapes would help",
               name_of(site, label));
    /* Decompositions add a few axes, and keep them in lists of OGI_MAX_RANK. */
    if (rank > OGI_MAX_RANK / 2)
        REFUSE("'%s' has more than %d axes", name_of(site, label), OGI_MAX_RANK / 2);
    return ogi_rewrite_is_sound(site->run) ? rank : -1;
}

int ogi_spell_axis(struct ogi_site *site, const char *label, int64_t axis)
{
    int rank = ogi_spell_rank(site, label);
    if (axis >= -rank && axis < rank)
        return (int)(axis < 0 ? axis + rank : axis);
    REFUSE("'%s' has no axis %lld", name_of(site, label), (long long)axis);
    return -1;
}

int64_t ogi_spell_fixed_size(struct ogi_site *site, const char *label, int64_t axis)
{
    ogi_dim dim = ogi_spell_dim(site, label, axis);
    if (!ogi_dim_is_number(dim))
        REFUSE("the size of '%s' along axis %lld is not known", name_of(site, label),
               (long long)axis);
    else if (dim.number > INT32_MAX)
        REFUSE("'%s' is too long along axis %lld", name_of(site, label), (long long)axis);
    return ogi_rewrite_is_sound(site->run) ? dim.number : -1;
}

og_dtype ogi_spell_dtype(struct ogi_site *site, const char *label)
{
    og_dtype dtype = ogi_value_dtype(site->run, ogi_site_value(site, label));
    if (!dtype)
        REFUSE("the element type of '%s' is not known", name_of(site, label));
    return dtype;
}

bool ogi_spell_constant(struct ogi_site *site, const char *label, struct ogi_ints *numbers)
{
    if (!ogi_fact_ints(site->run->facts, ogi_site_fact(site, label), numbers->at,
                       &numbers->count) ||
        !numbers->count)
        REFUSE("'%s' must be a constant", name_of(site, label));
    return ogi_rewrite_is_sound(site->run);
}

/* Sizes */

ogi_dim ogi_spell_dim(const struct ogi_site *site, const char *label, int64_t axis)
{
    const struct ogi_fact *fact = ogi_site_fact(site, label);
    axis += axis < 0 ? fact->rank : 0;
    return axis >= 0 && axis < fact->rank ? fact->dims[axis] : ogi_dim_unknown();
}

int64_t ogi_spell_extent(const struct ogi_site *site, const char *label, int first, int end)
{
    ogi_dim product = ogi_dim_of(1);
    for (int axis = first; axis < end; axis++)
        product = ogi_dim_multiply(site->run->algebra, product, ogi_spell_dim(site, label, axis));
    return ogi_dim_is_number(product) ? product.number : -1;
}

void ogi_spell_size(struct ogi_site *site, const char *result, const char *label, int64_t axis)
{
    struct ogi_run *run = site->run;
    ogi_dim dim = ogi_spell_dim(site, label, axis);
    if (ogi_dim_is_number(dim)) {
        label_value(site, result, ogi_add_ints(run, result, &dim.number, 1));
        return;
    }
    int rank = ogi_site_fact(site, label)->rank;
    axis += axis < 0 && rank >= 0 ? rank : 0;
    const char *shape = ogi_build(run, NULL, "Shape", ARGS(VALUE(ogi_site_value(site, label))));
    label_value(site, result,
                ogi_build(run, result, "Gather", ARGS(VALUE(shape), INTS(NULL, &axis, 1))));
}

void ogi_spell_count(struct ogi_site *site, const char *result, const char *length)
{
    struct ogi_ints known;
    if (ogi_fact_ints(site->run->facts, ogi_site_fact(site, length), known.at, &known.count) &&
        known.count == 1 && *known.at <= LONGEST_LISTED) {
        ogi_spell_bind_span(site, result, 0, *known.at);
        og_operand numbers = ogi_site_operand(site, result);
        if (numbers.ints)
            label_value(site, result, ogi_build_constant(site->run, result, &numbers, OG_INT64));
        return;
    }
    ogi_spell_let(site, "counted", length);
    if (ogi_node_opset(site->node) >= 11 && !og_node_is(site->node, "Range"))
        BUILD("count:Range(0, Squeeze[axes=[0]](@counted), 1)");
    else
        BUILD("ConstantOfShape[value=1](@counted) -> NonZero -> count:Squeeze[axes=[0]]");
    ogi_spell_let(site, result, "count");
}

void ogi_spell_positions(struct ogi_site *site, const char *result, const char *label, int64_t axis,
                         int trailing)
{
    ogi_spell_size(site, "counted", label, axis);
    ogi_spell_count(site, result, "counted");
    ogi_spell_stand_up(site, result, trailing);
}

void ogi_spell_stand_up(struct ogi_site *site, const char *label, int trailing)
{
    if (trailing <= 0 || !ogi_spell_has(site, label))
        return;
    ogi_spell_bind_span(site, "new_axes", 1, trailing + 1);
    og_operand axes = ogi_site_operand(site, "new_axes");
    label_value(
        site, label,
        ogi_build(site->run, label, "Unsqueeze", ARGS(ogi_site_operand(site, label), axes)));
}

void ogi_spell_move_axis(struct ogi_site *site, const char *label, int from, int to)
{
    int rank = from == to ? -1 : ogi_spell_rank(site, label);
    int64_t perm[OGI_MAX_RANK];
    for (int i = 0, other = 0; i < rank; i++) {
        other += i != to && other == from;
        perm[i] = i == to ? from : other++;
    }
    if (rank >= 0)
        label_value(
            site, label,
            ogi_build(site->run, NULL, "Transpose",
                      ARGS(ogi_site_operand(site, label), INTS("perm", perm, (size_t)rank))));
}

/* Types */

void ogi_spell_cast(struct ogi_site *site, const char *label, og_dtype dtype)
{
    const char *value = ogi_site_value(site, label);
    if (value && ogi_value_dtype(site->run, value) != dtype)
        label_value(site, label,
                    ogi_build(site->run, NULL, "Cast", ARGS(VALUE(value), INTEGER("to", dtype))));
}

og_dtype ogi_spell_widen(struct ogi_site *site, const char *label)
{
    og_dtype dtype = ogi_spell_dtype(site, label);
    if (dtype != OG_DOUBLE)
        ogi_spell_cast(site, label, OG_FLOAT);
    return dtype;
}

bool ogi_spell_is_float(struct ogi_site *site)
{
    return ogi_dtype_is_float(ogi_site_fact(site, "x")->dtype) ||
           ogi_site_decline(site, "its input is not known to be a float");
}
