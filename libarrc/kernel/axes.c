// axes.c: see axes.h. Definitions that share a name, such as overloads, count as one.
#include "libarrc/kernel/axes.h"

#include "compiler/base/map.h"

enum { READS_THREAD_Y = 1, READS_BLOCK_Y = 2, READS_Z = 4 };

typedef struct Definition Definition;
struct Definition {
    unsigned reads;
    VEC(Definition *) users;
};

static Definition *definition_of(Compilation *c, Map *definitions, Name name) {
    Definition *found = map_get(definitions, name);
    if (!found) map_put(c->arena, definitions, name, found = NEW(c->arena, Definition));
    return found;
}

static void add_reads(Definition *definition, unsigned reads) {
    if ((definition->reads | reads) == definition->reads) return;
    definition->reads |= reads;
    EACH (i, definition->users) add_reads(definition->users.at[i], reads);
}

// The axis is two tokens on, in `threadIdx.y` and `get_local_id(1)` alike.
static unsigned reads_at(const CToken *at, const CToken *end) {
    if (at + 2 >= end) return 0;
    unsigned y = c_token_is_among(*at, " threadIdx get_local_id get_global_id ") ? READS_THREAD_Y
                 : c_token_is_among(*at, " blockIdx get_group_id ")              ? READS_BLOCK_Y
                                                                                 : 0;
    if (y && c_token_is_among(at[2], " z 2 ")) return READS_Z;
    return c_token_is_among(at[2], " y 1 ") ? y : 0;
}

static void define(Compilation *c, Map *definitions, Name name, const CToken *at,
                   const CToken *end) {
    Definition *own = definition_of(c, definitions, name);
    for (; at < end; at++) {
        add_reads(own, reads_at(at, end));
        if (at + 1 == end || !c_token_is_among(at[1], " ( < ")) continue;
        Definition *called = definition_of(c, definitions, at->text);
        PUSH(c->arena, &called->users, own);
        add_reads(own, called->reads);
    }
}

static void define_functions(Compilation *c, Map *definitions, CTokens tokens) {
    const CToken *end = tokens.at + tokens.len;
    for (const CToken *at = tokens.at; at + 1 < end; at++) {
        if (!c_token_is(at[1], "(")) continue;
        const CToken *name = at;
        at = c_token_closer(at + 1, end);
        while (at + 1 < end && c_token_is_among(at[1], " const noexcept ")) at++;
        if (at + 1 >= end) return;
        if (!c_token_is(at[1], "{")) continue;
        const CToken *body = at + 1;
        at = c_token_closer(body, end);
        define(c, definitions, name->text, body, at);
        if (at == end) return;
    }
}

void c_file_find_axes(Compilation *c, CFile *file) {
    Map definitions = {0};
    define_functions(c, &definitions, file->text.tokens);
    EACH (i, file->text.macros_with_parameters) {
        CTokens macro = file->text.macros_with_parameters.at[i];
        define(c, &definitions, macro.at[0].text, macro.at + 1, macro.at + macro.len);
    }
    EACH (i, file->kernels) {
        CKernel *kernel = &file->kernels.at[i];
        unsigned reads = definition_of(c, &definitions, kernel->name)->reads;
        kernel->axes = reads & READS_Z ? 3 : reads ? 2 : 1;
        kernel->has_rows_of_threads = reads & READS_THREAD_Y;
    }
}
