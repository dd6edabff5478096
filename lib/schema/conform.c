#include "schema/conform.h"

#include "ir/node.h"
#include "schema/traits.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    TYPE_TEXT_SIZE = 64,
    LIST_TEXT_SIZE = 400,
    MOST_GROUPS = 32
};

static const char *const SIDE_NAMES[] = {"input", "output"};

struct inspection {
    const og_node *node;
    const og_schema *schema;
    ogi_complaint_fn *complain;
    void *context;
};

static void word(struct ogi_complaint *complaint, og_fault fault, const og_schema *remedy,
                 const char *format, ...) OGI_PRINTF(4, 5);

/* `remedy` is the version that has what is missing, or NULL. */
static void word(struct ogi_complaint *complaint, og_fault fault, const og_schema *remedy,
                 const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ogi_format_message(complaint->message, format, arguments);
    va_end(arguments);
    complaint->fault = fault;
    complaint->needed_opset = og_schema_since(remedy);
    size_t length = strlen(complaint->message);
    if (remedy)
        (void)snprintf(complaint->message + length, sizeof complaint->message - length,
                       "; that needs opset %d", remedy->since);
}

#define COMPLAIN(inspection, ...)                                   \
    do {                                                            \
        struct ogi_complaint complaint_;                            \
        word(&complaint_, __VA_ARGS__);                             \
        (inspection)->complain((inspection)->context, &complaint_); \
    } while (0)

const char *ogi_attr_kind_text(og_attr_kind kind)
{
    static const char texts[][26] = {
        [OG_ATTR_UNDEFINED] = "nothing",
        [OG_ATTR_FLOAT] = "a float",
        [OG_ATTR_INT] = "an integer",
        [OG_ATTR_STRING] = "a string",
        [OG_ATTR_TENSOR] = "a tensor",
        [OG_ATTR_GRAPH] = "a graph",
        [OG_ATTR_FLOATS] = "a list of floats",
        [OG_ATTR_INTS] = "a list of integers",
        [OG_ATTR_STRINGS] = "a list of strings",
        [OG_ATTR_TENSORS] = "a list of tensors",
        [OG_ATTR_GRAPHS] = "a list of graphs",
        [OG_ATTR_SPARSE_TENSOR] = "a sparse tensor",
        [OG_ATTR_SPARSE_TENSORS] = "a list of sparse tensors",
        [OG_ATTR_TYPE] = "a type",
        [OG_ATTR_TYPES] = "a list of types",
    };
    return texts[kind >= 0 && (size_t)kind < COUNT_OF(texts) ? kind : OG_ATTR_UNDEFINED];
}

/* The operator */

static void explain_unknown_operator(const char *domain, const char *op_type,
                                     struct ogi_complaint *complaint)
{
    static const char others[][16] = {"ai.onnx", "ai.onnx.ml", "com.microsoft"};
    const char *shown = ogi_is_default_domain(domain) ? others[0] : domain;
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (ogi_schema_first(others[i], op_type)) {
            word(complaint, OG_FAULT_OPERATOR, NULL, "is not an operator of %s, but of %s", shown,
                 others[i]);
            return;
        }
    }
    struct ogi_suggestions nearest = {.wanted = op_type};
    ogi_consider_operators(&nearest, domain);
    word(complaint, OG_FAULT_OPERATOR, NULL, "is not an operator of %s%s", shown,
         ogi_suggestion_text(&nearest));
}

void ogi_explain_absence(const char *domain, const char *op_type, int64_t opset,
                         struct ogi_complaint *complaint)
{
    const og_schema *current = ogi_schema_at(domain, op_type, opset);
    const og_schema *later = ogi_schema_after(domain, op_type, opset);
    if (later)
        word(complaint, OG_FAULT_OPERATOR, later, "is not in opset %" PRId64, opset);
    else if (current && current->flags & OGI_SCHEMA_WITHDRAWN)
        word(complaint, OG_FAULT_OPERATOR, NULL,
             "is not in opset %" PRId64 "; the last that has it is opset %d", opset,
             current->since - 1);
    else if (current)
        word(complaint, OG_FAULT_OPERATOR, NULL, "is ONNX Runtime's own, and not standard");
    else
        explain_unknown_operator(domain, op_type, complaint);
}

/* Ports */

static const og_schema *version_with_ports(const og_schema *schema, og_side side, size_t count)
{
    while ((schema = ogi_schema_next(schema)))
        if (count >= schema->least_ports[side] && count <= ogi_schema_most_ports(schema, side))
            break;
    return schema;
}

static const og_schema *version_with_optional(const og_schema *schema, og_side side, size_t index)
{
    while ((schema = ogi_schema_next(schema))) {
        const struct ogi_formal_port *port = ogi_schema_port(schema, side, index);
        if (port && port->flags & OGI_PORT_OPTIONAL)
            break;
    }
    return schema;
}

