#include "analysis/profile_layers.h"

#include <onnxgraph/metadata.h>
#include <onnxgraph/node.h>

#include <string.h>

static const char modules_key[] = "pkg.torch.onnx.name_scopes";

static size_t path_length(const struct ogi_layer_path *path)
{
    return path->depth ? path->lengths[path->depth - 1] : 0;
}

static void descend(struct ogi_layer_path *path, char separator, const char *name, size_t length)
{
    size_t end = path_length(path);
    if (!length || path->depth == OGI_MAX_LAYER_DEPTH || length >= OGI_MAX_LAYER_PATH - end)
        return;
    if (end)
        path->text[end++] = separator;
    memcpy(path->text + end, name, length);
    path->lengths[path->depth++] = end + length;
}

/* A module's name may repeat that of the one before it: `blocks`, then `blocks.0`. */
static void descend_in_torch(struct ogi_layer_path *path, const char *name, size_t length,
                             const char *before, size_t before_length)
{
    bool repeats = before_length && length > before_length && name[before_length] == '.' &&
                   memcmp(name, before, before_length) == 0;
    size_t skipped = repeats ? before_length + 1 : 0;
    descend(path, '.', name + skipped, length - skipped);
}

/* A Python list, such as `['', 'blocks', 'blocks.0', 'add']`, which ends with the operation. */
static void read_module_list(const char *list, struct ogi_layer_path *path)
{
    static const char no_module[] = "_empty_nn_module_stack";
    const char *before = "";
    size_t before_length = 0;
    for (const char *quote = strchr(list, '\''); quote;) {
        const char *name = quote + 1;
        size_t length = strcspn(name, "'");
        quote = name[length] ? strchr(name + length + 1, '\'') : NULL;
        if (quote && strncmp(name, no_module, strlen(no_module)) != 0)
            descend_in_torch(path, name, length, before, before_length);
        before = name;
        before_length = length;
    }
}

/* `/blocks/blocks.0/Add` from torch, or `model/dense/MatMul;...` from TensorFlow and others. */
static void read_scopes(const char *name, struct ogi_layer_path *path)
{
    bool is_torch = *name == '/';
    const char *before = "";
    size_t before_length = 0;
    for (size_t length; name[length = strcspn(name, "/;")] == '/'; name += length + 1) {
        if (is_torch)
            descend_in_torch(path, name, length, before, before_length);
        else
            descend(path, '/', name, length);
        before = name;
        before_length = length;
    }
}

void ogi_read_layer_path(const og_node *node, struct ogi_layer_path *path)
{
    const char *modules = og_node_get_metadata(node, modules_key);
    path->depth = 0;
    if (modules)
        read_module_list(modules, path);
    else
        read_scopes(og_node_name(node), path);
}

bool ogi_has_torch_path(const og_node *node)
{
    return *og_node_name(node) == '/' || og_node_get_metadata(node, modules_key);
}

void ogi_keep_shared_layers(struct ogi_layer_path *path, const struct ogi_layer_path *other)
{
    size_t depth = 0;
    while (depth < path->depth && depth < other->depth &&
           path->lengths[depth] == other->lengths[depth] &&
           memcmp(path->text, other->text, path->lengths[depth]) == 0)
        depth++;
    path->depth = depth;
}
