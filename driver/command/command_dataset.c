// command_dataset.c: arrc dataset, which makes random values or converts those on standard input.
// Options apply to the values that follow them, as Futhark's do.
#include <math.h>
#include <string.h>

#include "driver/command/command.h"
#include "driver/command/values.h"
#include "runtime/formats/literal.h"
#include "runtime/formats/output.h"
#include "runtime/formats/reader.h"

enum {
    FLAG_GENERATE = FLAG_FIRST_OWN,
    FLAG_BINARY,
    FLAG_NPY,
    FLAG_TEXT,
    FLAG_TYPE,
    FLAG_SEED,
    FLAG_BOUNDS
};

// clang-format off
#define BOUNDS_FLAG(prim, name, help) {FLAG_BOUNDS + prim, 0, name "-bounds", "MIN:MAX", help}
static const ArrFlag own_flags[] = {
    {FLAG_GENERATE, 'g', "generate", "TYPE", "make a value of a type such as [10][3]f32, or a literal"},
    {FLAG_BINARY,   'b', "binary",   NULL,   "print binary"},
    {FLAG_NPY,      0,   "npy",      NULL,   "print NumPy's .npy format"},
    {FLAG_TEXT,     0,   "text",     NULL,   "print text (the default)"},
    {FLAG_TYPE,     't', "type",     NULL,   "print only types and shapes"},
    {FLAG_SEED,     's', "seed",     "N",    "start the random numbers from N (1)"},
    BOUNDS_FLAG(ARR_I32, "i32", "inclusive; likewise for every other numeric type"),
    BOUNDS_FLAG(ARR_I8, "i8", NULL),   BOUNDS_FLAG(ARR_I16, "i16", NULL), BOUNDS_FLAG(ARR_I64, "i64", NULL),
    BOUNDS_FLAG(ARR_U8, "u8", NULL),   BOUNDS_FLAG(ARR_U16, "u16", NULL), BOUNDS_FLAG(ARR_U32, "u32", NULL),
    BOUNDS_FLAG(ARR_U64, "u64", NULL), BOUNDS_FLAG(ARR_F16, "f16", NULL), BOUNDS_FLAG(ARR_F32, "f32", NULL),
    BOUNDS_FLAG(ARR_F64, "f64", NULL),
    {0},
};
// clang-format on

typedef struct {
    Command *command;
    Generator generator;
    int format; // FLAG_TEXT, FLAG_BINARY, FLAG_NPY or FLAG_TYPE.
    ValueList values;
    VEC(int) formats; // One for each value.
} Job;

static bool print_value(const ArrValue *value, int format) {
    if (format == FLAG_TEXT) return arr_write_value(stdout, value, ARR_AS_TEXT);
    if (format == FLAG_BINARY) return arr_write_value(stdout, value, ARR_AS_BINARY);
    if (format == FLAG_NPY) return arr_write_value(stdout, value, ARR_AS_NPY);
    ArrBuffer type = {0};
    arr_put_type(&type, value->type, value->shape);
    puts(arr_buffer_string(&type));
    bool is_whole = !type.exhausted;
    arr_buffer_free(&type);
    return is_whole;
}

static bool parse_bound(const char *text, ArrPrim prim, ArrScalar *bound) {
    ArrPrim found;
    return arr_parse_literal(text, &prim, false, &found, bound) == ARR_LITERAL_OK &&
           found == prim && isfinite(arr_scalar_to_double(prim, *bound));
}

static bool is_ordered(ArrPrim prim, ArrScalar least, ArrScalar most) {
    if (prim == ARR_I64) return least.i64 <= most.i64;
    if (prim == ARR_U64) return least.u64 <= most.u64;
    return arr_scalar_to_double(prim, least) <= arr_scalar_to_double(prim, most);
}

static ExitStatus set_bounds(Job *job, ArrPrim prim) {
    const char *text = job->command->args.value, *colon = strchr(text, ':');
    ArrScalar *least = &job->generator.bounds[prim].least,
              *most = &job->generator.bounds[prim].most;
    if (colon &&
        parse_bound(arena_string(job->command->arena, text, (size_t)(colon - text)), prim, least) &&
        parse_bound(colon + 1, prim, most) && is_ordered(prim, *least, *most))
        return EXIT_DONE;
    return command_misuse(
        job->command, "--%s needs two values of that type, the lower first, as in 0:9, not \"%s\"",
        job->command->args.flag->name, text);
}

static ExitStatus generate(Job *job) {
    Arena *arena = job->command->arena;
    const char *why =
        values_generate(arena, &job->generator, job->command->args.value, &job->values);
    if (!why && job->formats.len == job->values.len) why = "--generate needs a type";
    while (job->formats.len < job->values.len) PUSH(arena, &job->formats, job->format);
    return why ? command_misuse(job->command, "%s", why) : EXIT_DONE;
}

static ExitStatus take_argument(Job *job, int argument) {
    switch (argument) {
    case FLAG_GENERATE: return generate(job);
    case FLAG_BINARY:
    case FLAG_NPY:
    case FLAG_TEXT:
    case FLAG_TYPE: job->format = argument; return EXIT_DONE;
    case FLAG_SEED: {
        int64_t seed = 0;
        ExitStatus status = command_count(job->command, 0, &seed);
        job->generator.state = (uint64_t)seed;
        return status;
    }
    default:
        if (argument < FLAG_BOUNDS) return command_bad_argument(job->command, argument);
        return set_bounds(job, (ArrPrim)(argument - FLAG_BOUNDS));
    }
}

static ExitStatus read_standard_input(Job *job) {
    ArrReader reader = {.in = stdin};
    bool is_good = true;
    while (is_good && !arr_reader_at_end(&reader)) {
        ArrValue value;
        is_good = arr_read_value(&reader, NULL, &value);
        PUSH(job->command->arena, &job->values, value);
        PUSH(job->command->arena, &job->formats, job->format);
    }
    ExitStatus status = is_good && arr_reader_finish(&reader)
                            ? EXIT_DONE
                            : command_error("standard input: %s", arr_buffer_string(&reader.error));
    arr_reader_free(&reader);
    return status;
}

ExitStatus command_dataset(Command *command) {
    const ArrFlag *const flags[] = {own_flags, help_flags, NULL};
    Job job = {.command = command, .generator = generator_new(1), .format = FLAG_TEXT};
    ExitStatus status = EXIT_DONE;
    for (int argument;
         status == EXIT_DONE && (argument = arr_next_argument(&command->args, flags));) {
        if (argument == FLAG_HELP) {
            values_free(&job.values);
            return command_help(command, "",
                                "Prints random values, or without -g those on standard input.\n"
                                "An option applies to each -g that follows it.",
                                flags);
        }
        status = take_argument(&job, argument);
    }
    if (status == EXIT_DONE && job.values.len == 0) status = read_standard_input(&job);
    // Nothing is printed before all is known to be good.
    for (size_t i = 0; status == EXIT_DONE && i < job.values.len; i++)
        if (!print_value(&job.values.at[i], job.formats.at[i]))
            status = command_error("out of memory");
    values_free(&job.values);
    return status == EXIT_DONE ? command_finish_output() : status;
}