static void check_ports(const struct inspection *inspection, og_side side)
{
    const og_schema *schema = inspection->schema;
    size_t count = inspection->node->port_count[side];
    size_t least = schema->least_ports[side], most = ogi_schema_most_ports(schema, side);
    if (count < least || count > most) {
        const char *bound = least == most ? "" : count < least ? "at least " : "at most ";
        COMPLAIN(inspection, OG_FAULT_PORTS, version_with_ports(schema, side, count),
                 "has %zu %s%s, but %s %s%zu", count, SIDE_NAMES[side], count == 1 ? "" : "s",
                 side == OG_BEFORE ? "takes" : "gives", bound, count < least ? least : most);
    }
    for (size_t i = 0; i < count && i < most; i++) {
        const struct ogi_formal_port *port = ogi_schema_port(schema, side, i);
        bool is_required = !port->flags || (port->flags & OGI_PORT_VARIADIC && side == OG_BEFORE &&
                                            og_schema_is_standard(schema));
        if (is_required && !ogi_node_value(inspection->node, side, i))
            COMPLAIN(inspection, OG_FAULT_PORTS, version_with_optional(schema, side, i),
                     "omits its required %s %zu (%s)", SIDE_NAMES[side], i,
                     ogi_schema_word(port->name));
    }
}

/* Attributes */

void ogi_explain_unknown_attr(const og_schema *schema, const char *name,
                              struct ogi_complaint *complaint)
{
    struct ogi_place place;
    if (ogi_find_place(schema, name, &place) && !place.attr) {
        word(complaint, OG_FAULT_ATTRIBUTE, NULL,
             "has no attribute '%s'; at this opset that is its input %zu", name, place.input);
        return;
    }
    const og_schema *later = ogi_version_with(schema, name);
    struct ogi_suggestions nearest = {.wanted = name};
    for (size_t i = 0; !later && i < schema->attr_count; i++)
        ogi_consider_name(&nearest, og_schema_attr_name(schema, i));
    word(complaint, OG_FAULT_ATTRIBUTE, later, "has no attribute '%s'%s", name,
         ogi_suggestion_text(&nearest));
}

static void check_attrs(const struct inspection *inspection)
{
    const og_schema *schema = inspection->schema;
    FOR_EACH (const og_attr, attr, inspection->node->attrs) {
        const struct ogi_formal_attr *formal = ogi_schema_attr(schema, attr->name);
        /* ONNX leaves the names that start with two underscores to tools. */
        if (!formal && strncmp(attr->name, "__", 2) != 0) {
            struct ogi_complaint complaint;
            ogi_explain_unknown_attr(schema, attr->name, &complaint);
            inspection->complain(inspection->context, &complaint);
        } else if (formal && attr->kind != formal->kind && attr->kind != OG_ATTR_UNDEFINED) {
            COMPLAIN(inspection, OG_FAULT_ATTRIBUTE, NULL, "has %s as '%s', but takes %s",
                     ogi_attr_kind_text(attr->kind), attr->name, ogi_attr_kind_text(formal->kind));
        }
    }
    const struct ogi_formal_attr *formal;
    for (size_t i = 0; (formal = ogi_schema_attr_at(schema, i)); i++) {
        const char *name = ogi_schema_word(formal->name);
        if (formal->flags & OGI_ATTR_REQUIRED && !og_node_get_attr(inspection->node, name))
            COMPLAIN(inspection, OG_FAULT_ATTRIBUTE, NULL, "lacks its required attribute '%s'",
                     name);
    }
}

/* Types */

static const char *type_text(struct ogi_port_type type, char text[TYPE_TEXT_SIZE])
{
    static const struct {
        char before[16], after[3];
    } forms[] = {
        [OGI_FORM_TENSOR] = {"", ""},
        [OGI_FORM_SPARSE_TENSOR] = {"sparse ", ""},
        [OGI_FORM_SEQUENCE] = {"seq(", ")"},
        [OGI_FORM_OPTIONAL] = {"optional(", ")"},
        [OGI_FORM_OPTIONAL_SEQUENCE] = {"optional(seq(", "))"},
        [OGI_FORM_INT_MAP] = {"map(int64,", ")"},
        [OGI_FORM_STRING_MAP] = {"map(string,", ")"},
        [OGI_FORM_INT_MAPS] = {"seq(map(int64,", "))"},
        [OGI_FORM_STRING_MAPS] = {"seq(map(string,", "))"},
        [OGI_FORM_OTHER] = {"a container of ", ""},
    };
    const char *name = og_dtype_name(type.dtype);
    (void)snprintf(text, TYPE_TEXT_SIZE, "%s%s%s", forms[type.form].before, name ? name : "?",
                   forms[type.form].after);
    return text;
}

