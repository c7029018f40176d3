// sample.c: inputs, and the reference's verdict on each.
#include <inttypes.h>
#include <string.h>

#include "driver/verify/verify.h"

// Integers are first drawn from around zero. If the program rejects those, they may be indices.
typedef enum { DRAW_SMALL, DRAW_INDICES, DRAW_KINDS } Draw;
enum { SMALL_MAGNITUDE = 50, FLOAT_STEPS = 16 };

static const char *scratch_path(Verifier *v, const char *name) {
    return arena_format(v->arena, "%s/%s", v->bench.folder, name);
}

static int64_t smallest_dimension(ValueList values) {
    int64_t least = INT8_MAX;
    EACH (i, values)
        for (int d = 0; d < values.at[i].type.rank; d++)
            if (values.at[i].shape[d] > 0 && values.at[i].shape[d] < least)
                least = values.at[i].shape[d];
    return least;
}

// Eighths add up exactly, in any order, so that a sum which misses one element is not near enough.
static ArrScalar draw_element(ArrPrim prim, Draw draw, int64_t index_limit, uint64_t random) {
    if (arr_prim_is_float(prim))
        return arr_scalar_from_double(prim, (double)(1 + random % FLOAT_STEPS) / 8);
    if (prim == ARR_BOOL) return (ArrScalar){.u64 = random % 2};
    if (draw == DRAW_INDICES) return (ArrScalar){.u64 = random % (uint64_t)index_limit};
    // The top half of a word's bits matter to a sort or a hash.
    if (!arr_prim_is_signed(prim)) return (ArrScalar){.u64 = random};
    return (ArrScalar){.u64 = random % (2 * SMALL_MAGNITUDE + 1) - SMALL_MAGNITUDE};
}

static void fill_with_permutation(ArrValue *value, uint64_t *state) {
    for (int64_t i = 0; i < value->count; i++) {
        int64_t other = (int64_t)(((*state = hash_mix(*state, 1)) >> 16) % (uint64_t)(i + 1));
        arr_value_set(value, i, arr_value_get(value, other));
        arr_value_set(value, other, (ArrScalar){.i64 = i});
    }
}

static const char *draw_values(Verifier *v, const char *description, Draw draw, ValueList *values) {
    Generator generator = generator_new(1);
    const char *why = values_generate(v->arena, &generator, description, values);
    uint64_t state = hash_mix(strlen(description), (uint64_t)smallest_dimension(*values));
    int64_t index_limit = smallest_dimension(*values);
    for (size_t i = 0; !why && i < values->len; i++) {
        ArrValue *value = &values->at[i];
        ArrPrim prim = value->type.prim;
        if (value->type.rank == 0 || strstr(description, ",")) continue; // Literals stay.
        if (v->scatters && (prim == ARR_I64 || prim == ARR_I32) && draw == DRAW_INDICES) {
            fill_with_permutation(value, &state);
            continue;
        }
        for (int64_t j = 0; j < value->count; j++) {
            state = hash_mix(state, (uint64_t)value->count);
            arr_value_set(value, j, draw_element(prim, draw, index_limit, state ^ state >> 32));
        }
    }
    return why;
}

static Sample *sample_new(Verifier *v, const char *label) {
    Sample *sample = NEW(v->arena, Sample);
    sample->label = label;
    sample->path = scratch_path(v, arena_format(v->arena, "input-%zu", v->all_samples.len));
    PUSH(v->arena, &v->all_samples, sample);
    return sample;
}

// If an Imp program goes wrong here it will again, in the first trial, which reports it.
static const char *ask_reference(Verifier *v, Sample *sample) {
    const char *output = scratch_path(v, "expected");
    trial_environment(0, "");
    ServerClient *server = &v->reference;
    const char *why = server_run_entry(server, v->entry, sample->path, output);
    if (why && server->program_failed && !v->is_imp)
        why = server_run_entry(server = &v->optimised, v->entry, sample->path, output);
    sample->wants = !why                     ? WANTS_RESULTS
                    : server->program_failed ? WANTS_FAILURE
                                             : WANTS_NO_FINDING;
    if (!why) return values_load(v->arena, output, &sample->results);
    if (sample->wants == WANTS_FAILURE) return NULL;
    why = trial_explain(server, why);
    return v->is_imp
               ? NULL
               : arena_format(v->arena, "the interpreter failed on %s: %s", sample->label, why);
}

