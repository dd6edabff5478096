/*
 * A model as one web page, which needs no network and holds no weights. docs/view.md describes it.
 *
 *     og_view_options options = {.size = sizeof options, .name = "model.onnx"};
 *     char *page = og_model_view(model, &options);
 *     if (page)
 *         fputs(page, file);
 *     og_free(page);
 */
#ifndef ONNXGRAPH_VIEW_H
#define ONNXGRAPH_VIEW_H

#include <onnxgraph/common.h>

#ifdef __cplusplus
extern "C" {
#endif

/** What else a page shows. Zero it, set `size` to its sizeof, then set what you need. */
typedef struct og_view_options {
    size_t size;
    /** The model's file, for the title and the `extract` command. Default: "model.onnx". */
    const char *name;
    /** An earlier state of the model, to show what was added, removed and changed since. */
    og_model *before;
    /** What the page calls that one. Default: "the earlier model". */
    const char *before_name;
    /** A pattern, whose matches are shown. */
    const char *pattern;
    /** The JSON of `onnxgraph compare` or `calibrate`. The page reads it, and says if it cannot. */
    const char *report;
} og_view_options;

/**
 * Write the page of a model, with its shapes, its costs and the faults that the strict check finds.
 * A faulty model gets a page too. No model is changed, and of the weights only the smallest are
 * read, unless there is a `before` to compare them with.
 *
 * @param options  May be NULL.
 * @return HTML in UTF-8, to free with og_free(). NULL on failure: as for og_pattern_check() or
 *         og_model_diff(); OG_ERROR_CANCELLED, see og_model_set_progress(); OG_ERROR_UNSUPPORTED if
 *         the library was built without the page.
 * @since 1.1
 */
OG_API char *og_model_view(og_model *model, const og_view_options *options);

#ifdef __cplusplus
}
#endif

#endif
