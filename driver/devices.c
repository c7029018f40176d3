// devices.c: see devices.h.
#include "driver/devices.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/cuda_compiler.h"
#include "runtime/cuda_device.h"
#include "runtime/opencl_device.h"

static const char *take_complaint(Arena *arena, ArrStatus status, ArrBuffer *error) {
    const char *why = status == ARR_OK ? NULL : arena_format(arena, "%s", arr_buffer_string(error));
    arr_buffer_free(error);
    return why;
}

const char *devices_list(Arena *arena, Backend backend, bool simulated, ArrDeviceList *list) {
    ArrBuffer error = {0};
    ArrStatus status = backend == BACKEND_CUDA ? arr_cuda_list(simulated, list, &error)
                                               : arr_opencl_list(list, &error);
    if (status == ARR_OK && backend == BACKEND_CUDA) status = arr_cuda_compiler_check(&error);
    return take_complaint(arena, status, &error);
}

static const char *wanted_or_default(const char *wanted) {
    if (!wanted) wanted = getenv("ARR_DEVICE");
    return wanted ? wanted : "";
}

const char *devices_find(Arena *arena, Backend backend, const char *wanted, const char *platform,
                         const char **name) {
    *name = "one CPU core";
    if (backend == BACKEND_C) return NULL;
    ArrDeviceRequest request = {.device = wanted_or_default(wanted),
                                .platform = platform ? platform : ""};
    bool simulated = strcmp(request.device, "sim") == 0;
    if (simulated && (backend == BACKEND_CUDA || !wanted)) request.device = "";
    ArrDeviceList *list = NEW(arena, ArrDeviceList);
    const char *why = devices_list(arena, backend, simulated, list);
    if (why) return why;
    int index = 0;
    ArrBuffer error = {0};
    why = take_complaint(arena, arr_device_choose(list, &request, &index, &error), &error);
    if (!why) *name = list->at[index].name;
    return why;
}

const char *devices_find_best(Arena *arena, const char *wanted, const char *platform,
                              Backend *backend, const char **name) {
    const char *why = devices_find(arena, *backend = BACKEND_CUDA, wanted, platform, name);
    if (!why || strcmp(wanted_or_default(wanted), "sim") == 0) return why;
    why = devices_find(arena, *backend = BACKEND_OPENCL, wanted, platform, name);
    if (!why || *wanted_or_default(wanted) || platform) return why;
    return devices_find(arena, *backend = BACKEND_C, wanted, platform, name);
}
