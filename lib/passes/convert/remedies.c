/*
 * Rules for operators that the target has, but without an attribute, an input or a type. They are
 * applied at the node's own opset, and their results are lowered in turn.
 */
#include "passes/convert/conversion.h"

#include "ir/dtype.h"

static og_dtype dtype_of(const struct ogi_site *site, const char *label)
{
    return ogi_site_fact(site, label)->dtype;
}

static bool known_ints(struct ogi_site *site, const char *label, struct ogi_ints *list)
{
    return ogi_fact_ints(site->run->facts, ogi_site_fact(site, label), list->at, &list->count) ||
           ogi_site_decline(site, "its %s are not constant", label);
}

static bool has_rank(struct ogi_site *site)
{
    return ogi_site_fact(site, "x")->rank >= 0 ||
           ogi_site_decline(site, "the rank of its input is not known");
}

static void bind_number(struct ogi_site *site, const char *label, int64_t number)
{
    ogi_site_bind(site, label, INTEGER(NULL, number));
}

static void bind_result(struct ogi_site *site, const char *label, const char *text)
{
    ogi_site_bind(site, label, VALUE(ogi_site_build(site, text)));
}

/* Types */

/* Narrower integers are bridged. */
static bool has_wide_integers(struct ogi_site *site)
{
    return ogi_dtype_is_integer(dtype_of(site, "x")) && og_dtype_bits(dtype_of(site, "x")) >= 32;
}

static bool has_floats(struct ogi_site *site)
{
    return ogi_dtype_is_float(dtype_of(site, "x"));
}

static bool has_wide_numbers(struct ogi_site *site)
{
    return has_floats(site) || has_wide_integers(site);
}

/* The pattern's "x" is whichever input has a known type, since they commute. */
static void pick_extreme(struct ogi_site *site)
{
    bool is_max = og_node_is(site->node, "Max"), is_unsigned = dtype_of(site, "x") == OG_UINT64;
    ogi_site_bind(site, "x", VALUE(og_node_input(site->node, 0)));
    for (size_t i = 1; i < og_node_input_count(site->node); i++) {
        ogi_site_bind(site, "next", VALUE(og_node_input(site->node, i)));
        bind_result(site, "wins", is_max ? "Less(@x, @next)" : "Less(@next, @x)");
        /* Runtimes have no Where for uint64, whose arithmetic wraps around. */
        bind_result(site, "x",
                    is_unsigned ? "Add(@x, Mul(Cast[to='uint64'](@wins), Sub(@next, @x)))"
                                : "Where(@wins, @next, @x)");
    }
}

/* Whether `wide` holds every value of the labelled one. */
static bool holds(struct ogi_site *site, og_dtype wide, const char *label)
{
    og_dtype dtype = dtype_of(site, label);
    if (dtype == wide || (dtype && og_dtype_bits(dtype) * 2 <= og_dtype_bits(wide)))
        return true;
    size_t count = 0;
    const ogi_dim *elements =
        ogi_fact_elements(site->run->facts, ogi_site_fact(site, label), &count);
    double number = 0;
    for (size_t i = 0; elements && i < count; i++)
        if (!ogi_dim_real(elements[i], &number) || !(number > -0x1p24 && number < 0x1p24) ||
            (float)number != number)
            return false;
    return elements != NULL;
}

static bool bind_power_type(struct ogi_site *site)
{
    og_dtype base = dtype_of(site, "x");
    if (base == dtype_of(site, "y") && ogi_dtype_is_float(base))
        return false;
    og_dtype wide =
        ogi_dtype_is_float(base) && holds(site, OG_FLOAT, "x") && holds(site, OG_FLOAT, "y")
            ? OG_FLOAT
            : OG_DOUBLE;
    bind_number(site, "wide", wide);
    return (holds(site, wide, "x") && holds(site, wide, "y")) ||
           ogi_site_decline(site, "no float holds every 64-bit integer");
}

/* The named inputs as `dtype`. */
static void cast_labels(struct ogi_site *site, const char *const *labels, og_dtype dtype)
{
    for (; *labels; labels++) {
        og_operand value = ogi_site_operand(site, *labels);
        if (dtype_of(site, *labels) != dtype)
            value = VALUE(ogi_build(site->run, "cast", "Cast", ARGS(value, INTEGER("to", dtype))));
        ogi_site_bind(site, *labels, value);
    }
}

static void raise_to_power(struct ogi_site *site)
{
    og_dtype base = dtype_of(site, "x"), wide = (og_dtype)*ogi_site_operand(site, "wide").ints;
    cast_labels(site, OP_TYPES("x", "y"), wide);
    bind_result(site, "x", "Pow(@x, @y)");
    cast_labels(site, OP_TYPES("x"), base);
}

