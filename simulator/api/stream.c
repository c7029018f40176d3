// stream.c: streams, events, and the graphs that streams are captured into.
#include "simulator/api/driver.h"

static bool is_default(CUstream handle) { return (uintptr_t)handle <= CU_STREAM_PER_THREAD; }

CUresult stream_find(CUstream handle, Stream **stream) {
    if (is_default(handle)) {
        int channel =
            (uintptr_t)handle == CU_STREAM_PER_THREAD ? CHANNEL_PER_THREAD : CHANNEL_LEGACY;
        *stream = &driver.queue.defaults[channel];
        (*stream)->channel = channel;
    } else if (!(*stream = handle_use(handle, HANDLE_STREAM))) {
        return CUDA_ERROR_INVALID_HANDLE;
    }
    return CUDA_SUCCESS;
}

CUresult stream_submit(CUstream handle, const Work *work, const void *payload) {
    Stream *stream;
    TRY(stream_find(handle, &stream));
    WorkList *graph = handle_peek(stream->capture, HANDLE_GRAPH);
    if (!graph) return queue_submit(stream->channel, work, payload);
    return work_append(graph, work, payload) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult clock_of_stream(CUstream handle, Clock *clock) {
    Stream *stream;
    TRY(stream_find(handle, &stream));
    if (stream->capture)
        return misuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                      "a stream is waited for while it is captured");
    *clock = queue_clock(stream->channel);
    return CUDA_SUCCESS;
}

CUresult stream_wait(CUstream handle, WaitKind kind) {
    Clock clock;
    TRY(clock_of_stream(handle, &clock));
    return queue_wait(&clock, kind);
}

// Channels are taken in turn. A channel keeps its kind, so that a new stream changes no order.
static int choose_channel(bool non_blocking) {
    enum { CREATED = CHANNEL_COUNT - CHANNEL_FIRST_CREATED };
    Queue *q = &driver.queue;
    int channel =
        CHANNEL_FIRST_CREATED + (int)(q->streams_made[non_blocking]++ * 2 % CREATED) + non_blocking;
    q->non_blocking[channel] = non_blocking;
    return channel;
}

API cuStreamCreateWithPriority(CUstream *handle, unsigned flags, int priority) {
    ENTER(NEEDS_CONTEXT);
    if (!handle || flags > CU_STREAM_NON_BLOCKING) return CUDA_ERROR_INVALID_VALUE;
    Stream *stream = handle_new(HANDLE_STREAM, sizeof *stream, handle);
    if (!stream) return CUDA_ERROR_OUT_OF_MEMORY;
    *stream = (Stream){choose_channel(flags), flags, priority, current_context(), NULL};
    return CUDA_SUCCESS;
}

API cuStreamCreate(CUstream *handle, unsigned flags) {
    return cuStreamCreateWithPriority(handle, flags, 0);
}

static CUresult destroy(void *handle, HandleKind kind) {
    if (!handle_use(handle, kind)) return CUDA_ERROR_INVALID_HANDLE;
    handle_destroy(handle);
    return CUDA_SUCCESS;
}

API cuStreamDestroy_v2(CUstream handle) {
    ENTER(NEEDS_INIT);
    return destroy(handle, HANDLE_STREAM);
}

API cuStreamGetFlags(CUstream handle, unsigned *flags) {
    ENTER(NEEDS_CONTEXT);
    Stream *stream;
    TRY(stream_find(handle, &stream));
    return GIVE(flags, stream->flags);
}

API cuStreamGetPriority(CUstream handle, int *priority) {
    ENTER(NEEDS_CONTEXT);
    Stream *stream;
    TRY(stream_find(handle, &stream));
    return GIVE(priority, stream->priority);
}

API cuStreamGetCtx(CUstream handle, CUcontext *context) {
    ENTER(NEEDS_CONTEXT);
    Stream *stream;
    TRY(stream_find(handle, &stream));
    return GIVE(context, is_default(handle) ? current_context() : stream->context);
}

