/* The vector kernels give the bits of the scalar ones, which the Python tests hold against numpy.
 */
#include "support.h"

#include "weights/kernels.h"

enum {
    HALVES = 1 << 16,
    SINGLES = 6 * HALVES
};

static const og_dtype narrow_types[] = {OG_FLOAT16, OG_BFLOAT16};

/* Every sign, exponent and leading fraction, with tails at and around the ties of both types. */
static float *awkward_singles(void)
{
    static const uint32_t tails[] = {0, 1, 0x1000, 0x7fff, 0x8000, 0xf000};
    uint32_t *bits = keep(malloc(SINGLES * sizeof *bits));
    for (size_t i = 0; i < SINGLES; i++)
        bits[i] = (uint32_t)(i / COUNT(tails)) << 16 | tails[i % COUNT(tails)];
    return memcpy(keep(malloc(SINGLES * sizeof(float))), bits, SINGLES * sizeof *bits);
}

static void a_vector_set_is_chosen_where_there_is_one(void **state)
{
    const struct ogi_kernels *vector = ogi_avx2_kernels() ? ogi_avx2_kernels() : ogi_neon_kernels();
    print_message("kernels: %s\n", ogi_kernels()->name);
    assert_ptr_equal(ogi_kernels(), vector ? vector : &ogi_scalar_kernels);
}

static void narrowing(void **state)
{
    const float *singles = awkward_singles();
    char *expected = keep(malloc(SINGLES * sizeof(uint16_t)));
    char *unaligned = (char *)keep(malloc(SINGLES * sizeof(uint16_t))) + 1;
    for (size_t i = 0; i < 2 * COUNT(narrow_types); i++) {
        size_t count = SINGLES - 3;
        ogi_scalar_kernels.narrow(expected, singles + 1, count, narrow_types[i / 2], i % 2);
        ogi_kernels()->narrow(unaligned, singles + 1, count, narrow_types[i / 2], i % 2);
        assert_memory_equal(unaligned, expected, count * sizeof(uint16_t));
    }
}

static void widening(void **state)
{
    uint16_t *halves = keep(malloc((HALVES + 3) * sizeof *halves));
    for (size_t i = 0; i < HALVES + 3; i++)
        halves[i] = (uint16_t)i;
    size_t size = (HALVES + 3) * sizeof(float);
    float *expected = keep(malloc(size)), *actual = keep(malloc(size));
    for (size_t i = 0; i < COUNT(narrow_types); i++) {
        ogi_scalar_kernels.widen(expected, halves, HALVES + 3, narrow_types[i]);
        ogi_kernels()->widen(actual, halves, HALVES + 3, narrow_types[i]);
        assert_memory_equal(actual, expected, size);
    }
}

static void extremes(void **state)
{
    const float *singles = awkward_singles();
    for (size_t first = 0; first + 1000 < SINGLES; first += 389) {
        struct ogi_extremes expected = {.smallest = OGI_INFINITY_BITS}, actual = expected;
        ogi_scalar_kernels.extend(&expected, singles + first, first % 1000);
        ogi_kernels()->extend(&actual, singles + first, first % 1000);
        assert_memory_equal(&actual, &expected, sizeof actual);
    }
}

static void transposing(void **state)
{
    enum {
        PITCH = 331,
        SIZE = 20 * PITCH
    };
    static char in[SIZE], expected[SIZE], actual[SIZE];
    for (size_t i = 0; i < SIZE; i++)
        in[i] = (char)(i * i / 7);
    for (size_t width = 1; width <= 16; width *= 2) {
        for (size_t shape = 0; shape < 400; shape++) {
            size_t rows = shape / 20, columns = shape % 20;
            memset(expected, 0, SIZE);
            memset(actual, 0, SIZE);
            for (size_t i = 0; i < rows * columns; i++)
                memcpy(expected + i / columns * PITCH + i % columns * width,
                       in + SIZE - (1 + i % columns) * PITCH + i / columns * width, width);
            ogi_kernels()->transpose(&(struct ogi_transposition){actual, in + SIZE - PITCH, PITCH,
                                                                 -PITCH, rows, columns},
                                     width);
            assert_memory_equal(actual, expected, SIZE);
        }
    }
}

static void bounds(void **state)
{
    enum {
        MOST = 100
    };
    const float *singles = awkward_singles();
    float mixed[MOST];
    for (size_t round = 0; round < 4000; round++) {
        size_t count = round % MOST, width = 1 + round / MOST;
        int32_t highest[2][MOST] = {0};
        uint32_t lowest[2][MOST];
        for (size_t i = 0; i < MOST; i++) {
            memcpy(&mixed[i], &singles[(round + i * i) * 7919 % SINGLES], sizeof *mixed);
            lowest[0][i] = lowest[1][i] = OGI_SIGN_BIT;
        }
        ogi_scalar_kernels.bound((struct ogi_bounds){highest[0], lowest[0]}, mixed, count, width);
        ogi_kernels()->bound((struct ogi_bounds){highest[1], lowest[1]}, mixed, count, width);
        assert_memory_equal(highest[1], highest[0], sizeof *highest);
        assert_memory_equal(lowest[1], lowest[0], sizeof *lowest);
    }
}

static void quantizing(void **state)
{
    static const float scales[] = {1, -0.5F, 0.1F, 0x1p-126F, 0x1p-140F, 3e30F, 7};
    static const struct ogi_levels levels[] = {
        {0, 255, true}, {-128, 127, false}, {0, 15, false}, {0, 15, true}};
    static const size_t widths[] = {1, 5, 13, 32};
    const float *singles = awkward_singles();
    struct ogi_grid *grids = keep(malloc(SINGLES * sizeof *grids));
    for (size_t i = 0; i < SINGLES; i++)
        grids[i] = (struct ogi_grid){scales[i % COUNT(scales)], (float)(i % 5)};
    char *expected = keep(malloc(SINGLES)), *actual = keep(malloc(SINGLES));
    for (size_t i = 0; i < COUNT(widths); i++) {
        ogi_scalar_kernels.quantize(expected, singles + 1, SINGLES - 3, grids, widths[i],
                                    levels[i]);
        ogi_kernels()->quantize(actual, singles + 1, SINGLES - 3, grids, widths[i], levels[i]);
        assert_memory_equal(actual, expected, SINGLES - 3);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(a_vector_set_is_chosen_where_there_is_one),
                                       TEST(narrowing),
                                       TEST(widening),
                                       TEST(extremes),
                                       TEST(transposing),
                                       TEST(bounds),
                                       TEST(quantizing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
