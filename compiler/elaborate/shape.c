// Types as they are at run time. Sizes are read from values wherever a value has them, and are
// evaluated from types only where none does: the rows of an empty array, an unused payload.
#include "compiler/elaborate/elaborator.h"

static Frame *open_exists(Elaborator *el, Frame *outer, const Type *exists, const Static *value) {
    Frame *frame = frame_new(el, outer);
    Binders sizes = exists->exists.sizes;
    Static *zero = static_leaf(el, literal_size(el, 0));
    EACH (i, sizes)
        bind_meaning(el, frame, sizes.at[i],
                     (Meaning){MEANING_VALUE, .wanted = true, .hidden = true, .value = zero});
    if (value) read_sizes(el, frame, exists->exists.body, value);
    EACH (i, sizes) find_meaning(frame, sizes.at[i])->wanted = false;
    return frame;
}

Type *bare_type(Type *type) {
    type = type_resolve(type);
    return type->kind == TYPE_EXISTS ? bare_type(type->exists.body) : type;
}

Unfolded unfold_type(Elaborator *el, Frame *frame, Type *type, const Static *value) {
    for (type = type_resolve(type);; type = type_resolve(type)) {
        if (type->kind == TYPE_EXISTS) {
            frame = open_exists(el, frame, type, value);
            type = type->exists.body;
            continue;
        }
        if (type->kind != TYPE_NAMED || type->named.binder->kind == BINDER_INTRINSIC)
            return (Unfolded){type, frame, NULL};
        Meaning *meaning = find_meaning(frame, type->named.binder);
        if (!meaning)
            compilation_fault(el->c, "the type `%s` has no meaning", type->named.binder->name);
        if (meaning->is_parameter) return (Unfolded){type, frame, meaning};
        Frame *inner = meaning->frame;
        if (meaning->params && meaning->params->len) {
            inner = frame_new(el, inner);
            bind_arguments(el, inner, *meaning->params, type->named.args.at, frame);
        }
        frame = inner;
        type = meaning->type;
    }
}

Value *evaluate_size(Elaborator *el, Frame *frame, Exp *size) {
    size = size_resolve(size);
    const Meaning *known = size->kind == EXP_LITERAL ? NULL : find_meaning(frame, size);
    if (known) return known->value->value;
    Span span = el->b->span;
    Value *value = evaluate_scalar(el, frame_new(el, frame), size);
    el->b->span = span;
    return value;
}

PrimType tag_type(size_t constructors) { return constructors <= 256 ? PRIM_U8 : PRIM_U32; }

static Static *without_sizes(Elaborator *el, const Static *shape) {
    Values sizes = static_sizes(el, shape);
    EACH (i, sizes) sizes.at[i] = NULL;
    return with_sizes(el, shape, sizes);
}

static Static *build_shape(Elaborator *el, Frame *frame, Type *written, bool sized) {
    Unfolded u = unfold_type(el, frame, written, NULL);
    if (u.parameter && u.parameter->value)
        return sized ? u.parameter->value : without_sizes(el, u.parameter->value);
    if (u.parameter && !u.parameter->type)
        compilation_fault(el->c, "the type `%s` has no argument", u.type->named.binder->name);
    if (u.parameter) return build_shape(el, u.parameter->frame, u.parameter->type, sized);
    switch (u.type->kind) {
    case TYPE_PRIM: return static_leaf_shape(el, u.type->prim);
    case TYPE_ARRAY: {
        Value *size = sized ? clamped(el, evaluate_size(el, u.frame, u.type->array.size)) : NULL;
        return static_array(el, size, build_shape(el, u.frame, u.type->array.element, sized));
    }
    case TYPE_RECORD:
    case TYPE_SUM: {
        TypeFields fields = u.type->fields;
        bool tagged = u.type->kind == TYPE_SUM;
        Static *s = static_new(el, tagged ? STATIC_SUM : STATIC_RECORD, fields.len + tagged);
        if (tagged) s->parts[0] = static_leaf_shape(el, tag_type(fields.len));
        EACH (i, fields) s->parts[i + tagged] = build_shape(el, u.frame, fields.at[i].type, sized);
        return s;
    }
    case TYPE_FUNCTION: return static_new(el, STATIC_FUNCTION, 0);
    case TYPE_NAMED: return static_new(el, STATIC_ACCUMULATOR, 0);
    default: compilation_fault(el->c, "the checker left a type unresolved");
    }
}

Static *shape_of_type(Elaborator *el, Frame *frame, Type *type) {
    return build_shape(el, frame, type, true);
}

Static *skeleton_of_type(Elaborator *el, Frame *frame, Type *type) {
    return build_shape(el, frame, type, false);
}

// Walks a type beside a value of it, in the order of static_sizes.
typedef struct Walk Walk;
struct Walk {
    Elaborator *el;
    void (*dimension)(Walk *, Frame *, Exp *size, Value *actual);
    void (*parameter)(Walk *, Unfolded, const Static *value);
    Flags flags;
    Values sizes;
};

