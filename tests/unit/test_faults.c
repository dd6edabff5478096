/*
 * Fail the n-th allocation or file call of each scenario, for every n. The call must then report
 * it and leave the model and its folder as they were, or else give the usual result.
 */
#define _XOPEN_SOURCE 700

#include "edits.h"
#include "faults.h"
#include "host.h"
#include "wire.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#if !defined(_WIN32)
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#endif

#define XXH_INLINE_ALL
#include <xxhash.h>

struct scenario {
    const char *name;
    const char *model; /* in tests/data */
    og_status (*apply)(og_model *model);
};

/* What a scenario works with. It must not call the test support, whose allocations would fail. */
static struct {
    const char *source;    /* a copy of its model, with any data file beside it */
    const char *elsewhere; /* an older model, in another folder */
    struct bytes bytes;
    int fd;
    const char *pass;
    og_model *product;
    uint64_t answer;
} stage;

static og_status produce(og_model *product)
{
    stage.product = product;
    return status_of(product);
}

static og_status parse_path(og_model *model)
{
    return produce(og_model_parse(stage.source, NULL));
}

static og_status parse_memory(og_model *model)
{
    return produce(og_model_parse_memory(stage.bytes.data, stage.bytes.size, NULL));
}

static og_status parse_descriptor(og_model *model)
{
    (void)lseek(stage.fd, 0, SEEK_SET);
    return produce(og_model_parse_fd(stage.fd, NULL));
}

static og_status make_new(og_model *model)
{
    return produce(og_model_new(18));
}

static og_status copy(og_model *model)
{
    return produce(og_model_copy(model));
}

static og_status extract(og_model *model)
{
    return produce(og_graph_extract(og_model_graph(model), NULL, 0, NULL, 0, 0));
}

static og_status extract_middle(og_model *model)
{
    return produce(
        og_graph_extract(og_model_graph(model), NAMES("a"), NAMES("p"), OG_EXTRACT_ADD_INPUTS));
}

static og_status sort(og_model *model)
{
    return og_graph_sort(og_model_graph(model));
}

static og_status check(og_model *model)
{
    /* Data that cannot be read is a fault like any other, with the system's cause. */
    og_status status = og_model_check(model, NULL, NULL);
    return status == OG_ERROR_GRAPH && strstr(og_error_message(), strerror(EIO)) ? OG_ERROR_IO
                                                                                 : status;
}

static void hash_finding(void *context, og_fault fault, og_node *node, const char *message)
{
    uint64_t *hash = context;
    *hash = XXH3_64bits_withSeed(message, strlen(message), *hash);
}

/* Faults in the model are the answer, so a failure must neither hide nor invent one. */
static og_status check_strictly(og_model *model)
{
    uint64_t hash = 0;
    og_status status =
        og_model_check_strict(model, OG_CHECK_SKIP_STRUCTURE, hash_finding, hash_finding, &hash);
    if (status != OG_OK && status != OG_ERROR_GRAPH)
        return status;
    stage.answer = hash;
    return OG_OK;
}

static og_status list(og_model *model)
{
    og_graph *graph = og_model_graph(model);
    og_graph *branch = og_attr_graph(og_node_attr(og_graph_get_node(graph, "branch"), 0), 0);
    void *lists[] = {og_graph_get_nodes(graph, NULL, NULL),
                     og_graph_get_next_nodes(graph, "a", NULL),
                     og_graph_get_captures(branch, NULL)};
    bool whole = lists[0] && lists[1] && lists[2];
    for (size_t i = 0; i < COUNT(lists); i++)
        og_free(lists[i]);
    return whole ? OG_OK : og_error_code();
}

static og_status read_tensors(og_model *model)
{
    og_tensor *tensor;
    stage.answer = 0;
    for (size_t i = 0; (tensor = og_graph_initializer(og_model_graph(model), i)); i++) {
        double last = 0;
        og_status status = OG_OK;
        if (og_tensor_dtype(tensor) == OG_STRING)
            status = status_of(og_tensor_string(tensor, 0, NULL));
        else if (!og_tensor_is_sparse(tensor))
            status = og_tensor_read_doubles(tensor, og_tensor_count(tensor) - 1, &last, 1);
        if (status != OG_OK) {
            stage.answer = 0;
            return status;
        }
        stage.answer = XXH3_64bits_withSeed(&last, sizeof last, stage.answer);
    }
    return OG_OK;
}

