/* What would help a node that cannot be converted. */
#include "passes/convert/conversion.h"

#include "ir/node.h"

#include <inttypes.h>

const char *ogi_advise(struct ogi_conversion *conversion, const og_node *node, const char *cause,
                       int64_t needed_opset, bool is_known)
{
    bool is_untyped = false, is_dynamic = false;
    const char *overridable = NULL;
    for (size_t i = 0; i < og_node_input_count(node); i++) {
        const struct ogi_fact *fact = ogi_facts_input(conversion->run->facts, node, i);
        if (!ogi_has_input(node, i))
            continue;
        conversion->lacks_facts |= ogi_is_vague(fact);
        is_untyped |= !fact->kind;
        if (!og_node_constant(node, i) &&
            og_graph_get_initializer(ogi_root_graph(og_node_graph(node)), og_node_input(node, i)))
            overridable = og_node_input(node, i);
        is_dynamic |= fact->kind == OG_TYPE_TENSOR && !ogi_fact_static_shape(fact, NULL);
    }
    const char *remedy = needed_opset > conversion->target
                             ? ogi_conversion_text(conversion, "try opset %" PRId64, needed_opset)
                         : ogi_why_ruled_out(conversion->filter, node)
                             ? "allow the operator, or give a rule for it "
                               "to 'rewrite'"
                             : "give a rule for it to 'rewrite'";
    bool may_need_shapes = conversion->obstacle || strstr(cause, "no constant") ||
                           strstr(cause, "known") || strstr(cause, " may ");
    if (overridable && may_need_shapes)
        return ogi_conversion_text(conversion, "take the initializer '%s' off the inputs, or %s",
                                   overridable, remedy);
    if (is_untyped && is_known)
        return ogi_conversion_text(conversion, "declare the types of its inputs, or %s", remedy);
    if (is_dynamic && may_need_shapes)
        return ogi_conversion_text(conversion, "fixed input shapes may help; or else %s", remedy);
    return remedy;
}
