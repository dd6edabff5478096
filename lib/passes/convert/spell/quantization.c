/* Between real numbers and levels. Weights stay levels, which take a byte each at least. */
#include "passes/convert/spell/spell.h"

static bool is_signed(og_dtype dtype)
{
    return dtype == OG_INT2 || dtype == OG_INT4 || dtype == OG_INT8 || dtype == OG_INT16;
}

static bool is_single(const struct ogi_site *site, const char *label)
{
    int rank = ogi_site_fact(site, label)->rank;
    return rank == 0 || (rank == 1 && ogi_dim_is(ogi_spell_dim(site, label, 0), 1));
}

/* A table that is tied to a product is a Reshape of that product's constant. */
static og_status array_behind(struct ogi_site *site, const char *label, struct ogi_array *array)
{
    int64_t dims[OGI_MAX_RANK];
    const struct ogi_fact *fact = ogi_site_fact(site, label);
    const og_node *producer = ogi_value_producer(
        ogi_value_resolve(ogi_node_graph(site->node), ogi_site_value(site, label)));
    if (fact->constant || !og_node_is(producer, "Reshape") || !ogi_fact_static_shape(fact, dims))
        return ogi_array_of_tensor(array, fact->constant);
    TRY(ogi_array_of_tensor(array, og_node_constant(producer, 0)));
    return ogi_array_reshape(array, array, dims, (size_t)fact->rank);
}

/* Label a constant again with a byte for every `bits` bits, if the label stands for a value. */
static void unpack(struct ogi_site *site, const char *label, size_t bits)
{
    if (!ogi_spell_has(site, label) || bits >= 8)
        return;
    struct ogi_array array = {0};
    og_status status = array_behind(site, label, &array);
    if (status == OG_OK)
        status = ogi_array_unpack(&array, &array, bits);
    if (status == OG_ERROR_UNSUPPORTED)
        REFUSE("'%s' is packed, and is no constant of integers", ogi_site_value(site, label));
    else if (ogi_site_check(site, status))
        ogi_site_bind(site, label, VALUE(ogi_add_array(site->run, label, &array)));
    ogi_array_release(&array);
}

/* Shape "scale" and any "zero" so that they broadcast against "x". */
static void spread_parameters(struct ogi_site *site, int64_t given_axis, int64_t block)
{
    if (!block && is_single(site, "scale")) {
        if (ogi_site_fact(site, "x")->rank < 1) {
            BUILD("scale:Reshape(@scale, [])");
            ogi_spell_with(site, "zero", "zero:Reshape(@zero, [])");
        }
        return;
    }
    int axis = ogi_spell_axis(site, "x", given_axis), rank = ogi_spell_rank(site, "x");
    if (!block) {
        ogi_spell_rank(site, "scale");
        ogi_spell_stand_up(site, "scale", rank - 1 - axis);
        ogi_spell_stand_up(site, "zero", rank - 1 - axis);
        return;
    }
    BIND_INT("axis", axis);
    BIND_INT("block", block);
    ogi_spell_positions(site, "position", "x", axis, 0);
    BUILD("blocks:Div(@position, @block); scale:Gather[axis=@axis](@scale, @blocks)");
    ogi_spell_with(site, "zero", "zero:Gather[axis=@axis](@zero, @blocks)");
}

/* Label "y" as what the levels "x" stand for, once the parameters broadcast. */
static void scale_levels(struct ogi_site *site, og_dtype dtype)
{
    ogi_spell_cast(site, "x", OG_FLOAT);
    ogi_spell_cast(site, "zero", OG_FLOAT);
    ogi_spell_cast(site, "scale", OG_FLOAT);
    ogi_spell_with(site, "zero", "x:Sub(@x, @zero)");
    BUILD("y:Mul(@x, @scale)");
    ogi_spell_cast(site, "y", dtype);
}

