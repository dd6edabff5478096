#include "rewrite/pass.h"

enum {
    NONE = -1
};

/* Each test gives the input that output 0 equals, or NONE. */
struct test {
    struct ogi_run *run;
    const og_node *node;
    og_status status;
};

static bool keeps_shape(const struct test *test, size_t index)
{
    return ogi_fact_same_shape(ogi_facts_input(test->run->facts, test->node, index),
                               ogi_facts_output(test->run->facts, test->node, 0));
}

/* Whether the list is known, and absent or all `value`. */
static bool all_are(const struct test *test, const char *name, size_t index, int64_t value)
{
    struct ogi_ints list;
    return ogi_get_ints(test->run, test->node, name, index, &list) && ogi_ints_are(&list, value);
}

static bool is_filled(struct test *test, size_t index, double value)
{
    bool filled = false;
    if (test->status == OG_OK)
        test->status = ogi_is_filled_with(og_node_constant(test->node, index), value, &filled);
    return filled;
}

static int if_single(struct test *test)
{
    return og_node_input_count(test->node) == 1 ? 0 : NONE;
}

static int if_same_shape(struct test *test)
{
    return keeps_shape(test, 0) ? 0 : NONE;
}

static int if_one_part(struct test *test)
{
    return og_node_output_count(test->node) == 1 ? 0 : NONE;
}

static int if_not_training(struct test *test)
{
    bool is_test = ogi_node_opset(test->node) >= 7 || og_node_get_int(test->node, "is_test", 0);
    return is_test && all_are(test, NULL, 2, 0) ? 0 : NONE;
}

static int if_no_pads(struct test *test)
{
    return ogi_node_opset(test->node) >= 2 && all_are(test, "pads", 1, 0) ? 0 : NONE;
}

static int if_same_order(struct test *test)
{
    struct ogi_ints perm;
    return ogi_get_perm(test->run, test->node, &perm) && ogi_ints_count_up(&perm) ? 0 : NONE;
}

static int if_whole_slice(struct test *test)
{
    if (!all_are(test, NULL, 4, 1))
        return NONE;
    bool unbounded = all_are(test, "starts", 1, 0) && all_are(test, "ends", 2, INT64_MAX);
    return unbounded || keeps_shape(test, 0) ? 0 : NONE;
}

static int if_whole_gather(struct test *test)
{
    struct ogi_ints indices;
    return keeps_shape(test, 0) && ogi_get_ints(test->run, test->node, NULL, 1, &indices) &&
                   ogi_ints_count_up(&indices)
               ? 0
               : NONE;
}

static int if_unit_window(struct test *test)
{
    return og_node_get_attr(test->node, "kernel_shape") &&
                   all_are(test, "kernel_shape", SIZE_MAX, 1) &&
                   all_are(test, "strides", SIZE_MAX, 1) && all_are(test, "pads", SIZE_MAX, 0)
               ? 0
               : NONE;
}

/* The operand is `neutral` all over, and does not widen the other by broadcasting. */
static bool is_neutral(struct test *test, size_t index, double neutral)
{
    const og_tensor *tensor = og_node_constant(test->node, index);
    return tensor && (!og_tensor_rank(tensor) || keeps_shape(test, 1 - index)) &&
           is_filled(test, index, neutral);
}

static int if_either_zero(struct test *test)
{
    return is_neutral(test, 1, 0) ? 0 : is_neutral(test, 0, 0) ? 1 : NONE;
}

static int if_either_one(struct test *test)
{
    return is_neutral(test, 1, 1) ? 0 : is_neutral(test, 0, 1) ? 1 : NONE;
}

static int if_second_zero(struct test *test)
{
    return is_neutral(test, 1, 0) ? 0 : NONE;
}

static int if_second_one(struct test *test)
{
    return is_neutral(test, 1, 1) ? 0 : NONE;
}

static int if_decided(struct test *test)
{
    int chosen = is_filled(test, 0, 1) ? 1 : is_filled(test, 0, 0) ? 2 : NONE;
    return chosen != NONE && keeps_shape(test, (size_t)chosen) ? chosen : NONE;
}

static int if_done_before(struct test *test)
{
    return ogi_producer(test->node, 0, og_node_op_type(test->node)) ? 0 : NONE;
}

static const struct rule {
    const char *op_type;
    int (*equal_input)(struct test *test);
} rules[] = {
    {"Abs", if_done_before},      {"Add", if_either_zero},
    {"And", if_either_one},       {"AveragePool", if_unit_window},
    {"Ceil", if_done_before},     {"Concat", if_single},
    {"Div", if_second_one},       {"Dropout", if_not_training},
    {"Expand", if_same_shape},    {"Flatten", if_same_shape},
    {"Floor", if_done_before},    {"Gather", if_whole_gather},
    {"Identity", if_single},      {"Max", if_single},
    {"MaxPool", if_unit_window},  {"Mean", if_single},
    {"Min", if_single},           {"Mul", if_either_one},
    {"Or", if_either_zero},       {"Pad", if_no_pads},
    {"Relu", if_done_before},     {"Reshape", if_same_shape},
    {"Slice", if_whole_slice},    {"Split", if_one_part},
    {"Squeeze", if_same_shape},   {"Sub", if_second_zero},
    {"Sum", if_single},           {"Tile", if_same_shape},
    {"Transpose", if_same_order}, {"Where", if_decided},
};

static int compare_op_types(const void *op_type, const void *entry)
{
    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it cannot see into the table.
    return strcmp(op_type, *(const char *const *)entry);
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    const char *op_type = og_node_op_type(node);
    if (!og_node_is(node, op_type))
        return OG_OK;
    if (og_node_is(node, "Concat"))
        TRY(ogi_drop_empty_operands(run, node));
    if (og_node_is_removed(node))
        return OG_OK;
    if ((og_node_is(node, "Not") || og_node_is(node, "Neg")) && ogi_producer(node, 0, op_type))
        return ogi_forward(run, node, og_node_input(ogi_producer(node, 0, op_type), 0),
                           "undoes the one before it");

    const struct rule *rule =
        bsearch(op_type, rules, COUNT_OF(rules), sizeof *rules, compare_op_types);
    struct test test = {run, node, OG_OK};
    int index = rule ? rule->equal_input(&test) : NONE;
    if (index == NONE || test.status != OG_OK)
        return test.status;
    return ogi_forward(run, node, og_node_input(node, (size_t)index),
                       "changes nothing, and was removed");
}

const struct og_pass ogi_pass_remove_no_ops = {
    .name = "remove-no-ops",
    .summary = "Remove nodes whose output equals one of their inputs",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .visit_node = visit,
    .enters_functions = true,
};
