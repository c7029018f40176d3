// verify.c: scopes, types and the shape of each statement. Ownership is judged by alias.c.
//
// Dimensions are checked for type and scope only, since two equal extents need not be one Value.
#include "compiler/core/verify.h"

#include <string.h>

#include "compiler/core/alias.h"

enum { MOST_SHOWN_BYTES = 1500 }; // Of a statement in a message.

typedef enum { UNSEEN, IN_SCOPE, OUT_OF_SCOPE } Presence;

typedef struct {
    Program *program;
    const char *pass;
    const Function *function; // NULL in Program.init.
    const Stm *stm;
    uint8_t *presence;   // By value id.
    uint32_t *depth;     // By value id: that of the block that defines it.
    bool *function_seen; // By function id.
    uint32_t block_depth;
    uint32_t hidden_depth; // That of the par's body whose scan is being checked; else 0.
} Verifier;

static void verify_block(Verifier *v, Block *block, const Stm *owner);

static _Noreturn void fail(const Verifier *v, const Value *subject, const char *problem) {
    Text text = {.arena = v->program->c->arena};
    if (subject) text_format(&text, "%s%%%u ", subject->name ? subject->name : "", subject->id);
    text_put(&text, problem);
    if (v->stm) {
        text_format(&text, ", in this %s:\n", stm_kind_name(v->stm->kind));
        core_print_stm(&text, v->stm);
    } else if (v->function) {
        text_format(&text, ", in the function %s", v->function->name ? v->function->name : "");
    }
    compilation_fault(v->program->c, "invalid Core after %s: %.*s", v->pass, MOST_SHOWN_BYTES,
                      text_string(&text));
}

static void require(const Verifier *v, bool holds, const char *problem) {
    if (!holds) fail(v, NULL, problem);
}

static void require_of(const Verifier *v, bool holds, const Value *subject, const char *problem) {
    if (!holds) fail(v, subject, problem);
}

static bool is_data(const Value *x) {
    return x->type.kind == CORE_SCALAR || x->type.kind == CORE_ARRAY;
}

static void require_data(const Verifier *v, Values values) {
    EACH (i, values) require_of(v, is_data(values.at[i]), values.at[i], "is no scalar or array");
}

static void require_type(const Verifier *v, const Value *x, PrimType elem, size_t rank) {
    if (is_data(x) && x->type.elem == elem && x->type.rank == rank) return;
    fail(
        v, x,
        arena_format(v->program->c->arena, "should be %s of rank %zu", prim_type_name(elem), rank));
}

static void require_scalars(const Verifier *v, Values values, PrimType elem) {
    EACH (i, values) require_type(v, values.at[i], elem, 0);
}

static void require_array(const Verifier *v, const Value *x) {
    require_of(v, value_is_array(x), x, "should be an array");
}

// `values` from `first` on have the types of `models`.
static void require_like_at(const Verifier *v, Values values, size_t first, Values models) {
    require(v, first + models.len <= values.len, "too few values");
    require_data(v, models);
    EACH (i, models)
        require_type(v, values.at[first + i], models.at[i]->type.elem, models.at[i]->type.rank);
}

static void require_like(const Verifier *v, Values values, Values models) {
    require(v, values.len == models.len, "the wrong number of values");
    require_like_at(v, values, 0, models);
}

static Value *only_result(const Verifier *v, const Stm *s) {
    require(v, s->results.len == 1, "there should be one result");
    return s->results.at[0];
}

static void verify_use(Verifier *v, const Value *x) {
    require(v, x != NULL, "an operand is missing");
    if (x->is_constant) return;
    bool known = x->id < v->program->value_count && v->presence[x->id] == IN_SCOPE;
    bool is_global = known && v->depth[x->id] == 0;
    require_of(v, known && (!is_global || !v->function || v->function->entry), x,
               "is out of scope");
    require_of(v, !v->hidden_depth || v->depth[x->id] != v->hidden_depth, x,
               "is defined by the par but used in its scan's combiner");
}

