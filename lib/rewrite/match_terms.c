/* Whether one node or value is what a term asks for, whatever its neighbours are. */
#include "rewrite/match.h"

#include "ir/constant.h"
#include "ir/value.h"

bool ogi_operator_fits(const struct ogi_operator_name *wanted, const og_node *node)
{
    const char *op_type = og_node_op_type(node);
    for (; wanted; wanted = wanted->next) {
        if (wanted->op_type && strcmp(wanted->op_type, op_type) != 0)
            continue;
        if (!wanted->domain || (*wanted->domain ? strcmp(wanted->domain, og_node_domain(node)) == 0
                                                : og_node_is(node, op_type)))
            return true;
    }
    return false;
}

bool ogi_takes_any_port(const struct ogi_search_plan *plan, const struct ogi_step *step,
                        const og_node *node)
{
    return step->port == OGI_NO_INDEX ||
           (step->is_operand && (plan->vertices[step->node].term->has_any_order ||
                                 ogi_node_has_trait(node, OGI_COMMUTATIVE)));
}

/* An input that `is` tests may be an attribute at another opset, so it need not be listed. */
static bool is_told_by_condition(const struct ogi_pattern_term *term, const og_node *node,
                                 size_t port)
{
    size_t listed = 0;
    for (const struct ogi_chain *chain = term->chains; chain; chain = chain->next)
        listed++;
    if (port < listed || term->has_any_order || term->has_more_operands)
        return false;
    for (const struct ogi_condition *each = term->conditions; each; each = each->next) {
        struct ogi_place place;
        if ((each->comparison == OGI_IS || each->comparison == OGI_IS_NOT) && each->property.name &&
            ogi_find_place(og_node_schema(node), each->property.name, &place) &&
            place.input == port)
            return true;
    }
    return false;
}

/* The search finds each operand a port of its own, so counting shows that there are no others. */
static bool operands_fit(struct ogi_probe *probe, const struct ogi_search_plan *plan, int vertex,
                         const og_node *node)
{
    for (int i = 0; i < plan->omission_count; i++) {
        const char *value = og_node_input(node, (size_t)plan->omissions[i].port);
        if (plan->omissions[i].node == vertex && value && *value)
            return false;
    }
    const struct ogi_pattern_term *term = plan->vertices[vertex].term;
    int wanted = plan->vertices[vertex].operand_count;
    int present = 0;
    for (size_t i = 0; i < og_node_input_count(node) && present <= wanted; i++, probe->work++)
        present += *og_node_input(node, i) != '\0' && !is_told_by_condition(term, node, i);
    return term->has_more_operands ? present >= wanted : present == wanted;
}

/*
 * The search finds a node of its own for each reader that the pattern wires up, so here too it is
 * enough to count.
 */
struct readers {
    const og_node *nodes[OGI_PATTERN_TERMS];
    int count;
    int limit;
};

static bool note_reader(struct readers *readers, const og_node *node)
{
    for (int i = 0; i < readers->count; i++)
        if (readers->nodes[i] == node)
            return true;
    if (readers->count == readers->limit)
        return false;
    readers->nodes[readers->count++] = node;
    return true;
}

static bool note_readers(struct ogi_probe *probe, struct readers *readers, const char *value)
{
    probe->work++;
    uint32_t flags = og_graph_value_flags(probe->graph, value);
    if (flags & (OG_VALUE_OUTPUT | OG_VALUE_OUTER | OG_VALUE_ANNOTATED))
        return false;
    if (!(flags & OG_VALUE_READ))
        return true;
    const og_node *only = og_graph_get_only_reader(probe->graph, value);
    if (only || readers->limit < 2)
        return only && note_reader(readers, only);
    size_t count;
    og_node **nodes = og_graph_get_next_nodes(probe->graph, value, &count);
    if (!nodes)
        probe->status = ogi_last_failure();
    probe->work += count;
    bool are_few = nodes != NULL;
    for (size_t i = 0; i < count && are_few; i++)
        are_few = note_reader(readers, nodes[i]);
    og_free(nodes);
    return are_few;
}

/* For all outputs of `node`, or if that is NULL for `value`. */
static bool is_private(struct ogi_probe *probe, const struct ogi_vertex *vertex,
                       const og_node *node, const char *value)
{
    struct readers readers;
    readers.count = 0;
    readers.limit = vertex->reader_count;
    for (size_t i = 0; i < og_node_output_count(node); i++)
        if (!note_readers(probe, &readers, og_node_output(node, i)))
            return false;
    return node || note_readers(probe, &readers, value);
}

static bool misfit(struct ogi_probe *probe, struct ogi_misfit why)
{
    probe->misfit = why;
    return false;
}

static bool conditions_hold(struct ogi_probe *probe, const struct ogi_pattern_term *term,
                            const og_node *node, const char *value)
{
    for (const struct ogi_condition *each = term->conditions; each; each = each->next)
        if (!ogi_condition_holds(probe, each, node, value))
            return misfit(probe, (struct ogi_misfit){OGI_MISFIT_CONDITION, term, each});
    return true;
}

bool ogi_node_fits(struct ogi_probe *probe, const struct ogi_search_plan *plan, int vertex,
                   const og_node *node)
{
    const struct ogi_pattern_term *term = plan->vertices[vertex].term;
    size_t port = term->port == OGI_NO_INDEX ? 0 : (size_t)term->port;
    if ((term->port != OGI_NO_INDEX && port >= og_node_output_count(node)) ||
        (term->has_operands && !operands_fit(probe, plan, vertex, node)))
        return misfit(probe, (struct ogi_misfit){OGI_MISFIT_PORTS, term, NULL});
    if (!conditions_hold(probe, term, node, og_node_output(node, port)))
        return false;
    return !term->is_private || is_private(probe, &plan->vertices[vertex], node, NULL) ||
           misfit(probe, (struct ogi_misfit){OGI_MISFIT_SHARED, term, NULL});
}

static bool value_kind_fits(struct ogi_probe *probe, const struct ogi_pattern_term *term,
                            const char *value)
{
    if (term->kind == OGI_TERM_VALUE)
        return true;
    if (term->kind == OGI_TERM_OUTPUT)
        return og_graph_value_flags(probe->graph, value) & OG_VALUE_OUTPUT;
    og_tensor *constant;
    og_status status = ogi_constant_of(ogi_value_resolve(probe->graph, value), &constant);
    if (status != OG_OK)
        probe->status = status;
    if (term->kind == OGI_TERM_INPUT)
        return !constant && og_graph_value_flags(probe->graph, value) & OG_VALUE_INPUT;
    return constant &&
           (!term->literal || ogi_tensor_fits(probe, constant, OGI_EQUAL, term->literal));
}

bool ogi_value_fits(struct ogi_probe *probe, const struct ogi_search_plan *plan, int vertex,
                    const char *value)
{
    for (; vertex != OGI_NO_INDEX; vertex = plan->vertices[vertex].next_alias) {
        const struct ogi_pattern_term *term = plan->vertices[vertex].term;
        if (!term)
            continue;
        if (!value_kind_fits(probe, term, value))
            return misfit(probe, (struct ogi_misfit){OGI_MISFIT_VALUE, term, NULL});
        if (!conditions_hold(probe, term, NULL, value))
            return false;
        if (term->is_private && !is_private(probe, &plan->vertices[vertex], NULL, value))
            return misfit(probe, (struct ogi_misfit){OGI_MISFIT_SHARED, term, NULL});
    }
    return true;
}
