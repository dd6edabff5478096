/* Changing constants, and making constants of inputs. */
#include "edit/rename.h"
#include "ir/constant.h"
#include "ir/dtype.h"
#include "ir/graph.h"
#include "weights/array.h"

#include <inttypes.h>
#include <math.h>

/* Floats may be rounded, but not to infinity. All else must keep its value. */
static og_status require_kept(const og_tensor *given, const og_tensor *converted, const char *name)
{
    enum {
        BLOCK = 256
    };
    og_dtype dtype = og_tensor_dtype(converted);
    for (uint64_t first = 0, total = og_tensor_count(given); first < total; first += BLOCK) {
        double before[BLOCK], after[BLOCK];
        size_t count = total - first < BLOCK ? (size_t)(total - first) : BLOCK;
        TRY(og_tensor_read_doubles(given, first, before, count));
        TRY(og_tensor_read_doubles(converted, first, after, count));
        for (size_t i = 0; i < count; i++)
            if (ogi_dtype_is_float(dtype) ? isinf(after[i]) && !isinf(before[i])
                                          : after[i] != before[i])
                return ogi_fail(OG_ERROR_GRAPH, "'%s' is %s, which cannot hold %.15g", name,
                                og_dtype_name(dtype), before[i]);
    }
    return OG_OK;
}

static og_status convert_into(og_tensor *tensor, const og_tensor *given, og_dtype dtype,
                              const char *name)
{
    if (!dtype || dtype == og_tensor_dtype(given))
        return og_tensor_assign(tensor, given);
    struct ogi_array array = {0};
    og_status status = ogi_array_of_tensor(&array, given);
    if (status == OG_OK)
        status = ogi_array_cast(&array, &array, dtype);
    if (status == OG_OK)
        status = ogi_array_store(&array, tensor);
    ogi_array_release(&array);
    if (status == OG_OK)
        status = require_kept(given, tensor, name);
    if (status != OG_ERROR_UNSUPPORTED)
        return status;
    return ogi_fail(OG_ERROR_GRAPH, "'%s' is %s, and these %s values cannot be converted to that",
                    name, og_dtype_name(dtype) ? og_dtype_name(dtype) : "of an unknown type",
                    og_dtype_name(og_tensor_dtype(given)));
}

static og_status require_input_takes(const og_type *input, const og_tensor *given)
{
    const char *name = og_type_name(input);
    int64_t rank = og_type_rank(input);
    if (og_type_get_kind(input) != OG_TYPE_TENSOR && og_type_get_kind(input) != OG_TYPE_UNKNOWN)
        return ogi_fail(OG_ERROR_GRAPH, "input '%s' is not a tensor", name);
    if (rank >= 0 && (size_t)rank != og_tensor_rank(given))
        return ogi_fail(OG_ERROR_GRAPH, "input '%s' has rank %" PRId64 ", and the data rank %zu",
                        name, rank, og_tensor_rank(given));
    for (size_t axis = 0; (int64_t)axis < rank; axis++) {
        int64_t wanted = og_type_dim(input, axis), size = og_tensor_dims(given)[axis];
        if (wanted >= 0 && wanted != size)
            return ogi_fail(OG_ERROR_GRAPH,
                            "axis %zu of input '%s' has size %" PRId64 ", and the data's %" PRId64,
                            axis, name, wanted, size);
    }
    return OG_OK;
}

static og_status set_constant(og_graph *graph, const char *name, const og_tensor *given)
{
    struct ogi_value *value;
    og_tensor *tensor;
    TRY(ogi_require_value(graph, name, &value));
    value = ogi_value_is_defined(value) ? value : ogi_value_definition(value);
    TRY(ogi_value_tensor(value, &tensor));
    bool is_main = value && value->graph->form == OGI_MAIN_GRAPH;
    og_type *input = is_main && !og_graph_get_constant(value->graph, name)
                         ? ogi_value_mention(value, OGI_INPUTS)
                         : NULL;
    if (!input && (!tensor || tensor->is_sparse))
        return ogi_fail(OG_ERROR_GRAPH,
                        "'%s' is neither a dense constant nor an input of the model", name);
    og_dtype dtype = tensor ? og_tensor_dtype(tensor) : og_type_dtype(input);
    if (input) {
        TRY(require_input_takes(input, given));
        TRY(og_graph_remove_declaration(value->graph, input));
    }
    if (!tensor)
        TRY(ogi_define_constant(value, given, &tensor));
    return convert_into(tensor, given, dtype, name);
}

static og_status set_constant_data(og_graph *graph, const char *name, og_dtype dtype,
                                   const int64_t *dims, size_t rank, const void *data, size_t size)
{
    og_model *scratch = og_model_new(0);
    const og_tensor *given = scratch ? og_graph_add_initializer(og_model_graph(scratch), "data",
                                                                dtype, dims, rank, data, size)
                                     : NULL;
    og_status status = given ? set_constant(graph, name, given) : ogi_last_failure();
    og_model_free(scratch);
    return status;
}

og_status og_graph_set_constant(og_graph *graph, const char *value, og_dtype dtype,
                                const int64_t *dims, size_t rank, const void *data, size_t size)
{
    return OGI_EDIT(graph, set_constant_data(graph, value, dtype, dims, rank, data, size));
}

static og_status freeze_defaults(og_model *model)
{
    og_graph *graph = og_model_graph(model);
    FOR_EACH (struct ogi_mention, tensor, graph->initializers.first) {
        if (ogi_value_mention(tensor->value, OGI_INPUTS))
            TRY(ogi_raise_ir_version(model, 4));
        og_type *input = ogi_value_mention(tensor->value, OGI_INPUTS);
        if (input)
            TRY(og_graph_remove_declaration(graph, input));
    }
    return OG_OK;
}

og_status og_model_freeze_defaults(og_model *model, size_t *count)
{
    size_t before = og_graph_declaration_count(og_model_graph(model), OG_INPUT);
    og_status status = OGI_EDIT(model, freeze_defaults(model));
    if (count)
        *count = before - og_graph_declaration_count(og_model_graph(model), OG_INPUT);
    return status;
}
