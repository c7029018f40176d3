// cache.h: compiled code kept on disk. An entry is a file named by the digest of everything that
// went into it. It appears by a rename and carries a digest of its contents, so concurrent
// processes need no lock, and a damaged entry is only a miss. No failure here is an error.
#ifndef ARRC_RUNTIME_CACHE_H
#define ARRC_RUNTIME_CACHE_H

#include "runtime/buffer.h"
#include "runtime/digest.h"

// $ARR_CACHE_DIR, else arrc under $XDG_CACHE_HOME or ~/.cache; empty if there is to be no cache.
ARR_API void arr_cache_default_directory(ArrBuffer *directory);

// With an empty `directory` these do nothing.
ARR_API bool arr_cache_load(const char *directory, const ArrDigest *key, ArrBuffer *contents);
ARR_API void arr_cache_store(const char *directory, const ArrDigest *key, const void *contents,
                             size_t length);

#endif
