// device_opencl.c: see device.h. It takes the first device of the first platform.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdlib.h>

#include "device.h"

static const char kernel_text[] =
    "kernel void clip(global float *to, global const float *from, float limit) {\n"
    "    to[get_global_id(0)] = clamp(from[get_global_id(0)], -limit, limit);\n"
    "}\n";

struct Device {
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_kernel clip;
    cl_mem buffer;
};

static cl_int start(Device *device, int count) {
    cl_platform_id platform;
    cl_device_id id;
    const char *text = kernel_text;
    cl_int error = clGetPlatformIDs(1, &platform, NULL);
    if (!error) error = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL);
    if (!error) device->context = clCreateContext(NULL, 1, &id, NULL, NULL, &error);
    if (!error) device->queue = clCreateCommandQueue(device->context, id, 0, &error);
    if (!error)
        device->program = clCreateProgramWithSource(device->context, 1, &text, NULL, &error);
    if (!error) error = clBuildProgram(device->program, 1, &id, "", NULL, NULL);
    if (!error) device->clip = clCreateKernel(device->program, "clip", &error);
    if (!error)
        device->buffer = clCreateBuffer(device->context, CL_MEM_READ_WRITE,
                                        (size_t)count * sizeof(float), NULL, &error);
    return error;
}

Device *device_open(int count) {
    Device *device = calloc(1, sizeof *device);
    cl_int error = device ? start(device, count) : CL_OUT_OF_HOST_MEMORY;
    if (!error) return device;
    fprintf(stderr, "OpenCL does not start: error %d\n", error);
    device_close(device);
    return NULL;
}

void device_close(Device *device) {
    if (!device) return;
    if (device->buffer) clReleaseMemObject(device->buffer);
    if (device->clip) clReleaseKernel(device->clip);
    if (device->program) clReleaseProgram(device->program);
    if (device->queue) clReleaseCommandQueue(device->queue);
    if (device->context) clReleaseContext(device->context);
    free(device);
}

void device_share(const Device *device, struct waves_context_config *waves,
                  struct meters_context_config *meters) {
    waves_context_config_set_command_queue(waves, device->queue);
    meters_context_config_set_command_queue(meters, device->queue);
}

Memory device_buffer(const Device *device) { return device->buffer; }

bool device_clip(Device *device, Memory samples, int count, float limit) {
    size_t threads = (size_t)count;
    cl_int error = clSetKernelArg(device->clip, 0, sizeof(void *), &device->buffer);
    if (!error) error = clSetKernelArg(device->clip, 1, sizeof(void *), &samples);
    if (!error) error = clSetKernelArg(device->clip, 2, sizeof limit, &limit);
    if (!error)
        error = clEnqueueNDRangeKernel(device->queue, device->clip, 1, NULL, &threads, NULL, 0,
                                       NULL, NULL);
    if (error) fprintf(stderr, "the kernel does not launch: error %d\n", error);
    return !error;
}
