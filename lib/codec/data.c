#include "codec/data.h"

#include "codec/decode.h"
#include "codec/fields.h"

#include <inttypes.h>

static og_status check_extent(const struct ogi_range *range)
{
    const struct ogi_file *file = range->file;
    if (file->problem)
        return ogi_fail(OG_ERROR_IO, "%s", file->problem);
    if (range->offset > file->size || range->payload.size > file->size - range->offset)
        return ogi_fail(OG_ERROR_FORMAT,
                        "data file %s is too short: it ends at byte %" PRIu64
                        ", before the %" PRIu64 " bytes at offset %" PRIu64,
                        file->name, file->size, range->payload.size, range->offset);
    return OG_OK;
}

static og_status check_range(const struct ogi_payload *payload)
{
    const struct ogi_range *range = (const struct ogi_range *)payload;
    char nothing;
    TRY(check_extent(range));
    return ogi_file_read(range->file, 0, &nothing, 0);
}

static og_status read_range(const struct ogi_payload *payload, struct ogi_read_cursor *cursor,
                            uint64_t offset, void *buffer, size_t size)
{
    (void)cursor;
    const struct ogi_range *range = (const struct ogi_range *)payload;
    TRY(check_extent(range));
    return ogi_file_read(range->file, range->offset + offset, buffer, size);
}

static og_status read_range_patch(const struct ogi_payload *payload, struct ogi_read_cursor *cursor,
                                  const struct ogi_patch *patch, char *out)
{
    (void)cursor;
    const struct ogi_range *range = (const struct ogi_range *)payload;
    TRY(check_extent(range));
    struct ogi_patch in_file = *patch;
    in_file.start += range->offset;
    return ogi_file_read_patch(range->file, &in_file, out);
}

static void destroy_range(struct ogi_payload *payload)
{
    ogi_file_release(((struct ogi_range *)payload)->file);
    free(payload);
}

static const char *location_of(const struct ogi_payload *payload)
{
    return ((const struct ogi_range *)payload)->file->location;
}

static bool range_needs_file(const struct ogi_payload *payload, const struct ogi_file_info *info)
{
    return ogi_file_is(((const struct ogi_range *)payload)->file, info);
}

static const struct ogi_payload_methods INLINE_METHODS = {
    read_range, check_range, destroy_range, NULL, read_range_patch, range_needs_file};
static const struct ogi_payload_methods EXTERNAL_METHODS = {
    read_range, check_range, destroy_range, location_of, read_range_patch, range_needs_file};

struct ogi_payload *ogi_range_new(struct ogi_file *file, uint64_t offset, uint64_t size,
                                  bool is_external)
{
    struct ogi_range *range = ogi_malloc(1, sizeof *range);
    if (!range)
        return NULL;
    *range = (struct ogi_range){{is_external ? &EXTERNAL_METHODS : &INLINE_METHODS, 1, size,
                                 .is_missing = file->problem != NULL},
                                ogi_file_retain(file),
                                offset};
    return &range->payload;
}

const struct ogi_range *ogi_as_external(const struct ogi_payload *payload)
{
    return payload && payload->methods == &EXTERNAL_METHODS ? (const struct ogi_range *)payload
                                                            : NULL;
}

const struct ogi_range *ogi_as_range(const struct ogi_payload *payload)
{
    return payload->methods == &INLINE_METHODS ? (const struct ogi_range *)payload
                                               : ogi_as_external(payload);
}

uint32_t ogi_typed_field(og_dtype dtype)
{
    switch (dtype) {
    case OG_FLOAT:
    case OG_COMPLEX64:
        return FIXED32(TENSOR_PROTO_FLOAT_DATA);
    case OG_DOUBLE:
    case OG_COMPLEX128:
        return FIXED64(TENSOR_PROTO_DOUBLE_DATA);
    case OG_INT64:
        return VARINT(TENSOR_PROTO_INT64_DATA);
    case OG_UINT32:
    case OG_UINT64:
        return VARINT(TENSOR_PROTO_UINT64_DATA);
    default:
        return VARINT(TENSOR_PROTO_INT32_DATA);
    }
}

/* The next read may start inside an entry, or up to eight of them back, so the cursor trails. */
enum {
    CURSOR_LAG = 8 * sizeof(uint64_t)
};

/* Data in a typed field, converted to the raw layout as it is read. */
struct typed_data {
    struct ogi_range range; /* for its file */
    struct ogi_origin origin;
    uint32_t key;
    unsigned entry_bits;
    uint64_t entry_count;
};

static og_status wrong_count(uint64_t found, uint64_t needed)
{
    return ogi_fail(OG_ERROR_FORMAT, "it holds %" PRIu64 " values, but its shape needs %" PRIu64,
                    found, needed);
}

static og_status check_typed(const struct ogi_payload *payload)
{
    const struct typed_data *typed = (const struct typed_data *)payload;
    struct ogi_reader reader = {0};
    struct ogi_wire wire = ogi_wire_open(&reader, typed->range.file, &typed->origin);
    uint32_t count = 0;
    for (struct ogi_field field; ogi_wire_next(&wire, &field);)
        if (field.key == typed->key || field.key == BYTES(typed->key >> 3))
            (void)ogi_count_numbers(&wire, &field, typed->key, &count);
    ogi_reader_free(&reader);
    TRY(reader.status);
    return count == typed->entry_count ? OG_OK : wrong_count(count, typed->entry_count);
}

