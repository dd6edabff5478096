/*
 * What each version of each operator takes and gives. generate.py writes the facts, and traits.h
 * has what the specifications say only in prose. Everything here is static, and nothing fails.
 */
#ifndef OGI_SCHEMA_SCHEMA_H
#define OGI_SCHEMA_SCHEMA_H

#include "base/suggest.h"

#include <onnxgraph/onnxgraph.h>

/* What holds the elements of a value. */
enum ogi_type_form {
    OGI_FORM_TENSOR,
    OGI_FORM_SPARSE_TENSOR,
    OGI_FORM_SEQUENCE,
    OGI_FORM_OPTIONAL,
    OGI_FORM_OPTIONAL_SEQUENCE,
    OGI_FORM_INT_MAP,
    OGI_FORM_STRING_MAP,
    OGI_FORM_INT_MAPS,
    OGI_FORM_STRING_MAPS,
    OGI_FORM_COUNT,
    OGI_FORM_OTHER = OGI_FORM_COUNT /* no operator takes it */
};

/* For each form, a bit for each element type. */
struct ogi_type_set {
    uint32_t dtypes[OGI_FORM_COUNT];
};

enum {
    OGI_PORT_OPTIONAL = 1,
    OGI_PORT_VARIADIC = 2
};

struct ogi_formal_port {
    uint16_t name; /* for ogi_schema_word() */
    uint16_t types;
    uint8_t group; /* the ports of one group have one type; 0 for a port that is in none */
    uint8_t flags;
};

enum {
    OGI_ATTR_REQUIRED = 1,
    OGI_ATTR_HAS_DEFAULT = 2
};

struct ogi_formal_attr {
    uint16_t name;
    uint8_t kind;
    uint8_t flags;
    uint16_t first_default;
    uint8_t default_count;
};

enum {
    OGI_SCHEMA_WITHDRAWN = 1, /* from this version on, a model may not use the operator */
    OGI_SCHEMA_RUNTIME = 2    /* only ONNX Runtime defines it */
};

/* The pairs are indexed by og_side. */
struct og_schema {
    uint16_t name;
    uint8_t since;
    uint8_t flags;
    uint16_t first_port[2];
    uint8_t port_count[2];
    uint8_t least_ports[2];
    uint16_t first_attr;
    uint8_t attr_count;
};

struct ogi_domain {
    const char *name;
    int newest;
    size_t first_schema;
    size_t schema_count;
};

const char *ogi_schema_word(uint16_t name);

static inline const char *ogi_schema_name(const og_schema *schema)
{
    return ogi_schema_word(schema->name);
}

/* "" for the default one. */
const char *ogi_schema_domain(const og_schema *schema);

/* Versions. Each of these gives NULL if there is no such one. */

/* The oldest version of an operator, and the one after another. Withdrawn ones count. */
const og_schema *ogi_schema_first(const char *domain, const char *op_type);
const og_schema *ogi_schema_next(const og_schema *schema);
/* Like og_schema_find(), but it may be a withdrawn one. */
const og_schema *ogi_schema_at(const char *domain, const char *op_type, int64_t opset);
/* The first version after `opset` that a model may use: a standard one, if the operator has any. */
const og_schema *ogi_schema_after(const char *domain, const char *op_type, int64_t opset);
/* Offer `nearest` the name of each operator of a domain. */
void ogi_consider_operators(struct ogi_suggestions *nearest, const char *domain);

/* Ports. `schema` may be NULL, and has none then. */

/* The port at that position of a node, where a variadic one repeats; NULL past the last. */
const struct ogi_formal_port *ogi_schema_port(const og_schema *schema, og_side side, size_t index);
/* SIZE_MAX if the last port is variadic. */
size_t ogi_schema_most_ports(const og_schema *schema, og_side side);
const struct ogi_type_set *ogi_port_types(const struct ogi_formal_port *port);
/* Whether the port, which may be NULL, takes a dense tensor of that type. */
bool ogi_port_takes(const struct ogi_formal_port *port, og_dtype dtype);
/* The type, if the port takes tensors of one type and nothing else; else OG_UNDEFINED. */
og_dtype ogi_port_only_dtype(const struct ogi_formal_port *port);

/* Attributes. `schema` may be NULL, and has none then. */

const struct ogi_formal_attr *ogi_schema_attr_at(const og_schema *schema, size_t index);
const struct ogi_formal_attr *ogi_schema_attr(const og_schema *schema, const char *name);
/* Its default, as an operand without a name; false if it has none. */
bool ogi_attr_default(const struct ogi_formal_attr *attr, og_operand *value);

#endif
