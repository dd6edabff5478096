/*
 * libonnxgraph: open an ONNX model, edit its graph, save it. This header includes all the others.
 *
 * Rules that hold for every call, and that the declarations therefore do not repeat:
 *
 * Ownership. The model owns every handle and string that a call returns, until og_model_free().
 * A removed or rolled-back item stays readable. Lists of handles are the caller's: they are
 * NULL-terminated snapshots, safe to walk while editing, and freed with og_free(). The library
 * copies whatever is passed to it.
 *
 * Failure. A failing call changes nothing, returns a status other than OG_OK (or NULL), and
 * leaves its cause in og_error_message(). Every edit can fail with OG_ERROR_MEMORY, and with
 * OG_ERROR_ARGUMENT when it is given NULL or a handle of another model. A look-up on a NULL
 * handle, or past the end of a list, gives NULL, 0 or false and is not a failure.
 *
 * Text. Text that is unset reads as "". A setter takes NULL or "" to unset it.
 *
 * Threads. One thread uses a model at a time, even to read. Different models are independent.
 */
#ifndef ONNXGRAPH_ONNXGRAPH_H
#define ONNXGRAPH_ONNXGRAPH_H

#include <onnxgraph/attr.h>
#include <onnxgraph/build.h>
#include <onnxgraph/check.h>
#include <onnxgraph/common.h>
#include <onnxgraph/compose.h>
#include <onnxgraph/convert.h>
#include <onnxgraph/diff.h>
#include <onnxgraph/edit.h>
#include <onnxgraph/function.h>
#include <onnxgraph/graph.h>
#include <onnxgraph/io.h>
#include <onnxgraph/match.h>
#include <onnxgraph/metadata.h>
#include <onnxgraph/model.h>
#include <onnxgraph/node.h>
#include <onnxgraph/outline.h>
#include <onnxgraph/passes.h>
#include <onnxgraph/profile.h>
#include <onnxgraph/rules.h>
#include <onnxgraph/schema.h>
#include <onnxgraph/shapes.h>
#include <onnxgraph/sizes.h>
#include <onnxgraph/split.h>
#include <onnxgraph/tensor.h>
#include <onnxgraph/type.h>
#include <onnxgraph/view.h>

#endif
