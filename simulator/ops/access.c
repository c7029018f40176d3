// access.c: from addresses to regions, and the findings on the way.
#include "simulator/ops/access.h"
#include "simulator/check/finding.h"
#include "simulator/check/shadow.h"

#include <inttypes.h>
#include <string.h>

enum { EFFORT_AFTER_UNWRITTEN = 1 << 24 };

const char *access_verb(const MemoryForm *form) {
    if (form->loads && form->stores) return "atomic update";
    if (form->strong) return form->stores ? "volatile or atomic write" : "volatile or atomic read";
    return form->stores ? "write" : "read";
}

static _Noreturn void report_access(const Access *a, uint32_t lane, Fault fault, const char *what,
                                    const Region *r, uint64_t address) {
    const char *verb = access_verb(&a->form);
    report_at(a->warp, lane, a->in, fault, verb, "%s: %s of %u bytes at %s", what, verb,
              a->form.bytes, region_describe(r, address).text);
}

static _Noreturn void report_wild(const Access *a, uint32_t lane, uint64_t address) {
    const char *verb = access_verb(&a->form);
    const char *what =
        a->form.space == SPACE_SHARED || a->form.space == SPACE_LOCAL || is_device_address(address)
            ? "out-of-bounds access"
        : address < REGION_GAP ? "out-of-bounds access through a null pointer"
                               : "out-of-bounds access, or a host pointer used as a device pointer";
    report_at(a->warp, lane, a->in, FAULT_ADDRESS, verb,
              "%s: %s of %u bytes at 0x%" PRIx64 ", which is in no allocation", what, verb,
              a->form.bytes, address);
}

static Region *find_shared(const Warp *w, uint64_t address) {
    for (size_t i = 0; i <= w->launch->plan.kernel->shared.len; i++)
        if (w->block->shared[i].base / SHARED_STRIDE == address / SHARED_STRIDE)
            return &w->block->shared[i];
    return NULL;
}

// A thread may use the locals of every function that it is in.
static uint64_t local_offset(const Access *a, uint32_t lane, uint64_t address) {
    const Warp *w = a->warp;
    uint64_t offset = address - LOCAL_WINDOW - LOCAL_START;
    const Frame *frame = w->frame;
    while (frame->caller && offset < frame->base) frame = frame->caller;
    const Function *f = frame->function;
    Region locals = {LOCAL_WINDOW + LOCAL_START + frame->base,
                     f->locals_end ? f->locals_end : f->frame_bytes, .kind = REGION_LOCAL};
    if (!region_holds(&locals, address, a->form.bytes))
        report_access(a, lane, FAULT_ADDRESS, "out-of-bounds access", &locals, address);
    if (address % a->form.bytes)
        report_access(a, lane, FAULT_MISALIGNED, "misaligned access", &locals, address);
    return (uint64_t)lane * w->stack_bytes + offset;
}

static Region *find_region(const Access *a, uint32_t lane, uint64_t address) {
    Launch *launch = a->warp->launch;
    Space space = space_of_address(address), named = a->form.space;
    Region *r = space == SPACE_SHARED      ? find_shared(a->warp, address)
                : space == SPACE_PARAMETER ? &launch->parameters
                                           : space_find(launch->space, address);
    if (!r || (named != SPACE_GENERIC && window_of(named) != window_of(space)))
        report_wild(a, lane, address);
    if (r->freed || (r->last_user && r->last_user < launch->plan.work_number))
        report_access(a, lane, FAULT_ADDRESS, "use after free", r, address);
    if (!region_holds(r, address, a->form.bytes))
        report_access(a, lane, FAULT_ADDRESS, "out-of-bounds access", r, address);
    if (a->form.stores && (r->kind == REGION_CONSTANT || r->kind == REGION_PARAMETERS))
        report_access(a, lane, FAULT_ADDRESS, "write to read-only memory", r, address);
    return r;
}

// The compiler may widen a load over bytes that it will not use, beyond the end of a variable too.
static Region *find_for_used_bytes(const Access *a, uint32_t lane, uint64_t address) {
    unsigned used = 32 - (unsigned)__builtin_clz(a->form.used_bytes);
    if (used == a->form.bytes) return find_region(a, lane, address);
    Access narrowed = {.warp = a->warp, .in = a->in, .form = a->form};
    narrowed.form.bytes = (uint8_t)used;
    return find_region(&narrowed, lane, address);
}

