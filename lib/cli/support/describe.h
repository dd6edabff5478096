/* The parts of a model as short, printable text on one line. */
#ifndef SUPPORT_DESCRIBE_H
#define SUPPORT_DESCRIBE_H

#include <onnxgraph/onnxgraph.h>

#include <stdio.h>

/** Such as `float[batch,3,?]`. A scalar is `float[]`, and a tensor of unknown rank `float`. */
void write_type(FILE *out, const og_type *type);
/** @return What write_type() writes, to free(). */
char *type_text(const og_type *type);
/** The name, and the type if it has one: `x: float[1,3]`. */
void write_declaration(FILE *out, const og_type *declaration);
/** Such as `float[64,3,7,7]`. */
void write_tensor_type(FILE *out, const og_tensor *tensor);
/** The type, and the values too if they are few: `int64[2] {0, -1}`. */
void write_tensor(FILE *out, const og_tensor *tensor);
/** The attribute's value. A long list or string is cut short. */
void write_attr_value(FILE *out, const og_attr *attr);
/** One item of that value. */
void write_attr_item(FILE *out, const og_attr *attr, size_t index);
/** Like write_quoted(), cut short if it is long. */
void write_short_string(FILE *out, const char *text, size_t length);
/** The shortest text that reads back as this number. */
void write_real(FILE *out, double value, bool single_precision);

/** The operator, after its domain unless that is the default one. */
void write_operator(FILE *out, const og_node *node);
/** Such as `y: float[1,8] = Gemm(x, w) alpha=2.0  # node name`. */
void write_node(FILE *out, const og_node *node);
/** Such as `then_branch of /If` or `function local.Inner`; nothing for the main graph. */
void write_place(FILE *out, const og_graph *graph);
/** @return What write_place() writes, to free(). */
char *place_text(const og_graph *graph);
/** What the model or function imports: `ai.onnx 17, com.microsoft 1`. */
void write_opsets(FILE *out, const og_graph *graph);
/** The opsets that a function imports, and the attributes that it takes. */
void write_function_header(FILE *out, const og_graph *function);

/** @return The domain, or "ai.onnx" for "". */
const char *domain_label(const char *domain);
/** @return The name of the element type, or "?". */
const char *dtype_label(og_dtype dtype);

/** @return The bytes of a tensor's data; for a sparse one, of its values and indices. */
uint64_t stored_size(const og_tensor *tensor);
/** @return Whether the attribute is a list, even if of one item. */
bool is_list_attr(const og_attr *attr);
/** @return Whether the tensor is dense and so small that its values are shown. */
bool is_small_tensor(const og_tensor *tensor);
enum {
    MOST_SHOWN_VALUES = 8
};

#endif
