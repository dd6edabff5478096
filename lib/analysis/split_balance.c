/*
 * Choosing the cuts. Cut `i` lies in front of stage `i`. First come the tightest bounds on a part's
 * cost that any cuts meet; then, within a little more than those, the cuts that the least crosses.
 */
#include "analysis/profile_layers.h"
#include "analysis/split_plan.h"
#include "ir/graph.h"
#include "ops/polynomial.h"

#include <math.h>

enum {
    OPEN_SIZE = 128, /* what a symbol other than the batch is taken to be */
    VALUE_TOLL = 64, /* bytes that each value counts for besides its own */
    UNKNOWN_BYTES = 1 << 30,
    DEEPEST_ESTIMATE = 6,
    BISECTIONS = 40
};

struct cut_point {
    double bytes, tied_bytes;
    int64_t rankless, typeless; /* values that a part could not declare in full */
    double toll;
    double cost_before;
    size_t longest, shortest; /* the cuts at which a part that ends here may start, the last + 1 */
};

struct balancer {
    struct ogi_split_plan *plan;
    size_t count; /* of stages */
    bool counts_weights;
    struct ogi_map batches;
    struct cut_point *cuts;
    double *own_costs; /* by stage, without the weights that others may share */
    size_t *uses;      /* by value */
    /* For the search. A row of `starts` for each part gives its start by its end. */
    double *tolls, *next_tolls;
    size_t *starts, *queue;
};

/* Estimates */

static double estimate(const struct balancer *job, ogi_dim dim, int depth);

static double estimate_atom(const struct balancer *job, const struct ogi_atom *atom, int depth)
{
    if (atom->kind == OGI_ATOM_SYMBOL || depth == DEEPEST_ESTIMATE)
        return ogi_map_find(&job->batches, (const void *)&atom, sizeof(void *)) ? 1 : OPEN_SIZE;
    double left = estimate(job, atom->left, depth + 1);
    double right = estimate(job, atom->right, depth + 1);
    if (atom->kind == OGI_ATOM_FLOOR)
        return right != 0 ? floor(left / right) : 0;
    return atom->kind == OGI_ATOM_MIN ? fmin(left, right) : fmax(left, right);
}

static double estimate(const struct balancer *job, ogi_dim dim, int depth)
{
    double sum = (double)dim.number;
    for (int i = 0; dim.terms && i < dim.terms->count; i++) {
        const struct ogi_term *term = &dim.terms->items[i];
        double product = (double)term->coefficient;
        for (int j = 0; j < OGI_MAX_DEGREE && term->factors[j]; j++)
            product *= estimate_atom(job, term->factors[j], depth);
        sum += product;
    }
    return sum;
}

/* Whole and bounded, so that adding an amount and taking it away again is exact. */
static double amount_of(const struct balancer *job, ogi_dim dim, double if_unknown)
{
    return ogi_dim_is_known(dim) ? fmin(fmax(estimate(job, dim, 0), 0), 0x1p44) : if_unknown;
}

static og_status find_batches(struct balancer *job)
{
    const struct ogi_ledger *ledger = &job->plan->ledger;
    FOR_EACH (og_type, input, ledger->graph->declarations[OG_INPUT].first) {
        const struct ogi_fact *fact =
            ogi_facts_get(ledger->facts, ledger->graph, og_type_name(input));
        const struct ogi_atom *atom = fact->rank > 1 ? ogi_dim_atom(fact->dims[0]) : NULL;
        if (atom && !ogi_map_put(&job->batches, (const void *)&atom, sizeof(void *)))
            return OG_ERROR_MEMORY;
    }
    return OG_OK;
}

/* What crosses each cut */

/* The cuts hold differences at first: the value crosses those after one stage, up to another. */
static void add_crossing(struct balancer *job, const struct ogi_ledger_value *value, size_t after,
                         size_t reader)
{
    const struct ogi_ledger *ledger = &job->plan->ledger;
    const struct ogi_fact *fact = ogi_facts_get(ledger->facts, ledger->graph, value->value->name);
    for (int sign = 1; sign >= -1; sign -= 2) {
        struct cut_point *cut = &job->cuts[(sign > 0 ? after : reader) + 1];
        if (value->is_constant) {
            cut->tied_bytes += sign * amount_of(job, value->stored_bytes, 0);
            continue;
        }
        cut->bytes += sign * (amount_of(job, value->bytes, UNKNOWN_BYTES) + VALUE_TOLL);
        cut->typeless += ogi_fact_is_typed(fact) ? 0 : sign;
        cut->rankless += fact->kind == OG_TYPE_TENSOR && fact->rank < 0 ? sign : 0;
    }
}

