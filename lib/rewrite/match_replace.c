/* Building a replacement from its text, and putting it in the place of a match. */
#include "rewrite/match.h"

#include "ir/graph.h"

#include <stdio.h>
#include <string.h>

struct builder {
    struct ogi_pattern text;
    const og_match *match;
    og_graph *graph;
    og_node *old; /* the match's last node */
};

/* What a chain has given so far: a value, and the node if that is a new one. */
struct result {
    const char *value;
    og_node *node;
};

#define fail(builder, where, ...) \
    ogi_pattern_fail(&(builder)->text, (where)->offset, OG_ERROR_ARGUMENT, __VA_ARGS__)

static og_status status_of(const void *result)
{
    return result ? OG_OK : ogi_last_failure();
}

/* The name of something new is that of the last node, then `suffix`. */
static const char *new_name(struct builder *builder, const char *suffix)
{
    const char *base = og_node_name(builder->old);
    size_t size = strlen(base) + strlen(suffix) + 2;
    char *name = ogi_arena_alloc(&builder->text.arena, size);
    if (name)
        (void)snprintf(name, size, "%s%s%s", base, *base ? "_" : "", suffix);
    return name;
}

/* A literal as one of the three kinds of list. */
struct items {
    int64_t *integers;
    float *reals;
    const char **strings;
};

static og_status convert(struct builder *builder, const struct ogi_literal *literal,
                         struct items *items)
{
    bool are_integers = true;
    for (size_t i = 0; i < literal->count; i++)
        are_integers &= literal->items[i].is_integer;
    void *memory = ogi_arena_array(&builder->text.arena, literal->count + 1, sizeof(int64_t));
    if (!memory)
        return OG_ERROR_MEMORY;
    *items = are_integers             ? (struct items){.integers = memory}
             : literal->items[0].text ? (struct items){.strings = memory}
                                      : (struct items){.reals = memory};
    for (size_t i = 0; i < literal->count; i++) {
        if (items->integers)
            items->integers[i] = literal->items[i].integer;
        else if (items->strings)
            items->strings[i] = literal->items[i].text;
        else
            items->reals[i] = (float)literal->items[i].real;
    }
    return OG_OK;
}

static og_status build_constant(struct builder *builder, const struct ogi_literal *literal,
                                const char **value)
{
    struct items items;
    TRY(convert(builder, literal, &items));
    const char *hint = new_name(builder, "constant");
    const char *name = hint ? og_graph_new_value_name(builder->graph, hint) : NULL;
    TRY(status_of(name));
    int64_t length = (int64_t)literal->count;
    og_tensor *tensor =
        items.integers
            ? og_graph_add_initializer(builder->graph, name, OG_INT64, &length, literal->is_list,
                                       items.integers, literal->count * sizeof(int64_t))
            : og_graph_add_initializer(builder->graph, name, OG_FLOAT, &length, literal->is_list,
                                       items.reals, literal->count * sizeof(float));
    TRY(status_of(tensor));
    *value = og_tensor_name(tensor);
    /* Where no initializer is allowed, it has become a Constant node. */
    og_node *holder = og_graph_get_prev_node(builder->graph, *value);
    return holder ? og_graph_place_node(builder->graph, holder, builder->old) : OG_OK;
}

static og_status copy_attributes(struct builder *builder, const struct ogi_condition *setting,
                                 og_node *node)
{
    const og_node *source = og_match_node(builder->match, setting->source);
    if (!source && (ogi_match_find_label(builder->match, setting->source) == OGI_NO_INDEX ||
                    og_match_value(builder->match, setting->source)))
        return fail(builder, setting, "the pattern has no node '%s'", setting->source);
    for (size_t i = 0; i < og_node_attr_count(source); i++) {
        const og_attr *attr = og_node_attr(source, i);
        if (!setting->name || strcmp(setting->name, og_attr_name(attr)) == 0)
            TRY(status_of(og_node_copy_attr(node, og_attr_name(attr), attr)));
    }
    return OG_OK;
}

static og_status set_attribute(struct builder *builder, const struct ogi_condition *setting,
                               og_node *node)
{
    const struct ogi_literal *literal = setting->literal;
    if (setting->source && !setting->name && setting->subject == OGI_ATTRIBUTE)
        return copy_attributes(builder, setting, node);
    if (!setting->name || setting->comparison != OGI_EQUAL || (literal && literal->next))
        return fail(builder, setting, "a new attribute needs '=' and one value");
    if (!literal)
        return copy_attributes(builder, setting, node);
    if (literal->is_none)
        return og_node_remove_attr(node, setting->name);

    struct items items;
    TRY(convert(builder, literal, &items));
    og_attr *attr = og_node_add_attr(node, setting->name, OG_ATTR_INT);
    TRY(status_of(attr));
    if (items.integers)
        return literal->is_list ? og_attr_set_ints(attr, items.integers, literal->count)
                                : og_attr_set_int(attr, items.integers[0]);
    if (items.strings)
        return literal->is_list
                   ? og_attr_set_strings(attr, items.strings, NULL, literal->count)
                   : og_attr_set_string(attr, items.strings[0], strlen(items.strings[0]));
    return literal->is_list ? og_attr_set_floats(attr, items.reals, literal->count)
                            : og_attr_set_float(attr, items.reals[0]);
}

