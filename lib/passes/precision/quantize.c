/* Stores weights as integers of 8 or 4 bits: the options, the walk, and the report. */
#include "passes/precision/quantize.h"

#include "ir/constant.h"
#include "passes/convert/conversion.h"
#include "weights/quantize.h"

#include <inttypes.h>

enum {
    DEFAULT_BLOCK = 128,
    SHORTEST_NBITS_BLOCK = 16,
    LONGEST_NBITS_BLOCK = 256, /* ONNX Runtime has no kernel for more */
    /* The grids of so many groups are held, 16 MiB, which spares their weights two reads. */
    MOST_HELD_GROUPS = 2 << 20
};

struct walk {
    struct ogi_run *run;
    struct ogi_quantize_settings settings;
    VECTOR(struct ogi_value *) weights;
    int64_t opset;
    uint64_t held_groups, bytes_before, bytes_after;
    size_t count;
};

static og_status read_settings(struct ogi_quantize_settings *settings, const struct ogi_run *run)
{
    const char *format = ogi_option_text(run, "format");
    int64_t bits = ogi_option_integer(run, "bits", 0);
    if (bits != 4 && bits != 8)
        return ogi_fail(OG_ERROR_ARGUMENT, "the option 'bits' must be given, as 8 or 4");
    if (format && strcmp(format, "qdq") != 0 && strcmp(format, "nbits") != 0)
        return ogi_fail(OG_ERROR_ARGUMENT, "the format is qdq or nbits, and not '%s'", format);
    settings->bits = (unsigned)bits;
    settings->writes_nbits = format && strcmp(format, "nbits") == 0;
    settings->is_symmetric = ogi_option_flag(run, "symmetric");
    int64_t block = settings->block =
        ogi_option_integer(run, "block", bits == 8 && !settings->writes_nbits ? 0 : DEFAULT_BLOCK);
    if (settings->writes_nbits &&
        (block < SHORTEST_NBITS_BLOCK || block > LONGEST_NBITS_BLOCK || block & (block - 1)))
        return ogi_fail(OG_ERROR_ARGUMENT, "for nbits, a block is 16, 32, 64, 128 or 256 long");
    if (block < 0 || block == 1 || block > OGI_LONGEST_BLOCK)
        return ogi_fail(OG_ERROR_ARGUMENT, "a block is 2 to %d long, or 0 to quantize by channel",
                        OGI_LONGEST_BLOCK);
    settings->op_types = ogi_option_texts(run, "ops", &settings->op_type_count);
    for (size_t i = 0; i < settings->op_type_count; i++)
        if (!ogi_is_one_of(settings->op_types[i], ogi_quantized_op_types))
            return ogi_fail(OG_ERROR_ARGUMENT,
                            "the operators to quantize are among MatMul, Gemm, Conv and Gather, "
                            "and '%s' is not",
                            settings->op_types[i]);
    return ogi_read_keep_lists(&settings->keep, run);
}

/* Biases and other vectors are too small to speak of. */
static og_status list_if_weight(struct walk *walk, struct ogi_value *value)
{
    og_tensor *tensor = NULL;
    if (value)
        TRY(ogi_value_tensor(value, &tensor));
    og_dtype dtype = og_tensor_dtype(tensor);
    size_t long_axes = 0;
    for (size_t axis = 0; axis < og_tensor_rank(tensor); axis++)
        long_axes += og_tensor_dims(tensor)[axis] > 1;
    return (ogi_fits_single(dtype) || dtype == OG_DOUBLE) && long_axes > 1 &&
                   og_tensor_count(tensor)
               ? VECTOR_PUSH(walk->weights, value)
               : OG_OK;
}

static og_status list_weights_of(og_graph *graph, void *walk)
{
    FOR_EACH (struct ogi_mention, initializer, graph->initializers.first)
        TRY(list_if_weight(walk, initializer->value));
    FOR_EACH (og_node, node, graph->nodes.first)
        if (og_node_is(node, "Constant") && og_node_output_count(node) == 1)
            TRY(list_if_weight(walk, node->ports[OG_AFTER][0].value));
    return OG_OK;
}

typedef og_status weight_fn(struct walk *walk, struct ogi_weight *weight,
                            const struct ogi_quantized_form *form);

