// error.c: errors as data. Each is one allocation, so that no failure can leave half of one.
#include <stdlib.h>
#include <string.h>

#include "compiler/base/diag.h"
#include "libarrc/objects.h"

static const ArrcError out_of_memory = {.kind = ARRC_OUT_OF_MEMORY, .message = "out of memory"};

const ArrcError *error_of_memory(void) { return &out_of_memory; }

void arrc_error_free(const ArrcError *error) {
    if (error != &out_of_memory) free((void *)error);
}

static size_t room_for(const char *text) { return text ? strlen(text) + 1 : 0; }

static const char *place_text(char **room, const char *text) {
    if (!text) return NULL;
    const char *placed = memcpy(*room, text, room_for(text));
    *room += room_for(text);
    return placed;
}

static const ArrcError *error_assemble(ArrcErrorKind kind, const char *message,
                                       const ArrcDiagnostic *diagnostics, size_t count) {
    size_t bytes = sizeof(ArrcError) + count * sizeof *diagnostics + room_for(message);
    for (size_t i = 0; i < count; i++)
        bytes += room_for(diagnostics[i].message) + room_for(diagnostics[i].file);
    ArrcError *error = malloc(bytes);
    if (!error) return &out_of_memory;
    ArrcDiagnostic *copies = (ArrcDiagnostic *)(error + 1);
    char *room = (char *)(copies + count);
    *error = (ArrcError){kind, place_text(&room, message), count, copies};
    for (size_t i = 0; i < count; i++) {
        copies[i] = diagnostics[i];
        copies[i].message = place_text(&room, diagnostics[i].message);
        copies[i].file = place_text(&room, diagnostics[i].file);
    }
    return error;
}

const ArrcError *error_new(ArrcErrorKind kind, const char *format, ...) {
    ArrBuffer message = {0};
    va_list args;
    va_start(args, format);
    arr_buffer_vformat(&message, format, args);
    va_end(args);
    const ArrcError *error = message.exhausted
                                 ? &out_of_memory
                                 : error_assemble(kind, arr_buffer_string(&message), NULL, 0);
    arr_buffer_free(&message);
    return error;
}

// Cuts ":12" off the end of `place`, and returns the number.
static int cut_number(char *place) {
    char *colon = strrchr(place, ':');
    if (!colon) return 0;
    *colon = '\0';
    return (int)strtol(colon + 1, NULL, 10);
}

// A failed check's message goes on with a line for its place, and one for each caller's.
static const ArrcError *error_of_failed_check(const char *message) {
    static const char at[] = "\n  at ", called_from[] = "\n  called from ";
    enum { MOST_PLACES = 32 };
    char *cut = strdup(message);
    if (!cut) return &out_of_memory;
    ArrcDiagnostic places[MOST_PLACES];
    size_t count = 0;
    for (char *line = strstr(cut, at); line && count < MOST_PLACES; count++) {
        char *place = line + strlen(count ? called_from : at);
        *line = '\0';
        line = strstr(place, called_from);
        place[strcspn(place, "\n")] = '\0';
        int column = cut_number(place), number = cut_number(place);
        places[count] = (ArrcDiagnostic){count ? ARRC_SEVERITY_NOTE : ARRC_SEVERITY_ERROR,
                                         count ? "called from here" : cut, place, number, column};
    }
    const ArrcError *error = error_assemble(ARRC_PROGRAM_ERROR, message, places, count);
    free(cut);
    return error;
}

const ArrcError *error_of_status(ArrContext *runtime, ArrStatus status) {
    if (status == ARR_OK) return NULL;
    char *message = runtime ? arr_take_error(runtime) : NULL;
    if (!message) return &out_of_memory;
    const ArrcError *error =
        status == ARR_PROGRAM_ERROR
            ? error_of_failed_check(message)
            : error_assemble(status == ARR_OUT_OF_MEMORY ? ARRC_OUT_OF_MEMORY : ARRC_SYSTEM_ERROR,
                             message, NULL, 0);
    free(message);
    return error;
}

const ArrcDiagnostic *diagnostics_copy(Compilation *c, Arena *arena) {
    static const ArrcSeverity severities[] = {[SEVERITY_ERROR] = ARRC_SEVERITY_ERROR,
                                              [SEVERITY_WARNING] = ARRC_SEVERITY_WARNING,
                                              [SEVERITY_NOTE] = ARRC_SEVERITY_NOTE};
    ArrcDiagnostic *copies = NEW_ARRAY(arena, ArrcDiagnostic, c->diagnostics.len);
    EACH (i, c->diagnostics) {
        Diagnostic diagnostic = c->diagnostics.at[i];
        copies[i].severity = severities[diagnostic.severity];
        copies[i].message = arena_format(arena, "%s", diagnostic.message);
        if (!diagnostic.span.file) continue;
        Position at = source_position(c->arena, &c->sources, diagnostic.span);
        copies[i].file = arena_format(arena, "%s", at.path);
        copies[i].line = (int)at.line;
        copies[i].column = (int)at.column;
    }
    return copies;
}

const ArrcError *error_of_diagnostics(Compilation *c) {
    Text text = {.arena = c->arena};
    diag_render(c, DIAG_PLAIN, &text);
    const char *message = arena_string(c->arena, text_string(&text), text.len - (text.len > 0));
    return error_assemble(ARRC_COMPILE_ERROR, message, diagnostics_copy(c, c->arena),
                          c->diagnostics.len);
}
