/* Model-local functions. */
#include "ir/attr.h"
#include "ir/copy.h"
#include "ir/graph.h"
#include "ir/node.h"
#include "ir/record.h"

enum {
    FIRST_IR_WITH_FUNCTIONS = 8
};

struct function_id {
    const char *domain;
    const char *name;
    const char *overload;
};

static bool is_function(const og_graph *graph)
{
    return graph && graph->form == OGI_FUNCTION;
}

static og_status require_function(const og_graph *graph)
{
    TRY(ogi_require(graph, "the function"));
    if (!is_function(graph))
        return ogi_fail(OG_ERROR_ARGUMENT, "graph '%s' is not a function", og_graph_name(graph));
    return OG_OK;
}

static struct function_id id_of(const og_graph *function)
{
    return (struct function_id){ogi_text(ogi_extras(function)->domain), ogi_text(function->name),
                                ogi_text(ogi_extras(function)->overload)};
}

static bool has_id(const og_graph *function, struct function_id id)
{
    struct function_id own = id_of(function);
    return strcmp(own.name, id.name) == 0 && ogi_same_domain(own.domain, id.domain) &&
           strcmp(own.overload, id.overload) == 0;
}

static uint64_t hash_of(const og_model *model, struct function_id id)
{
    const char *domain = ogi_is_default_domain(id.domain) ? "" : id.domain;
    uint64_t hash = ogi_hash64(model->seed, domain, strlen(domain));
    hash = ogi_hash64(hash, id.name, strlen(id.name));
    return ogi_hash64(hash, id.overload, strlen(id.overload));
}

static og_status index_function(og_model *model, og_graph *function)
{
    uint64_t hash = hash_of(model, id_of(function));
    union ogi_word *slot = ogi_map_put(&model->function_index, &hash, sizeof hash);
    if (slot && slot->pointer)
        model->function_index_has_repeats = true;
    else if (slot)
        slot->pointer = function;
    return slot ? OG_OK : OG_ERROR_MEMORY;
}

static og_status refresh_index(og_model *model)
{
    if (model->function_index_stamp == model->functions_stamp)
        return OG_OK;
    ogi_map_free(&model->function_index);
    model->function_index_stamp = 0;
    model->function_index_has_repeats = false;
    FOR_EACH (og_graph, function, model->functions.first)
        TRY(index_function(model, function));
    model->function_index_stamp = model->functions_stamp;
    return OG_OK;
}

/*
 * Call these before a function leaves the list or loses its name, and after it has entered or got
 * one. A rollback restores the stamp, so an index built for a state that was undone is stale too.
 */

static og_status restamp(og_model *model, bool is_indexed)
{
    TRY_SET(model, model->functions_stamp, ++model->last_functions_stamp);
    model->function_index_stamp = is_indexed ? model->functions_stamp : 0;
    return OG_OK;
}

static og_status function_leaves(og_graph *function)
{
    og_model *model = function->model;
    bool is_indexed =
        model->function_index_stamp == model->functions_stamp && !model->function_index_has_repeats;
    TRY(restamp(model, is_indexed));
    uint64_t hash = hash_of(model, id_of(function));
    if (is_indexed && ogi_is_listed(function))
        ogi_map_find(&model->function_index, &hash, sizeof hash)->pointer = NULL;
    return OG_OK;
}

static og_status function_enters(og_graph *function)
{
    og_model *model = function->model;
    bool is_indexed = model->function_index_stamp == model->functions_stamp;
    bool had_repeats = model->function_index_has_repeats;
    TRY(restamp(model, false));
    if (is_indexed && ogi_is_listed(function))
        TRY(index_function(model, function));
    /* Of two with one name the first in the list counts, which only a new index can tell. */
    if (is_indexed && had_repeats == model->function_index_has_repeats)
        model->function_index_stamp = model->functions_stamp;
    return OG_OK;
}

static og_graph *find_function(og_model *model, struct function_id id)
{
    if (model->functions.count == 0)
        return NULL;
    if (refresh_index(model) == OG_OK) {
        uint64_t hash = hash_of(model, id);
        const union ogi_word *slot = ogi_map_find(&model->function_index, &hash, sizeof hash);
        if (!slot || !slot->pointer || has_id(slot->pointer, id))
            return slot ? slot->pointer : NULL;
    }
    FOR_EACH (og_graph, function, model->functions.first)
        if (has_id(function, id))
            return function;
    return NULL;
}

size_t og_model_function_count(const og_model *model)
{
    return model ? model->functions.count : 0;
}

og_graph *og_model_function(og_model *model, size_t index)
{
    return model ? ogi_list_at(model, &model->functions, index) : NULL;
}

og_graph *og_model_get_function(og_model *model, const char *domain, const char *name,
                                const char *overload)
{
    return model && name
               ? find_function(model, (struct function_id){domain, name, ogi_text(overload)})
               : NULL;
}

og_graph *og_node_function(const og_node *node)
{
    if (!node)
        return NULL;
    return og_model_get_function(ogi_model_of(node), og_node_domain(node), node->op_type,
                                 og_node_overload(node));
}

