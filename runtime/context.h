// context.h: the insides of a configuration and a context, shared by the runtime's own files.
#ifndef ARRC_RUNTIME_CONTEXT_H
#define ARRC_RUNTIME_CONTEXT_H

#include <pthread.h>
#include <stdio.h>

#include "runtime/device.h"

// A library says what its program cannot need, so that the C compiler drops the code for it.
#ifndef ARR_PRIVATE_RUNTIME
#define ARR_KNOWS_DEVICES 1
#define ARR_KNOWS_SIZES 1
#define ARR_KNOWS_CONSUMPTION 1
#define ARR_KNOWS_OPAQUES 1
#endif
#define ARR_HAS_DEVICE(ctx) (ARR_KNOWS_DEVICES && (ctx)->device)

// What lets a context's sizes change after it is made; see live_sizes.h.
typedef struct {
    ArrStatus (*find_kernel)(ArrContext *, int kernel, ArrDeviceKernel **found);
    void (*note_comparison)(ArrContext *, int size, int64_t value);
    ArrStatus (*release_kernels)(ArrContext *);
} ArrLiveSizes;

enum { ARR_ASKS_FOR_DEFAULT = -1 };

struct ArrConfig {
    const ArrProgram *program;
    ArrBuffer device, platform, cache_directory;
    ArrBuffer build_options;        // Each is ended by a newline.
    ArrBuffer kernel_text;          // If not empty, it replaces the program's.
    ArrBuffer load_path, dump_path; // Of compiled kernels.
    bool profiling, logging, debugging, async_errors;
    bool hides_traces; // Unless there is logging.
    bool has_queue;
    void *queue;
    int unified_memory;
    size_t memory_limit; // 0 for none.
    bool exhausted;      // A setting was lost for want of memory, so no context may be made.
    bool keeps_timeline; // When profiling.
    bool sizes_only;     // The context can tell its sizes, and do nothing else.
    bool ignores_built_in_tuning;
    // If set, no other entry point is called, and the configuration outlives the context.
    const ArrEntry *only_entry;
    bool builds_late; // A launch may stop to build its kernel. The configuration outlives that.
    // If set, it gives such a build more stack than the caller may have. False if it cannot.
    bool (*run_late_build)(int (*work)(void *), void *data);
    ArrLiveSizes *live_sizes;
    ArrBuffer tuning_files; // Of each, the path and the text, both ended by a zero byte.
    int64_t class_sizes[ARR_CLASS_USER + 1]; // 0 if unset.
    int64_t sizes[];                         // 0 if unset, or ARR_ASKS_FOR_DEFAULT.
};

enum { ARR_POOL_CLASSES = 16 * 64, ARR_LIMIT_COUNT = ARR_CPU_SCHEDULE + 1 };

typedef struct {
    ArrBlock *idle[ARR_POOL_CLASSES];
    size_t idle_bytes, live_bytes, peak_bytes;
    size_t limit; // On the idle and the live together; 0 for none.
} ArrPool;

typedef struct ArrPages ArrPages;

// What the contexts on one device share.
typedef struct {
    pthread_mutex_t lock;
    int contexts;
    ArrPool pools[2];
    ArrPages *pages; // NULL until the host reads many elements of a block.
    uint64_t last_edition, last_outdated_edition;
} ArrCommon;

// Shared by the values that are made while nobody knows whether a queued kernel has failed.
typedef struct {
    int64_t references;
    bool failed;
} ArrDoubt;

// Operations that are timed beside kernels, whose numbers follow these.
enum { ARR_EVENT_WRITE, ARR_EVENT_READ, ARR_EVENT_COPY, ARR_EVENT_ZERO, ARR_EVENT_FIRST_KERNEL };

typedef struct ArrProfile ArrProfile;

struct ArrContext {
    const ArrProgram *program;
    const ArrEntry *running; // Set during arr_call.
    ArrDevice *device;       // NULL with ARR_BACKEND_C.
    ArrBuffer error;
    bool logging, debugging, async_errors;
    bool hides_traces;
    bool queue_is_known; // To the application, which may have put work of its own there.
    FILE *log;
    int entered;            // How many arr_enters are open.
    ArrBuffer *outer_error; // The device's before the first of those.
    ArrCommon *common;
    uintptr_t stack_floor; // 0 until recursion needs it.
    uintptr_t stack_start; // Where the running entry point was called.

    int64_t limits[ARR_LIMIT_COUNT];
    int64_t *sizes;
    int64_t *size_defaults; // Part of the same allocation.
    char device_title[272]; // "cuda: NVIDIA H100", as the sections of a tuning file know it.
    ArrBuffer warnings;     // About the settings of sizes, a line each.
    ArrLiveSizes *live_sizes;
    ArrPool *pools; // The common ones, by ArrSpace.
    ArrDeviceKernel *kernels;
    const ArrConfig *lasting_config; // NULL if all kernels are built.
    int partial_builds;
    ArrArgument *arguments; // Room for any one launch's.
    ArrBlock *failure_record;
    bool may_have_failed;
    ArrDoubt *doubt;     // NULL unless a value depends on the outcome.
    ArrProfile *profile; // NULL unless profiling.
    void *globals;
    bool init_started;
};

