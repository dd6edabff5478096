#include "compare/fingerprint.h"

#include "support/describe.h"
#include "support/fail.h"
#include "support/table.h"
#include "support/text.h"
#include "support/walk.h"

#include <stdlib.h>

static uint64_t hash_tensor(const og_tensor *tensor)
{
    uint64_t hash = hash_bytes((uint64_t)og_tensor_dtype(tensor), og_tensor_dims(tensor),
                               og_tensor_rank(tensor) * sizeof(int64_t));
    if (og_tensor_is_sparse(tensor)) {
        hash = hash_number(hash, hash_tensor(og_tensor_sparse_values(tensor)));
        return hash_number(hash, hash_tensor(og_tensor_sparse_indices(tensor)));
    }
    for (size_t i = 0; og_tensor_dtype(tensor) == OG_STRING && i < og_tensor_count(tensor); i++) {
        size_t length;
        const char *text = og_tensor_string(tensor, i, &length);
        if (text == NULL)
            fail("cannot read string %zu of tensor '%s'", i, og_tensor_name(tensor));
        hash = hash_bytes(hash, text, length);
    }

    static unsigned char chunk[256 * 1024];
    for (uint64_t offset = 0; offset < og_tensor_size(tensor); offset += sizeof chunk) {
        uint64_t left = og_tensor_size(tensor) - offset;
        size_t size = left < sizeof chunk ? (size_t)left : sizeof chunk;
        require_ok(og_tensor_read(tensor, offset, chunk, size));
        hash = hash_bytes(hash, chunk, size);
    }
    return hash;
}

static uint64_t hash_attr_item(uint64_t hash, const og_attr *attr, size_t index)
{
    size_t length;
    const char *text = og_attr_string(attr, index, &length);
    if (text != NULL)
        return hash_bytes(hash, text, length);
    if (og_attr_tensor(attr, index) != NULL)
        return hash_number(hash, hash_tensor(og_attr_tensor(attr, index)));
    if (og_attr_type(attr, index) != NULL) {
        char *type = type_text(og_attr_type(attr, index));
        hash = hash_text(hash, type);
        free(type);
    }
    return hash;
}

uint64_t hash_attr(const og_attr *attr)
{
    size_t count = og_attr_count(attr);
    uint64_t hash = hash_text((uint64_t)og_attr_get_kind(attr), og_attr_reference(attr));
    if (og_attr_ints(attr, NULL) != NULL)
        return hash_bytes(hash, og_attr_ints(attr, NULL), count * sizeof(int64_t));
    if (og_attr_floats(attr, NULL) != NULL)
        return hash_bytes(hash, og_attr_floats(attr, NULL), count * sizeof(float));
    for (size_t i = 0; i < count; i++)
        hash = hash_attr_item(hash, attr, i);
    return hash_number(hash, count);
}

static uint64_t hash_content(const struct vertex *vertex)
{
    if (vertex->constant != NULL)
        return hash_tensor(vertex->constant);
    /* A sum, as the order of attributes means nothing. */
    uint64_t sum = 0;
    og_attr *attr;
    FOR_EACH_ATTR (attr, vertex->node)
        sum += hash_text(hash_attr(attr), og_attr_name(attr));
    return sum;
}

static uint64_t hash_exactly(const struct outline *outline, struct fingerprint *prints, uint32_t v)
{
    const struct vertex *vertex = &outline->vertices[v];
    uint64_t hash = hash_number(prints[v].rough.own, prints[v].content);
    /* The model's interface goes by name, any other by position. */
    if (vertex->declaration != NULL)
        return vertex->scope == 0 ? hash_text(hash, vertex_label(vertex))
                                  : hash_number(hash, vertex->position);
    for (uint32_t port = 0; port < vertex->edge_count; port++) {
        uint32_t source = edge_into(outline, v, port)->source;
        if (source == NONE || outline->vertices[source].constant == NULL)
            continue;
        hash = hash_number(hash_number(hash, port), prints[source].content);
        prints[v].weighted |= !is_small_tensor(outline->vertices[source].constant);
    }
    return hash;
}

static uint32_t owner_of(const struct outline *outline, uint32_t vertex)
{
    return outline->scopes[outline->vertices[vertex].scope].owner;
}

