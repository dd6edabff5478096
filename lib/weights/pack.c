/* Small integers, put two to a byte and into padded rows as they are read. */
#include "weights/transform.h"

#include <string.h>

struct packing {
    struct ogi_transform transform;
    size_t per_byte;
    uint64_t row_length, row_bytes;
};

static void pack_nibbles(unsigned char *out, const unsigned char *in, size_t count)
{
    for (; count >= sizeof(uint64_t); count -= sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, in, sizeof word);
        word &= 0x0f0f0f0f0f0f0f0f;
        word = (word | word >> 4) & 0x00ff00ff00ff00ff;
        word = (word | word >> 8) & 0x0000ffff0000ffff;
        memcpy(out, &(uint32_t){(uint32_t)(word | word >> 16)}, sizeof(uint32_t));
        in += sizeof(uint64_t);
        out += sizeof(uint32_t);
    }
    for (size_t i = 0; i < count; i += 2)
        *out++ = (unsigned char)((in[i] & 15) | (i + 1 < count ? in[i + 1] << 4 : 0));
}

static og_status pack_rectangle(const struct ogi_transform *transform,
                                struct ogi_read_cursor *cursor, struct ogi_rectangle part,
                                char *out, size_t out_pitch)
{
    const struct packing *packing = (const struct packing *)transform;
    uint64_t first = part.column * packing->per_byte;
    uint64_t left = first < packing->row_length ? packing->row_length - first : 0;
    size_t wanted = part.columns * packing->per_byte, count = left < wanted ? (size_t)left : wanted;
    size_t filled = (count + packing->per_byte - 1) / packing->per_byte;
    for (size_t row = 0; filled < part.columns && row < part.rows; row++)
        memset(out + row * out_pitch + filled, 0, part.columns - filled);
    struct ogi_patch patch = {part.row * packing->row_length + first, count, part.rows,
                              packing->row_length, out_pitch};
    if (count == 0 || packing->per_byte == 1)
        return count ? ogi_read_source(transform, 0, cursor, &patch, out) : OG_OK;

    unsigned char *bytes = ogi_malloc(part.rows, count);
    og_status status =
        bytes ? ogi_read_source_packed(transform, 0, cursor, &patch, bytes) : OG_ERROR_MEMORY;
    for (size_t row = 0; status == OG_OK && row < part.rows; row++)
        pack_nibbles((unsigned char *)out + row * out_pitch, bytes + row * count, count);
    free(bytes);
    return status;
}

static og_status fill_packed(const struct ogi_transform *transform, struct ogi_read_cursor *cursor,
                             const struct ogi_patch *patch, char *out)
{
    return ogi_fill_rectangles(transform, cursor, patch, out,
                               ((const struct packing *)transform)->row_bytes, pack_rectangle);
}

og_status ogi_array_pack(struct ogi_array *result, const struct ogi_array *from, size_t bits,
                         uint64_t row_length, uint64_t row_bytes)
{
    static const struct ogi_transform_kind kind = {
        .fill = fill_packed, .block_elements = 2 * (size_t)OGI_BLOCK_ELEMENTS};
    if ((bits != 4 && bits != 8) || ogi_dtype_width(from->dtype) != 1 || !row_length ||
        from->count % row_length || row_bytes < (row_length * bits + 7) / 8)
        return ogi_no_result();
    struct packing *packing = ogi_transform_new(&kind, sizeof *packing, from, 1);
    if (!packing)
        return OG_ERROR_MEMORY;
    packing->per_byte = 8 / bits;
    packing->row_length = row_length;
    packing->row_bytes = row_bytes;
    struct ogi_tiling tiling = from->payload->tiling;
    if (tiling.pitch == row_length)
        packing->transform.payload.tiling =
            (struct ogi_tiling){row_bytes, tiling.rows, (uint32_t)((tiling.unit * bits + 7) / 8)};
    int64_t dims[] = {(int64_t)(from->count / row_length), (int64_t)row_bytes};
    return ogi_transform_finish(&packing->transform, result, OG_UINT8, dims, 2, false);
}
