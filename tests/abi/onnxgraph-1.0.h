/* The headers of release 1.0, joined and without their comments. This file never changes. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OG_API __attribute__((visibility("default")))

/* common.h */
typedef struct og_model og_model;
typedef struct og_graph og_graph;
typedef struct og_node og_node;
typedef struct og_attr og_attr;
typedef struct og_tensor og_tensor;
typedef struct og_type og_type;
typedef int32_t og_status;
enum {
    OG_OK = 0,
    OG_ERROR_ARGUMENT = 1,
    OG_ERROR_MEMORY = 2,
    OG_ERROR_IO = 3,
    OG_ERROR_FORMAT = 4,
    OG_ERROR_NOT_FOUND = 5,
    OG_ERROR_EXISTS = 6,
    OG_ERROR_GRAPH = 7,
    OG_ERROR_LIMIT = 8,
    OG_ERROR_CANCELLED = 9,
    OG_ERROR_UNSUPPORTED = 10
};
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
typedef bool (*og_progress_fn)(void *context, uint64_t done, uint64_t total);
OG_API const char *og_version(void);
OG_API const char *og_error_message(void);
OG_API og_status og_error_code(void);
OG_API void og_free(void *list);
OG_API const char *og_dtype_name(og_dtype dtype);
OG_API og_dtype og_dtype_from_name(const char *name);
OG_API size_t og_dtype_bits(og_dtype dtype);

/* attr.h */
typedef int32_t og_attr_kind;
enum {
    OG_ATTR_UNDEFINED = 0,
    OG_ATTR_FLOAT = 1,
    OG_ATTR_INT = 2,
    OG_ATTR_STRING = 3,
    OG_ATTR_TENSOR = 4,
    OG_ATTR_GRAPH = 5,
    OG_ATTR_FLOATS = 6,
    OG_ATTR_INTS = 7,
    OG_ATTR_STRINGS = 8,
    OG_ATTR_TENSORS = 9,
    OG_ATTR_GRAPHS = 10,
    OG_ATTR_SPARSE_TENSOR = 11,
    OG_ATTR_SPARSE_TENSORS = 12,
    OG_ATTR_TYPE = 13,
    OG_ATTR_TYPES = 14
};
OG_API size_t og_node_attr_count(const og_node *node);
OG_API og_attr *og_node_attr(const og_node *node, size_t index);
OG_API og_attr *og_node_get_attr(const og_node *node, const char *name);
OG_API og_attr *og_node_add_attr(og_node *node, const char *name, og_attr_kind kind);
OG_API og_attr *og_node_copy_attr(og_node *node, const char *name, const og_attr *attr);
OG_API og_status og_node_remove_attr(og_node *node, const char *name);
OG_API int64_t og_node_get_int(const og_node *node, const char *name, int64_t fallback);
OG_API float og_node_get_float(const og_node *node, const char *name, float fallback);
OG_API const char *og_node_get_string(const og_node *node, const char *name, const char *fallback);
OG_API const int64_t *og_node_get_ints(const og_node *node, const char *name, size_t *count);
OG_API const float *og_node_get_floats(const og_node *node, const char *name, size_t *count);
OG_API og_status og_node_set_int(og_node *node, const char *name, int64_t value);
OG_API og_status og_node_set_float(og_node *node, const char *name, float value);
OG_API og_status og_node_set_string(og_node *node, const char *name, const char *text);
OG_API og_status og_node_set_ints(og_node *node, const char *name, const int64_t *values,
                                  size_t count);
OG_API og_status og_node_set_floats(og_node *node, const char *name, const float *values,
                                    size_t count);
