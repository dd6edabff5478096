/* Looking operators up, their traits, and that each standard one has a shape rule. */
#include "support.h"

#include "ops/operators.h"
#include "schema/table.h"
#include "schema/traits.h"

static void the_version_in_force_is_found(void **state)
{
    assert_int_equal(og_schema_since(og_schema_find(NULL, "Softmax", 12)), 11);
    assert_int_equal(og_schema_since(og_schema_find("ai.onnx", "Softmax", 1000)), 13);
    assert_null(og_schema_find("", "Gelu", 19));
    assert_null(og_schema_find("", "Upsample", 10));
    assert_null(og_schema_find("", "Sofmax", 13));
    assert_null(og_schema_find("vendor", "Relu", 1));
    assert_null(og_schema_find("", NULL, 1));
    assert_non_null(og_schema_find("com.microsoft", "Gelu", 1));
    assert_false(og_schema_is_standard(og_schema_find("", "LayerNormalization", 16)));
    assert_true(og_schema_is_standard(og_schema_find("", "LayerNormalization", 17)));
    assert_int_equal(ogi_schema_after("", "GroupNormalization", 13)->since, 21);
    assert_int_equal(og_newest_opset("vendor"), 0);
}

static void an_operand_is_found_in_either_form(void **state)
{
    struct ogi_place place;
    assert_true(ogi_find_place(og_schema_find("", "ReduceMean", 17), "axes", &place));
    assert_non_null(place.attr);
    assert_true(ogi_find_place(og_schema_find("", "ReduceMean", 18), "axes", &place));
    assert_true(!place.attr && place.input == 1 && place.wants_list);
    assert_true(ogi_find_place(og_schema_find("", "Pad", 11), "value", &place));
    assert_true(place.input == 2 && !place.wants_list);
    assert_false(ogi_find_place(og_schema_find("", "Pad", 17), "axes", &place));
    const struct ogi_formal_attr *attr = ogi_attr_for_input(og_schema_find("", "TopK", 9), 1);
    assert_string_equal(ogi_schema_word(attr->name), "k");
}

static void defaults_are_known_where_only_the_prose_gives_them(void **state)
{
    og_operand value;
    assert_true(ogi_implied_operand(og_schema_find("", "Conv", 11), "strides", &value));
    assert_int_equal(*value.ints, 1);
    assert_true(ogi_implied_operand(og_schema_find("", "Reshape", 13), "allowzero", &value));
    assert_int_equal(*value.ints, 0);
    assert_true(ogi_implied_operand(og_schema_find("", "RoiAlign", 10),
                                    "coordinate_transformation_mode", &value));
    assert_string_equal(*value.texts, "output_half_pixel");
    assert_false(ogi_implied_operand(og_schema_find("", "Relu", 13), "strides", &value));
    assert_false(ogi_implied_operand(og_schema_find("", "Transpose", 13), "perm", &value));
}

/* A row that is misspelt or out of order would not be found, and these counts would fall. */
static void every_trait_is_reached_through_its_operator(void **state)
{
    int elementwise = 0, broadcasting = 0, commutative = 0, random = 0;
    for (size_t i = 0; i < ogi_schema_domains[0].schema_count; i++) {
        if (ogi_schema_next(&ogi_schemas[i]))
            continue;
        unsigned traits = ogi_traits("", ogi_schema_name(&ogi_schemas[i]));
        elementwise += (traits & OGI_ELEMENTWISE) != 0;
        broadcasting += (traits & OGI_BROADCASTS) != 0;
        commutative += (traits & OGI_COMMUTATIVE) != 0;
        random += (traits & OGI_RANDOM) != 0;
    }
    assert_true(elementwise >= 47 && broadcasting >= 24);
    assert_int_equal(commutative, 13);
    assert_int_equal(random, 7);
}

static void every_standard_operator_has_a_shape_rule(void **state)
{
    for (size_t i = 0; i < ogi_schema_domains[0].schema_count; i++) {
        const char *name = ogi_schema_name(&ogi_schemas[i]);
        if (og_schema_is_standard(&ogi_schemas[i]) && !ogi_operator_named("", name))
            fail_msg("%s has none", name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_version_in_force_is_found),
        TEST(an_operand_is_found_in_either_form),
        TEST(defaults_are_known_where_only_the_prose_gives_them),
        TEST(every_trait_is_reached_through_its_operator),
        TEST(every_standard_operator_has_a_shape_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
