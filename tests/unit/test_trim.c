/* Removed data stays readable until the caller gives it up. */
#include "support.h"

enum {
    ELEMENTS = 1 << 18
};

static og_tensor *add_weight(og_model *model, const float *numbers)
{
    og_tensor *tensor = og_graph_add_initializer(og_model_graph(model), "large", OG_FLOAT,
                                                 INTS(ELEMENTS), numbers, ELEMENTS * sizeof(float));
    assert_non_null(tensor);
    return tensor;
}

static void removed_weights(void **state)
{
    float *numbers = keep(calloc(ELEMENTS, sizeof *numbers)), first = 0;
    numbers[0] = 7;
    og_model *model = model_from("x -> y: y = Relu(x)");
    og_tensor *live = add_weight(model, numbers), *removed[16];
    assert_false(og_model_is_worth_trimming(model));
    bool is_worth = false;
    for (size_t i = 0; i < COUNT(removed); i++) {
        removed[i] = add_weight(model, numbers);
        assert_ok(og_graph_remove_initializer(og_model_graph(model), removed[i]));
        is_worth |= og_model_is_worth_trimming(model);
    }
    assert_true(is_worth);
    assert_ok(og_tensor_read(removed[0], 0, &first, sizeof first));

    assert_ok(og_model_begin(model));
    assert_fails(og_model_trim(model, NULL, 0), OG_ERROR_ARGUMENT, "within a transaction");
    assert_ok(og_model_rollback(model));
    const void *stranger = og_model_graph(model_from("x -> y: y = Relu(x)"));
    assert_fails(og_model_trim(model, &stranger, 1), OG_ERROR_ARGUMENT, "not of this model");

    assert_ok(og_model_trim(model, (const void *[]){removed[1]}, 1));
    assert_fails(og_tensor_read(removed[0], 0, &first, sizeof first), OG_ERROR_ARGUMENT, "freed");
    assert_ok(og_tensor_read(removed[1], 0, &first, sizeof first));
    assert_ok(og_tensor_read(live, 0, &first, sizeof first));
    assert_true(first == 7);
}

static void a_constant_shows_its_new_values(void **state)
{
    float *numbers = keep(calloc(ELEMENTS, sizeof *numbers)), first = 0;
    og_model *model = model_from("x -> y: c = Constant(); y = Add(x, c)");
    og_graph *graph = og_model_graph(model);
    og_node *node = og_graph_get_prev_node(graph, "c");
    for (int round = 0; round < 6; round++) {
        numbers[0] = (float)round;
        assert_ok(og_node_set_floats(node, "value_floats", numbers, ELEMENTS));
        og_tensor *view = og_graph_get_constant(graph, "c");
        assert_ok(og_model_trim(model, NULL, 0));
        assert_ok(og_tensor_read(view, 0, &first, sizeof first));
        assert_true(first == numbers[0]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(removed_weights),
                                       TEST(a_constant_shows_its_new_values)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