OG_API const char *og_attr_name(const og_attr *attr);
OG_API og_attr_kind og_attr_get_kind(const og_attr *attr);
OG_API size_t og_attr_count(const og_attr *attr);
OG_API const int64_t *og_attr_ints(const og_attr *attr, size_t *count);
OG_API const float *og_attr_floats(const og_attr *attr, size_t *count);
OG_API const char *og_attr_string(const og_attr *attr, size_t index, size_t *length);
OG_API og_tensor *og_attr_tensor(const og_attr *attr, size_t index);
OG_API og_graph *og_attr_graph(const og_attr *attr, size_t index);
OG_API og_type *og_attr_type(const og_attr *attr, size_t index);
OG_API og_status og_attr_reset(og_attr *attr, og_attr_kind kind);
OG_API og_status og_attr_append(og_attr *attr);
OG_API og_status og_attr_set_int(og_attr *attr, int64_t value);
OG_API og_status og_attr_set_float(og_attr *attr, float value);
OG_API og_status og_attr_set_string(og_attr *attr, const char *data, size_t length);
OG_API og_status og_attr_set_ints(og_attr *attr, const int64_t *values, size_t count);
OG_API og_status og_attr_set_floats(og_attr *attr, const float *values, size_t count);
OG_API og_status og_attr_set_strings(og_attr *attr, const char *const *strings,
                                     const size_t *lengths, size_t count);
OG_API const char *og_attr_reference(const og_attr *attr);
OG_API og_status og_attr_set_reference(og_attr *attr, og_attr_kind kind, const char *name);

/* check.h */
typedef int32_t og_fault;
enum {
    OG_FAULT_UNDEFINED = 1,
    OG_FAULT_REDEFINED = 2,
    OG_FAULT_CYCLE = 3,
    OG_FAULT_ORDER = 4,
    OG_FAULT_NAME = 5,
    OG_FAULT_OPSET = 6,
    OG_FAULT_ATTRIBUTE = 7,
    OG_FAULT_TENSOR = 8,
    OG_FAULT_INTERFACE = 9
};
typedef void (*og_fault_fn)(void *context, og_fault fault, og_node *node, const char *message);
OG_API og_status og_model_check(og_model *model, og_fault_fn report, void *context);

/* compose.h */
enum {
    OG_CONCAT_KEEP_OUTPUTS = 1,
    OG_CONCAT_SHARE_INPUTS = 2
};
OG_API og_model *og_model_concat(const og_model *first, const og_model *second,
                                 const char *const *outputs, const char *const *inputs,
                                 size_t count, uint32_t flags);
OG_API og_status og_model_add_prefix(og_model *model, const char *prefix);
OG_API og_model *og_graph_extract_nodes(og_graph *graph, og_node *const *starts, size_t start_count,
                                        og_node *const *ends, size_t end_count);

/* edit.h */
typedef int32_t og_side;
enum {
    OG_BEFORE = 0,
    OG_AFTER = 1
};
OG_API og_status og_graph_insert_node(og_graph *graph, og_node *anchor, size_t port, og_side side,
                                      og_node *node);
OG_API og_status og_graph_insert_on_value(og_graph *graph, const char *value, og_node *node);
OG_API og_status og_graph_bypass_node(og_graph *graph, og_node *node, size_t port);
OG_API og_status og_graph_replace_node(og_graph *graph, og_node *node, og_node *replacement);
OG_API og_status og_graph_redirect_readers(og_graph *graph, const char *from, const char *to);
OG_API og_status og_graph_replace_value(og_graph *graph, const char *from, const char *to);
OG_API og_status og_graph_rename_value(og_graph *graph, const char *from, const char *to);
OG_API og_status og_graph_sort(og_graph *graph);
OG_API og_status og_graph_sort_breadth_first(og_graph *graph);
enum {
    OG_PRUNE_INPUTS = 1
};
OG_API og_status og_graph_prune(og_graph *graph, uint32_t flags);
OG_API og_status og_model_prune_functions(og_model *model);
OG_API og_status og_model_prune_opsets(og_model *model);
enum {
    OG_EXTRACT_ADD_INPUTS = 1,
    OG_EXTRACT_KEEP_INITIALIZERS = 2
};
OG_API og_model *og_graph_extract(og_graph *graph, const char *const *inputs, size_t input_count,
                                  const char *const *outputs, size_t output_count, uint32_t flags);