API cuStreamSynchronize(CUstream handle) {
    ENTER(is_default(handle) ? NEEDS_CONTEXT : NEEDS_INIT);
    return stream_wait(handle, WAIT_COUNTED);
}

API cuStreamQuery(CUstream handle) {
    ENTER(is_default(handle) ? NEEDS_CONTEXT : NEEDS_INIT);
    Clock clock;
    TRY(clock_of_stream(handle, &clock));
    return queue_poll(&clock);
}

API cuLaunchHostFunc(CUstream stream, void (*function)(void *), void *data) {
    ENTER(NEEDS_CONTEXT);
    Work work = {.kind = WORK_CALLBACK, .callback = {.plain = function, .data = data}};
    return function ? stream_submit(stream, &work, NULL) : CUDA_ERROR_INVALID_VALUE;
}

API cuStreamAddCallback(CUstream stream, void (*function)(CUstream, CUresult, void *), void *data,
                        unsigned flags) {
    ENTER(NEEDS_CONTEXT);
    Work work = {.kind = WORK_CALLBACK,
                 .callback = {.with_status = function, .data = data},
                 .handle = stream};
    return function && !flags ? stream_submit(stream, &work, NULL) : CUDA_ERROR_INVALID_VALUE;
}

API cuEventCreate(CUevent *handle, unsigned flags) {
    ENTER(NEEDS_CONTEXT);
    if (!handle || flags > 7) return CUDA_ERROR_INVALID_VALUE;
    Event *event = handle_new(HANDLE_EVENT, sizeof *event, handle);
    if (!event) return CUDA_ERROR_OUT_OF_MEMORY;
    event->flags = flags;
    return CUDA_SUCCESS;
}

API cuEventDestroy_v2(CUevent handle) {
    ENTER(NEEDS_INIT);
    return destroy(handle, HANDLE_EVENT);
}

API cuEventRecord(CUevent handle, CUstream stream_handle) {
    ENTER(NEEDS_CONTEXT);
    Stream *stream;
    TRY(stream_find(stream_handle, &stream));
    Event *event = handle_use(handle, HANDLE_EVENT);
    if (!event) return CUDA_ERROR_INVALID_HANDLE;
    event->capture = stream->capture;
    if (stream->capture) return CUDA_SUCCESS;
    TRY(queue_submit(stream->channel, &(Work){.kind = WORK_RECORD, .handle = handle}, NULL));
    event->clock = driver.queue.channels[stream->channel];
    event->channel = stream->channel;
    event->recorded = true;
    return CUDA_SUCCESS;
}

API cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
    return flags ? CUDA_ERROR_NOT_SUPPORTED : cuEventRecord(event, stream);
}

API cuEventSynchronize(CUevent handle) {
    ENTER(NEEDS_INIT);
    const Event *event = handle_use(handle, HANDLE_EVENT);
    return event ? queue_wait(&event->clock, WAIT_COUNTED) : CUDA_ERROR_INVALID_HANDLE;
}

API cuEventQuery(CUevent handle) {
    ENTER(NEEDS_INIT);
    const Event *event = handle_use(handle, HANDLE_EVENT);
    return event ? queue_poll(&event->clock) : CUDA_ERROR_INVALID_HANDLE;
}

// The time that the simulation took, which says nothing about a GPU.
API cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    ENTER(NEEDS_INIT);
    const Event *events[] = {handle_use(start, HANDLE_EVENT), handle_use(end, HANDLE_EVENT)};
    for (int i = 0; i < 2; i++) {
        const Event *event = events[i];
        if (!event || !event->recorded || event->flags & CU_EVENT_DISABLE_TIMING)
            return CUDA_ERROR_INVALID_HANDLE;
        if (event->clock.last[event->channel] > driver.queue.done.last[event->channel])
            return CUDA_ERROR_NOT_READY;
    }
    return GIVE(milliseconds, (float)((events[1]->seconds - events[0]->seconds) * 1e3));
}

API cuEventElapsedTime_v2(float *milliseconds, CUevent start, CUevent end) {
    return cuEventElapsedTime(milliseconds, start, end);
}

