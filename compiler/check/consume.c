// consume.c: checks that in-place updates cannot be observed. It walks a definition in the order
// of evaluation, knowing the memory that each value may occupy, and also infers which results of a
// function without an annotation are alias-free.
#include "compiler/check/aliases.h"

typedef struct {
    Memory *memory;
    const Exp *exp;
} Use;

// The innermost function or loop. It may run many times, so it consumes only what it made itself.
typedef struct {
    uint32_t birth;
    const char *noun;
    size_t first_use;
} Region;

typedef struct {
    Checker *k;
    AliasGraph *g;
    Region region;
    VEC(Use) outer_uses; // Of memory that is older than the region.
} Walk;

static Holding *evaluate(Walk *w, Exp *exp);

// The variable that an expression is a part of, or NULL.
static const Binder *variable_of(const Exp *exp) {
    for (;;) {
        if (exp->kind == EXP_PROJECT)
            exp = exp->project.record;
        else if (exp->kind == EXP_INDEX)
            exp = exp->index.array;
        else
            return exp->kind == EXP_NAME ? exp->name.binder : NULL;
    }
}

static const char *describe(const Walk *w, const Exp *exp) {
    while (exp->kind == EXP_INDEX) exp = exp->index.array;
    return variable_of(exp) ? show_name_of(w->k, exp, "this value") : "this value";
}

static const char *describe_memory(const Walk *w, const Memory *memory) {
    return memory->name ? arena_format(w->k->arena, "`%s`", memory->name->name) : "a value";
}

static void note_alias(const Walk *w, const Binder *a, const Binder *b) {
    if (!a || !b || a == b) return;
    const Binder *later = a->id > b->id ? a : b, *earlier = later == a ? b : a;
    diag_note(w->k->c, later->span, "`%s` may share memory with `%s`", later->name, earlier->name);
}

static void report_stale(const Walk *w, const Memory *memory, const Exp *exp) {
    const Exp *consumer = memory->consumer;
    diag_error(w->k->c, exp->span, "%s is used after its memory was consumed", describe(w, exp));
    diag_note(w->k->c, consumer->span, "%s is consumed here", describe(w, consumer));
    note_alias(w, variable_of(exp) ? variable_of(exp) : memory->name, variable_of(consumer));
}

static bool check_live(const Walk *w, const Memory *memory, const Exp *exp) {
    if (memory->consumer) report_stale(w, memory, exp);
    return !memory->consumer;
}

// False, after a report, if a part of the value has been consumed.
static bool use(Walk *w, const Holding *holding, const Exp *exp) {
    if (!holding) return true;
    Memory *memory = holding->memory;
    if (memory && !check_live(w, memory, exp)) return false;
    if (memory && memory->birth < w->region.birth)
        PUSH(w->g->arena, &w->outer_uses, (Use){memory, exp});
    for (size_t i = 0; i < holding->field_count; i++) {
        if (!use(w, holding->fields[i], exp)) return false;
    }
    return true;
}

// After a report the value holds nothing, so that the mistake is not reported again.
static Holding *used(Walk *w, Holding *holding, const Exp *exp) {
    return use(w, holding, exp) ? holding : NULL;
}

static void report_unconsumable(const Walk *w, const Memory *memory, const Exp *exp) {
    Compilation *c = w->k->c;
    const char *name = describe_memory(w, memory);
    Span declared = memory->name ? memory->name->span : (Span){0};
    diag_error(c, exp->span, "%s cannot be consumed; a `copy` of it can", describe(w, exp));
    if (memory->borrowed && memory->name && memory->name->kind == BINDER_GLOBAL)
        diag_note(c, declared, "%s is a constant", name);
    else if (memory->borrowed)
        diag_note(c, declared, "%s is a parameter without `*`", name);
    else
        diag_note(c, declared, "%s is bound outside the %s that would consume it", name,
                  w->region.noun);
    note_alias(w, variable_of(exp), memory->name);
}

