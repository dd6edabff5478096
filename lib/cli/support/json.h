/* The parts of a model as JSON. Each call returns a new reference, or fails. */
#ifndef SUPPORT_JSON_H
#define SUPPORT_JSON_H

#include <onnxgraph/onnxgraph.h>

#include <jansson.h>
#include <stdio.h>

/** A string. A byte that is not UTF-8, which JSON cannot hold, is spelled \xNN. NULL gives null. */
json_t *encode_text(const char *text);
/** A count; one too large for jansson's integers becomes a real. */
json_t *encode_count(uint64_t count);
/** {name, type, dtype, shape}. A dimension is a number, a symbol or null. */
json_t *encode_declaration(const og_type *declaration);
/** The inputs that a caller feeds, or the outputs. */
json_t *encode_interface(og_graph *graph, og_role role);
/** {name, dtype, shape, bytes}. */
json_t *encode_tensor(const og_tensor *tensor);
/** {name, op_type, domain, inputs, outputs}. */
json_t *encode_node(const og_node *node);
/** A node's attributes by name. A tensor, graph or type appears as its description. */
json_t *encode_attributes(const og_node *node);
/** What write_place() writes; null for the main graph. */
json_t *encode_place(const og_graph *graph);

/** Add `value`, which is given up, to an object, under any bytes as a key. */
void put(json_t *object, const char *key, json_t *value);
/** Add `value`, which is given up, to an array. */
void push(json_t *array, json_t *value);

/** Write `value`, which is given up, as a whole indented document. */
void write_document(FILE *out, json_t *value);
/** Write `lead` as it stands, then `value`, which is given up, on one line. */
void write_member(FILE *out, const char *lead, json_t *value);

/** Writes an array an item a line, so that a million items never stand in memory together. */
struct array_writer {
    FILE *out;
    size_t count;
};

/** Write `value`, which is given up, as the next item. */
void write_item(struct array_writer *array, json_t *value);
/** Close the array. */
void end_array(struct array_writer *array);

#endif
