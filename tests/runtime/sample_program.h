// sample_program.h: a program table written by hand, as the compiler would generate it, so that the
// runtime is tested apart from the compiler.
#ifndef ARRC_TESTS_SAMPLE_PROGRAM_H
#define ARRC_TESTS_SAMPLE_PROGRAM_H

#include "rts_include/runtime.h"

enum { SAMPLE_BLOCK_SIZE, SAMPLE_GRID_SIZE, SAMPLE_THRESHOLD };
enum { SAMPLE_KERNEL_DIVIDE, SAMPLE_KERNEL_REVERSE };

// Its entry point takes a []i32 and an i32, and divides the latter by each element in a kernel,
// which fails on a zero. Another kernel reverses each block of an array through shared memory.
ArrProgram sample_program(ArrBackend backend);

// Calls the entry point on `count` host values, and replaces them with the quotients.
ArrStatus sample_divide(ArrContext *ctx, int32_t dividend, int32_t *values, int64_t count);

#endif
