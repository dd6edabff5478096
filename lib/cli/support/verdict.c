#include "support/verdict.h"

#include "support/fail.h"

/* Vendors add attributes of their own. */
static bool is_excused(og_fault fault, const og_node *node)
{
    const og_schema *schema = fault == OG_FAULT_ATTRIBUTE ? og_node_schema(node) : NULL;
    for (size_t i = 0; schema != NULL && i < og_node_attr_count(node); i++) {
        if (!og_schema_attr_kind(schema, og_attr_name(og_node_attr(node, i))))
            return true;
    }
    return false;
}

static void check(og_model *model, og_fault_fn report, void *context)
{
    og_status status = og_model_check_strict(model, OG_CHECK_SKIP_STRUCTURE, report, NULL, context);
    if (status != OG_ERROR_GRAPH)
        require_ok(status);
}

static void note_fault(void *has_fault, og_fault fault, og_node *node, const char *message)
{
    (void)message;
    *(bool *)has_fault |= !is_excused(fault, node);
}

bool is_faultless(og_model *model)
{
    bool has_fault = false;
    check(model, note_fault, &has_fault);
    return !has_fault;
}

static void show_fault(void *refuses, og_fault fault, og_node *node, const char *message)
{
    if (is_excused(fault, node))
        return;
    if (*(bool *)refuses)
        fail("%s (--lenient goes on all the same)", message);
    warn("warning: %s", message);
}

void judge_edits(og_model *model, bool refuses)
{
    check(model, show_fault, &refuses);
}
