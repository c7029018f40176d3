// Checks our declarations of OpenCL against Khronos's headers, where those exist.
#include "runtime/opencl_api.h"
#include "tests/expect.h"

#if __has_include(<CL/cl.h>)
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#define CHECK_FUNCTION(field, symbol, result, parameters)                                          \
    EXPECT(&t, __builtin_types_compatible_p(__typeof__(&symbol), result(*) parameters));
#define CHECK_CONSTANT(name, value) EXPECT(&t, (name) == (value));

int main(void) {
    Tally t = {0};
    ARR_OPENCL_FUNCTIONS(CHECK_FUNCTION)
    ARR_OPENCL_ERRORS(CHECK_CONSTANT)
    ARR_OPENCL_CONSTANTS(CHECK_CONSTANT)
    return tally_status(&t);
}
#else
int main(void) {
    puts("skipped: CL/cl.h is not installed");
    return TEST_SKIPPED;
}
#endif