// Says whether that took the memory of a variable.
static bool consume(Walk *w, Memory *memory, const Exp *exp) {
    if (!memory) return false;
    if (memory->consumer == exp) {
        diag_error(w->k->c, exp->span, "%s is consumed, but its parts may share memory",
                   describe(w, exp));
        return false;
    }
    if (!use(w, &(Holding){.memory = memory}, exp)) return false;
    Memories ancestors = memory_ancestors(w->g, memory);
    const Memory *obstacle = NULL;
    bool named = false;
    EACH (i, ancestors) {
        const Memory *ancestor = ancestors.at[i];
        named |= ancestor->name != NULL;
        if ((ancestor->borrowed || ancestor->birth < w->region.birth) &&
            !(obstacle && obstacle->name))
            obstacle = ancestor;
    }
    if (obstacle)
        report_unconsumable(w, obstacle, exp);
    else
        memory_consume(w->g, memory, exp);
    return named;
}

static Memory *all_memory(Walk *w, const Holding *holding, Memory *so_far) {
    if (!holding) return so_far;
    so_far = memory_join(w->g, so_far, holding->memory);
    for (size_t i = 0; i < holding->field_count; i++)
        so_far = all_memory(w, holding->fields[i], so_far);
    return so_far;
}

// A value whose starred leaves are new, and whose others may be `shared` (or, without that, each
// other).
static Holding *derived(Walk *w, Type *type, Stars *fresh, Memory *shared) {
    Leaves leaves = holding_leaves(w->g, NULL, type, fresh);
    EACH (i, leaves) {
        Leaf *leaf = &leaves.at[i];
        if (!leaf->starred && !shared && leaf->type->kind != TYPE_FUNCTION)
            shared = memory_new(w->g);
        leaf->memory = leaf->starred ? memory_new(w->g) : shared;
    }
    return holding_from_leaves(w->g, type, leaves);
}

static Holding *brand_new(Walk *w, Type *type) {
    return derived(w, type, &(Stars){.whole = true}, NULL);
}

static void name_memory(const Holding *holding, const Binder *name) {
    if (!holding) return;
    if (holding->memory && !holding->memory->name) holding->memory->name = name;
    for (size_t i = 0; i < holding->field_count; i++) name_memory(holding->fields[i], name);
}

static Holding *field_named(const Holding *holding, Type *type, Name name) {
    return holding ? holding_field(holding, (size_t)type_field_index(type_skeleton(type), name))
                   : NULL;
}

static void bind(const Pattern *pattern, Holding *holding) {
    switch (pattern->kind) {
    case PATTERN_NAME:
        pattern->name.binder->facts->holding = holding;
        name_memory(holding, pattern->name.binder);
        break;
    case PATTERN_RECORD:
        EACH (i, pattern->fields) {
            PatternField field = pattern->fields.at[i];
            bind(field.pattern, field_named(holding, pattern->type, field.id.name));
        }
        break;
    case PATTERN_CONSTRUCTOR:
        holding = field_named(holding, pattern->type, pattern->constructor.name);
        EACH (i, pattern->constructor.payload) {
            bind(pattern->constructor.payload.at[i], holding_field(holding, i));
        }
        break;
    case PATTERN_ASCRIPTION: bind(pattern->ascription.pattern, holding); break;
    case PATTERN_WILDCARD:
    case PATTERN_LITERAL: break;
    }
}

// A polymorphic constant is made anew at each use, so a function may return it. The language lets
// an abstract one be returned and even consumed, since it may well be a scalar.
static Holding *global_holding(Walk *w, const Exp *name) {
    const Binder *binder = name->name.binder;
    Leaves leaves = holding_leaves(w->g, NULL, name->type, NULL);
    EACH (i, leaves) {
        if (leaves.at[i].type->kind == TYPE_FUNCTION) continue;
        Memory *memory = leaves.at[i].memory = memory_new(w->g);
        if (leaves.at[i].type->kind != TYPE_ARRAY || binder->facts->always_new) continue;
        memory->name = binder;
        memory->borrowed = true;
        memory->constant = binder->params.len ? NULL : binder;
    }
    return holding_from_leaves(w->g, name->type, leaves);
}

