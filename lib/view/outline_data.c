/* A model's outline, with the types, layers and costs of its vertices. */
#include "analysis/outline.h"
#include "analysis/profile_layers.h"
#include "view/data.h"

struct description {
    struct ogi_page *page;
    struct ogi_json *json;
    struct ogi_json *draft; /* of the next shared item */
    const og_outline *outline;
    og_model *model;
    /* Either is NULL if the model is too faulty for it. */
    struct ogi_facts *facts;
    og_profile *profile;
    struct ogi_map by_address; /* a node's cost, and a function's scope */
};

static union ogi_word look_up(const struct description *job, const void *address)
{
    union ogi_word *word = ogi_map_find(&job->by_address, (const void *)&address, sizeof address);
    return word ? *word : (union ogi_word){0};
}

static og_status note(struct description *job, const void *address, union ogi_word content)
{
    union ogi_word *word = ogi_map_put(&job->by_address, (const void *)&address, sizeof address);
    if (word)
        *word = content;
    return word ? OG_OK : OG_ERROR_MEMORY;
}

static void share_draft(struct description *job)
{
    ogi_json_integer(job->json, ogi_json_pool_add(&job->page->shared));
}

static int64_t add_layer(struct description *job, const char *path, size_t length, int64_t outer)
{
    struct ogi_json *draft = &job->page->layers.draft;
    ogi_json_open(draft, '[');
    ogi_json_bytes(draft, path, length);
    ogi_json_integer(draft, outer);
    ogi_json_close(draft, ']');
    return ogi_json_pool_add(&job->page->layers);
}

static int64_t add_profiled_layer(struct description *job, const og_cost *layer)
{
    return layer ? add_layer(job, layer->name, strlen(layer->name),
                             add_profiled_layer(job, layer->layer))
                 : -1;
}

/* A profile lists the nodes of the main graph alone. */
static int64_t layer_of(struct description *job, const og_node *node, const og_cost *cost)
{
    if (cost)
        return add_profiled_layer(job, cost->layer);
    struct ogi_layer_path path;
    ogi_read_layer_path(node, &path);
    int64_t layer = -1;
    for (size_t depth = 0; depth < path.depth; depth++)
        layer = add_layer(job, path.text, path.lengths[depth], layer);
    return layer;
}

/* [number or formula, how many items are unknown] */
static void write_amount(struct ogi_json *json, const og_amount *amount)
{
    ogi_json_open(json, '[');
    if (amount->formula)
        ogi_json_text(json, amount->formula);
    else
        ogi_json_integer(json, amount->number);
    ogi_json_unsigned(json, amount->unknown);
    ogi_json_close(json, ']');
}

static void write_cost(struct ogi_json *json, const og_cost *cost)
{
    if (!cost) {
        ogi_json_text(json, NULL);
        return;
    }
    ogi_json_open(json, '[');
    write_amount(json, &cost->macs);
    write_amount(json, &cost->parameter_bytes);
    write_amount(json, &cost->activation_bytes);
    ogi_json_text(json, cost->reason);
    ogi_json_close(json, ']');
}

/* [operator, domain, the names of its inputs, of its outputs, the scope of its function or 0] */
static void write_operator(struct description *job, const og_node *node)
{
    const og_schema *schema = og_node_schema(node);
    ogi_json_open(job->draft, '[');
    ogi_json_text(job->draft, og_node_op_type(node));
    ogi_json_text(job->draft, og_node_domain(node));
    for (og_side side = OG_BEFORE; side <= OG_AFTER; side++) {
        ogi_json_open(job->draft, '[');
        for (size_t i = 0; schema && og_schema_port_name(schema, side, i); i++)
            ogi_json_text(job->draft, og_schema_port_name(schema, side, i));
        ogi_json_close(job->draft, ']');
    }
    ogi_json_unsigned(job->draft, look_up(job, og_node_function(node)).number);
    ogi_json_close(job->draft, ']');
    share_draft(job);
}

static void write_node(struct description *job, const og_vertex *vertex)
{
    const og_node *node = vertex->node;
    const og_cost *cost = look_up(job, node).pointer;
    write_operator(job, node);
    ogi_json_integer(job->json, layer_of(job, node, cost));
    write_cost(job->draft, cost);
    share_draft(job);
    ogi_json_open(job->draft, '[');
    for (size_t i = 0; !vertex->constant && i < og_node_attr_count(node); i++)
        ogi_page_write_attribute(job->draft, og_node_attr(node, i));
    ogi_json_close(job->draft, ']');
    share_draft(job);
}

static void write_value_type(struct description *job, const og_vertex *vertex, const char *value)
{
    og_graph *graph = og_outline_scope(job->outline, vertex->scope)->graph;
    const struct ogi_fact *fact = job->facts ? ogi_facts_get(job->facts, graph, value) : NULL;
    bool is_declared =
        vertex->declaration && (vertex->scope == 0 || vertex->kind != OG_VERTEX_INPUT);
    if (vertex->constant)
        ogi_page_write_tensor(job->draft, vertex->constant);
    else if (fact && fact->kind != OG_TYPE_UNKNOWN && !is_declared)
        ogi_page_write_fact(job->draft, job->facts, fact);
    else
        ogi_page_write_type(job->draft, vertex->declaration ? vertex->declaration
                                                            : og_graph_get_type(graph, value));
    share_draft(job);
}

/*
 * [kind, label, inputs, outputs], and for a node also its operator, layer, cost and attributes.
 * Each input is a vertex and its port, or -1 and a name that nothing defines. Each output is a name
 * and a type; an output of the graph gives its declaration there.
 */
