/* Recognizing attention: the way from the product of queries and keys to that with the values. */
#include "passes/fuse/attention.h"

#include "ir/dtype.h"
#include "rewrite/rule.h"

#include <math.h>

/* Filling scores with anything higher is no mask: it leaves them some weight. */
static const double highest_fill = -1e4;
/* A scale that follows the fill shrinks the scores too. */
static const double highest_scaled_fill = -100;

/* The nodes between the product and the Softmax, the last first, and where each takes the scores.
 */
struct path {
    size_t count;
    struct link {
        og_node *node;
        size_t port;
    } links[OGI_MOST_SCORE_STEPS - 1]; /* a Gemm is a step too */
    const og_node *obstacle;           /* the first node that was in the way */
};

static bool decline(struct ogi_run *run, const struct ogi_attention *block, const char *format, ...)
    OGI_PRINTF(3, 4);

static bool decline(struct ogi_run *run, const struct ogi_attention *block, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ogi_decline_with(run, block->softmax, format, arguments);
    va_end(arguments);
    return false;
}

og_node *const *ogi_readers_of(struct ogi_run *run, og_graph *graph, const char *value)
{
    static og_node *const none[] = {NULL};
    size_t count = 0;
    og_node **readers = value ? og_graph_get_next_nodes(graph, value, &count) : NULL;
    og_node *const *copy =
        (og_node *const *)(readers ? ogi_arena_copy(&run->scratch, (void *)readers,
                                                    (count + 1) * sizeof(og_node *))
                                   : NULL);
    og_free((void *)readers);
    if (value && !copy && run->lapse == OG_OK)
        run->lapse = ogi_last_failure();
    return copy ? copy : none;
}

/* Whether a Sub takes each row's maximum off the row, which changes no Softmax. */
static bool lowers_rows(struct ogi_run *run, const og_node *node)
{
    return og_node_is(node, "Sub") &&
           ogi_match_at(run, node, "Sub(x:_, ReduceMax![axes is [-1], keepdims is 1](@x, ...))");
}

const og_node *ogi_other_reader(struct ogi_run *run, const struct ogi_inner_value *inner,
                                const og_node *limit)
{
    og_node *const *reader = ogi_readers_of(run, og_node_graph(inner->reader), inner->value);
    for (; *reader; reader++) {
        /* The guard reads the weights twice, and a Sub of their maximum the scores. */
        bool is_own = *reader == inner->reader ||
                      (ogi_sole_reader(*reader, NULL) == inner->reader &&
                       (og_node_is(*reader, "IsNaN") ? og_node_is(inner->reader, "Where")
                                                     : lowers_rows(run, inner->reader)));
        if (!is_own && !og_node_is(*reader, "Shape") &&
            (!limit || !ogi_stands_before(limit, *reader)))
            return *reader;
    }
    return NULL;
}

static bool is_product(const og_node *node)
{
    return ogi_node_is_one_of(node, OP_TYPES("MatMul", "Einsum")) &&
           og_node_input_count(node) == 2 && ogi_has_input(node, 0) && ogi_has_input(node, 1);
}

static bool number_at(struct ogi_run *run, const og_node *node, size_t port, double *number)
{
    return ogi_known_number(run, og_node_graph(node), og_node_input(node, port), number);
}

static bool reads(const og_node *node, size_t port, const char *value)
{
    return ogi_has_input(node, port) && strcmp(og_node_input(node, port), value) == 0;
}

/* The ports through which a node may take the scores, as bits. */
static unsigned score_ports(struct ogi_run *run, const og_node *node)
{
    bool is_binary = og_node_input_count(node) == 2;
    if (ogi_node_is_one_of(node, OP_TYPES("Add", "Sum", "Mul", "Max")))
        return is_binary ? 3 : 0;
    if (ogi_node_is_one_of(node, OP_TYPES("Sub", "Div")))
        return is_binary;
    if (og_node_is(node, "Where"))
        return og_node_input_count(node) == 3 ? 6 : 0;
    return ogi_node_is_one_of(node, OP_TYPES("Cast", "Tanh")) || ogi_keeps_elements(run, node);
}

