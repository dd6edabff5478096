#include "codec/layout.h"

#include "codec/locate.h"
#include "codec/pinned.h"
#include "codec/rewrite.h"
#include "ir/attr.h"
#include "ir/graph.h"
#include "ir/tensor.h"

#include <inttypes.h>

enum {
    LARGEST_MODEL_FILE = INT32_MAX, /* protobuf reads no more */
    PAGE = 4096,
    MOST_PADDING = 64 << 10 /* between two tensors, as any writer aligns them */
};

static void free_data_file(struct ogi_data_file *file)
{
    for (size_t i = 0; i < file->tensors.count; i++)
        ogi_payload_release(file->tensors.items[i].data);
    free(file->tensors.items);
    ogi_plan_free(&file->plan);
}

void ogi_layout_free(struct ogi_layout *layout)
{
    for (size_t i = 0; i < layout->copies.count; i++) {
        free_data_file(layout->copies.items[i]);
        free(layout->copies.items[i]);
    }
    free(layout->copies.items);
    free_data_file(&layout->packed);
    free(layout->kept.items);
    ogi_plan_free(&layout->model_plan);
}

static og_status add_tensor(struct ogi_data_file *file, og_tensor *tensor, struct ogi_payload *data)
{
    TRY(VECTOR_RESERVE(file->tensors, 1));
    const struct ogi_range *range = ogi_as_range(data);
    file->tensors.items[file->tensors.count] = (struct ogi_placed_tensor){
        tensor, ogi_payload_retain(data), range ? range->offset : 0, file->tensors.count};
    file->tensors.count++;
    return OG_OK;
}

static og_status point_at(og_tensor *tensor, struct ogi_file *file, uint64_t offset, uint64_t size,
                          bool is_external)
{
    struct ogi_payload *payload = ogi_range_new(file, offset, size, is_external);
    og_status status = payload ? ogi_tensor_hold(tensor, payload) : OG_ERROR_MEMORY;
    ogi_payload_release(payload);
    return status == OG_OK ? ogi_touch(tensor, OGI_CONTENT) : status;
}

og_status ogi_name_data_file(struct ogi_data_file *file, const char *location)
{
    if (file->original && strcmp(file->original->location, location) == 0)
        return OG_OK;
    struct ogi_file *named = ogi_file_new(location);
    if (named)
        named->location = ogi_format("%s", location);
    og_status status = named && named->location ? OG_OK : OG_ERROR_MEMORY;
    for (size_t i = 0; status == OG_OK && i < file->tensors.count; i++) {
        const struct ogi_placed_tensor *placed = &file->tensors.items[i];
        status = point_at(placed->tensor, named, placed->offset, placed->data->size, true);
    }
    ogi_file_release(named);
    return status;
}

static struct ogi_data_file *add_copy(struct ogi_layout *layout)
{
    struct ogi_data_file *file =
        VECTOR_RESERVE(layout->copies, 1) == OG_OK ? ogi_calloc(1, sizeof *file) : NULL;
    if (file)
        layout->copies.items[layout->copies.count++] = file;
    return file;
}

/* Sorts the model's external tensors into one `copies` entry for each file that they lie in. */
static og_status group_by_file(struct ogi_layout *layout, struct ogi_map *groups)
{
    for (size_t i = 0; i < layout->model->payload_holders.count; i++) {
        og_tensor *tensor = layout->model->payload_holders.items[i];
        const struct ogi_range *range = ogi_as_external(tensor->payload);
        if (!range || !ogi_is_in_model(tensor))
            continue;
        union ogi_word *group = ogi_map_put(groups, &range->file->id, sizeof range->file->id);
        if (!group)
            return OG_ERROR_MEMORY;
        if (!group->pointer) {
            struct ogi_data_file *file = add_copy(layout);
            if (!file)
                return OG_ERROR_MEMORY;
            file->original = range->file;
            group->pointer = file;
        }
        TRY(add_tensor(group->pointer, tensor, tensor->payload));
    }
    return OG_OK;
}

/* A file whose every tensor is still in use is copied as it is, and the model file stays the same.
 */
static bool is_copied_whole(const struct ogi_data_file *file)
{
    const struct ogi_file *original = file->original;
    uint64_t used = 0;
    for (size_t i = 0; i < file->tensors.count; i++)
        used += file->tensors.items[i].data->size;
    const char *name = original->location;
    return used == original->used_bytes &&
           original->size <= used + file->tensors.count * (uint64_t)MOST_PADDING &&
           name[0] != '.' && ogi_is_file_name(name);
}