/* function.h */
OG_API size_t og_model_function_count(const og_model *model);
OG_API og_graph *og_model_function(og_model *model, size_t index);
OG_API og_graph *og_model_get_function(og_model *model, const char *domain, const char *name,
                                       const char *overload);
OG_API og_graph *og_node_function(const og_node *node);
OG_API og_graph *og_model_add_function(og_model *model, const char *domain, const char *name,
                                       const char *overload);
OG_API og_graph *og_model_copy_function(og_model *model, const og_graph *function);
OG_API og_status og_model_remove_function(og_model *model, og_graph *function);
OG_API const char *og_function_domain(const og_graph *function);
OG_API og_status og_function_set_domain(og_graph *function, const char *domain);
OG_API const char *og_function_overload(const og_graph *function);
OG_API og_status og_function_set_overload(og_graph *function, const char *overload);
OG_API const char *og_function_opset_domain(const og_graph *function, size_t index);
OG_API og_status og_function_set_opset(og_graph *function, const char *domain, int64_t version);
OG_API size_t og_function_attr_count(const og_graph *function);
OG_API og_attr *og_function_attr(const og_graph *function, size_t index);
OG_API og_attr *og_function_add_attr(og_graph *function, const char *name, og_attr_kind kind);
OG_API og_status og_function_remove_attr(og_graph *function, const char *name);

/* graph.h */
OG_API og_model *og_graph_model(const og_graph *graph);
OG_API og_node *og_graph_owner(const og_graph *graph);
OG_API const char *og_graph_name(const og_graph *graph);
OG_API og_status og_graph_set_name(og_graph *graph, const char *name);
OG_API int64_t og_graph_opset(const og_graph *graph, const char *domain);
OG_API size_t og_graph_node_count(const og_graph *graph);
OG_API og_node **og_graph_get_nodes(og_graph *graph, const char *op_type, size_t *count);
OG_API og_node *og_graph_get_node(og_graph *graph, const char *node_name);
OG_API og_node *og_graph_get_nth_node(og_graph *graph, const char *op_type, int64_t n);
OG_API og_node *og_graph_get_prev_node(og_graph *graph, const char *value);
OG_API og_node **og_graph_get_next_nodes(og_graph *graph, const char *value, size_t *count);
OG_API og_node *og_graph_get_only_reader(og_graph *graph, const char *value);
OG_API og_node *og_graph_add_node(og_graph *graph, const char *name, const char *op_type);
OG_API og_node *og_graph_add_wired_node(og_graph *graph, const char *name, const char *op_type,
                                        const char *const *inputs, size_t input_count);
OG_API og_node *og_graph_copy_node(og_graph *graph, const og_node *node);
OG_API og_status og_graph_remove_node(og_graph *graph, og_node *node);
OG_API og_status og_graph_place_node(og_graph *graph, og_node *node, og_node *before);
enum {
    OG_VALUE_INPUT = 1,
    OG_VALUE_INITIALIZER = 2,
    OG_VALUE_PRODUCED = 4,
    OG_VALUE_OUTER = 8,
    OG_VALUE_READ = 16,
    OG_VALUE_OUTPUT = 32,
    OG_VALUE_ANNOTATED = 64,
    OG_VALUE_DEFINED = 15
};
OG_API uint32_t og_graph_value_flags(og_graph *graph, const char *value);
OG_API const char *og_graph_new_value_name(og_graph *graph, const char *hint);
OG_API const char **og_graph_get_captures(og_graph *graph, size_t *count);
OG_API size_t og_graph_initializer_count(const og_graph *graph);
OG_API og_tensor *og_graph_initializer(og_graph *graph, size_t index);
OG_API og_tensor *og_graph_get_initializer(og_graph *graph, const char *name);
OG_API og_tensor *og_graph_get_constant(og_graph *graph, const char *value);
OG_API og_tensor *og_graph_add_initializer(og_graph *graph, const char *name, og_dtype dtype,
                                           const int64_t *dims, size_t rank, const void *data,
                                           size_t size);
