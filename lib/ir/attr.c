#include "ir/attr.h"

#include "ir/copy.h"
#include "ir/graph.h"
#include "ir/tensor.h"
#include "ir/trim.h"
#include "ir/type.h"

#include <inttypes.h>

og_attr_kind ogi_attr_item_kind(og_attr_kind kind)
{
    if (kind >= OG_ATTR_FLOATS && kind <= OG_ATTR_GRAPHS)
        return kind - (OG_ATTR_FLOATS - OG_ATTR_FLOAT);
    return kind == OG_ATTR_SPARSE_TENSORS || kind == OG_ATTR_TYPES ? kind - 1 : kind;
}

bool ogi_attr_holds_items(const og_attr *attr)
{
    return ogi_attr_item_kind(attr->kind) >= OG_ATTR_TENSOR;
}

size_t ogi_attr_value_size(const og_attr *attr)
{
    og_attr_kind kind = ogi_attr_item_kind(attr->kind);
    return kind == OG_ATTR_FLOAT ? sizeof(float)
           : kind == OG_ATTR_INT ? sizeof(int64_t)
                                 : sizeof(struct ogi_string);
}

og_status ogi_attr_load(const og_attr *attr)
{
    if (attr->values || attr->count == 0)
        return OG_OK;
    struct ogi_source *source = ogi_source_of(attr);
    if (source->methods->load_attr(source, (og_attr *)attr) != OG_OK)
        return ogi_fail_within("attribute '%s'", attr->name);
    return OG_OK;
}

const char *og_attr_name(const og_attr *attr)
{
    return attr ? attr->name : NULL;
}

og_attr_kind og_attr_get_kind(const og_attr *attr)
{
    return attr ? attr->kind : OG_ATTR_UNDEFINED;
}

size_t og_attr_count(const og_attr *attr)
{
    return attr ? attr->count : 0;
}

const char *og_attr_reference(const og_attr *attr)
{
    return attr ? ogi_text(ogi_extras(attr)->reference) : NULL;
}

static const void *values_of(const og_attr *attr, og_attr_kind item_kind, size_t *count)
{
    static const int64_t none[1];
    bool is_there = attr && ogi_attr_item_kind(attr->kind) == item_kind &&
                    !*og_attr_reference(attr) && ogi_attr_load(attr) == OG_OK;
    if (count)
        *count = is_there ? attr->count : 0;
    if (!is_there)
        return NULL;
    return attr->values ? attr->values : none;
}

const int64_t *og_attr_ints(const og_attr *attr, size_t *count)
{
    return values_of(attr, OG_ATTR_INT, count);
}

const float *og_attr_floats(const og_attr *attr, size_t *count)
{
    return values_of(attr, OG_ATTR_FLOAT, count);
}

const char *og_attr_string(const og_attr *attr, size_t index, size_t *length)
{
    size_t count;
    const struct ogi_string *strings = values_of(attr, OG_ATTR_STRING, &count);
    if (length)
        *length = index < count ? strings[index].length : 0;
    return index < count ? strings[index].data : NULL;
}

static void *item_of(const og_attr *attr, size_t index, enum ogi_kind kind)
{
    if (!attr || !ogi_attr_holds_items(attr) || index >= attr->count || attr->items->kind != kind)
        return NULL;
    return index == attr->count - 1 ? attr->items->prev : ogi_chain_at(attr->items, index);
}

og_tensor *og_attr_tensor(const og_attr *attr, size_t index)
{
    return item_of(attr, index, OGI_TENSOR);
}

og_graph *og_attr_graph(const og_attr *attr, size_t index)
{
    return item_of(attr, index, OGI_GRAPH);
}

og_type *og_attr_type(const og_attr *attr, size_t index)
{
    return item_of(attr, index, OGI_TYPE);
}

struct ogi_element *ogi_attr_new_item(og_attr *attr)
{
    og_attr_kind kind = ogi_attr_item_kind(attr->kind);
    if (kind == OG_ATTR_GRAPH)
        return ogi_element(ogi_graph_new(attr, OGI_CHILDREN, OGI_SUBGRAPH));
    if (kind == OG_ATTR_TYPE)
        return ogi_element(ogi_type_new(attr, OGI_CHILDREN));
    return ogi_element(ogi_tensor_new(attr, OGI_CHILDREN, kind == OG_ATTR_SPARSE_TENSOR));
}

og_status ogi_attr_link_item(og_attr *attr, void *item)
{
    TRY_SET(ogi_model_of(attr), attr->count, attr->count + 1);
    return ogi_chain_link(&attr->items, item, NULL);
}

