#include "compare/drawing.h"

#include "compare/details.h"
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
    const og_outline *outline;
    char letter;
    unsigned char *marks;
    /* NULL in a picture of one model. */
    const og_diff *diff;
    /* For the earlier model, the layer that draws its counterparts. */
    const struct layer *later;
    /* For the later model, the index of the change of each vertex that is marked CHANGED. */
    size_t *changes;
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

static const og_vertex *source_of(const struct layer *layer, const og_edge *edge)
{
    return og_outline_vertex(layer->outline, edge->source);
}

static bool is_folded(const struct layer *layer, const og_edge *edge)
{
    const og_vertex *source = source_of(layer, edge);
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
    const og_vertex *vertex = og_outline_vertex(layer->outline, v);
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
        const og_edge *edge = og_outline_edge_into(layer->outline, v, port);
        if (!is_folded(layer, edge) || lines++ >= MOST_LINES)
            continue;
        fprintf(begin_capture(&line), "input %u: ", (unsigned)port);
        write_constant(line.stream, source_of(layer, edge)->constant);
        write_small_line(&line);
    }
    if (lines > MOST_LINES)
        printf(NEXT_ROW "<font point-size=\"9\">and %zu more</font>", lines - MOST_LINES);
}

static void write_details(const og_diff *diff, size_t change)
{
    for (size_t i = 0; og_diff_detail(diff, change, i) != NULL && i < MOST_LINES; i++) {
        if (og_diff_detail(diff, change, i)->aspect == OG_ASPECT_INPUT)
            continue; /* The arrows show it. */
        struct detail_text text = describe_detail(diff, change, i);
        struct capture line;
        fprintf(begin_capture(&line), "%s: ", text.what);
        if (text.note != NULL)
            fputs(text.note, line.stream);
        else
            fprintf(line.stream, "was %s", text.before != NULL ? text.before : "not set");
        write_captured(NEXT_ROW "<font point-size=\"9\" color=\"#9a6700\"><b>", &line,
                       "</b></font>");
        free_detail_text(&text);
    }
}

/* The vertex of the later model that stands for one of this layer, or OG_NO_INDEX. */
static uint32_t later_vertex(const struct layer *layer, uint32_t v)
{
    return layer->later != NULL ? og_diff_pair_vertex(layer->diff, OG_BEFORE, v) : OG_NO_INDEX;
}

static void draw_vertex(const struct layer *layer, uint32_t v)
{
    const og_vertex *vertex = og_outline_vertex(layer->outline, v);
    struct capture line;
    printf("  %c%u [label=<" FIRST_ROW "%s", layer->letter, (unsigned)v,
           looks[layer->marks[v]].sign);
    if (vertex->node != NULL)
        write_operator(begin_capture(&line), vertex->node);
    else
        write_name(begin_capture(&line), vertex->label);
    write_captured("<b>", &line, "</b>");

    if (vertex->node != NULL)
        write_printable(begin_capture(&line), og_node_name(vertex->node));
    else if (vertex->constant != NULL)
        write_constant(begin_capture(&line), vertex->constant);
    else
        write_type(begin_capture(&line), vertex->declaration);
    write_small_line(&line);
    write_node_lines(layer, v);
    if (layer->changes != NULL && layer->marks[v] == CHANGED)
        write_details(layer->diff, layer->changes[v]);

    const char *shape = vertex->declaration != NULL ? ", shape=ellipse"
                        : vertex->node == NULL      ? ", shape=note"
                                                    : "";
    printf(LAST_ROW_END ">%s%s];\n", shape, looks[layer->marks[v]].box);
}

/* Graphviz lets a cluster be opened again. Returns the number of braces to close. */
static int open_clusters(const struct layer *layer, uint32_t s)
{
    if (layer->later != NULL && og_diff_pair_scope(layer->diff, OG_BEFORE, s) != OG_NO_INDEX)
        return open_clusters(layer->later, og_diff_pair_scope(layer->diff, OG_BEFORE, s));
    if (s == 0)
        return 0;
    const og_scope *scope = og_outline_scope(layer->outline, s);
    int depth = scope->owner != OG_NO_INDEX
                    ? open_clusters(layer, og_outline_vertex(layer->outline, scope->owner)->scope)
                    : 0;
    struct capture title;
    if (scope->owner != OG_NO_INDEX)
        write_name(begin_capture(&title), og_attr_name(holding_attr(scope->graph)));
    else
        write_place(begin_capture(&title), scope->graph);
    printf("  subgraph cluster_%c%u {\n", layer->letter, (unsigned)s);
    write_captured("  label=<", &title, ">;\n");
    return depth + 1;
}

