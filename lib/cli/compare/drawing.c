#include "compare/drawing.h"

#include "support/describe.h"
#include "support/fail.h"
#include "support/text.h"
#include "support/walk.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Wider boxes spoil the layout, and Graphviz refuses very long strings. */
    LONGEST_LINE = 64,
    MOST_LINES = 12
};

/* Graphviz sets lines too close together, so each is a row of a table. */
#define FIRST_ROW "<table border=\"0\" cellspacing=\"0\" cellpadding=\"1\"><tr><td>"
#define NEXT_ROW "</td></tr><tr><td>"
#define LAST_ROW_END "</td></tr></table>"

enum mark {
    HIDDEN,
    PLAIN,
    CENTRE,
    ADDED,
    REMOVED,
    CHANGED
};

/* The signs and dashes tell the marks apart without colour too. */
static const struct {
    const char *sign, *box, *arrow;
} looks[] = {
    [PLAIN] = {"", "", ""},
    [CENTRE] = {"", ", color=\"#0969da\", fillcolor=\"#ddf4ff\", penwidth=2", ""},
    [ADDED] = {"+ ", ", color=\"#1a7f37\", fillcolor=\"#dafbe1\", penwidth=2",
               ", color=\"#1a7f37\", penwidth=2"},
    [REMOVED] = {"&#8722; ",
                 ", color=\"#cf222e\", fillcolor=\"#ffebe9\", style=\"rounded,filled,dashed\"",
                 ", color=\"#cf222e\", style=dashed"},
    [CHANGED] = {"~ ", ", color=\"#9a6700\", fillcolor=\"#fff8c5\", penwidth=2", ""},
};

/* One model's part of the picture. Of the earlier of two, only what was removed is drawn. */
struct layer {
    const struct outline *outline;
    char letter;
    unsigned char *marks;
    /* For the earlier model: its counterparts, and the layer that draws them. */
    const struct side *side;
    const struct layer *later;
};

void add_shapes(og_model *model)
{
    if (og_model_infer_shapes(model, OG_INFER_LENIENT | OG_INFER_KEEP_OUTPUTS) != OG_OK)
        warn("drawing only the declared shapes: %s", og_error_message());
}

/* Printable text, as part of an HTML label. In the middle of a long line is least to lose. */
static void write_markup(const char *text)
{
    size_t length = strlen(text);
    for (size_t at = 0; at < length; at++) {
        if (length > LONGEST_LINE && at >= LONGEST_LINE / 3 && at < length - LONGEST_LINE * 2 / 3 &&
            (text[at] & 0xc0) != 0x80) {
            fputs("&#8230;", stdout);
            for (at = length - LONGEST_LINE * 2 / 3; (text[at] & 0xc0) == 0x80;)
                at++;
        }
        if (text[at] == '\\')
            fputs("\\\\", stdout); /* Graphviz expands \N and the like even here. */
        else if (strchr("&<>\"'[]", text[at]) != NULL)
            printf("&#%d;", text[at]);
        else
            putchar(text[at]);
    }
}

static void write_captured(const char *before, struct capture *capture, const char *after)
{
    char *text = end_capture(capture);
    if (*text != '\0') {
        fputs(before, stdout);
        write_markup(text);
        fputs(after, stdout);
    }
    free(text);
}

static void write_small_line(struct capture *capture)
{
    write_captured(NEXT_ROW "<font point-size=\"9\">", capture, "</font>");
}

static const struct vertex *source_of(const struct layer *layer, const struct edge *edge)
{
    return edge->source != NONE ? &layer->outline->vertices[edge->source] : NULL;
}

static bool is_folded(const struct layer *layer, const struct edge *edge)
{
    const struct vertex *source = source_of(layer, edge);
    return source != NULL && source->constant != NULL && layer->marks[edge->source] == HIDDEN;
}

/* A few integers tell a shape or the axes, while a few weights only take room. */
static void write_constant(FILE *out, const og_tensor *tensor)
{
    bool telling = og_tensor_dtype(tensor) == OG_INT64 || og_tensor_count(tensor) <= 4;
    (telling ? write_tensor : write_tensor_type)(out, tensor);
}

