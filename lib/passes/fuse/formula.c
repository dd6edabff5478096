#include "passes/fuse/formula.h"

#include "ir/dtype.h"
#include "weights/array.h"

#include <math.h>

enum {
    MAX_DEPTH = 7 /* of the nodes that spell a polynomial */
};

bool ogi_formula_number(struct ogi_site *site, const char *value, double *number)
{
    const og_tensor *tensor = og_graph_get_constant(og_node_graph(site->node), value);
    return tensor && og_tensor_count(tensor) == 1 && ogi_dtype_is_float(og_tensor_dtype(tensor)) &&
           (!og_tensor_rank(tensor) ||
            (int)og_tensor_rank(tensor) <= ogi_site_fact(site, "x")->rank) &&
           ogi_site_check(site, og_tensor_read_doubles(tensor, 0, number, 1));
}

bool ogi_formula_keeps_shape(struct ogi_site *site)
{
    if (ogi_fact_same_shape(ogi_site_fact(site, "x"),
                            ogi_facts_output(site->run->facts, site->node, 0)))
        return true;
    for (size_t i = 0; i < og_match_node_count(site->match); i++) {
        const og_node *node = og_match_nth_node(site->match, i);
        for (size_t port = 0; port < og_node_input_count(node); port++) {
            const og_tensor *constant = og_node_constant(node, port);
            if (constant && og_tensor_rank(constant))
                return ogi_site_decline(site, "'%s' may widen the result",
                                        og_node_input(node, port));
        }
    }
    return true;
}

/* Four digits, as in 1.414, move a result by less than 1e-4. */
bool ogi_formula_is_near(const struct ogi_site *site, double coefficient, double wanted)
{
    og_dtype dtype = ogi_site_fact(site, "x")->dtype;
    double tolerance = dtype == OG_FLOAT16 ? 0x1p-9 : dtype == OG_BFLOAT16 ? 0x1p-6 : 2e-4;
    return fabs(coefficient - wanted) <= tolerance * fabs(wanted);
}

static bool multiply(struct ogi_cubic *product, struct ogi_cubic factor)
{
    struct ogi_cubic result = {0};
    for (size_t i = 0; i < COUNT_OF(result.at); i++) {
        for (size_t k = 0; k < COUNT_OF(result.at); k++) {
            if (i + k < COUNT_OF(result.at))
                result.at[i + k] += product->at[i] * factor.at[k];
            else if (product->at[i] != 0 && factor.at[k] != 0)
                return false;
        }
    }
    *product = result;
    return true;
}

static bool combine(const og_node *node, struct ogi_cubic *left, struct ogi_cubic right)
{
    bool is_number = right.at[1] == 0 && right.at[2] == 0 && right.at[3] == 0;
    struct ogi_cubic base = *left;
    if (og_node_is(node, "Mul"))
        return multiply(left, right);
    if (og_node_is(node, "Div"))
        return is_number && right.at[0] != 0 &&
               multiply(left, (struct ogi_cubic){{1 / right.at[0]}});
    if (og_node_is(node, "Pow"))
        return is_number && (right.at[0] == 2 || (right.at[0] == 3 && multiply(left, base))) &&
               multiply(left, base);
    for (size_t i = 0; i < COUNT_OF(right.at); i++)
        left->at[i] += og_node_is(node, "Sub") ? -right.at[i] : right.at[i];
    return true;
}

static bool read_cubic(struct ogi_site *site, const char *value, int depth,
                       struct ogi_cubic *cubic);

/* An exponent may be an integer. */
static bool read_right(struct ogi_site *site, const og_node *node, int depth,
                       struct ogi_cubic *cubic)
{
    const og_tensor *exponent = og_node_is(node, "Pow") ? og_node_constant(node, 1) : NULL;
    *cubic = (struct ogi_cubic){0};
    if (exponent && !og_tensor_rank(exponent) && ogi_dtype_is_plain(og_tensor_dtype(exponent)))
        return ogi_site_check(site, og_tensor_read_doubles(exponent, 0, cubic->at, 1));
    return read_cubic(site, og_node_input(node, 1), depth, cubic);
}

static bool read_cubic(struct ogi_site *site, const char *value, int depth, struct ogi_cubic *cubic)
{
    if (!value)
        return false;
    *cubic = (struct ogi_cubic){{0, strcmp(value, ogi_site_value(site, "x")) == 0}};
    if (cubic->at[1] != 0 || ogi_formula_number(site, value, cubic->at))
        return true;
    const og_node *node = og_graph_get_prev_node(og_node_graph(site->node), value);
    if (depth == MAX_DEPTH ||
        !ogi_node_is_one_of(node, OP_TYPES("Add", "Sub", "Mul", "Div", "Pow", "Neg")) ||
        !read_cubic(site, og_node_input(node, 0), depth + 1, cubic))
        return false;
    struct ogi_cubic right = {{-1}};
    if (og_node_is(node, "Neg"))
        return multiply(cubic, right);
    return read_right(site, node, depth + 1, &right) && combine(node, cubic, right);
}

bool ogi_formula_cubic(struct ogi_site *site, const char *value, struct ogi_cubic *cubic)
{
    return read_cubic(site, value, 0, cubic);
}
