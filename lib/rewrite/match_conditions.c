/* Whether a condition holds. What cannot be known fits neither a comparison nor its negation. */
#include "rewrite/match.h"

#include "base/wildcard.h"

enum verdict {
    NO,
    YES,
    UNKNOWN
};

/* What one alternative of a condition is tested on. */
struct test {
    struct ogi_probe *probe;
    const struct ogi_property *property;
    const og_node *node;
    const char *value;
    enum ogi_comparison comparison;
    const struct ogi_literal *literal;
};

static enum verdict verdict_of(bool fits)
{
    return fits ? YES : NO;
}

static const struct ogi_fact *fact_of(struct ogi_probe *probe, const char *value)
{
    return ogi_fact_on_demand(probe->facts, probe->graph, value, &probe->status);
}

/* Properties */

static const ogi_dim *dimension_of(const struct ogi_fact *fact, int64_t axis)
{
    if (axis < 0)
        axis += fact->rank;
    return axis >= 0 && axis < fact->rank ? &fact->dims[axis] : NULL;
}

static bool count_elements(const struct ogi_fact *fact, int64_t *count)
{
    *count = 1;
    for (int axis = 0; axis < fact->rank; axis++)
        if (!ogi_dim_is_number(fact->dims[axis]) ||
            __builtin_mul_overflow(*count, fact->dims[axis].number, count))
            return false;
    return fact->rank >= 0;
}

bool ogi_measure_property(struct ogi_probe *probe, const struct ogi_property *property,
                          const og_node *node, const char *value, int64_t *number)
{
    if (property->subject < OGI_DTYPE) {
        *number = property->subject == OGI_INPUT_COUNT ? (int64_t)og_node_input_count(node)
                  : property->subject == OGI_OUTPUT_COUNT
                      ? (int64_t)og_node_output_count(node)
                      : og_graph_opset(probe->graph, og_node_domain(node));
        return node && property->subject != OGI_NODE_NAME;
    }
    const struct ogi_fact *fact = fact_of(probe, value);
    if (property->subject == OGI_SIZE)
        return count_elements(fact, number);
    if (property->subject == OGI_DTYPE || property->subject == OGI_RANK) {
        *number = property->subject == OGI_DTYPE ? fact->dtype : fact->rank;
        return property->subject == OGI_DTYPE ? fact->kind == OG_TYPE_TENSOR && fact->dtype
                                              : fact->rank >= 0;
    }
    const ogi_dim *dim = dimension_of(fact, property->axis);
    *number = dim ? dim->number : 0;
    return property->subject == OGI_DIMENSION && dim && ogi_dim_is_number(*dim);
}

static enum verdict test_dimension(const struct test *test, ogi_dim dim,
                                   const struct ogi_scalar *wanted)
{
    if (wanted->is_any)
        return YES;
    if (ogi_dim_is_number(dim))
        return verdict_of(!wanted->text && ogi_integer_fits(dim.number, test->comparison, wanted));
    const char *symbol = ogi_dim_text(ogi_facts_algebra(*test->probe->facts), dim);
    return symbol && wanted->text ? verdict_of(ogi_wildcard_fits(wanted->text, symbol)) : UNKNOWN;
}

static enum verdict test_shape(const struct test *test)
{
    const struct ogi_fact *fact = fact_of(test->probe, test->value);
    if (fact->rank < 0)
        return UNKNOWN;
    if (test->property->subject == OGI_DIMENSION) {
        const ogi_dim *dim = dimension_of(fact, test->property->axis);
        return dim ? test_dimension(test, *dim, test->literal->items) : UNKNOWN;
    }
    enum verdict all = verdict_of((size_t)fact->rank == test->literal->count);
    for (int axis = 0; all != NO && axis < fact->rank; axis++) {
        enum verdict one = test_dimension(test, fact->dims[axis], &test->literal->items[axis]);
        all = one == YES ? all : one;
    }
    return all;
}

static enum verdict test_property(const struct test *test)
{
    enum ogi_subject subject = test->property->subject;
    const struct ogi_scalar *wanted = test->literal->items;
    if (subject == OGI_NODE_NAME)
        return verdict_of(
            ogi_wildcard_fits(wanted->text, test->node ? og_node_name(test->node) : test->value));
    if (subject == OGI_VALUE_SHAPE || subject == OGI_DIMENSION)
        return test_shape(test);
    int64_t number;
    if (!ogi_measure_property(test->probe, test->property, test->node, test->value, &number))
        return UNKNOWN;
    return verdict_of(ogi_integer_fits(number, test->comparison, wanted));
}

/* The operand in effect */

static bool is_axis(const struct test *test)
{
    const char *name = test->property->name;
    return (strcmp(name, "axis") == 0 || strcmp(name, "axes") == 0) && og_node_schema(test->node);
}

