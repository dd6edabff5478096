/*
 * A pattern on its way from text to search. pattern_parse.c gives its syntax tree. pattern_plan.c
 * spells out each variant that `?` and `or` allow, as a small graph of nodes and values whose edges
 * are in the order in which match.c follows them.
 */
#ifndef OGI_REWRITE_PATTERN_H
#define OGI_REWRITE_PATTERN_H

#include "base/arena.h"

enum {
    OGI_PATTERN_TERMS = 256,
    /* A term is a vertex, and takes at most one more and two edges to reach what follows it. */
    OGI_PATTERN_VERTICES = 2 * OGI_PATTERN_TERMS,
    OGI_PATTERN_STEPS = 2 * OGI_PATTERN_TERMS,
    OGI_PATTERN_DEPTH = 32,
    OGI_PATTERN_VARIANTS = 256,
    OGI_NO_INDEX = -1
};

struct ogi_scalar {
    const char *text; /* NULL for a number */
    double real;
    int64_t integer;
    bool is_integer;
    bool is_approximate;
    bool is_any; /* `_` in a shape */
};

/* What a constant or an attribute is compared with, or made from. */
struct ogi_literal {
    struct ogi_scalar *items;
    size_t count;
    bool is_list;
    bool is_none;
    struct ogi_literal *next; /* an alternative */
};

enum ogi_comparison {
    OGI_PRESENT,
    OGI_EQUAL,
    OGI_UNEQUAL,
    OGI_IS,
    OGI_IS_NOT,
    OGI_LESS,
    OGI_AT_MOST,
    OGI_GREATER,
    OGI_AT_LEAST
};

enum ogi_subject {
    OGI_ATTRIBUTE,
    OGI_INPUT_COUNT,
    OGI_OUTPUT_COUNT,
    OGI_NODE_NAME,
    OGI_NODE_OPSET,
    /* These speak of a value, or of a node's output. */
    OGI_DTYPE,
    OGI_RANK,
    OGI_SIZE,
    OGI_VALUE_SHAPE,
    OGI_DIMENSION
};

/* An attribute, or what a word after `#` names. */
struct ogi_property {
    enum ogi_subject subject;
    const char *name; /* of an attribute; NULL where no property is written */
    int64_t axis;
};

static inline bool ogi_is_property(const struct ogi_property *property)
{
    return property->name || property->subject != OGI_ATTRIBUTE;
}

struct ogi_condition {
    struct ogi_property property; /* none in `[@node]` */
    enum ogi_comparison comparison;
    struct ogi_literal *literal;
    /* In a replacement: the label to copy from, and what of it. */
    const char *source;
    struct ogi_property source_property;
    size_t offset, end;
    struct ogi_condition *next;
};

struct ogi_operator_name {
    const char *domain;  /* NULL for any; "" for the default */
    const char *op_type; /* NULL for any */
    size_t offset;
    struct ogi_operator_name *next;
};

struct ogi_chain {
    struct ogi_pattern_term *first;
    bool is_result; /* in a replacement; the others only define labels */
    struct ogi_chain *next;
};

enum ogi_term_kind {
    OGI_TERM_NODE,
    OGI_TERM_VALUE,
    OGI_TERM_CONSTANT,
    OGI_TERM_INPUT,
    OGI_TERM_OUTPUT,
    OGI_TERM_NONE,
    OGI_TERM_REFERENCE,
    OGI_TERM_GROUP
};

struct ogi_pattern_term {
    enum ogi_term_kind kind;
    size_t offset, end;
    int label; /* the one that it defines or refers to */
    int port;
    struct ogi_property property; /* of a reference in a replacement */
    bool is_optional;
    bool is_private; /* `!` */
    bool has_operands;
    bool has_more_operands;
    bool has_any_order;
    struct ogi_operator_name *operators;
    struct ogi_condition *conditions;
    struct ogi_literal *literal;
    struct ogi_chain *chains; /* a node's operands, or a group's alternatives */
    struct ogi_pattern_term *next;

    /* The planner's notes on the variant in hand. */
    int choice;
    int vertex;
};

struct ogi_vertex {
    const struct ogi_pattern_term *term; /* NULL for the value between two nodes */
    bool is_node;
    int same_as;    /* the vertex that stands for it: itself, unless a chain joins two values */
    int next_alias; /* the next vertex that it stands for */
    int operand_count;
    int reader_count;
    int first_step; /* of those that reach a new vertex from this one */
};

/* An edge between a node and a value, and the way in which the search crosses it. */
struct ogi_step {
    int node;
    int value;
    int port; /* OGI_NO_INDEX for any */
    bool is_output;
    bool is_operand;
    enum ogi_direction {
        OGI_TO_VALUE,
        OGI_TO_NODE,
        OGI_CLOSING /* both ends are bound already */
    } direction;
    int next_sibling;
};

struct ogi_omission {
    int node;
    int port;
};

struct ogi_search_plan {
    struct ogi_vertex *vertices;
    struct ogi_step *steps;
    struct ogi_omission *omissions;
    int *labelled; /* the vertex of each label */
    int vertex_count;
    int step_count;
    int omission_count;
    int root;
    struct ogi_search_plan *next;
};

/* Zero it to start, and free its arena to end. */
struct ogi_pattern {
    struct ogi_arena arena;
    const char *text;
    const char *origin; /* where a text of rules came from; NULL for a lone pattern */
    bool is_replacement;
    size_t fault_offset;
    struct ogi_chain *chains;
    const char **labels;
    int label_count;
    struct ogi_search_plan *plans;
};

og_status ogi_pattern_parse(struct ogi_pattern *pattern, const char *text);

/* Parse one side of a rule in `pattern->text`, from `*offset`, and move that to the next token. */
og_status ogi_pattern_parse_side(struct ogi_pattern *pattern, size_t *offset);
og_status ogi_pattern_plan(struct ogi_pattern *pattern);
/* Parse and plan. */
og_status ogi_pattern_compile(struct ogi_pattern *pattern, const char *text);

/* Fail with the line and column of byte `offset` in front of the message. */
#define ogi_pattern_fail(pattern, offset, status, ...) \
    (ogi_set_error(status, __VA_ARGS__), ogi_pattern_locate(pattern, offset), (og_status)(status))
void ogi_pattern_locate(struct ogi_pattern *pattern, size_t offset);
/* Count the lines and columns, from 1, that lead from `from` up to `to`. */
void ogi_count_lines(const char *from, const char *to, size_t *line, size_t *column);

/* Visit each term, those of operands and groups first, until one visit fails. */
typedef og_status ogi_term_fn(void *context, const struct ogi_pattern_term *term);
og_status ogi_visit_terms(const struct ogi_chain *chains, ogi_term_fn *visit, void *context);
/* The index of a label in a list of them, or OGI_NO_INDEX. */
int ogi_find_label(const char *const *labels, size_t count, const char *label);

/* Word the pattern's first name that looks misspelt, or give "". `model` may be NULL. */
og_status ogi_pattern_hint(const struct ogi_pattern *pattern, og_model *model,
                           char hint[OGI_MESSAGE_SIZE]);

#endif
