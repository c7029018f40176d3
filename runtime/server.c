// server.c: Futhark's server protocol: a command on each line, answered by its output and then
// "%%% OK", with "%%% FAILURE" and a message in between if it failed. A command that fails adds no
// variable.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cause.h"
#include "runtime/context.h"
#include "runtime/executable.h"
#include "runtime/file.h"
#include "runtime/literal.h"
#include "runtime/live_sizes.h"
#include "runtime/reader.h"
#include "runtime/variables.h"

typedef struct {
    ArrContext *ctx;
    FILE *out;
    ArrVariables variables;
    char **words; // Those after the command's name.
    int word_count;
} Server;

#define REFUSE(s, ...) (arr_error((s)->ctx, ARR_SYSTEM_ERROR, __VA_ARGS__), false)

static const ArrEntry *entry_named(Server *s, const char *name) {
    return arr_find_entry(s->ctx->program, name, &s->ctx->error);
}

static ArrVariable *add_variable(Server *s, const char *name, const char *type_name) {
    const ArrVariableType *type = arr_type_named(&s->variables, type_name);
    return type ? arr_variable_add(&s->variables, name, type) : NULL;
}

// Makes a variable of each part, from the leaves of the whole.
static bool add_parts(Server *s, char **names, const ArrPort *parts, int count,
                      const ArrLeaves *whole, int first_leaf) {
    for (int i = 0; i < count; first_leaf += parts[i++].leaf_count) {
        ArrVariable *part = add_variable(s, names[i], parts[i].type_name);
        if (!part) return false;
        arr_leaves_share(s->ctx, &part->leaves, 0, whole, first_leaf, parts[i].leaf_count);
    }
    return true;
}

// The reverse: fills the leaves of the whole from a variable for each part.
static bool gather_parts(Server *s, char **names, const ArrPort *parts, int count,
                         ArrLeaves *whole) {
    for (int i = 0, first_leaf = 0; i < count; first_leaf += parts[i++].leaf_count) {
        const ArrVariable *part = arr_variable_to_read(&s->variables, names[i]);
        if (!part) return false;
        if (strcmp(part->type->name, parts[i].type_name) != 0 ||
            part->leaves.count != parts[i].leaf_count)
            return REFUSE(s, "expected a value of type %s, but %s has type %s", parts[i].type_name,
                          names[i], part->type->name);
        arr_leaves_share(s->ctx, whole, first_leaf, &part->leaves, 0, parts[i].leaf_count);
    }
    return true;
}

// A consumed variable gives its blocks up, and the call gets a copy of any that something else
// holds.
static bool consume_arguments(Server *s, const ArrEntry *entry, char **arguments,
                              ArrLeaves *params) {
    for (int i = 0, first = 0; i < entry->param_count; first += entry->params[i++].leaf_count) {
        if (!entry->params[i].unique) continue;
        ArrVariable *variable = arr_variable_named(&s->variables, arguments[i]);
        variable->consumed = true;
        for (int j = 0; j < variable->leaves.count; j++) {
            arr_release(s->ctx, &variable->leaves.at[j].block);
            if (arr_unshare(s->ctx, &params->at[first + j].block, 1) != ARR_OK) return false;
        }
    }
    return true;
}

static bool timed_call(Server *s, const ArrEntry *entry, char **arguments, ArrLeaves *results) {
    ArrLeaves params;
    bool done = arr_leaves_new(s->ctx, entry->params, entry->param_count, &params) == ARR_OK &&
                gather_parts(s, arguments, entry->params, entry->param_count, &params) &&
                consume_arguments(s, entry, arguments, &params) && arr_sync(s->ctx) == ARR_OK;
    int64_t start = arr_clock();
    ArrStatus status = done ? arr_call(s->ctx, entry, results->at, params.at) : ARR_SYSTEM_ERROR;
    if (status == ARR_OK) status = arr_sync(s->ctx);
    if (status == ARR_OK) fprintf(s->out, "runtime: %" PRId64 "\n", arr_clock() - start);
    if (status == ARR_PROGRAM_ERROR) fputs(ARR_PROGRAM_FAILED_LINE "\n", s->out);
    arr_leaves_free(s->ctx, &params);
    return status == ARR_OK;
}