/* A bias may come from a product too. The scores are the operand that has the full shape. */
static og_node *find_product(struct ogi_run *run, og_node *node, struct path *path, int *budget)
{
    if (is_product(node) || (og_node_is(node, "Gemm") && og_node_get_float(node, "beta", 1) == 1 &&
                             ogi_has_input(node, 0) && ogi_has_input(node, 1)))
        return node;
    unsigned ports =
        path->count < COUNT_OF(path->links) && --*budget > 0 ? score_ports(run, node) : 0;
    if (!ports && !path->obstacle)
        path->obstacle = node;
    for (int is_full = 1; is_full >= 0; is_full--) {
        for (size_t port = 0; port < 3; port++) {
            og_node *producer = ports >> port & 1 ? ogi_producer(node, port, NULL) : NULL;
            if (!producer || is_full != ogi_fact_same_shape(ogi_facts_input(run->facts, node, port),
                                                            ogi_facts_output(run->facts, node, 0)))
                continue;
            path->links[path->count++] = (struct link){node, port};
            og_node *product = find_product(run, producer, path, budget);
            if (product)
                return product;
            path->count--;
        }
    }
    return NULL;
}

static void note_inner(struct ogi_attention *block, const char *value, const og_node *reader)
{
    block->inner[block->inner_count++] = (struct ogi_inner_value){value, reader};
}

/* Where the scores are on their way. */
struct progress {
    const struct ogi_fact *frame;
    og_dtype dtype;
    double capped_scale; /* 0, or the scale before a Tanh */
    bool is_lowered;     /* by each row's maximum */
    double fill;         /* the highest that a Where put in, as it is by now; 0 without one */
};

static bool add_step(struct ogi_run *run, struct ogi_attention *block,
                     const struct progress *progress, struct ogi_score_step step)
{
    if (step.value &&
        ogi_facts_get(run->facts, og_node_graph(block->softmax), step.value)->rank < 0)
        return decline(run, block, "the rank of the mask '%s' is not known", step.value);
    if (progress->dtype != block->dtype)
        return decline(run, block, "its mask has another type than its queries");
    step.frame = progress->frame;
    block->steps[block->step_count++] = step;
    return true;
}

static bool read_scaling(struct ogi_run *run, struct ogi_attention *block,
                         struct progress *progress, const struct link *link)
{
    const og_node *node = link->node;
    double factor = 1;
    const char *scaled = ogi_undo_scaling(run, node, &factor);
    if (scaled && reads(node, link->port, scaled)) {
        block->scale *= factor;
        progress->fill *= factor;
        if (progress->fill != 0 && progress->fill > highest_scaled_fill)
            return decline(run, block, "%s '%s' gives masked scores weight again",
                           og_node_op_type(node), og_node_label(node));
        return !block->step_count ||
               add_step(run, block, progress,
                        (struct ogi_score_step){OGI_MULTIPLIES, .number = factor});
    }
    const struct ogi_fact *other = ogi_facts_input(run->facts, node, 1 - link->port);
    if (block->step_count || block->factor.value || progress->capped_scale != 0 ||
        block->is_regrouped || progress->dtype != block->dtype ||
        !ogi_dim_is(ogi_dim_from_end(other, 1), 1))
        return decline(run, block, "%s '%s' scales the scores in a way that Attention cannot",
                       og_node_op_type(node), og_node_label(node));
    block->factor = (struct ogi_score_step){OGI_MULTIPLIES, og_node_input(node, 1 - link->port), 1,
                                            progress->frame};
    block->factor_divides = og_node_is(node, "Div");
    return true;
}

static bool read_link(struct ogi_run *run, struct ogi_attention *block, struct progress *progress,
                      const struct link *link)
{
    const og_node *node = link->node;
    const struct ogi_fact *output = ogi_facts_output(run->facts, node, 0);
    struct ogi_score_step step = {0};
    if (ogi_node_is_one_of(node, OP_TYPES("Mul", "Div")))
        return read_scaling(run, block, progress, link);
    if (lowers_rows(run, node)) {
        progress->is_lowered = true;
        return !block->is_regrouped ||
               decline(run, block, "Sub '%s' is not proven to take one number off each row",
                       og_node_label(node));
    }
    if (ogi_node_is_one_of(node, OP_TYPES("Add", "Sum", "Sub"))) {
        step.action = og_node_is(node, "Sub") ? OGI_SUBTRACTS : OGI_ADDS;
        step.value = og_node_input(node, 1 - link->port);
    } else if (og_node_is(node, "Where")) {
        step.action = link->port == 1 ? OGI_KEEPS_WHERE : OGI_FILLS_WHERE;
        step.value = og_node_input(node, 0);
        if (!number_at(run, node, 3 - link->port, &step.number) || !(step.number <= highest_fill))
            return decline(run, block, "Where '%s' does not fill with one number of -10000 or less",
                           og_node_label(node));
        progress->fill = progress->fill != 0 ? fmax(progress->fill, step.number) : step.number;
    } else if (og_node_is(node, "Max")) {
        step.action = OGI_RAISES_TO;
        if (!number_at(run, node, 1 - link->port, &step.number) ||
            !(step.number <= ogi_lowest_float(block->dtype)))
            return decline(run, block, "Max '%s' clips the scores", og_node_label(node));
        if (!block->step_count)
            return true;
    } else if (og_node_is(node, "Tanh")) {
        if (block->step_count || progress->capped_scale != 0 || progress->is_lowered)
            return decline(run, block, "Tanh '%s' caps scores that are more than scaled",
                           og_node_label(node));
        progress->capped_scale = block->scale;
        block->scale = 1;
        return true;
    } else {
        progress->dtype = output->dtype;
        if (!ogi_node_is_one_of(node, OP_TYPES("Cast", "CastLike", "Identity"))) {
            block->is_regrouped = true;
            progress->frame = output;
        }
        return output->rank >= 0 ||
               decline(run, block, "the rank of '%s' is not known", og_node_output(node, 0));
    }
    return add_step(run, block, progress, step);
}

