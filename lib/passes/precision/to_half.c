/* Carries out a plan: a value that is wanted in both precisions gets a twin. */
#include "passes/precision/half_plan.h"

#include "passes/convert/conversion.h"
#include "passes/precision/keep_lists.h"
#include "passes/precision/masks.h"

#include <stdio.h>

enum {
    FIRST_OPSET = 6, /* before it, Cast named its type in text */
    FIRST_BFLOAT16_OPSET = 13
};

typedef struct ogi_planned_value planned_value;

struct edit {
    struct ogi_run *run;
    og_dtype half;
    size_t constants, casts, masks;
};

static const char *suffix_of(const struct edit *edit, enum ogi_precision precision)
{
    return precision == OGI_HALF ? og_dtype_name(edit->half) : "float32";
}

static enum ogi_precision other_than(enum ogi_precision precision)
{
    return precision == OGI_HALF ? OGI_SINGLE : OGI_HALF;
}

static void declare_half(const struct edit *edit, og_graph *graph, const char *name)
{
    for (og_role role = OG_INPUT; role <= OG_VALUE_INFO; role++) {
        og_type *type = og_graph_get_declaration(graph, role, name);
        if (og_type_dtype(type) == OG_FLOAT)
            og_type_set_dtype(type, edit->half);
    }
}

static og_status narrow(const struct edit *edit, const planned_value *value, og_tensor *tensor)
{
    if (ogi_is_clamped(value->magnitude.extent, edit->half))
        ogi_note(edit->run, OG_NOTE_WARNING, value->name, "%g does not fit in %s, and is clamped",
                 (double)value->magnitude.extent.largest, og_dtype_name(edit->half));
    return ogi_tensor_to_half(tensor, edit->half);
}

static og_status make_source_half(const struct edit *edit, const planned_value *value)
{
    og_node *node = value->producer;
    /* An input may have a default. */
    og_tensor *data =
        value->constant ? value->constant : og_graph_get_initializer(value->graph, value->name);
    if (data)
        return narrow(edit, value, data);
    if (og_node_is(node, "Cast"))
        return og_node_set_int(node, "to", edit->half);
    if (!og_node_is(node, "ConstantOfShape"))
        return OG_OK;
    og_tensor *fill = og_attr_tensor(og_node_get_attr(node, "value"), 0);
    if (fill)
        return narrow(edit, value, fill);
    fill = og_attr_tensor(og_node_add_attr(node, "value", OG_ATTR_TENSOR), 0);
    if (!fill)
        return ogi_last_failure();
    return og_tensor_set(fill, edit->half, (int64_t[]){1}, 1, &(uint16_t){0}, sizeof(uint16_t));
}

/* Right behind `leader`, or with NULL at the start. */
static void place_behind(og_graph *graph, og_node *node, og_node *leader)
{
    og_node *before = leader ? leader : og_graph_get_nth_node(graph, NULL, 0);
    if (before != node)
        og_graph_place_node(graph, node, before);
    if (leader)
        og_graph_place_node(graph, leader, node);
}

static og_status add_constant_twin(const struct edit *edit, planned_value *value, const char *hint)
{
    enum ogi_precision twin = other_than(value->made);
    og_tensor *copy = og_graph_copy_initializer(value->graph, hint, value->constant);
    if (!copy)
        return ogi_last_failure();
    value->names[twin] = og_tensor_name(copy);
    return twin == OGI_HALF ? narrow(edit, value, copy) : OG_OK;
}

static void rename_at_source(const planned_value *value, const char *name)
{
    for (size_t port = 0; port < og_node_output_count(value->producer); port++)
        if (strcmp(og_node_output(value->producer, port), value->name) == 0)
            og_node_set_output(value->producer, port, name);
    if (!value->producer)
        og_tensor_set_name(og_graph_get_initializer(value->graph, value->name), name);
}

static og_status add_cast_twin(const struct edit *edit, planned_value *value, const char *hint)
{
    enum ogi_precision twin = other_than(value->made);
    const char *name = og_graph_new_value_name(value->graph, hint);
    char *label = name ? ogi_format("%s_to_%s", value->name, suffix_of(edit, twin)) : NULL;
    if (!label)
        return ogi_last_failure();
    value->names[other_than(value->named)] = name;
    if (value->named == twin)
        rename_at_source(value, name);
    og_node *cast = og_graph_add_node(value->graph, label, "Cast");
    free(label);
    if (!cast)
        return ogi_last_failure();
    og_node_add_input(cast, value->names[value->made]);
    og_node_add_output(cast, value->names[twin]);
    place_behind(value->graph, cast, value->producer);
    return og_node_set_int(cast, "to", twin == OGI_HALF ? edit->half : OG_FLOAT);
}

