/*
 * The search. From each node it follows a plan's steps, backtracking over their candidates.
 *
 * Three things keep that linear. A candidate counts only if all that hangs from it in the plan can
 * be found too, so the search backtracks only over what ties two branches together. An answer that
 * took long is kept, so a node with many neighbours is gone through once. And the ports of such a
 * node are indexed.
 */
#include "rewrite/match.h"

#include "ir/graph.h"

enum {
    WORTH_KEEPING = 48, /* work */
    MANY_PORTS = 16,
    /* Candidates that the search may try, before it gives up on a pattern that is a puzzle. */
    FIRST_TRIES = 50 * 1000 * 1000,
    TRIES_PER_NODE = 1000
};

/* The far end of a step: a node or the name of a value, and the port between the two ends. */
struct candidate {
    const void *item;
    size_t port;
};

struct candidates {
    struct candidate *items;
    size_t count;
};

struct port_list {
    size_t port;
    struct port_list *next;
};

typedef VECTOR(struct candidate) candidate_vector;

struct ogi_search {
    struct ogi_probe probe;
    const struct ogi_pattern *pattern;
    const struct ogi_search_plan *plan;
    ogi_accept_fn *accept;
    void *accept_context;
    uint64_t tries_left;
    struct ogi_map answers;
    struct ogi_map ports;
    struct ogi_map taken; /* the nodes of earlier matches, if matches are to be disjoint */
    struct ogi_arena arena;

    const void *bound[OGI_PATTERN_VERTICES];
    size_t bound_ports[OGI_PATTERN_STEPS];
    /* A step's list stays intact while later steps are tried, and it needs no earlier one. */
    candidate_vector lists[OGI_PATTERN_STEPS];
    struct candidates fresh[OGI_PATTERN_STEPS];

    og_match match;
    og_node *matched_nodes[OGI_PATTERN_TERMS];
    struct ogi_binding bindings[OGI_PATTERN_TERMS];
};

static bool check(struct ogi_search *search, og_status status)
{
    if (status != OG_OK)
        search->probe.status = status;
    return status == OG_OK;
}

static void *allocated(struct ogi_search *search, void *memory)
{
    check(search, memory ? OG_OK : OG_ERROR_MEMORY);
    return memory;
}

static size_t port_count(const og_node *node, bool is_output)
{
    return is_output ? og_node_output_count(node) : og_node_input_count(node);
}

static const char *port_value(const og_node *node, bool is_output, size_t port)
{
    return is_output ? og_node_output(node, port) : og_node_input(node, port);
}

/* The ports of a wide node that may hold `value`. NULL as `value` is the mark that it is indexed.
 */
static union ogi_word *port_entry(struct ogi_search *search, const og_node *node, bool is_output,
                                  const char *value)
{
    uint64_t key[] = {(uintptr_t)node, is_output, value ? ogi_hash(0, value, strlen(value)) : 0};
    return allocated(search, ogi_map_put(&search->ports, key, sizeof key));
}

static struct port_list *indexed_ports(struct ogi_search *search, const og_node *node,
                                       bool is_output, const char *value)
{
    union ogi_word *mark = port_entry(search, node, is_output, NULL);
    if (!mark)
        return NULL;
    for (size_t port = mark->number ? 0 : port_count(node, is_output); port-- > 0;) {
        union ogi_word *entry =
            port_entry(search, node, is_output, port_value(node, is_output, port));
        struct port_list *link = allocated(search, ogi_arena_alloc(&search->arena, sizeof *link));
        if (!entry || !link)
            return NULL;
        *link = (struct port_list){port, entry->pointer};
        entry->pointer = link;
    }
    mark->number = 1;
    union ogi_word *entry = port_entry(search, node, is_output, value);
    return entry ? entry->pointer : NULL;
}

static bool fits(struct ogi_search *search, int index, const void *item);

/* `value` is the one that the port must hold, or NULL if the step is out to find it. */
static void offer_port(struct ogi_search *search, int index, const og_node *node, size_t port,
                       const char *value)
{
    const struct ogi_step *step = &search->plan->steps[index];
    const char *held = port_value(node, step->is_output, port);
    search->probe.work++;
    if (!held || !*held || (value ? strcmp(held, value) != 0 : !fits(search, step->value, held)))
        return;
    struct candidate candidate = {value ? (const void *)node : held, port};
    check(search, VECTOR_PUSH(search->lists[index], candidate));
}

