// command_devices.c: arrc devices, which lists what each backend can run on, or why it cannot.
#include <inttypes.h>

#include "driver/command/compile.h"
#include "driver/devices.h"

static void print_devices(Arena *arena, const char *title, Backend backend, bool simulated) {
    printf("%s\n", title);
    ArrDeviceList list;
    const char *why = devices_list(arena, backend, simulated, &list);
    if (why) printf("  none: %s\n", why);
    for (int i = 0; !why && i < list.len; i++) {
        const ArrDeviceInfo *info = &list.at[i];
        printf("  %s %s (%s)\n", simulated ? "sim" : arena_format(arena, "#%-2d", i), info->name,
               info->platform);
        printf("      %s, %" PRId64 " compute units, %" PRId64 " MiB; a block has up to %" PRId64
               " threads and %" PRId64 " KiB shared\n",
               info->is_checker ? "simulated"
               : info->is_cpu   ? "CPU"
                                : "GPU",
               info->compute_units, info->memory_bytes >> 20, info->max_threads,
               info->shared_bytes >> 10);
    }
}

ExitStatus command_devices(Command *command) {
    const ArrFlag *const flags[] = {help_flags, NULL};
    int argument = arr_next_argument(&command->args, flags);
    if (argument == FLAG_HELP)
        return command_help(command, "", "Lists the devices that -d can choose.", flags);
    if (argument != ARR_ARGUMENTS_END) return command_bad_argument(command, argument);

    print_devices(command->arena, "cuda", BACKEND_CUDA, false);
    print_devices(command->arena, "cuda, simulated", BACKEND_CUDA, true);
    print_devices(command->arena, "opencl", BACKEND_OPENCL, false);
    printf("c\n  one CPU core\n");
    Backend backend;
    const char *name;
    if (!devices_find_best(command->arena, NULL, NULL, &backend, &name))
        printf("\narrc run uses %s on %s\n", backend_names[backend], name);
    return command_finish_output();
}