static og_status convert_value(struct edit *edit, planned_value *value)
{
    if (value->constant && value->named != OGI_EITHER)
        value->made = value->named;
    if (value->made == OGI_EITHER)
        value->made = value->wanted[OGI_HALF] && !value->wanted[OGI_SINGLE] ? OGI_HALF : OGI_SINGLE;
    if (value->named == OGI_EITHER)
        value->named = value->made;
    value->names[value->named] = value->name;

    if (value->wanted[other_than(value->made)]) {
        char *hint = ogi_format("%s_%s", value->name, suffix_of(edit, other_than(value->named)));
        if (!hint)
            return OG_ERROR_MEMORY;
        og_status status = (value->constant ? add_constant_twin : add_cast_twin)(edit, value, hint);
        free(hint);
        TRY(status);
        edit->casts += !value->constant;
    }
    edit->constants += value->constant && value->names[OGI_HALF];
    if (value->named == OGI_HALF)
        declare_half(edit, value->graph, value->name);
    return value->made == OGI_HALF ? make_source_half(edit, value) : OG_OK;
}

static void rewire(const struct edit *edit, const struct ogi_planned_read *read)
{
    const planned_value *value = read->value;
    enum ogi_precision precision = read->precision == OGI_EITHER ? value->made : read->precision;
    if (precision != value->named)
        og_node_set_input(read->node, read->port, value->names[precision]);
    /* A subgraph may declare the outer values that it uses. */
    if (value->named == OGI_HALF && og_node_graph(read->node) != value->graph)
        declare_half(edit, og_node_graph(read->node), value->name);
}

static void point_calls_at_copies(const struct ogi_half_plan *plan)
{
    for (size_t index = 0; index < plan->calls.count; index++)
        og_node_set_op_type(plan->calls.items[index].node,
                            og_graph_name(plan->calls.items[index].function->copy));
}

/* Where no call is left for a function, its first copy takes over the name. */
static void replace_functions(og_model *model, const struct ogi_half_plan *plan)
{
    point_calls_at_copies(plan);
    og_model_prune_functions(model);
    for (size_t index = 0; index < plan->functions.count; index++) {
        const struct ogi_planned_function *function = plan->functions.items[index];
        const char *name = og_graph_name(function->original);
        if (!og_model_get_function(model, og_function_domain(function->copy), name,
                                   og_function_overload(function->copy)))
            og_graph_set_name(function->copy, name);
    }
    point_calls_at_copies(plan);
}

/* The copies were made callers first, but onnx.reference knows only the functions before one. */
static og_status put_callees_first(og_model *model, const struct ogi_half_plan *plan)
{
    og_status status = OG_OK;
    for (size_t index = 0; status == OG_OK && index < plan->functions.count; index++) {
        og_graph *copy = plan->functions.items[index]->copy;
        og_model *elsewhere = og_model_new(0);
        const og_graph *parked = elsewhere ? og_model_copy_function(elsewhere, copy) : NULL;
        status = parked ? og_model_remove_function(model, copy) : ogi_last_failure();
        if (status == OG_OK && !og_model_copy_function(model, parked))
            status = ogi_last_failure();
        og_model_free(elsewhere);
    }
    return status;
}

/* A body that only called other functions may now hold a Cast, and so may the main graph. */
static void import_default_domain(og_model *model, const struct ogi_half_plan *plan)
{
    for (size_t index = 0; index < plan->functions.count && !og_model_opset(model, NULL); index++)
        og_model_set_opset(model, NULL, og_graph_opset(plan->functions.items[index]->copy, NULL));
    for (size_t index = 0; index < plan->functions.count; index++) {
        og_graph *copy = plan->functions.items[index]->copy;
        int64_t own = og_graph_opset(copy, NULL);
        og_function_set_opset(copy, NULL, own ? own : og_model_opset(model, NULL));
    }
}

static og_status carry_out(struct edit *edit, const struct ogi_half_plan *plan)
{
    for (size_t index = 0; index < plan->values.count; index++)
        if (plan->values.items[index]->dtype == OG_FLOAT)
            TRY(convert_value(edit, plan->values.items[index]));
    for (size_t index = 0; index < plan->reads.count; index++)
        rewire(edit, &plan->reads.items[index]);
    import_default_domain(edit->run->model, plan);
    if (plan->functions.count > 0)
        replace_functions(edit->run->model, plan);
    ogi_rewrite_check(edit->run, put_callees_first(edit->run->model, plan));
    return OG_OK;
}

static void tell_what_is_kept(struct ogi_run *run, const struct ogi_half_plan *plan)
{
    size_t counts[OGI_HAZARDS] = {0};
    const og_node *first[OGI_HAZARDS] = {0};
    for (size_t index = 0; index < plan->kept.count; index++) {
        const struct ogi_fragile_node *kept = &plan->kept.items[index];
        enum ogi_hazard hazard = kept->verdict.hazard;
        if (counts[hazard]++ == 0)
            first[hazard] = kept->node;
        if (kept->verdict.misfit)
            ogi_note(run, OG_NOTE_REMARK, og_node_label(kept->node),
                     "stays in float32 with the constant '%s', which does not fit",
                     kept->verdict.misfit);
        ogi_decline(run, kept->node, "stays in float32 for %s", ogi_hazard_text(hazard));
    }
    for (enum ogi_hazard hazard = 0; hazard < OGI_HAZARDS; hazard++)
        if (counts[hazard])
            ogi_note(run, OG_NOTE_REMARK, "", "nodes kept in float32 for %s: %zu, from '%s' on",
                     ogi_hazard_text(hazard), counts[hazard], og_node_label(first[hazard]));
}

