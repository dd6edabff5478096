/* The two ways to store a quantized weight: behind DequantizeLinear, or for MatMulNBits. */
#include "passes/precision/quantize.h"

#include "base/counts.h"
#include "weights/quantize.h"

enum {
    FEWEST_BLOCKED_CHANNELS = 16, /* a convolution with fewer has too little in a block */
    BROADCAST_OPSET = 7,          /* for what stands around MatMulNBits, such as a Gemm's bias */
    AXIS_OPSET = 13,
    HALF_SCALE_OPSET = 19,
    BLOCK_OPSET = 21
};

static int64_t product(const int64_t *dims, size_t from, size_t to)
{
    int64_t count = 1;
    for (size_t axis = from; axis < to; axis++)
        count *= dims[axis];
    return count;
}

static struct ogi_quantized_form choose_groups(const struct ogi_weight *weight,
                                               const struct ogi_quantize_settings *settings)
{
    const struct ogi_weight_use *use = weight->uses.items;
    const int64_t *dims = og_tensor_dims(weight->tensor);
    size_t rank = og_tensor_rank(weight->tensor);
    int64_t length = dims[use->summed_axis], channels = dims[use->channel_axis];
    if (settings->writes_nbits)
        return (struct ogi_quantized_form){{channels, length, 1}, .block = settings->block};
    bool is_thin = og_node_is(use->node, "Conv") && length < settings->block &&
                   length < FEWEST_BLOCKED_CHANNELS;
    int64_t before = product(dims, 0, use->channel_axis);
    int64_t after = product(dims, use->channel_axis + 1, rank);
    if ((!settings->block || is_thin) && after == 1)
        return (struct ogi_quantized_form){{1, before, channels}, before, .is_by_channel = true};
    if ((!settings->block || is_thin) && before == 1)
        return (struct ogi_quantized_form){{channels, after, 1}, after, .is_by_channel = true};
    return (struct ogi_quantized_form){
        {product(dims, 0, use->summed_axis), length, product(dims, use->summed_axis + 1, rank)},
        .block = settings->block ? settings->block : length};
}

struct ogi_quantized_form ogi_choose_form(const struct ogi_weight *weight,
                                          const struct ogi_quantize_settings *settings)
{
    struct ogi_quantized_form form = choose_groups(weight, settings);
    og_dtype dtype = og_tensor_dtype(weight->tensor);
    form.groups =
        (uint64_t)(form.dims[0] * (int64_t)ogi_parts_in(form.dims[1], form.block) * form.dims[2]);
    uint64_t integers = settings->writes_nbits ? form.groups * (uint64_t)form.block
                                               : og_tensor_count(weight->tensor);
    integers += settings->is_symmetric ? 0 : form.groups;
    form.bytes = ogi_parts_in(integers, 8 / settings->bits) + ogi_data_size(dtype, form.groups);
    if (settings->writes_nbits)
        form.opset = BROADCAST_OPSET;
    else
        form.opset = !form.is_by_channel || settings->bits < 8 ? BLOCK_OPSET
                     : dtype == OG_FLOAT                       ? AXIS_OPSET
                                                               : HALF_SCALE_OPSET;
    return form;
}

struct job {
    struct ogi_run *run;
    struct ogi_weight *weight;
    const struct ogi_quantize_settings *settings;
    struct ogi_quantized_form form;
    struct ogi_quantized arrays;
    const char *levels, *scales, *zero_points; /* their names; the last may be "" */
};

static const char *add_as(struct job *job, const char *label, struct ogi_array array,
                          og_dtype dtype, const int64_t *dims, size_t rank)
{
    struct ogi_payload *payload = array.payload;
    if (!payload || !ogi_rewrite_is_sound(job->run))
        return "";
    ogi_rewrite_check(job->run, ogi_array_describe(&array, dtype, dims, rank));
    array.payload = payload;
    return ogi_add_array(job->run, label, &array);
}

