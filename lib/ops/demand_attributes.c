/* The values that attributes may have. */
#include "ops/demand.h"
#include "schema/traits.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MOST_CHOICES = 8,
    LONGEST_NAME = 32
};

/* Of ONNX's own domains. A NULL operator is any, and the first row that fits counts. */
static const struct choices {
    const char *op_type, *name;
    int since;
    const char *words[MOST_CHOICES];
} CHOICES[] = {
    {NULL, "aggregate_function", 0, {"AVERAGE", "SUM", "MIN", "MAX"}},
    {NULL, "approximate", 0, {"none", "tanh"}},
    {NULL, "auto_pad", 0, {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"}},
    {NULL, "kernel_type", 0, {"LINEAR", "POLY", "RBF", "SIGMOID"}},
    {NULL, "post_transform", 0, {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}},
    {NULL, "round_mode", 0, {"up", "down", "nearest"}},
    {"BitShift", "direction", 0, {"LEFT", "RIGHT"}},
    {NULL, "direction", 0, {"forward", "reverse", "bidirectional"}},
    {"CastMap", "cast_to", 0, {"TO_FLOAT", "TO_STRING", "TO_INT64"}},
    {"CastMap", "map_form", 0, {"DENSE", "SPARSE"}},
    {"CausalConvWithState", "activation", 0, {"none", "silu", "swish"}},
    {"DepthToSpace", "mode", 0, {"DCR", "CRD"}},
    {"GridSample", "mode", 20, {"linear", "nearest", "cubic"}},
    {"GridSample", "mode", 0, {"bilinear", "nearest", "bicubic"}},
    {"GridSample", "padding_mode", 0, {"zeros", "border", "reflection"}},
    {"ImageDecoder", "pixel_format", 0, {"RGB", "BGR", "Grayscale"}},
    {"LinearAttention", "update_rule", 0, {"linear", "gated", "delta", "gated_delta"}},
    {"NegativeLogLikelihoodLoss", "reduction", 0, {"none", "sum", "mean"}},
    {"SoftmaxCrossEntropyLoss", "reduction", 0, {"none", "sum", "mean"}},
    {NULL, "reduction", 0, {"none", "add", "mul", "max", "min", "mean"}},
    {"Normalizer", "norm", 0, {"MAX", "L1", "L2"}},
    {"Pad", "mode", 0, {"constant", "reflect", "edge", "wrap"}},
    {"Resize",
     "coordinate_transformation_mode",
     0,
     {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
      "tf_half_pixel_for_nn", "tf_crop_and_resize"}},
    {"Resize", "keep_aspect_ratio_policy", 0, {"stretch", "not_larger", "not_smaller"}},
    {"Resize", "mode", 0, {"nearest", "linear", "cubic"}},
    {"Resize", "nearest_mode", 0, {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}},
    {"RoiAlign", "coordinate_transformation_mode", 0, {"half_pixel", "output_half_pixel"}},
    {"SpaceToDepth", "mode", 0, {"DCR", "CRD"}},
    {"StringNormalizer", "case_change_action", 0, {"LOWER", "UPPER", "NONE"}},
    {"TensorScatter", "mode", 0, {"linear", "circular"}},
    {"TfIdfVectorizer", "mode", 0, {"TF", "IDF", "TFIDF"}},
};

/* The same for integers, and each item of a list. */
static const struct bounds {
    const char *op_type, *name;
    int64_t least, most;
} BOUNDS[] = {
    {NULL, "batch_dims", 0, INT64_MAX},
    {NULL, "bits", 1, 8},
    {NULL, "block_size", 0, INT64_MAX},
    {NULL, "blocksize", 1, INT64_MAX},
    {NULL, "ceil_mode", 0, 1},
    {NULL, "dilation", 1, INT64_MAX},
    {NULL, "dilations", 1, INT64_MAX},
    {NULL, "group", 1, INT64_MAX},
    {NULL, "group_size", 1, INT64_MAX},
    {NULL, "hidden_size", 1, INT64_MAX},
    {NULL, "keepdims", 0, 1},
    {NULL, "kernel_shape", 1, INT64_MAX},
    {NULL, "left_window_size", -1, INT64_MAX},
    {NULL, "num_groups", 1, INT64_MAX},
    {NULL, "num_outputs", 1, INT64_MAX},
    {NULL, "output_height", 1, INT64_MAX},
    {NULL, "output_padding", 0, INT64_MAX},
    {NULL, "output_shape", 0, INT64_MAX},
    {NULL, "output_width", 1, INT64_MAX},
    {"Pad", "pads", INT64_MIN, INT64_MAX},
    {NULL, "pads", 0, INT64_MAX},
    {NULL, "radix", 2, 256},
    {NULL, "right_window_size", -1, INT64_MAX},
    {NULL, "strides", 1, INT64_MAX},
    {"DequantizePacked", "shape", 0, INT64_MAX},
    {"LinearAttention", "kv_num_heads", 1, INT64_MAX},
    {"LinearAttention", "q_num_heads", 1, INT64_MAX},
};

static bool is_row_of(const og_schema *schema, const char *name, const char *row_op_type,
                      const char *row_name)
{
    return strcmp(name, row_name) == 0 &&
           (!row_op_type || strcmp(row_op_type, ogi_schema_name(schema)) == 0);
}

static bool is_choice(const og_schema *schema, const char *name, const char *text, char *complaint)
{
    const struct choices *row = CHOICES, *end = CHOICES + COUNT_OF(CHOICES);
    while (row < end &&
           (schema->since < row->since || !is_row_of(schema, name, row->op_type, row->name)))
        row++;
    /* Some converters write an empty one for the default. */
    if (row == end || !text || !*text)
        return true;
    char listed[MOST_CHOICES * LONGEST_NAME] = "";
    for (size_t i = 0; row->words[i]; i++) {
        if (strcmp(row->words[i], text) == 0)
            return true;
        size_t length = strlen(listed);
        const char *lead = !i ? "" : row->words[i + 1] ? ", " : " or ";
        (void)snprintf(listed + length, sizeof listed - length, "%s'%s'", lead, row->words[i]);
    }
    (void)snprintf(complaint, OGI_MESSAGE_SIZE, "'%s' is '%.100s', but must be %s", name, text,
                   listed);
    return false;
}

static bool is_in_bounds(const og_schema *schema, const char *name, const int64_t *values,
                         size_t count, char *complaint)
{
    const struct bounds *row = BOUNDS, *end = BOUNDS + COUNT_OF(BOUNDS);
    while (row < end && !is_row_of(schema, name, row->op_type, row->name))
        row++;
    for (size_t i = 0; row < end && i < count; i++) {
        bool is_low = values[i] < row->least;
        if (is_low || values[i] > row->most) {
            (void)snprintf(complaint, OGI_MESSAGE_SIZE,
                           "'%s' holds %" PRId64 ", but the %s is %" PRId64, name, values[i],
                           is_low ? "least" : "most", is_low ? row->least : row->most);
            return false;
        }
    }
    return true;
}

bool ogi_attribute_may_hold(const og_schema *schema, const char *name, const og_attr *attr,
                            char complaint[OGI_MESSAGE_SIZE])
{
    if (og_attr_get_kind(attr) == OG_ATTR_STRING)
        return is_choice(schema, name, og_attr_string(attr, 0, NULL), complaint);
    size_t count = 0;
    const int64_t *values = og_attr_ints(attr, &count);
    return !values || is_in_bounds(schema, name, values, count, complaint);
}

static void demand_dtype(struct ogi_inference *call, const char *name, int64_t number)
{
    bool takes_zero = strcmp(name, "to") != 0 && strcmp(name, "dtype") != 0;
    if (!ogi_dtype_attribute(call, name, OG_UNDEFINED) && !(number == 0 && takes_zero))
        ogi_object(call, OG_FAULT_ATTRIBUTE, "'%s' is %" PRId64 ", which is no element type", name,
                   number);
}

void ogi_demand_attribute_values(struct ogi_inference *call, const og_schema *schema)
{
    const struct ogi_formal_attr *formal;
    for (size_t i = 0; (formal = ogi_schema_attr_at(schema, i)); i++) {
        const char *name = ogi_schema_word(formal->name);
        const og_attr *attr = ogi_attribute(call, name);
        size_t count = 0;
        const int64_t *values = attr ? og_attr_ints(attr, &count) : NULL;
        char complaint[OGI_MESSAGE_SIZE];
        if (values && count == 1 && ogi_names_dtype(name))
            demand_dtype(call, name, *values);
        else if (attr && !ogi_attribute_may_hold(schema, name, attr, complaint))
            ogi_object(call, OG_FAULT_ATTRIBUTE, "%s", complaint);
    }
}

const og_attr *ogi_demand_one_of(struct ogi_inference *call, const char *names)
{
    const og_schema *schema = og_node_schema(call->node);
    const og_attr *found = NULL;
    size_t count = 0;
    char listed[MOST_CHOICES * LONGEST_NAME] = "";
    for (const char *rest = names; *rest; rest += strspn(rest, " ")) {
        char name[LONGEST_NAME];
        rest += snprintf(name, sizeof name, "%.*s", (int)strcspn(rest, " "), rest);
        const og_attr *attr = ogi_attribute(call, name);
        found = attr ? attr : found;
        count += attr != NULL;
        size_t length = strlen(listed);
        if (ogi_schema_attr(schema, name))
            (void)snprintf(listed + length, sizeof listed - length, "%s'%s'", length ? ", " : "",
                           name);
    }
    if (count != 1)
        ogi_object(call, OG_FAULT_ATTRIBUTE, "it must have one of %s, and has %zu", listed, count);
    return count == 1 ? found : NULL;
}

void ogi_demand_length(struct ogi_inference *call, const char *name, int64_t length)
{
    const og_attr *attr = ogi_attribute(call, name);
    if (attr && length >= 0 && og_attr_count(attr) != (size_t)length)
        ogi_object(call, OG_FAULT_ATTRIBUTE, "'%s' has length %zu, but must have length %" PRId64,
                   name, og_attr_count(attr), length);
}