API cuStreamWaitEvent(CUstream handle, CUevent event_handle, unsigned flags) {
    (void)flags; // They matter only to graphs that wait for events outside them.
    ENTER(NEEDS_CONTEXT);
    Stream *stream;
    TRY(stream_find(handle, &stream));
    const Event *event = handle_use(event_handle, HANDLE_EVENT);
    if (!event) return CUDA_ERROR_INVALID_HANDLE;
    if (event->capture)
        stream->capture = event->capture;
    else
        clock_join(&driver.queue.channels[stream->channel], &event->clock);
    return CUDA_SUCCESS;
}

// A graph is its work in the order of capture, which respects all its edges.
API cuStreamBeginCapture_v2(CUstream handle, unsigned mode) {
    (void)mode;
    ENTER(NEEDS_CONTEXT);
    Stream *stream;
    TRY(stream_find(handle, &stream));
    if (stream->channel == CHANNEL_LEGACY) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (stream->capture) return CUDA_ERROR_ILLEGAL_STATE;
    return handle_new(HANDLE_GRAPH, sizeof(WorkList), &stream->capture) ? CUDA_SUCCESS
                                                                        : CUDA_ERROR_OUT_OF_MEMORY;
}

API cuStreamEndCapture(CUstream handle, CUgraph *graph) {
    ENTER(NEEDS_CONTEXT);
    Stream *stream;
    TRY(stream_find(handle, &stream));
    if (!stream->capture) return CUDA_ERROR_ILLEGAL_STATE;
    TRY(GIVE(graph, stream->capture));
    stream->capture = NULL;
    EACH (i, driver.handles) {
        Handle other = driver.handles.at[i];
        CUgraph *joined = !other.object                 ? NULL
                          : other.kind == HANDLE_STREAM ? &((Stream *)other.object)->capture
                          : other.kind == HANDLE_EVENT  ? &((Event *)other.object)->capture
                                                        : NULL;
        if (joined && *joined == *graph) *joined = NULL;
    }
    return CUDA_SUCCESS;
}

API cuStreamIsCapturing(CUstream handle, unsigned *status) {
    ENTER(NEEDS_CONTEXT);
    Stream *stream;
    TRY(stream_find(handle, &stream));
    return GIVE(status, stream->capture != NULL);
}

static CUresult copy_graph(WorkList *to, CUgraph from) {
    const WorkList *graph = handle_use(from, HANDLE_GRAPH);
    if (!graph || !to || to == graph) return CUDA_ERROR_INVALID_VALUE;
    work_list_clear(to);
    for (const Work *work = graph->first; work; work = work->next)
        if (!work_append(to, work, work->payload)) return CUDA_ERROR_OUT_OF_MEMORY;
    return CUDA_SUCCESS;
}

API cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long flags) {
    (void)flags;
    ENTER(NEEDS_CONTEXT);
    if (!executable) return CUDA_ERROR_INVALID_VALUE;
    return copy_graph(handle_new(HANDLE_GRAPH, sizeof(WorkList), executable), graph);
}

API cuGraphExecUpdate_v2(CUgraphExec executable, CUgraph graph, unsigned *outcome) {
    ENTER(NEEDS_CONTEXT);
    TRY(copy_graph(handle_use(executable, HANDLE_GRAPH), graph));
    return GIVE(outcome, 0);
}

API cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    ENTER(NEEDS_CONTEXT);
    const WorkList *graph = handle_use(executable, HANDLE_GRAPH);
    if (!graph) return CUDA_ERROR_INVALID_HANDLE;
    for (const Work *work = graph->first; work; work = work->next) {
        if (work->kind == WORK_LAUNCH && !handle_use(work->handle, HANDLE_FUNCTION))
            return CUDA_ERROR_INVALID_HANDLE;
        TRY(stream_submit(stream, work, work->payload));
    }
    return CUDA_SUCCESS;
}

API cuGraphDestroy(CUgraph graph) {
    ENTER(NEEDS_INIT);
    return destroy(graph, HANDLE_GRAPH);
}

API cuGraphExecDestroy(CUgraphExec executable) { return cuGraphDestroy(executable); }
