#include "schema/traits.h"

#include "ir/attr.h"
#include "ir/node.h"

#define INPUT(index) (1U << (index))

/* The default domain, in strcmp() order. An element-wise operator needs no more than its row. */
static const struct traits {
    char op_type[26];
    uint8_t flags;
    uint8_t exact_inputs;
} TRAITS[] = {
    {"Abs", OGI_ELEMENTWISE, 0},
    {"Acos", OGI_ELEMENTWISE, 0},
    {"Acosh", OGI_ELEMENTWISE, 0},
    {"Add", OGI_BROADCASTS | OGI_COMMUTATIVE, 0},
    {"And", OGI_BROADCASTS | OGI_COMMUTATIVE, 0},
    {"Asin", OGI_ELEMENTWISE, 0},
    {"Asinh", OGI_ELEMENTWISE, 0},
    {"Atan", OGI_ELEMENTWISE, 0},
    {"Atanh", OGI_ELEMENTWISE, 0},
    {"Bernoulli", OGI_RANDOM | OGI_KEEPS_TYPES, 0},
    {"BitCast", OGI_KEEPS_TYPES, 0},
    {"BitShift", OGI_BROADCASTS, 0},
    {"BitwiseAnd", OGI_BROADCASTS | OGI_COMMUTATIVE, 0},
    {"BitwiseNot", OGI_ELEMENTWISE, 0},
    {"BitwiseOr", OGI_BROADCASTS | OGI_COMMUTATIVE, 0},
    {"BitwiseXor", OGI_BROADCASTS | OGI_COMMUTATIVE, 0},
    {"Cast", OGI_ELEMENTWISE | OGI_KEEPS_TYPES, 0},
    {"Ceil", OGI_ELEMENTWISE, 0},
    {"Celu", OGI_ELEMENTWISE, 0},
    {"Clip", OGI_ELEMENTWISE, 0},
    {"Compress", OGI_MOVES, 0},
    {"Concat", OGI_MOVES, 0},
    {"Cos", OGI_ELEMENTWISE, 0},
    {"Cosh", OGI_ELEMENTWISE, 0},
    {"CumProd", OGI_SUMS, 0},
    {"CumSum", OGI_SUMS, 0},
    {"DepthToSpace", OGI_MOVES, 0},
    {"DequantizeLinear", OGI_KEEPS_TYPES, 0},
    {"DequantizePacked", OGI_KEEPS_TYPES, 0},
    {"Div", OGI_BROADCASTS, 0},
    {"Dropout", OGI_RANDOM, INPUT(1)},
    {"DynamicQuantizeLinear", OGI_KEEPS_TYPES, 0},
    {"Elu", OGI_ELEMENTWISE, 0},
    {"Equal", OGI_BROADCASTS | OGI_COMMUTATIVE, 0},
    {"Erf", OGI_ELEMENTWISE, 0},
    {"Exp", OGI_ELEMENTWISE, 0},
    {"Expand", OGI_MOVES, 0},
    {"Expm1", OGI_ELEMENTWISE, 0},
    {"EyeLike", OGI_KEEPS_TYPES, 0},
    {"Flatten", OGI_MOVES, 0},
    {"Floor", OGI_ELEMENTWISE, 0},
    {"Gather", OGI_MOVES, 0},
    {"GatherElements", OGI_MOVES, 0},
    {"GatherND", OGI_MOVES, 0},
    {"Gelu", OGI_ELEMENTWISE, 0},
    {"GlobalAveragePool", OGI_SUMS, 0},
    {"GlobalLpPool", OGI_SUMS, 0},
    {"Greater", OGI_BROADCASTS, 0},
    {"GreaterOrEqual", OGI_BROADCASTS, 0},
    {"HardSigmoid", OGI_ELEMENTWISE, 0},
    {"HardSwish", OGI_ELEMENTWISE, 0},
    {"Identity", OGI_ELEMENTWISE | OGI_MOVES, 0},
    {"IsInf", OGI_ELEMENTWISE, 0},
    {"IsNaN", OGI_ELEMENTWISE, 0},
    {"LeakyRelu", OGI_ELEMENTWISE, 0},
    {"Less", OGI_BROADCASTS, 0},
    {"LessOrEqual", OGI_BROADCASTS, 0},
    {"Log", OGI_ELEMENTWISE, 0},
    {"Log1p", OGI_ELEMENTWISE, 0},
    {"Max", OGI_BROADCASTS | OGI_COMMUTATIVE, 0},
    {"Mean", OGI_BROADCASTS | OGI_COMMUTATIVE, 0},
    {"MeanVarianceNormalization", OGI_KEEPS_TYPES, 0},
    {"MelWeightMatrix", 0, INPUT(3) | INPUT(4)},
    {"Min", OGI_BROADCASTS | OGI_COMMUTATIVE, 0},
    {"Mish", OGI_ELEMENTWISE, 0},
    {"Mod", OGI_BROADCASTS, 0},
    {"Mul", OGI_BROADCASTS | OGI_COMMUTATIVE, 0},
    {"Multinomial", OGI_RANDOM | OGI_KEEPS_TYPES, 0},
    {"Neg", OGI_ELEMENTWISE, 0},
    {"Not", OGI_ELEMENTWISE, 0},
    {"OneHot", 0, INPUT(0) | INPUT(1)},
    {"OptionalGetElement", OGI_KEEPS_TYPES, 0},
    {"OptionalHasElement", OGI_KEEPS_TYPES, 0},
    {"Or", OGI_BROADCASTS | OGI_COMMUTATIVE, 0},
    {"Pack", OGI_KEEPS_TYPES, 0},
    {"Pad", OGI_MOVES, 0},
    {"Pow", OGI_BROADCASTS, 0},
    {"QLinearMatMul", OGI_KEEPS_TYPES, 0},
    {"QuantizeLinear", OGI_KEEPS_TYPES, 0},
    {"RandomNormal", OGI_RANDOM, 0},
    {"RandomNormalLike", OGI_RANDOM | OGI_KEEPS_TYPES, 0},
    {"RandomUniform", OGI_RANDOM, 0},
    {"RandomUniformLike", OGI_RANDOM | OGI_KEEPS_TYPES, 0},
    {"Range", 0, INPUT(0) | INPUT(1) | INPUT(2)},
    {"Reciprocal", OGI_ELEMENTWISE, 0},
    {"ReduceL1", OGI_SUMS, 0},
    {"ReduceL2", OGI_SUMS, 0},
    {"ReduceLogSum", OGI_SUMS, 0},
    {"ReduceMean", OGI_SUMS, 0},
    {"ReduceProd", OGI_SUMS, 0},
    {"ReduceSum", OGI_SUMS, 0},
    {"ReduceSumSquare", OGI_SUMS, 0},
    {"Relu", OGI_ELEMENTWISE, 0},
    {"Reshape", OGI_MOVES, 0},
    {"Resize", 0, INPUT(1)},
    {"ReverseSequence", OGI_MOVES, 0},
    {"Round", OGI_ELEMENTWISE, 0},
    {"ScatterElements", OGI_MOVES, 0},
    {"ScatterND", OGI_MOVES, 0},
    {"Selu", OGI_ELEMENTWISE, 0},
    {"Shape", OGI_IGNORES_DATA, 0},
    {"Shrink", OGI_ELEMENTWISE, 0},
    {"Sigmoid", OGI_ELEMENTWISE, 0},
    {"Sign", OGI_ELEMENTWISE, 0},
    {"Sin", OGI_ELEMENTWISE, 0},
    {"Sinh", OGI_ELEMENTWISE, 0},
    {"Size", OGI_IGNORES_DATA, 0},
    {"Slice", OGI_MOVES, 0},
    {"Softplus", OGI_ELEMENTWISE, 0},
    {"Softsign", OGI_ELEMENTWISE, 0},
    {"SpaceToDepth", OGI_MOVES, 0},
    {"Split", OGI_MOVES, 0},
    {"Sqrt", OGI_ELEMENTWISE, 0},
    {"Squeeze", OGI_MOVES, 0},
    {"StringConcat", OGI_BROADCASTS, 0},
    {"Sub", OGI_BROADCASTS, 0},
    {"Sum", OGI_BROADCASTS | OGI_COMMUTATIVE, 0},
    {"Swish", OGI_ELEMENTWISE, 0},
    {"Tan", OGI_ELEMENTWISE, 0},
    {"Tanh", OGI_ELEMENTWISE, 0},
    {"ThresholdedRelu", OGI_ELEMENTWISE, 0},
    {"Tile", OGI_MOVES, 0},
    {"Transpose", OGI_MOVES, 0},
    {"Trilu", OGI_MOVES, 0},
    {"Unpack", OGI_KEEPS_TYPES, 0},
    {"Unsqueeze", OGI_MOVES, 0},
    {"Where", OGI_BROADCASTS, 0},
    {"Xor", OGI_BROADCASTS | OGI_COMMUTATIVE, 0},
};

