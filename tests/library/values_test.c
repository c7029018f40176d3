// Arrays, records, sums and stored values, through the library of demo.arr.
#include "tests/library/demo_checks.h"

static void test_arrays(Tally *t, Context *ctx) {
    struct demo_i32_2d *matrix = demo_new_i32_2d(ctx, (int32_t[]){1, 2, 3, 4, 5, 6}, 2, 3);
    struct demo_i32_1d *sums = NULL, *cleared = NULL;
    int32_t values[2] = {0}, element = 0;
    EXPECT(t, demo_shape_i32_2d(ctx, matrix)[1] == 3);
    EXPECT(t, demo_index_i32_2d(ctx, &element, matrix, 1, 0) == DEMO_SUCCESS && element == 4);
    EXPECT(t, demo_index_i32_2d(ctx, &element, matrix, 0, 3) == DEMO_PROGRAM_ERROR);
    EXPECT(t, error_mentions(ctx, "out of bounds"));
    EXPECT(t, demo_entry_row_sums(ctx, &sums, matrix) == DEMO_SUCCESS);
    EXPECT(t, demo_entry_clear(ctx, &cleared, sums, 0) == DEMO_SUCCESS);
    demo_free_i32_1d(ctx, sums);
    EXPECT(t, demo_values_i32_1d(ctx, cleared, values) == DEMO_SUCCESS && values[0] == 0 &&
                  values[1] == 15);
    EXPECT(t, !demo_new_i32_2d(ctx, values, -1, 1) && error_mentions(ctx, "negative"));
    EXPECT(t, demo_entry_row_sums(ctx, &sums, NULL) == DEMO_PROGRAM_ERROR &&
                  error_mentions(ctx, "NULL"));
    EXPECT(t, demo_entry_row_sums(ctx, &sums, (void *)cleared) == DEMO_PROGRAM_ERROR);
    EXPECT(t, error_mentions(ctx, "another type"));
    demo_free_i32_1d(ctx, cleared);
    demo_free_i32_2d(ctx, matrix);
}

static void test_failure(Tally *t, Context *ctx) {
    struct demo_i32_1d *xs = demo_new_i32_1d(ctx, (int32_t[]){7, 8}, 2), *out = NULL;
    struct demo_i64_1d *wild = demo_new_i64_1d(ctx, (int64_t[]){1, 5}, 2),
                       *none = demo_new_i64_1d(ctx, NULL, 0);
    EXPECT(t, demo_entry_gather(ctx, &out, xs, wild) == DEMO_PROGRAM_ERROR && !out);
    EXPECT(t, error_mentions(ctx, "demo.arr:"));
    EXPECT(t, demo_entry_gather(ctx, &out, xs, none) == DEMO_SUCCESS &&
                  demo_shape_i32_1d(ctx, out)[0] == 0);
    demo_free_i32_1d(ctx, out);
    demo_free_i32_1d(ctx, xs);
    demo_free_i64_1d(ctx, wild);
    demo_free_i64_1d(ctx, none);
}

static void test_consumed_constant(Tally *t, Context *ctx) {
    for (int call = 0; call < 2; call++) {
        struct demo_i32_1d *squares = NULL, *cleared = NULL;
        int32_t values[2] = {0};
        EXPECT(t, demo_entry_squares(ctx, &squares) == DEMO_SUCCESS);
        EXPECT(t, demo_entry_clear(ctx, &cleared, squares, call) == DEMO_SUCCESS);
        EXPECT(t, demo_values_i32_1d(ctx, cleared, values) == DEMO_SUCCESS);
        EXPECT(t, values[0] + values[1] == (call ? 1 : 4));
        demo_free_i32_1d(ctx, squares);
        demo_free_i32_1d(ctx, cleared);
    }
}

static void test_tuple(Tally *t, Context *ctx) {
    struct demo_opaque_tup2_f16_bool *pair = NULL;
    uint16_t half = 0;
    bool negative = false;
    EXPECT(t, demo_entry_half_and_sign(ctx, &pair, 0xc000) == DEMO_SUCCESS);
    EXPECT(t,
           demo_project_opaque_tup2_f16_bool_0(ctx, &half, pair) == DEMO_SUCCESS && half == 0xbc00);
    EXPECT(t,
           demo_project_opaque_tup2_f16_bool_1(ctx, &negative, pair) == DEMO_SUCCESS && negative);
    demo_free_opaque_tup2_f16_bool(ctx, pair);
}

