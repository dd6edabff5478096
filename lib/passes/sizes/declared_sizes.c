/* Reading and writing declared sizes, and bringing the outputs' into line with the inputs'. */
#include "passes/sizes/sizes.h"

#include "ir/type.h"

og_size ogi_declared_size(const og_type *type, size_t axis)
{
    return (og_size){og_type_dim(type, axis), og_type_dim_symbol(type, axis)};
}

og_status ogi_declare_size(og_type *type, size_t axis, og_size size)
{
    return size.symbol ? og_type_set_dim_symbol(type, axis, size.symbol)
                       : og_type_set_dim(type, axis, size.number);
}

bool ogi_is_fed(og_graph *graph, const og_type *input)
{
    return !og_graph_get_initializer(graph, og_type_name(input));
}

bool ogi_is_input_symbol(og_graph *graph, const char *symbol)
{
    for (size_t i = 0; i < og_graph_declaration_count(graph, OG_INPUT); i++) {
        const og_type *input = og_graph_declaration(graph, OG_INPUT, i);
        for (size_t axis = 0; axis < ogi_declared_rank(input); axis++) {
            const char *own = og_type_dim_symbol(input, axis);
            if (own && strcmp(own, symbol) == 0)
                return true;
        }
    }
    return false;
}

/* A name that the author gave to an output's size, and no expression in the inputs' symbols. */
static bool is_own_symbol(og_graph *graph, const char *symbol)
{
    return symbol && !strpbrk(symbol, "+-*/(") && !ogi_is_placeholder(symbol) &&
           !ogi_is_input_symbol(graph, symbol);
}

static og_status fill_gaps(og_graph *graph, og_type *output, const og_type *former, bool is_stale)
{
    bool is_rankless = og_type_rank(output) < 0 && og_type_rank(former) >= 0;
    og_dtype dtype = og_type_dtype(output);
    if (og_type_get_kind(output) == OG_TYPE_UNKNOWN || is_rankless)
        TRY(og_type_assign(output, former));
    if (is_rankless && dtype != OG_UNDEFINED)
        TRY(og_type_set_dtype(output, dtype));
    if (og_type_rank(output) != og_type_rank(former))
        return OG_OK;

    for (size_t axis = 0; axis < ogi_declared_rank(output); axis++) {
        og_size old = ogi_declared_size(former, axis), now = ogi_declared_size(output, axis);
        if (is_stale)
            old.number = -1;
        if (is_rankless || (now.number < 0 && (!now.symbol || is_own_symbol(graph, old.symbol))))
            TRY(ogi_declare_size(output, axis, old));
    }
    return OG_OK;
}

static og_status refresh(og_model *model, og_graph *notes, bool is_lenient, bool is_stale)
{
    og_graph *graph = og_model_graph(model);
    size_t count = og_graph_declaration_count(graph, OG_OUTPUT);
    for (size_t i = 0; i < count; i++) {
        const og_type *output = og_graph_declaration(graph, OG_OUTPUT, i);
        og_type *note = og_graph_declare(notes, OG_OUTPUT, og_type_name(output));
        TRY(note ? og_type_assign(note, output) : ogi_last_failure());
    }
    TRY(og_model_infer_shapes(model, OG_INFER_REFRESH | (is_lenient ? OG_INFER_LENIENT : 0)));
    for (size_t i = 0; i < count; i++)
        TRY(fill_gaps(graph, og_graph_declaration(graph, OG_OUTPUT, i),
                      og_graph_declaration(notes, OG_OUTPUT, i), is_stale));
    return OG_OK;
}

og_status ogi_refresh_declarations(og_model *model, bool is_lenient, bool is_stale)
{
    og_model *notes = og_model_new(0);
    if (!notes)
        return ogi_last_failure();
    og_status status = refresh(model, og_model_graph(notes), is_lenient, is_stale);
    og_model_free(notes);
    return status;
}
