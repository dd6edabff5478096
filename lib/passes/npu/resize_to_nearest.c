#include "rewrite/pass.h"

static og_status visit(struct ogi_run *run, og_node *node)
{
    const char *mode = og_node_get_string(node, "mode", "nearest");
    if (!ogi_is_one_of(mode, OP_TYPES("linear", "cubic", "area", "random")))
        return OG_OK;
    TRY(ogi_rewrite_begin(run, node));
    og_node_set_string(node, "mode", "nearest");
    if (ogi_node_opset(node) >= 11)
        og_node_set_string(node, "nearest_mode", "round_prefer_floor");
    /* Runtimes refuse these without interpolation. */
    og_node_remove_attr(node, "antialias");
    og_node_remove_attr(node, "exclude_outside");
    return ogi_rewrite_commit(run, "Resize went from %s to nearest", mode);
}

const struct og_pass ogi_pass_resize_to_nearest = {
    .name = "resize-to-nearest",
    .summary = "Make every Resize take the nearest element instead of interpolating",
    .flags = OG_PASS_CHANGES_RESULTS,
    .group = "npu",
    .op_types = OP_TYPES("Resize"),
    .visit_node = visit,
};