// call.c
ARR_API int arr_leaf_count(const ArrPort *ports, int port_count);

// config.c
// Replaces one of the configuration's strings; NULL empties it.
ARR_API ArrStatus arr_config_set_text(ArrConfig *config, ArrBuffer *setting, const char *value);
// For every size of the class that is not set by name; it overrides tuning files. 0 unsets it.
ARR_API void arr_config_set_class(ArrConfig *config, ArrSizeClass size_class, int64_t value);

// context.c
ARR_API ArrStatus arr_context_new_on(const ArrConfig *config, ArrDeviceOpener *open,
                                     ArrContext **ctx);
// As arr_context_free, but it reports what closing the device finds, such as the simulator's leaks.
ARR_API ArrStatus arr_context_close(ArrContext *ctx, ArrBuffer *message);
// A kernel's failure came before whatever stopped the host, and so takes the place of `status`.
ARR_API ArrStatus arr_settle(ArrContext *ctx, ArrStatus status);
ARR_API void arr_log(ArrContext *ctx, const char *format, ...) ARR_PRINTF_LIKE(2);

// An H100's limits.
static const ArrDeviceInfo arr_absent_gpu = {.compute_units = 132,
                                             .lockstep_width = 32,
                                             .max_threads = 1024,
                                             .max_grid = {INT32_MAX, 65535, 65535},
                                             .shared_bytes = 227 << 10,
                                             .cache_bytes = 50 << 20};

// sizes.c
ARR_API int arr_size_index(const ArrProgram *program, const char *name); // -1 if unknown.
ARR_API const char *arr_size_class_name(ArrSizeClass size_class);
ARR_API const char *arr_backend_name(ArrBackend backend);
// A context of a GPU backend that has no device takes an H100's limits.
ARR_API ArrStatus arr_sizes_settle(ArrContext *ctx, const ArrConfig *config);
// The legal value that stands in for `wanted` on this device.
ARR_API int64_t arr_size_fitted(const ArrContext *ctx, const ArrSize *size, int64_t wanted);
// The compiler's choice for a CPU or for a GPU, fitted to this device.
ARR_API int64_t arr_size_default(const ArrContext *ctx, const ArrSize *size, bool for_cpu);
// 0 restores the default. Without live sizes, it fails for one that is compiled into kernels.
ARR_API ArrStatus arr_context_set_size(ArrContext *ctx, int index, int64_t value);
ARR_API void arr_sizes_as_options(const ArrContext *ctx, ArrBuffer *options);

// foreign.c
// Memory that kernels cannot use as it lies: vector loads need 16-byte alignment, and narrow
// atomics need whole words.
ARR_API bool arr_block_is_awkward(const ArrContext *ctx, const ArrBlock *block, bool is_written);
ARR_API void arr_block_return_to_owner(ArrContext *ctx, ArrBlock *block);

// pool_growth.c
// Allocates a block anew, when no idle one will do.
ARR_API ArrStatus arr_pool_grow(ArrContext *ctx, ArrSpace space, size_t bytes, size_t rounded,
                                ArrBlock **block);
ARR_API ArrStatus arr_pool_refuse(ArrContext *ctx, ArrSpace space, int64_t count,
                                  int64_t element_bytes);
ARR_API ArrStatus arr_block_destroy(ArrContext *ctx, ArrBlock *block);
ARR_API ArrStatus arr_pool_drain(ArrContext *ctx, ArrSpace space);

// pages.c
ARR_API void arr_pages_free(ArrCommon *common);

// kernels.c
ARR_API void arr_kernels_text(const ArrProgram *program, ArrBuffer *text);
ARR_API ArrStatus arr_kernels_build(ArrContext *ctx, const ArrConfig *config);
// Builds a kernel that was left out.
ARR_API ArrStatus arr_kernels_supply(ArrContext *ctx, int kernel);
ARR_API ArrStatus arr_kernels_release(ArrContext *ctx);

// failure_record.c
ARR_API ArrStatus arr_failure_record_new(ArrContext *ctx);
// The only place that waits. It brings the failure record along, at the start of the staging area.
ARR_API ArrStatus arr_wait(ArrContext *ctx);
// Replaces the reference in `*doubt` with one to the context's, if a kernel may have failed.
ARR_API ArrStatus arr_doubt_join(ArrContext *ctx, ArrDoubt **doubt);
ARR_API void arr_doubt_drop(ArrDoubt **doubt);

// profile.c
ARR_API ArrStatus arr_profile_new(ArrContext *ctx, bool keeps_timeline);
ARR_API void arr_profile_free(ArrContext *ctx);
// Every queued operation stands between these two; the second takes and returns its status.
ARR_API ArrStatus arr_event_begin(ArrContext *ctx, int event);
ARR_API ArrStatus arr_event_end(ArrContext *ctx, ArrStatus status);
// When profiling: the host has been in this entry point since `start`, on arr_clock.
ARR_API void arr_profile_call(ArrContext *ctx, const ArrEntry *entry, int64_t start);

#endif
