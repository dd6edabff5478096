/* Nodes that work along every axis of a value, after a Squeeze has taken the batch's away. */
#include "passes/sizes/batch/batch.h"

#include "ops/inference.h"

static bool can_lift(struct ogi_batch *batch)
{
    struct ogi_batch_value data = ogi_batch_input(batch, 0);
    bool can = ogi_dim_is(batch->old_size, 1) && data.role == OGI_BATCHED && data.old->rank > 0 &&
               data.old->rank < OGI_MAX_RANK && !ogi_place_is_pure(data.place);
    for (size_t i = 1; can && i < og_node_input_count(batch->node); i++)
        can = !ogi_has_input(batch->node, i) || ogi_batch_input(batch, i).role < OGI_BATCHED;
    for (size_t i = 0; can && i < og_node_output_count(batch->node); i++)
        can = !ogi_is_used(batch->run->graph, og_node_output(batch->node, i)) ||
              ogi_batch_old_output(batch, i)->rank >= 0;
    return can;
}

/* The place in which each sample's elements stand together. */
static struct ogi_batch_place front_of(const struct ogi_fact *old, struct ogi_batch_place former)
{
    return (struct ogi_batch_place){.outer = ogi_dim_of(1),
                                    .inner = old->dims[0],
                                    .is_guess = true,
                                    .merger = former.merger,
                                    .is_meant = former.is_meant};
}

static struct ogi_batch_shape lifted_shape(const struct ogi_batch *batch,
                                           const struct ogi_fact *old)
{
    struct ogi_batch_shape shape = {.rank = old->rank + 1, .dims = {batch->new_size}};
    memcpy(shape.dims + 1, old->dims, (size_t)old->rank * sizeof *shape.dims);
    return shape;
}

/* A Reshape behind the node takes over the output's name, and gives it its old rank. */
static void lower_output(struct ogi_batch *batch, size_t index, struct ogi_batch_place former)
{
    struct ogi_run *run = batch->run;
    struct ogi_batch_value output = ogi_batch_get(batch, og_node_output(batch->node, index));
    if (output.old->rank == 0)
        ogi_batch_refuse(batch, "the batch axis is lost, since it gives a scalar");
    if (!ogi_batch_is_sound(batch))
        return;
    const char *inner = og_graph_new_value_name(run->graph, output.name);
    ogi_rewrite_check(run,
                      inner ? og_node_set_output(batch->node, index, inner) : ogi_last_failure());
    if (!ogi_batch_is_sound(batch))
        return;
    struct ogi_batch_shape shape = lifted_shape(batch, output.old);
    ogi_facts_assume(run->facts, run->graph, inner,
                     ogi_fact_tensor(run->facts, output.old->dtype, shape.dims, shape.rank));

    output.role = OGI_BATCHED;
    output.place = front_of(output.old, former);
    shape = ogi_placed_shape(batch, output.old, output.place, batch->new_size);
    run->before = (og_node *)batch->node->element.next;
    const char *lowered = ogi_batch_reshape(batch, inner, &shape);
    run->before = batch->node;
    if (lowered)
        ogi_rewrite_check(
            run, og_node_set_output(og_graph_get_prev_node(run->graph, lowered), 0, output.name));
    ogi_batch_define(batch, output);
}

bool ogi_batch_lift(struct ogi_batch *batch, const og_operand *axes)
{
    if (!ogi_batch_is_sound(batch) || !can_lift(batch))
        return false;
    for (size_t i = 1; i < og_node_input_count(batch->node); i++)
        ogi_batch_restore_input(batch, i);
    struct ogi_batch_value data = ogi_batch_input(batch, 0);
    struct ogi_batch_shape shape = lifted_shape(batch, data.old);
    const char *in_order = ogi_batch_move(batch, data, front_of(data.old, data.place)).name;
    ogi_batch_set_input(batch, 0, ogi_batch_reshape(batch, in_order, &shape));
    if (axes) {
        for (size_t i = 1; i < og_node_input_count(batch->node); i++)
            ogi_rewrite_loosen(batch->run, batch->run->graph, og_node_input(batch->node, i));
        ogi_set_operands(batch->run, batch->node, axes, 1);
    }
    ogi_batch_report(batch, "'%s' gets an axis in front for the batch", data.name);
    for (size_t i = 0; i < og_node_output_count(batch->node); i++)
        if (ogi_is_used(batch->run->graph, og_node_output(batch->node, i)))
            lower_output(batch, i, data.place);
    return true;
}