static void write_vertex(struct description *job, const og_vertex *vertex)
{
    struct ogi_json *json = job->json;
    ogi_json_open(json, '[');
    ogi_json_integer(json, vertex->kind);
    ogi_json_text(json, vertex->node ? vertex->label : NULL);
    ogi_json_open(json, '[');
    for (uint32_t port = 0; port < vertex->edge_count; port++) {
        const og_edge *edge = og_outline_edge(job->outline, vertex->first_edge + port);
        ogi_json_integer(json, edge->source == OG_NO_INDEX ? -1 : (int64_t)edge->source);
        if (edge->source == OG_NO_INDEX)
            ogi_json_text(json, edge->value);
        else
            ogi_json_integer(json, edge->source_port);
    }
    ogi_json_close(json, ']');
    ogi_json_open(json, '[');
    for (size_t port = 0; port < (vertex->node ? og_node_output_count(vertex->node) : 1); port++) {
        const char *value = vertex->node ? og_node_output(vertex->node, port) : vertex->label;
        ogi_json_text(json, value);
        write_value_type(job, vertex, value);
    }
    ogi_json_close(json, ']');
    if (vertex->node)
        write_node(job, vertex);
    ogi_json_close(json, ']');
}

/* [the attribute that holds it or its own name, the vertex that holds it or -1, its end] */
static void write_scope(struct ogi_json *json, const og_scope *scope)
{
    bool is_held = scope->owner != OG_NO_INDEX;
    ogi_json_open(json, '[');
    ogi_json_text(json, is_held ? og_attr_name((const og_attr *)scope->graph->element.parent)
                                : og_graph_name(scope->graph));
    ogi_json_integer(json, is_held ? (int64_t)scope->owner : -1);
    ogi_json_integer(json, scope->end);
    ogi_json_close(json, ']');
}

static void write_header(struct ogi_json *json, const og_model *model)
{
    const char *key;
    ogi_json_key(json, "producer");
    ogi_json_text(json, og_model_producer_name(model));
    ogi_json_key(json, "producerVersion");
    ogi_json_text(json, og_model_producer_version(model));
    ogi_json_key(json, "irVersion");
    ogi_json_integer(json, og_model_ir_version(model));
    ogi_json_key(json, "opsets");
    ogi_json_open(json, '[');
    for (size_t i = 0; (key = og_model_opset_domain(model, i)); i++) {
        ogi_json_text(json, key);
        ogi_json_integer(json, og_model_opset(model, key));
    }
    ogi_json_close(json, ']');
    ogi_json_key(json, "metadata");
    ogi_json_open(json, '[');
    for (size_t i = 0; (key = og_model_metadata_key(model, i)); i++) {
        const char *value = og_model_get_metadata(model, key);
        ogi_json_text(json, key);
        ogi_page_write_excerpt(json, value, value ? strlen(value) : 0);
    }
    ogi_json_close(json, ']');
}

static og_status explain_lack(struct description *job, const char *key, og_status status)
{
    if (!ogi_page_survives(status))
        return status;
    ogi_json_key(job->json, key);
    ogi_json_text(job->json, status == OG_OK ? NULL : og_error_message());
    return OG_OK;
}

static og_status analyse(struct description *job)
{
    job->profile = og_model_profile(job->model);
    TRY(explain_lack(job, "whyNoCosts", job->profile ? OG_OK : ogi_last_failure()));
    for (size_t i = 0; i < og_profile_count(job->profile, OG_BY_NODE); i++) {
        const og_cost *cost = og_profile_cost(job->profile, OG_BY_NODE, i);
        TRY(note(job, cost->node, (union ogi_word){.pointer = (void *)cost}));
    }
    for (uint32_t scope = 1; scope <= og_model_function_count(job->model); scope++)
        TRY(note(job, og_outline_scope(job->outline, scope)->graph,
                 (union ogi_word){.number = scope}));
    og_status status = ogi_facts_infer(job->model, OG_INFER_LENIENT, &job->facts);
    return explain_lack(job, "whyNoShapes",
                        status == OG_OK ? ogi_facts_infer_functions(job->facts) : status);
}

static og_status describe(struct description *job, const char *name)
{
    struct ogi_json *json = job->json;
    ogi_json_open(json, '{');
    ogi_json_key(json, "name");
    ogi_json_text(json, name);
    write_header(json, job->model);
    TRY(analyse(job));
    if (job->profile) {
        ogi_json_key(json, "peak");
        write_amount(json, og_profile_peak(job->profile));
    }
    ogi_json_key(json, "scopes");
    ogi_json_open(json, '[');
    for (uint32_t i = 0; og_outline_scope(job->outline, i); i++)
        write_scope(json, og_outline_scope(job->outline, i));
    ogi_json_close(json, ']');
    ogi_json_key(json, "vertices");
    ogi_json_open(json, '[');
    for (uint32_t i = 0; i < og_outline_vertex_count(job->outline); i++)
        write_vertex(job, og_outline_vertex(job->outline, i));
    ogi_json_close(json, ']');
    ogi_json_close(json, '}');
    return job->facts ? ogi_facts_status(job->facts) : OG_OK;
}

og_status ogi_page_write_model(struct ogi_page *page, const og_outline *outline, const char *name)
{
    struct description job = {.page = page,
                              .json = &page->json,
                              .draft = &page->shared.draft,
                              .outline = outline,
                              .model = outline->model};
    og_status status = describe(&job, name);
    ogi_facts_free(job.facts);
    og_profile_free(job.profile);
    ogi_map_free(&job.by_address);
    return status;
}
