#include "analysis/fingerprint.h"

#include "weights/scan.h"

struct hashing {
    og_model *model;
    uint64_t hash;
};

static og_status hash_piece(void *context, const void *bytes, size_t size)
{
    struct hashing *hashing = context;
    hashing->hash = ogi_digest_bytes(hashing->hash, bytes, size);
    return ogi_count_steps(hashing->model, size / 1024);
}

static uint64_t hash_tensor(struct ogi_hasher *hasher, const og_tensor *tensor)
{
    uint64_t hash = ogi_digest_number(hasher->seed, (uint64_t)og_tensor_dtype(tensor));
    hash = ogi_digest_bytes(hash, og_tensor_dims(tensor), og_tensor_rank(tensor) * sizeof(int64_t));
    if (og_tensor_is_sparse(tensor)) {
        hash = ogi_digest_number(hash, hash_tensor(hasher, og_tensor_sparse_values(tensor)));
        return ogi_digest_number(hash, hash_tensor(hasher, og_tensor_sparse_indices(tensor)));
    }
    uint64_t strings = og_tensor_dtype(tensor) == OG_STRING ? og_tensor_count(tensor) : 0;
    for (size_t i = 0; i < strings && hasher->status == OG_OK; i++) {
        size_t length;
        const char *text = og_tensor_string(tensor, i, &length);
        if (text)
            hash = ogi_digest_bytes(hash, text, length);
        else
            hasher->status =
                ogi_fail(og_error_code() == OG_ERROR_MEMORY ? OG_ERROR_MEMORY : OG_ERROR_FORMAT,
                         "cannot read string %zu of tensor '%s'", i, og_tensor_name(tensor));
    }
    struct hashing hashing = {ogi_model_of(tensor), hash};
    if (hasher->status == OG_OK)
        hasher->status = ogi_scan_tensor(tensor, UINT64_MAX, hash_piece, &hashing);
    return hashing.hash;
}

uint64_t ogi_hash_type(uint64_t hash, const og_type *type)
{
    for (; og_type_get_kind(type) != OG_TYPE_UNKNOWN; type = og_type_element(type)) {
        og_type_kind kind = og_type_get_kind(type);
        const int64_t head[] = {kind, og_type_dtype(type), og_type_rank(type)};
        hash = ogi_digest_bytes(hash, head, sizeof head);
        for (int64_t axis = 0; axis < og_type_rank(type); axis++) {
            int64_t size = og_type_dim(type, (size_t)axis);
            const char *symbol = og_type_dim_symbol(type, (size_t)axis);
            hash = symbol ? ogi_digest_text(hash, symbol)
                          : ogi_digest_number(hash, size < 0 ? UINT64_MAX : (uint64_t)size);
        }
        if (kind == OG_TYPE_OPAQUE)
            hash = ogi_digest_text(ogi_digest_text(hash, og_type_opaque_domain(type)),
                                   og_type_opaque_name(type));
    }
    return hash;
}

/* A large attribute is read only now, which can fail. */
static uint64_t add_items(struct ogi_hasher *hasher, uint64_t hash, const void *items, size_t size)
{
    if (items)
        return ogi_digest_bytes(hash, items, size);
    hasher->status = ogi_last_failure();
    return hash;
}

uint64_t ogi_hash_attr(struct ogi_hasher *hasher, const og_attr *attr)
{
    og_attr_kind kind = og_attr_get_kind(attr);
    size_t count = og_attr_count(attr);
    uint64_t hash = ogi_digest_number(hasher->seed, (uint64_t)kind);
    hash = ogi_digest_text(hash, og_attr_reference(attr));
    if (!count || hasher->status != OG_OK)
        return hash;
    if (kind == OG_ATTR_INT || kind == OG_ATTR_INTS)
        return add_items(hasher, hash, og_attr_ints(attr, NULL), count * sizeof(int64_t));
    if (kind == OG_ATTR_FLOAT || kind == OG_ATTR_FLOATS)
        return add_items(hasher, hash, og_attr_floats(attr, NULL), count * sizeof(float));
    for (size_t i = 0; i < count && hasher->status == OG_OK; i++) {
        if (kind == OG_ATTR_STRING || kind == OG_ATTR_STRINGS) {
            size_t length = 0;
            const char *text = og_attr_string(attr, i, &length);
            hash = add_items(hasher, hash, text, length);
        } else if (og_attr_tensor(attr, i)) {
            hash = ogi_digest_number(hash, hash_tensor(hasher, og_attr_tensor(attr, i)));
        } else {
            hash = ogi_hash_type(ogi_digest_number(hash, i), og_attr_type(attr, i));
        }
    }
    return hash;
}

