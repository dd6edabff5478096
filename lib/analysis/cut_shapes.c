#include "analysis/cut_shapes.h"

#include "edit/reach.h"
#include "ir/constant.h"
#include "ir/graph.h"
#include "ir/node.h"
#include "ops/facts.h"
#include "ops/polynomial.h"
#include "schema/traits.h"

enum {
    HEAVY = 1, /* its elements are computed from a weight */
    NEEDED = 2,
    MOST_STEPS = 256 /* for one shape */
};

struct shedding {
    og_graph *part;
    const og_graph *source;
    struct ogi_map states;
    VECTOR(const struct ogi_value *) pending;
    VECTOR(og_node *) glancers; /* needed nodes that glance at a heavy value */
    struct ogi_facts *facts;
    bool has_changed;
    /* For the node that is being answered. */
    og_node *node;
    uint32_t ancestor_mark;
    size_t steps;
};

struct ogi_value *ogi_glanced_value(const og_node *node)
{
    if (og_node_is(node, "CastLike") &&
        ogi_node_value(node, OG_BEFORE, 0) != ogi_node_value(node, OG_BEFORE, 1))
        return ogi_node_value(node, OG_BEFORE, 1);
    return ogi_node_has_trait(node, OGI_IGNORES_DATA) ? ogi_node_value(node, OG_BEFORE, 0) : NULL;
}

/* Computing a size */

static og_status cannot_tell(void)
{
    return ogi_fail(OG_ERROR_UNSUPPORTED, "the inputs do not tell this size");
}

static og_status build_step(struct shedding *job, const char *op, const og_operand *operands,
                            size_t count, const char **result)
{
    if (job->steps++ == MOST_STEPS)
        return cannot_tell();
    og_build_options options = {.size = sizeof options, .before = job->node};
    *result = og_graph_build(job->part, op, operands, count, &options);
    return *result ? OG_OK : ogi_last_failure();
}

static og_status build_pair(struct shedding *job, const char *op, const char *a, const char *b,
                            const char **result)
{
    return build_step(job, op, (og_operand[]){{.value = a}, {.value = b}}, 2, result);
}

static og_status build_number(struct shedding *job, int64_t number, const char **result)
{
    static const int64_t one = 1;
    const og_tensor *tensor =
        og_graph_add_initializer(job->part, "size", OG_INT64, &one, 1, &number, sizeof number);
    *result = og_tensor_name(tensor);
    return tensor ? OG_OK : ogi_last_failure();
}

/*
 * An input with an axis that differs from `dim` by a number. Values at the cut come first. Of the
 * model's inputs only those serve that the size came from, as exporters reuse symbols carelessly.
 */
static const char *find_axis(struct shedding *job, ogi_dim dim, int64_t *axis, int64_t *excess)
{
    for (int is_inner = 1; is_inner >= 0; is_inner--) {
        FOR_EACH (og_type, input, job->part->declarations[OG_INPUT].first) {
            const char *name = og_type_name(input);
            const struct ogi_value *value = input->mention.value;
            if (is_inner ? !ogi_value_producer(ogi_value_find(job->source, name))
                         : !value || value->mark != job->ancestor_mark)
                continue;
            const struct ogi_fact *fact = ogi_facts_get(job->facts, job->part, name);
            for (*axis = 0; *axis < fact->rank; ++*axis)
                if (fact->dims[*axis].terms == dim.terms &&
                    !__builtin_sub_overflow(dim.number, fact->dims[*axis].number, excess))
                    return name;
        }
    }
    return NULL;
}

static og_status build_size(struct shedding *job, ogi_dim dim, const char **result);

static og_status build_compound(struct shedding *job, const struct ogi_atom *atom,
                                const char **result)
{
    const char *left, *right, *other;
    if (atom->kind == OGI_ATOM_SYMBOL || job->steps++ >= MOST_STEPS)
        return cannot_tell();
    TRY(build_size(job, atom->left, &left));
    TRY(build_size(job, atom->right, &right));
    if (atom->kind == OGI_ATOM_FLOOR) {
        /* Div rounds toward zero. */
        if (ogi_dim_lowest(atom->left) < 0 || ogi_dim_lowest(atom->right) < 0) {
            TRY(build_pair(job, "Mod", left, right, &other));
            TRY(build_pair(job, "Sub", left, other, &left));
        }
        return build_pair(job, "Div", left, right, result);
    }
    if (atom->kind == OGI_ATOM_MIN) {
        TRY(build_pair(job, "Less", right, left, &other));
    } else {
        TRY(build_number(job, 1, &other));
        TRY(build_pair(job, "Equal", left, other, &other));
    }
    return build_step(job, "Where",
                      (og_operand[]){{.value = other}, {.value = right}, {.value = left}}, 3,
                      result);
}

