/* The page is the same for every model, but for the one JSON object that is written here. */
#include "ir/element.h"
#include "view/data.h"
#include "view/page.h"

static og_status write_data(struct ogi_page *page, og_model *model, const og_view_options *options,
                            const og_outline *outline, const og_diff *diff)
{
    struct ogi_json *json = &page->json;
    ogi_json_open(json, '{');
    ogi_json_key(json, "model");
    TRY(ogi_page_write_model(page, outline, options->name ? options->name : "model.onnx"));
    TRY(ogi_page_index_nodes(page, outline));
    TRY(ogi_page_write_faults(page, model));
    if (options->pattern)
        TRY(ogi_page_write_matches(page, model, options->pattern));
    if (diff) {
        ogi_json_key(json, "before");
        TRY(ogi_page_write_model(page, og_diff_outline(diff, OG_BEFORE),
                                 options->before_name ? options->before_name
                                                      : "the earlier model"));
        ogi_page_write_changes(page, diff);
    }
    ogi_json_key(json, "report");
    ogi_json_text(json, options->report);
    ogi_json_key(json, "shared");
    ogi_json_pool_write(json, &page->shared);
    ogi_json_key(json, "layers");
    ogi_json_pool_write(json, &page->layers);
    ogi_json_close(json, '}');
    return OG_OK;
}

static char *write_page(og_model *model, const og_view_options *options, const og_outline *outline,
                        const og_diff *diff)
{
    struct ogi_page page = {0};
    ogi_json_raw(&page.json, ogi_page_start, strlen((const char *)ogi_page_start));
    og_status status = write_data(&page, model, options, outline, diff);
    ogi_json_raw(&page.json, ogi_page_end, strlen((const char *)ogi_page_end) + 1);
    if (status == OG_OK && page.json.failed)
        status = ogi_out_of_memory();
    ogi_json_pool_free(&page.shared);
    ogi_json_pool_free(&page.layers);
    ogi_map_free(&page.vertices);
    if (status == OG_OK)
        return page.json.text.items;
    free(page.json.text.items);
    return NULL;
}

char *og_model_view(og_model *model, const og_view_options *options)
{
    og_view_options chosen;
    if (ogi_require(model, "the model to view") != OG_OK ||
        ogi_read_options(&chosen, sizeof chosen, options) != OG_OK ||
        (chosen.pattern && og_pattern_check(chosen.pattern, NULL) != OG_OK))
        return NULL;
    og_diff *diff = chosen.before ? og_model_diff(chosen.before, model) : NULL;
    og_outline *own = chosen.before ? NULL : og_model_outline(model);
    const og_outline *outline = diff ? og_diff_outline(diff, OG_AFTER) : own;
    char *page = outline ? write_page(model, &chosen, outline, diff) : NULL;
    og_outline_free(own);
    og_diff_free(diff);
    return page;
}
