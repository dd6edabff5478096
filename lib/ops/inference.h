/* The inside of a table of facts, shared by the walk over the graphs and the rules that nest. */
#ifndef OGI_OPS_INFERENCE_H
#define OGI_OPS_INFERENCE_H

#include "base/table.h"
#include "ops/facts.h"

#include <onnxgraph/onnxgraph.h>

/* One call of a function. */
struct ogi_frame {
    const og_node *caller;
    const og_graph *function;
    const struct ogi_frame *outer;
};

struct ogi_inference;

/* Sees each node once it is inferred: those of a body before their owner, and maybe repeatedly. */
typedef og_status ogi_observer_fn(void *context, struct ogi_inference *call);

/* The values of one graph. */
struct ogi_scope {
    og_graph *graph;
    struct ogi_scope *outer;
    const struct ogi_frame *frame; /* NULL unless the scope lasts for one call only */
    struct ogi_table values;
    int64_t opset;
    bool in_function;
    struct ogi_scope *next; /* of those that the table keeps */
};

struct ogi_facts {
    og_model *model;
    uint32_t flags;
    struct ogi_algebra algebra; /* its arena and `failed` serve the facts too */
    struct ogi_map scopes;
    struct ogi_scope *first_scope;
    uint64_t seed;
    og_model *scratch; /* owns the types that a caller's rule sees */
    int depth;
    int conditional;           /* above 0 where not every run gets to */
    int repeating;             /* above 0 in a function, or in a further pass over a body */
    int64_t credit;            /* for repeated work, which nesting could make exponential */
    struct ogi_map objections; /* of an audit: each node's list, by its address */
    ogi_observer_fn *observer;
    void *observer_context;
};

/* One node, as its rule sees it. */
struct ogi_inference {
    struct ogi_facts *facts;
    struct ogi_algebra *algebra;
    struct ogi_scope *scope;
    const og_node *node;
    int64_t opset;
    size_t input_count;
    size_t output_count;
    const struct ogi_fact **inputs;  /* NULL for an omitted one */
    const struct ogi_fact **outputs; /* one left NULL is a tensor of unknown rank */
    /* The outputs' element types, at first that of input 0. The last also serves any further. */
    og_dtype dtypes[4];
    og_status status;
    bool contradicted;
    struct ogi_objection *objections; /* of an audit, so far */
    /* For a follower: the output, and its elements to fill in, which start unknown. */
    size_t followed;
    size_t element_count;
    ogi_dim *elements;
};

enum {
    OGI_FACT_TEXT_SIZE = 240
};

extern const struct ogi_fact ogi_nothing_known;

/* ogi_facts_infer(), with an observer. */
og_status ogi_facts_observe(og_model *model, uint32_t flags, ogi_observer_fn *observer,
                            void *context, struct ogi_facts **facts);

/* Making facts. For lack of memory these give ogi_nothing_known, and the table remembers it. */

void *ogi_facts_allocate(struct ogi_facts *facts, size_t count, size_t item_size);
const struct ogi_fact *ogi_fact_new(struct ogi_facts *facts, struct ogi_fact contents);
/* Copies `dims`. */
const struct ogi_fact *ogi_fact_tensor(struct ogi_facts *facts, og_dtype dtype, const ogi_dim *dims,
                                       int rank);
const struct ogi_fact *ogi_fact_container(struct ogi_facts *facts, og_type_kind kind,
                                          const struct ogi_fact *element, int length);
const struct ogi_fact *ogi_fact_of_tensor(struct ogi_facts *facts, const og_tensor *tensor,
                                          bool constant);
const struct ogi_fact *ogi_fact_of_type(struct ogi_facts *facts, const og_type *type);
/* The same without its elements. */
const struct ogi_fact *ogi_fact_type_only(struct ogi_facts *facts, const struct ogi_fact *fact);
/* The same without any shape. */
const struct ogi_fact *ogi_fact_shapeless(struct ogi_facts *facts, const struct ogi_fact *fact);
/* What holds for both, with unknown dims where they part. It is `a` itself if that covers `b`. */
const struct ogi_fact *ogi_fact_join(struct ogi_facts *facts, const struct ogi_fact *a,
                                     const struct ogi_fact *b);
/* The fact of one particular value: each unknown dim becomes a symbol of its own. */
const struct ogi_fact *ogi_fact_instance(struct ogi_facts *facts, const struct ogi_fact *fact);
/* The fact with its gaps filled from a declaration, or NULL if they contradict each other. */
const struct ogi_fact *ogi_fact_refine(struct ogi_facts *facts, const struct ogi_fact *fact,
                                       const og_type *declared);

/* Whether it is a tensor small enough to follow; then get its number of elements. */
bool ogi_fact_is_small(const struct ogi_fact *fact, size_t *count);
/* Such as "float[batch,3]". Returns `text`. */
const char *ogi_fact_describe(struct ogi_facts *facts, const struct ogi_fact *fact,
                              char text[OGI_FACT_TEXT_SIZE]);

/*
 * Infer a subgraph of the node. `inputs` has a fact for each of its inputs, or is NULL to believe
 * their declarations. The first `output_count` results go to `outputs`.
 */
void ogi_infer_subgraph(struct ogi_inference *call, og_graph *graph,
                        const struct ogi_fact *const *inputs, const struct ogi_fact **outputs,
                        size_t output_count);

/* Keep the facts of a function's body, from those of its inputs, of which any may be NULL. */
og_status ogi_infer_body(struct ogi_facts *facts, og_graph *function,
                         const struct ogi_fact *const *inputs, size_t input_count);

/* Infer all its subgraphs from their own declarations. */
void ogi_infer_declared_subgraphs(struct ogi_inference *call);

/* Run the rule that the caller gave for this operator; false if there is none. */
bool ogi_infer_by_custom_rule(struct ogi_inference *call);

#endif
