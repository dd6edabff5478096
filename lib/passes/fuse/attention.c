/*
 * A block becomes Attention on rows of tokens where the model has all its operands and its result
 * so, which saves their Reshapes and Transposes, and otherwise on stacks of heads.
 */
#include "passes/fuse/attention.h"

#include <float.h>
#include <stdio.h>

enum {
    ATTENTION_OPSET = 23,
    WEIGHTS_MODE = 3 /* of the last output */
};

struct fusion {
    struct ogi_run *run;
    const struct ogi_attention *block;
    struct ogi_sizes sizes;
    ogi_dim shared_heads; /* of the keys and values */
    bool is_on_rows;
    double scale;
    const char *weights; /* if the model needs them too, or NULL */
    og_node *split;      /* the latest of packed rows */
    const char *packed;  /* what that takes apart */
};

/* The sizes that Attention wants of an operand. */
static void get_wanted_dims(const struct fusion *fusion, int which, ogi_dim *dims)
{
    const struct ogi_attention *block = fusion->block;
    const struct ogi_attention_operand *operand = &block->operands[which];
    memcpy(dims, operand->dims, sizeof operand->dims);
    dims[OGI_BATCH] = block->dims[OGI_BATCH];
    dims[OGI_HEAD] = which == OGI_QUERIES ? block->dims[OGI_HEAD] : fusion->shared_heads;
    if (which == OGI_QUERIES)
        dims[OGI_TOKEN] = block->dims[OGI_TOKEN];
    else if (which == OGI_KEYS && !operand->cache)
        dims[OGI_TOKEN] = block->key_count;
}

static bool can_take_rows(const struct fusion *fusion)
{
    const struct ogi_attention *block = fusion->block;
    bool can = block->is_joined_alone && !block->factor.value;
    for (int i = 0; i < OGI_ATTENTION_OPERANDS; i++) {
        ogi_dim dims[OGI_ATTENTION_AXES];
        get_wanted_dims(fusion, i, dims);
        can = can && block->operands[i].rows.value && ogi_dim_is_number(dims[OGI_HEAD]) &&
              block->operands[i].rows.parts <= OGI_MAX_FOLLOWED;
        for (int axis = 0; axis < OGI_ATTENTION_AXES; axis++)
            can = can && ogi_dim_equal(dims[axis], block->operands[i].dims[axis]);
    }
    return can;
}

static og_node *end_of(const struct fusion *fusion)
{
    return fusion->is_on_rows ? fusion->block->joined : fusion->block->context;
}

/* Attention can give its weights as well, but then only with its result. */
static bool check_inner_values(struct fusion *fusion)
{
    struct ogi_run *run = fusion->run;
    const struct ogi_attention *block = fusion->block;
    og_graph *graph = og_node_graph(block->softmax);
    for (size_t i = 0; i < block->weights_end; i++) {
        const struct ogi_inner_value *inner = &block->inner[i];
        const og_node *reader = ogi_other_reader(run, inner, NULL);
        if (!reader &&
            !(og_graph_value_flags(graph, inner->value) & (OG_VALUE_OUTPUT | OG_VALUE_ANNOTATED)))
            continue;
        if (i < block->first_weights || fusion->weights ||
            ogi_other_reader(run, inner, end_of(fusion)) ||
            ogi_facts_get(run->facts, graph, inner->value)->dtype != block->dtype) {
            ogi_decline(run, block->softmax, "'%s' is needed outside the block too", inner->value);
            return false;
        }
        fusion->weights = inner->value;
    }
    return true;
}