OG_API og_tensor *og_graph_copy_initializer(og_graph *graph, const char *name,
                                            const og_tensor *tensor);
OG_API og_status og_graph_remove_initializer(og_graph *graph, og_tensor *tensor);
OG_API og_status og_graph_place_initializer(og_graph *graph, og_tensor *tensor, og_tensor *before);
typedef int32_t og_role;
enum {
    OG_INPUT = 0,
    OG_OUTPUT = 1,
    OG_VALUE_INFO = 2
};
OG_API size_t og_graph_declaration_count(const og_graph *graph, og_role role);
OG_API og_type *og_graph_declaration(og_graph *graph, og_role role, size_t index);
OG_API og_type *og_graph_get_declaration(og_graph *graph, og_role role, const char *value);
OG_API og_type *og_graph_get_type(og_graph *graph, const char *value);
OG_API og_type *og_graph_declare(og_graph *graph, og_role role, const char *value);
OG_API og_type *og_graph_add_input(og_graph *graph, const char *value, og_dtype dtype,
                                   const int64_t *dims, size_t rank);
OG_API og_type *og_graph_add_output(og_graph *graph, const char *value, og_dtype dtype,
                                    const int64_t *dims, size_t rank);
OG_API og_status og_graph_remove_declaration(og_graph *graph, og_type *declaration);
OG_API og_status og_graph_place_declaration(og_graph *graph, og_type *declaration, og_type *before);
OG_API og_status og_graph_clear_value_info(og_graph *graph);

/* io.h */
typedef struct og_parse_options {
    size_t size;
    const char *data_folder;
    og_progress_fn progress;
    void *progress_context;
    uint64_t max_size;
    uint64_t max_items;
    uint64_t max_depth;
} og_parse_options;
typedef int32_t og_storage;
enum {
    OG_STORAGE_KEEP = 0,
    OG_STORAGE_INLINE = 1,
    OG_STORAGE_EXTERNAL = 2
};
enum {
    OG_SAVE_UNCHECKED = 1,
    OG_SAVE_UNSORTED = 2,
    OG_SAVE_REENCODE = 4,
    OG_SAVE_FILE_PER_TENSOR = 8
};
typedef struct og_save_options {
    size_t size;
    uint32_t flags;
    og_storage storage;
    const char *data_name;
    uint64_t data_threshold;
    og_progress_fn progress;
    void *progress_context;
} og_save_options;
OG_API og_model *og_model_parse(const char *path, const og_parse_options *options);
OG_API og_model *og_model_parse_memory(const void *data, size_t size,
                                       const og_parse_options *options);
OG_API og_model *og_model_parse_fd(int fd, const og_parse_options *options);
OG_API og_status og_model_save(og_model *model, const char *path, const og_save_options *options);
OG_API void *og_model_save_memory(og_model *model, size_t *size, const og_save_options *options);
OG_API og_status og_model_save_fd(og_model *model, int fd, const og_save_options *options);
OG_API og_status og_model_load_data(og_model *model);

/* match.h */
typedef struct og_match og_match;
enum {
    OG_MATCH_SUBGRAPHS = 1,
    OG_MATCH_DISJOINT = 2
};
OG_API og_match **og_graph_match(og_graph *graph, const char *pattern, uint32_t flags,
                                 size_t *count);
OG_API og_status og_pattern_check(const char *pattern, size_t *offset);
OG_API size_t og_match_node_count(const og_match *match);
OG_API og_node *og_match_nth_node(const og_match *match, size_t index);
OG_API og_node *og_match_last_node(const og_match *match);
OG_API const char *og_match_label(const og_match *match, size_t index);
OG_API og_node *og_match_node(const og_match *match, const char *label);
OG_API const char *og_match_value(const og_match *match, const char *label);
OG_API og_status og_match_replace(const og_match *match, const char *replacement);
OG_API og_status og_match_replace_with_node(const og_match *match, og_node *node);

