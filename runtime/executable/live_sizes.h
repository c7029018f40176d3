// live_sizes.h: what a tuner needs of a server. Kernels are built when they are launched, for the
// sizes of that moment, and kept, so going back to earlier sizes costs nothing.
#ifndef ARRC_RUNTIME_EXECUTABLE_LIVE_SIZES_H
#define ARRC_RUNTIME_EXECUTABLE_LIVE_SIZES_H

#include "runtime/context.h"

// Lets every size change in the one context that is made from the configuration, which must
// outlive it. False if memory is exhausted.
bool arr_live_sizes_enable(ArrConfig *config);
// Once that context is gone. Accepts a configuration without live sizes.
void arr_live_sizes_free(ArrConfig *config);

// These four are the server's `describe`, `prepare`, `observe` and `wipe`; see docs/usage.md.
void arr_live_describe(const ArrContext *ctx, FILE *out);
ArrStatus arr_live_prepare(ArrContext *ctx, FILE *out);
ArrStatus arr_live_observe(ArrContext *ctx, FILE *out);
ArrStatus arr_live_wipe(ArrContext *ctx);
// Folds a value into `digest`, a quick hash that is no defence against forgery.
ArrStatus arr_live_digest(ArrContext *ctx, ArrLeafType type, const ArrLeaf *leaf, uint64_t *digest);

#endif
