// device_c.c: see device.h. The queue is the calling thread, and the kernel is a loop.
#include <math.h>
#include <stdlib.h>

#include "device.h"

struct Device {
    int count;
    float buffer[];
};

Device *device_open(int count) {
    Device *device = malloc(sizeof *device + (size_t)count * sizeof(float));
    if (!device) fputs("out of memory\n", stderr);
    if (device) device->count = count;
    return device;
}

void device_close(Device *device) { free(device); }

void device_share(const Device *device, struct waves_context_config *waves,
                  struct meters_context_config *meters) {
    (void)device, (void)waves, (void)meters;
}

Memory device_buffer(const Device *device) { return (Memory)device->buffer; }

bool device_clip(Device *device, Memory samples, int count, float limit) {
    const float *from = samples;
    for (int i = 0; i < count && i < device->count; i++)
        device->buffer[i] = fminf(fmaxf(from[i], -limit), limit);
    return true;
}