static void offer_ports(struct ogi_search *search, int index, const og_node *node,
                        const char *value)
{
    const struct ogi_step *step = &search->plan->steps[index];
    size_t count = port_count(node, step->is_output);
    if (!ogi_takes_any_port(search->plan, step, node)) {
        offer_port(search, index, node, (size_t)step->port, value);
    } else if (value && count > MANY_PORTS) {
        for (struct port_list *link = indexed_ports(search, node, step->is_output, value); link;
             link = link->next)
            offer_port(search, index, node, link->port, value);
    } else {
        /* Where either order fits, the one that is written wins. */
        size_t first = step->is_operand ? (size_t)step->port : 0;
        for (size_t i = 0; i < count; i++)
            offer_port(search, index, node, (first + i) % count, value);
    }
}

static void offer_node(struct ogi_search *search, int index, const og_node *node, const char *value)
{
    search->probe.work++;
    if (node && og_node_graph(node) == search->probe.graph &&
        fits(search, search->plan->steps[index].node, node))
        offer_ports(search, index, node, value);
}

static void offer_readers(struct ogi_search *search, int index, const char *value)
{
    og_node **readers =
        allocated(search, og_graph_get_next_nodes(search->probe.graph, value, NULL));
    for (og_node **reader = readers; reader && *reader; reader++)
        offer_node(search, index, *reader, value);
    og_free(readers);
}

/* The model gives one pointer for each name, so a pointer tells values apart as it does nodes. */
struct question {
    const void *about; /* a step or a vertex */
    const void *item;
    const og_graph *graph;
};

static union ogi_word *recall(struct ogi_search *search, const struct question *question)
{
    search->probe.work++;
    return search->answers.count ? ogi_map_find(&search->answers, question, sizeof *question)
                                 : NULL;
}

/* Where to keep the answer, if it took long. Asking again is then cheap, and is counted as such. */
static union ogi_word *place_for_answer(struct ogi_search *search, const struct question *question,
                                        uint64_t work_before)
{
    if (search->probe.work - work_before < WORTH_KEEPING)
        return NULL;
    search->probe.work = work_before;
    return allocated(search, ogi_map_put(&search->answers, question, sizeof *question));
}

static struct candidates *start_list(struct ogi_search *search, int index)
{
    search->lists[index].count = 0;
    return &search->fresh[index];
}

static struct candidates end_list(const struct ogi_search *search, int index)
{
    return (struct candidates){search->lists[index].items, search->lists[index].count};
}

/* Where a step that reaches a new vertex can lead from `anchor`. */
static struct candidates *find_candidates(struct ogi_search *search, int index, const void *anchor)
{
    const struct ogi_step *step = &search->plan->steps[index];
    struct question question = {step, anchor, search->probe.graph};
    union ogi_word *answer = recall(search, &question);
    if (answer && answer->pointer)
        return answer->pointer;

    uint64_t work_before = search->probe.work;
    struct candidates *found = start_list(search, index);
    if (step->direction == OGI_TO_VALUE)
        offer_ports(search, index, anchor, NULL);
    else if (step->is_output)
        offer_node(search, index, og_graph_get_prev_node(search->probe.graph, anchor), anchor);
    else
        offer_readers(search, index, anchor);
    *found = end_list(search, index);

    answer = place_for_answer(search, &question, work_before);
    if (!answer)
        return found;
    struct candidates kept = {NULL, found->count};
    if (kept.count)
        kept.items = allocated(
            search, ogi_arena_copy(&search->arena, found->items, kept.count * sizeof *kept.items));
    if (kept.items || !kept.count)
        answer->pointer = allocated(search, ogi_arena_copy(&search->arena, &kept, sizeof kept));
    return answer->pointer ? answer->pointer : found;
}

/* Whether the item is what the vertex asks for, and each step from there has somewhere to go. */
static bool fits(struct ogi_search *search, int index, const void *item)
{
    const struct ogi_vertex *vertex = &search->plan->vertices[index];
    if (search->probe.status != OG_OK ||
        (vertex->is_node && !ogi_operator_fits(vertex->term->operators, item)))
        return false;
    struct question question = {vertex, item, search->probe.graph};
    union ogi_word *answer = recall(search, &question);
    if (answer)
        return answer->number;

    uint64_t work_before = search->probe.work;
    bool does_fit = vertex->is_node ? ogi_node_fits(&search->probe, search->plan, index, item)
                                    : ogi_value_fits(&search->probe, search->plan, index, item);
    for (int step = vertex->first_step; does_fit && step != OGI_NO_INDEX;
         step = search->plan->steps[step].next_sibling)
        does_fit = find_candidates(search, step, item)->count > 0;
    answer = place_for_answer(search, &question, work_before);
    if (answer)
        answer->number = does_fit;
    return does_fit;
}

