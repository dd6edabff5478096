/* Costs, which may be formulas or known in part, as text and as JSON. */
#ifndef SUPPORT_AMOUNTS_H
#define SUPPORT_AMOUNTS_H

#include <onnxgraph/onnxgraph.h>

#include <jansson.h>
#include <stdio.h>

/** write_count() or write_size(). */
typedef void (*number_writer)(FILE *out, uint64_t number);

/** The number, or a formula of at most `longest` bytes. What is unknown shows as in `1,024 + ?`. */
void write_amount(FILE *out, og_amount amount, number_writer write_number, size_t longest);

/**
 * Add a number, or a formula as a string. If a part is unknown it is null, and the rest goes under
 * the same key in the object's `at_least`.
 */
void put_amount(json_t *object, const char *key, og_amount amount);
/** Add `macs`, `parameter_bytes` and `activation_bytes`. */
void put_cost(json_t *object, const og_cost *cost);

#endif
