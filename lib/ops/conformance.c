#include "ops/conformance.h"

static bool is_tensor(const struct ogi_fact *fact)
{
    return fact && (fact->kind == OG_TYPE_TENSOR || fact->kind == OG_TYPE_SPARSE_TENSOR);
}

static struct ogi_port_type holding(enum ogi_type_form form, const struct ogi_fact *element)
{
    return (struct ogi_port_type){form, is_tensor(element) ? element->dtype : OG_UNDEFINED};
}

struct ogi_port_type ogi_fact_port_type(const struct ogi_fact *fact)
{
    const struct ogi_fact *inner = fact->element;
    switch (fact->kind) {
    case OG_TYPE_SEQUENCE:
        if (!inner || inner->kind != OG_TYPE_MAP)
            return holding(OGI_FORM_SEQUENCE, inner);
        return holding(inner->dtype == OG_STRING ? OGI_FORM_STRING_MAPS : OGI_FORM_INT_MAPS,
                       inner->element);
    case OG_TYPE_OPTIONAL:
        if (inner && inner->kind == OG_TYPE_SEQUENCE)
            return holding(OGI_FORM_OPTIONAL_SEQUENCE, inner->element);
        return holding(OGI_FORM_OPTIONAL, inner);
    case OG_TYPE_MAP:
        return holding(fact->dtype == OG_STRING ? OGI_FORM_STRING_MAP : OGI_FORM_INT_MAP, inner);
    default:
        /* A sparse initializer reads as a dense tensor. */
        return holding(OGI_FORM_TENSOR, fact);
    }
}

og_status ogi_check_typed_node(struct ogi_facts *facts, const og_node *node,
                               const og_schema *schema, ogi_complaint_fn *complain, void *context)
{
    size_t input_count = og_node_input_count(node);
    size_t count = input_count + og_node_output_count(node);
    struct ogi_port_type few[16];
    struct ogi_port_type *types = count <= COUNT_OF(few) ? few : ogi_malloc(count, sizeof *types);
    if (!types)
        return OG_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++)
        types[i] =
            ogi_fact_port_type(i < input_count ? ogi_facts_input(facts, node, i)
                                               : ogi_facts_output(facts, node, i - input_count));
    ogi_check_conformance(node, schema, types, complain, context);
    if (types != few)
        free(types);
    return OG_OK;
}
