// arrsim.h: what libarrsim.so offers beyond the CUDA Driver API. docs/simulator.md is the manual.
// Callers find these by dlsym, as they do the Driver API; each returns a CUresult.
#ifndef ARRSIM_H
#define ARRSIM_H

#include <stddef.h>
#include <stdint.h>

// Chooses the schedule of later launches, as ARR_SIM_SEED does for a whole process.
int arrsim_set_seed(uint64_t seed);

// For memory pools, which would otherwise hide faults. Once `stream` gets here, the allocation that
// starts at `address` counts as never written, and only its first `bytes` bytes may be accessed.
int arrsim_recycle(unsigned long long address, size_t bytes, void *stream);

// For arrays with gaps, which kernels move along with the rest. Once `stream` gets here, the first
// `bytes` bytes of the allocation count as written, with 0xCD. The counters do not see it.
int arrsim_pad(unsigned long long address, size_t bytes, void *stream);

// For programs that report their own failures. While the 32-bit word that starts this allocation is
// not 0, the results are given up, so reading memory that was never written is no finding.
int arrsim_watch_failures(unsigned long long address);

#endif
