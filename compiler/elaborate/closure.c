// closure.c: one walk copies all that a call's functions can look up in local frames. It notes the
// structure as it goes, and either collects the data or puts other data in its place.
#include "compiler/elaborate/closure.h"

#include "compiler/check/checker.h"

typedef struct {
    Elaborator *el;
    Closures found;
    Static *const *replacements; // NULL when collecting.
    Map copies;                  // Of callables and meanings, which may be shared or recursive.
    bool failed;
} Conversion;

typedef struct {
    void *copy;
    size_t number;
} Copy;

// Fills `to` with the meanings that some code needs from `from`.
typedef struct {
    Conversion *conversion;
    const Frame *from;
    Frame *to;
    Map seen; // Types and expressions.
} Restriction;

static void note(Conversion *c, uint64_t word) { PUSH(c->el->arena, &c->found.signature, word); }
static void note_pointer(Conversion *c, const void *pointer) { note(c, (uintptr_t)pointer); }

// The copy that has been made of it, or NULL.
static void *earlier_copy(Conversion *c, const void *original) {
    const Copy *known = map_get(&c->copies, original);
    note(c, known ? known->number : 0);
    return known ? known->copy : NULL;
}

static void *start_copy(Conversion *c, const void *original, size_t size) {
    Arena *arena = c->el->arena;
    Copy *made = NEW(arena, Copy);
    *made = (Copy){arena_copy(arena, original, 1, size), c->copies.len + 1};
    map_put(arena, &c->copies, original, made);
    return made->copy;
}

static Static *take_data(Conversion *c, Static *data) {
    c->failed |= static_contains(data, STATIC_ACCUMULATOR);
    PUSH(c->el->arena, &c->found.data, data);
    return c->replacements ? c->replacements[c->found.data.len - 1] : data;
}

static Callable *convert_callable(Conversion *c, const Callable *original);

// The call's own arguments cross it anyway, so only what a closure holds `is_held`.
static Static *convert_static(Conversion *c, Static *s, bool is_held) {
    bool has_function = static_contains(s, STATIC_FUNCTION);
    note(c, has_function ? 1 + s->count : 0);
    if (!has_function) return is_held ? take_data(c, s) : s;
    Static *copy = static_like(c->el, s);
    if (s->kind == STATIC_FUNCTION && s->callable)
        copy->callable = convert_callable(c, s->callable);
    for (size_t i = 0; i < s->count; i++) copy->parts[i] = convert_static(c, s->parts[i], is_held);
    return copy;
}

static Restriction restriction_of(Conversion *c, const Frame *frame) {
    const Frame *module = frame;
    while (module && !module->is_module) module = module->outer;
    note_pointer(c, module);
    return (Restriction){c, frame, frame_new(c->el, module), {0}};
}

static void need_exp(Exp **slot, void *restriction);
static void need_size(Restriction *r, Exp *size);
static void need_type(Restriction *r, Type *type);
static void need_definition(Restriction *r, const ValueDef *def);

static Meaning *convert_meaning(Conversion *c, const Meaning *original) {
    Meaning *copy = earlier_copy(c, original);
    if (copy) return copy;
    copy = start_copy(c, original, sizeof *original);
    note(c, copy->kind);
    note(c, (copy->value ? 1u : 0u) | (copy->is_parameter ? 2u : 0u) | (copy->hidden ? 4u : 0u));
    if (copy->value) {
        bool is_shape = copy->kind == MEANING_TYPE;
        copy->value = is_shape ? take_data(c, without_leaves(c->el, copy->value))
                               : convert_static(c, copy->value, true);
        return copy;
    }
    Restriction r = restriction_of(c, original->frame);
    copy->frame = r.to;
    note_pointer(c, copy->def); // Or whichever member of the union is in use.
    if (copy->kind == MEANING_DEFINITION) need_definition(&r, original->def);
    if (copy->kind == MEANING_SIZE && copy->size) need_size(&r, copy->size);
    if (copy->kind == MEANING_TYPE && copy->type) need_type(&r, copy->type);
    return copy;
}

// True if a local frame gives the key a meaning.
static bool need_key(Restriction *r, const void *key) {
    if (map_get(&r->to->meanings, key)) return true;
    for (const Frame *frame = r->from; frame && !frame->is_module; frame = frame->outer) {
        const Meaning *meaning = map_get(&frame->meanings, key);
        r->conversion->found.searches++;
        if (!meaning) continue;
        note_pointer(r->conversion, key);
        const Meaning *copy = convert_meaning(r->conversion, meaning);
        map_put(r->conversion->el->arena, &r->to->meanings, key, copy);
        return true;
    }
    return false;
}