static void walk_type(Walk *w, Frame *frame, Type *written, const Static *value) {
    if (type_resolve(written)->kind == TYPE_PRIM) return;
    Unfolded u = unfold_type(w->el, frame, written, value);
    if (u.parameter) {
        w->parameter(w, u, value);
    } else if (u.type->kind == TYPE_ARRAY) {
        w->dimension(w, u.frame, u.type->array.size, value->size);
        walk_type(w, u.frame, u.type->array.element, static_rows(value));
    } else if (u.type->kind == TYPE_RECORD || u.type->kind == TYPE_SUM) {
        EACH (i, u.type->fields)
            walk_type(w, u.frame, u.type->fields.at[i].type,
                      value->parts[i + (u.type->kind == TYPE_SUM)]);
    }
}

static void read_dimension(Walk *w, Frame *frame, Exp *size, Value *actual) {
    for (size = size_resolve(size); size->kind == EXP_NAME; size = size_resolve(size)) {
        Meaning *meaning = find_meaning(frame, size->name.binder);
        if (meaning && meaning->wanted) {
            meaning->kind = MEANING_VALUE;
            meaning->wanted = false;
            meaning->value = static_leaf(w->el, actual);
            if (source_is_users(&w->el->c->sources, size->name.binder->span) && size->name.path.len)
                static_name(meaning->value, size->name.binder->name);
        }
        // The argument of an abstract type may be what is wanted.
        if (!meaning || meaning->kind != MEANING_SIZE || !meaning->size) return;
        frame = meaning->frame;
        size = meaning->size;
    }
}

static void read_parameter(Walk *w, Unfolded u, const Static *value) {
    (void)w;
    if (u.parameter->wanted) u.parameter->value = (Static *)value;
    u.parameter->wanted = false;
}

void read_sizes(Elaborator *el, Frame *frame, Type *type, const Static *value) {
    Walk walk = {.el = el, .dimension = read_dimension, .parameter = read_parameter};
    walk_type(&walk, frame, type, value);
}

void bind_sizes(Elaborator *el, Frame *frame, Binders sizes, Type *type, const Static *value) {
    if (!sizes.len) return;
    EACH (i, sizes) bind_meaning(el, frame, sizes.at[i], (Meaning){MEANING_SIZE, .wanted = true});
    read_sizes(el, frame, type, value);
    EACH (i, sizes) find_meaning(frame, sizes.at[i])->wanted = false;
}

void remember_sizes(Elaborator *el, Frame *frame, Type *type, const Static *value) {
    type = type_resolve(type);
    if (type->kind == TYPE_RECORD)
        EACH (i, type->fields) remember_sizes(el, frame, type->fields.at[i].type, value->parts[i]);
    if (type->kind != TYPE_ARRAY) return;
    const Exp *size = size_resolve(type->array.size);
    if (size->kind != EXP_NAME && size->kind != EXP_LITERAL && !find_meaning(frame, size))
        bind_value(el, frame, size, static_leaf(el, value->size));
    remember_sizes(el, frame, type->array.element, static_rows(value));
}

// False is always safe: the size then travels with the value.
static bool is_settled(Frame *frame, Exp *size) {
    size = size_resolve(size);
    if (size->kind == EXP_LITERAL || find_meaning(frame, size)) return true;
    if (size->kind == EXP_PROJECT) return is_settled(frame, size->project.record);
    if (size->kind == EXP_APPLY) {
        EACH (i, size->apply.args) {
            if (!is_settled(frame, size->apply.args.at[i])) return false;
        }
        return is_settled(frame, size->apply.function);
    }
    if (size->kind != EXP_NAME) return false;
    if (size->name.binder->kind == BINDER_BUILTIN) return true;
    const Meaning *meaning = find_meaning(frame, size->name.binder);
    if (!meaning || meaning->hidden) return false;
    return meaning->kind != MEANING_SIZE ||
           (meaning->size && is_settled(meaning->frame, meaning->size));
}

static void settle_dimension(Walk *w, Frame *frame, Exp *size, Value *actual) {
    (void)actual;
    PUSH(w->el->arena, &w->flags, is_settled(frame, size));
}

static void settle_parameter(Walk *w, Unfolded u, const Static *value) {
    Values sizes = static_sizes(w->el, value);
    EACH (i, sizes) PUSH(w->el->arena, &w->flags, u.type->named.binder->lift == LIFT_NONE);
}

Flags settled_sizes(Elaborator *el, Frame *frame, Type *type, const Static *value) {
    Walk walk = {.el = el, .dimension = settle_dimension, .parameter = settle_parameter};
    walk_type(&walk, frame, type, value);
    return walk.flags;
}

static void demand_dimension(Walk *w, Frame *frame, Exp *size, Value *actual) {
    (void)actual;
    PUSH(w->el->arena, &w->sizes, evaluate_size(w->el, frame, size));
}

// The checker has made sure of the sizes within a type parameter.
static void demand_parameter(Walk *w, Unfolded u, const Static *value) {
    (void)u;
    Values sizes = static_sizes(w->el, value);
    PUSH_ALL(w->el->arena, &w->sizes, sizes);
}

Values demanded_sizes(Elaborator *el, Frame *frame, Type *type, const Static *value) {
    Walk walk = {.el = el, .dimension = demand_dimension, .parameter = demand_parameter};
    walk_type(&walk, frame, type, value);
    return walk.sizes;
}
