#include "base/memory.h"

#include <stdio.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory)
        (void)ogi_out_of_memory();
    return memory;
}

static bool fits(uint64_t count, size_t item_size)
{
    return item_size == 0 || count <= (size_t)PTRDIFF_MAX / item_size;
}

void *ogi_malloc(uint64_t count, size_t item_size)
{
    size_t size = (size_t)count * item_size;
    return checked(fits(count, item_size) ? malloc(size ? size : 1) : NULL);
}

void *ogi_calloc(uint64_t count, size_t item_size)
{
    size_t size = (size_t)count * item_size;
    return checked(fits(count, item_size) ? calloc(1, size ? size : 1) : NULL);
}

void og_free(void *list)
{
    free(list);
}

char *ogi_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = ogi_malloc(length < 0 ? SIZE_MAX : (size_t)length + 1, 1);
    if (text) {
        va_start(arguments, format);
        (void)vsnprintf(text, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return text;
}

og_status ogi_grow(void *items_address, size_t *capacity, size_t count, size_t more,
                   size_t item_size)
{
    if (more > SIZE_MAX / 2 - count)
        return ogi_out_of_memory();
    /* At middling sizes realloc copies, and leaves touched pages behind: so take fewer steps. */
    size_t size = *capacity * item_size;
    size_t wanted = size == 0 ? 16 : *capacity * (size >= 1 << 16 && size < 1 << 23 ? 8 : 2);
    if (wanted < count + more)
        wanted = count + more;
    void *items;
    memcpy(&items, items_address, sizeof items);
    items = checked(fits(wanted, item_size) ? realloc(items, wanted * item_size) : NULL);
    if (!items)
        return OG_ERROR_MEMORY;
    memcpy(items_address, &items, sizeof items);
    *capacity = wanted;
    return OG_OK;
}

og_status ogi_read_options(void *ours, size_t our_size, const void *theirs)
{
    enum {
        LARGEST_PLAUSIBLE = 4096
    };
    memset(ours, 0, our_size);
    if (!theirs)
        return OG_OK;
    size_t size = *(const size_t *)theirs;
    if (size < sizeof size || size > LARGEST_PLAUSIBLE)
        return ogi_fail(OG_ERROR_ARGUMENT, "the options' size field must be set to their sizeof");
    for (size_t i = our_size; i < size; i++)
        if (((const unsigned char *)theirs)[i])
            return ogi_fail(OG_ERROR_UNSUPPORTED, "an option is newer than this library");
    memcpy(ours, theirs, size < our_size ? size : our_size);
    return OG_OK;
}
