// device.h: the one interface to CUDA and OpenCL. Driver types stay in the files that fill the
// table. Work is queued in order; only `wait` waits. A failed operation leaves its message in
// `error`, which the device borrows from whoever opened it.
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
} ArrDeviceInfo;

typedef struct {
    ArrDeviceInfo at[ARR_MAX_DEVICES];
    int len;
} ArrDeviceList;

// Empty strings take the default.
typedef struct {
    const char *device, *platform;
    bool profiling;
} ArrDeviceRequest;

typedef struct {
    const char *source;
    const char *options; // Each is ended by a newline.
    const char *cache_directory;
    bool strict_fp;
    bool was_cached; // Set by the build.
} ArrBuild;

typedef struct {
    void *handle;
    int64_t shared_allowed; // The dynamic shared memory that the driver has agreed to.
} ArrDeviceKernel;

typedef struct {
    const void *value;
    size_t bytes;
} ArrArgument;

typedef struct {
    void *start, *end;
} ArrTimer;

typedef struct ArrDevice ArrDevice;

typedef struct {
    ArrStatus (*enter)(ArrDevice *);
    ArrStatus (*leave)(ArrDevice *);
    ArrStatus (*build)(ArrDevice *, ArrBuild *);
    // Finds `found->handle` if it is NULL. A memory argument points to the device address.
    ArrStatus (*launch)(ArrDevice *, const ArrKernel *, ArrDeviceKernel *found, const ArrLaunch *,
                        const ArrArgument *args, size_t arg_count);
    ArrStatus (*forget_kernel)(ArrDevice *, ArrDeviceKernel *);
    ArrStatus (*alloc)(ArrDevice *, size_t bytes, uint64_t *memory);
    ArrStatus (*release)(ArrDevice *, uint64_t memory);
    // May be NULL. Says that the memory now holds a new, unwritten block of so many bytes.
    ArrStatus (*recycle)(ArrDevice *, uint64_t memory, size_t bytes);
    // May be NULL. Shows a checker the failure record, since a failure leaves arrays unwritten.
    ArrStatus (*watch_failures)(ArrDevice *, uint64_t record);
    // `from` may be reused on return, but `to` is not filled before the next wait.
    ArrStatus (*write)(ArrDevice *, uint64_t to, size_t offset, const void *from, size_t bytes);
    ArrStatus (*read)(ArrDevice *, void *to, uint64_t from, size_t offset, size_t bytes);
    ArrStatus (*copy)(ArrDevice *, uint64_t to, size_t to_offset, uint64_t from, size_t from_offset,
                      size_t bytes);
    ArrStatus (*zero)(ArrDevice *, uint64_t to, size_t offset, size_t bytes);
    ArrStatus (*wait)(ArrDevice *);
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