static og_status edit_in_transaction(og_model *model)
{
    og_graph *graph = og_model_graph(model);
    og_status status = og_model_begin(model);
    if (status != OG_OK)
        return status;
    og_tensor *one = og_graph_add_initializer(graph, "one", OG_FLOAT, NULL, 0, &(float){1}, 4);
    og_node *power = og_graph_add_node(graph, "power", "Pow");
    og_graph_insert_node(graph, og_graph_get_node(graph, "add"), 0, OG_AFTER, power);
    og_node_add_input(power, og_tensor_name(one));
    og_graph_rename_value(graph, "b", "t");
    og_graph_copy_initializer(graph, "copy", og_graph_get_constant(graph, "k"));
    og_tensor_reshape(og_node_own_constant(og_graph_get_node(graph, "scale"), 1), INTS(1, 2));
    og_graph_prune(graph, 0);
    return og_model_commit(model);
}

static og_status save_as(og_model *model, const char *path, og_save_options options)
{
    options.size = sizeof options;
    return og_model_save(model, path, &options);
}

static og_status save_in_place(og_model *model)
{
    return save_as(model, stage.source, (og_save_options){.flags = OG_SAVE_REENCODE});
}

static og_status save_elsewhere(og_model *model)
{
    return og_model_save(model, stage.elsewhere, NULL);
}

static og_status save_inline(og_model *model)
{
    return save_as(model, stage.source, (og_save_options){.storage = OG_STORAGE_INLINE});
}

static og_status save_external(og_model *model)
{
    return save_as(model, stage.source,
                   (og_save_options){.storage = OG_STORAGE_EXTERNAL, .data_threshold = 4});
}

static og_status save_file_per_tensor(og_model *model)
{
    return save_as(model, stage.source,
                   (og_save_options){.flags = OG_SAVE_FILE_PER_TENSOR,
                                     .storage = OG_STORAGE_EXTERNAL,
                                     .data_threshold = 4});
}

static og_status save_over_data(og_model *model)
{
    return save_as(model, stage.source, (og_save_options){.data_name = "model.onnx.data"});
}

static og_status save_to_memory(og_model *model)
{
    size_t size;
    void *bytes = og_model_save_memory(model, &size, NULL);
    stage.answer = bytes ? XXH3_64bits(bytes, size) : 0;
    og_status status = status_of(bytes);
    og_free(bytes);
    return status;
}

static og_status save_to_descriptor(og_model *model)
{
    int fd = open(NULL_DEVICE, O_WRONLY);
    og_status status = og_model_save_fd(model, fd, NULL);
    close(fd);
    return status;
}

static og_status save_rewired(og_model *model)
{
    og_status status = og_model_begin(model);
    if (status != OG_OK)
        return status;
    og_graph *graph = og_model_graph(model);
    status = og_graph_place_node(graph, og_graph_get_node(graph, "add"), NULL);
    if (status == OG_OK)
        status = og_graph_rename_value(graph, "a", "renamed");
    if (status == OG_OK)
        status = save_elsewhere(model);
    og_model_rollback(model);
    return status;
}

static og_status infer(og_model *model)
{
    return og_model_infer_shapes(model, 0);
}

static og_status simplify(og_model *model)
{
    return og_model_simplify(model, NULL, NULL);
}

static og_status fuse(og_model *model)
{
    return og_model_fuse(model, NULL, NULL);
}

static og_status apply_rules(og_model *model)
{
    static const char text[] = "Mul(x:_, y:const) => Div(@x, Reciprocal(@y))\n"
                               "Add(x:_, [1, 2]) => Sub(@x, [-1, -2])";
    og_rules *rules = og_rules_new();
    og_status status = rules ? og_rules_add(rules, text, sizeof text - 1, "text") : og_error_code();
    if (status == OG_OK)
        status = og_model_rewrite(model, rules, NULL, NULL);
    og_rules_free(rules);
    return status;
}

static og_status run_pass(og_model *model)
{
    og_pass_options options = {.size = sizeof options,
                               .opset = 21,
                               .max_kernel = 8,
                               .settings = (const char *[]){"bits=4", "block=16"},
                               .setting_count = 2};
    return og_model_run_passes(model, &stage.pass, 1, &options, NULL);
}

static og_status match_and_replace(og_model *model)
{
    og_match **found = og_graph_match(og_model_graph(model), "Mul(Add(v:_, [1, 2]), const)",
                                      OG_MATCH_SUBGRAPHS, NULL);
    og_status status = found
                           ? og_match_replace(*found, "@v -> Neg -> Reshape[allowzero=1]([0, -1])")
                           : og_error_code();
    og_free(found);
    return status;
}

static og_status concat(og_model *model)
{
    return produce(og_model_concat(model, model, NULL, NULL, 0, 0));
}