static og_status visit_weight(struct walk *walk, struct ogi_weight *weight, weight_fn *visit)
{
    struct ogi_quantized_form form = {0};
    TRY(ogi_value_tensor(weight->value, &weight->tensor));
    if (!weight->tensor)
        return OG_OK;
    TRY(ogi_find_weight_uses(weight, &walk->settings));
    if (!*weight->obstacle)
        form = ogi_choose_form(weight, &walk->settings);
    if (form.bytes >= og_tensor_size(weight->tensor))
        ogi_obstruct(weight, "it would not get smaller");
    return visit(walk, weight, &form);
}

static og_status visit_weights(struct walk *walk, weight_fn *visit)
{
    walk->weights.count = 0;
    og_status status = ogi_walk_model(walk->run->model, list_weights_of, walk);
    for (size_t i = 0; status == OG_OK && i < walk->weights.count; i++) {
        struct ogi_weight weight = {.value = walk->weights.items[i]};
        status = visit_weight(walk, &weight, visit);
        free(weight.uses.items);
    }
    return status;
}

static og_status note_opset(struct walk *walk, struct ogi_weight *weight,
                            const struct ogi_quantized_form *form)
{
    if (!*weight->obstacle && form->opset > walk->opset)
        walk->opset = form->opset;
    return OG_OK;
}

static og_status quantize_weight(struct walk *walk, struct ogi_weight *weight,
                                 const struct ogi_quantized_form *form)
{
    struct ogi_run *run = walk->run;
    uint64_t size = og_tensor_size(weight->tensor);
    bool holds_grids = walk->held_groups + form->groups <= MOST_HELD_GROUPS;
    if (run->options.progress &&
        !run->options.progress(run->options.progress_context, ++run->visited, 0))
        return ogi_fail(OG_ERROR_CANCELLED, "quantizing was cancelled");
    if (!*weight->obstacle)
        TRY(ogi_quantize_weight(run, weight, &walk->settings, holds_grids));
    if (*weight->obstacle) {
        ogi_note(run, OG_NOTE_REMARK, weight->value->name, "left alone: %s", weight->obstacle);
        return OG_OK;
    }
    walk->held_groups += holds_grids ? form->groups : 0;
    walk->bytes_before += size;
    walk->bytes_after += form->bytes;
    walk->count++;
    return OG_OK;
}

static og_status quantize_all(struct walk *walk)
{
    struct ogi_run *run = walk->run;
    TRY(read_settings(&walk->settings, run));
    TRY(visit_weights(walk, note_opset));
    int64_t opset = og_model_opset(run->model, NULL);
    if (walk->opset > opset) {
        TRY(ogi_raise_opset(run, walk->opset));
        ogi_note(run, OG_NOTE_REMARK, "",
                 "the opset rose from %" PRId64 " to %" PRId64 ", which these weights need", opset,
                 walk->opset);
    }
    if (walk->opset)
        TRY(ogi_raise_ir_version(run->model, ogi_ir_version_for_opset(walk->opset)));
    TRY(visit_weights(walk, quantize_weight));
    if (walk->count)
        ogi_note(run, OG_NOTE_REMARK, "", "weights quantized: %zu, to %.1f%% of their size",
                 walk->count, 100.0 * (double)walk->bytes_after / (double)walk->bytes_before);
    else
        ogi_note(run, OG_NOTE_WARNING, "", "no weight was quantized");
    return OG_OK;
}

static og_status visit_model(struct ogi_run *run)
{
    struct walk walk = {.run = run};
    og_status status = quantize_all(&walk);
    ogi_free_keep_lists(&walk.settings.keep);
    free((void *)walk.weights.items);
    return status;
}

static const struct ogi_option options[] = {
    {"bits", OG_OPTION_INTEGER, "Quantize to 8 or 4 bits"},
    {"block", OG_OPTION_INTEGER, "Weights for each scale; 0 is a whole channel"},
    {"format", OG_OPTION_TEXT, "qdq, the standard, or ONNX Runtime's nbits"},
    {"ops", OG_OPTION_TEXTS, "Only these of MatMul, Gemm, Conv and Gather"},
    {"symmetric", OG_OPTION_FLAG, "Quantize without zero points"},
    OGI_KEEP_OPTIONS,
    {0},
};

const struct og_pass ogi_pass_quantize = {
    .name = "quantize",
    .summary = "Store weights as integers of as many bits as the `bits` option gives",
    .flags = OG_PASS_CHANGES_RESULTS | OG_PASS_NEEDS_OPTIONS,
    .group = "precision",
    .options = options,
    .visit_model = visit_model,
    .once = true,
};
