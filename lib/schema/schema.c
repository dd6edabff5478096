#include "schema/table.h"

#include "ir/attr.h"
#include "ir/node.h"

const char *ogi_schema_word(uint16_t name)
{
    return ogi_schema_words + name;
}

static const struct ogi_domain *find_domain(const char *name)
{
    if (ogi_is_default_domain(name))
        return ogi_schema_domains;
    for (size_t i = 1; i < ogi_schema_domain_count; i++)
        if (strcmp(ogi_schema_domains[i].name, name) == 0)
            return &ogi_schema_domains[i];
    return NULL;
}

static const struct ogi_domain *domain_of(const og_schema *schema)
{
    const struct ogi_domain *domain = ogi_schema_domains;
    while ((size_t)(schema - ogi_schemas) >= domain->first_schema + domain->schema_count)
        domain++;
    return domain;
}

const char *ogi_schema_domain(const og_schema *schema)
{
    return domain_of(schema)->name;
}

int64_t og_newest_opset(const char *domain)
{
    const struct ogi_domain *known = find_domain(domain);
    return known ? known->newest : 0;
}

const og_schema *ogi_schema_first(const char *domain, const char *op_type)
{
    const struct ogi_domain *known = op_type ? find_domain(domain) : NULL;
    if (!known)
        return NULL;
    const og_schema *low = ogi_schemas + known->first_schema;
    const og_schema *end = low + known->schema_count;
    for (const og_schema *high = end; low < high;) {
        const og_schema *middle = low + (high - low) / 2;
        if (strcmp(ogi_schema_name(middle), op_type) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < end && strcmp(ogi_schema_name(low), op_type) == 0 ? low : NULL;
}

const og_schema *ogi_schema_next(const og_schema *schema)
{
    const struct ogi_domain *domain = domain_of(schema);
    const og_schema *end = ogi_schemas + domain->first_schema + domain->schema_count;
    return schema + 1 < end && schema[1].name == schema->name ? schema + 1 : NULL;
}

const og_schema *ogi_schema_at(const char *domain, const char *op_type, int64_t opset)
{
    const og_schema *found = NULL;
    for (const og_schema *each = ogi_schema_first(domain, op_type); each && each->since <= opset;
         each = ogi_schema_next(each))
        found = each;
    return found;
}

const og_schema *ogi_schema_after(const char *domain, const char *op_type, int64_t opset)
{
    const og_schema *runtime = NULL;
    for (const og_schema *each = ogi_schema_first(domain, op_type); each;
         each = ogi_schema_next(each)) {
        if (each->since <= opset || each->flags & OGI_SCHEMA_WITHDRAWN)
            continue;
        if (og_schema_is_standard(each))
            return each;
        runtime = runtime ? runtime : each;
    }
    return runtime;
}

void ogi_consider_operators(struct ogi_suggestions *nearest, const char *domain)
{
    const struct ogi_domain *known = find_domain(domain);
    const og_schema *all = known ? ogi_schemas + known->first_schema : NULL;
    for (size_t i = 0; known && i < known->schema_count; i++)
        if (i == 0 || all[i].name != all[i - 1].name)
            ogi_consider_name(nearest, ogi_schema_name(&all[i]));
}

const og_schema *og_schema_find(const char *domain, const char *op_type, int64_t opset)
{
    const og_schema *schema = ogi_schema_at(domain, op_type, opset);
    return schema && !(schema->flags & OGI_SCHEMA_WITHDRAWN) ? schema : NULL;
}

const og_schema *og_node_schema(const og_node *node)
{
    const char *domain = og_node_domain(node);
    return og_schema_find(domain, og_node_op_type(node),
                          og_graph_opset(og_node_graph(node), domain));
}

int64_t og_schema_since(const og_schema *schema)
{
    return schema ? schema->since : 0;
}

bool og_schema_is_standard(const og_schema *schema)
{
    return schema && !(schema->flags & OGI_SCHEMA_RUNTIME);
}

const struct ogi_formal_port *ogi_schema_port(const og_schema *schema, og_side side, size_t index)
{
    size_t count = schema ? schema->port_count[side] : 0;
    if (!count)
        return NULL;
    const struct ogi_formal_port *ports = ogi_schema_ports + schema->first_port[side];
    if (index < count)
        return &ports[index];
    return ports[count - 1].flags & OGI_PORT_VARIADIC ? &ports[count - 1] : NULL;
}

size_t ogi_schema_most_ports(const og_schema *schema, og_side side)
{
    if (ogi_schema_port(schema, side, SIZE_MAX))
        return SIZE_MAX;
    return schema ? schema->port_count[side] : 0;
}

const char *og_schema_port_name(const og_schema *schema, og_side side, size_t index)
{
    if (!schema || (side != OG_BEFORE && side != OG_AFTER) || index >= schema->port_count[side])
        return NULL;
    return ogi_schema_word(ogi_schema_port(schema, side, index)->name);
}

const struct ogi_type_set *ogi_port_types(const struct ogi_formal_port *port)
{
    return &ogi_schema_types[port->types];
}

bool ogi_port_takes(const struct ogi_formal_port *port, og_dtype dtype)
{
    return port && dtype > 0 && dtype < 32 &&
           ogi_port_types(port)->dtypes[OGI_FORM_TENSOR] >> dtype & 1;
}

og_dtype ogi_port_only_dtype(const struct ogi_formal_port *port)
{
    if (!port)
        return OG_UNDEFINED;
    const uint32_t *dtypes = ogi_port_types(port)->dtypes;
    for (int form = OGI_FORM_TENSOR + 1; form < OGI_FORM_COUNT; form++)
        if (dtypes[form])
            return OG_UNDEFINED;
    for (og_dtype dtype = 1; dtype < 32; dtype++)
        if (dtypes[OGI_FORM_TENSOR] == (uint32_t)1 << dtype)
            return dtype;
    return OG_UNDEFINED;
}

const struct ogi_formal_attr *ogi_schema_attr_at(const og_schema *schema, size_t index)
{
    return schema && index < schema->attr_count ? &ogi_schema_attrs[schema->first_attr + index]
                                                : NULL;
}

const struct ogi_formal_attr *ogi_schema_attr(const og_schema *schema, const char *name)
{
    const struct ogi_formal_attr *attr;
    for (size_t i = 0; name && (attr = ogi_schema_attr_at(schema, i)); i++)
        if (strcmp(ogi_schema_word(attr->name), name) == 0)
            return attr;
    return NULL;
}

const char *og_schema_attr_name(const og_schema *schema, size_t index)
{
    const struct ogi_formal_attr *attr = ogi_schema_attr_at(schema, index);
    return attr ? ogi_schema_word(attr->name) : NULL;
}

og_attr_kind og_schema_attr_kind(const og_schema *schema, const char *name)
{
    const struct ogi_formal_attr *attr = ogi_schema_attr(schema, name);
    return attr ? attr->kind : OG_ATTR_UNDEFINED;
}

bool ogi_attr_default(const struct ogi_formal_attr *attr, og_operand *value)
{
    if (!attr || !(attr->flags & OGI_ATTR_HAS_DEFAULT))
        return false;
    og_attr_kind item = ogi_attr_item_kind(attr->kind);
    bool is_list = item != attr->kind;
    *value = (og_operand){.count = is_list ? attr->default_count : 0, .is_list = is_list};
    if (item == OG_ATTR_INT)
        value->ints = ogi_schema_ints + attr->first_default;
    else if (item == OG_ATTR_FLOAT)
        value->reals = ogi_schema_reals + attr->first_default;
    else
        value->texts = ogi_schema_texts + attr->first_default;
    return true;
}
