// queue.h: work that has been submitted and not yet run. Nothing runs until the host waits, and
// then only what that wait depends on, so that a missing wait shows.
#ifndef ARRSIM_QUEUE_H
#define ARRSIM_QUEUE_H

#include "simulator/api/cuda_types.h"
#include "simulator/exec/launch.h"

// As on the hardware, streams share a fixed number of channels once there are many.
enum { CHANNEL_LEGACY, CHANNEL_PER_THREAD, CHANNEL_FIRST_CREATED, CHANNEL_COUNT = 64 };

// A point in the order of work: for each channel, the number of the last work before it.
typedef struct {
    uint64_t last[CHANNEL_COUNT];
} Clock;

typedef enum {
    WORK_LAUNCH,
    WORK_COPY,
    WORK_FILL,
    WORK_RECYCLE,
    WORK_FREE,    // In stream order.
    WORK_RELEASE, // A free that follows all work before it, in whichever stream.
    WORK_RECORD,
    WORK_CALLBACK,
} WorkKind;

typedef enum { SIDE_DEVICE, SIDE_PINNED, SIDE_PAGEABLE, SIDE_PAYLOAD } SideKind;
typedef struct {
    uint64_t address;
    SideKind kind;
} Side;

typedef struct Work Work;
struct Work {
    Work *next;
    WorkKind kind;
    const char *call; // The API function that made it.
    uint64_t number;
    int channel;
    Clock after;
    Side to, from;
    uint64_t bytes;
    union {
        LaunchPlan launch;
        struct {
            uint32_t value, width;
            bool uncounted;
        } fill;
        struct {
            void (*plain)(void *data);
            void (*with_status)(CUstream stream, CUresult status, void *data);
            void *data;
        } callback;
    };
    void *handle; // The launch's function, the event to record or the callback's stream.
    bool guarded;
    Footprint footprint;
    size_t payload_bytes; // A launch's parameters, or the staged source of a copy.
    _Alignas(16) uint8_t payload[];
};

typedef struct {
    Work *first, *last;
    size_t count;
} WorkList;

typedef struct {
    int channel;
    unsigned flags;
    int priority;
    CUcontext context;
    CUgraph capture;
} Stream;

typedef struct {
    Clock clock;
    int channel;
    bool recorded;
    double seconds;
    unsigned flags;
    CUgraph capture;
} Event;

typedef struct {
    WorkList pending;
    WorkList exposed; // Has run, and may yet turn out to race with other work.
    Clock channels[CHANNEL_COUNT];
    bool non_blocking[CHANNEL_COUNT];
    Clock done, waited; // What has run, and what the host knows to have.
    uint64_t submitted, held_bytes;
    unsigned polls, streams_made[2]; // Blocking and non-blocking.
    Stream defaults[CHANNEL_FIRST_CREATED];
    bool closing; // The host's own memory and code may be gone.
} Queue;

typedef enum {
    WAIT_COUNTED, // The host asked to wait: it is told of any finding.
    WAIT_IMPLIED, // A side effect of another call.
} WaitKind;

// Appends a copy of `work` with its payload; NULL if memory runs out.
Work *work_append(WorkList *list, const Work *work, const void *payload);
void work_list_clear(WorkList *list);

void clock_join(Clock *clock, const Clock *other);
// What the channel's next work will follow.
Clock queue_clock(int channel);
// Whether some pending work does not follow `work`.
bool queue_has_rival(const Work *work);
CUresult queue_submit(int channel, const Work *work, const void *payload);
CUresult queue_wait(const Clock *clock, WaitKind kind);
CUresult queue_wait_all(WaitKind kind);
// Says "not ready" several times before it runs anything, as a query may.
CUresult queue_poll(const Clock *clock);
// Waits for the copies before `channel`'s next work that will write to a range of host memory.
void queue_wait_for_writers(int channel, uint64_t address, uint64_t bytes);

// work.c
// Runs it, noting its footprint if `traced`.
void work_run(Work *work, bool traced);
// Reports the race between two pieces of work that nothing orders, if there is one.
bool work_report_race(const Work *earlier, const Work *later);
// Whether `work` looks as if it will write what `copy` reads.
bool work_may_feed(const Work *work, const Work *copy);

static inline bool ranges_overlap(uint64_t a, uint64_t a_bytes, uint64_t b, uint64_t b_bytes) {
    return a < b + b_bytes && b < a + a_bytes;
}

static inline void *host_pointer(uint64_t address) { return (void *)(uintptr_t)address; }
static inline bool side_is_host(Side side) {
    return side.kind == SIDE_PINNED || side.kind == SIDE_PAGEABLE;
}

#endif
