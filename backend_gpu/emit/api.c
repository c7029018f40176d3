// api.c: declares and defines the functions of a library's API.
#include "backend_gpu/emit/api.h"

#include <string.h>

const char *api_text(Api *api, const char *format, ...) {
    Text text = {.arena = api->arena};
    va_list args;
    va_start(args, format);
    text_vformat(&text, format, args);
    va_end(args);
    return text_string(&text);
}

void put_with_prefix(Text *out, const char *pattern, const char *prefix) {
    for (const char *at = pattern; *at; at++) {
        if (*at == '$')
            text_put(out, prefix);
        else
            text_char(out, *at);
    }
}

// U+2028 to U+202E and U+2066 to U+2069 break or reorder a line, and compilers warn of them.
static bool disturbs_line(const unsigned char *s) {
    return s[0] == 0xe2 && ((s[1] == 0x80 && s[2] >= 0xa8 && s[2] <= 0xae) ||
                            (s[1] == 0x81 && s[2] >= 0xa6 && s[2] <= 0xa9));
}

// Nothing may end the comment early, or join the next line to it: a backslash, or its trigraph.
static const char *put_comment_line(Text *out, const char *text) {
    text_put(out, *text && *text != '\n' ? "// " : "//");
    const unsigned char *s = (const unsigned char *)text;
    for (size_t length; *s && *s != '\n'; s += length ? length : 1) {
        length = *s >= ' ' && *s <= '~' ? 1 : utf8_sequence_length(s);
        if (s[0] == '/' && out->at[out->len - 1] == '?') text_char(out, ' ');
        if (length && !disturbs_line(s))
            text_append(out, (const char *)s, length);
        else
            text_char(out, *s < ' ' ? ' ' : '_');
    }
    while (out->at[out->len - 1] == ' ') out->len--;
    text_put(out, out->at[out->len - 1] == '\\' ? ".\n" : "\n");
    return (const char *)s;
}

void api_comment(Text *out, const char *text) {
    for (const char *at = text; at && *at; at += *at == '\n') at = put_comment_line(out, at);
}

// Starts a line of the source with the signature.
static const char *declare(Api *api, const char *result, const char *name, const char *parameters) {
    name = namer_fresh(&api->functions, name);
    PUSH(api->arena, &api->declared, name);
    const char *full_name = api_text(api, "%s_%s", api->prefix, name);
    Text signature = {.arena = api->arena};
    put_with_prefix(&signature, api_text(api, "%s%s(%s)", result, full_name, parameters),
                    api->prefix);
    text_format(&api->prototypes, "%s;\n", signature.at);
    line(&api->source, "\n%s", signature.at);
    return full_name;
}

const char *api_open(Api *api, const char *result, const char *name, const char *parameters) {
    const char *full_name = declare(api, result, name, parameters);
    put(&api->source, " {");
    api->source.depth++;
    return full_name;
}

void api_define_as(Api *api, const char *result, const char *name, const char *parameters,
                   const char *other) {
    declare(api, result, name, parameters);
    put(&api->source, "\n    __attribute__((alias(%q)));", other);
}

const char *api_define(Api *api, const char *result, const char *name, const char *parameters,
                       const char *body) {
    const char *full_name = api_open(api, result, name, parameters);
    line(&api->source, body);
    line_close(&api->source);
    return full_name;
}

const char *api_forward(Api *api, const char *result, const char *name, const char *parameters,
                        const char *callee, const char *arguments) {
    return api_define(api, result, name, api_text(api, CONTEXT "%s", parameters),
                      api_text(api, "return %s((ArrLibrary *)ctx%s%s);", callee,
                               *arguments ? ", " : "", arguments));
}

const char *api_forward_early(Api *api, const char *name, const char *parameters,
                              const char *callee, const char *arguments) {
    Text late = api->source.out;
    api->source.out = api->early;
    const char *full_name = api_forward(api, "int ", name, parameters, callee, arguments);
    api->early = api->source.out;
    api->source.out = late;
    return full_name;
}

void api_alias(Api *api, const char *alias, const char *name) {
    Name wanted = intern(api->e->c, alias);
    if (namer_fresh(&api->functions, wanted) == wanted)
        text_format(&api->aliases, "#define %s_%s %s_%s\n", api->prefix, alias, api->prefix, name);
}

void api_manifest_pair(Api *api, const char *before, const char *key, const char *value) {
    text_format(api->manifest, "%s\"%s\": ", before, key);
    text_json_string(api->manifest, value);
}
