// Finds the files of a program. An import is relative to the file that holds it and has no
// extension; a file reached twice, by any path, is one module. "std/..." is built in, unless the
// program has a file of that name.
#include "compiler/syntax/parse.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "compiler/base/diag.h"
#include "compiler/prelude/prelude.h"
#include "compiler/syntax/parser.h"

typedef struct Visit Visit;
struct Visit {
    SourceFile *file;
    const Visit *importer;
    Span import; // Where `importer` asked for this file.
    size_t depth;
    bool finished;
};

typedef struct {
    Compilation *c;
    SourceProgram *program;
    Map visits; // By the file's identity.
} Loader;

static const char *path_of(const Loader *l, const SourceFile *file) {
    return source_of(&l->c->sources, file->source)->path;
}

static const char *describe_errno(Compilation *c) {
    enum { ROOM = 128 };
    int error = errno;
    char *text = NEW_ARRAY(c->arena, char, ROOM);
    return strerror_r(error, text, ROOM) == 0 ? text : "unknown error";
}

// NULL when there is no such file.
static Name identity_of(Compilation *c, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) return NULL;
    return intern(
        c, arena_format(c->arena, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino));
}

static bool has_suffix(const char *text, const char *suffix) {
    size_t length = strlen(text), wanted = strlen(suffix);
    return length >= wanted && strcmp(text + length - wanted, suffix) == 0;
}

static const char *import_stem(Arena *arena, const char *importer, const char *name) {
    const char *slash = strrchr(importer, '/');
    int folder = slash && name[0] != '/' ? (int)(slash - importer) + 1 : 0;
    return arena_format(arena, "%.*s%s", folder, importer, name);
}

static const PreludeFile *find_std_import(const char *name) {
    for (size_t i = 0; std_file(i); i++)
        if (strcmp(std_file(i)->name, name) == 0) return &std_file(i)->file;
    return NULL;
}

static void note_std_imports(Compilation *c, Span span) {
    Text names = {.arena = c->arena};
    for (size_t i = 0; std_file(i); i++)
        text_format(&names, "%s\"%s\"", i ? ", " : "", std_file(i)->name);
    diag_note(c, span, "the standard library has %s", text_string(&names));
}

// Where both extensions exist, the importer's own wins. Sets `*std` if the import is built in.
static const char *find_import(Loader *l, const SourceFile *importer, const ModuleExp *import,
                               const PreludeFile **std) {
    Compilation *c = l->c;
    const char *name = import->import.path;
    const char *stem = import_stem(c->arena, path_of(l, importer), name);
    bool from_futhark = has_suffix(path_of(l, importer), ".fut");
    const char *first = arena_format(c->arena, "%s%s", stem, from_futhark ? ".fut" : ".arr");
    const char *second = arena_format(c->arena, "%s%s", stem, from_futhark ? ".arr" : ".fut");
    if (identity_of(c, first)) return first;
    if (identity_of(c, second)) return second;
    *std = find_std_import(name);
    if (*std) return (*std)->path;
    diag_error(c, import->span, "cannot find the import \"%s\": neither %s nor %s exists", name,
               first, second);
    if (has_suffix(name, ".arr") || has_suffix(name, ".fut"))
        diag_note(c, import->span, "an import is written without the file's extension");
    if (strncmp(name, "std/", strlen("std/")) == 0) note_std_imports(c, import->span);
    return NULL;
}

static void report_cycle(Loader *l, const Visit *importer, Span import, const Visit *target) {
    diag_error(l->c, import, "import cycle: %s imports itself", path_of(l, target->file));
    for (const Visit *step = importer; step && step != target; step = step->importer)
        diag_note(l->c, step->import, "through %s, imported here", path_of(l, step->file));
}

static uint32_t add_builtin(Compilation *c, PreludeFile file) {
    uint32_t source = source_add(c->arena, &c->sources, file.path, file.text, strlen(file.text));
    source_of(&c->sources, source)->builtin = true;
    return source;
}

static SourceFile *load_file(Loader *l, uint32_t source, const Visit *importer, Span import);

static SourceFile *load_import(Loader *l, const Visit *importer, const ModuleExp *import) {
    const PreludeFile *std = NULL;
    const char *path = find_import(l, importer->file, import, &std);
    if (!path) return NULL;
    const Visit *known = map_get(&l->visits, std ? intern(l->c, path) : identity_of(l->c, path));
    if (known && !known->finished) report_cycle(l, importer, import->span, known);
    if (known) return known->file;
    if (importer->depth == MAX_NESTING) {
        diag_error(l->c, import->span, "imports are nested more than %d deep", MAX_NESTING);
        return NULL;
    }
    uint32_t source =
        std ? add_builtin(l->c, *std) : source_load(l->c->arena, &l->c->sources, path);
    if (source) return load_file(l, source, importer, import->span);
    diag_error(l->c, import->span, "cannot read %s: %s", path, describe_errno(l->c));
    return NULL;
}

static SourceFile *load_file(Loader *l, uint32_t source, const Visit *importer, Span import) {
    Compilation *c = l->c;
    SourceFile *file = NEW(c->arena, SourceFile);
    bool builtin = source_of(&c->sources, source)->builtin;
    *file = (SourceFile){.source = source, .is_prelude = builtin && !importer};
    Visit *visit = NEW(c->arena, Visit);
    *visit = (Visit){file, importer, import, importer ? importer->depth + 1 : 0, false};
    Name identity = builtin ? intern(c, path_of(l, file)) : identity_of(c, path_of(l, file));
    if (identity) map_put(c->arena, &l->visits, identity, visit);

    Parser parser = parser_start(c, source);
    file->decs = parse_file(&parser);
    arena_release(c->scratch);
    EACH (i, parser.imports) {
        ModuleExp *wanted = parser.imports.at[i];
        wanted->import.file = load_import(l, visit, wanted);
    }
    visit->finished = true;
    PUSH(c->arena, &l->program->files, file);
    return file;
}

static void load_prelude(Loader *l) {
    Parser parser = parser_start(l->c, add_builtin(l->c, prelude_intrinsics()));
    while (!at(&parser, TOKEN_END)) {
        Spec *spec = parse_spec(&parser);
        PUSH(l->c->arena, &l->program->intrinsics, spec);
    }
    for (size_t i = 0; prelude_file(i); i++)
        load_file(l, add_builtin(l->c, *prelude_file(i)), NULL, (Span){0});
}

SourceProgram *parse_source(Compilation *c, uint32_t source) {
    size_t earlier_errors = c->error_count;
    Loader loader = {.c = c, .program = NEW(c->arena, SourceProgram)};
    load_prelude(&loader);
    load_file(&loader, source, NULL, (Span){0});
    return c->error_count == earlier_errors ? loader.program : NULL;
}
