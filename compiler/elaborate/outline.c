// Calls that become calls of Core functions: recursive ones, those marked #[noinline], and the
// second and later calls of a large function, since inlining every call is exponential.
//
// A function is specialised to the structure of its arguments, functions among them included. Its
// body is elaborated open: it may use values from around the call, which reach it through closures
// and constants. close_functions later makes those into parameters. That serves only calls with the
// very same closures, so a function that keeps getting new ones has them taken apart (closure.h).
#include "compiler/elaborate/outline.h"

#include <string.h>

#include "compiler/base/diag.h"

// In Core values, or in the evaluator's steps where those make few values. A call costs little
// between scalars, but hides arrays and pars from fusion.
enum { LARGE_SCALAR_FUNCTION = 2000, LARGE_FUNCTION = 20000, STEPS_PER_VALUE = 32 };
// Each par that does not fuse becomes a kernel, which is far larger than its Core.
enum { MANY_PARS = 256 };
// Taking closures apart hides the constants in them, so it waits for this many large copies.
enum { MOST_EXACT_COPIES = 3 };
// It is given up for a function once it takes this many words, as in a long chain of `>->`, or
// this many searches, as in lambdas nested hundreds deep.
enum { LONGEST_SIGNATURE = 20000, MOST_SEARCHES = 500000 };

static uint64_t hash_structure(uint64_t hash, const Static *s, bool exact) {
    hash = hash_mix(hash, exact && s->kind == STATIC_FUNCTION
                              ? (uintptr_t)s->callable
                              : s->kind + 8 * (s->elem + 16 * s->count));
    for (size_t i = 0; i < s->count; i++) hash = hash_structure(hash, s->parts[i], exact);
    return hash;
}

static uint64_t hash_call(const Callable *call, Closures closures) {
    bool exact = !closures.signature.len;
    uint64_t hash = hash_mix((uintptr_t)call->def, exact ? (uintptr_t)call->frame : 0);
    EACH (i, call->args) hash = hash_structure(hash, call->args.at[i], exact);
    EACH (i, closures.signature) hash = hash_mix(hash, closures.signature.at[i]);
    return hash;
}

static bool same_structure(const Static *x, const Static *y, bool exact) {
    if (x->kind != y->kind || x->elem != y->elem || x->count != y->count) return false;
    for (size_t i = 0; i < x->count; i++)
        if (!same_structure(x->parts[i], y->parts[i], exact)) return false;
    return !exact || x->kind != STATIC_FUNCTION || x->callable == y->callable;
}

static size_t *large_copies(Elaborator *el, const ValueDef *def) {
    size_t *copies = map_get(&el->large_definitions, def);
    if (!copies) map_put(el->arena, &el->large_definitions, def, copies = NEW(el->arena, size_t));
    return copies;
}

static Closures closures_if_needed(Elaborator *el, const Callable *call) {
    const size_t *copies = map_get(&el->large_definitions, call->def);
    bool needed = copies && *copies >= MOST_EXACT_COPIES && !call->def->recursive &&
                  !map_get_int(&el->specialisations, hash_call(call, (Closures){0}));
    if (!needed || map_get(&el->deep_definitions, call->def)) return (Closures){0};
    Closures closures = closures_of(el, call);
    if (closures.signature.len > LONGEST_SIGNATURE || closures.searches > MOST_SEARCHES)
        map_add(el->arena, &el->deep_definitions, call->def);
    return closures;
}

Static *call_inlined(Elaborator *el, Frame *frame, const Callable *call) {
    uint32_t mark = value_mark(el);
    size_t par_count = el->par_count, steps = el->steps;
    Static *result = run_definition(el, frame, call);
    size_t cost = value_mark(el) - mark + (el->steps - steps) / STEPS_PER_VALUE;
    if (cost < LARGE_SCALAR_FUNCTION) return result;
    bool is_scalar = el->par_count == par_count && !static_contains(result, STATIC_ARRAY) &&
                     !has_attribute(call->def->attributes, "inline");
    EACH (i, call->args) is_scalar &= !static_contains(call->args.at[i], STATIC_ARRAY);
    if (is_scalar || cost >= LARGE_FUNCTION || el->par_count - par_count >= MANY_PARS) {
        ++*large_copies(el, call->def);
        map_put_int(el->arena, &el->large_calls, hash_call(call, (Closures){0}), call->def);
        map_put_int(el->arena, &el->large_calls, hash_call(call, closures_if_needed(el, call)),
                    call->def);
    }
    return result;
}