/* Attributes that changed their name on becoming an input. */
static const struct {
    const char *op_type, *attribute, *input;
} RENAMED[] = {
    {"Pad", "value", "constant_value"},
    {"Pad", "paddings", "pads"},
    {"TopK", "k", "K"},
};

#define INTEGER(number)           \
    {                             \
        .ints = (const int64_t[]) \
        {                         \
            number                \
        }                         \
    }
#define REAL(number)              \
    {                             \
        .reals = (const double[]) \
        {                         \
            number                \
        }                         \
    }
#define TEXT(text)                     \
    {                                  \
        .texts = (const char *const[]) \
        {                              \
            text                       \
        }                              \
    }

/* Defaults that the schemas do not state. A NULL operator is any; an empty value is unknown. */
static const struct {
    const char *op_type, *name;
    og_operand value;
} IMPLIED[] = {
    {NULL, "dilations", INTEGER(1)},
    {NULL, "output_padding", INTEGER(0)},
    {NULL, "pads", INTEGER(0)},
    {NULL, "strides", INTEGER(1)},
    {"DFT", "axis", INTEGER(-2)},
    {"Dropout", "ratio", REAL(0.5)},
    {"Dropout", "training_mode", INTEGER(0)},
    {"HammingWindow", "alpha", REAL(25. / 46)},
    {"HammingWindow", "beta", REAL(21. / 46)},
    {"Pad", "constant_value", INTEGER(0)},
    {"Pad", "value", INTEGER(0)},
    {"Resize", "coordinate_transformation_mode", TEXT("asymmetric")},
    {"Resize", "nearest_mode", {0}},
    {"RoiAlign", "coordinate_transformation_mode", TEXT("output_half_pixel")},
    {"Slice", "steps", INTEGER(1)},
    {"Trilu", "k", INTEGER(0)},
};