/* Sources before readers and a subgraph before its owner; what a cycle holds up comes last. */
static uint32_t *dependency_order(const struct outline *outline)
{
    uint32_t *waiting = allocate(outline->vertex_count, sizeof *waiting);
    uint32_t *order = allocate(outline->vertex_count, sizeof *order);
    uint32_t count = 0;
    for (uint32_t e = 0; e < outline->edge_count; e++)
        waiting[outline->edges[e].reader] += outline->edges[e].source != NONE;
    for (uint32_t s = 0; s < outline->scope_count; s++) {
        if (outline->scopes[s].owner != NONE)
            waiting[outline->scopes[s].owner] += outline->scopes[s].end - outline->scopes[s].first;
    }
    for (uint32_t v = 0; v < outline->vertex_count; v++) {
        if (waiting[v] == 0)
            order[count++] = v;
    }
    for (uint32_t next = 0; next < count; next++) {
        uint32_t v = order[next], owner = owner_of(outline, v);
        for (uint32_t e = outline->vertices[v].first_use; e != NONE;
             e = outline->edges[e].next_use) {
            if (--waiting[outline->edges[e].reader] == 0)
                order[count++] = outline->edges[e].reader;
        }
        if (owner != NONE && --waiting[owner] == 0)
            order[count++] = owner;
    }
    for (uint32_t v = 0; v < outline->vertex_count; v++) {
        if (waiting[v] != 0)
            order[count++] = v;
    }
    free(waiting);
    return order;
}

static struct view *view_of(struct fingerprint *prints, uint32_t vertex, bool exact)
{
    return exact ? &prints[vertex].exact : &prints[vertex].rough;
}

static uint64_t hash_link(uint64_t hash, const struct edge *edge, uint32_t port)
{
    return hash_number(hash, (uint64_t)edge->source_port << 32 | port);
}

/* Until its turn comes, a vertex's field is the sum of what its neighbours have handed it. */
static void spread(const struct outline *outline, const uint32_t *order, struct fingerprint *prints,
                   bool exact)
{
    for (uint32_t i = 0; i < outline->vertex_count; i++) {
        uint32_t v = order[i], owner = owner_of(outline, v);
        struct view *view = view_of(prints, v, exact);
        for (uint32_t port = 0; port < outline->vertices[v].edge_count; port++) {
            const struct edge *edge = edge_into(outline, v, port);
            if (edge->source != NONE)
                view->upstream +=
                    hash_link(view_of(prints, edge->source, exact)->upstream, edge, port);
        }
        view->upstream = hash_number(view->own, view->upstream);
        if (owner != NONE)
            view_of(prints, owner, exact)->upstream +=
                hash_number(outline->scopes[outline->vertices[v].scope].label, view->upstream);
    }
    for (uint32_t i = outline->vertex_count; i-- > 0;) {
        uint32_t v = order[i], owner = owner_of(outline, v);
        const struct vertex *vertex = &outline->vertices[v];
        struct view *view = view_of(prints, v, exact);
        if (owner != NONE)
            view->downstream += hash_number(outline->scopes[vertex->scope].label,
                                            view_of(prints, owner, exact)->downstream);
        uint64_t own = vertex->kind == VERTEX_OUTPUT ? prints[v].exact.own : view->own;
        view->downstream = hash_number(own, view->downstream);
        for (uint32_t port = 0; port < vertex->edge_count; port++) {
            const struct edge *edge = edge_into(outline, v, port);
            if (edge->source != NONE)
                view_of(prints, edge->source, exact)->downstream +=
                    hash_link(view->downstream, edge, port);
        }
    }
}

struct fingerprint *take_fingerprints(const struct outline *outline)
{
    struct fingerprint *prints = allocate(outline->vertex_count, sizeof *prints);
    for (uint32_t v = 0; v < outline->vertex_count; v++) {
        const struct vertex *vertex = &outline->vertices[v];
        prints[v].content = hash_content(vertex);
        prints[v].rough.own =
            vertex->node != NULL ? hash_operator(vertex->node) : hash_number(0, vertex->kind);
    }
    for (uint32_t v = 0; v < outline->vertex_count; v++)
        prints[v].exact.own = hash_exactly(outline, prints, v);

    uint32_t *order = dependency_order(outline);
    spread(outline, order, prints, true);
    spread(outline, order, prints, false);
    free(order);
    return prints;
}
