// unify.c: solving for type variables, with sizes ignored.
//
// A variable may be limited to some primitive types (a literal, an overloaded operator) or to a
// record or sum with certain fields. Whatever else must hold of a type is a demand, checked once
// when the whole definition has been inferred.
#include "compiler/check/infer.h"

// The formats of values have one byte for an array's rank.
enum { MOST_TYPE_PARTS = 100000, MOST_DIMENSIONS = 255 };

Type *variable_new(Checker *k, Span span) {
    TypeVariable *facts = NEW(k->arena, TypeVariable);
    *facts = (TypeVariable){.stamp = tick(k), .span = span, .lift = LIFT_FULL};
    Type *variable = type_new(k, (Type){.kind = TYPE_VARIABLE, .variable.facts = facts});
    PUSH(k->c->scratch, &k->current.variables, variable);
    return variable;
}

Type *variable_among(Checker *k, Span span, PrimSet prims) {
    Type *variable = variable_new(k, span);
    variable->variable.facts->prims = prims;
    return variable;
}

Type *variable_with_field(Checker *k, Span span, TypeKind kind, TypeField field) {
    TypeFields fields = {0};
    PUSH(k->arena, &fields, field);
    Type *variable = variable_new(k, span);
    variable->variable.facts->partial = type_with_fields(k, kind, fields);
    return variable;
}

// Checks that a type may be a variable's solution, and passes the variable's scope on.
typedef struct {
    TypeMap map;
    const Type *variable;
    size_t parts;
    bool refused;
} Admission;

static Type *admit_type(TypeMap *map, Type *type) {
    Admission *admission = (Admission *)map;
    Mismatch *mismatch = &map->k->current.mismatch;
    uint32_t stamp = admission->variable->variable.facts->stamp;
    if (++admission->parts > (size_t)2 * MOST_TYPE_PARTS) {
        mismatch->reason = "the type would have too many parts";
        admission->refused = true;
        return type;
    }
    if (type == admission->variable) {
        mismatch->reason = "the type would have to contain itself";
        admission->refused = true;
    } else if (type->kind == TYPE_VARIABLE) {
        TypeVariable *inner = type->variable.facts;
        if (inner->stamp > stamp) inner->stamp = stamp;
        if (inner->partial) type_map_parts(map, inner->partial);
    } else if (type->kind == TYPE_NAMED && type->named.binder->facts->stamp > stamp) {
        mismatch->escaped = type->named.binder;
        admission->refused = true;
    }
    return type_map_parts(map, type);
}

static bool admits(Checker *k, const Type *variable, Type *type) {
    Admission admission = {{k, admit_type, NULL}, variable, 0, false};
    admit_type(&admission.map, type);
    return !admission.refused;
}

static bool lacks_field(Checker *k, const Type *type, Name name) {
    k->current.mismatch.lacking = type;
    k->current.mismatch.field = name;
    k->current.mismatch.reason =
        arena_format(k->arena, "only one of them has the %s%s`",
                     type->kind == TYPE_SUM ? "constructor `#" : "field `", name);
    return false;
}

static bool unify_field(Checker *k, const Type *owner, TypeField field, Type *other) {
    if (owner->kind == TYPE_SUM &&
        type_skeleton(field.type)->fields.len != type_skeleton(other)->fields.len) {
        k->current.mismatch.reason =
            arena_format(k->arena, "they differ in how many values `#%s` carries", field.name);
        return false;
    }
    return skeletons_unify(k, field.type, other);
}

// Whether `whole` has every field of `part`, with the same type.
static bool has_fields(Checker *k, const Type *whole, const Type *part) {
    EACH (i, part->fields) {
        TypeField field = part->fields.at[i];
        bool aligned = i < whole->fields.len && whole->fields.at[i].name == field.name;
        Type *other = aligned ? whole->fields.at[i].type : type_field(whole, field.name);
        if (!other) return lacks_field(k, whole, field.name);
        if (!unify_field(k, whole, field, other)) return false;
    }
    return true;
}

