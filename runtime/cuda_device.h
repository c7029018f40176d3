// cuda_device.h: devices on the CUDA Driver API: NVIDIA's driver, or the simulator if the device
// asked for is "sim".
#ifndef ARRC_RUNTIME_CUDA_DEVICE_H
#define ARRC_RUNTIME_CUDA_DEVICE_H

#include "runtime/device.h"

#define ARR_HAS_CUDA

ARR_API ArrDeviceOpener arr_cuda_open;
// Fails, with the reason, if there is no device.
ARR_API ArrStatus arr_cuda_list(bool simulated, ArrDeviceList *list, ArrBuffer *error);

#endif
