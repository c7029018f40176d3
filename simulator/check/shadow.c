// shadow.c: stamps, the planes that hold them, and the rules of conflict.
#include "simulator/check/shadow.h"
#include "simulator/check/finding.h"

#include <string.h>

// A stamp holds, from its low end: the thread (10 bits), whether the access was strong for its own
// block only (1), the instruction (21) and the tick (32). Zero is no access.
enum { THREAD_MASK = 1023, BLOCK_SCOPED = 1024, SITE_SHIFT = 11, WIDEST_SHIFT = 4 };
enum { WRITE_STAMPS = 1, READ_STAMPS = 2, STRONG_STAMPS = 4, STRONG_WRITES = 2 };

static inline uint32_t stamp_thread(Stamp s) { return s & THREAD_MASK; }
static inline Tick stamp_time(Stamp s) { return (Tick)(s >> 32); }
static inline uint32_t stamp_block(const Launch *launch, Stamp s) {
    return launch->order.owners.at[stamp_time(s)];
}

static const Instr *stamp_site(const Launch *launch, Stamp s) {
    return &launch->plan.module->code.at[(uint32_t)s >> SITE_SHIFT];
}

static size_t plane_stamps(unsigned shift, unsigned per_cell) {
    return (size_t)(SHADOW_PAGE_BYTES >> shift) * per_cell;
}

static Stamp **spare_planes(Launch *launch, size_t stamps) {
    return &launch->spare_planes[__builtin_ctzll(stamps / plane_stamps(WIDEST_SHIFT, 1))];
}

static Stamp *take_plane(Launch *launch, size_t stamps) {
    Stamp **spare = spare_planes(launch, stamps), *plane = *spare;
    if (!plane) return POOL_NEW(launch->pool, Stamp, stamps);
    memcpy(spare, plane, sizeof *spare);
    return memset(plane, 0, stamps * sizeof *plane);
}

static void give_plane(Launch *launch, Stamp *plane, size_t stamps) {
    if (!plane) return;
    Stamp **spare = spare_planes(launch, stamps);
    memcpy(plane, spare, sizeof *spare);
    *spare = plane;
}

static Stamp *refined_plane(Launch *launch, Stamp *plane, size_t per_cell, unsigned from,
                            unsigned to) {
    if (!plane) return NULL;
    Stamp *finer = take_plane(launch, plane_stamps(to, per_cell));
    for (size_t cell = 0; cell < plane_stamps(to, 1); cell++)
        memcpy(finer + cell * per_cell, plane + (cell >> (from - to)) * per_cell,
               per_cell * sizeof *plane);
    give_plane(launch, plane, plane_stamps(from, per_cell));
    return finer;
}

// Makes the page's cells at most 2^shift bytes wide.
static void prepare_page(Warp *w, Region *r, ShadowPage *page, unsigned shift) {
    Launch *launch = w->launch;
    if (!page->touched) {
        TouchedPages *touched = r->kind == REGION_SHARED ? &w->block->touched : &launch->touched;
        APPEND(launch->pool, touched, (TouchedPage){r, page});
        page->touched = true;
    }
    page->writes = refined_plane(launch, page->writes, WRITE_STAMPS, page->shift, shift);
    page->reads = refined_plane(launch, page->reads, READ_STAMPS, page->shift, shift);
    page->strong = refined_plane(launch, page->strong, STRONG_STAMPS, page->shift, shift);
    page->shift = (uint8_t)shift;
}

void shadow_forget(Launch *launch, TouchedPages *touched) {
    EACH (i, *touched) {
        ShadowPage *page = touched->at[i].page;
        give_plane(launch, page->writes, plane_stamps(page->shift, WRITE_STAMPS));
        give_plane(launch, page->reads, plane_stamps(page->shift, READ_STAMPS));
        give_plane(launch, page->strong, plane_stamps(page->shift, STRONG_STAMPS));
        *page = (ShadowPage){0};
    }
    touched->len = 0;
}

// What is the same for all cells of a request.
typedef struct {
    const Access *access;
    Launch *launch;
    const uint32_t *owners;
    uint32_t block;
    Tick block_synced, warp_synced, warp_converged;
} Checker;

// How far an earlier access is from `now` in the hierarchy: 0 if barriers or program order put it
// before, else 1 in the same warp, 2 in the same block and 3 in another.
static inline int distance(const Checker *c, Stamp earlier, Stamp now) {
    if (!earlier) return 0;
    Tick time = stamp_time(earlier);
    if (c->owners[time] != c->block) return 3;
    uint32_t apart = stamp_thread(earlier ^ now);
    if (time < c->block_synced || !apart) return 0;
    return apart >= WARP_SIZE ? 2 : time >= c->warp_synced;
}

