/* Reading the array that numpy.save() wrote. */
#ifndef SUPPORT_NPY_H
#define SUPPORT_NPY_H

#include <onnxgraph/onnxgraph.h>

enum {
    MOST_AXES = 64
};

/** The data is in the layout of og_tensor_set(). */
struct array {
    og_dtype dtype;
    size_t rank;
    int64_t dims[MOST_AXES];
    void *data; /**< To free(). */
    size_t size;
};

/** @return The numbers or bools of a .npy file, in any byte and axis order. Or it fails. */
struct array read_npy(const char *path);

#endif
