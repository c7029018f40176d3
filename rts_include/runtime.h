// runtime.h: what generated host code sees of the runtime. A program is a constant ArrProgram
// table; a context runs it on one device. Threads share a context through arr_lock.
//
// Nothing here exits or unwinds. A call that fails returns a status and leaves a message in the
// context, which stays usable. Offsets and lengths are in bytes.
#ifndef ARRC_RTS_RUNTIME_H
#define ARRC_RTS_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

// A self-contained library defines ARR_PRIVATE_RUNTIME, and so exports none of these names.
#ifdef ARR_PRIVATE_RUNTIME
#define ARR_API static __attribute__((unused))
#else
#define ARR_API
#endif

typedef enum {
    ARR_OK = 0,
    ARR_SYSTEM_ERROR = 1,  // The driver, the device or the configuration is at fault.
    ARR_PROGRAM_ERROR = 2, // A check in the program failed.
    ARR_OUT_OF_MEMORY = 3,
} ArrStatus;

typedef enum { ARR_BACKEND_C, ARR_BACKEND_OPENCL, ARR_BACKEND_CUDA } ArrBackend;

typedef struct ArrContext ArrContext;
typedef struct ArrConfig ArrConfig;

// Values.

// In the order of the compiler's PrimType.
// clang-format off
typedef enum {
    ARR_I8, ARR_I16, ARR_I32, ARR_I64, ARR_U8, ARR_U16, ARR_U32, ARR_U64,
    ARR_F16, ARR_F32, ARR_F64, ARR_BOOL,
} ArrPrim;
// clang-format on

typedef union {
    uint64_t u64;
    uint32_t u32;
    uint16_t u16;
    uint8_t u8;
    int64_t i64;
    int32_t i32;
    int16_t i16;
    int8_t i8;
    double f64;
    float f32;
    uint16_t f16;    // The bits.
    uint8_t boolean; // 0 or 1.
} ArrScalar;

// With ARR_BACKEND_C the two spaces are the same.
typedef enum { ARR_HOST, ARR_DEVICE } ArrSpace;

// A counted block of memory. Generated code reads `host` and `bytes`.
typedef struct ArrBlock {
    void *host;      // NULL on the device.
    uint64_t device; // A CUdeviceptr or a cl_mem.
    int64_t bytes;   // As asked for.
    int64_t references;
    size_t capacity; // 0 if the memory is not the runtime's: see arr_wrap.
    struct ArrBlock *next_free;
    uint64_t edition; // Names its contents for arr_read_element; 0 after a change.
    int plain_reads;
    union {
        struct { // Foreign memory.
            void (*dispose)(void *owner);
            void *owner;
        };
        struct {                // The pool's own.
            uintptr_t variable; // That it was last allocated for.
            size_t least;       // The capacity of the first block that it replaced, or its own.
        };
    };
} ArrBlock;

// A scalar if the rank is 0, else an array.
typedef struct {
    ArrPrim prim;
    int rank;
} ArrLeafType;

// An array is in row-major order from the start of a block in ARR_DEVICE space.
typedef struct {
    ArrScalar scalar;
    ArrBlock *block;
    int64_t *shape; // `rank` sizes, in storage that the caller provides for results too.
} ArrLeaf;

// The program table.

typedef enum {
    ARR_KIND_PLAIN,  // A scalar or an array of scalars: one leaf.
    ARR_KIND_RECORD, // A record or tuple, or an array of them: its fields' leaves.
    ARR_KIND_SUM,    // A tag leaf, then each variant's leaves; or an array of such.
    ARR_KIND_HIDDEN, // Only the leaves are known.
} ArrKind;

typedef struct ArrType ArrType;

// A field of an array of records is an array. A variant's type is the tuple of its payload.
typedef struct {
    const char *name;
    const ArrType *type;
    int first_leaf;
} ArrField;

struct ArrType {
    const char *name; // Without sizes: "[][]f32", "(i32, bool)", "state".
    ArrKind kind;
    bool is_payload;
    int rank; // So many leading dimensions are common to all leaves.
    int leaf_count;
    const ArrLeafType *leaves;
    int field_count; // 0 for an array of sums.
    const ArrField *fields;
    const ArrType *element; // NULL unless it is an array.
    // May be NULL. Of a sum, for each dimension of each leaf: a constant, or a negative number that
    // equal sizes share.
    const int64_t *sizes;
};

// A parameter or a result. One that is not opaque has exactly one leaf.
typedef struct {
    const char *name;      // Of a parameter; may be NULL.
    const char *type_name; // Without sizes: "[][]f32", "(i32, bool)", "state".
    bool opaque;
    bool unique; // A parameter that is consumed, or a result that aliases nothing.
    int leaf_count;
    const ArrLeafType *leaves;
    const ArrType *type;
} ArrPort;

