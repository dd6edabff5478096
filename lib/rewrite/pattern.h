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
    OGI_LESS,
    OGI_AT_MOST,
    OGI_GREATER,
    OGI_AT_LEAST
};

struct ogi_condition {
    const char *name;   /* NULL for `[@node]` */
    const char *source; /* in a replacement, the label of the node to copy from */
    enum ogi_subject {
        OGI_ATTRIBUTE,
        OGI_INPUT_COUNT,
        OGI_OUTPUT_COUNT
    } subject;
    enum ogi_comparison comparison;
    struct ogi_literal *literal;
    size_t offset;
    struct ogi_condition *next;
};

struct ogi_operator_name {
    const char *domain;  /* NULL for any; "" for the default */
    const char *op_type; /* NULL for any */
    struct ogi_operator_name *next;
};

struct ogi_chain {
    struct ogi_pattern_term *first;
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
    size_t offset;
    int label; /* the one that it defines or refers to */
    int port;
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
    bool is_replacement;
    size_t fault_offset;
    struct ogi_chain *chains;
    const char **labels;
    int label_count;
    struct ogi_search_plan *plans;
};

og_status ogi_pattern_parse(struct ogi_pattern *pattern, const char *text);

/* Parse and plan. */
og_status ogi_pattern_compile(struct ogi_pattern *pattern, const char *text);

/* Fail with the line and column of byte `offset` in front of the message. */
#define ogi_pattern_fail(pattern, offset, status, ...) \
    (ogi_set_error(status, __VA_ARGS__), ogi_pattern_locate(pattern, offset), (og_status)(status))
void ogi_pattern_locate(struct ogi_pattern *pattern, size_t offset);

#endif