// Adds the fields of `from` to `into`, in place.
static bool merge_fields(Checker *k, Type *into, const Type *from) {
    EACH (i, from->fields) {
        TypeField field = from->fields.at[i];
        Type *other = type_field(into, field.name);
        if (other) {
            if (!unify_field(k, into, field, other)) return false;
            continue;
        }
        PUSH(k->arena, &into->fields, field);
        TypeField *at = &LAST(into->fields);
        for (; at > into->fields.at && field_compare(at[-1].name, field.name) > 0; at--)
            at[0] = at[-1];
        *at = field;
    }
    return true;
}

static bool merge_variables(Checker *k, Type *old, Type *young) {
    TypeVariable *kept = old->variable.facts, *lost = young->variable.facts;
    if ((kept->prims && lost->partial) || (kept->partial && lost->prims)) return false;
    if (kept->prims && lost->prims && !(kept->prims & lost->prims)) return false;
    if (kept->partial && !admits(k, young, kept->partial)) return false;
    if (lost->partial && !admits(k, old, lost->partial)) return false;
    if (kept->partial && lost->partial) {
        if (kept->partial->kind != lost->partial->kind) return false;
        if (!merge_fields(k, kept->partial, lost->partial)) return false;
    } else if (lost->partial) {
        kept->partial = lost->partial;
        kept->span = lost->span;
    }
    if (lost->prims) kept->prims = kept->prims ? kept->prims & lost->prims : lost->prims;
    young->variable.link = old;
    return true;
}

static bool solve(Checker *k, Type *variable, Type *type) {
    const TypeVariable *facts = variable->variable.facts;
    if (facts->prims && (type->kind != TYPE_PRIM || !(facts->prims >> type->prim & 1)))
        return false;
    if (type->kind != TYPE_PRIM && !admits(k, variable, type)) return false;
    if (facts->partial &&
        (type->kind != facts->partial->kind || !has_fields(k, type, facts->partial)))
        return false;
    variable->variable.link = type;
    return true;
}

static bool unify_named(Checker *k, const Type *a, const Type *b) {
    if (a->named.binder != b->named.binder) return false;
    EACH (i, a->named.args) {
        Type *arg = a->named.args.at[i].type;
        if (arg && !skeletons_unify(k, arg, b->named.args.at[i].type)) return false;
    }
    return true;
}

static bool unify_records(Checker *k, const Type *a, const Type *b) {
    return a->fields.len < b->fields.len ? has_fields(k, a, b) : has_fields(k, b, a);
}

bool skeletons_unify(Checker *k, Type *a, Type *b) {
    a = type_skeleton(a);
    b = type_skeleton(b);
    if (a == b) return true;
    if (a->kind == TYPE_ERROR || b->kind == TYPE_ERROR) {
        k->current.poisoned = true;
        return true;
    }
    if (a->kind == TYPE_VARIABLE && b->kind == TYPE_VARIABLE) {
        bool a_is_older = a->variable.facts->stamp <= b->variable.facts->stamp;
        return a_is_older ? merge_variables(k, a, b) : merge_variables(k, b, a);
    }
    if (a->kind == TYPE_VARIABLE) return solve(k, a, b);
    if (b->kind == TYPE_VARIABLE) return solve(k, b, a);
    if (a->kind != b->kind) return false;
    switch (a->kind) {
    case TYPE_PRIM: return a->prim == b->prim;
    case TYPE_ARRAY: return skeletons_unify(k, a->array.element, b->array.element);
    case TYPE_FUNCTION:
        return skeletons_unify(k, a->function.param, b->function.param) &&
               skeletons_unify(k, a->function.result, b->function.result);
    case TYPE_NAMED: return unify_named(k, a, b);
    default: return unify_records(k, a, b);
    }
}

