// names.c: a taken name remembers the last number that was tried after it, so naming is linear.
#include "backend_gpu/imp/names.h"

#include <string.h>

Name identifier_from(Compilation *c, const char *hint) {
    if (!hint || !*hint) return intern(c, "t");
    Text spelling = {.arena = c->scratch};
    if (*hint >= '0' && *hint <= '9') text_char(&spelling, 'v');
    for (const char *at = hint; *at; at++)
        text_append(&spelling, strchr(IDENTIFIER_CHARACTERS, *at) ? at : "_", 1);
    return intern_bytes(c, spelling.at, spelling.len);
}

static bool is_taken(const Namer *n, Name name) {
    for (; n; n = n->outer)
        if (map_get(&n->taken, name)) return true;
    return false;
}

static size_t *take(Namer *n, Name name) {
    size_t *last_tried = map_get(&n->taken, name);
    if (last_tried) return last_tried;
    last_tried = NEW(n->c->scratch, size_t);
    *last_tried = 1;
    map_put(n->c->scratch, &n->taken, name, last_tried);
    return last_tried;
}

Name namer_fresh(Namer *n, const char *hint) {
    Name base = identifier_from(n->c, hint);
    if (n->avoid && !map_get(&n->taken, base)) base = n->avoid(n->c, base);
    bool taken = is_taken(n, base);
    size_t *last_tried = take(n, base);
    Name name = base;
    for (; taken; taken = is_taken(n, name))
        name = intern(n->c, arena_format(n->c->scratch, "%s_%zu", base, ++*last_tried));
    take(n, name);
    return name;
}

Name namer_find(const Namer *n, const void *thing) {
    Name name = map_get(&n->names, thing);
    return name || !n->outer ? name : namer_find(n->outer, thing);
}

Name namer_name(Namer *n, const void *thing, const char *hint) {
    Name name = namer_find(n, thing);
    if (name) return name;
    name = namer_fresh(n, hint);
    map_put(n->c->scratch, &n->names, thing, name);
    return name;
}

bool word_in(const char *list, const char *word) {
    size_t length = strlen(word);
    if (length == 0) return false;
    for (const char *at = strstr(list + 1, word); at; at = strstr(at + 1, word))
        if (at[-1] == ' ' && at[length] == ' ') return true;
    return false;
}