static og_status check_tensors(const struct ogi_data_file *file)
{
    for (size_t i = 0; i < file->tensors.count; i++) {
        const struct ogi_placed_tensor *placed = &file->tensors.items[i];
        if (placed->data->methods->check(placed->data) != OG_OK)
            return ogi_fail_in_tensor(placed->tensor);
    }
    return OG_OK;
}

static og_status move_tensors(struct ogi_layout *layout, const struct ogi_data_file *file)
{
    const og_save_options *options = layout->options;
    for (size_t i = 0; i < file->tensors.count; i++) {
        const struct ogi_placed_tensor *placed = &file->tensors.items[i];
        bool is_small =
            options->storage == OG_STORAGE_EXTERNAL && placed->data->size < options->data_threshold;
        if (!layout->folder || options->storage == OG_STORAGE_INLINE || is_small ||
            ogi_must_stay_inline(placed->tensor))
            TRY(point_at(placed->tensor, ogi_as_range(placed->data)->file, placed->offset,
                         placed->data->size, false));
        else
            TRY(add_tensor(&layout->packed, placed->tensor, placed->data));
    }
    return OG_OK;
}

static og_status place_file(struct ogi_layout *layout, struct ogi_data_file *file, bool *is_copied)
{
    const struct ogi_file *original = file->original;
    bool may_stay = layout->options->storage == OG_STORAGE_KEEP && !layout->options->data_name &&
                    !layout->owns_data;
    /* From a stream to a stream, a reference passes through as it came. */
    bool stays = may_stay && !layout->folder && !original->folder;
    if (may_stay && layout->folder)
        TRY(ogi_is_found_from(original, layout->folder, &stays));
    if (stays)
        return VECTOR_PUSH(layout->kept, original);
    TRY(check_tensors(file));
    *is_copied = may_stay && layout->folder && is_copied_whole(file);
    if (!*is_copied)
        return move_tensors(layout, file);
    ogi_put_range(&file->plan, original, 0, original->size);
    return ogi_plan_finish(&file->plan);
}

static og_status place_external_tensors(struct ogi_layout *layout)
{
    struct ogi_map groups = {0};
    og_status status = group_by_file(layout, &groups);
    ogi_map_free(&groups);
    size_t copied = 0;
    for (size_t i = 0; i < layout->copies.count; i++) {
        struct ogi_data_file *file = layout->copies.items[i];
        bool is_copied = false;
        if (status == OG_OK)
            status = place_file(layout, file, &is_copied);
        if (is_copied) {
            layout->copies.items[copied++] = file;
        } else {
            free_data_file(file);
            free(file);
        }
    }
    layout->copies.count = copied;
    return status;
}

struct packing {
    struct ogi_layout *layout;
    bool is_derived_only;
};

static og_status pack_if_large(const struct packing *packing, og_tensor *tensor)
{
    struct ogi_layout *layout = packing->layout;
    if (tensor->is_sparse || ogi_as_external(tensor->payload) ||
        (packing->is_derived_only && !ogi_stems_from_external(tensor->payload)) ||
        og_tensor_size(tensor) < layout->options->data_threshold || ogi_must_stay_inline(tensor))
        return OG_OK;
    struct ogi_payload *data = ogi_tensor_payload(tensor);
    og_status status = data ? add_tensor(&layout->packed, tensor, data) : ogi_last_failure();
    ogi_payload_release(data);
    return status;
}

/* Not sparse tensors, attribute defaults or training graphs: ONNX's loader does not look there. */
static og_status pack_large_tensors(og_graph *graph, void *packing)
{
    FOR_EACH (og_tensor, tensor, graph->initializers.first)
        TRY(pack_if_large(packing, tensor));
    FOR_EACH (og_node, node, graph->nodes.first)
        FOR_EACH (og_attr, attr, node->attrs)
            if (ogi_attr_item_kind(attr->kind) == OG_ATTR_TENSOR)
                FOR_EACH (og_tensor, tensor, attr->items)
                    TRY(pack_if_large(packing, tensor));
    return OG_OK;
}

/* Keeping the order of an existing file lets a second save find the first one's bytes. */
static int compare_places(const void *a, const void *b)
{
    const struct ogi_placed_tensor *first = a;
    const struct ogi_placed_tensor *second = b;
    const struct ogi_range *one = ogi_as_external(first->data);
    const struct ogi_range *other = ogi_as_external(second->data);
    int by_file = one && other ? strcmp(one->file->name, other->file->name) : !one - !other;
    if (by_file)
        return by_file;
    if (one && other && one->offset != other->offset)
        return one->offset < other->offset ? -1 : 1;
    return (first->rank > second->rank) - (first->rank < second->rank);
}

