/* Reading x / sqrt(mean(x^2) + epsilon), where x may have had its mean taken off. */
#include "passes/fuse/formula.h"
#include "passes/fuse/norm.h"

#include "ir/dtype.h"

#define FACTOR \
    "(Mul(" OGI_INVERSE_ROOT ", scale:_) or Reciprocal(" OGI_ROOT ") or Div(1, " OGI_ROOT "))"
#define SQUARE "(Pow(of:_, 2) or Mul(of:_, @of))"
#define SUM "r:ReduceSum[keepdims is 1](of:_, ...)"
#define MEAN \
    "(r:ReduceMean[keepdims is 1](of:_, ...) or Div(" SUM ", n:const) or Mul(" SUM ", k:const))"
#define DIFFERENCE "Sub(a:_, b:_)"

struct reading {
    struct ogi_site *site;
    uint64_t axes; /* of every mean so far; bit 0 is the last axis */
};

static const struct ogi_fact *fact_of(const struct reading *reading, const char *value)
{
    return ogi_facts_get(reading->site->run->facts, og_node_graph(reading->site->node), value);
}

/* Where the rank is known, the shape of the result shows a constant that widens it. */
static bool may_widen(const struct reading *reading, const og_match *match)
{
    for (size_t i = 0;
         ogi_site_fact(reading->site, "x")->rank < 0 && i < og_match_node_count(match); i++) {
        const og_node *node = og_match_nth_node(match, i);
        for (size_t port = 0; node != og_match_node(match, "r") && port < 2; port++) {
            if (og_tensor_rank(og_node_constant(node, port)) &&
                og_node_input(node, port) != og_match_value(match, "scale") &&
                og_node_input(node, port) != og_match_value(match, "bias"))
                return true;
        }
    }
    return false;
}

static const og_match *match_value(const struct reading *reading, const char *value,
                                   const char *pattern)
{
    og_graph *graph = og_node_graph(reading->site->node);
    const og_node *node = value ? og_graph_get_prev_node(graph, value) : NULL;
    const og_match *match =
        og_node_graph(node) == graph ? ogi_match_at(reading->site->run, node, pattern) : NULL;
    return match && !may_widen(reading, match) ? match : NULL;
}

/* Models in half precision widen a value for its statistics, as the operators do. */
static const char *before_widening(const struct reading *reading, const char *value)
{
    const og_match *cast =
        match_value(reading, value, "Cast[to is 'float'](narrow:_[#type is 'float16'|'bfloat16'])");
    return cast ? og_match_value(cast, "narrow") : value;
}

static bool are_same(const struct reading *reading, const char *a, const char *b)
{
    return a && b && strcmp(before_widening(reading, a), before_widening(reading, b)) == 0;
}

static const char *squared_in(const struct reading *reading, const char *value)
{
    const og_match *match = match_value(reading, value, SQUARE);
    return match ? og_match_value(match, "of") : NULL;
}

static bool read_axes(struct reading *reading, const og_node *reduce, int rank)
{
    struct ogi_ints axes;
    if (!ogi_get_ints(reading->site->run, reduce, "axes", 1, &axes) || !axes.count)
        return false;
    uint64_t bits = 0;
    for (size_t i = 0; i < axes.count; i++) {
        int64_t back = axes.at[i] < 0 ? -(axes.at[i] + 1) : rank - 1 - (axes.at[i] & INT32_MAX);
        if (back < 0 || back >= (rank < 0 ? OGI_MAX_RANK : rank))
            return false;
        bits |= (uint64_t)1 << back;
    }
    if (!reading->axes)
        reading->axes = bits;
    return reading->axes == bits;
}

/* Whether a sum is divided by the number of its terms, to the last digit that the type has. */
static bool divides_by_count(const struct reading *reading, const og_match *match,
                             const struct ogi_fact *terms)
{
    const char *divisor = og_match_value(match, "n");
    double number, count = 1;
    if (terms->rank < 0 ||
        !ogi_formula_number(reading->site, divisor ? divisor : og_match_value(match, "k"), &number))
        return false;
    for (int back = 0; back < terms->rank; back++) {
        ogi_dim dim = terms->dims[terms->rank - 1 - back];
        if (reading->axes >> back & 1)
            count *= ogi_dim_is_number(dim) ? (double)dim.number : 0;
    }
    return divisor ? number == count : count > 0 && (float)number == (float)(1 / count);
}

/* What the value is the mean of, or NULL. */
static const char *averaged_in(struct reading *reading, const char *value)
{
    const og_match *match = match_value(reading, value, MEAN);
    if (!match)
        return NULL;
    const char *terms = og_match_value(match, "of");
    const og_node *reduce = og_match_node(match, "r");
    return read_axes(reading, reduce, fact_of(reading, terms)->rank) &&
                   (og_node_is(reduce, "ReduceMean") ||
                    divides_by_count(reading, match, fact_of(reading, terms)))
               ? terms
               : NULL;
}

