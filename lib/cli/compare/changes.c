#include "compare/changes.h"

#include "support/describe.h"
#include "support/fail.h"
#include "support/table.h"
#include "support/text.h"
#include "support/walk.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static char *copy_text(const char *text)
{
    return require_memory(strdup(text));
}

/* `word` may be empty. */
static char *name_text(const char *word, const char *name)
{
    struct capture capture;
    fprintf(begin_capture(&capture), "%s%s", word, *word != '\0' ? " " : "");
    write_name(capture.stream, name);
    return end_capture(&capture);
}

static char *number_text(const char *word, int64_t number)
{
    char text[48];
    snprintf(text, sizeof text, "%s%s%" PRId64, word, *word != '\0' ? " " : "", number);
    return copy_text(text);
}

static char *attr_text(const og_attr *attr)
{
    if (attr == NULL)
        return NULL;
    struct capture capture;
    write_attr_value(begin_capture(&capture), attr);
    return end_capture(&capture);
}

static char *tensor_text(const og_tensor *tensor)
{
    struct capture capture;
    write_tensor(begin_capture(&capture), tensor);
    return end_capture(&capture);
}

/* It takes over the three texts. */
static struct detail *add_detail(struct change *change, char *what, char *before, char *after)
{
    APPEND(change->details, change->detail_count,
           (struct detail){what, before, after, NULL, false});
    return &change->details[change->detail_count - 1];
}

static void add_if_different(struct change *change, char *what, char *before, char *after)
{
    if (before != after && (before == NULL || after == NULL || strcmp(before, after) != 0)) {
        add_detail(change, what, before, after);
        return;
    }
    free(what);
    free(before);
    free(after);
}

/* NULL unless both hold real numbers in the same shape. */
static char *measure_difference(const og_tensor *before, const og_tensor *after)
{
    enum {
        CHUNK = 8192
    };
    static double old[CHUNK], new[CHUNK];
    size_t rank = og_tensor_rank(before);
    if (rank != og_tensor_rank(after) ||
        memcmp(og_tensor_dims(before), og_tensor_dims(after), rank * sizeof(int64_t)) != 0)
        return NULL;

    uint64_t total = og_tensor_count(before), different = 0;
    double largest = 0;
    for (uint64_t first = 0; first < total; first += CHUNK) {
        size_t count = total - first < CHUNK ? (size_t)(total - first) : CHUNK;
        if (og_tensor_read_doubles(before, first, old, count) != OG_OK ||
            og_tensor_read_doubles(after, first, new, count) != OG_OK)
            return NULL;
        for (size_t i = 0; i < count; i++) {
            if (old[i] == new[i] || (isnan(old[i]) && isnan(new[i])))
                continue;
            double gap = fabs(old[i] - new[i]);
            different++;
            largest = gap > largest || isnan(gap) ? gap : largest;
        }
    }
    struct capture capture;
    write_count(begin_capture(&capture), different);
    fputs(" of ", capture.stream);
    write_count(capture.stream, total);
    fprintf(capture.stream, " values differ, by at most %.3g", largest);
    return end_capture(&capture);
}

static void compare_constants(struct change *change, const og_tensor *before,
                              const og_tensor *after)
{
    struct detail *detail =
        add_detail(change, copy_text("value"), tensor_text(before), tensor_text(after));
    if (!is_small_tensor(before))
        detail->note = measure_difference(before, after);
}

static void compare_attr(struct change *change, const og_attr *before, const og_attr *after)
{
    if (before == NULL || after == NULL || hash_attr(before) != hash_attr(after))
        add_detail(change, name_text("attribute", og_attr_name(before != NULL ? before : after)),
                   attr_text(before), attr_text(after));
}

static void compare_attrs(struct change *change, const og_node *before, const og_node *after)
{
    og_attr *attr;
    FOR_EACH_ATTR (attr, before)
        compare_attr(change, attr, og_node_get_attr(after, og_attr_name(attr)));
    FOR_EACH_ATTR (attr, after) {
        if (og_node_get_attr(before, og_attr_name(attr)) == NULL)
            compare_attr(change, NULL, attr);
    }
}

