/* Making declarations true without annotating anything new. */
#include "ir/graph.h"
#include "ops/inference.h"
#include "ops/polynomial.h"

enum verdict {
    SOUND,
    UNPROVEN,
    STALE
};

struct mending {
    uint32_t flags;
    struct ogi_facts *facts;
    struct ogi_map input_symbols;
    /* The values at and behind a stale declaration: what cannot be proven of them is stale too. */
    struct ogi_map suspects;
    bool has_unproven;
};

/* Not so for min(n, 512) or broadcast(n, m), which a model's author may know to be just n. */
static bool varies_with_inputs(ogi_dim dim)
{
    if (!dim.terms || !dim.terms->count || dim.terms->anonymous)
        return false;
    for (int i = 0; i < dim.terms->count; i++) {
        const struct ogi_term *term = &dim.terms->items[i];
        for (int k = 0; k < OGI_MAX_DEGREE && term->factors[k]; k++)
            if (term->factors[k]->kind == OGI_ATOM_MIN ||
                term->factors[k]->kind == OGI_ATOM_BROADCAST)
                return false;
    }
    return true;
}

static enum verdict judge_dim(struct mending *job, ogi_dim dim, const og_type *type, size_t axis)
{
    int64_t size = og_type_dim(type, axis);
    if (size >= 0 && ogi_dim_is_number(dim))
        return dim.number == size ? SOUND : STALE;
    if (size >= 0)
        return varies_with_inputs(dim) ? STALE : UNPROVEN;
    /* Any other symbol is only a name, which its author is free to choose. */
    const char *symbol = og_type_dim_symbol(type, axis);
    if (!symbol || !ogi_map_find_text(&job->input_symbols, symbol))
        return SOUND;
    ogi_dim named = ogi_dim_named(ogi_facts_algebra(job->facts), symbol);
    if (!ogi_dim_is_known(named) || ogi_dim_equal(named, dim))
        return SOUND;
    /* Inputs often have two names for one size. */
    const struct ogi_atom *atom = ogi_dim_atom(dim);
    bool is_alias =
        atom && atom->name && dim.number == 0 && type->mention.element.part == OGI_OUTPUTS;
    return ogi_dim_is_number(dim) || (varies_with_inputs(dim) && !is_alias) ? STALE : UNPROVEN;
}

static enum verdict judge(struct mending *job, const struct ogi_fact *fact, const og_type *type)
{
    if (og_type_get_kind(type) == OG_TYPE_UNKNOWN)
        return SOUND;
    if (!ogi_fact_refine(job->facts, fact, type))
        return STALE;
    for (; fact->element && og_type_element(type); type = og_type_element(type))
        fact = fact->element;
    if (!fact->dtype || (fact->rank < 0 && og_type_rank(type) >= 0))
        return UNPROVEN;
    enum verdict verdict = SOUND;
    for (int axis = 0; axis < fact->rank && axis < og_type_rank(type); axis++) {
        enum verdict own = judge_dim(job, fact->dims[axis], type, (size_t)axis);
        verdict = own > verdict ? own : verdict;
    }
    return verdict;
}

/* Take back each size whose verdict is `least` or worse, then write what is known. */
static og_status restate(struct mending *job, const struct ogi_fact *fact, og_type *type,
                         enum verdict least)
{
    const struct ogi_fact *inner = fact;
    og_type *tensor = type;
    for (; og_type_element(tensor); tensor = og_type_element(tensor))
        inner = inner->element ? inner->element : inner;
    /* The checker wants a rank for each of the model's outputs. */
    bool needs_rank = type == tensor && type->mention.element.part == OGI_OUTPUTS &&
                      !og_graph_owner((og_graph *)type->mention.element.parent);
    if (inner->rank < 0 && og_type_rank(tensor) >= 0 && least == UNPROVEN && !needs_rank)
        TRY(og_type_clear_shape(tensor));
    for (int64_t axis = 0; axis < og_type_rank(tensor); axis++) {
        ogi_dim dim = inner->rank == og_type_rank(tensor) ? inner->dims[axis] : ogi_dim_unknown();
        if (judge_dim(job, dim, tensor, (size_t)axis) >= least)
            TRY(og_type_set_dim(tensor, (size_t)axis, -1));
    }
    return ogi_fact_is_typed(fact) ? ogi_fact_write_interface(job->facts, fact, type) : OG_OK;
}

static bool is_suspect(const struct mending *job, const char *value)
{
    return job->suspects.count && ogi_map_find_text(&job->suspects, value);
}

