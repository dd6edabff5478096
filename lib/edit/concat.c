#include "edit/concat.h"

#include "edit/rename.h"
#include "ir/copy.h"
#include "ir/node.h"
#include "ir/record.h"

#include <inttypes.h>

/* Joints */

static og_status require_agreement(const og_type *source, const og_type *input)
{
    for (; og_type_get_kind(source) && og_type_get_kind(input);
         source = og_type_element(source), input = og_type_element(input)) {
        og_dtype dtypes[] = {og_type_dtype(source), og_type_dtype(input)};
        int64_t ranks[] = {og_type_rank(source), og_type_rank(input)};
        if (og_type_get_kind(source) != og_type_get_kind(input))
            return ogi_fail(OG_ERROR_GRAPH, "they are different kinds of value");
        if (og_dtype_name(dtypes[0]) && og_dtype_name(dtypes[1]) && dtypes[0] && dtypes[1] &&
            dtypes[0] != dtypes[1])
            return ogi_fail(OG_ERROR_GRAPH, "one is %s and the other %s", og_dtype_name(dtypes[0]),
                            og_dtype_name(dtypes[1]));
        if (ranks[0] >= 0 && ranks[1] >= 0 && ranks[0] != ranks[1])
            return ogi_fail(OG_ERROR_GRAPH, "one has rank %" PRId64 " and the other %" PRId64,
                            ranks[0], ranks[1]);
        for (int64_t axis = 0; axis < ranks[0]; axis++) {
            int64_t dims[] = {og_type_dim(source, (size_t)axis), og_type_dim(input, (size_t)axis)};
            if (dims[0] >= 0 && dims[1] >= 0 && dims[0] != dims[1])
                return ogi_fail(OG_ERROR_GRAPH,
                                "axis %" PRId64 " is %" PRId64 " in one and %" PRId64
                                " in the other",
                                axis, dims[0], dims[1]);
        }
    }
    return OG_OK;
}

/* The input leaves its list, so that it cannot be joined twice. */
static og_status add_joint(struct ogi_joining *job, og_type *source, og_type *input)
{
    if (require_agreement(source, input) != OG_OK)
        return ogi_fail_within("cannot join '%s' to '%s'", og_type_name(source),
                               og_type_name(input));
    og_graph *graph = og_model_graph(job->second);
    og_tensor *fallback = og_graph_get_initializer(graph, og_type_name(input));
    TRY(ogi_graph_unlink(input));
    if (fallback)
        TRY(ogi_graph_unlink(fallback));
    /* As value_info it keeps the value in the index, and follows renames. */
    TRY(ogi_drop_value_info(input->mention.value));
    og_type *stand_in = ogi_copy(graph, OGI_VALUE_INFO, input);
    TRY(stand_in ? ogi_graph_place(stand_in, NULL) : ogi_last_failure());
    return VECTOR_PUSH(job->joints, (struct ogi_joint){source, stand_in});
}

static og_status join_named(struct ogi_joining *job, const char *output_name,
                            const char *input_name)
{
    TRY(ogi_require_name(output_name, "the name of an output"));
    TRY(ogi_require_name(input_name, "the name of an input"));
    og_graph *second = og_model_graph(job->second);
    og_type *output = og_graph_get_declaration(og_model_graph(job->first), OG_OUTPUT, output_name);
    og_type *input = og_graph_get_declaration(second, OG_INPUT, input_name);
    if (!output)
        return ogi_fail(OG_ERROR_NOT_FOUND, "the first model has no output '%s'", output_name);
    for (size_t i = 0; !input && i < job->joints.count; i++)
        if (strcmp(og_type_name(job->joints.items[i].input), input_name) == 0)
            return ogi_fail(OG_ERROR_ARGUMENT, "the input '%s' is joined twice", input_name);
    if (!input)
        return ogi_fail(OG_ERROR_NOT_FOUND, "the second model has no input '%s'", input_name);
    return add_joint(job, output, input);
}

static bool needs_feeding(const og_type *input)
{
    return input->mention.value && !ogi_value_mention(input->mention.value, OGI_INITIALIZERS);
}

