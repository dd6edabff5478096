#include "support/constants.h"

#include "support/fail.h"
#include "support/names.h"
#include "support/npy.h"
#include "support/text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    WIDTH = 8, /* of an int64 or a double */
    MOST_FILLED = 1 << 28
};

/* A list may be pasted from Python, or come from a file's lines. */
static const char separators[] = ", \t\r\n[]()";

static struct names split_numbers(const char *text)
{
    struct names words = {0};
    while (*(text += strspn(text, separators)) != '\0') {
        size_t length = strcspn(text, separators);
        bool is_true = length == strlen("true") && strncasecmp(text, "true", length) == 0;
        bool is_false = length == strlen("false") && strncasecmp(text, "false", length) == 0;
        APPEND(words.items, words.count,
               require_memory(is_true    ? strdup("1")
                              : is_false ? strdup("0")
                                         : copy_start(text, length)));
        text += length;
    }
    return words;
}

/* Integers stay integers, as a double would round the largest. */
static struct array parse_numbers(const char *text, const char *name)
{
    struct names words = split_numbers(text);
    if (words.count == 0 && strpbrk(text, "[(") == NULL)
        fail_usage("--set-constant has no numbers for '%s'; an empty list is []", name);
    int64_t *integers = allocate(words.count, WIDTH);
    double *reals = allocate(words.count, WIDTH);
    bool is_integral = true;
    for (size_t i = 0; i < words.count; i++) {
        char *end;
        errno = 0;
        reals[i] = strtod(words.items[i], &end);
        if (*end != '\0' || (errno == ERANGE && isinf(reals[i])))
            fail_usage("--set-constant: '%s' is not a number; a file is written @FILE.npy",
                       words.items[i]);
        is_integral = is_integral && parse_integer(words.items[i], &integers[i]);
    }
    struct array array = {.dtype = is_integral ? OG_INT64 : OG_DOUBLE,
                          .rank = 1,
                          .dims = {(int64_t)words.count},
                          .data = is_integral ? (void *)integers : reals,
                          .size = words.count * WIDTH};
    free(is_integral ? (void *)reals : integers);
    free_names(&words);
    return array;
}

/* Give a list of lists its shape. Returns false for a flat one. */
static bool shape_as_nested(struct array *array, const char *text, const char *name)
{
    int64_t dims[MOST_AXES], counts[MOST_AXES + 1] = {0};
    size_t depth = 0, rank = 0;
    bool is_regular = true, has_number = false;
    for (; *text != '\0' && is_regular; text++) {
        if (*text == '[' || *text == '(') {
            is_regular = depth < (has_number ? rank : MOST_AXES);
            if (!is_regular)
                break;
            counts[depth]++;
            counts[++depth] = 0;
            if (depth > rank)
                dims[rank++] = -1;
        } else if (*text == ']' || *text == ')') {
            is_regular = depth > 0 && (dims[depth - 1] < 0 || dims[depth - 1] == counts[depth]);
            if (is_regular) {
                dims[depth - 1] = counts[depth];
                depth--;
            }
        } else if (strchr(separators, *text) == NULL) {
            counts[depth]++;
            is_regular = depth == rank;
            has_number = true;
            text += strcspn(text, separators) - 1;
        }
    }
    uint64_t count = 1;
    for (size_t axis = 0; axis < rank; axis++)
        count *= (uint64_t)dims[axis];
    if (!is_regular || depth > 0 || (rank > 0 && (counts[0] != 1 || count != array->size / WIDTH)))
        fail_usage("--set-constant: the brackets for '%s' do not make one list with rows of equal "
                   "length",
                   name);
    if (rank < 2)
        return false;
    array->rank = rank;
    memcpy(array->dims, dims, rank * sizeof *dims);
    return true;
}

static void repeat_number(struct array *array, uint64_t count, const char *name)
{
    if (count > MOST_FILLED)
        fail("'%s' is too large to fill with one number", name);
    char *data = allocate((size_t)count, WIDTH);
    for (size_t i = 0; i < count; i++)
        memcpy(data + i * WIDTH, array->data, WIDTH);
    free(array->data);
    array->data = data;
    array->size = (size_t)count * WIDTH;
}