static bool is_large(Elaborator *el, const Callable *call, Closures closures) {
    return map_get(&el->large_definitions, call->def) &&
           (map_get_int(&el->large_calls, hash_call(call, (Closures){0})) ||
            map_get_int(&el->large_calls, hash_call(call, closures)));
}

// The arguments, then each size or type parameter that they do not carry, then the closures' data.
static Static *inputs_of(Elaborator *el, Frame *frame, const Callable *call, Closures closures) {
    Statics inputs = {0};
    PUSH_ALL(el->arena, &inputs, call->args);
    Binders params = type_params_of(call->def);
    EACH (i, params) {
        const Meaning *meaning = find_meaning(frame, params.at[i]);
        if (meaning->value) continue;
        Static *input = meaning->kind == MEANING_SIZE
                            ? meaning_value(el, frame, params.at[i])
                            : without_leaves(el, shape_of_type(el, meaning->frame, meaning->type));
        PUSH(el->arena, &inputs, input);
    }
    PUSH_ALL(el->arena, &inputs, closures.data);
    return static_tuple(el, inputs);
}

// The converse, inside the function.
static Frame *bind_inputs(Elaborator *el, Callable *call, const Specialisation *s) {
    const Static *inputs = s->inputs;
    size_t next = call->args.len;
    call->args.at = (Static **)inputs->parts;
    call->use = NULL;
    if (s->closures.signature.len)
        *call = with_closure_data(el, call, inputs->parts + inputs->count - s->closures.data.len);
    Frame *frame = open_definition(el, call);
    Binders params = type_params_of(call->def);
    EACH (i, params) {
        Meaning *meaning = find_meaning(frame, params.at[i]);
        if (meaning->value) continue;
        meaning->value = inputs->parts[next++];
        if (meaning->kind == MEANING_SIZE) meaning->kind = MEANING_VALUE;
    }
    return frame;
}

// What crosses a call, either way.
static Values sizes_and_leaves(Elaborator *el, const Static *s) {
    return values_concat(el->arena, static_sizes(el, s), static_leaves(el, s));
}

static Static *input_params(Elaborator *el, const Static *model) {
    Values sizes = static_sizes(el, model);
    EACH (i, sizes) sizes.at[i] = build_param(el->b, core_scalar_type(PRIM_I64), NULL);
    Static *inputs = with_sizes(el, model, sizes);
    for (size_t i = 0; i < inputs->count; i++)
        if (static_leaves(el, inputs->parts[i]).len)
            inputs->parts[i] = static_params(el, inputs->parts[i]);
    return inputs;
}

// Gives the function the stars of its type.
static void declare_ownership(Elaborator *el, const Specialisation *s, Type *type) {
    const Stars *fresh = NULL;
    EACH (i, s->def->params) {
        type = bare_type(type);
        Flags consumed = {0};
        starred_leaves(el, type->function.consumed, s->inputs->parts[i], &consumed);
        Values params = static_leaves(el, s->inputs->parts[i]);
        EACH (k, params) params.at[k]->consumed = consumed.at[k] && value_is_array(params.at[k]);
        fresh = type->function.fresh;
        type = type->function.result;
    }
    Flags flags = {0};
    for (size_t i = static_sizes(el, s->result).len; i > 0; i--) PUSH(el->arena, &flags, false);
    starred_leaves(el, fresh, s->result, &flags);
    PUSH_ALL(el->c->arena, &s->function->fresh_results, flags);
}

static void elaborate_function(Elaborator *el, Specialisation *s, Callable call) {
    Context outer = context_enter(el, s->function->body);
    el->hints.unsafe = s->unsafe;
    s->inputs = input_params(el, s->inputs);
    declare_ownership(el, s, s->def->binder ? s->def->binder->type : call.type);
    PUSH(el->arena, &el->active, s);
    Frame *frame = bind_inputs(el, &call, s);
    Static *result = run_definition(el, frame, &call);
    el->active.len--;
    s->result = static_conformed(el, result, (Values){0});
    build_close(el->b, sizes_and_leaves(el, s->result));
    context_leave(el, outer);
    s->is_finished = true;
    PUSH(el->arena, &el->finished, s);
}

