// stars.c: the asterisks that mark consumed parameters and alias-free results. They belong to a
// function type, not to the types of its parameter and result, so inference never spreads them.
#include "compiler/check/checker.h"

Stars *stars_field(Stars *stars, size_t index) {
    if (!stars || stars->whole) return stars;
    return index < stars->fields.len ? stars->fields.at[index] : NULL;
}

bool stars_any(const Stars *stars) {
    for (size_t i = 0; stars && i < stars->fields.len; i++) {
        if (stars_any(stars->fields.at[i])) return true;
    }
    return stars && stars->whole;
}

typedef struct {
    Name name;
    Stars *stars;
} NamedStars;
typedef VEC(NamedStars) NamedStarsList;

// Puts the fields in the order that their type has them.
static Stars *stars_of_fields(Checker *k, NamedStarsList list) {
    Stars *stars = NULL;
    EACH (i, list) {
        if (!list.at[i].stars) continue;
        if (!stars) {
            stars = NEW(k->arena, Stars);
            EACH (j, list) PUSH(k->arena, &stars->fields, NULL);
        }
        size_t rank = 0;
        EACH (j, list) rank += field_compare(list.at[j].name, list.at[i].name) < 0;
        stars->fields.at[rank] = list.at[i].stars;
    }
    return stars;
}

static Stars *stars_of_payload(Checker *k, TypeExps payload) {
    Stars stars = {0};
    bool any = false;
    EACH (i, payload) {
        PUSH(k->arena, &stars.fields, stars_of_type_exp(k, payload.at[i]));
        any |= LAST(stars.fields) != NULL;
    }
    return any ? arena_copy(k->arena, &stars, 1, sizeof stars) : NULL;
}

Stars *stars_of_type_exp(Checker *k, const TypeExp *exp) {
    NamedStarsList list = {0};
    switch (exp->kind) {
    case TYPE_EXP_UNIQUE: return arena_copy(k->arena, &(Stars){.whole = true}, 1, sizeof(Stars));
    case TYPE_EXP_EXISTS: return stars_of_type_exp(k, exp->exists.body);
    case TYPE_EXP_RECORD:
        EACH (i, exp->fields) {
            TypeExpField field = exp->fields.at[i];
            PUSH(k->c->scratch, &list,
                 (NamedStars){field.id.name, stars_of_type_exp(k, field.type)});
        }
        return stars_of_fields(k, list);
    case TYPE_EXP_SUM:
        EACH (i, exp->constructors) {
            TypeExpConstructor constructor = exp->constructors.at[i];
            PUSH(k->c->scratch, &list,
                 (NamedStars){constructor.id.name, stars_of_payload(k, constructor.payload)});
        }
        return stars_of_fields(k, list);
    default: return NULL;
    }
}

Stars *stars_of_pattern(Checker *k, const Pattern *pattern) {
    if (pattern->kind == PATTERN_ASCRIPTION) {
        Stars *written = stars_of_type_exp(k, pattern->ascription.type);
        return stars_union(k, written, stars_of_pattern(k, pattern->ascription.pattern));
    }
    if (pattern->kind != PATTERN_RECORD) return NULL;
    NamedStarsList list = {0};
    EACH (i, pattern->fields) {
        PatternField field = pattern->fields.at[i];
        PUSH(k->c->scratch, &list, (NamedStars){field.id.name, stars_of_pattern(k, field.pattern)});
    }
    return stars_of_fields(k, list);
}

Stars *stars_union(Checker *k, Stars *a, Stars *b) {
    if (!b || (a && a->whole)) return a;
    if (!a || b->whole) return b;
    Stars *both = NEW(k->arena, Stars);
    for (size_t i = 0; i < a->fields.len || i < b->fields.len; i++)
        PUSH(k->arena, &both->fields, stars_union(k, stars_field(a, i), stars_field(b, i)));
    return both;
}

bool stars_cover(Stars *have, Stars *want, Type *type) {
    if (!want || (have && have->whole)) return true;
    type = type_skeleton(type);
    if (type->kind == TYPE_VARIABLE && type->variable.facts->skeleton)
        type = type_skeleton(type->variable.facts->skeleton);
    if (type->kind == TYPE_PRIM || type->kind == TYPE_FUNCTION) return true;
    if (type->kind != TYPE_RECORD && type->kind != TYPE_SUM) return !want->whole;
    EACH (i, type->fields) {
        if (!stars_cover(stars_field(have, i), stars_field(want, i), type->fields.at[i].type))
            return false;
    }
    return true;
}
