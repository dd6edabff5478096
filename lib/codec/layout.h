/*
 * Deciding where a save puts each weight. A tensor that moves is edited to say so, within the
 * save's own edit, which is undone afterwards; so the encoder needs to know nothing of this.
 */
#ifndef OGI_CODEC_LAYOUT_H
#define OGI_CODEC_LAYOUT_H

#include "codec/data.h"
#include "codec/plan.h"

struct ogi_placed_tensor {
    og_tensor *tensor;
    struct ogi_payload *data; /* held */
    uint64_t offset;          /* in the file to be written */
    size_t rank;              /* among the others, as they were found */
};

/* A data file to be written. */
struct ogi_data_file {
    const struct ogi_file *original; /* if it is a copy of a whole file */
    VECTOR(struct ogi_placed_tensor) tensors;
    struct ogi_plan plan;
};

/* Set the first four and zero the rest. */
struct ogi_layout {
    og_model *model;
    const og_save_options *options;
    const char *folder; /* the target's real folder; NULL for memory or a stream */
    bool owns_data;     /* external data goes to a new file, with nothing else in it */

    VECTOR(struct ogi_data_file *) copies; /* each of a whole file, or of one tensor */
    struct ogi_data_file packed;           /* what is gathered from several places, if anything */
    VECTOR(const struct ogi_file *) kept;  /* the data files that stay as they are */
    struct ogi_plan model_plan;
};

/* Decide, and plan the model file and the data files. Their names are still to be chosen. */
og_status ogi_lay_out(struct ogi_layout *layout);
void ogi_layout_free(struct ogi_layout *layout);

/* Make the tensors of a data file refer to it by this name. The model must be planned anew. */
og_status ogi_name_data_file(struct ogi_data_file *file, const char *location);
og_status ogi_replan_model(struct ogi_layout *layout);

#endif
