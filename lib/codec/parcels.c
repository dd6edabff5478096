#include "codec/parcels.h"

#include "base/counts.h"
#include "weights/scan.h"

enum {
    /* A run ends at a multiple of this, since a file system writes whole pages quickest. */
    RUN_SIZE = 1 << 20,
    SHORTEST_CLONE = 64 << 10,
    LONGEST_CLONE = 256 << 20 /* a cancel waits for at most this much */
};

static bool is_tiled(const struct ogi_segment *segment)
{
    return !segment->file && segment->payload && segment->payload->tiling.pitch;
}

static size_t tile_size_for(const struct ogi_cutter *cutter, const struct ogi_payload *payload)
{
    uint64_t band = ogi_least(payload->tiling.pitch, cutter->tile_size) * payload->tiling.rows;
    return (size_t)ogi_least(band > RUN_SIZE ? band : RUN_SIZE, cutter->tile_size);
}

size_t ogi_largest_parcel(const struct ogi_cutter *cutter)
{
    size_t largest = RUN_SIZE;
    for (size_t i = 0; i < cutter->plan->segments.count; i++) {
        const struct ogi_segment *segment = &cutter->plan->segments.items[i];
        if (is_tiled(segment) && tile_size_for(cutter, segment->payload) > largest)
            largest = tile_size_for(cutter, segment->payload);
    }
    return (size_t)ogi_least(largest, cutter->plan->size);
}

static const struct ogi_segment *segment_at(const struct ogi_plan *plan,
                                            const struct ogi_plan_place *place)
{
    return place->segment < plan->segments.count ? &plan->segments.items[place->segment] : NULL;
}

/* By no more than is left of the segment. */
static void move_on(const struct ogi_plan *plan, struct ogi_plan_place *place, uint64_t size)
{
    const struct ogi_segment *segment = segment_at(plan, place);
    place->position += size;
    place->skip += size;
    if (place->skip < segment->length)
        return;
    place->own += !segment->file && !segment->payload ? (size_t)segment->length : 0;
    place->segment++;
    place->skip = 0;
}

/* What is left of the current segment: bytes that must be copied, then some that need not. */
struct remainder {
    uint64_t copied, shared;
};

static struct remainder remainder_of(const struct ogi_cutter *cutter)
{
    const struct ogi_plan_place *place = &cutter->place;
    const struct ogi_segment *range = segment_at(cutter->plan, place);
    uint64_t left = range->length - place->skip;
    if (!range->file || range->file->memory)
        return (struct remainder){left, 0};
    uint64_t shift = range->offset + place->skip - place->position;
    if (cutter->sharing.known && shift == 0 &&
        ogi_same_file(&range->file->info, cutter->sharing.known))
        return (struct remainder){0, left};
    if (!cutter->sharing.clones || shift % OGI_FILE_BLOCK || left < SHORTEST_CLONE)
        return (struct remainder){left, 0};
    uint64_t head = -place->position % OGI_FILE_BLOCK;
    return (struct remainder){head, (left - head) / OGI_FILE_BLOCK * OGI_FILE_BLOCK};
}

static bool next_tile(struct ogi_cutter *cutter, struct ogi_parcel *parcel)
{
    const struct ogi_payload *payload = segment_at(cutter->plan, &cutter->place)->payload;
    if (!ogi_next_tile(payload, tile_size_for(cutter, payload), cutter->in_order, &cutter->tile)) {
        cutter->tile = (struct ogi_patch){0};
        move_on(cutter->plan, &cutter->place, payload->size);
        return false;
    }
    *parcel = (struct ogi_parcel){OGI_PARCEL_TILE, cutter->place, cutter->tile};
    parcel->patch.start += cutter->place.position;
    return true;
}

bool ogi_next_parcel(struct ogi_cutter *cutter, struct ogi_parcel *parcel)
{
    const struct ogi_plan *plan = cutter->plan;
    struct ogi_plan_place *place = &cutter->place;
    while (segment_at(plan, place) && is_tiled(segment_at(plan, place)))
        if (next_tile(cutter, parcel))
            return true;
    if (!segment_at(plan, place))
        return false;
    *parcel = (struct ogi_parcel){OGI_PARCEL_RUN, *place, {.start = place->position, .rows = 1}};
    uint64_t end = place->position - place->position % RUN_SIZE + RUN_SIZE;
    while (place->position < end && segment_at(plan, place) && !is_tiled(segment_at(plan, place))) {
        struct remainder rest = remainder_of(cutter);
        if (rest.copied == 0 && rest.shared) {
            if (place->position == parcel->patch.start) {
                parcel->kind = OGI_PARCEL_SHARED;
                move_on(plan, place, ogi_least(rest.shared, LONGEST_CLONE));
            }
            break;
        }
        move_on(plan, place, ogi_least(rest.copied, end - place->position));
    }
    parcel->patch.length = (size_t)(place->position - parcel->patch.start);
    return true;
}

og_status ogi_pack_parcel(struct ogi_packer *packer, const struct ogi_plan *plan,
                          const struct ogi_parcel *parcel, char *bytes)
{
    struct ogi_plan_place place = parcel->place;
    if (parcel->kind == OGI_PARCEL_TILE) {
        struct ogi_patch tile = parcel->patch;
        tile.start -= place.position;
        return ogi_read_patch(segment_at(plan, &place)->payload, &packer->cursor, &tile, bytes);
    }
    for (size_t done = 0, size; done < parcel->patch.length; done += size) {
        const struct ogi_segment *segment = segment_at(plan, &place);
        size = (size_t)ogi_least(segment->length - place.skip, parcel->patch.length - done);
        if (segment->file)
            TRY(ogi_reader_copy(&packer->reader, segment->file, segment->offset + place.skip,
                                bytes + done, size));
        else if (segment->payload)
            TRY(ogi_read_payload(segment->payload, &packer->cursor, place.skip, bytes + done,
                                 size));
        else
            memcpy(bytes + done, plan->bytes.items + place.own + place.skip, size);
        move_on(plan, &place, size);
    }
    return OG_OK;
}