static bool serves(const Specialisation *s, const Callable *call, Closures closures,
                   const Static *inputs) {
    size_t words = closures.signature.len;
    if (s->def != call->def || s->closures.signature.len != words) return false;
    bool same_functions =
        words ? !memcmp(s->closures.signature.at, closures.signature.at, words * sizeof(uint64_t))
              : s->frame == call->frame;
    return same_functions && same_structure(s->inputs, inputs, !words);
}

static Specialisation *specialise(Elaborator *el, const Callable *call, Closures closures,
                                  Static *inputs, Static *result) {
    uint64_t hash = hash_call(call, closures);
    Specialisation *first = map_get_int(&el->specialisations, hash);
    for (Specialisation *s = first; s; s = s->next)
        if (s->unsafe == el->hints.unsafe && serves(s, call, closures, inputs)) return s;
    ++*large_copies(el, call->def);
    Name name = call->def->binder ? call->def->binder->name : intern(el->c, "lambda");
    Specialisation *s = NEW(el->arena, Specialisation);
    *s = (Specialisation){.next = first,
                          .def = call->def,
                          .frame = call->frame,
                          .closures = closures,
                          .unsafe = el->hints.unsafe,
                          .inputs = inputs,
                          .result = result,
                          .function = function_new(el->program, name, call->def->span)};
    map_put_int(el->arena, &el->specialisations, hash, s);
    elaborate_function(el, s, *call);
    return s;
}

// A size of the result that is a constant or an argument keeps its identity across the call.
static Value *size_after_call(const Stm *call, const Specialisation *s, Value *yielded) {
    if (!s->is_finished || yielded->is_constant) return s->is_finished ? yielded : NULL;
    EACH (i, call->call.args) {
        if (s->function->body->params.at[i] == yielded && !value_is_array(yielded))
            return call->call.args.at[i];
    }
    return NULL;
}

static Static *build_outlined_call(Elaborator *el, Specialisation *s, const Static *inputs) {
    Specialisation *leader = cycle_leader(s);
    if (!leader->is_finished) {
        leader->function->recursive = true;
        for (size_t i = el->active.len - 1; el->active.at[i] != leader; i--)
            if (cycle_leader(el->active.at[i]) != leader)
                cycle_leader(el->active.at[i])->leader = leader;
    }
    Stm *call = stm_new(el->b, STM_CALL);
    call->call.callee = s->function;
    call->call.calls = el->calls;
    call->call.args = values_copy(el->c->arena, sizes_and_leaves(el, inputs));
    Values sizes = static_sizes(el, s->result);
    EACH (i, sizes) {
        Value *returned = stm_add_result(el->b, call, core_scalar_type(PRIM_I64));
        Value *known = size_after_call(call, s, sizes.at[i]);
        sizes.at[i] = known ? known : returned;
    }
    Static *result = static_results(el, call, with_sizes(el, s->result, sizes));
    build_append(el->b, call);
    PUSH(el->arena, &s->calls, (CallSite){call, el->b->block, !leader->is_finished});
    return result;
}

Static *call_outlined(Elaborator *el, Frame *frame, const Callable *call, bool noinline) {
    const ValueDef *def = call->def;
    noinline |= has_attribute(def->attributes, "noinline");
    Closures closures = closures_if_needed(el, call);
    if (!def->recursive && !noinline && !is_large(el, call, closures)) return NULL;
    Static *result = skeleton_of_type(el, frame, def->result_type);
    bool crosses =
        !static_contains(result, STATIC_FUNCTION) && !static_contains(result, STATIC_ACCUMULATOR);
    EACH (i, call->args) crosses &= !static_contains(call->args.at[i], STATIC_ACCUMULATOR);
    if (!crosses && def->recursive) {
        diag_error(el->c, def->id.span,
                   "a recursive function cannot return a function, or work on an accumulator");
        compilation_reject(el->c);
    }
    if (!crosses) return NULL;
    Static *inputs = inputs_of(el, frame, call, closures);
    Specialisation *s = specialise(el, call, closures, inputs, result);
    s->function->noinline |= noinline;
    return build_outlined_call(el, s, inputs);
}