/* A value may keep its name and get another producer, so then that is named too. */
static char *source_text(const struct outline *outline, const struct edge *edge, bool with_producer)
{
    if (*edge->value == '\0')
        return NULL;
    const struct vertex *source = edge->source != NONE ? &outline->vertices[edge->source] : NULL;
    struct capture capture;
    FILE *out = begin_capture(&capture);
    write_name(out, edge->value);
    if (source == NULL) {
        fputs(" (undefined)", out);
    } else if (source->constant != NULL) {
        fputc(' ', out);
        write_tensor(out, source->constant);
    } else if (with_producer && source->node != NULL) {
        fputs(" from ", out);
        write_operator(out, source->node);
        if (*og_node_name(source->node) != '\0') {
            fputc(' ', out);
            write_name(out, og_node_name(source->node));
        }
    }
    return end_capture(&capture);
}

static void compare_sources(const struct pairing *pairing, struct change *change)
{
    const struct outline *old = &pairing->before.outline, *new = &pairing->after.outline;
    const struct vertex *vertex = &new->vertices[change->after];
    for (uint32_t port = 0;
         port < vertex->edge_count || port < old->vertices[change->before].edge_count; port++) {
        const struct edge *before = edge_into(old, change->before, port);
        const struct edge *after = edge_into(new, change->after, port);
        if (same_source(pairing, before, after))
            continue;
        bool same_name = strcmp(before->value, after->value) == 0;
        char *what = vertex->kind == VERTEX_NODE
                         ? number_text("input", port)
                         : copy_text(vertex->kind == VERTEX_INPUT ? "default" : "source");
        add_detail(change, what, source_text(old, before, same_name),
                   source_text(new, after, same_name))
            ->rewiring = true;
    }
}

static char *output_text(const og_node *node, size_t port)
{
    const char *value = og_node_output(node, port);
    return value != NULL && *value != '\0' ? name_text("", value) : NULL;
}

/* Only whether a node gives an output matters, not what it is called. */
static void compare_outputs(struct change *change, const og_node *before, const og_node *after)
{
    for (size_t port = 0; port < og_node_output_count(before) || port < og_node_output_count(after);
         port++) {
        const char *old = og_node_output(before, port), *new = og_node_output(after, port);
        if ((old != NULL && *old != '\0') != (new != NULL &&*new != '\0'))
            add_detail(change, number_text("output", (int64_t)port), output_text(before, port),
                       output_text(after, port));
    }
}

static void compare_pair(const struct pairing *pairing, struct change *change)
{
    const struct vertex *before = &pairing->before.outline.vertices[change->before];
    const struct vertex *after = &pairing->after.outline.vertices[change->after];
    if (after->declaration != NULL && after->scope == 0) {
        add_if_different(change, copy_text("name"), name_text("", vertex_label(before)),
                         name_text("", vertex_label(after)));
        add_if_different(change, copy_text("type"), type_text(before->declaration),
                         type_text(after->declaration));
    } else if (after->declaration != NULL && before->position != after->position) {
        add_detail(change, copy_text("position"), number_text("", before->position),
                   number_text("", after->position));
    }
    if (pairing->before.prints[change->before].content !=
        pairing->after.prints[change->after].content) {
        if (before->constant != NULL && after->constant != NULL)
            compare_constants(change, before->constant, after->constant);
        else
            compare_attrs(change, before->node, after->node);
    }
    compare_sources(pairing, change);
    compare_outputs(change, before->node, after->node);
}

static char *opset_text(og_model *model, const char *domain)
{
    int64_t version = og_model_opset(model, domain);
    return version != 0 ? number_text("", version) : NULL;
}

static char *metadata_text(og_model *model, const char *key)
{
    const char *value = og_model_get_metadata(model, key);
    return value != NULL ? name_text("", value) : NULL;
}

/* What a function has besides its body. */
static char *function_text(og_model *model, const og_graph *like)
{
    og_graph *function = og_model_get_function(model, og_function_domain(like), og_graph_name(like),
                                               og_function_overload(like));
    if (function == NULL)
        return NULL;
    struct capture capture;
    write_function_header(begin_capture(&capture), function);
    return end_capture(&capture);
}