// Like evaluate, but leaves it to the caller to use the parts of a variable that it needs.
static Holding *locate(Walk *w, Exp *exp) {
    if (exp->kind == EXP_PROJECT) {
        Exp *record = exp->project.record;
        return field_named(locate(w, record), record->type, exp->project.field.name);
    }
    if (exp->kind != EXP_NAME) return evaluate(w, exp);
    const Binder *binder = exp->name.binder;
    if (binder->kind == BINDER_LOCAL) return binder->facts->holding;
    return type_skeleton(exp->type)->kind == TYPE_FUNCTION ? NULL : global_holding(w, exp);
}

static void evaluate_operand(Exp **operand, void *w) { evaluate(w, *operand); }

static void evaluate_subscripts(Walk *w, Subscripts subscripts) {
    EACH (i, subscripts) {
        Exp *parts[] = {subscripts.at[i].start, subscripts.at[i].end, subscripts.at[i].stride};
        for (size_t j = 0; j < COUNT_OF(parts); j++) {
            if (parts[j]) evaluate(w, parts[j]);
        }
    }
}

// A later operand may consume an earlier one, so each is checked again at the end.
static Holding *evaluate_all(Walk *w, Exps exps, bool backwards) {
    Holding *all = holding_of_fields(w->g, exps.len);
    EACH (i, exps) {
        size_t at = backwards ? exps.len - 1 - i : i;
        all->fields[at] = evaluate(w, exps.at[at]);
    }
    EACH (i, exps) all->fields[i] = used(w, all->fields[i], exps.at[i]);
    return all;
}

static Holding *evaluate_record(Walk *w, Exp *exp) {
    Exps values = {0};
    EACH (i, exp->fields) PUSH(w->g->arena, &values, exp->fields.at[i].value);
    Holding *written = evaluate_all(w, values, false),
            *record = holding_of_fields(w->g, values.len);
    EACH (i, exp->fields) {
        record->fields[type_field_index(type_skeleton(exp->type), exp->fields.at[i].id.name)] =
            written->fields[i];
    }
    return record;
}

static Holding *evaluate_constructor(Walk *w, Exp *exp) {
    Holding *payload = evaluate_all(w, exp->constructor.payload, false);
    Holding *sum = brand_new(w, exp->type);
    if (sum)
        sum->fields[type_field_index(type_skeleton(exp->type), exp->constructor.name)] = payload;
    return sum;
}

static Holding *evaluate_index(Walk *w, Exp *exp) {
    Holding *array = evaluate(w, exp->index.array);
    evaluate_subscripts(w, exp->index.subscripts);
    array = used(w, array, exp->index.array);
    return derived(w, exp->type, NULL, array ? array->memory : NULL);
}

// `part` after the steps from `next` on have put `value` into it.
static Holding *updated(Walk *w, const Exp *exp, Holding *part, Type *type, size_t next,
                        Holding *value) {
    if (next == exp->update.steps.len) return value;
    Name field = exp->update.steps.at[next].field.name;
    type = type_skeleton(type);
    if (!field) {
        consume(w, part ? part->memory : NULL, exp->update.target);
        return brand_new(w, type);
    }
    Holding *record = holding_of_fields(w->g, type->fields.len);
    EACH (i, type->fields) {
        record->fields[i] = holding_field(part, i);
        if (type->fields.at[i].name != field) continue;
        record->fields[i] =
            updated(w, exp, record->fields[i], type->fields.at[i].type, next + 1, value);
    }
    return record;
}

static Holding *evaluate_update(Walk *w, Exp *exp) {
    Exp *target = exp->update.target;
    bool in_place = update_has_subscript(exp);
    Holding *whole = in_place ? NULL : locate(w, target);
    EACH (i, exp->update.steps) evaluate_subscripts(w, exp->update.steps.at[i].subscripts);
    Holding *value = evaluate(w, exp->update.value);
    if (in_place) whole = locate(w, target);
    const Memory *written = all_memory(w, used(w, value, exp->update.value), NULL);
    whole = updated(w, exp, whole, target->type, 0, value);
    if (in_place && written && written->consumer) {
        diag_error(w->k->c, exp->update.value->span,
                   "this value may share memory with the array it is written to; `copy` it");
        diag_note(w->k->c, target->span, "%s is updated in place here", describe(w, target));
        note_alias(w, variable_of(exp->update.value), variable_of(target));
    }
    return used(w, whole, target);
}