static bool is_same_range(const struct ogi_payload *a, const struct ogi_payload *b)
{
    const struct ogi_range *one = ogi_as_external(a);
    const struct ogi_range *other = ogi_as_external(b);
    return one && other && one->file == other->file && one->offset == other->offset &&
           a->size == b->size;
}

static og_status plan_packed(struct ogi_data_file *file)
{
    static const unsigned char ZEROS[PAGE];
    ogi_plan_free(&file->plan);
    if (file->tensors.count == 0)
        return OG_OK;
    qsort(file->tensors.items, file->tensors.count, sizeof *file->tensors.items, compare_places);
    for (size_t i = 0; i < file->tensors.count; i++) {
        struct ogi_placed_tensor *placed = &file->tensors.items[i];
        if (i > 0 && is_same_range(placed[-1].data, placed->data)) {
            placed->offset = placed[-1].offset;
            continue;
        }
        /* Runtimes map large tensors into memory, which wants them on a page. */
        uint64_t alignment = placed->data->size >= MOST_PADDING ? PAGE : 16;
        ogi_put_bytes(&file->plan, ZEROS, (size_t)(-file->plan.size % alignment));
        placed->offset = file->plan.size;
        ogi_put_payload(&file->plan, placed->data);
    }
    TRY(ogi_plan_finish(&file->plan));
    /* Any name will do for now: it takes the tensors' bytes out of the model's plan. */
    return ogi_name_data_file(file, "data");
}

static og_status plan_file_per_tensor(struct ogi_layout *layout)
{
    for (size_t i = 0; i < layout->packed.tensors.count; i++) {
        const struct ogi_placed_tensor *placed = &layout->packed.tensors.items[i];
        struct ogi_data_file *file = add_copy(layout);
        if (!file)
            return OG_ERROR_MEMORY;
        TRY(add_tensor(file, placed->tensor, placed->data));
        file->tensors.items[0].rank = i;
        TRY(plan_packed(file));
    }
    free_data_file(&layout->packed);
    layout->packed = (struct ogi_data_file){0};
    return OG_OK;
}

static og_status plan_model(struct ogi_layout *layout)
{
    return ogi_plan_model(&layout->model_plan, layout->model,
                          layout->options->flags & OG_SAVE_REENCODE);
}

static og_status check_model_size(const struct ogi_layout *layout)
{
    if (layout->model_plan.size <= LARGEST_MODEL_FILE)
        return OG_OK;
    bool is_inline = !layout->folder || layout->options->storage == OG_STORAGE_INLINE;
    return ogi_fail(OG_ERROR_LIMIT,
                    "the model file would take %" PRIu64 " bytes, past protobuf's limit of 2 GiB%s",
                    layout->model_plan.size,
                    is_inline ? "; save it to a file, with external data" : "");
}

og_status ogi_replan_model(struct ogi_layout *layout)
{
    TRY(plan_model(layout));
    return check_model_size(layout);
}

/* What was computed from external data stays external. */
static og_status pack_derived_tensors(struct ogi_layout *layout)
{
    bool has_any = false;
    for (size_t i = 0; !has_any && i < layout->model->payload_holders.count; i++) {
        const struct ogi_payload *payload = layout->model->payload_holders.items[i]->payload;
        has_any = payload && payload->stems_from_external;
    }
    struct packing derived = {layout, .is_derived_only = true};
    return has_any ? ogi_walk_model(layout->model, pack_large_tensors, &derived) : OG_OK;
}

og_status ogi_lay_out(struct ogi_layout *layout)
{
    og_storage storage = layout->options->storage;
    TRY(place_external_tensors(layout));
    if (storage == OG_STORAGE_KEEP && layout->folder)
        TRY(pack_derived_tensors(layout));
    if (storage != OG_STORAGE_EXTERNAL) {
        TRY(plan_packed(&layout->packed));
        TRY(plan_model(layout));
        if (layout->model_plan.size <= LARGEST_MODEL_FILE || !layout->folder ||
            storage == OG_STORAGE_INLINE)
            return check_model_size(layout);
    }
    TRY(ogi_walk_model(layout->model, pack_large_tensors, &(struct packing){.layout = layout}));
    TRY(layout->options->flags & OG_SAVE_FILE_PER_TENSOR ? plan_file_per_tensor(layout)
                                                         : plan_packed(&layout->packed));
    return ogi_replan_model(layout);
}
