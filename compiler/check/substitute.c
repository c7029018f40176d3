// substitute.c: replacing binders in types. A size is an expression that the elaborator may
// evaluate, so the types inside it are rewritten along with it.
#include "compiler/check/sizes.h"

// One of `binder`, `size` and `type` is set.
typedef struct {
    Binder *binder;
    Exp *size;
    Type *type;
    Binders params;
} Meaning;

static void define(Substitution *s, const Binder *binder, Meaning meaning) {
    Arena *scratch = s->map.k->c->scratch;
    map_put(scratch, &s->meanings, binder, arena_copy(scratch, &meaning, 1, sizeof meaning));
}

static const Meaning *meaning_of(const Substitution *s, const Binder *binder) {
    const Meaning *meaning = NULL;
    for (; s && !meaning; s = s->outer) {
        meaning = map_get(&s->meanings, binder);
        if (!meaning && s->unmet) PUSH(s->map.k->c->scratch, s->unmet, (Binder *)binder);
    }
    return meaning;
}

void substitute_size_for(Substitution *s, const Binder *binder, Exp *size) {
    define(s, binder, (Meaning){.size = size});
}

void substitute_type_for(Substitution *s, const Binder *binder, Binders params, Type *type) {
    define(s, binder, (Meaning){.type = type, .params = params});
}

void substitute_binder_for(Substitution *s, const Binder *binder, Binder *replacement) {
    define(s, binder, (Meaning){.binder = replacement});
}

bool substitution_has(const Substitution *s, const Binder *binder) {
    return meaning_of(s, binder) != NULL;
}

Binder *substitute_binder(const Substitution *s, Binder *binder) {
    const Meaning *meaning = meaning_of(s, binder);
    return meaning && meaning->binder ? meaning->binder : binder;
}

// A type can contain another copy of itself, as in `f f`, whose binders are its own.
static Type *substitute_under(Substitution *s, Type *type, Binders bound) {
    Arena *scratch = s->map.k->c->scratch;
    EACH (i, bound) {
        const Meaning *outer = map_get(&s->meanings, bound.at[i]);
        if (!outer) continue;
        Map done = s->done;
        s->done = (Map){0};
        map_put(scratch, &s->meanings, bound.at[i], NULL);
        Type *result = substitute_under(s, type, bound);
        map_put(scratch, &s->meanings, bound.at[i], outer);
        s->done = done;
        return result;
    }
    return type_map_parts(&s->map, type);
}

static Type *map_type(TypeMap *map, Type *type) {
    Substitution *s = (Substitution *)map;
    if (type->kind == TYPE_EXISTS) return substitute_under(s, type, type->exists.sizes);
    if (type->kind == TYPE_FUNCTION && type->function.binder)
        return substitute_under(s, type, (Binders){&type->function.binder, 1, 1});
    type = type_map_parts(map, type);
    if (type->kind != TYPE_NAMED) return type;
    const Meaning *meaning = meaning_of(s, type->named.binder);
    if (!meaning) return type;
    if (meaning->binder) return type_of_binder(map->k, meaning->binder, type->named.args);
    return instantiate(map->k, meaning->type, meaning->params, type->named.args.at);
}

typedef struct {
    Substitution *s;
    bool changed;
} Rewriting;

static void rewrite_operand(Exp **operand, void *data) {
    Rewriting *rewriting = data;
    Exp *before = size_resolve(*operand);
    *operand = substitute_size(rewriting->s, before);
    rewriting->changed |= *operand != before;
}

static void rewrite_type(Rewriting *rewriting, Type **type) {
    Type *before = type_resolve(*type);
    *type = substitute_type(rewriting->s, before);
    rewriting->changed |= *type != before;
}

static void rewrite_instance(Rewriting *rewriting, Exp *name) {
    size_t count = name->name.binder->params.len;
    Binder *renamed = substitute_binder(rewriting->s, name->name.binder);
    rewriting->changed |= renamed != name->name.binder;
    name->name.binder = renamed;
    if (!name->name.args) return;
    name->name.args =
        arena_copy(rewriting->s->map.k->arena, name->name.args, count, sizeof(TypeArg));
    for (size_t i = 0; i < count; i++) {
        TypeArg *arg = &name->name.args[i];
        if (arg->type)
            rewrite_type(rewriting, &arg->type);
        else
            rewrite_operand(&arg->size, rewriting);
    }
}

static Exp *rewrite_parts(Substitution *s, Exp *size) {
    Checker *k = s->map.k;
    Exp *done = map_get(&s->done, size);
    if (done) return done;
    map_put(k->c->scratch, &s->done, size, size);
    Rewriting rewriting = {s, false};
    Exp *copy = exp_copy(k->arena, size);
    exp_each_operand(copy, rewrite_operand, &rewriting);
    rewrite_type(&rewriting, &copy->type);
    if (copy->kind == EXP_NAME) rewrite_instance(&rewriting, copy);
    if (!rewriting.changed) return size;
    map_put(k->c->scratch, &s->done, size, copy);
    return copy;
}

// Whether nothing but a replacement of the whole can change it.
static bool is_atom(const Substitution *s, const Exp *size) {
    if (size->kind != EXP_NAME) return size->kind == EXP_LITERAL;
    Binder *binder = size->name.binder;
    if (binder->kind == BINDER_BUILTIN)
        return type_resolve(size->name.args[0].type)->kind == TYPE_PRIM;
    return !binder->params.len && type_resolve(size->type)->kind == TYPE_PRIM &&
           !substitution_has(s, binder);
}

Exp *substitute_size(Substitution *s, Exp *size) {
    size = size_resolve(size);
    EACH (i, s->rewrites) {
        if (sizes_equal(s->map.k, s->rewrites.at[i].form, size))
            return s->rewrites.at[i].replacement;
    }
    if (is_atom(s, size)) return size;
    const Meaning *meaning = size->kind == EXP_NAME ? meaning_of(s, size->name.binder) : NULL;
    return meaning && meaning->size ? meaning->size : rewrite_parts(s, size);
}

static Exp *map_size(TypeMap *map, Exp *size) { return substitute_size((Substitution *)map, size); }

Substitution substitution(Checker *k) { return (Substitution){.map = {k, map_type, map_size}}; }

Type *substitute_type(Substitution *s, Type *type) { return map_type(&s->map, type_resolve(type)); }

Type *instantiate(Checker *k, Type *type, Binders params, const TypeArg *args) {
    Substitution s = substitution(k);
    // Until then the sizes that the definition writes are not checked expressions.
    if (!k->current.sizing) s.map.size = NULL;
    EACH (i, params) {
        if (args[i].type)
            substitute_type_for(&s, params.at[i], (Binders){0}, args[i].type);
        else if (s.map.size)
            substitute_size_for(&s, params.at[i], args[i].size);
    }
    return s.meanings.len ? substitute_type(&s, type) : type;
}

Type *replace_binder(Checker *k, Type *type, const Binder *binder, Exp *size) {
    Substitution s = substitution(k);
    substitute_size_for(&s, binder, size);
    return substitute_type(&s, type);
}
