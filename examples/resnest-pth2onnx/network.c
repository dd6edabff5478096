/*
 * ResNeSt (Zhang and others, "ResNeSt: Split-Attention Networks") with radix 2 and cardinality 1.
 *
 * The calls below are unchecked on purpose. The library's first failure is reported by the commit
 * at the end, and the checkpoint's first fault is kept in the builder, which then reads no more.
 */
#include "network.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define INPUT_NAME "actual_input_1"
#define OUTPUT_NAME "output1"
#define BATCH_SYMBOL "-1"
#define BATCH_NORM_EPSILON 1e-5F

enum {
    OPSET = 11,
    STAGE_COUNT = 4,
    RADIX = 2,
    NAME_SIZE = 96,
    SHAPE_TEXT_SIZE = 24 * MAX_RANK
};

struct builder {
    struct checkpoint *checkpoint;
    og_graph *graph;
    char block[32]; /* the start of the current keys, such as "layer2.0." */
    struct problem *problem;
    bool failed;
};

/* A size that the checkpoint chose, and the key that chose it. A count of 0 is still free. */
struct extent {
    int64_t count;
    const char *origin;
};

struct feature {
    const char *value;
    struct extent channels;
};

struct convolution {
    const char *name;
    const char *batch_norm; /* the one that follows, or NULL */
    int64_t kernel;
    struct extent channels;
    bool halves_size;
    bool is_grouped;
    bool has_bias;
};

#define REFUSE(builder, ...) ((builder)->failed = !FAIL((builder)->problem, __VA_ARGS__))

/* Parameters */

static void format_shape(char text[SHAPE_TEXT_SIZE], const int64_t *dims, size_t rank, bool wanted)
{
    text[0] = '\0';
    for (size_t axis = 0; axis < rank; axis++) {
        char dim[24] = "any";
        if (dims[axis] || !wanted)
            (void)snprintf(dim, sizeof dim, "%" PRId64, dims[axis]);
        size_t length = strlen(text);
        (void)snprintf(text + length, SHAPE_TEXT_SIZE - length, "%s%s", axis ? ", " : "", dim);
    }
}

static bool check_shape(struct builder *builder, const struct entry *entry,
                        const struct extent *shape, size_t rank)
{
    bool fits = entry->rank == rank && entry->count > 0;
    const char *origin = NULL;
    int64_t dims[MAX_RANK] = {0};
    for (size_t axis = 0; axis < rank; axis++) {
        dims[axis] = shape[axis].count;
        if (fits && dims[axis] && dims[axis] != entry->dims[axis]) {
            fits = false;
            origin = shape[axis].origin;
        }
    }
    if (fits)
        return true;
    char found[SHAPE_TEXT_SIZE];
    char wanted[SHAPE_TEXT_SIZE];
    format_shape(found, entry->dims, entry->rank, false);
    format_shape(wanted, dims, rank, true);
    /* Widths are the checkpoint's own, so either of two keys that disagree may be the wrong one. */
    if (origin)
        REFUSE(builder, "key '%s' has shape [%s], but needs [%s] to go with '%s'", entry->key,
               found, wanted, origin);
    else
        REFUSE(builder, "key '%s' has shape [%s], but needs [%s]", entry->key, found, wanted);
    return false;
}

static struct entry *take(struct builder *builder, const char *module, const char *parameter)
{
    char key[NAME_SIZE];
    (void)snprintf(key, sizeof key, "%s%s.%s", builder->block, module, parameter);
    return checkpoint_take(builder->checkpoint, key);
}

/* A buffer to free, or NULL once anything has failed. The free extents of `shape` are filled in. */
static float *read_parameter(struct builder *builder, const char *module, const char *parameter,
                             struct extent *shape, size_t rank)
{
    if (builder->failed)
        return NULL;
    const struct entry *entry = take(builder, module, parameter);
    if (!entry) {
        REFUSE(builder, "key '%s%s.%s' is missing", builder->block, module, parameter);
        return NULL;
    }
    if (entry->storage && !check_shape(builder, entry, shape, rank))
        return NULL;
    float *values = checkpoint_read(builder->checkpoint, entry, builder->problem);
    builder->failed = !values;
    for (size_t axis = 0; values && axis < rank; axis++)
        if (!shape[axis].count)
            shape[axis] = (struct extent){entry->dims[axis], entry->key};
    return values;
}

