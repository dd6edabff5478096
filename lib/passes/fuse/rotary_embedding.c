/*
 * A rotary embedding turns pairs (a, b) of features into (a cos - b sin, a sin + b cos). A pair is
 * made of the two halves, or of neighbours. Libraries write it in one of two ways:
 *
 *     x * cos + join(-b, a) * sin        with tables that hold each angle twice
 *     join(a * cos - b * sin, a * sin + b * cos)
 */
#include "passes/fuse/origin.h"
#include "passes/fuse/repetition.h"
#include "passes/fuse/sizes.h"

#include <math.h>
#include <stdio.h>

enum {
    ROTARY_OPSET = 23
};

struct rotation {
    struct ogi_run *run;
    og_graph *graph;
    og_node *end;
    const struct ogi_fact *frame; /* has the leading sizes of the result */
    struct ogi_columns x;
    const struct ogi_fact *x_frame; /* and those of x, which may broadcast */
    int64_t pairs;
    bool is_interleaved;
    const char *tables[2]; /* cos and sin */
    bool are_doubled;
    bool turns_back; /* sin has the other sign */
};

static const struct ogi_fact *fact_of(const struct rotation *rotation, const char *value)
{
    return ogi_facts_get(rotation->run->facts, rotation->graph, value ? value : "");
}

static int64_t width_of(const struct rotation *rotation, const char *value)
{
    return ogi_row_width(fact_of(rotation, value));
}

/* Trace `count` features back until their rows have at least `width`. */
static struct ogi_columns trace(const struct rotation *rotation, const char *value, int64_t count,
                                int64_t width)
{
    struct ogi_columns columns = {value, count, 0, 1, 1};
    for (int hop = 0; hop < OGI_MOST_HOPS && columns.width < width &&
                      ogi_columns_step(rotation->run, rotation->graph, &columns);)
        hop++;
    return columns;
}

static bool same_rows(const struct rotation *rotation, const struct ogi_columns *a,
                      const struct ogi_columns *b)
{
    return a->width == b->width && a->step == b->step &&
           strcmp(ogi_before_reshapes(rotation->run, rotation->graph, a->value),
                  ogi_before_reshapes(rotation->run, rotation->graph, b->value)) == 0;
}

static bool are_partners(const struct rotation *rotation, const struct ogi_columns *a,
                         const struct ogi_columns *b)
{
    return same_rows(rotation, a, b) && a->step == 1 + rotation->is_interleaved &&
           b->start == a->start + (rotation->is_interleaved ? 1 : rotation->pairs);
}

/* A Concat along the last axis joins halves, or neighbours if each operand has one feature. */
static bool read_join(struct rotation *rotation, const og_node *concat)
{
    const struct ogi_fact *output = ogi_facts_output(rotation->run->facts, concat, 0);
    int64_t axis = og_node_get_int(concat, "axis", 0);
    int64_t width = width_of(rotation, og_node_input(concat, 0));
    rotation->is_interleaved = width == 1 && output->rank >= 3 && og_node_input_count(concat) == 2;
    return og_node_is(concat, "Concat") && og_node_input_count(concat) >= 2 && output->rank >= 2 &&
           (axis == -1 || axis == output->rank - 1) && width > 0 &&
           width == width_of(rotation, og_node_input(concat, 1));
}

static bool holds_angles_twice(const struct rotation *rotation, const char *table)
{
    int64_t distance = rotation->is_interleaved ? 1 : rotation->pairs;
    if (width_of(rotation, table) == 2 * rotation->pairs &&
        ogi_holds_runs_twice(rotation->run, rotation->graph, table, distance))
        return true;
    ogi_decline(rotation->run, rotation->end,
                "'%s' is not proven to be the same for both of a pair", table);
    return false;
}