static bool is_taken(const struct ogi_search *search, const void *node)
{
    return search->taken.count && ogi_map_find(&search->taken, (const void *)&node, sizeof node);
}

/* No node stands for two terms, and no port for two operands. */
static bool is_free(const struct ogi_search *search, int index, struct candidate candidate)
{
    const struct ogi_step *steps = search->plan->steps;
    bool is_node = steps[index].direction == OGI_TO_NODE;
    if (is_node &&
        (candidate.item == search->bound[search->plan->root] || is_taken(search, candidate.item)))
        return false;
    for (int i = 0; i < index; i++) {
        if (is_node && search->bound[steps[i].node] == candidate.item)
            return false;
        if (steps[index].is_operand && steps[i].is_operand && steps[i].node == steps[index].node &&
            search->bound_ports[i] == candidate.port)
            return false;
    }
    return true;
}

static struct candidates *candidates_for(struct ogi_search *search, int index)
{
    const struct ogi_step *step = &search->plan->steps[index];
    if (step->direction == OGI_TO_VALUE)
        return find_candidates(search, index, search->bound[step->node]);
    if (step->direction == OGI_CLOSING) {
        struct candidates *found = start_list(search, index);
        offer_ports(search, index, search->bound[step->node], search->bound[step->value]);
        *found = end_list(search, index);
        return found;
    }
    struct candidates *found = find_candidates(search, index, search->bound[step->value]);
    /* A kept list sheds what earlier matches took, or each match would pass over all of that. */
    while (found->count && is_taken(search, found->items->item)) {
        found->items++;
        found->count--;
    }
    return found;
}

static bool complete_match(struct ogi_search *search);

static bool follow_steps(struct ogi_search *search, int index)
{
    if (index == search->plan->step_count)
        return complete_match(search);
    const struct ogi_step *step = &search->plan->steps[index];
    struct candidates found = *candidates_for(search, index);
    for (size_t i = 0; i < found.count && search->probe.status == OG_OK; i++) {
        if (search->tries_left-- == 0)
            return check(search, ogi_fail(OG_ERROR_LIMIT, "the pattern has too many ways to nearly "
                                                          "fit this graph; make it more specific"));
        if (!is_free(search, index, found.items[i]))
            continue;
        search->bound[step->direction == OGI_TO_VALUE ? step->value : step->node] =
            found.items[i].item;
        search->bound_ports[index] = found.items[i].port;
        if (follow_steps(search, index + 1))
            return true;
    }
    return false;
}

static struct ogi_binding binding_of(const struct ogi_search *search, int index)
{
    const struct ogi_search_plan *plan = search->plan;
    struct ogi_binding binding = {0};
    if (index == OGI_NO_INDEX)
        return binding;
    if (plan->vertices[index].is_node) {
        int port = plan->vertices[index].term->port;
        return (struct ogi_binding){(og_node *)search->bound[index], port < 0 ? 0 : (size_t)port,
                                    .is_node = true, .is_output = true};
    }
    /* An input is the better port to remember: it follows when its value is replaced. */
    for (int i = 0; i < plan->step_count; i++) {
        const struct ogi_step *step = &plan->steps[i];
        if (step->value == plan->vertices[index].same_as && (!binding.node || binding.is_output))
            binding = (struct ogi_binding){(og_node *)search->bound[step->node],
                                           search->bound_ports[i], .is_output = step->is_output};
    }
    return binding;
}

static bool complete_match(struct ogi_search *search)
{
    const struct ogi_search_plan *plan = search->plan;
    og_match *match = &search->match;
    *match = (og_match){.nodes = search->matched_nodes,
                        .labels = search->pattern->labels,
                        .bindings = search->bindings,
                        .label_count = (size_t)search->pattern->label_count};
    for (int i = 0; i < plan->vertex_count; i++)
        if (plan->vertices[i].is_node && i != plan->root)
            match->nodes[match->node_count++] = (og_node *)search->bound[i];
    match->nodes[match->node_count++] = (og_node *)search->bound[plan->root];
    for (size_t i = 0; i < match->label_count; i++)
        match->bindings[i] = binding_of(search, plan->labelled[i]);
    return !search->accept || search->accept(search->accept_context, match);
}

