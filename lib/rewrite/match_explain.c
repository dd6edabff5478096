/*
 * Why a pattern does not fit. This follows a plan as the search does, but goes on past what is
 * wrong, and looks for the way to lay the pattern on the graph that has the fewest faults.
 */
#include "rewrite/match.h"

#include <limits.h>
#include <stdio.h>

enum {
    MOST_TRIES = 20000,
    MOST_CANDIDATES = 16,
    MOST_QUOTED = 80
};

struct fault {
    const struct ogi_search_plan *plan;
    const struct ogi_step *step; /* that leads nowhere; NULL for a misfit */
    struct ogi_misfit misfit;
    const og_node *node;
    const char *value;
};

/* How the pattern fares so far. */
struct score {
    int faults;
    struct fault first;
};

struct attempt {
    struct ogi_probe *probe;
    const struct ogi_search_plan *plan;
    int tries_left;
    struct score best;
    const void *bound[OGI_PATTERN_VERTICES]; /* NULL for what was not found */
    size_t bound_ports[OGI_PATTERN_STEPS];
};

static struct score with_fault(struct score score, struct fault fault)
{
    if (!score.faults++)
        score.first = fault;
    return score;
}

static struct score with_item(struct attempt *attempt, struct score score, int vertex,
                              const void *item)
{
    bool is_node = attempt->plan->vertices[vertex].is_node;
    attempt->bound[vertex] = item;
    if (is_node ? ogi_node_fits(attempt->probe, attempt->plan, vertex, item)
                : ogi_value_fits(attempt->probe, attempt->plan, vertex, item))
        return score;
    return with_fault(score, (struct fault){.misfit = attempt->probe->misfit,
                                            .node = is_node ? item : NULL,
                                            .value = is_node ? NULL : item});
}

static bool is_port_free(const struct attempt *attempt, int index, size_t port)
{
    const struct ogi_step *steps = attempt->plan->steps;
    for (int i = 0; steps[index].is_operand && i < index; i++)
        if (steps[i].is_operand && steps[i].node == steps[index].node &&
            attempt->bound_ports[i] == port)
            return false;
    return true;
}

static void explore(struct attempt *attempt, int index, struct score score);

/* Go on through each port that can serve the step. `value` is NULL if the step is to find it. */
static bool explore_ports(struct attempt *attempt, int index, struct score score,
                          const og_node *node, const char *value)
{
    const struct ogi_step *step = &attempt->plan->steps[index];
    size_t count = step->is_output ? og_node_output_count(node) : og_node_input_count(node);
    bool takes_any = ogi_takes_any_port(attempt->plan, step, node);
    int taken = 0;
    for (size_t port = 0; port < count && taken < MOST_CANDIDATES; port++) {
        const char *held = step->is_output ? og_node_output(node, port) : og_node_input(node, port);
        if (!*held || (value && strcmp(held, value) != 0) ||
            (!takes_any && port != (size_t)step->port) || !is_port_free(attempt, index, port))
            continue;
        taken++;
        attempt->bound_ports[index] = port;
        explore(attempt, index + 1,
                step->direction == OGI_TO_VALUE  ? with_item(attempt, score, step->value, held)
                : step->direction == OGI_TO_NODE ? with_item(attempt, score, step->node, node)
                                                 : score);
    }
    return taken > 0;
}

static bool explore_node(struct attempt *attempt, int index, struct score score,
                         const og_node *node, const char *value)
{
    const struct ogi_step *steps = attempt->plan->steps;
    for (int i = 0; i < index; i++)
        if (attempt->bound[steps[i].node] == node)
            return false;
    return node && og_node_graph(node) == attempt->probe->graph &&
           ogi_operator_fits(attempt->plan->vertices[steps[index].node].term->operators, node) &&
           explore_ports(attempt, index, score, node, value);
}

static bool explore_neighbours(struct attempt *attempt, int index, struct score score,
                               const char *value)
{
    og_graph *graph = attempt->probe->graph;
    if (attempt->plan->steps[index].is_output)
        return explore_node(attempt, index, score, og_graph_get_prev_node(graph, value), value);
    og_node **readers = og_graph_get_next_nodes(graph, value, NULL);
    if (!readers)
        attempt->probe->status = OG_ERROR_MEMORY;
    bool has_any = false;
    for (size_t i = 0; readers && readers[i] && i < MOST_CANDIDATES; i++)
        has_any |= explore_node(attempt, index, score, readers[i], value);
    og_free((void *)readers);
    return has_any;
}

static void explore(struct attempt *attempt, int index, struct score score)
{
    if (score.faults >= attempt->best.faults || attempt->tries_left-- <= 0 ||
        attempt->probe->status != OG_OK)
        return;
    if (index == attempt->plan->step_count) {
        attempt->best = score;
        return;
    }
    const struct ogi_step *step = &attempt->plan->steps[index];
    const og_node *node = step->direction == OGI_TO_NODE ? NULL : attempt->bound[step->node];
    const char *value = step->direction == OGI_TO_VALUE ? NULL : attempt->bound[step->value];
    bool can_start = step->direction == OGI_CLOSING ? node && value : node || value;
    if (can_start && (node ? explore_ports(attempt, index, score, node, value)
                           : explore_neighbours(attempt, index, score, value)))
        return;

    if (can_start || step->direction == OGI_TO_NODE)
        score =
            with_fault(score, (struct fault){attempt->plan, step, .node = node, .value = value});
    if (step->direction != OGI_CLOSING)
        attempt->bound[step->direction == OGI_TO_VALUE ? step->value : step->node] = NULL;
    attempt->bound_ports[index] = SIZE_MAX;
    explore(attempt, index + 1, score);
}

