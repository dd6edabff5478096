/* Weights are told apart by their first bytes, so only likely duplicates are read in full. */
#include "rewrite/pass.h"

#include "base/table.h"
#include "weights/scan.h"

enum {
    SAMPLE_SIZE = 256
};

static bool has_bytes(const og_tensor *tensor)
{
    return og_dtype_bits(og_tensor_dtype(tensor)) && !og_tensor_is_sparse(tensor);
}

static og_status hash_piece(void *context, const void *bytes, size_t size)
{
    uint64_t *hash = context;
    *hash = ogi_hash64(*hash, bytes, size);
    return OG_OK;
}

og_status ogi_hash_tensor(const og_tensor *tensor, uint64_t limit, uint64_t *hash)
{
    *hash = ogi_hash64(*hash + (uint64_t)og_tensor_dtype(tensor), og_tensor_dims(tensor),
                       og_tensor_rank(tensor) * sizeof(int64_t));
    return has_bytes(tensor) ? ogi_scan_tensor(tensor, limit, hash_piece, hash) : OG_OK;
}

og_status ogi_same_tensor(const og_tensor *a, const og_tensor *b, bool *same)
{
    size_t rank = og_tensor_rank(a);
    *same = has_bytes(a) && has_bytes(b) && og_tensor_dtype(a) == og_tensor_dtype(b) &&
            rank == og_tensor_rank(b) &&
            memcmp(og_tensor_dims(a), og_tensor_dims(b), rank * sizeof(int64_t)) == 0;
    return *same ? ogi_same_bytes(a, b, same) : OG_OK;
}

/* Find an earlier equal of the tensor under a hash of its first `limit` bytes, or note it there.
 * `*taken` says that the place is another tensor's. */
static og_status look_up(struct ogi_run *run, og_graph *graph, og_tensor *tensor, uint64_t limit,
                         og_tensor **equal, bool *taken)
{
    uint64_t key[2] = {(uintptr_t)graph, limit};
    TRY(ogi_hash_tensor(tensor, limit, &key[0]));
    union ogi_word *noted = ogi_map_put(run->memo, key, sizeof key);
    if (!noted)
        return OG_ERROR_MEMORY;
    og_tensor *earlier = noted->pointer;
    *taken = earlier && og_graph_get_constant(graph, og_tensor_name(earlier)) == earlier;
    if (!*taken) {
        noted->pointer = tensor;
        return OG_OK;
    }
    bool same;
    TRY(ogi_same_tensor(earlier, tensor, &same));
    *equal = same ? earlier : NULL;
    return OG_OK;
}

static og_status visit_constant(struct ogi_run *run, og_graph *graph, const char *value)
{
    og_tensor *tensor = og_graph_get_constant(graph, value), *equal = NULL;
    if (!tensor || !has_bytes(tensor))
        return OG_OK;
    union ogi_word *seen = ogi_map_put(run->memo, (const void *)&tensor, sizeof(void *));
    if (!seen || seen->number++)
        return seen ? OG_OK : OG_ERROR_MEMORY;
    while (og_graph_value_flags(graph, value) & OG_VALUE_OUTER)
        graph = og_node_graph(og_graph_owner(graph));

    bool taken;
    TRY(look_up(run, graph, tensor, SAMPLE_SIZE, &equal, &taken));
    if (taken && !equal)
        TRY(look_up(run, graph, tensor, UINT64_MAX, &equal, &taken));
    if (!equal || og_graph_value_flags(graph, value) & (OG_VALUE_OUTPUT | OG_VALUE_ANNOTATED))
        return OG_OK;

    TRY(ogi_rewrite_begin_in(run, graph, value));
    og_graph_redirect_readers(graph, value, og_tensor_name(equal));
    ogi_rewrite_loosen(run, graph, value);
    return ogi_rewrite_commit(run, "equals '%s', and was removed", og_tensor_name(equal));
}

/* Constants are met through their readers, so that equal readers show in the same round. */
static og_status visit(struct ogi_run *run, og_node *node)
{
    for (size_t i = 0; i < og_node_input_count(node); i++)
        TRY(visit_constant(run, og_node_graph(node), og_node_input(node, i)));
    return OG_OK;
}

const struct og_pass ogi_pass_merge_duplicate_weights = {
    .name = "merge-duplicate-weights",
    .summary = "Keep one of several constants with the same type, shape and bytes",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .visit_node = visit,
    .enters_functions = true,
};
