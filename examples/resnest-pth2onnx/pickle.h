/*
 * A reader for Python's pickle format, protocols 2 to 5, that only builds data. Where Python would
 * import a class or call a function, it records the name and the arguments.
 *
 * It never recurses, and each byte of input makes at most one value, so its memory is a fixed
 * multiple of the input's size. Values may be shared and may contain themselves.
 */
#ifndef PICKLE_H
#define PICKLE_H

#include "problem.h"

#include <stdint.h>
#include <stdio.h>

enum value_kind {
    VALUE_OPAQUE, /* a float, a set, a huge integer: nothing that describes a tensor */
    VALUE_NONE,
    VALUE_INTEGER, /* bools too */
    VALUE_TEXT,
    VALUE_TUPLE,
    VALUE_LIST,
    VALUE_DICT,     /* its items alternate: key, value */
    VALUE_GLOBAL,   /* a class or function; its text is "module.name" */
    VALUE_CALL,     /* what `callee` would make of `arguments` */
    VALUE_REFERENCE /* to data outside the pickle, which `arguments` identifies */
};

struct value {
    enum value_kind kind;
    union {
        int64_t integer;
        struct {
            char *text; /* followed by a NUL */
            size_t length;
        };
        struct {
            struct value **items;
            size_t count;
            size_t capacity;
        };
        struct {
            struct value *callee;
            struct value *arguments;
            struct value *state; /* the object's attributes, or NULL */
        };
    };
    struct value *older; /* the chain of all values, whether the root reaches them or not */
};

struct pickle {
    struct value *root;
    struct value *newest;
};

/*
 * Read one pickle of at most `size` bytes, from `file` or else from `memory`, into a zeroed struct.
 * Free it after a failure too.
 */
bool pickle_read(struct pickle *pickle, FILE *file, const unsigned char *memory, uint64_t size,
                 struct problem *problem);
void pickle_free(struct pickle *pickle);

/* These take NULL and values of any kind, and then give false or NULL. */
bool value_is(const struct value *value, enum value_kind kind);
bool value_is_text(const struct value *value, const char *text);
bool value_is_global(const struct value *value, const char *name);
/* Of a tuple or list. */
struct value *value_item(const struct value *sequence, size_t index);
struct value *value_lookup(const struct value *dict, const char *key);

#endif
