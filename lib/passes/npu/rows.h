/* The layout in which all axes of a fixed shape but the last are one. */
#ifndef OGI_PASSES_NPU_ROWS_H
#define OGI_PASSES_NPU_ROWS_H

#include "passes/npu/layout.h"

extern const struct ogi_axis_layout ogi_rows;

/* Offer it nodes in order: one that reads rows, and works row by row, then gives rows too. */
og_status ogi_keep_rows(struct ogi_run *run, og_node *node);

#endif
