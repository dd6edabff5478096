/* A plan, cut into parcels that can be made and written in any order, each by one thread. */
#ifndef OGI_CODEC_PARCELS_H
#define OGI_CODEC_PARCELS_H

#include "codec/plan.h"

struct ogi_plan_place {
    uint64_t position; /* in the output */
    size_t segment;
    uint64_t skip; /* of that segment's bytes */
    size_t own;    /* where the next segment of the plan's own bytes starts among them */
};

struct ogi_parcel {
    enum {
        OGI_PARCEL_RUN,
        OGI_PARCEL_TILE,  /* of a payload that has a tiling */
        OGI_PARCEL_SHARED /* a range of a file that need not be copied */
    } kind;
    struct ogi_plan_place place;
    struct ogi_patch patch; /* in the output */
};

/* Set the first four members, and zero the rest. */
struct ogi_cutter {
    const struct ogi_plan *plan;
    size_t tile_size;
    bool in_order;
    struct ogi_sharing {
        bool clones;                       /* ranges that keep their place within a block */
        const struct ogi_file_info *known; /* ranges of this file that keep their place in it */
    } sharing;

    struct ogi_plan_place place;
    struct ogi_patch tile;
};

/* The most bytes of any parcel but a shared one. */
size_t ogi_largest_parcel(const struct ogi_cutter *cutter);
/* False after the last. */
bool ogi_next_parcel(struct ogi_cutter *cutter, struct ogi_parcel *parcel);

/* What one thread needs to make parcels. Zero it to start, and free its reader. */
struct ogi_packer {
    struct ogi_reader reader;
    struct ogi_read_cursor cursor;
};

/* The parcel's bytes, with its rows end to end. */
og_status ogi_pack_parcel(struct ogi_packer *packer, const struct ogi_plan *plan,
                          const struct ogi_parcel *parcel, char *bytes);

#endif