/* Whole blocks get an axis of their own, so that no parameter is repeated. */
static bool split_blocks(struct ogi_site *site, int axis, int64_t block)
{
    int64_t dims[OGI_MAX_RANK];
    const struct ogi_fact *fact = ogi_site_fact(site, "x");
    if (axis < 0 || !ogi_fact_static_shape(fact, dims) || dims[axis] % block || !dims[axis])
        return false;
    BIND_INTS("whole", dims, fact->rank);
    memmove(&dims[axis + 1], &dims[axis], (size_t)(fact->rank - axis) * sizeof *dims);
    dims[axis] /= block;
    dims[axis + 1] = block;
    BIND_INTS("split", dims, fact->rank + 1);
    BIND_LIST("inner", axis + 1);
    BUILD("x:Reshape(@x, @split); scale:Unsqueeze(@scale, @inner)");
    if (ogi_site_value(site, "zero"))
        BUILD("zero:Unsqueeze(@zero, @inner)");
    return true;
}

static void dequantize_along(struct ogi_site *site, int64_t axis, int64_t block, og_dtype dtype)
{
    bool is_split = block > 0 && split_blocks(site, ogi_spell_axis(site, "x", axis), block);
    if (!is_split)
        spread_parameters(site, axis, block);
    scale_levels(site, dtype);
    if (is_split)
        BUILD("y:Reshape(@y, @whole)");
}

void ogi_spell_dequantize_inputs(struct ogi_site *site, const char *result, size_t levels,
                                 size_t scale, size_t zero, int axis)
{
    /* The caller's labels are left as they are. */
    struct ogi_site inner = *site;
    ogi_spell_label_input(&inner, "x", levels);
    ogi_spell_label_input(&inner, "scale", scale);
    ogi_spell_label_input(&inner, "zero", zero);
    if (is_single(&inner, "scale"))
        (void)ogi_site_build(&inner, "y:DequantizeLinear(@x, @scale, @zero)");
    else
        dequantize_along(&inner, axis, 0, OG_FLOAT);
    ogi_site_bind(site, result, ogi_site_operand(&inner, "y"));
}

/* DequantizeLinear and QuantizeLinear */

static bool is_packed(struct ogi_site *site)
{
    og_dtype dtype = ogi_site_fact(site, "x")->dtype;
    return ogi_dtype_is_integer(dtype) && og_dtype_bits(dtype) < 8;
}

static void unpack_levels(struct ogi_site *site)
{
    size_t bits = og_dtype_bits(ogi_spell_dtype(site, "x"));
    unpack(site, "x", bits);
    unpack(site, "zero", bits);
}

/* Before opset 13, the standard's operators take no more. */
static bool has_one_scale(struct ogi_site *site)
{
    return ogi_node_opset(site->node) >= 13 || is_single(site, "scale");
}

static og_dtype real_dtype(struct ogi_site *site)
{
    og_dtype dtype = (og_dtype)ogi_spell_int(site, "output_dtype", 0);
    return dtype ? dtype : ogi_spell_dtype(site, "scale");
}

static void dequantize(struct ogi_site *site)
{
    unpack_levels(site);
    dequantize_along(site, ogi_spell_int(site, "axis", 1), ogi_spell_int(site, "block_size", 0),
                     real_dtype(site));
}

/* Label "x" as the levels of "x" that the node `quantizer` gives, in float. Gives their type. */
static og_dtype round_to_levels(struct ogi_site *site, const og_node *quantizer)
{
    og_dtype dtype = ogi_spell_has(site, "zero")
                         ? ogi_spell_dtype(site, "zero")
                         : (og_dtype)og_node_get_int(quantizer, "output_dtype", 0);
    dtype = dtype ? dtype : OG_UINT8;
    size_t bits = og_dtype_bits(dtype);
    if (!ogi_dtype_is_integer(dtype) || bits > 16) {
        REFUSE("it rounds to %s", og_dtype_name(dtype) ? og_dtype_name(dtype) : "an unknown type");
        return dtype;
    }
    int64_t lowest = is_signed(dtype) ? -((int64_t)1 << (bits - 1)) : 0;
    BIND_REAL("lowest", (double)lowest);
    BIND_REAL("highest", (double)(lowest + ((int64_t)1 << bits) - 1));
    unpack(site, "zero", bits);
    spread_parameters(site, og_node_get_int(quantizer, "axis", 1),
                      og_node_get_int(quantizer, "block_size", 0));
    og_dtype precision = (og_dtype)og_node_get_int(quantizer, "precision", 0);
    precision = precision ? precision : ogi_spell_dtype(site, "scale");
    ogi_spell_cast(site, "x", precision);
    ogi_spell_cast(site, "scale", precision);
    BUILD("x:Div(@x, @scale)");
    ogi_spell_cast(site, "x", OG_FLOAT);
    ogi_spell_cast(site, "zero", OG_FLOAT);
    BUILD("x:Round(@x)");
    ogi_spell_with(site, "zero", "x:Add(@x, @zero)");
    BUILD("x:Clip(@x, @lowest, @highest)");
    return dtype;
}

