// walk.c: the one place that knows which expressions and binders lie inside which.
#include "compiler/check/checker.h"

static void each_of(Exps exps, ExpVisitor *visit, void *data) {
    EACH (i, exps) visit(&exps.at[i], data);
}

static void each_subscript(Subscripts subscripts, ExpVisitor *visit, void *data) {
    EACH (i, subscripts) {
        Subscript *subscript = &subscripts.at[i];
        if (subscript->start) visit(&subscript->start, data);
        if (subscript->end) visit(&subscript->end, data);
        if (subscript->stride) visit(&subscript->stride, data);
    }
}

bool update_has_subscript(const Exp *update) {
    EACH (i, update->update.steps) {
        if (!update->update.steps.at[i].field.name) return true;
    }
    return false;
}

static void each_of_update(Exp *exp, ExpVisitor *visit, void *data) {
    bool target_last = update_has_subscript(exp);
    if (!target_last) visit(&exp->update.target, data);
    EACH (i, exp->update.steps) each_subscript(exp->update.steps.at[i].subscripts, visit, data);
    visit(&exp->update.value, data);
    if (target_last) visit(&exp->update.target, data);
}

static void each_of_apply(Exp *exp, ExpVisitor *visit, void *data) {
    if (exp->apply.infix)
        each_of(exp->apply.args, visit, data);
    else
        EACH_REVERSE (i, exp->apply.args) visit(&exp->apply.args.at[i], data);
    visit(&exp->apply.function, data);
}

static void each_of_three(Exp **first, Exp **second, Exp **third, ExpVisitor *visit, void *data) {
    visit(first, data);
    if (*second) visit(second, data);
    if (third) visit(third, data);
}

void exp_each_operand(Exp *exp, ExpVisitor *visit, void *data) {
    switch (exp->kind) {
    case EXP_LITERAL:
    case EXP_STRING:
    case EXP_HOLE:
    case EXP_NAME: break;
    case EXP_RECORD:
        EACH (i, exp->fields) visit(&exp->fields.at[i].value, data);
        break;
    case EXP_ARRAY: each_of(exp->elements, visit, data); break;
    case EXP_RANGE:
        each_of_three(&exp->range.start, &exp->range.second, &exp->range.end, visit, data);
        break;
    case EXP_CONSTRUCTOR: each_of(exp->constructor.payload, visit, data); break;
    case EXP_PROJECT: visit(&exp->project.record, data); break;
    case EXP_INDEX:
        visit(&exp->index.array, data);
        each_subscript(exp->index.subscripts, visit, data);
        break;
    case EXP_UPDATE: each_of_update(exp, visit, data); break;
    case EXP_APPLY: each_of_apply(exp, visit, data); break;
    case EXP_SECTION:
        each_of_three(&exp->section.operand, &exp->section.function, NULL, visit, data);
        break;
    case EXP_NEGATE:
    case EXP_NOT: visit(&exp->operand, data); break;
    case EXP_LAMBDA: visit(&exp->lambda->body, data); break;
    case EXP_LET: each_of_three(&exp->let.value, &exp->let.body, NULL, visit, data); break;
    case EXP_LET_FUNCTION:
        each_of_three(&exp->let_function.def->body, &exp->let_function.body, NULL, visit, data);
        break;
    case EXP_IF:
        each_of_three(&exp->branch.condition, &exp->branch.then, &exp->branch.otherwise, visit,
                      data);
        break;
    case EXP_MATCH:
        visit(&exp->match.scrutinee, data);
        EACH (i, exp->match.cases) visit(&exp->match.cases.at[i].body, data);
        break;
    case EXP_LOOP:
        each_of_three(&exp->loop->initial, &exp->loop->control, &exp->loop->body, visit, data);
        break;
    case EXP_ASCRIBE:
    case EXP_COERCE: visit(&exp->ascription.value, data); break;
    case EXP_ASSERT:
        each_of_three(&exp->assertion.condition, &exp->assertion.body, NULL, visit, data);
        break;
    case EXP_ATTRIBUTE: visit(&exp->attributed.body, data); break;
    case EXP_OPEN: visit(&exp->open.body, data); break;
    }
}

#define UNSHARE(arena, v)                                                                          \
    ((v).at = arena_copy(arena, (v).at, (v).len, sizeof *(v).at), (v).cap = (v).len)

Exp *exp_copy(Arena *arena, const Exp *exp) {
    Exp *copy = arena_copy(arena, exp, 1, sizeof *exp);
    copy->used_as_size = false;
    switch (exp->kind) {
    case EXP_RECORD: UNSHARE(arena, copy->fields); break;
    case EXP_ARRAY: UNSHARE(arena, copy->elements); break;
    case EXP_CONSTRUCTOR: UNSHARE(arena, copy->constructor.payload); break;
    case EXP_INDEX: UNSHARE(arena, copy->index.subscripts); break;
    case EXP_APPLY: UNSHARE(arena, copy->apply.args); break;
    default: break;
    }
    return copy;
}

void exp_wrap_in_copy(Checker *k, Exp *exp) {
    Exp *original = arena_copy(k->arena, exp, 1, sizeof *exp), *copy = NEW(k->arena, Exp);
    *copy =
        (Exp){EXP_NAME, exp->span, type_function(k, exp->type, exp->type), .name.binder = k->copy};
    copy->name.args = arena_copy(k->arena, &(TypeArg){.type = exp->type}, 1, sizeof(TypeArg));
    *exp = (Exp){EXP_APPLY, original->span, original->type, .apply.function = copy};
    PUSH(k->arena, &exp->apply.args, original);
}

Exp *let_body(const Exp *exp) {
    if (exp->kind == EXP_LET) return exp->let.body;
    return exp->kind == EXP_LET_FUNCTION ? exp->let_function.body : NULL;
}

Span result_span(const Exp *exp) {
    while (let_body(exp)) exp = let_body(exp);
    return exp->span;
}

void pattern_binders(Arena *arena, const Pattern *pattern, Binders *out) {
    switch (pattern->kind) {
    case PATTERN_NAME: PUSH(arena, out, pattern->name.binder); break;
    case PATTERN_RECORD:
        EACH (i, pattern->fields) pattern_binders(arena, pattern->fields.at[i].pattern, out);
        break;
    case PATTERN_CONSTRUCTOR:
        EACH (i, pattern->constructor.payload) {
            pattern_binders(arena, pattern->constructor.payload.at[i], out);
        }
        break;
    case PATTERN_ASCRIPTION: pattern_binders(arena, pattern->ascription.pattern, out); break;
    case PATTERN_WILDCARD:
    case PATTERN_LITERAL: break;
    }
}

Binder *pattern_whole_binder(const Pattern *pattern) {
    while (pattern->kind == PATTERN_ASCRIPTION) pattern = pattern->ascription.pattern;
    return pattern->kind == PATTERN_NAME ? pattern->name.binder : NULL;
}
