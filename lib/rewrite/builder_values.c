/* The builder's constants, and the types that they get from their ports. */
#include "rewrite/draft.h"

#include "ir/dtype.h"
#include "weights/array.h"

#include <math.h>

enum {
    LONGEST_WALK = 256
};

/* Types without facts */

static og_dtype stated_dtype(og_graph *graph, const char *value)
{
    for (; graph; graph = og_node_graph(og_graph_owner(graph))) {
        const struct ogi_value *entry = ogi_value_find(graph, value);
        const og_type *type = entry ? ogi_value_type(entry) : NULL;
        const og_tensor *tensor = og_graph_get_constant(graph, value);
        if (tensor)
            return og_tensor_dtype(tensor);
        if (og_type_get_kind(type) == OG_TYPE_TENSOR)
            return og_type_dtype(type);
        if (entry && ogi_value_is_defined(entry))
            break;
    }
    return OG_UNDEFINED;
}

static const struct ogi_formal_port *port_giving(const og_node *node, const char *value)
{
    for (size_t i = 0; i < og_node_output_count(node); i++)
        if (strcmp(og_node_output(node, i), value) == 0)
            return ogi_schema_port(og_node_schema(node), OG_AFTER, i);
    return NULL;
}

/* Follow the ports that share a type upstream. Says whether inference could know more. */
static og_dtype walk_to_dtype(og_graph *graph, const char *value, bool *may_infer)
{
    *may_infer = true;
    og_dtype dtype = stated_dtype(graph, value);
    for (int step = 0; !dtype && value && step < LONGEST_WALK; step++) {
        const og_node *node = og_graph_get_prev_node(graph, value);
        const struct ogi_formal_port *port = port_giving(node, value);
        if (!port) {
            *may_infer = node ? og_node_function(node) != NULL : og_graph_owner(graph) != NULL;
            break;
        }
        graph = og_node_graph(node);
        dtype = og_node_is(node, "Cast") ? (og_dtype)og_node_get_int(node, "to", 0)
                                         : ogi_port_only_dtype(port);
        value = NULL;
        for (size_t i = og_node_input_count(node); !dtype && port->group && i-- > 0;) {
            const struct ogi_formal_port *input =
                ogi_schema_port(og_node_schema(node), OG_BEFORE, i);
            if (input && input->group == port->group && ogi_has_input(node, i)) {
                value = og_node_input(node, i);
                dtype = stated_dtype(graph, value);
            }
        }
    }
    return dtype;
}

static og_dtype dtype_of(const struct ogi_fact *fact)
{
    return fact->kind == OG_TYPE_TENSOR ? fact->dtype : OG_UNDEFINED;
}

og_dtype ogi_evident_dtype(struct ogi_run *run, const char *value)
{
    bool may_infer;
    if (!value || !*value)
        return OG_UNDEFINED;
    return run->facts ? dtype_of(ogi_facts_get(run->facts, run->graph, value))
                      : walk_to_dtype(run->graph, value, &may_infer);
}

og_dtype ogi_value_dtype(struct ogi_run *run, const char *value)
{
    if (!value || !*value)
        return OG_UNDEFINED;
    bool may_infer = true;
    og_dtype dtype = run->facts ? OG_UNDEFINED : walk_to_dtype(run->graph, value, &may_infer);
    if (dtype || !may_infer)
        return dtype;
    og_status status = OG_OK;
    dtype = dtype_of(ogi_fact_on_demand(&run->facts, run->graph, value, &status));
    ogi_rewrite_check(run, status);
    /* What inference cannot type, such as the result of a vendor's operator, may be declared. */
    return dtype ? dtype : stated_dtype(run->graph, value);
}

/* Constants */

