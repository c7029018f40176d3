// row_layout.h: decides how a team of lanes runs the body of a map on one row: who runs each
// statement, and where the row's arrays are kept so that they stay on chip.
#ifndef ARRC_LOWER_ROWS_ROW_LAYOUT_H
#define ARRC_LOWER_ROWS_ROW_LAYOUT_H

#include "backend_gpu/lower/kernel/nest.h"

typedef enum {
    BY_EACH_LANE, // It makes only scalars and views, and has no effect, so each lane repeats it.
    BY_LEADER,    // One lane runs it, and hands its results on.
    BY_TEAM,      // The lanes share it out, or its blocks.
} Runner;

// A place in shared memory for one array or scalar of each row.
typedef struct Room Room;
struct Room {
    PrimType elem;
    Values extents;     // The largest, which the host knows.
    size_t first, last; // The statements between which it is live, numbered in order.
    bool read_in_step, written_in_step; // Only ever at the index of the par around the access.
    Room *slab;     // The first of the rooms that take turns with this one's memory.
    ImpExp *size;   // For the generator, on a slab: in elements, on the host.
    ImpVar *memory; // Likewise, in the kernel, with the start of the team's own part.
    ImpExp *start;
};

// An array from outside, of which the team loads its row's part once.
typedef struct {
    const Value *array;
    Values fixed;   // For each axis the index that all reads share, or NULL.
    size_t passes;  // How often the body goes through it.
    size_t first;   // The position in the body of the first statement that reads it.
    bool covered;   // Some pass reads all of the part.
    bool in_step;   // Each read is at the index of the par around it.
    bool otherwise; // It is used in another way than by indexing and viewing.
} RowInput;

typedef struct {
    Nest *nest;
    Arena *arena;
    Map host;             // The values that come from outside the kernel.
    const char *obstacle; // Why a team cannot run the body, or NULL.
    // From arrays and their aliases; from results that a leader, or a reduction in order, hands on;
    // from a scan's prefixes; and from a loop's yields that are set aside.
    Map room_of, aside_of;
    VEC(Room *) rooms;
    VEC(RowInput *) inputs;
    Map direct;                         // The results that a par writes straight to the kernel's.
    Stms pars;                          // That the team shares out.
    bool serial;                        // A long loop leaves all lanes but one idle.
    size_t operand_bytes, combinations; // Of all reductions and scans.
    // Not NULL if the row can stay in registers: it is then every par's width.
    Value *register_width;
    size_t cost, held_bytes; // For an item that is in registers.
    bool in_order;           // It has a scan, or a reduction that does not commute.
    bool only_in_step;       // No other read depends on an item's index.
} RowLayout;

RowLayout row_layout(Nest *n);
Runner row_runner(const RowLayout *layout, Stm *s);
// Whether the input is loaded into shared memory; its room is that of its array.
bool row_input_is_staged(const RowLayout *layout, const RowInput *input);
bool row_input_suits_registers(const RowInput *input);

// The value if the host knows it, else its bound, else NULL.
Value *row_largest(const RowLayout *layout, Value *size);
// The map whose items the lanes share together with those of `par`, which ends with it; or NULL.
Stm *row_inner_map(const RowLayout *layout, const Stm *par);
bool par_commutes(const Stm *par); // Of its reductions.

#endif
