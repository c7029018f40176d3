// visit.c: the operands, variables and blocks of each kind of statement.
#include "backend_gpu/imp/visit.h"

static void mention(ImpVisitor *v, ImpVar *var, Role role) {
    if (var && v->var) v->var(v, var, role);
}

void imp_visit_exp(ImpVisitor *v, ImpExp *e) {
    if (e->kind == IMP_VAR) mention(v, e->var, ROLE_VALUE);
    if (e->kind != IMP_PRIM) return;
    for (size_t i = 0; i < prim_info(e->prim.op)->arity; i++) imp_visit_exp(v, e->prim.args[i]);
}

static void operand(ImpVisitor *v, ImpExp **e) {
    if (!*e) return;
    if (v->rewrite) *e = v->rewrite(v, *e);
    if (v->exp) v->exp(v, *e);
    if (!v->exp && v->var) imp_visit_exp(v, *e);
}

static void operands(ImpVisitor *v, ImpExps exps) {
    EACH (i, exps) operand(v, &exps.at[i]);
}

static void element(ImpVisitor *v, ImpVar *memory, ImpExp **index, Role role) {
    mention(v, memory, role);
    operand(v, index);
}

void imp_visit_operands(ImpVisitor *v, ImpStm *s) {
    switch (s->kind) {
    case IMP_DECLARE:
    case IMP_SET: operand(v, &s->value); break;
    case IMP_READ: element(v, s->access.memory, &s->access.index, ROLE_LOAD); break;
    case IMP_WRITE:
        element(v, s->access.memory, &s->access.index, ROLE_STORE);
        operand(v, &s->access.value);
        break;
    case IMP_VECTOR:
        element(v, s->vector.to, &s->vector.to_index, ROLE_STORE);
        element(v, s->vector.from, &s->vector.from_index, ROLE_LOAD);
        break;
    case IMP_ALLOCATE:
    case IMP_ZERO:
    case IMP_SHARED_ALLOC: operand(v, &s->extent.count); break;
    case IMP_COPY:
        operands(v, s->copy.shape);
        element(v, s->copy.to.memory, &s->copy.to.offset, ROLE_STORE);
        operands(v, s->copy.to.strides);
        element(v, s->copy.from.memory, &s->copy.from.offset, ROLE_LOAD);
        operands(v, s->copy.from.strides);
        break;
    case IMP_IF: operand(v, &s->branch.condition); break;
    case IMP_FOR:
        operand(v, &s->loop.start);
        operand(v, &s->loop.end);
        operand(v, &s->loop.step);
        break;
    case IMP_WHILE: operand(v, &s->loop.end); break;
    case IMP_CALL:
        operands(v, s->call.args);
        EACH (i, s->call.results) mention(v, s->call.results.at[i], ROLE_ASSIGN);
        break;
    case IMP_ASSERT:
        operand(v, &s->check.holds);
        operands(v, s->check.args);
        break;
    case IMP_TRACE: operand(v, &s->trace.value); break;
    case IMP_CALL_KERNEL:
        operands(v, s->kernel->grid);
        EACH (i, s->kernel->block) operand(v, &s->kernel->block.at[i].size);
        break;
    case IMP_GET_SIZE:
    case IMP_CMP_SIZE_LE: operand(v, &s->size.operand); break;
    case IMP_SHUFFLE:
        operand(v, &s->shuffle.value);
        operand(v, &s->shuffle.lane);
        operand(v, &s->shuffle.width);
        break;
    case IMP_VOTE: operand(v, &s->vote.value); break;
    case IMP_ATOMIC:
        element(v, s->atomic.memory, &s->atomic.index, ROLE_STORE);
        operand(v, &s->atomic.expected);
        operand(v, &s->atomic.value);
        break;
    case IMP_FREE:
    case IMP_GET_SIZE_MAX:
    case IMP_QUERY:
    case IMP_BARRIER:
    case IMP_MEM_FENCE:
    case IMP_ERROR_SYNC:
    case IMP_ATTEMPT:
    case IMP_PAUSE: break;
    }
}

Role imp_own_role(ImpStmKind kind) {
    if (kind == IMP_SET || kind == IMP_ALLOCATE) return ROLE_ASSIGN;
    return kind == IMP_FREE ? ROLE_FREE : kind == IMP_ZERO ? ROLE_STORE : ROLE_DECLARE;
}

bool imp_declares(const ImpStm *s) { return s->var && imp_own_role(s->kind) == ROLE_DECLARE; }

static size_t nested_blocks(ImpStm *s, ImpBlock *blocks[2]) {
    switch (s->kind) {
    case IMP_IF: blocks[0] = &s->branch.then, blocks[1] = &s->branch.otherwise; return 2;
    case IMP_FOR:
    case IMP_WHILE:
    case IMP_ATTEMPT: blocks[0] = &s->loop.body; return 1;
    case IMP_CALL_KERNEL: blocks[0] = &s->kernel->body; return 1;
    default: return 0;
    }
}

void imp_visit_nested(ImpVisitor *v, ImpStm *s) {
    ImpBlock *blocks[2];
    size_t count = v->block ? nested_blocks(s, blocks) : 0;
    for (size_t i = 0; i < count; i++) v->block(v, blocks[i]);
}

void imp_visit_stm(ImpVisitor *v, ImpStm *s) {
    imp_visit_operands(v, s);
    mention(v, s->var, imp_own_role(s->kind));
    imp_visit_nested(v, s);
}

ImpExp *imp_rewrite_args(ImpVisitor *v, Arena *arena, ImpExp *e) {
    ImpExp changed = *e;
    bool differs = false;
    for (size_t i = 0; i < prim_info(e->prim.op)->arity; i++) {
        changed.prim.args[i] = v->rewrite(v, e->prim.args[i]);
        differs |= changed.prim.args[i] != e->prim.args[i];
    }
    return differs ? arena_copy(arena, &changed, 1, sizeof changed) : e;
}

void imp_visit_block(ImpVisitor *v, ImpBlock *block) {
    EACH (i, *block) imp_visit_stm(v, block->at[i]);
}

void imp_visit_program(ImpVisitor *v, ImpProgram *p) {
    v->block(v, &p->init);
    EACH (i, p->functions) v->block(v, &p->functions.at[i]->body);
}

void imp_walk(ImpBlock *block, void (*each)(void *data, ImpStm *), void *data) {
    EACH (i, *block) {
        each(data, block->at[i]);
        ImpBlock *blocks[2];
        size_t count = nested_blocks(block->at[i], blocks);
        for (size_t j = 0; j < count; j++) imp_walk(blocks[j], each, data);
    }
}
