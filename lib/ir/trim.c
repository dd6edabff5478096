#include "ir/trim.h"

#include "ir/attr.h"
#include "ir/constant.h"

enum {
    LEAST_FREED = 4096,
    CHURN_BETWEEN_COUNTS = 4 << 20,
    WORTH_TRIMMING = 8 << 20
};

struct ogi_attr_memory {
    og_attr *attr;
    og_attr_kind kind;
    void *values;
    size_t size;
};

void *ogi_attr_alloc(og_attr *attr, og_attr_kind kind, size_t size)
{
    og_model *model = ogi_model_of(attr);
    /* The tensor that stands for a Constant's strings shares them. */
    bool is_shared = ogi_attr_item_kind(kind) == OG_ATTR_STRING &&
                     og_node_is(ogi_parent(attr, OGI_NODE), "Constant") &&
                     strncmp(attr->name, "value", strlen("value")) == 0;
    if (size < LEAST_FREED || is_shared)
        return ogi_arena_alloc(&model->arena, size);
    struct ogi_trimming *trimming = &model->trimming;
    void *memory = VECTOR_RESERVE(trimming->attrs, 1) == OG_OK ? ogi_calloc(size, 1) : NULL;
    if (memory) {
        trimming->attrs.items[trimming->attrs.count++] =
            (struct ogi_attr_memory){attr, kind, memory, size};
        trimming->churn += size;
    }
    return memory;
}

void ogi_free_attr_memory(og_model *model)
{
    for (size_t i = 0; i < model->trimming.attrs.count; i++)
        free(model->trimming.attrs.items[i].values);
    free(model->trimming.attrs.items);
}

/* Data that is gone */

static og_status check_gone(const struct ogi_payload *payload)
{
    (void)payload;
    return ogi_fail(OG_ERROR_ARGUMENT, "it was removed, and trimming the model has freed its data");
}

static og_status read_gone(const struct ogi_payload *payload, struct ogi_read_cursor *cursor,
                           uint64_t offset, void *buffer, size_t size)
{
    (void)cursor, (void)offset, (void)buffer, (void)size;
    return check_gone(payload);
}

static void destroy_gone(struct ogi_payload *payload)
{
    free(payload);
}

static const struct ogi_payload_methods GONE = {read_gone, check_gone, .destroy = destroy_gone};

/* What is garbage */

/* The removed element that it is, or lies in; NULL if it is in the model. */
static const struct ogi_element *removed_root(const void *handle)
{
    const struct ogi_element *element = handle;
    if (element->kind == OGI_TENSOR && ogi_is_current_view(handle))
        element = element->parent;
    while (ogi_is_listed(element))
        element = element->parent;
    return element->kind == OGI_MODEL ? NULL : element;
}

static bool is_unkept(const struct ogi_element *root, const struct ogi_map *kept)
{
    return root && !ogi_map_find(kept, (const void *)&root, sizeof(const void *));
}

static bool holds_garbage(const og_tensor *tensor, const struct ogi_map *kept)
{
    return tensor->payload && tensor->payload->size >= LEAST_FREED &&
           tensor->payload->methods != &GONE && is_unkept(removed_root(tensor), kept);
}

static bool is_garbage(const struct ogi_attr_memory *held, const struct ogi_map *kept)
{
    return held->attr->values != held->values ||
           (!ogi_is_listed(held->attr) && is_unkept(ogi_element(held->attr), kept));
}

static uint64_t garbage_size(const og_model *model)
{
    const struct ogi_map none = {0};
    uint64_t size = 0;
    for (size_t i = 0; i < model->payload_holders.count; i++) {
        const og_tensor *tensor = model->payload_holders.items[i];
        if (holds_garbage(tensor, &none) && ogi_payload_bytes(tensor->payload))
            size += tensor->payload->size;
    }
    for (size_t i = 0; i < model->trimming.attrs.count; i++)
        if (is_garbage(&model->trimming.attrs.items[i], &none))
            size += model->trimming.attrs.items[i].size;
    return size;
}

bool og_model_is_worth_trimming(og_model *model)
{
    if (!model || model->journal.depth || model->trimming.churn < CHURN_BETWEEN_COUNTS)
        return false;
    model->trimming.churn = 0;
    return garbage_size(model) >= WORTH_TRIMMING + model->trimming.spared / 2 * 3;
}

/* Freeing it */

/* From a handle, a caller can reach all that lies above it, and from there all below. */
static og_status note_kept(og_model *model, struct ogi_map *kept, const void *const *handles,
                           size_t count)
{
    TRY(ogi_require(handles || count == 0, "the list of handles to keep"));
    for (size_t i = 0; i < count; i++) {
        if (!handles[i] || ogi_model_of(handles[i]) != model)
            return ogi_fail(OG_ERROR_ARGUMENT, "a handle to keep is not of this model");
        for (const struct ogi_element *each = handles[i]; each; each = each->parent)
            if (!ogi_is_listed(each) && !ogi_map_put(kept, (const void *)&each, sizeof(void *)))
                return OG_ERROR_MEMORY;
    }
    return OG_OK;
}

static og_status trim_tensors(og_model *model, const struct ogi_map *kept)
{
    for (size_t i = 0; i < model->payload_holders.count; i++) {
        og_tensor *tensor = model->payload_holders.items[i];
        if (!holds_garbage(tensor, kept))
            continue;
        struct ogi_payload *gone = ogi_malloc(1, sizeof *gone);
        if (!gone)
            return OG_ERROR_MEMORY;
        *gone = (struct ogi_payload){&GONE, 1, .size = tensor->payload->size};
        ogi_payload_release(tensor->payload);
        tensor->payload = gone;
    }
    return OG_OK;
}

static void trim_attrs(struct ogi_trimming *trimming, const struct ogi_map *kept)
{
    size_t left = 0;
    for (size_t i = 0; i < trimming->attrs.count; i++) {
        struct ogi_attr_memory held = trimming->attrs.items[i];
        if (!is_garbage(&held, kept)) {
            trimming->attrs.items[left++] = held;
            continue;
        }
        if (held.attr->values == held.values) {
            held.attr->values = NULL;
            held.attr->count = 0;
        }
        ogi_forget_view(held.attr, held.values, held.kind);
        free(held.values);
    }
    trimming->attrs.count = left;
}

og_status og_model_trim(og_model *model, const void *const *keep, size_t keep_count)
{
    TRY(ogi_require(model, "the model to trim"));
    if (model->journal.depth)
        return ogi_fail(OG_ERROR_ARGUMENT, "a model cannot be trimmed within a transaction");
    struct ogi_map kept = {0};
    og_status status = note_kept(model, &kept, keep, keep_count);
    if (status == OG_OK)
        status = trim_tensors(model, &kept);
    if (status == OG_OK)
        trim_attrs(&model->trimming, &kept);
    model->trimming.spared = garbage_size(model);
    ogi_map_free(&kept);
    return status;
}