static void write_node_lines(const struct layer *layer, uint32_t v)
{
    const struct vertex *vertex = &layer->outline->vertices[v];
    struct capture line;
    size_t lines = 0;
    og_attr *attr;
    FOR_EACH_ATTR (attr, vertex->node) {
        if (og_attr_graph(attr, 0) != NULL || lines++ >= MOST_LINES)
            continue;
        write_name(begin_capture(&line), og_attr_name(attr));
        fputs(" = ", line.stream);
        write_attr_value(line.stream, attr);
        write_small_line(&line);
    }
    for (uint32_t port = 0; port < vertex->edge_count; port++) {
        const struct edge *edge = edge_into(layer->outline, v, port);
        if (!is_folded(layer, edge) || lines++ >= MOST_LINES)
            continue;
        fprintf(begin_capture(&line), "input %u: ", (unsigned)port);
        write_constant(line.stream, source_of(layer, edge)->constant);
        write_small_line(&line);
    }
    if (lines > MOST_LINES)
        printf(NEXT_ROW "<font point-size=\"9\">and %zu more</font>", lines - MOST_LINES);
}

static void write_details(const struct change *change)
{
    for (size_t i = 0; change != NULL && i < change->detail_count && i < MOST_LINES; i++) {
        const struct detail *detail = &change->details[i];
        if (detail->rewiring)
            continue; /* The arrows show it. */
        struct capture line;
        fprintf(begin_capture(&line), "%s: ", detail->what);
        if (detail->note != NULL)
            fputs(detail->note, line.stream);
        else
            fprintf(line.stream, "was %s", detail->before != NULL ? detail->before : "not set");
        write_captured(NEXT_ROW "<font point-size=\"9\" color=\"#9a6700\"><b>", &line,
                       "</b></font>");
    }
}

static void draw_vertex(const struct layer *layer, uint32_t v, const struct change *change)
{
    const struct vertex *vertex = &layer->outline->vertices[v];
    struct capture line;
    printf("  %c%u [label=<" FIRST_ROW "%s", layer->letter, (unsigned)v,
           looks[layer->marks[v]].sign);
    if (vertex->node != NULL)
        write_operator(begin_capture(&line), vertex->node);
    else
        write_name(begin_capture(&line), vertex_label(vertex));
    write_captured("<b>", &line, "</b>");

    if (vertex->node != NULL)
        write_printable(begin_capture(&line), og_node_name(vertex->node));
    else if (vertex->constant != NULL)
        write_constant(begin_capture(&line), vertex->constant);
    else
        write_type(begin_capture(&line), vertex->declaration);
    write_small_line(&line);
    write_node_lines(layer, v);
    write_details(change);

    const char *shape = vertex->declaration != NULL ? ", shape=ellipse"
                        : vertex->node == NULL      ? ", shape=note"
                                                    : "";
    printf(LAST_ROW_END ">%s%s];\n", shape, looks[layer->marks[v]].box);
}

/* Graphviz lets a cluster be opened again. Returns the number of braces to close. */
static int open_clusters(const struct layer *layer, uint32_t s)
{
    if (layer->later != NULL && layer->side->scope_partners[s] != NONE)
        return open_clusters(layer->later, layer->side->scope_partners[s]);
    if (s == 0)
        return 0;
    const struct scope *scope = &layer->outline->scopes[s];
    int depth = scope->owner != NONE
                    ? open_clusters(layer, layer->outline->vertices[scope->owner].scope)
                    : 0;
    struct capture title;
    if (scope->owner != NONE)
        write_name(begin_capture(&title), og_attr_name(holding_attr(scope->graph)));
    else
        write_place(begin_capture(&title), scope->graph);
    printf("  subgraph cluster_%c%u {\n", layer->letter, (unsigned)s);
    write_captured("  label=<", &title, ">;\n");
    return depth + 1;
}

static void draw_vertices(const struct layer *layer, const struct change *const *changes)
{
    for (uint32_t s = 0; s < layer->outline->scope_count; s++) {
        int depth = -1;
        for (uint32_t v = layer->outline->scopes[s].first; v < layer->outline->scopes[s].end; v++) {
            if (layer->marks[v] == HIDDEN)
                continue;
            if (depth < 0)
                depth = open_clusters(layer, s);
            draw_vertex(layer, v, changes != NULL ? changes[v] : NULL);
        }
        while (depth-- > 0)
            puts("  }");
    }
}

/* Writes the name of the box that stands for a vertex, if there is one. */
static bool name_box(const struct layer *layer, uint32_t v, char name[16])
{
    if (v != NONE && layer->later != NULL && layer->side->partners[v] != NONE)
        return name_box(layer->later, layer->side->partners[v], name);
    snprintf(name, 16, "%c%u", layer->letter, (unsigned)v);
    return v != NONE && layer->marks[v] != HIDDEN;
}

