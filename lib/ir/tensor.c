/* Making and changing tensors. */
#include "ir/tensor.h"

#include "ir/dtype.h"
#include "ir/node.h"
#include "ir/trim.h"

#include <inttypes.h>

static og_status add_half(og_tensor *sparse, enum ogi_part part)
{
    og_tensor *half = ogi_element_new(sparse, OGI_TENSOR, part);
    return half ? ogi_link_child(half) : OG_ERROR_MEMORY;
}

og_tensor *ogi_tensor_new(void *parent, enum ogi_part part, bool is_sparse)
{
    og_tensor *tensor = ogi_element_new(parent, OGI_TENSOR, part);
    if (!tensor || !is_sparse)
        return tensor;
    og_model *model = ogi_model_of(parent);
    tensor->is_sparse = true;
    if (OGI_UNRECORDED(model, add_half(tensor, OGI_SPARSE_VALUES)) != OG_OK)
        return NULL;
    return OGI_UNRECORDED(model, add_half(tensor, OGI_SPARSE_INDICES)) ? NULL : tensor;
}

og_status ogi_tensor_relabel(og_tensor *tensor, const char *name)
{
    og_tensor *named = tensor->is_sparse ? og_tensor_sparse_values(tensor) : tensor;
    TRY_SET(ogi_model_of(named), named->name, name);
    return ogi_touch(named, OGI_NAME);
}

/* A sparse tensor takes its name and element type from its values. */
static og_tensor *whole_of(og_tensor *tensor)
{
    og_tensor *sparse = ogi_parent(tensor, OGI_TENSOR);
    return sparse && ogi_element(tensor)->part == OGI_SPARSE_VALUES ? sparse : tensor;
}

/* The Constant node whose value the tensor is, or NULL. */
static og_node *constant_of(const og_tensor *tensor)
{
    const og_attr *attr = ogi_parent(tensor, OGI_ATTR);
    og_node *node =
        attr && ogi_is_listed(attr) && ogi_is_listed(tensor) ? ogi_parent(attr, OGI_NODE) : NULL;
    return og_node_is(node, "Constant") && ogi_node_value(node, OG_AFTER, 0) ? node : NULL;
}

static og_status set_name(og_tensor *tensor, const char *name)
{
    TRY(ogi_adopt_view(tensor));
    og_graph *graph = ogi_parent(tensor, OGI_GRAPH);
    if (graph) {
        struct ogi_value *value;
        TRY(ogi_require_name(name, "the initializer's name"));
        TRY(ogi_value_get(graph, name, &value));
        return ogi_mention_set(&tensor->mention, value);
    }
    if (constant_of(tensor))
        return og_node_set_output(constant_of(tensor), 0, name);
    TRY(ogi_copy_text(ogi_model_of(tensor), name, &name));
    return ogi_tensor_relabel(tensor, name);
}

og_status og_tensor_set_name(og_tensor *tensor, const char *name)
{
    return OGI_EDIT(tensor, set_name(whole_of(tensor), name));
}

static void release_if_kept(void *payload, bool undone)
{
    if (!undone)
        ogi_payload_release(payload);
}

static void release_if_undone(void *payload, bool undone)
{
    if (undone)
        ogi_payload_release(payload);
}

og_status ogi_tensor_hold(og_tensor *tensor, struct ogi_payload *payload)
{
    og_model *model = ogi_model_of(tensor);
    if (payload && !tensor->is_holder) {
        TRY(VECTOR_PUSH(model->payload_holders, tensor));
        tensor->is_holder = true;
    }
    bool is_recorded = model->journal.depth > 0;
    struct ogi_payload *old = tensor->payload;
    if (payload && is_recorded)
        TRY(ogi_journal_action(model, release_if_undone, payload));
    if (payload)
        ogi_payload_retain(payload);
    if (old && is_recorded)
        TRY(ogi_journal_action(model, release_if_kept, old));
    TRY_SET(model, tensor->payload, payload);
    ogi_count_churn(tensor);
    if (!is_recorded)
        ogi_payload_release(old);
    return OG_OK;
}

static og_status update_declarations(og_tensor *tensor)
{
    const og_node *constant = constant_of(tensor);
    const struct ogi_value *value = ogi_is_listed(tensor) ? tensor->mention.value : NULL;
    if (constant && ogi_is_listed(constant))
        value = ogi_node_value(constant, OG_AFTER, 0);
    for (struct ogi_mention *mention = value ? value->mentions : NULL;
         mention && mention->element.kind != OGI_RECORD; mention = mention->next_mention) {
        og_type *type = (og_type *)mention;
        if (mention->element.kind != OGI_TYPE ||
            (type->kind != OG_TYPE_TENSOR && type->kind != OG_TYPE_SPARSE_TENSOR))
            continue;
        TRY(og_type_set_dtype(type, og_tensor_dtype(tensor)));
        TRY(og_type_set_shape(type, tensor->dims, tensor->rank));
    }
    return OG_OK;
}