static bool mixes_types(struct ogi_site *site)
{
    og_dtype dtype = dtype_of(site, "x");
    return dtype && (dtype_of(site, "scale") != dtype || dtype_of(site, "mean") != dtype);
}

static void normalize_in_one_type(struct ogi_site *site)
{
    og_dtype dtype = dtype_of(site, "x");
    bool has_double = dtype == OG_DOUBLE || dtype_of(site, "scale") == OG_DOUBLE ||
                      dtype_of(site, "mean") == OG_DOUBLE;
    cast_labels(site, OP_TYPES("x", "scale", "bias", "mean", "variance"),
                has_double ? OG_DOUBLE : OG_FLOAT);
    bind_result(site, "x", "BatchNormalization[@n](@x, @scale, @bias, @mean, @variance)");
    cast_labels(site, OP_TYPES("x"), dtype);
}

static bool is_no_optional(struct ogi_site *site)
{
    og_type_kind kind = ogi_site_fact(site, "x")->kind;
    return kind == OG_TYPE_TENSOR || kind == OG_TYPE_SEQUENCE;
}

static void clip_by_extremes(struct ogi_site *site)
{
    if (ogi_site_value(site, "low"))
        bind_result(site, "x", "Max(@x, @low)");
    if (ogi_site_value(site, "high"))
        bind_result(site, "x", "Min(@x, @high)");
}

/* Shapes */

static bool bind_shape_end(struct ogi_site *site)
{
    bind_number(site, "end", og_node_get_int(site->node, "end", INT64_MAX));
    return og_node_attr_count(site->node) > 0;
}

static bool has_zero_size(struct ogi_site *site)
{
    size_t count = 0;
    const ogi_dim *sizes =
        ogi_fact_elements(site->run->facts, ogi_site_fact(site, "shape"), &count);
    for (size_t i = 0; sizes && i < count; i++)
        if (ogi_dim_is(sizes[i], 0))
            return true;
    return false;
}

static bool reduces_nothing(struct ogi_site *site)
{
    const struct ogi_fact *axes = ogi_facts_input(site->run->facts, site->node, 1);
    return og_node_get_int(site->node, "noop_with_empty_axes", 0) &&
           (!ogi_has_input(site->node, 1) || (axes->rank == 1 && ogi_dim_is(axes->dims[0], 0)));
}

static void split_by_slices(struct ogi_site *site)
{
    size_t count = og_node_output_count(site->node);
    const char **parts = ogi_site_allocate(site, (count + 1) * sizeof *parts);
    if (og_node_get_attr(site->node, "split"))
        bind_result(site, "sizes", "Cast[to='int64'](@n.split)");
    bool has_sizes = ogi_site_value(site, "sizes") != NULL;
    bind_number(site, "axis", og_node_get_int(site->node, "axis", 0));
    bind_number(site, "count", (int64_t)count);
    bind_number(site, "slack", (int64_t)count - 1);
    if (!has_sizes)
        bind_result(site, "size",
                    "Div(Add(Gather(Shape(@x), Reshape(@axis, [1])), @slack), @count)");
    for (size_t i = 0; parts && i < count; i++) {
        ogi_site_bind(site, "index", INTS(NULL, (const int64_t[]){(int64_t)i}, 1));
        ogi_site_bind(site, "start", i ? ogi_site_operand(site, "end") : INTEGER(NULL, 0));
        if (has_sizes)
            bind_result(site, "size", "Gather(@sizes, @index)");
        bind_result(site, "end", i ? "Add(@start, @size)" : "@size");
        parts[i] = ogi_site_build(site, "Slice(@x, @start, @end, @axis)");
    }
    if (parts)
        ogi_put_results(site->run, site->node, parts, count);
}

/* Operands for some axes only */

/*
 * Bind the indices that pick an entry for every axis from a list with `runs` entries for each of
 * `axes`, followed by as many for every axis, which serve the others.
 */
static bool bind_spread(struct ogi_site *site, const char *label, struct ogi_ints axes, size_t runs)
{
    int rank = ogi_site_fact(site, "x")->rank;
    if (!has_rank(site) || !ogi_normalize_axes(axes.at, axes.count, rank))
        return false;
    int64_t indices[2 * OGI_MAX_RANK];
    size_t count = runs * (size_t)rank;
    for (size_t i = 0; i < count; i++)
        indices[i] = (int64_t)(runs * axes.count + i);
    for (size_t i = 0; i < runs * axes.count; i++)
        indices[i / axes.count * (size_t)rank + (size_t)axes.at[i % axes.count]] = (int64_t)i;
    ogi_site_bind(site, label, INTS(NULL, indices, count));
    return true;
}

