/* Building one node: its schema, the steps of draft.h, and the check of the result. */
#include "rewrite/draft.h"

#include "ir/journal.h"
#include "ir/node.h"
#include "ops/conformance.h"

/* The version to import: the newest that ONNX released with the default one, or a first. */
static int64_t version_to_import(og_graph *graph, const char *domain, const char *op_type)
{
    static const int64_t ml_arrivals[] = {11, 15, 19, 21};
    int64_t version = 1;
    for (size_t i = 0; strcmp(domain, "ai.onnx.ml") == 0 && i < COUNT_OF(ml_arrivals); i++)
        version += og_graph_opset(graph, "") >= ml_arrivals[i];
    while (version > 1 && !og_schema_find(domain, op_type, version))
        version--;
    const og_schema *first = ogi_schema_first(domain, op_type);
    return first && first->since > version ? first->since : version;
}

static og_status import_domain(struct ogi_run *run, const char *domain, const char *op_type)
{
    og_graph *root = ogi_root_graph(run->graph);
    if (!og_model_opset(run->model, domain) && !ogi_is_default_domain(domain))
        TRY(og_model_set_opset(run->model, domain,
                               run->is_lenient ? 1 : version_to_import(root, domain, op_type)));
    if (og_function_domain(root) && !og_graph_opset(root, domain))
        TRY(og_function_set_opset(root, domain, og_model_opset(run->model, domain)));
    return OG_OK;
}

static void hear_complaint(void *context, const struct ogi_complaint *complaint)
{
    const struct ogi_draft *draft = context;
    ogi_refuse(draft->run, complaint->needed_opset, "%s %s", draft->spec->op_type,
               complaint->message);
}

/* The schema stays NULL for an operator that we cannot know. */
static void choose_schema(struct ogi_draft *draft, const char *domain)
{
    const char *op_type = draft->spec->op_type;
    int64_t opset = og_graph_opset(draft->run->graph, domain);
    if (!og_newest_opset(domain) || og_model_get_function(draft->run->model, domain, op_type, NULL))
        return;
    draft->schema = og_schema_find(domain, op_type, opset);
    /* ONNX Runtime has some operators ahead of the standard, but no checker accepts those. */
    if (!og_schema_is_standard(draft->schema) &&
        og_schema_is_standard(ogi_schema_after(domain, op_type, opset)))
        draft->schema = NULL;
    if (draft->schema || (opset > og_newest_opset(domain) && !ogi_schema_first(domain, op_type)))
        return;
    struct ogi_complaint complaint;
    ogi_explain_absence(domain, op_type, opset, &complaint);
    hear_complaint(draft, &complaint);
}

static og_status check_node(struct ogi_draft *draft, const og_node *node)
{
    struct ogi_run *run = draft->run;
    if (!draft->schema)
        return OG_OK;
    if (run->facts)
        return ogi_check_typed_node(run->facts, node, draft->schema, hear_complaint, draft);
    size_t input_count = og_node_input_count(node);
    struct ogi_port_type *types =
        ogi_arena_array(&draft->arena, input_count + og_node_output_count(node) + 1, sizeof *types);
    if (!types)
        return OG_ERROR_MEMORY;
    for (size_t i = 0; i < input_count; i++)
        if (ogi_has_input(node, i))
            types[i].dtype = ogi_evident_dtype(run, og_node_input(node, i));
    if (og_node_is(node, "Cast"))
        types[input_count].dtype = (og_dtype)og_node_get_int(node, "to", 0);
    ogi_check_conformance(node, draft->schema, types, hear_complaint, draft);
    return OG_OK;
}

static og_status add_outputs(const struct ogi_draft *draft, og_node *node)
{
    size_t count = draft->output_count;
    if (draft->schema && count < draft->schema->least_ports[OG_AFTER])
        count = draft->schema->least_ports[OG_AFTER];
    for (size_t i = 1; i < count; i++) {
        const char *name = og_graph_new_value_name(draft->run->graph, og_node_output(node, 0));
        TRY(name ? og_node_add_output(node, name) : ogi_last_failure());
        ogi_rewrite_loosen(draft->run, draft->run->graph, name);
    }
    return OG_OK;
}

static og_status write_node(struct ogi_draft *draft, og_node **result)
{
    struct ogi_run *run = draft->run;
    const struct ogi_node_spec *spec = draft->spec;
    TRY(ogi_draft_arrange(draft));
    TRY(ogi_draft_add_constants(draft));
    if (!ogi_rewrite_is_sound(run))
        return OG_OK;
    const char **inputs = ogi_arena_array(&draft->arena, draft->inputs.count + 1, sizeof *inputs);
    if (!inputs)
        return OG_ERROR_MEMORY;
    for (size_t i = 0; i < draft->inputs.count; i++)
        inputs[i] = draft->inputs.items[i].value;
    og_node *node = ogi_draft_place(draft, inputs);
    TRY(run->failure);
    TRY(VECTOR_PUSH(run->built, (struct ogi_built_node){node, spec->name != NULL}));
    if (spec->domain && *spec->domain)
        TRY(og_node_set_domain(node, spec->domain));
    TRY(add_outputs(draft, node));
    TRY(ogi_draft_write_attrs(draft, node));
    if (run->facts && !run->is_refused)
        TRY(ogi_facts_infer_node(run->facts, node));
    *result = node;
    return check_node(draft, node);
}

