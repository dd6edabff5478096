#include "rewrite/rule.h"

#include "ops/eval.h"

struct range {
    int64_t start, end, step;
};

static struct range range_at(const struct ogi_slice *slice, size_t index)
{
    return (struct range){slice->starts.at[index], slice->ends.at[index], slice->steps.at[index]};
}

static bool compose_on_known_size(int64_t dim, struct range *a, struct range b)
{
    int64_t first, count, offset;
    if (!ogi_resolve_slice(dim, a->start, a->end, a->step, &first, &count) ||
        !ogi_resolve_slice(count, b.start, b.end, b.step, &offset, &count))
        return false;
    int64_t start = count ? first + offset * a->step : 0;
    int64_t step = count > 1 ? a->step * b.step : 1;
    int64_t last = start + (count - 1) * step;
    *a = (struct range){start, step > 0 ? last + 1 : last ? last - 1 : INT64_MIN, step};
    return step > 0 || a->end < INT32_MAX;
}

/* Where position `index` of a forward range lies on the axis. */
static int64_t position_of(const struct range *range, int64_t index)
{
    int64_t position;
    if (__builtin_mul_overflow(index, range->step, &position) ||
        __builtin_add_overflow(position, range->start, &position))
        return INT64_MAX;
    return position;
}

/* Make `a` the range that `b` takes from it. */
static bool compose(const struct ogi_fact *input, int64_t axis, struct range *a, struct range b)
{
    if (axis < input->rank && ogi_dim_is_number(input->dims[axis]))
        return compose_on_known_size(input->dims[axis].number, a, b);
    int64_t step;
    if (a->start < 0 || a->step < 0 || b.start < 0 || b.step < 0 ||
        __builtin_mul_overflow(a->step, b.step, &step))
        return false;
    int64_t end = b.end < 0 ? b.end : position_of(a, b.end);
    /* An end counted from the back cannot be compared with one counted from the front. */
    if (b.end < 0 && (a->end != INT64_MAX || a->step != 1))
        return false;
    if (a->end < 0 && end != INT64_MAX)
        return false;
    *a = (struct range){position_of(a, b.start), a->end < end ? a->end : end, step};
    return true;
}

static bool compose_all(struct ogi_site *site)
{
    struct ogi_run *run = site->run;
    const og_node *first = ogi_site_node(site, "first");
    struct ogi_slice merged, second;
    if (!ogi_get_slice(run, first, &merged) || !ogi_get_slice(run, site->node, &second))
        return ogi_site_decline(site, "the bounds are not constant");
    const struct ogi_fact *input = ogi_facts_input(run->facts, first, 0);
    for (size_t i = 0; i < second.axes.count; i++) {
        size_t place = 0, count = merged.axes.count;
        while (place < count && merged.axes.at[place] != second.axes.at[i])
            place++;
        struct range range = place < count ? range_at(&merged, place) : range_at(&second, i);
        if (place < count && !compose(input, second.axes.at[i], &range, range_at(&second, i)))
            return ogi_site_decline(site, "the bounds depend on a size that is not known");
        merged.axes.at[place] = second.axes.at[i];
        merged.starts.at[place] = range.start;
        merged.ends.at[place] = range.end;
        merged.steps.at[place] = range.step;
        count += place == count;
        merged.axes.count = merged.starts.count = merged.ends.count = merged.steps.count = count;
    }
    size_t count = merged.axes.count;
    ogi_site_bind(site, "starts", INTS(NULL, merged.starts.at, count));
    ogi_site_bind(site, "ends", INTS(NULL, merged.ends.at, count));
    ogi_site_bind(site, "axes", INTS(NULL, merged.axes.at, count));
    if (!ogi_ints_are(&merged.steps, 1))
        ogi_site_bind(site, "steps", INTS(NULL, merged.steps.at, count));
    ogi_site_report(site, "merged with Slice '%s'", og_node_label(first));
    return true;
}

static const struct ogi_rule rules[] = {
    {"Slice(first:Slice!(x:_, ...), ...)", "Slice(@x, @starts, @ends, @axes, @steps)",
     .check = compose_all},
    {0},
};

const struct og_pass ogi_pass_merge_slices = {
    .name = "merge-slices",
    .summary = "Merge consecutive Slice nodes",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .rules = rules,
    .enters_functions = true,
};
