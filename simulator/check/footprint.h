// footprint.h: the bytes that one kernel, copy or fill touched. Work runs one piece at a time, so
// races between streams are found afterwards, by comparing the footprints of unordered pieces.
#ifndef ARRSIM_FOOTPRINT_H
#define ARRSIM_FOOTPRINT_H

#include "simulator/ptx/module.h"

typedef struct {
    uint64_t address, bytes;
    const Instr *in; // This and the next two say who, if it was a kernel.
    uint64_t block;
    uint16_t thread;
    bool writes, strong;
} Touch;

typedef LIST(Touch) Footprint; // On the heap.

bool footprint_add(Footprint *footprint, Touch touch); // False if memory runs out.
void footprint_sort(Footprint *footprint);
// Finds a conflict between two sorted footprints.
bool footprints_conflict(const Footprint *a, const Footprint *b, const Touch *found[2]);

#endif
