/*
 * A hazard begins at one node, and its range goes with the values until a node brings them back to
 * the scale of the data: the Div of a norm, or the Add at which positions meet activations.
 */
#include "passes/precision/fragile.h"

#include "ir/dtype.h"

#include <math.h>

enum {
    LONGEST_HALF_SUM = 128,
    HIGHEST_MASK_VALUE = -1000
};

#define SMALLEST_NORMAL_FLOAT16 0x1p-14F
#define SMALLEST_FLOAT16 0x1p-24F

struct trial {
    const struct ogi_judge *judge;
    const og_node *node;
    const struct ogi_magnitude *const *inputs;
    struct ogi_outlook ahead;
};

#define IS(trial, ...) ogi_node_is_one_of((trial)->node, OP_TYPES(__VA_ARGS__))

const char *ogi_hazard_text(enum ogi_hazard hazard)
{
    static const char *const texts[OGI_HAZARDS] = {
        [OGI_HAZARD_STATISTIC] = "the statistics of a norm, or a sum of squares",
        [OGI_HAZARD_SUM] = "a long reduction",
        [OGI_HAZARD_EXPONENTIAL] = "an exponential before its division",
        [OGI_HAZARD_PHASE] = "a position or phase on its way to Sin or Cos",
        [OGI_HAZARD_COUNT] = "integers that may be too large to stay exact",
        [OGI_HAZARD_CONSTANT] = "a constant that does not fit",
    };
    return texts[hazard];
}

static const struct ogi_magnitude *input_at(const struct trial *trial, size_t port)
{
    return port < og_node_input_count(trial->node) ? trial->inputs[port] : NULL;
}

static bool is_data(const struct ogi_magnitude *input)
{
    return input && !input->is_fixed && input->range == OGI_ORDINARY;
}

static bool meets_data(const struct trial *trial)
{
    for (size_t i = 0; i < og_node_input_count(trial->node); i++)
        if (is_data(trial->inputs[i]))
            return true;
    return false;
}

/* Constants */

og_status ogi_measure_constant(struct ogi_magnitude *magnitude, const og_tensor *tensor,
                               size_t threads)
{
    *magnitude = (struct ogi_magnitude){.is_fixed = true};
    if (og_tensor_dtype(tensor) != OG_FLOAT)
        return OG_OK;
    magnitude->count = og_tensor_count(tensor);
    return ogi_tensor_extent(tensor, threads, &magnitude->extent);
}

bool ogi_may_not_fit(struct ogi_extent extent, og_dtype dtype)
{
    return extent.largest > ogi_largest_half(dtype) ||
           (dtype == OG_FLOAT16 && extent.largest > 0 && extent.smallest < SMALLEST_NORMAL_FLOAT16);
}

bool ogi_is_clamped(struct ogi_extent extent, og_dtype dtype)
{
    return extent.largest > ogi_largest_half(dtype) ||
           (dtype == OG_FLOAT16 && extent.largest > 0 && extent.largest < SMALLEST_FLOAT16);
}

/* Among many weights some are always next to nothing, and rounding those does no harm. */
static bool vanishes(const struct trial *trial, size_t port)
{
    const struct ogi_magnitude *input = trial->inputs[port];
    bool is_bias = port >= 2 && !ogi_is_light(trial->node);
    bool each_counts = input->count <= OGI_MAX_FOLLOWED || (port == 1 && IS(trial, "Div"));
    if (input->extent.largest == 0 || is_bias)
        return false;
    return input->extent.largest < SMALLEST_NORMAL_FLOAT16 ||
           (each_counts && ogi_is_light(trial->node) && input->extent.smallest < SMALLEST_FLOAT16);
}

static struct ogi_verdict judge_constants(const struct trial *trial)
{
    struct ogi_verdict verdict = {0};
    og_dtype dtype = trial->judge->dtype;
    for (size_t i = 0; i < og_node_input_count(trial->node); i++) {
        if (!trial->inputs[i] || !trial->inputs[i]->count)
            continue;
        bool overflows = trial->inputs[i]->extent.largest > ogi_largest_half(dtype);
        if (!overflows && !(dtype == OG_FLOAT16 && vanishes(trial, i)))
            continue;
        /* A bound or a divisor that is large does not make the result so. */
        bool grows = overflows ? !IS(trial, "Clip", "Min", "Max") && !(i == 1 && IS(trial, "Div"))
                               : i == 1 && IS(trial, "Div");
        enum ogi_scale range = grows ? OGI_HUGE : trial->ahead.statistic ? OGI_WIDE : OGI_ORDINARY;
        if (verdict.range != OGI_HUGE)
            verdict =
                (struct ogi_verdict){OGI_HAZARD_CONSTANT, range, og_node_input(trial->node, i)};
    }
    return verdict;
}

