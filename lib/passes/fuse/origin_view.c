/*
 * A position in a tensor is a number in a mixed radix, whose digits belong to the indices that we
 * follow. A Reshape leaves the digits as they are, and a Transpose shuffles them.
 */
#include "passes/fuse/origin.h"

static bool insert(struct ogi_view *view, int at, struct ogi_digit digit)
{
    if (view->count == COUNT_OF(view->digits))
        return false;
    memmove(view->digits + at + 1, view->digits + at, (size_t)(view->count++ - at) * sizeof digit);
    view->digits[at] = digit;
    return true;
}

static void erase(struct ogi_view *view, int at)
{
    memmove(view->digits + at, view->digits + at + 1,
            (size_t)(--view->count - at) * sizeof *view->digits);
}

/* Leave the fewest digits that say the same, so that views can be compared. */
static void tidy(struct ogi_run *run, struct ogi_view *view)
{
    for (int i = view->count; i-- > 0;)
        if (ogi_dim_is(view->digits[i].size, 1))
            erase(view, i);
    for (int i = view->count - 1; i > 0; i--) {
        struct ogi_digit *high = &view->digits[i - 1];
        struct ogi_digit low = view->digits[i];
        if (high->role != low.role)
            continue;
        if (low.role == OGI_PICKED)
            low.place = ogi_dim_add(run->algebra, low.place,
                                    ogi_dim_multiply(run->algebra, high->place, low.size));
        else if (!ogi_dim_equal(high->place, ogi_dim_multiply(run->algebra, low.place, low.size)))
            continue;
        high->size = ogi_dim_multiply(run->algebra, high->size, low.size);
        high->place = low.place;
        erase(view, i);
    }
}

/* Make digit `at` two, of which the later has this size. */
static bool cut_digit(struct ogi_run *run, struct ogi_view *view, int at, ogi_dim size)
{
    struct ogi_digit *low = &view->digits[at];
    struct ogi_digit high = *low;
    if (low->role == OGI_PICKED || !ogi_divides_evenly(run, low->size, size, &high.size))
        return false;
    high.place = ogi_dim_multiply(run->algebra, low->place, size);
    low->size = size;
    return insert(view, at, high);
}

/* Cut the digits so that axis i has those from `first[i]` up to `first[i + 1]`. */
static bool align(struct ogi_run *run, struct ogi_view *view, const ogi_dim *dims, int rank,
                  int first[OGI_MAX_RANK + 1])
{
    int taken = 0; /* from the end, since a cut moves only those */
    first[rank] = 0;
    for (int axis = rank; axis-- > 0;) {
        for (ogi_dim rest = dims[axis], quotient; !ogi_dim_is(rest, 1); taken++) {
            int at = view->count - 1 - taken;
            if (at < 0)
                return false;
            if (ogi_divides_evenly(run, rest, view->digits[at].size, &quotient))
                rest = quotient;
            else if (cut_digit(run, view, at, rest))
                rest = ogi_dim_of(1);
            else
                return false;
        }
        first[axis] = taken;
    }
    for (int axis = 0; axis <= rank; axis++)
        first[axis] = view->count - first[axis];
    return taken == view->count;
}

static bool undo_transpose(struct ogi_run *run, const og_node *node, struct ogi_view *view)
{
    const struct ogi_fact *output = ogi_facts_output(run->facts, node, 0);
    struct ogi_ints perm;
    int first[OGI_MAX_RANK + 1];
    if (!ogi_get_perm(run, node, &perm) || (int)perm.count != output->rank ||
        !align(run, view, output->dims, output->rank, first))
        return false;
    const struct ogi_view shuffled = *view;
    view->count = 0;
    for (int source = 0; source < output->rank; source++)
        for (int axis = 0; axis < output->rank; axis++)
            for (int i = first[axis]; perm.at[axis] == source && i < first[axis + 1]; i++)
                view->digits[view->count++] = shuffled.digits[i];
    return true;
}

static bool undo_pick(struct ogi_run *run, const og_node *node, struct ogi_view *view)
{
    struct ogi_pick pick;
    if (!ogi_read_pick(run, node, view->value, &pick) || pick.step != 1 ||
        pick.size % pick.count != 0 || pick.start % pick.count != 0)
        return false;
    const struct ogi_fact *input = ogi_facts_input(run->facts, node, 0);
    ogi_dim dims[OGI_MAX_RANK];
    memcpy(dims, input->dims, (size_t)input->rank * sizeof *dims);
    dims[pick.axis] = ogi_dim_of(pick.count);
    int first[OGI_MAX_RANK + 1];
    return align(run, view, dims, input->rank, first) &&
           insert(view, first[pick.axis],
                  (struct ogi_digit){OGI_PICKED, ogi_dim_of(pick.size / pick.count),
                                     ogi_dim_of(pick.start / pick.count)});
}

