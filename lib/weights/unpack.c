/* Integers of less than a byte, widened as they are read. */
#include "weights/transform.h"

#include <string.h>

enum {
    CHUNK = 4096
};

struct unpacking {
    struct ogi_transform transform;
    unsigned bits;
    bool is_signed;
};

static og_status fill_unpacked(const struct ogi_transform *transform,
                               struct ogi_read_cursor *cursor, const struct ogi_patch *patch,
                               char *out)
{
    if (patch->rows > 1)
        return ogi_fill_each_row(transform, cursor, patch, out);
    const struct unpacking *unpacking = (const struct unpacking *)transform;
    uint64_t first = patch->start;
    size_t count = patch->length;
    const unsigned bits = unpacking->bits, mask = (1U << bits) - 1;
    const unsigned sign = unpacking->is_signed ? 1U << (bits - 1) : 0;
    unsigned char packed[CHUNK + 1];
    while (count) {
        size_t length = count < CHUNK * 8 / bits ? count : CHUNK * 8 / bits;
        size_t bit = (size_t)(first * bits % 8);
        TRY(ogi_read_payload(transform->sources[0].payload, cursor, first * bits / 8, packed,
                             (bit + length * bits + 7) / 8));
        for (size_t i = 0; i < length; i++, bit += bits)
            *out++ = (char)(((packed[bit / 8] >> bit % 8 & mask) ^ sign) - sign);
        first += length;
        count -= length;
    }
    return OG_OK;
}

og_status ogi_array_unpack(struct ogi_array *result, const struct ogi_array *from, size_t bits)
{
    bool holds_several = from->dtype == OG_UINT8 && from->rank;
    if ((bits != 2 && bits != 4) || !ogi_dtype_is_integer(from->dtype) ||
        (holds_several ? from->dims[from->rank - 1] > INT64_MAX / 8
                       : og_dtype_bits(from->dtype) != bits))
        return ogi_no_result();
    int64_t dims[OGI_MAX_RANK];
    memcpy(dims, from->dims, sizeof dims);
    if (holds_several)
        dims[from->rank - 1] *= (int64_t)(8 / bits);
    static const struct ogi_transform_kind kind = {.fill = fill_unpacked};
    struct unpacking *unpacking = ogi_transform_new(&kind, sizeof *unpacking, from, 1);
    if (!unpacking)
        return OG_ERROR_MEMORY;
    unpacking->bits = (unsigned)bits;
    unpacking->is_signed = from->dtype == OG_INT4 || from->dtype == OG_INT2;
    return ogi_transform_finish(&unpacking->transform, result,
                                unpacking->is_signed ? OG_INT8 : OG_UINT8, dims, from->rank, false);
}
