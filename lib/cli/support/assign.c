#include "support/assign.h"

#include "support/describe.h"
#include "support/fail.h"
#include "support/names.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The standard attributes whose kind a value such as "2" does not show. */
static const struct {
    og_attr_kind kind;
    const char *names;
} standard_attrs[] = {
    {OG_ATTR_FLOAT, "alpha beta bias clip cubic_coeff_a epsilon extrapolation_value gamma "
                    "height_scale high lambd low max mean min momentum ratio scale softcap "
                    "spatial_scale value_float width_scale"},
    {OG_ATTR_INTS, "axes consumed_inputs dilations directions ends kernel_shape ngram_counts "
                   "ngram_indexes output_padding output_shape paddings pads perm pool_int64s "
                   "pooled_shape scan_input_axes scan_input_directions scan_output_axes "
                   "scan_output_directions shape split starts strides value_ints"},
    {OG_ATTR_FLOATS, "activation_alpha activation_beta scales value_floats weights"},
    {OG_ATTR_STRINGS, "activations pool_strings stopwords value_strings"},
};

static bool has_word(const char *words, const char *word)
{
    for (size_t length; *words != '\0'; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return true;
    }
    return false;
}

static og_attr_kind expected_kind(const og_node *node, const char *name)
{
    if (og_node_get_attr(node, name) != NULL)
        return og_attr_get_kind(og_node_get_attr(node, name));
    if (!og_node_is(node, og_node_op_type(node)))
        return OG_ATTR_UNDEFINED;
    if (strcmp(name, "seed") == 0 && !og_node_is(node, "Dropout"))
        return OG_ATTR_FLOAT;
    if (strcmp(name, "value") == 0)
        return og_node_is(node, "Pad") ? OG_ATTR_FLOAT : OG_ATTR_TENSOR;
    for (size_t i = 0; i < sizeof standard_attrs / sizeof *standard_attrs; i++) {
        if (has_word(standard_attrs[i].names, name))
            return standard_attrs[i].kind;
    }
    return OG_ATTR_UNDEFINED;
}

static bool parse_float(const char *text, float *number)
{
    char *end;
    *number = strtof(text, &end);
    bool overflowed = isinf(*number) && strpbrk(text, "iI") == NULL;
    return end != text && *end == '\0' && !overflowed;
}

/* Removes the pair in place. Returns whether it was there. */
static bool strip_pair(char *text, char opening, char closing)
{
    size_t length = strlen(text);
    if (length < 2 || text[0] != opening || text[length - 1] != closing)
        return false;
    memmove(text, text + 1, length - 2);
    text[length - 2] = '\0';
    return true;
}

void assign_attr(og_node *node, const char *name, const char *text)
{
    char *list = require_memory(strdup(text));
    bool bracketed = strip_pair(list, '[', ']');
    struct names items = {0};
    if (*list != '\0' || !bracketed)
        split_names(&items, list);

    int64_t *integers = allocate(items.count, sizeof *integers);
    float *reals = allocate(items.count, sizeof *reals);
    bool integral = true, real = true, single = items.count == 1 && !bracketed;
    for (size_t i = 0; i < items.count; i++) {
        char *item = items.items[i];
        const char *start = item + strspn(item, " ");
        memmove(item, start, strlen(start) + 1);
        integral &= parse_integer(item, &integers[i]);
        real &= parse_float(item, &reals[i]);
        strip_pair(item, '"', '"');
    }

    og_attr_kind kind = expected_kind(node, name);
    if (kind == OG_ATTR_UNDEFINED && real)
        kind = single ? (integral ? OG_ATTR_INT : OG_ATTR_FLOAT)
                      : (integral ? OG_ATTR_INTS : OG_ATTR_FLOATS);
    else if (kind == OG_ATTR_UNDEFINED)
        kind = bracketed ? OG_ATTR_STRINGS : OG_ATTR_STRING;

    const char *wanted = NULL;
    if (kind == OG_ATTR_STRING) {
        char *whole = require_memory(strdup(text));
        strip_pair(whole, '"', '"');
        require_ok(og_node_set_string(node, name, whole));
        free(whole);
    } else if (kind == OG_ATTR_STRINGS) {
        require_ok(og_attr_set_strings(og_node_add_attr(node, name, kind),
                                       (const char *const *)items.items, NULL, items.count));
    } else if (kind == OG_ATTR_INT && single && integral) {
        require_ok(og_node_set_int(node, name, integers[0]));
    } else if (kind == OG_ATTR_FLOAT && single && real) {
        require_ok(og_node_set_float(node, name, reals[0]));
    } else if (kind == OG_ATTR_INTS && integral) {
        require_ok(og_node_set_ints(node, name, integers, items.count));
    } else if (kind == OG_ATTR_FLOATS && real) {
        require_ok(og_node_set_floats(node, name, reals, items.count));
    } else {
        wanted = kind == OG_ATTR_INT      ? "one integer"
                 : kind == OG_ATTR_FLOAT  ? "one number"
                 : kind == OG_ATTR_INTS   ? "a list of integers"
                 : kind == OG_ATTR_FLOATS ? "a list of numbers"
                                          : "a tensor, graph or type";
    }
    if (wanted != NULL)
        fail("attribute '%s' of node '%s' holds %s, which '%s' is not", name, og_node_label(node),
             wanted, text);
    free(reals);
    free(integers);
    free_names(&items);
    free(list);
}