static void note_use(struct balancer *job, const struct ogi_ledger_value *value, size_t stage)
{
    size_t *latest = &job->uses[value->index];
    if (*latest)
        add_crossing(job, value, *latest - 1, stage);
    *latest = stage + 1;
}

static size_t shared_depth(const struct ogi_layer_path *a, const struct ogi_layer_path *b)
{
    size_t depth = 0;
    while (depth < a->depth && depth < b->depth && a->lengths[depth] == b->lengths[depth] &&
           memcmp(a->text, b->text, a->lengths[depth]) == 0)
        depth++;
    return depth;
}

/* Of cuts that as much crosses, one between layers is best, then one that parts no fusion. */
static void set_tolls(struct balancer *job)
{
    struct ogi_layer_path paths[2] = {0};
    for (size_t i = 0; i < job->count; i++) {
        const struct ogi_ledger_node *entry = job->plan->stages.items[i].entry;
        struct cut_point *cut = &job->cuts[i];
        ogi_read_layer_path(entry->node, &paths[i % 2]);
        if (i == 0)
            continue;
        cut->bytes += cut[-1].bytes;
        cut->tied_bytes += cut[-1].tied_bytes;
        cut->rankless += cut[-1].rankless;
        cut->typeless += cut[-1].typeless;
        double surcharge = 0.02 * (double)shared_depth(&paths[0], &paths[1]) +
                           (ogi_dim_is(entry->macs, 0) ? 0.01 : 0);
        cut->toll = cut->bytes * (1 + surcharge) + cut->tied_bytes;
    }
}

static void find_crossings(struct balancer *job)
{
    const struct ogi_split_plan *plan = job->plan;
    for (size_t i = 0; i < job->count; i++) {
        const struct ogi_stage *stage = &plan->stages.items[i];
        for (size_t j = 0; j < stage->entry->value_count[OG_BEFORE]; j++)
            if (ogi_stage_giving(plan, stage->entry->values[OG_BEFORE][j]))
                note_use(job, stage->entry->values[OG_BEFORE][j], i);
        for (size_t j = stage->first_weight; j < stage->weight_end; j++)
            note_use(job, plan->weights.items[j], i);
        for (size_t j = 0; j < stage->entry->value_count[OG_AFTER]; j++)
            job->uses[stage->entry->values[OG_AFTER][j]->index] = i + 1;
    }
    set_tolls(job);
}

/* The cost of a run of stages */

/* What a run gains by taking the stage in or, with a `sign` of -1, loses by leaving it out. */
static double change_run(struct balancer *job, size_t index, int sign)
{
    const struct ogi_stage *stage = &job->plan->stages.items[index];
    double cost = job->own_costs[index];
    for (size_t i = stage->first_weight; job->counts_weights && i < stage->weight_end; i++) {
        const struct ogi_ledger_value *weight = job->plan->weights.items[i];
        size_t *uses = &job->uses[weight->index];
        if (sign > 0 ? (*uses)++ == 0 : --*uses == 0)
            cost += amount_of(job, weight->stored_bytes, 0);
    }
    return cost;
}

static void empty_run(struct balancer *job)
{
    memset(job->uses, 0, job->plan->ledger.values.count * sizeof *job->uses);
}

static void find_costs(struct balancer *job)
{
    empty_run(job);
    for (size_t i = 0; i < job->count; i++) {
        const struct ogi_ledger_node *entry = job->plan->stages.items[i].entry;
        /* The 1 spreads the nodes evenly where nothing else counts. */
        job->own_costs[i] =
            1 + amount_of(job, job->counts_weights ? entry->inner_bytes : entry->macs, 0);
        job->cuts[i + 1].cost_before = job->cuts[i].cost_before + change_run(job, i, 1);
    }
}

/* For each end, find the first start from which a run costs no more than `bound`. */
static void bound_runs(struct balancer *job, double bound, bool is_upper)
{
    empty_run(job);
    double cost = 0;
    for (size_t start = 0, end = 1; end <= job->count; end++) {
        cost += change_run(job, end - 1, 1);
        while (start < end && cost > bound)
            cost -= change_run(job, start++, -1);
        *(is_upper ? &job->cuts[end].longest : &job->cuts[end].shortest) = start;
    }
}

/* The search */

static double toll_at(const struct balancer *job, size_t part, size_t end)
{
    const struct cut_point *cut = &job->cuts[end];
    double share = job->cuts[job->count].cost_before / (double)job->plan->part_count;
    double imbalance = fabs(cut->cost_before / share - (double)(part + 1));
    return cut->toll + 0.05 * imbalance * (cut->bytes + 1);
}

enum demand {
    ANY_CUT,
    TYPED_CUT,
    SHAPED_CUT
};