/* A list has no shape, so it takes the value's. `dims` may have open sizes, which are negative. */
static void give_shape(struct array *array, const int64_t *dims, size_t rank, const char *name)
{
    uint64_t count = array->size / WIDTH, fixed = 1;
    size_t open_count = 0;
    for (size_t axis = 0; axis < rank; axis++) {
        open_count += dims[axis] < 0;
        if (dims[axis] >= 0 && __builtin_mul_overflow(fixed, dims[axis], &fixed))
            fixed = UINT64_MAX;
    }
    if (open_count > 1 || (open_count == 1 && count == 1 && fixed != 1))
        fail("the shape of '%s' is open; give --input-shape first, or a .npy file", name);
    if (open_count == 0 && count == 1)
        repeat_number(array, fixed, name);
    else if (open_count == 0 ? count != fixed : fixed == 0 || count % fixed != 0)
        fail("%zu number%s cannot take the shape of '%s'; a .npy file gives another shape",
             (size_t)count, plural(count), name);
    array->rank = rank;
    for (size_t axis = 0; axis < rank; axis++)
        array->dims[axis] = dims[axis] < 0 ? (int64_t)(count / fixed) : dims[axis];
}

static void shape_like_value(struct array *array, og_graph *graph, const char *name)
{
    const og_tensor *constant = og_graph_get_constant(graph, name);
    const og_type *input = og_graph_get_declaration(graph, OG_INPUT, name);
    int64_t rank = constant != NULL ? (int64_t)og_tensor_rank(constant)
                   : input != NULL  ? og_type_rank(input)
                                    : -1;
    if (rank < 0 || rank > MOST_AXES)
        return;
    /* A constant list of int64 is a shape or the like, in which one number means one. */
    bool is_one = array->size == WIDTH;
    bool is_list =
        rank == 1 ? !is_one || og_tensor_dtype(constant) == OG_INT64 : rank == 0 && !is_one;
    if (constant != NULL && is_list)
        return;
    int64_t dims[MOST_AXES];
    for (size_t axis = 0; axis < (size_t)rank; axis++)
        dims[axis] = constant != NULL ? og_tensor_dims(constant)[axis] : og_type_dim(input, axis);
    give_shape(array, dims, (size_t)rank, name);
}

void assign_constant(og_graph *graph, const char *name, const char *text)
{
    struct array array = *text == '@' ? read_npy(text + 1) : parse_numbers(text, name);
    if (*text != '@' && !shape_as_nested(&array, text, name))
        shape_like_value(&array, graph, name);
    require_ok(og_graph_set_constant(graph, name, array.dtype, array.dims, array.rank, array.data,
                                     array.size));
    free(array.data);
}

static void note_rewrite(void *has_rewritten, const og_pass *pass, const char *subject,
                         const char *message)
{
    (void)pass;
    (void)subject;
    (void)message;
    *(bool *)has_rewritten = true;
}

static bool go_on_until_rewrite(void *has_rewritten, uint64_t done, uint64_t total)
{
    (void)done;
    (void)total;
    return !*(bool *)has_rewritten;
}

void hint_at_freezing(og_model *model, const og_pass_options *options)
{
    og_graph *graph = og_model_graph(model);
    size_t count = 0;
    for (size_t i = 0; i < og_graph_initializer_count(graph); i++) {
        const char *name = og_tensor_name(og_graph_initializer(graph, i));
        count += (og_graph_value_flags(graph, name) & OG_VALUE_INPUT) != 0 &&
                 og_graph_get_constant(graph, name) == NULL;
    }
    if (count == 0)
        return;
    bool has_rewritten = false;
    og_pass_options trial = *options;
    trial.report = note_rewrite;
    trial.progress = go_on_until_rewrite;
    trial.report_context = trial.progress_context = &has_rewritten;
    trial.note = NULL;
    og_model *frozen = require(og_model_copy(model));
    if (og_model_freeze_defaults(frozen, NULL) == OG_OK)
        (void)og_model_simplify(frozen, &trial, NULL);
    og_model_free(frozen);
    if (has_rewritten)
        warn("%zu input%s a weight as a default, which a caller may override; with "
             "--freeze-defaults more is folded",
             count, count == 1 ? " has" : "s have");
}