static void define(Verifier *v, Values defined, const Stm *def) {
    EACH (i, defined) {
        const Value *x = defined.at[i];
        require_of(v, !x->is_constant && x->id < v->program->value_count, x, "cannot be defined");
        require_of(v, v->presence[x->id] == UNSEEN, x, "is defined twice");
        require_of(v, x->def == def, x, "does not point to its definition");
        require_of(v, (x->type.kind == CORE_ARRAY) == (x->type.rank > 0), x, "has the wrong rank");
        v->presence[x->id] = IN_SCOPE;
        v->depth[x->id] = v->block_depth;
    }
    EACH (i, defined) {
        Values dims = value_dims(defined.at[i]);
        EACH (d, dims) verify_use(v, dims.at[d]);
        require_scalars(v, dims, PRIM_I64);
        if (defined.at[i]->bound) verify_use(v, defined.at[i]->bound);
    }
}

static void undefine(Verifier *v, Values defined) {
    EACH (i, defined) v->presence[defined.at[i]->id] = OUT_OF_SCOPE;
}

static void verify_prim(const Verifier *v, const Stm *s) {
    PrimType types[PRIM_MAX_ARITY] = {0};
    for (size_t i = 0; i < prim_info(s->prim.op)->arity; i++) {
        types[i] = s->prim.args[i]->type.elem;
        require_type(v, s->prim.args[i], types[i], 0);
    }
    const Value *result = only_result(v, s);
    require_type(v, result, result->type.elem, 0);
    require(v, prim_well_typed(s->prim.op, types, result->type.elem), "the operation is ill-typed");
}

static size_t count_placeholders(const char *message) {
    size_t count = 0;
    for (const char *at = strchr(message, '{'); at && at[1]; at = strchr(at + 2, '{'))
        count += at[1] == '}';
    return count;
}

static void verify_assert(const Verifier *v, const Stm *s) {
    require_type(v, s->check.holds, PRIM_BOOL, 0);
    require(v, only_result(v, s)->type.kind == CORE_TOKEN, "the result should be a token");
    require(v, s->check.message && count_placeholders(s->check.message) == s->check.args.len,
            "the message does not match its arguments");
    EACH (i, s->check.args) {
        const Value *arg = s->check.args.at[i];
        require_of(v, arg->type.kind == CORE_SCALAR && prim_is_int(arg->type.elem), arg,
                   "should be an integer");
    }
}

static void verify_if(Verifier *v, const Stm *s) {
    require_type(v, s->branch.condition, PRIM_BOOL, 0);
    for (size_t arm = 0; arm < 2; arm++) {
        verify_block(v, s->branch.arms[arm], s);
        require(v, !s->branch.arms[arm]->params.len, "an arm has parameters");
        require_like(v, s->branch.arms[arm]->yields, s->results);
    }
}

static void verify_loop(Verifier *v, const Stm *s) {
    Block *body = s->loop.body;
    verify_block(v, body, s);
    require(v, body->params.len == s->results.len + (s->loop.count != NULL),
            "the body has the wrong number of parameters");
    require_like_at(v, body->params, 0, s->results);
    require_like(v, s->loop.initial, s->results);
    require_like(v, body->yields, s->results);
    if (s->loop.count) {
        PrimType type = s->loop.count->type.elem;
        require(v, prim_is_int(type), "the count is no integer");
        require_scalars(v, VALUES(s->loop.count, LAST(body->params)), type);
    } else {
        require(v, s->loop.condition < s->results.len, "the condition is no parameter");
        require_type(v, body->params.at[s->loop.condition], PRIM_BOOL, 0);
    }
}

static void verify_call(const Verifier *v, const Stm *s) {
    const Function *callee = s->call.callee;
    bool is_earlier = !v->function || v->function_seen[callee->id]; // Constants may call any.
    require(v, is_earlier || (callee == v->function && callee->recursive),
            "the callee does not come before its caller");
    require(v, !callee->entry, "an entry point is called");
    require_like(v, s->call.args, callee->body->params);
    require_like(v, s->results, callee->body->yields);
}

