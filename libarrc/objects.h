// objects.h: the insides of libarrc's objects, shared by its own files. The runtime's lock, which
// all of a context's modules have in common, guards everything here that can change.
#ifndef ARRC_LIBARRC_OBJECTS_H
#define ARRC_LIBARRC_OBJECTS_H

#include <stdatomic.h>

#include "backend_gpu/target.h"
#include "compiler/base/compilation.h"
#include "libarrc/arrc.h"
#include "runtime/context.h"

enum { DISTRIBUTION_KINDS = ARRC_LOG_NORMAL + 1 };

// A subsequence gives four elements at its turn, from one block of Philox or, if they have 64 bits,
// from two. So after mixed draws each subsequence is at a place of its own.
struct ArrcGenerator {
    ArrcContext *context;
    uint64_t seed, offset;
    ArrBlock *second_blocks; // How many each subsequence has given, as i64s; NULL if none has any.
};

struct ArrcContext {
    atomic_long
        references; // The caller's, and one for each array and each of the caller's modules.
    ArrProgram empty_program;
    ArrContext *runtime;
    ArrcDevice device;
    ArrcGenerator generator;
    ArrcModule *random_modules[DISTRIBUTION_KINDS][2]; // For 32 and 64 bits; compiled on first use.
    // Blocks that other libraries have seen, and may still use on streams that we do not know.
    ArrBlock *quarantined[64];
    size_t quarantined_count;
    int64_t quarantined_bytes;
};

// Results may share a block with each other, with arguments and with constants, so a block is
// copied before it is written. An array that is pinned is its block's only owner, so it never has
// to move.
struct ArrcArray {
    ArrcContext *context;
    ArrBlock *block; // NULL once it has been consumed.
    ArrcElement element;
    int rank;
    int64_t count;
    bool is_pinned, is_wrapped, is_read_only;
    int64_t sizes[];
};

typedef struct HostCall HostCall;
typedef struct KernelInfo KernelInfo;

struct ArrcModule {
    ArrcContext *context;
    Arena arena;
    ArrcManifest manifest;
    ArrConfig *config;
    ArrContext *runtime;
    void *library;       // An arr program's host code, from dlopen.
    HostCall **calls;    // For each of its entry points.
    KernelInfo *kernels; // Or for each hand-written kernel.
};

// error.c
const ArrcError *error_new(ArrcErrorKind kind, const char *format, ...) PRINTF_LIKE(2);
const ArrcError *error_of_memory(void);
// NULL for ARR_OK; otherwise it takes the runtime's message.
const ArrcError *error_of_status(ArrContext *runtime, ArrStatus status);
// These two can unwind.
const ArrcDiagnostic *diagnostics_copy(Compilation *c, Arena *arena);
const ArrcError *error_of_diagnostics(Compilation *c);

// context.c
void context_retain(ArrcContext *context);
Backend context_backend(const ArrcContext *context);
// Device calls stand between these. The first holds nothing if it fails; the second returns
// `error`, or else its own.
const ArrcError *runtime_enter(ArrContext *runtime);
const ArrcError *runtime_leave(ArrContext *runtime, const ArrcError *error);
// Takes the reference. Call it with the lock.
void context_quarantine(ArrcContext *context, ArrBlock **block);

// array.c
// One with no block; NULL if memory is exhausted.
ArrcArray *array_without_block(ArrcContext *context, ArrcShape shape);
// These need runtime_enter.
ArrStatus block_replace_by_copy(ArrContext *runtime, ArrBlock **block);
const ArrcError *array_prepare_write(ArrcArray *array, ArrContext *runtime);
const ArrcError *array_check_unconsumed(const ArrcArray *array);

// module.c
// The module holds no reference to its context.
const ArrcError *module_build(ArrcContext *context, const ArrcSource *source, ArrcModule **module);
void module_destroy(ArrcModule *module);
const ArrcError *module_find_entry(const ArrcModule *module, const char *name, bool is_kernel,
                                   size_t *index);

// A module in the making, within compilation_run.
typedef struct {
    Compilation *c;
    const ArrcSource *source;
    const char *path;
    ArrcModule *module;
    ArrBuffer bytes;        // Scratch that is freed even after unwinding.
    const ArrcError *error; // One that is no diagnostic.
} Build;

// Gives the module a runtime context for its configuration, and returns any error.
const ArrcError *build_start_runtime(Build *build);
void build_configure(Build *build, const ArrProgram *program);
_Noreturn void build_fail(Build *build, const ArrcError *error);

// program.c and kernel/load.c
void build_program(Build *build);
void build_kernels(Build *build);

// arguments.c
// Checks as many leaves as there are, of the entry's parameters. Call it with the lock.
const ArrcError *arguments_check(const ArrcModule *module, const ArrcEntry *entry,
                                 const ArrcValue *arguments, size_t count);
size_t entry_leaf_count(const ArrcEntry *entry);

// host_call.c
typedef void HostFunction(void);
// Can unwind.
HostCall *host_call_prepare(Arena *arena, const ArrEntry *entry, const ArrcEntry *signature,
                            HostFunction *function);
// As arr_call.
ArrStatus host_call_run(HostCall *call, ArrContext *runtime, ArrLeaf *results,
                        const ArrLeaf *params);

#endif