/* `zeros` zeros and then `ones` ones. */
static void bind_fill(struct ogi_site *site, const char *label, int zeros, int ones)
{
    int64_t fill[2 * OGI_MAX_RANK];
    for (int i = 0; i < zeros + ones; i++)
        fill[i] = i >= zeros;
    ogi_site_bind(site, label, INTS(NULL, fill, (size_t)zeros + (size_t)ones));
}

static bool bind_pad_axes(struct ogi_site *site)
{
    struct ogi_ints axes;
    if (!known_ints(site, "axes", &axes) || !bind_spread(site, "picks", axes, 2))
        return false;
    bind_fill(site, "zeros", 2 * ogi_site_fact(site, "x")->rank, 0);
    return true;
}

static bool bind_resize_axes(struct ogi_site *site)
{
    struct ogi_ints axes;
    if (strcmp(og_node_get_string(site->node, "keep_aspect_ratio_policy", "stretch"), "stretch") !=
            0 &&
        ogi_site_value(site, "sizes"))
        return false;
    if (!ogi_get_ints(site->run, site->node, "axes", SIZE_MAX, &axes) ||
        !bind_spread(site, "picks", axes, 1) || !bind_spread(site, "corners", axes, 2))
        return false;
    int rank = ogi_site_fact(site, "x")->rank;
    bind_fill(site, "ones", 0, rank);
    bind_fill(site, "whole", rank, rank);
    return true;
}

static bool has_elements(const struct ogi_site *site, const char *label)
{
    const struct ogi_fact *fact = ogi_site_fact(site, label);
    return ogi_site_value(site, label) && !(fact->rank == 1 && ogi_dim_is(fact->dims[0], 0));
}

static void resize_all_axes(struct ogi_site *site)
{
    bind_result(site, "roi",
                has_elements(site, "roi") ? "Gather(Concat[axis=0](@roi, @whole), @corners)"
                                          : "none");
    bind_result(site, "scales",
                has_elements(site, "scales") ? "Gather(Concat[axis=0](@scales, @ones), @picks)"
                                             : "none");
    bind_result(site, "sizes",
                has_elements(site, "sizes") ? "Gather(Concat[axis=0](@sizes, Shape(@x)), @picks)"
                                            : "none");
}

static bool has_modest_pads(struct ogi_site *site)
{
    struct ogi_ints pads;
    if (!known_ints(site, "pads", &pads))
        return false;
    for (size_t i = 0; i < pads.count; i++)
        if (pads.at[i] < -UINT16_MAX || pads.at[i] > UINT16_MAX)
            return ogi_site_decline(site, "it pads by very much");
    return true;
}

/* What is left after cropping is repeated. */
static void wrap_axis(struct ogi_site *site, int64_t before, int64_t after, ogi_dim length)
{
    int64_t cropped = (before < 0 ? before : 0) + (after < 0 ? after : 0);
    bind_number(site, "start", before < 0 ? -before : 0);
    bind_number(site, "end", after < 0 ? after : INT64_MAX);
    if (cropped)
        bind_result(site, "x", "Slice(@x, @start, @end, @axis)");
    if (before <= 0 && after <= 0)
        return;
    bind_number(site, "first", before > 0 ? -before : 0);
    bind_number(site, "more", after > 0 ? after : 0);
    bind_number(site, "end", INT64_MAX);
    if ((before > after ? before : after) - cropped > ogi_dim_lowest(length))
        bind_result(site, "x",
                    "length:Gather(Shape(@x), @axis);"
                    "Gather[axis=@axis](@x, Mod(Range(@first, Add(@length, @more), 1), @length))");
    else if (before > 0 && after > 0)
        bind_result(site, "x",
                    "Concat[axis=@axis](Slice(@x, @first, @end, @axis), @x,"
                    "                   Slice(@x, [0], @more, @axis))");
    else
        bind_result(site, "x",
                    before > 0 ? "Concat[axis=@axis](Slice(@x, @first, @end, @axis), @x)"
                               : "Concat[axis=@axis](@x, Slice(@x, [0], @more, @axis))");
}

static void wrap_each_axis(struct ogi_site *site)
{
    const struct ogi_fact input = *ogi_site_fact(site, "x");
    struct ogi_ints pads;
    known_ints(site, "pads", &pads);
    for (size_t axis = 0, rank = pads.count / 2; axis < rank; axis++) {
        bind_number(site, "axis", (int64_t)axis);
        wrap_axis(site, pads.at[axis], pads.at[rank + axis],
                  (int)axis < input.rank ? input.dims[axis] : ogi_dim_unknown());
    }
}

