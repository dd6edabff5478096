#include "passes/precision/outlook.h"

#include <math.h>

enum {
    STATISTIC_REACH = 8,
    SOFTMAX_REACH = 64, /* exporters build a mask in dozens of steps */
    SMALL_CONSTANT = 4096,
    CALL_REACH = 32
};

bool ogi_is_light(const og_node *node)
{
    return ogi_node_has_trait(node, OGI_ELEMENTWISE | OGI_BROADCASTS | OGI_MOVES | OGI_SUMS) ||
           ogi_node_is_one_of(
               node, OP_TYPES("AveragePool", "ReduceMax", "ReduceMin", "Resize", "CastLike"));
}

bool ogi_is_bounded(const og_node *node)
{
    return ogi_node_is_one_of(node, OP_TYPES("Atan", "Cos", "Erf", "HardSigmoid", "Sigmoid", "Sign",
                                             "Sin", "Softsign", "Tanh"));
}

double ogi_exponent(const og_node *node)
{
    const og_node *cast = og_node_is(node, "Pow") ? ogi_producer(node, 1, NULL) : NULL;
    bool is_cast = og_node_is(cast, "Cast") || og_node_is(cast, "CastLike");
    const og_tensor *tensor = is_cast ? og_node_constant(cast, 0) : og_node_constant(node, 1);
    double exponent;
    bool is_known = og_node_is(node, "Pow") && tensor && og_tensor_count(tensor) == 1 &&
                    og_tensor_read_doubles(tensor, 0, &exponent, 1) == OG_OK;
    return is_known ? exponent : NAN;
}

/* Exporters write a Cast for each use of a value, even one that changes nothing. */
static const char *origin_of(const og_node *node, size_t port)
{
    const og_node *copier = ogi_producer(node, port, NULL);
    for (int hops = 0; hops < STATISTIC_REACH &&
                       ogi_node_is_one_of(copier, OP_TYPES("Cast", "CastLike", "Identity"));
         hops++) {
        node = copier;
        port = 0;
        copier = ogi_producer(node, port, NULL);
    }
    return ogi_has_input(node, port) ? og_node_input(node, port) : "";
}

bool ogi_is_power(const og_node *node)
{
    if (og_node_is(node, "Mul") || og_node_is(node, "Einsum"))
        return ogi_has_input(node, 1) && strcmp(origin_of(node, 0), origin_of(node, 1)) == 0;
    return og_node_is(node, "Pow") && !(ogi_exponent(node) <= 1);
}

size_t ogi_mask_port(const og_node *node)
{
    struct ogi_place place;
    const og_schema *schema = og_node_schema(node);
    bool has_one = schema && (ogi_find_place(schema, "attn_mask", &place) ||
                              ogi_find_place(schema, "attention_bias", &place));
    return has_one ? place.input : SIZE_MAX;
}

static bool has_large_constant(const og_node *node)
{
    for (size_t i = 0; i < og_node_input_count(node); i++)
        if (og_tensor_count(og_node_constant(node, i)) > SMALL_CONSTANT)
            return true;
    return false;
}

bool ogi_is_small_product(const og_node *node)
{
    return ogi_node_is_one_of(node, OP_TYPES("MatMul", "Gemm", "Einsum")) &&
           !has_large_constant(node);
}

struct ogi_outlook ogi_outlook_of(const struct ogi_map *outlooks, const char *value)
{
    const union ogi_word *word = value ? ogi_map_find_text(outlooks, value) : NULL;
    struct ogi_outlook outlook = {0};
    if (word)
        memcpy(&outlook, word, sizeof outlook);
    return outlook;
}

static struct ogi_outlook nearer(struct ogi_outlook a, struct ogi_outlook b)
{
    return (struct ogi_outlook){a.statistic > b.statistic ? a.statistic : b.statistic,
                                a.softmax > b.softmax ? a.softmax : b.softmax,
                                a.is_phase || b.is_phase};
}

static og_status mark(struct ogi_map *outlooks, const char *value, struct ogi_outlook outlook)
{
    if (!value || !*value || !(outlook.statistic || outlook.softmax || outlook.is_phase))
        return OG_OK;
    outlook = nearer(outlook, ogi_outlook_of(outlooks, value));
    union ogi_word *word = ogi_map_put_text(outlooks, value);
    if (word)
        memcpy(word, &outlook, sizeof outlook);
    return word ? OG_OK : OG_ERROR_MEMORY;
}

static bool takes_statistic(const og_node *node, size_t port)
{
    if (og_node_is(node, "Div"))
        return !og_node_constant(node, 1);
    if (og_node_is(node, "Add"))
        return ogi_is_power(ogi_producer(node, 0, NULL)) &&
               ogi_is_power(ogi_producer(node, 1, NULL));
    return port == 0 &&
           (ogi_node_has_trait(node, OGI_SUMS) || ogi_exponent(node) < 1 ||
            ogi_node_is_one_of(node, OP_TYPES("AveragePool", "Sqrt", "Reciprocal", "Log")));
}

