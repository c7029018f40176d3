// api_test.c: libarrc's calls, errors and ownership of memory: api_test c|opencl|sim
#include "tests/libarrc/harness.h"

static const char program[] =
    "def constant = [7, 8, 9] : []i32\n"
    "entry double (xs: []i32) = map (* 2) xs\n"
    "entry same (xs: []i32) = xs\n"
    "entry kept (_: bool) = copy constant\n"
    "entry poke (xs: *[]i32) = xs with [0] = 0\n"
    "entry poke_from (xs: *[]i32) (ys: []i32) = (xs with [0] = 0, ys)\n"
    "entry pick (xs: []i32) (i: i64) = xs[i]\n"
    "entry mixed (a: i8) (b: u16) (c: f16) (d: f32) (e: bool) (point: {x: f64, y: u64}) =\n"
    "  (a - 1, b + 1, c * 2, d * 2, !e, point.x + f64.u64 point.y)\n"
    "entry choice (x: #no | #yes i32) = match x case #no -> 0 case #yes n -> n\n";

static ArrcValue call_one(Tally *t, ArrcModule *module, const char *entry, ArrcValue argument) {
    ArrcValue result;
    EXPECT(t, succeeds(arrc_call(module, entry, &argument, 1, &result, 1)));
    return result;
}

static void test_manifest(Tally *t, const ArrcModule *module) {
    const ArrcManifest *manifest = arrc_module_manifest(module);
    const ArrcEntry *mixed = NULL, *poke = NULL;
    for (size_t i = 0; i < manifest->entry_count; i++) {
        if (strcmp(manifest->entries[i].name, "mixed") == 0) mixed = &manifest->entries[i];
        if (strcmp(manifest->entries[i].name, "poke") == 0) poke = &manifest->entries[i];
    }
    EXPECT(t, manifest->entry_count == 8 && !manifest->is_kernels && mixed && poke);
    if (!mixed || !poke) return;
    EXPECT(t, poke->params[0].is_overwritten && strcmp(poke->params[0].type.name, "[]i32") == 0);
    const ArrcField *point = &mixed->params[5];
    EXPECT(t, strcmp(point->name, "point") == 0 && point->type.kind == ARRC_RECORD);
    EXPECT(t, strcmp(point->type.fields[1].name, "y") == 0);
    EXPECT(t, point->type.leaves[1].element == ARRC_U64);
    EXPECT(t, strcmp(mixed->result.name, "(i8, u16, f16, f32, bool, f64)") == 0);
}

static void test_scalars(Tally *t, ArrcModule *module) {
    enum { HALF_ONE = 0x3c00, HALF_TWO = 0x4000 };
    ArrcValue results[6],
        arguments[] = {{ARRC_I8, .scalar.i8 = -5},           {ARRC_U16, .scalar.u16 = 65000},
                       {ARRC_F16, .scalar.f16 = HALF_ONE},   {ARRC_F32, .scalar.f32 = 1.25f},
                       {ARRC_BOOL, .scalar.boolean = false}, {ARRC_F64, .scalar.f64 = 0.5},
                       {ARRC_U64, .scalar.u64 = 1ull << 40}};
    EXPECT(t, succeeds(arrc_call(module, "mixed", arguments, 7, results, 6)));
    EXPECT(t, results[0].scalar.i8 == -6 && results[1].scalar.u16 == 65001);
    EXPECT(t, results[2].scalar.f16 == HALF_TWO && results[3].scalar.f32 == 2.5f);
    EXPECT(t, results[4].scalar.boolean && results[5].scalar.f64 == 0x1p40 + 0.5);
    arguments[6].element = ARRC_I64;
    EXPECT(t, fails(arrc_call(module, "mixed", arguments, 7, results, 6), ARRC_TYPE_ERROR,
                    "`point.y` must be u64, not i64"));
    EXPECT(t, fails(arrc_call(module, "mixed", arguments, 6, results, 6), ARRC_TYPE_ERROR,
                    "takes 7 values"));
    ArrcValue sum[] = {{ARRC_U8, .scalar.u8 = 1}, {ARRC_I32, .scalar.i32 = 4}};
    EXPECT(t,
           succeeds(arrc_call(module, "choice", sum, 2, results, 1)) && results->scalar.i32 == 4);
    sum[0].scalar.u8 = 2;
    EXPECT(t, fails(arrc_call(module, "choice", sum, 2, results, 1), ARRC_VALUE_ERROR,
                    "no such constructor"));
}