static void pack(struct job *job, struct ogi_array *array, int64_t row_length, int64_t row_bytes)
{
    if (array->payload && (job->settings->bits < 8 || row_length != row_bytes))
        ogi_rewrite_check(job->run, ogi_array_pack(array, array, job->settings->bits,
                                                   (uint64_t)row_length, (uint64_t)row_bytes));
}

/* DequantizeLinear */

static int64_t last_axis(const struct ogi_quantized_form *form)
{
    return form->dims[2] > 1 ? form->dims[2] : form->dims[1];
}

/* ONNX packs 4 bits across the ends of rows. */
static void pack_whole(struct job *job, struct ogi_array *array, int64_t row_length)
{
    int64_t length = row_length % 2 ? (int64_t)array->count : row_length;
    if (job->settings->bits == 4)
        pack(job, array, length, (int64_t)ogi_parts_in(length, 2));
}

static void write_dequantize(struct job *job)
{
    struct ogi_run *run = job->run;
    const struct ogi_quantized_form *form = &job->form;
    const struct ogi_weight_use *use = job->weight->uses.items;
    og_tensor *tensor = job->weight->tensor;
    const int64_t *dims = og_tensor_dims(tensor);
    size_t rank = og_tensor_rank(tensor), grid_rank = form->is_by_channel ? 1 : rank;
    int64_t grid_dims[OGI_MAX_RANK];
    memcpy(grid_dims, dims, rank * sizeof *dims);
    if (form->is_by_channel)
        grid_dims[0] = dims[use->channel_axis];
    else
        grid_dims[use->summed_axis] = (int64_t)ogi_parts_in(form->dims[1], form->block);

    bool is_signed = job->settings->is_symmetric;
    og_dtype dtype = job->settings->bits == 8 ? (is_signed ? OG_INT8 : OG_UINT8)
                                              : (is_signed ? OG_INT4 : OG_UINT4);
    struct ogi_quantized *arrays = &job->arrays;
    pack_whole(job, &arrays->levels, last_axis(form));
    pack_whole(job, &arrays->zero_points, grid_dims[grid_rank - 1]);
    job->levels = add_as(job, "q", arrays->levels, dtype, dims, rank);
    job->scales = add_as(job, "scale", arrays->scales, arrays->scales.dtype, grid_dims, grid_rank);
    job->zero_points = add_as(job, "zero", arrays->zero_points, dtype, grid_dims, grid_rank);
    size_t axis = form->is_by_channel ? use->channel_axis : use->summed_axis;
    const og_operand operands[] = {VALUE(job->levels), VALUE(job->scales), VALUE(job->zero_points),
                                   INTEGER("axis", (int64_t)axis),
                                   INTEGER("block_size", form->block)};
    const char *result = ogi_build(run, "dequantize", "DequantizeLinear", operands,
                                   COUNT_OF(operands) - form->is_by_channel);
    og_node *constant = ogi_value_producer(job->weight->value);
    if (constant) {
        ogi_put_results(run, constant, &result, 1);
    } else if (ogi_rewrite_is_sound(run)) {
        og_graph_remove_initializer(run->graph, tensor);
        og_node_set_output(og_graph_get_prev_node(run->graph, result), 0, job->weight->value->name);
    }
}

/* ONNX Runtime's operators */

static const char *build_contrib(struct ogi_run *run, const char *op_type,
                                 const og_operand *operands, size_t count)
{
    og_node *node = ogi_build_node(
        run, &(struct ogi_node_spec){op_type, operands, count, .domain = "com.microsoft"});
    return node ? og_node_output(node, 0) : NULL;
}

static const char *scaled(struct ogi_run *run, const char *value, float factor)
{
    return factor == 1 ? value
                       : ogi_build(run, NULL, "Mul", ARGS(VALUE(value), REAL(NULL, factor)));
}