/* What the node means for an input, given what lies ahead of its outputs. */
static struct ogi_outlook seen_through(const og_node *node, size_t port, struct ogi_outlook ahead)
{
    struct ogi_outlook outlook = {0};
    bool is_light = ogi_is_light(node) && !ogi_is_bounded(node);
    if (takes_statistic(node, port))
        outlook.statistic = STATISTIC_REACH;
    else if (ahead.statistic &&
             (is_light || (ogi_is_small_product(node) && !og_node_constant(node, 0) &&
                           !og_node_constant(node, 1))))
        outlook.statistic = ahead.statistic - 1;

    if (port == ogi_mask_port(node) ||
        ogi_node_is_one_of(node, OP_TYPES("Softmax", "LogSoftmax", "Exp")))
        outlook.softmax = SOFTMAX_REACH;
    else if (ahead.softmax && is_light)
        outlook.softmax = ahead.softmax - 1;

    outlook.is_phase = ogi_node_is_one_of(node, OP_TYPES("Sin", "Cos")) ||
                       (ahead.is_phase && (is_light || ogi_is_small_product(node)) &&
                        !(og_node_is(node, "Gather") && has_large_constant(node)));
    return outlook;
}

struct look {
    struct ogi_map *outlooks;
    struct ogi_map *bodies; /* the functions that have been looked into, and their inputs */
    int depth;
};

/* A function's caller may do anything with its results. */
static const struct ogi_outlook UNKNOWN = {STATISTIC_REACH, SOFTMAX_REACH, false};

static og_status look_back_from(struct look look, og_graph *graph, struct ogi_outlook ends);

/* Note in `look.bodies`, by the declaration of each input, what lies ahead of it in the body. */
static og_status look_into(struct look look, og_graph *function)
{
    if (look.depth == CALL_REACH ||
        ogi_map_find(look.bodies, (const void *)&function, sizeof(void *)))
        return OG_OK;
    if (!ogi_map_put(look.bodies, (const void *)&function, sizeof(void *)))
        return OG_ERROR_MEMORY;
    struct ogi_map inner = {0};
    og_status status =
        look_back_from((struct look){&inner, look.bodies, look.depth + 1}, function, UNKNOWN);
    for (size_t i = 0; status == OG_OK && i < og_graph_declaration_count(function, OG_INPUT); i++) {
        const og_type *input = og_graph_declaration(function, OG_INPUT, i);
        struct ogi_outlook outlook = ogi_outlook_of(&inner, og_type_name(input));
        union ogi_word *word = ogi_map_put(look.bodies, (const void *)&input, sizeof(void *));
        if (word)
            memcpy(word, &outlook, sizeof outlook);
        status = word ? OG_OK : OG_ERROR_MEMORY;
    }
    ogi_map_free(&inner);
    return status;
}

static struct ogi_outlook seen_in_call(struct look look, og_graph *function, size_t port)
{
    const og_type *input = og_graph_declaration(function, OG_INPUT, port);
    const union ogi_word *word = ogi_map_find(look.bodies, (const void *)&input, sizeof(void *));
    struct ogi_outlook outlook = UNKNOWN;
    if (word)
        memcpy(&outlook, word, sizeof outlook);
    return outlook;
}

static og_status look_back_from(struct look look, og_graph *graph, struct ogi_outlook ends)
{
    for (size_t i = 0; i < og_graph_declaration_count(graph, OG_OUTPUT); i++)
        TRY(mark(look.outlooks, og_type_name(og_graph_declaration(graph, OG_OUTPUT, i)), ends));
    for (size_t index = og_graph_node_count(graph); index-- > 0;) {
        og_node *node = og_graph_get_nth_node(graph, NULL, (int64_t)index);
        if (!node)
            return ogi_last_failure();
        struct ogi_outlook ahead = {0};
        for (size_t i = 0; i < og_node_output_count(node); i++)
            ahead = nearer(ahead, ogi_outlook_of(look.outlooks, og_node_output(node, i)));
        FOR_EACH_SUBGRAPH (subgraph, node)
            TRY(look_back_from(look, subgraph, ahead));
        og_graph *function = og_node_function(node);
        if (function)
            TRY(look_into(look, function));
        for (size_t i = 0; i < og_node_input_count(node); i++)
            TRY(mark(look.outlooks, og_node_input(node, i),
                     function ? seen_in_call(look, function, i) : seen_through(node, i, ahead)));
    }
    return OG_OK;
}

og_status ogi_look_ahead(struct ogi_map *outlooks, og_graph *root)
{
    struct ogi_map bodies = {0};
    struct ogi_outlook ends = og_function_domain(root) ? UNKNOWN : (struct ogi_outlook){0};
    og_status status = look_back_from((struct look){outlooks, &bodies, 0}, root, ends);
    ogi_map_free(&bodies);
    return status;
}