// The results go to one variable or, as in Futhark before 0.26, to one each.
static bool command_call(Server *s) {
    const ArrEntry *entry = entry_named(s, s->words[0]);
    if (!entry) return false;
    int name_count = s->word_count - 1 - entry->param_count;
    if (name_count != 1 && name_count != entry->result_count)
        return REFUSE(s, "%s needs a name for its result and %d arguments", entry->name,
                      entry->param_count);
    char **names = s->words + 1;
    if (name_count == 1) {
        const ArrVariableType *type = arr_type_of_results(&s->variables, entry);
        for (int i = 0; i < entry->param_count; i++) // Before the result exists under such a name.
            if (!arr_variable_named(&s->variables, names[1 + i])) return false;
        ArrVariable *result = type ? arr_variable_add(&s->variables, names[0], type) : NULL;
        return result && timed_call(s, entry, names + 1, &result->leaves);
    }
    ArrLeaves results;
    bool done = arr_leaves_new(s->ctx, entry->results, entry->result_count, &results) == ARR_OK &&
                timed_call(s, entry, names + name_count, &results) &&
                add_parts(s, names, entry->results, name_count, &results, 0);
    arr_leaves_free(s->ctx, &results);
    return done;
}

static bool restore_variable(Server *s, ArrReader *reader, ArrVariable *variable) {
    bool done = variable != NULL;
    for (int i = 0; done && i < variable->leaves.count; i++) {
        ArrValue value;
        if (!arr_read_value(reader, &variable->leaves.types[i], &value))
            return REFUSE(s, "cannot read a value of type %s from %s: %s", variable->type->name,
                          s->words[0], arr_buffer_string(&reader->error));
        done = arr_value_to_leaf(s->ctx, &value, &variable->leaves.at[i]) == ARR_OK;
        arr_value_free(&value);
    }
    return done;
}

static bool command_restore(Server *s) {
    if (s->word_count % 2 == 0) return REFUSE(s, "each variable needs a type");
    ArrReader reader = {.in = fopen(s->words[0], "rb")};
    if (!reader.in) return REFUSE(s, "cannot read %s: %s", s->words[0], ARR_CAUSE(errno));
    bool done = true;
    for (int i = 1; done && i < s->word_count; i += 2)
        done = restore_variable(s, &reader, add_variable(s, s->words[i], s->words[i + 1]));
    if (done && !arr_reader_finish(&reader))
        done = REFUSE(s, "%s: %s", s->words[0], arr_buffer_string(&reader.error));
    fclose(reader.in);
    arr_reader_free(&reader);
    return done;
}

static bool store_variable(Server *s, FILE *file, const ArrVariable *variable) {
    bool done = variable != NULL;
    for (int i = 0; done && i < variable->leaves.count; i++) {
        ArrValue value;
        done = arr_value_from_leaf(s->ctx, variable->leaves.types[i], &variable->leaves.at[i], 0,
                                   &value) == ARR_OK;
        if (done) arr_value_write_binary(file, &value);
        arr_value_free(&value);
    }
    return done;
}

static bool command_store(Server *s) {
    ArrNewFile file;
    if (arr_file_begin(&file, s->words[0], 0666)) {
        bool fetched = true;
        for (int i = 1; fetched && i < s->word_count; i++)
            fetched =
                store_variable(s, file.stream, arr_variable_to_read(&s->variables, s->words[i]));
        if (arr_file_end(&file, fetched) || !fetched) return fetched;
    }
    return REFUSE(s, "cannot write %s: %s", s->words[0], ARR_CAUSE(errno));
}

static bool command_free(Server *s) {
    for (int i = 0; i < s->word_count; i++) {
        ArrVariable *variable = arr_variable_named(&s->variables, s->words[i]);
        if (!variable) return false;
        arr_variable_remove(&s->variables, variable);
    }
    return true;
}

static bool command_rename(Server *s) {
    ArrVariable *variable = arr_variable_named(&s->variables, s->words[0]);
    return variable && arr_variable_rename(&s->variables, variable, s->words[1]);
}

static bool command_type(Server *s) {
    const ArrVariable *variable = arr_variable_named(&s->variables, s->words[0]);
    if (variable) fprintf(s->out, "%s\n", variable->type->name);
    return variable != NULL;
}