/* Whether `turned` is join(-b, a) of x, or its negative. */
static bool read_turned(struct rotation *rotation, const char *turned, const char *x)
{
    const char *joined = ogi_before_reshapes(rotation->run, rotation->graph, turned);
    const og_node *concat = ogi_local_producer(rotation->graph, joined);
    int64_t width = width_of(rotation, x);
    int64_t pairs = rotation->pairs = width / 2;
    if (og_node_input_count(concat) != 2 || !read_join(rotation, concat) || !pairs || width % 2 ||
        (!rotation->is_interleaved && width_of(rotation, joined) != width) ||
        !ogi_fact_same_shape(fact_of(rotation, turned), fact_of(rotation, x)))
        return false;
    struct ogi_columns b = trace(rotation, og_node_input(concat, 0), pairs, width);
    struct ogi_columns a = trace(rotation, og_node_input(concat, 1), pairs, width);
    struct ogi_columns whole = trace(rotation, x, width, a.width);
    whole.step *= 1 + rotation->is_interleaved;
    rotation->x = (struct ogi_columns){x, width, 0, 1, 1};
    rotation->x_frame = fact_of(rotation, x);
    rotation->turns_back = a.scale != whole.scale;
    return are_partners(rotation, &a, &b) && same_rows(rotation, &a, &whole) &&
           whole.start == a.start && a.scale == -b.scale && fabs(a.scale) == fabs(whole.scale);
}

static bool find_sum(struct rotation *rotation)
{
    rotation->frame = fact_of(rotation, og_node_output(rotation->end, 0));
    rotation->are_doubled = true;
    for (size_t way = 0; way < 8; way++) {
        const og_node *straight = ogi_producer(rotation->end, way & 1, "Mul");
        const og_node *turned = ogi_producer(rotation->end, !(way & 1), "Mul");
        size_t x_port = way >> 1 & 1;
        size_t turned_port = way >> 2;
        if (!straight || !turned ||
            !read_turned(rotation, og_node_input(turned, turned_port),
                         og_node_input(straight, x_port)))
            continue;
        rotation->tables[0] = og_node_input(straight, !x_port);
        rotation->tables[1] = og_node_input(turned, !turned_port);
        return holds_angles_twice(rotation, rotation->tables[0]) &&
               holds_angles_twice(rotation, rotation->tables[1]);
    }
    return false;
}

/* Half of the features times a table. */
struct term {
    struct ogi_columns half;
    const struct ogi_fact *frame;
    const char *table;
};

/* The two terms of a sum, that of the earlier half first. */
static bool read_terms(const struct rotation *rotation, const og_node *sum, struct term *terms)
{
    if (!ogi_node_is_one_of(sum, OP_TYPES("Add", "Sub")))
        return false;
    for (size_t way = 0; way < 4; way++) {
        for (size_t i = 0; i < 2; i++) {
            const og_node *product = ogi_producer(sum, i, "Mul");
            size_t port = way >> i & 1;
            if (!ogi_has_input(product, 0) || !ogi_has_input(product, 1))
                return false;
            const char *half = og_node_input(product, port);
            terms[i] = (struct term){trace(rotation, half, rotation->pairs, 2 * rotation->pairs),
                                     fact_of(rotation, half), og_node_input(product, !port)};
            if (i && og_node_is(sum, "Sub"))
                terms[i].half.scale *= -1;
        }
        if (terms[0].half.start > terms[1].half.start) {
            struct term later = terms[0];
            terms[0] = terms[1];
            terms[1] = later;
        }
        if (are_partners(rotation, &terms[0].half, &terms[1].half) &&
            ogi_fact_same_shape(terms[0].frame, terms[1].frame) &&
            ogi_dim_is(ogi_dim_from_end(terms[0].frame, 1), rotation->pairs) &&
            strcmp(terms[0].table, terms[1].table) != 0)
            return true;
    }
    return false;
}

static bool find_join(struct rotation *rotation)
{
    if (!read_join(rotation, rotation->end))
        return false;
    struct term terms[2][2];
    for (size_t i = 0; i < 2; i++) {
        const char *part = og_node_input(rotation->end, i);
        const char *sum = ogi_before_reshapes(rotation->run, rotation->graph, part);
        rotation->frame = fact_of(rotation, sum);
        rotation->pairs = width_of(rotation, sum);
        if (!rotation->pairs ||
            (!rotation->is_interleaved && width_of(rotation, part) != rotation->pairs) ||
            !read_terms(rotation, ogi_local_producer(rotation->graph, sum), terms[i]))
            return false;
    }
    const struct term *first = terms[0];
    const struct term *second = terms[1];
    rotation->x = first[0].half;
    rotation->x_frame = first[0].frame;
    rotation->tables[0] = first[0].table;
    rotation->tables[1] = first[1].table;
    rotation->turns_back = second[0].half.scale < 0;
    return same_rows(rotation, &first[0].half, &second[0].half) &&
           first[0].half.start == second[0].half.start &&
           ogi_fact_same_shape(first[0].frame, second[0].frame) &&
           strcmp(first[0].table, second[1].table) == 0 &&
           strcmp(first[1].table, second[0].table) == 0 && first[0].half.scale == 1 &&
           second[1].half.scale == 1 && fabs(second[0].half.scale) == 1 &&
           first[1].half.scale == -second[0].half.scale &&
           width_of(rotation, first[0].table) == rotation->pairs &&
           width_of(rotation, first[1].table) == rotation->pairs;
}

