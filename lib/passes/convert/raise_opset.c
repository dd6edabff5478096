/* Raises the default domain's opset, in the main graph and in every function. */
#include "ir/graph.h"
#include "passes/convert/opset_steps.h"

#include <inttypes.h>

enum {
    OLDEST_OPSET = 7
};

struct conversion {
    struct ogi_run *run;
    int64_t from;
    struct ogi_map optional_attrs;
};

static int64_t target_opset(const struct ogi_run *run)
{
    return ogi_option_integer(run, "opset", 0);
}

static og_status note_optional_attrs(void *context, og_node *call)
{
    struct conversion *conversion = context;
    const og_graph *function = og_node_function(call);
    for (size_t index = 0; index < og_function_attr_count(function); index++) {
        const og_attr *attr = og_function_attr(function, index);
        const og_attr *given = og_node_get_attr(call, og_attr_name(attr));
        bool is_sure =
            og_attr_get_kind(attr) != OG_ATTR_UNDEFINED || (given && !*og_attr_reference(given));
        if (!is_sure &&
            !ogi_map_put(&conversion->optional_attrs, (const void *)&attr, sizeof(og_attr *)))
            return OG_ERROR_MEMORY;
    }
    return OG_OK;
}

static og_status refuse(const struct conversion *conversion, const og_node *node, const char *cause)
{
    return ogi_fail(OG_ERROR_UNSUPPORTED,
                    "cannot raise node '%s' (%s) from opset %" PRId64 " to %" PRId64 ": %s",
                    og_node_label(node), og_node_op_type(node), conversion->from,
                    target_opset(conversion->run), cause);
}

static og_status raise_node(void *context, og_node *node)
{
    struct conversion *conversion = context;
    struct ogi_run *run = conversion->run;
    const char *op_type = og_node_op_type(node);
    if (!og_node_is(node, op_type) || og_node_function(node))
        return OG_OK;
    const og_schema *schema = ogi_schema_at(NULL, op_type, conversion->from);
    bool is_gone = schema && schema->flags & OGI_SCHEMA_WITHDRAWN && !ogi_schema_next(schema);
    if (!og_schema_is_standard(schema) || is_gone)
        return refuse(conversion, node, "it is not a standard operator of the model's opset");
    if (conversion->from < OLDEST_OPSET && schema != ogi_schema_at(NULL, op_type, OLDEST_OPSET))
        return refuse(conversion, node, "only its forms from opset 7 on are converted");
    if (!ogi_raising_has_steps(op_type, conversion->from, target_opset(run)))
        return OG_OK;

    TRY(ogi_rewrite_begin(run, node));
    struct ogi_raising raising = {.run = run,
                                  .node = node,
                                  .target = target_opset(run),
                                  .optional_attrs = &conversion->optional_attrs};
    ogi_raise_node(&raising, conversion->from);
    if (raising.changed && !raising.obstacle)
        return ogi_rewrite_commit(run, "rewrote %s for opset %" PRId64, op_type, raising.target);
    TRY(ogi_rewrite_abandon(run));
    return raising.obstacle ? refuse(conversion, node, raising.obstacle) : OG_OK;
}

/* The number changes first, as each node that is rewritten is inferred anew in its new form. */
static og_status raise_graph(struct conversion *conversion, og_graph *graph)
{
    struct ogi_run *run = conversion->run;
    int64_t target = target_opset(run);
    bool is_main = graph == og_model_graph(run->model);
    conversion->from = og_graph_opset(graph, NULL);
    if (conversion->from == target || (conversion->from == 0 && !is_main))
        return OG_OK;
    if (conversion->from > target)
        return ogi_fail(OG_ERROR_UNSUPPORTED,
                        "the opset is %" PRId64 ", and cannot be lowered to %" PRId64,
                        conversion->from, target);
    if (is_main && ogi_extras(run->model)->children)
        return ogi_fail(OG_ERROR_UNSUPPORTED, "the model's training graphs cannot be converted");
    if (!is_main) {
        TRY(og_graph_sort(graph));
        TRY(ogi_facts_infer_function(run->facts, graph));
    }
    TRY(ogi_rewrite_begin_in(run, graph, is_main ? "" : og_graph_name(graph)));
    if (is_main) {
        og_model_set_opset(run->model, NULL, target);
        ogi_rewrite_check(run, ogi_raise_ir_version(run->model, ogi_ir_version_for_opset(target)));
    } else {
        og_function_set_opset(graph, NULL, target);
    }
    TRY(ogi_rewrite_commit(run, "raised the opset from %" PRId64 " to %" PRId64, conversion->from,
                           target));
    return ogi_visit_nodes(graph, raise_node, conversion);
}

static og_status visit_model(struct ogi_run *run)
{
    if (target_opset(run) < OLDEST_OPSET || target_opset(run) > og_newest_opset(NULL))
        return ogi_fail(OG_ERROR_ARGUMENT, "the opset to reach must be given, from %d to %d",
                        OLDEST_OPSET, (int)og_newest_opset(NULL));
    struct conversion conversion = {.run = run};
    og_status status = ogi_visit_all_nodes(run->model, note_optional_attrs, &conversion);
    if (status == OG_OK)
        status = raise_graph(&conversion, og_model_graph(run->model));
    for (size_t index = 0; status == OG_OK && index < og_model_function_count(run->model);
         index++) {
        og_graph *function = og_model_function(run->model, index);
        if (raise_graph(&conversion, function) != OG_OK)
            status = ogi_fail_within("function '%s'", og_graph_name(function));
    }
    ogi_map_free(&conversion.optional_attrs);
    return status;
}

static const struct ogi_option options[] = {
    {"opset", OG_OPTION_INTEGER, "The version of the default domain to reach"},
    {0},
};

const struct og_pass ogi_pass_raise_opset = {
    .name = "raise-opset",
    .summary = "Convert the model to the newer opset given in the `opset` option",
    .flags = OG_PASS_EXACT | OG_PASS_NEEDS_OPTIONS,
    .group = "convert",
    .options = options,
    .visit_model = visit_model,
    .once = true,
};
