/* What a library that is built without the page has in its place. */
#include "base/error.h"

#include <onnxgraph/view.h>

char *og_model_view(og_model *model, const og_view_options *options)
{
    (void)model, (void)options;
    ogi_set_error(OG_ERROR_UNSUPPORTED,
                  "this build has no page: it needs dagre, and Meson's option -Dview=enabled");
    return NULL;
}
