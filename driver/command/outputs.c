// outputs.c: see outputs.h.
#include "driver/command/outputs.h"

#include <string.h>
#include <sys/stat.h>

#include "backend_gpu/emit/emit.h"
#include "driver/paths.h"
#include "runtime/cause.h"
#include "runtime/file.h"

// How each kind of text that arrc writes begins; the last four are those of arrc 0.1.
static const char *const generated_starts[] = {
    "// " GENERATED_MARK,
    "-- " GENERATED_MARK,
    "{\n  \"version\": \"" GENERATED_MARK,
    "#define ARR_PRIVATE_RUNTIME\n// library_prologue.h",
    "{\n  \"backend\": \"c\",\n  \"entry_points\": {\n",
    "{\n  \"backend\": \"cuda\",\n  \"entry_points\": {\n",
    "{\n  \"backend\": \"opencl\",\n  \"entry_points\": {\n",
};

const char *outputs_marked(Arena *arena, const char *comment, const char *text) {
    return arena_format(arena, "%s " GENERATED_MARK ".\n%s", comment, text);
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

// Both marks are put together here, so that arrc's own file does not hold them.
static const char *executable_mark(Arena *arena) {
    return arena_format(arena, "%s: an executable", GENERATED_MARK);
}

// The executables of arrc 0.1 have only this message to be known by.
static const char *older_executable_mark(Arena *arena) {
    return arena_format(arena, "unexpected \"%%s\"; %s", "values are read from standard input");
}

// The linker gathers such texts in the section .comment, which survives strip.
void outputs_mark_executable(Text *source) {
    text_format(source, "__asm__(\".ident \\\"%s\\\"\");\n", executable_mark(source->arena));
}

static bool is_our_executable(Arena *arena, const ArrBuffer *file) {
    if (!starts_with(file->at, "\177ELF")) return false;
    const char *mark = executable_mark(arena), *older_mark = older_executable_mark(arena);
    for (const char *at = file->at; at < file->at + file->len; at += strlen(at) + 1)
        if (strstr(at, mark) || strstr(at, older_mark)) return true;
    return false;
}

// Make and Ninja both read these escapes.
static void put_make_path(Text *out, const char *path) {
    for (const char *at = path; *at; at++) {
        size_t backslashes = strspn(at, "\\");
        if (*at == '\\' && at[backslashes] == ' ') text_char(out, '\\');
        if (*at == ' ' || *at == '#' || *at == ':') text_char(out, '\\');
        text_repeat(out, *at, *at == '$' ? 2 : 1);
    }
}

// Each input is also a target with no rule, so that make survives the removal of an import.
static const char *depfile_text(const Outputs *outputs) {
    Text text = {.arena = outputs->command->arena};
    put_make_path(&text, outputs->files.at[0].path);
    text_char(&text, ':');
    EACH (i, outputs->inputs) {
        text_put(&text, i ? " \\\n  " : " ");
        put_make_path(&text, outputs->inputs.at[i]);
    }
    text_char(&text, '\n');
    for (size_t i = 1; i < outputs->inputs.len; i++) {
        text_char(&text, '\n');
        put_make_path(&text, outputs->inputs.at[i]);
        text_put(&text, ":\n");
    }
    return text_string(&text);
}

// Ninja takes no comments, so a depfile is known by its shape: one rule for an arr program, and
// no recipe.
static bool is_our_depfile(const char *text) {
    size_t length = strcspn(text, "\n");
    const char *colon = strstr(text, ": ");
    if (!colon || colon > text + length || strchr(text, '\t') || strchr(text, '=')) return false;
    if (length > 2 && text[length - 1] == '\\') length -= 2;
    static const char *const extensions[] = {".arr", ".fut", ".imp"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (length > 4 && starts_with(text + length - 4, extensions[i])) return true;
    return false;
}

static bool is_generated(const Outputs *outputs, const Output *output, const ArrBuffer *old) {
    if (old->len == output->length && memcmp(old->at, output->bytes, old->len) == 0) return true;
    if (output->path == outputs->depfile) return is_our_depfile(old->at);
    for (size_t i = 0; i < COUNT_OF(generated_starts); i++)
        if (starts_with(old->at, generated_starts[i])) return true;
    return is_our_executable(outputs->command->arena, old);
}

// An empty file has nothing to lose, and a device or a pipe keeps nothing.
static ExitStatus check_replaceable(const Outputs *outputs, const Output *output) {
    EACH (i, outputs->inputs)
        if (paths_are_one_file(output->path, outputs->inputs.at[i]))
            return command_misuse(outputs->command,
                                  "the output would replace the %s %s; choose another with -o",
                                  i ? "input" : "program", output->path);
    struct stat existing;
    if (outputs->force || stat(output->path, &existing) != 0 || !S_ISREG(existing.st_mode) ||
        existing.st_size == 0)
        return EXIT_DONE;
    ArrBuffer old = {0};
    bool is_ours =
        arr_file_append_to(&old, output->path) && old.at && is_generated(outputs, output, &old);
    arr_buffer_free(&old);
    if (is_ours) return EXIT_DONE;
    return command_error("%s exists, and arrc did not generate it; choose another name, or replace "
                         "it with --force",
                         output->path);
}

static bool stage(ArrNewFile *file, const Output *output) {
    return arr_file_begin(file, output->path, output->is_executable ? 0777 : 0666) &&
           fwrite(output->bytes, 1, output->length, file->stream) == output->length &&
           fflush(file->stream) == 0;
}

static ExitStatus stage_and_rename(const Outputs *outputs) {
    Arena *arena = outputs->command->arena;
    ArrNewFile *files = NEW_ARRAY(arena, ArrNewFile, outputs->files.len);
    ExitStatus status = EXIT_DONE;
    for (size_t i = 0; status == EXIT_DONE && i < outputs->files.len; i++)
        if (!stage(&files[i], &outputs->files.at[i]))
            status = command_error("cannot write %s: %s", files[i].path, ARR_CAUSE(errno));
    // The first goes last: a build system takes its date for that of them all.
    for (size_t i = outputs->files.len; i-- > 0;)
        if (files[i].stream && !arr_file_end(&files[i], status == EXIT_DONE) && status == EXIT_DONE)
            status = command_error("cannot write %s: %s", files[i].path, ARR_CAUSE(errno));
    return status;
}

static ExitStatus add_depfile(Outputs *outputs) {
    const Command *command = outputs->command;
    EACH (i, outputs->inputs)
        if (strpbrk(outputs->inputs.at[i], "\n\t"))
            return command_error("a depfile cannot name a path with a line break or a tab in it");
    EACH (i, outputs->files)
        if (strcmp(outputs->files.at[i].path, outputs->depfile) == 0)
            return command_misuse(command, "%s cannot be both an output and the depfile",
                                  outputs->depfile);
    const char *text = depfile_text(outputs);
    PUSH(command->arena, &outputs->files, (Output){outputs->depfile, text, strlen(text), false});
    return EXIT_DONE;
}

ExitStatus outputs_write(Outputs *outputs) {
    ExitStatus status = outputs->depfile ? add_depfile(outputs) : EXIT_DONE;
    for (size_t i = 0; status == EXIT_DONE && i < outputs->files.len; i++)
        status = check_replaceable(outputs, &outputs->files.at[i]);
    return status == EXIT_DONE ? stage_and_rename(outputs) : status;
}