static uint64_t hash_content(struct ogi_hasher *hasher, const og_vertex *vertex)
{
    if (vertex->constant)
        return hash_tensor(hasher, vertex->constant);
    /* A sum, as the order of attributes means nothing. */
    uint64_t sum = 0;
    FOR_EACH (og_attr, attr, vertex->node ? vertex->node->attrs : NULL)
        sum += ogi_digest_text(ogi_hash_attr(hasher, attr), og_attr_name(attr));
    return sum;
}

static uint64_t hash_name(uint64_t hash, const char *domain, const char *name, const char *overload)
{
    hash = ogi_digest_text(hash, name);
    hash = *domain ? ogi_digest_text(hash, domain) : hash;
    return *overload ? ogi_digest_text(hash + 1, overload) : hash;
}

static uint64_t hash_kind(uint64_t seed, const og_vertex *vertex)
{
    const og_node *node = vertex->node;
    if (!node)
        return ogi_digest_number(seed, (uint64_t)vertex->kind);
    const char *op_type = og_node_op_type(node);
    return hash_name(seed, og_node_is(node, op_type) ? "" : og_node_domain(node), op_type,
                     og_node_overload(node));
}

static void label_scopes(uint64_t seed, const og_outline *outline, uint64_t *labels)
{
    labels[0] = seed;
    for (size_t s = 1; s < outline->scopes.count; s++) {
        const og_graph *graph = outline->scopes.items[s].graph;
        const struct ogi_element *attr = graph->element.parent;
        if (outline->scopes.items[s].owner == OG_NO_INDEX)
            labels[s] = hash_name(seed, og_function_domain(graph), og_graph_name(graph),
                                  og_function_overload(graph));
        else if (outline->scopes.items[s - 1].graph->element.parent == attr)
            labels[s] = ogi_digest_number(labels[s - 1], 1); /* The next of a list of graphs. */
        else
            labels[s] = ogi_digest_text(seed, og_attr_name((const og_attr *)attr));
    }
}

/* Shapes, axes and scalars recur all over a model. */
static bool is_one_of_a_kind(const og_tensor *tensor)
{
    return og_tensor_is_sparse(tensor) || og_tensor_count(tensor) > 8;
}

static uint64_t hash_exactly(const og_outline *outline, struct ogi_fingerprint *prints, uint32_t v)
{
    const og_vertex *vertex = &outline->vertices.items[v];
    uint64_t hash = ogi_digest_number(prints[v].rough.own, prints[v].content);
    /* The model's interface goes by name, any other by position. */
    if (vertex->declaration)
        return vertex->scope == 0 ? ogi_digest_text(hash, vertex->label)
                                  : ogi_digest_number(hash, vertex->position);
    for (uint32_t port = 0; port < vertex->edge_count; port++) {
        uint32_t source = og_outline_edge_into(outline, v, port)->source;
        if (source == OG_NO_INDEX || !outline->vertices.items[source].constant)
            continue;
        hash = ogi_digest_number(ogi_digest_number(hash, port), prints[source].content);
        prints[v].weighted |= is_one_of_a_kind(outline->vertices.items[source].constant);
    }
    return hash;
}

static uint32_t owner_of(const og_outline *outline, uint32_t vertex)
{
    return outline->scopes.items[outline->vertices.items[vertex].scope].owner;
}