static og_status suspect(struct mending *job, const char *value)
{
    return !*value || ogi_map_put_text(&job->suspects, value) ? OG_OK : OG_ERROR_MEMORY;
}

static og_status mend(struct mending *job, og_graph *graph, og_type *type)
{
    if (!type)
        return OG_OK;
    const char *value = og_type_name(type);
    const struct ogi_fact *fact = ogi_facts_get(job->facts, graph, value);
    enum verdict verdict = judge(job, fact, type);
    if (verdict == SOUND)
        return OG_OK;
    if (verdict == UNPROVEN && !is_suspect(job, value)) {
        job->has_unproven = true;
        return OG_OK;
    }
    TRY(suspect(job, value));
    if (!ogi_fact_is_typed(fact) && type->mention.element.part == OGI_VALUE_INFO)
        return og_graph_remove_declaration(graph, type);
    return restate(job, fact, type, UNPROVEN);
}

static og_status mend_graph(struct mending *job, og_graph *graph);

static og_status mend_node(struct mending *job, og_graph *graph, const og_node *node)
{
    bool reads_suspect = false;
    struct ogi_needs needs = {0};
    for (struct ogi_value *value; job->suspects.count && (value = ogi_next_need(node, &needs));)
        reads_suspect |= is_suspect(job, value->name);
    FOR_EACH_SUBGRAPH (subgraph, node) {
        /* A runtime gives a Loop's counter and condition whichever rank the body declares. */
        size_t first = og_node_is(node, "Loop") ? 2 : 0;
        for (size_t i = first; i < og_graph_declaration_count(subgraph, OG_INPUT); i++) {
            og_type *input = og_graph_declaration(subgraph, OG_INPUT, i);
            TRY(reads_suspect ? suspect(job, og_type_name(input)) : OG_OK);
            TRY(mend(job, subgraph, input));
        }
        TRY(mend_graph(job, subgraph));
    }
    for (size_t i = 0; i < og_node_output_count(node); i++) {
        const char *value = og_node_output(node, i);
        TRY(reads_suspect ? suspect(job, value) : OG_OK);
        TRY(mend(job, graph, og_graph_get_declaration(graph, OG_VALUE_INFO, value)));
    }
    return OG_OK;
}

static og_status mend_graph(struct mending *job, og_graph *graph)
{
    for (size_t i = og_graph_declaration_count(graph, OG_VALUE_INFO); i-- > 0;) {
        og_type *type = og_graph_declaration(graph, OG_VALUE_INFO, i);
        const char *value = og_type_name(type);
        uint32_t flags = og_graph_value_flags(graph, value);
        if (!(flags & OG_VALUE_DEFINED))
            TRY(og_graph_remove_declaration(graph, type));
        else if (!(flags & OG_VALUE_PRODUCED) ||
                 type != og_graph_get_declaration(graph, OG_VALUE_INFO, value))
            TRY(mend(job, graph, type));
    }
    FOR_EACH (og_node, node, graph->nodes.first)
        TRY(mend_node(job, graph, node));
    for (size_t i = 0; og_graph_owner(graph) && i < og_graph_declaration_count(graph, OG_OUTPUT);
         i++)
        TRY(mend(job, graph, og_graph_declaration(graph, OG_OUTPUT, i)));
    return ogi_facts_status(job->facts);
}

static og_status infer(struct mending *job, og_model *model, uint32_t flags)
{
    ogi_facts_free(job->facts);
    return ogi_facts_infer(model, OG_INFER_LENIENT | flags, &job->facts);
}

static og_status mend_inner_values(struct mending *job, og_model *model)
{
    TRY(mend_graph(job, og_model_graph(model)));
    FOR_EACH (og_graph, function, model->functions.first) {
        if (!og_graph_declaration_count(function, OG_VALUE_INFO))
            continue;
        TRY(ogi_facts_infer_function(job->facts, function));
        TRY(mend_graph(job, function));
    }
    return OG_OK;
}

static og_status mend_outputs(struct mending *job, og_graph *graph)
{
    FOR_EACH (og_type, output, graph->declarations[OG_OUTPUT].first) {
        const struct ogi_fact *fact = ogi_facts_get(job->facts, graph, og_type_name(output));
        if (job->flags & OG_MEND_OUTPUTS || !ogi_fact_refine(job->facts, fact, output))
            TRY(restate(job, fact, output, STALE));
    }
    return ogi_facts_status(job->facts);
}

