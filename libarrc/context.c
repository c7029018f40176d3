// context.c: a context is the runtime's context for an empty program; its modules are siblings of
// it.
#include <stdlib.h>
#include <string.h>

#include "driver/devices.h"
#include "libarrc/objects.h"
#include "runtime/large_stack.h"

enum { MOST_QUARANTINED_BYTES = 256 << 20 };

const char *arrc_version(void) { return ARRC_VERSION; }

Backend context_backend(const ArrcContext *context) {
    return context->device.backend == ARRC_CUDA     ? BACKEND_CUDA
           : context->device.backend == ARRC_OPENCL ? BACKEND_OPENCL
                                                    : BACKEND_C;
}

typedef struct {
    ArrcContext *context;
    const char *device;
    const ArrcError *error;
} Opening;

static void choose_backend(Compilation *c, void *data) {
    static const ArrcBackend backends[] = {
        [BACKEND_C] = ARRC_C, [BACKEND_OPENCL] = ARRC_OPENCL, [BACKEND_CUDA] = ARRC_CUDA};
    Opening *opening = data;
    Backend backend;
    const char *name, *why = devices_find_best(c->arena, opening->device, NULL, &backend, &name);
    if (why) opening->error = error_new(ARRC_SYSTEM_ERROR, "%s", why);
    opening->context->device.backend = backends[backend];
}

static const ArrcError *open_runtime(ArrcContext *context, const char *device) {
    static const ArrBackend backends[] = {[ARRC_C] = ARR_BACKEND_C,
                                          [ARRC_OPENCL] = ARR_BACKEND_OPENCL,
                                          [ARRC_CUDA] = ARR_BACKEND_CUDA};
    context->empty_program.backend = backends[context->device.backend];
    ArrConfig *config = arr_config_new(&context->empty_program);
    ArrStatus status = !config  ? ARR_OUT_OF_MEMORY
                       : device ? arr_config_set_device(config, device)
                                : ARR_OK;
    if (status == ARR_OK) status = arr_context_new(config, &context->runtime);
    arr_config_free(config);
    if (status != ARR_OK) return error_of_status(context->runtime, status);
    ArrDevice *opened = context->runtime->device;
    if (opened) {
        opened->reloads_often = true;
        // Callers put work of their own on the queue, and so do producers of DLPack.
        context->runtime->queue_is_known = true;
    }
    context->device.name = opened ? opened->info.name : "one CPU core";
    context->device.ordinal = opened ? opened->info.ordinal : 0;
    context->device.queue = arr_queue(context->runtime);
    return NULL;
}

// Drivers take more stack to start than some callers have.
static int open_context(void *data) {
    Opening *opening = data;
    if (opening->context->device.backend == ARRC_BEST) {
        Compilation *c = compilation_new();
        if (!c || compilation_run(c, choose_backend, opening) != UNWIND_NONE)
            opening->error = error_of_memory();
        compilation_free(c);
    }
    if (!opening->error) opening->error = open_runtime(opening->context, opening->device);
    return 0;
}

const ArrcError *arrc_context_new(ArrcBackend backend, const char *device, ArrcContext **made) {
    *made = NULL;
    if ((unsigned)backend > ARRC_CUDA)
        return error_new(ARRC_VALUE_ERROR, "%d is not a backend", (int)backend);
    ArrcContext *context = calloc(1, sizeof *context);
    if (!context) return error_of_memory();
    atomic_init(&context->references, 1);
    context->device.backend = backend;
    context->generator.context = context;
    Opening opening = {context, device, NULL};
    if (!arr_on_large_stack(open_context, &opening)) opening.error = error_of_memory();
    if (opening.error)
        arrc_context_free(context);
    else
        *made = context;
    return opening.error;
}

void context_retain(ArrcContext *context) { atomic_fetch_add(&context->references, 1); }

// A failure here is the device's, which will report it again to the next call that waits.
static void end_quarantine(ArrcContext *context) {
    ArrContext *runtime = context->runtime;
    if (context->quarantined_count > 0 && arr_enter(runtime) == ARR_OK)
        arr_leave(runtime, runtime->device->ops->wait_for_all(runtime->device));
    for (size_t i = 0; i < context->quarantined_count; i++)
        arr_release(runtime, &context->quarantined[i]);
    context->quarantined_count = 0;
    context->quarantined_bytes = 0;
}

void context_quarantine(ArrcContext *context, ArrBlock **block) {
    context->quarantined_bytes += (*block)->bytes;
    context->quarantined[context->quarantined_count++] = *block;
    *block = NULL;
    if (context->quarantined_count == COUNT_OF(context->quarantined) ||
        context->quarantined_bytes > MOST_QUARANTINED_BYTES)
        end_quarantine(context);
}

void arrc_context_free(ArrcContext *context) {
    if (!context || atomic_fetch_sub(&context->references, 1) > 1) return;
    end_quarantine(context);
    if (context->runtime) arr_release(context->runtime, &context->generator.second_blocks);
    for (size_t kind = 0; kind < DISTRIBUTION_KINDS; kind++)
        for (size_t width = 0; width < COUNT_OF(context->random_modules[kind]); width++)
            module_destroy(context->random_modules[kind][width]);
    arr_context_free(context->runtime);
    free(context);
}

const ArrcDevice *arrc_context_device(const ArrcContext *context) { return &context->device; }

const ArrcError *runtime_enter(ArrContext *runtime) {
    arr_lock(runtime);
    const ArrcError *error = error_of_status(runtime, arr_enter(runtime));
    if (error) arr_unlock(runtime);
    return error;
}

const ArrcError *runtime_leave(ArrContext *runtime, const ArrcError *error) {
    ArrStatus status = arr_leave(runtime, ARR_OK);
    if (!error) error = error_of_status(runtime, status);
    arr_unlock(runtime);
    return error;
}

const ArrcError *arrc_context_wait(ArrcContext *context) {
    ArrContext *runtime = context->runtime;
    const ArrcError *error = runtime_enter(runtime);
    return error ? error : runtime_leave(runtime, error_of_status(runtime, arr_sync(runtime)));
}

static const ArrcError *order(ArrcContext *context, ArrStatus (*how)(ArrContext *, void *),
                              void *stream) {
    if (context->device.backend != ARRC_CUDA)
        return error_new(ARRC_VALUE_ERROR, "only a CUDA context has streams");
    ArrContext *runtime = context->runtime;
    const ArrcError *error = runtime_enter(runtime);
    return error ? error : runtime_leave(runtime, error_of_status(runtime, how(runtime, stream)));
}

const ArrcError *arrc_context_run_after(ArrcContext *context, void *stream) {
    return order(context, arr_order_after, stream);
}

const ArrcError *arrc_context_run_before(ArrcContext *context, void *stream) {
    return order(context, arr_order_before, stream);
}
