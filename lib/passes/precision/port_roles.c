#include "passes/precision/port_roles.h"

static unsigned traits_of(const og_schema *schema)
{
    return ogi_traits(ogi_schema_domain(schema), ogi_schema_name(schema));
}

bool ogi_can_change_width(const og_schema *schema)
{
    if (!schema || traits_of(schema) & (OGI_KEEPS_TYPES | OGI_IGNORES_DATA))
        return false;
    for (og_side side = OG_BEFORE; side <= OG_AFTER; side++)
        for (size_t i = 0; i < schema->port_count[side]; i++)
            if (!ogi_port_types(ogi_schema_port(schema, side, i))->dtypes[OGI_FORM_TENSOR])
                return false;
    return true;
}

/* An output that no input is tied to gets its type from an attribute, and so keeps it. */
struct ogi_port_roles ogi_port_roles(const og_schema *schema, og_dtype dtype)
{
    if (!ogi_can_change_width(schema))
        return (struct ogi_port_roles){
            .ignores_input_type = schema && traits_of(schema) & OGI_IGNORES_DATA,
        };
    struct ogi_port_roles roles = {.schema = schema, .dtype = dtype, .groups = 1};
    for (size_t i = schema->port_count[OG_BEFORE]; i-- > 0;) {
        const struct ogi_formal_port *port = ogi_schema_port(schema, OG_BEFORE, i);
        if (port->group && ogi_port_takes(port, dtype) && !ogi_input_is_exact(schema, i)) {
            roles.groups |= 1U << port->group;
            roles.tied_group = port->group;
        }
    }
    const struct ogi_formal_port *result = ogi_schema_port(schema, OG_AFTER, 0);
    if (result && result->group && roles.groups >> result->group & 1)
        roles.tied_group = result->group;
    for (og_side side = OG_BEFORE; side <= OG_AFTER; side++)
        for (size_t i = 0; i < schema->port_count[side]; i++)
            roles.has_free_ports |= ogi_port_role(&roles, side, i) == OGI_PORT_FREE;
    return roles;
}

enum ogi_port_role ogi_port_role(const struct ogi_port_roles *roles, og_side side, size_t index)
{
    if (roles->ignores_input_type && side == OG_BEFORE)
        return OGI_PORT_ANY;
    const struct ogi_formal_port *port = ogi_schema_port(roles->schema, side, index);
    if (!ogi_port_takes(port, roles->dtype) || !(roles->groups >> port->group & 1) ||
        ogi_port_only_dtype(port))
        return OGI_PORT_FIXED;
    return port->group && port->group == roles->tied_group ? OGI_PORT_TIED : OGI_PORT_FREE;
}