/* Begins the rewrite. */
static og_status make_plan(struct edit *edit, struct ogi_half_plan *plan)
{
    struct ogi_run *run = edit->run;
    *plan = (struct ogi_half_plan){.dtype = edit->half,
                                   .converts_all = ogi_option_flag(run, "convert-all")};
    edit->masks = 0;
    TRY(ogi_rewrite_begin_in(run, og_model_graph(run->model), ""));
    for (size_t index = 0; index < og_model_function_count(run->model); index++)
        ogi_rewrite_check(run, og_graph_sort(og_model_function(run->model, index)));
    if (ogi_rewrite_is_sound(run) && !plan->converts_all)
        ogi_rewrite_check(run, ogi_soften_masks(run, &edit->masks));
    if (ogi_rewrite_is_sound(run))
        ogi_rewrite_check(run, ogi_half_plan(plan, run));
    return OG_OK;
}

static bool has_work(const struct ogi_half_plan *plan)
{
    return plan->converted_nodes + plan->converted_ends > 0;
}

static og_status convert(struct ogi_run *run, og_dtype half)
{
    struct edit edit = {.run = run, .half = half};
    struct ogi_half_plan plan;
    TRY(make_plan(&edit, &plan));
    if (ogi_rewrite_is_sound(run))
        tell_what_is_kept(run, &plan);
    if (ogi_rewrite_is_sound(run) && has_work(&plan))
        ogi_rewrite_check(run, carry_out(&edit, &plan));
    ogi_half_plan_free(&plan);
    if (ogi_rewrite_is_sound(run) && !has_work(&plan))
        return ogi_rewrite_abandon(run);
    if (edit.masks && ogi_rewrite_is_sound(run))
        ogi_note(run, OG_NOTE_REMARK, "",
                 "masks limited to %d, so that they stay finite with the scores: %zu",
                 OGI_MASK_VALUE, edit.masks);
    char remark[96] = "";
    if (plan.untyped_nodes > 0)
        (void)snprintf(remark, sizeof remark, ", nodes left for an unknown type: %zu",
                       plan.untyped_nodes);
    return ogi_rewrite_commit(run,
                              "nodes converted: %zu, constants converted: %zu, casts added: %zu%s",
                              plan.converted_nodes, edit.constants, edit.casts, remark);
}

static og_status to_float16(struct ogi_run *run)
{
    int64_t opset = og_model_opset(run->model, NULL);
    if (opset > 0 && opset < FIRST_OPSET)
        return ogi_fail(OG_ERROR_UNSUPPORTED,
                        "float16 conversion needs opset %d or later: raise it first", FIRST_OPSET);
    return convert(run, OG_FLOAT16);
}

/* Operators took up bfloat16 at different versions, so a trial tells how far the opset must rise.
 */
static og_status to_bfloat16(struct ogi_run *run)
{
    struct ogi_half_plan trial;
    TRY(make_plan(&(struct edit){.run = run, .half = OG_BFLOAT16}, &trial));
    ogi_half_plan_free(&trial);
    TRY(ogi_rewrite_abandon(run));
    int64_t opset = trial.helpful_opset;
    if ((opset || has_work(&trial)) && opset < FIRST_BFLOAT16_OPSET)
        opset = FIRST_BFLOAT16_OPSET;
    if (opset > og_model_opset(run->model, NULL))
        TRY(ogi_raise_opset(run, opset));
    return convert(run, OG_BFLOAT16);
}

static const struct ogi_option options[] = {
    OGI_KEEP_OPTIONS,
    {"convert-io", OG_OPTION_VALUES, "Convert inputs and outputs too: these, or all"},
    {"convert-all", OG_OPTION_FLAG, "Convert fragile nodes too, and clamp constants"},
    {0},
};

const struct og_pass ogi_pass_to_float16 = {
    .name = "to-float16",
    .summary = "Compute in float16, but for the interface, what is fragile, and what is to be kept",
    .flags = OG_PASS_CHANGES_RESULTS,
    .group = "precision",
    .options = options,
    .visit_model = to_float16,
    .once = true,
};

const struct og_pass ogi_pass_to_bfloat16 = {
    .name = "to-bfloat16",
    .summary = "Compute in bfloat16 likewise, with the opset raised as far as that needs",
    .flags = OG_PASS_CHANGES_RESULTS,
    .group = "precision",
    .options = options,
    .visit_model = to_bfloat16,
    .once = true,
};
