// access.h: the checks that every memory access passes: that its bytes exist, are aligned, have
// been written if it reads them, and are not raced on.
#ifndef ARRSIM_ACCESS_H
#define ARRSIM_ACCESS_H

#include "simulator/exec/launch.h"

// One warp's request, with each active lane's address resolved.
struct Access {
    Warp *warp;
    const Instr *in;
    MemoryForm form;
    Mask active;
    Region *regions[WARP_SIZE];
    uint64_t offsets[WARP_SIZE];
    Region stacks; // All lanes' local memory.
};

static inline uint64_t window_of(Space space) {
    return space == SPACE_SHARED      ? SHARED_WINDOW
           : space == SPACE_LOCAL     ? LOCAL_WINDOW
           : space == SPACE_PARAMETER ? PARAMETER_WINDOW
                                      : 0;
}

static inline Space space_of_address(uint64_t address) {
    uint64_t window = address - address % WINDOW_BYTES;
    return window == SHARED_WINDOW      ? SPACE_SHARED
           : window == LOCAL_WINDOW     ? SPACE_LOCAL
           : window == PARAMETER_WINDOW ? SPACE_PARAMETER
                                        : SPACE_GLOBAL;
}

static inline uint64_t generic_address(const MemoryForm *form, uint64_t value) {
    uint64_t address = value + (uint64_t)form->offset;
    return window_of(form->space) + (form->narrow_address ? (uint32_t)address : address);
}

// Resolves, checks and counts a request whose addresses are `form.offset` past `values`, and notes
// the bytes that it writes. The caller then moves the data.
void access_begin(Access *a, Warp *w, const Instr *in, MemoryForm form, Mask active,
                  const uint64_t *values);

static inline uint8_t *access_data(const Access *a, uint32_t lane) {
    return a->regions[lane]->data + a->offsets[lane];
}
static inline uint64_t access_address(const Access *a, uint32_t lane) {
    return a->regions[lane]->base + a->offsets[lane];
}

// "read", "atomic update" and so on.
const char *access_verb(const MemoryForm *form);

// One lane's checked read of 1, 2, 4 or 8 bytes at a generic address.
uint64_t access_read(Warp *w, const Instr *in, uint32_t lane, uint64_t address, unsigned bytes);

Handler run_load, run_store, run_load_parameter, run_load_frame, run_store_frame, run_atomic;
Handler run_copy_async, run_copy_commit, run_copy_wait;

// In the order of their PTX names.
typedef enum {
    ATOMIC_ADD,
    ATOMIC_MIN,
    ATOMIC_MAX,
    ATOMIC_AND,
    ATOMIC_OR,
    ATOMIC_XOR,
    ATOMIC_INCREMENT,
    ATOMIC_DECREMENT,
    ATOMIC_EXCHANGE,
    ATOMIC_COMPARE
} AtomicOp;

#endif
