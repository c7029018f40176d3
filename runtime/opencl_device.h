// opencl_device.h: devices of every platform that the OpenCL ICD loader knows.
#ifndef ARRC_RUNTIME_OPENCL_DEVICE_H
#define ARRC_RUNTIME_OPENCL_DEVICE_H

#include "runtime/device.h"

#define ARR_HAS_OPENCL

ARR_API ArrDeviceOpener arr_opencl_open;
// Fails, with the reason, if there is no device.
ARR_API ArrStatus arr_opencl_list(ArrDeviceList *list, ArrBuffer *error);

#endif
