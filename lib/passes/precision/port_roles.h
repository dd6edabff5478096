/* Which ports of a node can go over to a narrower float, as its schema and traits tell. */
#ifndef OGI_PASSES_PRECISION_PORT_ROLES_H
#define OGI_PASSES_PRECISION_PORT_ROLES_H

#include "schema/traits.h"

enum ogi_port_role {
    OGI_PORT_FIXED, /* it does not take the narrow type, or should not be given it */
    OGI_PORT_TIED,  /* it takes it, and has the type of the other tied ports */
    OGI_PORT_FREE,  /* it takes it */
    OGI_PORT_ANY    /* its type makes no difference */
};

/* Zeroed, all ports are fixed. */
struct ogi_port_roles {
    const og_schema *schema;
    og_dtype dtype;
    uint32_t groups; /* a bit for each group that may change */
    int tied_group;  /* 0 if there is none */
    bool has_free_ports;
    bool ignores_input_type;
};

/* `schema` may be NULL. */
struct ogi_port_roles ogi_port_roles(const og_schema *schema, og_dtype dtype);
enum ogi_port_role ogi_port_role(const struct ogi_port_roles *roles, og_side side, size_t index);

/* Whether every port takes dense tensors, and the operator computes alike in any width. */
bool ogi_can_change_width(const og_schema *schema);

#endif