static void test_failures(Tally *t, ArrcContext *context, ArrcModule *module) {
    ArrcValue result, arguments[] = {three_integers(context, 1, 2, 3), {ARRC_I64, .scalar.i64 = 3}};
    const ArrcError *error = arrc_call(module, "pick", arguments, 2, &result, 1);
    EXPECT(t, error && error->diagnostic_count > 0 && error->diagnostics[0].line == 7 &&
                  strcmp(error->diagnostics[0].file, "<string>") == 0);
    EXPECT(t, fails(error, ARRC_PROGRAM_ERROR, "out of bounds"));
    arguments[1].scalar.i64 = 2;
    EXPECT(t,
           succeeds(arrc_call(module, "pick", arguments, 2, &result, 1)) && result.scalar.i32 == 3);
    EXPECT(t, fails(arrc_call(module, "nothing", NULL, 0, NULL, 0), ARRC_VALUE_ERROR, "double"));
    EXPECT(t, fails(arrc_call(module, "double", &arguments[1], 1, &result, 1), ARRC_TYPE_ERROR,
                    "`xs` must be []i32, not i64"));
    EXPECT(t,
           fails(arrc_launch(module, "double", arguments, 1, NULL), ARRC_VALUE_ERROR, "arrc_call"));
    arrc_array_free(arguments[0].array);

    ArrcArray *array;
    EXPECT(t,
           fails(arrc_array_new(context, (ArrcShape){ARRC_F32, 1, (int64_t[]){-1}}, NULL, &array),
                 ARRC_VALUE_ERROR, "negative"));
    ArrcShape huge = {ARRC_F32, 1, (int64_t[]){1ll << 50}};
    EXPECT(t, fails(arrc_array_new(context, huge, NULL, &array), ARRC_OUT_OF_MEMORY, "memory"));
    EXPECT(t, !array);
}

static void test_diagnostics(Tally *t, ArrcContext *context) {
    ArrcModule *module;
    ArrcSource source = {.text = "\nentry main (x: i32) = x + true", .path = "my \"file\".arr"};
    const ArrcError *error = arrc_compile(context, &source, &module);
    EXPECT(t, !module && error && error->diagnostic_count > 0 &&
                  strcmp(error->diagnostics[0].file, source.path) == 0 &&
                  error->diagnostics[0].line == 2 && error->diagnostics[0].column == 27);
    EXPECT(t, fails(error, ARRC_COMPILE_ERROR, "x + true"));
    EXPECT(t, fails(arrc_compile(context, &(ArrcSource){.path = "absent.arr"}, &module),
                    ARRC_COMPILE_ERROR, "cannot read absent.arr"));
    EXPECT(t, fails(arrc_compile(context, &(ArrcSource){.text = "import \"std/randon\""}, &module),
                    ARRC_COMPILE_ERROR, "the standard library has \"std/random\""));
}

static void test_consumption(Tally *t, ArrcContext *context, ArrcModule *module) {
    ArrcValue xs = three_integers(context, 1, 2, 3), alias = call_one(t, module, "same", xs);
    ArrcValue poked = call_one(t, module, "poke", xs), result;
    EXPECT(t, holds(poked, 0, 2, 3) && holds(alias, 1, 2, 3));
    EXPECT(t, fails(arrc_call(module, "double", &xs, 1, &result, 1), ARRC_VALUE_ERROR, "consumed"));

    ArrcValue pair[2];
    EXPECT(t, succeeds(arrc_call(module, "poke_from", (ArrcValue[]){alias, alias}, 2, pair, 2)));
    EXPECT(t, holds(pair[0], 0, 2, 3) && holds(pair[1], 1, 2, 3));

    ArrcValue constant = call_one(t, module, "kept", (ArrcValue){.element = ARRC_BOOL});
    ArrcValue changed = call_one(t, module, "poke", constant);
    ArrcValue again = call_one(t, module, "kept", (ArrcValue){.element = ARRC_BOOL});
    EXPECT(t, holds(changed, 0, 8, 9) && holds(again, 7, 8, 9));
    ArrcValue all[] = {xs, alias, poked, pair[0], pair[1], constant, changed, again};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) arrc_array_free(all[i].array);
}

