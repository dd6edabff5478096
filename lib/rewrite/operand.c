#include "rewrite/operand.h"

#include "ir/attr.h"
#include "ir/dtype.h"

enum {
    MOST_SPELLED = 1 << 24
};

static og_status spell_tensor(og_operand *operand, const og_tensor *tensor, struct ogi_arena *arena)
{
    og_dtype dtype = og_tensor_dtype(tensor);
    bool is_integer = ogi_dtype_is_integer(dtype);
    if ((!is_integer && !ogi_dtype_is_float(dtype)) || og_tensor_count(tensor) > MOST_SPELLED)
        return OG_OK;
    size_t count = (size_t)og_tensor_count(tensor);
    void *items = ogi_arena_array(arena, count + 1, sizeof(double));
    if (!items)
        return OG_ERROR_MEMORY;
    TRY(is_integer ? og_tensor_read_ints(tensor, 0, items, count)
                   : og_tensor_read_doubles(tensor, 0, items, count));
    bool is_list = og_tensor_rank(tensor) > 0;
    *operand = (og_operand){.name = operand->name,
                            .ints = is_integer ? items : NULL,
                            .reals = is_integer ? NULL : items,
                            .count = is_list ? count : 0,
                            .is_list = is_list};
    return OG_OK;
}

static og_status spell_attr(og_operand *operand, struct ogi_arena *arena)
{
    const og_attr *attr = operand->attr;
    og_attr_kind kind = ogi_attr_item_kind(og_attr_get_kind(attr));
    if (*og_attr_reference(attr))
        return OG_OK;
    if (og_attr_get_kind(attr) == OG_ATTR_TENSOR)
        return spell_tensor(operand, og_attr_tensor(attr, 0), arena);
    if (kind != OG_ATTR_INT && kind != OG_ATTR_FLOAT && kind != OG_ATTR_STRING)
        return OG_OK;
    TRY(ogi_attr_load(attr));
    size_t count = og_attr_count(attr);
    bool is_list = kind != og_attr_get_kind(attr);
    og_operand spelled = {.name = operand->name, .count = is_list ? count : 0, .is_list = is_list};
    void *items = ogi_arena_array(arena, count + 1, sizeof(double));
    if (!items)
        return OG_ERROR_MEMORY;
    if (kind == OG_ATTR_INT)
        spelled.ints = og_attr_ints(attr, NULL);
    else if (kind == OG_ATTR_FLOAT)
        spelled.reals = items;
    else
        spelled.texts = items;
    for (size_t i = 0; spelled.reals && i < count; i++)
        ((double *)items)[i] = og_attr_floats(attr, NULL)[i];
    for (size_t i = 0; spelled.texts && i < count; i++)
        ((const char **)items)[i] = og_attr_string(attr, i, NULL);
    *operand = spelled;
    return OG_OK;
}

static og_status spell_fact(og_operand *operand, struct ogi_facts *facts,
                            const struct ogi_fact *fact, struct ogi_arena *arena)
{
    int64_t numbers[OGI_MAX_FOLLOWED];
    size_t count;
    if (!ogi_fact_ints(facts, fact, numbers, &count))
        return OG_OK;
    *operand = (og_operand){.name = operand->name,
                            .ints = ogi_arena_copy(arena, numbers, count * sizeof *numbers),
                            .count = fact->rank ? count : 0,
                            .is_list = fact->rank != 0};
    return operand->ints ? OG_OK : OG_ERROR_MEMORY;
}

og_status ogi_operand_spell_out(og_operand *operand, og_graph *graph, struct ogi_facts *facts,
                                struct ogi_arena *arena)
{
    if (operand->attr)
        return spell_attr(operand, arena);
    const og_tensor *tensor =
        operand->value ? og_graph_get_constant(graph, operand->value) : operand->tensor;
    if (tensor)
        return spell_tensor(operand, tensor, arena);
    if (operand->value && facts)
        return spell_fact(operand, facts, ogi_facts_get(facts, graph, operand->value), arena);
    return OG_OK;
}

bool ogi_operand_equals(const og_operand *operand, const og_operand *implied)
{
    size_t count = ogi_operand_count(operand);
    bool are_texts = operand->texts && implied->texts;
    if ((!are_texts && !(ogi_operand_is_numbers(operand) && ogi_operand_is_numbers(implied))) ||
        (ogi_operand_is_list(implied) && implied->count != count))
        return false;
    for (size_t i = 0; i < count; i++) {
        size_t k = ogi_operand_is_list(implied) ? i : 0;
        if (are_texts ? strcmp(operand->texts[i], implied->texts[k]) != 0
                      : (float)ogi_operand_real(operand, i) != (float)ogi_operand_real(implied, k))
            return false;
    }
    return true;
}

