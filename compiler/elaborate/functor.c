// functor.c: applies parametric modules. An application to the same arguments as an earlier one
// shares its members, so that a tree of equal applications makes one copy of each function.
#include <string.h>

#include "compiler/elaborate/elaborator.h"

typedef struct Instance {
    struct Instance *next; // With the same hash.
    const void **key;      // The functor's meaning, then what each argument stands for.
    Frame *members;
} Instance;

static bool passes_on(Binders params, const TypeArg *args, size_t count) {
    for (size_t i = 0; i < count && count == params.len; i++) {
        const Type *type = args[i].type ? type_resolve(args[i].type) : NULL;
        const Exp *size = type ? NULL : size_resolve(args[i].size);
        if (type ? type->kind != TYPE_NAMED || type->named.binder != params.at[i]
                 : size->kind != EXP_NAME || size->name.binder != params.at[i])
            return false;
    }
    return count == params.len;
}

// The binder of which this is just another name, as matching a module type makes; or NULL.
static const Binder *renamed_binder(const Meaning *meaning) {
    if (meaning->kind == MEANING_DEFINITION) {
        const ValueDef *def = meaning->def;
        if (def->params.len || def->body->kind != EXP_NAME) return NULL;
        const Binder *target = def->body->name.binder;
        return passes_on(def->binder->params, def->body->name.args, target->params.len) ? target
                                                                                        : NULL;
    }
    const Type *type = meaning->kind == MEANING_TYPE ? type_resolve(meaning->type) : NULL;
    if (!type || type->kind != TYPE_NAMED) return NULL;
    return passes_on(*meaning->params, type->named.args.at, type->named.args.len)
               ? type->named.binder
               : NULL;
}

static const void *identity_of(const Meaning *meaning) {
    for (const Binder *binder; (binder = renamed_binder(meaning));) {
        const Meaning *next = find_meaning(meaning->frame, binder);
        if (!next) return binder->kind == BINDER_INTRINSIC ? (const void *)binder : meaning;
        meaning = next;
    }
    const Type *type = meaning->kind == MEANING_TYPE ? type_resolve(meaning->type) : NULL;
    return type && type->kind == TYPE_PRIM ? (const void *)prim_type_name(type->prim) : meaning;
}

static void share_meanings(Elaborator *el, Frame *to, Binders names, Frame *from, Binders sources) {
    EACH (i, names)
        map_put(el->arena, &to->meanings, names.at[i], require_meaning(el, from, sources.at[i]));
}

static Frame *instance_of(Elaborator *el, const Meaning *functor, Frame *frame, Binders arguments) {
    size_t length = 1 + arguments.len;
    const void **key = NEW_ARRAY(el->arena, const void *, length);
    uint64_t hash = 0;
    for (size_t i = 0; i < length; i++) {
        key[i] = i ? identity_of(require_meaning(el, frame, arguments.at[i - 1])) : functor;
        hash = hash_mix(hash, (uintptr_t)key[i]);
    }
    Instance *first = map_get_int(&el->instances, hash);
    for (const Instance *known = first; known; known = known->next)
        if (known->key[0] == functor && !memcmp(known->key, key, length * sizeof *key))
            return known->members;
    Instance *made = NEW(el->arena, Instance);
    *made = (Instance){first, key, frame_new(el, functor->frame)};
    map_put_int(el->arena, &el->instances, hash, made);
    share_meanings(el, made->members, functor->functor->functor.inputs, frame, arguments);
    bind_items(el, made->members, functor->functor->functor.body);
    return made->members;
}

void bind_application(Elaborator *el, Frame *frame, const Item *item) {
    const Meaning *functor = require_meaning(el, frame, item->apply.functor);
    Frame *members = instance_of(el, functor, frame, item->apply.arguments);
    share_meanings(el, frame, item->apply.results, members, functor->functor->functor.outputs);
}
