// helpers.c: a small preprocessor for the macros of rts_include. A template's body is copied with
// its parameters replaced; every other `arr_` name in the result is a helper that must come first.
#include "backend_gpu/emit/helpers.h"

#include <string.h>

#include "backend_gpu/imp/names.h"

static const char no_template[] = "";

typedef struct {
    const char *stem;
    bool typed;
    PrimType type;
    Space space;
} Request;

static const char prelude_begin[] = "// begin prelude\n", prelude_end[] = "// end prelude";

void append_prelude(Text *out, const char *header) {
    const char *prelude = strstr(header, prelude_begin) + strlen(prelude_begin);
    text_append(out, prelude, (size_t)(strstr(prelude, prelude_end) - prelude));
    text_char(out, '\n');
}

void helpers_start(Helpers *h, Compilation *c, const Dialect *dialect) {
    static const char define[] = "\n#define ARR_";
    *h = (Helpers){.c = c, .dialect = dialect, .text = {.arena = c->scratch}};
    for (size_t i = 0; i < HEADERS_PER_DIALECT && dialect->headers[i]; i++) {
        if (i < PRELUDES_PER_DIALECT) append_prelude(&h->text, dialect->headers[i]);
        const char *at = strstr(dialect->headers[i], prelude_end);
        while ((at = strstr(at, define))) {
            at += strlen(define);
            Name name = intern_bytes(c, at, strcspn(at, "("));
            map_put(c->scratch, &h->templates[i], name, strchr(at, ')') + 1);
        }
    }
}

static const char *find_template(Helpers *h, Request request) {
    PrimType type = request.type;
    bool is_int = prim_is_int(type), is_float = type == PRIM_F32 || type == PRIM_F64;
    const char *classes[] = {
        prim_type_name(type),
        !is_int                     ? NULL
        : prim_type_bytes(type) < 4 ? "NARROW"
                                    : "WORD",
        !is_int                ? NULL
        : prim_is_signed(type) ? "SIGNED"
                               : "UNSIGNED",
        is_int     ? "INT"
        : is_float ? "FLOAT"
                   : NULL,
        "ANY",
    };
    for (size_t header = 0; header < HEADERS_PER_DIALECT; header++) {
        for (size_t i = 0; i < COUNT_OF(classes); i++) {
            if (!classes[i]) continue;
            const char *name = request.stem;
            if (request.typed) name = arena_format(h->c->scratch, "%s_%s", name, classes[i]);
            const char *body = map_get(&h->templates[header], intern(h->c, name));
            if (body) return body;
        }
    }
    return NULL;
}

static const char *substitute(const Helpers *h, Request request, const char *word) {
    size_t bytes = prim_type_bytes(request.type);
    if (strcmp(word, "T") == 0) return prim_type_name(request.type);
    if (strcmp(word, "U") == 0) return prim_type_name(prim_unsigned_of_bytes(bytes));
    if (strcmp(word, "S") == 0) return prim_type_name(prim_signed_of_bytes(bytes));
    if (strcmp(word, "W") == 0) return bytes == 8 ? "u64" : "u32";
    if (strcmp(word, "V") == 0) return vector_type_name(h->c, h->dialect, request.type);
    if (strcmp(word, "VU") == 0)
        return vector_type_name(h->c, h->dialect, prim_unsigned_of_bytes(bytes));
    if (strcmp(word, "VS") == 0)
        return vector_type_name(h->c, h->dialect, prim_signed_of_bytes(bytes));
    if (strcmp(word, "F") == 0) return request.type == PRIM_F32 ? h->dialect->f32_suffix : "";
    if (strcmp(word, "AT") == 0)
        return request.space == SPACE_SHARED ? h->dialect->shared_suffix : "";
    return strcmp(word, "SPACE") == 0 ? h->dialect->spaces[request.space] : word;
}

static const char *expand(Helpers *h, Request request, const char *at) {
    enum { MACRO_INDENT = 4 };
    Text out = {.arena = h->c->scratch};
    for (at += strspn(at, " "); *at != '\n';) {
        size_t length = strspn(at, IDENTIFIER_CHARACTERS), blanks = strspn(at, " ");
        if (length) {
            const char *word = arena_string(out.arena, at, length);
            text_put(&out, substitute(h, request, word));
            at += length + (strcmp(word, "SPACE") == 0); // A qualifier brings its own space.
        } else if (at[blanks] == '\\') {
            if (out.len) text_char(&out, '\n');
            at += blanks + strlen("\\\n") + MACRO_INDENT;
        } else if (*at++ != '#') {
            text_char(&out, at[-1]);
        }
    }
    return text_string(&out);
}

static Name define_helper(Helpers *h, Request request);

// The inverse of the naming in define_helper, for what follows "arr_".
static Request parse_request(Helpers *h, const char *name, size_t length) {
    char *stem = arena_string(h->c->scratch, name, length);
    Request request = {.stem = stem, .space = SPACE_GLOBAL};
    char *last = strrchr(stem, '_');
    if (last && strcmp(last, h->dialect->shared_suffix) == 0) {
        request.space = SPACE_SHARED;
        *last = '\0';
        last = strrchr(stem, '_');
    }
    request.typed = last && prim_type_from_name(last + 1, &request.type);
    if (request.typed) *last = '\0';
    return request;
}

static Name define_helper(Helpers *h, Request request) {
    Text spelling = {.arena = h->c->scratch};
    text_put(&spelling, "arr_");
    text_put(&spelling, request.stem);
    if (request.typed) text_char(&spelling, '_');
    if (request.typed) text_put(&spelling, prim_type_name(request.type));
    text_put(&spelling, substitute(h, request, "AT"));
    Name name = intern_bytes(h->c, spelling.at, spelling.len);
    const char *known = map_get(&h->requested, name);
    if (known) return known == no_template ? NULL : name;
    const char *body = find_template(h, request);
    map_put(h->c->scratch, &h->requested, name, body ? name : no_template);
    if (!body) return NULL;
    const char *definition = expand(h, request, body);
    for (const char *at = definition; (at = strstr(at, "arr_"));) {
        at += strlen("arr_");
        define_helper(h, parse_request(h, at, strspn(at, IDENTIFIER_CHARACTERS)));
    }
    text_put(&h->text, definition);
    text_char(&h->text, '\n');
    return name;
}

Name helper_in(Helpers *h, const char *stem, PrimType type, Space space) {
    return define_helper(h, (Request){stem, true, type, space});
}

Name helper(Helpers *h, const char *stem, PrimType type) {
    return helper_in(h, stem, type, SPACE_GLOBAL);
}

Name helper_untyped(Helpers *h, const char *stem) {
    return define_helper(h, (Request){.stem = stem, .space = SPACE_GLOBAL});
}
