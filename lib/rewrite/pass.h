/*
 * Writing a pass: define a `const struct og_pass` in a file of its own, and list it in passes.def.
 *
 * The runner sorts the model, then works in rounds until one changes nothing. In a round it infers
 * the facts, and offers the pass each node in order, those of subgraphs before their owner.
 *
 * Most passes are a list of rules; see rule.h. Plain C is for what a pattern cannot say. It returns
 * OG_OK for a node that it does not like, through ogi_decline() if a user might ask why, or else
 * makes a rewrite with the builder:
 *
 *     TRY(ogi_rewrite_begin(run, node));
 *     const char *sum = ogi_build(run, "sum", "Add", ARGS(VALUE(a), VALUE(b)));
 *     ogi_put_results(run, node, &sum, 1);
 *     return ogi_rewrite_commit(run, "split into %d parts", 2);
 *
 * Keep the nodes in order: anchor a rewrite at the last node of its region, or move the place for
 * new nodes. Any status other than OG_OK ends the run and undoes all of it.
 */
#ifndef OGI_REWRITE_PASS_H
#define OGI_REWRITE_PASS_H

#include "ir/graph.h"
#include "rewrite/builder.h"
#include "rewrite/query.h"
#include "schema/traits.h"
#include "weights/array.h"

#include <onnxgraph/onnxgraph.h>

struct ogi_rule;
struct ogi_compiled_rule;

/* Passes that share an option declare it alike. */
struct ogi_option {
    const char *name;
    og_option_kind kind;
    const char *summary;
};

/* All but the first four fields may be left out. */
struct og_pass {
    const char *name;
    const char *summary;
    uint32_t flags;
    const char *group;
    const struct ogi_option *options; /* ends with {0} */
    /* The default-domain operators that `visit_node` wants: OP_TYPES("Conv"). NULL: every node. */
    const char *const *op_types;
    /* Used in this order in a round: once; both for each node; for each graph, after its nodes. */
    og_status (*visit_model)(struct ogi_run *run);
    const struct ogi_rule *rules; /* ends with {0} */
    og_status (*visit_node)(struct ogi_run *run, og_node *node);
    og_status (*visit_graph)(struct ogi_run *run, og_graph *graph);
    /* One round is all that it needs, or it would match its own result. */
    bool once;
    /* It sees function bodies too, but for the nodes there that refer to the caller's attributes.
     */
    bool enters_functions;
    /* It is one of those that `optimize` has always run unasked. No new pass joins them. */
    bool runs_by_default;
    /* Its facts trust value_info, which types the results of unknown operators. */
    bool believes_declarations;
    /* Its rules are a user's: a refusal is a failure, and none replaces its own result. */
    bool insists;
    /* Knowing less of the sizes, it would write more nodes, so it waits for the shared symbols. */
    bool wants_shared_symbols;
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

    /* Memory that lasts until the next node. */
    struct ogi_arena scratch;
    /* Of the latest rewrite, from ogi_refuse() until the next begin. */
    bool is_refused;
    struct ogi_refusal {
        int64_t needed_opset;
        char message[OGI_MESSAGE_SIZE];
    } refusal;
    size_t rewrites;

    /* The rest is the runner's. An edit outside any pass has a run with only the model in it. */
    const og_pass *pass;
    const char *subject;
    bool is_rewriting;
    og_status failure;          /* of the rewrite */
    og_status lapse;            /* of a call that cannot return one; it ends the run */
    bool has_relied_on_symbols; /* that several inputs share */
    uint64_t visited;
    VECTOR(og_node *) touched;
    VECTOR(struct ogi_built_node {
        og_node *node;
        bool has_own_name;
    })
    built;
    VECTOR(struct ogi_loose_value {
        og_graph *graph;
        const char *name;
    })
    loose;
    /* For og_match_replace(): any node may be built, and only these go, but never the heir. */
    bool is_lenient;
    const og_match *confines;
    const og_node *heir;

    struct ogi_search *search, *inner_search;
    struct ogi_map texts;
    struct ogi_compiled_text *first_text;
    struct ogi_map ancestries;
    struct ogi_map settings;
    struct ogi_setting *first_setting;
    struct ogi_map declines;
    VECTOR(struct ogi_decline *) decline_order;
};

/* Jobs (run.c): a public call that runs passes is one. */

typedef og_status ogi_job_fn(struct ogi_run *run, const void *context);
/* Read the options, and run the job whole or not at all, or dry. `rewrites` may be NULL. */
og_status ogi_run_job(og_model *model, const og_pass_options *options, ogi_job_fn *job,
                      const void *context, size_t *rewrites);
/* For a job: run those of the passes that are not skipped, in shared rounds, until none has work.
 */
og_status ogi_run_team(struct ogi_run *run, const og_pass *const *passes, size_t count);
/* The same with all passes that have any of these OG_PASS_* flags, or are in this group (or NULL).
 */
