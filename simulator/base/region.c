// region.c: allocation, look-up and the record of which bytes have been written.
#include "simulator/base/region.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The number of regions that start at or below `address`.
static size_t rank(const AddressSpace *space, uint64_t address) {
    size_t low = 0, high = space->regions.len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (space->regions.at[middle]->base <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static Region *insert(AddressSpace *space, Region contents) {
    Region *r = malloc(sizeof *r);
    ShadowPage *pages = calloc(contents.size / SHADOW_PAGE_BYTES + 2, sizeof *pages);
    if (!r || !pages || !RESERVE(&space->regions)) {
        free(r);
        free(pages);
        return NULL;
    }
    *r = contents;
    r->capacity = r->promised = r->size;
    r->pages = pages;
    size_t place = rank(space, r->base);
    Region **at = space->regions.at + place;
    memmove(at + 1, at, (space->regions.len++ - place) * sizeof *at);
    return *at = r;
}

Region *space_allocate(AddressSpace *space, RegionKind kind, uint64_t bytes) {
    uint64_t base = GLOBAL_START + space->next_offset + REGION_GAP;
    if (base >= GLOBAL_END || bytes > GLOBAL_END - base) return NULL;
    bool zeroed = kind == REGION_VARIABLE || kind == REGION_CONSTANT;
    uint8_t *data = calloc(bytes + REGION_SLACK, 1);
    uint16_t *written = zeroed ? NULL : calloc(bytes / 16 + 1, sizeof *written);
    Region *r = NULL;
    if (data && (zeroed || written))
        r = insert(space, (Region){base, bytes, data, written, .kind = kind});
    if (r) {
        space->next_offset += round_up(bytes, REGION_GAP) + REGION_GAP;
    } else {
        free(data);
        free(written);
    }
    return r;
}

Region *space_adopt(AddressSpace *space, RegionKind kind, void *host, uint64_t bytes) {
    return insert(space, (Region){(uintptr_t)host, bytes, host, .kind = kind});
}

void space_free(AddressSpace *space, Region *r) {
    free(r->pages);
    if (region_is_host(r)) {
        size_t after = rank(space, r->base);
        Region **at = space->regions.at + after;
        memmove(at - 1, at, (space->regions.len-- - after) * sizeof *at);
        free(r);
        return;
    }
    free(r->data);
    free(r->written);
    *r = (Region){r->base, .kind = r->kind, .capacity = r->capacity, .released = true,
                  .freed = true};
}

Region *space_find(const AddressSpace *space, uint64_t address) {
    uint64_t margin = is_device_address(address) ? REGION_GAP / 2 : 0;
    size_t count = rank(space, address + margin);
    if (!count) return NULL;
    Region *r = space->regions.at[count - 1];
    return address < r->base + r->capacity + 2 * margin ? r : NULL;
}

static bool is_written(const Region *r, uint64_t offset) {
    return !r->written || (r->written[offset / 16] >> offset % 16 & 1);
}

static bool all_written(const Region *r, uint64_t offset, uint64_t bytes) {
    if (!r->written) return true;
    for (uint64_t at = offset, end = offset + bytes; at < end;) {
        bool whole = at % 16 == 0 && r->written[at / 16] == UINT16_MAX;
        if (!whole && !is_written(r, at)) return false;
        at += whole ? 16 : 1;
    }
    return true;
}

bool space_has_failure(const AddressSpace *space) {
    EACH (i, space->regions) {
        const Region *r = space->regions.at[i];
        uint32_t word = 0;
        if (r->tells_of_failure && r->size >= sizeof word) memcpy(&word, r->data, sizeof word);
        if (word) return true;
    }
    return false;
}

void region_mark(Region *r, uint64_t offset, uint64_t bytes, bool written) {
    if (!r->written) return;
    for (uint64_t at = offset, end = offset + bytes; at < end;) {
        uint64_t count = MIN(16 - at % 16, end - at);
        uint16_t bits = (uint16_t)(((1u << count) - 1) << at % 16), *word = &r->written[at / 16];
        *word = written ? *word | bits : *word & ~bits;
        at += count;
    }
}

void region_copy(Region *to, uint64_t to_offset, const Region *from, uint64_t from_offset,
                 uint64_t bytes) {
    memmove(to->data + to_offset, from->data + from_offset, bytes);
    if (all_written(from, from_offset, bytes)) {
        region_mark(to, to_offset, bytes, true);
        return;
    }
    for (uint64_t n = 0; n < bytes; n++) {
        uint64_t i = to_offset > from_offset ? bytes - 1 - n : n; // The two may overlap.
        region_mark(to, to_offset + i, 1, is_written(from, from_offset + i));
    }
}

void region_export(const Region *r, uint64_t offset, uint64_t bytes, uint8_t *to) {
    memmove(to, r->data + offset, bytes);
    if (all_written(r, offset, bytes)) return;
    for (uint64_t i = 0; i < bytes; i++)
        if (!is_written(r, offset + i)) to[i] = POISON_BYTE;
}

Phrase region_describe(const Region *r, uint64_t address) {
    static const char *const kinds[] = {
        [REGION_ALLOCATION] = "the global allocation",
        [REGION_HEAP] = "the global heap block",
        [REGION_VARIABLE] = "global variable",
        [REGION_CONSTANT] = "constant variable",
        [REGION_PINNED] = "the pinned host buffer",
        [REGION_REGISTERED] = "the registered host buffer",
        [REGION_MANAGED] = "the managed allocation",
        [REGION_SHARED] = "shared variable",
        [REGION_LOCAL] = "the thread's local memory",
        [REGION_PARAMETERS] = "the kernel's parameters",
    };
    char which[160] = "";
    if (r->name)
        snprintf(which, sizeof which, " `%.150s`", r->name);
    else if (r->kind < REGION_SHARED)
        snprintf(which, sizeof which, " at 0x%" PRIx64, r->base);
    Phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "byte %" PRId64 " of %s%s (%" PRIu64 " bytes)",
             (int64_t)(address - r->base),
             r->kind == REGION_SHARED && !r->name ? "dynamic shared memory" : kinds[r->kind], which,
             r->freed ? r->capacity : r->size);
    return phrase;
}
