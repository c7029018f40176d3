// run_entry.c: an ordinary executable's work: arguments in, timed calls, results out.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/context.h"
#include "runtime/executable/executable.h"
#include "runtime/executable/leaves.h"

// Ports that are read or printed are not opaque, so each is one value and one leaf.
typedef struct {
    ArrContext *ctx;
    const ArrRunOptions *options;
    const ArrEntry *entry;
    ArrValue *inputs, *outputs;
    ArrLeaves params, results;
} Run;

const ArrEntry *arr_find_entry(const ArrProgram *program, const char *name, ArrBuffer *error) {
    for (int i = 0; i < program->entry_count; i++)
        if (strcmp(program->entries[i].name, name) == 0) return &program->entries[i];
    arr_complain(error, ARR_SYSTEM_ERROR, "there is no entry point \"%s\"; the program has%s", name,
                 program->entry_count == 0 ? " none" : "");
    for (int i = 0; i < program->entry_count; i++)
        arr_buffer_format(error, "%s %s", i > 0 ? "," : "", program->entries[i].name);
    return NULL;
}

static ArrStatus check_ports(const Run *run) {
    const ArrEntry *entry = run->entry;
    for (int i = 0; i < entry->param_count; i++)
        if (entry->params[i].opaque)
            return arr_error(run->ctx, ARR_SYSTEM_ERROR,
                             "argument %d of %s has the opaque type %s, which cannot be read; "
                             "compile with --server or --library",
                             i + 1, entry->name, entry->params[i].type_name);
    for (int i = 0; i < entry->result_count && !run->options->no_output; i++)
        if (entry->results[i].opaque)
            return arr_error(run->ctx, ARR_SYSTEM_ERROR,
                             "a result of %s has the opaque type %s, which cannot be printed; use "
                             "-n, or compile with --server or --library",
                             entry->name, entry->results[i].type_name);
    return ARR_OK;
}

// A later run needs only the arguments that the one before consumed.
static ArrStatus send_arguments(Run *run, bool is_first, bool is_last) {
    ArrStatus status = ARR_OK;
    for (int i = 0; i < run->entry->param_count && status == ARR_OK; i++) {
        bool is_consumed = run->entry->params[i].unique;
        if (is_first || is_consumed)
            status = arr_value_to_leaf(run->ctx, &run->inputs[i], &run->params.at[i]);
        if (is_last || !is_consumed) arr_value_free(&run->inputs[i]);
    }
    return status;
}

static ArrStatus call_once(Run *run, FILE *times) {
    ArrStatus status = times ? arr_sync(run->ctx) : ARR_OK;
    int64_t start = arr_clock();
    if (status == ARR_OK) status = arr_call(run->ctx, run->entry, run->results.at, run->params.at);
    if (status == ARR_OK && times) status = arr_sync(run->ctx);
    if (status == ARR_OK && times) fprintf(times, "%" PRId64 "\n", arr_clock() - start);
    return status;
}

static ArrStatus call_repeatedly(Run *run) {
    int64_t runs = run->options->runs;
    ArrStatus status = ARR_OK;
    for (int64_t round = 0; round <= runs && status == ARR_OK; round++) {
        bool is_warm_up = round == 0 && runs > 0;
        for (int i = 0; i < run->results.count; i++)
            arr_release(run->ctx, &run->results.at[i].block);
        arr_pause_profiling(run->ctx, true);
        status = send_arguments(run, round == 0, round == runs);
        arr_pause_profiling(run->ctx, is_warm_up);
        if (status == ARR_OK) status = call_once(run, is_warm_up ? NULL : run->options->times);
    }
    arr_pause_profiling(run->ctx, true);
    return status;
}

// All of them are fetched first, so that a failed run prints none.
static ArrStatus print_results(Run *run, FILE *out) {
    int count = run->options->no_output ? 0 : run->entry->result_count;
    ArrStatus status = ARR_OK;
    for (int i = 0; i < count && status == ARR_OK; i++)
        status = arr_value_from_leaf(run->ctx, run->results.types[i], &run->results.at[i], 0,
                                     &run->outputs[i]);
    if (status == ARR_OK) status = arr_sync(run->ctx);
    if (status != ARR_OK) return status;
    if (run->options->no_output) return ARR_OK;
    bool is_written =
        arr_write_results(&run->options->output, out, run->outputs, count, &run->ctx->error);
    return is_written ? ARR_OK : ARR_SYSTEM_ERROR;
}

ArrStatus arr_run_entry(ArrContext *ctx, const ArrRunOptions *options, FILE *in, FILE *out) {
    const ArrEntry *entry = options->entry;
    size_t value_count = (size_t)entry->param_count + (size_t)entry->result_count;
    ArrValue *values = calloc(value_count + 1, sizeof *values);
    if (!values) return arr_complain_of_memory(&ctx->error);
    Run run = {ctx, options, entry, .inputs = values, .outputs = values + entry->param_count};
    ArrStatus status = check_ports(&run);
    if (status == ARR_OK && !(arr_check_output(entry, &options->output, &ctx->error) &&
                              arr_read_arguments(entry, &options->input, in, values, &ctx->error)))
        status = ARR_SYSTEM_ERROR;
    if (status == ARR_OK)
        status = arr_leaves_new(ctx, entry->params, entry->param_count, &run.params);
    if (status == ARR_OK)
        status = arr_leaves_new(ctx, entry->results, entry->result_count, &run.results);
    if (status == ARR_OK) status = call_repeatedly(&run);
    if (status == ARR_OK) status = print_results(&run, out);
    arr_leaves_free(ctx, &run.params);
    arr_leaves_free(ctx, &run.results);
    for (size_t i = 0; i < value_count; i++) arr_value_free(&values[i]);
    free(values);
    return status;
}
