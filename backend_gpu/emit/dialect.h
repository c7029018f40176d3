// dialect.h: how C, CUDA C and OpenCL C spell things. What is more than a spelling is a template in
// rts_include. Patterns are those of `put` in writer.h.
#ifndef ARRC_EMIT_DIALECT_H
#define ARRC_EMIT_DIALECT_H

#include "backend_gpu/imp/imp.h"
#include "backend_gpu/target.h"

// The first two of a dialect's headers give their preludes.
enum { HEADERS_PER_DIALECT = 3, PRELUDES_PER_DIALECT = 2 };

typedef struct Dialect Dialect;
struct Dialect {
    bool is_device;
    const char *headers[HEADERS_PER_DIALECT]; // Searched for templates in this order.
    const char *strict_fp;                    // Forbids fusing a multiply and an add.
    const char *f32_suffix;                   // Of math functions.
    const char *spaces[SPACE_PRIVATE + 1];    // Qualifiers, each with its space.
    const char *shared_suffix;                // Of helpers that act on shared memory.
    const char *restricted, *unroll;
    bool has_line_directives;
    const char *const *vector_types; // By element type; NULL where arr_load and arr_store serve.

    const char *kernel, *function;
    const char *fixed_block;     // Given the block's three dimensions, and the least blocks.
    const char *shared_variable; // One of these two declares arr_shared, in units of 16 bytes.
    const char *shared_parameter;
    const char *queries[QUERY_LOCKSTEP_WIDTH + 1]; // Given one of `axes`.
    const char *axes[3];
    const char *barriers[FENCE_GLOBAL + 1];
    const char *error_sync_setup, *error_sync; // The latter is given the barrier, twice.
    const char *shuffles[SHUFFLE_XOR + 1];     // Given the value, the lane and the width.
    const char *votes[VOTE_MATCH + 1];
    const char *pause;
    const Dialect *lanes; // Has the templates for independent loops, if those run in vectors.
};

const Dialect *dialect_for_host(void);
const Dialect *dialect_for_device(Backend backend);
// The type that holds a value for each lane.
Name vector_type_name(Compilation *c, const Dialect *dialect, PrimType type);
// A spelling of the identifier that means nothing to any dialect, the C library or the runtime.
Name dialect_avoid_reserved(Compilation *c, Name name);

#endif
