/* What passes ask about a node and its neighbours. None edits, and a NULL node gives NULL or false.
 */
#ifndef OGI_REWRITE_QUERY_H
#define OGI_REWRITE_QUERY_H

#include "ops/facts.h"

#include <onnxgraph/onnxgraph.h>

struct ogi_run;

enum {
    OGI_VALUE_NEEDED = OG_VALUE_READ | OG_VALUE_OUTPUT | OG_VALUE_ANNOTATED
};

/* Whether the text is in a list that ends with NULL. */
bool ogi_is_one_of(const char *text, const char *const *list);
/* Whether the node is one of these operators of the default domain. */
bool ogi_node_is_one_of(const og_node *node, const char *const *op_types);
/* The version of the default domain in force at the node. */
int64_t ogi_node_opset(const og_node *node);
/* Whether the input is there and not omitted. */
bool ogi_has_input(const og_node *node, size_t index);
/* Whether a node, a graph output or an annotation needs the value. False for NULL and "". */
bool ogi_is_used(og_graph *graph, const char *value);
/* Whether none of its outputs is used. */
bool ogi_is_unused(const og_node *node);
/* Whether no output but the first is used. */
bool ogi_only_first_output_used(const og_node *node);
/* Whether ogi_replace_node() can do without an Identity, and no annotation is in its way. */
bool ogi_can_replace(const og_node *node, const char *value);
bool ogi_can_replace_value(og_graph *graph, const char *from, const char *to);
/* Whether exactly one node needs the value, and no graph output or annotation does. */
bool ogi_has_one_user(og_graph *graph, const char *value);
/* Whether it is an initializer of this graph that callers cannot override. */
bool ogi_is_removable_initializer(og_graph *graph, const char *value);
/* Whether the node has input 0, and all its inputs are constants. */
bool ogi_reads_only_constants(const og_node *node);
/* Whether, besides, there is an evaluator for it. */
bool ogi_can_evaluate(const og_node *node);
/* The producer of an input, if it is this operator (NULL: any) and in the same graph. This call
 * and the next two give no node that takes an attribute from a function's caller. */
og_node *ogi_producer(const og_node *node, size_t index, const char *op_type);
/* The same, if also nothing but `node` needs that value, not even a graph output. */
og_node *ogi_sole_producer(const og_node *node, size_t index, const char *op_type);
/* The only user of output 0, if it is this operator (NULL: any). */
og_node *ogi_sole_reader(const og_node *node, const char *op_type);

/* A short list of integers. */
struct ogi_ints {
    size_t count;
    int64_t at[OGI_MAX_FOLLOWED];
};

/* The list in the attribute `name` (may be NULL), or else at an input whose elements are known.
 * False if it is not known; an absent one is known, and empty. */
bool ogi_get_ints(struct ogi_run *run, const og_node *node, const char *name, size_t index,
                  struct ogi_ints *list);
/* Whether every entry is `value`. */
bool ogi_ints_are(const struct ogi_ints *list, int64_t value);
/* Whether the entries are 0, 1, 2 and so on. */
bool ogi_ints_count_up(const struct ogi_ints *list);
/* Make axes count from the front. False if one is out of range or repeated, or is negative while
 * `rank` is unknown (-1). */
bool ogi_normalize_axes(int64_t *axes, size_t count, int rank);
/* The checked permutation of a Transpose, the default one included. */
bool ogi_get_perm(struct ogi_run *run, const og_node *transpose, struct ogi_ints *perm);

/* The operands of a Slice of any opset, with defaults filled in and axes normalized. */
struct ogi_slice {
    struct ogi_ints starts, ends, axes, steps;
};

bool ogi_get_slice(struct ogi_run *run, const og_node *node, struct ogi_slice *slice);

/* Whether a constant has elements, all equal to `value`. It stops reading at the first other. */
og_status ogi_is_filled_with(const og_tensor *tensor, double value, bool *answer);
/* Whether two dense numeric tensors have the same type, shape and bytes. */
og_status ogi_same_tensor(const og_tensor *a, const og_tensor *b, bool *same);
/* Mix a tensor's type, shape and first `limit` bytes into `*hash`. */
og_status ogi_hash_tensor(const og_tensor *tensor, uint64_t limit, uint64_t *hash);

#endif
