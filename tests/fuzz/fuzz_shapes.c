/* Inference on any model that parses: a lenient run never reports a contradiction. */
#include "fuzz.h"

#include <onnxgraph/onnxgraph.h>

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    og_model *model = og_model_parse_memory(data, size, NULL);
    if (!model)
        return 0;
    og_profile_free(og_model_profile(model));
    og_free(og_model_view(model, NULL));
    og_split_options halves = {.size = sizeof halves, .parts = 2};
    og_split_free(og_model_split(model, &halves));
    (void)og_model_infer_shapes(model, 0);
    if (og_model_infer_shapes(model, OG_INFER_LENIENT | OG_INFER_REFRESH) == OG_ERROR_GRAPH)
        abort();
    (void)og_model_set_batch(model, 3, size % 2 ? "n" : NULL, 0, NULL);
    og_model_free(model);
    return 0;
}
