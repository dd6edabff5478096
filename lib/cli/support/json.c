#include "support/json.h"

#include "support/describe.h"
#include "support/fail.h"
#include "support/text.h"
#include "support/walk.h"

#include <stdlib.h>
#include <string.h>

/* ASCII keeps a terminal safe from the controls that JSON itself allows in a string. */
#define DUMP_FLAGS (JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9))

static json_t *encode_bytes(const char *bytes, size_t length)
{
    json_t *string = json_stringn(bytes, length);
    if (string != NULL)
        return string;

    struct capture capture;
    FILE *out = begin_capture(&capture);
    for (size_t at = 0; at < length;) {
        uint32_t character;
        size_t size = decode_character(bytes + at, length - at, &character);
        if (size > 0)
            fwrite(bytes + at, 1, size, out);
        else
            fprintf(out, "\\x%02x", (unsigned char)bytes[at]);
        at += size > 0 ? size : 1;
    }
    char *text = end_capture(&capture);
    string = json_stringn(text, capture.length);
    free(text);
    return require_memory(string);
}

json_t *encode_text(const char *text)
{
    return text != NULL ? encode_bytes(text, strlen(text)) : json_null();
}

static json_t *encode_and_free(char *text)
{
    json_t *string = encode_text(text);
    free(text);
    return string;
}

json_t *encode_count(uint64_t count)
{
    return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

void put(json_t *object, const char *key, json_t *value)
{
    json_t *valid_key = encode_text(key);
    if (json_object_set_new_nocheck(object, json_string_value(valid_key), value) != 0)
        fail("out of memory");
    json_decref(valid_key);
}

void push(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) != 0)
        fail("out of memory");
}

json_t *encode_declaration(const og_type *declaration)
{
    json_t *shape = og_type_rank(declaration) >= 0 ? json_array() : json_null();
    for (int64_t axis = 0; axis < og_type_rank(declaration); axis++) {
        int64_t dim = og_type_dim(declaration, (size_t)axis);
        push(shape, dim >= 0 ? json_integer(dim)
                             : encode_text(og_type_dim_symbol(declaration, (size_t)axis)));
    }
    bool tensor = og_type_get_kind(declaration) == OG_TYPE_TENSOR;
    return json_pack("{sososs?so}", "name", encode_text(og_type_name(declaration)), "type",
                     encode_and_free(type_text(declaration)), "dtype",
                     tensor ? og_dtype_name(og_type_dtype(declaration)) : NULL, "shape", shape);
}

json_t *encode_interface(og_graph *graph, og_role role)
{
    json_t *list = json_array();
    for (size_t i = 0; i < og_graph_declaration_count(graph, role); i++) {
        const og_type *type = og_graph_declaration(graph, role, i);
        if (role != OG_INPUT || is_fed_input(graph, type))
            push(list, encode_declaration(type));
    }
    return list;
}

json_t *encode_tensor(const og_tensor *tensor)
{
    json_t *shape = json_array();
    for (size_t axis = 0; axis < og_tensor_rank(tensor); axis++)
        push(shape, json_integer(og_tensor_dims(tensor)[axis]));
    return json_pack("{soss?soso}", "name", encode_text(og_tensor_name(tensor)), "dtype",
                     og_dtype_name(og_tensor_dtype(tensor)), "shape", shape, "bytes",
                     encode_count(stored_size(tensor)));
}

static json_t *encode_ports(const og_node *node, const char *(*port)(const og_node *, size_t))
{
    json_t *names = json_array();
    for (size_t i = 0; port(node, i) != NULL; i++)
        push(names, encode_text(port(node, i)));
    return names;
}

json_t *encode_node(const og_node *node)
{
    return json_pack("{sososososo}", "name", encode_text(og_node_name(node)), "op_type",
                     encode_text(og_node_op_type(node)), "domain",
                     encode_text(og_node_domain(node)), "inputs", encode_ports(node, og_node_input),
                     "outputs", encode_ports(node, og_node_output));
}

static json_t *encode_attr_item(const og_attr *attr, size_t index)
{
    size_t length;
    const char *text = og_attr_string(attr, index, &length);
    if (text != NULL)
        return encode_bytes(text, length);
    if (og_attr_ints(attr, NULL) != NULL)
        return json_integer(og_attr_ints(attr, NULL)[index]);
    /* JSON has no infinity or NaN: jansson refuses them, and they go as text. */
    const float *reals = og_attr_floats(attr, NULL);
    json_t *real = reals != NULL ? json_real(reals[index]) : NULL;
    if (real != NULL)
        return real;
    struct capture capture;
    write_attr_item(begin_capture(&capture), attr, index);
    return encode_and_free(end_capture(&capture));
}

json_t *encode_attributes(const og_node *node)
{
    json_t *attributes = json_object();
    og_attr *attr;
    FOR_EACH_ATTR (attr, node) {
        json_t *value;
        if (*og_attr_reference(attr) != '\0') {
            value = json_pack("{so}", "reference", encode_text(og_attr_reference(attr)));
        } else if (is_list_attr(attr)) {
            value = json_array();
            for (size_t i = 0; i < og_attr_count(attr); i++)
                push(value, encode_attr_item(attr, i));
        } else {
            value = encode_attr_item(attr, 0);
        }
        put(attributes, og_attr_name(attr), value);
    }
    return attributes;
}

json_t *encode_place(const og_graph *graph)
{
    return is_main_graph(graph) ? json_null() : encode_and_free(place_text(graph));
}

static void dump(FILE *out, json_t *value, size_t flags)
{
    char *text = require_memory(json_dumps(value, DUMP_FLAGS | flags));
    fputs(text, out);
    free(text);
    json_decref(value);
}

void write_document(FILE *out, json_t *value)
{
    dump(out, value, JSON_INDENT(2));
    fputc('\n', out);
}

void write_member(FILE *out, const char *lead, json_t *value)
{
    fputs(lead, out);
    dump(out, value, JSON_ENCODE_ANY);
}

void write_item(struct array_writer *array, json_t *value)
{
    write_member(array->out, array->count++ == 0 ? "[\n" : ",\n", value);
}

void end_array(struct array_writer *array)
{
    fputs(array->count == 0 ? "[]\n" : "\n]\n", array->out);
}
