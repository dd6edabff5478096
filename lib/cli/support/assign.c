#include "support/assign.h"

#include "base/suggest.h"
#include "support/describe.h"
#include "support/fail.h"
#include "support/names.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A later opset's attribute has its kind too, as the user may be about to raise the opset. */
static og_attr_kind expected_kind(const og_node *node, const char *name)
{
    const char *domain = og_node_domain(node);
    const og_schema *newest =
        og_schema_find(domain, og_node_op_type(node), og_newest_opset(domain));
    og_attr_kind kind = og_schema_attr_kind(og_node_schema(node), name);
    if (kind == OG_ATTR_UNDEFINED)
        kind = og_attr_get_kind(og_node_get_attr(node, name));
    return kind != OG_ATTR_UNDEFINED ? kind : og_schema_attr_kind(newest, name);
}

static bool is_input_name(const og_schema *schema, const char *name)
{
    const char *port;
    for (size_t i = 0; (port = og_schema_port_name(schema, OG_BEFORE, i)) != NULL; i++) {
        if (strcmp(port, name) == 0)
            return true;
    }
    return false;
}

/* 0 if none has. */
static int64_t later_opset_with(const og_node *node, const char *name)
{
    const char *domain = og_node_domain(node);
    for (int64_t opset = og_schema_since(og_node_schema(node)) + 1;
         opset <= og_newest_opset(domain); opset++) {
        if (og_schema_attr_kind(og_schema_find(domain, og_node_op_type(node), opset), name))
            return opset;
    }
    return 0;
}

/* It is no error, since vendors add attributes of their own. */
static void warn_of_unknown_attr(const og_node *node, const char *name)
{
    const og_schema *schema = og_node_schema(node);
    if (schema == NULL || og_node_function(node) != NULL || og_schema_attr_kind(schema, name))
        return;
    const char *op_type = og_node_op_type(node), *label = og_node_label(node);
    int64_t later = later_opset_with(node, name);
    struct ogi_suggestions nearest = {.wanted = name};
    for (size_t i = 0; og_schema_attr_name(schema, i) != NULL; i++)
        ogi_consider_name(&nearest, og_schema_attr_name(schema, i));
    if (is_input_name(schema, name))
        warn("%s '%s' has no attribute '%s': at this opset that is an input", op_type, label, name);
    else if (later != 0)
        warn("%s '%s' has no attribute '%s' before opset %" PRId64, op_type, label, name, later);
    else
        warn("%s '%s' has no attribute '%s'%s", op_type, label, name,
             ogi_suggestion_text(&nearest));
}

static bool parse_float(const char *text, float *number)
{
    char *end;
    *number = strtof(text, &end);
    bool overflowed = isinf(*number) && strpbrk(text, "iI") == NULL;
    return end != text && *end == '\0' && !overflowed;
}

void assign_attr(og_node *node, const char *name, const char *text)
{
    warn_of_unknown_attr(node, name);
    char *list = require_memory(strdup(text));
    bool bracketed = strip_brackets(list);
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
