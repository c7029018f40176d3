// types.c: making types and binders, and taking types apart.
#include <stdlib.h>
#include <string.h>

#include "compiler/check/sizes.h"

static bool is_number(Name name) { return name[0] >= '0' && name[0] <= '9'; }

int field_compare(Name a, Name b) {
    if (a == b) return 0;
    if (is_number(a) != is_number(b)) return is_number(a) ? -1 : 1;
    if (is_number(a) && strlen(a) != strlen(b)) return strlen(a) < strlen(b) ? -1 : 1;
    return strcmp(a, b);
}

static int compare_fields(const void *a, const void *b) {
    return field_compare(((const TypeField *)a)->name, ((const TypeField *)b)->name);
}

ptrdiff_t type_field_index(const Type *type, Name name) {
    if (!type->fields.len) return -1;
    TypeField key = {.name = name};
    const TypeField *found =
        bsearch(&key, type->fields.at, type->fields.len, sizeof key, compare_fields);
    return found ? found - type->fields.at : -1;
}

Type *type_field(const Type *type, Name name) {
    ptrdiff_t index = type_field_index(type, name);
    return index < 0 ? NULL : type->fields.at[index].type;
}

bool type_is_tuple(const Type *type) {
    if (type->kind != TYPE_RECORD || type->fields.len == 1) return false;
    EACH (i, type->fields) {
        Name name = type->fields.at[i].name;
        if (!is_number(name) || strtoull(name, NULL, 10) != i) return false;
    }
    return true;
}

Binder *binder_new(Checker *k, BinderKind kind, Identifier id) {
    Binder *binder = NEW(k->arena, Binder);
    *binder = (Binder){.kind = kind, .id = ++k->binder_count, .name = id.name, .span = id.span};
    binder->facts = NEW(k->arena, BinderFacts);
    if (kind == BINDER_SIZE) binder->type = k->prims[PRIM_I64];
    return binder;
}

Binder *binder_copy(Checker *k, const Binder *binder) {
    Binder *copy = arena_copy(k->arena, binder, 1, sizeof *binder);
    copy->id = ++k->binder_count;
    copy->facts = NEW(k->arena, BinderFacts);
    const BinderFacts *facts = binder->facts;
    *copy->facts =
        (BinderFacts){.origin = facts->origin, .def = facts->def, .always_new = facts->always_new};
    return copy;
}

Type *type_new(Checker *k, Type type) { return arena_copy(k->arena, &type, 1, sizeof type); }

Type *type_array(Checker *k, Exp *size, Type *element) {
    return type_new(k, (Type){.kind = TYPE_ARRAY, .array = {size, element}});
}

Type *type_function(Checker *k, Type *param, Type *result) {
    return type_new(k,
                    (Type){.kind = TYPE_FUNCTION, .function = {.param = param, .result = result}});
}

Type *type_of_binder(Checker *k, Binder *binder, TypeArgs args) {
    return type_new(k, (Type){.kind = TYPE_NAMED, .named = {binder, args}});
}

Type *type_exists(Checker *k, Binders sizes, Type *body) {
    return sizes.len ? type_new(k, (Type){.kind = TYPE_EXISTS, .exists = {sizes, body}}) : body;
}

Type *type_with_fields(Checker *k, TypeKind kind, TypeFields fields) {
    if (fields.len > 1) qsort(fields.at, fields.len, sizeof *fields.at, compare_fields);
    return type_new(k, (Type){.kind = kind, .fields = fields});
}

Type *type_tuple(Checker *k, Types components) {
    TypeFields fields = {0};
    EACH (i, components) {
        if (i == k->tuple_fields.len)
            PUSH(k->arena, &k->tuple_fields, intern(k->c, arena_format(k->arena, "%zu", i)));
        PUSH(k->arena, &fields, (TypeField){k->tuple_fields.at[i], components.at[i]});
    }
    return type_new(k, (Type){.kind = TYPE_RECORD, .fields = fields});
}

