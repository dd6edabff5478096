#include "support/npy.h"

#include "platform/platform.h"
#include "support/fail.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_HEADER = 1 << 16,
    FIRST_READ = 1 << 16
};

static char *read_header(FILE *file, const char *path)
{
    static const char magic[] = "\x93NUMPY";
    unsigned char start[12] = {0};
    bool is_npy = fread(start, 1, 10, file) == 10 && memcmp(start, magic, strlen(magic)) == 0;
    if (ferror(file))
        fail("cannot read %s: %s", path, strerror(errno));
    if (!is_npy)
        fail("%s is not a .npy file%s", path,
             memcmp(start, "PK", 2) == 0 ? ", but an archive; numpy.save() writes one" : "");
    /* From version 2 on, the length takes four bytes. */
    bool is_whole = start[6] == 1 || fread(start + 10, 1, 2, file) == 2;
    size_t length = start[8] | (size_t)start[9] << 8;
    char *header = allocate(LONGEST_HEADER, 1);
    if (!is_whole || start[10] != 0 || start[11] != 0 || fread(header, 1, length, file) != length)
        fail("%s has a damaged header", path);
    return header;
}

/* The header is a Python dictionary. Gives what follows the key and its colon. */
static const char *find_entry(const char *header, const char *key, const char *path)
{
    const char *at = strstr(header, key);
    if (at == NULL)
        fail("%s has a damaged header", path);
    at += strlen(key);
    return at + strspn(at, "'\": ");
}

/* From a description such as <f4. */
static og_dtype parse_dtype(const char *description, const char *path)
{
    static const struct {
        const char *code;
        og_dtype dtype;
    } types[] = {{"b1", OG_BOOL},   {"i1", OG_INT8},    {"i2", OG_INT16},  {"i4", OG_INT32},
                 {"i8", OG_INT64},  {"u1", OG_UINT8},   {"u2", OG_UINT16}, {"u4", OG_UINT32},
                 {"u8", OG_UINT64}, {"f2", OG_FLOAT16}, {"f4", OG_FLOAT},  {"f8", OG_DOUBLE}};
    size_t length = strcspn(description, "'\"");
    for (size_t i = 0; length == 3 && i < sizeof types / sizeof *types; i++) {
        if (strchr("<>|=", *description) != NULL && memcmp(description + 1, types[i].code, 2) == 0)
            return types[i].dtype;
    }
    fail("%s holds '%.*s', and not integers, floats or bools", path, (int)length, description);
}

static void parse_shape(struct array *array, const char *text, const char *path)
{
    bool is_valid = *text == '(';
    array->size = og_dtype_bits(array->dtype) / 8;
    for (text += is_valid; is_valid && *(text += strspn(text, ", L")) != ')';) {
        char *end;
        long long dim = strtoll(text, &end, 10);
        is_valid = isdigit((unsigned char)*text) && array->rank < MOST_AXES &&
                   !__builtin_mul_overflow(array->size, dim, &array->size);
        if (is_valid)
            array->dims[array->rank++] = dim;
        text = end;
    }
    if (!is_valid)
        fail("%s has a damaged shape", path);
}

/* The buffer grows with what is there, since the header may lie. */
static unsigned char *read_data(FILE *file, size_t size, const char *path)
{
    unsigned char *data = allocate(1, 1);
    for (size_t done = 0; done < size;) {
        size_t more = size - done < done + FIRST_READ ? size - done : done + FIRST_READ;
        data = require_memory(realloc(data, done + more));
        if (fread(data + done, 1, more, file) != more)
            fail("%s is shorter than its shape says", path);
        done += more;
    }
    return data;
}

static void swap_bytes(unsigned char *data, size_t size, size_t width)
{
    for (unsigned char *element = data; element < data + size; element += width) {
        for (size_t i = 0; i < width / 2; i++) {
            unsigned char byte = element[i];
            element[i] = element[width - 1 - i];
            element[width - 1 - i] = byte;
        }
    }
}

static void order_by_rows(struct array *array, size_t width)
{
    unsigned char *rows = allocate(array->size, 1);
    for (size_t index = 0; index < array->size / width; index++) {
        size_t place = 0, rest = index;
        for (size_t axis = 0; axis < array->rank; axis++) {
            size_t dim = (size_t)array->dims[axis];
            place = place * dim + rest % dim;
            rest /= dim;
        }
        memcpy(rows + place * width, (unsigned char *)array->data + index * width, width);
    }
    free(array->data);
    array->data = rows;
}

struct array read_npy(const char *path)
{
    FILE *file = open_file(path, "rb");
    if (file == NULL)
        fail("cannot open %s: %s", path, strerror(errno));
    char *header = read_header(file, path);
    const char *description = find_entry(header, "descr", path);
    struct array array = {.dtype = parse_dtype(description, path)};
    size_t width = og_dtype_bits(array.dtype) / 8;
    parse_shape(&array, find_entry(header, "shape", path), path);
    array.data = read_data(file, array.size, path);
    if (*description == '>')
        swap_bytes(array.data, array.size, width);
    if (*find_entry(header, "fortran_order", path) == 'T')
        order_by_rows(&array, width);
    free(header);
    fclose(file);
    return array;
}