/* metadata.h */
OG_API const char *og_model_doc(const og_model *model);
OG_API og_status og_model_set_doc(og_model *model, const char *doc);
OG_API const char *og_model_metadata_key(const og_model *model, size_t index);
OG_API const char *og_model_get_metadata(const og_model *model, const char *key);
OG_API og_status og_model_set_metadata(og_model *model, const char *key, const char *value);
OG_API const char *og_graph_doc(const og_graph *graph);
OG_API og_status og_graph_set_doc(og_graph *graph, const char *doc);
OG_API const char *og_graph_metadata_key(const og_graph *graph, size_t index);
OG_API const char *og_graph_get_metadata(const og_graph *graph, const char *key);
OG_API og_status og_graph_set_metadata(og_graph *graph, const char *key, const char *value);
OG_API const char *og_node_doc(const og_node *node);
OG_API og_status og_node_set_doc(og_node *node, const char *doc);
OG_API const char *og_node_metadata_key(const og_node *node, size_t index);
OG_API const char *og_node_get_metadata(const og_node *node, const char *key);
OG_API og_status og_node_set_metadata(og_node *node, const char *key, const char *value);
OG_API const char *og_tensor_doc(const og_tensor *tensor);
OG_API og_status og_tensor_set_doc(og_tensor *tensor, const char *doc);
OG_API const char *og_tensor_metadata_key(const og_tensor *tensor, size_t index);
OG_API const char *og_tensor_get_metadata(const og_tensor *tensor, const char *key);
OG_API og_status og_tensor_set_metadata(og_tensor *tensor, const char *key, const char *value);
OG_API const char *og_type_doc(const og_type *type);
OG_API og_status og_type_set_doc(og_type *type, const char *doc);
OG_API const char *og_type_metadata_key(const og_type *type, size_t index);
OG_API const char *og_type_get_metadata(const og_type *type, const char *key);
OG_API og_status og_type_set_metadata(og_type *type, const char *key, const char *value);
OG_API const char *og_attr_doc(const og_attr *attr);
OG_API og_status og_attr_set_doc(og_attr *attr, const char *doc);

/* model.h */
OG_API og_model *og_model_new(int64_t opset);
OG_API og_model *og_model_copy(const og_model *model);
OG_API void og_model_free(og_model *model);
OG_API og_graph *og_model_graph(og_model *model);
OG_API og_status og_model_set_progress(og_model *model, og_progress_fn progress, void *context);
OG_API og_status og_model_begin(og_model *model);
OG_API og_status og_model_commit(og_model *model);
OG_API og_status og_model_rollback(og_model *model);
OG_API int64_t og_model_ir_version(const og_model *model);
OG_API og_status og_model_set_ir_version(og_model *model, int64_t version);
OG_API int64_t og_model_version(const og_model *model);
OG_API og_status og_model_set_version(og_model *model, int64_t version);
OG_API const char *og_model_producer_name(const og_model *model);
OG_API const char *og_model_producer_version(const og_model *model);
OG_API og_status og_model_set_producer(og_model *model, const char *name, const char *version);
OG_API const char *og_model_domain(const og_model *model);
OG_API og_status og_model_set_domain(og_model *model, const char *domain);
OG_API int64_t og_model_opset(const og_model *model, const char *domain);
OG_API const char *og_model_opset_domain(const og_model *model, size_t index);
OG_API og_status og_model_set_opset(og_model *model, const char *domain, int64_t version);