static void quantize(struct ogi_site *site)
{
    ogi_spell_cast(site, "x", round_to_levels(site, site->node));
}

/* The levels in between are of a type that the target lacks, so they stay floats. */
static bool has_odd_levels(struct ogi_site *site)
{
    size_t bits = og_dtype_bits(ogi_site_fact(site, "q")->dtype);
    return bits && bits != 8;
}

static void round_trip(struct ogi_site *site)
{
    size_t bits = og_dtype_bits(round_to_levels(site, ogi_site_node(site, "q")));
    ogi_spell_label_input(site, "scale", 1);
    ogi_spell_label_input(site, "zero", 2);
    unpack(site, "zero", bits);
    dequantize_along(site, ogi_spell_int(site, "axis", 1), ogi_spell_int(site, "block_size", 0),
                     real_dtype(site));
}

/* ONNX Runtime's packed weights */

static size_t packed_bits(struct ogi_site *site)
{
    int64_t bits = ogi_spell_int(site, "bits", 4);
    if (bits == 2 || bits == 4 || bits == 8)
        return (size_t)bits;
    REFUSE("its weights have %lld bits", (long long)bits);
    return 8;
}

/* Each row of zero points fills whole bytes, so its end may be unused. */
static void unpack_zero_rows(struct ogi_site *site, size_t bits)
{
    unpack(site, "zero", bits);
    BUILD("zero:Slice(@zero, Mul(Shape(@scale), 0), Shape(@scale))");
}

static void packed_matmul(struct ogi_site *site)
{
    LABEL_INPUTS("a", "x", "scale", "zero", "groups", "bias");
    int64_t inner = ogi_spell_int(site, "K", 0), columns = ogi_spell_int(site, "N", 0);
    int64_t block = ogi_spell_int(site, "block_size", 0);
    size_t bits = packed_bits(site);
    if (ogi_spell_has(site, "groups") || ogi_spell_int(site, "weight_prepacked", 0))
        REFUSE("its weights are reordered");
    if (inner <= 0 || inner > INT32_MAX || columns <= 0 || block <= 0 || block > INT32_MAX ||
        !ogi_spell_extent(site, "x", 0, ogi_spell_rank(site, "x"))) {
        REFUSE("it has no weights");
        return;
    }
    int64_t blocks = (inner + block - 1) / block;
    BIND_LIST("rows", columns, -1);
    BIND_LIST("blocked", columns, blocks, -1);
    BIND_LIST("inner", inner);
    unpack(site, "x", bits);
    BUILD("x:Reshape(@x, @blocked); scale:Reshape(@scale, @rows)");
    bool is_level = ogi_site_fact(site, "zero")->dtype == OG_UINT8;
    if (is_level)
        unpack(site, "zero", bits);
    BIND_LIST("blocks", blocks);
    ogi_spell_with(site, "zero",
                   "Reshape(@zero, @rows) -> Slice([0], @blocks, [1]) -> zero:Unsqueeze([2])");
    if (!ogi_spell_has(site, "zero"))
        BIND_INT("zero", (int64_t)1 << (bits - 1));
    BUILD("scale:Unsqueeze(@scale, [2])");
    scale_levels(site, ogi_spell_dtype(site, "a"));
    BUILD("y:Reshape(@y, @rows)");
    if (inner % block)
        BUILD("y:Slice(@y, [0], @inner, [1])");
    BUILD("y:MatMul(@a, Transpose[perm=[1, 0]](@y))");
    ogi_spell_with(site, "bias", "y:Add(@y, @bias)");
}

