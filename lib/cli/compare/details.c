#include "compare/details.h"

#include "support/describe.h"
#include "support/fail.h"
#include "support/text.h"

#include <inttypes.h>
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

static char *measure_text(const og_tensor *tensor, const og_detail *detail)
{
    struct capture capture;
    write_count(begin_capture(&capture), detail->different_count);
    fputs(" of ", capture.stream);
    write_count(capture.stream, og_tensor_count(tensor));
    fprintf(capture.stream, " values differ, by at most %.3g", detail->largest_difference);
    return end_capture(&capture);
}

/* A value may keep its name and get another producer, so then that is named too. */
static char *source_text(const og_outline *outline, const og_edge *edge, bool with_producer)
{
    if (*edge->value == '\0')
        return NULL;
    const og_vertex *source = og_outline_vertex(outline, edge->source);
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

static char *output_text(const og_node *node, size_t port)
{
    const char *value = og_node_output(node, port);
    return value != NULL && *value != '\0' ? name_text("", value) : NULL;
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

/* The inputs or outputs that both models have. */
static char *order_text(const og_diff *diff, og_side side, og_vertex_kind kind)
{
    const og_outline *outline = og_diff_outline(diff, side);
    struct capture capture;
    FILE *out = begin_capture(&capture);
    const char *separator = "";
    for (uint32_t v = 0; v < og_outline_scope(outline, 0)->end; v++) {
        const og_vertex *vertex = og_outline_vertex(outline, v);
        if (vertex->kind != kind || og_diff_pair_vertex(diff, side, v) == OG_NO_INDEX)
            continue;
        fputs(separator, out);
        write_name(out, vertex->label);
        separator = ", ";
    }
    return end_capture(&capture);
}

static char *model_text(const og_diff *diff, og_side side, const og_detail *detail)
{
    og_model *model = og_graph_model(og_outline_scope(og_diff_outline(diff, side), 0)->graph);
    switch (detail->aspect) {
    case OG_ASPECT_IR_VERSION:
        return number_text("", og_model_ir_version(model));
    case OG_ASPECT_OPSET:
        return opset_text(model, detail->name);
    case OG_ASPECT_METADATA:
        return metadata_text(model, detail->name);
    case OG_ASPECT_FUNCTION:
        return function_text(model, detail->function);
    case OG_ASPECT_INPUT_ORDER:
        return order_text(diff, side, OG_VERTEX_INPUT);
    default:
        return order_text(diff, side, OG_VERTEX_OUTPUT);
    }
}

static char *side_text(const og_diff *diff, og_side side, const og_change *change,
                       const og_detail *detail)
{
    const og_outline *outline = og_diff_outline(diff, side);
    const og_vertex *vertex =
        og_outline_vertex(outline, side == OG_BEFORE ? change->before : change->after);
    if (vertex == NULL)
        return model_text(diff, side, detail);
    switch (detail->aspect) {
    case OG_ASPECT_NAME:
        return name_text("", vertex->label);
    case OG_ASPECT_TYPE:
        return type_text(vertex->declaration);
    case OG_ASPECT_POSITION:
        return number_text("", vertex->position);
    case OG_ASPECT_VALUE:
        return tensor_text(vertex->constant);
    case OG_ASPECT_ATTRIBUTE:
        return attr_text(og_node_get_attr(vertex->node, detail->name));
    case OG_ASPECT_OUTPUT:
        return output_text(vertex->node, detail->port);
    default:
        break;
    }
    const og_edge *before =
        og_outline_edge_into(og_diff_outline(diff, OG_BEFORE), change->before, detail->port);
    const og_edge *after =
        og_outline_edge_into(og_diff_outline(diff, OG_AFTER), change->after, detail->port);
    return source_text(outline, side == OG_BEFORE ? before : after,
                       strcmp(before->value, after->value) == 0);
}

static char *subject_text(const og_vertex *vertex, const og_detail *detail)
{
    static const char *const words[] = {[OG_ASPECT_IR_VERSION] = "IR version",
                                        [OG_ASPECT_METADATA] = "metadata",
                                        [OG_ASPECT_INPUT_ORDER] = "order of inputs",
                                        [OG_ASPECT_OUTPUT_ORDER] = "order of outputs",
                                        [OG_ASPECT_NAME] = "name",
                                        [OG_ASPECT_TYPE] = "type",
                                        [OG_ASPECT_POSITION] = "position",
                                        [OG_ASPECT_VALUE] = "value",
                                        [OG_ASPECT_ATTRIBUTE] = "attribute"};
    switch (detail->aspect) {
    case OG_ASPECT_OPSET:
        return name_text("opset", domain_label(detail->name));
    case OG_ASPECT_FUNCTION:
        return place_text(detail->function);
    case OG_ASPECT_INPUT:
        if (vertex->kind == OG_VERTEX_NODE)
            return number_text("input", detail->port);
        return copy_text(vertex->kind == OG_VERTEX_INPUT ? "default" : "source");
    case OG_ASPECT_OUTPUT:
        return number_text("output", detail->port);
    default:
        return detail->name != NULL ? name_text(words[detail->aspect], detail->name)
                                    : copy_text(words[detail->aspect]);
    }
}

struct detail_text describe_detail(const og_diff *diff, size_t change, size_t index)
{
    const og_change *pair = og_diff_change(diff, change);
    const og_detail *detail = og_diff_detail(diff, change, index);
    const og_vertex *vertex = og_outline_vertex(og_diff_outline(diff, OG_BEFORE), pair->before);
    /* The values of a small tensor are shown themselves. */
    bool has_note = detail->is_measured && !is_small_tensor(vertex->constant);
    return (struct detail_text){subject_text(vertex, detail),
                                side_text(diff, OG_BEFORE, pair, detail),
                                side_text(diff, OG_AFTER, pair, detail),
                                has_note ? measure_text(vertex->constant, detail) : NULL};
}

void free_detail_text(struct detail_text *text)
{
    free(text->what);
    free(text->before);
    free(text->after);
    free(text->note);
}
