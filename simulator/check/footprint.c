// footprint.c: one sweep over two footprints, in order of address.
#include "simulator/check/footprint.h"

#include <stdlib.h>

bool footprint_add(Footprint *footprint, Touch touch) {
    if (!RESERVE(footprint)) return false;
    footprint->at[footprint->len++] = touch;
    return true;
}

static int by_address(const void *left, const void *right) {
    const Touch *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

void footprint_sort(Footprint *footprint) {
    if (footprint->len) qsort(footprint->at, footprint->len, sizeof(Touch), by_address);
}

static uint64_t end_of(const Touch *touch) { return touch ? touch->address + touch->bytes : 0; }

bool footprints_conflict(const Footprint *a, const Footprint *b, const Touch *found[2]) {
    enum { KINDS = 4 };
    const Footprint *sides[] = {a, b};
    const Touch *farthest[2][KINDS] = {
        {0}}; // Of each side and kind, the one that ends last so far.
    for (size_t next[2] = {0}; next[0] < a->len || next[1] < b->len;) {
        int side = next[0] == a->len ||
                   (next[1] < b->len && b->at[next[1]].address < a->at[next[0]].address);
        const Touch *touch = &sides[side]->at[next[side]++];
        for (int kind = 0; kind < KINDS; kind++) {
            const Touch *other = farthest[!side][kind];
            if (!other || end_of(other) <= touch->address) continue;
            if (!(touch->writes || other->writes) || (touch->strong && other->strong)) continue;
            found[side] = touch;
            found[!side] = other;
            return true;
        }
        const Touch **own = &farthest[side][touch->writes * 2 + touch->strong];
        if (end_of(touch) > end_of(*own)) *own = touch;
    }
    return false;
}