/* Only the rows that are picked are made real. */
static void packed_gather(struct ogi_site *site)
{
    int along = ogi_spell_axis(site, "x", ogi_spell_int(site, "gather_axis", 0));
    int axis = ogi_spell_axis(site, "x", ogi_spell_int(site, "quantize_axis", 1));
    int64_t block = ogi_spell_int(site, "block_size", 128);
    og_dtype dtype = ogi_spell_dtype(site, "scale");
    size_t bits = packed_bits(site);
    if (block <= 0 || !ogi_dtype_is_integer(ogi_spell_dtype(site, "x")))
        REFUSE("its weights are no blocks of integers");
    if (ogi_spell_dtype(site, "x") != OG_UINT8) {
        unpack_levels(site);
    } else {
        unpack(site, "x", bits);
        BIND_INT("middle", (int64_t)1 << (bits - 1));
        if (ogi_spell_has(site, "zero"))
            unpack_zero_rows(site, bits);
        else
            ogi_spell_let(site, "offset", "middle");
    }
    BIND_INT("along", along);
    if (along != axis) {
        BUILD("x:Gather[axis=@along](@x, @indices); scale:Gather[axis=@along](@scale, @indices)");
        ogi_spell_with(site, "zero", "zero:Gather[axis=@along](@zero, @indices)");
    }
    ogi_spell_with(site, "offset", "Cast[to='float'](@x) -> x:Sub(@offset)");
    dequantize_along(site, axis > along ? axis + ogi_spell_rank(site, "indices") - 1 : axis, block,
                     dtype);
    if (along == axis)
        BUILD("y:Gather[axis=@along](@y, @indices)");
}

#define QUANTIZE "QuantizeLinear|com.microsoft::QuantizeLinear"
#define DEQUANTIZE "DequantizeLinear|com.microsoft::DequantizeLinear"

const struct ogi_rule ogi_spell_quantization[] = {
    {"n:com.microsoft::QuantizeLinear(x:_, scale:_, zero:_?)",
     "QuantizeLinear[@n](@x, @scale, @zero)", SPELLED, .check = has_one_scale},
    {"n:com.microsoft::DequantizeLinear(x:_, scale:_, zero:_?)",
     "DequantizeLinear[@n](@x, @scale, @zero)", SPELLED, has_one_scale, unpack_levels},
    {"n:DequantizeLinear(x:const, scale:_, zero:_?)", "DequantizeLinear[@n](@x, @scale, @zero)",
     "reads a byte for each level", is_packed, unpack_levels},
    {DEQUANTIZE "(q:" QUANTIZE "(x:_, scale:_, zero:_?), ...)", "@y", SPELLED, has_odd_levels,
     round_trip},
    {DEQUANTIZE "(x:_, scale:_, zero:_?)", "@y", SPELLED, .rewrite = dequantize},
    {QUANTIZE "(x:_, scale:_, zero:_?)", "@x", SPELLED, .rewrite = quantize},
    {"DynamicQuantizeLinear(x:_)",
     "low:Min(ReduceMin[keepdims=0](@x), 0.0); span:Sub(Max(ReduceMax[keepdims=0](@x), 0.0), @low);"
     "scale:Where(Greater(@span, 0.0), Div(@span, 255.0), 1.0);"
     "Div(Neg(@low), @scale) -> Round -> Clip(0.0, 255.0) -> zero:Cast[to='uint8'];"
     "QuantizeLinear(@x, @scale, @zero), @scale, @zero",
     SPELLED},
    {"com.microsoft::MatMulNBits", "@y", SPELLED, .rewrite = packed_matmul},
    {"com.microsoft::GatherBlockQuantized(x:_, indices:_, scale:_, zero:_?)", "@y", SPELLED,
     .rewrite = packed_gather},
    {0},
};
