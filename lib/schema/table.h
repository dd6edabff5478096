/* The arrays that generate.py writes. Only schema.c reads them. */
#ifndef OGI_SCHEMA_TABLE_H
#define OGI_SCHEMA_TABLE_H

#include "schema/schema.h"

extern const char *const ogi_schema_words;
extern const struct ogi_type_set ogi_schema_types[];
extern const struct ogi_formal_port ogi_schema_ports[];
extern const struct ogi_formal_attr ogi_schema_attrs[];
extern const int64_t ogi_schema_ints[];
extern const double ogi_schema_reals[];
extern const char *const ogi_schema_texts[];
/* By domain, then name, then version. */
extern const struct og_schema ogi_schemas[];
extern const struct ogi_domain ogi_schema_domains[];
extern const size_t ogi_schema_domain_count;

#endif
