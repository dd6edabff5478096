/*
 * Passes: rewrites of a whole model that are listed and run by name.
 *
 * A pass works in subgraphs too, keeps the names, order and types of the model's inputs and
 * outputs, and leaves alone whatever it is not sure of. All but the accelerator rules reach into
 * function bodies. A run happens whole or not at all. docs/passes.md shows what each
 * pass does.
 */
#ifndef ONNXGRAPH_PASSES_H
#define ONNXGRAPH_PASSES_H

#include <onnxgraph/common.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A built-in pass. The handle and its strings are static. */
typedef struct og_pass og_pass;

/** What kind of pass it is. Later releases may add flags. */
enum {
    OG_PASS_SIMPLIFY = 1,        /**< og_model_simplify() runs it. */
    OG_PASS_EXACT = 2,           /**< Results stay the same, up to floating-point rounding. */
    OG_PASS_CHANGES_RESULTS = 4, /**< Results may change. */
    OG_PASS_NONSTANDARD = 8,     /**< The model may no longer be standard ONNX. */
    OG_PASS_NEEDS_OPTIONS = 16   /**< It cannot run without an option; its summary says which. */
};

/** @return The number of passes. */
OG_API size_t og_pass_count(void);
/** @return The `index`-th pass, or NULL past the last. Later releases may change the order. */
OG_API const og_pass *og_pass_at(size_t index);
/** @return The pass of that name, or NULL. */
OG_API const og_pass *og_pass_find(const char *name);

/** @return Its name, such as "fold-constants". */
OG_API const char *og_pass_name(const og_pass *pass);
/** @return What it does, in one line. */
OG_API const char *og_pass_summary(const og_pass *pass);
/** @return Its OG_PASS_* flags. */
OG_API uint32_t og_pass_flags(const og_pass *pass);
/**
 * @return What it is for: "simplify", "fuse", "convert", "precision" or "npu". Later releases may
 *         add groups.
 * @since 1.1
 */
OG_API const char *og_pass_group(const og_pass *pass);
/** @return Whether `onnxgraph optimize` runs it when no pass is named. @since 1.1 */
OG_API bool og_pass_runs_by_default(const og_pass *pass);

/** What an option of a pass takes. Later releases may add kinds. @since 1.1 */
typedef int32_t og_option_kind;
enum {
    OG_OPTION_NONE = 0,    /**< There is no such option. */
    OG_OPTION_FLAG = 1,    /**< Nothing, which is true; or "true" or "false". */
    OG_OPTION_INTEGER = 2, /**< A whole number. */
    OG_OPTION_REAL = 3,    /**< Any number. */
    OG_OPTION_TEXT = 4,    /**< One text. */
    OG_OPTION_TEXTS = 5,   /**< A list, with a setting for each item. */
    OG_OPTION_NODE = 6,    /**< The name of a node. */
    OG_OPTION_NODES = 7,   /**< A list of those. */
    OG_OPTION_VALUES = 8   /**< A list of values, by names or with * and ?. Nothing is "*". */
};

/**
 * @return The name of its `index`-th option, such as "max-kernel"; NULL past the last.
 * @since 1.1
 */
OG_API const char *og_pass_option_name(const og_pass *pass, size_t index);
/** @return What that option takes; OG_OPTION_NONE past the last. @since 1.1 */
OG_API og_option_kind og_pass_option_kind(const og_pass *pass, size_t index);
/** @return What that option does, in one line; NULL past the last. @since 1.1 */
OG_API const char *og_pass_option_summary(const og_pass *pass, size_t index);

/**
 * Hears of one rewrite as it is made. It must not use the model, and the strings last only for
 * the call. If the run fails later, the rewrite is undone with all the others.
 *
 * @param subject  The name of the node that was rewritten; for an unnamed node that of its first
 *                 output; for a rewrite of a weight that of the weight; "" for the whole model.
 * @param message  What was done, as one line without control characters.
 */
typedef void (*og_rewrite_fn)(void *context, const og_pass *pass, const char *subject,
                              const char *message);

/** What a note is about. Later releases may add kinds. @since 1.1 */
typedef int32_t og_note_kind;
enum {
    OG_NOTE_WARNING = 1,     /**< Something is probably not as the caller meant it. */
    OG_NOTE_ASSUMPTION = 2,  /**< The result is right only if this holds. */
    OG_NOTE_DECLINED = 3,    /**< Why a node was left alone; only with OG_RUN_EXPLAIN. */
    OG_NOTE_NEEDS_OPSET = 4, /**< A later opset would let a node be rewritten. */
    OG_NOTE_REMARK = 5       /**< A choice that the pass made, such as what it kept. */
};

