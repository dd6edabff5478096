#include "passes/npu/projection.h"

#include "passes/fuse/attention.h"
#include "passes/npu/region.h"

bool ogi_read_projection(og_graph *graph, const char *value, struct ogi_projection *projection)
{
    og_node *node = ogi_local_producer(graph, value);
    *projection = (struct ogi_projection){0};
    if (og_node_is(node, "Add")) {
        size_t port = og_node_constant(node, 1) ? 1 : 0;
        projection->bias = og_node_constant(node, port);
        node = ogi_producer(node, 1 - port, "MatMul");
        if (!projection->bias)
            return false;
    } else if (og_node_is(node, "Gemm")) {
        projection->bias = og_node_constant(node, 2);
        if (og_node_get_int(node, "transA", 0) || og_node_get_float(node, "alpha", 1) != 1 ||
            og_node_get_float(node, "beta", 1) != 1 || ogi_has_input(node, 2) != !!projection->bias)
            return false;
        projection->is_transposed = og_node_get_int(node, "transB", 0);
    } else if (!og_node_is(node, "MatMul")) {
        return false;
    }
    projection->product = node;
    projection->input = og_node_input(node, 0);
    projection->weight = og_node_constant(node, 1);
    if (og_tensor_rank(projection->weight) != 2 || !ogi_has_input(node, 0))
        return false;
    projection->depth = og_tensor_dims(projection->weight)[projection->is_transposed];
    projection->width = og_tensor_dims(projection->weight)[!projection->is_transposed];
    return !projection->bias || (og_tensor_rank(projection->bias) == 1 &&
                                 og_tensor_dims(projection->bias)[0] == projection->width);
}

const char *ogi_add_projection_weight(struct ogi_run *run, const struct ogi_projection *projection,
                                      int64_t width)
{
    if (!projection->is_transposed && width == projection->width)
        return og_tensor_name(projection->weight);
    struct ogi_array array = {0};
    og_status status = ogi_array_of_tensor(&array, projection->weight);
    if (status == OG_OK && projection->is_transposed)
        status = ogi_array_transpose(&array, &array, (const int64_t[]){1, 0});
    if (status == OG_OK)
        status = ogi_array_slice(&array, &array, 1, projection->first, width, 1);
    return ogi_add_result(run, "weight", status, &array);
}

/* An output of a Split, a Slice or a Gather that holds one of equal runs of a layer's columns. */
struct part {
    struct ogi_projection projection;
    og_node *picker;
    const char *value;
    int64_t index, count;
    const char *shared; /* a value on its way that something else needs, or NULL */
};

static bool is_picker(const og_node *node)
{
    return ogi_node_is_one_of(node, OP_TYPES("Split", "Slice", "Gather"));
}

static const char *find_picked(struct ogi_run *run, og_graph *graph, const char *value)
{
    for (int hop = 0; value && hop < OGI_MOST_HOPS; hop++) {
        const og_node *node = ogi_local_producer(graph, value);
        double scale = 1;
        if (is_picker(node))
            return value;
        value = og_node_is(node, "Transpose") || ogi_keeps_elements(run, node)
                    ? og_node_input(node, 0)
                    : ogi_undo_scaling(run, node, &scale);
    }
    return NULL;
}

static bool find_part(struct ogi_run *run, og_graph *graph,
                      const struct ogi_attention_operand *operand, struct part *part)
{
    *part = (struct part){.value = find_picked(run, graph, operand->heads.value)};
    part->picker = ogi_local_producer(graph, part->value);
    const struct ogi_fact *fact = ogi_facts_get(run->facts, graph, part->value ? part->value : "");
    ogi_dim dims[] = {
        ogi_dim_of(1), ogi_dim_of(1), ogi_dim_unknown(),
        ogi_dim_multiply(run->algebra, operand->dims[OGI_HEAD], operand->dims[OGI_FEATURE])};
    if (!part->picker || fact->rank < 0 || !ogi_dim_is_number(dims[OGI_FEATURE]) ||
        !ogi_divides_evenly(run, ogi_dims_product(run, fact->dims, fact->rank), dims[OGI_FEATURE],
                            &dims[OGI_TOKEN]))
        return false;
    struct ogi_view view = ogi_view_of_rows(run, graph, part->value, dims);
    for (int hop = 0; hop < OGI_MOST_HOPS && ogi_view_step(run, &view, 0); hop++)
        if (hop && !ogi_has_one_user(graph, view.value))
            part->shared = view.value;
    if (!ogi_read_projection(graph, view.value, &part->projection) ||
        !ogi_view_is_rows(run, &view, dims, &part->index, &part->count))
        return false;
    part->projection.first = part->index * dims[OGI_FEATURE].number;
    return part->count > 1 && part->projection.width % part->count == 0 &&
           part->projection.width / part->count == dims[OGI_FEATURE].number;
}