/* An Expand or a Tile that makes neighbours in the stack copies of one matrix. */
static bool undo_repeat(struct ogi_run *run, const og_node *node, struct ogi_view *view)
{
    const struct ogi_fact *input = ogi_facts_input(run->facts, node, 0);
    const struct ogi_fact *output = ogi_facts_output(run->facts, node, 0);
    int first[OGI_MAX_RANK + 1];
    if (output->rank < 0 || !align(run, view, output->dims, output->rank, first))
        return false;
    int copies = -1;
    for (int axis = 0; axis < output->rank; axis++) {
        ogi_dim before = ogi_dim_from_end(input, output->rank - axis);
        if (ogi_dim_equal(before, output->dims[axis]))
            continue;
        if (copies >= 0 || !ogi_dim_is(before, 1) || first[axis + 1] != first[axis] + 1)
            return false;
        copies = first[axis];
    }
    if (copies < 0)
        return true;
    struct ogi_digit digit = view->digits[copies];
    if (digit.role != OGI_LEAD || !ogi_dim_is(digit.place, 1) || !ogi_dim_is_number(digit.size) ||
        digit.size.number < 1 || digit.size.number > INT32_MAX / view->repeats)
        return false;
    erase(view, copies);
    view->repeats *= digit.size.number;
    for (struct ogi_digit *each = view->digits; each < view->digits + view->count; each++)
        if (each->role == OGI_LEAD)
            each->place = ogi_dim_divide(run->algebra, each->place, digit.size);
    return true;
}

bool ogi_view_step(struct ogi_run *run, struct ogi_view *view, unsigned through)
{
    const og_node *node = ogi_local_producer(view->graph, view->value);
    const char *scaled =
        through & OGI_THROUGH_SCALES ? ogi_undo_scaling(run, node, &view->scale) : NULL;
    if (scaled || ogi_keeps_elements(run, node)) {
        view->value = scaled ? scaled : og_node_input(node, 0);
        return true;
    }
    struct ogi_view next = *view;
    bool repeats =
        through & OGI_THROUGH_REPEATS && ogi_node_is_one_of(node, OP_TYPES("Expand", "Tile"));
    if (!ogi_has_input(node, 0) ||
        !(repeats                         ? undo_repeat(run, node, &next)
          : og_node_is(node, "Transpose") ? undo_transpose(run, node, &next)
                                          : undo_pick(run, node, &next)))
        return false;
    next.value = og_node_input(node, 0);
    tidy(run, &next);
    *view = next;
    return true;
}

bool ogi_view_start(struct ogi_run *run, og_graph *graph, const char *value,
                    const struct ogi_ints *perm, struct ogi_view *view)
{
    const struct ogi_fact *fact = ogi_facts_get(run->facts, graph, value);
    *view = (struct ogi_view){.graph = graph, .value = value, .scale = 1, .repeats = 1};
    if (fact->rank != (int)perm->count || perm->count > COUNT_OF(view->digits))
        return false;
    view->count = fact->rank;
    ogi_dim place = ogi_dim_of(1);
    for (int back = 1; back <= fact->rank; back++) {
        int64_t axis = perm->at[fact->rank - back];
        enum ogi_role role = back == 1 ? OGI_COLUMN : back == 2 ? OGI_ROW : OGI_LEAD;
        view->digits[axis] = (struct ogi_digit){role, fact->dims[axis], place};
        if (role == OGI_LEAD)
            place = ogi_dim_multiply(run->algebra, place, fact->dims[axis]);
    }
    tidy(run, view);
    return true;
}

bool ogi_view_is_plain(const struct ogi_view *view)
{
    for (int i = 0; i < view->count; i++)
        if (view->digits[i].role == OGI_PICKED ||
            (i && view->digits[i].role <= view->digits[i - 1].role))
            return false;
    return true;
}

struct ogi_view ogi_view_of_rows(struct ogi_run *run, og_graph *graph, const char *value,
                                 const ogi_dim dims[4])
{
    const ogi_dim one = ogi_dim_of(1);
    struct ogi_view view = {graph,
                            value,
                            4,
                            {{OGI_LEAD, dims[0], dims[1]},
                             {OGI_ROW, dims[2], one},
                             {OGI_LEAD, dims[1], one},
                             {OGI_COLUMN, dims[3], one}},
                            .scale = 1,
                            .repeats = 1};
    tidy(run, &view);
    return view;
}

bool ogi_views_agree(const struct ogi_view *a, const struct ogi_view *b)
{
    for (int i = 0; a->count == b->count && i < a->count; i++)
        if (a->digits[i].role != b->digits[i].role ||
            !ogi_dim_equal(a->digits[i].size, b->digits[i].size) ||
            !ogi_dim_equal(a->digits[i].place, b->digits[i].place))
            return false;
    return a->count == b->count;
}

bool ogi_view_is_rows(struct ogi_run *run, const struct ogi_view *view, const ogi_dim dims[4],
                      int64_t *part, int64_t *parts)
{
    struct ogi_view rest = *view;
    ogi_dim width = ogi_dim_multiply(run->algebra, dims[1], dims[3]);
    ogi_dim behind = ogi_dim_of(1);
    *part = 0;
    *parts = 1;
    for (int i = rest.count; i-- > 0;) {
        struct ogi_digit digit = rest.digits[i];
        if (digit.role == OGI_PICKED && ogi_dim_equal(behind, width) &&
            ogi_dim_is_number(digit.size) && ogi_dim_is_number(digit.place)) {
            *part = digit.place.number;
            *parts = digit.size.number;
            erase(&rest, i);
            tidy(run, &rest);
            break;
        }
        behind = ogi_dim_multiply(run->algebra, behind, digit.size);
    }
    const struct ogi_view rows = ogi_view_of_rows(run, view->graph, view->value, dims);
    return ogi_views_agree(&rest, &rows);
}
