// builder.c: blocks, scalar statements and control flow. Array statements are in build_array.c.
#include "compiler/core/builder.h"

#include <assert.h>

struct BuilderScope {
    BuilderScope *outer;
    Block *block;
    bool closed; // Its values can no longer be shared.
};

typedef struct {
    Stm *stm;
    const BuilderScope *scope;
} SharedScalar;

static Arena *scratch(Builder *b) { return b->program->c->scratch; }

Builder builder_start(Program *p, Block *block) {
    Builder b = {.program = p, .arena = p->c->arena};
    build_reopen(&b, block);
    return b;
}

void build_reopen(Builder *b, Block *block) {
    BuilderScope *scope = NEW(scratch(b), BuilderScope);
    *scope = (BuilderScope){.outer = b->scope, .block = block};
    b->scope = scope;
    b->block = block;
}

Block *build_open(Builder *b) {
    build_reopen(b, NEW(b->arena, Block));
    return b->block;
}

Block *build_close(Builder *b, Values yields) {
    Block *block = b->block;
    block->yields = values_copy(b->arena, yields);
    b->scope->closed = true;
    b->scope = b->scope->outer;
    b->block = b->scope ? b->scope->block : NULL;
    return block;
}

Value *build_param(Builder *b, CoreType type, Name name) {
    Value *param = core_value(b->program, type, name);
    PUSH(b->arena, &b->block->params, param);
    return param;
}

Value *build_open_par(Builder *b) {
    build_open(b);
    return build_param(b, core_scalar_type(PRIM_I64), NULL);
}

Stm *stm_new(Builder *b, StmKind kind) {
    Stm *s = NEW(b->arena, Stm);
    s->kind = kind;
    s->span = b->span;
    return s;
}

Value *stm_add_result(Builder *b, Stm *s, CoreType type) {
    Value *result = core_value(b->program, type, NULL);
    result->def = s;
    PUSH(b->arena, &s->results, result);
    return result;
}

void build_append(Builder *b, Stm *s) { PUSH(b->arena, &b->block->stms, s); }

Value *build_single(Builder *b, Stm *s, CoreType type) {
    build_append(b, s);
    return stm_add_result(b, s, type);
}

static bool is_needed_token(const Value *token) { return token && !token->is_constant; }

static bool any_needed(Values tokens) {
    EACH (i, tokens) {
        if (is_needed_token(tokens.at[i])) return true;
    }
    return false;
}

Value *build_guarded(Builder *b, Value *v, Values tokens) {
    EACH (i, tokens) {
        if (is_needed_token(tokens.at[i])) PUSH(b->arena, &v->def->guards, tokens.at[i]);
    }
    return v;
}

Value *build_on_operand(Builder *b, StmKind kind, Value *operand, CoreType type) {
    Stm *s = stm_new(b, kind);
    s->operand = operand;
    return build_single(b, s, type);
}

Value *build_guard(Builder *b, Value *v, Values tokens) {
    if (!any_needed(tokens)) return v;
    Value *guarded = build_on_operand(b, STM_GUARD, v, v->type);
    guarded->name = v->name;
    return build_guarded(b, guarded, tokens);
}

Value *build_opaque(Builder *b, Value *v) { return build_on_operand(b, STM_OPAQUE, v, v->type); }

static Value *append_prim(Builder *b, PrimOp op, Value *const *args, PrimType result) {
    Stm *s = stm_new(b, STM_PRIM);
    s->prim.op = op;
    for (size_t i = 0; i < prim_info(op)->arity; i++) s->prim.args[i] = args[i];
    return build_single(b, s, core_scalar_type(result));
}

static bool computes(const Stm *s, PrimOp op, Value *const *args, PrimType result) {
    if (s->kind != STM_PRIM || s->prim.op != op || s->results.at[0]->type.elem != result)
        return false;
    const PrimInfo *info = prim_info(op);
    if (info->flags & PRIM_COMMUTES && s->prim.args[0] == args[1] && s->prim.args[1] == args[0])
        return true;
    for (size_t i = 0; i < info->arity; i++)
        if (s->prim.args[i] != args[i]) return false;
    return true;
}

static Value *share_prim(Builder *b, PrimOp op, Value *const *args, PrimType result) {
    const PrimInfo *info = prim_info(op);
    uint64_t hash = hash_mix(op, result);
    bool swap = info->flags & PRIM_COMMUTES && args[0]->id > args[1]->id;
    for (size_t i = 0; i < info->arity; i++) hash = hash_mix(hash, args[swap ? 1 - i : i]->id);
    SharedScalar *known = map_get_int(&b->shared, hash);
    if (known && !known->scope->closed && computes(known->stm, op, args, result))
        return known->stm->results.at[0];
    if (!known) {
        known = NEW(scratch(b), SharedScalar);
        map_put_int(scratch(b), &b->shared, hash, known);
    }
    Value *v = append_prim(b, op, args, result);
    *known = (SharedScalar){v->def, b->scope};
    return v;
}

