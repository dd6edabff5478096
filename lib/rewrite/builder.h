/*
 * The node builder: an operator, values and attributes in, a value out, in the form that the opset
 * wants. Use it in a rewrite, unchecked:
 *
 *     mean = ogi_build(run, "mean", "ReduceMean", ARGS(VALUE(x), INTS("axes", axes, 2)));
 *     half = ogi_build(run, "half", "Mul", ARGS(VALUE(mean), REAL(NULL, 0.5)));
 *
 * A named operand goes to the attribute or the input of that name, and an unnamed one to the next
 * input, or to the attribute that it was before. Of two for one place the later counts. Numbers get
 * the type of their port. What a later version added is left out if it says what this one does
 * anyway. The builder adapts a node's form, never its meaning: a Softmax before opset 13 flattens.
 *
 * A node that its schema does not allow is refused, as by ogi_refuse(), and the result is NULL.
 */
#ifndef OGI_REWRITE_BUILDER_H
#define OGI_REWRITE_BUILDER_H

#include "rewrite/operand.h"

struct ogi_run;

/* Two arguments: a list of operands and its length. */
#define ARGS(...) \
    (const og_operand[]){__VA_ARGS__}, sizeof((og_operand[]){__VA_ARGS__}) / sizeof(og_operand)
/* Operands. `name` is NULL for the next input. */
#define VALUE(text) ((og_operand){.value = (text)})
#define NAMED(key, text) ((og_operand){.name = (key), .value = (text)})
#define INTEGER(key, number) ((og_operand){.name = (key), .ints = (const int64_t[]){(number)}})
#define REAL(key, number) ((og_operand){.name = (key), .reals = (const double[]){(number)}})
#define STRING(key, text) ((og_operand){.name = (key), .texts = (const char *const[]){(text)}})
#define INTS(key, list, length) \
    ((og_operand){.name = (key), .ints = (list), .count = (length), .is_list = true})

/* All but the operator may be left out. */
struct ogi_node_spec {
    const char *op_type;
    const og_operand *operands;
    size_t operand_count;
    const char *domain; /* it is imported if need be */
    const char *label;  /* the node is `<subject>_<label>`; by default that is its operator */
    const char *name;   /* or it is this, with a suffix if that is taken */
    size_t output_count;
    /* For numbers that no input types: the type of output 0, or else the one that reals take. */
    og_dtype result_dtype;
    og_dtype real_dtype;
};

/* The node, in front of `run->before`, with new outputs whose facts are known at once. */
og_node *ogi_build_node(struct ogi_run *run, const struct ogi_node_spec *spec);
/* The one output of a node of the default domain. `label` may be NULL. */
const char *ogi_build(struct ogi_run *run, const char *label, const char *op_type,
                      const og_operand *operands, size_t operand_count);
/* A constant `<subject>_<label>` of these numbers. It is refused if one does not fit the type. */
const char *ogi_build_constant(struct ogi_run *run, const char *label, const og_operand *numbers,
                               og_dtype dtype);
/* Give a node that is there already these named operands. An omitted value removes one. */
void ogi_set_operands(struct ogi_run *run, og_node *node, const og_operand *operands,
                      size_t operand_count);

/*
 * Remove `node`, so that each of its outputs becomes that result. A result that was built in this
 * rewrite takes the output's name, and the first one's node takes the node's name too, unless it
 * was given its own. It is refused if an output that has no result is in use.
 */
void ogi_put_results(struct ogi_run *run, og_node *node, const char *const *results, size_t count);

/* The element type of a tensor in the rewrite's graph, or OG_UNDEFINED. */
og_dtype ogi_value_dtype(struct ogi_run *run, const char *value);
/* The same, if it can be told without inferring the whole model. */
og_dtype ogi_evident_dtype(struct ogi_run *run, const char *value);

#endif
