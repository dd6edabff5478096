/* Whether one node or value is what a term asks for, whatever its neighbours are. */
#include "rewrite/match.h"

#include "ir/constant.h"
#include "ir/value.h"

#include <math.h>
#include <string.h>

static bool holds(enum ogi_comparison comparison, int order)
{
    switch (comparison) {
    case OGI_LESS:
        return order < 0;
    case OGI_AT_MOST:
        return order <= 0;
    case OGI_GREATER:
        return order > 0;
    case OGI_AT_LEAST:
        return order >= 0;
    default:
        return order == 0;
    }
}

static bool real_fits(double real, double rounding, enum ogi_comparison comparison,
                      const struct ogi_scalar *wanted)
{
    if (wanted->text || isnan(real))
        return false;
    double tolerance = wanted->is_approximate ? fmax(rounding, 1e-3) : rounding;
    bool is_equal =
        real == wanted->real ||
        (isfinite(wanted->real) && fabs(real - wanted->real) <= tolerance * fabs(wanted->real));
    return holds(comparison, is_equal ? 0 : real < wanted->real ? -1 : 1);
}

static bool integer_fits(int64_t integer, enum ogi_comparison comparison,
                         const struct ogi_scalar *wanted)
{
    if (!wanted->is_integer || wanted->is_approximate)
        return real_fits((double)integer, 0, comparison, wanted);
    return holds(comparison, (integer > wanted->integer) - (integer < wanted->integer));
}

/* How far rounding to the type can move a number, in proportion. The 8-bit types must be exact. */
static double rounding_of(og_dtype dtype)
{
    return dtype == OG_FLOAT      ? 0x1p-24
           : dtype == OG_FLOAT16  ? 0x1p-11
           : dtype == OG_BFLOAT16 ? 0x1p-8
                                  : 0;
}

static bool count_fits(uint64_t count, const struct ogi_literal *literal)
{
    return literal->is_list ? count == literal->count : count > 0;
}

static const struct ogi_scalar *item_for(const struct ogi_literal *literal, uint64_t index)
{
    return &literal->items[literal->is_list ? index : 0];
}

/* Reads a little at a time, as a weight nearly always differs at its first element. */
static bool tensor_fits(struct ogi_probe *probe, const og_tensor *tensor,
                        enum ogi_comparison comparison, const struct ogi_literal *literal)
{
    og_dtype dtype = og_tensor_dtype(tensor);
    uint64_t count = og_tensor_count(tensor);
    if (!og_dtype_bits(dtype) || dtype == OG_COMPLEX64 || dtype == OG_COMPLEX128 ||
        !count_fits(count, literal))
        return false;
    union {
        int64_t integers[256];
        double reals[256];
    } chunk;
    for (uint64_t first = 0; first < count; first += COUNT_OF(chunk.reals)) {
        size_t size = count - first < COUNT_OF(chunk.reals) ? count - first : COUNT_OF(chunk.reals);
        og_status status = dtype == OG_INT64
                               ? og_tensor_read_ints(tensor, first, chunk.integers, size)
                               : og_tensor_read_doubles(tensor, first, chunk.reals, size);
        if (status != OG_OK) {
            probe->status = status;
            return false;
        }
        probe->work += size;
        for (size_t i = 0; i < size; i++) {
            const struct ogi_scalar *wanted = item_for(literal, first + i);
            if (dtype == OG_INT64
                    ? !integer_fits(chunk.integers[i], comparison, wanted)
                    : !real_fits(chunk.reals[i], rounding_of(dtype), comparison, wanted))
                return false;
        }
    }
    return true;
}

static bool attribute_item_fits(struct ogi_probe *probe, const og_attr *attr, size_t index,
                                enum ogi_comparison comparison, const struct ogi_scalar *wanted)
{
    og_attr_kind kind = og_attr_get_kind(attr);
    if (kind == OG_ATTR_INT || kind == OG_ATTR_INTS) {
        const int64_t *integers = og_attr_ints(attr, NULL);
        if (integers)
            return integer_fits(integers[index], comparison, wanted);
    } else if (kind == OG_ATTR_FLOAT || kind == OG_ATTR_FLOATS) {
        const float *reals = og_attr_floats(attr, NULL);
        if (reals)
            return real_fits(reals[index], rounding_of(OG_FLOAT), comparison, wanted);
    } else if (kind == OG_ATTR_STRING || kind == OG_ATTR_STRINGS) {
        size_t length;
        const char *text = og_attr_string(attr, index, &length);
        if (text)
            return wanted->text && strlen(wanted->text) == length && !strcmp(text, wanted->text);
    } else {
        return false;
    }
    probe->status = ogi_last_failure();
    return false;
}

