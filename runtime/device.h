// device.h: the one interface to CUDA and OpenCL. Driver types stay in the files that fill the
// table. Work is queued in order; only `wait` waits. A failed operation leaves its message in
// `error`, which the device borrows from whoever is using it.
#ifndef ARRC_RUNTIME_DEVICE_H
#define ARRC_RUNTIME_DEVICE_H

#include "runtime/buffer.h"

enum { ARR_MAX_DEVICES = 32, ARR_STAGING_BYTES = 1 << 16 };

typedef struct {
    char name[256], platform[256];
    bool is_cpu;
    bool is_checker; // It looks for faults, and is slow.
    int64_t compute_units, lockstep_width;
    int64_t max_threads, max_block[3], max_grid[3];
    int64_t shared_bytes, cache_bytes, memory_bytes;
    int ordinal;      // On CUDA, its number.
    int architecture; // On CUDA, 90 for sm_90.
} ArrDeviceInfo;

typedef struct {
    ArrDeviceInfo at[ARR_MAX_DEVICES];
    int len;
} ArrDeviceList;

// Empty strings take the default.
typedef struct {
    const char *device, *platform;
    bool profiling;
    bool has_queue; // The application's queue then decides the device.
    void *queue;
    int unified_memory; // 0 never, 1 always, 2 where the device has it.
} ArrDeviceRequest;

typedef struct {
    const char *source;
    const char *options; // Each is ended by a newline.
    const char *cache_directory;
    bool strict_fp;
    int kernel_count;
    const void *image; // If not NULL, compiled code that is loaded in place of `source`.
    size_t image_bytes;
    ArrBuffer *listing; // If not NULL, receives the PTX or the OpenCL binary.
    bool was_cached;    // Set by the build.
    void *module;       // Likewise, even by one that fails. It must be unloaded unless it is NULL.
} ArrBuild;

typedef struct {
    void *module;
    bool owns_module;
    bool is_left_out; // Of the build under way.
    void *handle;
    int64_t shared_allowed; // The dynamic shared memory that the driver has agreed to.
} ArrDeviceKernel;

typedef struct {
    const void *value;
    size_t bytes;
} ArrArgument;

typedef struct {
    void *start, *end;
    double started; // Once it has been read: microseconds on a clock of the device's.
} ArrTimer;

typedef struct ArrDevice ArrDevice;

typedef struct {
    ArrStatus (*enter)(ArrDevice *);
    ArrStatus (*leave)(ArrDevice *);
    ArrStatus (*build)(ArrDevice *, ArrBuild *);
    ArrStatus (*unload)(ArrDevice *, void *module); // After its kernels are forgotten.
    // Finds `found->handle` in its module if it is NULL. A memory argument points to the device
    // address.
    ArrStatus (*launch)(ArrDevice *, const ArrKernel *, ArrDeviceKernel *found, const ArrLaunch *,
                        const ArrArgument *args, size_t arg_count);
    // May be NULL. The bytes of each thread's variables that are in memory, not in registers.
    ArrStatus (*spilled_bytes)(ArrDevice *, const ArrKernel *, ArrDeviceKernel *found, int *bytes);
    ArrStatus (*forget_kernel)(ArrDevice *, ArrDeviceKernel *);
    ArrStatus (*alloc)(ArrDevice *, size_t bytes, uint64_t *memory);
    ArrStatus (*release)(ArrDevice *, uint64_t memory);
    // Fails if the application's memory is plainly not the device's, or is too small.
    ArrStatus (*check_foreign)(ArrDevice *, uint64_t memory, size_t bytes);
    // May be NULL. Says that the memory now holds a new, unwritten block of so many bytes.
    ArrStatus (*recycle)(ArrDevice *, uint64_t memory, size_t bytes);
    // May be NULL. Lets a checker count the first bytes of the memory as written.
    ArrStatus (*pad)(ArrDevice *, uint64_t memory, size_t bytes);
    // May be NULL. Shows a checker the failure record, since a failure leaves arrays unwritten.
    ArrStatus (*watch_failures)(ArrDevice *, uint64_t record);
    // `from` may be reused on return, but `to` is not filled before the next wait.
    ArrStatus (*write)(ArrDevice *, uint64_t to, size_t offset, const void *from, size_t bytes);
    ArrStatus (*read)(ArrDevice *, void *to, uint64_t from, size_t offset, size_t bytes);
    ArrStatus (*copy)(ArrDevice *, uint64_t to, size_t to_offset, uint64_t from, size_t from_offset,
                      size_t bytes);
    ArrStatus (*zero)(ArrDevice *, uint64_t to, size_t offset, size_t bytes);
    ArrStatus (*wait)(ArrDevice *);
    ArrStatus (*wait_for_all)(ArrDevice *); // Only on CUDA: for other libraries' streams too.
    // What is queued on `then` from now on runs after what `first` holds.
    ArrStatus (*order)(ArrDevice *, void *first, void *then);
    // A timer stands round one operation. Reading it waits for that, and frees the timer.
    ArrStatus (*start_timer)(ArrDevice *, ArrTimer *);
    ArrStatus (*stop_timer)(ArrDevice *, ArrTimer *);
    ArrStatus (*read_timer)(ArrDevice *, ArrTimer *, double *microseconds);
    ArrStatus (*close)(ArrDevice *); // Frees the device, however little of it was opened.
} ArrDeviceOps;

struct ArrDevice {
    const ArrDeviceOps *ops;
    ArrDeviceInfo info;
    char *staging; // ARR_STAGING_BYTES of host memory that `read` fills without blocking.
    ArrBuffer *error;
    void *queue;        // A CUstream or a cl_command_queue.
    bool reloads_often; // So a slower first build is worth a quicker load from the cache.
    bool is_busy;       // Work has been queued since the last wait.
    bool is_lost;       // The driver has given an error that it will repeat until the process ends.
};

// After a failure `*device` is NULL or must be closed.
typedef ArrStatus ArrDeviceOpener(const ArrDeviceRequest *, ArrBuffer *error, ArrDevice **device);

// The device that the request names, else the first GPU, else the first of any kind.
ARR_API ArrStatus arr_device_choose(const ArrDeviceList *list, const ArrDeviceRequest *request,
                                    int *index, ArrBuffer *error);

static inline ArrStatus arr_first_failure(ArrStatus first, ArrStatus second) {
    return first != ARR_OK ? first : second;
}

// A function of a shared library, and where its address goes in a table.
typedef struct {
    const char *name;
    size_t offset;
} ArrSymbol;

// Returns the name of a symbol that the library lacks, or NULL.
ARR_API const char *arr_load_symbols(void *library, const ArrSymbol *symbols, size_t count,
                                     void *table);

#endif
