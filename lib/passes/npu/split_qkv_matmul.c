/*
 * One MatMul whose result is reshaped, transposed and then taken apart along one axis becomes
 * a branch for each part, with its own columns of the weight. Where the parts are taken before the
 * heads are cut, the attention block that they feed shows them; see projection.c.
 */
#include "passes/fuse/attention.h"
#include "passes/npu/projection.h"
#include "passes/npu/region.h"

enum {
    MOST_STEPS = 16,
    MOST_PARTS = 64
};

struct fused {
    og_node *steps[MOST_STEPS]; /* the MatMul, and the arithmetic with constants after it */
    size_t step_count;
    og_node *reshape;
    og_node *transpose;
    struct ogi_ints perm;
    int64_t width;    /* of the weight */
    int64_t position; /* of the axis of the parts, after the Transpose */
    int64_t part_count;
    struct part {
        og_node *picker; /* a Split, a Slice or a Gather */
        size_t port;
        og_node *last; /* it gives the part without that axis; NULL if no node does */
    } parts[MOST_PARTS];
};

/* The input of a step that holds its constant. */
static size_t constant_port(const og_node *step)
{
    return og_node_constant(step, 1) ? 1 : 0;
}

static int64_t last_dim(const og_tensor *tensor)
{
    size_t rank = og_tensor_rank(tensor);
    return rank ? og_tensor_dims(tensor)[rank - 1] : 1;
}

static bool is_arithmetic(const og_node *node, int64_t width)
{
    if (!ogi_node_is_one_of(node, OP_TYPES("Add", "Sub", "Mul", "Div")))
        return false;
    const og_tensor *constant = og_node_constant(node, constant_port(node));
    return constant && og_node_input_count(node) == 2 && ogi_node_opset(node) >= 7 &&
           (last_dim(constant) == 1 || last_dim(constant) == width);
}

static bool find_trunk(struct ogi_run *run, og_node *matmul, struct fused *fused)
{
    const og_tensor *weight = og_node_constant(matmul, 1);
    if (og_tensor_rank(weight) != 2 || og_node_constant(matmul, 0))
        return false;
    fused->width = last_dim(weight);
    og_node *node = matmul;
    do {
        fused->steps[fused->step_count++] = node;
        node = ogi_sole_reader(node, NULL);
    } while (fused->step_count < MOST_STEPS && is_arithmetic(node, fused->width));
    fused->reshape = node;
    fused->transpose = ogi_sole_reader(node, "Transpose");
    return og_node_is(node, "Reshape") && ogi_has_input(node, 1) && fused->transpose &&
           og_node_producer(node, 0) == fused->steps[fused->step_count - 1] &&
           ogi_get_perm(run, fused->transpose, &fused->perm);
}

/* Which run of the trunk's columns an output of a picker holds, if it holds just one. */
static bool note_part(struct ogi_run *run, struct fused *fused, og_node *picker, size_t port)
{
    og_graph *graph = og_node_graph(picker);
    const char *value = og_node_output(picker, port);
    const struct ogi_fact *fact = ogi_facts_output(run->facts, picker, port);
    const struct ogi_fact *shaped = ogi_facts_output(run->facts, fused->reshape, 0);
    struct ogi_pick pick;
    if (og_node_producer(picker, 0) != fused->transpose || !ogi_is_used(graph, value) ||
        !ogi_read_pick(run, picker, value, &pick) || pick.count != 1 || pick.size < 2 ||
        pick.size > MOST_PARTS || shaped->rank != (int)fused->perm.count ||
        (fused->part_count && fused->position != pick.axis) || fused->parts[pick.start].picker ||
        fact->rank != shaped->rank - og_node_is(picker, "Gather"))
        return false;
    int axis = (int)fused->perm.at[pick.axis];
    fused->position = pick.axis;
    fused->part_count = pick.size;
    struct part *part = &fused->parts[pick.start];
    *part = (struct part){picker, port, fact->rank < shaped->rank ? picker : NULL};

    /* A simplifier may have merged the Squeeze into what follows it. */
    og_node *squeeze = og_graph_get_only_reader(graph, value);
    struct ogi_ints axes;
    if (!part->last && og_node_is(squeeze, "Squeeze") &&
        ogi_get_ints(run, squeeze, "axes", 1, &axes) && axes.count == 1 &&
        ogi_normalize_axes(axes.at, 1, fact->rank) && axes.at[0] == pick.axis)
        part->last = squeeze;
    return ogi_dim_is(ogi_dims_product(run, shaped->dims + axis, shaped->rank - axis),
                      fused->width);
}

static bool find_parts(struct ogi_run *run, struct fused *fused)
{
    og_graph *graph = og_node_graph(fused->transpose);
    const char *value = og_node_output(fused->transpose, 0);
    int64_t count = 0;
    if (!value || og_graph_value_flags(graph, value) & (OG_VALUE_OUTPUT | OG_VALUE_ANNOTATED))
        return false;
    for (og_node *const *reader = ogi_readers_of(run, graph, value); *reader; reader++)
        for (size_t port = 0; port < og_node_output_count(*reader); port++, count++)
            if (!note_part(run, fused, *reader, port))
                return false;
    return count && count == fused->part_count;
}

/* A 0 in the target copies a size, which must not be the width that is about to change. */
static bool may_copy_width(struct ogi_run *run, const struct fused *fused)
{
    const struct ogi_fact *shaped = ogi_facts_output(run->facts, fused->reshape, 0);
    int64_t front = fused->perm.at[fused->position];
    struct ogi_ints target;
    if (front < ogi_facts_input(run->facts, fused->reshape, 0)->rank)
        return false;
    if (!ogi_get_ints(run, fused->reshape, NULL, 1, &target))
        return true;
    for (int64_t axis = 0; axis < front; axis++)
        if (target.at[axis] == 0 && !ogi_dim_is_number(shaped->dims[axis]))
            return true;
    return false;
}

