// work.c: what each kind of queued work does when its time comes.
#include "simulator/api/driver.h"
#include "simulator/check/finding.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

static void run_launch(Work *work, bool traced) {
    static const CUresult results[] = {
        [FAULT_NONE] = CUDA_SUCCESS,
        [FAULT_ADDRESS] = CUDA_ERROR_ILLEGAL_ADDRESS,
        [FAULT_MISALIGNED] = CUDA_ERROR_MISALIGNED_ADDRESS,
        [FAULT_HANG] = CUDA_ERROR_LAUNCH_TIMEOUT,
        [FAULT_ASSERT] = CUDA_ERROR_ASSERT,
        [FAULT_UNWRITTEN] = CUDA_ERROR_LAUNCH_FAILED,
        [FAULT_EXHAUSTED] = CUDA_ERROR_OUT_OF_MEMORY,
        [FAULT_OTHER] = CUDA_ERROR_LAUNCH_FAILED,
    };
    LaunchPlan *plan = &work->launch;
    plan->parameters = work->payload;
    plan->number = ++driver.launches;
    plan->work_number = work->number;
    plan->counting = driver.statistics_path;
    Counters *counters = statistics_of_kernel(&driver.statistics, plan->kernel->name);
    Fault fault = FAULT_EXHAUSTED;
    if (counters) {
        counters->count[COUNT_LAUNCHES]++;
        counters->count[COUNT_PEAK_BYTES] = MAX(counters->count[COUNT_PEAK_BYTES], work->bytes);
        fault = launch_run(plan, &driver.space, &driver.launch_pool, counters,
                           traced ? &work->footprint : NULL);
    }
    if (fault == FAULT_EXHAUSTED)
        finding_begin("the host ran out of memory simulating kernel %s", plan->kernel->name);
    if (fault == FAULT_UNWRITTEN && queue_has_rival(work))
        finding_note(
            "if another stream is to write it, this is a race: that work was not waited for");
    driver.fault = results[fault];
}

// Finds the memory of one side again, since it may have been freed while the work was queued.
static bool locate(Work *work, Side side, bool writes, bool traced, Region *view) {
    if (side.kind == SIDE_PAYLOAD || side.kind == SIDE_PAGEABLE) {
        *view =
            (Region){side.address, .data = side.kind == SIDE_PAYLOAD ? work->payload
                                                                     : host_pointer(side.address)};
        return side.kind == SIDE_PAYLOAD || !driver.queue.closing;
    }
    const Region *r = space_find(&driver.space, side.address);
    if (!r || !region_holds(r, side.address, work->bytes)) {
        finding_begin("use after free: the memory at 0x%" PRIx64 " was freed before %s came to run",
                      side.address, work->call);
        driver.fault = CUDA_ERROR_ILLEGAL_ADDRESS;
        return false;
    }
    *view = *r;
    if (traced &&
        !footprint_add(&work->footprint, (Touch){side.address, work->bytes, .writes = writes}))
        driver.fault = CUDA_ERROR_OUT_OF_MEMORY;
    return r->kind != REGION_REGISTERED || !driver.queue.closing;
}

static uint64_t sector_bytes(uint64_t address, uint64_t bytes) {
    return round_up(address % SECTOR_BYTES + bytes, SECTOR_BYTES);
}

static void run_copy(Work *work, bool traced) {
    Region to, from;
    if (!locate(work, work->to, true, traced, &to) ||
        !locate(work, work->from, false, traced, &from))
        return;
    uint64_t to_offset = work->to.address - to.base, from_offset = work->from.address - from.base;
    if (to.written)
        region_copy(&to, to_offset, &from, from_offset, work->bytes);
    else
        region_export(&from, from_offset, work->bytes, to.data + to_offset);
    uint64_t *count = driver.statistics.host.count;
    bool to_device = work->to.kind == SIDE_DEVICE, from_device = work->from.kind == SIDE_DEVICE;
    if (to_device && from_device) {
        count[COUNT_GLOBAL_READ] += sector_bytes(work->from.address, work->bytes);
        count[COUNT_GLOBAL_WRITE] += sector_bytes(work->to.address, work->bytes);
    } else if (to_device || from_device) {
        count[to_device ? COUNT_HOST_TO_DEVICE : COUNT_DEVICE_TO_HOST] += work->bytes;
    }
}