static bool read_scores(struct ogi_run *run, struct ogi_attention *block, const struct path *path)
{
    struct progress progress = {.frame = ogi_facts_output(run->facts, block->product, 0)};
    block->dtype = progress.dtype = progress.frame->dtype;
    if (!ogi_dtype_is_float(block->dtype) || progress.frame->rank < 2)
        return decline(run, block, "the type or the rank of '%s' is not known",
                       og_node_output(block->product, 0));
    if (og_node_is(block->product, "Gemm")) {
        block->scale = og_node_get_float(block->product, "alpha", 1);
        const struct ogi_score_step step = {.action = OGI_ADDS,
                                            .value = og_node_input(block->product, 2)};
        if (ogi_has_input(block->product, 2) && !add_step(run, block, &progress, step))
            return false;
    }
    for (size_t i = path->count; i-- > 0;) {
        const struct link *link = &path->links[i];
        note_inner(block, og_node_input(link->node, link->port), link->node);
        if (!read_link(run, block, &progress, link))
            return false;
        if (!ogi_dtype_is_float(progress.dtype) ||
            (progress.dtype != block->dtype &&
             ogi_data_size(progress.dtype, 1) <= ogi_data_size(block->dtype, 1)))
            return decline(run, block, "Cast '%s' rounds the scores", og_node_label(link->node));
    }
    note_inner(block, og_node_input(block->softmax, 0), block->softmax);
    block->softmax_dtype = progress.dtype;
    if (progress.capped_scale != 0) {
        block->softcap = fabs(block->scale);
        block->scale *= progress.capped_scale;
    }
    return true;
}

/* Where(IsNaN(weights), 0, weights), or zeros wherever the last step filled the scores. */
static bool is_guard(struct ogi_run *run, const struct ogi_attention *block, const og_node *node,
                     const char *weights)
{
    size_t port = reads(node, 1, weights) ? 1 : 2;
    double zero;
    if (!og_node_is(node, "Where") || !reads(node, port, weights) ||
        !number_at(run, node, 3 - port, &zero) || zero != 0)
        return false;
    if (port == 2 && reads(ogi_producer(node, 0, "IsNaN"), 0, weights))
        return true;
    const struct ogi_score_step *last = &block->steps[block->step_count - !!block->step_count];
    return block->step_count && last->action == (port == 1 ? OGI_KEEPS_WHERE : OGI_FILLS_WHERE) &&
           !block->is_regrouped && reads(node, 0, last->value);
}

static bool swaps_last_axes(struct ogi_run *run, const og_node *node)
{
    struct ogi_ints perm;
    if (!og_node_is(node, "Transpose") || !ogi_get_perm(run, node, &perm) || perm.count < 2 ||
        perm.at[perm.count - 2] != (int64_t)perm.count - 1)
        return false;
    perm.count -= 2;
    return ogi_ints_count_up(&perm);
}

static bool passes_weights(struct ogi_run *run, const struct ogi_attention *block,
                           const og_node *node, const char *weights)
{
    og_dtype dtype = ogi_facts_output(run->facts, node, 0)->dtype;
    if (og_node_is(node, "Cast"))
        return dtype == block->dtype || dtype == block->softmax_dtype;
    return is_guard(run, block, node, weights) ||
           (reads(node, 0, weights) && ogi_keeps_elements(run, node));
}

