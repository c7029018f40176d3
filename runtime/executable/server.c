// server.c: Futhark's server protocol: a command on each line, answered by its output and then
// "%%% OK", with "%%% FAILURE" and a message in between if it failed. A command that fails adds no
// variable.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/cause.h"
#include "runtime/context.h"
#include "runtime/executable/executable.h"
#include "runtime/executable/live_sizes.h"
#include "runtime/executable/server.h"
#include "runtime/file.h"
#include "runtime/formats/literal.h"
#include "runtime/formats/reader.h"

static const ArrEntry *entry_named(ArrServer *s, const char *name) {
    return arr_find_entry(s->ctx->program, name, &s->ctx->error);
}

// What is to be consumed gets blocks of its own now, so that copying them is not timed.
static bool gather_arguments(ArrServer *s, const ArrEntry *entry, char **names) {
    for (int i = 0; i < entry->param_count; i++) {
        ArrHandle *value = arr_server_read_as(s, names[i], entry->params[i].type);
        if (!value || (entry->params[i].unique && arr_handle_own(s->ctx, value) != ARR_OK))
            return false;
        s->parts[i] = (void *)arr_handle_as_part(value);
    }
    return true;
}

static bool timed_call(ArrServer *s, const ArrEntry *entry, char **arguments, ArrHandle **result) {
    if (!gather_arguments(s, entry, arguments) ||
        arr_handle_new(s->ctx, entry->result, result) != ARR_OK || arr_sync(s->ctx) != ARR_OK)
        return false;
    int64_t start = arr_clock();
    ArrStatus status = arr_handle_call(s->ctx, entry, (const void *const *)s->parts, *result);
    if (status == ARR_OK) status = arr_sync(s->ctx);
    if (status == ARR_OK) fprintf(s->out, "runtime: %" PRId64 "\n", arr_clock() - start);
    if (status == ARR_PROGRAM_ERROR) fputs(ARR_PROGRAM_FAILED_LINE "\n", s->out);
    return status == ARR_OK;
}

// The results go to one variable or, as in Futhark before 0.26, to one each.
static bool command_call(ArrServer *s) {
    const ArrEntry *entry = entry_named(s, s->words[0]);
    if (!entry) return false;
    int name_count = s->word_count - 1 - entry->param_count;
    if (name_count != 1 && name_count != entry->result_count)
        return REFUSE(s, "%s needs a name for its result and %d arguments", entry->name,
                      entry->param_count);
    char **names = s->words + 1;
    for (int i = 0; i < name_count; i++) // Now, before the call consumes anything.
        if (!arr_variable_add(&s->variables, names[i])) return false;
    ArrHandle *result = NULL;
    bool done = timed_call(s, entry, names + name_count, &result);
    if (done && name_count == 1) {
        s->variables.first->value = result;
        return true;
    }
    ArrVariable *part = s->variables.first;
    for (int i = name_count - 1; done && i >= 0; i--, part = part->next)
        done = arr_handle_project(s->ctx, result, &result->type->fields[i], &part->value) == ARR_OK;
    arr_handle_free(s->ctx, result);
    return done;
}

static bool restore_variable(ArrServer *s, ArrReader *reader, const char *name,
                             const char *type_name) {
    const ArrType *type = arr_type_named(&s->variables, type_name);
    ArrVariable *variable = type ? arr_variable_add(&s->variables, name) : NULL;
    bool done = variable && arr_handle_new(s->ctx, type, &variable->value) == ARR_OK;
    for (int i = 0; done && i < type->leaf_count; i++) {
        ArrValue value;
        if (!arr_read_value(reader, &type->leaves[i], &value))
            return REFUSE(s, "cannot read a value of type %s from %s: %s", type->name, s->words[0],
                          arr_buffer_string(&reader->error));
        done = arr_value_to_leaf(s->ctx, &value, &variable->value->leaves[i]) == ARR_OK;
        arr_value_free(&value);
    }
    return done && arr_handle_validate(s->ctx, variable->value) == ARR_OK;
}

