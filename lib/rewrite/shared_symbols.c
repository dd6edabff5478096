/* The symbols that stand at several axes of the model's inputs, which exporters give carelessly. */
#include "rewrite/runner.h"

#include "ir/type.h"

#include <stdio.h>

struct sharing {
    struct ogi_map first_inputs; /* by symbol; NULL once it is listed */
    char *list;
};

static og_status meet_symbol(struct sharing *sharing, const char *symbol, const char *input)
{
    union ogi_word *first = ogi_map_find_text(&sharing->first_inputs, symbol);
    if (!first) {
        first = ogi_map_put_text(&sharing->first_inputs, symbol);
        if (first)
            first->pointer = (void *)input;
        return first ? OG_OK : OG_ERROR_MEMORY;
    }
    size_t length = strlen(sharing->list);
    if (first->pointer)
        (void)snprintf(sharing->list + length, OGI_MESSAGE_SIZE - length, "%s'%s' of '%s' and '%s'",
                       length ? ", " : "", symbol, (const char *)first->pointer, input);
    first->pointer = NULL;
    return OG_OK;
}

static og_status meet_input(struct sharing *sharing, const og_type *type)
{
    const char *input = og_type_name(type);
    while (og_type_element(type))
        type = og_type_element(type);
    for (int64_t axis = 0; axis < og_type_rank(type); axis++) {
        const char *symbol = og_type_dim_symbol(type, (size_t)axis);
        if (symbol && !ogi_is_placeholder(symbol))
            TRY(meet_symbol(sharing, symbol, input));
    }
    return OG_OK;
}

og_status ogi_list_shared_symbols(og_model *model, char list[OGI_MESSAGE_SIZE])
{
    og_graph *graph = og_model_graph(model);
    struct sharing sharing = {.list = list};
    og_status status = OG_OK;
    *list = '\0';
    for (size_t i = 0; status == OG_OK && i < og_graph_declaration_count(graph, OG_INPUT); i++)
        status = meet_input(&sharing, og_graph_declaration(graph, OG_INPUT, i));
    ogi_map_free(&sharing.first_inputs);
    return status;
}