static float y_of(Context *ctx, struct demo_opaque_point *point) {
    float y = -1;
    demo_project_opaque_point_y(ctx, &y, point);
    demo_free_opaque_point(ctx, point);
    return y;
}

static void test_records(Tally *t, Context *ctx) {
    struct demo_f32_1d *two = demo_new_f32_1d(ctx, (float[]){1, 3}, 2),
                       *one = demo_new_f32_1d(ctx, (float[]){1}, 1);
    struct demo_opaque_arr1d_point *zipped = NULL, *listed = NULL;
    struct demo_opaque_point *point = NULL, *found = NULL;
    EXPECT(t, demo_zip_opaque_arr1d_point(ctx, &zipped, two, one) == DEMO_PROGRAM_ERROR);
    EXPECT(t, error_mentions(ctx, "differ in shape"));
    EXPECT(t, demo_zip_opaque_arr1d_point(ctx, &zipped, two, two) == DEMO_SUCCESS);
    EXPECT(t, demo_entry_middle(ctx, &found, zipped) == DEMO_SUCCESS && y_of(ctx, found) == 2);
    EXPECT(t, demo_new_opaque_point(ctx, &point, 0, 9) == DEMO_SUCCESS);
    EXPECT(t, demo_index_opaque_arr1d_point(ctx, &found, zipped, 1) == DEMO_SUCCESS);
    EXPECT(t, demo_new_opaque_arr1d_point(ctx, &listed,
                                          (struct demo_opaque_point *[]){found, found, found},
                                          3) == DEMO_SUCCESS);
    EXPECT(t, y_of(ctx, found) == 3);
    EXPECT(t, demo_set_opaque_arr1d_point(ctx, listed, point, 2) == DEMO_SUCCESS);
    EXPECT(t, demo_entry_middle(ctx, &found, listed) == DEMO_SUCCESS && y_of(ctx, found) == 5);
    float first = 0;
    EXPECT(t, demo_set_opaque_arr1d_point(ctx, zipped, point, 0) == DEMO_SUCCESS);
    EXPECT(t, demo_index_f32_1d(ctx, &first, two, 0) == DEMO_SUCCESS && first == 1);
    demo_free_opaque_point(ctx, point);
    demo_free_opaque_arr1d_point(ctx, listed);
    demo_free_opaque_arr1d_point(ctx, zipped);
    demo_free_f32_1d(ctx, one);
    demo_free_f32_1d(ctx, two);
}

static void test_sums(Tally *t, Context *ctx) {
    struct demo_opaque_shape *ring = NULL, *grown = NULL;
    float radius = 0;
    EXPECT(t, demo_new_opaque_shape_ring(ctx, &ring, 1.5f) == DEMO_SUCCESS);
    if (!EXPECT(t, demo_entry_grow(ctx, &grown, ring) == DEMO_SUCCESS)) return;
    EXPECT(t, demo_variant_opaque_shape(ctx, grown) == 2);
    EXPECT(t, demo_destruct_opaque_shape_ring(ctx, &radius, grown) == DEMO_SUCCESS && radius == 3);
    EXPECT(t, demo_destruct_opaque_shape_dot(ctx, grown) == DEMO_PROGRAM_ERROR);
    EXPECT(t, error_mentions(ctx, "another variant"));
    demo_free_opaque_shape(ctx, ring);
    demo_free_opaque_shape(ctx, grown);
}

