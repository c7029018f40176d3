// queue.c: the order among streams, and when work runs.
#include "simulator/api/driver.h"

#include <stdlib.h>
#include <string.h>

// Beyond these the queue is run though nobody waits, to bound the memory that it holds.
enum { MAX_PENDING = 4096, MAX_HELD_BYTES = 1 << 28, POLLS_BEFORE_RUNNING = 8 };

static void link_last(WorkList *list, Work *work) {
    work->next = NULL;
    *(list->last ? &list->last->next : &list->first) = work;
    list->last = work;
    list->count++;
}

static void unlink_after(WorkList *list, Work *previous, Work *work) {
    *(previous ? &previous->next : &list->first) = work->next;
    if (list->last == work) list->last = previous;
    list->count--;
}

static void work_free(Work *work) {
    free(work->footprint.at);
    free(work);
}

Work *work_append(WorkList *list, const Work *work, const void *payload) {
    Work *copy = malloc(sizeof *copy + work->payload_bytes + REGION_SLACK);
    if (!copy) return NULL;
    memcpy(copy, work, sizeof *copy);
    if (work->payload_bytes) memcpy(copy->payload, payload, work->payload_bytes);
    link_last(list, copy);
    return copy;
}

void work_list_clear(WorkList *list) {
    for (Work *work = list->first, *next; work; work = next) {
        next = work->next;
        work_free(work);
    }
    *list = (WorkList){0};
}

void clock_join(Clock *clock, const Clock *other) {
    for (int i = 0; i < CHANNEL_COUNT; i++) clock->last[i] = MAX(clock->last[i], other->last[i]);
}

static bool precedes(const Work *work, const Clock *clock) {
    return work->number <= clock->last[work->channel];
}

// The legacy stream follows every blocking stream, and each of those follows it.
Clock queue_clock(int channel) {
    const Queue *q = &driver.queue;
    Clock clock = q->channels[channel];
    clock_join(&clock, &q->waited);
    if (!q->non_blocking[channel]) clock_join(&clock, &q->channels[CHANNEL_LEGACY]);
    int used =
        (int)MIN(CHANNEL_FIRST_CREATED + 2 * (uint64_t)q->streams_made[false], CHANNEL_COUNT);
    for (int i = 0; channel == CHANNEL_LEGACY && i < used; i++)
        if (!q->non_blocking[i]) clock_join(&clock, &q->channels[i]);
    return clock;
}

static uint64_t bytes_held(const Work *work) {
    return work->payload_bytes +
           (work->kind == WORK_FREE || work->kind == WORK_RELEASE ? work->bytes : 0);
}

static bool touches_memory(const Work *work) { return work->kind < WORK_RELEASE; }

bool queue_has_rival(const Work *work) {
    for (const Work *other = driver.queue.pending.first; other; other = other->next)
        if (other->channel != work->channel && touches_memory(other) &&
            !precedes(work, &other->after))
            return true;
    return false;
}

static bool uses_one_channel(void) {
    int channel = -1;
    for (const Work *work = driver.queue.pending.first; work; work = work->next) {
        if (!touches_memory(work)) continue;
        if (channel >= 0 && work->channel != channel) return false;
        channel = work->channel;
    }
    return true;
}

static void run_one(Work *work, bool exposed) {
    Queue *q = &driver.queue;
    q->held_bytes -= bytes_held(work);
    if (work->kind != WORK_RELEASE) q->done.last[work->channel] = work->number;
    work_run(work, touches_memory(work) && (exposed || q->exposed.count));
    for (const Work *other = q->exposed.first; other && !driver.fault; other = other->next)
        if (!precedes(other, &work->after) && work_report_race(other, work))
            driver.fault = CUDA_ERROR_LAUNCH_FAILED;
    if (exposed && touches_memory(work))
        link_last(&q->exposed, work);
    else
        work_free(work);
}

// Runs the work before `clock`. If the host is not waiting for it, later work may still race with
// it.
static void run_until(const Clock *clock, bool unasked) {
    Queue *q = &driver.queue;
    bool alone = uses_one_channel();
    guard_lift_all();
    for (Work *previous = NULL, *work; (work = previous ? previous->next : q->pending.first);) {
        if (work->kind == WORK_RELEASE ? previous != NULL : !precedes(work, clock)) {
            previous = work;
            continue;
        }
        unlink_after(&q->pending, previous, work);
        run_one(work, unasked || (!alone && queue_has_rival(work)));
    }
    guard_restore_all();
}

