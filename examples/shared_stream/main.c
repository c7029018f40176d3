// Two libraries and a hand-written kernel on one queue. `waves` makes a signal, the kernel clips it
// into the application's buffer, and `meters` compares the two. Nothing is copied, and nothing
// waits until the first number is read.
#include <stdio.h>
#include <stdlib.h>

#include "device.h"

enum { SAMPLES = 4096, PERIODS = 3 };
static const float amplitude = 2, limit = 1;

static bool measure(struct meters_context *meters, Memory clean_memory, Memory clipped_memory) {
    struct meters_f32_1d *clean = meters_new_raw_f32_1d(meters, clean_memory, SAMPLES),
                         *clipped = meters_new_raw_f32_1d(meters, clipped_memory, SAMPLES);
    float before = 0, after = 0, distortion = 0;
    bool succeeded = clean && clipped && !meters_entry_peak(meters, &before, clean) &&
                     !meters_entry_peak(meters, &after, clipped) &&
                     !meters_entry_distortion(meters, &distortion, clean, clipped);
    if (succeeded)
        printf("peak %.3f, clipped to %.3f; distortion %.3f\n", before, after, distortion);
    meters_free_f32_1d(meters, clean); // The memory stays its owner's.
    meters_free_f32_1d(meters, clipped);
    return succeeded;
}

static bool run(Device *device, struct waves_context *waves, struct meters_context *meters) {
    struct waves_f32_1d *signal = NULL;
    if (waves_entry_sine(waves, &signal, SAMPLES, PERIODS, amplitude) != WAVES_SUCCESS)
        return false;
    Memory samples = waves_values_raw_f32_1d(waves, signal); // Valid until `signal` is freed.
    bool succeeded = samples && device_clip(device, samples, SAMPLES, limit) &&
                     measure(meters, samples, device_buffer(device));
    waves_free_f32_1d(waves, signal);
    return succeeded;
}

// Prints and frees the message, and says whether there was none.
static bool is_clear(char *message) {
    if (!message) return true;
    fprintf(stderr, "%s\n", message);
    free(message);
    return false;
}

static bool both_are_clear(struct waves_context *waves, struct meters_context *meters) {
    return is_clear(waves_context_get_error(waves)) && is_clear(meters_context_get_error(meters));
}

int main(void) {
    Device *device = device_open(SAMPLES);
    if (!device) return 1;
    struct waves_context_config *waves_config = waves_context_config_new();
    struct meters_context_config *meters_config = meters_context_config_new();
    device_share(device, waves_config, meters_config);
    struct waves_context *waves = waves_context_new(waves_config);
    struct meters_context *meters = meters_context_new(meters_config);

    bool succeeded = both_are_clear(waves, meters) && run(device, waves, meters);
    succeeded &= both_are_clear(waves, meters);

    meters_context_free(meters);
    waves_context_free(waves);
    meters_context_config_free(meters_config);
    waves_context_config_free(waves_config);
    device_close(device);
    return !succeeded;
}
