/* The edit that bench_edit.py times: an Identity after every Relu. */
#include <onnxgraph/onnxgraph.h>

#include <stdio.h>
#include <stdlib.h>

static og_status insert_identities(og_model *model)
{
    og_graph *graph = og_model_graph(model);
    size_t count;
    og_node **anchors = og_graph_get_nodes(graph, "Relu", &count);
    og_status status = anchors ? og_model_begin(model) : og_error_code();
    if (status == OG_OK) {
        for (size_t i = 0; i < count; i++) {
            char name[32];
            (void)snprintf(name, sizeof name, "inserted_%zu", i);
            og_graph_insert_node(graph, anchors[i], 0, OG_AFTER,
                                 og_graph_add_node(graph, name, "Identity"));
        }
        status = og_model_commit(model);
    }
    og_free(anchors);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 3 && argc != 4) {
        (void)fprintf(stderr, "usage: %s INPUT OUTPUT [THREADS]\n", argv[0]);
        return EXIT_FAILURE;
    }
    og_model *model = og_model_parse(argv[1], NULL);
    og_save_options options = {sizeof options, .threads = argv[3] ? strtol(argv[3], NULL, 10) : 1};
    bool done = model && insert_identities(model) == OG_OK &&
                og_model_save(model, argv[2], &options) == OG_OK;
    if (!done)
        (void)fprintf(stderr, "%s\n", og_error_message());
    og_model_free(model);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
