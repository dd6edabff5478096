/* The main graph as a run sees it: its nodes in order, with what each costs, reads and writes. */
#ifndef OGI_ANALYSIS_LEDGER_H
#define OGI_ANALYSIS_LEDGER_H

#include "ir/value.h"
#include "ops/facts.h"

struct ogi_ledger_value {
    const struct ogi_value *value;
    struct ogi_ledger_node *producer; /* NULL for an input or initializer */
    size_t index;
    ogi_dim bytes;        /* while the model runs; 0 for a constant */
    ogi_dim stored_bytes; /* of its initializer or Constant */
    bool is_constant;     /* it is stored, or computed from what is */
};

struct ogi_ledger_node {
    og_node *node;
    size_t index;
    ogi_dim macs;
    ogi_dim
        inner_bytes;   /* stored in its attributes, its subgraphs or a function first called here */
    const char *doubt; /* why `macs` may be unknown, if not for a shape; else NULL */
    bool is_constant;
    /* Indexed by og_side: what it needs, through its subgraphs too, and what it gives. */
    struct ogi_ledger_value **values[2];
    size_t value_count[2];
};

/* Zero it to start. */
struct ogi_ledger {
    og_graph *graph;
    struct ogi_facts *facts;
    struct ogi_algebra *algebra;
    VECTOR(struct ogi_ledger_node *) nodes; /* in topological order, as near the list's as may be */
    VECTOR(struct ogi_ledger_value *) values;
    struct ogi_map by_address;
    struct ogi_arena arena;
};

/* An input's dimension that has no name is called `input[axis]`. Free it even after a failure. */
og_status ogi_ledger_fill(struct ogi_ledger *ledger, og_model *model);
void ogi_ledger_free(struct ogi_ledger *ledger);

/* NULL for a value that is no input, and that no node reads or writes. */
struct ogi_ledger_value *ogi_ledger_find(const struct ogi_ledger *ledger,
                                         const struct ogi_value *value);

#endif