static og_status append_item(og_attr *attr)
{
    struct ogi_element *item = ogi_attr_new_item(attr);
    if (!item)
        return ogi_last_failure();
    /* ONNX wants every graph to have a name. */
    if (item->kind == OGI_GRAPH)
        ((og_graph *)item)->name = attr->name;
    TRY(ogi_attr_link_item(attr, item));
    return ogi_touch(attr, OGI_CHILDREN);
}

static og_status refresh_subgraphs(og_attr *attr)
{
    if (ogi_attr_holds_graphs(attr))
        FOR_EACH (og_graph, graph, attr->items)
            TRY(ogi_refresh_captures(graph));
    return OG_OK;
}

og_status ogi_attr_clear(og_attr *attr, og_attr_kind kind)
{
    if (kind < OG_ATTR_UNDEFINED || kind > OG_ATTR_TYPES)
        return ogi_fail(OG_ERROR_ARGUMENT, "%" PRId32 " is no kind for attribute '%s'", kind,
                        attr->name);
    while (ogi_attr_holds_items(attr) && attr->items) {
        struct ogi_element *item = attr->items;
        TRY(ogi_chain_remove(&attr->items, item));
        if (item->kind == OGI_GRAPH)
            TRY(ogi_refresh_captures((og_graph *)item));
    }
    og_model *model = ogi_model_of(attr);
    TRY_SET(model, attr->values, NULL);
    TRY_SET(model, attr->count, 0);
    TRY_SET(model, attr->kind, (uint8_t)kind);
    TRY(ogi_set_extra(attr, OGI_CONTENT, reference, NULL));
    return ogi_touch(attr, OGI_CONTENT);
}

static og_status take_values(og_attr *attr, og_attr_kind kind, const void *values, size_t count)
{
    if (!values)
        return OG_ERROR_MEMORY;
    TRY(ogi_attr_clear(attr, kind));
    TRY_SET(ogi_model_of(attr), attr->values, values);
    TRY_SET(ogi_model_of(attr), attr->count, (uint32_t)count);
    return OG_OK;
}

static og_status check_list(const og_attr *attr, const void *values, size_t count)
{
    if (count > INT32_MAX)
        return ogi_fail(OG_ERROR_LIMIT, "the list for attribute '%s' is too long", attr->name);
    if (!values && count)
        return ogi_fail(OG_ERROR_ARGUMENT, "the value for attribute '%s' is NULL", attr->name);
    return OG_OK;
}

static og_status set_numbers(og_attr *attr, og_attr_kind kind, const void *values, size_t count)
{
    TRY(check_list(attr, values, count));
    size_t size = ogi_attr_item_kind(kind) == OG_ATTR_FLOAT ? sizeof(float) : sizeof(int64_t);
    void *copy = ogi_attr_alloc(attr, kind, count < SIZE_MAX / size ? count * size + 1 : SIZE_MAX);
    if (copy && count)
        memcpy(copy, values, count * size);
    return take_values(attr, kind, copy, count);
}

static og_status set_strings(og_attr *attr, og_attr_kind kind, const char *const *strings,
                             const size_t *lengths, size_t count)
{
    TRY(check_list(attr, strings, count));
    size_t list_size = count < SIZE_MAX / 2 / sizeof(struct ogi_string)
                           ? (count + 1) * sizeof(struct ogi_string)
                           : SIZE_MAX;
    size_t size = list_size;
    for (size_t i = 0; i < count; i++) {
        TRY(ogi_require(strings[i] || (lengths && lengths[i] == 0), "a string"));
        size_t length = lengths ? lengths[i] : strlen(strings[i]);
        size = length < SIZE_MAX - size ? size + length + 1 : SIZE_MAX;
    }
    struct ogi_string *list = ogi_attr_alloc(attr, kind, size);
    char *text = list ? (char *)list + list_size : NULL;
    for (size_t i = 0; list && i < count; text += list[i++].length + 1) {
        list[i] = (struct ogi_string){text, lengths ? lengths[i] : strlen(strings[i])};
        if (list[i].length)
            memcpy(text, strings[i], list[i].length);
    }
    return take_values(attr, kind, list, count);
}