static const struct {
    const char *op_type;
    size_t input;
    og_operand value;
} FILLERS[] = {
    {"Gemm", 2, INTEGER(0)},
    {"Resize", 1, {.reals = (const double[]){0}, .is_list = true}},
    {"Resize", 2, {.reals = (const double[]){0}, .is_list = true}},
};

static int compare_name(const void *name, const void *row)
{
    return strcmp(name, ((const struct traits *)row)->op_type);
}

static struct traits traits_of(const char *domain, const char *op_type)
{
    const struct traits *row =
        op_type && ogi_is_default_domain(domain)
            ? bsearch(op_type, TRAITS, COUNT_OF(TRAITS), sizeof *TRAITS, compare_name)
            : NULL;
    return row ? *row : (struct traits){0};
}

unsigned ogi_traits(const char *domain, const char *op_type)
{
    return traits_of(domain, op_type).flags;
}

bool ogi_node_has_trait(const og_node *node, unsigned traits)
{
    return ogi_traits(og_node_domain(node), og_node_op_type(node)) & traits &&
           !og_node_function(node);
}

bool ogi_input_is_exact(const og_schema *schema, size_t index)
{
    return schema && index < 8 &&
           traits_of(ogi_schema_domain(schema), ogi_schema_name(schema)).exact_inputs &
               INPUT(index);
}

bool ogi_names_dtype(const char *attribute)
{
    static const char names[][18] = {
        "dtype",     "output_datatype",   "output_dtype", "output_type",
        "precision", "softmax_precision", "stash_type",   "to"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(names[i], attribute) == 0)
            return true;
    return false;
}

og_dtype ogi_dtype_named(struct ogi_suggestions *nearest)
{
    og_dtype dtype = strcmp(nearest->wanted, "float32") == 0 ? OG_FLOAT
                     : strcmp(nearest->wanted, "float64") == 0
                         ? OG_DOUBLE
                         : og_dtype_from_name(nearest->wanted);
    for (og_dtype other = 1; !dtype && og_dtype_name(other); other++)
        ogi_consider_name(nearest, og_dtype_name(other));
    return dtype;
}

