/* What differs between two paired models. */
#include "analysis/diff.h"

#include <math.h>
#include <string.h>

static og_status note_if(og_diff *diff, bool differs, og_detail detail)
{
    TRY(diff->hasher.status);
    return differs ? VECTOR_PUSH(diff->details, detail) : OG_OK;
}

/* The change takes the details from `first_detail` on. */
static og_status add_change(og_diff *diff, uint32_t before, uint32_t after, size_t first_detail)
{
    og_change change = {before, after, diff->details.count - first_detail};
    return VECTOR_PUSH(diff->changes, (struct ogi_listed_change){change, first_detail});
}

static const og_vertex *vertex_of(const og_diff *diff, og_side side, uint32_t vertex)
{
    return &diff->sides[side].outline->vertices.items[vertex];
}

static bool holds_reals(const og_tensor *tensor)
{
    og_dtype dtype = og_tensor_dtype(tensor);
    return !og_tensor_is_sparse(tensor) && dtype != OG_STRING && dtype != OG_COMPLEX64 &&
           dtype != OG_COMPLEX128;
}

static og_status measure(og_diff *diff, const og_tensor *before, const og_tensor *after,
                         og_detail *detail)
{
    enum {
        CHUNK = OGI_HASHER_CHUNK / 2 / sizeof(double)
    };
    size_t rank = og_tensor_rank(before);
    if (!holds_reals(before) || !holds_reals(after) || rank != og_tensor_rank(after) ||
        (rank &&
         memcmp(og_tensor_dims(before), og_tensor_dims(after), rank * sizeof(int64_t)) != 0))
        return OG_OK;

    double *old = diff->hasher.chunk, *new = old + CHUNK, largest = 0;
    uint64_t total = og_tensor_count(before), different = 0;
    for (uint64_t first = 0; first < total; first += CHUNK) {
        size_t count = total - first < CHUNK ? (size_t)(total - first) : CHUNK;
        og_status status = og_tensor_read_doubles(before, first, old, count);
        status = status == OG_OK ? og_tensor_read_doubles(after, first, new, count) : status;
        /* Both were read for their hashes, so any other failure says that these are no numbers. */
        if (status != OG_OK)
            return status == OG_ERROR_MEMORY || status == OG_ERROR_IO ? status : OG_OK;
        for (size_t i = 0; i < count; i++) {
            if (old[i] == new[i] || (isnan(old[i]) && isnan(new[i])))
                continue;
            double gap = fabs(old[i] - new[i]);
            different++;
            largest = gap > largest || isnan(gap) ? gap : largest;
        }
        TRY(ogi_count_steps(ogi_model_of(before), count / 256));
    }
    detail->is_measured = true;
    detail->different_count = different;
    detail->largest_difference = largest;
    return OG_OK;
}

static og_status compare_content(og_diff *diff, const og_vertex *before, const og_vertex *after)
{
    if (before->constant && after->constant) {
        og_detail detail = {.aspect = OG_ASPECT_VALUE};
        TRY(measure(diff, before->constant, after->constant, &detail));
        return note_if(diff, true, detail);
    }
    if (!before->node || !after->node)
        return OG_OK;
    FOR_EACH (og_attr, attr, before->node->attrs) {
        const og_attr *twin = og_node_get_attr(after->node, og_attr_name(attr));
        bool differs =
            !twin || ogi_hash_attr(&diff->hasher, attr) != ogi_hash_attr(&diff->hasher, twin);
        TRY(note_if(diff, differs, (og_detail){OG_ASPECT_ATTRIBUTE, .name = og_attr_name(attr)}));
    }
    FOR_EACH (og_attr, attr, after->node->attrs)
        TRY(note_if(diff, !og_node_get_attr(before->node, og_attr_name(attr)),
                    (og_detail){OG_ASPECT_ATTRIBUTE, .name = og_attr_name(attr)}));
    return OG_OK;
}

