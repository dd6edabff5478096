/* Summing the ledger by node, operator and layer, and finding the peak of live activations. */
#include "analysis/ledger.h"
#include "analysis/profile_layers.h"
#include "analysis/sum.h"
#include "ir/node.h"

enum {
    MACS,
    PARAMETERS,
    ACTIVATIONS,
    MEASURE_COUNT,
    MOST_PEAKS = 64,
    MOST_INSERTED = 8 /* nodes in a row */
};

struct og_profile {
    struct ogi_arena arena;
    og_cost total;
    og_amount peak;
    VECTOR(const og_cost *) lists[OG_BY_LAYER + 1];
};

/* A cost of several nodes, while it is summed. */
struct tally {
    og_cost *cost;
    struct ogi_sum sums[MEASURE_COUNT];
    struct tally *outer, *first_inner, *last_inner, *next;
};

struct profiler {
    og_profile *profile;
    struct ogi_ledger ledger;
    struct ogi_summer summer;
    struct ogi_map by_name[OG_BY_LAYER + 1];
    VECTOR(struct tally *) tallies;
    struct tally *total; /* the outermost layers lie within it */
    /* For each value: the first and the last node that needs it, counted from 1. */
    size_t *first_reader, *last_reader;
    struct ogi_sum live;
    /* With open sizes, any of several moments may be the peak. */
    struct ogi_sum peaks[MOST_PEAKS];
    size_t peak_count;
    bool has_lost_peak;
};

static og_amount *amount_in(og_cost *cost, int measure)
{
    return measure == MACS         ? &cost->macs
           : measure == PARAMETERS ? &cost->parameter_bytes
                                   : &cost->activation_bytes;
}

static og_cost *new_cost(og_profile *profile, const char *name, size_t length)
{
    og_cost *cost = ogi_arena_alloc(&profile->arena, sizeof *cost);
    if (cost)
        cost->name = ogi_arena_copy(&profile->arena, name, length);
    return cost && cost->name ? cost : NULL;
}

static struct tally *new_tally(struct profiler *job, og_cost *cost)
{
    struct tally *tally = cost ? ogi_arena_alloc(&job->ledger.arena, sizeof *tally) : NULL;
    if (!tally || VECTOR_PUSH(job->tallies, tally) != OG_OK)
        return NULL;
    tally->cost = cost;
    return tally;
}

static struct tally *tally_named(struct profiler *job, og_grouping grouping, const char *name,
                                 size_t length)
{
    union ogi_word *word = ogi_map_put(&job->by_name[grouping], name, length);
    if (word && !word->pointer)
        word->pointer = new_tally(job, new_cost(job->profile, name, length));
    return word ? word->pointer : NULL;
}

static og_status find_operator(struct profiler *job, const og_node *node, struct tally **tally)
{
    bool is_standard = ogi_is_default_domain(og_node_domain(node));
    char *name = ogi_format("%s%s%s", is_standard ? "" : og_node_domain(node),
                            is_standard ? "" : "::", og_node_op_type(node));
    *tally = name ? tally_named(job, OG_BY_OPERATOR, name, strlen(name)) : NULL;
    free(name);
    if (!*tally)
        return OG_ERROR_MEMORY;
    return (*tally)->cost->node_count
               ? OG_OK
               : VECTOR_PUSH(job->profile->lists[OG_BY_OPERATOR], (*tally)->cost);
}

static const struct ogi_ledger_node *first_reader_of(const struct profiler *job,
                                                     const struct ogi_ledger_node *entry)
{
    size_t reader =
        entry->value_count[OG_AFTER] ? job->first_reader[entry->values[OG_AFTER][0]->index] : 0;
    return reader ? job->ledger.nodes.items[reader - 1] : NULL;
}

static const struct ogi_ledger_node *first_producer_of(const struct ogi_ledger_node *entry)
{
    enum {
        MOST_INPUTS = 64 /* each producer of a wide node's constants asks again */
    };
    for (size_t i = 0; i < entry->value_count[OG_BEFORE] && i < MOST_INPUTS; i++)
        if (!entry->values[OG_BEFORE][i]->is_constant)
            return entry->values[OG_BEFORE][i]->producer;
    return NULL;
}