// Stored values must stay readable, so these bytes are fixed.
static void test_stored(Tally *t, Context *ctx) {
    static const char stored[] = "arr\1"
                                 "b\2\0 i64"
                                 "\5\0\0\0\0\0\0\0"
                                 "b\2\1 i64"
                                 "\2\0\0\0\0\0\0\0"
                                 "\0\0\0\0\0\0\0\0"
                                 "\5\0\0\0\0\0\0\0";
    struct demo_opaque_counter_t *zero = NULL, *five = NULL, *more = NULL;
    void *bytes = NULL;
    size_t length = 0;
    int64_t total = 0;
    EXPECT(t, demo_entry_start(ctx, &zero) == DEMO_SUCCESS &&
                  demo_entry_count(ctx, &five, zero, 5) == DEMO_SUCCESS);
    EXPECT(t, demo_store_opaque_counter_t(ctx, five, &bytes, &length) == DEMO_SUCCESS);
    EXPECT(t, length == sizeof stored - 1 && memcmp(bytes, stored, length) == 0);
    struct demo_opaque_counter_t *restored = demo_restore_opaque_counter_t(ctx, stored);
    EXPECT(t, demo_entry_count(ctx, &more, restored, 1) == DEMO_SUCCESS);
    EXPECT(t, demo_entry_total(ctx, &total, more) == DEMO_SUCCESS && total == 11);
    EXPECT(t, !demo_restore_opaque_point(ctx, stored) && error_mentions(ctx, "another type"));
    EXPECT(t, !demo_restore_opaque_point(ctx, "") && error_mentions(ctx, "not a stored value"));
    free(bytes);
    demo_free_opaque_counter_t(ctx, zero);
    demo_free_opaque_counter_t(ctx, five);
    demo_free_opaque_counter_t(ctx, restored);
    demo_free_opaque_counter_t(ctx, more);
}

static void test_checked_arguments(Tally *t, Context *ctx) {
    Numbers *two = demo_new_i32_1d(ctx, (int32_t[]){1, 2}, 2),
            *three = demo_new_i32_1d(ctx, (int32_t[]){1, 2, 3}, 3);
    int32_t result = -1;
    EXPECT(t, demo_entry_dot(ctx, &result, two, three) == DEMO_PROGRAM_ERROR && result == -1);
    EXPECT(t, error_mentions(ctx, "argument 2 has the shape [3]"));
    EXPECT(t, demo_entry_divide(ctx, &result, 1, 0) == DEMO_PROGRAM_ERROR && result == -1);
    EXPECT(t, error_mentions(ctx, "division by zero"));
    EXPECT(t, demo_entry_add(ctx, NULL, 1, 2) == DEMO_PROGRAM_ERROR && error_mentions(ctx, "NULL"));
    EXPECT(t, demo_entry_add(ctx, &result, 1, 2) == DEMO_SUCCESS && result == 3);
    demo_free_i32_1d(ctx, two);
    demo_free_i32_1d(ctx, three);
}

static void test_consumption(Tally *t, Context *ctx) {
    Numbers *xs = demo_new_i32_1d(ctx, (int32_t[]){1, 2}, 2), *alias = NULL, *first = NULL,
            *second = NULL;
    int32_t values[2];
    EXPECT(t, demo_entry_overwrite(ctx, &first, xs, xs) == DEMO_SUCCESS);
    EXPECT(t, holds_numbers(ctx, first, (int32_t[]){9, 1}, 2));
    EXPECT(t, demo_values_i32_1d(ctx, xs, values) == DEMO_PROGRAM_ERROR);
    EXPECT(t, error_mentions(ctx, "consumed"));
    EXPECT(t, demo_entry_keep(ctx, &alias, first) == DEMO_SUCCESS);
    EXPECT(t, demo_entry_clear(ctx, &second, first, 0) == DEMO_SUCCESS);
    EXPECT(t, holds_numbers(ctx, second, (int32_t[]){0, 1}, 2));
    EXPECT(t, holds_numbers(ctx, alias, (int32_t[]){9, 1}, 2));
    Numbers *const all[] = {xs, alias, first, second};
    for (size_t i = 0; i < 4; i++) EXPECT(t, demo_free_i32_1d(ctx, all[i]) == DEMO_SUCCESS);
}