/* Follow the weights to their product with the values. `*is_swapped`: as values^T * weights^T. */
static bool find_context(struct ogi_run *run, struct ogi_attention *block, const char *weights,
                         int *budget, bool *is_swapped)
{
    og_node *const *reader = ogi_readers_of(run, og_node_graph(block->softmax), weights);
    for (; *reader && --*budget > 0; reader++) {
        size_t count = block->inner_count;
        note_inner(block, weights, *reader);
        block->weights_end = block->inner_count;
        const char *output = og_node_output(*reader, 0);
        og_node *next = swaps_last_axes(run, *reader) ? ogi_sole_reader(*reader, "MatMul") : NULL;
        *is_swapped = is_product(next) && reads(next, 1, output);
        if (*is_swapped || (is_product(*reader) &&
                            (og_node_is(*reader, "Einsum") || reads(*reader, 0, weights)))) {
            block->context = *is_swapped ? next : *reader;
            return true;
        }
        if (passes_weights(run, block, *reader, weights) &&
            find_context(run, block, output, budget, is_swapped))
            return true;
        block->inner_count = count;
    }
    return false;
}

static void read_weights(struct ogi_run *run, struct ogi_attention *block)
{
    for (size_t i = block->first_weights; i < block->weights_end; i++) {
        const og_node *node = block->inner[i].reader;
        if (og_node_is(node, "Where")) {
            block->is_guarded = true;
            block->first_weights = i + 1;
            if (!ogi_producer(node, 0, "IsNaN"))
                block->steps[block->step_count - 1].number = -INFINITY;
        } else if (ogi_keeps_elements(run, node) &&
                   !ogi_node_is_one_of(node, OP_TYPES("Cast", "CastLike", "Identity"))) {
            block->is_regrouped = true;
        }
    }
}

/* The order of an operand of MatMul, or of its transpose. */
static bool order_matrices(const struct ogi_fact *fact, bool is_swapped, struct ogi_ints *perm)
{
    perm->count = fact->rank < 2 ? 0 : (size_t)fact->rank;
    for (size_t i = 0; i < perm->count; i++)
        perm->at[i] = (int64_t)(is_swapped && i + 2 >= perm->count ? 2 * perm->count - 3 - i : i);
    return perm->count;
}

/* The letters of an Einsum's two inputs and of its output, which all have one rank. */
struct equation {
    size_t rank;
    char terms[3][OGI_MAX_RANK + 1];
};

/* Put letters of our own, which count from the end, in the place of the term's '.'. */
static bool spell_ellipsis(char *term, int rank)
{
    char *dot = strchr(term, '.');
    if (!dot)
        return true;
    int count = rank - ((int)strlen(term) - 1);
    if (count < 0)
        return false;
    memmove(dot + count, dot + 1, strlen(dot + 1) + 1);
    for (int i = 0; i < count; i++)
        dot[i] = (char)(count - i);
    return true;
}

static bool read_equation(struct ogi_run *run, const og_node *node, struct equation *equation)
{
    *equation = (struct equation){0};
    size_t term = 0;
    for (const char *c = og_node_get_string(node, "equation", ""); *c && term < 3; c++) {
        size_t length = strlen(equation->terms[term]);
        c += strncmp(c, "...", 3) == 0 ? 2 : 0;
        if (length == OGI_MAX_RANK || strchr(equation->terms[term], *c))
            return false;
        if (*c == ',' || *c == '>')
            term++;
        else if (*c != ' ' && *c != '-')
            equation->terms[term][length] = *c;
    }
    for (size_t i = 0; i < COUNT_OF(equation->terms); i++)
        if (!spell_ellipsis(equation->terms[i], ogi_facts_output(run->facts, node, 0)->rank))
            return false;
    equation->rank = strlen(equation->terms[2]);
    return term == 2 && equation->rank >= 2 && strlen(equation->terms[0]) == equation->rank &&
           strlen(equation->terms[1]) == equation->rank;
}

/* The order that gives a term the leading letters of `scores`, then `row`, and then `column`. */
static bool order_letters(const char *term, const char *scores, char row, char column,
                          struct ogi_ints *perm)
{
    perm->count = strlen(term);
    for (size_t i = 0; i < perm->count; i++) {
        const char *at = strchr(term, i + 2 < perm->count   ? scores[i]
                                      : i + 1 < perm->count ? row
                                                            : column);
        if (!at)
            return false;
        perm->at[i] = at - term;
    }
    return true;
}

/* The first letter of a term that the scores lack, or one that no term has. */
static char feature_letter(const char *term, const char *scores)
{
    const char *letter = term + strspn(term, scores);
    return *(*letter ? letter : ",");
}