static bool fits_dtype(const og_operand *numbers, size_t index, og_dtype dtype)
{
    double real = ogi_operand_real(numbers, index);
    if (ogi_dtype_is_float(dtype))
        return !isfinite(real) || fabs(real) <= ogi_dtype_largest(dtype) * (1 + 0x1p-25);
    if (dtype == OG_BOOL)
        return real == 0 || real == 1;
    if (numbers->ints && (dtype == OG_INT64 || dtype == OG_UINT64))
        return dtype == OG_INT64 || real >= 0;
    uint64_t room;
    return real == trunc(real) && ogi_store_doubles(dtype, &room, 1, &real);
}

static bool get_shape(const og_operand *numbers, int64_t dims[OGI_MAX_RANK], size_t *rank)
{
    *rank = numbers->dims ? numbers->rank : ogi_operand_is_list(numbers);
    dims[0] = (int64_t)numbers->count;
    if (!numbers->dims)
        return true;
    uint64_t count;
    if (*rank > OGI_MAX_RANK || !ogi_element_count(numbers->dims, *rank, &count))
        return false;
    memcpy(dims, numbers->dims, *rank * sizeof *dims);
    return count == ogi_operand_count(numbers);
}

og_status ogi_array_of_numbers(struct ogi_run *run, const og_operand *numbers, og_dtype dtype,
                               struct ogi_array *array)
{
    int64_t dims[OGI_MAX_RANK];
    size_t rank;
    if (!get_shape(numbers, dims, &rank))
        return ogi_fail(OG_ERROR_ARGUMENT, "%zu numbers do not fill their shape",
                        ogi_operand_count(numbers));
    const char *type = og_dtype_name(dtype);
    if (!ogi_dtype_is_plain(dtype)) {
        ogi_refuse(run, 0, "a number cannot be written as %s", type ? type : "an unknown type");
        return OG_OK;
    }
    for (size_t i = 0; i < ogi_operand_count(numbers); i++) {
        if (!fits_dtype(numbers, i, dtype)) {
            ogi_refuse(run, 0, "the number %.17g does not fit %s, the type of its port",
                       ogi_operand_real(numbers, i), type);
            return OG_OK;
        }
    }
    return numbers->ints ? ogi_array_of_ints(array, dtype, dims, rank, numbers->ints)
                         : ogi_array_of_doubles(array, dtype, dims, rank, numbers->reals);
}

const char *ogi_build_constant(struct ogi_run *run, const char *label, const og_operand *numbers,
                               og_dtype dtype)
{
    struct ogi_array array = {0};
    ogi_rewrite_check(run, ogi_array_of_numbers(run, numbers, dtype, &array));
    const char *name = ogi_rewrite_is_sound(run) ? ogi_add_array(run, label, &array) : NULL;
    ogi_array_release(&array);
    return name;
}

/* What the inputs that must have one type say of it. */
struct peers {
    og_dtype dtype;
    const char *untyped; /* a value among them whose type is not known */
    bool has_reals;
};

static const og_tensor *tensor_of(const og_operand *operand)
{
    return operand->tensor ? operand->tensor : og_attr_tensor(operand->attr, 0);
}

static struct peers ask_peers(const struct ogi_draft *draft, size_t index)
{
    const struct ogi_formal_port *port = ogi_schema_port(draft->schema, OG_BEFORE, index);
    struct peers peers = {.has_reals = draft->inputs.items[index].reals != NULL};
    for (size_t i = 0; port->group && !peers.dtype && i < draft->inputs.count; i++) {
        const struct ogi_formal_port *other = ogi_schema_port(draft->schema, OG_BEFORE, i);
        const og_operand *input = &draft->inputs.items[i];
        if (!other || other->group != port->group || ogi_operand_is_omitted(input))
            continue;
        peers.has_reals |= input->reals != NULL;
        peers.dtype = input->value ? ogi_value_dtype(draft->run, input->value)
                                   : og_tensor_dtype(tensor_of(input));
        peers.untyped = input->value ? input->value : peers.untyped;
    }
    return peers;
}

