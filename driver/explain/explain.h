// explain.h: what a program was compiled to, in terms of its source. The steps come from the final
// Imp, the notes also from the passes' remarks; a profile and NVRTC may add figures.
#ifndef ARRC_DRIVER_EXPLAIN_H
#define ARRC_DRIVER_EXPLAIN_H

#include "driver/command/command.h"
#include "driver/command/json.h"
#include "driver/pipeline.h"
#include "runtime/context.h"

typedef struct {
    uint32_t file, line;
} SourceLine;
typedef VEC(SourceLine) SourceLines;

typedef struct {
    const char *name;    // As a tuning file has it.
    const char *meaning; // With its value: "256 threads a block".
    int64_t value;
} SizeUse;
typedef VEC(SizeUse) SizeUses;

typedef struct {
    int64_t count;
    double microseconds;
} Timing;

typedef struct {
    const ImpKernel *kernel;
    size_t number; // Its position among the explanation's kernels.
    Span span;
    const char *method;
    SourceLines lines; // In order.
    SizeUses sizes;
    const char *shared_memory; // NULL if it uses none.
    bool has_atomics;
    int64_t registers, spilled_bytes; // 0 unless NVRTC has said.
    Timing timing;
} KernelReport;
typedef VEC(KernelReport *) KernelReports;

typedef enum { STEP_KERNEL, STEP_GROUP, STEP_WAIT, STEP_COPY, STEP_CALL } StepKind;

typedef struct Step Step;
typedef VEC(Step) Steps;
struct Step {
    StepKind kind;
    Span span;
    const char *text;     // For all but a kernel.
    KernelReport *kernel; // Several steps may launch one.
    Steps steps;          // In a loop, a version or a branch; or those that make a copy.
    SizeUses thresholds;  // That choose a version.
};

// An entry point, a function that stays one, or the constants.
typedef struct {
    const char *title;
    Span span;
    Steps steps;
    KernelReports unused; // Those that the sizes rule out.
} Section;

typedef enum {
    NOTE_NOT_FUSED,
    NOTE_FUSED,
    NOTE_PARALLELISM,
    NOTE_MEMORY,
    NOTE_WAIT,
    NOTE_CHECK,
} NoteKind;
enum { NOTE_KIND_COUNT = NOTE_CHECK + 1 };

typedef struct {
    NoteKind kind;
    Span span;
    const char *text; // What is said of the code there.
} Note;

typedef struct {
    const char *label;
    Timing timing;
    const KernelReport *kernel; // NULL for a copy, a fill or a kernel of some other program.
} ProfileRow;

typedef struct {
    const char *device; // NULL if there is no profile.
    double microseconds, host_bytes, device_bytes;
    VEC(ProfileRow) rows; // The longest first.
} Profile;

typedef struct {
    Compilation *c;
    const char *path;
    uint32_t main_file;
    Backend backend;
    const ArrContext *sizes; // Has the values of the program's sizes, in their order.
    const char *sizes_origin;
    const char *registers_origin; // For what they were counted, or why they were not; or NULL.
    VEC(Section) sections;
    KernelReports kernels;
    VEC(Note) notes; // In source order.
    Profile profile;
} Explanation;

// All of these run within compilation_run.

// steps.c
void explain_steps(Explanation *x, const ImpProgram *imp);

// notes.c
void explain_note(Explanation *x, NoteKind kind, Span span, const char *text);
// Adds the remarks, if there is Core, then sorts the notes and joins those about one place.
void explain_finish_notes(Explanation *x, const Program *core);
const char *note_kind_title(NoteKind kind);
const char *note_kind_label(NoteKind kind); // For one note.

// measures.c
// Adds NVRTC's figures for the CUDA text of the kernels, or says why there are none.
void explain_registers(Explanation *x, const char *kernels, bool strict_fp);
// Warns of kernels that the program does not have there, and rejects what is no profile.
void explain_profile(Explanation *x, const char *path, const Json *json);
// Of the profile's whole time, from 0 to 1.
double profile_share(const Profile *profile, Timing timing);

// phrases.c
SourceLine source_line_of(const Explanation *x, Span span);
// "12:3", after the file's path unless that is the program's own; "" for no place.
const char *phrase_place(const Explanation *x, Span span);
// The start of the code there, on one line.
const char *phrase_code(const Explanation *x, Span span);
const char *phrase_lines(const Explanation *x, SourceLines lines); // "lines 3-5, 9"
const char *phrase_time(Arena *arena, double microseconds);
const char *phrase_bytes(Arena *arena, double bytes);
// Its registers, shared memory and atomics.
Words phrase_resources(const Explanation *x, const KernelReport *k);
const char *phrase_timing(const Explanation *x, Timing timing);

void explain_as_text(const Explanation *x, Text *out);
void explain_as_html(const Explanation *x, Text *out);

#endif