static void draw_edge(const struct layer *layer, const struct edge *edge, enum mark mark)
{
    char from[16], to[16];
    if (!name_box(layer, edge->source, from) || !name_box(layer, edge->reader, to))
        return;
    const struct vertex *source = source_of(layer, edge);
    const og_type *type =
        og_graph_get_type(layer->outline->scopes[source->scope].graph, edge->value);
    struct capture label;
    begin_capture(&label);
    /* Any other box states its type itself. */
    if (og_type_get_kind(type) != OG_TYPE_UNKNOWN && source->node != NULL && mark != REMOVED &&
        layer->outline->vertices[edge->reader].node != NULL) {
        fputc(' ', label.stream);
        write_type(label.stream, type);
    }
    printf("  %s -> %s [label=<", from, to);
    write_captured("", &label, "");
    printf(">%s];\n", looks[mark].arrow);
}

static void draw_stub(const struct layer *layer, uint32_t v, bool above)
{
    char box[16];
    name_box(layer, v, box);
    printf("  %s_%d [label=<&#8943;>, shape=plain, style=solid];\n", box, above);
    printf(above ? "  %s_1 -> %s [style=dotted];\n" : "  %s -> %s_0 [style=dotted];\n", box, box);
}

/* Dots where the picture is cut off, and arrows from a subgraph's outputs to its owner. */
static void draw_links(const struct layer *layer, uint32_t v)
{
    const struct outline *outline = layer->outline;
    const struct vertex *vertex = &outline->vertices[v];
    char from[16], to[16];
    bool above = false, below = false;
    for (uint32_t port = 0; port < vertex->edge_count; port++) {
        const struct edge *edge = edge_into(outline, v, port);
        above |=
            edge->source != NONE && !is_folded(layer, edge) && !name_box(layer, edge->source, from);
    }
    for (uint32_t e = vertex->first_use; e != NONE; e = outline->edges[e].next_use)
        below |= !name_box(layer, outline->edges[e].reader, to);
    if (above)
        draw_stub(layer, v, true);
    if (below)
        draw_stub(layer, v, false);
    if (vertex->kind == VERTEX_OUTPUT && name_box(layer, v, from) &&
        name_box(layer, outline->scopes[vertex->scope].owner, to))
        printf("  %s -> %s [style=dotted];\n", from, to);
}

static void show(struct layer *layer, uint32_t v, uint32_t *queue, uint32_t *count)
{
    if (v != NONE && layer->marks[v] == HIDDEN && layer->outline->vertices[v].constant == NULL) {
        layer->marks[v] = PLAIN;
        queue[(*count)++] = v;
    }
}

static void show_neighbours(struct layer *layer, int64_t depth)
{
    const struct outline *outline = layer->outline;
    uint32_t *queue = allocate(outline->vertex_count, sizeof *queue);
    uint32_t count = 0, next = 0;
    for (uint32_t v = 0; v < outline->vertex_count; v++) {
        if (layer->marks[v] != HIDDEN)
            queue[count++] = v;
    }
    for (; depth > 0 && next < count; depth--) {
        for (uint32_t end = count; next < end; next++) {
            const struct vertex *vertex = &outline->vertices[queue[next]];
            for (uint32_t port = 0; port < vertex->edge_count; port++)
                show(layer, edge_into(outline, queue[next], port)->source, queue, &count);
            for (uint32_t e = vertex->first_use; e != NONE; e = outline->edges[e].next_use)
                show(layer, outline->edges[e].reader, queue, &count);
            if (vertex->kind == VERTEX_OUTPUT)
                show(layer, outline->scopes[vertex->scope].owner, queue, &count);
        }
    }
    free(queue);
}

static void begin_picture(void)
{
    puts("digraph model {\n"
         "  graph [fontname=Helvetica, fontsize=10, color=\"#8c959f\", style=rounded, "
         "ranksep=0.25, pad=0.15];\n"
         "  node [fontname=Helvetica, fontsize=11, shape=box, style=\"rounded,filled\", "
         "color=\"#57606a\", fillcolor=\"#f6f8fa\", height=0.35];\n"
         "  edge [fontname=Helvetica, fontsize=9, color=\"#57606a\", fontcolor=\"#57606a\", "
         "arrowsize=0.7];");
}