static og_status enter_function(og_model *model, og_graph *function)
{
    struct function_id id = id_of(function);
    if (find_function(model, id))
        return ogi_fail(OG_ERROR_EXISTS, "the model already has function '%s' of domain '%s'",
                        id.name, id.domain);
    TRY(ogi_list_link(&model->functions, function, NULL));
    TRY(ogi_touch_parent(function));
    TRY(function_enters(function));
    if (!ogi_lists_weights_as_inputs(model) && model->ir_version < FIRST_IR_WITH_FUNCTIONS)
        TRY(og_model_set_ir_version(model, FIRST_IR_WITH_FUNCTIONS));
    return og_model_opset(model, id.domain) ? OG_OK : ogi_set_opset(model, id.domain, 1);
}

static og_status draft_function(og_graph *function, struct function_id id)
{
    TRY(ogi_set_text(function, OGI_NAME, &function->name, id.name));
    TRY(ogi_set_extra(function, OGI_DOMAIN, domain, id.domain));
    TRY(ogi_set_extra(function, OGI_OVERLOAD, overload, id.overload));
    FOR_EACH (const struct ogi_record, opset, function->model->opsets)
        TRY(ogi_set_opset(function, opset->key, opset->number > 0 ? opset->number : 0));
    return OG_OK;
}

static og_status add_function(og_model *model, struct function_id id, og_graph **function)
{
    TRY(ogi_require_name(id.name, "the function's name"));
    *function = ogi_graph_new(model, OGI_FUNCTIONS, OGI_FUNCTION);
    if (!*function)
        return OG_ERROR_MEMORY;
    TRY(OGI_UNRECORDED(model, draft_function(*function, id)));
    return enter_function(model, *function);
}

og_graph *og_model_add_function(og_model *model, const char *domain, const char *name,
                                const char *overload)
{
    og_graph *function = NULL;
    struct function_id id = {domain, name, overload};
    return OGI_EDIT(model, add_function(model, id, &function)) ? NULL : function;
}

static og_status copy_function(og_model *model, const og_graph *function, og_graph **copy)
{
    TRY(require_function(function));
    *copy = ogi_copy(model, OGI_FUNCTIONS, function);
    return *copy ? enter_function(model, *copy) : ogi_last_failure();
}

og_graph *og_model_copy_function(og_model *model, const og_graph *function)
{
    og_graph *copy = NULL;
    return OGI_EDIT(model, copy_function(model, function, &copy)) ? NULL : copy;
}

static og_status remove_function(og_model *model, og_graph *function)
{
    TRY(require_function(function));
    TRY(ogi_require_child(model, function, true, "function"));
    TRY(function_leaves(function));
    return ogi_list_remove(&model->functions, function);
}

og_status og_model_remove_function(og_model *model, og_graph *function)
{
    return OGI_EDIT(model, remove_function(model, function));
}

static og_status set_graph_name(og_graph *graph, const char *name)
{
    TRY(is_function(graph) ? function_leaves(graph) : OG_OK);
    TRY(ogi_set_text(graph, OGI_NAME, &graph->name, name));
    return is_function(graph) ? function_enters(graph) : OG_OK;
}

og_status og_graph_set_name(og_graph *graph, const char *name)
{
    return OGI_EDIT(graph, set_graph_name(graph, name));
}

static og_status relabel(og_graph *function, enum ogi_part part, const char *text)
{
    TRY(require_function(function));
    TRY(function_leaves(function));
    TRY(part == OGI_DOMAIN ? ogi_set_extra(function, part, domain, text)
                           : ogi_set_extra(function, part, overload, text));
    return function_enters(function);
}

const char *og_function_domain(const og_graph *function)
{
    return is_function(function) ? ogi_text(ogi_extras(function)->domain) : NULL;
}

og_status og_function_set_domain(og_graph *function, const char *domain)
{
    return OGI_EDIT(function, relabel(function, OGI_DOMAIN, domain));
}

const char *og_function_overload(const og_graph *function)
{
    return is_function(function) ? ogi_text(ogi_extras(function)->overload) : NULL;
}

og_status og_function_set_overload(og_graph *function, const char *overload)
{
    return OGI_EDIT(function, relabel(function, OGI_OVERLOAD, overload));
}

static og_status set_opset(og_graph *function, const char *domain, int64_t version)
{
    TRY(require_function(function));
    return ogi_set_opset(function, domain, version);
}

og_status og_function_set_opset(og_graph *function, const char *domain, int64_t version)
{
    return OGI_EDIT(function, set_opset(function, domain, version));
}

size_t og_function_attr_count(const og_graph *function)
{
    return function ? ogi_chain_count(function->attrs) : 0;
}

og_attr *og_function_attr(const og_graph *function, size_t index)
{
    return function ? ogi_chain_at(function->attrs, index) : NULL;
}

static og_status add_attr(og_graph *function, const char *name, og_attr_kind kind, og_attr **attr)
{
    TRY(require_function(function));
    return ogi_add_attr(function, name, kind, attr);
}

og_attr *og_function_add_attr(og_graph *function, const char *name, og_attr_kind kind)
{
    og_attr *attr = NULL;
    return OGI_EDIT(function, add_attr(function, name, kind, &attr)) ? NULL : attr;
}

static og_status remove_attr(og_graph *function, const char *name)
{
    TRY(require_function(function));
    return ogi_remove_attr(function, name);
}

og_status og_function_remove_attr(og_graph *function, const char *name)
{
    return OGI_EDIT(function, remove_attr(function, name));
}