static void place_part(struct balancer *job, size_t part, enum demand demand)
{
    size_t *starts = &job->starts[part * (job->count + 1)];
    size_t head = 0, tail = 0, next = 0;
    job->next_tolls[0] = INFINITY;
    for (size_t end = 1; end <= job->count; end++) {
        const struct cut_point *cut = &job->cuts[end];
        /* The queue holds the possible starts, the cheapest first. */
        for (; next < cut->shortest; job->queue[tail++] = next++)
            while (tail > head && job->tolls[job->queue[tail - 1]] > job->tolls[next])
                tail--;
        while (head < tail && job->queue[head] < cut->longest)
            head++;
        bool fits = head < tail && !(demand >= TYPED_CUT && cut->typeless) &&
                    !(demand >= SHAPED_CUT && cut->rankless);
        starts[end] = fits ? job->queue[head] : 0;
        job->next_tolls[end] = fits ? job->tolls[starts[end]] + toll_at(job, part, end) : INFINITY;
    }
    double *former = job->tolls;
    job->tolls = job->next_tolls;
    job->next_tolls = former;
}

/* Whether each part can cost more than `least` and at most `most`. If so, `starts` says how. */
static bool find_cuts(struct balancer *job, double least, double most, enum demand demand)
{
    bound_runs(job, least, false);
    bound_runs(job, most, true);
    for (size_t i = 0; i <= job->count; i++)
        job->tolls[i] = i ? INFINITY : 0;
    for (size_t part = 0; part < job->plan->part_count; part++)
        place_part(job, part, demand);
    return isfinite(job->tolls[job->count]);
}

static og_status find_bounds(struct balancer *job, double *least, double *most)
{
    *least = 0;
    *most = 2 * job->cuts[job->count].cost_before;
    for (int is_upper = 1; is_upper >= 0; is_upper--) {
        double *bound = is_upper ? most : least, too_tight = is_upper ? 0 : *most;
        for (int i = 0; i < BISECTIONS && fabs(*bound - too_tight) > *most / 1000; i++) {
            double former = *bound;
            *bound = (former + too_tight) / 2;
            TRY(ogi_count_steps(job->plan->ledger.graph->model, job->count));
            if (!find_cuts(job, *least, *most, ANY_CUT)) {
                too_tight = *bound;
                *bound = former;
            }
        }
    }
    return OG_OK;
}

static og_status choose_cuts(struct balancer *job)
{
    /* Balance gives way to cuts at which every value can be declared. */
    static const struct {
        double slack;
        enum demand demand;
    } attempts[] = {{0.1, SHAPED_CUT}, {0.25, SHAPED_CUT}, {0.5, SHAPED_CUT}, {0.1, TYPED_CUT},
                    {0.25, TYPED_CUT}, {0.5, TYPED_CUT},   {0.1, ANY_CUT}};
    double least, most;
    TRY(find_batches(job));
    find_crossings(job);
    job->cuts[job->count] = (struct cut_point){0};
    find_costs(job);
    TRY(find_bounds(job, &least, &most));
    bool is_found = false;
    for (size_t i = 0; !is_found && i < COUNT_OF(attempts); i++)
        is_found = find_cuts(job, least * (1 - attempts[i].slack), most * (1 + attempts[i].slack),
                             attempts[i].demand);
    if (!is_found)
        return ogi_fail(OG_ERROR_LIMIT, "the model's costs are too large to balance");
    for (size_t part = job->plan->part_count, end = job->count; part-- > 0;)
        for (size_t start = job->starts[part * (job->count + 1) + end]; end > start;)
            job->plan->stages.items[--end].part = part;
    return OG_OK;
}

og_status ogi_balance_stages(struct ogi_split_plan *plan, og_balance balance)
{
    struct ogi_arena *arena = &plan->ledger.arena;
    size_t cut_count = plan->stages.count + 1;
    struct balancer job = {
        .plan = plan,
        .count = plan->stages.count,
        .counts_weights = balance == OG_BALANCE_WEIGHTS,
        .cuts = ogi_arena_array(arena, cut_count, sizeof *job.cuts),
        .own_costs = ogi_arena_array(arena, cut_count, sizeof(double)),
        .uses = ogi_arena_array(arena, plan->ledger.values.count, sizeof(size_t)),
        .tolls = ogi_arena_array(arena, cut_count, sizeof(double)),
        .next_tolls = ogi_arena_array(arena, cut_count, sizeof(double)),
        .starts = ogi_arena_array(arena, cut_count, plan->part_count * sizeof(size_t)),
        .queue = ogi_arena_array(arena, cut_count, sizeof(size_t)),
    };
    bool has_room = job.cuts && job.own_costs && job.uses && job.tolls && job.next_tolls &&
                    job.starts && job.queue;
    og_status status = has_room ? choose_cuts(&job) : OG_ERROR_MEMORY;
    ogi_map_free(&job.batches);
    return status;
}
