/* Classical machine learning, and the optimizers of the training preview. */
#include "ops/rules.h"

/* A vector is one row. */
static ogi_dim row_count(const struct ogi_inference *call)
{
    int rank = ogi_input(call, 0)->rank;
    return rank == 1 ? ogi_dim_of(1) : ogi_input_dim(call, 0, 0);
}

/* The first of two lists that is not empty, or NULL. */
static const og_attr *either_list(const struct ogi_inference *call, const char *one,
                                  const char *other)
{
    const og_attr *attr = ogi_attribute(call, one);
    attr = og_attr_count(attr) ? attr : ogi_attribute(call, other);
    return og_attr_count(attr) ? attr : NULL;
}

static ogi_dim length_of(const og_attr *list)
{
    return list ? ogi_dim_of((int64_t)og_attr_count(list)) : ogi_dim_unknown();
}

void ogi_infer_same_as_float(struct ogi_inference *call)
{
    call->dtypes[0] = OG_FLOAT;
    ogi_infer_same(call);
}

void ogi_infer_category_mapper(struct ogi_inference *call)
{
    og_dtype from = call->dtypes[0];
    call->dtypes[0] = from == OG_STRING ? OG_INT64 : from == OG_INT64 ? OG_STRING : OG_UNDEFINED;
    ogi_infer_same(call);
}

void ogi_infer_label_encoder(struct ogi_inference *call)
{
    if (og_schema_since(og_node_schema(call->node)) == 1) {
        ogi_infer_category_mapper(call);
        return;
    }
    const og_attr *values = either_list(call, "values_tensor", "values_strings");
    call->dtypes[0] =
        ogi_attribute_dtype(values ? values : either_list(call, "values_int64s", "values_floats"));
    ogi_infer_same(call);
}

void ogi_infer_one_hot_encoder(struct ogi_inference *call)
{
    struct ogi_shape shape = ogi_input_shape(call, 0);
    ogi_shape_append(&shape, length_of(either_list(call, "cats_strings", "cats_int64s")));
    call->dtypes[0] = OG_FLOAT;
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_feature_extractor(struct ogi_inference *call)
{
    struct ogi_shape shape = ogi_input_shape(call, 0);
    const struct ogi_fact *indices = ogi_input(call, 1);
    if (!ogi_require_rank(call, 0, 1, OGI_MAX_RANK))
        return;
    shape.dims[shape.rank - 1] = ogi_product(call, indices->dims, indices->rank);
    if (shape.rank == 1)
        ogi_shape_insert(&shape, 0, ogi_dim_of(1));
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_feature_vectorizer(struct ogi_inference *call)
{
    size_t count = 0;
    const int64_t *widths = og_attr_ints(ogi_attribute(call, "inputdimensions"), &count);
    ogi_dim total = count ? ogi_dim_of(0) : ogi_dim_unknown();
    for (size_t i = 0; widths && i < count; i++)
        total = ogi_plus(call, total, widths[i]);
    call->dtypes[0] = OG_FLOAT;
    OGI_SET_DIMS(call, 0, row_count(call), total);
}

/* Maps */

void ogi_infer_dict_vectorizer(struct ogi_inference *call)
{
    const struct ogi_fact *value = ogi_input(call, 0)->element;
    call->dtypes[0] = value ? value->dtype : OG_UNDEFINED;
    OGI_SET_DIMS(call, 0, ogi_dim_of(1),
                 length_of(either_list(call, "string_vocabulary", "int64_vocabulary")));
}

void ogi_infer_cast_map(struct ogi_inference *call)
{
    const char *to = ogi_text_attribute(call, "cast_to", "TO_FLOAT");
    bool is_sparse = strcmp(ogi_text_attribute(call, "map_form", "DENSE"), "SPARSE") == 0;
    call->dtypes[0] = strcmp(to, "TO_STRING") == 0  ? OG_STRING
                      : strcmp(to, "TO_INT64") == 0 ? OG_INT64
                                                    : OG_FLOAT;
    OGI_SET_DIMS(call, 0, ogi_dim_of(1),
                 is_sparse ? ogi_dim_of(ogi_int_attribute(call, "max_map", 1)) : ogi_dim_unknown());
}

void ogi_infer_zip_map(struct ogi_inference *call)
{
    struct ogi_facts *facts = call->facts;
    struct ogi_fact map =
        *ogi_fact_container(facts, OG_TYPE_MAP, ogi_fact_tensor(facts, OG_FLOAT, NULL, -1), -1);
    map.dtype = ogi_attribute_dtype(either_list(call, "classlabels_strings", "classlabels_int64s"));
    ogi_set_fact(call, 0,
                 map.dtype
                     ? ogi_fact_container(facts, OG_TYPE_SEQUENCE, ogi_fact_new(facts, map), -1)
                     : &ogi_nothing_known);
}

/* Classifiers and regressors */

static void set_classified(struct ogi_inference *call, const og_attr *labels, ogi_dim scores)
{
    call->dtypes[0] = labels ? ogi_attribute_dtype(labels) : OG_INT64;
    call->dtypes[1] = OG_FLOAT;
    OGI_SET_DIMS(call, 0, row_count(call));
    OGI_SET_DIMS(call, 1, row_count(call), scores);
}

void ogi_infer_linear_classifier(struct ogi_inference *call)
{
    const og_attr *labels = either_list(call, "classlabels_strings", "classlabels_ints");
    size_t classes = og_attr_count(labels),
           lines = og_attr_count(ogi_attribute(call, "intercepts"));
    /* One line parts two classes, and gives a score to each. */
    bool is_plain = lines == classes || (lines == 1 && classes == 2);
    set_classified(call, labels, is_plain ? length_of(labels) : ogi_dim_unknown());
}

void ogi_infer_svm_classifier(struct ogi_inference *call)
{
    const og_attr *labels = either_list(call, "classlabels_strings", "classlabels_ints");
    int64_t classes = (int64_t)og_attr_count(labels);
    /* Without probabilities ONNX Runtime scores each pair of classes, and the standard each class.
     */
    bool scores_pairs = classes > 3 && og_attr_count(ogi_attribute(call, "vectors_per_class")) &&
                        !og_attr_count(ogi_attribute(call, "prob_a"));
    set_classified(call, labels,
                   scores_pairs || classes < 2 ? ogi_dim_unknown() : ogi_dim_of(classes));
}

void ogi_infer_tree_classifier(struct ogi_inference *call)
{
    const og_attr *labels = either_list(call, "classlabels_strings", "classlabels_int64s");
    set_classified(call, labels, length_of(labels));
}

void ogi_infer_regressor(struct ogi_inference *call)
{
    call->dtypes[0] = OG_FLOAT;
    OGI_SET_DIMS(call, 0, row_count(call), ogi_dim_of(ogi_int_attribute(call, "targets", 1)));
}

void ogi_infer_tree_ensemble(struct ogi_inference *call)
{
    OGI_SET_DIMS(call, 0, row_count(call), ogi_dim_of(ogi_int_attribute(call, "n_targets", -1)));
}

void ogi_infer_tree_regressor(struct ogi_inference *call)
{
    call->dtypes[0] = OG_FLOAT;
    ogi_infer_tree_ensemble(call);
}

/* After a rate and a count come the tensors, their gradients and their states. */
void ogi_infer_optimizer(struct ogi_inference *call)
{
    size_t tensors = call->input_count - 2 - call->output_count;
    for (size_t i = 0; call->input_count > 2 + call->output_count && i < call->output_count; i++)
        call->outputs[i] =
            ogi_fact_type_only(call->facts, ogi_input(call, 2 + i + (i < tensors ? 0 : tensors)));
}
