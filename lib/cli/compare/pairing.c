#include "compare/pairing.h"

#include "support/fail.h"
#include "support/table.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* How many inserted or removed nodes in a row are looked past. */
    LONGEST_DETOUR = 12
};

/* Vertices pair when their keys are equal. 0 is no key. */
typedef uint64_t (*key_fn)(const struct vertex *vertex, const struct fingerprint *print);

struct candidates {
    uint32_t *vertices;
    uint32_t count;
};

/* The work on one pair of scopes. Index 0 is before, and 1 after. */
struct matcher {
    struct side *sides[2];
    uint32_t scopes[2];
    struct candidates candidates[2];
    /* The paired vertices of side 0, in the order found. */
    uint32_t *paired;
    uint32_t paired_count;
};

static uint64_t by_interface(const struct vertex *vertex, const struct fingerprint *print)
{
    return vertex->declaration != NULL ? print->exact.own : 0;
}

static uint64_t by_whole_context(const struct vertex *vertex, const struct fingerprint *print)
{
    (void)vertex;
    return hash_number(print->exact.upstream, print->exact.downstream);
}

/* Equal constants abound, so they wait to be paired through their readers. */
static uint64_t by_upstream(const struct vertex *vertex, const struct fingerprint *print)
{
    return vertex->constant == NULL ? print->exact.upstream : 0;
}

static uint64_t by_name_and_upstream(const struct vertex *vertex, const struct fingerprint *print)
{
    return vertex->constant == NULL ? hash_text(print->exact.upstream, vertex_label(vertex)) : 0;
}

static uint64_t by_downstream(const struct vertex *vertex, const struct fingerprint *print)
{
    (void)vertex;
    return print->exact.downstream;
}

static uint64_t by_content(const struct vertex *vertex, const struct fingerprint *print)
{
    (void)vertex;
    return print->exact.own;
}

static uint64_t by_weights(const struct vertex *vertex, const struct fingerprint *print)
{
    (void)vertex;
    return print->weighted ? print->exact.own : 0;
}

static uint64_t by_rough_context(const struct vertex *vertex, const struct fingerprint *print)
{
    (void)vertex;
    return hash_number(print->rough.upstream, print->rough.downstream);
}

static uint64_t by_name(const struct vertex *vertex, const struct fingerprint *print)
{
    return hash_text(print->rough.own, vertex_label(vertex));
}

/* Two names that both agree are seldom an accident of numbering. */
static uint64_t by_both_names(const struct vertex *vertex, const struct fingerprint *print)
{
    if (og_node_output_count(vertex->node) == 0 || *og_node_name(vertex->node) == '\0')
        return 0;
    return hash_text(by_name(vertex, print), og_node_output(vertex->node, 0));
}

static uint64_t by_operator(const struct vertex *vertex, const struct fingerprint *print)
{
    (void)vertex;
    return print->rough.own;
}

static uint64_t key_of(const struct matcher *matcher, int side, uint32_t index, key_fn key)
{
    uint32_t v = matcher->candidates[side].vertices[index];
    const struct side *of = matcher->sides[side];
    return of->partners[v] == NONE ? key(&of->outline.vertices[v], &of->prints[v]) : 0;
}

static void pair(struct matcher *matcher, uint32_t before, uint32_t after)
{
    if (matcher->sides[0]->partners[before] != NONE)
        return; /* On a cycle, a node can be offered twice. */
    matcher->sides[0]->partners[before] = after;
    matcher->sides[1]->partners[after] = before;
    APPEND(matcher->paired, matcher->paired_count, before);
}

/* Candidates that share a key pair in list order, or with `unique` not at all. */
static void pair_candidates(struct matcher *matcher, key_fn key, bool unique)
{
    const struct candidates *before = &matcher->candidates[0], *after = &matcher->candidates[1];
    if (before->count == 0 || after->count == 0)
        return;

    /* An entry's low half heads a chain of candidates, each plus one; its high half counts rivals.
     */
    struct table table = make_table(before->count);
    uint32_t *next = allocate(before->count, sizeof *next);
    for (uint32_t i = before->count; i-- > 0;) {
        uint64_t hash = key_of(matcher, 0, i, key);
        if (hash != 0) {
            uint64_t *entry = table_entry(&table, hash);
            next[i] = (uint32_t)*entry;
            *entry = i + 1;
        }
    }
    for (uint32_t i = 0; unique && i < after->count; i++) {
        uint64_t hash = key_of(matcher, 1, i, key);
        if (hash != 0 && table_value(&table, hash) != 0)
            *table_entry(&table, hash) += UINT64_C(1) << 32;
    }
    for (uint32_t i = 0; i < after->count; i++) {
        uint64_t hash = key_of(matcher, 1, i, key);
        uint64_t entry = hash != 0 ? table_value(&table, hash) : 0;
        uint32_t head = (uint32_t)entry;
        if (head == 0 || (unique && (next[head - 1] != 0 || entry >> 32 != 1)))
            continue;
        *table_entry(&table, hash) = next[head - 1];
        pair(matcher, before->vertices[head - 1], after->vertices[i]);
    }
    free(next);
    free(table.slots);
}

static bool offer(struct matcher *matcher, int side, uint32_t vertex)
{
    const struct side *of = matcher->sides[side];
    if (vertex == NONE || of->partners[vertex] != NONE ||
        of->outline.vertices[vertex].scope != matcher->scopes[side])
        return false;
    struct candidates *list = &matcher->candidates[side];
    list->vertices[list->count++] = vertex;
    return true;
}

