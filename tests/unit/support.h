/*
 * What the C tests share. List a test with TEST(): it then has an empty scratch folder, and every
 * string, buffer and model that a call here returns is freed when it ends.
 */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include "base/compiler.h"

#include <onnxgraph/onnxgraph.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* A literal array and its length, as two arguments. */
#define INTS(...) (const int64_t[]){__VA_ARGS__}, COUNT(((const int64_t[]){__VA_ARGS__}))
#define NAMES(...) (const char *const[]){__VA_ARGS__}, COUNT(((const char *const[]){__VA_ARGS__}))

#define TEST(function) cmocka_unit_test_teardown(function, end_test)
int end_test(void **state);

/* Assertions. A failed one prints og_error_message(). */

#define assert_ok(call) expect_status(call, OG_OK, "", __FILE__, __LINE__)
/* The call returns `status`, and its message contains `text`. */
#define assert_fails(call, status, text) expect_status(call, status, text, __FILE__, __LINE__)
/* The same for a call that fails by returning NULL. */
#define assert_refused(call, status, text) assert_fails(status_of(call), status, text)
#define assert_contains(text, part) expect_part(text, part, __FILE__, __LINE__)
#define assert_same_bytes(a, b) expect_same_bytes(a, b, __FILE__, __LINE__)
#define assert_graph(graph, text) assert_string_equal(graph_text(graph), text)
#define assert_valid(model) assert_ok(og_model_check(model, NULL, NULL))

struct bytes {
    const uint8_t *data; /* followed by a NUL */
    size_t size;
};

/* OG_OK, or for NULL the thread's last status. */
og_status status_of(const void *result);
void expect_status(og_status actual, og_status expected, const char *text, const char *file,
                   int line);
void expect_part(const char *text, const char *part, const char *file, int line);
void expect_same_bytes(struct bytes a, struct bytes b, const char *file, int line);

/* Ownership. These fail the test on NULL, and else return their argument. */

void *keep(void *memory);
og_model *keep_model(og_model *model);
const char *formatted(const char *format, ...) OGI_PRINTF(1, 2);

/* Files */

/* A file under tests/data, such as "cases/unsorted.onnx". */
const char *data_path(const char *name);
/* A file in the test's scratch folder. Folders in `name` are made. */
const char *scratch_path(const char *name);
struct bytes read_file(const char *path);
void write_file(const char *path, struct bytes bytes);
/* Returns `to`. */
const char *copy_file(const char *from, const char *to);
/* The folder's entries, sorted and joined by spaces. */
const char *list_folder(const char *path);

/* Models */

og_model *parse_file(const char *path);
og_model *parse_bytes(struct bytes bytes);
/* What og_model_save_memory() gives with these OG_SAVE_* flags. */
struct bytes saved(og_model *model, uint32_t flags);
/* The model after a save and a parse. */
og_model *reloaded(og_model *model);
struct bytes tensor_bytes(const og_tensor *tensor);

/*
 * Build a model at opset 17 from its inputs, outputs, initializers and nodes:
 *
 *     x, c -> y: w = const; t = Clip(x, _, w); y = If(c) then_branch{-> a: a = Neg(t)}
 *
 * Inputs, outputs and constants are floats of shape [2], a constant holds 1 and 2, `_` is an
 * omitted port, and a node is named after its operator.
 */
og_model *model_from(const char *text);
/* A graph in that notation. */
const char *graph_text(og_graph *graph);

#endif
