#include "analysis/diff.h"

#include "base/system.h"

static uint32_t *no_partners(size_t count)
{
    uint32_t *partners = ogi_malloc(count, sizeof *partners);
    for (size_t i = 0; partners && i < count; i++)
        partners[i] = OG_NO_INDEX;
    return partners;
}

static og_status make_side(og_diff *diff, struct ogi_diff_side *side, og_model *model)
{
    const og_outline *outline = side->outline = og_model_outline(model);
    if (!outline)
        return ogi_last_failure();
    side->prints = ogi_calloc(outline->vertices.count, sizeof *side->prints);
    side->scope_labels = ogi_calloc(outline->scopes.count, sizeof *side->scope_labels);
    side->partners = no_partners(outline->vertices.count);
    side->scope_partners = no_partners(outline->scopes.count);
    if (!side->prints || !side->scope_labels || !side->partners || !side->scope_partners)
        return OG_ERROR_MEMORY;
    return ogi_take_fingerprints(&diff->hasher, outline, side->prints, side->scope_labels);
}

static og_status compare(og_diff *diff, og_model *before, og_model *after)
{
    diff->hasher = (struct ogi_hasher){ogi_random(), OG_OK, ogi_malloc(OGI_HASHER_CHUNK, 1)};
    if (!diff->hasher.chunk)
        return OG_ERROR_MEMORY;
    TRY(make_side(diff, &diff->sides[OG_BEFORE], before));
    TRY(make_side(diff, &diff->sides[OG_AFTER], after));
    TRY(ogi_pair_sides(&diff->sides[OG_BEFORE], &diff->sides[OG_AFTER]));
    return ogi_list_changes(diff);
}

og_diff *og_model_diff(og_model *before, og_model *after)
{
    if (ogi_require(before && after, "a model") != OG_OK)
        return NULL;
    og_diff *diff = ogi_calloc(1, sizeof *diff);
    if (!diff)
        return NULL;
    og_status status = compare(diff, before, after);
    free(diff->hasher.chunk);
    free(diff->sides[OG_BEFORE].prints);
    free(diff->sides[OG_AFTER].prints);
    if (status == OG_OK)
        return diff;
    og_diff_free(diff);
    return NULL;
}

void og_diff_free(og_diff *diff)
{
    if (!diff)
        return;
    for (size_t i = 0; i < COUNT_OF(diff->sides); i++) {
        og_outline_free(diff->sides[i].outline);
        free(diff->sides[i].scope_labels);
        free(diff->sides[i].partners);
        free(diff->sides[i].scope_partners);
    }
    free(diff->changes.items);
    free(diff->details.items);
    free(diff);
}

const og_change *og_diff_change(const og_diff *diff, size_t index)
{
    return diff && index < diff->changes.count ? &diff->changes.items[index].change : NULL;
}

const og_detail *og_diff_detail(const og_diff *diff, size_t change, size_t index)
{
    const og_change *found = og_diff_change(diff, change);
    if (!found || index >= found->detail_count)
        return NULL;
    return &diff->details.items[diff->changes.items[change].first_detail + index];
}

const og_outline *og_diff_outline(const og_diff *diff, og_side side)
{
    return diff && (side == OG_BEFORE || side == OG_AFTER) ? diff->sides[side].outline : NULL;
}

uint32_t og_diff_pair_vertex(const og_diff *diff, og_side side, uint32_t vertex)
{
    bool exists = og_outline_vertex(og_diff_outline(diff, side), vertex);
    return exists ? diff->sides[side].partners[vertex] : OG_NO_INDEX;
}

uint32_t og_diff_pair_scope(const og_diff *diff, og_side side, uint32_t scope)
{
    bool exists = og_outline_scope(og_diff_outline(diff, side), scope);
    return exists ? diff->sides[side].scope_partners[scope] : OG_NO_INDEX;
}

static const char *pair_through_readers(const struct ogi_diff_side *here, const og_outline *there,
                                        const og_edge *origin)
{
    const og_outline *outline = here->outline;
    for (uint32_t e = outline->vertices.items[origin->source].first_use; e != OG_NO_INDEX;
         e = outline->edges.items[e].next_use) {
        const og_edge *use = &outline->edges.items[e];
        uint32_t port = e - outline->vertices.items[use->reader].first_edge;
        const og_edge *twin = og_outline_edge_into(there, here->partners[use->reader], port);
        if (use->source_port == origin->source_port && twin && twin->source != OG_NO_INDEX)
            return twin->value;
    }
    return NULL;
}

const char *og_diff_pair_value(const og_diff *diff, const og_graph *graph, const char *value)
{
    if (!diff || !graph || !value)
        return NULL;
    og_side side = graph->model == diff->sides[OG_BEFORE].outline->model ? OG_BEFORE : OG_AFTER;
    const struct ogi_diff_side *here = &diff->sides[side];
    const og_outline *there = diff->sides[1 - side].outline;
    og_edge origin = {.value = value, .source = OG_NO_INDEX};
    ogi_outline_resolve(here->outline, graph, &origin);
    if (origin.source == OG_NO_INDEX)
        return NULL;
    const og_vertex *partner = og_outline_vertex(there, here->partners[origin.source]);
    const char *name = partner ? ogi_vertex_output(partner, origin.source_port) : NULL;
    return name && *name ? name : pair_through_readers(here, there, &origin);
}
