/* The data in a page, which page/model.js reads. The two change together, so it is no interface. */
#ifndef OGI_VIEW_DATA_H
#define OGI_VIEW_DATA_H

#include "ops/facts.h"
#include "view/json.h"

#include <onnxgraph/onnxgraph.h>

struct ogi_page {
    struct ogi_json json;
    /* Operators, types, attributes and costs, which vertices give by number. */
    struct ogi_json_pool shared;
    /* Each is [path, the number of the layer around it or -1]. */
    struct ogi_json_pool layers;
    struct ogi_map vertices; /* by the address of each node of the model that is shown */
};

/* outline_data.c: an object with a model's header, scopes and vertices. */
og_status ogi_page_write_model(struct ogi_page *page, const og_outline *outline, const char *name);

/* parts.c. A type is {kind, dtype, dims, element}, and a tensor adds `values` if they are few. */
void ogi_page_write_fact(struct ogi_json *json, struct ogi_facts *facts,
                         const struct ogi_fact *fact);
void ogi_page_write_type(struct ogi_json *json, const og_type *type);
void ogi_page_write_tensor(struct ogi_json *json, const og_tensor *tensor);
void ogi_page_write_attribute(struct ogi_json *json, const og_attr *attr);
/* A string, or [its beginning, its length] if it is long. */
void ogi_page_write_excerpt(struct ogi_json *json, const char *bytes, size_t length);

/* findings.c: each writes a member of the page's object. */
og_status ogi_page_index_nodes(struct ogi_page *page, const og_outline *outline);
og_status ogi_page_write_faults(struct ogi_page *page, og_model *model);
og_status ogi_page_write_matches(struct ogi_page *page, og_model *model, const char *pattern);
void ogi_page_write_changes(struct ogi_page *page, const og_diff *diff);

/* Whether a failure is the model's, so that the page does without that part and says why. */
static inline bool ogi_page_survives(og_status status)
{
    return status != OG_ERROR_MEMORY && status != OG_ERROR_CANCELLED;
}

#endif