// Points at what limited a variable, when that was somewhere else.
static void note_limit(Checker *k, Type *type, Span reported) {
    type = type_skeleton(type);
    if (type->kind != TYPE_VARIABLE) return;
    const TypeVariable *facts = type->variable.facts;
    bool elsewhere = facts->span.begin < reported.begin || facts->span.end > reported.end;
    if (facts->partial && elsewhere)
        diag_note(k->c, facts->span, "this makes it `%s`", show_type(k, type));
}

bool expect_type(Checker *k, Span span, Type *expected, Type *found) {
    k->current.mismatch = (Mismatch){0};
    if (skeletons_unify(k, expected, found)) return true;
    diag_error(k->c, span, "expected `%s`, found `%s`", show_type(k, expected),
               show_type(k, found));
    Mismatch mismatch = k->current.mismatch;
    if (mismatch.reason) diag_note(k->c, (Span){0}, "%s", mismatch.reason);
    if (mismatch.lacking) suggest_field(k, mismatch.field, mismatch.lacking);
    if (mismatch.escaped) {
        diag_note(k->c, mismatch.escaped->span, "the type `%s` would be needed outside its scope",
                  mismatch.escaped->name);
    }
    note_limit(k, expected, span);
    note_limit(k, found, span);
    return false;
}

bool expect_among(Checker *k, Span span, PrimSet prims, Type *found) {
    found = type_skeleton(found);
    if (found->kind == TYPE_PRIM && prims >> found->prim & 1) return true;
    if (found->kind == TYPE_VARIABLE && found->variable.facts->prims & prims) {
        found->variable.facts->prims &= prims;
        return true;
    }
    return expect_type(k, span, variable_among(k, span, prims), found);
}

typedef struct {
    TypeMap map;
    size_t parts, rank;
    bool too_deep, has_error;
} PartCount;

static Type *count_parts(TypeMap *map, Type *type) {
    PartCount *count = (PartCount *)map;
    if (++count->parts > MOST_TYPE_PARTS) return type;
    bool is_array = type->kind == TYPE_ARRAY;
    count->rank += is_array;
    count->too_deep |= count->rank > MOST_DIMENSIONS;
    count->has_error |= type->kind == TYPE_ERROR;
    type = type_map_parts(map, type);
    count->rank -= is_array;
    return type;
}

Type *limit_type(Checker *k, Type *type, Span span) {
    PartCount count = {.map = {k, count_parts, NULL}};
    count_parts(&count.map, type_resolve_and_shorten(type));
    if (count.parts > MOST_TYPE_PARTS)
        diag_error(k->c, span, "the type of this has more than %d parts", MOST_TYPE_PARTS);
    else if (!count.too_deep)
        return type;
    else if (!count.has_error)
        diag_error(k->c, span, "an array can have at most %d dimensions", MOST_DIMENSIONS);
    return k->error;
}

void demand(Checker *k, Demand demand) {
    if (type_skeleton(demand.type)->kind != TYPE_PRIM)
        PUSH(k->c->scratch, &k->current.demands, demand);
}

// The part of `type` that breaks the demand, or NULL. Variables take the demand on.
static Type *find_breach(DemandKind kind, Type *type) {
    Lift allowed = kind == DEMAND_NO_FUNCTION ? LIFT_SIZES : LIFT_NONE;
    type = type_skeleton(type);
    switch (type->kind) {
    case TYPE_ARRAY: return kind == DEMAND_EQUALITY ? find_breach(kind, type->array.element) : NULL;
    case TYPE_RECORD:
    case TYPE_SUM:
        EACH (i, type->fields) {
            Type *breach = find_breach(kind, type->fields.at[i].type);
            if (breach) return breach;
        }
        return NULL;
    case TYPE_FUNCTION: return type;
    case TYPE_NAMED:
        return kind == DEMAND_EQUALITY || type->named.binder->lift > allowed ? type : NULL;
    case TYPE_VARIABLE:
        if (type->variable.facts->lift > allowed) type->variable.facts->lift = allowed;
        return kind == DEMAND_EQUALITY ? type : NULL;
    default: return NULL;
    }
}