// `seen` is what the view shows, or what is written through it.
static void verify_view(const Verifier *v, const Value *array, View view, const Value *seen) {
    require_array(v, array);
    require(v, view.offsets.len == array->type.rank, "there should be an offset for each axis");
    require_scalars(v, view.offsets, PRIM_I64);
    EACH (i, view.steps) {
        require(v, view.steps.at[i].axis < array->type.rank, "a step walks no axis");
        require_type(v, view.steps.at[i].stride, PRIM_I64, 0);
    }
    require_type(v, seen, array->type.elem, view.steps.len);
}

static void verify_literal(const Verifier *v, const Stm *s) {
    const Value *result = only_result(v, s);
    require_array(v, result);
    uint64_t count = 1;
    for (size_t d = 0; d < result->type.rank; d++) {
        require(v, result->type.dims[d]->is_constant, "a dimension is not constant");
        count *= result->type.dims[d]->constant.bits;
    }
    require(v, count == literal_length(s), "the items do not fill the shape");
    require(v, !s->literal.items.len || !s->literal.table.len, "it has both items and a table");
    require_scalars(v, s->literal.items, result->type.elem);
}

static void verify_combiner(Verifier *v, const Stm *s, Combiner combiner) {
    EACH (i, combiner.neutral) verify_use(v, combiner.neutral.at[i]);
    verify_block(v, combiner.op, NULL);
    Values params = combiner.op->params;
    require(v, params.len == 2 * combiner.neutral.len, "an operator has the wrong parameters");
    require_like_at(v, params, 0, combiner.neutral);
    require_like_at(v, params, combiner.neutral.len, combiner.neutral);
    require_like(v, combiner.op->yields, combiner.neutral);
    require(v, s->kind == STM_ACCUMULATE || combiner.neutral.len, "an operator combines nothing");
}

// `values` from `first` on have the types that the combiners combine. Returns where those end.
static size_t require_combined(const Verifier *v, Values values, size_t first, Combiners all) {
    EACH (i, all) {
        require_like_at(v, values, first, all.at[i].neutral);
        first += all.at[i].neutral.len;
    }
    return first;
}

static void verify_par(Verifier *v, const Stm *s) {
    Block *body = s->par.body;
    require_type(v, s->par.width, PRIM_I64, 0);
    verify_block(v, body, s);
    require(v, body->params.len == 1, "the body should have one parameter");
    require_scalars(v, body->params, PRIM_I64);
    EACH (i, s->par.reductions) verify_combiner(v, s, s->par.reductions.at[i]);
    size_t rows = s->par.row_count;
    require(v, require_combined(v, body->yields, rows, s->par.reductions) == body->yields.len,
            "the body yields too many values");
    size_t end = require_combined(v, s->results, rows, s->par.reductions);
    const Stm *scan = par_scan(s);
    if (scan) end = require_combined(v, s->results, end, scan->scan.combiners);
    require(v, end == s->results.len, "the wrong number of results");
    for (size_t i = 0; i < rows; i++) {
        CoreType row = body->yields.at[i]->type;
        require_type(v, s->results.at[i], row.elem, row.rank + 1);
    }
}

static void verify_scan(Verifier *v, const Stm *s, const Stm *owner) {
    require(v, owner && owner->kind == STM_PAR && par_scan(owner) == s,
            "a scan should be the only one directly in a par's body");
    Combiners combiners = s->scan.combiners;
    uint32_t outer = v->hidden_depth;
    v->hidden_depth = v->block_depth;
    EACH (i, combiners) verify_combiner(v, s, combiners.at[i]);
    v->hidden_depth = outer;
    size_t width = require_combined(v, s->scan.operands, 0, combiners);
    require(v, width == s->scan.operands.len, "the wrong number of operands");
    require(v, s->results.len == 2 * width, "the wrong number of results");
    require_like_at(v, s->results, 0, s->scan.operands);
    require_like_at(v, s->results, width, s->scan.operands);
}