static const char *build_product(const struct job *job, const og_node *node)
{
    struct ogi_run *run = job->run;
    const char *result = og_node_input(node, 0);
    if (og_node_get_int(node, "transA", 0))
        result = ogi_build(run, NULL, "Transpose", ARGS(VALUE(result)));
    result = build_contrib(
        run, "MatMulNBits",
        ARGS(VALUE(result), VALUE(job->levels), VALUE(job->scales), VALUE(job->zero_points),
             INTEGER("K", job->form.dims[1]), INTEGER("N", job->form.dims[0]),
             INTEGER("bits", job->settings->bits), INTEGER("block_size", job->form.block)));
    result = scaled(run, result, og_node_get_float(node, "alpha", 1));
    float beta = og_node_get_float(node, "beta", 1);
    if (!ogi_has_input(node, 2) || beta == 0) /* Not even a NaN in the bias counts then. */
        return result;
    const char *bias = scaled(run, og_node_input(node, 2), beta);
    return ogi_build(run, NULL, "Add", ARGS(VALUE(result), VALUE(bias)));
}

/* A table that is tied to a product has its blocks on an axis of their own. */
static const char *build_look_up(const struct job *job, const og_node *node, bool is_tied)
{
    struct ogi_run *run = job->run;
    const int64_t rows[] = {job->form.dims[0], -1}, start = 0, last = -1;
    const char *table = is_tied ? ogi_build(run, "rows", "Reshape",
                                            ARGS(VALUE(job->levels), INTS("shape", rows, 2)))
                                : job->levels;
    const char *result =
        build_contrib(run, "GatherBlockQuantized",
                      ARGS(VALUE(table), VALUE(og_node_input(node, 1)), VALUE(job->scales),
                           VALUE(job->zero_points), INTEGER("bits", job->settings->bits),
                           INTEGER("block_size", job->form.block), INTEGER("quantize_axis", 1)));
    if (job->form.dims[1] % job->form.block == 0)
        return result;
    return ogi_build(run, NULL, "Slice",
                     ARGS(VALUE(result), INTS("starts", &start, 1),
                          INTS("ends", &job->form.dims[1], 1), INTS("axes", &last, 1)));
}

static void write_nbits(struct job *job)
{
    struct ogi_run *run = job->run;
    const struct ogi_weight *weight = job->weight;
    struct ogi_quantized *arrays = &job->arrays;
    bool has_product = false;
    for (size_t i = 0; i < weight->uses.count; i++)
        has_product |= !og_node_is(weight->uses.items[i].node, "Gather");
    int64_t per_byte = 8 / job->settings->bits, channels = job->form.dims[0];
    int64_t blocks = (int64_t)ogi_parts_in(job->form.dims[1], job->form.block);
    int64_t blob = job->form.block / per_byte, zero_bytes = (int64_t)ogi_parts_in(blocks, per_byte);
    pack(job, &arrays->levels, job->form.dims[1], blocks * blob);
    pack(job, &arrays->zero_points, blocks, zero_bytes);
    job->levels = add_as(job, "q", arrays->levels, OG_UINT8,
                         (int64_t[]){channels, has_product ? blocks : blocks * blob, blob},
                         has_product ? 3 : 2);
    job->scales = add_as(job, "scale", arrays->scales, arrays->scales.dtype,
                         (int64_t[]){channels, blocks}, 2);
    job->zero_points =
        add_as(job, "zero", arrays->zero_points, OG_UINT8, (int64_t[]){channels, zero_bytes}, 2);
    for (size_t i = 0; i < weight->uses.count && ogi_rewrite_is_sound(run); i++) {
        og_node *node = weight->uses.items[i].node;
        run->graph = og_node_graph(node);
        run->before = node;
        const char *result = og_node_is(node, "Gather") ? build_look_up(job, node, has_product)
                                                        : build_product(job, node);
        ogi_put_results(run, node, &result, 1);
    }
}

/* Both */