void draw_model(const struct outline *outline, og_node *const *centres, size_t centre_count,
                int64_t depth)
{
    struct layer layer = {outline, 'n', allocate(outline->vertex_count, 1), NULL, NULL};
    for (uint32_t v = 0; v < outline->vertex_count; v++) {
        const struct vertex *vertex = &outline->vertices[v];
        if (centre_count == 0 && (vertex->constant == NULL || vertex->first_use == NONE))
            layer.marks[v] = PLAIN;
        for (size_t i = 0; i < centre_count; i++)
            layer.marks[v] = centres[i] == vertex->node ? CENTRE : layer.marks[v];
    }
    show_neighbours(&layer, depth);

    begin_picture();
    draw_vertices(&layer, NULL);
    for (uint32_t v = 0; v < outline->vertex_count; v++) {
        if (layer.marks[v] == HIDDEN)
            continue;
        for (uint32_t port = 0; port < outline->vertices[v].edge_count; port++)
            draw_edge(&layer, edge_into(outline, v, port), PLAIN);
        draw_links(&layer, v);
    }
    puts("}");
    free(layer.marks);
}

/* An arrow that is gone needs a box at its start, even where nothing else changed. */
static void show_former_sources(const struct layer *old, struct layer *new,
                                const struct changes *changes)
{
    for (size_t i = 0; i < changes->count; i++) {
        uint32_t v = changes->items[i].before;
        for (uint32_t port = 0; v != NONE && port < old->outline->vertices[v].edge_count; port++) {
            uint32_t source = edge_into(old->outline, v, port)->source;
            uint32_t partner = source != NONE ? old->side->partners[source] : NONE;
            if (partner != NONE &&
                new->marks[partner] == HIDDEN &&new->outline->vertices[partner].constant == NULL)
                new->marks[partner] = PLAIN;
        }
    }
}

static void draw_changed_edges(const struct pairing *pairing, const struct layer *old,
                               const struct layer *new, uint32_t before, uint32_t after)
{
    uint32_t old_count = before != NONE ? old->outline->vertices[before].edge_count : 0;
    uint32_t new_count = after != NONE ? new->outline->vertices[after].edge_count : 0;
    for (uint32_t port = 0; port < old_count || port < new_count; port++) {
        bool same = before != NONE && after != NONE &&
                    same_source(pairing, edge_into(old->outline, before, port),
                                edge_into(new->outline, after, port));
        if (port < new_count)
            draw_edge(new, edge_into(new->outline, after, port), same ? PLAIN : ADDED);
        if (port < old_count && !same)
            draw_edge(old, edge_into(old->outline, before, port), REMOVED);
    }
    draw_links(after != NONE ? new : old, after != NONE ? after : before);
}

void draw_changes(const struct pairing *pairing, const struct changes *changes, int64_t depth)
{
    const struct outline *before = &pairing->before.outline, *after = &pairing->after.outline;
    struct layer new = {after, 'n', allocate(after->vertex_count, 1), NULL, NULL};
    struct layer old = {before, 'o', allocate(before->vertex_count, 1), &pairing->before, &new};
    const struct change **change_of = allocate(after->vertex_count, sizeof(const struct change *));
    begin_picture();
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = &changes->items[i];
        if (change->after != NONE) {
            new.marks[change->after] = change->before == NONE ? ADDED : CHANGED;
            change_of[change->after] = change;
        } else if (change->before != NONE) {
            old.marks[change->before] = REMOVED;
        } else {
            printf("  model [label=<" FIRST_ROW "%s<b>model</b>", looks[CHANGED].sign);
            write_details(change);
            printf(LAST_ROW_END ">%s];\n", looks[CHANGED].box);
        }
    }
    show_neighbours(&new, depth);
    show_former_sources(&old, &new, changes);

    draw_vertices(&new, change_of);
    draw_vertices(&old, NULL);
    for (uint32_t v = 0; v < after->vertex_count; v++) {
        if (new.marks[v] != HIDDEN)
            draw_changed_edges(pairing, &old, &new, pairing->after.partners[v], v);
    }
    for (uint32_t v = 0; v < before->vertex_count; v++) {
        if (old.marks[v] != HIDDEN)
            draw_changed_edges(pairing, &old, &new, v, NONE);
    }
    puts("}");
    free(change_of);
    free(old.marks);
    free(new.marks);
}
