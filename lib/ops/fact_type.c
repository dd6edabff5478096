/* Between facts and the types that a model declares. */
#include "ops/inference.h"

#include "ir/type.h"

#include <inttypes.h>
#include <stdio.h>

static ogi_dim dim_of_its_own(struct ogi_facts *facts, const og_type *type, int axis)
{
    const char *value = og_type_name(type);
    char name[OGI_FACT_TEXT_SIZE];
    return value && *value &&
                   (size_t)snprintf(name, sizeof name, "%s[%d]", value, axis) < sizeof name
               ? ogi_dim_named(&facts->algebra, name)
               : ogi_dim_unknown();
}

static ogi_dim declared_dim(struct ogi_facts *facts, const og_type *type, int axis)
{
    const char *symbol = og_type_dim_symbol(type, (size_t)axis);
    int64_t size = og_type_dim(type, (size_t)axis);
    if (symbol && facts->flags & OGI_INFER_SYMBOLS_APART && !ogi_is_placeholder(symbol))
        return dim_of_its_own(facts, type, axis);
    if (symbol)
        return ogi_dim_named(&facts->algebra, symbol);
    return size >= 0 ? ogi_dim_of(size) : ogi_dim_unknown();
}

static const struct ogi_fact *read_type(struct ogi_facts *facts, const og_type *type, int depth)
{
    og_type_kind kind = og_type_get_kind(type);
    if (kind == OG_TYPE_UNKNOWN || kind == OG_TYPE_OPAQUE || depth == OGI_MAX_RANK)
        return &ogi_nothing_known;
    struct ogi_fact fact = {.kind = kind, .dtype = og_type_dtype(type), .rank = -1, .length = -1};
    if (kind != OG_TYPE_TENSOR && kind != OG_TYPE_SPARSE_TENSOR) {
        fact.element = read_type(facts, og_type_element(type), depth + 1);
    } else if (og_type_rank(type) >= 0 && og_type_rank(type) <= OGI_MAX_RANK) {
        fact.rank = (int)og_type_rank(type);
        ogi_dim *dims = ogi_facts_allocate(facts, (size_t)fact.rank, sizeof *dims);
        if (!dims)
            return &ogi_nothing_known;
        for (int i = 0; i < fact.rank; i++)
            dims[i] = declared_dim(facts, type, i);
        fact.dims = dims;
    }
    return ogi_fact_new(facts, fact);
}

const struct ogi_fact *ogi_fact_of_type(struct ogi_facts *facts, const og_type *type)
{
    return read_type(facts, type, 0);
}

/* A sparse initializer reads as a dense tensor, and may be declared as either. */
static bool same_kind(og_type_kind a, og_type_kind b)
{
    return (a == OG_TYPE_SPARSE_TENSOR ? OG_TYPE_TENSOR : a) ==
           (b == OG_TYPE_SPARSE_TENSOR ? OG_TYPE_TENSOR : b);
}

static const struct ogi_fact *refine_shape(struct ogi_facts *facts, const struct ogi_fact *fact,
                                           const og_type *declared)
{
    og_dtype dtype = fact->dtype ? fact->dtype : og_type_dtype(declared);
    int64_t rank = og_type_rank(declared);
    if (rank < 0 || rank > OGI_MAX_RANK)
        return dtype == fact->dtype ? fact : ogi_fact_tensor(facts, dtype, fact->dims, fact->rank);
    if (fact->rank >= 0 && fact->rank != rank)
        return NULL;

    ogi_dim dims[OGI_MAX_RANK];
    bool changed = dtype != fact->dtype || fact->rank < 0;
    for (int i = 0; i < rank; i++) {
        dims[i] = fact->rank < 0 ? ogi_dim_unknown() : fact->dims[i];
        int64_t size = og_type_dim(declared, (size_t)i);
        if (size >= 0 && ogi_dim_is_number(dims[i]) && dims[i].number != size)
            return NULL;
        /* What follows from the inputs is better than a label, which is often copied carelessly. */
        ogi_dim label =
            ogi_dim_is_anonymous(dims[i]) ? declared_dim(facts, declared, i) : ogi_dim_unknown();
        if (ogi_dim_is_known(label)) {
            dims[i] = label;
            changed = true;
        }
    }
    return changed ? ogi_fact_tensor(facts, dtype, dims, (int)rank) : fact;
}

