// causality.c: checks that every size has a value by the time that it is needed. One is needed to
// instantiate a polymorphic name, to make a value that does not contain it (an empty array, the
// other constructors of a sum, a hole), and to define a function whose parameters have it.
#include "compiler/check/sizes.h"

typedef struct {
    Checker *k;
    Binders available; // In the order in which they became so.
    bool failed;       // One late size tends to be needed many times.
} Timeline;

static void provide(Timeline *t, Binders binders) {
    EACH (i, binders) {
        binders.at[i]->facts->available = true;
        PUSH(t->k->c->scratch, &t->available, binders.at[i]);
    }
}

static void provide_pattern(Timeline *t, const Pattern *pattern) {
    size_t first = t->available.len;
    pattern_binders(t->k->c->scratch, pattern, &t->available);
    for (size_t i = first; i < t->available.len; i++) t->available.at[i]->facts->available = true;
}

static void forget_since(Timeline *t, size_t mark) {
    while (t->available.len > mark) t->available.at[--t->available.len]->facts->available = false;
}

static void need(Timeline *t, Binders binders, Span span, Type *type) {
    Checker *k = t->k;
    for (size_t i = 0; !t->failed && i < binders.len; i++) {
        const Binder *size = binders.at[i];
        Role role = size->facts->role;
        if (size->facts->available || (role == ROLE_NAMED && size->kind == BINDER_SIZE)) continue;
        t->failed = true;
        if (role == ROLE_FLEXIBLE) {
            diag_error(k->c, span, "a size in the type `%s` is ambiguous; annotate it",
                       show_type(k, type));
            continue;
        }
        diag_error(k->c, span, "this needs the size `%s` before it is computed", size->name);
        diag_note(k->c, (Span){0}, "its type is `%s`", show_type(k, type));
        explain_size(k, size);
    }
}

static void need_type(Timeline *t, Type *type, Span span) {
    if (type_resolve(type)->kind != TYPE_PRIM)
        need(t, free_in_type(t->k, type).binders, span, type);
}

static void need_instance(Timeline *t, const Exp *name) {
    EACH (i, name->name.binder->params) {
        need(t, free_in_arg(t->k, name->name.args[i]), name->span, name->type);
    }
}

static void follow(Exp **operand, void *data);

// What a body computes is not available after it.
static void follow_body(Timeline *t, const Pattern *pattern, Exp *body) {
    size_t mark = t->available.len;
    if (pattern) provide_pattern(t, pattern);
    follow(&body, t);
    forget_since(t, mark);
}

static void follow_function(Timeline *t, ValueDef *def) {
    size_t mark = t->available.len;
    EACH (i, def->params) {
        need_type(t, def->params.at[i]->type, def->params.at[i]->span);
        provide_pattern(t, def->params.at[i]);
    }
    follow(&def->body, t);
    forget_since(t, mark);
}

static void follow_lets(Timeline *t, Exp *exp) {
    for (; let_body(exp); exp = let_body(exp)) {
        if (exp->kind == EXP_LET) {
            follow(&exp->let.value, t);
            provide_pattern(t, exp->let.pattern);
        } else {
            follow_function(t, exp->let_function.def);
            provide(t, (Binders){&exp->let_function.def->binder, 1, 1});
        }
    }
    follow(&exp, t);
}

static void follow_loop(Timeline *t, Loop *loop) {
    follow(&loop->initial, t);
    if (loop->kind != LOOP_WHILE) follow(&loop->control, t);
    size_t mark = t->available.len;
    provide(t, loop->sizes);
    need_type(t, loop->param->type, loop->param->span);
    provide_pattern(t, loop->param);
    if (loop->kind == LOOP_WHILE) follow_body(t, NULL, loop->control);
    follow_body(t, loop->counter, loop->body);
    forget_since(t, mark);
}

static void follow(Exp **operand, void *data) {
    Timeline *t = data;
    Exp *exp = *operand;
    switch (exp->kind) {
    case EXP_NAME: need_instance(t, exp); break;
    case EXP_LAMBDA: follow_function(t, exp->lambda); break;
    case EXP_LET:
    case EXP_LET_FUNCTION: follow_lets(t, exp); break;
    case EXP_LOOP: follow_loop(t, exp->loop); break;
    case EXP_IF:
        follow(&exp->branch.condition, t);
        follow_body(t, NULL, exp->branch.then);
        follow_body(t, NULL, exp->branch.otherwise);
        break;
    case EXP_MATCH:
        follow(&exp->match.scrutinee, t);
        EACH (i, exp->match.cases) {
            follow_body(t, exp->match.cases.at[i].pattern, exp->match.cases.at[i].body);
        }
        break;
    case EXP_SECTION: // Like a function, `(e ++)` is instantiated before anything in it runs.
        if (exp->section.operand_is_left) need_instance(t, exp->section.function);
        exp_each_operand(exp, follow, t);
        break;
    default: exp_each_operand(exp, follow, t); break;
    }
    if (exp->kind == EXP_HOLE || exp->kind == EXP_CONSTRUCTOR || exp->kind == EXP_COERCE ||
        (exp->kind == EXP_ARRAY && !exp->elements.len))
        need_type(t, exp->type, exp->span);
    if (!exp->new_sizes) return;
    provide(t, exp->new_sizes->from_shape);
    if (exp->new_sizes->from_value) provide(t, (Binders){&exp->new_sizes->from_value, 1, 1});
}

void check_causality(Checker *k, ValueDef *def) { follow_function(&(Timeline){.k = k}, def); }