static og_status count_elements(const og_tensor *tensor, const int64_t *dims, size_t rank,
                                uint64_t *count)
{
    TRY(ogi_require(dims || rank == 0, "the list of dimensions"));
    if (rank > INT32_MAX || !ogi_element_count(dims, rank, count))
        return ogi_fail(OG_ERROR_ARGUMENT, "the shape for tensor '%s' is negative or too large",
                        og_tensor_name(tensor));
    return OG_OK;
}

static og_status set_header(og_tensor *tensor, og_dtype dtype, const int64_t *dims, size_t rank)
{
    TRY(ogi_adopt_view(tensor));
    og_model *model = ogi_model_of(tensor);
    bool same_shape =
        rank == tensor->rank && (!rank || memcmp(dims, tensor->dims, rank * sizeof *dims) == 0);
    if (same_shape && dtype == tensor->dtype)
        return OG_OK;
    if (!same_shape) {
        const int64_t *copy = ogi_arena_copy(&model->arena, dims, rank * sizeof *dims);
        if (!copy)
            return OG_ERROR_MEMORY;
        TRY_SET(model, tensor->dims, copy);
        TRY_SET(model, tensor->rank, (uint32_t)rank);
        TRY(ogi_touch(tensor, OGI_SHAPE));
    }
    TRY_SET(model, tensor->dtype, dtype);
    return update_declarations(whole_of(tensor));
}

static og_status replace_data(og_tensor *tensor, og_dtype dtype, const int64_t *dims, size_t rank,
                              struct ogi_payload *payload, const struct ogi_string *strings)
{
    if (tensor->is_sparse)
        return ogi_fail(OG_ERROR_ARGUMENT, "tensor '%s' is sparse: set its values and indices",
                        og_tensor_name(tensor));
    /* Strings are read without the journal, so it must note even that there were none yet. */
    if (strings || tensor->dtype == OG_STRING) {
        struct ogi_extras *extras = ogi_own_extras(tensor);
        if (!extras)
            return OG_ERROR_MEMORY;
        TRY_SET(ogi_model_of(tensor), extras->strings, strings);
    }
    TRY(set_header(tensor, dtype, dims, rank));
    TRY(ogi_tensor_hold(tensor, payload));
    return ogi_touch(tensor, OGI_CONTENT);
}

static og_status check_size(const og_tensor *tensor, og_dtype dtype, const int64_t *dims,
                            size_t rank, uint64_t size)
{
    uint64_t count;
    TRY(count_elements(tensor, dims, rank, &count));
    if (og_dtype_bits(dtype) == 0)
        return ogi_fail(OG_ERROR_ARGUMENT, "tensor '%s' cannot take plain data of type %" PRId32,
                        og_tensor_name(tensor), dtype);
    if (size != ogi_data_size(dtype, count))
        return ogi_fail(OG_ERROR_ARGUMENT,
                        "tensor '%s' needs %" PRIu64 " bytes for %" PRIu64 " of %s, not %" PRIu64,
                        og_tensor_name(tensor), ogi_data_size(dtype, count), count,
                        og_dtype_name(dtype), size);
    return OG_OK;
}

static og_status set_payload(og_tensor *tensor, og_dtype dtype, const int64_t *dims, size_t rank,
                             struct ogi_payload *payload)
{
    if (!payload)
        return ogi_last_failure();
    TRY(check_size(tensor, dtype, dims, rank, payload->size));
    return replace_data(tensor, dtype, dims, rank, payload, NULL);
}

og_status ogi_tensor_set_payload(og_tensor *tensor, og_dtype dtype, const int64_t *dims,
                                 size_t rank, struct ogi_payload *payload)
{
    return OGI_EDIT(tensor, set_payload(tensor, dtype, dims, rank, payload));
}

static og_status copy_string(og_model *model, const char *data, size_t length,
                             struct ogi_string *copy)
{
    TRY(ogi_require(data || length == 0, "a string"));
    *copy = (struct ogi_string){length ? ogi_arena_copy(&model->arena, data, length) : "", length};
    return copy->data ? OG_OK : OG_ERROR_MEMORY;
}

og_status ogi_copy_strings(og_model *model, const char *const *strings, const size_t *lengths,
                           size_t count, const struct ogi_string **copy)
{
    struct ogi_string *list = ogi_arena_array(&model->arena, count ? count : 1, sizeof *list);
    if (!list)
        return OG_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const char *data = strings ? strings[i] : "";
        TRY(ogi_require(data || lengths, "a string"));
        TRY(copy_string(model, data, lengths ? lengths[i] : strlen(data), &list[i]));
    }
    *copy = list;
    return OG_OK;
}

