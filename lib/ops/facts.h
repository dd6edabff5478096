/*
 * What inference knows about each value of a model, kept beside the model, which it never edits.
 *
 * Facts hold for every run that succeeds, on three assumptions: input dimensions with the same
 * symbol are equal, a symbolic size fits in 32 bits, and a symbolic entry of a Reshape's target is
 * not a 0 that stands for another size.
 * Facts about a Loop or Scan body hold in every iteration.
 */
#ifndef OGI_OPS_FACTS_H
#define OGI_OPS_FACTS_H

#include "ir/dtype.h"
#include "ops/dim.h"

#include <onnxgraph/shapes.h>
#include <onnxgraph/type.h>

enum {
    OGI_MAX_FOLLOWED = 64 /* the elements of a larger tensor are not followed */
};

/* It never changes, and lives as long as its table. */
struct ogi_fact {
    og_type_kind kind;
    og_dtype dtype; /* of a tensor, or of a map's keys; OG_UNDEFINED if unknown */
    int rank;       /* -1 if unknown, or not a tensor */
    int length;     /* of a sequence; -1 if unknown */
    /* One that nothing is known of has a symbol to itself, but is unknown in an `element`. */
    const ogi_dim *dims;
    const struct ogi_fact *element;      /* holds for all that a sequence, optional or map holds */
    const struct ogi_fact *const *items; /* for each item of a short sequence; may be NULL */
    /* Read these two through ogi_fact_elements(). */
    const og_tensor *constant;
    const ogi_dim *elements;
};

struct ogi_facts;

enum {
    /* For ogi_facts_infer(): each declared axis has a symbol to itself, whatever its name. */
    OGI_INFER_SYMBOLS_APART = 1 << 20
};

/*
 * Infer the main graph and its subgraphs.
 *
 * `flags` are OG_INFER_LENIENT and OG_INFER_REFRESH; a rewrite wants both. Free `*facts`, which is
 * NULL on failure, before the model.
 */
og_status ogi_facts_infer(og_model *model, uint32_t flags, struct ogi_facts **facts);
/* NULL does nothing. */
void ogi_facts_free(struct ogi_facts *facts);

/* Add what holds in a function's body whoever calls it. */
og_status ogi_facts_infer_function(struct ogi_facts *facts, og_graph *function);
/* Add what holds in each body, given the types and shapes that all its calls agree on. */
og_status ogi_facts_infer_functions(struct ogi_facts *facts);

/*
 * Infer a new or edited node, and its subgraphs, from the facts of its inputs. Constant inputs are
 * looked at afresh. Readers keep their facts, which is right if the outputs kept their values.
 */
og_status ogi_facts_infer_node(struct ogi_facts *facts, og_node *node);

/* Give a value that `graph` defines a fact of this table that the caller knows to hold. */
void ogi_facts_assume(struct ogi_facts *facts, og_graph *graph, const char *value,
                      const struct ogi_fact *fact);

/* Facts go by name: drop the one of a name whose value changed, or whose edit was rolled back. */
void ogi_facts_forget(struct ogi_facts *facts, og_graph *graph, const char *value);

/*
 * The fact of a value as `graph` sees it, outer values and constants added since included. Never
 * NULL: for "", an unknown name, or when memory runs out, it is a fact that knows nothing.
 */
const struct ogi_fact *ogi_facts_get(struct ogi_facts *facts, og_graph *graph, const char *value);
/* The same for a port of a node, which need not exist. */
const struct ogi_fact *ogi_facts_input(struct ogi_facts *facts, const og_node *node, size_t index);
const struct ogi_fact *ogi_facts_output(struct ogi_facts *facts, const og_node *node, size_t index);

/* For arithmetic on this table's dims. */
struct ogi_algebra *ogi_facts_algebra(struct ogi_facts *facts);
/* OG_ERROR_MEMORY if a look-up or arithmetic has answered "unknown" for lack of memory. */
og_status ogi_facts_status(const struct ogi_facts *facts);

/*
 * The elements of a small integer, bool or float tensor in row-major order, or NULL if they are not
 * followed. Any of them may be unknown. `count` may be NULL.
 */
const ogi_dim *ogi_fact_elements(struct ogi_facts *facts, const struct ogi_fact *fact,
                                 size_t *count);
/* Whether it is a small integer or bool tensor whose elements are all numbers; then get them. */
bool ogi_fact_ints(struct ogi_facts *facts, const struct ogi_fact *fact,
                   int64_t values[OGI_MAX_FOLLOWED], size_t *count);
/* Whether rank and dimensions are all numbers; then get them. `dims` may be NULL. */
bool ogi_fact_static_shape(const struct ogi_fact *fact, int64_t dims[OGI_MAX_RANK]);
/* Whether two tensors are proven to have the same shape. */
bool ogi_fact_same_shape(const struct ogi_fact *a, const struct ogi_fact *b);

/* Put what the fact knows into a type of any model. The type keeps what does not contradict it. */
og_status ogi_fact_write(struct ogi_facts *facts, const struct ogi_fact *fact, og_type *type);
/* The same for an input or output, whose own symbols stay. */
og_status ogi_fact_write_interface(struct ogi_facts *facts, const struct ogi_fact *fact,
                                   og_type *type);
/* Whether the element type is known, without which a declaration is not valid. */
bool ogi_fact_is_typed(const struct ogi_fact *fact);

#endif
