/* A pattern's syntax tree, to a plan of search for each of its variants. */
#include "rewrite/pattern.h"

#include <onnxgraph/match.h>

#include <string.h>

/* The variant in hand. */
struct planner {
    struct ogi_pattern *pattern;
    struct ogi_search_plan plan;
    struct ogi_vertex vertices[OGI_PATTERN_VERTICES];
    struct ogi_step steps[OGI_PATTERN_STEPS];
    struct ogi_omission omissions[OGI_PATTERN_TERMS];
    int labelled[OGI_PATTERN_TERMS];
    struct ogi_pattern_term *choices[OGI_PATTERN_TERMS]; /* the terms met that offer a choice */
    int choice_count;
    int degree[OGI_PATTERN_VERTICES];
    bool is_bound[OGI_PATTERN_VERTICES];
};

/* Where a chain has got to. */
struct flow {
    int vertex;
    int port;
    int last_node;
    const struct ogi_pattern_term *skipped; /* a node left out since then */
};

static const struct flow no_flow = {OGI_NO_INDEX, OGI_NO_INDEX, OGI_NO_INDEX, NULL};

#define fail(planner, term, ...) \
    ogi_pattern_fail((planner)->pattern, (term)->offset, OG_ERROR_ARGUMENT, __VA_ARGS__)

/* A term's choices are its alternatives (one, unless it is a group) and then, with `?`, absence. */
static int alternative_count(const struct ogi_pattern_term *term)
{
    int count = 1;
    if (term->kind == OGI_TERM_GROUP)
        for (const struct ogi_chain *chain = term->chains->next; chain; chain = chain->next)
            count++;
    return count;
}

static bool is_left_out(const struct ogi_pattern_term *term)
{
    return term->choice == alternative_count(term);
}

static struct ogi_chain *chosen_chain(const struct ogi_pattern_term *group)
{
    struct ogi_chain *chain = group->chains;
    for (int i = 0; i < group->choice; i++)
        chain = chain->next;
    return chain;
}

static bool choose_next_variant(struct planner *planner)
{
    while (planner->choice_count) {
        struct ogi_pattern_term *term = planner->choices[--planner->choice_count];
        if (++term->choice < alternative_count(term) + term->is_optional)
            return true;
        term->choice = 0;
    }
    return false;
}

static int add_vertex(struct planner *planner, const struct ogi_pattern_term *term)
{
    int index = planner->plan.vertex_count++;
    planner->vertices[index] = (struct ogi_vertex){.term = term,
                                                   .is_node = term && term->kind == OGI_TERM_NODE,
                                                   .same_as = index,
                                                   .next_alias = OGI_NO_INDEX,
                                                   .first_step = OGI_NO_INDEX};
    return index;
}

/* Vertices come first, so that a label may be used before it is defined. */
static og_status add_vertices(struct planner *planner, const struct ogi_chain *chain)
{
    for (struct ogi_pattern_term *term = chain->first; term; term = term->next) {
        if (term->is_optional || term->kind == OGI_TERM_GROUP)
            planner->choices[planner->choice_count++] = term;
        if (is_left_out(term) || term->kind == OGI_TERM_NONE || term->kind == OGI_TERM_REFERENCE)
            continue;
        if (term->kind == OGI_TERM_GROUP) {
            TRY(add_vertices(planner, chosen_chain(term)));
            continue;
        }
        for (const struct ogi_chain *operand = term->chains; operand; operand = operand->next)
            TRY(add_vertices(planner, operand));
        term->vertex = add_vertex(planner, term);
        if (term->label == OGI_NO_INDEX)
            continue;
        const char *label = planner->pattern->labels[term->label];
        if (planner->labelled[term->label] != OGI_NO_INDEX)
            return fail(planner, term, "the label '%s' is defined twice; refer to it as @%s", label,
                        label);
        planner->labelled[term->label] = term->vertex;
    }
    return OG_OK;
}

static int representative(const struct planner *planner, int vertex)
{
    while (planner->vertices[vertex].same_as != vertex)
        vertex = planner->vertices[vertex].same_as;
    return vertex;
}

static void add_step(struct planner *planner, struct ogi_step step)
{
    step.next_sibling = OGI_NO_INDEX;
    planner->steps[planner->plan.step_count++] = step;
}

/* Make `value` what the chain has given so far. */
static void give(struct planner *planner, const struct flow *flow, int value)
{
    if (planner->vertices[flow->vertex].is_node)
        add_step(planner,
                 (struct ogi_step){
                     .node = flow->vertex, .value = value, .port = flow->port, .is_output = true});
    else
        planner->vertices[representative(planner, value)].same_as =
            representative(planner, flow->vertex);
}

/* Make `node` read it: as that operand, or with OGI_NO_INDEX at any input. */
static void feed(struct planner *planner, const struct flow *flow, int node, int operand)
{
    int value = flow->vertex;
    if (planner->vertices[value].is_node) {
        value = add_vertex(planner, NULL);
        give(planner, flow, value);
    }
    add_step(planner,
             (struct ogi_step){
                 .node = node, .value = value, .port = operand, .is_operand = operand >= 0});
}