static og_status add_prefix(og_model *model)
{
    return og_model_add_prefix(model, "p/");
}

static og_status extract_nodes(og_model *model)
{
    og_graph *graph = og_model_graph(model);
    og_node *ends[] = {og_graph_get_prev_node(graph, "h"), og_graph_get_prev_node(graph, "out")};
    return produce(og_graph_extract_nodes(graph, &ends[0], 1, &ends[1], 1));
}

#define EVERYTHING "cases/everything.onnx"
#define EXTERNAL "cases/external/model.onnx"
#define WEIGHTY "models/shiftvit.onnx"
// clang-format off
#define SCENARIO(function, model) {#function, model, function}
// clang-format on

static const struct scenario scenarios[] = {
    SCENARIO(parse_path, EVERYTHING),
    SCENARIO(parse_path, EXTERNAL),
    SCENARIO(parse_memory, "cases/wire_variants.onnx"),
    SCENARIO(parse_descriptor, "cases/tensor_encodings.onnx"),
    SCENARIO(make_new, EXTERNAL),
    SCENARIO(copy, EVERYTHING),
    SCENARIO(extract, EXTERNAL),
    SCENARIO(extract, "cases/ir3_weights_as_inputs.onnx"),
    SCENARIO(extract_middle, EVERYTHING),
    SCENARIO(sort, "cases/unsorted.onnx"),
    SCENARIO(check, EVERYTHING),
    SCENARIO(check_strictly, EVERYTHING),
    SCENARIO(check_strictly, "cases/local_functions.onnx"),
    SCENARIO(check_strictly, "cases/external_shape/model.onnx"),
    SCENARIO(list, EVERYTHING),
    SCENARIO(read_tensors, EVERYTHING),
    SCENARIO(read_tensors, EXTERNAL),
    SCENARIO(og_model_load_data, EVERYTHING),
    SCENARIO(og_model_load_data, EXTERNAL),
    SCENARIO(edit_in_transaction, EVERYTHING),
    SCENARIO(match_and_replace, EVERYTHING),
    SCENARIO(concat, "cases/local_functions.onnx"),
    SCENARIO(add_prefix, "cases/nested_captures.onnx"),
    SCENARIO(extract_nodes, "cases/local_functions.onnx"),
    SCENARIO(infer, "cases/nested_captures.onnx"),
    SCENARIO(infer, "cases/local_functions.onnx"),
    SCENARIO(infer, "cases/external_shape/model.onnx"),
    SCENARIO(simplify, "cases/lookalike_noops.onnx"),
    SCENARIO(simplify, "cases/external_shape/model.onnx"),
    SCENARIO(simplify, "cases/local_functions.onnx"),
    SCENARIO(fuse, "passes/fuse-layer-norm.onnx"),
    SCENARIO(apply_rules, EVERYTHING),
    SCENARIO(save_to_memory, EXTERNAL),
    SCENARIO(save_to_descriptor, EXTERNAL),
};

static const struct scenario saves[] = {
    SCENARIO(save_in_place, EVERYTHING), SCENARIO(save_rewired, EVERYTHING),
    SCENARIO(save_external, EVERYTHING), SCENARIO(save_elsewhere, WEIGHTY),
    SCENARIO(save_in_place, EXTERNAL),   SCENARIO(save_elsewhere, EXTERNAL),
    SCENARIO(save_inline, EXTERNAL),     SCENARIO(save_external, EXTERNAL),
    SCENARIO(save_over_data, EXTERNAL),  SCENARIO(save_file_per_tensor, EXTERNAL),
};

/* Start afresh. Only scenarios that write need their files copied. */
static og_model *set_stage(const struct scenario *scenario)
{
    assert_int_equal(end_test(NULL), 0);
    assert_int_equal(open_files, 0);
    stage.product = NULL;
    stage.answer = 0;
    stage.source = data_path(scenario->model);
    stage.elsewhere = NULL;
    stage.bytes = read_file(stage.source);
    if (strncmp(scenario->name, "save", 4) == 0) {
        if (strcmp(scenario->model, EXTERNAL) == 0)
            copy_file(data_path(EXTERNAL ".data"), scratch_path("a/model.onnx.data"));
        stage.source = copy_file(stage.source, scratch_path("a/model.onnx"));
        stage.elsewhere = copy_file(data_path("cases/metadata.onnx"), scratch_path("b/model.onnx"));
    }
    return parse_file(stage.source);
}

static uint64_t mix(uint64_t hash, struct bytes bytes)
{
    return XXH3_64bits_withSeed(bytes.data, bytes.size, hash);
}