static bool plan(struct fusion *fusion)
{
    const struct ogi_attention *block = fusion->block;
    const struct ogi_attention_operand *operands = block->operands;
    ogi_dim shared = operands[OGI_KEYS].dims[OGI_HEAD];
    ogi_dim group;
    bool is_shared = ogi_dim_equal(shared, operands[OGI_VALUES].dims[OGI_HEAD]) &&
                     ogi_divides_evenly(fusion->run, block->dims[OGI_HEAD], shared, &group);
    fusion->shared_heads = is_shared ? shared : block->dims[OGI_HEAD];
    fusion->is_on_rows = can_take_rows(fusion);
    fusion->scale = block->scale;
    for (int i = OGI_QUERIES; i <= OGI_KEYS; i++)
        fusion->scale *= fusion->is_on_rows ? operands[i].rows.scale : operands[i].heads.scale;
    const char *reason = NULL;
    if (!(fusion->scale >= FLT_MIN && fusion->scale <= FLT_MAX && block->softcap <= FLT_MAX))
        reason = "its scale is not a positive float";
    else if (!is_shared && operands[OGI_KEYS].cache)
        reason = "its cache is not proven to have a head for each group of queries";
    if (reason)
        ogi_decline(fusion->run, block->softmax, "%s", reason);
    return !reason && check_inner_values(fusion);
}

static void offer_sizes(struct fusion *fusion)
{
    const struct ogi_attention *block = fusion->block;
    fusion->sizes.run = fusion->run;
    for (int i = 0; i < OGI_ATTENTION_OPERANDS; i++) {
        const struct ogi_attention_operand *operand = &block->operands[i];
        ogi_sizes_offer(&fusion->sizes,
                        fusion->is_on_rows ? operand->rows.value : operand->heads.value);
        ogi_sizes_offer(&fusion->sizes, og_node_input(operand->cache, 0));
    }
    ogi_sizes_offer(&fusion->sizes, block->factor.value);
    for (size_t i = 0; i < block->step_count; i++)
        ogi_sizes_offer(&fusion->sizes, block->steps[i].value);
}

static int clamp_axis(int64_t axis, int rank)
{
    axis += axis < 0 ? rank : 0;
    return axis < 0 ? 0 : axis > rank ? rank : (int)axis;
}

/* A mask is often shaped like the scores, which will be gone. */
static void replace_shape_readers(struct fusion *fusion, const char *value)
{
    struct ogi_run *run = fusion->run;
    const struct ogi_fact *fact = ogi_built_fact(run, value);
    for (og_node *const *node = ogi_readers_of(run, run->graph, value); *node; node++) {
        if (!og_node_is(*node, "Shape"))
            continue;
        if (fact->rank < 0) {
            ogi_refuse(run, 0, "the shape of '%s' is needed, and not known", value);
            return;
        }
        int start = clamp_axis(og_node_get_int(*node, "start", 0), fact->rank);
        int end = clamp_axis(og_node_get_int(*node, "end", fact->rank), fact->rank);
        run->before = *node;
        const char *shape =
            ogi_build_shape(&fusion->sizes, fact->dims + start, end > start ? end - start : 0);
        ogi_put_results(run, *node, &shape, 1);
    }
}

static const char *build_rows(struct fusion *fusion, const struct ogi_attention_operand *operand)
{
    struct ogi_run *run = fusion->run;
    const struct ogi_head_rows *rows = &operand->rows;
    const ogi_dim factors[] = {ogi_dim_of(rows->parts), operand->dims[OGI_HEAD],
                               operand->dims[OGI_FEATURE]};
    const ogi_dim dims[] = {operand->dims[OGI_BATCH], operand->dims[OGI_TOKEN],
                            ogi_dims_product(run, factors, 3)};
    if (rows->parts == 1)
        return ogi_build_reshape(&fusion->sizes, rows->value, dims, 3);
    if (fusion->packed != rows->value ||
        og_node_output_count(fusion->split) != (size_t)rows->parts) {
        const char *packed = ogi_build_reshape(&fusion->sizes, rows->value, dims, 3);
        fusion->packed = rows->value;
        fusion->split = ogi_build_node(
            run, &(struct ogi_node_spec){
                     "Split",
                     ARGS(VALUE(packed), INTEGER("axis", 2), INTEGER("num_outputs", rows->parts)),
                     .label = "split", .output_count = (size_t)rows->parts});
    }
    return og_node_output(fusion->split, (size_t)rows->part);
}

