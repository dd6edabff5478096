#include "ir/type.h"

#include <inttypes.h>

/* An element type is a child in its parent's content, so editing it re-encodes the whole type. */
static const enum ogi_part ELEMENT_TYPE = OGI_CONTENT;

og_type *ogi_type_new(void *parent, enum ogi_part part)
{
    og_type *type = ogi_element_new(parent, OGI_TYPE, part);
    if (type)
        type->rank = -1;
    return type;
}

/* Element types have no origin, so they always count as edited and would stop ogi_touch(). */
static og_status touch_type(og_type *type)
{
    while (ogi_is_listed(type) && ogi_parent(type, OGI_TYPE))
        type = ogi_parent(type, OGI_TYPE);
    return ogi_touch(type, OGI_CONTENT);
}

const char *og_type_name(const og_type *type)
{
    return type ? ogi_value_name(type->mention.value) : NULL;
}

static og_status set_name(og_type *type, const char *name)
{
    if (!ogi_is_declaration(type))
        return ogi_fail(OG_ERROR_ARGUMENT, "this type is not a declaration, so it has no name");
    struct ogi_value *value;
    TRY(ogi_require_name(name, "the declared value's name"));
    TRY(ogi_value_get(ogi_parent(type, OGI_GRAPH), name, &value));
    return ogi_mention_set(&type->mention, value);
}

og_status og_type_set_name(og_type *declaration, const char *value)
{
    return OGI_EDIT(declaration, set_name(declaration, value));
}

og_type_kind og_type_get_kind(const og_type *type)
{
    return type ? type->kind : OG_TYPE_UNKNOWN;
}

og_type *og_type_element(const og_type *type)
{
    return type ? (og_type *)ogi_extras(type)->children : NULL;
}

/* Keeps what the outermost message has besides its kind. */
static og_status replace_rare(og_type *type, const char *opaque_name)
{
    og_model *model = ogi_model_of(type);
    struct ogi_type_extras *rare = ogi_arena_alloc(&model->arena, sizeof *rare);
    if (!rare)
        return OG_ERROR_MEMORY;
    if (type->rare)
        rare->unknown_in_type = type->rare->unknown_in_type;
    TRY(ogi_copy_text(model, opaque_name, &rare->opaque_name));
    TRY_SET(model, type->rare, rare);
    return OG_OK;
}

og_status ogi_type_clear(og_type *type, og_type_kind kind)
{
    og_model *model = ogi_model_of(type);
    struct ogi_extras *extras = type->mention.element.extras;
    if (extras && extras->children)
        TRY(ogi_chain_remove(&extras->children, extras->children));
    if (extras && extras->domain)
        TRY_SET(model, extras->domain, NULL);
    if (type->rare)
        TRY(replace_rare(type, NULL));
    TRY_SET(model, type->kind, (uint8_t)kind);
    TRY_SET(model, type->dtype, OG_UNDEFINED);
    TRY_SET(model, type->has_dtype, false);
    TRY_SET(model, type->rank, -1);
    if (kind != OG_TYPE_SEQUENCE && kind != OG_TYPE_MAP && kind != OG_TYPE_OPTIONAL)
        return OG_OK;
    og_type *element = ogi_type_new(type, ELEMENT_TYPE);
    return element ? ogi_link_child(element) : ogi_last_failure();
}

static og_status reset(og_type *type, og_type_kind kind)
{
    if (kind < OG_TYPE_UNKNOWN || kind > OG_TYPE_OPAQUE)
        return ogi_fail(OG_ERROR_ARGUMENT, "%" PRId32 " is no kind of type", kind);
    TRY(ogi_type_clear(type, kind));
    return touch_type(type);
}

og_status og_type_reset(og_type *type, og_type_kind kind)
{
    return OGI_EDIT(type, reset(type, kind));
}

static og_status copy_bytes(og_model *model, struct ogi_string *bytes)
{
    if (bytes->data)
        bytes->data = ogi_arena_copy(&model->arena, bytes->data, bytes->length);
    return bytes->data || !bytes->length ? OG_OK : OG_ERROR_MEMORY;
}