/* Fold into `weights` and `bias`, which may be NULL. Returns the new bias, to free, or NULL. */
static float *fold_batch_norm(struct builder *builder, const char *name, struct extent channels,
                              float *weights, int64_t weights_per_channel, const float *bias)
{
    float *gain = read_parameter(builder, name, "weight", &channels, 1);
    float *shift = read_parameter(builder, name, "bias", &channels, 1);
    float *mean = read_parameter(builder, name, "running_mean", &channels, 1);
    float *variance = read_parameter(builder, name, "running_var", &channels, 1);
    take(builder, name, "num_batches_tracked"); /* only training needs it */
    bool is_complete = weights && gain && shift && mean && variance;
    for (int64_t channel = 0; is_complete && channel < channels.count; channel++) {
        float scale = gain[channel] / sqrtf(variance[channel] + BATCH_NORM_EPSILON);
        for (int64_t index = 0; index < weights_per_channel; index++)
            *weights++ *= scale;
        shift[channel] += ((bias ? bias[channel] : 0) - mean[channel]) * scale;
    }
    free(gain);
    free(mean);
    free(variance);
    return shift;
}

static const char *add_parameter(struct builder *builder, const char *module, const char *parameter,
                                 const float *values, const struct extent *shape, size_t rank)
{
    if (builder->failed)
        return NULL;
    char name[NAME_SIZE];
    (void)snprintf(name, sizeof name, "%s%s.%s", builder->block, module, parameter);
    int64_t dims[MAX_RANK];
    size_t size = sizeof *values;
    for (size_t axis = 0; axis < rank; axis++) {
        dims[axis] = shape[axis].count;
        size *= (size_t)dims[axis];
    }
    return og_tensor_name(
        og_graph_add_initializer(builder->graph, name, OG_FLOAT, dims, rank, values, size));
}

/* Operators */

static og_node *add_node(struct builder *builder, const char *name, const char *op_type,
                         const char *const *inputs, size_t input_count)
{
    char full_name[NAME_SIZE];
    (void)snprintf(full_name, sizeof full_name, "%s%s", builder->block, name);
    return og_graph_add_wired_node(builder->graph, full_name, op_type, inputs, input_count);
}

static const char *unary(struct builder *builder, const char *op_type, const char *input)
{
    return og_node_output(add_node(builder, op_type, op_type, &input, 1), 0);
}

static const char *binary(struct builder *builder, const char *op_type, const char *left,
                          const char *right)
{
    const char *inputs[] = {left, right};
    return og_node_output(add_node(builder, op_type, op_type, inputs, 2), 0);
}

static struct feature relu(struct builder *builder, struct feature input)
{
    return (struct feature){unary(builder, "Relu", input.value), input.channels};
}

static void set_window(og_node *node, int64_t kernel, int64_t stride)
{
    int64_t pad = (kernel - 1) / 2;
    og_node_set_ints(node, "kernel_shape", (int64_t[]){kernel, kernel}, 2);
    og_node_set_ints(node, "pads", (int64_t[]){pad, pad, pad, pad}, 4);
    og_node_set_ints(node, "strides", (int64_t[]){stride, stride}, 2);
}

/* `flag` is an attribute to set to 1, or NULL. */
static const char *halve_size(struct builder *builder, const char *op_type, const char *input,
                              int64_t kernel, const char *flag)
{
    og_node *node = add_node(builder, op_type, op_type, &input, 1);
    set_window(node, kernel, 2);
    if (flag)
        og_node_set_int(node, flag, 1);
    return og_node_output(node, 0);
}

static struct feature convolve(struct builder *builder, struct feature input,
                               struct convolution layer)
{
    int64_t groups = layer.is_grouped ? RADIX : 1;
    if (input.channels.count % groups != 0 && !builder->failed)
        REFUSE(builder, "key '%s' has %" PRId64 " output channels, but needs an even number",
               input.channels.origin, input.channels.count);
    struct extent shape[] = {layer.channels,
                             {input.channels.count / groups, input.channels.origin},
                             {layer.kernel, NULL},
                             {layer.kernel, NULL}};
    float *weights = read_parameter(builder, layer.name, "weight", shape, 4);
    float *bias = layer.has_bias ? read_parameter(builder, layer.name, "bias", shape, 1) : NULL;
    if (layer.batch_norm) {
        float *folded = fold_batch_norm(builder, layer.batch_norm, shape[0], weights,
                                        shape[1].count * layer.kernel * layer.kernel, bias);
        free(bias);
        bias = folded;
    }
    const char *inputs[3] = {input.value};
    inputs[1] = add_parameter(builder, layer.name, "weight", weights, shape, 4);
    inputs[2] = add_parameter(builder, layer.name, "bias", bias, shape, 1);
    free(weights);
    free(bias);