static uint64_t mix_folder(uint64_t hash, const char *folder)
{
    char *names = (char *)formatted("%s", list_folder(scratch_path(folder)));
    for (char *name = strtok(names, " "); name; name = strtok(NULL, " "))
        hash = mix(hash, JOIN(text_field(1, name),
                              read_file(scratch_path(formatted("%s/%s", folder, name)))));
    return hash;
}

/* A hash of everything that a scenario can change or make. */
static uint64_t outcome(og_model *model)
{
    uint64_t hash = mix(stage.answer, model_state(model));
    if (stage.product)
        hash = mix(hash, model_state(keep_model(stage.product)));
    stage.product = NULL;
    return stage.elsewhere ? mix_folder(mix_folder(hash, "a"), "b") : hash;
}

/* Returns the faults as they stood at the end. */
static struct faults run(const struct scenario *scenario, og_model *model, struct faults plan,
                         og_status *status)
{
    /* On Windows, a file that the C runtime has open cannot be replaced. */
    stage.fd = open(data_path(scenario->model), O_RDONLY);
    faults = plan;
    *status = scenario->apply(model);
    plan = faults;
    faults = (struct faults){0};
    close(stage.fd);
    return plan;
}

/* Returns what went wrong, or NULL. */
static const char *run_with_fault(const struct scenario *scenario, struct faults plan,
                                  uint64_t before, uint64_t after)
{
    og_model *model = set_stage(scenario);
    og_status status;
    const char *struck = run(scenario, model, plan, &status).struck;
    if (status == OG_OK)
        return outcome(model) == after
                   ? NULL
                   : formatted("%s went unreported, and the result differs", struck);
    const char *message = formatted("%s: \"%s\"", struck, og_error_message());
    if (status != (plan.kind == ALLOCATION_FAILS ? OG_ERROR_MEMORY : OG_ERROR_IO))
        return formatted("status %d for %s", status, message);
    /* Replacing a named data file takes two steps, and the message owns up to the first. */
    if (strstr(message, "was saved, but"))
        return NULL;
    if (outcome(model) != before)
        return formatted("a change is left after %s", message);
    run(scenario, model, (struct faults){0}, &status);
    return status == OG_OK && outcome(model) == after
               ? NULL
               : formatted("a second try goes wrong after %s", message);
}

static bool sweep(const struct scenario *scenario, enum fault_kind kind)
{
    uint64_t before = outcome(set_stage(scenario));
    og_model *model = set_stage(scenario);
    og_status usual;
    size_t calls =
        run(scenario, model, (struct faults){.kind = kind, .countdown = SIZE_MAX}, &usual).calls;
    if (usual != OG_OK)
        fail_msg("%s on %s: %s", scenario->name, scenario->model, og_error_message());
    uint64_t after = outcome(model);

    /* Every other n, all later calls fail too. */
    for (size_t n = 0; n < calls; n++) {
        struct faults plan = {.kind = kind, .countdown = n, .lasting = n % 2};
        const char *fault = run_with_fault(scenario, plan, before, after);
        if (fault) {
            print_error("%s on %s, when call %zu%s fails: %s\n", scenario->name, scenario->model, n,
                        plan.lasting ? " and up" : "", fault);
            return false;
        }
    }
    return true;
}

static size_t count_failures(const struct scenario *list, size_t count)
{
    size_t failures = 0;
    for (size_t i = 0; i < count; i++)
        failures += !sweep(&list[i], ALLOCATION_FAILS) + !sweep(&list[i], FILE_CALL_FAILS);
    return failures;
}

static void every_edit_survives_every_fault(void **state)
{
    size_t failures = 0;
    for (size_t i = 0; i < edit_count; i++)
        failures +=
            count_failures(&(struct scenario){edits[i].name, EVERYTHING, edits[i].apply}, 1);
    assert_int_equal(failures, 0);
}

static void every_scenario_survives_every_fault(void **state)
{
    assert_int_equal(count_failures(scenarios, COUNT(scenarios)), 0);
}

static void every_save_survives_every_fault(void **state)
{
    assert_int_equal(count_failures(saves, COUNT(saves)), 0);
}

static void every_pass_survives_every_fault(void **state)
{
    size_t failures = 0;
    for (size_t i = 0; i < og_pass_count(); i++) {
        char model[128];
        stage.pass = og_pass_name(og_pass_at(i));
        (void)snprintf(model, sizeof model, "passes/%s.onnx", stage.pass);
        struct scenario scenario = {stage.pass, access(data_path(model), F_OK) ? EVERYTHING : model,
                                    run_pass};
        failures += count_failures(&scenario, 1);
    }
    assert_int_equal(failures, 0);
}

