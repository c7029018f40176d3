// digest.h: SHA-256, which names cache entries and detects damage to them. It is written out
// because generated libraries may depend on nothing but libc.
#ifndef ARRC_RUNTIME_DIGEST_H
#define ARRC_RUNTIME_DIGEST_H

#include "rts_include/runtime.h"

typedef struct {
    char hex[65];
} ArrDigest;

ARR_API ArrDigest arr_digest(const void *bytes, size_t length);

#endif
