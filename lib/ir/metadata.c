/* Doc strings and metadata properties. */
#include "ir/record.h"
#include "ir/tensor.h"
#include "ir/type.h"

/* A sparse tensor keeps both with its values. */
static void *holder_of(const void *handle)
{
    bool is_sparse = ogi_element(handle)->kind == OGI_TENSOR && og_tensor_is_sparse(handle);
    return is_sparse ? og_tensor_sparse_values(handle) : (void *)handle;
}

static og_status prepare(void *handle)
{
    if (ogi_element(handle)->kind == OGI_TYPE && !ogi_is_declaration(handle))
        return ogi_fail(OG_ERROR_ARGUMENT, "only a declaration has a doc string and metadata");
    return ogi_element(handle)->kind == OGI_TENSOR ? ogi_adopt_view(handle) : OG_OK;
}

static const char *get_doc(const void *handle)
{
    return handle ? ogi_text(ogi_extras(holder_of(handle))->doc) : NULL;
}

static og_status set_doc(void *handle, const char *doc)
{
    TRY(prepare(handle));
    return ogi_set_extra(holder_of(handle), OGI_DOC, doc, doc);
}

enum {
    SHORT_LIST = 16
};

static bool is_indexed(const og_model *model, const struct ogi_extras *extras)
{
    return model->properties.owner == extras &&
           model->properties.list_version == model->list_version;
}

static void index_property(struct ogi_property_index *index, struct ogi_record *property)
{
    union ogi_word *first = ogi_map_put_text(&index->by_key, ogi_text(property->key));
    if (!first)
        index->owner = NULL;
    else if (first->pointer)
        index->has_repeats = true;
    else
        first->pointer = property;
}

/* NULL for a short list, or if memory ran out: the list is then walked. */
static struct ogi_property_index *index_of(const void *handle)
{
    og_model *model = ogi_model_of(handle);
    const struct ogi_extras *extras = ogi_extras(holder_of(handle));
    struct ogi_property_index *index = &model->properties;
    if (!is_indexed(model, extras) && ogi_chain_at(extras->metadata, SHORT_LIST)) {
        ogi_map_free(&index->by_key);
        *index = (struct ogi_property_index){extras, .list_version = model->list_version};
        FOR_EACH (struct ogi_record, property, extras->metadata)
            index_property(index, property);
    }
    return is_indexed(model, extras) ? index : NULL;
}

static const char *key_at(const void *handle, size_t position)
{
    if (!handle)
        return NULL;
    struct ogi_property_index *index = index_of(handle);
    bool goes_on = index && index->cursor && index->cursor_index <= position;
    struct ogi_record *property =
        goes_on ? ogi_chain_at(index->cursor, position - index->cursor_index)
                : ogi_chain_at(ogi_extras(holder_of(handle))->metadata, position);
    if (index) {
        index->cursor = ogi_element(property);
        index->cursor_index = position;
    }
    return property ? ogi_text(property->key) : NULL;
}

static struct ogi_record *find_property(const void *handle, const char *key)
{
    if (!handle || !key)
        return NULL;
    const struct ogi_property_index *index = index_of(handle);
    if (index) {
        const union ogi_word *first = ogi_map_find_text(&index->by_key, key);
        return first ? first->pointer : NULL;
    }
    FOR_EACH (struct ogi_record, property, ogi_extras(holder_of(handle))->metadata)
        if (strcmp(ogi_text(property->key), key) == 0)
            return property;
    return NULL;
}

static og_status remove_property(og_model *model, struct ogi_extras *extras,
                                 struct ogi_record *property)
{
    struct ogi_property_index *index = &model->properties;
    if (is_indexed(model, extras)) {
        ogi_map_find_text(&index->by_key, ogi_text(property->key))->pointer = NULL;
        index->cursor = NULL;
        index->owner = index->has_repeats ? NULL : extras;
    }
    return ogi_chain_remove(&extras->metadata, property);
}

static const char *get_property(const void *handle, const char *key)
{
    const struct ogi_record *property = find_property(handle, key);
    return property ? ogi_text(property->text) : NULL;
}

static og_status set_property(void *handle, const char *key, const char *value)
{
    TRY(ogi_require(key, "the metadata key"));
    TRY(prepare(handle));
    struct ogi_extras *extras = ogi_own_extras(holder_of(handle));
    if (!extras)
        return OG_ERROR_MEMORY;
    struct ogi_record *property = find_property(handle, key);
    if (!value) {
        for (; property; property = find_property(handle, key))
            TRY(remove_property(ogi_model_of(handle), extras, property));
        return OG_OK;
    }
    if (property)
        return ogi_set_text(property, OGI_CONTENT, &property->text, value);
    property = ogi_record_new(holder_of(handle), OGI_METADATA, OGI_PROPERTY);
    if (!property)
        return OG_ERROR_MEMORY;
    TRY(ogi_copy_text(ogi_model_of(handle), key, &property->key));
    TRY(ogi_copy_text(ogi_model_of(handle), value, &property->text));
    if (is_indexed(ogi_model_of(handle), extras))
        index_property(&ogi_model_of(handle)->properties, property);
    return ogi_chain_insert(&extras->metadata, property, NULL);
}

#define DEFINE_DOC(handle)                                                \
    const char *og_##handle##_doc(const og_##handle *handle)              \
    {                                                                     \
        return get_doc(handle);                                           \
    }                                                                     \
    og_status og_##handle##_set_doc(og_##handle *handle, const char *doc) \
    {                                                                     \
        return OGI_EDIT(handle, set_doc(handle, doc));                    \
    }

#define DEFINE_DOC_AND_METADATA(handle)                                                           \
    DEFINE_DOC(handle)                                                                            \
    const char *og_##handle##_metadata_key(const og_##handle *handle, size_t index)               \
    {                                                                                             \
        return key_at(handle, index);                                                             \
    }                                                                                             \
    const char *og_##handle##_get_metadata(const og_##handle *handle, const char *key)            \
    {                                                                                             \
        return get_property(handle, key);                                                         \
    }                                                                                             \
    og_status og_##handle##_set_metadata(og_##handle *handle, const char *key, const char *value) \
    {                                                                                             \
        return OGI_EDIT(handle, set_property(handle, key, value));                                \
    }

DEFINE_DOC_AND_METADATA(model)
DEFINE_DOC_AND_METADATA(graph)
DEFINE_DOC_AND_METADATA(node)
DEFINE_DOC_AND_METADATA(tensor)
DEFINE_DOC_AND_METADATA(type)
DEFINE_DOC(attr)