static og_status copy_dim(og_model *model, const struct ogi_dim *from, struct ogi_dim *dim)
{
    dim->value = from->value;
    if (from->symbol && !(dim->symbol = ogi_intern(model, from->symbol, strlen(from->symbol))))
        return OG_ERROR_MEMORY;
    if (!from->extras)
        return OG_OK;
    struct ogi_dim_extras *extras = ogi_arena_copy(&model->arena, from->extras, sizeof *extras);
    dim->extras = extras;
    if (!extras)
        return OG_ERROR_MEMORY;
    TRY(ogi_copy_text(model, from->extras->denotation, &extras->denotation));
    return copy_bytes(model, &extras->unknown_fields);
}

static og_status copy_rare(og_model *model, const struct ogi_type_extras *from, og_type *type)
{
    struct ogi_type_extras *rare = ogi_arena_copy(&model->arena, from, sizeof *rare);
    type->rare = rare;
    if (!rare)
        return OG_ERROR_MEMORY;
    TRY(copy_bytes(model, &rare->unknown_in_type));
    TRY(copy_bytes(model, &rare->unknown_in_kind));
    TRY(copy_bytes(model, &rare->unknown_in_shape));
    return ogi_copy_text(model, from->opaque_name, &rare->opaque_name);
}

og_status ogi_type_fill(og_type *type, const og_type *from)
{
    og_model *model = ogi_model_of(type);
    TRY(ogi_type_clear(type, from->kind));
    type->dtype = from->dtype;
    type->has_dtype = from->has_dtype;
    type->is_present = from->is_present;
    if (from->rank > 0 &&
        !(type->dims = ogi_arena_array(&model->arena, (size_t)from->rank, sizeof *type->dims)))
        return OG_ERROR_MEMORY;
    type->rank = from->rank;
    for (int32_t i = 0; i < from->rank; i++)
        TRY(copy_dim(model, &from->dims[i], &type->dims[i]));
    if (from->rare)
        TRY(copy_rare(model, from->rare, type));
    if (ogi_extras(from)->denotation || ogi_extras(from)->domain) {
        struct ogi_extras *extras = ogi_own_extras(type);
        if (!extras)
            return OG_ERROR_MEMORY;
        TRY(ogi_copy_text(model, ogi_extras(from)->denotation, &extras->denotation));
        TRY(ogi_copy_text(model, ogi_extras(from)->domain, &extras->domain));
    }
    return og_type_element(from) ? ogi_type_fill(og_type_element(type), og_type_element(from))
                                 : OG_OK;
}

static og_status take_extras(og_type *type, og_type *draft)
{
    og_model *model = ogi_model_of(type);
    struct ogi_extras *extras = ogi_own_extras(type);
    if (!extras)
        return OG_ERROR_MEMORY;
    if (extras->children)
        TRY(ogi_chain_remove(&extras->children, extras->children));
    struct ogi_element *element = ogi_extras(draft)->children;
    if (element)
        element->parent = ogi_element(type);
    TRY_SET(model, extras->children, element);
    TRY_SET(model, extras->denotation, ogi_extras(draft)->denotation);
    TRY_SET(model, extras->domain, ogi_extras(draft)->domain);
    return OG_OK;
}

/* By way of a draft, since `from` may lie inside `type`, or `type` inside `from`. */
static og_status assign(og_type *type, const og_type *from)
{
    TRY(ogi_require(from, "the type to copy"));
    og_model *model = ogi_model_of(type);
    og_type draft = {.mention.element = {.kind = OGI_TYPE, .parent = ogi_element(type)->parent}};
    TRY(OGI_UNRECORDED(model, ogi_type_fill(&draft, from)));
    TRY_SET(model, type->kind, draft.kind);
    TRY_SET(model, type->dtype, draft.dtype);
    TRY_SET(model, type->has_dtype, draft.has_dtype);
    TRY_SET(model, type->rank, draft.rank);
    TRY_SET(model, type->dims, draft.dims);
    TRY_SET(model, type->rare, draft.rare);
    if (ogi_element(type)->extras || draft.mention.element.extras)
        TRY(take_extras(type, &draft));
    return touch_type(type);
}

