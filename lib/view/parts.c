/* Types, tensors and attributes. What is long is cut short, so that a page holds no weights. */
#include "ir/attr.h"
#include "view/data.h"

enum {
    MOST_VALUES = 8,
    MOST_ITEMS = 16,
    MOST_BYTES = 400
};

void ogi_page_write_excerpt(struct ogi_json *json, const char *bytes, size_t length)
{
    if (length <= MOST_BYTES) {
        ogi_json_bytes(json, bytes, length);
        return;
    }
    ogi_json_open(json, '[');
    ogi_json_bytes(json, bytes, MOST_BYTES);
    ogi_json_unsigned(json, length);
    ogi_json_close(json, ']');
}

static void open_type(struct ogi_json *json, og_type_kind kind, og_dtype dtype)
{
    ogi_json_open(json, '{');
    ogi_json_key(json, "kind");
    ogi_json_integer(json, kind);
    ogi_json_key(json, "dtype");
    ogi_json_text(json, dtype ? og_dtype_name(dtype) : NULL);
}

static void write_dim(struct ogi_json *json, int64_t number, const char *symbol)
{
    if (number >= 0)
        ogi_json_integer(json, number);
    else
        ogi_json_text(json, symbol);
}

/* What is known of a computed shape, such as [batch, sequence, 64]. */
static void write_elements(struct ogi_json *json, struct ogi_facts *facts,
                           const struct ogi_fact *fact)
{
    size_t count = 0;
    const ogi_dim *elements =
        fact->dtype == OG_INT64 ? ogi_fact_elements(facts, fact, &count) : NULL;
    if (!elements || count == 0 || count > MOST_VALUES)
        return;
    ogi_json_key(json, "values");
    ogi_json_open(json, '[');
    for (size_t i = 0; i < count; i++) {
        if (ogi_dim_is_number(elements[i]))
            ogi_json_integer(json, elements[i].number);
        else
            ogi_json_text(json, ogi_dim_text(ogi_facts_algebra(facts), elements[i]));
    }
    ogi_json_close(json, ']');
}

void ogi_page_write_fact(struct ogi_json *json, struct ogi_facts *facts,
                         const struct ogi_fact *fact)
{
    open_type(json, fact->kind, fact->dtype);
    if (fact->rank >= 0) {
        ogi_json_key(json, "dims");
        ogi_json_open(json, '[');
        for (const ogi_dim *dim = fact->dims; dim && dim < fact->dims + fact->rank; dim++)
            write_dim(json, ogi_dim_is_number(*dim) ? dim->number : -1,
                      ogi_dim_text(ogi_facts_algebra(facts), *dim));
        ogi_json_close(json, ']');
        write_elements(json, facts, fact);
    }
    if (fact->element) {
        ogi_json_key(json, "element");
        ogi_page_write_fact(json, facts, fact->element);
    }
    ogi_json_close(json, '}');
}

void ogi_page_write_type(struct ogi_json *json, const og_type *type)
{
    open_type(json, og_type_get_kind(type), og_type_dtype(type));
    if (og_type_rank(type) >= 0) {
        ogi_json_key(json, "dims");
        ogi_json_open(json, '[');
        for (size_t axis = 0; axis < (size_t)og_type_rank(type); axis++)
            write_dim(json, og_type_dim(type, axis), og_type_dim_symbol(type, axis));
        ogi_json_close(json, ']');
    }
    if (og_type_element(type)) {
        ogi_json_key(json, "element");
        ogi_page_write_type(json, og_type_element(type));
    }
    ogi_json_close(json, '}');
}

/* Data that cannot be read is left out. The strict check says why. */
static void write_values(struct ogi_json *json, const og_tensor *tensor, size_t count)
{
    og_dtype dtype = og_tensor_dtype(tensor);
    int64_t integers[MOST_VALUES];
    double reals[MOST_VALUES];
    bool are_strings = dtype == OG_STRING && og_tensor_string(tensor, count - 1, NULL);
    bool are_integers = !are_strings && og_tensor_read_ints(tensor, 0, integers, count) == OG_OK;
    if (!are_strings && !are_integers && og_tensor_read_doubles(tensor, 0, reals, count) != OG_OK)
        return;

    ogi_json_key(json, "values");
    ogi_json_open(json, '[');
    for (size_t i = 0, length = 0; i < count; i++) {
        const char *text = are_strings ? og_tensor_string(tensor, i, &length) : NULL;
        if (are_strings)
            ogi_page_write_excerpt(json, text, length);
        else if (!are_integers)
            ogi_json_real(json, reals[i]);
        else if (dtype == OG_UINT64)
            ogi_json_unsigned(json, (uint64_t)integers[i]);
        else
            ogi_json_integer(json, integers[i]);
    }
    ogi_json_close(json, ']');
}

void ogi_page_write_tensor(struct ogi_json *json, const og_tensor *tensor)
{
    bool is_sparse = og_tensor_is_sparse(tensor);
    open_type(json, is_sparse ? OG_TYPE_SPARSE_TENSOR : OG_TYPE_TENSOR, og_tensor_dtype(tensor));
    ogi_json_key(json, "dims");
    ogi_json_open(json, '[');
    for (size_t axis = 0; axis < og_tensor_rank(tensor); axis++)
        ogi_json_integer(json, og_tensor_dims(tensor)[axis]);
    ogi_json_close(json, ']');
    uint64_t count = og_tensor_count(tensor);
    if (!is_sparse && count > 0 && count <= MOST_VALUES)
        write_values(json, tensor, (size_t)count);
    ogi_json_close(json, '}');
}

static void write_item(struct ogi_json *json, const og_attr *attr, size_t index)
{
    size_t length;
    const char *text = og_attr_string(attr, index, &length);
    if (text)
        ogi_page_write_excerpt(json, text, length);
    else if (og_attr_ints(attr, NULL))
        ogi_json_integer(json, og_attr_ints(attr, NULL)[index]);
    else if (og_attr_floats(attr, NULL))
        ogi_json_real(json, og_attr_floats(attr, NULL)[index]);
    else if (og_attr_tensor(attr, index))
        ogi_page_write_tensor(json, og_attr_tensor(attr, index));
    else if (og_attr_type(attr, index))
        ogi_page_write_type(json, og_attr_type(attr, index));
    else
        ogi_json_text(json, NULL);
}

/* [name, the kind of an item, the length of a list or -1, the first items, reference] */
void ogi_page_write_attribute(struct ogi_json *json, const og_attr *attr)
{
    og_attr_kind kind = ogi_attr_item_kind(og_attr_get_kind(attr));
    size_t count = og_attr_count(attr);
    ogi_json_open(json, '[');
    ogi_json_text(json, og_attr_name(attr));
    ogi_json_integer(json, kind);
    ogi_json_integer(json, kind == og_attr_get_kind(attr) ? -1 : (int64_t)count);
    ogi_json_open(json, '[');
    for (size_t i = 0; i < count && i < MOST_ITEMS; i++)
        write_item(json, attr, i);
    ogi_json_close(json, ']');
    ogi_json_text(json, og_attr_reference(attr));
    ogi_json_close(json, ']');
}