/* Where hazards begin */

static bool is_long_sum(const struct trial *trial)
{
    const struct ogi_fact *input = ogi_facts_input(trial->judge->facts, trial->node, 0);
    const struct ogi_fact *output = ogi_facts_output(trial->judge->facts, trial->node, 0);
    if (input->rank < 0 || output->rank < 0)
        return true;
    /* The axes that the output lacks are the summed ones. A running sum may be along any. */
    bool is_running = IS(trial, "CumSum", "CumProd");
    double terms = 1;
    for (int axis = 0, next = 0; axis < input->rank; axis++) {
        ogi_dim dim = input->dims[axis];
        bool stays = !is_running && next < output->rank && ogi_dim_equal(dim, output->dims[next]);
        next += stays || input->rank == output->rank;
        if (!stays)
            terms *= ogi_dim_is_number(dim) ? (double)dim.number : INFINITY;
    }
    return terms > LONGEST_HALF_SUM;
}

static bool casts_large_integers(const struct trial *trial)
{
    if (!IS(trial, "Cast", "CastLike") || input_at(trial, 0))
        return false;
    og_dtype from = ogi_facts_input(trial->judge->facts, trial->node, 0)->dtype;
    const og_node *earlier = ogi_producer(trial->node, 0, "Cast");
    bool was_bool = earlier && ogi_facts_input(trial->judge->facts, earlier, 0)->dtype == OG_BOOL;
    return og_dtype_bits(from) > 8 && !ogi_dtype_is_float(from) && !was_bool;
}

static bool feeds_a_square(const struct trial *trial)
{
    og_node *difference = ogi_sole_reader(trial->node, "Sub");
    return difference && trial->ahead.statistic;
}

static struct ogi_verdict judge_source(const struct trial *trial)
{
    enum ogi_scale onward = trial->ahead.statistic ? OGI_WIDE : OGI_ORDINARY;
    /* These sum squares within, and do not promise to do that in float32. */
    if (IS(trial, "ReduceL2", "ReduceSumSquare", "GlobalLpPool", "LpPool"))
        return (struct ogi_verdict){OGI_HAZARD_STATISTIC, onward, NULL};
    if (IS(trial, "InstanceNormalization", "LpNormalization", "LRN") ||
        (IS(trial, "GroupNormalization") && ogi_node_opset(trial->node) < 21))
        return (struct ogi_verdict){OGI_HAZARD_STATISTIC, OGI_ORDINARY, NULL};
    if (ogi_node_has_trait(trial->node, OGI_SUMS) && feeds_a_square(trial))
        return (struct ogi_verdict){OGI_HAZARD_STATISTIC, onward, NULL};
    if (ogi_node_has_trait(trial->node, OGI_SUMS) && is_long_sum(trial))
        return (struct ogi_verdict){OGI_HAZARD_SUM, OGI_WIDE, NULL};
    if (ogi_is_power(trial->node) && onward)
        return (struct ogi_verdict){OGI_HAZARD_STATISTIC, onward, NULL};
    if (IS(trial, "Exp", "ReduceLogSumExp") && (onward || !IS(trial, "Exp")))
        return (struct ogi_verdict){OGI_HAZARD_EXPONENTIAL,
                                    IS(trial, "Exp") ? onward : OGI_ORDINARY, NULL};
    return (struct ogi_verdict){0};
}

/* How far they reach */

static bool inverts(const struct trial *trial)
{
    return IS(trial, "Reciprocal") || ogi_exponent(trial->node) < 0 ||
           (IS(trial, "Div") && input_at(trial, 0) && trial->inputs[0]->is_fixed);
}

static bool divides_by(const struct trial *trial, enum ogi_scale range)
{
    return IS(trial, "Div") && input_at(trial, 1) && trial->inputs[1]->range == range;
}

/* By a constant that is itself beyond float16. */
static bool scales_down(const struct trial *trial)
{
    for (size_t i = 0; i < og_node_input_count(trial->node); i++) {
        const struct ogi_magnitude *input = trial->inputs[i];
        if (!input || !input->count)
            continue;
        if (IS(trial, "Mul") && input->extent.largest < SMALLEST_NORMAL_FLOAT16)
            return true;
        if (IS(trial, "Div") && i == 1 && input->extent.smallest > 1 / SMALLEST_NORMAL_FLOAT16)
            return true;
    }
    return false;
}

