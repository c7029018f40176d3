// device.c: what CUDA and OpenCL share in finding a driver's functions and choosing a device.
#include "runtime/device.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

const char *arr_load_symbols(void *library, const ArrSymbol *symbols, size_t count, void *table) {
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address) return symbols[i].name;
        memcpy((char *)table + symbols[i].offset, &address, sizeof address);
    }
    return NULL;
}

// A pattern is part of a name, or "#k" for the k-th candidate.
static bool device_pattern_matches(const char *pattern, const char *name, long position) {
    if (pattern[0] != '#') return strstr(name, pattern) != NULL;
    char *end;
    return strtol(pattern + 1, &end, 10) == position && end > pattern + 1 && !*end;
}

static ArrStatus complain_of_no_match(const ArrDeviceList *list, const ArrDeviceRequest *request,
                                      ArrBuffer *error) {
    arr_complain(error, ARR_SYSTEM_ERROR, "there is no device");
    if (*request->device) arr_buffer_format(error, " \"%s\"", request->device);
    if (*request->platform) arr_buffer_format(error, " on platform \"%s\"", request->platform);
    for (int i = 0; i < list->len; i++)
        arr_buffer_format(error, "%s #%d %s", i == 0 ? "; choose from" : ",", i, list->at[i].name);
    return ARR_SYSTEM_ERROR;
}

ArrStatus arr_device_choose(const ArrDeviceList *list, const ArrDeviceRequest *request, int *index,
                            ArrBuffer *error) {
    *index = -1;
    long platform = -1, candidate = 0;
    for (int i = 0; i < list->len; i++) {
        const ArrDeviceInfo *info = &list->at[i];
        if (i == 0 || strcmp(info->platform, list->at[i - 1].platform) != 0) platform++;
        if (!device_pattern_matches(request->platform, info->platform, platform)) continue;
        if (!device_pattern_matches(request->device, info->name, candidate++)) continue;
        bool is_better = !*request->device && !info->is_cpu && !info->is_checker && *index >= 0 &&
                         (list->at[*index].is_cpu || list->at[*index].is_checker);
        if (*index < 0 || is_better) *index = i;
    }
    return *index >= 0 ? ARR_OK : complain_of_no_match(list, request, error);
}
