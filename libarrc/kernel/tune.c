// tune.c: finds a hand-written kernel's fastest block size. Each candidate races the best so far in
// pairs of runs, and wins only if it is faster beyond the noise.
#include <stdlib.h>
#include <string.h>

#include "driver/statistics.h"
#include "libarrc/kernel/kernel.h"
#include "runtime/executable/executable.h"

enum { SMALLEST_BLOCK = 32, LARGEST_BLOCK = 1024, ROW_OF_THREADS = 32, MOST_PAIRS = 15 };

typedef struct {
    KernelCall call;
    ArrBlock **copies; // For each argument that the kernel writes.
} Tuner;

// Every run starts from the caller's data, in case that decides what the kernel does.
static ArrStatus refresh_copies(Tuner *t) {
    ArrContext *runtime = t->call.module->runtime;
    ArrStatus status = ARR_OK;
    for (size_t i = 0; i < t->call.entry->param_count && status == ARR_OK; i++) {
        if (!t->call.entry->params[i].is_overwritten) continue;
        arr_assign(runtime, &t->copies[i], t->call.values[i].array->block);
        status = block_replace_by_copy(runtime, &t->copies[i]);
    }
    return status == ARR_OK ? arr_sync(runtime) : status;
}

static ArrStatus time_run(Tuner *t, const ArrLaunch *shape, double *microseconds) {
    ArrStatus status = refresh_copies(t);
    int64_t start = arr_clock();
    if (status == ARR_OK) status = kernel_call_launch(&t->call, shape, t->copies);
    if (status == ARR_OK) status = arr_sync(t->call.module->runtime);
    *microseconds = (double)(arr_clock() - start + 1);
    return status;
}

static ArrStatus race(Tuner *t, const ArrLaunch *candidate, ArrLaunch *best) {
    double ratios[MOST_PAIRS];
    RaceResult result = RACE_OPEN;
    for (size_t pairs = 0; pairs < MOST_PAIRS && result == RACE_OPEN;) {
        double ours, theirs;
        ArrStatus status = time_run(t, candidate, &ours);
        if (status == ARR_OK) status = time_run(t, best, &theirs);
        if (status != ARR_OK) return status;
        ratios[pairs++] = ours / theirs;
        result = race_result(estimate_of(ratios, pairs));
    }
    if (result == RACE_FASTER) *best = *candidate;
    return ARR_OK;
}

static bool shape_candidate(const Tuner *t, ArrcLaunch wanted, int64_t threads, ArrLaunch *shape) {
    const KernelCall *call = &t->call;
    wanted.block[0] = call->info->has_rows_of_threads ? ROW_OF_THREADS : threads;
    wanted.block[1] = threads / wanted.block[0];
    const ArrcError *error = kernel_call_shape(call, &wanted, shape);
    arrc_error_free(error);
    bool fits_exactly =
        call->extent[0] % wanted.block[0] == 0 && call->extent[1] % wanted.block[1] == 0;
    return !error && (call->info->knows_length || wanted.grid[0] || fits_exactly);
}

// A device may compile a kernel again for each block size, so the first run is not timed. It may
// also refuse a large block for want of registers, which only rules that size out.
static ArrStatus search(Tuner *t, const ArrcLaunch *wanted, ArrLaunch *best) {
    ArrContext *runtime = t->call.module->runtime;
    double unused;
    ArrStatus status = time_run(t, best, &unused);
    for (int64_t threads = SMALLEST_BLOCK; threads <= LARGEST_BLOCK && !status; threads *= 2) {
        ArrLaunch candidate;
        if (!shape_candidate(t, *wanted, threads, &candidate) ||
            memcmp(candidate.block, best->block, sizeof best->block) == 0)
            continue;
        if ((status = refresh_copies(t)) != ARR_OK) break;
        if (kernel_call_launch(&t->call, &candidate, t->copies) == ARR_OK)
            status = race(t, &candidate, best);
        else
            free(arr_take_error(runtime));
    }
    return status;
}

const ArrcError *arrc_tune(ArrcModule *module, const char *name, const ArrcValue *arguments,
                           size_t count, ArrcLaunch *launch) {
    Tuner t;
    const ArrcError *error = kernel_call_begin(&t.call, module, name, arguments, count);
    if (error) return error;
    ArrcLaunch wanted = *launch;
    memset(wanted.block, 0, sizeof wanted.block);
    ArrLaunch best;
    t.copies = calloc(t.call.entry->param_count + 1, sizeof *t.copies);
    if (!t.copies) return kernel_call_end(&t.call, error_of_memory());
    error = kernel_call_shape(&t.call, &wanted, &best);
    if (!error && !t.call.info->required_block[0])
        error = error_of_status(module->runtime, search(&t, &wanted, &best));
    if (!error) memcpy(launch->block, best.block, sizeof launch->block);
    for (size_t i = 0; i < t.call.entry->param_count; i++)
        arr_release(module->runtime, &t.copies[i]);
    free(t.copies);
    return kernel_call_end(&t.call, error);
}