/* node.h */
OG_API og_graph *og_node_graph(const og_node *node);
OG_API bool og_node_is_removed(const og_node *node);
OG_API const char *og_node_name(const og_node *node);
OG_API og_status og_node_set_name(og_node *node, const char *name);
OG_API const char *og_node_op_type(const og_node *node);
OG_API og_status og_node_set_op_type(og_node *node, const char *op_type);
OG_API bool og_node_is(const og_node *node, const char *op_type);
OG_API const char *og_node_domain(const og_node *node);
OG_API og_status og_node_set_domain(og_node *node, const char *domain);
OG_API const char *og_node_overload(const og_node *node);
OG_API og_status og_node_set_overload(og_node *node, const char *overload);
OG_API size_t og_node_input_count(const og_node *node);
OG_API const char *og_node_input(const og_node *node, size_t index);
OG_API og_status og_node_set_input(og_node *node, size_t index, const char *value);
OG_API og_status og_node_add_input(og_node *node, const char *value);
OG_API og_status og_node_insert_input(og_node *node, size_t index, const char *value);
OG_API og_status og_node_remove_input(og_node *node, size_t index);
OG_API size_t og_node_output_count(const og_node *node);
OG_API const char *og_node_output(const og_node *node, size_t index);
OG_API og_status og_node_set_output(og_node *node, size_t index, const char *value);
OG_API og_status og_node_add_output(og_node *node, const char *value);
OG_API og_status og_node_insert_output(og_node *node, size_t index, const char *value);
OG_API og_status og_node_remove_output(og_node *node, size_t index);
OG_API og_node *og_node_producer(const og_node *node, size_t index);
OG_API og_node *og_node_first_reader(const og_node *node, size_t index);
OG_API og_tensor *og_node_constant(const og_node *node, size_t index);
OG_API og_tensor *og_node_own_constant(og_node *node, size_t index);
OG_API og_status og_node_set_axes(og_node *node, const int64_t *axes, size_t count);

/* passes.h */
typedef struct og_pass og_pass;
enum {
    OG_PASS_SIMPLIFY = 1,
    OG_PASS_EXACT = 2,
    OG_PASS_CHANGES_RESULTS = 4,
    OG_PASS_NONSTANDARD = 8,
    OG_PASS_NEEDS_OPTIONS = 16
};
OG_API size_t og_pass_count(void);
OG_API const og_pass *og_pass_at(size_t index);
OG_API const og_pass *og_pass_find(const char *name);
OG_API const char *og_pass_name(const og_pass *pass);
OG_API const char *og_pass_summary(const og_pass *pass);
OG_API uint32_t og_pass_flags(const og_pass *pass);
typedef void (*og_rewrite_fn)(void *context, const og_pass *pass, const char *subject,
                              const char *message);
enum {
    OG_RUN_DRY = 1
};
typedef struct og_pass_options {
    size_t size;
    uint32_t flags;
    const char *const *skip;
    size_t skip_count;
    og_rewrite_fn report;
    void *report_context;
    og_progress_fn progress;
    void *progress_context;
    uint64_t max_growth;
    const char *const *keep_nodes;
    size_t keep_node_count;
    const char *const *keep_op_types;
    size_t keep_op_type_count;
    int64_t opset;
    int64_t max_kernel;
    const char *start_node;
    const char *end_node;
} og_pass_options;
OG_API og_status og_model_run_passes(og_model *model, const char *const *names, size_t name_count,
                                     const og_pass_options *options, size_t *rewrites);
OG_API og_status og_model_simplify(og_model *model, const og_pass_options *options,
                                   size_t *rewrites);

/* shapes.h */
enum {
    OG_INFER_LENIENT = 1,
    OG_INFER_REFRESH = 2,
    OG_INFER_KEEP_OUTPUTS = 4
};
OG_API og_status og_model_infer_shapes(og_model *model, uint32_t flags);
typedef og_status (*og_shape_rule_fn)(void *context, const og_node *node,
                                      const og_type *const *inputs, og_type *const *outputs);
OG_API og_status og_model_set_shape_rule(og_model *model, const char *domain, const char *op_type,
                                         og_shape_rule_fn rule, void *context);

/* tensor.h */
OG_API const char *og_tensor_name(const og_tensor *tensor);
OG_API og_status og_tensor_set_name(og_tensor *tensor, const char *name);
OG_API og_dtype og_tensor_dtype(const og_tensor *tensor);
OG_API size_t og_tensor_rank(const og_tensor *tensor);
OG_API const int64_t *og_tensor_dims(const og_tensor *tensor);
OG_API uint64_t og_tensor_count(const og_tensor *tensor);
OG_API uint64_t og_tensor_size(const og_tensor *tensor);
OG_API const char *og_tensor_location(const og_tensor *tensor);
OG_API og_status og_tensor_check(const og_tensor *tensor);
OG_API og_status og_tensor_read(const og_tensor *tensor, uint64_t offset, void *buffer,
                                size_t size);
