/* The layers that exporters record for a node. */
#ifndef OGI_ANALYSIS_PROFILE_LAYERS_H
#define OGI_ANALYSIS_PROFILE_LAYERS_H

#include <onnxgraph/common.h>

enum {
    OGI_MAX_LAYER_DEPTH = 32,
    OGI_MAX_LAYER_PATH = 1024
};

/* The innermost layer's path. That of each layer around it is a beginning of it. */
struct ogi_layer_path {
    size_t depth;
    size_t lengths[OGI_MAX_LAYER_DEPTH];
    char text[OGI_MAX_LAYER_PATH];
};

/* Both torch exporters give a module's own path, as in `layers.0.mlp`. Deeper layers are left out.
 */
void ogi_read_layer_path(const og_node *node, struct ogi_layer_path *path);

/* Whether torch's exporter named the node, so that an empty path means the outermost module. */
bool ogi_has_torch_path(const og_node *node);

/* Shorten `path` to the layers that it shares with `other`. */
void ogi_keep_shared_layers(struct ogi_layer_path *path, const struct ogi_layer_path *other);

#endif
