/*
 * ONNX infers that a Slice of opset 10 keeps a symbolic size, and ONNX Runtime plans its buffers
 * by that and then fails. Neither infers anything from starts that are computed.
 */
#include "passes/convert/conversion.h"

static bool changes_a_symbol(struct ogi_run *run, const og_node *node)
{
    struct ogi_slice slice;
    if (!og_node_is(node, "Slice") || !ogi_get_slice(run, node, &slice))
        return false;
    const struct ogi_fact *input = ogi_facts_input(run->facts, node, 0);
    const struct ogi_fact *output = ogi_facts_output(run->facts, node, 0);
    for (size_t i = 0; i < slice.axes.count; i++) {
        int64_t axis = slice.axes.at[i];
        if (axis < input->rank && axis < output->rank && !ogi_dim_is_number(input->dims[axis]) &&
            !ogi_dim_equal(input->dims[axis], output->dims[axis]))
            return true;
    }
    return false;
}

/* By way of a float, since a simplifier would see through integers. */
static const char *build_zero(struct ogi_run *run, const char *data, og_dtype dtype)
{
    const char *size = ogi_build(run, "size", "Size", ARGS(VALUE(data)));
    const char *real = ogi_build(run, "real", "Cast", ARGS(VALUE(size), INTEGER("to", OG_FLOAT)));
    const char *zero = ogi_build(run, "nothing", "Mul", ARGS(VALUE(real), REAL(NULL, 0)));
    return ogi_build(run, "zero", "Cast", ARGS(VALUE(zero), INTEGER("to", dtype)));
}

static og_status compute_starts(struct ogi_conversion *conversion, og_node *node)
{
    struct ogi_run *run = conversion->run;
    const char *starts = og_node_input(node, 1);
    TRY(ogi_rewrite_begin(run, node));
    const char *zero = build_zero(run, og_node_input(node, 0), ogi_value_dtype(run, starts));
    starts = ogi_build(run, "starts", "Add", ARGS(VALUE(starts), VALUE(zero)));
    for (size_t i = 0; starts && i < run->built.count; i++)
        if (ogi_why_ruled_out(conversion->filter, run->built.items[i].node))
            starts = NULL;
    if (!starts) {
        ogi_note(run, OG_NOTE_WARNING, og_node_label(node),
                 "ONNX Runtime may misjudge a Slice of opset 10 along a symbolic axis");
        return ogi_rewrite_abandon(run);
    }
    og_node_set_input(node, 1, starts);
    ogi_note(run, OG_NOTE_REMARK, og_node_label(node),
             "its starts are now computed, lest runtimes take a Slice of opset 10 to keep a "
             "symbolic size");
    return ogi_rewrite_commit(run, "computes its starts");
}

struct slice_search {
    struct ogi_run *run;
    VECTOR(og_node *) found;
};

static og_status note_slice(void *context, og_node *node)
{
    struct slice_search *search = context;
    return changes_a_symbol(search->run, node) ? VECTOR_PUSH(search->found, node) : OG_OK;
}

og_status ogi_guard_slices_10(struct ogi_conversion *conversion, og_graph *root)
{
    struct slice_search search = {.run = conversion->run};
    og_status status = ogi_visit_nodes(root, note_slice, &search);
    for (size_t i = 0; status == OG_OK && i < search.found.count; i++)
        status = compute_starts(conversion, search.found.items[i]);
    free((void *)search.found.items);
    return status;
}