static void check_callable_twice(const Walk *w, const Holding *holding, const Exp *exp) {
    if (!holding) return;
    if (holding->memory && holding->memory->consumes_when_called) {
        diag_error(w->k->c, result_span(exp),
                   "this partial application consumes a variable, so it must be applied at once");
        holding->memory->consumes_when_called = false;
    }
    for (size_t i = 0; i < holding->field_count; i++)
        check_callable_twice(w, holding->fields[i], exp);
}

// Applies a function to arguments, the first of which is for `arrow`'s parameter.
static Holding *call(Walk *w, const Exp *exp, const Exp *function, const Holding *closure,
                     Type *arrow, Exps args, const Holding *values) {
    bool takes_variable = closure && closure->memory && closure->memory->consumes_when_called;
    Leaves *given = NEW_ARRAY(w->g->arena, Leaves, args.len);
    Stars *fresh = NULL;
    EACH (i, args) {
        arrow = type_skeleton(arrow);
        check_callable_twice(w, values->fields[i], args.at[i]);
        given[i] =
            holding_leaves(w->g, values->fields[i], args.at[i]->type, arrow->function.consumed);
        EACH (j, given[i]) {
            if (given[i].at[j].starred)
                takes_variable |= consume(w, given[i].at[j].memory, args.at[i]);
        }
        fresh = arrow->function.fresh;
        arrow = arrow->function.result;
    }
    bool has_memory = type_skeleton(exp->type)->kind != TYPE_PRIM;
    Memory *observed = use(w, closure, function) ? all_memory(w, closure, NULL) : NULL;
    EACH (i, args)
        EACH (j, given[i]) {
            Leaf leaf = given[i].at[j];
            if (leaf.starred || !use(w, &(Holding){.memory = leaf.memory}, args.at[i])) continue;
            if (has_memory) observed = memory_join(w->g, observed, leaf.memory);
        }
    if (takes_variable && type_skeleton(exp->type)->kind == TYPE_FUNCTION) {
        Memory *partial = memory_new(w->g);
        memory_add_source(w->g, partial, observed);
        partial->consumes_when_called = true;
        observed = partial;
    }
    return derived(w, exp->type, fresh, observed);
}

static Holding *evaluate_apply(Walk *w, Exp *exp) {
    Exp *function = exp->apply.function;
    Holding *values = evaluate_all(w, exp->apply.args, !exp->apply.infix);
    return call(w, exp, function, evaluate(w, function), function->type, exp->apply.args, values);
}

static Holding *evaluate_section(Walk *w, Exp *exp) {
    Exp *function = exp->section.function;
    Exps args = {&exp->section.operand, 1, 1};
    Holding *values = evaluate_all(w, args, false);
    Type *arrow = type_skeleton(function->type);
    if (!exp->section.operand_is_left) arrow = arrow->function.result;
    return call(w, exp, function, evaluate(w, function), arrow, args, values);
}

static Region enter_region(Walk *w, const char *noun) {
    Region outer = w->region;
    w->region = (Region){++w->g->clock, noun, w->outer_uses.len};
    return outer;
}

// Keeps the uses that are also outer to the enclosing region.
static void leave_region(Walk *w, Region outer) {
    size_t kept = w->region.first_use;
    for (size_t i = kept; i < w->outer_uses.len; i++) {
        if (w->outer_uses.at[i].memory->birth < outer.birth)
            w->outer_uses.at[kept++] = w->outer_uses.at[i];
    }
    w->outer_uses.len = kept;
    w->region = outer;
}