/** What a run says besides its rewrites. Later releases may add members. @since 1.1 */
typedef struct og_note {
    og_note_kind kind;
    /** NULL if it is about the whole run. */
    const og_pass *pass;
    /** These two are as for og_rewrite_fn. */
    const char *subject;
    const char *message;
    /** For OG_NOTE_NEEDS_OPSET: the first opset that has what was missing. */
    int64_t opset;
} og_note;

/** Hears a note, which lasts only for the call. It must not use the model. @since 1.1 */
typedef void (*og_note_fn)(void *context, const og_note *note);

enum {
    OG_RUN_DRY = 1,     /**< Report every rewrite, then leave the model as it was. */
    OG_RUN_EXPLAIN = 2, /**< Note why a pass left alone what it nearly took. @since 1.1 */
    /**
     * Do not take axes of the inputs for equal because they have the same symbol. Without it, a run
     * that relies on that gives an OG_NOTE_ASSUMPTION. @since 1.1
     */
    OG_RUN_NO_SHARED_SYMBOLS = 4
};

/** Zero it, set `size` to its sizeof, then set what you need. A pass ignores what is not for it. */
typedef struct og_pass_options {
    size_t size;
    /** OG_RUN_* flags. */
    uint32_t flags;
    /** The names of passes not to run. */
    const char *const *skip;
    size_t skip_count;
    /** Hears each rewrite. */
    og_rewrite_fn report;
    void *report_context;
    /** Hears the nodes visited so far; the total is not known. */
    og_progress_fn progress;
    void *progress_context;
    /** The most bytes by which a folded constant may exceed what it replaces. Default: 1024. */
    uint64_t max_growth;
    /** For a change of precision: the names of nodes, and the operators, that keep theirs. */
    const char *const *keep_nodes;
    size_t keep_node_count;
    const char *const *keep_op_types;
    size_t keep_op_type_count;
    /** For a change of opset: the version of the default domain to reach. */
    int64_t opset;
    /** For splitting convolutions: the longest kernel side that stays whole. Default: 192. */
    int64_t max_kernel;
    /** For rebuilding attention: the names of the first and last node of the first block. */
    const char *start_node;
    const char *end_node;
    /**
     * The passes' own options, each as "name=value". The six members above set the options
     * keep-nodes, keep-ops, opset, max-kernel, start-node and end-node. One that no pass has is
     * OG_ERROR_NOT_FOUND, and one whose pass does not run gets a warning. @since 1.1
     */
    const char *const *settings;
    size_t setting_count;
    /** Hears each note. @since 1.1 */
    og_note_fn note;
    void *note_context;
    /** The most threads that read through a weight, as in og_save_options. Default: 1. @since 1.1
     */
    int64_t threads;
} og_pass_options;

/**
 * Run the named passes in the order given, each until it finds nothing more to do.
 *
 * Nodes that are out of order are sorted first. What a rewrite leaves unused goes with it.
 *
 * @param options   May be NULL.
 * @param rewrites  Receives the number of rewrites, 0 on failure. May be NULL.
 * @return OG_ERROR_NOT_FOUND for an unknown pass, here or in `skip`; OG_ERROR_ARGUMENT for a bad
 *         or missing option; OG_ERROR_GRAPH for a cycle; OG_ERROR_UNSUPPORTED if a conversion meets
 *         a node that it cannot convert; OG_ERROR_IO or OG_ERROR_FORMAT for a weight that cannot be
 *         read; OG_ERROR_CANCELLED.
 */
OG_API og_status og_model_run_passes(og_model *model, const char *const *names, size_t name_count,
                                     const og_pass_options *options, size_t *rewrites);

/**
 * Like og_model_run_passes(), with all the OG_PASS_SIMPLIFY passes, over and over until none of
 * them finds anything to do.
 *
 * It relies on the declared shapes of the model's inputs, so fixing those first folds more. Large
 * weights that it derives are computed as they are read or saved, and take no memory.
 */
OG_API og_status og_model_simplify(og_model *model, const og_pass_options *options,
                                   size_t *rewrites);

/**
 * Simplify, and then form standard operators such as LayerNormalization and Gelu from the nodes
 * that spell them out, with the passes of the group "fuse". docs/fuse.md lists them.
 *
 * The option `opset` raises the model first. An operator that the model's opset lacks is not
 * formed, and each place where it could be gives an OG_NOTE_NEEDS_OPSET.
 *
 * @param options   May be NULL.
 * @param rewrites  Receives the number of rewrites, 0 on failure. May be NULL.
 * @return As og_model_run_passes(); OG_ERROR_UNSUPPORTED if the model cannot be raised to `opset`.
 * @since 1.1
 */
OG_API og_status og_model_fuse(og_model *model, const og_pass_options *options, size_t *rewrites);

#ifdef __cplusplus
}
#endif

#endif