static _Noreturn void report_race(const Checker *c, Stamp earlier, Stamp now, const char *verb,
                                  const char *note) {
    const Access *a = c->access;
    Launch *launch = c->launch;
    uint32_t lane = stamp_thread(now) % WARP_SIZE;
    const Region *r = a->regions[lane];
    finding_begin("data race in %s memory at %s", r->kind == REGION_SHARED ? "shared" : "global",
                  region_describe(r, access_address(a, lane)).text);
    finding_thread(a->warp, lane, a->in, access_verb(&a->form));
    finding_party(&launch->plan, launch->started.at[stamp_block(launch, earlier)],
                  stamp_thread(earlier), stamp_site(launch, earlier), verb);
    finding_note("%s", note);
    finding_end(launch, FAULT_OTHER);
}

static void search_or_report(const Checker *c, Stamp earlier, Stamp now, const char *verb) {
    const Access *a = c->access;
    const OrderState *s = &a->warp->order.lanes[stamp_thread(now) % WARP_SIZE];
    Tick time = stamp_time(earlier);
    uint32_t thread = stamp_thread(earlier);
    if (order_covers(c->launch, s->known, time, thread)) return;
    bool seen = order_covers(c->launch, s->seen[SCOPE_DEVICE], time, thread) ||
                order_covers(c->launch, s->seen[SCOPE_BLOCK], time, thread);
    // A strong access bypasses the cache that an acquiring fence would clear.
    if (seen && a->form.strong && !c->launch->plan.strict) return;
    report_race(c, earlier, now, verb,
                seen ? "the earlier access was released, but no fence follows the read of the flag"
                     : "no barrier, warp sync or fence with a flag orders the two");
}

static inline void after_write(const Checker *c, Stamp earlier, Stamp now, const char *verb) {
    if (distance(c, earlier, now)) search_or_report(c, earlier, now, verb);
}

static inline void after_read(const Checker *c, Stamp earlier, Stamp now, const char *verb) {
    int apart = distance(c, earlier, now);
    if (apart > 1 || (apart && stamp_time(earlier) >= c->warp_converged))
        search_or_report(c, earlier, now, verb);
}

// Strong accesses conflict only when one of them is strong for its own block alone.
static void after_strong(const Checker *c, const Stamp *strong, Stamp now, bool is_strong,
                         bool writes) {
    for (int i = writes ? 0 : STRONG_WRITES; i < STRONG_STAMPS; i++) {
        if (is_strong && !((strong[i] | now) & BLOCK_SCOPED && distance(c, strong[i], now) == 3))
            continue;
        if (i < STRONG_WRITES)
            after_read(c, strong[i], now, "earlier volatile or atomic read");
        else
            after_write(c, strong[i], now, "earlier volatile or atomic write");
    }
}

static inline void remember(const Checker *c, Stamp pair[2], Stamp now) {
    int apart = distance(c, pair[0], now);
    if (apart && apart >= distance(c, pair[1], now)) pair[1] = pair[0];
    pair[0] = now;
}

static void check_read_only(const Checker *c, const ShadowPage *page, size_t cell, Stamp now) {
    Stamp written = page->writes ? page->writes[cell] : 0;
    if (!written && page->strong) written = page->strong[cell * STRONG_STAMPS + STRONG_WRITES];
    if (written && (stamp_thread(written ^ now) || stamp_block(c->launch, written) != c->block))
        report_race(
            c, written, now, "earlier write",
            "the read is through the read-only cache (__ldg or const __restrict__), which no "
            "barrier or fence refreshes");
}

typedef enum { PLAIN_READ, PLAIN_WRITE, STRONG_READ, STRONG_WRITE } Kind;

static inline __attribute__((always_inline)) void check_cell(const Checker *c, ShadowPage *page,
                                                             size_t cell, Stamp now, Kind kind) {
    bool writes = kind == PLAIN_WRITE || kind == STRONG_WRITE, strong = kind >= STRONG_READ;
    if (page->writes) after_write(c, page->writes[cell], now, "earlier write");
    if (page->strong) after_strong(c, page->strong + cell * STRONG_STAMPS, now, strong, writes);
    if (writes && page->reads) {
        Stamp *reads = page->reads + cell * READ_STAMPS;
        after_read(c, reads[0], now, "earlier read");
        after_read(c, reads[1], now, "earlier read");
        if (!strong) reads[0] = reads[1] = 0;
    }
    if (kind == PLAIN_READ) {
        if ((page->writes || page->strong) && c->access->form.read_only_path)
            check_read_only(c, page, cell, now);
        if (!page->reads)
            page->reads = take_plane(c->launch, plane_stamps(page->shift, READ_STAMPS));
        remember(c, page->reads + cell * READ_STAMPS, now);
    } else if (kind == PLAIN_WRITE) {
        if (page->strong)
            memset(page->strong + cell * STRONG_STAMPS, 0, STRONG_STAMPS * sizeof(Stamp));
        if (!page->writes)
            page->writes = take_plane(c->launch, plane_stamps(page->shift, WRITE_STAMPS));
        page->writes[cell] = now;
    } else {
        if (!page->strong)
            page->strong = take_plane(c->launch, plane_stamps(page->shift, STRONG_STAMPS));
        remember(c, page->strong + cell * STRONG_STAMPS + (writes ? STRONG_WRITES : 0), now);
    }
}

