/* Random stacks of transforms on a weight in a file, against the same done element by element. */
#define _XOPEN_SOURCE 700

#include "host.h"
#include "support.h"

#include "weights/array.h"
#include "weights/quantize.h"
#include "weights/scan.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    ELEMENTS = 4 * 4 * 6 * 10 * 15 * 20,
    MOST_RANK = 4
};

/* An array, and the whole numbers that it must hold. */
struct subject {
    struct ogi_array array;
    float *expected;
};

static uint64_t random_state;

static int64_t below(int64_t limit)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(random_state >> 33) % limit;
}

static void reshape(struct subject *subject)
{
    int64_t dims[MOST_RANK] = {1, 1, 1, 1}, rank = 2 + below(3) / 2 * (1 + below(2));
    int64_t rest = (int64_t)subject->array.count;
    for (int64_t factor = 2; rest > 1; factor++)
        for (; rest % factor == 0; rest /= factor)
            dims[below(rank)] *= factor;
    assert_ok(ogi_array_reshape(&subject->array, &subject->array, dims, (size_t)rank));
}

static void view(struct subject *subject, const int64_t *dims, int64_t first,
                 const int64_t *strides)
{
    struct ogi_array *array = &subject->array;
    assert_ok(ogi_array_view(array, array, dims, array->rank, first, strides));
    float *moved = keep(malloc(array->count * sizeof *moved));
    int64_t index[MOST_RANK] = {0};
    for (size_t i = 0; i < array->count; i++) {
        moved[i] = subject->expected[first];
        for (size_t axis = array->rank; axis-- > 0; index[axis] = 0) {
            first += strides[axis];
            if (++index[axis] < dims[axis])
                break;
            first -= strides[axis] * dims[axis];
        }
    }
    subject->expected = moved;
}

static void transpose_or_slice(struct subject *subject, bool transposes)
{
    int64_t dims[MOST_RANK], strides[OGI_MAX_RANK], first = 0;
    int64_t rank = (int64_t)subject->array.rank, a = below(rank);
    memcpy(dims, subject->array.dims, sizeof dims);
    ogi_array_strides(&subject->array, strides);
    if (transposes) {
        int64_t b = (a + 1 + below(rank - 1)) % rank, dim = dims[a], stride = strides[a];
        dims[a] = dims[b], strides[a] = strides[b];
        dims[b] = dim, strides[b] = stride;
    } else {
        int64_t skipped = below(2) * below(dims[a] / 3 + 1), step = 1 + below(4) / 3;
        bool is_backward = below(3) == 0;
        first = (is_backward ? dims[a] - 1 - skipped : skipped) * strides[a];
        dims[a] = (dims[a] - skipped + step - 1) / step;
        strides[a] *= is_backward ? -step : step;
    }
    view(subject, dims, first, strides);
}

/* By 1 or -1, which differs along one axis. */
static void scale(struct subject *subject)
{
    struct ogi_array *array = &subject->array, signs = {0};
    int64_t dims[MOST_RANK] = {1, 1, 1, 1}, strides[OGI_MAX_RANK];
    int64_t axis = below((int64_t)array->rank), length = dims[axis] = array->dims[axis];
    int64_t *numbers = keep(malloc((size_t)length * sizeof *numbers));
    for (int64_t i = 0; i < length; i++)
        numbers[i] = below(2) * 2 - 1;
    assert_ok(ogi_array_of_ints(&signs, array->dtype, dims, array->rank, numbers));
    assert_ok(ogi_array_apply(array, "Mul", array, &signs));
    ogi_array_release(&signs);
    ogi_array_strides(array, strides);
    for (int64_t i = 0; i < (int64_t)array->count; i++)
        subject->expected[i] *= (float)numbers[i / strides[axis] % length];
}

static void join_with_its_negative(struct subject *subject)
{
    struct ogi_array parts[2] = {subject->array};
    int64_t strides[OGI_MAX_RANK], axis = below((int64_t)parts->rank);
    ogi_array_strides(parts, strides);
    size_t run = (size_t)(strides[axis] * parts->dims[axis]);
    float *joined = keep(malloc(2 * parts->count * sizeof *joined));
    for (size_t i = 0; i < parts->count; i++) {
        joined[i / run * run + i] = subject->expected[i];
        joined[i / run * run + i + run] = -subject->expected[i];
    }
    subject->expected = joined;
    assert_ok(ogi_array_apply(&parts[1], "Neg", parts, NULL));
    assert_ok(ogi_array_concat(&subject->array, parts, 2, (size_t)axis));
    ogi_array_release(&parts[1]);
}