static og_status add_edges(struct planner *planner, const struct ogi_chain *chain,
                           struct flow *flow);

static og_status add_operands(struct planner *planner, const struct ogi_pattern_term *term)
{
    int port = 0;
    for (const struct ogi_chain *operand = term->chains; operand; operand = operand->next, port++) {
        struct flow flow = no_flow;
        TRY(add_edges(planner, operand, &flow));
        if (flow.vertex != OGI_NO_INDEX) {
            feed(planner, &flow, term->vertex, port);
            planner->vertices[term->vertex].operand_count++;
        } else if (!term->has_any_order) {
            planner->omissions[planner->plan.omission_count++] =
                (struct ogi_omission){term->vertex, port};
        }
    }
    return OG_OK;
}

static og_status resolve(struct planner *planner, const struct ogi_pattern_term *term, int *vertex)
{
    const char *label = planner->pattern->labels[term->label];
    *vertex = planner->labelled[term->label];
    if (*vertex == OGI_NO_INDEX && planner->pattern->plans)
        return fail(planner, term, "the label '%s' is in a part that may be left out", label);
    if (*vertex == OGI_NO_INDEX)
        return fail(planner, term, "the label '%s' is not defined; define it once, as %s:_", label,
                    label);
    if (term->port != OGI_NO_INDEX && !planner->vertices[*vertex].is_node)
        return fail(planner, term, "'%s' is a value, and has no outputs", label);
    return OG_OK;
}

static og_status add_edges(struct planner *planner, const struct ogi_chain *chain,
                           struct flow *flow)
{
    for (const struct ogi_pattern_term *term = chain->first; term; term = term->next) {
        if (term->kind == OGI_TERM_NONE && (flow->vertex != OGI_NO_INDEX || term->next))
            return fail(planner, term, "'none' must be a whole operand");
        if (is_left_out(term) && (term->kind == OGI_TERM_NODE || term->kind == OGI_TERM_GROUP))
            flow->skipped = term;
        if (is_left_out(term) || term->kind == OGI_TERM_NONE)
            continue;
        if (term->kind == OGI_TERM_GROUP) {
            TRY(add_edges(planner, chosen_chain(term), flow));
            continue;
        }
        int vertex = term->vertex;
        if (term->kind == OGI_TERM_REFERENCE)
            TRY(resolve(planner, term, &vertex));
        bool is_node = planner->vertices[vertex].is_node;
        if (flow->vertex != OGI_NO_INDEX && is_node)
            feed(planner, flow, vertex, OGI_NO_INDEX);
        else if (flow->vertex != OGI_NO_INDEX)
            give(planner, flow, vertex);
        TRY(add_operands(planner, term));
        flow->vertex = vertex;
        flow->port = term->port;
        if (is_node) {
            flow->last_node = vertex;
            flow->skipped = NULL;
        }
    }
    return OG_OK;
}

/* Let one vertex stand for all the terms that speak of one value. */
static void merge_aliases(struct planner *planner)
{
    for (int i = 0; i < planner->plan.vertex_count; i++) {
        struct ogi_vertex *vertex = &planner->vertices[i];
        vertex->same_as = representative(planner, i);
        if (vertex->same_as != i) {
            vertex->next_alias = planner->vertices[vertex->same_as].next_alias;
            planner->vertices[vertex->same_as].next_alias = i;
        }
    }
    for (int i = 0; i < planner->plan.step_count; i++) {
        struct ogi_step *step = &planner->steps[i];
        step->value = planner->vertices[step->value].same_as;
        planner->degree[step->value]++;
    }
}

/* The number of nodes that the pattern wires to a value, or to the outputs of a node. */
static int count_readers(const struct planner *planner, int vertex)
{
    bool is_source[OGI_PATTERN_VERTICES] = {0};
    bool is_reader[OGI_PATTERN_VERTICES] = {0};
    const struct ogi_step *end = planner->steps + planner->plan.step_count;
    is_source[planner->vertices[vertex].same_as] = true;
    for (const struct ogi_step *step = planner->steps; step < end; step++)
        if (step->is_output && step->node == vertex)
            is_source[step->value] = true;
    int count = 0;
    for (const struct ogi_step *step = planner->steps; step < end; step++) {
        if (!step->is_output && is_source[step->value] && !is_reader[step->node]) {
            is_reader[step->node] = true;
            count++;
        }
    }
    return count;
}

/* The steps with the fewest ways to go come first, and those that cannot fail last. */
static int urgency(const struct planner *planner, const struct ogi_step *step)
{
    bool has_node = planner->is_bound[step->node];
    bool has_value = planner->is_bound[step->value];
    if (has_value)
        return has_node ? 5 : step->is_output ? 4 : 2;
    if (!has_node)
        return 0;
    const struct ogi_pattern_term *term = planner->vertices[step->value].term;
    return planner->degree[step->value] == 1 && term && term->kind == OGI_TERM_VALUE ? 1 : 3;
}