// The variants that are not given must still have the sizes that the type demands.
static void test_sizes_of_other_variants(Tally *t, Context *ctx) {
    struct demo_f32_1d *weights = demo_new_f32_1d(ctx, (float[]){1, 2}, 2);
    struct demo_opaque_signal *off = NULL, *weighted = NULL;
    int64_t strength = 0;
    EXPECT(t, demo_new_opaque_signal_off(ctx, &off) == DEMO_SUCCESS);
    EXPECT(t, demo_entry_strength(ctx, &strength, off) == DEMO_SUCCESS && strength == -1);
    EXPECT(t, demo_new_opaque_signal_weights(ctx, &weighted, weights) == DEMO_SUCCESS);
    EXPECT(t, demo_entry_strength(ctx, &strength, weighted) == DEMO_SUCCESS && strength == 2);
    demo_free_opaque_signal(ctx, off);
    demo_free_opaque_signal(ctx, weighted);
    demo_free_f32_1d(ctx, weights);
}

static void test_arrays_of_sums(Tally *t, Context *ctx) {
    struct demo_opaque_answer *no = NULL, *yes = NULL, *found = NULL;
    struct demo_opaque_arr1d_answer *answers = NULL;
    int32_t count = 0;
    EXPECT(t, !demo_new_opaque_answer_no(ctx, &no) && !demo_new_opaque_answer_yes(ctx, &yes, 4));
    EXPECT(t, !demo_new_opaque_arr1d_answer(ctx, &answers,
                                            (struct demo_opaque_answer *[]){no, yes, no}, 3));
    EXPECT(t, demo_set_opaque_arr1d_answer(ctx, answers, yes, 0) == DEMO_SUCCESS);
    EXPECT(t, demo_entry_count_yes(ctx, &count, answers) == DEMO_SUCCESS && count == 8);
    EXPECT(t, demo_index_opaque_arr1d_answer(ctx, &found, answers, 2) == DEMO_SUCCESS);
    EXPECT(t, demo_variant_opaque_answer(ctx, found) == 0);
    demo_free_opaque_answer(ctx, no);
    demo_free_opaque_answer(ctx, yes);
    demo_free_opaque_answer(ctx, found);
    demo_free_opaque_arr1d_answer(ctx, answers);
}

// A field has its abbreviation's name, and still the spelt-out one of arrc 0.1.
static void test_names_of_fields(Tally *t, Context *ctx) {
    struct demo_opaque_x_f32_y_f32 *from = NULL;
    struct demo_opaque_point *point = NULL;
    struct demo_opaque_left_right *turn = NULL;
    struct demo_opaque_route *route = NULL;
    float x = 0;
    EXPECT(t, demo_new_opaque_x_f32_y_f32(ctx, &from, 4, 5) == DEMO_SUCCESS &&
                  demo_new_opaque_left_right_right(ctx, &turn) == DEMO_SUCCESS &&
                  demo_new_opaque_route(ctx, &route, from, turn) == DEMO_SUCCESS);
    EXPECT(t, demo_entry_origin(ctx, &x, route) == DEMO_SUCCESS && x == 4);
    EXPECT(t, demo_project_opaque_route_from(ctx, &point, route) == 0 && y_of(ctx, point) == 5);
    demo_free_opaque_x_f32_y_f32(ctx, from);
    demo_free_opaque_route(ctx, route);
    static const char stray_tag[] = "arr\1b\2\0  u8\2";
    EXPECT(t, !demo_restore_opaque_left_right(ctx, stray_tag) && error_mentions(ctx, "no variant"));
    demo_free_opaque_left_right(ctx, turn);
}

int main(void) {
    Tally tally = {0};
    Config *config = demo_context_config_new();
    Context *ctx = started(&tally, config);
    void (*const tests[])(Tally *, Context *) = {test_arrays,
                                                 test_failure,
                                                 test_consumed_constant,
                                                 test_tuple,
                                                 test_records,
                                                 test_sums,
                                                 test_stored,
                                                 test_checked_arguments,
                                                 test_consumption,
                                                 test_sizes_of_other_variants,
                                                 test_names_of_fields,
                                                 test_arrays_of_sums};
    for (size_t i = 0; ctx && i < sizeof tests / sizeof *tests; i++) tests[i](&tally, ctx);
    EXPECT(&tally, demo_context_sync(ctx) == DEMO_SUCCESS &&
                       demo_context_clear_caches(ctx) == DEMO_SUCCESS);
    demo_context_free(ctx);
    demo_context_config_free(config);
    return tally_status(&tally);
}