// Takes the leaves of all parameters, in order, and fills in those of all results. It borrows the
// parameters' blocks and gives a reference to each result's, or to none if it fails.
typedef ArrStatus ArrEntryFunction(ArrContext *ctx, ArrLeaf *results, const ArrLeaf *params);

typedef struct {
    const char *name;
    ArrEntryFunction *function;
    int param_count, result_count; // A tuple is several results.
    const ArrPort *params, *results;
    const ArrType *result; // All the results as one value.
    bool returns_tuple;
    const char *const *attributes; // Ended by NULL.
    const int *sizes, *kernels;    // The numbers of those that it can use, ended by -1.
} ArrEntry;

typedef enum {
    ARR_CLASS_THRESHOLD,
    ARR_CLASS_BLOCK_SIZE,
    ARR_CLASS_GRID_SIZE,
    ARR_CLASS_TILE,
    ARR_CLASS_REGISTER_TILE,
    ARR_CLASS_ITEMS_PER_THREAD,
    ARR_CLASS_SHARED_MEMORY,
    ARR_CLASS_USER,
} ArrSizeClass;

// What a kernel demands of a size; the value is rounded down to fit, but not below one warp.
typedef enum {
    ARR_ROUND_NONE = 0,
    ARR_ROUND_POWER_OF_TWO = 1,
    ARR_ROUND_WHOLE_WARPS = 2, // A multiple of the lockstep width.
} ArrRounding;

// A value is clamped to its range, and to its class's limit on the device. The defaults of a grid
// size count blocks per compute unit; a shared-memory default of 0 means all there is.
typedef struct {
    const char *name;
    const char *macro; // Defined when the kernels are compiled; NULL if no kernel needs it.
    ArrSizeClass size_class;
    int64_t gpu_default, cpu_default;
    unsigned rounding;       // ArrRounding flags.
    int64_t least, most;     // 0 for no bound but the class's.
    const char *former_name; // In tuning files of format 0.
    const char *where;       // "file:line:col", or "".
} ArrSize;

// Each is also a macro of the same name when the kernels are compiled.
typedef enum {
    ARR_MAX_THRESHOLD,
    ARR_MAX_BLOCK_SIZE,
    ARR_MAX_GRID_SIZE,
    ARR_MAX_TILE, // The largest power of two whose square, in 4-byte items, fits shared memory.
    ARR_MAX_REGISTER_TILE,
    ARR_MAX_ITEMS_PER_THREAD,
    ARR_MAX_SHARED_MEMORY,
    ARR_MAX_USER,
    ARR_COMPUTE_UNITS,
    ARR_LOCKSTEP_WIDTH, // 32 on CUDA, else 1.
    ARR_CACHE_BYTES,    // The last-level cache.
    ARR_CPU_SCHEDULE,   // 1 if the sizes take their CPU defaults, else 0.
} ArrLimit;

// A check that can fail. In `format`, %d and %u stand for the next value and %% for itself.
typedef struct {
    const char *format;
    int value_count;
    const char *where; // "file:line:col", then each caller's on a line of its own; may be "".
} ArrFailureSite;

enum {
    // The kernel's first parameter points to the failure record: an int32 at byte 0, which is 0 or
    // the first failure's site plus 1, and that failure's values as int64s from byte 8.
    ARR_KERNEL_SEES_FAILURE = 1,
    ARR_KERNEL_CAN_FAIL = 2, // It may write the record. Implies ARR_KERNEL_SEES_FAILURE.
    // It uses dynamic shared memory; on OpenCL that is its last parameter, a __local pointer.
    ARR_KERNEL_DYNAMIC_SHARED = 4,
};

typedef struct {
    const char *name;
    // One character for each parameter but those two: 'm' for memory, 'r' for memory that is only
    // read, else a scalar's size in bytes, such as "rm84".
    const char *params;
    unsigned flags;
    const char *label;  // Its name for users.
    const char *family; // With a dot, it starts the names of the sizes that shape it.
    const char *where;  // "file:line:col", or "".
    const int *sizes;   // Those that are compiled into it, ended by -1. NULL stands for all.
    int version;        // Those that a threshold chooses together share a number above 0.
} ArrKernel;

// All the kernels, compiled ahead of time by NVRTC.
typedef struct {
    int architecture; // 90 for sm_90.
    bool is_ptx;
    const char *code;
    const int64_t *limits;  // By ArrLimit; -1 for one that it does not depend on.
    const int64_t *sizes;   // By size. Those that have macros are compiled into it.
    const bool *is_default; // By size.
} ArrImage;