static og_status note_input_symbols(struct mending *job, og_graph *graph)
{
    FOR_EACH (og_type, input, graph->declarations[OG_INPUT].first) {
        for (int64_t axis = 0; axis < og_type_rank(input); axis++) {
            const char *symbol = og_type_dim_symbol(input, (size_t)axis);
            if (symbol && !ogi_map_put_text(&job->input_symbols, symbol))
                return OG_ERROR_MEMORY;
        }
    }
    return OG_OK;
}

static og_status find_inner_declaration(og_graph *graph, void *found)
{
    *(bool *)found |= og_graph_owner(graph) || og_graph_declaration_count(graph, OG_VALUE_INFO);
    return OG_OK;
}

static og_status mend_stale(struct mending *job, og_model *model)
{
    bool has_inner = false, has_outputs = job->flags & (OG_MEND_OUTPUTS | OG_MEND_WRONG_OUTPUTS);
    if (job->flags & OG_MEND_INNER)
        TRY(ogi_walk_model(model, find_inner_declaration, &has_inner));
    if (!has_inner && !has_outputs)
        return OG_OK;
    TRY(note_input_symbols(job, og_model_graph(model)));
    TRY(infer(job, model, OG_INFER_REFRESH));
    TRY(has_inner ? mend_inner_values(job, model) : OG_OK);
    TRY(has_outputs ? mend_outputs(job, og_model_graph(model)) : OG_OK);
    if (!job->has_unproven)
        return OG_OK;
    /* Behind an unknown operator, declarations can only be held against each other. */
    TRY(infer(job, model, 0));
    return mend_inner_values(job, model);
}

/* What the checker would miss in an input or output of the model; NULL if nothing. */
static const char *missing_part(const og_type *type)
{
    og_type_kind kind = og_type_get_kind(type);
    bool is_tensor = kind == OG_TYPE_TENSOR || kind == OG_TYPE_SPARSE_TENSOR;
    if (kind == OG_TYPE_UNKNOWN || (is_tensor && !og_type_dtype(type)))
        return "type";
    return is_tensor && og_type_rank(type) < 0 ? "rank" : NULL;
}

OGI_PRINTF(4, 5)
static void warn(og_note_fn note, void *context, const char *subject, const char *format, ...)
{
    char message[OGI_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    ogi_format_message(message, format, arguments);
    va_end(arguments);
    note(context, &(og_note){.kind = OG_NOTE_WARNING, .subject = subject, .message = message});
}

static og_status type_new_outputs(struct mending *job, og_model *model, og_note_fn note,
                                  void *context)
{
    og_graph *graph = og_model_graph(model);
    bool has_inferred = false;
    FOR_EACH (og_type, output, graph->declarations[OG_OUTPUT].first) {
        if (output->mention.element.origin.source || !missing_part(output))
            continue;
        TRY(has_inferred ? OG_OK : infer(job, model, 0));
        has_inferred = true;
        const char *value = og_type_name(output);
        const struct ogi_fact *fact = ogi_facts_get(job->facts, graph, value);
        /* A type that the caller gave is not ours to overrule. */
        if (ogi_fact_is_typed(fact) && ogi_fact_refine(job->facts, fact, output))
            TRY(ogi_fact_write_interface(job->facts, fact, output));
        TRY(ogi_facts_status(job->facts));
        if (note && missing_part(output))
            warn(note, context, value,
                 "the %s of output '%s' is unknown, and ONNX's checker asks for it",
                 missing_part(output), value);
    }
    return OG_OK;
}

static og_status mend_model(struct mending *job, og_model *model, og_note_fn note, void *context)
{
    if (job->flags &
        ~(uint32_t)(OG_MEND_INNER | OG_MEND_OUTPUTS | OG_MEND_NEW_OUTPUTS | OG_MEND_WRONG_OUTPUTS))
        return ogi_fail(OG_ERROR_ARGUMENT, "og_model_mend_declarations: unknown flags");
    TRY(mend_stale(job, model));
    return job->flags & OG_MEND_NEW_OUTPUTS ? type_new_outputs(job, model, note, context) : OG_OK;
}

og_status og_model_mend_declarations(og_model *model, uint32_t flags, og_note_fn note,
                                     void *context)
{
    struct mending job = {.flags = flags};
    og_status status = OGI_EDIT(model, mend_model(&job, model, note, context));
    ogi_facts_free(job.facts);
    ogi_map_free(&job.input_symbols);
    ogi_map_free(&job.suspects);
    return status;
}