/* Where batch, tokens and heads are, counted from the end. An axis beyond the rank has size 1. */
struct arrangement {
    int batch, tokens, heads;
};

static bool arrange(const struct rotation *rotation, struct arrangement *axes)
{
    static const struct arrangement choices[] = {{4, 2, 3}, {4, 3, 2}, {3, 2, 4}};
    const struct ogi_fact *frame = rotation->frame;
    for (size_t i = 0; frame->rank >= 2 && frame->rank <= 4 && i < COUNT_OF(choices); i++) {
        *axes = choices[i];
        if (ogi_dim_is(ogi_dim_from_end(fact_of(rotation, rotation->tables[0]), axes->heads), 1) &&
            ogi_dim_is(ogi_dim_from_end(fact_of(rotation, rotation->tables[1]), axes->heads), 1) &&
            (i == 0 || ogi_dim_is_number(ogi_dim_from_end(frame, axes->heads))) &&
            (i != 2 || frame->rank == 3))
            return true;
    }
    return false;
}

static const char *build_slice(struct ogi_run *run, const char *value, int64_t start, int64_t end,
                               int64_t step)
{
    const int64_t axis = -1;
    return ogi_build(run, "part", "Slice",
                     ARGS(VALUE(value), INTS("starts", &start, 1), INTS("ends", &end, 1),
                          INTS("axes", &axis, 1), INTS("steps", &step, 1)));
}

/* [batch, tokens, pairs], in full: ONNX Runtime broadcasts no table. */
static const char *build_table(const struct rotation *rotation, const struct ogi_sizes *sizes,
                               struct arrangement axes, size_t which)
{
    const char *table = rotation->tables[which];
    const struct ogi_fact *fact = fact_of(rotation, table);
    const ogi_dim own[] = {ogi_dim_from_end(fact, axes.batch), ogi_dim_from_end(fact, axes.tokens),
                           ogi_dim_from_end(fact, 1)};
    const ogi_dim full[] = {ogi_dim_from_end(rotation->frame, axes.batch),
                            ogi_dim_from_end(rotation->frame, axes.tokens),
                            ogi_dim_of(rotation->pairs)};
    int64_t step = 1 + rotation->is_interleaved;
    table = ogi_build_reshape(sizes, table, own, 3);
    if (rotation->are_doubled)
        table = build_slice(rotation->run, table, 0, step * rotation->pairs, step);
    if (which == 1 && rotation->turns_back)
        table = ogi_build(rotation->run, "sin", "Neg", ARGS(VALUE(table)));
    return ogi_build_expand(sizes, table, full, 3);
}

/* The leading sizes of a fact, and then `width`. */
static int with_width(const struct ogi_fact *fact, int64_t width, ogi_dim *dims)
{
    int rank = fact->rank < 1 ? 1 : fact->rank;
    for (int axis = 0; axis + 1 < rank; axis++)
        dims[axis] = fact->dims[axis];
    dims[rank - 1] = ogi_dim_of(width);
    return rank;
}

static const char *build_input(const struct rotation *rotation, const struct ogi_sizes *sizes,
                               struct arrangement axes)
{
    const struct ogi_columns *x = &rotation->x;
    int64_t width = 2 * rotation->pairs;
    ogi_dim dims[OGI_MAX_RANK];
    const char *value =
        ogi_build_reshape(sizes, x->value, dims, with_width(rotation->x_frame, x->width, dims));
    if (x->width != width)
        value = build_slice(rotation->run, value, x->start, x->start + width, 1);
    value = ogi_build_expand(sizes, value, dims, with_width(rotation->frame, width, dims));
    ogi_dim heads = ogi_dim_from_end(rotation->frame, axes.heads);
    dims[0] = ogi_dim_from_end(rotation->frame, axes.batch);
    dims[1] = dims[2] = ogi_dim_from_end(rotation->frame, axes.tokens);
    dims[3] = ogi_dim_of(width);
    if (axes.heads == 3)
        dims[1] = heads;
    else
        dims[2] = ogi_dim_multiply(rotation->run->algebra, heads, dims[3]);
    return ogi_build_reshape(sizes, value, dims, axes.heads == 3 ? 4 : 3);
}