static bool command_types(Server *s) {
    for (int i = 0; i < s->variables.type_count; i++)
        fprintf(s->out, "%s\n", s->variables.types[i].name);
    return true;
}

static bool command_entry_points(Server *s) {
    for (int i = 0; i < s->ctx->program->entry_count; i++)
        fprintf(s->out, "%s\n", s->ctx->program->entries[i].name);
    return true;
}

static bool print_ports(Server *s, const ArrPort *ports, int count) {
    for (int i = 0; i < count; i++)
        fprintf(s->out, "%s%s\n", ports[i].unique ? "*" : "", ports[i].type_name);
    return true;
}

static bool command_inputs(Server *s) {
    const ArrEntry *entry = entry_named(s, s->words[0]);
    return entry && print_ports(s, entry->params, entry->param_count);
}

static bool command_outputs(Server *s) {
    const ArrEntry *entry = entry_named(s, s->words[0]);
    return entry && print_ports(s, entry->results, entry->result_count);
}

static bool command_output(Server *s) {
    const ArrEntry *entry = entry_named(s, s->words[0]);
    const ArrVariableType *type = entry ? arr_type_of_results(&s->variables, entry) : NULL;
    if (!type) return false;
    bool unique = entry->result_count > 0;
    for (int i = 0; i < entry->result_count; i++) unique &= entry->results[i].unique;
    fprintf(s->out, "%s%s\n", unique ? "*" : "", type->name);
    return true;
}

static const char *kind_of(const ArrVariableType *type) {
    if (type->part_count != 1) return "record";
    if (type->parts->opaque) return "opaque";
    return type->parts->leaves->rank > 0 ? "array" : "primitive";
}

static bool has_kind(Server *s, const ArrVariableType *type, const char *kind) {
    return type && (strcmp(kind_of(type), kind) == 0 ||
                    REFUSE(s, "the kind of %s is %s, not %s", type->name, kind_of(type), kind));
}

static const ArrVariableType *type_of_kind(Server *s, const char *name, const char *kind) {
    const ArrVariableType *type = arr_type_named(&s->variables, name);
    return has_kind(s, type, kind) ? type : NULL;
}

static ArrVariable *variable_of_kind(Server *s, const char *name, const char *kind) {
    ArrVariable *variable = arr_variable_to_read(&s->variables, name);
    return variable && has_kind(s, variable->type, kind) ? variable : NULL;
}

static bool command_kind(Server *s) {
    const ArrVariableType *type = arr_type_named(&s->variables, s->words[0]);
    if (type) fprintf(s->out, "%s\n", kind_of(type));
    return type != NULL;
}

static bool command_rank(Server *s) {
    const ArrVariableType *type = type_of_kind(s, s->words[0], "array");
    if (type) fprintf(s->out, "%d\n", type->parts->leaves->rank);
    return type != NULL;
}

static bool command_elemtype(Server *s) {
    const ArrVariableType *type = type_of_kind(s, s->words[0], "array");
    if (type) fprintf(s->out, "%s\n", arr_prim_name(type->parts->leaves->prim));
    return type != NULL;
}

static bool command_shape(Server *s) {
    const ArrVariable *array = variable_of_kind(s, s->words[0], "array");
    for (int d = 0; array && d < array->leaves.types->rank; d++)
        fprintf(s->out, "%" PRId64 "\n", array->leaves.at->shape[d]);
    return array != NULL;
}

// The indices are the words from the third on.
static bool element_offset(Server *s, const ArrVariable *array, int64_t *offset) {
    ArrLeafType type = *array->leaves.types;
    if (s->word_count - 2 != type.rank)
        return REFUSE(s, "%s needs %d indices", array->name, type.rank);
    *offset = 0;
    for (int d = 0; d < type.rank; d++) {
        int64_t index, size = array->leaves.at->shape[d];
        if (!arr_parse_count(s->words[2 + d], &index) || index >= size)
            return REFUSE(s, "index %s is out of bounds for size %" PRId64, s->words[2 + d], size);
        *offset = *offset * size + index * (int64_t)arr_prim_bytes(type.prim);
    }
    return true;
}