static bool command_restore(ArrServer *s) {
    if (s->word_count % 2 == 0) return REFUSE(s, "each variable needs a type");
    ArrReader reader = {.in = fopen(s->words[0], "rb")};
    if (!reader.in) return REFUSE(s, "cannot read %s: %s", s->words[0], ARR_CAUSE(errno));
    bool done = true;
    for (int i = 1; done && i < s->word_count; i += 2)
        done = restore_variable(s, &reader, s->words[i], s->words[i + 1]);
    if (done && !arr_reader_finish(&reader))
        done = REFUSE(s, "%s: %s", s->words[0], arr_buffer_string(&reader.error));
    fclose(reader.in);
    arr_reader_free(&reader);
    return done;
}

static bool store_value(ArrServer *s, FILE *file, const ArrHandle *whole) {
    bool done = whole != NULL;
    for (int i = 0; done && i < whole->type->leaf_count; i++) {
        ArrValue value;
        done = arr_value_from_leaf(s->ctx, whole->type->leaves[i], &whole->leaves[i], 0, &value) ==
               ARR_OK;
        if (done) arr_value_write_binary(file, &value);
        arr_value_free(&value);
    }
    return done;
}

static bool store_values(ArrServer *s, FILE *file) {
    bool fetched = true;
    for (int i = 1; fetched && i < s->word_count; i++)
        fetched = store_value(s, file, arr_variable_read(&s->variables, s->words[i]));
    return fetched;
}

// A client may hold an empty file open and read from that, where a rename would not reach it.
static bool command_store(ArrServer *s) {
    const char *path = s->words[0];
    struct stat existing;
    bool in_place =
        stat(path, &existing) == 0 && S_ISREG(existing.st_mode) && existing.st_size == 0;
    ArrNewFile file = {.path = path, .stream = in_place ? fopen(path, "wbe") : NULL};
    if (!file.stream && !arr_file_begin(&file, path, 0666))
        return REFUSE(s, "cannot write %s: %s", path, ARR_CAUSE(errno));
    bool fetched = store_values(s, file.stream);
    if (arr_file_end(&file, fetched)) return true;
    if (fetched) arr_error(s->ctx, ARR_SYSTEM_ERROR, "cannot write %s: %s", path, ARR_CAUSE(errno));
    if (in_place && truncate(path, 0) != 0)
        arr_buffer_put(&s->ctx->error, "; the file is incomplete");
    return false;
}

static bool command_free(ArrServer *s) {
    for (int i = 0; i < s->word_count; i++) {
        ArrVariable *variable = arr_variable_named(&s->variables, s->words[i]);
        if (!variable) return false;
        arr_variable_remove(&s->variables, variable);
    }
    return true;
}

static bool command_rename(ArrServer *s) {
    ArrVariable *variable = arr_variable_named(&s->variables, s->words[0]);
    return variable && arr_variable_rename(&s->variables, variable, s->words[1]);
}

static bool command_type(ArrServer *s) {
    const ArrVariable *variable = arr_variable_named(&s->variables, s->words[0]);
    if (variable) fprintf(s->out, "%s\n", variable->value->type->name);
    return variable != NULL;
}

static bool command_types(ArrServer *s) {
    const ArrType *type;
    for (int i = 0; (type = arr_type_at(s->ctx->program, i)); i++)
        fprintf(s->out, "%s\n", type->name);
    return true;
}

static bool command_entry_points(ArrServer *s) {
    for (int i = 0; i < s->ctx->program->entry_count; i++)
        fprintf(s->out, "%s\n", s->ctx->program->entries[i].name);
    return true;
}

static bool print_ports(ArrServer *s, const ArrPort *ports, int count) {
    for (int i = 0; i < count; i++)
        fprintf(s->out, "%s%s\n", ports[i].unique ? "*" : "", ports[i].type->name);
    return true;
}

static bool command_inputs(ArrServer *s) {
    const ArrEntry *entry = entry_named(s, s->words[0]);
    return entry && print_ports(s, entry->params, entry->param_count);
}