static bool same_content(const og_diff *diff, uint32_t before, uint32_t after)
{
    return diff->sides[OG_BEFORE].prints[before].content ==
           diff->sides[OG_AFTER].prints[after].content;
}

/* From paired ports, or from equal constants. */
static bool same_source(const og_diff *diff, const og_edge *before, const og_edge *after)
{
    if (before->source == OG_NO_INDEX || after->source == OG_NO_INDEX)
        return before->source == after->source && strcmp(before->value, after->value) == 0;
    if (diff->sides[OG_BEFORE].partners[before->source] == after->source)
        return before->source_port == after->source_port;
    return vertex_of(diff, OG_BEFORE, before->source)->constant &&
           vertex_of(diff, OG_AFTER, after->source)->constant &&
           same_content(diff, before->source, after->source);
}

static bool gives(const og_node *node, size_t port)
{
    return port < og_node_output_count(node) && *og_node_output(node, port);
}

static og_status compare_pair(og_diff *diff, uint32_t old, uint32_t new)
{
    const og_vertex *before = vertex_of(diff, OG_BEFORE, old);
    const og_vertex *after = vertex_of(diff, OG_AFTER, new);
    if (after->declaration && after->scope == 0) {
        uint64_t seed = diff->hasher.seed;
        TRY(note_if(diff, strcmp(before->label, after->label) != 0,
                    (og_detail){.aspect = OG_ASPECT_NAME}));
        TRY(note_if(diff,
                    ogi_hash_type(seed, before->declaration) !=
                        ogi_hash_type(seed, after->declaration),
                    (og_detail){.aspect = OG_ASPECT_TYPE}));
    } else if (after->declaration) {
        TRY(note_if(diff, before->position != after->position,
                    (og_detail){.aspect = OG_ASPECT_POSITION}));
    }
    if (!same_content(diff, old, new))
        TRY(compare_content(diff, before, after));
    for (uint32_t port = 0; port < before->edge_count || port < after->edge_count; port++) {
        const og_edge *was = og_outline_edge_into(diff->sides[OG_BEFORE].outline, old, port);
        const og_edge *is = og_outline_edge_into(diff->sides[OG_AFTER].outline, new, port);
        TRY(note_if(diff, !same_source(diff, was, is), (og_detail){OG_ASPECT_INPUT, .port = port}));
    }
    /* Only whether a node gives an output matters, not what it is called. */
    for (uint32_t port = 0;
         port < og_node_output_count(before->node) || port < og_node_output_count(after->node);
         port++)
        TRY(note_if(diff, gives(before->node, port) != gives(after->node, port),
                    (og_detail){OG_ASPECT_OUTPUT, .port = port}));
    return OG_OK;
}

/* Of what a function has besides its body; 0 if the model has none like it. */
static uint64_t hash_function(struct ogi_hasher *hasher, og_model *model, const og_graph *like)
{
    const og_graph *function = og_model_get_function(
        model, og_function_domain(like), og_graph_name(like), og_function_overload(like));
    if (!function)
        return 0;
    uint64_t hash = hasher->seed;
    const char *domain;
    for (size_t i = 0; (domain = og_function_opset_domain(function, i)); i++)
        hash = ogi_digest_number(ogi_digest_text(hash, *domain ? domain : "ai.onnx"),
                                 (uint64_t)og_graph_opset(function, domain));
    for (size_t i = 0; i < og_function_attr_count(function); i++) {
        const og_attr *attr = og_function_attr(function, i);
        hash = ogi_digest_number(ogi_digest_text(hash, og_attr_name(attr)),
                                 ogi_hash_attr(hasher, attr));
    }
    return hash;
}