static void free_draft(struct ogi_draft *draft)
{
    free(draft->inputs.items);
    free(draft->attrs.items);
    ogi_arena_free(&draft->arena);
}

static og_node *build_draft(struct ogi_draft draft)
{
    og_node *node = NULL;
    draft.output_count = draft.spec->output_count;
    if (ogi_rewrite_is_sound(draft.run))
        ogi_rewrite_check(draft.run, write_node(&draft, &node));
    free_draft(&draft);
    return ogi_rewrite_is_sound(draft.run) ? node : NULL;
}

/* Take the form of the first version from this opset on that can hold the node, or else none. */
static og_node *build_leniently(struct ogi_draft draft, const char *domain)
{
    struct ogi_run *run = draft.run;
    int64_t opset = og_graph_opset(run->graph, domain);
    draft.schema = og_schema_find(domain, draft.spec->op_type, opset);
    if (!draft.schema)
        draft.schema = ogi_schema_after(domain, draft.spec->op_type, opset);
    for (; draft.schema && ogi_rewrite_is_sound(run);
         draft.schema = ogi_schema_next(draft.schema)) {
        size_t counts[] = {run->touched.count, run->loose.count, run->built.count};
        size_t mark = ogi_edit_begin(run->model);
        og_node *node = build_draft(draft);
        if (!run->is_refused || run->failure != OG_OK) {
            ogi_rewrite_check(run, ogi_edit_end(run->model, mark, run->failure));
            return run->failure == OG_OK ? node : NULL;
        }
        ogi_edit_discard(run->model, mark);
        run->is_refused = false;
        run->touched.count = counts[0];
        run->loose.count = counts[1];
        run->built.count = counts[2];
    }
    return build_draft(draft);
}

static og_status check_operands(const og_operand *operands, size_t count)
{
    TRY(ogi_require(operands || !count, "the list of operands"));
    for (const og_operand *each = operands; count && each < operands + count; each++) {
        int given = !!each->value + !!each->ints + !!each->reals + !!each->texts + !!each->tensor +
                    !!each->attr;
        if (given != 1)
            return ogi_fail(OG_ERROR_ARGUMENT,
                            "operand %td has %s of value, ints, reals, texts, "
                            "tensor and attr",
                            each - operands, given ? "more than one" : "none");
        for (size_t i = 0; each->texts && i < ogi_operand_count(each); i++)
            TRY(ogi_require(each->texts[i], "a text of an operand"));
    }
    return OG_OK;
}

og_node *ogi_build_node(struct ogi_run *run, const struct ogi_node_spec *spec)
{
    const char *domain = spec->domain ? spec->domain : "";
    if (ogi_rewrite_is_sound(run))
        ogi_rewrite_check(run, check_operands(spec->operands, spec->operand_count));
    if (ogi_rewrite_is_sound(run))
        ogi_rewrite_check(run, import_domain(run, domain, spec->op_type));
    if (!ogi_rewrite_is_sound(run))
        return NULL;
    struct ogi_draft draft = {.run = run, .spec = spec};
    if (run->is_lenient)
        return build_leniently(draft, domain);
    choose_schema(&draft, domain);
    return build_draft(draft);
}

const char *ogi_build(struct ogi_run *run, const char *label, const char *op_type,
                      const og_operand *operands, size_t operand_count)
{
    struct ogi_node_spec spec = {op_type, operands, operand_count, .label = label};
    return og_node_output(ogi_build_node(run, &spec), 0);
}

static og_status rewrite_operands(struct ogi_draft *draft, og_node *node)
{
    TRY(check_operands(draft->spec->operands, draft->spec->operand_count));
    for (size_t i = 0; i < og_node_input_count(node); i++)
        TRY(VECTOR_PUSH(draft->inputs, VALUE(og_node_input(node, i))));
    TRY(ogi_draft_arrange(draft));
    TRY(ogi_draft_add_constants(draft));
    if (!ogi_rewrite_is_sound(draft->run))
        return OG_OK;
    ogi_keep_inputs(node, draft->inputs.count);
    for (size_t i = 0; i < draft->inputs.count; i++)
        ogi_set_input(node, i, draft->inputs.items[i].value);
    return ogi_draft_write_attrs(draft, node);
}

void ogi_set_operands(struct ogi_run *run, og_node *node, const og_operand *operands,
                      size_t operand_count)
{
    if (!node || !ogi_rewrite_is_sound(run))
        return;
    struct ogi_node_spec spec = {og_node_op_type(node), operands, operand_count, .domain = NULL};
    struct ogi_draft draft = {.run = run,
                              .spec = &spec,
                              .schema = og_node_schema(node),
                              .output_count = og_node_output_count(node)};
    /* Constants that become nodes must come before their reader. */
    og_node *before = run->before;
    run->before = node;
    ogi_rewrite_check(run, rewrite_operands(&draft, node));
    if (draft.schema && ogi_rewrite_is_sound(run))
        ogi_check_conformance(node, draft.schema, NULL, hear_complaint, &draft);
    run->before = before;
    free_draft(&draft);
}