/* Sources before readers and a subgraph before its owner; what a cycle holds up comes last. */
static og_status order_by_dependency(const og_outline *outline, uint32_t *order)
{
    uint32_t *waiting = ogi_calloc(outline->vertices.count, sizeof *waiting);
    if (!waiting)
        return OG_ERROR_MEMORY;
    uint32_t count = 0;
    for (uint32_t e = 0; e < outline->edges.count; e++)
        waiting[outline->edges.items[e].reader] += outline->edges.items[e].source != OG_NO_INDEX;
    for (uint32_t s = 0; s < outline->scopes.count; s++) {
        if (outline->scopes.items[s].owner != OG_NO_INDEX)
            waiting[outline->scopes.items[s].owner] +=
                outline->scopes.items[s].end - outline->scopes.items[s].first;
    }
    for (uint32_t v = 0; v < outline->vertices.count; v++) {
        if (waiting[v] == 0)
            order[count++] = v;
    }
    for (uint32_t next = 0; next < count; next++) {
        uint32_t v = order[next], owner = owner_of(outline, v);
        for (uint32_t e = outline->vertices.items[v].first_use; e != OG_NO_INDEX;
             e = outline->edges.items[e].next_use) {
            if (--waiting[outline->edges.items[e].reader] == 0)
                order[count++] = outline->edges.items[e].reader;
        }
        if (owner != OG_NO_INDEX && --waiting[owner] == 0)
            order[count++] = owner;
    }
    for (uint32_t v = 0; v < outline->vertices.count; v++) {
        if (waiting[v] != 0)
            order[count++] = v;
    }
    free(waiting);
    return OG_OK;
}

static struct ogi_diff_view *view_of(struct ogi_fingerprint *prints, uint32_t vertex, bool exact)
{
    return exact ? &prints[vertex].exact : &prints[vertex].rough;
}

static uint64_t hash_link(uint64_t hash, const og_edge *edge, uint32_t port)
{
    return ogi_digest_number(hash, (uint64_t)edge->source_port << 32 | port);
}

/* Until its turn comes, a vertex's field is the sum of what its neighbours have handed it. */
static void spread(const og_outline *outline, const uint64_t *labels, const uint32_t *order,
                   struct ogi_fingerprint *prints, bool exact)
{
    for (uint32_t i = 0; i < outline->vertices.count; i++) {
        uint32_t v = order[i], owner = owner_of(outline, v);
        struct ogi_diff_view *view = view_of(prints, v, exact);
        for (uint32_t port = 0; port < outline->vertices.items[v].edge_count; port++) {
            const og_edge *edge = og_outline_edge_into(outline, v, port);
            if (edge->source != OG_NO_INDEX)
                view->upstream +=
                    hash_link(view_of(prints, edge->source, exact)->upstream, edge, port);
        }
        view->upstream = ogi_digest_number(view->own, view->upstream);
        if (owner != OG_NO_INDEX)
            view_of(prints, owner, exact)->upstream +=
                ogi_digest_number(labels[outline->vertices.items[v].scope], view->upstream);
    }
    for (uint32_t i = (uint32_t)outline->vertices.count; i-- > 0;) {
        uint32_t v = order[i], owner = owner_of(outline, v);
        const og_vertex *vertex = &outline->vertices.items[v];
        struct ogi_diff_view *view = view_of(prints, v, exact);
        if (owner != OG_NO_INDEX)
            view->downstream +=
                ogi_digest_number(labels[vertex->scope], view_of(prints, owner, exact)->downstream);
        uint64_t own = vertex->kind == OG_VERTEX_OUTPUT ? prints[v].exact.own : view->own;
        view->downstream = ogi_digest_number(own, view->downstream);
        for (uint32_t port = 0; port < vertex->edge_count; port++) {
            const og_edge *edge = og_outline_edge_into(outline, v, port);
            if (edge->source != OG_NO_INDEX)
                view_of(prints, edge->source, exact)->downstream +=
                    hash_link(view->downstream, edge, port);
        }
    }
}

og_status ogi_take_fingerprints(struct ogi_hasher *hasher, const og_outline *outline,
                                struct ogi_fingerprint *prints, uint64_t *labels)
{
    label_scopes(hasher->seed, outline, labels);
    for (uint32_t v = 0; v < outline->vertices.count; v++) {
        prints[v].content = hash_content(hasher, &outline->vertices.items[v]);
        prints[v].rough.own = hash_kind(hasher->seed, &outline->vertices.items[v]);
        TRY(hasher->status);
        TRY(ogi_count_steps(outline->model, 1));
    }
    for (uint32_t v = 0; v < outline->vertices.count; v++)
        prints[v].exact.own = hash_exactly(outline, prints, v);

    uint32_t *order = ogi_calloc(outline->vertices.count, sizeof *order);
    og_status status = order ? order_by_dependency(outline, order) : OG_ERROR_MEMORY;
    if (status == OG_OK) {
        spread(outline, labels, order, prints, true);
        spread(outline, labels, order, prints, false);
    }
    free(order);
    return status;
}