// A size whose value is remembered is not computed again, so its parts are not needed.
static void need_size(Restriction *r, Exp *size) {
    size = size_resolve(size);
    if (!need_key(r, size)) need_exp(&size, r);
}

static void need_arguments(Restriction *r, const TypeArg *args, size_t count) {
    for (size_t i = 0; args && i < count; i++) {
        if (args[i].type) need_type(r, args[i].type);
        if (args[i].size) need_size(r, args[i].size);
    }
}

static void need_type(Restriction *r, Type *type) {
    type = type_resolve(type);
    if (type->kind == TYPE_PRIM || !map_add(r->conversion->el->arena, &r->seen, type)) return;
    switch (type->kind) {
    case TYPE_ARRAY:
        need_size(r, type->array.size);
        need_type(r, type->array.element);
        break;
    case TYPE_RECORD:
    case TYPE_SUM:
        EACH (i, type->fields) need_type(r, type->fields.at[i].type);
        break;
    case TYPE_FUNCTION:
        need_type(r, type->function.param);
        need_type(r, type->function.result);
        break;
    case TYPE_NAMED:
        need_key(r, type->named.binder);
        need_arguments(r, type->named.args.at, type->named.args.len);
        break;
    case TYPE_EXISTS: need_type(r, type->exists.body); break;
    default: break;
    }
}

static void need_signature(Restriction *r, const ValueDef *def) {
    EACH (i, def->params) need_type(r, def->params.at[i]->type);
    if (def->result_type) need_type(r, def->result_type);
}

static void need_definition(Restriction *r, const ValueDef *def) {
    if (!r->from || r->from->is_module) return;
    need_signature(r, def);
    need_exp(&(Exp *){def->body}, r);
}

static void need_exp(Exp **slot, void *restriction) {
    Restriction *r = restriction;
    Exp *e = *slot;
    if (!map_add(r->conversion->el->arena, &r->seen, e)) return;
    if (e->type) need_type(r, e->type);
    if (e->kind == EXP_NAME) {
        const Binder *binder = e->name.binder;
        need_key(r, binder);
        if (binder->solution) need_size(r, binder->solution);
        need_arguments(r, e->name.args, binder->params.len);
    }
    if (e->kind == EXP_LAMBDA) need_signature(r, e->lambda);
    if (e->kind == EXP_LET_FUNCTION) need_signature(r, e->let_function.def);
    if (e->kind == EXP_LET) need_type(r, e->let.pattern->type);
    if (e->kind == EXP_LOOP) need_type(r, e->loop->param->type);
    exp_each_operand(e, need_exp, r);
}

static void convert_callee(Conversion *c, Callable *call, bool holds_args) {
    note_pointer(c, call->def);
    Restriction own = restriction_of(c, call->frame);
    if (call->def) need_definition(&own, call->def);
    if (!call->frame || !call->frame->is_module) call->frame = own.to;
    note(c, call->args.len);
    Statics args = {0};
    EACH (i, call->args) PUSH(c->el->arena, &args, convert_static(c, call->args.at[i], holds_args));
    call->args = args;
}

static Callable *convert_callable(Conversion *c, const Callable *original) {
    Callable *copy = earlier_copy(c, original);
    if (copy) return copy;
    copy = start_copy(c, original, sizeof *original);
    c->failed |= copy->loans || copy->kind == CALL_ASSERTED || copy->kind == CALL_HOLE;
    note(c, copy->kind);
    convert_callee(c, copy, true);
    // Only an instance of something polymorphic depends on where it was named.
    const Binder *named = copy->use ? copy->use->name.binder : NULL;
    note_pointer(c, named && named->params.len ? (const void *)copy->use : named);
    if (!named || !named->params.len) return copy;
    Restriction use = restriction_of(c, copy->use_frame);
    need_exp(&(Exp *){(Exp *)copy->use}, &use);
    copy->use_frame = use.to;
    return copy;
}

Closures closures_of(Elaborator *el, const Callable *call) {
    Conversion c = {.el = el};
    Callable copy = *call;
    convert_callee(&c, &copy, false);
    return c.failed ? (Closures){0} : c.found;
}

Callable with_closure_data(Elaborator *el, const Callable *call, Static *const *data) {
    Callable copy = *call;
    convert_callee(&(Conversion){.el = el, .replacements = data}, &copy, false);
    return copy;
}
