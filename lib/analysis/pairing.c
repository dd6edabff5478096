#include "analysis/pairing.h"

enum {
    /* How many inserted or removed nodes in a row are looked past. */
    LONGEST_DETOUR = 12
};

/* Vertices pair when their keys are equal. 0 is no key. */
typedef uint64_t (*key_fn)(const og_vertex *vertex, const struct ogi_fingerprint *print);

struct candidates {
    uint32_t *vertices;
    uint32_t count;
};

/* The work on one pair of scopes. Index 0 is before, and 1 after. */
struct matcher {
    struct ogi_diff_side *sides[2];
    uint32_t scopes[2];
    struct candidates candidates[2];
    /* The paired vertices of side 0, in the order found. */
    uint32_t *paired;
    uint32_t paired_count;
    /* For each candidate of side 0, the next with its key, plus one. */
    uint32_t *next;
    og_status status;
};

static uint64_t by_interface(const og_vertex *vertex, const struct ogi_fingerprint *print)
{
    return vertex->declaration ? print->exact.own : 0;
}

static uint64_t by_whole_context(const og_vertex *vertex, const struct ogi_fingerprint *print)
{
    (void)vertex;
    return ogi_digest_number(print->exact.upstream, print->exact.downstream);
}

/* Equal constants abound, so they wait to be paired through their readers. */
static uint64_t by_upstream(const og_vertex *vertex, const struct ogi_fingerprint *print)
{
    return !vertex->constant ? print->exact.upstream : 0;
}

static uint64_t by_name_and_upstream(const og_vertex *vertex, const struct ogi_fingerprint *print)
{
    return !vertex->constant ? ogi_digest_text(print->exact.upstream, vertex->label) : 0;
}

static uint64_t by_downstream(const og_vertex *vertex, const struct ogi_fingerprint *print)
{
    (void)vertex;
    return print->exact.downstream;
}

static uint64_t by_content(const og_vertex *vertex, const struct ogi_fingerprint *print)
{
    (void)vertex;
    return print->exact.own;
}

static uint64_t by_weights(const og_vertex *vertex, const struct ogi_fingerprint *print)
{
    (void)vertex;
    return print->weighted ? print->exact.own : 0;
}

static uint64_t by_rough_context(const og_vertex *vertex, const struct ogi_fingerprint *print)
{
    (void)vertex;
    return ogi_digest_number(print->rough.upstream, print->rough.downstream);
}

static uint64_t by_name(const og_vertex *vertex, const struct ogi_fingerprint *print)
{
    return ogi_digest_text(print->rough.own, vertex->label);
}

/* Two names that both agree are seldom an accident of numbering. */
static uint64_t by_both_names(const og_vertex *vertex, const struct ogi_fingerprint *print)
{
    if (og_node_output_count(vertex->node) == 0 || *og_node_name(vertex->node) == '\0')
        return 0;
    return ogi_digest_text(by_name(vertex, print), og_node_output(vertex->node, 0));
}

static uint64_t by_operator(const og_vertex *vertex, const struct ogi_fingerprint *print)
{
    (void)vertex;
    return print->rough.own;
}

static uint64_t key_of(const struct matcher *matcher, int side, uint32_t index, key_fn key)
{
    uint32_t v = matcher->candidates[side].vertices[index];
    const struct ogi_diff_side *of = matcher->sides[side];
    return of->partners[v] == OG_NO_INDEX ? key(&of->outline->vertices.items[v], &of->prints[v])
                                          : 0;
}

static void pair(struct matcher *matcher, uint32_t before, uint32_t after)
{
    if (matcher->sides[0]->partners[before] != OG_NO_INDEX)
        return; /* On a cycle, a node can be offered twice. */
    matcher->sides[0]->partners[before] = after;
    matcher->sides[1]->partners[after] = before;
    matcher->paired[matcher->paired_count++] = before;
}

/* Candidates that share a key pair in list order, or with `unique` not at all. */
static void pair_candidates(struct matcher *matcher, key_fn key, bool unique)
{
    const struct candidates *before = &matcher->candidates[0], *after = &matcher->candidates[1];
    if (before->count == 0 || after->count == 0)
        return;

    /* An entry's low half heads a chain of candidates, and its high half counts rivals. */
    struct ogi_digest_table table = ogi_digest_table_new(before->count);
    if (!table.slots) {
        matcher->status = ogi_out_of_memory();
        return;
    }
    uint32_t *next = matcher->next;
    for (uint32_t i = before->count; i-- > 0;) {
        uint64_t hash = key_of(matcher, 0, i, key);
        if (hash != 0) {
            uint64_t *entry = ogi_digest_entry(&table, hash);
            next[i] = (uint32_t)*entry;
            *entry = i + 1;
        }
    }
    for (uint32_t i = 0; unique && i < after->count; i++) {
        uint64_t hash = key_of(matcher, 1, i, key);
        if (hash != 0 && ogi_digest_value(&table, hash) != 0)
            *ogi_digest_entry(&table, hash) += UINT64_C(1) << 32;
    }
    for (uint32_t i = 0; i < after->count; i++) {
        uint64_t hash = key_of(matcher, 1, i, key);
        uint64_t entry = hash != 0 ? ogi_digest_value(&table, hash) : 0;
        uint32_t head = (uint32_t)entry;
        if (head == 0 || (unique && (next[head - 1] != 0 || entry >> 32 != 1)))
            continue;
        *ogi_digest_entry(&table, hash) = next[head - 1];
        pair(matcher, before->vertices[head - 1], after->vertices[i]);
    }
    free(table.slots);
}