static const int64_t tokens_for_heads[] = {0, 2, 1, 3};

/*
 * The value whose heads a Transpose put before its tokens to make x, or NULL. Turning that instead
 * lets Attention take rows, so that the Transposes and Reshapes around it go.
 */
static const char *find_tokens_first(const struct rotation *rotation, struct arrangement axes)
{
    const char *value = ogi_before_reshapes(rotation->run, rotation->graph, rotation->x.value);
    const og_node *node = ogi_local_producer(rotation->graph, value);
    const struct ogi_fact *x = fact_of(rotation, value);
    ogi_dim dims[OGI_MAX_RANK];
    struct ogi_ints perm;
    return axes.heads == 3 && og_node_is(node, "Transpose") &&
                   ogi_get_perm(rotation->run, node, &perm) && perm.count == 4 &&
                   memcmp(perm.at, tokens_for_heads, sizeof tokens_for_heads) == 0 &&
                   rotation->x.width == 2 * rotation->pairs &&
                   ogi_has_dims(x, dims, with_width(rotation->x_frame, rotation->x.width, dims)) &&
                   ogi_has_dims(x, dims, with_width(rotation->frame, rotation->x.width, dims)) &&
                   ogi_dim_is_number(dims[1])
               ? og_node_input(node, 0)
               : NULL;
}

static const char *build_rows(const struct ogi_sizes *sizes, const char *tokens_first)
{
    const ogi_dim *dims = ogi_built_fact(sizes->run, tokens_first)->dims;
    const ogi_dim rows[] = {dims[0], dims[1], ogi_dims_product(sizes->run, dims + 2, 2)};
    return ogi_build_reshape(sizes, tokens_first, rows, 3);
}

static const char *build_heads(const struct ogi_sizes *sizes, const char *rows,
                               const char *tokens_first)
{
    rows = ogi_build_reshape(sizes, rows, ogi_built_fact(sizes->run, tokens_first)->dims, 4);
    return ogi_build(sizes->run, "heads", "Transpose",
                     ARGS(VALUE(rows), INTS("perm", tokens_for_heads, 4)));
}

static void replace(const struct rotation *rotation, struct arrangement axes)
{
    struct ogi_run *run = rotation->run;
    struct ogi_sizes sizes = {
        run, 3, {rotation->x.value, rotation->tables[0], rotation->tables[1]}};
    const char *tokens_first = find_tokens_first(rotation, axes);
    if (tokens_first)
        sizes.sources[0] = tokens_first;
    const char *x =
        tokens_first ? build_rows(&sizes, tokens_first) : build_input(rotation, &sizes, axes);
    const char *cos = build_table(rotation, &sizes, axes, 0);
    const char *sin = build_table(rotation, &sizes, axes, 1);
    char name[OGI_MESSAGE_SIZE];
    (void)snprintf(name, sizeof name, "%s_rotary", run->subject);
    og_operand operands[5] = {VALUE(x), VALUE(cos), VALUE(sin)};
    const og_operand interleaved = INTEGER("interleaved", 1);
    const og_operand heads =
        INTEGER("num_heads", ogi_dim_from_end(rotation->frame, axes.heads).number);
    size_t count = 3;
    if (rotation->is_interleaved)
        operands[count++] = interleaved;
    if (axes.heads != 3 || tokens_first)
        operands[count++] = heads;
    const char *result =
        og_node_output(ogi_build_node(run, &(struct ogi_node_spec){"RotaryEmbedding", operands,
                                                                   count, .name = name}),
                       0);
    if (!result)
        return;
    if (tokens_first)
        result = build_heads(&sizes, result, tokens_first);

    /* A Concat may go on with features that are not turned. */
    bool has_rest = og_node_input_count(rotation->end) > 2;
    const struct ogi_fact *old = ogi_facts_output(run->facts, rotation->end, 0);
    ogi_dim dims[OGI_MAX_RANK];
    bool ends_in_pairs = rotation->is_interleaved && !rotation->are_doubled;
    int rank = with_width(old, ends_in_pairs ? 2 : 2 * rotation->pairs, dims);
    result = ogi_build_reshape(&sizes, result, dims, rank);
    if (!has_rest) {
        ogi_put_results(run, rotation->end, &result, 1);
    } else if (result) {
        og_node_remove_input(rotation->end, 0);
        og_node_set_input(rotation->end, 0, result);
    }
}