/* Indexing */

static bool bind_reversal(struct ogi_site *site)
{
    bind_number(site, "axis", og_node_get_int(site->node, "axis", 0));
    bind_number(site, "before_all", INT64_MIN);
    return true;
}

static bool has_batches(struct ogi_site *site)
{
    int64_t batches = og_node_get_int(site->node, "batch_dims", 0);
    return batches > 0 && (batches < ogi_site_fact(site, "indices")->rank ||
                           ogi_site_decline(site, "the rank of its indices is not known"));
}

/* Each index gets the positions along the batch axes in front. */
static void gather_with_positions(struct ogi_site *site)
{
    int rank = ogi_site_fact(site, "indices")->rank;
    bind_number(site, "last", rank - 1);
    bind_result(site, "shape", "Shape(@indices)");
    bind_result(site, "places", "Concat[axis=0](Slice(@shape, [0], [-1]), [1])");
    for (int64_t axis = og_node_get_int(site->node, "batch_dims", 0); axis-- > 0;) {
        int64_t dims[OGI_MAX_RANK];
        for (int i = 0; i < rank; i++)
            dims[i] = i == axis ? -1 : 1;
        ogi_site_bind(site, "along", INTS(NULL, dims, (size_t)rank));
        bind_number(site, "axis", axis);
        bind_result(site, "indices",
                    "positions:Reshape(Range(0, Gather(@shape, @axis), 1), @along);"
                    "Concat[axis=@last](Expand(@positions, @places), @indices)");
    }
}

/* Layouts */

static void recur_by_sequence(struct ogi_site *site)
{
    static const int64_t swap[] = {1, 0, 2}, batch_first[] = {2, 0, 1, 3};
    struct ogi_run *run = site->run;
    og_node *node = site->node;
    size_t inputs = og_node_input_count(node), count = inputs + og_node_attr_count(node);
    og_operand *operands = ogi_site_allocate(site, (count + 1) * sizeof *operands);
    if (!operands)
        return;
    for (size_t i = 0; i < count; i++) {
        const og_attr *attr = i < inputs ? NULL : og_node_attr(node, i - inputs);
        const char *input = og_node_input(node, i);
        if (ogi_has_input(node, i) && (i == 0 || i == 5 || i == 6))
            input = ogi_build(run, "swap", "Transpose", ARGS(VALUE(input), INTS("perm", swap, 3)));
        operands[i] = attr ? (og_operand){.name = og_attr_name(attr), .attr = attr} : VALUE(input);
    }
    operands[count] = NAMED("layout", "");
    const char *results[3] = {0};
    size_t outputs = og_node_output_count(node) < 3 ? og_node_output_count(node) : 3;
    struct ogi_node_spec spec = {og_node_op_type(node), operands, count + 1,
                                 .output_count = outputs};
    const og_node *built = ogi_build_node(run, &spec);
    for (size_t i = 0; built && i < outputs; i++)
        results[i] = ogi_build(run, "swap_back", "Transpose",
                               ARGS(VALUE(og_node_output(built, i)),
                                    i ? INTS("perm", swap, 3) : INTS("perm", batch_first, 4)));
    ogi_put_results(run, node, results, outputs);
}

static void multiply_any_rank(struct ogi_site *site)
{
    int rank = ogi_site_fact(site, "x")->rank;
    int64_t perm[OGI_MAX_RANK];
    for (int i = 0; i < rank; i++)
        perm[i] = i < rank - 2 ? i : 2 * rank - 3 - i;
    ogi_site_bind(site, "perm", INTS(NULL, perm, (size_t)rank));
    if (rank > 1 && og_node_get_int(site->node, "transA", 0))
        bind_result(site, "x", "Transpose[perm=@perm](@x)");
    if (og_node_get_int(site->node, "transB", 0))
        bind_result(site, "w", "Transpose(@w)");
    bind_result(site, "x", "MatMul(@x, @w)");
    float beta = og_node_get_float(site->node, "beta", 1);
    if (og_node_get_float(site->node, "alpha", 1) != 1)
        bind_result(site, "x", "Mul(@x, @n.alpha)");
    if (ogi_site_value(site, "c") && beta != 0)
        bind_result(site, "x", beta == 1 ? "Add(@x, @c)" : "Add(@x, Mul(@c, @n.beta))");
}