og_status og_type_assign(og_type *type, const og_type *from)
{
    return OGI_EDIT(type, assign(type, from));
}

static og_status require_tensor(og_type *type)
{
    if (type->kind == OG_TYPE_UNKNOWN)
        return reset(type, OG_TYPE_TENSOR);
    if (!ogi_type_has_shape(type))
        return ogi_fail(OG_ERROR_ARGUMENT, "the type of '%s' is not a tensor's",
                        og_type_name(type));
    return OG_OK;
}

og_dtype og_type_dtype(const og_type *type)
{
    return type ? type->dtype : OG_UNDEFINED;
}

static og_status set_dtype(og_type *type, og_dtype dtype)
{
    if (dtype < 0)
        return ogi_fail(OG_ERROR_ARGUMENT, "%" PRId32 " is no element type", dtype);
    if (type->kind != OG_TYPE_MAP)
        TRY(require_tensor(type));
    if (type->dtype == dtype)
        return OG_OK;
    TRY_SET(ogi_model_of(type), type->dtype, dtype);
    return touch_type(type);
}

og_status og_type_set_dtype(og_type *type, og_dtype dtype)
{
    return OGI_EDIT(type, set_dtype(type, dtype));
}

int64_t og_type_rank(const og_type *type)
{
    return type ? type->rank : -1;
}

static struct ogi_dim *dim_at(const og_type *type, size_t axis)
{
    return type && type->rank > 0 && axis < (size_t)type->rank ? &type->dims[axis] : NULL;
}

int64_t og_type_dim(const og_type *type, size_t axis)
{
    const struct ogi_dim *dim = dim_at(type, axis);
    return dim && dim->value >= 0 ? dim->value : -1;
}

const char *og_type_dim_symbol(const og_type *type, size_t axis)
{
    const struct ogi_dim *dim = dim_at(type, axis);
    return dim && dim->symbol && *dim->symbol ? dim->symbol : NULL;
}

static og_status no_such_axis(const og_type *type, size_t axis)
{
    return ogi_fail(OG_ERROR_ARGUMENT, "the type of '%s' has no axis %zu", og_type_name(type),
                    axis);
}

static og_status set_dim(og_type *type, size_t axis, int64_t value, const char *symbol)
{
    struct ogi_dim *dim = dim_at(type, axis);
    if (!dim)
        return no_such_axis(type, axis);
    og_model *model = ogi_model_of(type);
    if (symbol && !(symbol = ogi_intern(model, symbol, strlen(symbol))))
        return OG_ERROR_MEMORY;
    value = value < 0 ? OGI_NO_DIM : value;
    if (dim->value == value && dim->symbol == symbol)
        return OG_OK;
    TRY_SET(model, dim->value, value);
    TRY_SET(model, dim->symbol, symbol);
    return touch_type(type);
}

og_status og_type_set_dim(og_type *type, size_t axis, int64_t dim)
{
    return OGI_EDIT(type, set_dim(type, axis, dim, NULL));
}

og_status og_type_set_dim_symbol(og_type *type, size_t axis, const char *symbol)
{
    return OGI_EDIT(type, set_dim(type, axis, -1, symbol && *symbol ? symbol : NULL));
}

static og_status set_shape(og_type *type, const int64_t *dims, size_t rank)
{
    TRY(ogi_require(dims || rank == 0, "the list of dimensions"));
    if (rank > INT32_MAX)
        return ogi_fail(OG_ERROR_LIMIT, "the rank for '%s' is too large", og_type_name(type));
    TRY(require_tensor(type));
    /* At the same rank the axes keep their denotations. */
    if (type->rank == (int32_t)rank) {
        for (size_t i = 0; i < rank; i++)
            TRY(set_dim(type, i, dims[i], NULL));
        return OG_OK;
    }
    og_model *model = ogi_model_of(type);
    struct ogi_dim *shape = rank ? ogi_arena_array(&model->arena, rank, sizeof *shape) : NULL;
    if (rank && !shape)
        return OG_ERROR_MEMORY;
    for (size_t i = 0; i < rank; i++)
        shape[i].value = dims[i] < 0 ? OGI_NO_DIM : dims[i];
    TRY_SET(model, type->dims, shape);
    TRY_SET(model, type->rank, (int32_t)rank);
    return touch_type(type);
}