/* The x of x - mean(x), or NULL. */
static const char *centred_in(struct reading *reading, const char *value)
{
    const og_match *match = match_value(reading, before_widening(reading, value), DIFFERENCE);
    const char *whole = match ? og_match_value(match, "a") : NULL;
    return match && are_same(reading, whole, averaged_in(reading, og_match_value(match, "b")))
               ? whole
               : NULL;
}

/* The x of mean((x - mean(x))^2), or of mean(x^2) - mean(x)^2, which some keep from going below 0.
 */
static const char *variance_in(struct reading *reading, const char *value)
{
    const og_match *match = match_value(
        reading, value, "(" DIFFERENCE " or Max(" DIFFERENCE ", 0) or Relu(" DIFFERENCE "))");
    if (!match)
        return centred_in(reading, squared_in(reading, averaged_in(reading, value)));
    const char *whole = squared_in(reading, averaged_in(reading, og_match_value(match, "a")));
    const char *mean = squared_in(reading, og_match_value(match, "b"));
    return are_same(reading, whole, averaged_in(reading, mean)) ? whole : NULL;
}

/* Find what is normalized, given the value under the root without its epsilon. */
static bool read_input(struct reading *reading, const char *spread, struct ogi_norm *norm)
{
    const char *x = ogi_site_value(reading->site, "x"),
               *mean = ogi_site_value(reading->site, "mean");
    const char *varying = variance_in(reading, spread);
    norm->input = !mean                                              ? centred_in(reading, x)
                  : are_same(reading, x, averaged_in(reading, mean)) ? x
                                                                     : NULL;
    norm->is_centred = are_same(reading, norm->input, varying);
    if (norm->is_centred || mean)
        return norm->is_centred;
    norm->input = x;
    reading->axes = 0;
    return are_same(reading, x, squared_in(reading, averaged_in(reading, spread)));
}

/* A result that is narrowed to the type from which the input was widened needs neither Cast. */
static void settle_type(const struct reading *reading, struct ogi_norm *norm)
{
    struct ogi_run *run = reading->site->run;
    const char *narrow = before_widening(reading, norm->input);
    og_node *cast = ogi_sole_reader(norm->last, "Cast");
    if (cast && narrow != norm->input && !norm->scale &&
        ogi_facts_output(run->facts, cast, 0)->dtype == fact_of(reading, narrow)->dtype) {
        norm->input = narrow;
        norm->last = cast;
    }
    og_dtype given = fact_of(reading, norm->input)->dtype;
    norm->dtype = given ? given : norm->dtype;
    if (given && given != ogi_facts_output(run->facts, norm->last, 0)->dtype)
        norm->obstacle = "its result has another type than its input";
}

static void settle_shape(const struct reading *reading, struct ogi_norm *norm)
{
    const struct ogi_fact *input = fact_of(reading, norm->input);
    while (reading->axes >> norm->axis_count & 1)
        norm->axis_count++;
    for (int i = 0; input->rank >= norm->axis_count && i < norm->axis_count; i++) {
        ogi_dim dim = input->dims[input->rank - norm->axis_count + i];
        norm->sizes[i] = ogi_dim_is_number(dim) ? dim.number : 0;
    }
    if (reading->axes >> norm->axis_count)
        norm->obstacle = "it normalizes other axes than the last ones";
    else if (input->rank >= 0 &&
             !ogi_fact_same_shape(input,
                                  ogi_facts_output(reading->site->run->facts, norm->last, 0)))
        norm->obstacle = "its result may have another shape than its input";
}

struct ogi_norm *ogi_read_norm(struct ogi_site *site)
{
    struct reading reading = {.site = site};
    const char *factor = ogi_site_value(site, "factor");
    const og_match *root = factor ? match_value(&reading, factor, FACTOR) : site->match;
    if (!root)
        return NULL;
    struct ogi_norm norm = {.scale = og_match_value(root, "scale"),
                            .bias = ogi_site_value(site, "bias"),
                            .last = site->node};
    const char *spread = og_match_value(root, "v");
    const og_match *sum = match_value(&reading, spread, "Add(spread:_, epsilon:const)");
    if (may_widen(&reading, site->match) ||
        !read_input(&reading, sum ? og_match_value(sum, "spread") : spread, &norm))
        return NULL;
    const char *epsilon = sum ? og_match_value(sum, "epsilon") : NULL;
    if (epsilon && !(ogi_formula_number(site, epsilon, &norm.epsilon) && norm.epsilon >= 0))
        norm.obstacle = "its epsilon is not one positive number";
    norm.dtype = fact_of(&reading, epsilon)->dtype;
    const og_node *cast = ogi_site_node(site, "cast");
    if (cast && !ogi_dtype_is_float(fact_of(&reading, norm.input)->dtype))
        norm.obstacle = "its input is not known to be a float";
    settle_type(&reading, &norm);
    settle_shape(&reading, &norm);
    site->state = ogi_site_allocate(site, sizeof norm);
    return site->state ? memcpy(site->state, &norm, sizeof norm) : NULL;
}
