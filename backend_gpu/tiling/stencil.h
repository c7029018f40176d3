// stencil.h: maps that are simpler away from their edges, or whose items read their
// neighbours' elements. Only items at the edges run the program's own code.
#ifndef ARRC_TILING_STENCIL_H
#define ARRC_TILING_STENCIL_H

#include "backend_gpu/lower/kernel_operator.h"
#include "backend_gpu/tiling/interior.h"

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

typedef struct {
    Nest *n;
    Interior *in;
    Nest inside;    // Its body is the interior's code, without the linear reads.
    Values results; // One for each of the nest's outputs.
    size_t cost;
    VEC(Window) windows;
    LinearReads others; // In no window.
} Stencil;

// Opens host `if`s that run stencil kernels when they apply, and returns how many `else` blocks it
// leaves open for the general kernel.
size_t stencil_open(Nest *n);

// For the two kernels.

static inline int64_t window_span(const Window *w, Axis axis) {
    return w->most[axis] - w->least[axis];
}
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
