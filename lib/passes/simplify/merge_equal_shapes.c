/* Exporters work out the batch size anew in every layer. Inference shows that it is the same. */
#include "rewrite/pass.h"

struct key {
    size_t size;
    uint64_t words[3 + OGI_MAX_RANK + 2 * OGI_MAX_FOLLOWED];
};

/* False unless every element is known, and not all are numbers. */
static bool make_key(struct ogi_run *run, og_graph *graph, const char *value, struct key *key)
{
    const struct ogi_fact *fact = ogi_facts_get(run->facts, graph, value);
    size_t count;
    const ogi_dim *elements = fact->constant ? NULL : ogi_fact_elements(run->facts, fact, &count);
    if (!elements)
        return false;
    uint64_t *word = key->words;
    *word++ = (uintptr_t)graph;
    *word++ = (uint64_t)fact->dtype;
    *word++ = (uint64_t)fact->rank;
    for (int axis = 0; axis < fact->rank; axis++)
        *word++ = (uint64_t)fact->dims[axis].number;
    bool symbolic = false;
    for (size_t i = 0; i < count; i++) {
        if (!ogi_dim_is_known(elements[i]))
            return false;
        symbolic |= !ogi_dim_is_number(elements[i]);
        *word++ = (uint64_t)elements[i].number;
        *word++ = (uintptr_t)elements[i].terms;
    }
    key->size = (size_t)(word - key->words) * sizeof *word;
    return symbolic;
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    og_graph *graph = og_node_graph(node);
    struct key key, earlier_key;
    if (og_node_output_count(node) != 1 || !make_key(run, graph, og_node_output(node, 0), &key))
        return OG_OK;
    union ogi_word *noted = ogi_map_put(run->memo, key.words, key.size);
    if (!noted)
        return OG_ERROR_MEMORY;
    const og_node *earlier = noted->pointer;
    if (earlier && !og_node_is_removed(earlier) &&
        make_key(run, graph, og_node_output(earlier, 0), &earlier_key) &&
        earlier_key.size == key.size && memcmp(earlier_key.words, key.words, key.size) == 0)
        return ogi_forward(run, node, og_node_output(earlier, 0),
                           "gives sizes that an earlier node has, and was removed");
    noted->pointer = node;
    return OG_OK;
}

const struct og_pass ogi_pass_merge_equal_shapes = {
    .name = "merge-equal-shapes",
    .summary = "Keep one of several computations that give the same symbolic sizes",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .visit_node = visit,
    .enters_functions = true,
};