typedef struct {
    ArrBackend backend;
    bool strict_fp;
    // The kernel text in pieces that are joined, the last followed by NULL. NULL for no kernels.
    const char *const *kernel_source;
    int kernel_count, size_count, site_count, entry_count;
    const ArrKernel *kernels;
    const int *init_kernels; // The numbers of those that `init` can use, ended by -1.
    int image_count;
    const ArrImage *images; // The best first.
    const ArrSize *sizes;
    const ArrFailureSite *sites;
    const ArrEntry *entries;
    int type_count; // Those of the entry points, and of their parts.
    const ArrType *types;
    size_t globals_bytes;               // Each context has so many, zeroed: see arr_globals.
    ArrStatus (*init)(ArrContext *ctx); // May be NULL.
    void (*release)(ArrContext *ctx);   // May be NULL. Also called after `init` has failed.
    // A tuning file that gives the defaults: its name, then its text in pieces. May be NULL.
    const char *const *tuning;
} ArrProgram;

// What entry points call.

ARR_API void *arr_globals(ArrContext *ctx);

// A variable of type `ArrBlock *` starts as NULL and holds one reference. These three drop the
// reference that `*variable` held. A count may be 0; a negative one is an error.
ARR_API ArrStatus arr_alloc(ArrContext *ctx, ArrBlock **variable, ArrSpace space, int64_t count,
                            int64_t element_bytes);
ARR_API void arr_assign(ArrContext *ctx, ArrBlock **variable, ArrBlock *block);
ARR_API void arr_release(ArrContext *ctx, ArrBlock **variable);

// These work in any space, and do nothing for 0 bytes. Whatever brings data from the device waits
// for it and fails if a kernel has; the rest is only queued. `from` may be reused at once.
ARR_API ArrStatus arr_copy(ArrContext *ctx, ArrBlock *to, int64_t to_offset, const ArrBlock *from,
                           int64_t from_offset, int64_t bytes);
ARR_API ArrStatus arr_zero(ArrContext *ctx, ArrBlock *to, int64_t offset, int64_t bytes);
// Tells a checking device that reading the block's unwritten bytes is no fault.
ARR_API ArrStatus arr_pad(ArrContext *ctx, ArrBlock *block);
ARR_API ArrStatus arr_write(ArrContext *ctx, ArrBlock *to, int64_t offset, const void *from,
                            int64_t bytes);
ARR_API ArrStatus arr_read(ArrContext *ctx, void *to, const ArrBlock *from, int64_t offset,
                           int64_t bytes);
// For one element at a multiple of its size, in a program with a device. A read may be served from
// an earlier transfer, and then neither waits nor fails, unless the block was changed since.
ARR_API ArrStatus arr_read_element(ArrContext *ctx, void *to, ArrBlock *from, int64_t offset,
                                   int64_t bytes);
ARR_API ArrStatus arr_write_element(ArrContext *ctx, ArrBlock *to, int64_t offset, const void *from,
                                    int64_t bytes);

// Before a caller's array is overwritten: if its block has more references than the `owners` that
// are known, such as from a constant or another value, `*variable` gets a copy instead.
ARR_API ArrStatus arr_unshare(ArrContext *ctx, ArrBlock **variable, int64_t owners);

typedef struct {
    int64_t grid[3];  // In blocks. Unused dimensions are 1.
    int64_t block[3]; // In threads.
    int64_t shared_bytes;
} ArrLaunch;

// Queues a kernel, unless its grid is empty. An argument is the ArrBlock itself (or NULL) for
// memory, else the scalar's address. A launch that does not fit the device is an error.
ARR_API ArrStatus arr_launch(ArrContext *ctx, int kernel, const ArrLaunch *launch,
                             const void *const *args);

ARR_API int64_t arr_get_size(ArrContext *ctx, int size);
// Whether the threshold is at most `value`.
ARR_API bool arr_cmp_size_le(ArrContext *ctx, int size, int64_t value);
ARR_API int64_t arr_get_size_max(ArrContext *ctx, ArrLimit limit);

// Reports a failed check on the host, or the earlier failure of a kernel. Never returns ARR_OK.
ARR_API ArrStatus arr_fail(ArrContext *ctx, int site, const int64_t *values);
// As arr_alloc, with a source position for when memory runs out.
ARR_API ArrStatus arr_alloc_at(ArrContext *ctx, ArrBlock **block, ArrSpace space, int64_t count,
                               int64_t element_bytes, const char *where);
// Adds callers, spelt as in ArrFailureSite, to the failure that a called function returned.
ARR_API void arr_fail_called_from(ArrContext *ctx, const char *where);
// Waits, and reports the first failure, if a kernel that can fail was launched since the last
// check.
ARR_API ArrStatus arr_check_failure(ArrContext *ctx);