static og_status order_steps(struct planner *planner)
{
    struct ogi_step *steps = planner->steps;
    planner->is_bound[planner->plan.root] = true;
    for (int done = 0; done < planner->plan.step_count; done++) {
        int best = done;
        for (int i = done + 1; i < planner->plan.step_count; i++)
            if (urgency(planner, &steps[i]) > urgency(planner, &steps[best]))
                best = i;
        struct ogi_step step = steps[best];
        if (!urgency(planner, &step))
            break;
        memmove(steps + done + 1, steps + done, (size_t)(best - done) * sizeof step);
        step.direction = !planner->is_bound[step.value]  ? OGI_TO_VALUE
                         : !planner->is_bound[step.node] ? OGI_TO_NODE
                                                         : OGI_CLOSING;
        if (step.direction != OGI_CLOSING) {
            int from = step.direction == OGI_TO_VALUE ? step.node : step.value;
            step.next_sibling = planner->vertices[from].first_step;
            planner->vertices[from].first_step = done;
        }
        planner->is_bound[step.node] = planner->is_bound[step.value] = true;
        steps[done] = step;
    }
    for (int i = 0; i < planner->plan.vertex_count; i++) {
        const struct ogi_vertex *vertex = &planner->vertices[i];
        if (vertex->term && !planner->is_bound[vertex->same_as])
            return fail(planner, vertex->term, "no label connects this to the last chain");
    }
    return OG_OK;
}

static og_status plan_variant(struct planner *planner)
{
    struct ogi_pattern *pattern = planner->pattern;
    *planner = (struct planner){.pattern = pattern};
    for (int i = 0; i < pattern->label_count; i++)
        planner->labelled[i] = OGI_NO_INDEX;
    for (const struct ogi_chain *chain = pattern->chains; chain; chain = chain->next)
        TRY(add_vertices(planner, chain));
    for (const struct ogi_chain *chain = pattern->chains; chain; chain = chain->next) {
        struct flow flow = no_flow;
        TRY(add_edges(planner, chain, &flow));
        if (!chain->next && flow.skipped)
            return fail(planner, flow.skipped, "the last node cannot be optional");
        if (!chain->next && flow.last_node == OGI_NO_INDEX)
            return fail(planner, chain->first, "the last chain needs a node");
        planner->plan.root = flow.last_node;
    }
    merge_aliases(planner);
    for (int i = 0; i < planner->plan.vertex_count; i++)
        if (planner->vertices[i].term && planner->vertices[i].term->is_private)
            planner->vertices[i].reader_count = count_readers(planner, i);
    return order_steps(planner);
}

static struct ogi_search_plan *keep_plan(const struct planner *planner)
{
    struct ogi_arena *arena = &planner->pattern->arena;
    struct ogi_search_plan plan = planner->plan;
#define KEEP(field, count) \
    (plan.field = ogi_arena_copy(arena, planner->field, (size_t)(count) * sizeof *plan.field))
    if (KEEP(vertices, plan.vertex_count) && KEEP(steps, plan.step_count) &&
        KEEP(omissions, plan.omission_count) && KEEP(labelled, planner->pattern->label_count))
        return ogi_arena_copy(arena, &plan, sizeof plan);
    return NULL;
}

static og_status plan_variants(struct planner *planner)
{
    struct ogi_search_plan **link = &planner->pattern->plans;
    for (int count = 0; count < OGI_PATTERN_VARIANTS; count++) {
        TRY(plan_variant(planner));
        *link = keep_plan(planner);
        if (!*link)
            return OG_ERROR_MEMORY;
        link = &(*link)->next;
        if (!choose_next_variant(planner))
            return OG_OK;
    }
    return ogi_pattern_fail(planner->pattern, planner->choices[planner->choice_count]->offset,
                            OG_ERROR_LIMIT, "'?' and 'or' make more than %d variants",
                            OGI_PATTERN_VARIANTS);
}

og_status ogi_pattern_plan(struct ogi_pattern *pattern)
{
    struct planner *planner = ogi_malloc(1, sizeof *planner);
    if (!planner)
        return OG_ERROR_MEMORY;
    planner->pattern = pattern;
    og_status status = plan_variants(planner);
    free(planner);
    return status;
}

og_status ogi_pattern_compile(struct ogi_pattern *pattern, const char *text)
{
    TRY(ogi_pattern_parse(pattern, text));
    return ogi_pattern_plan(pattern);
}

og_status og_pattern_check(const char *pattern, size_t *offset)
{
    struct ogi_pattern compiled = {0};
    og_status status = ogi_pattern_compile(&compiled, pattern);
    if (offset)
        *offset = compiled.fault_offset;
    ogi_arena_free(&compiled.arena);
    return status;
}
