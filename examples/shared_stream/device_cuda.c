// device_cuda.c: see device.h. It uses the Driver API, and NVRTC for the kernel. With the runtime
// API, a cudaStream_t and a pointer from cudaMalloc would serve in the same way.
#include <cuda.h>
#include <nvrtc.h>
#include <stdlib.h>

#include "device.h"

enum { BLOCK_SIZE = 128 };

static const char kernel_text[] =
    "extern \"C\" __global__ void clip(float *to, const float *from, int count, float limit) {\n"
    "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i < count) to[i] = fminf(fmaxf(from[i], -limit), limit);\n"
    "}\n";

struct Device {
    CUdevice ordinal;
    CUcontext context;
    CUstream stream;
    CUmodule module;
    CUfunction clip;
    CUdeviceptr buffer;
};

static bool succeeds(int result, const char *call) {
    if (result != 0) fprintf(stderr, "%s gave the error %d\n", call, result);
    return result == 0;
}
#define CHECK(call) succeeds((int)(call), #call)

static bool load_kernel(Device *device) {
    nvrtcProgram program = NULL;
    size_t bytes = 0;
    char *ptx = NULL;
    bool is_loaded = CHECK(nvrtcCreateProgram(&program, kernel_text, "clip.cu", 0, NULL, NULL)) &&
                     CHECK(nvrtcCompileProgram(program, 0, NULL)) &&
                     CHECK(nvrtcGetPTXSize(program, &bytes)) && CHECK(!(ptx = malloc(bytes))) &&
                     CHECK(nvrtcGetPTX(program, ptx)) &&
                     CHECK(cuModuleLoadData(&device->module, ptx)) &&
                     CHECK(cuModuleGetFunction(&device->clip, device->module, "clip"));
    free(ptx);
    if (program) nvrtcDestroyProgram(&program);
    return is_loaded;
}

// The libraries use the primary context, so the application's memory is theirs to read.
Device *device_open(int count) {
    Device *device = calloc(1, sizeof *device);
    if (CHECK(!device) && CHECK(cuInit(0)) && CHECK(cuDeviceGet(&device->ordinal, 0)) &&
        CHECK(cuDevicePrimaryCtxRetain(&device->context, device->ordinal)) &&
        CHECK(cuCtxSetCurrent(device->context)) &&
        CHECK(cuStreamCreate(&device->stream, CU_STREAM_NON_BLOCKING)) &&
        CHECK(cuMemAlloc(&device->buffer, (size_t)count * sizeof(float))) && load_kernel(device))
        return device;
    device_close(device);
    return NULL;
}

void device_close(Device *device) {
    if (!device) return;
    if (device->stream) cuStreamSynchronize(device->stream);
    if (device->module) cuModuleUnload(device->module);
    if (device->buffer) cuMemFree(device->buffer);
    if (device->stream) cuStreamDestroy(device->stream);
    if (device->context) cuDevicePrimaryCtxRelease(device->ordinal);
    free(device);
}

void device_share(const Device *device, struct waves_context_config *waves,
                  struct meters_context_config *meters) {
    waves_context_config_set_stream(waves, device->stream);
    meters_context_config_set_stream(meters, device->stream);
}

Memory device_buffer(const Device *device) { return device->buffer; }

bool device_clip(Device *device, Memory samples, int count, float limit) {
    void *arguments[] = {&device->buffer, &samples, &count, &limit};
    unsigned blocks = (unsigned)(count + BLOCK_SIZE - 1) / BLOCK_SIZE;
    return CHECK(cuLaunchKernel(device->clip, blocks, 1, 1, BLOCK_SIZE, 1, 1, 0, device->stream,
                                arguments, NULL));
}