/* `*result` may be NULL, and is then `more`. */
static og_status join_sizes(struct shedding *job, const char *op, const char *more,
                            const char **result)
{
    if (*result)
        return build_pair(job, op, *result, more, result);
    *result = more;
    return OG_OK;
}

static og_status build_term(struct shedding *job, const struct ogi_term *term, const char **result)
{
    *result = NULL;
    if (term->coefficient != 1)
        TRY(build_number(job, term->coefficient, result));
    for (int i = 0; i < OGI_MAX_DEGREE && term->factors[i]; i++) {
        struct ogi_polynomial alone = {.count = 1, .items = {{1, {term->factors[i]}}}};
        const char *factor;
        TRY(build_size(job, ogi_polynomial_finish(ogi_facts_algebra(job->facts), &alone), &factor));
        TRY(join_sizes(job, "Mul", factor, result));
    }
    return OG_OK;
}

/* As a tensor of one element and one axis. */
static og_status build_size(struct shedding *job, ogi_dim dim, const char **result)
{
    if (ogi_dim_is_number(dim))
        return build_number(job, dim.number, result);
    if (!ogi_dim_is_known(dim))
        return cannot_tell();
    int64_t axis, excess;
    const char *input = find_axis(job, dim, &axis, &excess), *more;
    *result = NULL;
    if (input) {
        TRY(build_step(job, "Shape", &(og_operand){.value = input}, 1, result));
        TRY(build_number(job, axis, &more));
        TRY(build_pair(job, "Gather", *result, more, result));
    } else if (ogi_dim_atom(dim)) {
        TRY(build_compound(job, ogi_dim_atom(dim), result));
    }
    for (int i = 0; !input && !ogi_dim_atom(dim) && i < dim.terms->count; i++) {
        TRY(build_term(job, &dim.terms->items[i], &more));
        TRY(join_sizes(job, "Add", more, result));
    }
    excess = input ? excess : dim.number;
    if (excess == 0)
        return OG_OK;
    TRY(build_number(job, excess, &more));
    return join_sizes(job, "Add", more, result);
}

/* Answering one node */

static og_status replace_glancer(struct shedding *job, const char *op, const og_operand *operands,
                                 size_t count)
{
    const char *output = og_node_output(job->node, 0);
    og_build_options options = {.size = sizeof options,
                                .before = (og_node *)job->node->element.next,
                                .output_count = 1,
                                .outputs = &output};
    TRY(og_graph_remove_node(job->part, job->node));
    return og_graph_build(job->part, op, operands, count, &options) ? OG_OK : ogi_last_failure();
}

static og_status answer_with_sizes(struct shedding *job)
{
    const struct ogi_fact *fact = ogi_facts_output(job->facts, job->node, 0);
    og_operand sizes[OGI_MAX_FOLLOWED] = {0};
    size_t count;
    const ogi_dim *dims = ogi_fact_elements(job->facts, fact, &count);
    if (!dims || count == 0)
        return cannot_tell();
    for (size_t i = 0; i < count; i++)
        TRY(build_size(job, dims[i], &sizes[i].value));
    return replace_glancer(job, fact->rank ? "Concat[axis=0]" : "Squeeze", sizes, count);
}

static og_status answer_with_type(struct shedding *job)
{
    og_dtype dtype = ogi_facts_input(job->facts, job->node, 1)->dtype;
    if (!dtype)
        return cannot_tell();
    og_node *cast = og_graph_add_node(job->part, og_node_name(job->node), "Cast");
    TRY(cast ? og_node_add_input(cast, og_node_input(job->node, 0)) : ogi_last_failure());
    TRY(og_node_set_int(cast, "to", dtype));
    FOR_EACH (og_attr, attr, job->node->attrs)
        TRY(og_node_copy_attr(cast, og_attr_name(attr), attr) ? OG_OK : ogi_last_failure());
    return og_graph_replace_node(job->part, job->node, cast);
}

static og_status try_to_answer(struct shedding *job, og_node *node, bool *is_answered)
{
    og_model *model = job->part->model;
    if (!job->facts)
        TRY(ogi_facts_infer(model, OG_INFER_LENIENT, &job->facts));
    struct ogi_reach ancestors = {.mark = ogi_new_mark(model)};
    og_status status = ogi_reach_from(&ancestors, ogi_glanced_value(node));
    free((void *)ancestors.values.items);
    TRY(status);
    job->node = node;
    job->ancestor_mark = ancestors.mark;
    job->steps = 0;
    size_t mark = ogi_edit_begin(model);
    status = ogi_edit_end(
        model, mark, og_node_is(node, "CastLike") ? answer_with_type(job) : answer_with_sizes(job));
    *is_answered = status == OG_OK;
    job->has_changed |= *is_answered;
    /* An old opset may lack an operator for the arithmetic. The weight then stays. */
    return status == OG_ERROR_MEMORY ? status : ogi_facts_status(job->facts);
}

