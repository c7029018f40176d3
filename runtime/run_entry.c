// run_entry.c: an ordinary executable's work: arguments in, timed calls, results out.
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/cause.h"
#include "runtime/context.h"
#include "runtime/executable.h"
#include "runtime/leaves.h"
#include "runtime/reader.h"

enum { STRAY_INPUT_MILLISECONDS = 50 };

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

static ArrStatus read_inputs(Run *run, FILE *in) {
    const ArrEntry *entry = run->entry;
    // Without parameters, stray input is an error, but a terminal or an idle pipe is not waited
    // for.
    struct pollfd input = {.fd = fileno(in), .events = POLLIN};
    if (entry->param_count == 0 &&
        (isatty(input.fd) || poll(&input, 1, STRAY_INPUT_MILLISECONDS) < 1 ||
         (input.revents & POLLNVAL)))
        return ARR_OK;
    ArrReader reader = {.in = in};
    ArrStatus status = ARR_OK;
    for (int i = 0; i < entry->param_count && status == ARR_OK; i++) {
        const ArrPort *port = &entry->params[i];
        if (!arr_read_value(&reader, port->leaves, &run->inputs[i]))
            status =
                arr_error(run->ctx, ARR_SYSTEM_ERROR, "cannot read argument %d of %s (%s%s%s): %s",
                          i + 1, entry->name, port->name ? port->name : "", port->name ? ": " : "",
                          port->type_name, arr_buffer_string(&reader.error));
    }
    if (status == ARR_OK && !arr_reader_finish(&reader))
        status = arr_error(run->ctx, ARR_SYSTEM_ERROR, "%s takes %d argument%s: %s", entry->name,
                           entry->param_count, entry->param_count == 1 ? "" : "s",
                           arr_buffer_string(&reader.error));
    arr_reader_free(&reader);
    return status;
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
    for (int i = 0; i < count; i++) {
        if (run->options->binary_output) {
            arr_value_write_binary(out, &run->outputs[i]);
        } else {
            arr_value_print(out, &run->outputs[i]);
            fputc('\n', out);
        }
    }
    if (fflush(out) == 0 && !ferror(out)) return ARR_OK;
    return arr_error(run->ctx, ARR_SYSTEM_ERROR, "cannot write the results: %s", ARR_CAUSE(errno));
}

ArrStatus arr_run_entry(ArrContext *ctx, const ArrRunOptions *options, FILE *in, FILE *out) {
    const ArrEntry *entry = options->entry;
    size_t value_count = (size_t)entry->param_count + (size_t)entry->result_count;
    ArrValue *values = calloc(value_count + 1, sizeof *values);
    if (!values) return arr_complain_of_memory(&ctx->error);
    Run run = {ctx, options, entry, .inputs = values, .outputs = values + entry->param_count};
    ArrStatus status = check_ports(&run);
    if (status == ARR_OK) status = read_inputs(&run, in);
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
