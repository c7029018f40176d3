// generator.c: fills arrays with random numbers, by small programs over std/random that each
// context compiles when it first needs them.
#include <stdio.h>
#include <stdlib.h>

#include "libarrc/objects.h"
#include "runtime/value.h"

enum { SUBSEQUENCES = 1 << 16 };

const ArrcError *arrc_generator_new(ArrcContext *context, uint64_t seed, ArrcGenerator **made) {
    *made = malloc(sizeof **made);
    if (!*made) return error_of_memory();
    **made = (ArrcGenerator){.context = context, .seed = seed};
    context_retain(context);
    return NULL;
}

ArrcGenerator *arrc_context_generator(ArrcContext *context) { return &context->generator; }

void arrc_generator_seed(ArrcGenerator *generator, uint64_t seed, uint64_t offset) {
    ArrContext *runtime = generator->context->runtime;
    arr_lock(runtime);
    generator->seed = seed;
    generator->offset = offset;
    arr_release(runtime, &generator->second_blocks);
    arr_unlock(runtime);
}

void arrc_generator_free(ArrcGenerator *generator) {
    if (!generator || generator == &generator->context->generator) return;
    arrc_generator_seed(generator, 0, 0);
    arrc_context_free(generator->context);
    free(generator);
}

// The scatter fuses with the numbers, so they are written straight into the caller's array.
#define FILLER_TEXT                                                                                \
    "import \"std/random\"\n"                                                                      \
    "type t = %s\n"                                                                                \
    "entry fill [n] [m] (seed: u64) (offset: i64) (mean: t) (sigma: t) (seconds: [m]i64)\n"        \
    "                   (xs: *[n]t) =\n"                                                           \
    "  let given s = if m == 0 then 0 else #[unsafe] seconds[s]\n"                                 \
    "  let start i = offset + (given (((offset + i) >> 2) & 0xFFFF) << 18)\n"                      \
    "  let turns place s = ((place >> 2) - s + 0xFFFF) >> 16\n"                                    \
    "  let after s = given s + turns (offset + n) s - turns offset s\n"                            \
    "  in (scatter xs (iota n) (tabulate n (\\i -> random.%s%s_from (start i) seed %s i)),\n"      \
    "      tabulate %d after)\n"

static const ArrcError *compile_filler(ArrcContext *context, ArrcDistribution distribution,
                                       ArrPrim prim, ArrcModule **module) {
    static const char *const draws[] = {[ARRC_BITS] = "",
                                        [ARRC_UNIFORM] = ".uniform",
                                        [ARRC_NORMAL] = ".normal",
                                        [ARRC_LOG_NORMAL] = ".log_normal"};
    char text[sizeof FILLER_TEXT + 64];
    snprintf(text, sizeof text, FILLER_TEXT, arr_prim_name(prim), arr_prim_name(prim),
             draws[distribution.kind], distribution.kind >= ARRC_NORMAL ? "mean sigma" : "",
             arr_prim_bytes(prim) == 8 ? SUBSEQUENCES : 0);
    // Under a path of the standard library, no file of the user's can take the import's place.
    return module_build(context, &(ArrcSource){.text = text, .path = "<std>/generator.arr"},
                        module);
}

// Threads that race to compile one each finish, and all but the first throw theirs away.
static const ArrcError *find_filler(ArrcContext *context, ArrcDistribution distribution,
                                    ArrPrim prim, ArrcModule **filler) {
    ArrcModule **slot = &context->random_modules[distribution.kind][arr_prim_bytes(prim) == 8];
    arr_lock(context->runtime);
    *filler = *slot;
    arr_unlock(context->runtime);
    if (*filler) return NULL;
    ArrcModule *compiled;
    const ArrcError *error = compile_filler(context, distribution, prim, &compiled);
    if (error) return error;
    arr_lock(context->runtime);
    if (!*slot) *slot = compiled;
    *filler = *slot;
    arr_unlock(context->runtime);
    if (*filler != compiled) module_destroy(compiled);
    return NULL;
}

static ArrStatus run_filler(ArrcModule *filler, ArrcGenerator *generator,
                            ArrcDistribution distribution, ArrcArray *array) {
    ArrContext *runtime = filler->runtime;
    ArrPrim real = array->element == ARRC_F64 ? ARR_F64 : ARR_F32;
    int64_t width = (int64_t)arr_prim_bytes((ArrPrim)array->element);
    int64_t known = generator->second_blocks ? SUBSEQUENCES : 0, lengths[2];
    ArrLeaf results[] = {{.shape = &lengths[0]}, {.shape = &lengths[1]}};
    ArrLeaf params[] = {{.scalar.u64 = generator->seed},
                        {.scalar.u64 = generator->offset},
                        {.scalar = arr_scalar_from_double(real, distribution.mean)},
                        {.scalar = arr_scalar_from_double(real, distribution.sigma)},
                        {.shape = &known, .block = generator->second_blocks},
                        {.shape = &array->count}};
    ArrBlock **filled = &params[COUNT_OF(params) - 1].block;
    arr_assign(runtime, filled, array->block);
    ArrStatus status = ARR_OK;
    if (arr_block_is_awkward(runtime, *filled, true))
        status = block_replace_by_copy(runtime, filled);
    if (status == ARR_OK) status = host_call_run(filler->calls[0], runtime, results, params);
    if (status == ARR_OK && results[0].block != array->block)
        status = arr_copy(runtime, array->block, 0, results[0].block, 0, array->count * width);
    if (status == ARR_OK) generator->offset += (uint64_t)array->count;
    if (status == ARR_OK && width == 8)
        arr_assign(runtime, &generator->second_blocks, results[1].block);
    arr_release(runtime, &results[0].block);
    arr_release(runtime, &results[1].block);
    arr_release(runtime, filled);
    return status;
}

const ArrcError *arrc_random(ArrcGenerator *generator, ArrcDistribution distribution,
                             ArrcArray *array) {
    if ((unsigned)distribution.kind >= DISTRIBUTION_KINDS)
        return error_new(ARRC_VALUE_ERROR, "%d is not a distribution", (int)distribution.kind);
    if (array->context != generator->context)
        return error_new(ARRC_VALUE_ERROR, "the array and the generator have different contexts");
    ArrPrim prim = (ArrPrim)array->element;
    bool is_bits = distribution.kind == ARRC_BITS;
    if (is_bits ? prim != ARR_U32 && prim != ARR_U64 : prim != ARR_F32 && prim != ARR_F64)
        return error_new(ARRC_TYPE_ERROR, "this distribution fills arrays of %s, not %s",
                         is_bits ? "u32 or u64" : "f32 or f64", arr_prim_name(prim));
    ArrcModule *filler;
    const ArrcError *error = find_filler(array->context, distribution, prim, &filler);
    if (!error) error = runtime_enter(filler->runtime);
    if (error) return error;
    error = array_check_unconsumed(array);
    if (!error) error = array_prepare_write(array, filler->runtime);
    if (!error)
        error =
            error_of_status(filler->runtime, run_filler(filler, generator, distribution, array));
    return runtime_leave(filler->runtime, error);
}
