/*
 * What each version of each operator takes and gives.
 *
 * The library knows ONNX's own domains, com.microsoft, and the operators that ONNX Runtime adds to
 * the default domain. Handles and strings are static, and no call here can fail: a NULL handle
 * gives NULL, 0 or false. Since 1.1.
 */
#ifndef ONNXGRAPH_SCHEMA_H
#define ONNXGRAPH_SCHEMA_H

#include <onnxgraph/attr.h>
#include <onnxgraph/common.h>
#include <onnxgraph/edit.h>

#ifdef __cplusplus
extern "C" {
#endif

/** One version of one operator. */
typedef struct og_schema og_schema;

/**
 * @param domain  NULL, "" and "ai.onnx" all mean the default domain.
 * @return The newest version of the domain that the library knows; 0 for an unknown domain.
 * @since 1.1
 */
OG_API int64_t og_newest_opset(const char *domain);

/**
 * @return The version of the operator in force at `opset`; NULL if it has none, or dropped it.
 * @since 1.1
 */
OG_API const og_schema *og_schema_find(const char *domain, const char *op_type, int64_t opset);
/** @return The same for a node's operator, at the opset that is in force at the node. @since 1.1 */
OG_API const og_schema *og_node_schema(const og_node *node);

/** @return The opset that brought this version. @since 1.1 */
OG_API int64_t og_schema_since(const og_schema *schema);
/** @return Whether ONNX defines it, and not ONNX Runtime alone. @since 1.1 */
OG_API bool og_schema_is_standard(const og_schema *schema);

/**
 * @param side  OG_BEFORE for inputs, OG_AFTER for outputs.
 * @return The name of the `index`-th port, or NULL past the last. A repeating one is listed once.
 * @since 1.1
 */
OG_API const char *og_schema_port_name(const og_schema *schema, og_side side, size_t index);

/** @return The name of the `index`-th attribute, or NULL past the last. @since 1.1 */
OG_API const char *og_schema_attr_name(const og_schema *schema, size_t index);
/** @return What the attribute of that name holds; OG_ATTR_UNDEFINED if there is none. @since 1.1 */
OG_API og_attr_kind og_schema_attr_kind(const og_schema *schema, const char *name);

#ifdef __cplusplus
}
#endif

#endif