/* The Reshape's target without the axis of the parts. */
static const char *add_target(struct ogi_run *run, const struct fused *fused)
{
    const struct ogi_fact *shaped = ogi_facts_output(run->facts, fused->reshape, 0);
    size_t axis = (size_t)fused->perm.at[fused->position];
    size_t rank = fused->perm.count - 1;
    struct ogi_ints target;
    bool is_constant = ogi_get_ints(run, fused->reshape, NULL, 1, &target);
    bool needs_front = false;
    for (size_t i = 0; i < rank; i++) {
        ogi_dim dim = shaped->dims[i < axis ? i : i + 1];
        if (ogi_dim_is_number(dim))
            target.at[i] = dim.number;
        else
            needs_front = !is_constant;
    }
    if (!needs_front)
        return ogi_add_ints(run, "shape", target.at, rank);

    for (size_t i = 0; i < axis; i++)
        target.at[i] = (int64_t)i;
    const char *front =
        ogi_build(run, "front", "Gather",
                  ARGS(VALUE(og_node_input(fused->reshape, 1)), INTS(NULL, target.at, axis)));
    return ogi_build(
        run, "shape", "Concat",
        ARGS(VALUE(front), INTS(NULL, target.at + axis, rank - axis), INTEGER("axis", 0)));
}

static const char *add_step(struct ogi_run *run, const struct fused *fused, const og_node *step,
                            const char *value, int part)
{
    size_t port = constant_port(step);
    const char *inputs[] = {value, value};
    inputs[port] = og_node_input(step, port);
    if (last_dim(og_node_constant(step, port)) == fused->width) {
        int64_t width = fused->width / fused->part_count;
        inputs[port] = ogi_add_columns(run, og_node_constant(step, port), part * width, width);
    }
    return ogi_build_named(run, og_node_op_type(step), ARGS(VALUE(inputs[0]), VALUE(inputs[1])),
                           "%s_%d", og_node_label(step), part);
}

/* Give a part its axis back, and the name that the picker's output has. */
static void replace_part(struct ogi_run *run, const struct fused *fused, int part,
                         const char *value)
{
    og_node *picker = fused->parts[part].picker;
    size_t port = fused->parts[part].port;
    const char *name = og_node_output(picker, port);
    ogi_rewrite_touch(run, picker);
    og_node_set_output(picker, port, og_graph_new_value_name(run->graph, name));
    ogi_rewrite_loosen(run, run->graph, og_node_output(picker, port));
    value = ogi_build_named(run, "Unsqueeze", ARGS(VALUE(value), INTS("axes", &fused->position, 1)),
                            "%s_%d", og_node_label(picker), part);
    og_node_set_output(og_graph_get_prev_node(run->graph, value), 0, name);
}

static void add_branch(struct ogi_run *run, const struct fused *fused, const char *target, int part)
{
    const char *value = og_node_input(fused->steps[0], 0);
    for (size_t i = 0; i < fused->step_count; i++)
        value = add_step(run, fused, fused->steps[i], value, part);
    const og_operand operands[] = {VALUE(value), VALUE(target), INTEGER("allowzero", 1)};
    value = ogi_build_named(run, "Reshape", operands,
                            og_node_get_int(fused->reshape, "allowzero", 0) ? 3 : 2, "%s_%d",
                            og_node_label(fused->reshape), part);

    size_t rank = fused->perm.count - 1;
    og_node *last = fused->parts[part].last;
    og_node *further = last ? ogi_sole_reader(last, "Transpose") : NULL;
    struct ogi_ints order;
    bool folds = further && ogi_get_perm(run, further, &order) && order.count == rank;
    int64_t perm[OGI_MAX_RANK];
    for (size_t i = 0; i < rank; i++) {
        int64_t place = folds ? order.at[i] : (int64_t)i;
        int64_t axis = fused->perm.at[place + (place >= fused->position)];
        perm[i] = axis - (axis > fused->perm.at[fused->position]);
    }
    value = ogi_build_named(run, "Transpose", ARGS(VALUE(value), INTS("perm", perm, rank)), "%s_%d",
                            og_node_label(fused->transpose), part);
    if (last)
        ogi_put_results(run, folds ? further : last, &value, 1);
    else
        replace_part(run, fused, part, value);
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    if (og_node_is(node, "Softmax"))
        return ogi_split_projection(run, node);
    struct fused fused = {0};
    if (!find_trunk(run, node, &fused))
        return OG_OK;
    if (!find_parts(run, &fused))
        return fused.part_count ? ogi_decline(run, node,
                                              "its result is not taken apart into runs of columns, "
                                              "each once")
                                : OG_OK;
    if (may_copy_width(run, &fused))
        return ogi_decline(run, node, "the target of '%s' may copy the width",
                           og_node_label(fused.reshape));

    TRY(ogi_rewrite_begin(run, node));
    run->before = fused.transpose;
    const char *target = add_target(run, &fused);
    for (int part = 0; part < fused.part_count; part++)
        add_branch(run, &fused, target, part);
    return ogi_rewrite_commit(run, "split into %d branches", (int)fused.part_count);
}

const struct og_pass ogi_pass_split_qkv_matmul = {
    .name = "split-qkv-matmul",
    .summary = "Split a MatMul that computes queries, keys and values at once into one for each",
    .flags = OG_PASS_EXACT,
    .group = "npu",
    .runs_by_default = true,
    .op_types = OP_TYPES("MatMul", "Softmax"),
    .visit_node = visit,
};
