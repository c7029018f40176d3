// `assert` and holes: the expressions that fail on purpose. A failure belongs to the leaves of a
// value; a function has none, so it fails in the results of its calls.
#include "compiler/elaborate/elaborator.h"

struct Assertion {
    Value *holds;
    const char *message;
    Span span;
    const CallChain *calls;
};

// The condition's source text, with its braces escaped and its white space collapsed.
static const char *assertion_message(Elaborator *el, Span condition) {
    enum { MAX_QUOTED = 200 };
    Text message = {.arena = el->c->arena};
    text_put(&message, "assertion is false: ");
    const char *text = source_of(&el->c->sources, condition.file)->text;
    for (uint32_t i = condition.begin; i < condition.end; i++) {
        if (message.len > MAX_QUOTED && (text[i] & 0xc0) != 0x80) {
            text_put(&message, "...");
            break;
        }
        bool is_blank = (unsigned char)text[i] <= ' ';
        if (is_blank && LAST(message) == ' ') continue;
        text_repeat(&message, (char)(is_blank ? ' ' : text[i]), text[i] == '{' ? 2 : 1);
    }
    return text_string(&message);
}

// The code between begin_asserted and end_asserted depends on the assertion.
typedef struct {
    const Assertion *assertion;
    Value *token;
    size_t first_stm, skipped_checks;
    uint32_t mark;
} Asserted;

static Asserted begin_asserted(Elaborator *el, const Assertion *assertion) {
    Span span = el->b->span;
    el->b->span = assertion->span;
    Value *token =
        build_assert(el->b, assertion->holds, assertion->message, (Values){0}, assertion->calls);
    el->b->span = span;
    return (Asserted){assertion, token, el->b->block->stms.len, el->skipped_checks, value_mark(el)};
}

static Static *with_asserted_functions(Elaborator *el, const Assertion *assertion, Static *value) {
    if (value->kind == STATIC_FUNCTION) {
        Callable asserted = {.kind = CALL_ASSERTED, .assertion = assertion};
        PUSH(el->arena, &asserted.args, value);
        return static_function(el, asserted);
    }
    if (!static_contains(value, STATIC_FUNCTION)) return value;
    Static *s = static_like(el, value);
    for (size_t i = 0; i < s->count; i++)
        s->parts[i] = with_asserted_functions(el, assertion, s->parts[i]);
    return s;
}

static Static *end_asserted(Elaborator *el, Asserted a, Static *value) {
    if (!a.token) return value;
    // Unchecked code and writes rely on the assertion, so they must not move above it.
    if (el->skipped_checks != a.skipped_checks || static_contains(value, STATIC_ACCUMULATOR))
        for (size_t i = a.first_stm; i < el->b->block->stms.len; i++) {
            Stm *s = el->b->block->stms.at[i];
            if (s->kind != STM_PRIM && s->kind != STM_ASSERT)
                PUSH(el->c->arena, &s->guards, a.token);
        }
    return with_asserted_functions(el, a.assertion, guarded(el, value, VALUES(a.token), a.mark));
}

Static *evaluate_assertion(Elaborator *el, Frame *frame, const Exp *e) {
    const Exp *condition = e->assertion.condition;
    Value *holds = evaluate_scalar(el, frame, condition);
    if (el->hints.unsafe) return evaluate(el, frame, e->assertion.body);
    Assertion *assertion = NEW(el->arena, Assertion);
    *assertion = (Assertion){holds, assertion_message(el, condition->span), el->b->span, el->calls};
    Asserted asserted = begin_asserted(el, assertion);
    return end_asserted(el, asserted, evaluate(el, frame, e->assertion.body));
}

Static *call_asserted(Elaborator *el, const Callable *call) {
    Asserted asserted = begin_asserted(el, call->assertion);
    return end_asserted(el, asserted, apply(el, call->args.at[0], call->args.at[1]));
}

Static *hole_of_type(Elaborator *el, Frame *frame, Type *type) {
    Unfolded u = unfold_type(el, frame, type, NULL);
    if (u.parameter && u.parameter->type)
        return hole_of_type(el, u.parameter->frame, u.parameter->type);
    if (u.type->kind == TYPE_FUNCTION)
        return static_function(
            el, (Callable){CALL_HOLE, .frame = u.frame, .type = u.type, .origin = el->b->span});
    if (u.type->kind == TYPE_RECORD) {
        Static *record = static_new(el, STATIC_RECORD, u.type->fields.len);
        EACH (i, u.type->fields)
            record->parts[i] = hole_of_type(el, u.frame, u.type->fields.at[i].type);
        return record;
    }
    Value *token = build_assert(el->b, core_bool(el->program, false),
                                "the program reached a hole, ??\?", (Values){0}, el->calls);
    uint32_t mark = value_mark(el);
    return guarded(el, static_zeros(el, shape_of_type(el, frame, type)), VALUES(token), mark);
}

Static *call_hole(Elaborator *el, const Callable *call) {
    Frame *frame = frame_new(el, call->frame);
    if (call->type->function.binder)
        bind_value(el, frame, call->type->function.binder, call->args.at[0]);
    return hole_of_type(el, frame, call->type->function.result);
}
