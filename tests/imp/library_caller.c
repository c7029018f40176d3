// library_caller.c: uses the library that library.sh makes from library.arr, with the prefix
// `demo`.
#include <stdlib.h>
#include <string.h>

#include "demo.h"
#include "tests/expect.h"

typedef struct demo_context Context;

static bool error_mentions(Context *ctx, const char *text) {
    char *message = demo_context_get_error(ctx);
    bool found = message && strstr(message, text);
    free(message);
    return found && !demo_context_get_error(ctx);
}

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
    EXPECT(t, error_mentions(ctx, "library.arr:"));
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

int main(void) {
    Tally tally = {0};
    struct demo_context_config *config = demo_context_config_new();
    EXPECT(&tally, demo_context_config_set_tuning_param(config, "no such size", 1) != 0);
    for (int i = 0; i < demo_get_tuning_param_count(); i++) {
        if (strcmp(demo_get_tuning_param_class(i), "block_size") != 0) continue;
        EXPECT(&tally, demo_context_config_set_tuning_param(config, demo_get_tuning_param_name(i),
                                                            32) == 0);
    }
    Context *ctx = demo_context_new(config);
    char *message = demo_context_get_error(ctx);
    if (message) fprintf(stderr, "%s\n", message);
    if (EXPECT(&tally, !message)) {
        test_arrays(&tally, ctx);
        test_failure(&tally, ctx);
        test_consumed_constant(&tally, ctx);
        test_tuple(&tally, ctx);
        test_records(&tally, ctx);
        test_sums(&tally, ctx);
        test_stored(&tally, ctx);
        EXPECT(&tally, demo_context_sync(ctx) == DEMO_SUCCESS &&
                           demo_context_clear_caches(ctx) == DEMO_SUCCESS);
    }
    free(message);
    demo_context_free(ctx);
    demo_context_config_free(config);
    return tally_status(&tally);
}