static void verify_accumulate(Verifier *v, const Stm *s) {
    require(v, only_result(v, s)->type.kind == CORE_ACCUMULATOR,
            "the result should be an accumulator");
    Values arrays = s->accumulate.arrays, neutral = s->accumulate.combiner.neutral;
    EACH (i, arrays) require_array(v, arrays.at[i]);
    if (!s->accumulate.combiner.op) return;
    verify_combiner(v, s, s->accumulate.combiner);
    require(v, neutral.len == arrays.len, "the operator should combine one value for each array");
    EACH (i, arrays)
        require_type(v, neutral.at[i], arrays.at[i]->type.elem, neutral.at[i]->type.rank);
}

static const Stm *accumulate_of(const Verifier *v, const Value *accumulator) {
    const Stm *accumulate = value_def(accumulator, STM_ACCUMULATE);
    require_of(v, accumulate != NULL, accumulator, "is no accumulator");
    return accumulate;
}

static void verify_emit(const Verifier *v, const Stm *s) {
    const Stm *accumulate = accumulate_of(v, s->emit.accumulator);
    Values arrays = accumulate->accumulate.arrays;
    Combiner combiner = accumulate->accumulate.combiner;
    require_scalars(v, s->emit.indices, PRIM_I64);
    require(v, s->emit.values.len == arrays.len, "there should be a value for each array");
    EACH (i, arrays) {
        CoreType type = arrays.at[i]->type;
        require(v, s->emit.indices.len <= type.rank, "too many indices");
        size_t rank = type.rank - s->emit.indices.len;
        require_type(v, s->emit.values.at[i], type.elem, rank);
        size_t combined = combiner.op ? combiner.neutral.at[i]->type.rank : 0;
        require(v, !combined || combined == rank, "a value does not fit the operator");
    }
    require(v, !s->results.len, "an emit has no results");
}

static void verify_finish(Verifier *v, const Stm *s) {
    require_like(v, s->results, accumulate_of(v, s->operand)->accumulate.arrays);
    require(v, v->depth[s->operand->id] == v->block_depth, "the accumulate is in another block");
    v->presence[s->operand->id] = OUT_OF_SCOPE;
}

static void verify_differentiate(Verifier *v, const Stm *s) {
    Block *body = s->differentiate.body;
    verify_block(v, body, s);
    require_like(v, s->differentiate.point, body->params);
    bool reverse = s->differentiate.reverse;
    require_like(v, s->differentiate.seeds, reverse ? body->yields : body->params);
    Values derivatives = reverse ? body->params : body->yields;
    require(v, s->results.len == body->yields.len + derivatives.len, "the wrong number of results");
    require_like_at(v, s->results, 0, body->yields);
    require_like_at(v, s->results, body->yields.len, derivatives);
}

static void verify_custom_vjp(Verifier *v, const Stm *s) {
    verify_block(v, s->custom_vjp.forward, s);
    verify_block(v, s->custom_vjp.backward, s);
    require_like(v, s->custom_vjp.args, s->custom_vjp.forward->params);
    require_like_at(v, s->custom_vjp.forward->yields, 0, s->results);
    require_like(v, s->custom_vjp.backward->yields, s->custom_vjp.args);
}