static bool command_index(Server *s) {
    const ArrVariable *array = variable_of_kind(s, s->words[1], "array");
    int64_t offset;
    if (!array || !element_offset(s, array, &offset)) return false;
    ArrPrim prim = array->leaves.types->prim;
    ArrVariable *element = add_variable(s, s->words[0], arr_prim_name(prim));
    return element && arr_read(s->ctx, &element->leaves.at->scalar, array->leaves.at->block, offset,
                               (int64_t)arr_prim_bytes(prim)) == ARR_OK;
}

static bool command_set(Server *s) {
    const ArrVariable *array = variable_of_kind(s, s->words[0], "array");
    const ArrVariable *element = array ? variable_of_kind(s, s->words[1], "primitive") : NULL;
    int64_t offset;
    if (!element || !element_offset(s, array, &offset)) return false;
    ArrPrim prim = array->leaves.types->prim;
    if (element->leaves.types->prim != prim)
        return REFUSE(s, "%s does not have type %s", element->name, arr_prim_name(prim));
    return arr_unshare(s->ctx, &array->leaves.at->block, 1) == ARR_OK &&
           arr_write(s->ctx, array->leaves.at->block, offset, &element->leaves.at->scalar,
                     (int64_t)arr_prim_bytes(prim)) == ARR_OK;
}

static bool command_fields(Server *s) {
    const ArrVariableType *type = type_of_kind(s, s->words[0], "record");
    for (int i = 0; type && i < type->part_count; i++)
        fprintf(s->out, "%d %s\n", i, type->parts[i].type_name);
    return type != NULL;
}

static bool command_project(Server *s) {
    const ArrVariable *tuple = variable_of_kind(s, s->words[1], "record");
    if (!tuple) return false;
    int64_t field;
    if (!arr_parse_count(s->words[2], &field) || field >= tuple->type->part_count)
        return REFUSE(s, "%s has no field %s", tuple->type->name, s->words[2]);
    const ArrPort *parts = tuple->type->parts;
    return add_parts(s, s->words, parts + field, 1, &tuple->leaves,
                     arr_leaf_count(parts, (int)field));
}

static bool command_new(Server *s) {
    const ArrVariableType *type = type_of_kind(s, s->words[1], "record");
    if (!type) return false;
    if (s->word_count - 2 != type->part_count)
        return REFUSE(s, "%s has %d fields", type->name, type->part_count);
    ArrVariable *tuple = arr_variable_add(&s->variables, s->words[0], type);
    return tuple && gather_parts(s, s->words + 2, type->parts, type->part_count, &tuple->leaves);
}

static bool command_clear(Server *s) { return arr_clear_caches(s->ctx) == ARR_OK; }

static bool command_pause_profiling(Server *s) {
    arr_pause_profiling(s->ctx, true);
    return true;
}

static bool command_unpause_profiling(Server *s) {
    arr_pause_profiling(s->ctx, false);
    return true;
}

static bool command_report(Server *s) {
    char *report = arr_report(s->ctx);
    if (!report) return false;
    fprintf(s->out, "%s\n", report);
    free(report);
    return true;
}

static const ArrSize *size_named(Server *s, const char *name) {
    int index = arr_size_index(s->ctx->program, name);
    if (index < 0) arr_error(s->ctx, ARR_SYSTEM_ERROR, "there is no size %s", name);
    return index < 0 ? NULL : &s->ctx->program->sizes[index];
}

static bool command_set_tuning_param(Server *s) {
    const ArrSize *size = size_named(s, s->words[0]);
    if (!size) return false;
    int64_t value;
    if (!arr_parse_count(s->words[1], &value))
        return REFUSE(s, "%s is not a whole number from 0 up", s->words[1]);
    return arr_context_set_size(s->ctx, (int)(size - s->ctx->program->sizes), value) == ARR_OK;
}

static bool command_describe(Server *s) {
    arr_live_describe(s->ctx, s->out);
    return true;
}

static bool command_observe(Server *s) { return arr_live_observe(s->ctx, s->out) == ARR_OK; }
static bool command_wipe(Server *s) { return arr_live_wipe(s->ctx) == ARR_OK; }