/* A node that an edit put between two of torch's belongs to the innermost layer around both. */
static bool read_layer_around(const struct profiler *job, const struct ogi_ledger_node *entry,
                              struct ogi_layer_path *path)
{
    const struct ogi_ledger_node *ends[2] = {entry, entry};
    for (og_side side = OG_BEFORE; side <= OG_AFTER; side++) {
        for (int hops = 0; !ogi_has_torch_path(ends[side]->node); hops++) {
            ends[side] = side == OG_BEFORE ? first_producer_of(ends[side])
                                           : first_reader_of(job, ends[side]);
            if (!ends[side] || hops == MOST_INSERTED)
                return false;
        }
    }
    struct ogi_layer_path after;
    ogi_read_layer_path(ends[OG_BEFORE]->node, path);
    ogi_read_layer_path(ends[OG_AFTER]->node, &after);
    ogi_keep_shared_layers(path, &after);
    return true;
}

/* A node that prepares a weight, and has no layer of its own, belongs to that of its reader. */
static void read_layer(const struct profiler *job, const struct ogi_ledger_node *entry,
                       struct ogi_layer_path *path)
{
    for (int hops = 0; entry && hops < OGI_MAX_LAYER_DEPTH; hops++) {
        if (ogi_has_torch_path(entry->node) || !read_layer_around(job, entry, path))
            ogi_read_layer_path(entry->node, path);
        entry = !path->depth && entry->is_constant ? first_reader_of(job, entry) : NULL;
    }
}

static og_status find_layer(struct profiler *job, const struct ogi_ledger_node *entry,
                            struct tally **layer)
{
    struct ogi_layer_path path;
    read_layer(job, entry, &path);
    *layer = job->total;
    for (size_t depth = 0; depth < path.depth; depth++) {
        struct tally *outer = *layer;
        struct tally *inner = *layer =
            tally_named(job, OG_BY_LAYER, path.text, path.lengths[depth]);
        if (!inner)
            return OG_ERROR_MEMORY;
        if (inner->outer)
            continue;
        inner->outer = outer;
        inner->cost->layer = depth ? outer->cost : NULL;
        *(outer->last_inner ? &outer->last_inner->next : &outer->first_inner) = inner;
        outer->last_inner = inner;
    }
    return OG_OK;
}

static og_status list_layers(struct profiler *job)
{
    for (const struct tally *layer = job->total->first_inner; layer;) {
        TRY(VECTOR_PUSH(job->profile->lists[OG_BY_LAYER], layer->cost));
        if (layer->first_inner) {
            layer = layer->first_inner;
            continue;
        }
        while (layer->outer && !layer->next)
            layer = layer->outer;
        layer = layer->next;
    }
    return OG_OK;
}

static void measure_node(struct profiler *job, const struct ogi_ledger_node *entry,
                         ogi_dim measures[MEASURE_COUNT])
{
    struct ogi_algebra *algebra = job->ledger.algebra;
    measures[MACS] = entry->macs;
    measures[PARAMETERS] = entry->inner_bytes;
    measures[ACTIVATIONS] = ogi_dim_of(0);
    for (size_t i = 0; i < entry->value_count[OG_BEFORE]; i++) {
        struct ogi_ledger_value *value = entry->values[OG_BEFORE][i];
        measures[PARAMETERS] = ogi_dim_add(algebra, measures[PARAMETERS], value->stored_bytes);
        value->stored_bytes = ogi_dim_of(0);
    }
    for (size_t i = 0; i < entry->value_count[OG_AFTER]; i++) {
        const struct ogi_ledger_value *value = entry->values[OG_AFTER][i];
        measures[ACTIVATIONS] = ogi_dim_add(algebra, measures[ACTIVATIONS], value->bytes);
        if (!job->first_reader[value->index])
            measures[PARAMETERS] = ogi_dim_add(algebra, measures[PARAMETERS], value->stored_bytes);
    }
}