static void test_shared_memory(Tally *t, ArrcContext *context, ArrcModule *module) {
    ArrcValue xs = three_integers(context, 1, 2, 3), view = {0};
    uint64_t memory, other;
    EXPECT(t, succeeds(arrc_array_share(xs.array, &memory)));
    EXPECT(t, succeeds(arrc_array_wrap(context, arrc_array_shape(xs.array), memory, false,
                                       &view.array)));
    ArrcValue poked = call_one(t, module, "poke", view), alias = call_one(t, module, "same", view);
    EXPECT(t, holds(poked, 0, 2, 3) && holds(view, 1, 2, 3) && holds(xs, 1, 2, 3));
    EXPECT(t, succeeds(arrc_array_share(alias.array, &other)) && other != memory);
    arrc_array_free(view.array);
    arrc_array_free(xs.array);
    EXPECT(t, holds(alias, 1, 2, 3));
    arrc_array_free(alias.array);
    arrc_array_free(poked.array);
}

static bool draws(ArrcGenerator *generator, ArrcArray *array, uint32_t first, uint32_t second) {
    uint32_t words[2];
    return succeeds(arrc_random(generator, (ArrcDistribution){.kind = ARRC_BITS}, array)) &&
           succeeds(arrc_array_read(array, words)) && words[0] == first && words[1] == second;
}

// The words are Philox's published answer for a key and a counter of zeros.
static void test_generators(Tally *t, ArrcContext *context) {
    ArrcArray *array;
    ArrcGenerator *own, *common = arrc_context_generator(context);
    EXPECT(t, succeeds(
                  arrc_array_new(context, (ArrcShape){ARRC_U32, 1, (int64_t[]){2}}, NULL, &array)));
    EXPECT(t, succeeds(arrc_generator_new(context, 0, &own)));
    EXPECT(t, draws(common, array, 0x6627e8d5, 0xe169c58d));
    EXPECT(t, draws(own, array, 0x6627e8d5, 0xe169c58d));
    EXPECT(t, draws(common, array, 0xbc57ac4c, 0x9b00dbd8));
    arrc_generator_seed(own, 0, 1);
    EXPECT(t, draws(own, array, 0xe169c58d, 0xbc57ac4c));
    EXPECT(t, fails(arrc_random(own, (ArrcDistribution){.kind = ARRC_UNIFORM}, array),
                    ARRC_TYPE_ERROR, "not u32"));
    arrc_generator_free(own);
    arrc_array_free(array);
}

// It frees the context and the module first.
static void test_outliving(Tally *t, ArrcContext *context, ArrcModule *module) {
    ArrcModule *second = compile_text(context, "entry next (xs: []i32) = map (+ 1) xs");
    ArrcValue xs = three_integers(context, 1, 2, 3), doubled = call_one(t, module, "double", xs);
    arrc_context_free(context);
    arrc_module_free(module);
    ArrcValue next = call_one(t, second, "next", doubled);
    arrc_module_free(second);
    EXPECT(t, holds(next, 3, 5, 7));
    arrc_array_free(xs.array);
    arrc_array_free(doubled.array);
    arrc_array_free(next.array);
}

int main(int argc, char **argv) {
    ArrcContext *context = open_device(argc > 1 ? argv[1] : "c");
    if (!context) return TEST_SKIPPED;
    ArrcModule *module = compile_text(context, program);
    if (!module) return 1;
    Tally t = {0};
    test_manifest(&t, module);
    test_scalars(&t, module);
    test_failures(&t, context, module);
    test_diagnostics(&t, context);
    test_consumption(&t, context, module);
    test_shared_memory(&t, context, module);
    test_generators(&t, context);
    test_outliving(&t, context, module);
    return tally_status(&t);
}