static void transform_at_random(struct subject *subject)
{
    static const og_dtype dtypes[] = {OG_FLOAT, OG_FLOAT16, OG_DOUBLE};
    int64_t choice = below(9);
    if (choice < 5)
        transpose_or_slice(subject, choice < 4);
    else if (choice == 5)
        scale(subject);
    else if (choice == 6)
        reshape(subject);
    else if (choice == 7 && subject->array.count <= ELEMENTS)
        join_with_its_negative(subject);
    else
        assert_ok(ogi_array_cast(&subject->array, &subject->array, dtypes[below(3)]));
}

static const char *expected_bytes(const struct subject *subject)
{
    const struct ogi_array *array = &subject->array;
    char *bytes = keep(malloc(array->payload->size));
    for (size_t i = 0; array->dtype == OG_DOUBLE && i < array->count; i++)
        memcpy(bytes + i * sizeof(double), &(double){subject->expected[i]}, sizeof(double));
    if (array->dtype != OG_DOUBLE)
        ogi_store_singles(array->dtype, bytes, array->count, subject->expected);
    return bytes;
}

static void read_in_every_way(const struct ogi_payload *payload, const char *expected)
{
    char *actual = keep(malloc(payload->size));
    for (int i = 0; i < 3; i++) {
        size_t start = i ? (size_t)below((int64_t)payload->size) : 0;
        size_t size = i ? (size_t)below((int64_t)(payload->size - start)) >> i : payload->size;
        assert_ok(ogi_read_payload(payload, NULL, start, actual, size));
        assert_true(memcmp(actual, expected + start, size) == 0);
    }
    for (int in_order = 0; in_order < 2 && payload->tiling.pitch; in_order++) {
        size_t room = (size_t)(1 + below(40)) << 15, total = 0;
        for (struct ogi_patch tile = {0}; ogi_next_tile(payload, room, in_order, &tile);) {
            assert_true(tile.rows * tile.length <= room && (!in_order || tile.start == total));
            assert_ok(ogi_read_patch(payload, NULL, &tile, actual));
            for (size_t row = 0; row < tile.rows; row++, total += tile.length)
                assert_true(memcmp(actual + row * tile.length,
                                   expected + tile.start + row * tile.pitch, tile.length) == 0);
        }
        assert_int_equal(total, payload->size);
    }
}

static og_tensor *weight_of(og_model *model)
{
    return og_graph_get_initializer(og_model_graph(model), "w");
}

static og_model *model_in_a_file(const int64_t *dims, size_t rank, float **numbers)
{
    size_t count = (size_t)(dims[0] * dims[1]);
    *numbers = keep(malloc(count * sizeof **numbers));
    for (size_t i = 0; i < count; i++)
        (*numbers)[i] = (float)(1 + below(2000));
    og_model *model = model_from("x -> y: w = const; y = Add(x, w)");
    assert_ok(
        og_tensor_set(weight_of(model), OG_FLOAT, dims, rank, *numbers, count * sizeof(float)));
    assert_ok(og_model_save(model, scratch_path("source.onnx"), NULL));
    return parse_file(scratch_path("source.onnx"));
}

static void random_stacks(void **state)
{
    size_t tiled = 0;
    for (uint64_t seed = 0; seed < 40; seed++) {
        random_state = seed;
        struct subject subject = {0};
        og_model *model = model_in_a_file(INTS(480, ELEMENTS / 480), &subject.expected);
        assert_ok(ogi_array_of_tensor(&subject.array, weight_of(model)));
        for (int64_t steps = 1 + below(6); steps > 0; steps--)
            transform_at_random(&subject);
        tiled += subject.array.payload->tiling.pitch > 0;
        read_in_every_way(subject.array.payload, expected_bytes(&subject));
        ogi_array_release(&subject.array);
        end_test(state);
    }
    assert_true(tiled >= 10);
}

static void assert_same_data(const struct ogi_array *array, const struct ogi_array *reference)
{
    char *expected = keep(malloc(reference->payload->size));
    assert_ok(ogi_read_payload(reference->payload, NULL, 0, expected, reference->payload->size));
    read_in_every_way(array->payload, expected);
}

