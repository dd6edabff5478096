/*
 * Attention blocks are built anew in the one form that an NPU compiler fuses into a single kernel.
 * Only a block's result is replaced, so whatever else reads from inside it keeps what it needs.
 */
#include "passes/npu/rows.h"
#include "passes/npu/self_attention.h"

static const char *const head_labels[] = {"q", "k", "v"};

struct builder {
    struct ogi_run *run;
    const struct ogi_self_attention *block;
    uint64_t index;
};

static const char *add(const struct builder *builder, const char *part, const char *label,
                       const char *op_type, const char *first, og_operand second)
{
    return ogi_build_named(builder->run, op_type, ARGS(VALUE(first), second), "%llu.%s_%s",
                           (unsigned long long)builder->index, part, label);
}

/* A constant of the block's type, whose elements are all `number`. */
static const char *add_filled(const struct builder *builder, const char *label, double number,
                              const int64_t *dims, size_t rank)
{
    struct ogi_array array = {0};
    og_status status = ogi_array_of_doubles(&array, og_tensor_dtype(builder->block->output.weight),
                                            NULL, 0, &number);
    if (status == OG_OK)
        status = ogi_array_broadcast(&array, &array, dims, rank);
    return ogi_add_result(builder->run, label, status, &array);
}

static const char *add_projection(const struct builder *builder, const char *part,
                                  const struct ogi_projection *projection, const char *input,
                                  int64_t width)
{
    struct ogi_run *run = builder->run;
    const char *weight = ogi_add_projection_weight(run, projection, width);
    const char *bias = !projection->bias ? add_filled(builder, "bias", 0, &width, 1)
                       : width == projection->width
                           ? og_tensor_name(projection->bias)
                           : ogi_add_columns(run, projection->bias, projection->first, width);
    const char *product = add(builder, part, "matmul", "MatMul", input, VALUE(weight));
    return add(builder, part, "add", "Add", product, VALUE(bias));
}

/* The mask to add, with a row for each token. Blocks that share a mask share this too. */
static const char *add_mask(const struct builder *builder)
{
    const struct ogi_self_attention *block = builder->block;
    const int64_t dims[] = {block->dims[OGI_BATCH], 1, block->dims[OGI_TOKEN],
                            block->dims[OGI_TOKEN]};
    const struct ogi_score_step *step = block->core.steps;
    const char *mask = step->value;
    bool is_plain = block->core.is_direct && block->core.step_count == 1 &&
                    (step->action == OGI_ADDS || step->action == OGI_SUBTRACTS);
    bool subtracts = is_plain && step->action == OGI_SUBTRACTS;
    if (!is_plain)
        mask = ogi_build_score_bias(&(struct ogi_sizes){.run = builder->run}, &block->core);
    const uint64_t key[] = {(uintptr_t)builder->run->graph, (uintptr_t)mask, subtracts,
                            (uint64_t)dims[0], (uint64_t)dims[2]};
    union ogi_word *note = ogi_map_put(builder->run->memo, key, sizeof key);
    if (!note)
        ogi_rewrite_check(builder->run, OG_ERROR_MEMORY);
    if (!note || !mask || note->pointer)
        return note ? note->pointer : NULL;
    if (subtracts)
        mask = add(builder, "mask", "neg", "Neg", mask, VALUE(""));
    note->pointer = (void *)add(builder, "mask", "expand", "Expand", mask, INTS(NULL, dims, 4));
    return note->pointer;
}

/* Put `fallback` wherever the value is NaN, as it is for a query that may see no key. */
static const char *add_guard(const struct builder *builder, const char *value, const char *fallback)
{
    const char *is_nan = add(builder, "guard", "isnan", "IsNaN", value, VALUE(""));
    return ogi_build_named(builder->run, "Where",
                           ARGS(VALUE(is_nan), VALUE(fallback), VALUE(value)), "%llu.guard_where",
                           (unsigned long long)builder->index);
}

static bool needs_guard(const struct ogi_attention *core)
{
    return core->is_guarded && core->step_count;
}

/* If all heads have one mask, such a query spoils just its own row, which can be mended later. */
static bool guards_rows(struct ogi_run *run, const struct ogi_attention *core)
{
    bool can = needs_guard(core) && core->is_direct;
    for (size_t i = 0; can && i < core->step_count; i++)
        can = !core->steps[i].value ||
              ogi_dim_is(ogi_dim_from_end(ogi_built_fact(run, core->steps[i].value), 3), 1);
    return can;
}

