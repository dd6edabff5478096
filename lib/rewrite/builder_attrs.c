/* The builder's attributes, each of the kind that its operator takes. */
#include "rewrite/draft.h"

#include "ir/attr.h"
#include "ir/dtype.h"
#include "schema/conform.h"

#include <math.h>

static og_attr_kind spelled_kind(const og_operand *operand)
{
    if (ogi_operand_is_list(operand))
        return operand->ints ? OG_ATTR_INTS : operand->reals ? OG_ATTR_FLOATS : OG_ATTR_STRINGS;
    return operand->ints ? OG_ATTR_INT : operand->reals ? OG_ATTR_FLOAT : OG_ATTR_STRING;
}

static bool are_whole(const og_operand *operand)
{
    for (size_t i = 0; operand->reals && i < ogi_operand_count(operand); i++)
        if (operand->reals[i] != trunc(operand->reals[i]) || fabs(operand->reals[i]) >= 0x1p63)
            return false;
    return ogi_operand_is_numbers(operand);
}

static bool can_be(const og_operand *operand, og_attr_kind kind)
{
    og_attr_kind item = ogi_attr_item_kind(kind);
    size_t count = ogi_operand_count(operand);
    if (kind == OG_ATTR_TENSOR)
        return ogi_operand_is_numbers(operand);
    if (item == kind && count != 1)
        return false;
    return item == OG_ATTR_INT     ? !count || are_whole(operand)
           : item == OG_ATTR_FLOAT ? !count || ogi_operand_is_numbers(operand)
                                   : item == OG_ATTR_STRING && (!count || operand->texts);
}

static og_status write_tensor(struct ogi_draft *draft, og_attr *attr, og_operand numbers)
{
    const struct ogi_node_spec *spec = draft->spec;
    og_dtype dtype = spec->result_dtype ? spec->result_dtype
                     : numbers.ints     ? OG_INT64
                     : spec->real_dtype ? spec->real_dtype
                                        : OG_FLOAT;
    if (strcmp(spec->op_type, "ConstantOfShape") == 0)
        numbers.count = ogi_operand_count(&numbers);
    struct ogi_array array = {0};
    og_status status = ogi_array_of_numbers(draft->run, &numbers, dtype, &array);
    if (status == OG_OK && array.payload)
        status = ogi_array_store(&array, og_attr_tensor(attr, 0));
    ogi_array_release(&array);
    return status;
}

static og_status write_items(struct ogi_draft *draft, og_attr *attr, const og_operand *operand)
{
    og_attr_kind kind = og_attr_get_kind(attr);
    og_attr_kind item = ogi_attr_item_kind(kind);
    size_t count = ogi_operand_count(operand);
    if (kind == OG_ATTR_TENSOR)
        return write_tensor(draft, attr, *operand);
    if (item == OG_ATTR_STRING)
        return kind == item ? og_attr_set_string(attr, *operand->texts, strlen(*operand->texts))
                            : og_attr_set_strings(attr, operand->texts, NULL, count);
    int64_t *ints = ogi_arena_array(&draft->arena, count + 1, sizeof *ints);
    float *floats = ogi_arena_array(&draft->arena, count + 1, sizeof *floats);
    if (!ints || !floats)
        return OG_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        if (item == OG_ATTR_FLOAT)
            floats[i] = (float)ogi_operand_real(operand, i);
        else
            ints[i] = operand->ints ? operand->ints[i] : (int64_t)operand->reals[i];
    }
    if (item == OG_ATTR_INT)
        return kind == item ? og_attr_set_int(attr, *ints) : og_attr_set_ints(attr, ints, count);
    return kind == item ? og_attr_set_float(attr, *floats)
                        : og_attr_set_floats(attr, floats, count);
}

static og_status write_dtype(struct ogi_draft *draft, og_node *node, const og_operand *operand)
{
    struct ogi_suggestions nearest = {.wanted = *operand->texts};
    og_dtype dtype = ogi_dtype_named(&nearest);
    if (!dtype)
        ogi_refuse(draft->run, 0, "'%s' is no element type%s", nearest.wanted,
                   ogi_suggestion_text(&nearest));
    return og_node_set_int(node, operand->name, dtype);
}

static void refuse_variable(struct ogi_draft *draft, const og_operand *operand)
{
    const og_schema *later = draft->schema;
    struct ogi_place place = {.input = SIZE_MAX};
    while (place.input == SIZE_MAX && later && (later = ogi_schema_next(later)))
        ogi_find_place(later, operand->name, &place);
    const char *op_type = draft->spec->op_type;
    const char *value = operand->value ? operand->value : og_tensor_name(operand->tensor);
    if (later)
        ogi_refuse(
            draft->run, later->since,
            "%s cannot take '%s' as its '%s', since that is no constant; that needs opset %d",
            op_type, value, operand->name, later->since);
    else
        ogi_refuse(draft->run, 0, "the attribute '%s' of %s must be a constant, and '%s' is none",
                   operand->name, op_type, value);
}

static og_status copy_tensor(og_node *node, const char *name, const og_tensor *tensor)
{
    struct ogi_array array = {0};
    og_status status = ogi_array_of_tensor(&array, tensor);
    og_attr *attr = status == OG_OK ? og_node_add_attr(node, name, OG_ATTR_TENSOR) : NULL;
    status = attr ? ogi_array_store(&array, og_attr_tensor(attr, 0)) : ogi_last_failure();
    ogi_array_release(&array);
    return status;
}

static og_status write_attr(struct ogi_draft *draft, og_node *node, og_operand operand)
{
    struct ogi_run *run = draft->run;
    og_attr_kind kind = og_schema_attr_kind(draft->schema, operand.name);
    if (ogi_operand_is_omitted(&operand))
        return og_node_remove_attr(node, operand.name);
    const og_tensor *tensor =
        operand.value ? og_graph_get_constant(run->graph, operand.value) : operand.tensor;
    if (tensor && (kind == OG_ATTR_TENSOR || (!kind && operand.tensor)))
        return copy_tensor(node, operand.name, tensor);
    if (!operand.attr || (kind && kind != og_attr_get_kind(operand.attr)))
        TRY(ogi_operand_spell_out(&operand, run->graph, run->facts, &draft->arena));
    if (operand.attr)
        return og_node_copy_attr(node, operand.name, operand.attr) ? OG_OK : ogi_last_failure();
    if (operand.value || operand.tensor) {
        refuse_variable(draft, &operand);
        return OG_OK;
    }
    if (kind == OG_ATTR_INT && operand.texts && ogi_operand_count(&operand) == 1 &&
        ogi_names_dtype(operand.name))
        return write_dtype(draft, node, &operand);
    /* The check will complain of one that cannot be what its operator takes. */
    og_attr *attr = og_node_add_attr(node, operand.name,
                                     can_be(&operand, kind) ? kind : spelled_kind(&operand));
    return attr ? write_items(draft, attr, &operand) : ogi_last_failure();
}

og_status ogi_draft_write_attrs(struct ogi_draft *draft, og_node *node)
{
    for (size_t i = 0; i < draft->attrs.count && ogi_rewrite_is_sound(draft->run); i++)
        TRY(write_attr(draft, node, draft->attrs.items[i]));
    return OG_OK;
}