static const char *build_transpose(struct ogi_run *run, const char *value,
                                   const struct ogi_ints *perm)
{
    return ogi_ints_count_up(perm)
               ? value
               : ogi_build(run, "transpose", "Transpose",
                           ARGS(VALUE(value), INTS("perm", perm->at, perm->count)));
}

static const char *build_heads(struct fusion *fusion, int which)
{
    const struct ogi_attention *block = fusion->block;
    const struct ogi_attention_operand *operand = &block->operands[which];
    const char *value = build_transpose(fusion->run, operand->heads.value, &operand->heads.perm);
    value = ogi_build_reshape(&fusion->sizes, value, operand->dims, OGI_ATTENTION_AXES);
    if (which == OGI_QUERIES && block->factor.value) {
        const char *factor = ogi_build_for_heads(&fusion->sizes, block, &block->factor);
        value = ogi_build(fusion->run, "scaled", block->factor_divides ? "Div" : "Mul",
                          ARGS(VALUE(value), VALUE(factor)));
    }
    ogi_dim dims[OGI_ATTENTION_AXES];
    get_wanted_dims(fusion, which, dims);
    return ogi_build_expand(&fusion->sizes, value, dims, OGI_ATTENTION_AXES);
}

static og_node *build_attention(struct fusion *fusion)
{
    struct ogi_run *run = fusion->run;
    const struct ogi_attention *block = fusion->block;
    og_operand operands[12];
    size_t count = 0;
    for (int i = 0; i < OGI_ATTENTION_OPERANDS; i++)
        operands[count++] = VALUE(fusion->is_on_rows ? build_rows(fusion, &block->operands[i])
                                                     : build_heads(fusion, i));
    if (block->step_count)
        operands[count++] = NAMED("attn_mask", ogi_build_attention_mask(&fusion->sizes, block));
    bool has_cache = block->operands[OGI_KEYS].cache;
    if (has_cache) {
        operands[count++] = NAMED("past_key", og_node_input(block->operands[OGI_KEYS].cache, 0));
        operands[count++] =
            NAMED("past_value", og_node_input(block->operands[OGI_VALUES].cache, 0));
    }
    const struct {
        bool is_given;
        og_operand operand;
    } attributes[] = {
        {true, REAL("scale", fusion->scale)},
        {fusion->is_on_rows, INTEGER("q_num_heads", block->dims[OGI_HEAD].number)},
        {fusion->is_on_rows, INTEGER("kv_num_heads", fusion->shared_heads.number)},
        {block->softcap != 0, REAL("softcap", block->softcap)},
        {block->softmax_dtype != block->dtype, INTEGER("softmax_precision", block->softmax_dtype)},
        {fusion->weights != NULL, INTEGER("qk_matmul_output_mode", WEIGHTS_MODE)},
    };
    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        if (attributes[i].is_given)
            operands[count++] = attributes[i].operand;

    char name[OGI_MESSAGE_SIZE];
    (void)snprintf(name, sizeof name, "%s_attention", run->subject);
    og_node *node = ogi_build_node(
        run, &(struct ogi_node_spec){"Attention", operands, count, .name = name,
                                     .output_count = fusion->weights ? 4 : 1 + 2 * has_cache});
    for (size_t port = 1; node && fusion->weights && !has_cache && port < 3; port++)
        og_node_set_output(node, port, "");
    return node;
}