/* A value that would keep the packed layer alive beside its parts, or NULL. */
static const char *find_shared(struct ogi_run *run, og_graph *graph, const struct part *parts,
                               size_t count)
{
    const char *product = og_node_output(parts->projection.product, 0);
    bool is_result = og_node_is(parts->projection.product, "Gemm") || !parts->projection.bias;
    if (!is_result && !ogi_has_one_user(graph, product))
        return product;
    for (const struct part *part = parts; part < parts + count; part++) {
        const char *packed = og_node_input(part->picker, 0);
        if (part->shared)
            return part->shared;
        if (og_graph_value_flags(graph, packed) & (OG_VALUE_OUTPUT | OG_VALUE_ANNOTATED))
            return packed;
        for (og_node *const *reader = ogi_readers_of(run, graph, packed); *reader; reader++) {
            size_t ours = 0;
            for (size_t i = 0; i < count; i++)
                ours += parts[i].picker == *reader;
            if (ours != og_node_output_count(*reader))
                return packed;
        }
    }
    return NULL;
}

static const char *add_part(struct ogi_run *run, const struct part *part, const char *name)
{
    const struct ogi_projection *projection = &part->projection;
    int64_t width = projection->width / part->count;
    int index = (int)part->index;
    const og_operand factors[] = {VALUE(projection->input),
                                  VALUE(ogi_add_projection_weight(run, projection, width))};
    const char *value = index ? ogi_build_named(run, "MatMul", factors, 2, "%s_%d", name, index)
                              : ogi_build_named(run, "MatMul", factors, 2, "%s", name);
    if (projection->bias) {
        const char *bias = ogi_add_columns(run, projection->bias, projection->first, width);
        value =
            ogi_build_named(run, "Add", ARGS(VALUE(value), VALUE(bias)), "%s_bias_%d", name, index);
    }
    const struct ogi_sizes sizes = {
        run, 1, {ogi_before_reshapes(run, run->graph, projection->input)}};
    const struct ogi_fact *fact = ogi_built_fact(run, part->value);
    return ogi_build_reshape(&sizes, value, fact->dims, fact->rank);
}

static og_status split(struct ogi_run *run, const struct part *parts, size_t count)
{
    og_node *product = parts->projection.product;
    const char *name = og_node_label(product);
    TRY(ogi_rewrite_begin(run, product));
    /* The first part inherits the name, by which a user may mark the start of the block. */
    og_node_set_name(product, "");
    for (const struct part *part = parts; part < parts + count; part++) {
        const char *results[OGI_ATTENTION_OPERANDS] = {0};
        if (og_node_is_removed(part->picker))
            continue;
        run->before = part->picker;
        for (size_t port = 0; port < og_node_output_count(part->picker); port++)
            for (const struct part *each = part; each < parts + count; each++)
                if (strcmp(each->value, og_node_output(part->picker, port)) == 0)
                    results[port] = add_part(run, each, name);
        ogi_put_results(run, part->picker, results, og_node_output_count(part->picker));
    }
    return ogi_rewrite_commit(run, "split into %zu branches", count);
}

og_status ogi_split_projection(struct ogi_run *run, og_node *softmax)
{
    og_graph *graph = og_node_graph(softmax);
    struct ogi_attention block;
    if (!ogi_find_attention(run, softmax, &block))
        return OG_OK;
    /* From the values on, since in cross-attention the queries have a layer of their own. */
    struct part parts[OGI_ATTENTION_OPERANDS];
    size_t count = 0;
    for (int i = OGI_VALUES; i >= OGI_QUERIES; i--) {
        struct part *part = &parts[count];
        bool is_new = find_part(run, graph, &block.operands[i], part);
        for (const struct part *other = parts; is_new && other < part; other++)
            is_new = other->projection.product == part->projection.product &&
                     other->count == part->count && other->index != part->index;
        count += is_new;
    }
    if (!count)
        return OG_OK;
    if (parts->count != (int64_t)count)
        return ogi_decline(run, parts->projection.product,
                           "not all of its parts go straight to the attention at '%s'",
                           og_node_label(softmax));
    const char *shared = find_shared(run, graph, parts, count);
    return shared
               ? ogi_decline(run, parts->projection.product, "'%s' is needed elsewhere too", shared)
               : split(run, parts, count);
}
