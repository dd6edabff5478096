/*
 * Checking a model. The structural check looks at wiring, names, imports and tensor sizes. The
 * strict one also knows what operators take and give.
 */
#ifndef ONNXGRAPH_CHECK_H
#define ONNXGRAPH_CHECK_H

#include <onnxgraph/common.h>

#ifdef __cplusplus
extern "C" {
#endif

/** What is wrong. Later releases may add kinds. */
typedef int32_t og_fault;
enum {
    OG_FAULT_UNDEFINED = 1,   /**< A node or a graph output uses a value that nothing defines. */
    OG_FAULT_REDEFINED = 2,   /**< A value is defined twice, or hides an earlier outer one. */
    OG_FAULT_CYCLE = 3,       /**< A node depends on its own output. */
    OG_FAULT_ORDER = 4,       /**< A node stands before the producer of its input. */
    OG_FAULT_NAME = 5,        /**< A required name is missing, or a node's is repeated. */
    OG_FAULT_OPSET = 6,       /**< A node's domain is not imported. */
    OG_FAULT_ATTRIBUTE = 7,   /**< An attribute is repeated, has no kind, or refers to nothing. */
    OG_FAULT_TENSOR = 8,      /**< A tensor's data is missing or does not fit its shape. */
    OG_FAULT_INTERFACE = 9,   /**< A graph's inputs or outputs break a rule of ONNX. */
    OG_FAULT_OPERATOR = 10,   /**< The opset has no such operator. Since 1.1, as are the next. */
    OG_FAULT_PORTS = 11,      /**< A node has too few or too many inputs or outputs. */
    OG_FAULT_TYPE = 12,       /**< A value has a type that its operator does not take. */
    OG_FAULT_SHAPE = 13,      /**< An operator cannot take inputs of these shapes. */
    OG_FAULT_DECLARATION = 14 /**< A value's declared type or shape is not the one it has. */
};

/**
 * Hears one fault. It may read the model but not edit it.
 *
 * @param node     The node at fault, or NULL if it is none.
 * @param message  One line that names the place and the cause, valid during the call.
 */
typedef void (*og_fault_fn)(void *context, og_fault fault, og_node *node, const char *message);

/**
 * Check the model as it stands, subgraphs and functions included. No weight is read.
 *
 * @param report  Hears every fault. May be NULL.
 * @return OG_ERROR_GRAPH, with the first fault as its message, if there is any.
 */
OG_API og_status og_model_check(og_model *model, og_fault_fn report, void *context);

enum {
    /** Leave out the faults that og_model_check() finds. @since 1.1 */
    OG_CHECK_SKIP_STRUCTURE = 1
};

/**
 * Check the structure, and then each node against its operator: that the opset has it, and its
 * ports, attributes, types and shapes. The model is not changed, and of the weights only the small
 * tensors that decide a shape are read.
 *
 * What the library cannot judge is a warning, and no fault: an operator of a domain that it does
 * not know, or a node of a newer opset than it knows.
 *
 * @param flags   OG_CHECK_* flags.
 * @param report  Hears every fault. May be NULL.
 * @param warn    Hears every warning. May be NULL.
 * @return OG_ERROR_GRAPH, with the first fault as its message, if there is any. Or what a failing
 *         shape rule returned, or OG_ERROR_CANCELLED: see og_model_set_progress().
 * @since 1.1
 */
OG_API og_status og_model_check_strict(og_model *model, uint32_t flags, og_fault_fn report,
                                       og_fault_fn warn, void *context);

#ifdef __cplusplus
}
#endif

#endif