static bool command_outputs(ArrServer *s) {
    const ArrEntry *entry = entry_named(s, s->words[0]);
    return entry && print_ports(s, entry->results, entry->result_count);
}

static bool command_output(ArrServer *s) {
    const ArrEntry *entry = entry_named(s, s->words[0]);
    if (!entry) return false;
    bool unique = entry->result_count > 0;
    for (int i = 0; i < entry->result_count; i++) unique &= entry->results[i].unique;
    fprintf(s->out, "%s%s\n", unique ? "*" : "", entry->result->name);
    return true;
}

static bool command_attributes(ArrServer *s) {
    const ArrEntry *entry = entry_named(s, s->words[0]);
    for (int i = 0; entry && entry->attributes[i]; i++)
        fprintf(s->out, "%s\n", entry->attributes[i]);
    return entry != NULL;
}

static bool command_clear(ArrServer *s) { return arr_clear_caches(s->ctx) == ARR_OK; }

static bool command_pause_profiling(ArrServer *s) {
    arr_pause_profiling(s->ctx, true);
    return true;
}

static bool command_unpause_profiling(ArrServer *s) {
    arr_pause_profiling(s->ctx, false);
    return true;
}

static bool command_report(ArrServer *s) {
    char *report = arr_report(s->ctx);
    if (!report) return false;
    fprintf(s->out, "%s\n", report);
    free(report);
    return true;
}

static const ArrSize *size_named(ArrServer *s, const char *name) {
    int index = arr_size_index(s->ctx->program, name);
    if (index < 0) arr_error(s->ctx, ARR_SYSTEM_ERROR, "there is no size %s", name);
    return index < 0 ? NULL : &s->ctx->program->sizes[index];
}

static bool command_set_tuning_param(ArrServer *s) {
    const ArrSize *size = size_named(s, s->words[0]);
    if (!size) return false;
    int64_t value;
    if (!arr_parse_count(s->words[1], &value))
        return REFUSE(s, "%s is not a whole number from 0 up", s->words[1]);
    return arr_context_set_size(s->ctx, (int)(size - s->ctx->program->sizes), value) == ARR_OK;
}

static bool command_describe(ArrServer *s) {
    arr_live_describe(s->ctx, s->out);
    return true;
}

static bool command_prepare(ArrServer *s) { return arr_live_prepare(s->ctx, s->out) == ARR_OK; }
static bool command_observe(ArrServer *s) { return arr_live_observe(s->ctx, s->out) == ARR_OK; }
static bool command_wipe(ArrServer *s) { return arr_live_wipe(s->ctx) == ARR_OK; }

static bool command_digest(ArrServer *s) {
    uint64_t digest = 0;
    for (int i = 0; i < s->word_count; i++) {
        const ArrHandle *value = arr_variable_read(&s->variables, s->words[i]);
        if (!value) return false;
        for (int j = 0; j < value->type->leaf_count; j++)
            if (arr_live_digest(s->ctx, value->type->leaves[j], &value->leaves[j], &digest) !=
                ARR_OK)
                return false;
    }
    fprintf(s->out, "%016" PRIx64 "\n", digest);
    return true;
}

static bool command_tuning_params(ArrServer *s) {
    const ArrEntry *entry = entry_named(s, s->words[0]);
    for (int i = 0; entry && entry->sizes[i] >= 0; i++) {
        const ArrSize *size = &s->ctx->program->sizes[entry->sizes[i]];
        fprintf(s->out, "%s %s\n", size->name, arr_size_class_name(size->size_class));
    }
    return entry != NULL;
}

static bool command_tuning_param_class(ArrServer *s) {
    const ArrSize *size = size_named(s, s->words[0]);
    if (size) fprintf(s->out, "%s\n", arr_size_class_name(size->size_class));
    return size != NULL;
}