static void resolve(Access *a, const uint64_t *values) {
    const MemoryForm form = a->form;
    Region *r = &a->stacks;
    EACH_LANE (lane, a->active) {
        uint64_t address = generic_address(&form, values[lane]);
        if (!region_holds(r, address, form.bytes)) {
            if (space_of_address(address) == SPACE_LOCAL && form.space != SPACE_GLOBAL) {
                a->regions[lane] = &a->stacks;
                a->offsets[lane] = local_offset(a, lane, address);
                continue;
            }
            r = find_for_used_bytes(a, lane, address);
        }
        if (address & (form.bytes - 1u))
            report_access(a, lane, FAULT_MISALIGNED, "misaligned access", r, address);
        a->regions[lane] = r;
        a->offsets[lane] = address - r->base;
    }
}

// Whether reading bytes of which only those in `written` were ever written is harmless.
static bool may_read_unwritten(const Access *a, const Region *r, unsigned written) {
    Use use = a->form.use;
    if (use == USE_NONE && (!a->form.stores || a->in->variant == ATOMIC_EXCHANGE)) return true;
    // The compiler reads local memory ahead of the condition that needs it, and copies padding.
    if (r->kind == REGION_LOCAL && use < USE_COMPUTED) return true;
    // A copy takes a structure's padding along, and a narrow atomic its neighbours.
    return written && (use == USE_COPIED || a->form.strong);
}

static void note_unwritten(const Access *a, uint32_t lane) {
    Launch *launch = a->warp->launch;
    Region local = {.size = a->warp->stack_bytes, .kind = REGION_LOCAL};
    const char *verb = access_verb(&a->form);
    Phrase place = a->regions[lane] == &a->stacks
                       ? region_describe(&local, a->offsets[lane] % local.size)
                       : region_describe(a->regions[lane], access_address(a, lane));
    finding_begin("uninitialised memory: %s of %u bytes at %s", verb, a->form.bytes, place.text);
    finding_thread(a->warp, lane, a->in, verb);
    launch->fault = FAULT_UNWRITTEN;
    launch->give_up_at = launch_effort(launch) + EFFORT_AFTER_UNWRITTEN;
}

static void check_written(const Access *a) {
    const unsigned wanted = a->form.used_bytes;
    EACH_LANE (lane, a->active) {
        const Region *r = a->regions[lane];
        if (!r->written) continue;
        uint64_t offset = a->offsets[lane];
        unsigned written = r->written[offset / 16] >> offset % 16 & wanted;
        if (written == wanted || may_read_unwritten(a, r, written)) continue;
        Launch *launch = a->warp->launch;
        launch->given_up = space_has_failure(launch->space);
        if (!launch->given_up) note_unwritten(a, lane);
        return;
    }
}

static void mark_written(const Access *a) {
    const unsigned bits = (1u << a->form.bytes) - 1;
    EACH_LANE (lane, a->active) {
        uint16_t *written = a->regions[lane]->written;
        if (written) written[a->offsets[lane] / 16] |= (uint16_t)(bits << a->offsets[lane] % 16);
    }
}

void access_begin(Access *a, Warp *w, const Instr *in, MemoryForm form, Mask active,
                  const uint64_t *values) {
    a->warp = w;
    a->in = in;
    a->form = form;
    a->active = active;
    a->stacks = (Region){.data = w->stacks, .written = w->stacks_written, .kind = REGION_LOCAL};
    resolve(a, values);
    // Races first: a read that comes too early for its write is better explained as one.
    shadow_check(a);
    w->launch->accesses += lane_count(active);
    if (form.loads && !w->launch->fault && !w->launch->given_up) check_written(a);
    // A read-modify-write of part of a word leaves the rest of it as unwritten as it was.
    if (form.stores && (!form.loads || in->variant == ATOMIC_EXCHANGE)) mark_written(a);
    if (w->launch->plan.counting) count_request(w->launch->counters, a);
}

uint64_t access_read(Warp *w, const Instr *in, uint32_t lane, uint64_t address, unsigned bytes) {
    MemoryForm form = {.used_bytes = (uint16_t)((1u << bytes) - 1),
                       .bytes = (uint8_t)bytes,
                       .use = USE_COMPUTED,
                       .loads = true};
    Lanes addresses;
    addresses[lane] = address;
    Access a;
    access_begin(&a, w, in, form, 1u << lane, addresses);
    uint64_t value = 0;
    memcpy(&value, access_data(&a, lane), bytes);
    return value;
}
