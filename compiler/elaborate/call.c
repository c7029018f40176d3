// Applying functions. Arguments collect in the function's static value until there are enough.
#include "compiler/elaborate/elaborator.h"

Static *static_function(Elaborator *el, Callable callable) {
    Static *s = static_new(el, STATIC_FUNCTION, 0);
    s->callable = arena_copy(el->arena, &callable, 1, sizeof callable);
    return s;
}

static size_t arity_of(const Callable *call) {
    switch (call->kind) {
    case CALL_DEFINITION: return call->def->params.len;
    case CALL_OPERATOR:
    case CALL_ASSERTED: return 2;
    case CALL_INTRINSIC: return intrinsic_arity(call->use->name.binder);
    case CALL_FLIPPED: return 3;
    case CALL_HOLE: break;
    }
    return 1;
}

Frame *open_definition(Elaborator *el, const Callable *call) {
    const ValueDef *def = call->def;
    Frame *frame = frame_new(el, call->frame);
    Binders params = type_params_of(def);
    if (!params.len) return frame;
    bind_arguments(el, frame, params, call->use ? call->use->name.args : NULL, call->use_frame);
    EACH (i, params) {
        Meaning *meaning = find_meaning(frame, params.at[i]);
        meaning->wanted = true;
        meaning->is_parameter = meaning->kind == MEANING_TYPE;
    }
    EACH (i, def->params) read_sizes(el, frame, def->params.at[i]->type, call->args.at[i]);
    EACH (i, params) find_meaning(frame, params.at[i])->wanted = false;
    return frame;
}

Static *run_definition(Elaborator *el, Frame *frame, const Callable *call) {
    EACH (i, call->def->params) bind_pattern(el, frame, call->def->params.at[i], call->args.at[i]);
    return evaluate(el, frame, call->def->body);
}

Static *call_definition(Elaborator *el, const Callable *call, bool noinline) {
    const ValueDef *def = call->def;
    Frame *frame = open_definition(el, call);
    if (!def->params.len) return run_definition(el, frame, call);
    bool is_users = def->binder && source_is_users(&el->c->sources, def->span);
    Static *result = call_outlined(el, frame, call, noinline && is_users);
    if (result) return result;
    const CallChain *outer = el->calls;
    if (is_users) {
        CallChain link = {el->b->span, def->binder->name, outer};
        el->calls = arena_copy(el->c->arena, &link, 1, sizeof link);
    }
    result = call_inlined(el, frame, call);
    el->calls = outer;
    return result;
}

static Static *run_callable(Elaborator *el, const Callable *call, bool noinline) {
    Static *const *args = call->args.at;
    switch (call->kind) {
    case CALL_DEFINITION: return call_definition(el, call, noinline);
    case CALL_OPERATOR:
        return apply_operator(el, call->use->name.binder->builtin, args[0], args[1]);
    case CALL_INTRINSIC: return apply_intrinsic(el, call);
    case CALL_FLIPPED: return apply2(el, args[0], args[2], args[1]);
    case CALL_ASSERTED: return call_asserted(el, call);
    case CALL_HOLE: break;
    }
    return call_hole(el, call);
}

Static *apply_all(Elaborator *el, Static *function, Statics args, bool noinline) {
    for (size_t next = 0; next < args.len;) {
        Callable call = *function->callable;
        size_t arity = arity_of(&call);
        Statics given = {NEW_ARRAY(el->arena, Static *, arity), 0, arity};
        PUSH_ALL(el->arena, &given, call.args);
        while (given.len < arity && next < args.len) given.at[given.len++] = args.at[next++];
        size_t held = call.args.len;
        call.args = given;
        if (given.len < arity) {
            lend_arguments(el, &call, held);
            return static_function(el, call);
        }
        redeem_arguments(el, &call);
        // In `xs |> map f`, the place of the par is the `map`.
        Span span = el->b->span;
        if (call.origin.file) el->b->span = call.origin;
        function = run_callable(el, &call, noinline);
        el->b->span = span;
    }
    return function;
}

Static *apply(Elaborator *el, Static *function, Static *arg) {
    return apply_all(el, function, (Statics){&arg, 1, 0}, false);
}

Static *apply2(Elaborator *el, Static *function, Static *first, Static *second) {
    return apply_all(el, function, (Statics){(Static *[]){first, second}, 2, 0}, false);
}