OG_API og_status og_tensor_read_ints(const og_tensor *tensor, uint64_t first, int64_t *values,
                                     size_t count);
OG_API og_status og_tensor_read_doubles(const og_tensor *tensor, uint64_t first, double *values,
                                        size_t count);
OG_API const char *og_tensor_string(const og_tensor *tensor, size_t index, size_t *length);
OG_API og_status og_tensor_set(og_tensor *tensor, og_dtype dtype, const int64_t *dims, size_t rank,
                               const void *data, size_t size);
OG_API og_status og_tensor_set_strings(og_tensor *tensor, const int64_t *dims, size_t rank,
                                       const char *const *strings, const size_t *lengths);
OG_API og_status og_tensor_reshape(og_tensor *tensor, const int64_t *dims, size_t rank);
OG_API og_status og_tensor_assign(og_tensor *tensor, const og_tensor *from);
OG_API bool og_tensor_is_sparse(const og_tensor *tensor);
OG_API og_tensor *og_tensor_sparse_values(const og_tensor *tensor);
OG_API og_tensor *og_tensor_sparse_indices(const og_tensor *tensor);
OG_API og_status og_tensor_set_sparse_dims(og_tensor *tensor, const int64_t *dims, size_t rank);
OG_API og_tensor *og_graph_add_sparse_initializer(og_graph *graph, const char *name, og_dtype dtype,
                                                  const int64_t *dims, size_t rank);

/* type.h */
typedef int32_t og_type_kind;
enum {
    OG_TYPE_UNKNOWN = 0,
    OG_TYPE_TENSOR = 1,
    OG_TYPE_SEQUENCE = 2,
    OG_TYPE_MAP = 3,
    OG_TYPE_OPTIONAL = 4,
    OG_TYPE_SPARSE_TENSOR = 5,
    OG_TYPE_OPAQUE = 6
};
OG_API const char *og_type_name(const og_type *type);
OG_API og_status og_type_set_name(og_type *declaration, const char *value);
OG_API og_type_kind og_type_get_kind(const og_type *type);
OG_API og_status og_type_reset(og_type *type, og_type_kind kind);
OG_API og_status og_type_assign(og_type *type, const og_type *from);
OG_API og_status og_type_set_tensor(og_type *type, og_dtype dtype, const int64_t *dims,
                                    size_t rank);
OG_API og_dtype og_type_dtype(const og_type *type);
OG_API og_status og_type_set_dtype(og_type *type, og_dtype dtype);
OG_API int64_t og_type_rank(const og_type *type);
OG_API int64_t og_type_dim(const og_type *type, size_t axis);
OG_API const char *og_type_dim_symbol(const og_type *type, size_t axis);
OG_API og_status og_type_set_shape(og_type *type, const int64_t *dims, size_t rank);
OG_API og_status og_type_clear_shape(og_type *type);
OG_API og_status og_type_set_dim(og_type *type, size_t axis, int64_t dim);
OG_API og_status og_type_set_dim_symbol(og_type *type, size_t axis, const char *symbol);
OG_API og_type *og_type_element(const og_type *type);
OG_API const char *og_type_denotation(const og_type *type);
OG_API og_status og_type_set_denotation(og_type *type, const char *denotation);
OG_API const char *og_type_dim_denotation(const og_type *type, size_t axis);
OG_API og_status og_type_set_dim_denotation(og_type *type, size_t axis, const char *denotation);
OG_API const char *og_type_opaque_domain(const og_type *type);
OG_API const char *og_type_opaque_name(const og_type *type);
OG_API og_status og_type_set_opaque(og_type *type, const char *domain, const char *name);
