/* Arrays whose elements are those of another, in another arrangement. */
#ifndef OGI_WEIGHTS_VIEW_H
#define OGI_WEIGHTS_VIEW_H

#include "weights/transform.h"

enum {
    OGI_CHEAP_GAP = 256 /* so many bytes are rather read in vain than skipped by a further call */
};

/* Element (i, j, ...) is element `first` + i * strides[0] + j * strides[1] + ... of the source. */
struct ogi_lattice {
    int64_t first;
    size_t rank;
    int64_t dims[OGI_MAX_RANK + 1];
    int64_t strides[OGI_MAX_RANK + 1];
};

/* Axes that can be walked as one are merged, and there is at least one. */
struct ogi_lattice_view {
    struct ogi_transform transform;
    struct ogi_lattice lattice;
};

extern const struct ogi_transform_kind ogi_lattice_view_kind;

/* How many elements apart in the result the neighbours along each axis are. */
void ogi_lattice_steps(const struct ogi_lattice *lattice, int64_t *steps);
/* Make two axes of one; the inner one gets `length` places, which must divide it. */
void ogi_lattice_split(struct ogi_lattice *lattice, size_t axis, int64_t length);

#endif