static void check_result_leaf(const Walk *w, const ValueDef *def, Leaf leaf) {
    Compilation *c = w->k->c;
    Span span = result_span(def->body);
    const Binder *constant = leaf.memory ? leaf.memory->constant : NULL;
    if (constant && leaf.type->kind != TYPE_FUNCTION) {
        diag_error(c, span,
                   "a function's result cannot share memory with the constant `%s`; `copy` it",
                   constant->name);
        diag_note(c, constant->span, "it is defined here");
        return;
    }
    if (!leaf.starred || (!leaf.foreign && !leaf.shared)) return;
    diag_error(c, span, "this result must be alias-free, but %s %s",
               leaf.foreign ? "may share memory with" : "its parts may share",
               leaf.foreign ? describe_memory(w, leaf.foreign) : "memory");
    if (def->result) diag_note(c, def->result->span, "the `*` is declared here");
    if (leaf.foreign && leaf.foreign->name)
        diag_note(c, leaf.foreign->name->span, "the function does not own `%s`",
                  leaf.foreign->name->name);
}

static void check_result(Walk *w, const ValueDef *def, Type *type, const Holding *result) {
    for (size_t i = 1; i < def->params.len; i++) type = type_skeleton(type)->function.result;
    Stars *fresh = type_skeleton(type)->function.fresh;
    Leaves leaves = holding_leaves(w->g, result, def->body->type, fresh);
    leaves_compare(w->g, leaves, w->region.birth);
    size_t errors = w->k->c->error_count;
    EACH (i, leaves) {
        Leaf *leaf = &leaves.at[i];
        if (errors == w->k->c->error_count) check_result_leaf(w, def, *leaf);
        leaf->starred |= !leaf->foreign && !leaf->shared && leaf->type->kind != TYPE_FUNCTION;
    }
    if (!fresh || !fresh->inferred) return;
    Stars *inferred = stars_from_leaves(w->k->arena, def->body->type, leaves);
    *fresh = inferred ? *inferred : (Stars){0};
}

static void check_constant(Walk *w, const ValueDef *def, const Holding *value) {
    check_callable_twice(w, value, def->body);
    Binder *binder = def->binder;
    Leaves leaves = holding_leaves(w->g, value, def->body->type, NULL);
    leaves_compare(w->g, leaves, w->region.birth);
    EACH (i, binder->params) binder->facts->always_new |= binder->params.at[i]->kind == BINDER_SIZE;
    EACH (i, leaves) binder->facts->always_new &= !leaves.at[i].foreign && !leaves.at[i].shared;
}

// Gives the memory that the function has captured.
static Holding *evaluate_function(Walk *w, const ValueDef *def, Type *type) {
    Region outer = enter_region(w, "function");
    EACH (i, def->params) {
        const Pattern *param = def->params.at[i];
        Leaves leaves = holding_leaves(w->g, NULL, param->type, stars_of_pattern(w->k, param));
        EACH (j, leaves) {
            leaves.at[j].memory = memory_new(w->g);
            leaves.at[j].memory->borrowed = !leaves.at[j].starred;
        }
        bind(param, holding_from_leaves(w->g, param->type, leaves));
    }
    Holding *result = evaluate(w, def->body);
    if (def->params.len)
        check_result(w, def, type, result);
    else
        check_constant(w, def, result);
    Holding *closure = NEW(w->g->arena, Holding);
    if (w->outer_uses.len > w->region.first_use) closure->memory = memory_new(w->g);
    for (size_t i = w->region.first_use; i < w->outer_uses.len; i++)
        memory_add_source(w->g, closure->memory, w->outer_uses.at[i].memory);
    leave_region(w, outer);
    return closure;
}

static Holding *evaluate_lets(Walk *w, Exp *exp) {
    for (; let_body(exp); exp = let_body(exp)) {
        if (exp->kind == EXP_LET) {
            Holding *value = evaluate(w, exp->let.value);
            check_callable_twice(w, value, exp->let.value);
            bind(exp->let.pattern, value);
        } else {
            const ValueDef *def = exp->let_function.def;
            def->binder->facts->holding = evaluate_function(w, def, def->binder->type);
        }
    }
    return evaluate(w, exp);
}

typedef struct {
    Consumptions undone;
    Leaves result;
} Branches;

