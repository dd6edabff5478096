/* The page through its C call. What it shows is tested in a browser, from Python. */
#include "sweep.h"

#include <string.h>

static void a_page_is_one_document_with_the_models_names(void **state)
{
    char *page = og_model_view(model_from("x -> y: hidden = Relu(x); y = Neg(hidden)"), NULL);
    assert_memory_equal(page, "<!DOCTYPE html>", 15);
    assert_non_null(strstr(page, "\"hidden\""));
    assert_string_equal(page + strlen(page) - 8, "</html>\n");
    og_free(page);
}

static void bad_arguments_are_refused(void **state)
{
    og_model *model = model_from("x -> y: y = Neg(x)");
    assert_refused(og_model_view(NULL, NULL), OG_ERROR_ARGUMENT, "NULL");
    assert_refused(og_model_view(model, &(og_view_options){0}), OG_ERROR_ARGUMENT, "size");
    og_view_options options = {.size = sizeof options, .pattern = "Neg ->"};
    assert_refused(og_model_view(model, &options), OG_ERROR_ARGUMENT, "column");
}

static bool cancel(void *context, uint64_t done, uint64_t total)
{
    return false;
}

static void it_can_be_cancelled(void **state)
{
    og_model *model = model_from("x -> y: y = Neg(x)");
    for (int i = 0; i < 5000; i++)
        og_graph_add_node(og_model_graph(model), NULL, "Relu");
    og_model_set_progress(model, cancel, NULL);
    assert_refused(og_model_view(model, NULL), OG_ERROR_CANCELLED, "cancelled");
}

static og_status view_with_every_overlay(og_model *model)
{
    og_view_options options = {
        .size = sizeof options, .before = model, .pattern = "Add|Mul", .report = "{}"};
    char *page = og_model_view(model, &options);
    og_status status = page ? OG_OK : og_error_code();
    og_free(page);
    return status;
}

static void any_allocation_may_fail(void **state)
{
    fail_each_allocation(parse_file(data_path("cases/local_functions.onnx")),
                         view_with_every_overlay);
    fail_each_allocation(parse_file(data_path("cases/nested_captures.onnx")),
                         view_with_every_overlay);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_page_is_one_document_with_the_models_names),
        TEST(bad_arguments_are_refused),
        TEST(it_can_be_cancelled),
        TEST(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