static const char *add_context(const struct builder *builder, const char *input)
{
    static const int64_t heads_first[] = {0, 2, 1, 3};
    static const int64_t tokens_last[] = {0, 1, 3, 2};
    const struct ogi_self_attention *block = builder->block;
    const int64_t *dims = block->dims;
    const int64_t cut[] = {dims[OGI_BATCH], dims[OGI_TOKEN], dims[OGI_HEAD], dims[OGI_FEATURE]};
    const int64_t rows[] = {cut[0] * cut[1], cut[2] * cut[3]};
    const char *heads[3];
    for (size_t i = 0; i < 3; i++) {
        const char *value =
            add_projection(builder, head_labels[i], &block->heads[i], input, rows[1]);
        value = add(builder, head_labels[i], "reshape", "Reshape", value, INTS(NULL, cut, 4));
        heads[i] = add(builder, head_labels[i], "transpose", "Transpose", value,
                       INTS("perm", heads_first, 4));
    }
    heads[1] = add(builder, "k", "transpose2", "Transpose", heads[1], INTS("perm", tokens_last, 4));

    const char *value = add(builder, "qk", "matmul", "MatMul", heads[0], VALUE(heads[1]));
    const char *scale = add_filled(builder, "scale", block->scale, NULL, 0);
    value = ogi_build_named(builder->run, "Mul", ARGS(VALUE(value), VALUE(scale)), "bert_%llu.mul",
                            (unsigned long long)builder->index);
    if (block->core.step_count)
        value = add(builder, "mask", "add", "Add", value, VALUE(add_mask(builder)));
    value = add(builder, "qk", "softmax", "Softmax", value, INTEGER("axis", 3));
    if (needs_guard(&block->core) && !guards_rows(builder->run, &block->core))
        value = add_guard(builder, value, add_filled(builder, "zero", 0, NULL, 0));
    value = add(builder, "context", "matmul", "MatMul", value, VALUE(heads[2]));
    value = add(builder, "context", "transpose", "Transpose", value, INTS("perm", heads_first, 4));
    return add(builder, "context", "reshape", "Reshape", value, INTS(NULL, rows, 2));
}

/* The pass's notes for a whole model. */
struct notes {
    bool has_example;
    struct ogi_self_attention example;
    uint64_t block_count;
};

static og_status rebuild(struct ogi_run *run, const struct ogi_self_attention *block,
                         uint64_t index)
{
    const struct builder builder = {run, block, index};
    const struct ogi_fact *result = ogi_facts_output(run->facts, block->end, 0);
    TRY(ogi_rewrite_begin(run, block->end));
    const char *input = ogi_layout_enter(run, &ogi_rows, block->end, block->heads[0].input);
    const char *zeros = add_filled(&builder, "zeros", 0, &block->heads[0].depth, 1);
    const char *value = add(&builder, "start", "add", "Add", input, VALUE(zeros));
    const char *residual = block->residual == block->heads[0].input
                               ? value
                               : ogi_layout_enter(run, &ogi_rows, block->end, block->residual);
    value = add_context(&builder, value);
    value = add_projection(&builder, "output", &block->output, value, block->output.width);
    value = add(&builder, "end", "add", "Add", value, VALUE(residual));
    if (guards_rows(run, &block->core)) {
        if (block->output.bias)
            residual = add(&builder, "guard", "add", "Add", residual,
                           VALUE(og_tensor_name(block->output.bias)));
        value = add_guard(&builder, value, residual);
    }
    ogi_note_mask_assumption(run, &block->core);
    if (result->rank != 2)
        value = ogi_rows.leave(run, og_graph_get_prev_node(run->graph, value), 0, result);
    ogi_put_results(run, block->end, &value, 1);
    return ogi_rewrite_commit(run, "rebuilt as attention block %llu", (unsigned long long)index);
}

/* Whether the node is `<number>.<label>`, as this pass names its own. */
static bool is_named(const og_node *node, const char *label)
{
    const char *name = og_node_name(node);
    size_t digits = strspn(name, "0123456789");
    return digits && name[digits] == '.' && strcmp(name + digits + 1, label) == 0;
}

/* A block has to start with an Add, but needs no Add of zeros after a real one. */
static og_status drop_spare_start(struct ogi_run *run, og_node *start)
{
    const og_tensor *zeros = og_node_constant(start, 1);
    bool is_spare = zeros && ogi_producer(start, 0, "Add") &&
                    ogi_fact_same_shape(ogi_facts_input(run->facts, start, 0),
                                        ogi_facts_output(run->facts, start, 0));
    if (is_spare)
        TRY(ogi_is_filled_with(zeros, 0, &is_spare));
    if (!is_spare)
        return OG_OK;
    TRY(ogi_rewrite_begin(run, start));
    ogi_replace_node(run, start, og_node_input(start, 0));
    return ogi_rewrite_commit(run, "removed, as the Add before it starts the block");
}

static bool is_alike(const struct ogi_self_attention *a, const struct ogi_self_attention *b)
{
    return memcmp(a->dims, b->dims, sizeof a->dims) == 0 &&
           !a->core.step_count == !b->core.step_count &&
           (a->heads[0].weight == a->heads[1].weight) == (b->heads[0].weight == b->heads[1].weight);
}