/* Compare what `listed` has; the second time round, only what the earlier model lacks. */
static void compare_model_lists(struct change *change, og_model *before, og_model *after,
                                og_model *listed)
{
    const char *key;
    for (size_t i = 0; (key = og_model_opset_domain(listed, i)) != NULL; i++) {
        if (listed == before || og_model_opset(before, key) == 0)
            add_if_different(change, name_text("opset", domain_label(key)), opset_text(before, key),
                             opset_text(after, key));
    }
    for (size_t i = 0; (key = og_model_metadata_key(listed, i)) != NULL; i++) {
        if (listed == before || og_model_get_metadata(before, key) == NULL)
            add_if_different(change, name_text("metadata", key), metadata_text(before, key),
                             metadata_text(after, key));
    }
    for (size_t i = 0; i < og_model_function_count(listed); i++) {
        const og_graph *function = og_model_function(listed, i);
        char *old = function_text(before, function);
        if (listed == before || old == NULL)
            add_if_different(change, place_text(function), old, function_text(after, function));
        else
            free(old);
    }
}

/* Callers may pass inputs and take outputs by position, so the order of those that stay matters. */
static void compare_order(const struct pairing *pairing, struct change *change,
                          enum vertex_kind kind)
{
    const struct side *sides[] = {&pairing->before, &pairing->after};
    char *lists[2];
    bool reordered = false;
    for (int side = 0; side < 2; side++) {
        const struct outline *outline = &sides[side]->outline;
        struct capture capture;
        FILE *out = begin_capture(&capture);
        uint32_t previous = NONE;
        for (uint32_t v = 0; v < outline->scopes[0].end; v++) {
            uint32_t partner = sides[side]->partners[v];
            if (outline->vertices[v].kind != kind || partner == NONE)
                continue;
            fputs(previous != NONE ? ", " : "", out);
            write_name(out, vertex_label(&outline->vertices[v]));
            reordered |= previous != NONE && partner < previous;
            previous = partner;
        }
        lists[side] = end_capture(&capture);
    }
    if (reordered) {
        add_detail(change, copy_text(kind == VERTEX_INPUT ? "order of inputs" : "order of outputs"),
                   lists[0], lists[1]);
    } else {
        free(lists[0]);
        free(lists[1]);
    }
}

static struct change compare_models(const struct pairing *pairing)
{
    og_model *before = pairing->before.outline.model, *after = pairing->after.outline.model;
    struct change change = {NONE, NONE, NULL, 0};
    add_if_different(&change, copy_text("IR version"), number_text("", og_model_ir_version(before)),
                     number_text("", og_model_ir_version(after)));
    compare_model_lists(&change, before, after, before);
    compare_model_lists(&change, before, after, after);
    compare_order(pairing, &change, VERTEX_INPUT);
    compare_order(pairing, &change, VERTEX_OUTPUT);
    return change;
}

/* When a whole subgraph comes or goes, its inputs and outputs go without saying. */
static bool stands_alone(const struct side *side, uint32_t v)
{
    const struct vertex *vertex = &side->outline.vertices[v];
    return side->partners[v] == NONE &&
           (vertex->declaration == NULL || side->scope_partners[vertex->scope] != NONE);
}

static void list_removals(const struct pairing *pairing, struct changes *changes, uint32_t *next,
                          uint32_t end)
{
    for (; *next < end; ++*next) {
        if (stands_alone(&pairing->before, *next))
            APPEND(changes->items, changes->count, (struct change){*next, NONE, NULL, 0});
    }
}

struct changes list_changes(const struct pairing *pairing)
{
    struct changes changes = {0};
    struct change change = compare_models(pairing);
    if (change.detail_count > 0)
        APPEND(changes.items, changes.count, change);

    uint32_t next_removal = 0;
    for (uint32_t v = 0; v < pairing->after.outline.vertex_count; v++) {
        change = (struct change){pairing->after.partners[v], v, NULL, 0};
        if (change.before != NONE) {
            list_removals(pairing, &changes, &next_removal, change.before);
            compare_pair(pairing, &change);
        }
        if (change.detail_count > 0 || stands_alone(&pairing->after, v))
            APPEND(changes.items, changes.count, change);
    }
    list_removals(pairing, &changes, &next_removal, pairing->before.outline.vertex_count);
    return changes;
}

void free_changes(struct changes *changes)
{
    for (size_t i = 0; i < changes->count; i++) {
        for (size_t j = 0; j < changes->items[i].detail_count; j++) {
            const struct detail *detail = &changes->items[i].details[j];
            free(detail->what);
            free(detail->before);
            free(detail->after);
            free(detail->note);
        }
        free(changes->items[i].details);
    }
    free(changes->items);
}
