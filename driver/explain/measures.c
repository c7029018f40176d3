// measures.c: figures from outside the compiler: what NVRTC makes of each kernel, and a profile.
#include <stdlib.h>
#include <string.h>

#include "compiler/base/diag.h"
#include "driver/explain/explain.h"
#include "runtime/cuda_compiler.h"

enum { ARCHITECTURE = 90 };

// The number before the first `words` in the text, if those come before `end`; else 0.
static int64_t number_before(const char *text, const char *end, const char *words) {
    const char *at = strstr(text, words);
    if (!at || (end && at > end)) return 0;
    while (at > text && at[-1] >= '0' && at[-1] <= '9') at--;
    return strtoll(at, NULL, 10);
}

static bool read_assembler_log(Explanation *x, const char *log) {
    const char *opening = "Compiling entry function '";
    bool found = false;
    EACH (i, x->kernels) {
        KernelReport *k = x->kernels.at[i];
        const char *own =
            strstr(log, arena_format(x->c->arena, "%s%s'", opening, k->kernel->symbol));
        if (!own) continue;
        const char *next = strstr(own + 1, opening);
        k->registers = number_before(own, next, " registers");
        k->spilled_bytes = number_before(own, next, " bytes spill stores");
        found = true;
    }
    return found;
}

void explain_registers(Explanation *x, const char *kernels, bool strict_fp) {
    ArrBuffer options = {0}, image = {0}, log = {0}, error = {0};
    arr_sizes_as_options(x->sizes, &options);
    arr_buffer_put(&options, "--ptxas-options=-v\n");
    ArrBuild build = {kernels, arr_buffer_string(&options), "", .strict_fp = strict_fp};
    ArrCudaTarget target = {.architecture = ARCHITECTURE};
    bool built = arr_cuda_compile(&build, &target, &image, &log, &error) == ARR_OK;
    arr_buffer_free(&options);
    arr_buffer_free(&image);
    Arena *arena = x->c->arena;
    const char *said = arena_format(arena, "%s", arr_buffer_string(built ? &log : &error));
    arr_buffer_free(&log);
    arr_buffer_free(&error);
    if (built && read_assembler_log(x, said))
        x->registers_origin =
            arena_format(arena, "Registers are NVRTC's, for sm_%d.", ARCHITECTURE);
    else
        x->registers_origin =
            arena_format(arena, "Registers are not counted: %.*s", (int)strcspn(said, "\n"),
                         built ? "this NVRTC does not say" : said);
}

static double number_in(const Json *object, const char *key) {
    const Json *member = object ? json_member(object, key, JSON_NUMBER) : NULL;
    return member && member->number > 0 && member->number < 1e18 ? member->number : 0;
}

// Paths differ with where a program was compiled from, so only ":line:column" is compared.
static const char *line_and_column(const char *where) {
    const char *at = where + strlen(where);
    for (int colons = 0; at > where && colons < 2;) colons += *--at == ':';
    return at;
}

static KernelReport *kernel_labelled(const Explanation *x, const char *label) {
    EACH (i, x->kernels) {
        if (strcmp(x->kernels.at[i]->kernel->label, label) == 0) return x->kernels.at[i];
    }
    return NULL;
}

// Returns whether the event fits this program.
static bool add_event(Explanation *x, const Json *event, const char *label) {
    const Json *where = json_member(event, "where", JSON_STRING);
    Timing timing = {(int64_t)number_in(event, "count"), number_in(event, "duration")};
    KernelReport *k = kernel_labelled(x, label);
    if (k) {
        k->timing.count += timing.count;
        k->timing.microseconds += timing.microseconds;
    }
    x->profile.microseconds += timing.microseconds;
    PUSH(x->c->arena, &x->profile.rows, (ProfileRow){label, timing, k});
    if (!where || !*where->string) return true;
    return k && strcmp(line_and_column(where->string), line_and_column(k->kernel->origin)) == 0;
}

static int longest_first(const void *first, const void *second) {
    const ProfileRow *x = first, *y = second;
    if (x->timing.microseconds == y->timing.microseconds) return strcmp(x->label, y->label);
    return x->timing.microseconds < y->timing.microseconds ? 1 : -1;
}

static _Noreturn void reject_profile(Explanation *x, const char *path, const Json *at,
                                     const char *lack) {
    diag_error(x->c, (Span){0}, "%s:%zu: this is no profile, since %s; --trace=FILE writes one",
               path, at->line, lack);
    compilation_reject(x->c);
}

void explain_profile(Explanation *x, const char *path, const Json *json) {
    const Json *events = json_member(json, "events", JSON_ARRAY);
    if (!events) reject_profile(x, path, json, "it has no list of \"events\"");
    const Json *device = json_member(json, "device", JSON_STRING);
    const Json *memory = json_member(json, "memory", JSON_OBJECT);
    x->profile = (Profile){.device = device ? device->string : "an unnamed device",
                           .host_bytes = number_in(memory, "host"),
                           .device_bytes = number_in(memory, "device")};
    const char *stranger = NULL;
    EACH (i, events->items) {
        const Json *event = events->items.at[i], *label = json_member(event, "label", JSON_STRING);
        if (!label || !json_member(event, "duration", JSON_NUMBER))
            reject_profile(x, path, event, "an event lacks its \"label\" or \"duration\"");
        if (!add_event(x, event, label->string) && !stranger) stranger = label->string;
    }
    if (stranger)
        diag_warning(x->c, (Span){0},
                     "%s is from another program, backend or version of this one: its kernel %s is "
                     "not here, or not at that place",
                     path, stranger);
    if (x->profile.rows.len)
        qsort(x->profile.rows.at, x->profile.rows.len, sizeof(ProfileRow), longest_first);
}

double profile_share(const Profile *profile, Timing timing) {
    return profile->microseconds > 0 ? timing.microseconds / profile->microseconds : 0;
}
