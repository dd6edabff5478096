#include "passes/precision/masks.h"

#include "passes/precision/outlook.h"
#include "weights/float16.h"

#include <math.h>

enum {
    FLAG_REACH = 16,
    FIRST_OPSET_WITH_BROADCASTING_MAX = 8
};

/* No temperature or other scale is as large. */
#define SURELY_A_MASK 1e8F

struct softening {
    struct ogi_run *run;
    struct ogi_map outlooks;
    struct ogi_map masked;   /* the values that may hold the mask value */
    struct ogi_map softened; /* by graph and value: its softened twin */
    size_t count;
};

static og_node *producer_of(const og_node *node, size_t port)
{
    og_graph *graph = og_node_graph(node);
    return ogi_has_input(node, port) ? og_graph_get_prev_node(graph, og_node_input(node, port))
                                     : NULL;
}

/* Whether the input can be zeros and ones: nothing but constants has been worked into it. */
static bool is_flag(const og_node *node, size_t port, int *credit)
{
    const og_node *source = producer_of(node, port);
    if (!source || og_node_constant(node, port) || og_node_is(source, "ConstantOfShape") ||
        ogi_node_is_one_of(source, OP_TYPES("Cast", "CastLike")))
        return true;
    if (--*credit < 0)
        return false;
    if (og_node_is(source, "Where"))
        return is_flag(source, 1, credit) && is_flag(source, 2, credit);
    if (ogi_node_is_one_of(source, OP_TYPES("Add", "Sub", "Mul", "Min", "Max")))
        return is_flag(source, 0, credit) && is_flag(source, 1, credit);
    return (ogi_node_has_trait(source, OGI_MOVES) || og_node_is(source, "Neg")) &&
           is_flag(source, 0, credit);
}

static bool is_masked(const struct softening *softening, const char *value)
{
    return value && ogi_map_find_text(&softening->masked, value);
}

static bool leads_to_softmax(const struct softening *softening, const og_node *node)
{
    return ogi_outlook_of(&softening->outlooks, og_node_output(node, 0)).softmax;
}

static bool may_read_mask(const struct softening *softening, const og_node *node, size_t port)
{
    if (port == ogi_mask_port(node))
        return true;
    /* Exporters find the masked places again by comparing with the same number. */
    if (ogi_node_is_one_of(node, OP_TYPES("Equal", "LessOrEqual", "Greater")))
        return is_masked(softening, og_node_input(node, !port));
    return leads_to_softmax(softening, node) &&
           (ogi_node_has_trait(node, OGI_MOVES) ||
            ogi_node_is_one_of(node,
                               OP_TYPES("Add", "Sum", "Mul", "Where", "Max", "Cast", "CastLike")));
}

static bool is_mask(const og_node *node, size_t port, struct ogi_extent extent)
{
    bool is_negative = extent.lowest == -extent.largest;
    if (extent.largest <= -OGI_MASK_VALUE)
        return false;
    if (!og_node_is(node, "Mul"))
        return is_negative && (extent.largest >= SURELY_A_MASK || !og_node_is(node, "Max"));
    int credit = FLAG_REACH;
    return (is_negative || extent.largest >= SURELY_A_MASK) && is_flag(node, !port, &credit);
}

static og_status clamp(struct ogi_array *array, const og_tensor *tensor)
{
    struct ogi_array low = {0}, high = {0};
    og_status status = ogi_array_of_tensor(array, tensor);
    if (status == OG_OK)
        status = ogi_array_of_doubles(&low, OG_FLOAT, NULL, 0, &(double){OGI_MASK_VALUE});
    if (status == OG_OK)
        status = ogi_array_of_doubles(&high, OG_FLOAT, NULL, 0, &(double){-OGI_MASK_VALUE});
    if (status == OG_OK)
        status = ogi_array_apply(array, "Max", array, &low);
    if (status == OG_OK)
        status = ogi_array_apply(array, "Min", array, &high);
    ogi_array_release(&low);
    ogi_array_release(&high);
    return status;
}

static og_status note_masked(struct softening *softening, const og_node *node)
{
    for (size_t i = 0; i < og_node_output_count(node); i++)
        if (*og_node_output(node, i) &&
            !ogi_map_put_text(&softening->masked, og_node_output(node, i)))
            return OG_ERROR_MEMORY;
    return OG_OK;
}