/* Bytes are quicker to transpose than floats, but their tiles would measure each group again. */
static og_status quantize_then_transpose(struct ogi_quantized *result, struct ogi_array *matrix,
                                         const struct ogi_quantization *how)
{
    TRY(ogi_array_reshape(matrix, matrix, (int64_t[]){1, matrix->dims[0], matrix->dims[1]}, 3));
    TRY(ogi_array_quantize(result, matrix, how));
    struct ogi_array *arrays[] = {&result->levels, &result->scales, &result->zero_points};
    for (size_t i = 0; i < COUNT_OF(arrays) && arrays[i]->payload; i++)
        TRY(ogi_array_transpose(arrays[i], arrays[i], (const int64_t[]){2, 1, 0}));
    return OG_OK;
}

static og_status compute(struct job *job, bool holds_grids)
{
    const struct ogi_quantize_settings *settings = job->settings;
    /* Accelerators want an int8 scale positive. At 4 bits, that would waste a level in 16. */
    bool is_balanced = settings->bits == 8 && !settings->writes_nbits;
    /* Rows of odd length share bytes, so their groups could not be measured as they are read. */
    bool shares_bytes = settings->bits == 4 && !settings->writes_nbits && last_axis(&job->form) % 2;
    struct ogi_quantization how = {
        settings->bits,
        !settings->is_symmetric ? OGI_ZERO_POINTS
        : is_balanced           ? OGI_BALANCED
                                : OGI_FULL_RANGE,
        settings->is_symmetric && !settings->writes_nbits, job->form.block,
        holds_grids || (shares_bytes && job->form.groups * 8 <= OGI_MAX_COMPUTED),
        /* Weights that came from bfloat16 have many ties. These are ONNX Runtime's ways with them.
         */
        settings->writes_nbits};
    struct ogi_array array = {0};
    og_status status = ogi_array_of_tensor(&array, job->weight->tensor);
    bool is_turned = settings->writes_nbits && job->weight->uses.items->summed_axis == 0;
    if (status == OG_OK && is_turned && holds_grids) {
        status = quantize_then_transpose(&job->arrays, &array, &how);
    } else {
        if (status == OG_OK && is_turned)
            status = ogi_array_transpose(&array, &array, (const int64_t[]){1, 0});
        if (status == OG_OK)
            status = ogi_array_reshape(&array, &array, job->form.dims, 3);
        if (status == OG_OK)
            status = ogi_array_quantize(&job->arrays, &array, &how);
    }
    ogi_array_release(&array);
    return status;
}

static og_status rewrite(struct job *job)
{
    struct ogi_run *run = job->run;
    const struct ogi_value *value = job->weight->value;
    TRY(ogi_rewrite_begin_in(run, value->graph, value->name));
    run->before = ogi_earliest_node(value->readers);
    (job->settings->writes_nbits ? write_nbits : write_dequantize)(job);
    if (run->is_refused) {
        ogi_obstruct(job->weight, "%s", run->refusal.message);
        return ogi_rewrite_abandon(run);
    }
    if (job->form.is_by_channel)
        return ogi_rewrite_commit(run, "quantized to %u bits by channel", job->settings->bits);
    return ogi_rewrite_commit(run, "quantized to %u bits in blocks of %d", job->settings->bits,
                              (int)job->form.block);
}

og_status ogi_quantize_weight(struct ogi_run *run, struct ogi_weight *weight,
                              const struct ogi_quantize_settings *settings, bool holds_grids)
{
    struct job job = {run, weight, settings, .form = ogi_choose_form(weight, settings)};
    og_status status = compute(&job, holds_grids);
    if (status == OG_ERROR_UNSUPPORTED) {
        ogi_obstruct(weight, "%s", og_error_message());
        status = OG_OK;
    } else if (status == OG_OK) {
        status = rewrite(&job);
    }
    ogi_quantized_release(&job.arrays);
    return status;
}