static void forget_settled(void) {
    Queue *q = &driver.queue;
    for (Work *previous = NULL, *work; (work = previous ? previous->next : q->exposed.first);) {
        if (precedes(work, &q->waited) && !queue_has_rival(work)) {
            unlink_after(&q->exposed, previous, work);
            work_free(work);
        } else {
            previous = work;
        }
    }
}

// A result that the host has just read may be written by work that it forgot to wait for. Running
// the likely culprits now turns the stale result into a finding before the host goes on with it.
static void run_suspects(void) {
    Queue *q = &driver.queue;
    Clock suspects = {{0}};
    bool any = false;
    for (const Work *copy = q->exposed.first; copy; copy = copy->next) {
        if (copy->kind != WORK_COPY || !side_is_host(copy->to)) continue;
        for (const Work *work = q->pending.first; work; work = work->next) {
            if (precedes(copy, &work->after) || !work_may_feed(work, copy)) continue;
            clock_join(&suspects, &work->after);
            any = true;
        }
    }
    if (any) run_until(&suspects, true);
}

CUresult queue_wait(const Clock *clock, WaitKind kind) {
    Queue *q = &driver.queue;
    q->polls = 0;
    run_until(clock, false);
    clock_join(&q->waited, clock);
    run_suspects();
    forget_settled();
    if (kind == WAIT_IMPLIED) return driver.fault;
    driver.statistics.host.count[COUNT_HOST_SYNCS]++;
    CUresult result = driver.fault ? driver.fault : driver.misuse;
    driver.misuse = CUDA_SUCCESS;
    return result;
}

static Clock clock_of_all(void) {
    Clock clock;
    for (int i = 0; i < CHANNEL_COUNT; i++) clock.last[i] = driver.queue.channels[i].last[i];
    return clock;
}

CUresult queue_wait_all(WaitKind kind) {
    Clock clock = clock_of_all();
    return queue_wait(&clock, kind);
}

CUresult queue_poll(const Clock *clock) {
    Queue *q = &driver.queue;
    bool finished = true;
    for (int i = 0; i < CHANNEL_COUNT; i++) finished &= clock->last[i] <= q->done.last[i];
    if (!finished && !driver.fault && ++q->polls < POLLS_BEFORE_RUNNING)
        return CUDA_ERROR_NOT_READY;
    unsigned polls = finished ? q->polls : 0; // Polling finished work must not starve the rest.
    CUresult result = queue_wait(clock, finished ? WAIT_IMPLIED : WAIT_COUNTED);
    q->polls = polls;
    return result;
}

CUresult queue_submit(int channel, const Work *model, const void *payload) {
    Queue *q = &driver.queue;
    Work *work = work_append(&q->pending, model, payload);
    if (!work) return CUDA_ERROR_OUT_OF_MEMORY;
    work->call = driver.call;
    work->number = ++q->submitted;
    work->channel = channel;
    if (work->kind != WORK_RELEASE) {
        work->after = queue_clock(channel);
        work->after.last[channel] = work->number;
        q->channels[channel] = work->after;
    }
    q->held_bytes += bytes_held(work);
    if (work->kind == WORK_COPY) guard_protect(work);
    if (q->pending.count > MAX_PENDING || q->held_bytes > MAX_HELD_BYTES) {
        Clock clock = clock_of_all();
        run_until(&clock, false);
        work_list_clear(&q->exposed);
    } else if (work->kind == WORK_RELEASE && q->pending.first == work) {
        run_until(&q->done, false);
    }
    return CUDA_SUCCESS;
}

void queue_wait_for_writers(int channel, uint64_t address, uint64_t bytes) {
    Clock clock = queue_clock(channel);
    for (const Work *work = driver.queue.pending.first; work; work = work->next) {
        if (!precedes(work, &clock) || work->to.kind != SIDE_PAGEABLE ||
            !ranges_overlap(work->to.address, work->bytes, address, bytes))
            continue;
        queue_wait(&clock, WAIT_IMPLIED);
        return;
    }
}
