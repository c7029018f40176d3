// scope.c: what names mean, in the current scope and in modules, and what a misspelt one may have
// meant. There is one scope: entering a construct adds to it, and leaving restores it.
#include <string.h>

#include "compiler/check/modules.h"

enum { LONGEST_SUGGESTION = 48 };

static const char *space_noun(Space space) {
    return space == SPACE_TERM ? "name" : space == SPACE_TYPE ? "type" : "module type";
}

void scope_restore(Checker *k, size_t mark) {
    while (k->scope.entries.len > mark) {
        const ScopeEntry *entry = k->scope.entries.at[--k->scope.entries.len];
        Map *visible = &k->scope.visible[entry->member.space];
        map_put(k->c->scratch, visible, entry->member.id.name, entry->shadowed);
    }
}

void scope_add(Checker *k, Member member) {
    Map *visible = &k->scope.visible[member.space];
    ScopeEntry *entry = NEW(k->c->scratch, ScopeEntry);
    *entry = (ScopeEntry){member, map_get(visible, member.id.name), scope_mark(k)};
    map_put(k->c->scratch, visible, member.id.name, entry);
    PUSH(k->c->scratch, &k->scope.entries, entry);
}

static void report_duplicate(Checker *k, Identifier id, const char *verb, Span earlier) {
    diag_error(k->c, id.span, "`%s` is %s twice", id.name, verb);
    diag_note(k->c, earlier, "it is first %s here", verb);
}

void scope_declare(Checker *k, size_t group, Binder *binder) {
    Space space = binder->kind == BINDER_TYPE ? SPACE_TYPE : SPACE_TERM;
    Identifier id = {binder->name, binder->span};
    const ScopeEntry *earlier = map_get(&k->scope.visible[space], id.name);
    if (earlier && earlier->position >= group)
        report_duplicate(k, id, "bound", earlier->member.id.span);
    scope_add(k, (Member){space, id, .binder = binder});
}

void scope_declare_params(Checker *k, size_t group, TypeParams params, Binders *out) {
    EACH (i, params) {
        TypeParam *param = &params.at[i];
        param->binder = binder_new(k, param->is_size ? BINDER_SIZE : BINDER_TYPE, param->id);
        param->binder->lift = param->lift;
        param->binder->facts->stamp = tick(k);
        scope_declare(k, group, param->binder);
        if (out) PUSH(k->arena, out, param->binder);
    }
}

void scope_open(Checker *k, const Module *module) {
    k->scope.incomplete |= module == k->error_module;
    EACH (i, module->members) scope_add(k, *module->members.at[i]);
}

const Member *scope_find(const Checker *k, Space space, Name name) {
    const ScopeEntry *entry = map_get(&k->scope.visible[space], name);
    return entry ? &entry->member : NULL;
}

const Member *module_find(const Module *module, Space space, Name name) {
    return map_get(&module->by_name[space], name);
}

void module_add(Checker *k, Module *module, Member member) {
    Member *slot = map_get(&module->by_name[member.space], member.id.name);
    if (!slot) {
        slot = NEW(k->c->scratch, Member);
        map_put(k->c->scratch, &module->by_name[member.space], member.id.name, slot);
        PUSH(k->c->scratch, &module->members, slot);
    }
    *slot = member;
}

void module_declare(Checker *k, Module *declared, Member member) {
    const Member *earlier = module_find(declared, member.space, member.id.name);
    if (earlier)
        report_duplicate(k, member.id, "defined", earlier->id.span);
    else
        module_add(k, declared, member);
}

// Insertions, deletions, replacements and swaps of neighbours each count one.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t cost[3][LONGEST_SUGGESTION + 1] = {{0}};
    for (size_t j = 0; j <= b_length; j++) cost[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = cost[i % 3], *above = cost[(i + 2) % 3], *two_above = cost[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t best = above[j - 1] + (a[i - 1] != b[j - 1]);
            if (above[j] + 1 < best) best = above[j] + 1;
            if (row[j - 1] + 1 < best) best = row[j - 1] + 1;
            bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            if (swapped && two_above[j - 2] + 1 < best) best = two_above[j - 2] + 1;
            row[j] = best;
        }
    }
    return cost[a_length % 3][b_length];
}