og_status ogi_run_all(struct ogi_run *run, uint32_t flags, const char *group);
/* The same with one pass, which gets these rules. */
og_status ogi_run_rules(struct ogi_run *run, const og_pass *pass,
                        const struct ogi_compiled_rule *rules, size_t count);
/* Free what a run holds. */
void ogi_run_release(struct ogi_run *run);

/* Options (settings.c). A pass asks for those that it declares, whose values have been checked. */

bool ogi_option_flag(const struct ogi_run *run, const char *name);
int64_t ogi_option_integer(const struct ogi_run *run, const char *name, int64_t fallback);
double ogi_option_real(const struct ogi_run *run, const char *name, double fallback);
/* NULL if it is not set. */
const char *ogi_option_text(const struct ogi_run *run, const char *name);
const char *const *ogi_option_texts(const struct ogi_run *run, const char *name, size_t *count);
/* For a job: set an option as the caller might have. `value` is copied; NULL sets a flag. */
og_status ogi_set_option(struct ogi_run *run, const char *name, const char *value);
og_status ogi_set_integer_option(struct ogi_run *run, const char *name, int64_t value);

/* Notes (notes.c). */

/* Tell the caller at once. `subject` is as for a report. */
void ogi_note(struct ogi_run *run, og_note_kind kind, const char *subject, const char *format, ...)
    OGI_PRINTF(4, 5);
/* Say why the node is left alone, which the caller hears if it still is at the end. Gives OG_OK. */
og_status ogi_decline(struct ogi_run *run, const og_node *node, const char *format, ...)
    OGI_PRINTF(3, 4);
void ogi_decline_with(struct ogi_run *run, const og_node *node, const char *format,
                      va_list arguments) OGI_PRINTF(3, 0);
/* Whether anyone hears such reasons, for a pass that would have to work to find one. */
bool ogi_is_explaining(const struct ogi_run *run);

/* Of one pass's reasons for one node, the caller hears the first of those that got furthest. */
enum ogi_nearness {
    OGI_NEAR_MATCH,
    OGI_FAILED_CHECK,
    OGI_REFUSED
};

void ogi_note_decline(struct ogi_run *run, const og_node *node, enum ogi_nearness reach,
                      int64_t needed_opset, const char *format, ...) OGI_PRINTF(5, 6);

/* Rewrites (rewrite.c). Between begin and commit nothing needs checking. */

/* Start a transaction about `node`, which counts as touched. New nodes go in front of it. */
og_status ogi_rewrite_begin(struct ogi_run *run, og_node *node);
/* The same for a rewrite that is about a value or, with "", a whole graph. */
og_status ogi_rewrite_begin_in(struct ogi_run *run, og_graph *graph, const char *subject);
/*
 * Call this before editing or removing any other node, and on one made by other means than
 * the builder, producers first. The commit infers touched nodes again, drops value_info that no
 * longer holds, and removes whatever they used to read if nothing needs it now.
 */
void ogi_rewrite_touch(struct ogi_run *run, og_node *node);
/* Have the commit remove what defines this value too, if nothing needs it by then. */
void ogi_rewrite_loosen(struct ogi_run *run, og_graph *graph, const char *value);
/* Make the commit fail, if `status` is a failure that is not an edit's. */
void ogi_rewrite_check(struct ogi_run *run, og_status status);
/*
 * Make the commit undo the rewrite and decline its node. `needed_opset` is the first that would
 * allow it, 0 if none would, or OGI_NO_WAY if even a user's rule should pass over the node.
 */
void ogi_refuse(struct ogi_run *run, int64_t needed_opset, const char *format, ...)
    OGI_PRINTF(3, 4);
enum {
    OGI_NO_WAY = -1
};
/* Whether there has been neither a failure nor a refusal. */
static inline bool ogi_rewrite_is_sound(const struct ogi_run *run)
{
    return run->failure == OG_OK && !run->is_refused;
}
/* Keep the edits and report them; or undo them, and give the first failure or else decline. */
og_status ogi_rewrite_commit(struct ogi_run *run, const char *format, ...) OGI_PRINTF(2, 3);
/* Undo the edits and report nothing. Returns what ogi_rewrite_check() was told. */
og_status ogi_rewrite_abandon(struct ogi_run *run);

/* The name of a new constant `<subject>_<label>`: any array, or a list of int64. */
const char *ogi_add_array(struct ogi_run *run, const char *label, const struct ogi_array *array);
const char *ogi_add_ints(struct ogi_run *run, const char *label, const int64_t *values,
                         size_t count);
/* The same for a copy of a tensor of any model. */
const char *ogi_add_tensor(struct ogi_run *run, const char *label, const og_tensor *tensor);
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

/* A whole rewrite: take from a Concat the operands that are empty along its axis, but for one. */
og_status ogi_drop_empty_operands(struct ogi_run *run, og_node *concat);

/* A whole rewrite: replace the node by an equal one that this pass offered earlier in the round. */
og_status ogi_merge_with_twin(struct ogi_run *run, og_node *node);

#endif
