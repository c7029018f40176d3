// host.h: what generated host code needs beyond runtime.h and scalar.h. Each function has a
// `status`, a context `ctx`, and a label `out` after which it drops its references.

// begin prelude
#include <inttypes.h>

// A program may leave values unused or compare what cannot differ; that is no fault in the C.
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wunknown-warning-option"
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-but-set-parameter"
#pragma GCC diagnostic ignored "-Wunused-label"
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wbool-compare"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Warray-bounds"

#define ARR_TRY(call)                                                                              \
    do {                                                                                           \
        if ((status = (call)) != ARR_OK) goto out;                                                 \
    } while (0)
#define ARR_FAIL(site, ...)                                                                        \
    do {                                                                                           \
        status = arr_fail(ctx, site, (const int64_t[]){__VA_ARGS__});                              \
        goto out;                                                                                  \
    } while (0)
// An executable has a stack of its own, with a guard.
#if defined(ARR_PRIVATE_RUNTIME) || defined(ARR_BORROWED_STACK)
#define ARR_CHECK_STACK() ARR_TRY(arr_check_stack(ctx))
#else
#define ARR_CHECK_STACK() (void)0
#endif
#define ARR_ELEMENTS(block) ((block) ? (block)->host : NULL)
// end prelude