/* Join the second model's inputs to their namesakes among the first's outputs, or its inputs. */
static og_status join_namesakes(struct ogi_joining *job, og_role role)
{
    FOR_EACH (og_type, source, og_model_graph(job->first)->declarations[role].first) {
        og_type *input =
            og_graph_get_declaration(og_model_graph(job->second), OG_INPUT, og_type_name(source));
        if (input && needs_feeding(input) && (role == OG_OUTPUT || needs_feeding(source)))
            TRY(add_joint(job, source, input));
    }
    return OG_OK;
}

static og_status join_the_obvious(struct ogi_joining *job)
{
    TRY(join_namesakes(job, OG_OUTPUT));
    if (job->joints.count)
        return OG_OK;
    const struct ogi_list *outputs = &og_model_graph(job->first)->declarations[OG_OUTPUT];
    og_type *only = NULL;
    size_t count = 0;
    FOR_EACH (og_type, input, og_model_graph(job->second)->declarations[OG_INPUT].first) {
        count += needs_feeding(input);
        only = needs_feeding(input) ? input : only;
    }
    if (outputs->count != 1 || count != 1)
        return ogi_fail(OG_ERROR_NOT_FOUND,
                        "say what to join: none of the first model's %zu outputs is named like one "
                        "of the second's %zu inputs",
                        outputs->count, count);
    return add_joint(job, (og_type *)outputs->first, only);
}

/* The joined outputs become inner values that keep their types. */
static og_status hide_joined_outputs(struct ogi_joining *job)
{
    og_graph *graph = og_model_graph(job->first);
    for (size_t i = 0; i < job->joints.count; i++) {
        og_type **source = &job->joints.items[i].source;
        struct ogi_value *value = (*source)->mention.value;
        if (!value)
            return ogi_fail(OG_ERROR_GRAPH, "the first model's output has no name");
        if (!ogi_value_mention(value, OGI_INPUTS) && !ogi_value_mention(value, OGI_VALUE_INFO)) {
            og_type *copy = ogi_copy(graph, OGI_VALUE_INFO, *source);
            TRY(copy ? ogi_graph_place(copy, NULL) : ogi_last_failure());
        }
        for (og_type *output; (output = ogi_value_mention(value, OGI_OUTPUTS));)
            TRY(ogi_graph_unlink(output));
        *source = ogi_value_type(value);
    }
    return OG_OK;
}

/* Versions */

static og_status find_user(og_graph *graph, void *domain)
{
    FOR_EACH (og_node, node, graph->nodes.first)
        if (ogi_same_domain(og_node_domain(node), domain))
            return OG_ERROR_EXISTS;
    return OG_OK;
}

bool ogi_uses_domain(og_model *model, const char *domain)
{
    return ogi_walk_model(model, find_user, (void *)domain) != OG_OK;
}

static og_status merge_opsets(struct ogi_joining *job)
{
    const char *domain;
    for (size_t i = 0; (domain = og_model_opset_domain(job->second, i)); i++) {
        int64_t versions[] = {og_model_opset(job->first, domain),
                              og_model_opset(job->second, domain)};
        if (versions[0] == versions[1] || (versions[0] && !ogi_uses_domain(job->second, domain)))
            continue;
        if (versions[0] && ogi_uses_domain(job->first, domain))
            return ogi_fail(OG_ERROR_UNSUPPORTED,
                            "the first model uses '%s' at opset %" PRId64
                            " and the second at %" PRId64 ", and that domain cannot be converted",
                            *domain ? domain : "ai.onnx", versions[0], versions[1]);
        TRY(og_model_set_opset(job->first, domain, versions[1]));
    }
    return OG_OK;
}

/* Copying */

static og_status append_copies(og_graph *graph, const struct ogi_list *list)
{
    FOR_EACH (const struct ogi_element, item, list->first) {
        void *copy = ogi_copy(graph, item->part, item);
        TRY(copy ? ogi_graph_place(copy, NULL) : ogi_last_failure());
    }
    return OG_OK;
}