// Writes part of a trace to the log, unless traces are hidden.
ARR_API void arr_trace(ArrContext *ctx, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// Before a recursive call: fails if the thread's stack is nearly full.
ARR_API ArrStatus arr_check_stack(ArrContext *ctx);

// What a library's API and an executable's main call.

// NULL when memory is exhausted. The setters copy their strings.
ARR_API ArrConfig *arr_config_new(const ArrProgram *program);
ARR_API void arr_config_free(ArrConfig *config);
// Part of a device's name, "#k" for the k-th device, or "sim". The default is $ARR_DEVICE.
ARR_API ArrStatus arr_config_set_device(ArrConfig *config, const char *device);
ARR_API ArrStatus arr_config_set_platform(ArrConfig *config, const char *platform);
// Where compiled kernels are kept; "" for nowhere.
ARR_API ArrStatus arr_config_set_cache_dir(ArrConfig *config, const char *directory);
ARR_API ArrStatus arr_config_add_build_option(ArrConfig *config, const char *option);
// False if there is no such size or the value is negative. 0 restores the default.
ARR_API bool arr_config_set_size(ArrConfig *config, const char *name, int64_t value);
ARR_API void arr_config_set_profiling(ArrConfig *config, bool on);
ARR_API void arr_config_set_logging(ArrConfig *config, bool on);
// Waits after every launch, so that an error is reported where it happens.
ARR_API void arr_config_set_debugging(ArrConfig *config, bool on);
// Lets arr_call return without waiting; a kernel's failure is then reported by a later call.
ARR_API void arr_config_set_async_errors(ArrConfig *config, bool on);
// A CUstream of a primary context, or an in-order cl_command_queue. It decides the device.
ARR_API void arr_config_set_queue(ArrConfig *config, void *queue);
// Caps the bytes that arrays take on the device, or with ARR_BACKEND_C on the host. 0 lifts it.
ARR_API void arr_config_set_memory_limit(ArrConfig *config, size_t bytes);

// Opens the device, builds the kernels and runs `init`; `config` is not needed afterwards. After a
// failure `*ctx` gives the message and must be freed; it is NULL if memory was exhausted.
ARR_API ArrStatus arr_context_new(const ArrConfig *config, ArrContext **ctx);
// The same on the device of `sibling`, with its queue, memory and lock, so that a block serves
// both. Siblings can be freed in any order, and the last closes the device.
ARR_API ArrStatus arr_context_new_beside(const ArrConfig *config, ArrContext *sibling,
                                         ArrContext **ctx);
ARR_API void arr_context_free(ArrContext *ctx);
// Excludes other threads from the context and its siblings. It does not nest. Making and freeing a
// context take it, and nothing else here does.
ARR_API void arr_lock(ArrContext *ctx);
ARR_API void arr_unlock(ArrContext *ctx);
// The last failure's message, or NULL. The context forgets it, and the caller frees it.
ARR_API char *arr_take_error(ArrContext *ctx);
// Records a message for arr_take_error, and returns `status`.
ARR_API ArrStatus arr_error(ArrContext *ctx, ArrStatus status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Outside an entry point, a call that touches device memory stands between these two, which make
// the device current on this thread. arr_leave returns `status`, or its own failure. They nest, and
// the functions below include them.
ARR_API ArrStatus arr_enter(ArrContext *ctx);
ARR_API ArrStatus arr_leave(ArrContext *ctx, ArrStatus status);

// Runs an entry point, then arr_check_failure. After a failure the results hold no blocks.
ARR_API ArrStatus arr_call(ArrContext *ctx, const ArrEntry *entry, ArrLeaf *results,
                           const ArrLeaf *params);
// Makes a block of the application's memory: a CUdeviceptr, a cl_mem, or with ARR_BACKEND_C a
// pointer. `dispose` may be NULL; otherwise it is called with `owner` once the last reference has
// gone and the queue is empty, but not if this call fails.
ARR_API ArrStatus arr_wrap(ArrContext *ctx, ArrBlock **variable, uint64_t memory, int64_t bytes,
                           void (*dispose)(void *owner), void *owner);
// The CUstream or cl_command_queue; NULL with ARR_BACKEND_C.
ARR_API void *arr_queue(const ArrContext *ctx);
// The context's later work runs after what another queue holds now, or the other way round.
ARR_API ArrStatus arr_order_after(ArrContext *ctx, void *queue);
ARR_API ArrStatus arr_order_before(ArrContext *ctx, void *queue);
// Waits for all queued work.
ARR_API ArrStatus arr_sync(ArrContext *ctx);
// Gives the pool's unused blocks back.
ARR_API ArrStatus arr_clear_caches(ArrContext *ctx);
ARR_API void arr_pause_profiling(ArrContext *ctx, bool paused);
// The profile so far as JSON, which the caller frees; NULL after a failure.
ARR_API char *arr_report(ArrContext *ctx);

// The whole of an executable's main. These are not part of a library.
int arr_main(const ArrProgram *program, int argc, char **argv);
int arr_server_main(const ArrProgram *program, int argc, char **argv);

#endif
