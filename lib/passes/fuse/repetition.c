#include "passes/fuse/repetition.h"

#include "passes/fuse/origin.h"

enum {
    MOST_VISITS = 64,    /* of nodes, in one proof */
    MOST_COMPARED = 1024 /* elements in two runs */
};

struct proof {
    struct ogi_run *run;
    og_graph *graph;
    int64_t distance;
    int visits;
    og_status status;
};

static const struct ogi_fact *fact_of(const struct proof *proof, const char *value)
{
    return ogi_facts_get(proof->run->facts, proof->graph, value ? value : "");
}

static int64_t width_of(const struct proof *proof, const char *value)
{
    return ogi_row_width(fact_of(proof, value));
}

static bool constant_repeats(struct proof *proof, const og_tensor *tensor)
{
    size_t half = (size_t)proof->distance;
    uint64_t count = og_tensor_count(tensor);
    if (2 * half > MOST_COMPARED || count % (2 * half) != 0 || og_tensor_is_sparse(tensor))
        return false;
    double numbers[MOST_COMPARED];
    size_t most = MOST_COMPARED - MOST_COMPARED % (2 * half);
    for (uint64_t first = 0; first < count; first += most) {
        size_t length = count - first < most ? count - first : most;
        if (proof->status == OG_OK)
            proof->status = og_tensor_read_doubles(tensor, first, numbers, length);
        if (proof->status != OG_OK)
            return false;
        for (size_t i = 0; i < length; i += 2 * half)
            if (memcmp(numbers + i, numbers + i + half, half * sizeof *numbers) != 0)
                return false;
    }
    return true;
}

/* Whether the node makes two of each run of `distance` elements of input 0. */
static bool doubles_runs(const struct proof *proof, const og_node *node)
{
    struct ogi_run *run = proof->run;
    const struct ogi_fact *input = ogi_facts_input(run->facts, node, 0);
    const struct ogi_fact *output = ogi_facts_output(run->facts, node, 0);
    bool joins_twins = og_node_is(node, "Concat") && og_node_input_count(node) == 2 &&
                       strcmp(og_node_input(node, 0), og_node_input(node, 1)) == 0;
    if (!joins_twins && !ogi_node_is_one_of(node, OP_TYPES("Expand", "Tile")))
        return false;
    ogi_dim length = ogi_dim_of(1);
    for (int back = 1; back <= output->rank; back++) {
        ogi_dim size = ogi_dim_from_end(input, back);
        length = ogi_dim_multiply(run->algebra, length, size);
        if (!ogi_dim_equal(size, ogi_dim_from_end(output, back)))
            return ogi_dim_is(length, proof->distance) &&
                   ogi_dim_equal(ogi_dim_add(run->algebra, size, size),
                                 ogi_dim_from_end(output, back));
    }
    return false;
}

/* Whether the node takes whole rows of input 0. */
static bool moves_rows(struct ogi_run *run, const og_node *node)
{
    int last = ogi_facts_input(run->facts, node, 0)->rank - 1;
    struct ogi_slice slice;
    if (og_node_is(node, "Transpose"))
        return last >= 0 && ogi_get_perm(run, node, &slice.axes) && slice.axes.at[last] == last;
    if (og_node_is(node, "Gather")) {
        int64_t axis = og_node_get_int(node, "axis", 0);
        return last >= 0 && axis != -1 && axis != last;
    }
    if (!og_node_is(node, "Slice"))
        return ogi_node_is_one_of(node, OP_TYPES("Expand", "Tile"));
    if (!ogi_get_ints(run, node, "axes", 3, &slice.axes) ||
        !ogi_get_ints(run, node, NULL, 4, &slice.steps))
        return false;
    /* The rows keep their width, so a Slice along them could only reverse them. */
    return ogi_ints_are(&slice.steps, 1);
}

static bool repeats(struct proof *proof, const char *value)
{
    const og_tensor *constant = value ? og_graph_get_constant(proof->graph, value) : NULL;
    if (constant)
        return constant_repeats(proof, constant);
    const og_node *node = value ? og_graph_get_prev_node(proof->graph, value) : NULL;
    if (!ogi_has_input(node, 0) || ++proof->visits > MOST_VISITS)
        return false;
    if (doubles_runs(proof, node))
        return true;
    const char *input = og_node_input(node, 0);
    if (ogi_keeps_elements(proof->run, node) ||
        ogi_node_is_one_of(node, OP_TYPES("Cos", "Sin", "Cast", "CastLike", "Neg")))
        return repeats(proof, input);

    int64_t width = width_of(proof, value);
    if (!width || width % (2 * proof->distance) != 0)
        return false;
    if (width_of(proof, input) == width && moves_rows(proof->run, node))
        return repeats(proof, input);
    const char *second = og_node_input(node, 1);
    bool follows_second = og_node_is(node, "MatMul")
                              ? fact_of(proof, second)->rank >= 2
                              : og_node_is(node, "Gather") && !moves_rows(proof->run, node) &&
                                    fact_of(proof, input)->rank >= 1;
    if (follows_second)
        return width_of(proof, second) == width && repeats(proof, second);
    if (!ogi_node_is_one_of(node, OP_TYPES("Add", "Sub", "Mul", "Div", "Where")))
        return false;
    for (size_t port = 0; port < og_node_input_count(node); port++) {
        input = og_node_input(node, port);
        if (width_of(proof, input) != 1 &&
            (width_of(proof, input) != width || !repeats(proof, input)))
            return false;
    }
    return true;
}

bool ogi_holds_runs_twice(struct ogi_run *run, og_graph *graph, const char *value, int64_t distance)
{
    struct proof proof = {run, graph, distance, 0, OG_OK};
    bool is_proven = repeats(&proof, value);
    if (run->lapse == OG_OK)
        run->lapse = proof.status;
    return is_proven;
}
