/* Different models are independent, extracts and copies too. Run this under ThreadSanitizer. */
#include "edits.h"
#include "host.h"

enum {
    THREADS = 4
};

/* cmocka and the test support are for the main thread alone. */
struct worker {
    struct thread *thread;
    const char *source;
    const char *target;
    og_model *model;
    bool passed;
};

static void run_all(struct worker workers[THREADS], void *(*work)(void *), og_model *to_free)
{
    for (int i = 0; i < THREADS; i++)
        workers[i].thread = start_thread(work, &workers[i]);
    og_model_free(to_free);
    for (int i = 0; i < THREADS; i++)
        join_thread(workers[i].thread);
    for (int i = 0; i < THREADS; i++)
        assert_true(workers[i].passed);
}

static void *edit_own_model(void *context)
{
    struct worker *worker = context;
    og_model *model = og_model_parse(worker->source, NULL);
    worker->passed = model != NULL;
    for (size_t i = 0; worker->passed && i < edit_count; i++) {
        /* Another thread's edit on NULL, and its message, must not reach this one. */
        worker->passed = edits[i].apply(NULL) == OG_ERROR_ARGUMENT &&
                         og_model_begin(model) == OG_OK && og_model_begin(model) == OG_OK &&
                         edits[i].apply(model) == OG_OK && og_model_commit(model) == OG_OK &&
                         og_model_rollback(model) == OG_OK &&
                         strstr(og_error_message(), edits[i].name);
    }
    worker->passed = worker->passed && og_model_save(model, worker->target, NULL) == OG_OK;
    og_model_free(model);
    return NULL;
}

static void separate_models_are_edited_at_once(void **state)
{
    struct worker workers[THREADS];
    for (int i = 0; i < THREADS; i++)
        workers[i] = (struct worker){.source = data_path("cases/everything.onnx"),
                                     .target = scratch_path("same.onnx")};
    run_all(workers, edit_own_model, NULL);
    assert_same_bytes(read_file(workers[0].target), read_file(workers[0].source));
    assert_string_equal(list_folder(scratch_path("")), "same.onnx");
}

static void *use_shared_weights(void *context)
{
    struct worker *worker = context;
    og_model *model = worker->model;
    og_tensor *tensor;
    worker->passed = true;
    for (size_t i = 0; (tensor = og_graph_initializer(og_model_graph(model), i)); i++) {
        if (og_tensor_dtype(tensor) == OG_STRING)
            worker->passed &= og_tensor_string(tensor, 0, NULL) != NULL;
        else if (!og_tensor_is_sparse(tensor))
            worker->passed &=
                og_tensor_read(tensor, og_tensor_size(tensor) - 1, &(char){0}, 1) == OG_OK;
    }
    worker->passed &=
        og_model_save(model, worker->target, NULL) == OG_OK && og_model_load_data(model) == OG_OK;
    og_model_free(model);
    return NULL;
}

static void extracts_and_copies_of_one_model_are_used_at_once(void **state)
{
    static const char *const names[] = {"models/vit_dynamo.onnx", "cases/everything.onnx"};
    for (size_t n = 0; n < COUNT(names); n++) {
        og_model *source = og_model_parse(data_path(names[n]), NULL);
        struct worker workers[THREADS];
        for (int i = 0; i < THREADS; i++)
            workers[i] = (struct worker){
                .model = i % 2 ? og_model_copy(source)
                               : og_graph_extract(og_model_graph(source), NULL, 0, NULL, 0, 0),
                .target = scratch_path(formatted("%zu/%d.onnx", n, i)),
            };
        run_all(workers, use_shared_weights, source);
        for (int i = 2; i < THREADS; i++)
            assert_same_bytes(saved(parse_file(workers[i].target), 0),
                              saved(parse_file(workers[i - 2].target), 0));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(separate_models_are_edited_at_once),
        TEST(extracts_and_copies_of_one_model_are_used_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
