// verify.h: the parts of arrc verify, which runs a program's CUDA code on the simulator for many
// inputs, tunings and schedules. docs/verify.md says what a pass proves.
#ifndef ARRC_DRIVER_VERIFY_VERIFY_H
#define ARRC_DRIVER_VERIFY_VERIFY_H

#include "driver/command/compile.h"
#include "driver/test/test_data.h"
#include "libarrc/arrc.h"

typedef VEC(int64_t) Numbers;

// A family of inputs is a description such as "[n][m]f32 n 3i32", whose letters are sizes.
enum { MOST_VARIABLES = 8 };
typedef struct {
    const char *text;
    bool is_script; // It is an expression over entry points, as in a test block.
    char letters[MOST_VARIABLES + 1];
    size_t count;
} Family;

typedef struct {
    int64_t at[MOST_VARIABLES];
} Sizes;
typedef VEC(Sizes) SizesList;

// One input, in a file, and what must become of it.
typedef struct {
    const char *label, *path;
    const TestCase *test; // NULL if it was generated from `sizes`.
    Sizes sizes;
    enum { WANTS_RESULTS, WANTS_FAILURE, WANTS_NO_FINDING } wants;
    ValueList results;
} Sample;
typedef VEC(Sample *) Samples;

// One way of running the program.
typedef struct {
    int64_t block_size; // 0 for the program's own.
    Words flags;
    int64_t seed;
} Setting;
typedef VEC(Setting) Settings;

// What an entry point can reach.
typedef struct {
    const EntrySignature *signature;
    VEC(const ImpSize *) sizes;
    Words kernels;
} Reach;

typedef struct {
    Arena *arena;
    TestBench bench;
    TestSpec spec;
    bool is_imp, strict_fp;
    bool scatters; // Duplicate indices would leave its result open.
    int64_t bound, schedules, timeout_seconds;
    double tolerance;
    Numbers block_sizes; // Empty for the usual ones.
    Words program_flags;
    ArrcLaunch launch; // What the user has fixed for a hand-written kernel.
    const char *arrc, *executable;
    // The interpreter before optimisation or, for Imp, the program itself with its own sizes.
    ServerClient reference;
    // The interpreter after optimisation, which may drop a check whose result is not used.
    ServerClient optimised;

    const char *entry; // This and the rest are about the entry point being verified.
    Reach reach;
    Family family;
    Map samples;
    Samples all_samples;
} Verifier;

// Functions that return a string return NULL, or what went wrong.

// family.c
const char *family_parse(const char *text, bool is_script, Family *family);
// Works out which sizes of the entry point's parameters can vary, and which go together.
const char *family_infer(Verifier *v, Family *family);
const char *family_instance(Arena *arena, const Family *family, const Sizes *sizes);

// sample.c
// These make a sample, or give the one made before.
const char *sample_of_sizes(Verifier *v, const Sizes *sizes, Sample **sample);
const char *sample_of_test(Verifier *v, const TestCase *test, Sample **sample);
// Makes one with the label of `like`.
const char *sample_of_values(Verifier *v, ValueList values, const Sample *like, Sample **sample);
// Whether the reference accepts some input of this description.
bool reference_accepts(Verifier *v, const char *description);
void samples_forget(Verifier *v);

// plan.c
Reach reach_of_entry(Arena *arena, ImpProgram *program, ImpFunction *entry);
bool program_scatters(Program *program);
Numbers plan_block_sizes(const Verifier *v);
// Each is a list of flags that force thresholds; the first forces none.
typedef VEC(Words) Versions;
Versions plan_versions(const Verifier *v);
Settings plan_settings(const Verifier *v, Numbers block_sizes, Versions versions);
// In ascending order.
SizesList plan_sizes(const Verifier *v, int64_t block_size);

// kernel.c: the whole job for a .cu file. `given` may have no text.
ExitStatus verify_kernels(Verifier *v, Words wanted, Family given);

// trial.c
void print_indented(const char *lines);
// A server for the program under a setting; it starts when it is first used.
ServerClient trial_server(const Verifier *v, Arena *arena, const Setting *setting);
// Makes servers that start from now on use this schedule, and write their counters there.
void trial_environment(int64_t seed, const char *statistics_path);
const char *trial_run(Verifier *v, ServerClient *server, const Setting *setting,
                      const Sample *sample);
// Stops the server, and adds what it printed to `why`.
const char *trial_explain(ServerClient *server, const char *why);
// Shrinks the failing sample and prints the failure, with the command that replays it.
void trial_report(Verifier *v, const Setting *setting, Sample *sample, const char *why);

#endif
