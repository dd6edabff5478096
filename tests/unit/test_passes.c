/* The pass runner, and the arrays that are computed as they are read. */
#include "support.h"

#include "weights/array.h"

static const char *const WASTEFUL =
    "x -> y: w = const; n = Neg(w); i = Identity(x); dead = Cos(x); y = Add(i, n)";

static void the_listing_is_consistent(void **state)
{
    for (size_t i = 0; i < og_pass_count(); i++) {
        const og_pass *pass = og_pass_at(i);
        uint32_t flags = og_pass_flags(pass);
        assert_ptr_equal(og_pass_find(og_pass_name(pass)), pass);
        assert_true(*og_pass_summary(pass));
        assert_false(flags & OG_PASS_EXACT && flags & OG_PASS_CHANGES_RESULTS);
        assert_true(flags & OG_PASS_EXACT || !(flags & OG_PASS_SIMPLIFY));
    }
    assert_null(og_pass_at(og_pass_count()));
    assert_null(og_pass_find("fold"));
    assert_null(og_pass_name(og_pass_find(NULL)));
}

static void note(void *log, const og_pass *pass, const char *subject, const char *message)
{
    *(const char **)log = formatted("%s%s %s; ", *(const char **)log, og_pass_name(pass), subject);
}

static void each_rewrite_is_reported_and_a_dry_run_keeps_none(void **state)
{
    og_model *model = model_from(WASTEFUL);
    struct bytes before = saved(model, 0);
    const char *log = "";
    og_pass_options options = {.size = sizeof options,
                               .flags = OG_RUN_DRY,
                               .report = note,
                               .report_context = (void *)&log};
    size_t rewrites;
    assert_ok(og_model_simplify(model, &options, &rewrites));
    assert_string_equal(log, "fold-constants Neg; remove-no-ops Identity; remove-dead-code Cos; ");
    assert_int_equal(rewrites, 3);
    assert_same_bytes(saved(model, 0), before);

    assert_ok(og_model_simplify(model, NULL, NULL));
    assert_graph(og_model_graph(model), "x -> y: n = const; y = Add(x, n)");
}

static void passes_are_chosen_and_skipped_by_name(void **state)
{
    og_model *model = model_from(WASTEFUL);
    og_pass_options options = {
        .size = sizeof options, .skip = (const char *const[]){"fold-constants"}, .skip_count = 1};
    assert_ok(
        og_model_run_passes(model, NAMES("fold-constants", "remove-dead-code"), &options, NULL));
    assert_int_equal(og_graph_node_count(og_model_graph(model)), 3);
    assert_ok(og_model_simplify(model, &options, NULL));
    assert_graph(og_model_graph(model), "x -> y: w = const; n = Neg(w); y = Add(x, n)");
}

static bool stop_after_a_round(void *context, uint64_t done, uint64_t total)
{
    return done == 0;
}

static void a_failed_run_changes_nothing(void **state)
{
    og_model *model = model_from(WASTEFUL);
    struct bytes before = saved(model, 0);
    size_t rewrites = 1;
    og_pass_options options = {.size = sizeof options, .progress = stop_after_a_round};
    assert_fails(og_model_simplify(model, &options, &rewrites), OG_ERROR_CANCELLED, "cancelled");
    assert_int_equal(rewrites, 0);
    assert_fails(og_model_run_passes(model, NAMES("remove-no-ops", "typo"), NULL, NULL),
                 OG_ERROR_NOT_FOUND, "'typo'");
    assert_fails(og_model_run_passes(model, NULL, 1, NULL, NULL), OG_ERROR_ARGUMENT, "NULL");
    options.flags = 1 << 20;
    assert_fails(og_model_simplify(model, &options, NULL), OG_ERROR_ARGUMENT, "flags");
    assert_fails(og_model_simplify(NULL, NULL, NULL), OG_ERROR_ARGUMENT, "NULL");

    assert_ok(og_model_begin(model));
    assert_ok(og_model_simplify(model, NULL, NULL));
    og_model_run_passes(model, NAMES("typo"), NULL, NULL);
    assert_fails(og_model_commit(model), OG_ERROR_NOT_FOUND, "'typo'");
    assert_same_bytes(saved(model, 0), before);
}