static const char *draw_sample(Verifier *v, const char *description, Sample *sample) {
    const char *why = NULL;
    sample->wants = WANTS_FAILURE;
    for (Draw draw = v->scatters ? DRAW_INDICES : DRAW_SMALL;
         !why && draw < DRAW_KINDS && sample->wants == WANTS_FAILURE; draw++) {
        ValueList values = {0};
        why = draw_values(v, description, draw, &values);
        if (!why) why = values_save(v->arena, sample->path, values);
        if (!why) why = ask_reference(v, sample);
        values_free(&values);
    }
    return why;
}

bool reference_accepts(Verifier *v, const char *description) {
    Sample probe = {.label = description, .path = scratch_path(v, "probe")};
    bool accepted = !draw_sample(v, description, &probe) && probe.wants == WANTS_RESULTS;
    values_free(&probe.results);
    return accepted;
}

static const char *label_of_sizes(const Verifier *v, const Sizes *sizes) {
    Text label = {.arena = v->arena};
    for (size_t i = 0; i < v->family.count; i++)
        text_format(&label, "%s%c = %" PRId64, i ? ", " : "", v->family.letters[i], sizes->at[i]);
    return label.len > 0 ? text_string(&label) : "the one generated input";
}

const char *sample_of_sizes(Verifier *v, const Sizes *sizes, Sample **sample) {
    uint64_t key = 1;
    for (size_t i = 0; i < v->family.count; i++) key = hash_mix(key, (uint64_t)sizes->at[i]);
    if ((*sample = map_get_int(&v->samples, key))) return NULL;
    *sample = sample_new(v, label_of_sizes(v, sizes));
    (*sample)->sizes = *sizes;
    map_put_int(v->arena, &v->samples, key, *sample);
    const char *description = family_instance(v->arena, &v->family, sizes);
    if (!v->family.is_script) return draw_sample(v, description, *sample);
    const char *why =
        test_script_run(&v->bench, description, v->entry, &v->reference, (*sample)->path);
    if (why && v->reference.program_failed) {
        (*sample)->path = NULL; // The script has no input of these sizes.
        return NULL;
    }
    return why ? why : ask_reference(v, *sample);
}

const char *sample_of_values(Verifier *v, ValueList values, const Sample *like, Sample **sample) {
    *sample = sample_new(v, like->label);
    const char *why = values_save(v->arena, (*sample)->path, values);
    return why ? why : ask_reference(v, *sample);
}

const char *sample_of_test(Verifier *v, const TestCase *test, Sample **sample) {
    if ((*sample = map_get(&v->samples, test))) return NULL;
    *sample =
        sample_new(v, arena_format(v->arena, "the test at %s:%zu", v->bench.program, test->line));
    (*sample)->test = test;
    map_put(v->arena, &v->samples, test, *sample);
    const char *why = test_input_write(&v->bench, test, &v->reference, (*sample)->path);
    if (why)
        return arena_format(v->arena, "cannot make the input of %s: %s", (*sample)->label, why);
    (*sample)->wants = test->expectation == EXPECT_ERROR ? WANTS_FAILURE : WANTS_RESULTS;
    if (test->expectation == EXPECT_OUTPUT)
        return test_data_load(&v->bench, test->output, &(*sample)->results);
    return test->expectation == EXPECT_ERROR ? NULL : ask_reference(v, *sample);
}

void samples_forget(Verifier *v) {
    EACH (i, v->all_samples) values_free(&v->all_samples.at[i]->results);
    v->all_samples.len = 0;
    v->samples = (Map){0};
}
