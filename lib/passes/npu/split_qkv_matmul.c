/*
 * One MatMul whose result is reshaped, transposed and then taken apart along one axis becomes
 * a branch for each part, with its own columns of the weight.
 */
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
    og_node *split;
    /* The Gather or Squeeze that gives each part. NULL where it is used as the Split gives it. */
    og_node *pickers[MOST_PARTS];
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

/* The parts must lie along the first of the axes into which the Reshape cuts the width. */
static bool count_parts(struct ogi_run *run, struct fused *fused)
{
    const og_node *node = fused->reshape;
    const struct ogi_fact *shaped = ogi_facts_output(run->facts, node, 0);
    if (shaped->rank < 2 || shaped->rank != (int)fused->perm.count)
        return false;
    int64_t rest = fused->width;
    for (int64_t axis = fused->perm.at[fused->position]; axis < shaped->rank; axis++) {
        ogi_dim dim = shaped->dims[axis];
        if (!ogi_dim_is_number(dim) || dim.number < 1 || rest % dim.number != 0)
            return false;
        rest /= dim.number;
    }
    fused->part_count = shaped->dims[fused->perm.at[fused->position]].number;
    /* A 0 in the target copies a size, which must not be the width that is about to change. */
    bool may_copy_width =
        fused->perm.at[fused->position] >= ogi_facts_input(run->facts, node, 0)->rank;
    struct ogi_ints target;
    if (may_copy_width && !ogi_get_ints(run, node, NULL, 1, &target))
        return false;
    for (int64_t axis = 0; may_copy_width && axis < fused->perm.at[fused->position]; axis++)
        if (target.at[axis] == 0 && !ogi_dim_is_number(shaped->dims[axis]))
            return false;
    return rest == 1 && fused->part_count >= 2 && fused->part_count <= MOST_PARTS;
}

static bool is_part_axis(int64_t axis, const struct fused *fused)
{
    return axis == fused->position || axis == fused->position - (int64_t)fused->perm.count;
}

/* What `unbind` is exported as. A simplifier may have merged a Squeeze into what follows it. */
static bool find_squeezes(struct ogi_run *run, struct fused *fused)
{
    const og_node *split = fused->split;
    if (!is_part_axis(og_node_get_int(split, "axis", 0), fused) ||
        og_node_output_count(split) != (size_t)fused->part_count)
        return false;
    for (size_t i = 0; i < (size_t)fused->part_count; i++) {
        og_node *squeeze = og_graph_get_only_reader(og_node_graph(split), og_node_output(split, i));
        struct ogi_ints axes;
        const struct ogi_fact *part = ogi_facts_output(run->facts, split, i);
        if (!ogi_is_used(og_node_graph(split), og_node_output(split, i)) ||
            part->rank != (int)fused->perm.count || !ogi_dim_is(part->dims[fused->position], 1))
            return false;
        if (og_node_is(squeeze, "Squeeze") && ogi_get_ints(run, squeeze, "axes", 1, &axes) &&
            axes.count == 1 && is_part_axis(axes.at[0], fused))
            fused->pickers[i] = squeeze;
    }
    return true;
}

static bool note_gather(struct ogi_run *run, og_node *gather, struct fused *fused)
{
    struct ogi_ints index;
    if (!og_node_is(gather, "Gather") || og_node_producer(gather, 0) != fused->transpose ||
        !is_part_axis(og_node_get_int(gather, "axis", 0), fused) ||
        ogi_facts_input(run->facts, gather, 1)->rank != 0 ||
        !ogi_get_ints(run, gather, NULL, 1, &index) || index.count != 1)
        return false;
    int64_t part = index.at[0] < 0 ? index.at[0] + fused->part_count : index.at[0];
    if (part < 0 || part >= fused->part_count || fused->pickers[part])
        return false;
    fused->pickers[part] = gather;
    return true;
}

static og_status find_gathers(struct ogi_run *run, struct fused *fused, bool *found)
{
    og_graph *graph = og_node_graph(fused->transpose);
    const char *value = og_node_output(fused->transpose, 0);
    if (!value || og_graph_value_flags(graph, value) & (OG_VALUE_OUTPUT | OG_VALUE_ANNOTATED))
        return OG_OK;
    size_t count;
    og_node **readers = og_graph_get_next_nodes(graph, value, &count);
    if (!readers)
        return ogi_last_failure();
    *found = count == (size_t)fused->part_count;
    for (size_t i = 0; i < count && *found; i++)
        *found = note_gather(run, readers[i], fused);
    og_free(readers);
    return OG_OK;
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

/* Give a part its axis back, and the name that the Split's output has. */
static void replace_part(struct ogi_run *run, const struct fused *fused, int part,
                         const char *value)
{
    const char *name = og_node_output(fused->split, (size_t)part);
    ogi_rewrite_touch(run, fused->split);
    og_node_set_output(fused->split, (size_t)part, og_graph_new_value_name(run->graph, name));
    ogi_rewrite_loosen(run, run->graph, og_node_output(fused->split, (size_t)part));
    value = ogi_build_named(run, "Unsqueeze", ARGS(VALUE(value), INTS("axes", &fused->position, 1)),
                            "%s_%d", og_node_label(fused->split), part);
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
    og_node *last = fused->pickers[part];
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
    struct fused fused = {0};
    if (!find_trunk(run, node, &fused))
        return OG_OK;
    fused.split = ogi_sole_reader(fused.transpose, "Split");
    bool found = false;
    for (size_t position = 0; !found && position < fused.perm.count; position++) {
        fused.position = (int64_t)position;
        memset((void *)fused.pickers, 0, sizeof fused.pickers);
        if (!count_parts(run, &fused))
            continue;
        if (fused.split)
            found = find_squeezes(run, &fused);
        else
            TRY(find_gathers(run, &fused, &found));
    }
    if (!found)
        return OG_OK;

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
    .op_types = OP_TYPES("MatMul"),
    .visit_node = visit,
};