// Checks `bytes` bytes, starting `skip` into each lane's access.
static inline __attribute__((always_inline)) void check_span(const Checker *c, unsigned skip,
                                                             unsigned bytes, Kind kind) {
    const Access *a = c->access;
    Warp *w = a->warp;
    const unsigned shift = (unsigned)__builtin_ctz(skip | bytes);
    Stamp stamp = (Stamp)w->block->order.now << 32 |
                  (Stamp)(a->in - c->launch->plan.module->code.at) << SITE_SHIFT |
                  (kind >= STRONG_READ && a->form.scope == SCOPE_BLOCK ? BLOCK_SCOPED : 0) |
                  thread_of(w, 0);
    EACH_LANE (lane, a->active) {
        Region *r = a->regions[lane];
        if (!r->pages) continue;
        // Registered host memory may start anywhere; cells are aligned as addresses are.
        uint64_t offset = a->offsets[lane] + r->base % 16 + skip;
        ShadowPage *page = &r->pages[offset / SHADOW_PAGE_BYTES];
        if (!page->touched || page->shift > shift) prepare_page(w, r, page, shift);
        size_t cell = offset % SHADOW_PAGE_BYTES >> page->shift,
               end = cell + (bytes >> page->shift);
        do check_cell(c, page, cell, stamp | lane, kind);
        while (++cell < end);
    }
}

void shadow_check(const Access *a) {
    Warp *w = a->warp;
    const Checker c = {a,
                       w->launch,
                       w->launch->order.owners.at,
                       w->block->serial,
                       w->block->order.synced,
                       w->order.synced,
                       w->order.converged};
    const MemoryForm *form = &a->form;
    w->order.has_read |= form->loads;
    if (form->stores && form->strong) {
        check_span(&c, 0, form->bytes, STRONG_WRITE);
    } else if (form->stores) {
        check_span(&c, 0, form->bytes, PLAIN_WRITE);
    } else {
        for (unsigned left = form->used_bytes; left;) {
            unsigned skip = (unsigned)__builtin_ctz(left),
                     bytes = (unsigned)__builtin_ctz(~(left >> skip));
            if (form->strong)
                check_span(&c, skip, bytes, STRONG_READ);
            else
                check_span(&c, skip, bytes, PLAIN_READ);
            left &= ~0u << (skip + bytes);
        }
    }
}

static void add_touch(Launch *launch, Footprint *footprint, Touch touch, Stamp stamp, bool writes,
                      bool strong) {
    if (!stamp) return;
    touch.writes = writes;
    touch.strong = strong;
    touch.block = launch->started.at[stamp_block(launch, stamp)];
    touch.thread = (uint16_t)stamp_thread(stamp);
    touch.in = stamp_site(launch, stamp);
    if (!footprint_add(footprint, touch)) longjmp(launch->escape, ESCAPE_EXHAUSTED);
}

void shadow_footprint(Launch *launch, Footprint *footprint) {
    EACH (i, launch->touched) {
        const Region *r = launch->touched.at[i].region;
        const ShadowPage *page = launch->touched.at[i].page;
        uint64_t start = r->base - r->base % 16 + (uint64_t)(page - r->pages) * SHADOW_PAGE_BYTES;
        for (size_t cell = 0; cell < plane_stamps(page->shift, 1); cell++) {
            Touch touch = {start + (cell << page->shift), .bytes = 1u << page->shift};
            if (page->writes && page->writes[cell]) {
                add_touch(launch, footprint, touch, page->writes[cell], true, false);
                continue; // It conflicts with all that the others would.
            }
            if (page->reads)
                add_touch(launch, footprint, touch, page->reads[cell * READ_STAMPS], false, false);
            if (!page->strong) continue;
            add_touch(launch, footprint, touch, page->strong[cell * STRONG_STAMPS], false, true);
            add_touch(launch, footprint, touch, page->strong[cell * STRONG_STAMPS + STRONG_WRITES],
                      true, true);
        }
    }
}