static void check_demand(Checker *k, Demand demand) {
    Type *breach = find_breach(demand.kind, demand.type);
    if (!breach) return;
    const char *shown = show_type(k, breach);
    if (demand.kind == DEMAND_EQUALITY) {
        if (breach->kind == TYPE_VARIABLE)
            diag_error(k->c, demand.span, "the type compared here is ambiguous; annotate it");
        else
            diag_error(k->c, demand.span, "values of type `%s` cannot be compared", shown);
        return;
    }
    const char *subject = demand.subject;
    if (demand.param)
        subject = arena_format(k->arena, "the type parameter `%s`", demand.param->name);
    if (breach->kind == TYPE_FUNCTION) {
        diag_error(k->c, demand.span, "%s cannot be a function, but is `%s`", subject, shown);
    } else {
        diag_error(k->c, demand.span, "%s cannot be of the lifted type `%s`", subject, shown);
        diag_note(k->c, breach->named.binder->span, "`%s` may hide %s", breach->named.binder->name,
                  breach->named.binder->lift == LIFT_FULL ? "a function" : "sizes");
    }
    if (demand.param && !source_of(&k->c->sources, demand.param->span.file)->builtin)
        diag_note(k->c, demand.param->span, "`%s` is declared here", demand.param->name);
}

static PrimType default_among(PrimSet prims) {
    return prims >> PRIM_I32 & 1 ? PRIM_I32 : prims >> PRIM_F64 & 1 ? PRIM_F64 : PRIM_BOOL;
}

static void apply_default(Checker *k, Type *variable) {
    const TypeVariable *facts = variable->variable.facts;
    if (facts->prims) {
        variable->variable.link = k->prims[default_among(facts->prims)];
    } else if (facts->partial) {
        diag_error(k->c, facts->span, "the type `%s` is ambiguous; annotate it with all its %s",
                   show_type(k, variable),
                   facts->partial->kind == TYPE_SUM ? "constructors" : "fields");
    }
}

typedef struct {
    TypeMap map;
    Binders *params;
} Generalisation;

static Type *generalise(TypeMap *map, Type *type) {
    if (type->kind != TYPE_VARIABLE) return type_map_parts(map, type);
    Checker *k = map->k;
    Binders *params = ((Generalisation *)map)->params;
    Name name = intern(k->c, arena_format(k->c->scratch, "t%zu", params->len));
    Binder *param = binder_new(k, BINDER_TYPE, (Identifier){name, type->variable.facts->span});
    param->lift = type->variable.facts->lift;
    PUSH(k->arena, params, param);
    return type->variable.link = type_of_binder(k, param, (TypeArgs){0});
}

void finish_inference(Checker *k, Binder *binder) {
    Definition *current = &k->current;
    // After an error, what is still unknown is most likely its consequence.
    if (definition_failed(k)) return;
    EACH (i, current->variables) {
        // A solution grows when the variables in it are solved in their turn.
        Type *variable = current->variables.at[i];
        if (limit_type(k, variable, variable->variable.facts->span) != variable) return;
    }
    EACH (i, current->variables) {
        if (!current->variables.at[i]->variable.link) apply_default(k, current->variables.at[i]);
    }
    if (definition_failed(k)) return;
    EACH (i, current->demands) check_demand(k, current->demands.at[i]);
    if (binder) {
        Generalisation generalisation = {{k, generalise, NULL}, &binder->params};
        generalise(&generalisation.map, type_resolve(binder->type));
    }
    EACH (i, current->variables) {
        Type *variable = current->variables.at[i];
        if (!variable->variable.link) variable->variable.link = k->unit;
    }
    current->variables.len = 0;
    current->sizing = true;
}
