// stencil.h: maps that are simpler away from their edges, or whose items read their
// neighbours' elements. Only items at the edges run the program's own code.
#ifndef ARRC_LOWER_TILING_STENCIL_H
#define ARRC_LOWER_TILING_STENCIL_H

#include "backend_gpu/lower/kernel/operator.h"
#include "backend_gpu/lower/tiling/interior.h"
#include "backend_gpu/lower/tiling/lockstep.h"

// The three innermost levels, from the inside out.
typedef enum { AXIS_COLUMN, AXIS_ROW, AXIS_PLANE, AXIS_COUNT } Axis;

typedef struct {
    const LinearRead *read;
    int64_t offset[AXIS_COUNT]; // From the window's first read.
} Tap;

// Reads of one array that are a few columns, rows and planes apart.
typedef struct {
    VEC(Tap) taps;
    int64_t least[AXIS_COUNT], most[AXIS_COUNT]; // Of the offsets.
} Window;
typedef VEC(Window) Windows;

typedef struct {
    Recast recast;
    Nest *n; // The recast one.
    Interior *in;
    Nest inside;    // Its body is the interior's code, without the linear reads.
    Values results; // One for each of the nest's outputs.
    Values kept;    // Those, and the results of checks.
    size_t cost;    // With one trip of each loop.
    // If the interior has loops, some read slides along with them, and these two are empty.
    Windows windows;
    LinearReads others; // In no window.
} Stencil;

// Opens host `if`s that run stencil kernels when they apply, and returns how many `else` blocks it
// leaves open for the general kernel.
size_t stencil_open(Nest *n);

// For the two kernels.

static inline int64_t window_span(const Window *w, Axis axis) {
    return w->most[axis] - w->least[axis];
}
static inline bool stencil_slides(const Stencil *s) { return s->in->loops.len > 0; }
static inline bool stencil_is_reduced(const Stencil *s) { return s->recast.operands.len > 0; }
// How many of `step` come nearest to `distance`.
int64_t nearest_multiple(int64_t distance, int64_t step);
// Whether two reads are of one array, and move alike with the nest's indices: typically, and
// really.
bool stencil_reads_match(const Stencil *s, const LinearRead *x, const LinearRead *y);
ImpExp *stencil_slopes_match(const Stencil *s, const LinearRead *x, const LinearRead *y);
bool stencil_read_is_in_loop(const Stencil *s, const LinearRead *read);
// How many of `most` items should go through the loops together.
int64_t stencil_items_in_lockstep(const Stencil *s, int64_t most);
// Sends operands to `cells`, which start with the item at `origin` and have a row every `pitch`.
void stencil_place_operands(const Stencil *s, Columns cells, ImpExps origin, ImpExp *pitch);
// In host code: room for the totals of so many pieces of each row.
Columns stencil_piece_totals(const Stencil *s, ImpExp *pieces);
// Runs the rest of an interior item that has been through its loops, and returns its results.
ImpExps stencil_resume(const Stencil *s, Lockstep *x, ImpExp *item);
// Runs an interior item whose reads are bound, and returns its results.
ImpExps stencil_compute(Stencil *s, ImpExps indices);
void stencil_store(const Stencil *s, ImpExps indices, ImpExps results);
void stencil_run_edge(const Stencil *s, ImpExps indices);
// Whether the indices of the first `levels` levels are in the interior.
ImpExp *stencil_is_inside(const Stencil *s, ImpExps indices, size_t levels);

// Each opens a host `if` that launches the kernel when `wanted` and it fits, and then its `else`.
void stencil_open_rows(Stencil *s, Kernel *k, ImpExp *wanted);
void stencil_open_tiles(Stencil *s, Kernel *k, ImpExp *wanted);

#endif