const struct ogi_fact *ogi_fact_refine(struct ogi_facts *facts, const struct ogi_fact *fact,
                                       const og_type *declared)
{
    og_type_kind kind = og_type_get_kind(declared);
    if (kind == OG_TYPE_UNKNOWN)
        return fact;
    if (fact->kind == OG_TYPE_UNKNOWN)
        return ogi_fact_of_type(facts, declared);
    if (!same_kind(kind, fact->kind) ||
        (fact->dtype && og_type_dtype(declared) && fact->dtype != og_type_dtype(declared)))
        return NULL;
    if (!fact->element)
        return refine_shape(facts, fact, declared);
    struct ogi_fact refined = *fact;
    refined.element = ogi_fact_refine(facts, fact->element, og_type_element(declared));
    if (!refined.element)
        return NULL;
    /* Items may be of unknown shape because they differ, which declarations tend to overlook. */
    return ogi_fact_is_typed(fact) ? fact : ogi_fact_new(facts, refined);
}

static og_status write_shape(struct ogi_facts *facts, const struct ogi_fact *fact, og_type *type,
                             bool keep_symbols)
{
    if (og_type_rank(type) != fact->rank) {
        int64_t sizes[OGI_MAX_RANK];
        for (int i = 0; i < fact->rank; i++)
            sizes[i] = ogi_dim_is_number(fact->dims[i]) ? fact->dims[i].number : -1;
        TRY(og_type_set_shape(type, sizes, (size_t)fact->rank));
    }
    for (size_t i = 0; i < (size_t)fact->rank; i++) {
        ogi_dim dim = fact->dims[i];
        int64_t size = og_type_dim(type, i);
        const char *symbol = og_type_dim_symbol(type, i);
        if (ogi_dim_is_number(dim) && size != dim.number)
            TRY(og_type_set_dim(type, i, dim.number));
        if (size >= 0 || (symbol && *symbol && keep_symbols))
            continue;
        const char *text = ogi_dim_text(&facts->algebra, dim);
        if (text && (!symbol || strcmp(symbol, text) != 0))
            TRY(og_type_set_dim_symbol(type, i, text));
    }
    return ogi_facts_status(facts);
}

static og_status write_type(struct ogi_facts *facts, const struct ogi_fact *fact, og_type *type,
                            bool keep_symbols)
{
    if (fact->kind == OG_TYPE_UNKNOWN)
        return OG_OK;
    if (!same_kind(og_type_get_kind(type), fact->kind))
        TRY(og_type_reset(type, fact->kind));
    if (fact->dtype && og_type_dtype(type) != fact->dtype)
        TRY(og_type_set_dtype(type, fact->dtype));
    if (fact->element)
        return write_type(facts, fact->element, og_type_element(type), keep_symbols);
    return fact->rank >= 0 ? write_shape(facts, fact, type, keep_symbols) : OG_OK;
}

og_status ogi_fact_write(struct ogi_facts *facts, const struct ogi_fact *fact, og_type *type)
{
    return write_type(facts, fact, type, false);
}

og_status ogi_fact_write_interface(struct ogi_facts *facts, const struct ogi_fact *fact,
                                   og_type *type)
{
    return write_type(facts, fact, type, true);
}

bool ogi_fact_is_typed(const struct ogi_fact *fact)
{
    while (fact->element)
        fact = fact->element;
    return fact->dtype != OG_UNDEFINED;
}

static void append(char text[OGI_FACT_TEXT_SIZE], const char *more)
{
    size_t length = strlen(text);
    (void)snprintf(text + length, OGI_FACT_TEXT_SIZE - length, "%s", more);
}

const char *ogi_fact_describe(struct ogi_facts *facts, const struct ogi_fact *fact,
                              char text[OGI_FACT_TEXT_SIZE])
{
    text[0] = '\0';
    for (; fact->element; fact = fact->element)
        append(text, fact->kind == OG_TYPE_SEQUENCE ? "sequence of "
                     : fact->kind == OG_TYPE_MAP    ? "map to "
                                                    : "optional ");
    append(text, fact->dtype && og_dtype_name(fact->dtype) ? og_dtype_name(fact->dtype) : "?");
    append(text, fact->rank >= 0 ? "[" : "");
    for (int i = 0; i < fact->rank; i++) {
        char digits[24] = "?";
        if (ogi_dim_is_number(fact->dims[i]))
            (void)snprintf(digits, sizeof digits, "%" PRId64, fact->dims[i].number);
        const char *symbol = ogi_dim_text(&facts->algebra, fact->dims[i]);
        append(text, i ? "," : "");
        append(text, symbol ? symbol : digits);
    }
    append(text, fact->rank >= 0 ? "]" : "");
    return text;
}
