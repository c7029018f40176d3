// Checks our declarations of the Driver API and NVRTC against NVIDIA's headers, where those exist.
#include <string.h>

#include "runtime/cuda_api.h"
#include "tests/expect.h"

#if __has_include(<cuda.h>) && __has_include(<nvrtc.h>)
#include <cuda.h>
#include <nvrtc.h>

#define SPELLING(symbol) #symbol

// The header's macros lead from a bare name to the current version, so ours must be their end.
// CUDA 13 renames cuEventElapsedTime, but older drivers have only that name and newer ones keep it.
#define CHECK_FUNCTION(field, symbol, parameters)                                                  \
    EXPECT(&t, __builtin_types_compatible_p(__typeof__(&symbol), unsigned(*) parameters));         \
    EXPECT(&t,                                                                                     \
           strcmp(#symbol, SPELLING(symbol)) == 0 || strcmp(#symbol, "cuEventElapsedTime") == 0);
#define CHECK_CONSTANT(name, value) EXPECT(&t, (name) == (value));

int main(void) {
    Tally t = {0};
    ARR_CUDA_FUNCTIONS(CHECK_FUNCTION)
    ARR_NVRTC_FUNCTIONS(CHECK_FUNCTION)
    ARR_CUDA_CONSTANTS(CHECK_CONSTANT)
    return tally_status(&t);
}
#else
int main(void) {
    puts("skipped: cuda.h and nvrtc.h are not installed");
    return TEST_SKIPPED;
}
#endif
