// devices.h: which devices this machine offers, and which one a program should use.
#ifndef ARRC_DRIVER_DEVICES_H
#define ARRC_DRIVER_DEVICES_H

#include "backend_gpu/target.h"
#include "compiler/base/text.h"
#include "runtime/device.h"

// These two return NULL, or why there is no usable device; for CUDA that takes NVRTC too.
const char *devices_list(Arena *arena, Backend backend, bool simulated, ArrDeviceList *list);
// `wanted` is as for an executable's -d; NULL leaves it to $ARR_DEVICE. `platform` may be NULL.
const char *devices_find(Arena *arena, Backend backend, const char *wanted, const char *platform,
                         const char **name);

// The first of CUDA, OpenCL and C that has the device; NULL as for devices_find.
const char *devices_find_best(Arena *arena, const char *wanted, const char *platform,
                              Backend *backend, const char **name);

#endif
