/* Handles, status codes and element types: what every other header needs. */
#ifndef ONNXGRAPH_COMMON_H
#define ONNXGRAPH_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* On Windows, define OG_STATIC to link the static library. */
#if defined(_WIN32) && defined(OG_BUILDING)
#define OG_API __declspec(dllexport)
#elif defined(_WIN32) && !defined(OG_STATIC)
#define OG_API __declspec(dllimport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define OG_API __attribute__((visibility("default")))
#else
#define OG_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/** A whole ONNX model. It owns all the handles below. */
typedef struct og_model og_model;
/** The main graph, a subgraph in an attribute, or the body of a function. */
typedef struct og_graph og_graph;
/** One use of an operator. */
typedef struct og_node og_node;
/** An attribute of a node or of a function. */
typedef struct og_attr og_attr;
/** A dense or sparse tensor: an initializer, or the value of an attribute. */
typedef struct og_tensor og_tensor;
/** A type. In a graph's inputs, outputs and value_info it also names the value that it declares. */
typedef struct og_type og_type;

/** The result of a call. Later releases may add codes. */
typedef int32_t og_status;
enum {
    OG_OK = 0,
    OG_ERROR_ARGUMENT = 1,    /**< A NULL handle, a bad index, a size that does not fit. */
    OG_ERROR_MEMORY = 2,      /**< Memory ran out. */
    OG_ERROR_IO = 3,          /**< The system refused a file operation, or a source file changed. */
    OG_ERROR_FORMAT = 4,      /**< The input is not a well-formed ONNX model. */
    OG_ERROR_NOT_FOUND = 5,   /**< An edit names something that the model does not have. */
    OG_ERROR_EXISTS = 6,      /**< A name that must be free is taken. */
    OG_ERROR_GRAPH = 7,       /**< The graph is, or would become, invalid. */
    OG_ERROR_LIMIT = 8,       /**< A limit on nesting, count or size was passed. */
    OG_ERROR_CANCELLED = 9,   /**< A progress callback asked to stop. */
    OG_ERROR_UNSUPPORTED = 10 /**< The request is well formed, but the library cannot do it. */
};

/** The type of a tensor's elements. The numbers are ONNX's own. */
typedef int32_t og_dtype;
enum {
    OG_UNDEFINED = 0,
    OG_FLOAT = 1,
    OG_UINT8 = 2,
    OG_INT8 = 3,
    OG_UINT16 = 4,
    OG_INT16 = 5,
    OG_INT32 = 6,
    OG_INT64 = 7,
    OG_STRING = 8,
    OG_BOOL = 9,
    OG_FLOAT16 = 10,
    OG_DOUBLE = 11,
    OG_UINT32 = 12,
    OG_UINT64 = 13,
    OG_COMPLEX64 = 14,
    OG_COMPLEX128 = 15,
    OG_BFLOAT16 = 16,
    OG_FLOAT8E4M3FN = 17,
    OG_FLOAT8E4M3FNUZ = 18,
    OG_FLOAT8E5M2 = 19,
    OG_FLOAT8E5M2FNUZ = 20,
    OG_UINT4 = 21,
    OG_INT4 = 22,
    OG_FLOAT4E2M1 = 23,
    OG_FLOAT8E8M0 = 24,
    OG_UINT2 = 25,
    OG_INT2 = 26,
    OG_FLOAT6E2M3 = 27,
    OG_FLOAT6E3M2 = 28
};

/**
 * Hears how far a long call has come. It must not use the model that the call works on.
 *
 * @param total  0 when it is not known.
 * @return true to go on; false makes the call fail with OG_ERROR_CANCELLED.
 */
typedef bool (*og_progress_fn)(void *context, uint64_t done, uint64_t total);

/** @return The version of the library at run time, such as "1.1.0". The string is static. */
OG_API const char *og_version(void);

/**
 * @return The cause of this thread's last failure as one line without control characters, or ""
 *         if there was none. The library owns it, and the thread's next failure overwrites it.
 */
OG_API const char *og_error_message(void);

/** @return The status of this thread's last failure, OG_OK if there was none. */
OG_API og_status og_error_code(void);

/** Free a list or buffer that the library gave to the caller. NULL does nothing. */
OG_API void og_free(void *list);

/** @return ONNX's name for the type, such as "float" or "int64" (static), or NULL if unknown. */
OG_API const char *og_dtype_name(og_dtype dtype);

/** @return The type that og_dtype_name() calls `name`, or OG_UNDEFINED. */
OG_API og_dtype og_dtype_from_name(const char *name);

/** @return The bits that one element takes; 0 for strings and unknown types. */
OG_API size_t og_dtype_bits(og_dtype dtype);

#ifdef __cplusplus
}
#endif

#endif