static void offer_scope(struct matcher *matcher, int side)
{
    const struct scope *scope = &matcher->sides[side]->outline.scopes[matcher->scopes[side]];
    matcher->candidates[side].count = 0;
    for (uint32_t v = scope->first; v < scope->end; v++)
        offer(matcher, side, v);
}

/* The unpaired source of a port, then the one that feeds that, and so on. */
static void offer_sources(struct matcher *matcher, int side, uint32_t vertex, uint32_t port)
{
    const struct outline *outline = &matcher->sides[side]->outline;
    uint32_t source = edge_into(outline, vertex, port)->source;
    matcher->candidates[side].count = 0;
    for (int step = 0; step < LONGEST_DETOUR && offer(matcher, side, source); step++) {
        uint32_t first = edge_into(outline, source, 0)->source;
        bool constant = first != NONE && outline->vertices[first].constant != NULL;
        source = constant ? edge_into(outline, source, 1)->source : first;
    }
}

static void offer_readers(struct matcher *matcher, int side, uint32_t vertex)
{
    const struct outline *outline = &matcher->sides[side]->outline;
    uint32_t previous = NONE;
    matcher->candidates[side].count = 0;
    for (uint32_t e = outline->vertices[vertex].first_use; e != NONE;
         e = outline->edges[e].next_use) {
        if (outline->edges[e].reader != previous)
            offer(matcher, side, outline->edges[e].reader);
        previous = outline->edges[e].reader;
    }
}

static void pair_sources(struct matcher *matcher, uint32_t before, bool loosely)
{
    uint32_t after = matcher->sides[0]->partners[before];
    const struct candidates *lists = matcher->candidates;
    for (uint32_t port = 0; port < matcher->sides[0]->outline.vertices[before].edge_count; port++) {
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
    if (matcher->sides[0]->outline.vertices[before].constant != NULL)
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
    const struct side *before = matcher->sides[0], *after = matcher->sides[1];
    uint64_t nodes = 0, kept = 0;
    for (uint32_t i = 0; i < matcher->paired_count; i++) {
        uint32_t v = matcher->paired[i], partner = before->partners[v];
        if (before->outline.vertices[v].node == NULL)
            continue;
        nodes++;
        kept += by_both_names(&before->outline.vertices[v], &before->prints[v]) ==
                by_both_names(&after->outline.vertices[partner], &after->prints[partner]);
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

static void pair_scopes(struct pairing *pairing, uint32_t before, uint32_t after)
{
    struct matcher matcher = {.sides = {&pairing->before, &pairing->after},
                              .scopes = {before, after}};
    for (int side = 0; side < 2; side++) {
        const struct scope *scope = &matcher.sides[side]->outline.scopes[matcher.scopes[side]];
        matcher.candidates[side].vertices =
            allocate(scope->end - scope->first + LONGEST_DETOUR, sizeof(uint32_t));
        matcher.sides[side]->scope_partners[matcher.scopes[side]] = matcher.scopes[1 - side];
    }
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        if (steps[i].condition != NULL && !steps[i].condition(&matcher))
            continue;
        offer_scope(&matcher, 0);
        offer_scope(&matcher, 1);
        if (matcher.candidates[0].count == 0 || matcher.candidates[1].count == 0)
            break;
        pair_candidates(&matcher, steps[i].key, steps[i].unique);
        pair_neighbours(&matcher, steps[i].sequel);
    }
    free(matcher.candidates[0].vertices);
    free(matcher.candidates[1].vertices);
    free(matcher.paired);
}

static uint32_t *no_partners(uint32_t count)
{
    return memset(allocate(count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

static struct side make_side(og_model *model)
{
    struct side side = {.outline = make_outline(model)};
    side.prints = take_fingerprints(&side.outline);
    side.partners = no_partners(side.outline.vertex_count);
    side.scope_partners = no_partners(side.outline.scope_count);
    return side;
}

struct pairing pair_models(og_model *before, og_model *after)
{
    struct pairing pairing = {make_side(before), make_side(after)};
    struct table scopes = make_table(pairing.after.outline.scope_count);
    for (uint32_t s = 0; s < pairing.after.outline.scope_count; s++) {
        const struct scope *scope = &pairing.after.outline.scopes[s];
        *table_entry(&scopes, hash_number(scope->label, scope->owner)) = s + 1;
    }
    for (uint32_t s = 0; s < pairing.before.outline.scope_count; s++) {
        const struct scope *scope = &pairing.before.outline.scopes[s];
        uint32_t owner = scope->owner != NONE ? pairing.before.partners[scope->owner] : NONE;
        uint32_t partner = (uint32_t)table_value(&scopes, hash_number(scope->label, owner)) - 1;
        if (partner != NONE && (owner == NONE) == (scope->owner == NONE) &&
            pairing.after.scope_partners[partner] == NONE)
            pair_scopes(&pairing, s, partner);
    }
    free(scopes.slots);
    return pairing;
}

static void free_side(struct side *side)
{
    free_outline(&side->outline);
    free(side->prints);
    free(side->partners);
    free(side->scope_partners);
}

void free_pairing(struct pairing *pairing)
{
    free_side(&pairing->before);
    free_side(&pairing->after);
}

bool same_source(const struct pairing *pairing, const struct edge *before, const struct edge *after)
{
    if (before->source == NONE || after->source == NONE)
        return before->source == after->source && strcmp(before->value, after->value) == 0;
    if (pairing->before.partners[before->source] == after->source)
        return before->source_port == after->source_port;
    return pairing->before.outline.vertices[before->source].constant != NULL &&
           pairing->after.outline.vertices[after->source].constant != NULL &&
           pairing->before.prints[before->source].content ==
               pairing->after.prints[after->source].content;
}