// Each branch starts from the same state; afterwards, what any of them consumed is gone.
static void evaluate_branch(Walk *w, Branches *branches, Exp *body) {
    size_t mark = w->g->consumed.len;
    Leaves leaves = holding_leaves(w->g, evaluate(w, body), body->type, NULL);
    consumption_undo(w->g, mark, &branches->undone);
    EACH (i, branches->result) {
        leaves.at[i].memory = memory_join(w->g, branches->result.at[i].memory, leaves.at[i].memory);
    }
    branches->result = leaves;
}

static Holding *evaluate_branches(Walk *w, Exp *exp) {
    Branches branches = {0};
    if (exp->kind == EXP_IF) {
        evaluate(w, exp->branch.condition);
        evaluate_branch(w, &branches, exp->branch.then);
        evaluate_branch(w, &branches, exp->branch.otherwise);
    } else {
        Holding *matched = evaluate(w, exp->match.scrutinee);
        EACH (i, exp->match.cases) {
            bind(exp->match.cases.at[i].pattern, matched);
            evaluate_branch(w, &branches, exp->match.cases.at[i].body);
        }
    }
    consumption_redo(w->g, branches.undone);
    leaves_revive(w->g, branches.result);
    return holding_from_leaves(w->g, exp->type, branches.result);
}

// Within an annotation, only the starred parts of a loop parameter can be consumed.
static void borrow_annotated(Walk *w, const Pattern *pattern, const Holding *holding) {
    if (pattern->kind == PATTERN_ASCRIPTION) {
        Leaves leaves =
            holding_leaves(w->g, holding, pattern->type, stars_of_pattern(w->k, pattern));
        EACH (i, leaves) leaves.at[i].memory->borrowed = !leaves.at[i].starred;
    }
    for (size_t i = 0; pattern->kind == PATTERN_RECORD && i < pattern->fields.len; i++) {
        PatternField field = pattern->fields.at[i];
        borrow_annotated(w, field.pattern, field_named(holding, pattern->type, field.id.name));
    }
}

static bool passes_to(Walk *w, const Memory *param, Memory *result) {
    if (result) memory_ancestors(w->g, result);
    return result && param->visit == result->visit;
}

// Stars each parameter that is consumed, or whose memory passes to one that is. A written star
// counts unless the body only reads the parameter and replaces it.
static void find_consumed_params(Walk *w, Leaves params, Leaves results) {
    VEC(size_t) pending = {0};
    EACH (i, params) {
        const Memory *memory = params.at[i].memory;
        bool kept = params.at[i].starred && passes_to(w, memory, results.at[i].memory);
        params.at[i].starred = kept || memory->consumer;
        if (params.at[i].starred) PUSH(w->g->arena, &pending, i);
    }
    EACH (next, pending) {
        Memory *result = results.at[pending.at[next]].memory;
        if (!result) continue;
        memory_ancestors(w->g, result);
        EACH (i, params) {
            if (params.at[i].starred || params.at[i].memory->visit != result->visit) continue;
            params.at[i].starred = true;
            PUSH(w->g->arena, &pending, i);
        }
    }
}

static void check_loop_results(Walk *w, const Loop *loop, Leaves params, Leaves results) {
    leaves_compare(w->g, results, w->region.birth);
    EACH (i, results) {
        Leaf result = results.at[i];
        if (!params.at[i].starred || (!result.foreign && !result.shared)) continue;
        diag_error(w->k->c, result_span(loop->body),
                   "the loop consumes %s, but its next value may share memory with %s",
                   describe_memory(w, params.at[i].memory),
                   result.foreign ? describe_memory(w, result.foreign) : "another loop parameter");
        const Exp *consumer = params.at[i].memory->consumer;
        if (consumer) diag_note(w->k->c, consumer->span, "it is consumed here");
        return;
    }
}

// Evaluates one iteration, on new memory for each of `params`, and gives its results.
static Leaves evaluate_iteration(Walk *w, const Loop *loop, Leaves params, Holding *control) {
    EACH (i, params) params.at[i].memory = memory_new(w->g);
    Holding *carried = holding_from_leaves(w->g, loop->param->type, params);
    borrow_annotated(w, loop->param, carried);
    bind(loop->param, carried);
    if (loop->kind == LOOP_WHILE) {
        Region outer = enter_region(w, "loop condition");
        evaluate(w, loop->control);
        leave_region(w, outer);
    } else if (control) {
        bind(loop->counter, derived(w, loop->counter->type, NULL, control->memory));
    }
    Leaves results = holding_leaves(w->g, evaluate(w, loop->body), loop->body->type, NULL);
    find_consumed_params(w, params, results);
    check_loop_results(w, loop, params, results);
    return results;
}