static bool offer(struct matcher *matcher, int side, uint32_t vertex)
{
    const struct ogi_diff_side *of = matcher->sides[side];
    if (vertex == OG_NO_INDEX || of->partners[vertex] != OG_NO_INDEX ||
        of->outline->vertices.items[vertex].scope != matcher->scopes[side])
        return false;
    struct candidates *list = &matcher->candidates[side];
    list->vertices[list->count++] = vertex;
    return true;
}

static void offer_scope(struct matcher *matcher, int side)
{
    const og_scope *scope = &matcher->sides[side]->outline->scopes.items[matcher->scopes[side]];
    matcher->candidates[side].count = 0;
    for (uint32_t v = scope->first; v < scope->end; v++)
        offer(matcher, side, v);
}

/* The unpaired source of a port, then the one that feeds that, and so on. */
static void offer_sources(struct matcher *matcher, int side, uint32_t vertex, uint32_t port)
{
    const og_outline *outline = matcher->sides[side]->outline;
    uint32_t source = og_outline_edge_into(outline, vertex, port)->source;
    matcher->candidates[side].count = 0;
    for (int step = 0; step < LONGEST_DETOUR && offer(matcher, side, source); step++) {
        uint32_t first = og_outline_edge_into(outline, source, 0)->source;
        bool constant = first != OG_NO_INDEX && outline->vertices.items[first].constant;
        source = constant ? og_outline_edge_into(outline, source, 1)->source : first;
    }
}

static void offer_readers(struct matcher *matcher, int side, uint32_t vertex)
{
    const og_outline *outline = matcher->sides[side]->outline;
    uint32_t previous = OG_NO_INDEX;
    matcher->candidates[side].count = 0;
    for (uint32_t e = outline->vertices.items[vertex].first_use; e != OG_NO_INDEX;
         e = outline->edges.items[e].next_use) {
        if (outline->edges.items[e].reader != previous)
            offer(matcher, side, outline->edges.items[e].reader);
        previous = outline->edges.items[e].reader;
    }
}

static void pair_sources(struct matcher *matcher, uint32_t before, bool loosely)
{
    uint32_t after = matcher->sides[0]->partners[before];
    const struct candidates *lists = matcher->candidates;
    for (uint32_t port = 0; port < matcher->sides[0]->outline->vertices.items[before].edge_count;
         port++) {
        offer_sources(matcher, 0, before, port);
        offer_sources(matcher, 1, after, port);
        if (lists[0].count == 0 || lists[1].count == 0)
            continue;
        key_fn key = loosely ? by_operator : by_content;
        /* Take the nearest of a kind: one further up may be equal by chance. */
        if (key_of(matcher, 0, 0, key) == key_of(matcher, 1, 0, key))
            pair(matcher, lists[0].vertices[0], lists[1].vertices[0]);
        else
            pair_candidates(matcher, by_content, false);
    }
}

static void pair_readers(struct matcher *matcher, uint32_t before, bool loosely)
{
    /* A shared constant says nothing of where its readers stand. */
    if (matcher->sides[0]->outline->vertices.items[before].constant)
        return;
    offer_readers(matcher, 0, before);
    offer_readers(matcher, 1, matcher->sides[0]->partners[before]);
    pair_candidates(matcher, by_content, true);
    if (loosely)
        pair_candidates(matcher, by_operator, true);
}

/* Which neighbours of a pair are paired next, and theirs in turn. */
enum sequel {
    NO_NEIGHBOURS,
    EQUAL_SOURCES,
    EQUAL_NEIGHBOURS,
    SIMILAR_NEIGHBOURS /* The same operator suffices. */
};

/* A port has one source but a value many readers, so sources are surer and always go first. */
static void pair_neighbours(struct matcher *matcher, enum sequel sequel)
{
    bool loosely = sequel == SIMILAR_NEIGHBOURS;
    for (uint32_t upwards = 0, downwards = 0; sequel != NO_NEIGHBOURS;) {
        if (upwards < matcher->paired_count)
            pair_sources(matcher, matcher->paired[upwards++], loosely);
        else if (downwards < matcher->paired_count && sequel != EQUAL_SOURCES)
            pair_readers(matcher, matcher->paired[downwards++], loosely);
        else
            break;
    }
}