bool ogi_given_operand(const og_node *node, const char *name, og_operand *operand)
{
    struct ogi_place place;
    ogi_find_place(og_node_schema(node), name, &place);
    *operand = (og_operand){
        .attr = og_node_get_attr(node, place.attr ? ogi_schema_word(place.attr->name) : name)};
    const char *value = operand->attr ? NULL : og_node_input(node, place.input);
    if (value && *value)
        operand->value = value;
    return operand->attr || operand->value;
}

static og_status infer_everything(og_model *model, struct ogi_facts **facts)
{
    TRY(ogi_facts_infer(model, OG_INFER_LENIENT, facts));
    for (size_t i = 0; i < og_model_function_count(model); i++)
        TRY(ogi_facts_infer_function(*facts, og_model_function(model, i)));
    return OG_OK;
}

const struct ogi_fact *ogi_fact_on_demand(struct ogi_facts **facts, og_graph *graph,
                                          const char *value, og_status *status)
{
    static const struct ogi_fact nothing = {.rank = -1, .length = -1};
    if (!*facts && *status == OG_OK)
        *status = infer_everything(og_graph_model(graph), facts);
    return *facts ? ogi_facts_get(*facts, graph, value) : &nothing;
}

/* Where an operator leaves an operand out, some take it from the shape of an input. */
enum shape_default {
    NO_SHAPE_DEFAULT,
    ALL_AXES,
    REVERSED_AXES,
    WEIGHT_SIZES
};

static enum shape_default shape_default_of(const og_node *node, const char *name)
{
    const char *op_type = og_node_op_type(node);
    if (!og_node_is(node, op_type))
        return NO_SHAPE_DEFAULT;
    if (strcmp(name, "axes") == 0 && strncmp(op_type, "Reduce", 6) == 0)
        return og_node_get_int(node, "noop_with_empty_axes", 0) ? NO_SHAPE_DEFAULT : ALL_AXES;
    if (strcmp(name, "perm") == 0 && strcmp(op_type, "Transpose") == 0)
        return REVERSED_AXES;
    bool is_conv = strcmp(op_type, "Conv") == 0 || strcmp(op_type, "ConvTranspose") == 0;
    return is_conv && strcmp(name, "kernel_shape") == 0 ? WEIGHT_SIZES : NO_SHAPE_DEFAULT;
}

static bool is_empty(const og_node *node, const og_operand *given)
{
    if (given->attr)
        return !*og_attr_reference(given->attr) && !og_attr_count(given->attr);
    const og_tensor *constant = og_graph_get_constant(og_node_graph(node), given->value);
    return constant && !og_tensor_count(constant);
}

static bool take_from_shape(enum shape_default kind, const struct ogi_fact *fact,
                            struct ogi_effect *effect)
{
    size_t count = 0;
    for (int axis = kind == WEIGHT_SIZES ? 2 : 0; axis < fact->rank; axis++) {
        if (kind == WEIGHT_SIZES && !ogi_dim_is_number(fact->dims[axis]))
            return false;
        effect->numbers[count++] = kind == ALL_AXES        ? axis
                                   : kind == REVERSED_AXES ? fact->rank - 1 - axis
                                                           : fact->dims[axis].number;
    }
    effect->operand = (og_operand){.ints = effect->numbers, .count = count, .is_list = true};
    return fact->rank >= 0;
}

/* The padding that `auto_pad` or `output_shape` asks for is not the default one. */
static bool pads_by_itself(const og_node *node)
{
    return strncmp(og_node_get_string(node, "auto_pad", ""), "SAME", 4) == 0 ||
           og_node_get_attr(node, "output_shape");
}

bool ogi_operand_in_effect(const og_node *node, const char *name, struct ogi_effect *effect,
                           struct ogi_facts **facts, og_status *status)
{
    enum shape_default kind = shape_default_of(node, name);
    if (ogi_given_operand(node, name, &effect->operand) &&
        !(kind == ALL_AXES && is_empty(node, &effect->operand)))
        return true;
    if (kind != NO_SHAPE_DEFAULT) {
        const char *value = og_node_input(node, kind == WEIGHT_SIZES);
        return take_from_shape(kind, ogi_fact_on_demand(facts, og_node_graph(node), value, status),
                               effect);
    }
    if (strcmp(name, "pads") == 0 && pads_by_itself(node))
        return false;
    return ogi_implied_operand(og_node_schema(node), name, &effect->operand);
}