static Holding *evaluate_loop(Walk *w, const Loop *loop) {
    Type *type = loop->param->type;
    Leaves initial = holding_leaves(w->g, evaluate(w, loop->initial), type, NULL);
    Holding *control = loop->kind == LOOP_WHILE ? NULL : evaluate(w, loop->control);
    Leaves params = holding_leaves(w->g, NULL, type, stars_of_pattern(w->k, loop->param));
    Region outer = enter_region(w, "loop");
    Leaves results = evaluate_iteration(w, loop, params, control);
    VEC(Use) uses = {0};
    for (size_t i = w->region.first_use; i < w->outer_uses.len; i++)
        PUSH(w->g->arena, &uses, w->outer_uses.at[i]);
    leave_region(w, outer);
    // Only now is it known what the loop consumed before its first iteration.
    EACH (i, params) {
        if (params.at[i].starred) consume(w, initial.at[i].memory, loop->initial);
    }
    // `loop a for x in a` may update `a`, and must still go through the elements it started with.
    if (control && control->memory && control->memory->consumer)
        exp_wrap_in_copy(w->k, loop->control);
    EACH (i, uses) {
        if (!check_live(w, uses.at[i].memory, uses.at[i].exp)) break;
    }
    EACH (i, params) {
        Leaf *param = &params.at[i];
        if (param->starred || !use(w, &(Holding){.memory = initial.at[i].memory}, loop->initial)) {
            param->memory = memory_new(w->g);
            continue;
        }
        param->memory->borrowed = false;
        param->memory->name = NULL;
        memory_add_source(w->g, param->memory, initial.at[i].memory);
        memory_add_source(w->g, param->memory, results.at[i].memory);
    }
    return holding_from_leaves(w->g, type, params);
}

static Holding *evaluate(Walk *w, Exp *exp) {
    switch (exp->kind) {
    case EXP_LITERAL: return NULL;
    case EXP_NAME:
    case EXP_PROJECT: return used(w, locate(w, exp), exp);
    case EXP_RECORD: return evaluate_record(w, exp);
    case EXP_ARRAY: evaluate_all(w, exp->elements, false); return brand_new(w, exp->type);
    case EXP_CONSTRUCTOR: return evaluate_constructor(w, exp);
    case EXP_INDEX: return evaluate_index(w, exp);
    case EXP_UPDATE: return evaluate_update(w, exp);
    case EXP_APPLY: return evaluate_apply(w, exp);
    case EXP_SECTION: return evaluate_section(w, exp);
    case EXP_LAMBDA: return evaluate_function(w, exp->lambda, exp->type);
    case EXP_LET:
    case EXP_LET_FUNCTION: return evaluate_lets(w, exp);
    case EXP_IF:
    case EXP_MATCH: return evaluate_branches(w, exp);
    case EXP_LOOP: return evaluate_loop(w, exp->loop);
    case EXP_ASCRIBE:
    case EXP_COERCE: return evaluate(w, exp->ascription.value);
    case EXP_ASSERT: evaluate(w, exp->assertion.condition); return evaluate(w, exp->assertion.body);
    case EXP_ATTRIBUTE: return evaluate(w, exp->attributed.body);
    case EXP_OPEN: return evaluate(w, exp->open.body);
    case EXP_STRING:
    case EXP_HOLE:
    case EXP_RANGE:
    case EXP_NEGATE:
    case EXP_NOT: break;
    }
    exp_each_operand(exp, evaluate_operand, w);
    return brand_new(w, exp->type);
}

void check_consumption(Checker *k, ValueDef *def) {
    Walk walk = {.k = k, .g = &(AliasGraph){.arena = k->c->scratch}};
    evaluate_function(&walk, def, def->binder->type);
}