/* Finding the nodes */

static bool has_state(const struct shedding *job, const struct ogi_value *value, uint64_t state)
{
    const union ogi_word *word = ogi_map_find(&job->states, (const void *)&value, sizeof(void *));
    return word && word->number & state;
}

static og_status give_state(struct shedding *job, const struct ogi_value *value, uint64_t state)
{
    if (!value || has_state(job, value, state))
        return OG_OK;
    union ogi_word *word = ogi_map_put(&job->states, (const void *)&value, sizeof(void *));
    if (!word)
        return OG_ERROR_MEMORY;
    word->number |= state;
    return VECTOR_PUSH(job->pending, value);
}

static og_status note_if_weight(struct shedding *job, const struct ogi_value *value)
{
    og_tensor *tensor;
    TRY(ogi_value_tensor(value, &tensor));
    return og_tensor_size(tensor) >= OGI_LEAST_WEIGHT ? give_state(job, value, HEAVY) : OG_OK;
}

static og_status find_heavy_values(struct shedding *job)
{
    FOR_EACH (struct ogi_mention, tensor, job->part->initializers.first)
        TRY(note_if_weight(job, tensor->value));
    FOR_EACH (og_node, node, job->part->nodes.first)
        if (og_node_is(node, "Constant"))
            TRY(note_if_weight(job, ogi_node_value(node, OG_AFTER, 0)));
    while (job->pending.count) {
        const struct ogi_value *value = job->pending.items[--job->pending.count];
        for (const struct ogi_port *port = value->readers; port; port = port->next)
            for (size_t i = 0;
                 ogi_glanced_value(port->node) != value && i < port->node->port_count[OG_AFTER];
                 i++)
                TRY(give_state(job, ogi_node_value(port->node, OG_AFTER, i), HEAVY));
    }
    return OG_OK;
}

static og_status follow_needs(struct shedding *job)
{
    while (job->pending.count) {
        og_node *node = ogi_value_producer(job->pending.items[--job->pending.count]);
        struct ogi_needs needs = {0};
        for (struct ogi_value *need; node && (need = ogi_next_need(node, &needs));)
            TRY(need == ogi_glanced_value(node) && has_state(job, need, HEAVY)
                    ? VECTOR_PUSH(job->glancers, node)
                    : give_state(job, need, NEEDED));
    }
    return OG_OK;
}

static og_status answer_glancers(struct shedding *job)
{
    TRY(find_heavy_values(job));
    FOR_EACH (struct ogi_mention, output, job->part->declarations[OG_OUTPUT].first)
        TRY(give_state(job, output->value, NEEDED));
    TRY(follow_needs(job));
    for (size_t i = 0; i < job->glancers.count; i++) {
        og_node *node = job->glancers.items[i];
        const struct ogi_value *value = ogi_glanced_value(node);
        bool is_answered = false;
        if (!og_node_is_removed(node) && !has_state(job, value, NEEDED))
            TRY(try_to_answer(job, node, &is_answered));
        TRY(is_answered ? OG_OK : give_state(job, value, NEEDED));
        TRY(follow_needs(job));
    }
    return OG_OK;
}

static og_status drop_what_is_unused(og_graph *part, const char *const *given, size_t given_count)
{
    TRY(og_graph_prune(part, 0));
    uint32_t is_given = ogi_new_mark(part->model);
    for (size_t i = 0; given && i < given_count; i++)
        if (ogi_value_find(part, given[i]))
            ogi_value_find(part, given[i])->mark = is_given;
    for (size_t i = og_graph_declaration_count(part, OG_INPUT); i-- > 0;) {
        og_type *input = og_graph_declaration(part, OG_INPUT, i);
        const struct ogi_value *value = input->mention.value;
        if (value && value->mark != is_given &&
            !(ogi_value_flags(value) & (OG_VALUE_READ | OG_VALUE_OUTPUT | OG_VALUE_ANNOTATED)))
            TRY(og_graph_remove_declaration(part, input));
    }
    TRY(og_graph_prune(part, 0));
    return og_model_prune_functions(part->model);
}

og_status ogi_shed_weights(og_graph *part, const og_graph *source, const char *const *given,
                           size_t given_count)
{
    bool has_glancer = false;
    FOR_EACH (og_node, node, part->nodes.first)
        has_glancer = has_glancer || ogi_glanced_value(node);
    struct shedding job = {.part = part, .source = source};
    og_status status = has_glancer ? answer_glancers(&job) : OG_OK;
    ogi_facts_free(job.facts);
    ogi_map_free(&job.states);
    free((void *)job.pending.items);
    free((void *)job.glancers.items);
    return status == OG_OK && job.has_changed ? drop_what_is_unused(part, given, given_count)
                                              : status;
}