static struct notes *get_notes(struct ogi_run *run)
{
    union ogi_word *word = ogi_map_put_text(run->memo, "notes");
    if (word && !word->pointer)
        word->pointer = ogi_arena_alloc(&run->memo->entries, sizeof(struct notes));
    return word ? word->pointer : NULL;
}

static og_status rebuild_if_block(struct ogi_run *run, og_node *node, struct notes *notes)
{
    struct ogi_self_attention block;
    if (is_named(node, "qk_softmax") || !ogi_find_self_attention(run, node, &block) ||
        is_named(block.end, "end_add"))
        return OG_OK;
    if (notes->has_example && !is_alike(&block, &notes->example))
        return ogi_decline(run, node, "it differs from the block that was named");
    return rebuild(run, &block, notes->block_count++);
}

static og_status visit_graph(struct ogi_run *run, og_graph *graph)
{
    struct notes *notes = get_notes(run);
    og_node **nodes = notes ? og_graph_get_nodes(graph, "Softmax", NULL) : NULL;
    if (!nodes)
        return OG_ERROR_MEMORY;
    uint64_t count_before = notes->block_count;
    og_status status = OG_OK;
    for (og_node **node = nodes; *node && status == OG_OK; node++)
        if (!og_node_is_removed(*node))
            status = rebuild_if_block(run, *node, notes);
    og_free((void *)nodes);
    if (status != OG_OK || notes->block_count == count_before)
        return status;

    nodes = og_graph_get_nodes(graph, NULL, NULL);
    if (!nodes)
        return OG_ERROR_MEMORY;
    bool has_started = false;
    for (og_node **node = nodes; *node && status == OG_OK; node++) {
        bool is_start = og_node_is(*node, "Add") && is_named(*node, "start_add");
        has_started |= is_start;
        if (has_started && !og_node_is_removed(*node))
            status = is_start ? drop_spare_start(run, *node) : ogi_keep_rows(run, *node);
    }
    og_free((void *)nodes);
    return status;
}

/* Whether the node is where the block starts: it gives or reads the input of the projections. */
static bool starts(const og_node *node, const struct ogi_self_attention *block)
{
    const char *input = block->heads[0].input;
    for (const og_node *at = NULL; input;
         input = og_node_is(at, "Reshape") ? og_node_input(at, 0) : NULL) {
        at = og_graph_get_prev_node(og_node_graph(block->end), input);
        if (at == node || og_node_input(node, 0) == input)
            return true;
    }
    return og_graph_get_prev_node(og_node_graph(block->end), block->residual) == node;
}

static og_status find_example(struct ogi_run *run)
{
    const char *names[] = {ogi_option_text(run, "start-node"), ogi_option_text(run, "end-node")};
    if (!names[0] && !names[1])
        return OG_OK;
    og_node *nodes[2];
    for (size_t i = 0; i < 2; i++) {
        if (!names[i])
            return ogi_fail(OG_ERROR_ARGUMENT,
                            "rebuild-attention needs both a start and an end node");
        nodes[i] = og_graph_get_node(og_model_graph(run->model), names[i]);
        if (!nodes[i])
            return ogi_fail(OG_ERROR_ARGUMENT, "rebuild-attention: there is no node '%s'",
                            names[i]);
    }
    struct notes *notes = get_notes(run);
    if (!notes)
        return OG_ERROR_MEMORY;
    notes->has_example = true;
    og_node **softmaxes = og_graph_get_nodes(og_model_graph(run->model), "Softmax", NULL);
    if (!softmaxes)
        return OG_ERROR_MEMORY;
    og_node **softmax = softmaxes;
    while (*softmax && !(ogi_find_self_attention(run, *softmax, &notes->example) &&
                         notes->example.end == nodes[1]))
        softmax++;
    bool is_found = *softmax;
    og_free((void *)softmaxes);
    TRY(run->lapse);
    if (!is_found)
        return ogi_fail(OG_ERROR_ARGUMENT,
                        "'%s' is not the residual Add of a self-attention block with constant "
                        "weights and fixed shapes",
                        names[1]);
    if (!starts(nodes[0], &notes->example))
        return ogi_fail(
            OG_ERROR_ARGUMENT,
            "'%s' neither gives nor reads the input of the attention block that ends at '%s'",
            names[0], names[1]);
    return OG_OK;
}

static const struct ogi_option options[] = {
    {"start-node", OG_OPTION_NODE, "The first node of the first attention block"},
    {"end-node", OG_OPTION_NODE, "The last node of the first attention block"},
    {0},
};

const struct og_pass ogi_pass_rebuild_attention = {
    .name = "rebuild-attention",
    .summary = "Rebuild fixed-shape self-attention in the form that NPU compilers fuse",
    .flags = OG_PASS_EXACT,
    .group = "npu",
    .runs_by_default = true,
    .options = options,
    .visit_model = find_example,
    .visit_graph = visit_graph,
    .once = true,
};