static og_status set_domain(og_node *node, const char *domain)
{
    og_graph *graph = og_node_graph(node);
    og_model *model = og_graph_model(graph);
    if (!*domain)
        return OG_OK;
    if (!og_model_opset(model, domain))
        TRY(og_model_set_opset(model, domain, 1));
    graph = ogi_root_graph(graph);
    if (og_function_domain(graph) && !og_graph_opset(graph, domain))
        TRY(og_function_set_opset(graph, domain, og_model_opset(model, domain)));
    return og_node_set_domain(node, domain);
}

static og_status build_chain(struct builder *builder, const struct ogi_chain *chain,
                             struct result *result);

static og_status build_node(struct builder *builder, const struct ogi_pattern_term *term,
                            struct result *result)
{
    const char *op_type = term->operators->op_type;
    const char *name = new_name(builder, op_type);
    og_node *node = name ? og_graph_add_wired_node(builder->graph, name, op_type, &result->value,
                                                   result->value != NULL)
                         : NULL;
    TRY(status_of(node));
    TRY(set_domain(node, term->operators->domain));
    for (const struct ogi_condition *setting = term->conditions; setting; setting = setting->next)
        TRY(set_attribute(builder, setting, node));
    for (const struct ogi_chain *operand = term->chains; operand; operand = operand->next) {
        TRY(build_chain(builder, operand, result));
        TRY(og_node_add_input(node, result->value));
    }
    for (size_t count = og_node_input_count(node); count && !*og_node_input(node, count - 1);)
        TRY(og_node_remove_input(node, --count));
    *result = (struct result){og_node_output(node, 0), node};
    return og_graph_place_node(builder->graph, node, builder->old);
}

static og_status resolve(struct builder *builder, const struct ogi_pattern_term *term,
                         const char **value)
{
    const char *label = builder->text.labels[term->label];
    if (ogi_match_find_label(builder->match, label) == OGI_NO_INDEX)
        return fail(builder, term, "the pattern has no label '%s'", label);
    *value = term->port == OGI_NO_INDEX
                 ? og_match_value(builder->match, label)
                 : og_node_output(og_match_node(builder->match, label), (size_t)term->port);
    if (!*value && term->port != OGI_NO_INDEX)
        return fail(builder, term, "'%s' has no output %d", label, term->port);
    if (!*value)
        *value = "";
    if (og_graph_get_prev_node(builder->graph, *value) == builder->old)
        return ogi_pattern_fail(&builder->text, term->offset, OG_ERROR_GRAPH,
                                "'%s' comes from the node that is being replaced", *value);
    return OG_OK;
}

/* Whether the term says exactly what to make. */
static bool is_definite(const struct ogi_pattern_term *term)
{
    if (term->is_optional || term->is_private)
        return false;
    if (term->kind == OGI_TERM_REFERENCE || term->kind == OGI_TERM_NONE)
        return true;
    if (term->label != OGI_NO_INDEX)
        return false;
    const struct ogi_operator_name *entry = term->operators;
    return term->literal ||
           (entry && !entry->next && entry->domain && entry->op_type && !term->has_any_order &&
            !term->has_more_operands && term->port == OGI_NO_INDEX);
}

static og_status build_chain(struct builder *builder, const struct ogi_chain *chain,
                             struct result *result)
{
    *result = (struct result){0};
    for (const struct ogi_pattern_term *term = chain->first; term; term = term->next) {
        if (!is_definite(term))
            return fail(builder, term, "this has a meaning only in a pattern");
        if (term->kind == OGI_TERM_NODE)
            TRY(build_node(builder, term, result));
        else if (term != chain->first)
            return fail(builder, term, "expected an operator");
        else if (term->kind == OGI_TERM_REFERENCE)
            TRY(resolve(builder, term, &result->value));
        else if (term->literal)
            TRY(build_constant(builder, term->literal, &result->value));
        else
            result->value = "";
    }
    return OG_OK;
}

static bool is_used(og_graph *graph, const char *value)
{
    return og_graph_value_flags(graph, value) &
           (OG_VALUE_READ | OG_VALUE_OUTPUT | OG_VALUE_ANNOTATED);
}

/* The first output from `port` on that is in use, or NULL. */
static const char *used_output(const og_node *node, size_t port)
{
    for (; port < og_node_output_count(node); port++)
        if (is_used(og_node_graph(node), og_node_output(node, port)))
            return og_node_output(node, port);
    return NULL;
}

static og_status forget_if_undefined(og_graph *graph, const char *value)
{
    og_type *declaration = og_graph_get_declaration(graph, OG_VALUE_INFO, value);
    if (!declaration || og_graph_value_flags(graph, value) & OG_VALUE_DEFINED)
        return OG_OK;
    return og_graph_remove_declaration(graph, declaration);
}

