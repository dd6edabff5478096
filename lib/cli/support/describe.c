#include "support/describe.h"

#include "command.h"
#include "support/text.h"
#include "support/walk.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_SHOWN_ITEMS = 16,
    MOST_SHOWN_BYTES = 80
};

const char *domain_label(const char *domain)
{
    return *domain != '\0' ? domain : "ai.onnx";
}

const char *dtype_label(og_dtype dtype)
{
    return dtype != OG_UNDEFINED && og_dtype_name(dtype) != NULL ? og_dtype_name(dtype) : "?";
}

static void write_shape(FILE *out, const og_type *type)
{
    if (og_type_rank(type) < 0)
        return;
    fputc('[', out);
    for (size_t axis = 0; axis < (size_t)og_type_rank(type); axis++) {
        const char *symbol = og_type_dim_symbol(type, axis);
        int64_t number;
        fputs(axis > 0 ? "," : "", out);
        if (og_type_dim(type, axis) >= 0)
            fprintf(out, "%" PRId64, og_type_dim(type, axis));
        else if (symbol == NULL)
            fputc('?', out);
        else if (parse_integer(symbol, &number) || strcmp(symbol, "?") == 0)
            write_quoted(out, symbol, strlen(symbol));
        else
            write_name(out, symbol);
    }
    fputc(']', out);
}

void write_type(FILE *out, const og_type *type)
{
    og_type_kind kind = og_type_get_kind(type);
    switch (kind) {
    case OG_TYPE_TENSOR:
    case OG_TYPE_SPARSE_TENSOR:
        fprintf(out, "%s%s", kind == OG_TYPE_TENSOR ? "" : "sparse ",
                dtype_label(og_type_dtype(type)));
        write_shape(out, type);
        return;
    case OG_TYPE_SEQUENCE:
    case OG_TYPE_OPTIONAL:
        fputs(kind == OG_TYPE_SEQUENCE ? "sequence<" : "optional<", out);
        write_type(out, og_type_element(type));
        break;
    case OG_TYPE_MAP:
        fprintf(out, "map<%s,", dtype_label(og_type_dtype(type)));
        write_type(out, og_type_element(type));
        break;
    case OG_TYPE_OPAQUE:
        fputs("opaque<", out);
        write_name(out, og_type_opaque_domain(type));
        fputc(',', out);
        write_name(out, og_type_opaque_name(type));
        break;
    default:
        fputc('?', out);
        return;
    }
    fputc('>', out);
}

char *type_text(const og_type *type)
{
    struct capture capture;
    write_type(begin_capture(&capture), type);
    return end_capture(&capture);
}

static void write_typed_name(FILE *out, const char *name, const og_type *type)
{
    write_name(out, name);
    if (og_type_get_kind(type) != OG_TYPE_UNKNOWN) {
        fputs(": ", out);
        write_type(out, type);
    }
}

void write_declaration(FILE *out, const og_type *declaration)
{
    write_typed_name(out, og_type_name(declaration), declaration);
}

void write_tensor_type(FILE *out, const og_tensor *tensor)
{
    fprintf(out, "%s%s[", og_tensor_is_sparse(tensor) ? "sparse " : "",
            dtype_label(og_tensor_dtype(tensor)));
    for (size_t axis = 0; axis < og_tensor_rank(tensor); axis++)
        fprintf(out, "%s%" PRId64, axis > 0 ? "," : "", og_tensor_dims(tensor)[axis]);
    fputc(']', out);
}

void write_real(FILE *out, double value, bool single_precision)
{
    char text[32];
    /* %g drops trailing zeros, so fewer than six digits need no try of their own. */
    for (int digits = 6; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (single_precision ? strtof(text, NULL) == (float)value : strtod(text, NULL) == value)
            break;
    }
    fprintf(out, "%s%s", text, strpbrk(text, ".en") == NULL ? ".0" : "");
}

void write_short_string(FILE *out, const char *text, size_t length)
{
    write_quoted(out, text, length < MOST_SHOWN_BYTES ? length : MOST_SHOWN_BYTES);
    if (length > MOST_SHOWN_BYTES)
        fprintf(out, "... (%zu bytes)", length);
}

uint64_t stored_size(const og_tensor *tensor)
{
    if (!og_tensor_is_sparse(tensor))
        return og_tensor_size(tensor);
    return og_tensor_size(og_tensor_sparse_values(tensor)) +
           og_tensor_size(og_tensor_sparse_indices(tensor));
}

bool is_small_tensor(const og_tensor *tensor)
{
    return !og_tensor_is_sparse(tensor) && og_tensor_count(tensor) > 0 &&
           og_tensor_count(tensor) <= MOST_SHOWN_VALUES;
}

void write_tensor(FILE *out, const og_tensor *tensor)
{
    write_tensor_type(out, tensor);
    if (!is_small_tensor(tensor))
        return;

    /* Data that cannot be read is left out here; `check` is the command that says why. */
    size_t count = (size_t)og_tensor_count(tensor), length = 0;
    og_dtype dtype = og_tensor_dtype(tensor);
    int64_t integers[MOST_SHOWN_VALUES];
    double reals[MOST_SHOWN_VALUES];
    bool textual = dtype == OG_STRING && og_tensor_string(tensor, count - 1, NULL) != NULL;
    bool integral = !textual && og_tensor_read_ints(tensor, 0, integers, count) == OG_OK;
    if (!textual && !integral && og_tensor_read_doubles(tensor, 0, reals, count) != OG_OK)
        return;

    for (size_t i = 0; i < count; i++) {
        fputs(i > 0 ? ", " : " {", out);
        if (textual) {
            const char *text = og_tensor_string(tensor, i, &length);
            write_short_string(out, text, length);
        } else if (integral) {
            fprintf(out, dtype == OG_UINT64 ? "%" PRIu64 : "%" PRId64, integers[i]);
        } else {
            write_real(out, reals[i], dtype != OG_DOUBLE);
        }
    }
    fputc('}', out);
}