static void draw_vertices(const struct layer *layer)
{
    const og_scope *scope;
    for (uint32_t s = 0; (scope = og_outline_scope(layer->outline, s)) != NULL; s++) {
        int depth = -1;
        for (uint32_t v = scope->first; v < scope->end; v++) {
            if (layer->marks[v] == HIDDEN)
                continue;
            if (depth < 0)
                depth = open_clusters(layer, s);
            draw_vertex(layer, v);
        }
        while (depth-- > 0)
            puts("  }");
    }
}

/* Writes the name of the box that stands for a vertex, if there is one. */
static bool name_box(const struct layer *layer, uint32_t v, char name[16])
{
    if (later_vertex(layer, v) != OG_NO_INDEX)
        return name_box(layer->later, later_vertex(layer, v), name);
    snprintf(name, 16, "%c%u", layer->letter, (unsigned)v);
    return v != OG_NO_INDEX && layer->marks[v] != HIDDEN;
}

static void draw_edge(const struct layer *layer, const og_edge *edge, enum mark mark)
{
    char from[16], to[16];
    if (!name_box(layer, edge->source, from) || !name_box(layer, edge->reader, to))
        return;
    const og_vertex *source = source_of(layer, edge);
    const og_type *type =
        og_graph_get_type(og_outline_scope(layer->outline, source->scope)->graph, edge->value);
    struct capture label;
    begin_capture(&label);
    /* Any other box states its type itself. */
    if (og_type_get_kind(type) != OG_TYPE_UNKNOWN && source->node != NULL && mark != REMOVED &&
        og_outline_vertex(layer->outline, edge->reader)->node != NULL) {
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
    const og_outline *outline = layer->outline;
    const og_vertex *vertex = og_outline_vertex(outline, v);
    char from[16], to[16];
    bool above = false, below = false;
    for (uint32_t port = 0; port < vertex->edge_count; port++) {
        const og_edge *edge = og_outline_edge_into(outline, v, port);
        above |= edge->source != OG_NO_INDEX && !is_folded(layer, edge) &&
                 !name_box(layer, edge->source, from);
    }
    for (uint32_t e = vertex->first_use; e != OG_NO_INDEX;
         e = og_outline_edge(outline, e)->next_use)
        below |= !name_box(layer, og_outline_edge(outline, e)->reader, to);
    if (above)
        draw_stub(layer, v, true);
    if (below)
        draw_stub(layer, v, false);
    if (vertex->kind == OG_VERTEX_OUTPUT && name_box(layer, v, from) &&
        name_box(layer, og_outline_scope(outline, vertex->scope)->owner, to))
        printf("  %s -> %s [style=dotted];\n", from, to);
}

static void show(struct layer *layer, uint32_t v, uint32_t *queue, uint32_t *count)
{
    if (v != OG_NO_INDEX && layer->marks[v] == HIDDEN &&
        og_outline_vertex(layer->outline, v)->constant == NULL) {
        layer->marks[v] = PLAIN;
        queue[(*count)++] = v;
    }
}

static void show_neighbours(struct layer *layer, int64_t depth)
{
    const og_outline *outline = layer->outline;
    uint32_t *queue = allocate(og_outline_vertex_count(outline), sizeof *queue);
    uint32_t count = 0, next = 0;
    for (uint32_t v = 0; v < og_outline_vertex_count(outline); v++) {
        if (layer->marks[v] != HIDDEN)
            queue[count++] = v;
    }
    for (; depth > 0 && next < count; depth--) {
        for (uint32_t end = count; next < end; next++) {
            const og_vertex *vertex = og_outline_vertex(outline, queue[next]);
            for (uint32_t port = 0; port < vertex->edge_count; port++)
                show(layer, og_outline_edge_into(outline, queue[next], port)->source, queue,
                     &count);
            for (uint32_t e = vertex->first_use; e != OG_NO_INDEX;
                 e = og_outline_edge(outline, e)->next_use)
                show(layer, og_outline_edge(outline, e)->reader, queue, &count);
            if (vertex->kind == OG_VERTEX_OUTPUT)
                show(layer, og_outline_scope(outline, vertex->scope)->owner, queue, &count);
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

static struct layer new_layer(const og_outline *outline, char letter, const og_diff *diff)
{
    unsigned char *marks = allocate(og_outline_vertex_count(outline), 1);
    return (struct layer){.outline = outline, .letter = letter, .marks = marks, .diff = diff};
}

void draw_model(const og_outline *outline, og_node *const *centres, size_t centre_count,
                int64_t depth)
{
    struct layer layer = new_layer(outline, 'n', NULL);
    for (uint32_t v = 0; v < og_outline_vertex_count(outline); v++) {
        const og_vertex *vertex = og_outline_vertex(outline, v);
        if (centre_count == 0 && (vertex->constant == NULL || vertex->first_use == OG_NO_INDEX))
            layer.marks[v] = PLAIN;
        for (size_t i = 0; i < centre_count; i++)
            layer.marks[v] = centres[i] == vertex->node ? CENTRE : layer.marks[v];
    }
    show_neighbours(&layer, depth);

    begin_picture();
    draw_vertices(&layer);
    for (uint32_t v = 0; v < og_outline_vertex_count(outline); v++) {
        if (layer.marks[v] == HIDDEN)
            continue;
        for (uint32_t port = 0; port < og_outline_vertex(outline, v)->edge_count; port++)
            draw_edge(&layer, og_outline_edge_into(outline, v, port), PLAIN);
        draw_links(&layer, v);
    }
    puts("}");
    free(layer.marks);
}

/* An arrow that is gone needs a box at its start, even where nothing else changed. */
static void show_former_sources(const struct layer *old, struct layer *new)
{
    const og_change *change;
    for (size_t i = 0; (change = og_diff_change(old->diff, i)) != NULL; i++) {
        const og_vertex *vertex = og_outline_vertex(old->outline, change->before);
        for (uint32_t port = 0; vertex != NULL && port < vertex->edge_count; port++) {
            const og_edge *edge = og_outline_edge_into(old->outline, change->before, port);
            uint32_t partner = later_vertex(old, edge->source);
            const og_vertex *source = og_outline_vertex(new->outline, partner);
            if (source != NULL && source->constant == NULL && HIDDEN == new->marks[partner])
                new->marks[partner] = PLAIN;
        }
    }
}

/* Details come in the order of their ports, so `*next` only moves on. */
static bool is_rewired(const struct layer *new, uint32_t v, uint32_t port, size_t *next)
{
    const og_detail *detail;
    for (; new->marks[v] == CHANGED &&
           (detail = og_diff_detail(new->diff, new->changes[v], *next)) != NULL;
         ++*next) {
        if (detail->aspect == OG_ASPECT_INPUT && detail->port >= port)
            return detail->port == port;
    }
    return false;
}

static void draw_changed_edges(const struct layer *old, const struct layer *new, uint32_t before,
                               uint32_t after)
{
    const og_vertex *was = og_outline_vertex(old->outline, before);
    const og_vertex *is = og_outline_vertex(new->outline, after);
    uint32_t old_count = was != NULL ? was->edge_count : 0;
    uint32_t new_count = is != NULL ? is->edge_count : 0;
    size_t next_detail = 0;
    for (uint32_t port = 0; port < old_count || port < new_count; port++) {
        bool same = was != NULL && is != NULL && !is_rewired(new, after, port, &next_detail);
        if (port < new_count)
            draw_edge(new, og_outline_edge_into(new->outline, after, port), same ? PLAIN : ADDED);
        if (port < old_count && !same)
            draw_edge(old, og_outline_edge_into(old->outline, before, port), REMOVED);
    }
    draw_links(is != NULL ? new : old, is != NULL ? after : before);
}

void draw_changes(const og_diff *diff, int64_t depth)
{
    struct layer new = new_layer(og_diff_outline(diff, OG_AFTER), 'n', diff);
    struct layer old = new_layer(og_diff_outline(diff, OG_BEFORE), 'o', diff);
    old.later = &new;
    new.changes = allocate(og_outline_vertex_count(new.outline), sizeof *new.changes);
    begin_picture();
    const og_change *change;
    for (size_t i = 0; (change = og_diff_change(diff, i)) != NULL; i++) {
        if (change->after != OG_NO_INDEX) {
            new.marks[change->after] = change->before == OG_NO_INDEX ? ADDED : CHANGED;
            new.changes[change->after] = i;
        } else if (change->before != OG_NO_INDEX) {
            old.marks[change->before] = REMOVED;
        } else {
            printf("  model [label=<" FIRST_ROW "%s<b>model</b>", looks[CHANGED].sign);
            write_details(diff, i);
            printf(LAST_ROW_END ">%s];\n", looks[CHANGED].box);
        }
    }
    show_neighbours(&new, depth);
    show_former_sources(&old, &new);

    draw_vertices(&new);
    draw_vertices(&old);
    for (uint32_t v = 0; v < og_outline_vertex_count(new.outline); v++) {
        if (new.marks[v] != HIDDEN)
            draw_changed_edges(&old, &new, og_diff_pair_vertex(diff, OG_AFTER, v), v);
    }
    for (uint32_t v = 0; v < og_outline_vertex_count(old.outline); v++) {
        if (old.marks[v] != HIDDEN)
            draw_changed_edges(&old, &new, v, OG_NO_INDEX);
    }
    puts("}");
    free(new.changes);
    free(old.marks);
    free(new.marks);
}