/* Varints have no fixed size, so without the cursor a read in chunks would be quadratic. */
static uint64_t resume(const struct typed_data *typed, const struct ogi_read_cursor *cursor,
                       uint64_t offset, struct ogi_numbers *numbers)
{
    if (!cursor || cursor->source_id != typed->range.file->id || cursor->next_byte > offset ||
        cursor->origin.offset != typed->origin.offset ||
        cursor->origin.is_split != typed->origin.is_split)
        return 0;
    numbers->message.position = cursor->place[0];
    numbers->message.end = cursor->place[1];
    numbers->message.next_piece = cursor->place[2];
    numbers->packed_at = cursor->place[3];
    numbers->packed_end = cursor->place[4];
    return cursor->next_byte;
}

/* Decodes from byte `*at` until it reaches `end`, and stores what falls within the buffer. */
static og_status convert(const struct typed_data *typed, struct ogi_numbers *numbers, uint64_t *at,
                         uint64_t end, uint64_t offset, unsigned char *buffer, size_t size)
{
    /* The fewest entries that fill whole bytes. */
    unsigned entries = typed->entry_bits % 8 ? 4 : 1;
    unsigned bytes = entries * typed->entry_bits / 8;
    uint64_t mask = UINT64_MAX >> (64 - typed->entry_bits);
    for (uint64_t index = *at / bytes * entries; *at < end; *at += bytes) {
        uint64_t word = 0;
        for (unsigned i = 0; i < entries && index < typed->entry_count; i++, index++) {
            uint64_t entry;
            if (!ogi_numbers_next(numbers, &entry)) {
                TRY(numbers->message.reader->status);
                return wrong_count(index, typed->entry_count);
            }
            word |= (entry & mask) << (i * typed->entry_bits);
        }
        for (unsigned i = 0; i < bytes; i++)
            if (*at + i >= offset && *at + i < offset + size)
                buffer[*at + i - offset] = (unsigned char)(word >> (8 * i));
    }
    return OG_OK;
}

static og_status read_typed(const struct ogi_payload *payload, struct ogi_read_cursor *cursor,
                            uint64_t offset, void *buffer, size_t size)
{
    const struct typed_data *typed = (const struct typed_data *)payload;
    struct ogi_reader reader = {0};
    struct ogi_numbers numbers = {
        .message = ogi_wire_open(&reader, typed->range.file, &typed->origin), .key = typed->key};
    uint64_t at = resume(typed, cursor, offset, &numbers);
    uint64_t end = offset + size;
    og_status status = convert(typed, &numbers, &at, end > CURSOR_LAG ? end - CURSOR_LAG : 0,
                               offset, buffer, size);
    if (status == OG_OK && cursor && at > 0)
        *cursor = (struct ogi_read_cursor){typed->range.file->id,
                                           typed->origin,
                                           at,
                                           {numbers.message.position, numbers.message.end,
                                            numbers.message.next_piece, numbers.packed_at,
                                            numbers.packed_end}};
    if (status == OG_OK)
        status = convert(typed, &numbers, &at, end, offset, buffer, size);
    ogi_reader_free(&reader);
    return status;
}

static const struct ogi_payload_methods TYPED_METHODS = {.read = read_typed,
                                                         .check = check_typed,
                                                         .destroy = destroy_range,
                                                         .needs_file = range_needs_file};

struct ogi_payload *ogi_inline_payload(struct ogi_source *source, const og_tensor *tensor)
{
    struct ogi_file *file = (struct ogi_file *)source;
    if (tensor->raw_offset)
        return ogi_range_new(file, tensor->raw_offset, tensor->raw_length, false);

    /* An entry holds half a complex number, a byte of 4-bit or 2-bit elements, or one element. */
    unsigned bits = (unsigned)og_dtype_bits(tensor->dtype);
    bool is_complex = tensor->dtype == OG_COMPLEX64 || tensor->dtype == OG_COMPLEX128;
    unsigned entry_bits = is_complex ? bits / 2 : bits <= 4 ? 8 : bits;
    uint64_t entry_count = (og_tensor_count(tensor) * bits + entry_bits - 1) / entry_bits;
    const struct ogi_origin *origin = &ogi_element(tensor)->origin;
    if (entry_count > origin->length) {
        ogi_set_error(OG_ERROR_FORMAT,
                      "it holds fewer than the %" PRIu64 " values that its shape needs",
                      entry_count);
        return NULL;
    }
    struct typed_data *typed = ogi_malloc(1, sizeof *typed);
    if (!typed)
        return NULL;
    *typed = (struct typed_data){
        {{&TYPED_METHODS, 1, .size = og_tensor_size(tensor)}, ogi_file_retain(file), 0},
        *origin,
        ogi_typed_field(tensor->dtype),
        entry_bits,
        entry_count};
    return &typed->range.payload;
}

static og_status read_strings(struct ogi_wire wire, og_tensor *tensor)
{
    uint32_t count = 0;
    struct ogi_field field;
    for (struct ogi_wire counting = wire; ogi_wire_next(&counting, &field);)
        count += field.key == BYTES(TENSOR_PROTO_STRING_DATA);
    TRY(wire.reader->status);
    if (count != og_tensor_count(tensor))
        return wrong_count(count, og_tensor_count(tensor));
    struct ogi_extras *extras = ogi_own_extras(tensor);
    if (!extras)
        return OG_ERROR_MEMORY;
    return ogi_read_strings(ogi_model_of(tensor), wire, TENSOR_PROTO_STRING_DATA, count,
                            &extras->strings);
}

og_status ogi_load_strings(struct ogi_source *source, og_tensor *tensor)
{
    struct ogi_reader reader = {0};
    og_status status = read_strings(
        ogi_wire_open(&reader, (struct ogi_file *)source, &ogi_element(tensor)->origin), tensor);
    ogi_reader_free(&reader);
    return status;
}
