/* A residual block on a very wide input runs with height and width swapped. */
#include "passes/npu/region.h"
#include "rewrite/rule.h"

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
    const char *swapped = ogi_build_named(
        run, "Transpose", ARGS(VALUE(og_node_input(before, 0)), INTS("perm", swap, 4)),
        "Transpose_%s_%s", side, og_node_label(neighbour));
    og_node_set_input(before, 0, swapped);
    ogi_rewrite_touch(run, before);
}

static bool check(struct ogi_site *site)
{
    const struct ogi_fact *input = ogi_site_fact(site, "x");
    if (ogi_dim_is_number(input->dims[2]) && input->dims[2].number >= input->dims[3].number)
        return ogi_site_decline(site, "the input is no wider than it is high");
    for (size_t i = 0; i < COUNT_OF(convs); i++)
        if (!is_conv2d(ogi_site_node(site, convs[i])))
            return ogi_site_decline(site, "not all its convolutions have two axes");
    return true;
}

static void rewrite(struct ogi_site *site)
{
    struct ogi_run *run = site->run;
    og_node *entry = ogi_site_node(site, "entry");
    og_node *sum = ogi_site_node(site, "sum");
    run->subject = og_node_label(entry);
    add_transpose(run, entry, "before", entry);
    transpose_conv(run, ogi_site_node(site, "first"));
    ogi_rewrite_touch(run, ogi_site_node(site, "middle"));
    transpose_conv(run, ogi_site_node(site, "second"));
    transpose_conv(run, ogi_site_node(site, "bypass"));
    ogi_rewrite_touch(run, sum);
    add_transpose(run, site->node, "after", sum);
    ogi_site_report(site, "swapped height and width up to '%s'", og_node_label(sum));
}

static const struct ogi_rule rules[] = {
    {.pattern = "x:_[#rank=4, #shape[3]>=20000] -> entry:Selu!;"
                "MaxPool[#opset>=7](sum:Add!(bypass:Conv!(@entry, const, ...),"
                "    second:Conv!(first:Conv!(@entry, const, ...) -> middle:Selu!, const, ...)))",
     .check = check,
     .rewrite = rewrite},
    {0},
};

const struct og_pass ogi_pass_transpose_wide_conv = {
    .name = "transpose-wide-conv",
    .summary = "Swap height and width in a Selu and Conv residual block at least 20000 wide",
    .flags = OG_PASS_EXACT,
    .group = "npu",
    .runs_by_default = true,
    .rules = rules,
};