/* The integers were zeros and ones, then. */
static bool makes_mask(const struct trial *trial)
{
    for (size_t i = 0; trial->ahead.softmax && i < og_node_input_count(trial->node); i++)
        if (trial->inputs[i] && trial->inputs[i]->extent.lowest <= HIGHEST_MASK_VALUE)
            return IS(trial, "Mul", "Where");
    return false;
}

static enum ogi_scale range_after(const struct trial *trial, enum ogi_scale range)
{
    bool is_tamed = ogi_is_bounded(trial->node) || IS(trial, "Log") || !ogi_is_light(trial->node);
    switch (range) {
    case OGI_WIDE:
        if (inverts(trial))
            return OGI_INVERSE;
        is_tamed = is_tamed && !ogi_is_small_product(trial->node);
        is_tamed |= divides_by(trial, range) || (meets_data(trial) && IS(trial, "Add", "Sum"));
        return is_tamed || !trial->ahead.statistic ? OGI_ORDINARY : OGI_WIDE;
    case OGI_INVERSE:
        return is_tamed || meets_data(trial) ? OGI_ORDINARY : OGI_INVERSE;
    case OGI_HUGE:
        is_tamed |= divides_by(trial, range) || scales_down(trial);
        return is_tamed ? OGI_ORDINARY : OGI_HUGE;
    default:
        if (meets_data(trial))
            return OGI_ORDINARY;
        is_tamed |= inverts(trial) || IS(trial, "Sqrt") || divides_by(trial, OGI_COUNT) ||
                    makes_mask(trial);
        return is_tamed ? OGI_DERIVED : range;
    }
}

static bool is_reached(const struct trial *trial, enum ogi_scale range)
{
    if (range == OGI_HUGE)
        return !ogi_first_subgraph(trial->node);
    if (range == OGI_DERIVED)
        return ogi_is_light(trial->node) && !meets_data(trial);
    return ogi_is_light(trial->node) ||
           (range == OGI_WIDE && ogi_is_small_product(trial->node) && trial->ahead.statistic);
}

static struct ogi_verdict judge_inputs(const struct trial *trial)
{
    static const enum ogi_scale by_weight[] = {OGI_HUGE, OGI_INVERSE, OGI_WIDE, OGI_COUNT,
                                               OGI_DERIVED};
    for (size_t k = 0; k < COUNT_OF(by_weight); k++) {
        for (size_t i = 0; i < og_node_input_count(trial->node); i++) {
            const struct ogi_magnitude *input = trial->inputs[i];
            if (input && input->range == by_weight[k] && is_reached(trial, by_weight[k]))
                return (struct ogi_verdict){input->hazard, range_after(trial, by_weight[k]), NULL};
        }
    }
    return (struct ogi_verdict){0};
}

static bool is_on_a_phase(const struct trial *trial)
{
    const char *first = og_node_input(trial->node, 0);
    return IS(trial, "Sin", "Cos") ||
           (trial->ahead.is_phase && ogi_outlook_of(trial->judge->outlooks, first).is_phase &&
            (ogi_is_light(trial->node) || ogi_is_small_product(trial->node)));
}

struct ogi_verdict ogi_judge_node(const struct ogi_judge *judge, const og_node *node,
                                  const struct ogi_magnitude *const *inputs)
{
    struct trial trial = {judge, node, inputs,
                          ogi_outlook_of(judge->outlooks, og_node_output(node, 0))};
    if (casts_large_integers(&trial) || IS(&trial, "Range"))
        return (struct ogi_verdict){OGI_HAZARD_COUNT, OGI_COUNT, NULL};
    struct ogi_verdict verdict = judge_inputs(&trial), source = judge_source(&trial);
    if (source.hazard &&
        (!verdict.hazard || verdict.range == OGI_ORDINARY || verdict.range == OGI_DERIVED))
        verdict = source;
    struct ogi_verdict misfit = judge_constants(&trial);
    if (misfit.hazard && (!verdict.hazard || misfit.range == OGI_HUGE))
        verdict = misfit;
    if (!verdict.hazard && is_on_a_phase(&trial))
        verdict.hazard = OGI_HAZARD_PHASE;
    return verdict;
}