/* For numbers that nothing ties to a type. */
static og_dtype free_dtype(const struct ogi_draft *draft, size_t index, bool has_reals)
{
    const struct ogi_formal_port *port = ogi_schema_port(draft->schema, OG_BEFORE, index);
    const struct ogi_formal_port *output = ogi_schema_port(draft->schema, OG_AFTER, 0);
    bool types_result = port->group && output && output->group == port->group;
    bool is_data = !ogi_input_is_exact(draft->schema, index);
    og_dtype first = index && is_data && !ogi_port_only_dtype(port)
                         ? ogi_value_dtype(draft->run, draft->inputs.items[0].value)
                         : OG_UNDEFINED;
    const og_dtype choices[] = {
        types_result ? draft->spec->result_dtype : OG_UNDEFINED,
        ogi_dtype_is_float(first) ? first : OG_UNDEFINED,
        has_reals && is_data ? draft->spec->real_dtype : OG_UNDEFINED,
        has_reals ? OG_FLOAT : OG_INT64,
        OG_INT64,
        OG_INT32,
        OG_FLOAT,
    };
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (ogi_port_takes(port, choices[i]))
            return choices[i];
    for (og_dtype dtype = 1; og_dtype_name(dtype); dtype++)
        if (ogi_port_takes(port, dtype))
            return dtype;
    return has_reals ? OG_FLOAT : OG_INT64;
}

/* In a function, each caller decides the type. */
static const char *add_number_like(struct ogi_draft *draft, const char *label,
                                   const og_operand *numbers, const char *peer)
{
    struct ogi_run *run = draft->run;
    if (run->is_lenient || og_graph_opset(run->graph, "") < 15) {
        ogi_refuse(run, 0, "the type of '%s' is not known, and a number for %s must have it", peer,
                   draft->spec->op_type);
        return NULL;
    }
    const char *constant =
        ogi_build_constant(run, label, numbers, numbers->ints ? OG_INT64 : OG_DOUBLE);
    return ogi_build(run, NULL, "CastLike", ARGS(VALUE(constant), VALUE(peer)));
}

static const char *add_numbers(struct ogi_draft *draft, size_t index, const char *label)
{
    const og_operand *numbers = &draft->inputs.items[index];
    const struct ogi_formal_port *port = ogi_schema_port(draft->schema, OG_BEFORE, index);
    if (!port)
        return ogi_build_constant(draft->run, label, numbers, numbers->ints ? OG_INT64 : OG_FLOAT);
    struct peers peers = {.dtype = ogi_port_only_dtype(port)};
    if (!peers.dtype)
        peers = ask_peers(draft, index);
    if (!peers.dtype && peers.untyped)
        return add_number_like(draft, label, numbers, peers.untyped);
    return ogi_build_constant(draft->run, label, numbers,
                              peers.dtype ? peers.dtype
                                          : free_dtype(draft, index, peers.has_reals));
}

static const char *add_input(struct ogi_draft *draft, size_t index)
{
    const og_operand *input = &draft->inputs.items[index];
    const char *label = input->name ? input->name : "constant";
    if (ogi_operand_is_numbers(input))
        return add_numbers(draft, index, label);
    if (tensor_of(input))
        return ogi_add_tensor(draft->run, label, tensor_of(input));
    ogi_refuse(draft->run, 0, "input %zu of %s takes a value, numbers or a tensor, and not %s",
               index, draft->spec->op_type, input->texts ? "text" : "this attribute");
    return NULL;
}

og_status ogi_draft_add_constants(struct ogi_draft *draft)
{
    while (draft->inputs.count &&
           ogi_operand_is_omitted(&draft->inputs.items[draft->inputs.count - 1]))
        draft->inputs.count--;
    for (size_t i = 0; i < draft->inputs.count && ogi_rewrite_is_sound(draft->run); i++) {
        og_operand *input = &draft->inputs.items[i];
        if (input->attr && !tensor_of(input))
            TRY(ogi_operand_spell_out(input, draft->run->graph, NULL, &draft->arena));
        if (!input->value)
            *input = VALUE(add_input(draft, i));
    }
    return draft->run->failure;
}