    og_node *node = add_node(builder, layer.name, "Conv", inputs, 3);
    og_node_set_ints(node, "dilations", (int64_t[]){1, 1}, 2);
    og_node_set_int(node, "group", groups);
    set_window(node, layer.kernel, layer.halves_size ? 2 : 1);
    return (struct feature){og_node_output(node, 0), shape[0]};
}

static og_node *split_channels(struct builder *builder, struct feature input)
{
    og_node *node = add_node(builder, "Split", "Split", &input.value, 1);
    int64_t half = input.channels.count / RADIX;
    og_node_add_output(node, og_graph_new_value_name(builder->graph, og_node_output(node, 0)));
    og_node_set_int(node, "axis", 1);
    og_node_set_ints(node, "split", (int64_t[]){half, half}, RADIX);
    return node;
}

static const char *reshape(struct builder *builder, const char *input, const int64_t *dims,
                           size_t rank)
{
    char name[NAME_SIZE];
    (void)snprintf(name, sizeof name, "%sshape", builder->block);
    og_tensor *shape = og_graph_add_initializer(
        builder->graph, name, OG_INT64, (int64_t[]){(int64_t)rank}, 1, dims, rank * sizeof *dims);
    return binary(builder, "Reshape", input, og_tensor_name(shape));
}

static const char *swap_last_axes(struct builder *builder, const char *input)
{
    og_node *node = add_node(builder, "Transpose", "Transpose", &input, 1);
    og_node_set_ints(node, "perm", (int64_t[]){0, 2, 1}, 3);
    return og_node_output(node, 0);
}

/* The network */

/* Over channels c and C + c. At this opset Softmax spans all later axes, so each pair goes last. */
static struct feature softmax_over_halves(struct builder *builder, struct feature input)
{
    int64_t channels = input.channels.count;
    const char *halves = reshape(builder, input.value, (int64_t[]){0, RADIX, channels / RADIX}, 3);
    const char *pairs = swap_last_axes(builder, halves);
    og_node *softmax = add_node(builder, "Softmax", "Softmax", &pairs, 1);
    og_node_set_int(softmax, "axis", 2);
    halves = swap_last_axes(builder, og_node_output(softmax, 0));
    input.value = reshape(builder, halves, (int64_t[]){0, channels, 1, 1}, 4);
    return input;
}

static struct feature split_attention(struct builder *builder, struct feature input)
{
    struct extent doubled = {RADIX * input.channels.count, input.channels.origin};
    struct convolution spread = {.name = "conv2.conv",
                                 .batch_norm = "conv2.bn0",
                                 .kernel = 3,
                                 .channels = doubled,
                                 .is_grouped = true};
    struct convolution squeeze = {
        .name = "conv2.fc1", .batch_norm = "conv2.bn1", .kernel = 1, .has_bias = true};
    struct convolution excite = {
        .name = "conv2.fc2", .kernel = 1, .channels = doubled, .has_bias = true};

    og_node *halves = split_channels(builder, relu(builder, convolve(builder, input, spread)));
    const char *sum = binary(builder, "Add", og_node_output(halves, 0), og_node_output(halves, 1));
    struct feature mean = {unary(builder, "GlobalAveragePool", sum), input.channels};
    struct feature scores =
        convolve(builder, relu(builder, convolve(builder, mean, squeeze)), excite);
    og_node *shares = split_channels(builder, softmax_over_halves(builder, scores));

    const char *parts[RADIX];
    for (size_t half = 0; half < RADIX; half++)
        parts[half] =
            binary(builder, "Mul", og_node_output(shares, half), og_node_output(halves, half));
    return (struct feature){binary(builder, "Add", parts[0], parts[1]), input.channels};
}

static struct feature bottleneck(struct builder *builder, struct feature input, bool is_first,
                                 bool halves_size)
{
    struct convolution narrow = {.name = "conv1", .batch_norm = "bn1", .kernel = 1};
    struct convolution widen = {.name = "conv3", .batch_norm = "bn3", .kernel = 1};
    struct convolution project = {
        .name = "downsample.1", .batch_norm = "downsample.2", .kernel = 1};
    if (!is_first)
        widen.channels = input.channels;

    struct feature path = split_attention(builder, relu(builder, convolve(builder, input, narrow)));
    if (halves_size)
        path.value = halve_size(builder, "AveragePool", path.value, 3, "count_include_pad");
    path = convolve(builder, path, widen);

    if (halves_size)
        input.value = halve_size(builder, "AveragePool", input.value, 2, "ceil_mode");
    if (halves_size || path.channels.count != input.channels.count) {
        project.channels = path.channels;
        input = convolve(builder, input, project);
    }
    path.value = binary(builder, "Add", path.value, input.value);
    return relu(builder, path);
}

