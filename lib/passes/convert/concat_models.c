/* og_model_concat(): two models are brought to the same opsets, and then joined. */
#include "passes/convert/conversion.h"

#include "edit/concat.h"

#include <inttypes.h>

struct domain_version {
    const char *domain;
    int64_t version;
};

static og_status convert_job(struct ogi_run *run, const void *context)
{
    const struct domain_version *wanted = context;
    return ogi_convert_domain(run, wanted->domain, &(og_convert_options){.opset = wanted->version});
}

static og_status convert_to(og_model *model, const char *domain, int64_t version)
{
    return ogi_run_job(model, NULL, convert_job, &(struct domain_version){domain, version}, NULL);
}

static og_status meet(og_model *first, og_model *second, const char *domain)
{
    int64_t versions[] = {og_model_opset(first, domain), og_model_opset(second, domain)};
    if (!versions[0] || !versions[1] || versions[0] == versions[1] ||
        !ogi_uses_domain(first, domain) || !ogi_uses_domain(second, domain))
        return OG_OK;
    og_model *models[] = {first, second};
    bool newer = versions[1] > versions[0];
    og_status status = convert_to(models[!newer], domain, versions[newer]);
    if (status != OG_ERROR_UNSUPPORTED && status != OG_ERROR_ARGUMENT)
        return status;

    /* The newer opset may have dropped an operator. If this fails too, the first cause is told. */
    char *cause = ogi_format("%s", og_error_message());
    status = cause ? convert_to(models[newer], domain, versions[!newer]) : OG_ERROR_MEMORY;
    if (status == OG_ERROR_UNSUPPORTED || status == OG_ERROR_ARGUMENT)
        status = ogi_fail(OG_ERROR_UNSUPPORTED,
                          "the first model uses '%s' at opset %" PRId64
                          " and the second at %" PRId64 ", and neither can be converted: %s",
                          *domain ? domain : "ai.onnx", versions[0], versions[1], cause);
    free(cause);
    return status;
}

static og_status infer_strictly(og_model *model)
{
    struct ogi_facts *facts;
    og_status status = ogi_facts_infer(model, 0, &facts);
    ogi_facts_free(facts);
    return status;
}

static og_status infer_a_copy(const og_model *model)
{
    og_model *copy = og_model_copy(model);
    og_status status = copy ? infer_strictly(copy) : ogi_last_failure();
    og_model_free(copy);
    return status;
}

/* A symbol at a joint may stand for a size that the second model cannot take. */
static og_status require_fit(og_model *joined, const og_model *first, const og_model *second)
{
    og_status status = infer_strictly(joined);
    if (status != OG_ERROR_GRAPH)
        return status;
    char *cause = ogi_format("%s", og_error_message());
    status = cause ? infer_a_copy(first) : OG_ERROR_MEMORY;
    if (status == OG_OK)
        status = infer_a_copy(second);
    if (status == OG_OK)
        status = ogi_fail(OG_ERROR_GRAPH, "the second model cannot take what the first gives: %s",
                          cause);
    else if (status == OG_ERROR_GRAPH)
        status = OG_OK; /* it was at odds with itself before */
    free(cause);
    return status;
}

og_model *og_model_concat(const og_model *first, const og_model *second, const char *const *outputs,
                          const char *const *inputs, size_t count, uint32_t flags)
{
    og_model *joined = og_model_copy(first);
    og_model *added = joined ? og_model_copy(second) : NULL;
    if (!added || meet(joined, added, "") != OG_OK || meet(joined, added, "ai.onnx.ml") != OG_OK ||
        ogi_join_models(joined, added, outputs, inputs, count, flags) != OG_OK ||
        require_fit(joined, first, second) != OG_OK) {
        og_model_free(joined);
        joined = NULL;
    }
    og_model_free(added);
    return joined;
}
