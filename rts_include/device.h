// device.h: templates (see scalar.h) that CUDA C and OpenCL C share. Two more parameters name a
// memory space where the language has them: SPACE is its qualifier and AT a suffix for names. The
// class WORD is the integers of 32 and 64 bits, and NARROW the others.

// begin prelude
// For array lengths and other constant expressions, which cannot call functions.
#define ARR_MIN(x, y) ((x) < (y) ? (x) : (y))
#define ARR_MAX(x, y) ((x) < (y) ? (y) : (x))
// end prelude

// Acts on the containing word; devices are little-endian, and blocks are whole words.
#define ARR_atomic_cmpxchg_NARROW(T, AT, SPACE)                                                    \
    ARR_FN T arr_atomic_cmpxchg_##T##AT(SPACE T *at, T expected, T value) {                        \
        u32 offset = (u32)(size_t)at & 3, shift = 8 * offset;                                      \
        SPACE u32 *word = (SPACE u32 *)((SPACE u8 *)at - offset);                                  \
        u32 seen = arr_atomic_read_u32##AT(word);                                                  \
        while ((T)(seen >> shift) == expected) {                                                   \
            u32 assumed = seen, changed = seen ^ (u32)(expected ^ value) << shift;                 \
            seen = arr_atomic_cmpxchg_u32##AT(word, assumed, changed);                             \
            if (seen == assumed) break;                                                            \
        }                                                                                          \
        return (T)(seen >> shift);                                                                 \
    }

// Whether this is the first failure, whose values the caller then stores.
#define ARR_claim_failure(SPACE)                                                                   \
    ARR_FN bool arr_claim_failure(SPACE u32 *record, u32 site) {                                   \
        return arr_atomic_cmpxchg_u32(record, 0, site + 1) == 0;                                   \
    }
