// device.h: what the application does on the device by itself: it owns a queue and a buffer, and
// has a kernel of its own. There is a file for each backend.
#ifndef DEVICE_H
#define DEVICE_H

#include "meters.h"
#include "waves.h"

#if defined(WAVES_BACKEND_cuda)
typedef unsigned long long Memory; // A CUdeviceptr.
#elif defined(WAVES_BACKEND_opencl)
typedef struct _cl_mem *Memory; // NOLINT(bugprone-reserved-identifier): a cl_mem.
#else
typedef void *Memory;
#endif

typedef struct Device Device;

// With a buffer of so many floats. Whatever fails here prints why, and gives NULL or false.
Device *device_open(int count);
void device_close(Device *device);
// Has both libraries put their work in the device's queue.
void device_share(const Device *device, struct waves_context_config *waves,
                  struct meters_context_config *meters);
Memory device_buffer(const Device *device);
// Queues the kernel, which fills the buffer with the samples, cut off at the limit.
bool device_clip(Device *device, Memory samples, int count, float limit);

#endif
