/* What classical machine learning and the optimizers demand. */
#include "ops/demand.h"

#include <inttypes.h>

static size_t item_count(const og_attr *attr)
{
    const og_tensor *tensor = og_attr_tensor(attr, 0);
    return tensor ? og_tensor_count(tensor) : og_attr_count(attr);
}

void ogi_demand_label_encoder(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    const og_attr *keys =
        ogi_demand_one_of(call, "keys_tensor keys_strings keys_int64s keys_floats");
    const og_attr *values =
        ogi_demand_one_of(call, "values_tensor values_strings values_int64s values_floats");
    og_dtype wanted = ogi_attribute_dtype(keys), given = ogi_input(call, 0)->dtype;
    if (keys && values && item_count(keys) != item_count(values))
        ogi_object(call, OG_FAULT_ATTRIBUTE, "it has %zu keys and %zu values", item_count(keys),
                   item_count(values));
    if (og_dtype_name(wanted) && wanted && given && wanted != given)
        ogi_object(call, OG_FAULT_TYPE, "its keys are %s, but its input is %s",
                   og_dtype_name(wanted), og_dtype_name(given));
}

void ogi_demand_tree_nodes(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    const og_attr *features = ogi_attribute(call, "nodes_featureids");
    int64_t count = features ? (int64_t)og_attr_count(features) : -1;
    ogi_demand_length(call, "nodes_truenodeids", count);
    ogi_demand_length(call, "nodes_falsenodeids", count);
    size_t id_count = 0;
    const int64_t *ids = og_attr_ints(features, &id_count);
    int64_t highest = 0;
    for (size_t i = 0; ids && i < id_count; i++)
        highest = ids[i] > highest ? ids[i] : highest;
    ogi_dim width = ogi_input_dim(call, 0, -1);
    if (ogi_dim_is_number(width) && highest > 0 && highest >= width.number)
        ogi_refuse_input(call, 0, "hold feature %" PRId64 ", which a tree tests", highest);
}

/* F is the number of features, each of which has a coefficient in each line. */
void ogi_demand_linear_model(struct ogi_inference *call, struct ogi_letters *letters)
{
    int64_t count = (int64_t)og_attr_count(ogi_attribute(call, "coefficients"));
    int64_t lines = ogi_schema_attr(og_node_schema(call->node), "targets")
                        ? ogi_int_attribute(call, "targets", 1)
                        : (int64_t)og_attr_count(ogi_attribute(call, "intercepts"));
    if (count && lines > 0 && count % lines == 0)
        OGI_LETTER(letters, 'F') = ogi_dim_of(count / lines);
}

void ogi_demand_scaler(struct ogi_inference *call, struct ogi_letters *letters)
{
    size_t count = og_attr_count(ogi_attribute(call, "scale"));
    if (count > 1)
        OGI_LETTER(letters, 'F') = ogi_dim_of((int64_t)count);
}

void ogi_demand_optimizer(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    size_t group = strcmp(og_node_op_type(call->node), "Adam") == 0 ? 4 : 3;
    size_t count = (call->input_count - 2) / group;
    if (call->input_count != 2 + group * count || call->output_count != (group - 1) * count)
        ogi_object(call, OG_FAULT_PORTS, "it must have %zu inputs and %zu outputs for each tensor",
                   group, group - 1);
}