/* An edit keeps the names of the nodes that it leaves alone, and a new export does not. */
static bool names_were_kept(const struct matcher *matcher)
{
    const struct ogi_diff_side *before = matcher->sides[0], *after = matcher->sides[1];
    uint64_t nodes = 0, kept = 0;
    for (uint32_t i = 0; i < matcher->paired_count; i++) {
        uint32_t v = matcher->paired[i], partner = before->partners[v];
        if (!before->outline->vertices.items[v].node)
            continue;
        nodes++;
        kept += by_both_names(&before->outline->vertices.items[v], &before->prints[v]) ==
                by_both_names(&after->outline->vertices.items[partner], &after->prints[partner]);
    }
    return nodes > 0 && kept * 10 >= nodes * 9;
}

/* From the surest evidence to the weakest. */
static const struct step {
    key_fn key;
    bool unique;
    enum sequel sequel;
    /* If it is given and does not hold, the step is left out. */
    bool (*condition)(const struct matcher *matcher);
} steps[] = {
    {by_interface, false, NO_NEIGHBOURS, NULL},
    {by_whole_context, false, NO_NEIGHBOURS, NULL},
    {by_downstream, true, NO_NEIGHBOURS, NULL},
    {by_weights, true, NO_NEIGHBOURS, NULL},
    {by_both_names, true, NO_NEIGHBOURS, names_were_kept},
    {by_upstream, true, EQUAL_SOURCES, NULL},
    {by_name_and_upstream, false, NO_NEIGHBOURS, NULL},
    {by_rough_context, true, EQUAL_NEIGHBOURS, NULL},
    {by_both_names, true, NO_NEIGHBOURS, NULL},
    {by_content, true, SIMILAR_NEIGHBOURS, NULL},
    {by_name, true, SIMILAR_NEIGHBOURS, NULL},
    {by_upstream, false, NO_NEIGHBOURS, NULL},
};

static void take_steps(struct matcher *matcher)
{
    for (size_t i = 0; i < COUNT_OF(steps) && matcher->status == OG_OK; i++) {
        if (steps[i].condition && !steps[i].condition(matcher))
            continue;
        offer_scope(matcher, 0);
        offer_scope(matcher, 1);
        if (matcher->candidates[0].count == 0 || matcher->candidates[1].count == 0)
            break;
        pair_candidates(matcher, steps[i].key, steps[i].unique);
        pair_neighbours(matcher, steps[i].sequel);
    }
}

static og_status pair_scopes(struct matcher matcher)
{
    size_t room[2];
    for (int side = 0; side < 2; side++) {
        const og_scope *scope = &matcher.sides[side]->outline->scopes.items[matcher.scopes[side]];
        room[side] = (size_t)(scope->end - scope->first) + LONGEST_DETOUR;
        matcher.sides[side]->scope_partners[matcher.scopes[side]] = matcher.scopes[1 - side];
    }
    uint32_t *lists = ogi_calloc(3 * room[0] + room[1], sizeof *lists);
    if (!lists)
        return OG_ERROR_MEMORY;
    matcher.paired = lists;
    matcher.next = lists + room[0];
    matcher.candidates[0].vertices = lists + 2 * room[0];
    matcher.candidates[1].vertices = lists + 3 * room[0];
    take_steps(&matcher);
    free(lists);
    return matcher.status;
}

og_status ogi_pair_sides(struct ogi_diff_side *before, struct ogi_diff_side *after)
{
    struct ogi_digest_table scopes = ogi_digest_table_new(after->outline->scopes.count);
    if (!scopes.slots)
        return ogi_out_of_memory();
    for (uint32_t s = 0; s < after->outline->scopes.count; s++) {
        uint32_t owner = after->outline->scopes.items[s].owner;
        *ogi_digest_entry(&scopes, ogi_digest_number(after->scope_labels[s], owner)) = s + 1;
    }
    og_status status = OG_OK;
    for (uint32_t s = 0; s < before->outline->scopes.count && status == OG_OK; s++) {
        uint32_t owner = before->outline->scopes.items[s].owner;
        if (owner != OG_NO_INDEX && before->partners[owner] == OG_NO_INDEX)
            continue;
        owner = owner != OG_NO_INDEX ? before->partners[owner] : owner;
        uint32_t found =
            (uint32_t)ogi_digest_value(&scopes, ogi_digest_number(before->scope_labels[s], owner));
        if (found && after->scope_partners[found - 1] == OG_NO_INDEX)
            status =
                pair_scopes((struct matcher){.sides = {before, after}, .scopes = {s, found - 1}});
    }
    free(scopes.slots);
    return status;
}