static void run_fill(Work *work, bool traced) {
    Region to;
    if (!locate(work, work->to, true, traced, &to)) return;
    uint64_t offset = work->to.address - to.base;
    memcpy(to.data + offset, &work->fill.value, work->fill.width);
    for (uint64_t filled = work->fill.width; filled < work->bytes; filled *= 2)
        memcpy(to.data + offset + filled, to.data + offset, MIN(filled, work->bytes - filled));
    region_mark(&to, offset, work->bytes, true);
    if (work->fill.uncounted) return;
    driver.statistics.host.count[COUNT_GLOBAL_WRITE] += sector_bytes(work->to.address, work->bytes);
}

static void run_recycle(Work *work, bool traced) {
    Region *r = space_find(&driver.space, work->to.address), view;
    if (!r->freed) r->size = work->bytes;
    if (work->bytes && locate(work, work->to, true, traced, &view))
        region_mark(r, 0, r->size, false);
}

static void run_record(const Work *work) {
    Event *event = handle_peek(work->handle, HANDLE_EVENT);
    struct timespec now;
    if (event && clock_gettime(CLOCK_MONOTONIC, &now) == 0)
        event->seconds = (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void run_callback(const Work *work) {
    if (driver.queue.closing) return;
    if (work->callback.with_status)
        work->callback.with_status(work->handle, driver.fault, work->callback.data);
    else if (!driver.fault)
        work->callback.plain(work->callback.data);
}

static void run_free(Work *work, bool traced) {
    Region view;
    if (traced) locate(work, work->to, true, traced, &view);
    Region *r = space_find(&driver.space, work->to.address);
    if (r && !r->freed) release_region(r);
}

void work_run(Work *work, bool traced) {
    if (driver.fault && work->kind < WORK_FREE) return;
    switch (work->kind) {
    case WORK_LAUNCH: run_launch(work, traced); break;
    case WORK_COPY: run_copy(work, traced); break;
    case WORK_FILL: run_fill(work, traced); break;
    case WORK_RECYCLE: run_recycle(work, traced); break;
    case WORK_FREE:
    case WORK_RELEASE: run_free(work, traced); break;
    case WORK_RECORD: run_record(work); break;
    case WORK_CALLBACK: run_callback(work); break;
    }
    footprint_sort(&work->footprint);
}

static void print_party(const Work *work, const Touch *touch) {
    const char *verb = work->kind == WORK_FREE ? "free" : touch->writes ? "write" : "read";
    if (work->kind == WORK_LAUNCH)
        finding_party(&work->launch, touch->block, touch->thread, touch->in, verb);
    else
        finding_note("%s of %" PRIu64 " bytes by %s", verb, work->bytes, work->call);
}

static bool reads_result(const Work *work, const Touch *touch) {
    return work->kind == WORK_COPY && side_is_host(work->to) && !touch->writes;
}

bool work_report_race(const Work *earlier, const Work *later) {
    const Touch *found[2];
    if (!footprints_conflict(&earlier->footprint, &later->footprint, found)) return false;
    uint64_t address = MAX(found[0]->address, found[1]->address);
    const Region *r = space_find(&driver.space, address);
    finding_begin("data race between streams%s, at %s",
                  reads_result(earlier, found[0]) || reads_result(later, found[1])
                      ? ": a result is read before its stream was waited for"
                      : "",
                  r ? region_describe(r, address).text : "host memory since freed");
    print_party(earlier, found[0]);
    print_party(later, found[1]);
    finding_note("no wait, event or default stream orders the two");
    return true;
}

bool work_may_feed(const Work *work, const Work *copy) {
    if (work->kind == WORK_COPY || work->kind == WORK_FILL)
        return ranges_overlap(work->to.address, work->bytes, copy->from.address, copy->bytes);
    const Region *source = space_find(&driver.space, copy->from.address);
    for (size_t at = 0; source && work->kind == WORK_LAUNCH && at + 8 <= work->payload_bytes;
         at += 8) {
        uint64_t parameter;
        memcpy(&parameter, work->payload + at, sizeof parameter);
        if (region_holds(source, parameter, 1) && parameter < copy->from.address + copy->bytes)
            return true;
    }
    return false;
}
