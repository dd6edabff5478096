/* A residual block on a very wide input runs with height and width swapped. */
#include "rewrite/build.h"

enum {
    WIDE = 20000
};

static const int64_t swap[] = {0, 1, 3, 2};
static const char convs[][7] = {"first", "second", "bypass"};
static const char lists[][13] = {"kernel_shape", "strides", "dilations", "pads"};

static bool is_conv2d(const og_node *conv)
{
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        size_t count;
        if (og_node_get_ints(conv, lists[i], &count) &&
            count != (strcmp(lists[i], "pads") == 0 ? 4 : 2))
            return false;
    }
    return og_tensor_rank(og_node_constant(conv, 1)) == 4;
}

static void transpose_conv(struct ogi_run *run, og_node *conv)
{
    ogi_rewrite_touch(run, conv);
    struct ogi_array weight = {0};
    og_status status = ogi_array_of_tensor(&weight, og_node_constant(conv, 1));
    if (status == OG_OK)
        status = ogi_array_transpose(&weight, &weight, swap);
    og_node_set_input(conv, 1, ogi_add_result(run, "weight", status, &weight));

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        size_t count;
        const int64_t *old = og_node_get_ints(conv, lists[i], &count);
        if (old)
            og_node_set_ints(conv, lists[i],
                             (const int64_t[]){old[1], old[0], old[count - 1], old[count - 2]},
                             count);
    }
}

static void add_transpose(struct ogi_run *run, og_node *before, const char *side,
                          const og_node *neighbour)
{
    run->before = before;
    og_node *transpose = ogi_add_named_node(run, "Transpose", INPUTS(og_node_input(before, 0)),
                                            "Transpose_%s_%s", side, og_node_label(neighbour));
    og_node_set_ints(transpose, "perm", swap, COUNT_OF(swap));
    og_node_set_input(before, 0, og_node_output(transpose, 0));
    ogi_rewrite_touch(run, before);
}

static og_status rewrite(struct ogi_run *run, const og_match *match)
{
    og_node *entry = og_match_node(match, "entry");
    og_node *sum = og_match_node(match, "sum");
    const struct ogi_fact *input = ogi_facts_input(run->facts, entry, 0);
    if (input->rank != 4 || !ogi_dim_is_number(input->dims[3]) || input->dims[3].number < WIDE)
        return OG_OK;
    if (ogi_dim_is_number(input->dims[2]) && input->dims[2].number >= input->dims[3].number)
        return OG_OK;
    for (size_t i = 0; i < COUNT_OF(convs); i++)
        if (!is_conv2d(og_match_node(match, convs[i])))
            return OG_OK;

    TRY(ogi_rewrite_begin(run, entry));
    add_transpose(run, entry, "before", entry);
    transpose_conv(run, og_match_node(match, "first"));
    ogi_rewrite_touch(run, og_match_node(match, "middle"));
    transpose_conv(run, og_match_node(match, "second"));
    transpose_conv(run, og_match_node(match, "bypass"));
    ogi_rewrite_touch(run, sum);
    add_transpose(run, og_match_last_node(match), "after", sum);
    return ogi_rewrite_commit(run, "swapped height and width up to '%s'", og_node_label(sum));
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    if (!ogi_producer(node, 0, "Add") || ogi_node_opset(node) < 7)
        return OG_OK;
    return ogi_if_matched(run, node,
                          "MaxPool(sum:Add!(bypass:Conv!(entry:Selu!, const, ...),"
                          "                 second:Conv!(first:Conv!(@entry, const, ...)"
                          "                              -> middle:Selu!, const, ...)))",
                          rewrite);
}

const struct og_pass ogi_pass_transpose_wide_conv = {
    .name = "transpose-wide-conv",
    .summary = "Swap height and width in a Selu and Conv residual block at least 20000 wide",
    .flags = OG_PASS_EXACT,
    .op_types = OP_TYPES("MaxPool"),
    .visit_node = visit,
};