/* Wording */

static void word(char reason[OGI_MESSAGE_SIZE], const char *format, ...) OGI_PRINTF(2, 3);

static void word(char reason[OGI_MESSAGE_SIZE], const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ogi_format_message(reason, format, arguments);
    va_end(arguments);
}

/* A piece of the pattern's text, on one line. */
static const char *quote(const char *from, const char *to, char text[MOST_QUOTED])
{
    size_t length = 0;
    for (; from < to && length + 1 < MOST_QUOTED; from++) {
        bool is_blank = strchr(" \t\r\n", *from);
        if (!is_blank || (length && text[length - 1] != ' '))
            text[length++] = (char)(is_blank ? ' ' : *from);
    }
    text[length] = '\0';
    return text;
}

static const char *operators_of(const struct ogi_pattern_term *term, char text[MOST_QUOTED])
{
    size_t length = 0;
    for (const struct ogi_operator_name *name = term->operators; name && length < MOST_QUOTED;
         name = name->next)
        length += (size_t)snprintf(text + length, MOST_QUOTED - length, "%s%s",
                                   length ? " or " : "", name->op_type ? name->op_type : "node");
    return text;
}

static void word_misfit(const struct ogi_pattern *pattern, const struct fault *fault,
                        char reason[OGI_MESSAGE_SIZE])
{
    const struct ogi_misfit *misfit = &fault->misfit;
    const char *what = fault->node ? og_node_op_type(fault->node) : "the value";
    const char *name = fault->node ? og_node_label(fault->node) : fault->value;
    const char *text = pattern->text;
    char quoted[MOST_QUOTED];
    if (misfit->kind == OGI_MISFIT_PORTS)
        word(reason, "%s '%s' has other inputs or outputs than the pattern gives it", what, name);
    else if (misfit->kind == OGI_MISFIT_SHARED)
        word(reason, "%s%s '%s' is used outside the pattern too",
             fault->node ? "the result of " : "", what, name);
    else if (misfit->kind == OGI_MISFIT_CONDITION)
        word(reason, "%s '%s' is not known to meet [%s]", what, name,
             quote(text + misfit->condition->offset, text + misfit->condition->end, quoted));
    else
        word(reason, "the value '%s' does not fit `%s`", name,
             quote(text + misfit->term->offset, text + misfit->term->end, quoted));
}

static void word_gap(og_graph *graph, const struct fault *fault, char reason[OGI_MESSAGE_SIZE])
{
    const struct ogi_step *step = fault->step;
    char wanted[MOST_QUOTED];
    operators_of(fault->plan->vertices[step->node].term, wanted);
    const og_node *producer = fault->value ? og_graph_get_prev_node(graph, fault->value) : NULL;
    if (fault->node && fault->value)
        word(reason, "%s '%s' does not %s '%s' where the pattern wants it",
             og_node_op_type(fault->node), og_node_label(fault->node),
             step->is_output ? "give" : "read", fault->value);
    else if (fault->node)
        word(reason, "%s '%s' lacks an %s that the pattern wants", og_node_op_type(fault->node),
             og_node_label(fault->node), step->is_output ? "output" : "input");
    else if (!step->is_output)
        word(reason, "no %s reads '%s' as the pattern wants", wanted, fault->value);
    else if (producer)
        word(reason, "'%s' comes from %s '%s', where the pattern wants %s", fault->value,
             og_node_op_type(producer), og_node_label(producer), wanted);
    else
        word(reason, "'%s' comes from no node, where the pattern wants %s", fault->value, wanted);
}

static int count_nodes(const struct ogi_search_plan *plan)
{
    int count = 0;
    for (int i = 0; i < plan->vertex_count; i++)
        count += plan->vertices[i].is_node;
    return count;
}

og_status ogi_explain_mismatch(struct ogi_probe *probe, const struct ogi_pattern *pattern,
                               const og_node *node, bool is_generous, char reason[OGI_MESSAGE_SIZE])
{
    *reason = '\0';
    struct attempt *attempt = ogi_calloc(1, sizeof *attempt);
    if (!attempt)
        return OG_ERROR_MEMORY;
    attempt->probe = probe;
    attempt->tries_left = MOST_TRIES;
    struct score best = {.faults = INT_MAX};
    for (const struct ogi_search_plan *plan = pattern->plans; plan; plan = plan->next) {
        int nodes = count_nodes(plan);
        int too_many = 1 + (is_generous ? (nodes + 1) / 2 : nodes < 3 ? 0 : (nodes + 2) / 4);
        int bar = too_many < best.faults ? too_many : best.faults;
        attempt->plan = plan;
        attempt->best.faults = bar;
        if (ogi_operator_fits(plan->vertices[plan->root].term->operators, node))
            explore(attempt, 0, with_item(attempt, (struct score){0}, plan->root, node));
        /* Two nodes of three are there by chance, as those of a * b / sqrt(c) in a * b / c. */
        bool is_chance = !is_generous && nodes == 3 && attempt->best.first.step;
        if (attempt->best.faults < bar && !is_chance)
            best = attempt->best;
    }
    free(attempt);
    if (!best.faults || best.faults == INT_MAX)
        return probe->status;
    if (best.first.step)
        word_gap(probe->graph, &best.first, reason);
    else
        word_misfit(pattern, &best.first, reason);
    return probe->status;
}