static og_status reset(og_attr *attr, og_attr_kind kind)
{
    if (kind == OG_ATTR_FLOAT || kind == OG_ATTR_INT)
        return set_numbers(attr, kind, &(int64_t){0}, 1);
    if (kind == OG_ATTR_STRING)
        return set_strings(attr, kind, (const char *[]){""}, NULL, 1);
    TRY(ogi_attr_clear(attr, kind));
    return ogi_attr_holds_items(attr) && ogi_attr_item_kind(kind) == kind ? append_item(attr)
                                                                          : OG_OK;
}

og_status og_attr_reset(og_attr *attr, og_attr_kind kind)
{
    return OGI_EDIT(attr, reset(attr, kind));
}

static og_status append(og_attr *attr)
{
    if (!ogi_attr_holds_items(attr) || ogi_attr_item_kind(attr->kind) == attr->kind ||
        *og_attr_reference(attr))
        return ogi_fail(OG_ERROR_ARGUMENT,
                        "attribute '%s' is not a list of tensors, graphs or types", attr->name);
    return append_item(attr);
}

og_status og_attr_append(og_attr *attr)
{
    return OGI_EDIT(attr, append(attr));
}

og_status og_attr_set_int(og_attr *attr, int64_t value)
{
    return OGI_EDIT(attr, set_numbers(attr, OG_ATTR_INT, &value, 1));
}

og_status og_attr_set_float(og_attr *attr, float value)
{
    return OGI_EDIT(attr, set_numbers(attr, OG_ATTR_FLOAT, &value, 1));
}

og_status og_attr_set_string(og_attr *attr, const char *data, size_t length)
{
    return OGI_EDIT(attr, set_strings(attr, OG_ATTR_STRING, &data, &length, 1));
}

og_status og_attr_set_ints(og_attr *attr, const int64_t *values, size_t count)
{
    return OGI_EDIT(attr, set_numbers(attr, OG_ATTR_INTS, values, count));
}

og_status og_attr_set_floats(og_attr *attr, const float *values, size_t count)
{
    return OGI_EDIT(attr, set_numbers(attr, OG_ATTR_FLOATS, values, count));
}

og_status og_attr_set_strings(og_attr *attr, const char *const *strings, const size_t *lengths,
                              size_t count)
{
    return OGI_EDIT(attr, set_strings(attr, OG_ATTR_STRINGS, strings, lengths, count));
}

static og_status set_reference(og_attr *attr, og_attr_kind kind, const char *name)
{
    TRY(ogi_require_name(name, "the referenced attribute's name"));
    TRY(ogi_attr_clear(attr, kind));
    return ogi_set_extra(attr, OGI_CONTENT, reference, name);
}

og_status og_attr_set_reference(og_attr *attr, og_attr_kind kind, const char *name)
{
    return OGI_EDIT(attr, set_reference(attr, kind, name));
}

struct ogi_element **ogi_attrs_of(const void *owner)
{
    return ogi_element(owner)->kind == OGI_NODE ? &((og_node *)owner)->attrs
                                                : &((og_graph *)owner)->attrs;
}

og_attr *ogi_find_attr(const void *owner, const char *name)
{
    if (owner && name)
        FOR_EACH (og_attr, attr, *ogi_attrs_of(owner))
            if (strcmp(attr->name, name) == 0)
                return attr;
    return NULL;
}

static og_status intern_name(const void *handle, const char *name, const char **interned)
{
    TRY(ogi_require_name(name, "the attribute's name"));
    *interned = ogi_intern(ogi_model_of(handle), name, strlen(name));
    return *interned ? OG_OK : OG_ERROR_MEMORY;
}

og_status ogi_attr_rename(og_attr *attr, const char *name)
{
    TRY(intern_name(attr, name, &name));
    if (attr->name == name)
        return OG_OK;
    TRY_SET(ogi_model_of(attr), attr->name, name);
    return ogi_touch(attr, OGI_NAME);
}

static og_status find_or_add(void *owner, const char *name, og_attr **attr)
{
    *attr = ogi_find_attr(owner, name);
    if (*attr)
        return OG_OK;
    TRY(intern_name(owner, name, &name));
    *attr = ogi_element_new(owner, OGI_ATTR, OGI_ATTRS);
    if (!*attr)
        return OG_ERROR_MEMORY;
    (*attr)->name = name;
    return ogi_chain_insert(ogi_attrs_of(owner), *attr, NULL);
}

og_status ogi_add_attr(void *owner, const char *name, og_attr_kind kind, og_attr **attr)
{
    TRY(find_or_add(owner, name, attr));
    return reset(*attr, kind);
}