static og_status add_to_tally(struct profiler *job, struct tally *tally,
                              const ogi_dim measures[MEASURE_COUNT])
{
    tally->cost->node_count++;
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        TRY(ogi_sum_add(&job->summer, &tally->sums[measure], measures[measure], 1));
    return OG_OK;
}

static const char *reason_for(const og_cost *cost, const struct ogi_ledger_node *entry)
{
    if (cost->macs.unknown)
        return entry->doubt ? entry->doubt : "the size of an operand or of its result is unknown";
    if (cost->activation_bytes.unknown)
        return "the size of its result is unknown";
    return cost->parameter_bytes.unknown ? "the size of its strings is unknown" : NULL;
}

static og_status count_node(struct profiler *job, const struct ogi_ledger_node *entry)
{
    const char *label = og_node_label(entry->node);
    og_cost *cost = new_cost(job->profile, label, strlen(label));
    struct tally *by_operator, *layer;
    ogi_dim measures[MEASURE_COUNT];
    TRY(cost ? VECTOR_PUSH(job->profile->lists[OG_BY_NODE], cost) : OG_ERROR_MEMORY);
    TRY(find_operator(job, entry->node, &by_operator));
    TRY(find_layer(job, entry, &layer));
    measure_node(job, entry, measures);
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        TRY(ogi_amount_of_dim(&job->summer, measures[measure], amount_in(cost, measure)));
    cost->node = entry->node;
    cost->node_count = 1;
    cost->layer = layer == job->total ? NULL : layer->cost;
    cost->reason = reason_for(cost, entry);
    for (; layer; layer = layer->outer)
        TRY(add_to_tally(job, layer, measures));
    return add_to_tally(job, by_operator, measures);
}

static og_status find_readers(struct profiler *job)
{
    job->first_reader = ogi_calloc(job->ledger.values.count, sizeof(size_t));
    job->last_reader = ogi_calloc(job->ledger.values.count, sizeof(size_t));
    if (!job->first_reader || !job->last_reader)
        return OG_ERROR_MEMORY;
    for (size_t number = 1; number <= job->ledger.nodes.count; number++) {
        const struct ogi_ledger_node *entry = job->ledger.nodes.items[number - 1];
        for (size_t i = 0; i < entry->value_count[OG_BEFORE]; i++) {
            size_t value = entry->values[OG_BEFORE][i]->index;
            job->first_reader[value] = job->first_reader[value] ? job->first_reader[value] : number;
            job->last_reader[value] = number;
        }
    }
    return OG_OK;
}

static og_status consider_peak(struct profiler *job)
{
    for (size_t i = 0; i < job->peak_count; i++)
        if (ogi_sum_is_within(&job->live, &job->peaks[i]))
            return OG_OK;
    for (size_t i = job->peak_count; i-- > 0;) {
        struct ogi_sum peak = job->peaks[i];
        if (ogi_sum_is_within(&peak, &job->live)) {
            job->peaks[i] = job->peaks[--job->peak_count];
            job->peaks[job->peak_count] = peak;
        }
    }
    job->has_lost_peak |= job->peak_count == MOST_PEAKS;
    return job->peak_count == MOST_PEAKS
               ? OG_OK
               : ogi_sum_assign(&job->peaks[job->peak_count++], &job->live);
}

static og_status run_node(struct profiler *job, const struct ogi_ledger_node *entry)
{
    for (size_t i = 0; i < entry->value_count[OG_AFTER]; i++)
        TRY(ogi_sum_add(&job->summer, &job->live, entry->values[OG_AFTER][i]->bytes, 1));
    TRY(consider_peak(job));
    for (og_side side = OG_BEFORE; side <= OG_AFTER; side++) {
        for (size_t i = 0; i < entry->value_count[side]; i++) {
            const struct ogi_ledger_value *value = entry->values[side][i];
            if (job->last_reader[value->index] > entry->index + 1 ||
                ogi_value_mention(value->value, OGI_OUTPUTS))
                continue;
            job->last_reader[value->index] = SIZE_MAX;
            TRY(ogi_sum_add(&job->summer, &job->live, value->bytes, -1));
        }
    }
    return OG_OK;
}

