// driver.h: the state behind the Driver API. That API has no handle for the process, so this is the
// project's one global; a single lock makes every call atomic.
#ifndef ARRSIM_DRIVER_H
#define ARRSIM_DRIVER_H

#include "simulator/api/cuda_types.h"
#include "simulator/api/queue.h"

#include <pthread.h>
#include <signal.h>

#define EXPORTED __attribute__((visibility("default")))
#define API EXPORTED CUresult

// An H100's limits.
enum {
    MAX_BLOCK_THREADS = 1024,
    MAX_BLOCK_DEPTH = 64,
    MAX_GRID_HEIGHT = 65535,
    MAX_SHARED_PER_BLOCK = 227 << 10,
    SHARED_PER_PROCESSOR = 228 << 10,

    THREADS_PER_PROCESSOR = 2048,
    BLOCKS_PER_PROCESSOR = 32,
    DRIVER_VERSION = 13000,
};
#define DEVICE_BYTES (UINT64_C(80) << 30)

typedef enum {
    HANDLE_CONTEXT,
    HANDLE_MODULE,
    HANDLE_FUNCTION,
    HANDLE_STREAM,
    HANDLE_EVENT,
    HANDLE_GRAPH
} HandleKind;

// Handles are never reused, so the use of a destroyed one is always caught.
typedef struct {
    HandleKind kind;
    void *object; // From malloc; NULL once destroyed.
    CUcontext context;
} Handle;

enum { LIMIT_KINDS = 8 };
typedef struct {
    unsigned flags;
    size_t limits[LIMIT_KINDS];
} Context;

typedef struct {
    Module module;
    CUfunction *functions; // Made on demand, one for each of the module's.
} LoadedModule;

typedef struct {
    const LoadedModule *loaded;
    const Function *function;
    uint32_t max_dynamic_shared;
} Kernel;

typedef struct {
    pthread_mutex_t lock;
    const char *call; // The API function being served.
    bool initialised;
    long process;
    uint64_t seed, patience, strict, launches;
    char *statistics_path;
    Statistics statistics;
    AddressSpace space;
    uint64_t device_bytes; // Allocated now.
    LIST(Handle) handles;
    CUcontext primary;
    unsigned primary_users, primary_flags;
    Queue queue;
    Pool launch_pool;
    CUresult fault;  // From a kernel; it lasts until its context goes, as on a GPU.
    CUresult misuse; // By the host; the next wait returns it, once.
    struct sigaction previous_handler;
} Driver;

extern Driver driver; // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

typedef enum { NEEDS_NOTHING, NEEDS_INIT, NEEDS_CONTEXT } Needs;
CUresult api_enter(const char *call, Needs needs);
void api_leave(const CUresult *entered);

// Opens every API function: takes the lock until the function returns.
#define ENTER(needs)                                                                               \
    __attribute__((cleanup(api_leave))) const CUresult entered = api_enter(__func__, needs);       \
    if (entered) return entered

#define TRY(call)                                                                                  \
    do {                                                                                           \
        CUresult failure = (call);                                                                 \
        if (failure) return failure;                                                               \
    } while (0)

// Stores a result through a caller's pointer.
#define GIVE(pointer, value)                                                                       \
    ((pointer) ? (*(pointer) = (value), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE)

// driver.c
// A finding about the host program. Returns `error`, as the next wait will.
CUresult misuse(CUresult error, const char *format, ...) PRINTF_LIKE(2, 3);
// Explains why a call is refused, which is no finding. Returns `error`.
CUresult refusal(CUresult error, const char *format, ...) PRINTF_LIKE(2, 3);
// Makes a handle for `bytes` zeroed bytes, which it returns; NULL if memory runs out.
void *handle_new(HandleKind kind, size_t bytes, void **handle);
void *handle_peek(const void *handle, HandleKind kind);
// As handle_peek, but a bad handle is a finding.
void *handle_use(const void *handle, HandleKind kind);
void handle_destroy(const void *handle);
void handles_destroy_of(CUcontext context);

// context.c
CUcontext current_context(void);

// memory.c
// The live region that holds all of a range that the host names as device memory.
CUresult device_range(CUdeviceptr address, size_t bytes, Region **region);
void release_region(Region *region);
// Reports the allocations of a context, or with NULL of all, and frees them.
void collect_leaks(CUcontext context);

// launch.c
uint32_t kernel_max_threads(const Kernel *kernel);

// stream.c
CUresult stream_find(CUstream handle, Stream **stream);
// Queues a copy of `work`, or adds it to the graph that the stream is captured into.
CUresult stream_submit(CUstream handle, const Work *work, const void *payload);
CUresult stream_wait(CUstream handle, WaitKind kind);

// guard.c: catches the host touching device memory, or a buffer that a queued copy is using.
void guard_install(void);
void guard_protect(Work *work);
void guard_lift_all(void);
void guard_restore_all(void);

#endif