/* Other readers may mean something else by the value, so these get a twin. */
static og_status read_twin(struct softening *softening, og_node *node, size_t port)
{
    struct ogi_run *run = softening->run;
    const char *value = og_node_input(node, port);
    const void *key[] = {og_node_graph(node), value};
    union ogi_word *twin = ogi_map_put(&softening->softened, (const void *)key, sizeof key);
    if (!twin)
        return OG_ERROR_MEMORY;
    run->graph = og_node_graph(node);
    run->before = node;
    run->subject = value;
    const og_tensor *constant = og_node_constant(node, port);
    if (!twin->pointer && constant) {
        struct ogi_array array = {0};
        ogi_rewrite_check(run, clamp(&array, constant));
        twin->pointer =
            ogi_rewrite_is_sound(run) ? (void *)ogi_add_array(run, "mask", &array) : NULL;
        ogi_array_release(&array);
    } else if (!twin->pointer) {
        twin->pointer =
            (void *)ogi_build(run, "mask", "Max", ARGS(VALUE(value), REAL(NULL, OGI_MASK_VALUE)));
    }
    run->subject = "";
    TRY(run->failure);
    if (!twin->pointer)
        return OG_OK;
    TRY(og_node_set_input(node, port, twin->pointer));
    if (constant)
        ogi_rewrite_loosen(run, run->graph, value);
    softening->count++;
    return note_masked(softening, node);
}

static og_status soften_fill(struct softening *softening, og_node *node)
{
    og_tensor *fill = og_attr_tensor(og_node_get_attr(node, "value"), 0);
    struct ogi_extent extent;
    if (og_tensor_dtype(fill) != OG_FLOAT || !leads_to_softmax(softening, node))
        return OG_OK;
    TRY(ogi_tensor_extent(fill, 1, &extent));
    if (!is_mask(node, 0, extent))
        return OG_OK;
    struct ogi_array array = {0};
    og_status status = clamp(&array, fill);
    if (status == OG_OK)
        status = ogi_array_store(&array, fill);
    ogi_array_release(&array);
    softening->count++;
    return status == OG_OK ? note_masked(softening, node) : status;
}

static bool is_score(const og_node *node, size_t port)
{
    const og_node *source = producer_of(node, port);
    if (ogi_node_is_one_of(source, OP_TYPES("Mul", "Div", "Add")))
        source = producer_of(source, 0);
    return ogi_node_is_one_of(source, OP_TYPES("MatMul", "Einsum")) && !og_node_constant(source, 1);
}

/* Whether the caller gives it ready to be added, with numbers that we cannot see. */
static bool is_given_mask(const struct softening *softening, const og_node *node, size_t port)
{
    if (port != ogi_mask_port(node) &&
        !(og_node_is(node, "Add") && leads_to_softmax(softening, node) && is_score(node, !port)))
        return false;
    const char *value = og_node_input(node, port);
    const og_node *source = producer_of(node, port);
    for (; ogi_node_has_trait(source, OGI_MOVES); source = producer_of(source, 0))
        value = og_node_input(source, 0);
    og_graph *main_graph = og_model_graph(softening->run->model);
    return og_node_graph(node) == main_graph && value &&
           !og_graph_get_constant(main_graph, value) &&
           og_type_dtype(og_graph_get_declaration(main_graph, OG_INPUT, value)) == OG_FLOAT &&
           ogi_node_opset(node) >= FIRST_OPSET_WITH_BROADCASTING_MAX;
}

static og_status soften_node(struct softening *softening, og_node *node)
{
    if (og_node_is(node, "ConstantOfShape"))
        return soften_fill(softening, node);
    for (size_t port = 0; port < og_node_input_count(node); port++) {
        if (is_masked(softening, og_node_input(node, port)) && ogi_is_light(node))
            TRY(note_masked(softening, node));
        if (!may_read_mask(softening, node, port))
            continue;
        const og_tensor *constant = og_node_constant(node, port);
        struct ogi_extent extent = {0};
        if (og_tensor_dtype(constant) == OG_FLOAT && !og_tensor_is_sparse(constant))
            TRY(ogi_tensor_extent(constant, 1, &extent));
        if (constant ? is_mask(node, port, extent) : is_given_mask(softening, node, port))
            TRY(read_twin(softening, node, port));
    }
    return OG_OK;
}

static og_status soften_graph(struct softening *softening, og_graph *graph)
{
    og_node **nodes = og_graph_get_nodes(graph, NULL, NULL);
    og_status status = nodes ? OG_OK : ogi_last_failure();
    for (og_node **node = nodes; nodes && status == OG_OK && *node; node++) {
        status = soften_node(softening, *node);
        FOR_EACH_SUBGRAPH (subgraph, *node)
            status = status == OG_OK ? soften_graph(softening, subgraph) : status;
    }
    og_free((void *)nodes);
    return status;
}

og_status ogi_soften_masks(struct ogi_run *run, size_t *count)
{
    og_status status = OG_OK;
    for (size_t i = 0; status == OG_OK && i <= og_model_function_count(run->model); i++) {
        og_graph *root = i ? og_model_function(run->model, i - 1) : og_model_graph(run->model);
        struct softening softening = {.run = run};
        status = ogi_look_ahead(&softening.outlooks, root);
        if (status == OG_OK)
            status = soften_graph(&softening, root);
        *count += softening.count;
        ogi_map_free(&softening.outlooks);
        ogi_map_free(&softening.masked);
        ogi_map_free(&softening.softened);
    }
    return status;
}
