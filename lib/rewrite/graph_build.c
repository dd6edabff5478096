/* The builder, for users. */
#include "rewrite/replacement.h"

#include "ir/journal.h"
#include "ir/value.h"
#include "ops/demand.h"

static og_status check_values(og_graph *graph, const og_operand *operands, size_t count)
{
    TRY(ogi_require(operands || !count, "the list of operands"));
    for (size_t i = 0; i < count; i++) {
        const char *value = operands[i].value;
        if (value && *value && !(og_graph_value_flags(graph, value) & OG_VALUE_DEFINED))
            return ogi_fail(OG_ERROR_NOT_FOUND, "there is no value '%s'", value);
    }
    return OG_OK;
}

static og_status check_options(og_graph *graph, const og_build_options *options)
{
    if (options->before)
        TRY(ogi_require_child(graph, options->before, true, "node"));
    bool has_output = !options->outputs || !options->output_count;
    for (size_t i = 0; options->outputs && i < options->output_count; i++) {
        const char *name = options->outputs[i];
        TRY(ogi_require(name, "the name of an output"));
        bool is_taken = og_graph_value_flags(graph, name) & OG_VALUE_DEFINED;
        for (size_t k = 0; k < i; k++)
            is_taken |= strcmp(options->outputs[k], name) == 0;
        if (*name && is_taken)
            return ogi_fail(OG_ERROR_EXISTS, "the value '%s' is defined already", name);
        has_output |= *name != '\0';
    }
    return has_output ? OG_OK : ogi_fail(OG_ERROR_ARGUMENT, "every output is omitted");
}

static og_status parse_operator(struct ogi_pattern *text, const char *op)
{
    TRY(ogi_require(op, "the operator"));
    TRY(ogi_pattern_parse(text, op));
    const struct ogi_pattern_term *term = text->chains->first;
    if (text->chains->next || term->next || term->kind != OGI_TERM_NODE || term->has_operands)
        return ogi_fail(OG_ERROR_ARGUMENT, "'%s' is not one operator with its attributes", op);
    return ogi_replacement_check(text, NULL, 0);
}

static void check_attribute_values(struct ogi_run *run, const og_node *node)
{
    const og_schema *schema = og_node_schema(node);
    for (size_t i = 0; og_schema_is_standard(schema) && i < og_node_attr_count(node); i++) {
        const og_attr *attr = og_node_attr(node, i);
        char complaint[OGI_MESSAGE_SIZE];
        if (!ogi_attribute_may_hold(schema, og_attr_name(attr), attr, complaint))
            ogi_refuse(run, 0, "%s: %s", og_node_op_type(node), complaint);
    }
}

static og_node *add_node(struct ogi_run *run, const struct ogi_pattern *text,
                         const og_operand *operands, size_t count, const og_build_options *options)
{
    const char *op_type = text->chains->first->operators->op_type;
    struct ogi_node_spec spec = {
        .operands = operands,
        .operand_count = count,
        .name = options->name && *options->name ? options->name : op_type,
        .output_count = options->output_count,
    };
    run->subject = spec.name;
    run->before = options->before;
    og_node *node = ogi_build_term(run, text, &spec);
    if (node)
        check_attribute_values(run, node);
    for (size_t i = 0; node && options->outputs && i < options->output_count; i++) {
        const struct ogi_formal_port *port = ogi_schema_port(og_node_schema(node), OG_AFTER, i);
        if (!*options->outputs[i] && port && !(port->flags & OGI_PORT_OPTIONAL))
            ogi_refuse(run, 0, "output %zu of %s cannot be omitted", i, op_type);
        og_node_set_output(node, i, options->outputs[i]);
    }
    /* Nothing reads it yet, and yet it stays. */
    run->loose.count = 0;
    return node;
}

static og_status refusal_status(const struct ogi_run *run, const struct ogi_operator_name *name)
{
    int64_t opset = og_graph_opset(run->graph, name->domain);
    if (og_newest_opset(name->domain) && !ogi_schema_first(name->domain, name->op_type))
        return OG_ERROR_NOT_FOUND;
    bool is_dropped = opset && og_newest_opset(name->domain) &&
                      !og_schema_find(name->domain, name->op_type, opset);
    return run->refusal.needed_opset || is_dropped ? OG_ERROR_UNSUPPORTED : OG_ERROR_ARGUMENT;
}

static og_status build(struct ogi_run *run, og_graph *graph, struct ogi_pattern *text,
                       const char *op, const og_operand *operands, size_t count,
                       const og_build_options *given, const char **value)
{
    og_build_options options;
    TRY(ogi_read_options(&options, sizeof options, given));
    TRY(check_options(graph, &options));
    TRY(check_values(graph, operands, count));
    TRY(parse_operator(text, op));
    TRY(ogi_rewrite_begin_in(run, graph, ""));
    og_node *node = add_node(run, text, operands, count, &options);
    if (run->is_refused)
        ogi_rewrite_check(run, ogi_fail(refusal_status(run, text->chains->first->operators), "%s",
                                        run->refusal.message));
    for (size_t i = og_node_output_count(node); i-- > 0;)
        *value = *og_node_output(node, i) ? og_node_output(node, i) : *value;
    return ogi_rewrite_commit(run, "added");
}

const char *og_graph_build(og_graph *graph, const char *op, const og_operand *operands,
                           size_t operand_count, const og_build_options *options)
{
    struct ogi_run run = {.model = og_graph_model(graph)};
    struct ogi_pattern text = {.is_replacement = true};
    const char *value = NULL;
    og_status status =
        OGI_EDIT(graph, build(&run, graph, &text, op, operands, operand_count, options, &value));
    ogi_arena_free(&text.arena);
    ogi_run_release(&run);
    return status == OG_OK ? value : NULL;
}