og_status ogi_clone_strings(og_model *model, const struct ogi_string *strings, size_t count,
                            const struct ogi_string **copy)
{
    struct ogi_string *list = ogi_arena_array(&model->arena, count ? count : 1, sizeof *list);
    if (!list)
        return OG_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++)
        TRY(copy_string(model, strings[i].data, strings[i].length, &list[i]));
    *copy = list;
    return OG_OK;
}

static og_status set_strings(og_tensor *tensor, const int64_t *dims, size_t rank,
                             const char *const *strings, const size_t *lengths)
{
    uint64_t count;
    const struct ogi_string *copy;
    TRY(count_elements(tensor, dims, rank, &count));
    TRY(ogi_copy_strings(ogi_model_of(tensor), strings, lengths, count, &copy));
    return replace_data(tensor, OG_STRING, dims, rank, NULL, copy);
}

og_status og_tensor_set_strings(og_tensor *tensor, const int64_t *dims, size_t rank,
                                const char *const *strings, const size_t *lengths)
{
    return OGI_EDIT(tensor, set_strings(tensor, dims, rank, strings, lengths));
}

og_status ogi_tensor_fill(og_tensor *tensor, og_dtype dtype, const int64_t *dims, size_t rank,
                          const void *data, size_t size)
{
    if (dtype == OG_STRING && size == 0)
        return set_strings(tensor, dims, rank, NULL, NULL);
    TRY(check_size(tensor, dtype, dims, rank, size));
    TRY(ogi_require(data || size == 0, "the tensor's data"));
    void *bytes;
    struct ogi_payload *payload = ogi_payload_new(size, &bytes);
    if (!payload)
        return OG_ERROR_MEMORY;
    if (size)
        memcpy(bytes, data, size);
    og_status status = replace_data(tensor, dtype, dims, rank, payload, NULL);
    ogi_payload_release(payload);
    return status;
}

og_status og_tensor_set(og_tensor *tensor, og_dtype dtype, const int64_t *dims, size_t rank,
                        const void *data, size_t size)
{
    return OGI_EDIT(tensor, ogi_tensor_fill(tensor, dtype, dims, rank, data, size));
}

static og_status reshape(og_tensor *tensor, const int64_t *dims, size_t rank, bool sparse)
{
    uint64_t count;
    TRY(count_elements(tensor, dims, rank, &count));
    if (tensor->is_sparse != sparse)
        return ogi_fail(OG_ERROR_ARGUMENT, "tensor '%s' is %s", og_tensor_name(tensor),
                        sparse ? "not sparse" : "sparse");
    if (!sparse && count != og_tensor_count(tensor))
        return ogi_fail(OG_ERROR_ARGUMENT, "tensor '%s' has %" PRIu64 " elements, not %" PRIu64,
                        og_tensor_name(tensor), og_tensor_count(tensor), count);
    return set_header(tensor, tensor->dtype, dims, rank);
}

og_status og_tensor_reshape(og_tensor *tensor, const int64_t *dims, size_t rank)
{
    return OGI_EDIT(tensor, reshape(tensor, dims, rank, false));
}

og_status og_tensor_set_sparse_dims(og_tensor *tensor, const int64_t *dims, size_t rank)
{
    return OGI_EDIT(tensor, reshape(tensor, dims, rank, true));
}

static og_status assign(og_tensor *tensor, const og_tensor *from)
{
    TRY(ogi_require(from, "the tensor to copy"));
    if (from->is_sparse) {
        TRY(reshape(tensor, from->dims, from->rank, true));
        TRY(assign(og_tensor_sparse_values(tensor), og_tensor_sparse_values(from)));
        return assign(og_tensor_sparse_indices(tensor), og_tensor_sparse_indices(from));
    }
    if (from->dtype == OG_STRING) {
        const struct ogi_string *copy;
        TRY(ogi_tensor_load_strings(from));
        TRY(ogi_clone_strings(ogi_model_of(tensor), ogi_extras(from)->strings,
                              og_tensor_count(from), &copy));
        return replace_data(tensor, OG_STRING, from->dims, from->rank, NULL, copy);
    }
    struct ogi_payload *payload = ogi_tensor_payload(from);
    og_status status = set_payload(tensor, from->dtype, from->dims, from->rank, payload);
    ogi_payload_release(payload);
    return status;
}

og_status og_tensor_assign(og_tensor *tensor, const og_tensor *from)
{
    return OGI_EDIT(tensor, assign(tensor, from));
}