static const ArrServerCommand general_commands[] = {
    COMMAND(call, .words = 1, .takes_more = true, .adds_variables = true),
    COMMAND(restore, .words = 1, .takes_more = true, .adds_variables = true),
    COMMAND(store, .words = 1, .takes_more = true),
    COMMAND(free, .takes_more = true),
    COMMAND(rename, .words = 2),
    COMMAND(type, .words = 1),
    COMMAND(types, .words = 0),
    COMMAND(entry_points, .words = 0),
    COMMAND(inputs, .words = 1),
    COMMAND(outputs, .words = 1),
    COMMAND(output, .words = 1),
    COMMAND(attributes, .words = 1),
    COMMAND(clear, .words = 0),
    COMMAND(pause_profiling, .words = 0),
    COMMAND(unpause_profiling, .words = 0),
    COMMAND(report, .words = 0),
    COMMAND(set_tuning_param, .words = 2),
    COMMAND(describe, .words = 0),
    COMMAND(prepare, .words = 0),
    COMMAND(observe, .words = 0),
    COMMAND(wipe, .words = 0),
    COMMAND(digest, .takes_more = true),
    COMMAND(tuning_params, .words = 1),
    COMMAND(tuning_param_class, .words = 1),
    {0},
};

static bool run_command(ArrServer *s, const ArrServerCommand *command) {
    if (s->word_count < command->words || (s->word_count > command->words && !command->takes_more))
        return REFUSE(s, "%s takes %s%d words", command->name,
                      command->takes_more ? "at least " : "", command->words);
    if (arr_enter(s->ctx) != ARR_OK) return false;
    const ArrVariable *newest = s->variables.first;
    bool done = command->run(s);
    while (!done && command->adds_variables && s->variables.first != newest)
        arr_variable_remove(&s->variables, s->variables.first);
    return arr_leave(s->ctx, ARR_OK) == ARR_OK && done;
}

// Cuts the line up, and returns the number of words, or -1 if a quote is left open.
static int split_words(char *line, char **words) {
    static const char blanks[] = " \t\r\n";
    int count = 0;
    while (*(line += strspn(line, blanks))) {
        bool quoted = *line == '"';
        words[count++] = line += quoted;
        line += strcspn(line, quoted ? "\"" : blanks);
        if (quoted && !*line) return -1;
        if (*line) *line++ = '\0';
    }
    return count;
}

static bool run_words(ArrServer *s, char **words, int count) {
    if (count < 0) return REFUSE(s, "a quote is not closed");
    if (count == 0) return true;
    s->words = words + 1;
    s->word_count = count - 1;
    const ArrServerCommand *const tables[] = {general_commands, arr_server_value_commands};
    for (size_t i = 0; i < ARR_COUNT_OF(tables); i++)
        for (const ArrServerCommand *command = tables[i]; command->name; command++)
            if (strcmp(command->name, words[0]) == 0) return run_command(s, command);
    return REFUSE(s, "unknown command %s", words[0]);
}

static void answer_line(ArrServer *s, char *line) {
    char **words = calloc(strlen(line) + 1, sizeof *words);
    s->parts = calloc(strlen(line) + 1, sizeof *s->parts);
    if (!words || !s->parts) arr_complain_of_memory(&s->ctx->error);
    if (!words || !s->parts || !run_words(s, words, split_words(line, words)))
        fprintf(s->out, "%%%%%% FAILURE\n%s\n", arr_buffer_string(&s->ctx->error));
    arr_buffer_clear(&s->ctx->error);
    free(words);
    free(s->parts);
}

ArrStatus arr_serve(ArrContext *ctx, FILE *in, FILE *out) {
    ArrServer s = {.ctx = ctx, .out = out, .variables = {.ctx = ctx}};
    ArrStatus status = ARR_OK;
    char *line = NULL;
    size_t capacity = 0;
    while (status == ARR_OK) {
        if (fputs("%%% OK\n", out) == EOF || fflush(out) != 0)
            status = arr_error(ctx, ARR_SYSTEM_ERROR, "cannot answer: %s", ARR_CAUSE(errno));
        else if (getline(&line, &capacity, in) >= 0)
            answer_line(&s, line);
        else
            break;
    }
    free(line);
    while (s.variables.first) arr_variable_remove(&s.variables, s.variables.first);
    return status;
}
