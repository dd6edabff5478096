/* Which values of a model go over to half precision. A plan decides, and to_half.c edits. */
#ifndef OGI_PASSES_PRECISION_HALF_PLAN_H
#define OGI_PASSES_PRECISION_HALF_PLAN_H

#include "passes/precision/fragile.h"

enum ogi_precision {
    OGI_SINGLE,
    OGI_HALF,
    OGI_EITHER
};

struct ogi_planned_value {
    og_graph *graph;
    const char *name;
    og_node *producer;   /* NULL for an input or initializer */
    og_tensor *constant; /* its data, if that may be converted */
    og_dtype dtype;      /* before the change; OG_UNDEFINED if it is unknown or not a tensor */
    /* How it is made. EITHER, for constants and Cast, leaves that to what its readers want. */
    enum ogi_precision made;
    /* Which of its two forms has to keep the name, as a graph output does. */
    enum ogi_precision named;
    bool wanted[2];
    /* It is worked out from shapes and small constants alone. */
    bool is_bookkeeping;
    struct ogi_magnitude magnitude;
    const char *names[2]; /* of each form, once it is edited */
};

struct ogi_planned_read {
    og_node *node;
    size_t port;
    struct ogi_planned_value *value;
    enum ogi_precision precision;
};

/* A function's body suits many types. So a copy is converted for each set of them that it gets. */
struct ogi_planned_function {
    og_graph *original;
    og_graph *copy;
    struct ogi_planned_value **inputs;
    struct ogi_planned_value **outputs; /* NULL until the body is planned */
};

struct ogi_planned_call {
    og_node *node;
    struct ogi_planned_function *function;
};

struct ogi_fragile_node {
    og_node *node;
    struct ogi_verdict verdict;
};

/* Set the first two, and zero the rest. */
struct ogi_half_plan {
    og_dtype dtype;
    bool converts_all; /* fragile nodes too */

    VECTOR(struct ogi_planned_value *) values;
    VECTOR(struct ogi_planned_read) reads;
    VECTOR(struct ogi_planned_function *) functions;
    VECTOR(struct ogi_planned_call) calls;
    VECTOR(struct ogi_fragile_node) kept;
    size_t converted_nodes;
    size_t converted_ends; /* of the main graph */
    int64_t helpful_opset; /* the first at which no node is held back by its version; or 0 */
    size_t untyped_nodes;  /* left alone, as a type is not known */
    struct ogi_arena arena;
};

/* Fill a plan, in a transaction: the copies of functions are added to the model. */
og_status ogi_half_plan(struct ogi_half_plan *plan, struct ogi_run *run);
void ogi_half_plan_free(struct ogi_half_plan *plan);

#endif