#define REDUCE_NOTHING(op_types, result)                                           \
    {                                                                              \
        op_types "(x:_, ...)", result, "reduces no axis", .check = reduces_nothing \
    }
#define FROM_THE_END(op_type)                                                                \
    {                                                                                        \
        "n:" op_type "[select_last_index=1](x:_)",                                           \
            "Sub(Sub(Gather(Shape(@x), @axis), 1), " op_type "[@n, select_last_index=none](" \
            "    Slice(@x, [-1], @before_all, @axis, [-1])))",                               \
            "searches the reversed axis", .check = bind_reversal                             \
    }

const struct ogi_rule ogi_remedies[] = {
    /* Types */
    {"Max|Min(x:_, ...)", "@x", "became comparisons", has_wide_integers, pick_extreme},
    {"Relu(x:_)", "Max(@x, 0)", "became Max", .check = has_wide_integers},
    {"Clip(x:_, low:_?, high:_?)", "@x", "became Max and Min", has_wide_numbers, clip_by_extremes},
    {"Equal(x:_, y:_)", "Not(Or(Or(Less(@x, @y), Less(@y, @x)), Or(IsNaN(@x), IsNaN(@y))))",
     "became comparisons", .check = has_floats},
    {"Pow(x:_, y:_)", "@x", "computes in one type", bind_power_type, raise_to_power},
    {"n:BatchNormalization[#outputs=1](x:_, scale:_, bias:_, mean:_, variance:_)", "@x",
     "computes in one type", mixes_types, normalize_in_one_type},
    {"Identity(x:_)", "@x", .message = "was bypassed"},
    {"OptionalGetElement(x:_)", "@x", "was bypassed", .check = is_no_optional},
    {"OptionalHasElement(x:_)", "1", "became a constant", .check = is_no_optional},
    {"OptionalHasElement(none)", "0", .message = "became a constant"},

    /* Attributes and inputs */
    {"n:Shape(x:_)", "Slice(Shape(@x), @n.start, @end)", "became Shape and Slice",
     .check = bind_shape_end},
    {"Reshape[allowzero=1](x:_, shape:_)", "Cast[to=@x.#type](ConstantOfShape(@shape))",
     "became an empty tensor", .check = has_zero_size},
    REDUCE_NOTHING("ReduceSum|ReduceMean|ReduceProd|ReduceMax|ReduceMin|ReduceLogSumExp", "@x"),
    REDUCE_NOTHING("ReduceL1|ReduceL2", "Abs(@x)"),
    REDUCE_NOTHING("ReduceSumSquare", "Mul(@x, @x)"),
    REDUCE_NOTHING("ReduceLogSum", "Log(@x)"),
    {"n:Split(x:_, sizes:_?)", NULL, "became Slices", .rewrite = split_by_slices},
    {"n:Pad(x:_, pads:_, value:_?, axes:_)",
     "Pad[mode=@n](@x, Gather(Concat[axis=0](@pads, @zeros), @picks), @value)", "pads every axis",
     .check = bind_pad_axes},
    {"Pad[mode='wrap'](x:_, pads:_, _?)", "@x", "repeats its edges", has_modest_pads,
     wrap_each_axis},
    {"n:Resize[axes](x:_, roi:_?, scales:_?, sizes:_?)",
     "Resize[@n, axes=none, roi=@roi, scales=@scales, sizes=@sizes](@x)", "scales every axis",
     bind_resize_axes, resize_all_axes},
    FROM_THE_END("ArgMax"),
    FROM_THE_END("ArgMin"),
    {"n:TopK[largest=0](x:_, k:_)", "t:TopK[axis=@n](Neg(@x), @k); Neg(@t.0), @t.1",
     "takes the largest of the negated values", .check = has_floats},
    {"GatherND(x:_, indices:_)", "GatherND(@x, @indices)", "indexes its batch axes", has_batches,
     gather_with_positions},
    {"LSTM|GRU|RNN[layout=1]", NULL, "works on transposed values", .rewrite = recur_by_sequence},
    {"n:Gemm(x:_, w:_, c:_?)", "@x", "became MatMul", has_rank, multiply_any_rank},
    {"Dropout[training_mode is 0](x:_, ...)",
     "@x, Cast[to='bool'](ConstantOfShape[value=1](Shape(@x)))", .message = "was bypassed"},
    {"Mod[fmod is 0](x:_, y:_)",
     "r:Mod[fmod=1](@x, @y);"
     "Where(Less(Mul(Sign(@r), Sign(@y)), 0), Add(@r, @y), @r)",
     "corrects the sign of a remainder", .check = has_floats},
    {0},
};