Type *type_resolve_and_shorten(Type *type) {
    Type *end = type_resolve(type);
    while (type != end) {
        Type *next = type->variable.link;
        type->variable.link = end;
        type = next;
    }
    return end;
}

Type *type_skeleton(Type *type) {
    type = type_resolve_and_shorten(type);
    while (type->kind == TYPE_EXISTS) type = type_resolve(type->exists.body);
    return type;
}

Lift type_lift(Type *type) {
    type = type_resolve(type);
    Lift lift = LIFT_NONE;
    switch (type->kind) {
    case TYPE_NAMED: return type->named.binder->lift;
    case TYPE_FUNCTION: return LIFT_FULL;
    case TYPE_EXISTS: return type_may_be_function(type->exists.body) ? LIFT_FULL : LIFT_SIZES;
    case TYPE_RECORD:
    case TYPE_SUM:
        EACH (i, type->fields) {
            Lift field = type_lift(type->fields.at[i].type);
            if (field > lift) lift = field;
        }
        return lift;
    default: return lift;
    }
}

bool type_may_be_function(Type *type) { return type_lift(type) == LIFT_FULL; }

TypeArgs identity_args(Checker *k, Binders params) {
    TypeArgs args = {0};
    EACH (i, params) {
        TypeArg arg = {0};
        if (params.at[i]->kind == BINDER_SIZE)
            arg.size = size_of_binder(k, params.at[i]);
        else
            arg.type = type_of_binder(k, params.at[i], (TypeArgs){0});
        PUSH(k->arena, &args, arg);
    }
    return args;
}

// These two map a part in place, and say whether it changed.
static bool map_type(TypeMap *map, Type **part) {
    Type *before = type_resolve(*part);
    *part = map->type(map, before);
    return type_resolve(*part) != type_resolve(before);
}

static bool map_size(TypeMap *map, Exp **part) {
    if (!*part || !map->size) return false;
    Exp *before = size_resolve(*part);
    *part = map->size(map, before);
    return *part != before;
}

static bool map_fields(TypeMap *map, TypeFields *fields) {
    bool changed = false;
    EACH (i, *fields) {
        Type *type = fields->at[i].type;
        if (!map_type(map, &type)) continue;
        if (!changed)
            fields->at = arena_copy(map->k->arena, fields->at, fields->len, sizeof *fields->at);
        fields->cap = fields->len;
        fields->at[i].type = type;
        changed = true;
    }
    return changed;
}

static bool map_args(TypeMap *map, TypeArgs *args) {
    bool changed = false;
    EACH (i, *args) {
        TypeArg arg = args->at[i];
        if (!(arg.type ? map_type(map, &arg.type) : map_size(map, &arg.size))) continue;
        if (!changed) args->at = arena_copy(map->k->arena, args->at, args->len, sizeof arg);
        args->cap = args->len;
        args->at[i] = arg;
        changed = true;
    }
    return changed;
}

Type *type_map_parts(TypeMap *map, Type *type) {
    type = type_resolve(type);
    Type copy = *type;
    bool changed = false;
    switch (type->kind) {
    case TYPE_ARRAY:
        changed = map_size(map, &copy.array.size);
        changed |= map_type(map, &copy.array.element);
        break;
    case TYPE_RECORD:
    case TYPE_SUM: changed = map_fields(map, &copy.fields); break;
    case TYPE_FUNCTION:
        changed = map_type(map, &copy.function.param);
        changed |= map_type(map, &copy.function.result);
        break;
    case TYPE_NAMED: changed = map_args(map, &copy.named.args); break;
    case TYPE_EXISTS: changed = map_type(map, &copy.exists.body); break;
    case TYPE_PRIM:
    case TYPE_VARIABLE:
    case TYPE_ERROR: break;
    }
    return changed ? type_new(map->k, copy) : type;
}
