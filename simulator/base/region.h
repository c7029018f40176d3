// region.h: the device's address space. Every allocation and variable is a region of its own, far
// from its neighbours, so that an overrun lands in nothing. Addresses are never reused.
#ifndef ARRSIM_REGION_H
#define ARRSIM_REGION_H

#include "simulator/base/pool.h"

// Windows of the generic address space. No host maps anything here.
#define FUNCTION_WINDOW UINT64_C(0x1C0000000000)
#define PARAMETER_WINDOW UINT64_C(0x1D0000000000)
#define LOCAL_WINDOW UINT64_C(0x1E0000000000)
#define SHARED_WINDOW UINT64_C(0x1F0000000000)
#define WINDOW_BYTES (UINT64_C(1) << 32)
#define GLOBAL_START UINT64_C(0x200000000000)
#define GLOBAL_END UINT64_C(0x500000000000)

enum { REGION_GAP = 1 << 20, SHADOW_PAGE_BYTES = 1024, POISON_BYTE = 0xCD };
// Readable bytes after the data, for loads that the compiler has widened past the end.
enum { REGION_SLACK = 16 };

typedef enum {
    REGION_ALLOCATION, // From cuMemAlloc and its kin.
    REGION_HEAP,       // From malloc in a kernel.
    REGION_VARIABLE,
    REGION_CONSTANT,
    REGION_PINNED, // This and the next two are host memory, at their host addresses.
    REGION_REGISTERED,
    REGION_MANAGED,
    REGION_SHARED,
    REGION_LOCAL,
    REGION_PARAMETERS,
} RegionKind;

// One thread's access to memory; check/shadow.h has the layout.
typedef uint64_t Stamp;

// The accesses that the running launch has made to a page, per cell of 2^shift bytes.
typedef struct {
    Stamp *writes, *reads, *strong; // 1, 2 and 4 stamps per cell; NULL until needed.
    uint8_t shift;
    bool touched;
} ShadowPage;

typedef struct {
    uint64_t base, size; // The size is 0 once freed.
    uint8_t *data;
    uint16_t *written; // A bit per byte; NULL if all of it counts as written.
    ShadowPage *pages; // NULL if it cannot be raced on.
    RegionKind kind;
    uint64_t capacity;  // The size when it was made.
    uint64_t promised;  // The size once queued work has run, which is what the host may count on.
    const char *name;   // Of a variable.
    const void *owner;  // The context or module that it goes with.
    uint64_t last_user; // If not 0, the number of the last work that may use it.
    bool released;      // The host has asked to free it; queued work may still use it.
    bool freed;
    bool tells_of_failure; // See arrsim_watch_failures.
} Region;

typedef struct {
    LIST(Region *) regions; // By address, freed device memory included.
    uint64_t next_offset;
} AddressSpace;

static inline bool region_is_host(const Region *r) {
    return r->kind == REGION_PINNED || r->kind == REGION_REGISTERED || r->kind == REGION_MANAGED;
}

static inline bool region_holds(const Region *r, uint64_t address, uint64_t bytes) {
    return address - r->base < r->size && bytes <= r->size - (address - r->base);
}

static inline bool is_device_address(uint64_t address) {
    return address >= GLOBAL_START && address < GLOBAL_END;
}

// Both return NULL when memory runs out. Variables start as zeros, the rest as never written.
Region *space_allocate(AddressSpace *space, RegionKind kind, uint64_t bytes);
Region *space_adopt(AddressSpace *space, RegionKind kind, void *host, uint64_t bytes);
// A device region stays behind as a record; a host region is gone, though not the host's memory.
void space_free(AddressSpace *space, Region *region);
// The region that `address` is in or, for device memory, close to; or NULL.
Region *space_find(const AddressSpace *space, uint64_t address);
// Whether some region tells of a failure now.
bool space_has_failure(const AddressSpace *space);

void region_mark(Region *r, uint64_t offset, uint64_t bytes, bool written);
// Copies bytes together with whether they were written.
void region_copy(Region *to, uint64_t to_offset, const Region *from, uint64_t from_offset,
                 uint64_t bytes);
// Copies bytes out, with POISON_BYTE for those never written.
void region_export(const Region *r, uint64_t offset, uint64_t bytes, uint8_t *to);

typedef struct {
    char text[256];
} Phrase;
// Such as "byte 12 of shared variable `tile` (64 bytes)".
Phrase region_describe(const Region *r, uint64_t address);

#endif