/* The nodes that are left of a long chain, each link reading the one before and maybe `other`. */
static size_t simplify_chain(const char *op_type, const char *first, const char *other)
{
    og_model *model = model_from("x -> y: w = const; y = Exp(x)");
    og_graph *graph = og_model_graph(model);
    const char *value = first;
    for (int i = 0; i < 50000; i++) {
        const char *inputs[] = {value, other};
        og_node *node = og_graph_add_wired_node(graph, op_type, op_type, inputs, other ? 2 : 1);
        if (og_node_is(node, "Concat"))
            assert_ok(og_node_set_int(node, "axis", 0));
        if (og_node_is(node, "Cast"))
            assert_ok(og_node_set_int(node, "to", i % 2 ? OG_FLOAT : OG_DOUBLE));
        value = og_node_output(node, 0);
    }
    assert_ok(og_node_set_input(og_graph_get_node(graph, "Exp"), 0, value));
    assert_ok(og_model_simplify(model, NULL, NULL));
    assert_valid(model);
    return og_graph_node_count(graph);
}

/* Quadratic work would pass the time limit, and a round for each link would stop short. */
static void long_chains_collapse_in_linear_time(void **state)
{
    assert_int_equal(simplify_chain("Identity", "x", NULL), 1);
    assert_int_equal(simplify_chain("Transpose", "x", NULL), 1);
    assert_int_equal(simplify_chain("Cast", "x", NULL), 1);
    assert_int_equal(simplify_chain("Flatten", "x", NULL), 2);
    assert_int_equal(simplify_chain("Concat", "x", "x"), 2);
    assert_int_equal(simplify_chain("Add", "w", "w"), 0);
}

enum {
    ROWS = 37,
    COLUMNS = 101
};

static void a_derived_weight_reads_the_same_in_any_pieces(void **state)
{
    struct ogi_array array = {0};
    int32_t *numbers;
    assert_ok(ogi_array_new(&array, OG_INT32, INTS(ROWS, COLUMNS), (void **)&numbers));
    for (int32_t i = 0; i < ROWS * COLUMNS; i++)
        numbers[i] = i;
    assert_ok(ogi_array_cast(&array, &array, OG_DOUBLE));
    /* More steps than transforms may nest. */
    for (int i = 0; i < 21; i++)
        assert_ok(ogi_array_transpose(&array, &array, (const int64_t[]){1, 0}));
    assert_null(ogi_payload_bytes(array.payload));
    og_tensor *tensor = og_graph_get_constant(og_model_graph(model_from(WASTEFUL)), "w");
    assert_ok(ogi_array_store(&array, tensor));
    ogi_array_release(&array);

    static double read[ROWS * COLUMNS];
    for (size_t offset = 0, size = 1; offset < sizeof read; offset += size, size += 7) {
        size = size < sizeof read - offset ? size : sizeof read - offset;
        assert_ok(og_tensor_read(tensor, offset, (char *)read + offset, size));
    }
    for (int i = 0; i < ROWS * COLUMNS; i++)
        assert_int_equal((int)read[i], i % ROWS * COLUMNS + i / ROWS);
}

static void a_view_cannot_leave_its_source(void **state)
{
    struct ogi_array array = {0}, view = {0};
    assert_ok(ogi_array_of_ints(&array, OG_INT64, INTS(4), (const int64_t[]){1, 2, 3, 4}));
    assert_fails(ogi_array_slice(&view, &array, 0, 2, 3, 1), OG_ERROR_UNSUPPORTED, "constant");
    assert_fails(ogi_array_slice(&view, &array, 0, 1, 3, -1), OG_ERROR_UNSUPPORTED, "constant");
    assert_fails(ogi_array_slice(&view, &array, 0, 1, 3, INT64_MAX), OG_ERROR_UNSUPPORTED,
                 "constant");
    assert_fails(ogi_array_broadcast(&view, &array, INTS(2, 5)), OG_ERROR_UNSUPPORTED, "constant");
    ogi_array_release(&array);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_listing_is_consistent),
        TEST(each_rewrite_is_reported_and_a_dry_run_keeps_none),
        TEST(passes_are_chosen_and_skipped_by_name),
        TEST(a_failed_run_changes_nothing),
        TEST(long_chains_collapse_in_linear_time),
        TEST(a_derived_weight_reads_the_same_in_any_pieces),
        TEST(a_view_cannot_leave_its_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
