/* Outlines and diffs through the C calls; also when the n-th allocation fails. */
#include "sweep.h"

#include "base/error.h"

static void an_outline_links_sources_and_readers(void **state)
{
    og_outline *outline = og_model_outline(model_from("x -> y: a, b = Split(x); y = Add(b, b)"));
    assert_int_equal(og_outline_vertex_count(outline), 4);
    assert_int_equal(og_outline_scope(outline, 0)->end, 4);
    const og_edge *edge = og_outline_edge_into(outline, 2, 0);
    assert_string_equal(edge->value, "b");
    assert_int_equal(edge->source, 1);
    assert_int_equal(edge->source_port, 1);
    assert_ptr_equal(og_outline_edge(outline, og_outline_vertex(outline, 1)->first_use), edge);
    assert_ptr_equal(og_outline_edge(outline, edge->next_use), og_outline_edge_into(outline, 2, 1));
    assert_int_equal(og_outline_edge_into(outline, 2, 2)->source, OG_NO_INDEX);
    assert_null(og_outline_edge_into(outline, 4, 0));
    assert_null(og_outline_vertex(outline, OG_NO_INDEX));
    assert_null(og_outline_scope(outline, 1));
    og_outline_free(outline);
}

static void a_removed_node_and_its_reader(void **state)
{
    og_model *before = model_from("x -> y: a = Relu(x); b = Identity(a); y = Neg(b)");
    og_model *after = model_from("x -> y: r = Relu(x); y = Neg(r)");
    og_diff *diff = og_model_diff(before, after);
    assert_int_equal(og_diff_change(diff, 0)->before, 2);
    assert_int_equal(og_diff_change(diff, 0)->after, OG_NO_INDEX);
    assert_int_equal(og_diff_detail(diff, 1, 0)->aspect, OG_ASPECT_INPUT);
    assert_null(og_diff_detail(diff, 1, 1));
    assert_null(og_diff_change(diff, 2));
    assert_int_equal(og_diff_pair_vertex(diff, OG_AFTER, 2), 3);
    assert_int_equal(og_diff_pair_scope(diff, OG_AFTER, 0), 0);
    assert_string_equal(og_diff_pair_value(diff, og_model_graph(before), "b"), "r");
    assert_string_equal(og_diff_pair_value(diff, og_model_graph(after), "r"), "a");
    assert_null(og_diff_pair_value(diff, og_model_graph(after), "a"));
    assert_null(og_diff_outline(diff, 2));
    og_diff_free(diff);
}

static void null_is_refused_or_gives_nothing(void **state)
{
    assert_refused(og_model_diff(model_from("x -> y: y = Neg(x)"), NULL), OG_ERROR_ARGUMENT,
                   "NULL");
    assert_refused(og_model_outline(NULL), OG_ERROR_ARGUMENT, "NULL");
    assert_null(og_diff_change(NULL, 0));
    assert_null(og_diff_pair_value(NULL, NULL, NULL));
    assert_int_equal(og_diff_pair_vertex(NULL, OG_BEFORE, 0), OG_NO_INDEX);
    og_diff_free(NULL);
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
    assert_refused(og_model_diff(model, model), OG_ERROR_CANCELLED, "cancelled");
}

static og_status diff_with_an_edited_copy(og_model *model)
{
    og_model *copy = og_model_copy(model);
    og_diff *diff = NULL;
    if (copy && og_model_set_metadata(copy, "edited", "yes") == OG_OK)
        diff = og_model_diff(model, copy);
    og_status status = diff ? OG_OK : og_error_code();
    if (diff) {
        assert_int_equal(og_diff_detail(diff, 0, 0)->aspect, OG_ASPECT_METADATA);
        assert_null(og_diff_change(diff, 1));
    }
    og_diff_free(diff);
    og_model_free(copy);
    return status;
}

static void any_allocation_may_fail(void **state)
{
    fail_each_allocation(parse_file(data_path("cases/local_functions.onnx")),
                         diff_with_an_edited_copy);
    fail_each_allocation(parse_file(data_path("cases/nested_captures.onnx")),
                         diff_with_an_edited_copy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(an_outline_links_sources_and_readers),
        TEST(a_removed_node_and_its_reader),
        TEST(null_is_refused_or_gives_nothing),
        TEST(it_can_be_cancelled),
        TEST(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
