// What names mean. Modules cost one table entry for each member, and nothing is elaborated until
// it is used; a constant is then computed once, in Program.init.
#include "compiler/base/diag.h"
#include "compiler/elaborate/elaborator.h"

Frame *frame_new(Elaborator *el, const Frame *outer) {
    Frame *frame = NEW(el->arena, Frame);
    frame->outer = outer;
    return frame;
}

Meaning *bind_meaning(Elaborator *el, Frame *frame, const void *key, Meaning meaning) {
    Meaning *kept = arena_copy(el->arena, &meaning, 1, sizeof meaning);
    map_put(el->arena, &frame->meanings, key, kept);
    return kept;
}

void bind_value(Elaborator *el, Frame *frame, const void *key, Static *value) {
    bind_meaning(el, frame, key, (Meaning){.kind = MEANING_VALUE, .value = value});
}

Meaning *find_meaning(const Frame *frame, const void *key) {
    for (; frame; frame = frame->outer) {
        Meaning *meaning = map_get(&frame->meanings, key);
        if (meaning) return meaning;
    }
    return NULL;
}

void bind_arguments(Elaborator *el, Frame *frame, Binders params, const TypeArg *args,
                    Frame *arg_frame) {
    EACH (i, params) {
        Meaning meaning = {.frame = arg_frame};
        meaning.kind = params.at[i]->kind == BINDER_SIZE ? MEANING_SIZE : MEANING_TYPE;
        if (args && meaning.kind == MEANING_SIZE) meaning.size = args[i].size;
        if (args && meaning.kind == MEANING_TYPE) meaning.type = args[i].type;
        bind_meaning(el, frame, params.at[i], meaning);
    }
}

Meaning *require_meaning(Elaborator *el, Frame *frame, const Binder *binder) {
    Meaning *meaning = find_meaning(frame, binder);
    if (meaning) return meaning;
    if (binder->solution)
        return bind_meaning(el, frame, binder,
                            (Meaning){MEANING_SIZE, .frame = frame, .size = binder->solution});
    if (binder->kind == BINDER_TYPE && binder->type)
        return bind_meaning(el, frame, binder,
                            (Meaning){MEANING_TYPE, .frame = frame, .params = &binder->params,
                                      .type = binder->type});
    compilation_fault(el->c, "`%s` has no meaning at %s", binder->name ? binder->name : "a size",
                      diag_location(el->c, el->b->span));
}

static void bind_definition(Elaborator *el, Frame *frame, const ValueDef *def) {
    Meaning *meaning = bind_meaning(el, frame, def->binder,
                                    (Meaning){MEANING_DEFINITION, .frame = frame, .def = def});
    EACH (i, def->unknowns)
        bind_meaning(el, frame, def->unknowns.at[i],
                     (Meaning){MEANING_UNKNOWN, .constant = meaning});
}

void bind_items(Elaborator *el, Frame *frame, Items items) {
    frame->is_module = true;
    EACH (i, items) {
        const Item *item = items.at[i];
        switch (item->kind) {
        case ITEM_VALUE: bind_definition(el, frame, item->value); break;
        case ITEM_TYPE:
            bind_meaning(el, frame, item->type.binder,
                         (Meaning){MEANING_TYPE, .frame = frame,
                                   .params = &item->type.binder->params,
                                   .type = item->type.definition});
            break;
        case ITEM_FUNCTOR:
            bind_meaning(el, frame, item->functor.binder,
                         (Meaning){MEANING_FUNCTOR, .frame = frame, .functor = item});
            break;
        case ITEM_APPLY: bind_application(el, frame, item); break;
        }
    }
}

Context context_enter(Elaborator *el, Block *block) {
    Context outer = {el->b, el->hints, el->calls};
    el->b = NEW(el->arena, Builder);
    *el->b = builder_start(el->program, block);
    if (outer.b) el->b->span = outer.b->span;
    el->hints = (Hints){0};
    el->calls = NULL;
    return outer;
}

void context_leave(Elaborator *el, Context outer) {
    el->b = outer.b;
    el->hints = outer.hints;
    el->calls = outer.calls;
}

// Those who hold the meanings of the constant's unknown sizes must see them, so they change in
// place.
static void settle_unknowns(Elaborator *el, const Meaning *constant, Frame *frame) {
    const ValueDef *def = constant->def;
    bind_sizes(el, frame, def->unknowns, def->binder->type, constant->value);
    EACH (i, def->unknowns)
        *find_meaning(constant->frame, def->unknowns.at[i]) =
            *find_meaning(frame, def->unknowns.at[i]);
}

static Static *constant_value(Elaborator *el, Meaning *constant) {
    if (constant->value) return constant->value;
    const ValueDef *def = constant->def;
    const Block *init = el->program->init;
    size_t first = init->stms.len;
    Context outer = context_enter(el, el->program->init);
    Frame *frame = frame_new(el, constant->frame);
    constant->value = evaluate(el, frame, def->body);
    if (source_is_users(&el->c->sources, def->span))
        static_name(constant->value, def->binder->name);
    settle_unknowns(el, constant, frame);
    context_leave(el, outer);
    for (size_t i = first; i < init->stms.len; i++)
        EACH (k, init->stms.at[i]->results)
            map_add(el->arena, &el->globals, init->stms.at[i]->results.at[k]);
    return constant->value;
}

Static *meaning_value(Elaborator *el, Frame *frame, const Binder *binder) {
    Meaning *meaning = require_meaning(el, frame, binder);
    if (meaning->kind == MEANING_UNKNOWN) constant_value(el, meaning->constant);
    if (meaning->kind == MEANING_VALUE) return meaning->value;
    if (meaning->kind == MEANING_SIZE && meaning->size)
        return static_leaf(el, evaluate_size(el, meaning->frame, meaning->size));
    compilation_fault(el->c, "the size `%s` has no value at %s", binder->name ? binder->name : "?",
                      diag_location(el->c, el->b->span));
}

Static *evaluate_name(Elaborator *el, Frame *frame, const Exp *name) {
    const Binder *binder = name->name.binder;
    Callable call = {.type = name->type, .use = name, .use_frame = frame};
    if (source_is_users(&el->c->sources, name->span)) call.origin = name->span;
    if (binder->kind == BINDER_BUILTIN || binder->kind == BINDER_INTRINSIC) {
        call.kind = binder->kind == BINDER_BUILTIN ? CALL_OPERATOR : CALL_INTRINSIC;
        return static_function(el, call);
    }
    Meaning *meaning = require_meaning(el, frame, binder);
    if (meaning->kind != MEANING_DEFINITION) return meaning_value(el, frame, binder);
    call.def = meaning->def;
    call.frame = meaning->frame;
    if (call.def->params.len) return static_function(el, call);
    // A polymorphic constant has a different value for each use.
    if (call.def->binder->params.len) return call_definition(el, &call, false);
    return constant_for_use(el, constant_value(el, meaning), name->type);
}
