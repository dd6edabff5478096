/* Pools that were given dilations later than Conv was. Each sums its windows channel by channel. */
#include "passes/convert/conversion.h"

enum {
    MOST_WEIGHTS = 1 << 20
};

struct windows {
    size_t rank;
    int64_t channels, volume;
    struct ogi_ints kernel, strides, dilations, pads;
    /* `pads`, with what rounding up adds at the ends. */
    int64_t reach[2 * OGI_MAX_RANK];
    bool is_padded;
};

static bool read_list(struct ogi_site *site, const char *name, size_t count, int64_t least,
                      struct ogi_ints *list)
{
    if (!ogi_get_ints(site->run, site->node, name, SIZE_MAX, list))
        return false;
    for (size_t i = list->count ? count : 0; i < count; i++)
        list->at[list->count++] = least;
    for (size_t i = 0; i < list->count; i++)
        if (list->at[i] < least || list->at[i] > MOST_WEIGHTS)
            return false;
    return list->count == count;
}

static bool round_up(struct ogi_site *site, struct windows *windows, size_t axis)
{
    const struct ogi_fact *output = ogi_facts_output(site->run->facts, site->node, 0);
    ogi_dim length = ogi_site_fact(site, "x")->dims[axis + 2];
    ogi_dim count = output->rank > (int)axis + 2 ? output->dims[axis + 2] : ogi_dim_unknown();
    if (!ogi_dim_is_number(length) || !ogi_dim_is_modest(length) || !ogi_dim_is_number(count))
        return ogi_site_decline(site, "it rounds up along an axis whose length is not known");
    int64_t end = (count.number - 1) * windows->strides.at[axis] +
                  (windows->kernel.at[axis] - 1) * windows->dilations.at[axis] + 1 -
                  windows->pads.at[axis] - length.number;
    if (end > windows->reach[windows->rank + axis])
        windows->reach[windows->rank + axis] = end;
    return true;
}

static bool plan_windows(struct ogi_site *site)
{
    const struct ogi_fact *input = ogi_site_fact(site, "x");
    struct windows *windows = site->state = ogi_site_allocate(site, sizeof *windows);
    if (input->rank < 3 || !ogi_dim_is_number(input->dims[1]) || input->dims[1].number < 1)
        return ogi_site_decline(site, "the number of its channels is not known");
    size_t rank = (size_t)input->rank - 2;
    if (!windows || !read_list(site, "kernel_shape", rank, 1, &windows->kernel) ||
        !read_list(site, "strides", rank, 1, &windows->strides) ||
        !read_list(site, "dilations", rank, 1, &windows->dilations) ||
        !read_list(site, "pads", 2 * rank, 0, &windows->pads))
        return false;
    windows->rank = rank;
    windows->channels = input->dims[1].number;
    windows->volume = 1;
    memcpy(windows->reach, windows->pads.at, 2 * rank * sizeof *windows->reach);
    for (size_t axis = 0; axis < rank; axis++) {
        windows->volume *= windows->kernel.at[axis];
        if (windows->volume > MOST_WEIGHTS / windows->channels)
            return ogi_site_decline(site, "its windows are very large");
        if (og_node_get_int(site->node, "ceil_mode", 0) && !round_up(site, windows, axis))
            return false;
        windows->is_padded |= windows->reach[axis] || windows->reach[rank + axis];
    }
    return true;
}

static const char *sum_windows(struct ogi_site *site, const char *value, int64_t channels,
                               const int64_t *pads)
{
    const struct windows *windows = site->state;
    size_t rank = windows->rank, count = (size_t)(channels * windows->volume);
    int64_t dims[OGI_MAX_RANK] = {channels, 1},
            *ones = ogi_site_allocate(site, count * sizeof *ones);
    if (!ones)
        return NULL;
    memcpy(dims + 2, windows->kernel.at, rank * sizeof *dims);
    for (size_t i = 0; i < count; i++)
        ones[i] = 1;
    og_operand weights = {.ints = ones, .count = count, .dims = dims, .rank = rank + 2};
    return ogi_build(site->run, "sum", "Conv",
                     ARGS(VALUE(value), weights, INTEGER("group", channels),
                          INTS("kernel_shape", windows->kernel.at, rank),
                          INTS("strides", windows->strides.at, rank),
                          INTS("dilations", windows->dilations.at, rank),
                          INTS("pads", pads, 2 * rank)));
}

static void sum_input(struct ogi_site *site, const char *text)
{
    const struct windows *windows = site->state;
    const char *sums =
        sum_windows(site, ogi_site_build(site, text), windows->channels, windows->reach);
    ogi_site_bind(site, "sums", VALUE(sums));
}

/* The sums over an image of ones, which takes in the padding if that counts. */
static const char *count_elements(struct ogi_site *site)
{
    const struct windows *windows = site->state;
    size_t rank = windows->rank;
    bool counts_pads = og_node_get_int(site->node, "count_include_pad", 0) != 0;
    int64_t margins[OGI_MAX_RANK] = {0}, pads[2 * OGI_MAX_RANK];
    for (size_t i = 0; i < 2 * rank; i++) {
        int64_t counted = counts_pads ? windows->pads.at[i] : 0;
        margins[i % rank] += counted;
        pads[i] = windows->reach[i] - counted;
    }
    ogi_site_bind(site, "margins", INTS(NULL, margins, rank));
    ogi_site_bind(site, "rank", INTEGER(NULL, (int64_t)rank + 2));
    const char *ones =
        ogi_site_build(site, "sizes:Add(Slice(Shape(@x), [2], @rank), @margins);"
                             "one:ConstantOfShape[value=1.0](Concat[axis=0]([1, 1], @sizes));"
                             "Cast[to=@x.#type](@one)");
    return sum_windows(site, ones, 1, pads);
}

static void average(struct ogi_site *site)
{
    const struct windows *windows = site->state;
    sum_input(site, "@x");
    ogi_site_bind(site, "counts",
                  windows->is_padded ? VALUE(count_elements(site))
                                     : INTEGER(NULL, windows->volume));
}

static void take_norm(struct ogi_site *site)
{
    double order = (double)og_node_get_int(site->node, "p", 2);
    ogi_site_bind(site, "order", REAL(NULL, order));
    ogi_site_bind(site, "root", REAL(NULL, 1 / order));
    sum_input(site, "Pow(Abs(@x), @order)");
}

const struct ogi_rule ogi_dilated_pool_rules[] = {
    {"AveragePool[auto_pad is 'NOTSET'|'VALID'](x:_)", "Div(@sums, @counts)", "became Conv",
     plan_windows, average},
    {"LpPool[auto_pad is 'NOTSET'|'VALID'](x:_)", "Pow(@sums, @root)", "became Conv", plan_windows,
     take_norm},
    {0},
};