static bool command_digest(Server *s) {
    uint64_t digest = 0;
    for (int i = 0; i < s->word_count; i++) {
        const ArrVariable *variable = arr_variable_to_read(&s->variables, s->words[i]);
        if (!variable) return false;
        const ArrLeaves *leaves = &variable->leaves;
        for (int j = 0; j < leaves->count; j++)
            if (arr_live_digest(s->ctx, leaves->types[j], &leaves->at[j], &digest) != ARR_OK)
                return false;
    }
    fprintf(s->out, "%016" PRIx64 "\n", digest);
    return true;
}

static bool command_copy(Server *s) {
    const ArrVariable *original = arr_variable_to_read(&s->variables, s->words[1]);
    ArrVariable *copy =
        original ? arr_variable_add(&s->variables, s->words[0], original->type) : NULL;
    if (copy)
        arr_leaves_share(s->ctx, &copy->leaves, 0, &original->leaves, 0, original->leaves.count);
    return copy != NULL;
}

static bool command_tuning_params(Server *s) {
    const ArrProgram *program = s->ctx->program;
    if (!entry_named(s, s->words[0])) return false;
    for (int i = 0; i < program->size_count; i++)
        fprintf(s->out, "%s %s\n", program->sizes[i].name,
                arr_size_class_name(program->sizes[i].size_class));
    return true;
}

static bool command_tuning_param_class(Server *s) {
    const ArrSize *size = size_named(s, s->words[0]);
    if (size) fprintf(s->out, "%s\n", arr_size_class_name(size->size_class));
    return size != NULL;
}

typedef struct {
    const char *name;
    bool (*run)(Server *);
    int words;
    bool takes_more, adds_variables;
} Command;

#define COMMAND(word, ...)                                                                         \
    { #word, command_##word, __VA_ARGS__ }
static const Command commands[] = {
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
    COMMAND(kind, .words = 1),
    COMMAND(rank, .words = 1),
    COMMAND(elemtype, .words = 1),
    COMMAND(shape, .words = 1),
    COMMAND(index, .words = 2, .takes_more = true, .adds_variables = true),
    COMMAND(set, .words = 2, .takes_more = true),
    COMMAND(fields, .words = 1),
    COMMAND(project, .words = 3, .adds_variables = true),
    COMMAND(new, .words = 2, .takes_more = true, .adds_variables = true),
    COMMAND(clear, .words = 0),
    COMMAND(pause_profiling, .words = 0),
    COMMAND(unpause_profiling, .words = 0),
    COMMAND(report, .words = 0),
    COMMAND(set_tuning_param, .words = 2),
    COMMAND(describe, .words = 0),
    COMMAND(observe, .words = 0),
    COMMAND(wipe, .words = 0),
    COMMAND(digest, .takes_more = true),
    COMMAND(copy, .words = 2, .adds_variables = true),
    COMMAND(tuning_params, .words = 1),
    COMMAND(tuning_param_class, .words = 1),
};

static bool run_command(Server *s, const Command *command) {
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

static bool run_words(Server *s, char **words, int count) {
    if (count < 0) return REFUSE(s, "a quote is not closed");
    if (count == 0) return true;
    s->words = words + 1;
    s->word_count = count - 1;
    for (size_t i = 0; i < ARR_COUNT_OF(commands); i++)
        if (strcmp(commands[i].name, words[0]) == 0) return run_command(s, &commands[i]);
    return REFUSE(s, "unknown command %s", words[0]);
}

static void answer_line(Server *s, char *line) {
    char **words = calloc(strlen(line) + 1, sizeof *words);
    if (!words) arr_complain_of_memory(&s->ctx->error);
    if (!words || !run_words(s, words, split_words(line, words)))
        fprintf(s->out, "%%%%%% FAILURE\n%s\n", arr_buffer_string(&s->ctx->error));
    arr_buffer_clear(&s->ctx->error);
    free(words);
}

ArrStatus arr_serve(ArrContext *ctx, FILE *in, FILE *out) {
    Server s = {.ctx = ctx, .out = out};
    ArrStatus status = arr_variables_new(&s.variables, ctx) ? ARR_OK : ARR_OUT_OF_MEMORY;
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
    arr_variables_free(&s.variables);
    return status;
}
