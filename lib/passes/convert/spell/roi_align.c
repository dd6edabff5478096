/*
 * RoiAlign by half pixels, in terms of the older one, which widens every box to a whole pixel.
 * Shifting the boxes would be wrong for thin ones. So each bin, or each sample if their number is
 * fixed, becomes a box of its own, and one that is thinner than a pixel is widened about its
 * centre.
 */
#include "passes/convert/spell/spell.h"

enum {
    LONGEST_SIDE = 1 << 10
};

/* Label "cell" as the column and the row of each cell. */
static void list_cells(struct ogi_site *site, int64_t rows, int64_t columns)
{
    BIND_LIST("columns", columns);
    BIND_LIST("cells", rows * columns);
    ogi_spell_count(site, "cell", "cells");
    ogi_spell_stand_up(site, "cell", 1);
    BUILD("row:Div(@cell, @columns);"
          "Concat[axis=1](Sub(@cell, Mul(@row, @columns)), @row) -> cell:Cast[to=@x.#type]");
}

static void align_by_cells(struct ogi_site *site)
{
    int64_t height = ogi_spell_int(site, "output_height", 1);
    int64_t width = ogi_spell_int(site, "output_width", 1);
    int64_t samples = ogi_spell_int(site, "sampling_ratio", 0), split = samples > 0 ? samples : 1;
    if (height < 1 || width < 1 || height > LONGEST_SIDE / split || width > LONGEST_SIDE / split) {
        REFUSE("its output is empty or very large");
        return;
    }
    og_dtype dtype = ogi_spell_widen(site, "x");
    ogi_spell_widen(site, "boxes");
    list_cells(site, height * split, width * split);
    BIND_LIST("counts", width * split, height * split);
    BUILD("Mul(@boxes, @n.spatial_scale) -> Sub(0.5) -> boxes:Unsqueeze([1]);"
          "start:Slice(@boxes, [0], [2], [2]);"
          "Slice(@boxes, [2], [4], [2]) -> Sub(@start) -> size:Div(@counts);"
          "low:Add(@start, Mul(@cell, @size)); point:Add(@low, Mul(Sub(@size, 1.0), 0.5))");
    BUILD(samples > 0 ? "boxes:Concat[axis=2](@point, @point)"
                      : "wide:Greater(@size, 1.0);"
                        "boxes:Concat[axis=2](Where(@wide, @low, @point),"
                        "                     Where(@wide, Add(@low, @size), @point))");
    BIND_LIST("bins", -1, height, split, width, split);
    ogi_spell_size(site, "depth", "x", 1);
    BUILD(
        "Unsqueeze(@images, [1]) -> Expand(Concat[axis=0]([1], @cells)) -> images:Reshape([-1]);"
        "RoiAlign[mode=@n, coordinate_transformation_mode='output_half_pixel']"
        "    (@x, Reshape(@boxes, [-1, 4]), @images) -> y:Reshape(Concat[axis=0](@bins, @depth))");
    BUILD(ogi_spell_text_is(site, "mode", "avg", "avg")
              ? "y:ReduceMean[axes=[2, 4], keepdims=0](@y)"
              : "y:ReduceMax[axes=[2, 4], keepdims=0](@y)");
    BUILD("y:Transpose[perm=[0, 3, 1, 2]](@y)");
    /* A box without area then has no samples. */
    if (samples <= 0)
        BUILD("ReduceMin[axes=[2]](@size) -> Unsqueeze([3]) -> Greater(0.0) -> y:Where(@y, 0.0)");
    ogi_spell_cast(site, "y", dtype);
}

const struct ogi_rule ogi_spell_roi_align[] = {
    {"n:RoiAlign[#opset>=16, coordinate_transformation_mode='half_pixel'|none]"
     "(x:_, boxes:_, images:_)",
     "@y", SPELLED, .rewrite = align_by_cells},
    {0},
};