/* Remove the constants that only this removed node read, and the types of what it gave. */
static og_status tidy_after(og_graph *graph, const og_node *node)
{
    for (size_t i = 0; i < og_node_input_count(node); i++) {
        const char *value = og_node_input(node, i);
        if (is_used(graph, value) || og_graph_value_flags(graph, value) & OG_VALUE_OUTER ||
            !og_graph_get_constant(graph, value))
            continue;
        og_tensor *initializer = og_graph_get_initializer(graph, value);
        TRY(initializer ? og_graph_remove_initializer(graph, initializer)
                        : og_graph_remove_node(graph, og_graph_get_prev_node(graph, value)));
        TRY(forget_if_undefined(graph, value));
    }
    for (size_t i = 0; i < og_node_output_count(node); i++)
        TRY(forget_if_undefined(graph, og_node_output(node, i)));
    return OG_OK;
}

/* With the last node gone, remove the others as far as nothing needs them. */
static og_status remove_the_rest(const og_match *match, og_graph *graph, const og_node *heir)
{
    TRY(tidy_after(graph, og_match_last_node(match)));
    for (bool has_removed = true; has_removed;) {
        has_removed = false;
        for (size_t i = match->node_count; i-- > 0;) {
            og_node *node = match->nodes[i];
            if (node == heir || og_node_is_removed(node) || used_output(node, 0))
                continue;
            TRY(og_graph_remove_node(graph, node));
            TRY(tidy_after(graph, node));
            has_removed = true;
        }
    }
    return OG_OK;
}

static og_status put_node(const og_match *match, og_node *node)
{
    og_node *old = og_match_last_node(match);
    og_graph *graph = og_node_graph(old);
    for (size_t i = 0; i < og_node_input_count(node); i++)
        if (og_graph_get_prev_node(graph, og_node_input(node, i)) == old)
            return ogi_fail(OG_ERROR_GRAPH, "'%s' comes from the node that is being replaced",
                            og_node_input(node, i));
    TRY(og_graph_replace_node(graph, old, node));
    /* Another operator may not have the further outputs. */
    if (strcmp(og_node_op_type(node), og_node_op_type(old)) != 0)
        for (size_t count = og_node_output_count(node); count > 1 && !used_output(node, count - 1);)
            TRY(og_node_remove_output(node, --count));
    return OG_OK;
}

static og_status put_value(struct builder *builder, const char *value)
{
    if (!value || !*value)
        return fail(builder, builder->text.chains->first, "this gives no value");
    const char *further = used_output(builder->old, 1);
    if (further)
        return ogi_fail(OG_ERROR_GRAPH,
                        "the output '%s' is in use, and one value cannot replace it too", further);
    if (is_used(builder->graph, og_node_output(builder->old, 0)))
        TRY(og_graph_replace_value(builder->graph, og_node_output(builder->old, 0), value));
    return og_graph_remove_node(builder->graph, builder->old);
}

static og_status put_text(struct builder *builder, const char *text)
{
    struct result result;
    TRY(ogi_pattern_parse(&builder->text, text));
    TRY(build_chain(builder, builder->text.chains, &result));
    if (!result.node)
        return put_value(builder, result.value);
    const struct ogi_pattern_term *first = builder->text.chains->first;
    bool wants_no_inputs =
        !og_node_input_count(result.node) && (first->has_operands || first->next);
    TRY(put_node(builder->match, result.node));
    while (wants_no_inputs && og_node_input_count(result.node))
        TRY(og_node_remove_input(result.node, og_node_input_count(result.node) - 1));
    return og_node_set_name(result.node, og_node_name(builder->old));
}

static og_status replace(const og_match *match, const char *text, og_node *node)
{
    for (size_t i = 0; i < match->node_count; i++)
        if (og_node_is_removed(match->nodes[i]))
            return ogi_fail(OG_ERROR_NOT_FOUND,
                            "the matched %s node '%s' has been removed; ask for disjoint matches",
                            og_node_op_type(match->nodes[i]), og_node_name(match->nodes[i]));
    og_node *old = og_match_last_node(match);
    struct builder builder = {{.is_replacement = true}, match, og_node_graph(old), old};
    og_status status = node ? put_node(match, node) : put_text(&builder, text);
    ogi_arena_free(&builder.text.arena);
    return status == OG_OK ? remove_the_rest(match, builder.graph, node) : status;
}

og_status og_match_replace(const og_match *match, const char *replacement)
{
    og_node *last = og_match_last_node(match);
    return OGI_EDIT(last, replace(match, replacement, NULL));
}

static og_status replace_with_node(const og_match *match, og_node *node)
{
    TRY(ogi_require(node, "the replacement"));
    if (node == og_match_last_node(match))
        return ogi_fail(OG_ERROR_ARGUMENT, "a node cannot replace itself");
    return replace(match, NULL, node);
}

og_status og_match_replace_with_node(const og_match *match, og_node *node)
{
    og_node *last = og_match_last_node(match);
    return OGI_EDIT(last, replace_with_node(match, node));
}