static og_status fuse(const struct rotation *rotation)
{
    struct ogi_run *run = rotation->run;
    struct arrangement axes;
    if (rotation->frame->dtype == OG_DOUBLE)
        return ogi_decline(run, rotation->end, "RotaryEmbedding takes no doubles");
    if (!arrange(rotation, &axes))
        return ogi_decline(run, rotation->end,
                           "its tables are not proven to vary by batch and token alone");
    TRY(ogi_rewrite_begin(run, rotation->end));
    if (ogi_node_opset(rotation->end) < ROTARY_OPSET)
        ogi_refuse(run, ROTARY_OPSET, "RotaryEmbedding needs opset %d", ROTARY_OPSET);
    else
        replace(rotation, axes);
    return ogi_rewrite_commit(run, "became RotaryEmbedding");
}

/* Concat(RotaryEmbedding(x[..., :n]), x[..., n:]) is one that turns the first n features. */
static og_status take_in_rest(struct rotation *rotation)
{
    struct ogi_run *run = rotation->run;
    og_node *concat = rotation->end;
    og_node *node = ogi_sole_producer(concat, 0, NULL);
    for (int hop = 0; hop < OGI_MOST_HOPS && ogi_keeps_elements(run, node); hop++)
        node = ogi_sole_producer(node, 0, NULL);
    if (!og_node_is(node, "RotaryEmbedding") ||
        !ogi_fact_same_shape(ogi_facts_input(run->facts, node, 0),
                             ogi_facts_input(run->facts, concat, 0)))
        return OG_OK;
    const struct ogi_fact *output = ogi_facts_output(run->facts, concat, 0);
    int64_t axis = og_node_get_int(concat, "axis", 0);
    int64_t width = width_of(rotation, og_node_output(concat, 0));
    int64_t turned = width_of(rotation, og_node_input(concat, 0));
    if (og_node_input_count(concat) != 2 || output->rank != 4 || (axis != -1 && axis != 3) ||
        !turned || width <= turned || width % 2 || og_node_get_int(node, "rotary_embedding_dim", 0))
        return OG_OK;
    struct ogi_columns front = trace(rotation, og_node_input(node, 0), turned, width);
    struct ogi_columns back = trace(rotation, og_node_input(concat, 1), width - turned, width);
    if (!same_rows(rotation, &front, &back) || front.width != width || front.step != 1 ||
        front.start != 0 || back.start != turned || front.scale != 1 || back.scale != 1 ||
        !ogi_fact_same_shape(fact_of(rotation, front.value), output))
        return OG_OK;
    TRY(ogi_rewrite_begin(run, node));
    ogi_rewrite_touch(run, concat);
    og_graph_remove_node(run->graph, concat);
    og_node_set_input(node, 0, front.value);
    og_node_set_int(node, "rotary_embedding_dim", turned);
    og_node_set_output(node, 0, og_node_output(concat, 0));
    return ogi_rewrite_commit(run, "passes on the features that it does not turn");
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    struct rotation rotation = {.run = run, .graph = og_node_graph(node), .end = node};
    if (og_node_is(node, "Add"))
        return og_node_input_count(node) == 2 && find_sum(&rotation) ? fuse(&rotation) : OG_OK;
    return find_join(&rotation) ? fuse(&rotation) : take_in_rest(&rotation);
}

const struct og_pass ogi_pass_fuse_rotary_embedding = {
    .name = "fuse-rotary-embedding",
    .summary = "Form RotaryEmbedding from pairs of features that are turned (opset 23)",
    .flags = OG_PASS_EXACT,
    .group = "fuse",
    .op_types = OP_TYPES("Add", "Concat"),
    .visit_node = visit,
    .enters_functions = true,
    .wants_shared_symbols = true,
};
