/* A node's ports. `side` is OG_BEFORE for inputs and OG_AFTER for outputs. */
#ifndef OGI_IR_NODE_H
#define OGI_IR_NODE_H

#include "ir/value.h"

/* NULL if the port is omitted or not there. */
static inline struct ogi_value *ogi_node_value(const og_node *node, og_side side, size_t index)
{
    return node && index < node->port_count[side] ? node->ports[side][index].value : NULL;
}

bool ogi_is_default_domain(const char *domain);
bool ogi_same_domain(const char *a, const char *b);

og_status ogi_node_link_ports(og_node *node, og_side side);
og_status ogi_node_unlink_ports(og_node *node, og_side side);
/* Give a node that is being built so many omitted ports. */
og_status ogi_node_make_ports(og_node *node, og_side side, size_t count);
/* Make room for so many further ports. */
og_status ogi_node_reserve_ports(og_node *node, og_side side, size_t more);

/* Point one of a node's own ports at another value. */
og_status ogi_port_set(struct ogi_port *port, og_side side, struct ogi_value *value);
/* The same by index, adding omitted ports up to it if need be. */
og_status ogi_node_put_port(og_node *node, og_side side, size_t index, struct ogi_value *value);

/* Fail unless the node has that port and it is not omitted. */
og_status ogi_require_port(const og_node *node, og_side side, size_t index);

#endif
