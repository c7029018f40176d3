// finding.h: how faults in a kernel are printed, on standard error:
//
//   arrsim: data race in shared memory at byte 4 of shared variable `tile` (1024 bytes)
//     read by kernel sum, block (0,0,0) thread (0,0,0), at sum.cu:12
//     earlier write by kernel sum, block (0,0,0) thread (1,0,0), at sum.cu:9
//     launch 1, of 4x1x1 blocks of 256x1x1 threads; replay with ARR_SIM_SEED=0
#ifndef ARRSIM_FINDING_H
#define ARRSIM_FINDING_H

#include "simulator/exec/launch.h"

void finding_begin(const char *format, ...) PRINTF_LIKE(1, 2);
void finding_note(const char *format, ...) PRINTF_LIKE(1, 2);
void finding_party(const LaunchPlan *plan, uint64_t block, uint32_t thread, const Instr *in,
                   const char *verb);
void finding_thread(const Warp *w, uint32_t lane, const Instr *in, const char *verb);
// Says how to replay the launch, and abandons it.
_Noreturn void finding_end(Launch *launch, Fault fault);

// A read of unwritten memory is printed at once, but the kernel runs on for a while: the write may
// be still to come, and that race is the better explanation. Any other fault met on the way is only
// a consequence, and ends the launch here instead.
void finding_end_if_begun(Launch *launch);

// A whole finding about one thread.
_Noreturn void report_at(const Warp *w, uint32_t lane, const Instr *in, Fault fault,
                         const char *verb, const char *format, ...) PRINTF_LIKE(6, 7);

#endif
