/* Signals, text and encoded images. */
#include "ops/rules.h"

static ogi_dim one_sided(struct ogi_inference *call, ogi_dim length)
{
    return ogi_plus(call, ogi_over(call, length, 2), 1);
}

void ogi_infer_window(struct ogi_inference *call)
{
    call->dtypes[0] = ogi_dtype_attribute(call, "output_datatype", OG_FLOAT);
    OGI_SET_DIMS(call, 0, ogi_input_scalar(call, 0));
}

void ogi_infer_mel_weights(struct ogi_inference *call)
{
    call->dtypes[0] = ogi_dtype_attribute(call, "output_datatype", OG_FLOAT);
    OGI_SET_DIMS(call, 0, one_sided(call, ogi_input_scalar(call, 1)), ogi_input_scalar(call, 0));
}

void ogi_infer_dft(struct ogi_inference *call)
{
    struct ogi_shape shape = ogi_input_shape(call, 0);
    bool half = ogi_int_attribute(call, "onesided", 0) != 0;
    bool to_real = half && ogi_int_attribute(call, "inverse", 0);
    ogi_dim given = ogi_is_given(call, 2)
                        ? ogi_input_scalar(call, 2)
                        : ogi_dim_of(call->opset < 20 ? ogi_int_attribute(call, "axis", 1) : -2);
    if (!ogi_require_rank(call, 0, 2, OGI_MAX_RANK))
        return;
    int axis = ogi_dim_is_number(given) ? ogi_axis(call, given.number, shape.rank) : -1;
    if (axis >= 0) {
        ogi_dim length = shape.dims[axis];
        if (ogi_is_given(call, 1))
            length = ogi_input_scalar(call, 1);
        else if (to_real)
            length = ogi_times(call, ogi_plus(call, length, -1), 2);
        shape.dims[axis] = half && !to_real ? one_sided(call, length) : length;
    } else if (half || ogi_is_given(call, 1)) {
        shape = ogi_shape_of_rank(shape.rank);
    }
    shape.dims[shape.rank - 1] = ogi_dim_of(to_real ? 1 : 2);
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_stft(struct ogi_inference *call)
{
    ogi_dim samples = ogi_input_dim(call, 0, 1);
    ogi_dim frame =
        ogi_is_given(call, 2) || ogi_is_given(call, 3) ? ogi_input_dim(call, 2, 0) : samples;
    if (!ogi_unify(&frame, ogi_input_scalar(call, 3)))
        ogi_contradict(call, 2, 2, "the window is not as long as a frame");
    ogi_dim hops = ogi_dim_divide(call->algebra, ogi_dim_subtract(call->algebra, samples, frame),
                                  ogi_input_scalar(call, 1));
    OGI_SET_DIMS(call, 0, ogi_input_dim(call, 0, 0), ogi_plus(call, hops, 1),
                 ogi_int_attribute(call, "onesided", 1) ? one_sided(call, frame) : frame,
                 ogi_dim_of(2));
}

void ogi_infer_image_decoder(struct ogi_inference *call)
{
    bool gray = strcmp(ogi_text_attribute(call, "pixel_format", "RGB"), "Grayscale") == 0;
    call->dtypes[0] = OG_UINT8;
    OGI_SET_DIMS(call, 0, ogi_dim_unknown(), ogi_dim_unknown(), ogi_dim_of(gray ? 1 : 3));
}

void ogi_infer_string_normalizer(struct ogi_inference *call)
{
    struct ogi_shape shape = ogi_input_shape(call, 0);
    /* An empty result is given one empty string. */
    if (shape.rank > 0)
        shape.dims[shape.rank - 1] =
            og_attr_count(ogi_attribute(call, "stopwords"))
                ? ogi_dim_unknown()
                : ogi_dim_max(call->algebra, shape.dims[shape.rank - 1], ogi_dim_of(1));
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_string_split(struct ogi_inference *call)
{
    struct ogi_shape shape = ogi_input_shape(call, 0);
    ogi_shape_append(&shape, ogi_dim_unknown());
    call->dtypes[1] = OG_INT64;
    ogi_set_shape(call, 0, &shape);
    ogi_set_like_input(call, 1, 0);
}

void ogi_infer_tf_idf(struct ogi_inference *call)
{
    struct ogi_shape shape = ogi_input_shape(call, 0);
    size_t count = 0;
    const int64_t *columns = og_attr_ints(ogi_attribute(call, "ngram_indexes"), &count);
    int64_t last = -1;
    for (size_t i = 0; columns && i < count; i++)
        last = columns[i] > last ? columns[i] : last;
    call->dtypes[0] = OG_FLOAT;
    if (shape.rank < 1)
        return;
    shape.dims[shape.rank - 1] = columns ? ogi_plus(call, ogi_dim_of(last), 1) : ogi_dim_unknown();
    ogi_set_shape(call, 0, &shape);
}
