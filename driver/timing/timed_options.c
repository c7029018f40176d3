// timed_options.c: the command line that arrc bench and arrc autotune share.
#include <sys/stat.h>

#include "driver/command/compile.h"
#include "driver/command/programs.h"
#include "driver/timing/timed_program.h"

enum {
    FLAG_BACKEND = FLAG_FIRST_OWN,
    FLAG_FP,
    FLAG_PASSED_ON,
    FLAG_PROGRAM_OPTION,
    FLAG_ENTRY,
    FLAG_CASE,
    FLAG_TAG,
    FLAG_EXCLUDE,
    FLAG_DATASET,
    FLAG_TOLERANCE,
};

// clang-format off
const ArrFlag timing_flags[] = {
    {FLAG_BACKEND,        0,   "backend",     "NAME",       "cuda, opencl or c (the first that has a device)"},
    {FLAG_PASSED_ON,      'd', "device",      "NAME",       "as for an executable"},
    {FLAG_PASSED_ON,      'p', "platform",    "NAME",       "likewise"},
    {FLAG_PASSED_ON,      0,   "param",       "NAME=VALUE", "hold a size at this value"},
    {FLAG_FP,             0,   "fp",          "MODE",       "as for compiling"},
    {FLAG_PROGRAM_OPTION, 0,   "pass-option", "OPTION",     "give the executable this option"},
    {FLAG_ENTRY,          'e', "entry-point", "NAME",       "only this entry point (for data files, main)"},
    {FLAG_CASE,           0,   "case",        "NAME",       "only the dataset of this name"},
    {FLAG_TAG,            0,   "tag",         "TAG",        "only datasets with this tag"},
    {FLAG_EXCLUDE,        0,   "exclude",     "TAG",        "no datasets with this tag"},
    {FLAG_DATASET,        0,   "dataset",     "FILE",       "a data file, whatever it is called"},
    {FLAG_TOLERANCE,      0,   "tolerance",   "SHARE",      "for floats, of the largest expected one (0.002)"},
    {0},
};
// clang-format on

static ExitStatus take_operand(TimingOptions *options, Arena *arena, const char *path) {
    struct stat info;
    if (stat(path, &info) == 0 && !S_ISDIR(info.st_mode) && !is_program_name(path) &&
        options->programs.len > 0) {
        PUSH(arena, &options->data_files, path);
        return EXIT_DONE;
    }
    return programs_add(arena, path, &options->programs);
}

ExitStatus timing_take_argument(TimingOptions *options, const Command *command, int argument) {
    Arena *arena = command->arena;
    const char *value = command->args.value;
    int backend;
    switch (argument) {
    case ARR_ARGUMENT_OPERAND: return take_operand(options, arena, value);
    case FLAG_BACKEND:
        return command_choice(command, backend_names, &backend) == EXIT_DONE
                   ? command_pass_on(command, &options->run_flags)
                   : EXIT_USAGE;
    case FLAG_FP:
        if (compile_read_fp(command, &(bool){false}) != EXIT_DONE) return EXIT_USAGE;
        return command_pass_on(command, &options->run_flags);
    case FLAG_PASSED_ON: return command_pass_on(command, &options->run_flags);
    case FLAG_PROGRAM_OPTION: return command_keep_value(command, &options->run_flags);
    case FLAG_ENTRY: return command_keep_value(command, &options->only_entries);
    case FLAG_CASE: return command_keep_value(command, &options->only_names);
    case FLAG_TAG: return command_keep_value(command, &options->only_tags);
    case FLAG_EXCLUDE: return command_keep_value(command, &options->excluded_tags);
    case FLAG_DATASET: return command_keep_value(command, &options->data_files);
    case FLAG_TOLERANCE: return command_share(command, &options->tolerance);
    default: return command_bad_argument(command, argument);
    }
}