static og_status connect(og_graph *graph, const struct ogi_joint *joint)
{
    struct ogi_value *source = joint->source->mention.value;
    struct ogi_value *input = ogi_value_find(graph, og_type_name(joint->input));
    TRY(ogi_drop_value_info(input));
    TRY(ogi_move_readers(input, source, NULL));
    if (!ogi_value_mention(input, OGI_OUTPUTS))
        return OG_OK;
    og_node *identity;
    TRY(ogi_append_node(graph, "Identity", "Identity", &identity));
    TRY(ogi_graph_place(identity, NULL));
    TRY(ogi_node_put_port(identity, OG_BEFORE, 0, source));
    return ogi_node_put_port(identity, OG_AFTER, 0, input);
}

static og_status merge_graphs(struct ogi_joining *job)
{
    og_graph *graph = og_model_graph(job->first);
    const og_graph *second = og_model_graph(job->second);
    TRY(append_copies(graph, &second->initializers));
    TRY(append_copies(graph, &second->nodes));
    for (og_role role = OG_INPUT; role <= OG_VALUE_INFO; role++)
        TRY(append_copies(graph, &second->declarations[role]));
    FOR_EACH (struct ogi_record, annotation, ogi_extras(second)->children)
        TRY(ogi_copy_annotation(graph, annotation));
    for (size_t i = 0; i < job->joints.count; i++)
        TRY(connect(graph, &job->joints.items[i]));

    char *name = ogi_format("%s_%s", og_graph_name(graph), og_graph_name(second));
    og_status status = name ? og_graph_set_name(graph, name) : OG_ERROR_MEMORY;
    free(name);
    return status;
}

static og_status merge_models(struct ogi_joining *job)
{
    TRY(ogi_resolve_clashes(job));
    TRY(merge_graphs(job));
    FOR_EACH (const og_graph, function, job->second->functions.first)
        if (!og_model_copy_function(job->first, function))
            return ogi_last_failure();
    const char *key;
    for (size_t i = 0; (key = og_model_metadata_key(job->second, i)); i++)
        if (*key && !og_model_get_metadata(job->first, key))
            TRY(og_model_set_metadata(job->first, key, og_model_get_metadata(job->second, key)));
    return OG_OK;
}

static og_status join(struct ogi_joining *job, const char *const *outputs,
                      const char *const *inputs, size_t count, uint32_t flags)
{
    if (flags & ~(uint32_t)(OG_CONCAT_KEEP_OUTPUTS | OG_CONCAT_SHARE_INPUTS))
        return ogi_fail(OG_ERROR_ARGUMENT, "unknown flag for joining");
    if (!outputs != !inputs)
        return ogi_fail(OG_ERROR_ARGUMENT,
                        "give both the outputs and the inputs to join, or neither");
    FOR_EACH (const struct ogi_record, record, ogi_extras(job->second)->children)
        if (record->form == OGI_TRAINING)
            return ogi_fail(OG_ERROR_UNSUPPORTED, "the second model has training data");
    TRY(merge_opsets(job));
    TRY(ogi_raise_ir_version(job->first, job->second->ir_version));
    TRY(ogi_raise_ir_version(job->second, job->first->ir_version));

    if (!outputs)
        TRY(join_the_obvious(job));
    for (size_t i = 0; outputs && i < count; i++)
        TRY(join_named(job, outputs[i], inputs[i]));
    if (!(flags & OG_CONCAT_KEEP_OUTPUTS))
        TRY(hide_joined_outputs(job));
    if (flags & OG_CONCAT_SHARE_INPUTS)
        TRY(join_namesakes(job, OG_INPUT));
    return merge_models(job);
}

og_status ogi_join_models(og_model *first, og_model *second, const char *const *outputs,
                          const char *const *inputs, size_t count, uint32_t flags)
{
    struct ogi_joining job = {.first = first, .second = second};
    og_status status = join(&job, outputs, inputs, count, flags);
    free(job.joints.items);
    return status;
}