bool is_list_attr(const og_attr *attr)
{
    og_attr_kind kind = og_attr_get_kind(attr);
    return (kind >= OG_ATTR_FLOATS && kind <= OG_ATTR_GRAPHS) || kind == OG_ATTR_SPARSE_TENSORS ||
           kind == OG_ATTR_TYPES;
}

void write_attr_item(FILE *out, const og_attr *attr, size_t index)
{
    size_t length;
    const char *text = og_attr_string(attr, index, &length);
    if (text != NULL)
        write_short_string(out, text, length);
    else if (og_attr_ints(attr, NULL) != NULL)
        fprintf(out, "%" PRId64, og_attr_ints(attr, NULL)[index]);
    else if (og_attr_floats(attr, NULL) != NULL)
        write_real(out, og_attr_floats(attr, NULL)[index], true);
    else if (og_attr_tensor(attr, index) != NULL)
        write_tensor(out, og_attr_tensor(attr, index));
    else if (og_attr_graph(attr, index) != NULL)
        fputs("graph", out);
    else
        write_type(out, og_attr_type(attr, index));
}

void write_attr_value(FILE *out, const og_attr *attr)
{
    size_t count = og_attr_count(attr);
    if (*og_attr_reference(attr) != '\0') {
        fputc('@', out);
        write_name(out, og_attr_reference(attr));
    } else if (!is_list_attr(attr)) {
        write_attr_item(out, attr, 0);
    } else {
        fputc('[', out);
        for (size_t i = 0; i < count && i < MOST_SHOWN_ITEMS; i++) {
            fputs(i > 0 ? ", " : "", out);
            write_attr_item(out, attr, i);
        }
        if (count > MOST_SHOWN_ITEMS)
            fprintf(out, ", ... (%zu items)", count);
        fputc(']', out);
    }
}

static void write_qualified(FILE *out, const char *domain, const char *name, const char *overload)
{
    if (strcmp(domain_label(domain), "ai.onnx") != 0) {
        write_name(out, domain);
        fputc('.', out);
    }
    write_name(out, name);
    if (*overload != '\0') {
        fputc(':', out);
        write_name(out, overload);
    }
}

void write_operator(FILE *out, const og_node *node)
{
    write_qualified(out, og_node_domain(node), og_node_op_type(node), og_node_overload(node));
}

void write_node(FILE *out, const og_node *node)
{
    for (size_t i = 0; i < og_node_output_count(node); i++) {
        const char *value = og_node_output(node, i);
        fputs(i > 0 ? ", " : "", out);
        write_typed_name(out, value, og_graph_get_type(og_node_graph(node), value));
    }
    fputs(" = ", out);
    set_style(out, STYLE_CYAN);
    write_operator(out, node);
    set_style(out, STYLE_PLAIN);
    fputc('(', out);
    for (size_t i = 0; i < og_node_input_count(node); i++) {
        fputs(i > 0 ? ", " : "", out);
        write_name(out, og_node_input(node, i));
    }
    fputc(')', out);

    og_attr *attr;
    FOR_EACH_ATTR (attr, node) {
        fputc(' ', out);
        write_name(out, og_attr_name(attr));
        fputc('=', out);
        write_attr_value(out, attr);
    }
    if (*og_node_name(node) != '\0') {
        set_style(out, STYLE_FAINT);
        fputs("  # ", out);
        write_name(out, og_node_name(node));
        set_style(out, STYLE_PLAIN);
    }
}

void write_place(FILE *out, const og_graph *graph)
{
    const og_node *owner = og_graph_owner(graph);
    if (og_function_domain(graph) != NULL) {
        fputs("function ", out);
        write_qualified(out, og_function_domain(graph), og_graph_name(graph),
                        og_function_overload(graph));
    } else if (owner != NULL) {
        const og_attr *attr = holding_attr(graph);
        write_name(out, attr != NULL ? og_attr_name(attr) : "subgraph");
        fputs(" of ", out);
        write_name(out, og_node_label(owner));
        if (!is_main_graph(og_node_graph(owner))) {
            fputs(" in ", out);
            write_place(out, og_node_graph(owner));
        }
    }
}

char *place_text(const og_graph *graph)
{
    struct capture capture;
    write_place(begin_capture(&capture), graph);
    return end_capture(&capture);
}

void write_opsets(FILE *out, const og_graph *graph)
{
    for (size_t i = 0;; i++) {
        const char *domain = og_function_domain(graph) != NULL
                                 ? og_function_opset_domain(graph, i)
                                 : og_model_opset_domain(og_graph_model(graph), i);
        if (domain == NULL)
            return;
        fputs(i > 0 ? ", " : "", out);
        write_name(out, domain_label(domain));
        fprintf(out, " %" PRId64, og_graph_opset(graph, domain));
    }
}

void write_function_header(FILE *out, const og_graph *function)
{
    fputs("opsets ", out);
    write_opsets(out, function);
    for (size_t i = 0; i < og_function_attr_count(function); i++) {
        const og_attr *attr = og_function_attr(function, i);
        fputs(i > 0 ? ", " : "; attributes ", out);
        write_name(out, og_attr_name(attr));
        if (og_attr_get_kind(attr) != OG_ATTR_UNDEFINED) {
            fputc('=', out);
            write_attr_value(out, attr);
        }
    }
}