/* The result, in the shape of the value that it replaces. */
static const char *build_result(struct fusion *fusion, const char *result)
{
    const struct ogi_attention *block = fusion->block;
    const struct ogi_fact *old = ogi_facts_output(fusion->run->facts, end_of(fusion), 0);
    if (fusion->is_on_rows)
        return ogi_build_reshape(&fusion->sizes, result, old->dims, old->rank);
    ogi_dim dims[OGI_MAX_RANK];
    struct ogi_ints back = {.count = block->context_perm.count};
    for (int axis = 0; axis < old->rank; axis++) {
        dims[axis] = old->dims[block->context_perm.at[axis]];
        back.at[block->context_perm.at[axis]] = axis;
    }
    if (!block->is_direct)
        result = ogi_build_reshape(&fusion->sizes, result, dims, old->rank);
    return build_transpose(fusion->run, result, &back);
}

static void replace_block(struct fusion *fusion)
{
    struct ogi_run *run = fusion->run;
    const struct ogi_attention *block = fusion->block;
    offer_sizes(fusion);
    for (size_t i = 0; i < block->inner_count; i++)
        replace_shape_readers(fusion, block->inner[i].value);
    run->before = end_of(fusion);
    const og_node *node = build_attention(fusion);
    if (!node)
        return;
    og_node *old[] = {end_of(fusion), block->operands[OGI_KEYS].cache,
                      block->operands[OGI_VALUES].cache,
                      ogi_local_producer(run->graph, fusion->weights)};
    const char *results[] = {build_result(fusion, og_node_output(node, 0)), og_node_output(node, 1),
                             og_node_output(node, 2), og_node_output(node, 3)};
    if (fusion->weights && !block->is_direct) {
        const struct ogi_fact *fact = ogi_built_fact(run, fusion->weights);
        results[3] = ogi_build_reshape(&fusion->sizes, results[3], fact->dims, fact->rank);
    }
    for (size_t i = 0; i < COUNT_OF(old); i++)
        if (old[i])
            ogi_put_results(run, old[i], &results[i], 1);
}

static void note_cache_assumption(struct ogi_run *run, const struct ogi_attention *block)
{
    const og_node *keys = block->operands[OGI_KEYS].cache;
    const og_node *values = block->operands[OGI_VALUES].cache;
    if (keys && !ogi_dim_equal(ogi_facts_input(run->facts, keys, 0)->dims[OGI_TOKEN],
                               ogi_facts_input(run->facts, values, 0)->dims[OGI_TOKEN]))
        ogi_note(run, OG_NOTE_ASSUMPTION, og_node_label(block->softmax),
                 "'%s' and '%s' must hold as many tokens", og_node_input(keys, 0),
                 og_node_input(values, 0));
}

static og_status visit(struct ogi_run *run, og_node *softmax)
{
    struct ogi_attention block;
    struct fusion fusion = {.run = run, .block = &block};
    if (!ogi_find_attention(run, softmax, &block) || !plan(&fusion))
        return OG_OK;
    TRY(ogi_rewrite_begin(run, softmax));
    if (ogi_node_opset(softmax) < ATTENTION_OPSET)
        ogi_refuse(run, ATTENTION_OPSET, "Attention needs opset %d", ATTENTION_OPSET);
    else
        replace_block(&fusion);
    if (ogi_rewrite_is_sound(run)) {
        ogi_note_mask_assumption(run, &block);
        note_cache_assumption(run, &block);
    }
    bool is_grouped = !ogi_dim_equal(fusion.shared_heads, block.dims[OGI_HEAD]);
    return ogi_rewrite_commit(run, "became Attention%s%s%s", block.step_count ? ", masked" : "",
                              is_grouped ? ", with grouped keys and values" : "",
                              block.operands[OGI_KEYS].cache ? ", with a cache" : "");
}

const struct og_pass ogi_pass_fuse_attention = {
    .name = "fuse-attention",
    .summary = "Form Attention from two products around a Softmax (opset 23)",
    .flags = OG_PASS_EXACT,
    .group = "fuse",
    .op_types = OP_TYPES("Softmax"),
    .visit_node = visit,
    .enters_functions = true,
    .wants_shared_symbols = true,
};
