// lanes.h: how a handler applies one expression to every active lane.
#ifndef ARRSIM_LANES_H
#define ARRSIM_LANES_H

#include "simulator/exec/launch.h"

// Hot handlers are also built for AVX2 with FMA; the dynamic loader picks.
#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12 && !defined(__SANITIZE_ADDRESS__)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

#ifdef __clang__
#define INDEPENDENT
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

// An integer type as two masks, so that one loop without branches serves all widths and signs.
typedef struct {
    uint64_t all, sign; // `sign` is 0 for an unsigned type.
    unsigned bits;
} Width;

static inline Width width_of(Type type) {
    unsigned bits = 8u * type.bytes << type.pair;
    uint64_t all = UINT64_MAX >> (64 - bits);
    return (Width){all, type.class == CLASS_SIGNED ? all - all / 2 : 0, bits};
}

// A key whose unsigned order is the type's order.
static inline uint64_t ordinal(uint64_t x, Width t) { return (x & t.all) ^ t.sign; }
static inline uint64_t extend(uint64_t x, Width t) { return ordinal(x, t) - t.sign; }

// Runs `statement` for each active `lane`, in a loop that vectorises when all are active.
#define FOR_ACTIVE(statement)                                                                      \
    if (active == ALL_LANES) {                                                                     \
        INDEPENDENT for (uint32_t lane = 0; lane < WARP_SIZE; lane++) { statement; }               \
    } else {                                                                                       \
        EACH_LANE (lane, active) {                                                                 \
            statement;                                                                             \
        }                                                                                          \
    }

// Defines a handler that stores `expression`. That may use `lane`, the inputs `a`, `b` and `c`,
// the instruction `in` and the Width `t` of its type.
#define LANEWISE(name, expression)                                                                 \
    VECTORISED static void name(Warp *w, const Instr *in, Mask active) {                           \
        uint64_t *out = lanes_of(w, in->out[0]);                                                   \
        const uint64_t *as = lanes_of(w, in->in[0]), *bs = lanes_of(w, in->in[1]),                 \
                       *cs = lanes_of(w, in->in[2]);                                               \
        const Width t = width_of(in->type);                                                        \
        FOR_ACTIVE(uint64_t a = as[lane]; uint64_t b = bs[lane]; uint64_t c = cs[lane]; (void)a;   \
                   (void)b; (void)c; (void)t; out[lane] = (expression))                            \
    }

#endif