Value *build_prim(Builder *b, PrimOp op, Value *const *args, PrimType result, Values guards) {
    const PrimInfo *info = prim_info(op);
    PrimType types[PRIM_MAX_ARITY] = {0};
    assert(info->arity <= PRIM_MAX_ARITY);
    for (size_t i = 0; i < info->arity; i++) {
        assert(args[i]);
        types[i] = args[i]->type.elem;
    }
    if (info->signature != SIGNATURE_CAST) result = prim_result_type(op, types);
    // Folding a guarded operation would lose its check.
    if (any_needed(guards)) return build_guarded(b, append_prim(b, op, args, result), guards);
    Value *folded = fold_prim(b, op, args, result);
    return folded ? folded : share_prim(b, op, args, result);
}

Value *build_unary(Builder *b, PrimOp op, Value *x) {
    return build_prim(b, op, (Value *[PRIM_MAX_ARITY]){x}, x->type.elem, (Values){0});
}

Value *build_binary(Builder *b, PrimOp op, Value *x, Value *y) {
    return build_prim(b, op, (Value *[PRIM_MAX_ARITY]){x, y}, x->type.elem, (Values){0});
}

Value *build_select(Builder *b, Value *condition, Value *x, Value *y) {
    return build_prim(b, OP_SELECT, (Value *[]){condition, x, y}, x->type.elem, (Values){0});
}

Value *build_convert(Builder *b, PrimType to, Value *x) {
    return build_prim(b, OP_CONVERT, (Value *[PRIM_MAX_ARITY]){x}, to, (Values){0});
}

Value *build_assert(Builder *b, Value *holds, const char *message, Values args,
                    const CallChain *calls) {
    if (value_is_int(holds, true)) return NULL;
    Stm *s = stm_new(b, STM_ASSERT);
    s->check.holds = holds;
    s->check.message = message;
    s->check.args = values_copy(b->arena, args);
    s->check.calls = calls;
    return build_single(b, s, (CoreType){.kind = CORE_TOKEN, .elem = PRIM_BOOL});
}

// The result of the `if` that is `in_then` or `in_else`; it is added if the arms do not yield them.
static Value *joined_dimension(Builder *b, Stm *s, Value *in_then, Value *in_else) {
    if (in_then == in_else) return in_then;
    Block *then = s->branch.arms[0], *otherwise = s->branch.arms[1];
    EACH (i, then->yields) {
        if (then->yields.at[i] == in_then && otherwise->yields.at[i] == in_else)
            return s->results.at[i];
    }
    PUSH(b->arena, &then->yields, in_then);
    PUSH(b->arena, &otherwise->yields, in_else);
    return stm_add_result(b, s, core_scalar_type(PRIM_I64));
}

Values build_if(Builder *b, Value *condition, Block *then, Block *otherwise) {
    Stm *s = stm_new(b, STM_IF);
    s->branch.condition = condition;
    s->branch.arms[0] = then;
    s->branch.arms[1] = otherwise;
    size_t count = then->yields.len;
    for (size_t i = 0; i < count; i++) stm_add_result(b, s, then->yields.at[i]->type);
    for (size_t i = 0; i < count; i++) {
        CoreType type = s->results.at[i]->type;
        for (size_t d = 0; d < type.rank; d++)
            type.dims[d] =
                joined_dimension(b, s, type.dims[d], otherwise->yields.at[i]->type.dims[d]);
    }
    build_append(b, s);
    return values_slice(s->results, 0, count);
}

// Adds a result like each of `models`, renaming the dimensions: first by `renaming`, else from a
// model to its result.
static Values add_results_like(Builder *b, Stm *s, Values models, Map *renaming) {
    EACH (i, models) {
        Value *model = models.at[i], *result = stm_add_result(b, s, model->type);
        if (!model->is_constant && !map_get(renaming, model))
            map_put(scratch(b), renaming, model, result);
    }
    EACH (i, s->results) {
        Values dims = value_dims(s->results.at[i]);
        EACH (d, dims) dims.at[d] = renamed(renaming, dims.at[d]);
    }
    build_append(b, s);
    return values_slice(s->results, 0, s->results.len);
}

Values build_loop(Builder *b, Values initial, Value *count, size_t condition, Block *body) {
    Stm *s = stm_new(b, STM_LOOP);
    s->loop.initial = values_copy(b->arena, initial);
    s->loop.count = count;
    s->loop.condition = condition;
    s->loop.body = body;
    Values results = add_results_like(b, s, values_slice(body->params, 0, initial.len), &(Map){0});
    EACH (i, results) results.at[i]->name = body->params.at[i]->name;
    return results;
}

Values build_call(Builder *b, Function *callee, Values args) {
    Stm *s = stm_new(b, STM_CALL);
    s->call.callee = callee;
    s->call.args = values_copy(b->arena, args);
    Map renaming = {0};
    rename_all(b, &renaming, callee->body->params, args);
    return add_results_like(b, s, callee->body->yields, &renaming);
}