typedef struct {
    Name wanted, best;
    size_t distance;
} Suggestion;

// Among equally near candidates the last wins, which in a scope is the innermost.
static void consider(Suggestion *suggestion, Name candidate) {
    size_t length = strlen(suggestion->wanted), candidate_length = strlen(candidate);
    if (length > LONGEST_SUGGESTION || candidate_length > LONGEST_SUGGESTION) return;
    size_t allowed = suggestion->best ? suggestion->distance : length / 3;
    if (length > candidate_length + allowed || candidate_length > length + allowed) return;
    size_t distance = edit_distance(suggestion->wanted, length, candidate, candidate_length);
    if (distance <= allowed) *suggestion = (Suggestion){suggestion->wanted, candidate, distance};
}

static void offer(Checker *k, Suggestion suggestion, const char *prefix) {
    if (suggestion.best)
        diag_note(k->c, (Span){0}, "did you mean `%s%s`?", prefix, suggestion.best);
}

void suggest_field(Checker *k, Name name, const Type *type) {
    Suggestion suggestion = {.wanted = name};
    EACH (i, type->fields) consider(&suggestion, type->fields.at[i].name);
    offer(k, suggestion, type->kind == TYPE_SUM ? "#" : "");
}

static void report_unknown(Checker *k, Space space, Identifier id, bool qualifies) {
    // The search reads the whole scope, so a file of unknown names must not repeat it forever.
    enum { MOST_SUGGESTIONS = 100 };
    if (k->scope.incomplete) return;
    diag_error(k->c, id.span, "unknown %s `%s`", qualifies ? "module" : space_noun(space), id.name);
    if (k->c->error_count > MOST_SUGGESTIONS) return;
    Suggestion suggestion = {.wanted = id.name};
    EACH (i, k->scope.entries) {
        const Member *member = &k->scope.entries.at[i]->member;
        if (member->space == space) consider(&suggestion, member->id.name);
    }
    offer(k, suggestion, "");
}

const Member *module_resolve(Checker *k, const Module *module, Space space, Identifier id,
                             Name module_name) {
    const Member *found = module_find(module, space, id.name);
    if (found || module == k->error_module) return found;
    const char *owner =
        module_name ? arena_format(k->arena, "`%s`", module_name) : "the module type";
    if (module->functor) {
        diag_error(k->c, id.span, "%s is parametric; apply it before using `%s`", owner, id.name);
        return NULL;
    }
    diag_error(k->c, id.span, "%s has no %s `%s`", owner,
               space == SPACE_TERM ? "member" : space_noun(space), id.name);
    Suggestion suggestion = {.wanted = id.name};
    EACH (i, module->members) {
        const Member *member = module->members.at[i];
        if (member->space == space) consider(&suggestion, member->id.name);
    }
    offer(k, suggestion, "");
    return NULL;
}

static const Member *resolve_path(Checker *k, Space space, Path path, size_t *used) {
    Space first_space = path.len == 1 ? space : SPACE_TERM;
    const Member *member = scope_find(k, first_space, path.at[0].name);
    if (!member) report_unknown(k, first_space, path.at[0], path.len > 1 && !used);
    size_t next = 1;
    for (; member && next < path.len && member->module; next++) {
        member = module_resolve(k, member->module, next + 1 == path.len ? space : SPACE_TERM,
                                path.at[next], path.at[next - 1].name);
    }
    if (used) *used = next;
    if (!member || used || next == path.len) return member;
    diag_error(k->c, path.at[next - 1].span, "`%s` is a value, not a module",
               path.at[next - 1].name);
    return NULL;
}

const Member *scope_resolve(Checker *k, Space space, Path path, size_t *used) {
    const Member *member = resolve_path(k, space, path, used);
    k->current.poisoned |= !member;
    return member;
}

Module *scope_resolve_module(Checker *k, Path path) {
    const Member *member = scope_resolve(k, SPACE_TERM, path, NULL);
    if (member && !member->module)
        diag_error(k->c, LAST(path).span, "`%s` is a value, not a module", LAST(path).name);
    return member && member->module ? member->module : k->error_module;
}