static bool allows(const struct ogi_formal_port *port, struct ogi_port_type type)
{
    return port && type.form < OGI_FORM_COUNT && type.dtype > 0 && type.dtype < 32 &&
           ogi_port_types(port)->dtypes[type.form] >> type.dtype & 1;
}

/* The types of that form that the port takes, or else those of the first form that it has. */
static const char *allowed_text(const struct ogi_formal_port *port, enum ogi_type_form form,
                                char text[LIST_TEXT_SIZE])
{
    const uint32_t *dtypes = ogi_port_types(port)->dtypes;
    if (form == OGI_FORM_OTHER || !dtypes[form])
        for (form = OGI_FORM_TENSOR; form + 1 < OGI_FORM_COUNT && !dtypes[form];)
            form++;
    size_t length = 0;
    *text = '\0';
    for (og_dtype dtype = 1; dtype < 32 && length < LIST_TEXT_SIZE; dtype++) {
        char one[TYPE_TEXT_SIZE];
        const char *lead = !length ? "" : dtypes[form] >> dtype > 1 ? ", " : " or ";
        if (dtypes[form] >> dtype & 1)
            length += (size_t)snprintf(text + length, LIST_TEXT_SIZE - length, "%s%s", lead,
                                       type_text((struct ogi_port_type){form, dtype}, one));
    }
    return text;
}

struct typed_port {
    og_side side;
    size_t index;
    struct ogi_port_type type;
};

static void refuse_type(const struct inspection *inspection, struct typed_port at)
{
    const struct ogi_formal_port *port = ogi_schema_port(inspection->schema, at.side, at.index);
    const og_schema *later = ogi_schema_next(inspection->schema);
    while (later && !allows(ogi_schema_port(later, at.side, at.index), at.type))
        later = ogi_schema_next(later);
    char given[TYPE_TEXT_SIZE], allowed[LIST_TEXT_SIZE];
    COMPLAIN(inspection, OG_FAULT_TYPE, later, "has %s at %s %zu ('%s'), where it %s %s",
             type_text(at.type, given), SIDE_NAMES[at.side], at.index,
             ogi_value_name(ogi_node_value(inspection->node, at.side, at.index)),
             at.side == OG_BEFORE ? "takes" : "gives", allowed_text(port, at.type.form, allowed));
}

static void refuse_mixture(const struct inspection *inspection, struct typed_port first,
                           struct typed_port second)
{
    const og_schema *later = inspection->schema;
    while ((later = ogi_schema_next(later))) {
        const struct ogi_formal_port *a = ogi_schema_port(later, first.side, first.index);
        const struct ogi_formal_port *b = ogi_schema_port(later, second.side, second.index);
        if (allows(a, first.type) && allows(b, second.type) && a->group != b->group)
            break;
    }
    char a[TYPE_TEXT_SIZE], b[TYPE_TEXT_SIZE];
    COMPLAIN(inspection, OG_FAULT_TYPE, later,
             "has %s at %s %zu ('%s') and %s at %s %zu ('%s'), which must have one type",
             type_text(first.type, a), SIDE_NAMES[first.side], first.index,
             ogi_value_name(ogi_node_value(inspection->node, first.side, first.index)),
             type_text(second.type, b), SIDE_NAMES[second.side], second.index,
             ogi_value_name(ogi_node_value(inspection->node, second.side, second.index)));
}

/* One complaint serves a whole group, whose other ports would only repeat it. */
static void check_types(const struct inspection *inspection, const struct ogi_port_type *types)
{
    struct typed_port firsts[MOST_GROUPS] = {0};
    bool is_settled[MOST_GROUPS] = {0};
    for (og_side side = OG_BEFORE; side <= OG_AFTER; side++) {
        for (size_t i = 0; i < inspection->node->port_count[side]; i++) {
            struct typed_port at = {side, i, *types++};
            const struct ogi_formal_port *port = ogi_schema_port(inspection->schema, side, i);
            size_t group = port && port->group < MOST_GROUPS ? port->group : 0;
            if (!port || !at.type.dtype || is_settled[group] ||
                !ogi_node_value(inspection->node, side, i))
                continue;
            struct typed_port first = firsts[group];
            if (group && first.type.dtype) {
                is_settled[group] =
                    first.type.dtype != at.type.dtype || first.type.form != at.type.form;
                if (is_settled[group])
                    refuse_mixture(inspection, first, at);
            } else if (allows(port, at.type)) {
                firsts[group] = at;
            } else {
                refuse_type(inspection, at);
                is_settled[group] = group != 0;
            }
        }
    }
}

void ogi_check_conformance(const og_node *node, const og_schema *schema,
                           const struct ogi_port_type *types, ogi_complaint_fn *complain,
                           void *context)
{
    struct inspection inspection = {node, schema, complain, context};
    check_ports(&inspection, OG_BEFORE);
    check_ports(&inspection, OG_AFTER);
    check_attrs(&inspection);
    if (types)
        check_types(&inspection, types);
}