/* The Python tests judge small weights, whose grids are held. */
static void quantizing_does_not_depend_on_how_it_reads(void **state)
{
    static const int64_t shapes[][4] = {
        {1, 150, 4000, 128},    {2, 300, 1000, 32}, {4000, 150, 1, 32},  {150, 4000, 1, 1024},
        {2, 300000, 1, 300000}, {100, 1200, 5, 7},  {1, 1200, 500, 1200}};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        random_state = i;
        const int64_t *dims = shapes[i];
        struct subject subject = {0};
        int64_t columns = dims[2] > 1 ? dims[2] : dims[1];
        og_model *model = model_in_a_file(INTS(columns, 600000 / columns), &subject.expected);
        assert_ok(ogi_array_of_tensor(&subject.array, weight_of(model)));
        if (i != 1)
            view(&subject, (const int64_t[]){600000 / columns, columns}, 0,
                 (const int64_t[]){1, 600000 / columns});
        assert_ok(ogi_array_reshape(&subject.array, &subject.array, dims, 3));
        struct ogi_array plain = {0};
        void *bytes;
        assert_ok(ogi_array_new(&plain, OG_FLOAT, dims, 3, &bytes));
        memcpy(bytes, subject.expected, plain.payload->size);

        struct ogi_quantized results[2] = {0};
        for (size_t held = 0; held < 2; held++) {
            struct ogi_quantization how = {4, OGI_ZERO_POINTS, false, dims[3], held, false};
            struct ogi_array *levels = &results[held].levels;
            assert_ok(ogi_array_quantize(&results[held], held ? &plain : &subject.array, &how));
            assert_ok(
                ogi_array_pack(levels, levels, 4, (uint64_t)columns, (uint64_t)columns / 2 + 3));
        }
        assert_same_data(&results[0].levels, &results[1].levels);
        assert_same_data(&results[0].scales, &results[1].scales);
        ogi_quantized_release(&results[0]);
        ogi_quantized_release(&results[1]);
        ogi_array_release(&plain);
        ogi_array_release(&subject.array);
        end_test(state);
    }
}

static bool stop_halfway(void *context, uint64_t done, uint64_t total)
{
    return done < total / 2;
}

static void saves_do_not_depend_on_threads(void **state)
{
    struct subject subject = {0};
    og_model *model = model_in_a_file(INTS(4500, 700), &subject.expected);
    assert_ok(ogi_array_of_tensor(&subject.array, weight_of(model)));
    assert_non_null(og_graph_copy_initializer(og_model_graph(model), "plain", weight_of(model)));
    view(&subject, (const int64_t[]){700, 4500}, 0, (const int64_t[]){1, 700});
    assert_ok(ogi_array_store(&subject.array, weight_of(model)));
    ogi_array_release(&subject.array);

    int fd = open(scratch_path("stream.onnx"), O_WRONLY | O_CREAT, 0600);
    assert_ok(og_model_save_fd(model, fd, NULL));
    close(fd);
    struct bytes in_order = read_file(scratch_path("stream.onnx"));
    struct bytes weight = tensor_bytes(weight_of(parse_bytes(in_order)));
    assert_true(memcmp(weight.data, subject.expected, weight.size) == 0);
    for (int64_t threads = OG_THREADS_ALL; threads < 100; threads = threads * 3 + 4) {
        og_save_options options = {sizeof options, .threads = threads};
        assert_ok(og_model_save(model, scratch_path("out.onnx"), &options));
        assert_same_bytes(read_file(scratch_path("out.onnx")), in_order);
        struct bytes memory;
        memory.data = keep(og_model_save_memory(model, &memory.size, &options));
        assert_same_bytes(memory, in_order);
        options.progress = stop_halfway;
        assert_fails(og_model_save(model, scratch_path("never.onnx"), &options), OG_ERROR_CANCELLED,
                     "cancelled");
    }
    resize_file(scratch_path("source.onnx"), 1 << 20);
    assert_fails(og_model_save(model, scratch_path("never.onnx"),
                               &(og_save_options){sizeof(og_save_options), .threads = 4}),
                 OG_ERROR_IO, "source.onnx has changed");
    assert_string_equal(list_folder(scratch_path("")), "out.onnx source.onnx stream.onnx");
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {TEST(random_stacks),
                                       TEST(quantizing_does_not_depend_on_how_it_reads),
                                       TEST(saves_do_not_depend_on_threads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
