/*
 * Writing a pass: define a `const struct og_pass` in a file of its own, and list it in passes.def.
 *
 * The runner sorts the model, then works in rounds until one changes nothing. In a round it infers
 * the facts, and offers the pass each node in order, those of subgraphs before their owner. A pass
 * that does not like a node returns OG_OK. One that does makes a rewrite:
 *
 *     TRY(ogi_rewrite_begin(run, node));
 *     og_node *sum = ogi_add_node(run, "sum", "Add", INPUTS(left, right));    // unchecked
 *     ogi_replace_node(run, node, og_node_output(sum, 0));
 *     return ogi_rewrite_commit(run, "split into %d parts", 2);
 *
 * Keep the nodes in order: anchor a rewrite at the last node of its region, or move the place for
 * new nodes. Any status other than OG_OK ends the run and undoes all of it.
 */
#ifndef OGI_REWRITE_PASS_H
#define OGI_REWRITE_PASS_H

#include "ir/graph.h"
#include "ops/array.h"
#include "ops/facts.h"
#include "schema/traits.h"

#include <onnxgraph/onnxgraph.h>

struct ogi_run;

/* All but the first three fields may be left out. */
struct og_pass {
    const char *name;
    const char *summary;
    uint32_t flags;
    /* The default-domain operators that `visit_node` wants: OP_TYPES("Conv"). NULL: every node. */
    const char *const *op_types;
    /* Called in this order in a round: once; for each node; for each graph, after its nodes. */
    og_status (*visit_model)(struct ogi_run *run);
    og_status (*visit_node)(struct ogi_run *run, og_node *node);
    og_status (*visit_graph)(struct ogi_run *run, og_graph *graph);
    /* One round is all that it needs, or it would match its own result. */
    bool once;
};

#define OP_TYPES(...) ((const char *const[]){__VA_ARGS__, NULL})
/* Two arguments: a list of names and its length. */
#define INPUTS(...) (const char *const[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__}))

struct ogi_run {
    og_model *model;
    og_pass_options options; /* with the defaults filled in */
    struct ogi_facts *facts;
    struct ogi_algebra *algebra;
    /* The current pass's own notes. They last for one round, as the facts do. */
    struct ogi_map *memo;

    /* In a rewrite: where new nodes and constants go. A pass may move both. NULL: at the end. */
    og_graph *graph;
    og_node *before;

    /* The rest is the runner's. */
    const og_pass *pass;
    const char *subject;
    og_status failure;
    size_t rewrites;
    uint64_t visited;
    VECTOR(og_node *) touched;
    VECTOR(struct ogi_loose_value {
        og_graph *graph;
        const char *name;
    })
    loose;
};

/* Rewrites (rewrite.c). Between begin and commit nothing needs checking. */

/* Start a transaction about `node`, which counts as touched. New nodes go in front of it. */
og_status ogi_rewrite_begin(struct ogi_run *run, og_node *node);
/* The same for a rewrite that is about a value or, with "", a whole graph. */
og_status ogi_rewrite_begin_in(struct ogi_run *run, og_graph *graph, const char *subject);
/*
 * Call this before editing or removing any other node, and on one made by other means than
 * ogi_add_node(), producers first. The commit infers touched nodes again, drops value_info that no
 * longer holds, and removes whatever they used to read if nothing needs it now.
 */
void ogi_rewrite_touch(struct ogi_run *run, og_node *node);
/* Have the commit remove what defines this value too, if nothing needs it by then. */
void ogi_rewrite_loosen(struct ogi_run *run, og_graph *graph, const char *value);
/* Make the commit fail, if `status` is a failure that is not an edit's. */
void ogi_rewrite_check(struct ogi_run *run, og_status status);
/* Keep the edits and report them; or undo them and give the first failure. */
og_status ogi_rewrite_commit(struct ogi_run *run, const char *format, ...) OGI_PRINTF(2, 3);
/* Undo the edits and report nothing. Returns what ogi_rewrite_check() was told. */
og_status ogi_rewrite_abandon(struct ogi_run *run);

/* A node `<subject>_<label>` with one new output. */
og_node *ogi_add_node(struct ogi_run *run, const char *label, const char *op_type,
                      const char *const *inputs, size_t input_count);
/* The same, called `name`. */
og_node *ogi_add_node_as(struct ogi_run *run, const char *name, const char *op_type,
                         const char *const *inputs, size_t input_count);
/* The name of a new constant `<subject>_<label>`: any array, or a list of int64. */
const char *ogi_add_array(struct ogi_run *run, const char *label, const struct ogi_array *array);
const char *ogi_add_ints(struct ogi_run *run, const char *label, const int64_t *values,
                         size_t count);
/* Set an input, adding omitted ones in front of it if need be. */
void ogi_set_input(og_node *node, size_t index, const char *value);
/* Replace all the inputs. */
void ogi_set_inputs(og_node *node, const char *const *values, size_t count);
/* Drop the inputs from `count` on. */
void ogi_keep_inputs(og_node *node, size_t count);
/* Make the node another operator with no attributes and its first `input_count` inputs. */
void ogi_recast_node(og_node *node, const char *op_type, size_t input_count);
/* Remove a node, so that every use of its output 0 gets `value`; see og_graph_replace_value(). */
void ogi_replace_node(struct ogi_run *run, og_node *node, const char *value);
/* Define `name`, whose producer has been removed, as a constant. */
void ogi_put_constant(struct ogi_run *run, const char *name, const struct ogi_array *array);
/* The same for an initializer that was just added under that name, and may have got a suffix. */
void ogi_adopt_constant(struct ogi_run *run, const char *name, og_tensor *tensor);
/* Whether it would then be an initializer rather than a Constant node. */
bool ogi_takes_initializer(og_graph *graph, const char *value);
/* Remove a node, and define each of its outputs that is used as that constant. */
void ogi_fold_node(struct ogi_run *run, og_node *node, const struct ogi_array *outputs);

/* A whole rewrite: ogi_replace_node(), if that saves a node. The operator starts the message. */
og_status ogi_forward(struct ogi_run *run, og_node *node, const char *value, const char *message);

/* Questions (query.c). None edits, and a NULL node gives NULL or false. */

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
/* The producer of an input, if it is this operator (NULL: any) and in the same graph. */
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
/* In a rewrite: give a Slice, whose input 0 is wired, these operands as its opset wants them. */
void ogi_set_slice(struct ogi_run *run, og_node *node, const struct ogi_slice *slice);

/* Whether a constant has elements, all equal to `value`. It stops reading at the first other. */
og_status ogi_is_filled_with(const og_tensor *tensor, double value, bool *answer);
/* Whether two dense numeric tensors have the same type, shape and bytes. */
og_status ogi_same_tensor(const og_tensor *a, const og_tensor *b, bool *same);
/* Mix a tensor's type, shape and first `limit` bytes into `*hash`. */
og_status ogi_hash_tensor(const og_tensor *tensor, uint64_t limit, uint64_t *hash);

/* A whole rewrite: take from a Concat the operands that are empty along its axis, but for one. */
og_status ogi_drop_empty_operands(struct ogi_run *run, og_node *concat);

/* A whole rewrite: replace the node by an equal one that this pass offered earlier in the round. */
og_status ogi_merge_with_twin(struct ogi_run *run, og_node *node);

#endif