/* Compare what `listed` has; with `only_new`, just that which `other` lacks. */
static og_status compare_model_lists(og_diff *diff, og_model *listed, og_model *other,
                                     bool only_new)
{
    const char *key;
    for (size_t i = 0; (key = og_model_opset_domain(listed, i)); i++) {
        int64_t version = og_model_opset(other, key);
        TRY(note_if(diff, version != og_model_opset(listed, key) && !(only_new && version),
                    (og_detail){OG_ASPECT_OPSET, .name = key}));
    }
    for (size_t i = 0; (key = og_model_metadata_key(listed, i)); i++) {
        const char *text = og_model_get_metadata(other, key);
        TRY(note_if(diff,
                    !text || (!only_new && strcmp(text, og_model_get_metadata(listed, key)) != 0),
                    (og_detail){OG_ASPECT_METADATA, .name = key}));
    }
    FOR_EACH (og_graph, function, listed->functions.first) {
        uint64_t hash = hash_function(&diff->hasher, other, function);
        TRY(note_if(diff,
                    !hash || (!only_new && hash != hash_function(&diff->hasher, listed, function)),
                    (og_detail){OG_ASPECT_FUNCTION, .function = function}));
    }
    return OG_OK;
}

/* Callers may pass inputs and take outputs by position, so the order of those that stay matters. */
static bool is_reordered(const struct ogi_diff_side *side, og_vertex_kind kind)
{
    uint32_t previous = 0;
    for (uint32_t v = 0; v < side->outline->scopes.items[0].end; v++) {
        if (side->outline->vertices.items[v].kind != kind || side->partners[v] == OG_NO_INDEX)
            continue;
        if (side->partners[v] < previous)
            return true;
        previous = side->partners[v];
    }
    return false;
}

static og_status compare_models(og_diff *diff)
{
    const struct ogi_diff_side *side = &diff->sides[OG_BEFORE];
    og_model *before = side->outline->model, *after = diff->sides[OG_AFTER].outline->model;
    TRY(note_if(diff, og_model_ir_version(before) != og_model_ir_version(after),
                (og_detail){.aspect = OG_ASPECT_IR_VERSION}));
    TRY(compare_model_lists(diff, before, after, false));
    TRY(compare_model_lists(diff, after, before, true));
    TRY(note_if(diff, is_reordered(side, OG_VERTEX_INPUT),
                (og_detail){.aspect = OG_ASPECT_INPUT_ORDER}));
    TRY(note_if(diff, is_reordered(side, OG_VERTEX_OUTPUT),
                (og_detail){.aspect = OG_ASPECT_OUTPUT_ORDER}));
    return diff->details.count ? add_change(diff, OG_NO_INDEX, OG_NO_INDEX, 0) : OG_OK;
}

/* When a whole subgraph comes or goes, its inputs and outputs go without saying. */
static bool stands_alone(const struct ogi_diff_side *side, uint32_t v)
{
    const og_vertex *vertex = &side->outline->vertices.items[v];
    return side->partners[v] == OG_NO_INDEX &&
           (!vertex->declaration || side->scope_partners[vertex->scope] != OG_NO_INDEX);
}

static og_status list_removals(og_diff *diff, uint32_t *next, size_t end)
{
    for (; *next < end; ++*next)
        if (stands_alone(&diff->sides[OG_BEFORE], *next))
            TRY(add_change(diff, *next, OG_NO_INDEX, diff->details.count));
    return OG_OK;
}

og_status ogi_list_changes(og_diff *diff)
{
    TRY(compare_models(diff));
    const struct ogi_diff_side *after = &diff->sides[OG_AFTER];
    uint32_t next_removal = 0;
    for (uint32_t v = 0; v < after->outline->vertices.count; v++) {
        size_t first_detail = diff->details.count;
        uint32_t partner = after->partners[v];
        if (partner != OG_NO_INDEX) {
            TRY(list_removals(diff, &next_removal, partner));
            TRY(compare_pair(diff, partner, v));
        }
        if (diff->details.count > first_detail || stands_alone(after, v))
            TRY(add_change(diff, partner, v, first_detail));
    }
    return list_removals(diff, &next_removal, diff->sides[OG_BEFORE].outline->vertices.count);
}