static struct feature stem(struct builder *builder, int64_t height, int64_t width)
{
    static const struct convolution layers[] = {
        {.name = "conv1.0", .batch_norm = "conv1.1", .kernel = 3, .halves_size = true},
        {.name = "conv1.3", .batch_norm = "conv1.4", .kernel = 3},
        {.name = "conv1.6", .batch_norm = "bn1", .kernel = 3},
    };
    /* Three, unless the network was tuned for grey or multispectral images. */
    const struct entry *first = take(builder, layers[0].name, "weight");
    int64_t colours = first && first->rank == 4 ? first->dims[1] : 3;
    og_type *image = og_graph_add_input(builder->graph, INPUT_NAME, OG_FLOAT,
                                        (int64_t[]){-1, colours, height, width}, 4);
    og_type_set_dim_symbol(image, 0, BATCH_SYMBOL);

    struct feature feature = {INPUT_NAME, {0, NULL}};
    for (size_t index = 0; index < sizeof layers / sizeof *layers; index++)
        feature = relu(builder, convolve(builder, feature, layers[index]));
    feature.value = halve_size(builder, "MaxPool", feature.value, 3, NULL);
    return feature;
}

static struct feature stage(struct builder *builder, struct feature feature, int number)
{
    for (unsigned index = 0; !builder->failed; index++) {
        (void)snprintf(builder->block, sizeof builder->block, "layer%d.%u.", number, index);
        if (index > 0 && !checkpoint_has_prefix(builder->checkpoint, builder->block))
            break;
        feature = bottleneck(builder, feature, index == 0, index == 0 && number > 1);
    }
    builder->block[0] = '\0';
    return feature;
}

static void head(struct builder *builder, struct feature input)
{
    struct extent shape[] = {{0, NULL}, input.channels};
    float *weights = read_parameter(builder, "fc", "weight", shape, 2);
    float *bias = read_parameter(builder, "fc", "bias", shape, 1);
    const char *inputs[3];
    inputs[0] = unary(builder, "Flatten", unary(builder, "GlobalAveragePool", input.value));
    inputs[1] = add_parameter(builder, "fc", "weight", weights, shape, 2);
    inputs[2] = add_parameter(builder, "fc", "bias", bias, shape, 1);
    free(weights);
    free(bias);

    og_node *gemm = add_node(builder, "fc", "Gemm", inputs, 3);
    og_node_set_int(gemm, "transB", 1);
    og_node_set_output(gemm, 0, OUTPUT_NAME);
    og_type *scores = og_graph_add_output(builder->graph, OUTPUT_NAME, OG_FLOAT,
                                          (int64_t[]){-1, shape[0].count}, 2);
    og_type_set_dim_symbol(scores, 0, BATCH_SYMBOL);
}

static void refuse_unexpected_keys(struct builder *builder)
{
    const char *first = NULL;
    size_t count = 0;
    for (size_t index = builder->checkpoint->entry_count; index-- > 0;) {
        if (!builder->checkpoint->entries[index].taken) {
            first = builder->checkpoint->entries[index].key;
            count++;
        }
    }
    if (count == 1)
        REFUSE(builder, "key '%s' is unexpected", first);
    else if (count > 1)
        REFUSE(builder, "key '%s' is unexpected, and so are %zu more", first, count - 1);
}

og_model *build_resnest(struct checkpoint *checkpoint, int64_t height, int64_t width,
                        struct problem *problem)
{
    og_model *model = og_model_new(OPSET);
    struct builder builder = {
        .checkpoint = checkpoint, .graph = og_model_graph(model), .problem = problem};
    bool is_built = model && og_model_begin(model) == OG_OK;
    if (is_built) {
        og_model_set_producer(model, "resnest-pth2onnx", og_version());
        og_graph_set_name(builder.graph, "resnest");
        struct feature feature = stem(&builder, height, width);
        for (int number = 1; number <= STAGE_COUNT; number++)
            feature = stage(&builder, feature, number);
        head(&builder, feature);
        if (!builder.failed)
            refuse_unexpected_keys(&builder);
        is_built = og_model_commit(model) == OG_OK;
    }
    if (!is_built && !builder.failed)
        REFUSE(&builder, "%s", og_error_message());
    if (!builder.failed)
        return model;
    og_model_free(model);
    return NULL;
}