/* The rank that a negative axis counts back from. */
static int rank_for_axes(const struct test *test)
{
    const og_node *node = test->node;
    bool is_of_output = og_node_is(node, "Unsqueeze") || og_node_is(node, "OneHot") ||
                        og_node_is(node, "ConcatFromSequence");
    return fact_of(test->probe, is_of_output ? og_node_output(node, 0) : og_node_input(node, 0))
        ->rank;
}

static enum verdict test_axis(const struct test *test, int64_t axis,
                              const struct ogi_scalar *wanted)
{
    if (!wanted->is_integer || (axis < 0) == (wanted->integer < 0))
        return verdict_of(ogi_integer_fits(axis, OGI_EQUAL, wanted));
    int rank = rank_for_axes(test);
    if (rank < 0)
        return UNKNOWN;
    return verdict_of(axis < 0 ? axis + rank == wanted->integer : axis == wanted->integer + rank);
}

static enum verdict test_axes(const struct test *test, const og_operand *axes)
{
    const struct ogi_literal *literal = test->literal;
    size_t count = ogi_operand_count(axes);
    if (count != literal->count)
        return NO;
    /* Elsewhere each axis pairs with an item of another list. */
    bool is_set = strncmp(og_node_op_type(test->node), "Reduce", 6) == 0 ||
                  og_node_is(test->node, "Squeeze") || og_node_is(test->node, "Unsqueeze");
    enum verdict all = YES;
    for (size_t i = 0; all != NO && i < count; i++) {
        enum verdict any = NO;
        for (size_t k = is_set ? 0 : i; any != YES && k < (is_set ? count : i + 1); k++) {
            enum verdict one = test_axis(test, axes->ints[i], &literal->items[k]);
            any = one == NO ? any : one;
        }
        all = any == YES ? all : any;
    }
    return all;
}

static enum verdict test_spelled(const struct test *test, og_operand operand,
                                 struct ogi_arena *arena)
{
    struct ogi_probe *probe = test->probe;
    if (operand.value && !og_graph_get_constant(probe->graph, operand.value))
        fact_of(probe, operand.value);
    if (probe->status == OG_OK)
        probe->status = ogi_operand_spell_out(&operand, probe->graph, *probe->facts, arena);
    if (!ogi_operand_is_numbers(&operand) && !operand.texts)
        return UNKNOWN;
    return operand.ints && is_axis(test) ? test_axes(test, &operand)
                                         : verdict_of(ogi_operand_fits(&operand, test->literal));
}

static enum verdict test_effect(const struct test *test)
{
    struct ogi_probe *probe = test->probe;
    struct ogi_effect effect;
    const og_operand *operand = &effect.operand;
    bool is_given = ogi_given_operand(test->node, test->property->name, &effect.operand);
    if (operand->attr && *og_attr_reference(operand->attr))
        return UNKNOWN;
    if (test->literal->is_none)
        return verdict_of(!is_given);
    if (!ogi_operand_in_effect(test->node, test->property->name, &effect, probe->facts,
                               &probe->status))
        return UNKNOWN;

    const og_tensor *constant =
        operand->value ? og_graph_get_constant(probe->graph, operand->value) : NULL;
    if (!is_axis(test) && constant)
        return verdict_of(ogi_tensor_fits(probe, constant, OGI_EQUAL, test->literal));
    if (!is_axis(test) && operand->attr)
        return verdict_of(ogi_attribute_fits(probe, operand->attr, OGI_EQUAL, test->literal));
    struct ogi_arena arena = {0};
    enum verdict verdict = test_spelled(test, *operand, &arena);
    ogi_arena_free(&arena);
    return verdict;
}

/* The attribute as it is written */

static enum verdict test_attribute(const struct test *test)
{
    const og_attr *attr = og_node_get_attr(test->node, test->property->name);
    /* In a function, the caller decides what a reference holds. */
    if (attr && *og_attr_reference(attr))
        return UNKNOWN;
    return verdict_of(ogi_attribute_fits(test->probe, attr, test->comparison, test->literal));
}

bool ogi_condition_holds(struct ogi_probe *probe, const struct ogi_condition *condition,
                         const og_node *node, const char *value)
{
    enum ogi_comparison comparison = condition->comparison;
    if (comparison == OGI_PRESENT)
        return og_node_get_attr(node, condition->property.name) != NULL;
    bool is_negated = comparison == OGI_UNEQUAL || comparison == OGI_IS_NOT;
    bool is_of_effect = comparison == OGI_IS || comparison == OGI_IS_NOT;
    struct test test = {.probe = probe,
                        .property = &condition->property,
                        .node = node,
                        .value = value,
                        .comparison = is_negated || is_of_effect ? OGI_EQUAL : comparison};
    enum verdict any = NO;
    for (test.literal = condition->literal; test.literal && any != YES;
         test.literal = test.literal->next) {
        enum verdict one = !condition->property.name ? test_property(&test)
                           : is_of_effect            ? test_effect(&test)
                                                     : test_attribute(&test);
        any = one == NO ? any : one;
    }
    return probe->status == OG_OK && any == (is_negated ? NO : YES);
}