og_status ogi_search_at(struct ogi_search *search, const struct ogi_pattern *pattern,
                        const og_node *node, ogi_accept_fn *accept, void *context,
                        const og_match **match)
{
    *match = NULL;
    search->pattern = pattern;
    search->accept = accept;
    search->accept_context = context;
    search->probe.graph = og_node_graph(node);
    for (search->plan = pattern->plans; search->plan && !*match;
         search->plan = search->plan->next) {
        search->tries_left += TRIES_PER_NODE;
        search->bound[search->plan->root] = node;
        bool found = fits(search, search->plan->root, node) && follow_steps(search, 0);
        TRY(search->probe.status);
        *match = found ? &search->match : NULL;
    }
    return OG_OK;
}

struct ogi_search *ogi_search_new(struct ogi_facts **facts)
{
    struct ogi_search *search = ogi_calloc(1, sizeof *search);
    if (search) {
        search->probe.facts = facts;
        search->tries_left = FIRST_TRIES;
    }
    return search;
}

void ogi_search_forget(struct ogi_search *search)
{
    ogi_map_free(&search->answers);
    ogi_map_free(&search->ports);
    ogi_arena_free(&search->arena);
}

void ogi_search_free(struct ogi_search *search)
{
    if (!search)
        return;
    for (size_t i = 0; i < COUNT_OF(search->lists); i++)
        free(search->lists[i].items);
    ogi_search_forget(search);
    ogi_map_free(&search->taken);
    free(search);
}

/* All the matches of one pattern. */
struct survey {
    struct ogi_search *search;
    struct ogi_pattern pattern;
    struct ogi_facts *facts;
    uint32_t flags;
    struct ogi_findings findings;
};

static og_status record_match(struct survey *survey, const og_match *match)
{
    for (size_t i = 0; i < match->node_count; i++) {
        if (survey->flags & OG_MATCH_DISJOINT &&
            !ogi_map_put(&survey->search->taken, (const void *)&match->nodes[i], sizeof(og_node *)))
            return OG_ERROR_MEMORY;
        TRY(VECTOR_PUSH(survey->findings.nodes, match->nodes[i]));
    }
    for (size_t i = 0; i < match->label_count; i++)
        TRY(VECTOR_PUSH(survey->findings.bindings, match->bindings[i]));
    return VECTOR_PUSH(survey->findings.node_counts, match->node_count);
}

static og_status survey_graph(og_graph *graph, void *context)
{
    struct survey *survey = context;
    FOR_EACH (const og_node, node, graph->nodes.first) {
        TRY(ogi_count_steps(graph->model, 1));
        const og_match *match = NULL;
        if (!is_taken(survey->search, node))
            TRY(ogi_search_at(survey->search, &survey->pattern, node, NULL, NULL, &match));
        if (match)
            TRY(record_match(survey, match));
    }
    return survey->facts ? ogi_facts_status(survey->facts) : OG_OK;
}

static og_status run_survey(struct survey *survey, og_graph *graph, const char *pattern)
{
    if (!graph)
        return ogi_fail(OG_ERROR_ARGUMENT, "og_graph_match was given no graph");
    if (survey->flags & ~(uint32_t)(OG_MATCH_SUBGRAPHS | OG_MATCH_DISJOINT))
        return ogi_fail(OG_ERROR_ARGUMENT, "og_graph_match was given an unknown flag");
    TRY(ogi_pattern_compile(&survey->pattern, pattern));
    survey->search = ogi_search_new(&survey->facts);
    if (!survey->search)
        return OG_ERROR_MEMORY;
    return survey->flags & OG_MATCH_SUBGRAPHS ? ogi_walk_graph(graph, survey_graph, survey)
                                              : survey_graph(graph, survey);
}

og_match **og_graph_match(og_graph *graph, const char *pattern, uint32_t flags, size_t *count)
{
    struct survey survey = {.flags = flags};
    og_match **list = NULL;
    if (run_survey(&survey, graph, pattern) == OG_OK)
        list = ogi_pack_matches(&survey.findings, &survey.pattern);
    if (count)
        *count = list ? survey.findings.node_counts.count : 0;
    free((void *)survey.findings.nodes.items);
    free(survey.findings.bindings.items);
    free(survey.findings.node_counts.items);
    ogi_search_free(survey.search);
    ogi_facts_free(survey.facts);
    ogi_arena_free(&survey.pattern.arena);
    return list;
}