static og_status unlink_attr(og_attr *attr)
{
    TRY(ogi_chain_remove(ogi_attrs_of(attr->element.parent), attr));
    return refresh_subgraphs(attr);
}

og_status ogi_remove_attr(void *owner, const char *name)
{
    TRY(ogi_require(name, "the attribute's name"));
    for (og_attr *attr; (attr = ogi_find_attr(owner, name));)
        TRY(unlink_attr(attr));
    return OG_OK;
}

size_t og_node_attr_count(const og_node *node)
{
    return node ? ogi_chain_count(node->attrs) : 0;
}

og_attr *og_node_attr(const og_node *node, size_t index)
{
    return node ? ogi_chain_at(node->attrs, index) : NULL;
}

og_attr *og_node_get_attr(const og_node *node, const char *name)
{
    return ogi_find_attr(node, name);
}

og_attr *og_node_add_attr(og_node *node, const char *name, og_attr_kind kind)
{
    og_attr *attr = NULL;
    return OGI_EDIT(node, ogi_add_attr(node, name, kind, &attr)) ? NULL : attr;
}

static og_status copy_attr(og_node *node, const char *name, const og_attr *from, og_attr **copy)
{
    TRY(ogi_require(from, "the attribute to copy"));
    *copy = ogi_copy(node, OGI_ATTRS, from);
    if (!*copy)
        return ogi_last_failure();
    og_attr *old = ogi_find_attr(node, name);
    TRY(ogi_attr_rename(*copy, name));
    TRY(ogi_chain_insert(&node->attrs, *copy, old));
    TRY(refresh_subgraphs(*copy));
    return old ? unlink_attr(old) : OG_OK;
}

og_attr *og_node_copy_attr(og_node *node, const char *name, const og_attr *attr)
{
    og_attr *copy = NULL;
    return OGI_EDIT(node, copy_attr(node, name, attr, &copy)) ? NULL : copy;
}

og_status og_node_remove_attr(og_node *node, const char *name)
{
    return OGI_EDIT(node, ogi_remove_attr(node, name));
}

static const og_attr *find_single(const og_node *node, const char *name, og_attr_kind kind)
{
    const og_attr *attr = ogi_find_attr(node, name);
    return attr && attr->kind == kind ? attr : NULL;
}

int64_t og_node_get_int(const og_node *node, const char *name, int64_t fallback)
{
    const int64_t *value = og_attr_ints(find_single(node, name, OG_ATTR_INT), NULL);
    return value ? *value : fallback;
}

float og_node_get_float(const og_node *node, const char *name, float fallback)
{
    const float *value = og_attr_floats(find_single(node, name, OG_ATTR_FLOAT), NULL);
    return value ? *value : fallback;
}

const char *og_node_get_string(const og_node *node, const char *name, const char *fallback)
{
    const char *text = og_attr_string(find_single(node, name, OG_ATTR_STRING), 0, NULL);
    return text ? text : fallback;
}

const int64_t *og_node_get_ints(const og_node *node, const char *name, size_t *count)
{
    return og_attr_ints(ogi_find_attr(node, name), count);
}

const float *og_node_get_floats(const og_node *node, const char *name, size_t *count)
{
    return og_attr_floats(ogi_find_attr(node, name), count);
}

static og_status set_named(og_node *node, const char *name, og_attr_kind kind, const void *values,
                           size_t count)
{
    og_attr *attr;
    TRY(find_or_add(node, name, &attr));
    return kind == OG_ATTR_STRING ? set_strings(attr, kind, values, NULL, count)
                                  : set_numbers(attr, kind, values, count);
}

og_status og_node_set_int(og_node *node, const char *name, int64_t value)
{
    return OGI_EDIT(node, set_named(node, name, OG_ATTR_INT, &value, 1));
}

og_status og_node_set_float(og_node *node, const char *name, float value)
{
    return OGI_EDIT(node, set_named(node, name, OG_ATTR_FLOAT, &value, 1));
}

og_status og_node_set_string(og_node *node, const char *name, const char *text)
{
    text = ogi_text(text);
    return OGI_EDIT(node, set_named(node, name, OG_ATTR_STRING, (const void *)&text, 1));
}

og_status og_node_set_ints(og_node *node, const char *name, const int64_t *values, size_t count)
{
    return OGI_EDIT(node, set_named(node, name, OG_ATTR_INTS, values, count));
}

og_status og_node_set_floats(og_node *node, const char *name, const float *values, size_t count)
{
    return OGI_EDIT(node, set_named(node, name, OG_ATTR_FLOATS, values, count));
}
