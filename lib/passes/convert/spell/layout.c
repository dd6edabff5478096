/* Operators that move blocks of an image. */
#include "passes/convert/spell/spell.h"

enum {
    LARGEST_BLOCK = 1 << 10
};

static void bind_block(struct ogi_site *site)
{
    int64_t block = ogi_spell_int(site, "blocksize", 0);
    if (block <= 0 || block > LARGEST_BLOCK) {
        REFUSE("its blocks are of size %lld", (long long)block);
        return;
    }
    BIND_LIST("block", block);
    BIND_LIST("area", block * block);
    ogi_spell_size(site, "depth", "x", 1);
    ogi_spell_size(site, "height", "x", 2);
    ogi_spell_size(site, "width", "x", 3);
}

static void depth_to_space(struct ogi_site *site)
{
    bind_block(site);
    BUILD("depth:Div(@depth, @area)");
    if (ogi_spell_text_is(site, "mode", "DCR", "DCR"))
        BUILD("Reshape(@x, Concat[axis=0]([0], @block, @block, @depth, @height, @width))"
              " -> y:Transpose[perm=[0, 3, 4, 1, 5, 2]]");
    else
        BUILD("Reshape(@x, Concat[axis=0]([0], @depth, @block, @block, @height, @width))"
              " -> y:Transpose[perm=[0, 1, 4, 2, 5, 3]]");
    BUILD("y:Reshape(@y, Concat[axis=0]([0, 0], Mul(@height, @block), Mul(@width, @block)))");
}

static void space_to_depth(struct ogi_site *site)
{
    bind_block(site);
    BUILD("height:Div(@height, @block); width:Div(@width, @block);"
          "y:Reshape(@x, Concat[axis=0]([0, 0], @height, @block, @width, @block))");
    BUILD(ogi_spell_text_is(site, "mode", "DCR", "DCR")
              ? "y:Transpose[perm=[0, 3, 5, 1, 2, 4]](@y)"
              : "y:Transpose[perm=[0, 1, 3, 5, 2, 4]](@y)");
    BUILD("y:Reshape(@y, Concat[axis=0]([0], Mul(@depth, @area), @height, @width))");
}

static bool is_modest(int64_t number, int64_t least)
{
    return number >= least && number <= INT32_MAX;
}

/*
 * A transposed convolution whose kernels each have a single 1 adds every block into its place. It
 * gives the image with its padding, and with room for what the last stride leaves over.
 */
static void columns_to_image(struct ogi_site *site)
{
    struct ogi_ints block;
    if (!ogi_spell_constant(site, "block", &block))
        return;
    int64_t area = 1, strides[OGI_MAX_FOLLOWED], rest[OGI_MAX_FOLLOWED];
    int64_t fronts[OGI_MAX_FOLLOWED], slack[OGI_MAX_FOLLOWED];
    for (size_t i = 0; i < block.count; i++) {
        int64_t dilation = ogi_spell_item(site, "dilations", i, 1);
        int64_t back = ogi_spell_item(site, "pads", block.count + i, 0);
        strides[i] = ogi_spell_item(site, "strides", i, 1);
        fronts[i] = ogi_spell_item(site, "pads", i, 0);
        if (!is_modest(strides[i], 1) || !is_modest(dilation, 1) || !is_modest(fronts[i], 0) ||
            !is_modest(back, 0) || !is_modest(block.at[i], 1) ||
            (area *= block.at[i]) > LARGEST_BLOCK) {
            REFUSE("its blocks are too large, or do not fit its image");
            return;
        }
        rest[i] = strides[i] - 1;
        slack[i] = fronts[i] + back - dilation * (block.at[i] - 1) + rest[i];
    }
    BIND_INTS("strides", strides, block.count);
    BIND_INTS("rest", rest, block.count);
    BIND_INTS("fronts", fronts, block.count);
    BIND_INTS("slack", slack, block.count);
    BIND_LIST("area", area);
    ogi_spell_bind_span(site, "axes", 2, 2 + (int64_t)block.count);
    ogi_spell_count(site, "place", "area");
    ogi_spell_size(site, "batch", "x", 0);
    ogi_spell_size(site, "depth", "x", 1);
    BUILD("Equal(Unsqueeze(@place, [1]), @place) -> Cast[to=@x.#type]"
          " -> kernels:Reshape(Concat[axis=0](@area, [1], @block));"
          "Reshape(@x, Concat[axis=0]([-1], @area, Div(Add(@image, @slack), @strides)))"
          " -> ConvTranspose[@n, pads=none, output_padding=@rest](@kernels)"
          " -> Slice(@fronts, Add(@image, @fronts), @axes)"
          " -> y:Reshape(Concat[axis=0](@batch, Div(@depth, @area), @image))");
}

const struct ogi_rule ogi_spell_layout[] = {
    {"DepthToSpace(x:_)", "@y", SPELLED, .rewrite = depth_to_space},
    {"SpaceToDepth(x:_)", "@y", SPELLED, .rewrite = space_to_depth},
    {"n:Col2Im(x:_, image:_, block:_)", "@y", SPELLED, ogi_spell_is_float, columns_to_image},
    {0},
};