static bool read_first_product(struct ogi_run *run, struct ogi_attention *block)
{
    const og_node *node = block->product;
    struct ogi_stack *queries = &block->operands[OGI_QUERIES].given;
    struct ogi_stack *keys = &block->operands[OGI_KEYS].given;
    *queries = (struct ogi_stack){og_node_input(node, 0), .scale = 1};
    *keys = (struct ogi_stack){og_node_input(node, 1), .scale = 1};
    if (!og_node_is(node, "Einsum"))
        return order_matrices(ogi_facts_input(run->facts, node, 0),
                              og_node_get_int(node, "transA", 0), &queries->perm) &&
               order_matrices(ogi_facts_input(run->facts, node, 1),
                              !og_node_get_int(node, "transB", 0), &keys->perm);
    struct equation equation;
    if (!read_equation(run, node, &equation))
        return false;
    const char *scores = equation.terms[2];
    const char *tokens = scores + equation.rank - 2;
    size_t port = !strchr(equation.terms[0], tokens[0]);
    char feature = feature_letter(equation.terms[0], scores);
    queries->value = og_node_input(node, port);
    keys->value = og_node_input(node, 1 - port);
    return order_letters(equation.terms[port], scores, tokens[0], feature, &queries->perm) &&
           order_letters(equation.terms[1 - port], scores, tokens[1], feature, &keys->perm);
}

static bool read_second_product(struct ogi_run *run, struct ogi_attention *block, bool is_swapped)
{
    const og_node *node = block->context;
    size_t port = !is_swapped && reads(node, 0, block->inner[block->weights_end - 1].value);
    struct ogi_stack *values = &block->operands[OGI_VALUES].given;
    *values = (struct ogi_stack){og_node_input(node, port), .scale = 1};
    if (og_node_is(node, "MatMul"))
        return order_matrices(ogi_facts_input(run->facts, node, port), is_swapped, &values->perm) &&
               order_matrices(ogi_facts_output(run->facts, node, 0), is_swapped,
                              &block->context_perm);
    struct equation equation;
    if (!read_equation(run, node, &equation))
        return false;
    const char *scores = equation.terms[1 - port];
    const char *tokens = scores + equation.rank - 2;
    char feature = feature_letter(equation.terms[port], scores);
    return order_letters(equation.terms[port], scores, tokens[1], feature, &values->perm) &&
           order_letters(equation.terms[2], scores, tokens[0], feature, &block->context_perm);
}

static bool is_over_last_axis(struct ogi_run *run, const og_node *softmax)
{
    int64_t axis = og_node_get_int(softmax, "axis", ogi_node_opset(softmax) < 13 ? 1 : -1);
    return axis == -1 || axis == ogi_facts_input(run->facts, softmax, 0)->rank - 1;
}

bool ogi_find_attention(struct ogi_run *run, og_node *softmax, struct ogi_attention *block)
{
    if (!og_node_is(softmax, "Softmax") || ogi_node_opset(softmax) < 7)
        return false;
    *block = (struct ogi_attention){.softmax = softmax, .scale = 1};
    struct path path = {0};
    int budget = 8 * OGI_MOST_HOPS;
    og_node *before = ogi_producer(softmax, 0, NULL);
    block->product = before ? find_product(run, before, &path, &budget) : NULL;
    /* A product with a matrix of weights is a dense layer, as in a classifier. */
    if (ogi_node_is_one_of(block->product, OP_TYPES("MatMul", "Gemm")) &&
        og_tensor_rank(og_node_constant(block->product, 1)) == 2)
        return false;
    if (block->product && !read_scores(run, block, &path))
        return false;

    block->first_weights = block->inner_count;
    bool is_swapped = false;
    budget = OGI_MOST_HOPS;
    const char *weights = og_node_output(softmax, 0);
    if (!find_context(run, block, weights, &budget, &is_swapped))
        return block->product &&
               decline(run, block, "its result does not go straight to a product with values");
    if (!block->product)
        return path.obstacle
                   ? decline(run, block, "its scores come from %s '%s', not from queries and keys",
                             og_node_op_type(path.obstacle), og_node_label(path.obstacle))
                   : decline(run, block, "its scores are not a product of queries and keys");
    read_weights(run, block);
    if (!is_over_last_axis(run, softmax))
        return decline(run, block, "it does not run over the last axis, which the keys are");
    bool has_first = read_first_product(run, block);
    if (!has_first || !read_second_product(run, block, is_swapped))
        return decline(run, block, "'%s' is not known to multiply two stacks of matrices",
                       og_node_label(has_first ? block->context : block->product));
    return ogi_find_attention_operands(run, block);
}