og_status og_type_set_shape(og_type *type, const int64_t *dims, size_t rank)
{
    return OGI_EDIT(type, set_shape(type, dims, rank));
}

static og_status clear_shape(og_type *type)
{
    if (type->rank < 0)
        return OG_OK;
    TRY_SET(ogi_model_of(type), type->rank, -1);
    return touch_type(type);
}

og_status og_type_clear_shape(og_type *type)
{
    return OGI_EDIT(type, clear_shape(type));
}

static og_status set_tensor(og_type *type, og_dtype dtype, const int64_t *dims, size_t rank)
{
    if (type->kind != OG_TYPE_TENSOR)
        TRY(reset(type, OG_TYPE_TENSOR));
    TRY(set_dtype(type, dtype));
    return set_shape(type, dims, rank);
}

og_status og_type_set_tensor(og_type *type, og_dtype dtype, const int64_t *dims, size_t rank)
{
    return OGI_EDIT(type, set_tensor(type, dtype, dims, rank));
}

const char *og_type_denotation(const og_type *type)
{
    return type ? ogi_text(ogi_extras(type)->denotation) : NULL;
}

static og_status set_denotation(og_type *type, const char *denotation)
{
    TRY(ogi_set_extra(type, OGI_CONTENT, denotation, denotation));
    return touch_type(type);
}

og_status og_type_set_denotation(og_type *type, const char *denotation)
{
    return OGI_EDIT(type, set_denotation(type, denotation));
}

const char *og_type_dim_denotation(const og_type *type, size_t axis)
{
    const struct ogi_dim *dim = dim_at(type, axis);
    if (!dim)
        return NULL;
    return dim->extras ? ogi_text(dim->extras->denotation) : "";
}

static og_status set_dim_denotation(og_type *type, size_t axis, const char *denotation)
{
    struct ogi_dim *dim = dim_at(type, axis);
    if (!dim)
        return no_such_axis(type, axis);
    og_model *model = ogi_model_of(type);
    struct ogi_dim_extras *extras = ogi_arena_alloc(&model->arena, sizeof *extras);
    if (!extras)
        return OG_ERROR_MEMORY;
    if (dim->extras)
        *extras = *dim->extras;
    TRY(ogi_copy_text(model, denotation && *denotation ? denotation : NULL, &extras->denotation));
    TRY_SET(model, dim->extras, extras);
    return touch_type(type);
}

og_status og_type_set_dim_denotation(og_type *type, size_t axis, const char *denotation)
{
    return OGI_EDIT(type, set_dim_denotation(type, axis, denotation));
}

const char *og_type_opaque_domain(const og_type *type)
{
    return og_type_get_kind(type) == OG_TYPE_OPAQUE ? ogi_text(ogi_extras(type)->domain) : NULL;
}

const char *og_type_opaque_name(const og_type *type)
{
    if (og_type_get_kind(type) != OG_TYPE_OPAQUE)
        return NULL;
    return type->rare ? ogi_text(type->rare->opaque_name) : "";
}

static og_status set_opaque(og_type *type, const char *domain, const char *name)
{
    TRY(reset(type, OG_TYPE_OPAQUE));
    TRY(ogi_set_extra(type, OGI_CONTENT, domain, domain));
    return replace_rare(type, name);
}

og_status og_type_set_opaque(og_type *type, const char *domain, const char *name)
{
    return OGI_EDIT(type, set_opaque(type, domain, name));
}

bool ogi_is_placeholder(const char *symbol)
{
    static const char placeholders[][8] = {"", "?", "*", "None", "unk", "unknown"};
    for (size_t i = 0; i < COUNT_OF(placeholders); i++)
        if (strcmp(symbol, placeholders[i]) == 0)
            return true;
    return *symbol == '-' && symbol[1 + strspn(symbol + 1, "0123456789")] == '\0';
}
