// guard.c: catches the host's own loads and stores. Device addresses are unmapped in the host, and
// the pages of a buffer are protected while a queued copy uses it; a handler explains the fault.
#include "simulator/api/driver.h"
#include "simulator/check/finding.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    uint64_t start, bytes;
} Pages;

static uint64_t page_bytes(void) { return (uint64_t)sysconf(_SC_PAGESIZE); }
static bool writes_host(const Work *work) { return side_is_host(work->to); }
static Side host_side(const Work *work) { return writes_host(work) ? work->to : work->from; }

// A page that the simulator did not allocate may hold anything else too, such as a stack or stdio's
// buffers, so it is protected only if the copy covers all of it.
static Pages pages_of(const Work *work) {
    uint64_t page = page_bytes(), start = host_side(work).address, end = start + work->bytes;
    const Region *r = host_side(work).kind == SIDE_PINNED ? space_find(&driver.space, start) : NULL;
    bool ours = r && r->kind == REGION_PINNED;
    start = ours ? start - start % page : round_up(start, page);
    end = ours ? round_up(end, page) : end - end % page;
    return (Pages){start, end > start ? end - start : 0};
}

static void protect(Pages pages, int access) {
    if (pages.bytes) mprotect(host_pointer(pages.start), pages.bytes, access);
}

// Closes again the targets among `pages`, which a source on the same page has opened for reading.
static void close_targets(Pages pages) {
    for (const Work *work = driver.queue.pending.first; work; work = work->next) {
        if (!work->guarded || !writes_host(work)) continue;
        Pages own = pages_of(work);
        if (ranges_overlap(own.start, own.bytes, pages.start, pages.bytes)) protect(own, PROT_NONE);
    }
}

void guard_protect(Work *work) {
    const Region *source =
        work->from.kind == SIDE_PINNED ? space_find(&driver.space, work->from.address) : NULL;
    work->guarded = writes_host(work) || (source && source->kind == REGION_PINNED);
    if (!work->guarded) return;
    protect(pages_of(work), writes_host(work) ? PROT_NONE : PROT_READ);
    if (!writes_host(work)) close_targets(pages_of(work));
}

void guard_lift_all(void) {
    for (const Work *work = driver.queue.pending.first; work; work = work->next)
        if (work->guarded) protect(pages_of(work), PROT_READ | PROT_WRITE);
}

void guard_restore_all(void) {
    for (const Work *work = driver.queue.pending.first; work; work = work->next)
        if (work->guarded && !writes_host(work)) protect(pages_of(work), PROT_READ);
    close_targets((Pages){0, UINT64_MAX});
}

// Opens the page if it is one of ours, after reporting the access if it hit a copy's own bytes.
static bool explain_guard(uint64_t address) {
    Work *hit = NULL;
    bool ours = false, unreadable = false;
    for (Work *work = driver.queue.pending.first; work; work = work->next) {
        Pages pages = work->guarded ? pages_of(work) : (Pages){0};
        if (address - pages.start >= pages.bytes) continue;
        ours = true;
        unreadable |= writes_host(work);
        if (address - host_side(work).address < work->bytes && (!hit || writes_host(work)))
            hit = work;
    }
    if (!ours) return false;
    protect((Pages){address - address % page_bytes(), page_bytes()}, PROT_READ | PROT_WRITE);
    if (!hit || (unreadable && !writes_host(hit))) return true;
    finding_begin("host misuse: %s before its stream was waited for",
                  writes_host(hit) ? "a result is read" : "the source of a copy is overwritten");
    finding_note("the host touched byte %" PRIu64 " of the %" PRIu64
                 " that a queued %s has yet to copy",
                 address - host_side(hit).address, hit->bytes, hit->call);
    driver.misuse = CUDA_ERROR_LAUNCH_FAILED;
    guard_lift_all();
    hit->guarded = false;
    guard_restore_all();
    return true;
}

// The signal comes from the faulting instruction itself, so taking the lock and printing are as
// safe here as they would be at that instruction.
static void on_fault(int number, siginfo_t *details, void *context) {
    uint64_t address = (uintptr_t)details->si_addr;
    pthread_mutex_lock(&driver.lock);
    bool explained = explain_guard(address);
    const Region *r = is_device_address(address) ? space_find(&driver.space, address) : NULL;
    if (r)
        finding_begin("host misuse: a device pointer is dereferenced by the host, at %s",
                      region_describe(r, address).text);
    pthread_mutex_unlock(&driver.lock);
    if (explained) return;
    const struct sigaction *previous = &driver.previous_handler;
    if (previous->sa_flags & SA_SIGINFO) {
        // A handler that runs once may return, and count on the repeated fault to end the process.
        if ((unsigned)previous->sa_flags & SA_RESETHAND) signal(number, SIG_DFL);
        previous->sa_sigaction(number, details, context);
    } else {
        sigaction(number, previous, NULL);
        raise(number);
    }
}

void guard_install(void) {
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigemptyset(&action.sa_mask);
    sigaction(SIGSEGV, &action, &driver.previous_handler);
}