static void rollback_allocates_nothing(void **state)
{
    og_model *model = parse_everything();
    for (size_t i = 0; i < edit_count; i++) {
        assert_ok(og_model_begin(model));
        assert_ok(edits[i].apply(model));
        faults = (struct faults){0};
        assert_ok(og_model_rollback(model));
        assert_int_equal(faults.bytes_allocated, 0);
    }
}

static void short_and_interrupted_writes_are_completed(void **state)
{
    for (size_t i = 0; i < COUNT(saves); i++) {
        og_model *model = set_stage(&saves[i]);
        assert_ok(saves[i].apply(model));
        uint64_t expected = outcome(model);
        og_status status;
        model = set_stage(&saves[i]);
        assert_true(
            run(&saves[i], model, (struct faults){.kind = WRITES_ARE_SHORT}, &status).calls);
        assert_ok(status);
        assert_int_equal(outcome(model), expected);
    }
}

#if !defined(_WIN32)
/* A hash of both models as they load, weights included. */
static uint64_t models_on_disk(void)
{
    return mix(mix(0, saved(parse_file(stage.source), 0)), saved(parse_file(stage.elsewhere), 0));
}

static void a_killed_save_leaves_the_old_model_or_the_new(void **state)
{
    for (const struct scenario *save = saves; save < saves + COUNT(saves); save++) {
        og_model *model = set_stage(save);
        uint64_t before = models_on_disk();
        og_status status;
        struct faults plan = {.kind = PROCESS_DIES, .countdown = SIZE_MAX};
        size_t calls = run(save, model, plan, &status).calls;
        uint64_t after = models_on_disk();
        for (plan.countdown = 0; plan.countdown < calls; plan.countdown++) {
            model = set_stage(save);
            pid_t child = fork();
            if (child == 0) {
                run(save, model, plan, &status);
                _exit(EXIT_SUCCESS);
            }
            int ending;
            assert_int_equal(waitpid(child, &ending, 0), child);
            assert_true(WIFEXITED(ending) && WEXITSTATUS(ending) == KILLED);
            uint64_t found = models_on_disk();
            if (found != before && found != after)
                fail_msg("%s, killed at call %zu, left a mixture", save->name, plan.countdown);
        }
    }
}

static void a_full_disk_is_named_and_loses_nothing(void **state)
{
    og_model *model = set_stage(&(struct scenario)SCENARIO(save_elsewhere, WEIGHTY));
    uint64_t before = outcome(model);
    int full = open("/dev/full", O_WRONLY);
    assert_fails(og_model_save_fd(model, full, NULL), OG_ERROR_IO, "No space left");
    assert_int_equal(close(full), 0);

    /* A limit on file size makes the kernel's own copy stop half way, as a full disk does. */
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    assert_int_equal(
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){stage.bytes.size / 2, limit.rlim_max}), 0);
    og_status status = save_elsewhere(model);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
    assert_fails(status, OG_ERROR_IO, stage.elsewhere);
    assert_int_equal(outcome(model), before);
}

static void a_read_only_folder_is_named_and_loses_nothing(void **state)
{
    enum {
        NOBODY = 65534
    };
    og_model *model = set_stage(&(struct scenario)SCENARIO(save_elsewhere, WEIGHTY));
    uint64_t before = outcome(model);
    assert_int_equal(chmod(scratch_path(""), 0755) | chmod(scratch_path("b"), 0555), 0);
    /* Root may write anywhere. */
    uid_t user = geteuid();
    if (user == 0 && seteuid(NOBODY) != 0)
        skip();
    og_status status = save_elsewhere(model);
    assert_int_equal(seteuid(user), 0);
    assert_int_equal(chmod(scratch_path("b"), 0755), 0);
    assert_fails(status, OG_ERROR_IO, "Permission denied");
    assert_contains(og_error_message(), stage.elsewhere);
    assert_int_equal(outcome(model), before);
}
#endif

/* An argument such as "*pass*" picks some of the tests. */
int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        TEST(every_edit_survives_every_fault),
        TEST(every_scenario_survives_every_fault),
        TEST(every_save_survives_every_fault),
        TEST(every_pass_survives_every_fault),
        TEST(rollback_allocates_nothing),
        TEST(short_and_interrupted_writes_are_completed),
#if !defined(_WIN32)
        TEST(a_killed_save_leaves_the_old_model_or_the_new),
        TEST(a_full_disk_is_named_and_loses_nothing),
        TEST(a_read_only_folder_is_named_and_loses_nothing),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