static bool attribute_fits(struct ogi_probe *probe, const og_attr *attr,
                           enum ogi_comparison comparison, const struct ogi_literal *literal)
{
    if (!attr || literal->is_none)
        return !attr && literal->is_none;
    if (og_attr_get_kind(attr) == OG_ATTR_TENSOR)
        return tensor_fits(probe, og_attr_tensor(attr, 0), comparison, literal);
    size_t count = og_attr_count(attr);
    if (!count_fits(count, literal))
        return false;
    for (size_t i = 0; i < count; i++, probe->work++)
        if (!attribute_item_fits(probe, attr, i, comparison, item_for(literal, i)))
            return false;
    return true;
}

static bool condition_holds(struct ogi_probe *probe, const struct ogi_condition *condition,
                            const og_node *node)
{
    const og_attr *attr = condition->name ? og_node_get_attr(node, condition->name) : NULL;
    if (condition->comparison == OGI_PRESENT)
        return attr != NULL;
    /* In a function, the caller decides what a reference holds. */
    if (attr && *og_attr_reference(attr))
        return false;
    size_t ports = condition->subject == OGI_INPUT_COUNT ? og_node_input_count(node)
                                                         : og_node_output_count(node);
    bool fits = false;
    for (const struct ogi_literal *literal = condition->literal; literal && !fits;
         literal = literal->next)
        fits = condition->name
                   ? attribute_fits(probe, attr, condition->comparison, literal)
                   : integer_fits((int64_t)ports, condition->comparison, literal->items);
    return fits != (condition->comparison == OGI_UNEQUAL);
}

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

/* The search finds each operand a port of its own, so counting shows that there are no others. */
static bool operands_fit(struct ogi_probe *probe, const struct ogi_search_plan *plan, int vertex,
                         const og_node *node)
{
    for (int i = 0; i < plan->omission_count; i++) {
        const char *value = og_node_input(node, (size_t)plan->omissions[i].port);
        if (plan->omissions[i].node == vertex && value && *value)
            return false;
    }
    int wanted = plan->vertices[vertex].operand_count;
    int present = 0;
    for (size_t i = 0; i < og_node_input_count(node) && present <= wanted; i++, probe->work++)
        present += *og_node_input(node, i) != '\0';
    return plan->vertices[vertex].term->has_more_operands ? present >= wanted : present == wanted;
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

bool ogi_node_fits(struct ogi_probe *probe, const struct ogi_search_plan *plan, int vertex,
                   const og_node *node)
{
    const struct ogi_pattern_term *term = plan->vertices[vertex].term;
    if (term->port != OGI_NO_INDEX && (size_t)term->port >= og_node_output_count(node))
        return false;
    if (term->has_operands && !operands_fit(probe, plan, vertex, node))
        return false;
    for (const struct ogi_condition *each = term->conditions; each; each = each->next)
        if (!condition_holds(probe, each, node))
            return false;
    return !term->is_private || is_private(probe, &plan->vertices[vertex], node, NULL);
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
    return constant && (!term->literal || tensor_fits(probe, constant, OGI_EQUAL, term->literal));
}

bool ogi_value_fits(struct ogi_probe *probe, const struct ogi_search_plan *plan, int vertex,
                    const char *value)
{
    for (; vertex != OGI_NO_INDEX; vertex = plan->vertices[vertex].next_alias) {
        const struct ogi_pattern_term *term = plan->vertices[vertex].term;
        if (term && !value_kind_fits(probe, term, value))
            return false;
        if (term && term->is_private && !is_private(probe, &plan->vertices[vertex], NULL, value))
            return false;
    }
    return true;
}
