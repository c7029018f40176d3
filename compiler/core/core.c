// core.c: making programs, functions and values, and small questions about them.
#include "compiler/core/core.h"

#include "compiler/base/diag.h"

Program *program_new(Compilation *c) {
    Program *p = NEW(c->arena, Program);
    p->c = c;
    p->init = NEW(c->arena, Block);
    return p;
}

Function *function_new(Program *p, Name name, Span span) {
    Function *f = NEW(p->c->arena, Function);
    *f = (Function){.id = p->function_count++, .name = name, .span = span};
    f->body = NEW(p->c->arena, Block);
    return f;
}

void program_remark(Program *p, Span span, const char *pass, const char *format, ...) {
    Text text = {.arena = p->c->arena};
    va_list args;
    va_start(args, format);
    text_vformat(&text, format, args);
    va_end(args);
    PUSH(p->c->arena, &p->remarks, (Remark){span, pass, text_string(&text)});
}

Value *core_value(Program *p, CoreType type, Name name) {
    Value *v = NEW(p->c->arena, Value);
    v->id = p->value_count++;
    v->type = type;
    v->type.dims =
        type.rank ? arena_copy(p->c->arena, type.dims, type.rank, sizeof(Value *)) : NULL;
    v->name = name;
    return v;
}

Value *core_constant(Program *p, Scalar s) {
    Value *v = s.bits ? map_get_int(&p->constants[s.type], s.bits) : p->zeros[s.type];
    if (v) return v;
    v = core_value(p, core_scalar_type(s.type), NULL);
    v->is_constant = true;
    v->constant = s;
    if (s.bits)
        map_put_int(p->c->arena, &p->constants[s.type], s.bits, v);
    else
        p->zeros[s.type] = v;
    return v;
}

Value *core_int(Program *p, PrimType type, int64_t n) {
    return core_constant(p, scalar_from_int(type, n));
}

Value *core_i64(Program *p, int64_t n) { return core_constant(p, (Scalar){PRIM_I64, (uint64_t)n}); }

Value *core_bool(Program *p, bool truth) { return core_constant(p, (Scalar){PRIM_BOOL, truth}); }

CoreType core_rows_type(Program *p, Value *width, CoreType row) {
    Value **dims = NEW_ARRAY(p->c->arena, Value *, row.rank + 1);
    dims[0] = width;
    for (size_t d = 0; d < row.rank; d++) dims[d + 1] = row.dims[d];
    return core_array_type(row.elem, row.rank + 1, dims);
}

bool value_as_int(const Value *v, int64_t *n) {
    if (!v->is_constant || prim_is_float(v->constant.type)) return false;
    *n = scalar_to_int(v->constant);
    return true;
}

bool value_is_int(const Value *v, int64_t n) {
    int64_t actual = 0;
    return value_as_int(v, &actual) && actual == n;
}

Stm *value_def(const Value *v, StmKind kind) {
    return v->def && v->def->kind == kind ? v->def : NULL;
}

Stm *value_prim(const Value *v, PrimOp op) {
    Stm *s = value_def(v, STM_PRIM);
    return s && s->prim.op == op ? s : NULL;
}

size_t value_position(const Value *v) {
    size_t position = 0;
    while (v->def->results.at[position] != v) position++;
    return position;
}

Values values_copy(Arena *arena, Values from) {
    if (!from.len) return (Values){0};
    return (Values){arena_copy(arena, from.at, from.len, sizeof(Value *)), from.len, from.len};
}

Values values_concat(Arena *arena, Values first, Values second) {
    Values all = values_copy(arena, first);
    PUSH_ALL(arena, &all, second);
    return all;
}

Stm *par_scan(const Stm *par) {
    const Block *body = par->par.body;
    EACH (i, body->stms) {
        if (body->stms.at[i]->kind == STM_SCAN) return body->stms.at[i];
    }
    return NULL;
}

size_t combiners_width(Combiners combiners) {
    size_t width = 0;
    EACH (i, combiners) width += combiners.at[i].neutral.len;
    return width;
}

Stm *stm_accumulate(const Stm *s) {
    return (s->kind == STM_EMIT ? s->emit.accumulator : s->operand)->def;
}

const char *core_failure_places(Compilation *c, const Stm *s) {
    enum { MOST_CALLS = 32 };
    Text text = {.arena = c->arena};
    CallChain own;
    const CallChain *call = &own;
    if (s->kind == STM_CALL) {
        own = (CallChain){s->span, s->call.callee->name, s->call.calls};
    } else {
        text_put(&text, diag_location(c, s->span));
        call = s->check.calls;
    }
    for (size_t shown = 0; call && shown < MOST_CALLS; call = call->outer, shown++) {
        if (!call->span.file) continue;
        text_format(&text, "%s%s (a call of %s)", text.len ? "\n" : "",
                    diag_location(c, call->span), call->callee);
    }
    if (call) text_put(&text, "\n...");
    return text_string(&text);
}

const char *stm_kind_name(StmKind kind) {
    static const char names[][16] = {
        [STM_PRIM] = "prim",
        [STM_ASSERT] = "assert",
        [STM_GUARD] = "guard",
        [STM_OPAQUE] = "opaque",
        [STM_TRACE] = "trace",
        [STM_TUNABLE] = "tunable",
        [STM_IF] = "if",
        [STM_LOOP] = "loop",
        [STM_CALL] = "call",
        [STM_INDEX] = "index",
        [STM_VIEW] = "view",
        [STM_FLATTEN] = "flatten",
        [STM_UPDATE] = "update",
        [STM_COPY] = "copy",
        [STM_BLANK] = "blank",
        [STM_LITERAL] = "literal",
        [STM_PAR] = "par",
        [STM_SCAN] = "scan",
        [STM_ACCUMULATE] = "accumulate",
        [STM_EMIT] = "emit",
        [STM_FINISH] = "finish",
        [STM_DIFFERENTIATE] = "differentiate",
        [STM_CUSTOM_VJP] = "custom_vjp",
    };
    return names[kind];
}