static og_status find_peak(struct profiler *job)
{
    for (size_t i = 0; i < job->ledger.values.count; i++)
        if (!job->ledger.values.items[i]->producer)
            TRY(ogi_sum_add(&job->summer, &job->live, job->ledger.values.items[i]->bytes, 1));
    TRY(consider_peak(job));
    for (size_t i = 0; i < job->ledger.nodes.count; i++)
        TRY(run_node(job, job->ledger.nodes.items[i]));
    job->peaks[0].unknown = job->live.unknown + job->has_lost_peak;
    return ogi_amount_of_sums(&job->summer, job->peaks, job->peak_count, &job->profile->peak);
}

static og_status count_all(struct profiler *job, og_model *model)
{
    TRY(ogi_ledger_fill(&job->ledger, model));
    job->summer.algebra = job->ledger.algebra;
    job->summer.texts = &job->profile->arena;
    job->profile->total.name = "";
    job->total = new_tally(job, &job->profile->total);
    TRY(job->total ? find_readers(job) : OG_ERROR_MEMORY);
    for (size_t i = 0; i < job->ledger.nodes.count; i++) {
        TRY(ogi_count_steps(model, 1));
        TRY(count_node(job, job->ledger.nodes.items[i]));
    }
    for (size_t i = 0; i < job->tallies.count; i++) {
        struct tally *tally = job->tallies.items[i];
        for (int measure = 0; measure < MEASURE_COUNT; measure++)
            TRY(ogi_amount_of_sums(&job->summer, &tally->sums[measure], 1,
                                   amount_in(tally->cost, measure)));
    }
    TRY(list_layers(job));
    TRY(find_peak(job));
    return ogi_facts_status(job->ledger.facts);
}

static void free_profiler(struct profiler *job)
{
    for (size_t i = 0; i < job->tallies.count; i++)
        for (int measure = 0; measure < MEASURE_COUNT; measure++)
            free(job->tallies.items[i]->sums[measure].terms.items);
    for (size_t i = 0; i < MOST_PEAKS; i++)
        free(job->peaks[i].terms.items);
    for (size_t i = 0; i < COUNT_OF(job->by_name); i++)
        ogi_map_free(&job->by_name[i]);
    free(job->live.terms.items);
    free((void *)job->tallies.items);
    free(job->first_reader);
    free(job->last_reader);
    ogi_map_free(&job->summer.products);
    ogi_ledger_free(&job->ledger);
}

og_profile *og_model_profile(og_model *model)
{
    struct profiler job = {.profile = ogi_calloc(1, sizeof *job.profile)};
    if (job.profile && count_all(&job, model) != OG_OK) {
        og_profile_free(job.profile);
        job.profile = NULL;
    }
    free_profiler(&job);
    return job.profile;
}

void og_profile_free(og_profile *profile)
{
    if (!profile)
        return;
    for (size_t i = 0; i < COUNT_OF(profile->lists); i++)
        free((void *)profile->lists[i].items);
    ogi_arena_free(&profile->arena);
    free(profile);
}

const og_cost *og_profile_total(const og_profile *profile)
{
    return profile ? &profile->total : NULL;
}

const og_amount *og_profile_peak(const og_profile *profile)
{
    return profile ? &profile->peak : NULL;
}

size_t og_profile_count(const og_profile *profile, og_grouping grouping)
{
    bool is_valid = profile && grouping >= OG_BY_NODE && grouping <= OG_BY_LAYER;
    return is_valid ? profile->lists[grouping].count : 0;
}

const og_cost *og_profile_cost(const og_profile *profile, og_grouping grouping, size_t index)
{
    return index < og_profile_count(profile, grouping) ? profile->lists[grouping].items[index]
                                                       : NULL;
}