static void verify_kind(Verifier *v, Stm *s, const Stm *owner) {
    switch (s->kind) {
    case STM_PRIM: verify_prim(v, s); break;
    case STM_ASSERT: verify_assert(v, s); break;
    case STM_GUARD:
    case STM_OPAQUE: require_like(v, s->results, VALUES(s->operand)); break;
    case STM_TRACE: require_data(v, s->trace.values); break;
    case STM_TUNABLE:
        require_scalars(v, VALUES(only_result(v, s), s->tunable.fallback), PRIM_I64);
        break;
    case STM_IF: verify_if(v, s); break;
    case STM_LOOP: verify_loop(v, s); break;
    case STM_CALL: verify_call(v, s); break;
    case STM_INDEX:
        verify_view(v, s->index.array, (View){.offsets = s->index.indices}, only_result(v, s));
        break;
    case STM_VIEW:
        require_array(v, only_result(v, s));
        verify_view(v, s->view.array, s->view.view, only_result(v, s));
        break;
    case STM_FLATTEN:
        require_of(v, s->operand->type.rank >= 2, s->operand, "has too few dimensions");
        require_type(v, only_result(v, s), s->operand->type.elem, s->operand->type.rank - 1);
        break;
    case STM_UPDATE:
        verify_view(v, s->update.array, s->update.view, s->update.value);
        require_like(v, s->results, VALUES(s->update.array));
        break;
    case STM_COPY:
        require_array(v, s->operand);
        require_like(v, s->results, VALUES(s->operand));
        break;
    case STM_BLANK: require_array(v, only_result(v, s)); break;
    case STM_LITERAL: verify_literal(v, s); break;
    case STM_PAR: verify_par(v, s); break;
    case STM_SCAN: verify_scan(v, s, owner); break;
    case STM_ACCUMULATE: verify_accumulate(v, s); break;
    case STM_EMIT: verify_emit(v, s); break;
    case STM_FINISH: verify_finish(v, s); break;
    case STM_DIFFERENTIATE: verify_differentiate(v, s); break;
    case STM_CUSTOM_VJP: verify_custom_vjp(v, s); break;
    }
}

static void visit_operand(Visitor *visitor, Value **slot) { verify_use(visitor->data, *slot); }

static void verify_stm(Verifier *v, Stm *s, const Stm *owner) {
    v->stm = s;
    Stm operands_only = *s; // A dimension may be a sibling result, so `define` checks those.
    operands_only.results = (Values){0};
    stm_visit(&(Visitor){.use = visit_operand, .data = v}, &operands_only);
    EACH (i, s->guards)
        require_of(v, s->guards.at[i]->type.kind == CORE_TOKEN, s->guards.at[i], "is no token");
    verify_kind(v, s, owner);
    define(v, s->results, s);
}

static void verify_statements(Verifier *v, Block *block, const Stm *owner) {
    const Stm *outer = v->stm;
    define(v, block->params, NULL);
    require_data(v, block->params);
    EACH (i, block->stms) verify_stm(v, block->stms.at[i], owner);
    EACH (i, block->stms) {
        v->stm = block->stms.at[i];
        if (v->stm->kind == STM_ACCUMULATE)
            require(v, v->presence[v->stm->results.at[0]->id] != IN_SCOPE, "it is never finished");
    }
    v->stm = outer;
    EACH (i, block->yields) verify_use(v, block->yields.at[i]);
    require_data(v, block->yields);
}

static void verify_block(Verifier *v, Block *block, const Stm *owner) {
    if (!block) fail(v, NULL, "a block is missing");
    v->block_depth++;
    verify_statements(v, block, owner);
    undefine(v, block->params);
    EACH (i, block->stms) undefine(v, block->stms.at[i]->results);
    v->block_depth--;
}

void core_verify(Program *p, const char *pass) {
    Arena *scratch = p->c->scratch;
    Verifier v = {
        .program = p,
        .pass = pass,
        .presence = NEW_ARRAY(scratch, uint8_t, p->value_count),
        .depth = NEW_ARRAY(scratch, uint32_t, p->value_count),
        .function_seen = NEW_ARRAY(scratch, bool, p->function_count),
    };
    verify_statements(&v, p->init, NULL);
    require(&v, !p->init->params.len && !p->init->yields.len, "init takes or yields values");
    EACH (i, p->functions) {
        v.function = p->functions.at[i];
        verify_block(&v, v.function->body, NULL);
        v.function_seen[v.function->id] = true;
    }
    AliasBreach breach = alias_breach(alias_analyse(p));
    v.stm = breach.stm;
    v.function = NULL;
    if (breach.problem) fail(&v, breach.array, breach.problem);
}