static bool is_operator(const og_schema *schema, const char *op_type)
{
    return !*ogi_schema_domain(schema) && strcmp(ogi_schema_name(schema), op_type) == 0;
}

static const og_schema *oldest_version(const og_schema *schema)
{
    return ogi_schema_first(ogi_schema_domain(schema), ogi_schema_name(schema));
}

static bool find_by_name(const og_schema *schema, const char *name, struct ogi_place *place)
{
    *place = (struct ogi_place){ogi_schema_attr(schema, name), SIZE_MAX, false};
    for (size_t i = 0; !place->attr && i < schema->port_count[OG_BEFORE]; i++)
        if (strcmp(og_schema_port_name(schema, OG_BEFORE, i), name) == 0)
            place->input = i;
    if (place->input == SIZE_MAX)
        return place->attr != NULL;
    place->wants_list =
        is_operator(schema, "TopK") || (is_operator(schema, "Slice") && place->input);
    for (const og_schema *older = oldest_version(schema); older < schema; older++) {
        og_attr_kind kind = og_schema_attr_kind(older, name);
        place->wants_list |= kind != ogi_attr_item_kind(kind);
    }
    return true;
}

bool ogi_find_place(const og_schema *schema, const char *name, struct ogi_place *place)
{
    *place = (struct ogi_place){.input = SIZE_MAX};
    if (!schema)
        return false;
    if (find_by_name(schema, name, place))
        return true;
    for (size_t i = 0; i < COUNT_OF(RENAMED); i++) {
        if (!is_operator(schema, RENAMED[i].op_type))
            continue;
        if (strcmp(name, RENAMED[i].attribute) == 0)
            return find_by_name(schema, RENAMED[i].input, place);
        if (strcmp(name, RENAMED[i].input) == 0)
            return find_by_name(schema, RENAMED[i].attribute, place);
    }
    return false;
}

const og_schema *ogi_version_with(const og_schema *schema, const char *name)
{
    struct ogi_place place;
    while (schema && (schema = ogi_schema_next(schema)))
        if (ogi_find_place(schema, name, &place))
            return schema;
    return NULL;
}

const struct ogi_formal_attr *ogi_attr_for_input(const og_schema *schema, size_t index)
{
    for (const og_schema *later = schema; later; later = ogi_schema_next(later)) {
        const char *name = og_schema_port_name(later, OG_BEFORE, index);
        struct ogi_place place;
        if (name)
            return ogi_find_place(schema, name, &place) ? place.attr : NULL;
    }
    return NULL;
}

bool ogi_input_was_attr(const og_schema *schema, size_t index)
{
    const char *name = og_schema_port_name(schema, OG_BEFORE, index);
    struct ogi_place place;
    for (const og_schema *older = name ? oldest_version(schema) : schema; older < schema; older++)
        if (ogi_find_place(older, name, &place) && place.attr)
            return true;
    return false;
}

bool ogi_implied_operand(const og_schema *schema, const char *name, og_operand *value)
{
    struct ogi_place place;
    const og_schema *later = NULL;
    if (!ogi_find_place(schema, name, &place) && !(later = ogi_version_with(schema, name)))
        return false;
    if (ogi_attr_default(place.attr, value))
        return true;
    for (size_t i = 0; i < COUNT_OF(IMPLIED); i++) {
        if (strcmp(IMPLIED[i].name, name) == 0 &&
            (!IMPLIED[i].op_type || is_operator(schema, IMPLIED[i].op_type))) {
            *value = IMPLIED[i].value;
            return value->ints || value->reals || value->texts;
        }
    }
    return ogi_attr_default(ogi_schema_attr(later, name), value);
}

bool ogi_input_filler(const og_schema *schema, size_t index, og_operand *value)
{
    const struct ogi_formal_port *port = ogi_schema_port(schema, OG_BEFORE, index);
    for (size_t i = 0; port && !port->flags && i < COUNT_OF(FILLERS); i++) {
        if (FILLERS[i].input == index && is_operator(schema, FILLERS[i].op_type) &&
            !(is_operator(schema, "Resize") && schema->since < 11)) {
            *value = FILLERS[i].value;
            return true;
        }
    }
    return false;
}
