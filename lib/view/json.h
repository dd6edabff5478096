/* JSON that can stand inside a page's script element. The writer puts the commas. */
#ifndef OGI_VIEW_JSON_H
#define OGI_VIEW_JSON_H

#include "base/map.h"
#include "base/memory.h"

/* Zero it to start, and free `text.items` to end. A lack of memory sticks in `failed`. */
struct ogi_json {
    VECTOR(char) text;
    bool needs_comma;
    bool failed;
};

/* Bytes as they are, outside the syntax. */
void ogi_json_raw(struct ogi_json *json, const void *bytes, size_t length);

/* '[' or '{', and ']' or '}'. */
void ogi_json_open(struct ogi_json *json, char bracket);
void ogi_json_close(struct ogi_json *json, char bracket);
void ogi_json_key(struct ogi_json *json, const char *key);

/* A byte that is not UTF-8 becomes a lone surrogate, as in Python, so no name is lost. */
void ogi_json_bytes(struct ogi_json *json, const char *bytes, size_t length);
/* NULL gives null. */
void ogi_json_text(struct ogi_json *json, const char *text);
/* These give a string for what a script's numbers cannot hold. */
void ogi_json_integer(struct ogi_json *json, int64_t number);
void ogi_json_unsigned(struct ogi_json *json, uint64_t number);
void ogi_json_real(struct ogi_json *json, double number);

/* An array in which equal items stand once. Zero it to start. */
struct ogi_json_pool {
    struct ogi_json items;
    struct ogi_json draft; /* the item that is being written */
    struct ogi_map numbers;
};

/* Move the draft into the pool, and return its number there. */
int64_t ogi_json_pool_add(struct ogi_json_pool *pool);
void ogi_json_pool_write(struct ogi_json *json, const struct ogi_json_pool *pool);
void ogi_json_pool_free(struct ogi_json_pool *pool);

#endif
