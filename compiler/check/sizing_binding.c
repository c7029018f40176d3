// sizing_binding.c: the sizes of patterns, functions, lets, branches and loops. Each of them ends
// the scope of some names, so whatever its type says in terms of those must be said another way.
#include "compiler/check/infer.h"
#include "compiler/check/sizes.h"

typedef struct {
    Checker *k;
    Span source;         // Of the value that is matched.
    Substitution *sizes; // Makes the sizes that a `let` binds flexible; may be NULL.
} Matcher;

static void match_pattern(Matcher m, Pattern *pattern, Type *type);

static Type *match_record(Matcher m, Pattern *pattern, Type *type) {
    type = type_force(m.k, type);
    TypeFields fields = {0};
    EACH (i, pattern->fields) {
        PatternField field = pattern->fields.at[i];
        match_pattern(m, field.pattern, type_field(type, field.id.name));
        PUSH(m.k->arena, &fields, (TypeField){field.id.name, field.pattern->type});
    }
    return type_with_fields(m.k, TYPE_RECORD, fields);
}

static void match_pattern(Matcher m, Pattern *pattern, Type *type) {
    Checker *k = m.k;
    switch (pattern->kind) {
    case PATTERN_NAME:
        pattern->name.binder->type = type;
        pattern->name.binder->facts->stamp = tick(k);
        break;
    case PATTERN_WILDCARD: break;
    case PATTERN_LITERAL: finish_literal(k, &pattern->literal, pattern->span, type, false); break;
    case PATTERN_RECORD: type = match_record(m, pattern, type); break;
    case PATTERN_CONSTRUCTOR: {
        Type *payload = type_force(k, type_field(type_force(k, type), pattern->constructor.name));
        EACH (i, payload->fields) {
            match_pattern(m, pattern->constructor.payload.at[i], payload->fields.at[i].type);
        }
        break;
    }
    case PATTERN_ASCRIPTION: {
        Type *written = size_annotation(k, pattern->ascription.type, NULL);
        if (!expect_sized(k, m.source, m.sizes ? substitute_type(m.sizes, written) : written, type))
            diag_note(k->c, pattern->ascription.type->span, "the type is declared here");
        type = written;
        match_pattern((Matcher){k, pattern->span, NULL}, pattern->ascription.pattern, type);
        break;
    }
    }
    pattern->type = type;
}

static void bind_pattern(Matcher m, Pattern *pattern, Type *type) {
    match_pattern(m, pattern, type);
    check_irrefutable(m.k, pattern);
}

static bool came_after(const Binder *binder, uint32_t stamp, bool or_unknown) {
    Role role = binder->facts->role;
    return binder->facts->stamp > stamp &&
           (role == ROLE_NAMED || (or_unknown && role == ROLE_UNKNOWN));
}

// The binders in a type that came into scope after `stamp`.
static Binders bound_after(Checker *k, Type *type, uint32_t stamp, bool or_unknown) {
    Binders binders = free_in_type(k, type).binders;
    size_t kept = 0;
    EACH (i, binders) {
        if (came_after(binders.at[i], stamp, or_unknown)) binders.at[kept++] = binders.at[i];
    }
    binders.len = kept;
    return binders;
}

static Type *leave_scope(Checker *k, Type *type, Binders ending, Span span) {
    Type *outside = hide_binders(k, type, ending);
    if (outside) return outside;
    if (definition_failed(k)) return type; // Each enclosing scope would say it again.
    Binder *needed = k->current.mismatch.escaped;
    diag_error(k->c, span, "this has the type `%s`, but no caller could know the size `%s`",
               show_type(k, type), needed->name);
    explain_size(k, needed);
    return type;
}

// The part of a function's type that starts at a parameter. The name is a new binder, so that in
// a recursive call the type's own names stay apart from those of the arguments.
static Type *add_parameter(Checker *k, const Pattern *param, Type *rest) {
    Type *type = type_function(k, param->type, rest);
    type->function.consumed = stars_of_pattern(k, param);
    const Binder *name = pattern_whole_binder(param);
    if (name && name->facts->used && binders_contain(free_in_type(k, rest).binders, name)) {
        Binder *own = binder_new(k, BINDER_LOCAL, (Identifier){name->name, name->span});
        own->type = name->type;
        type->function.binder = own;
        type->function.result = replace_binder(k, rest, name, size_of_binder(k, own));
    }
    return type;
}

static Type *function_type(Checker *k, const ValueDef *def, Type *result, Stars *fresh) {
    Type *type = result;
    EACH_REVERSE (i, def->params) {
        type = add_parameter(k, def->params.at[i], type);
        if (i + 1 == def->params.len) type->function.fresh = fresh;
    }
    return type;
}

static Stars *result_stars(Checker *k, const ValueDef *def) {
    Stars *written = def->result ? stars_of_type_exp(k, def->result) : NULL;
    if (def->result && def->binder) return written;
    if (!written) written = NEW(k->arena, Stars);
    written->inferred = true;
    return written;
}

// What a recursive call may assume of a result that has no annotation: nothing of its sizes.
static Type *unknown_result(Checker *k, const ValueDef *def) {
    Type *type = type_force_all(k, type_unsized(k, def->result_type, def->id.span));
    Binders sizes = {0}, free = free_in_type(k, type).binders;
    PUSH_ALL(k->arena, &sizes, free);
    EACH (i, sizes) sizes.at[i]->facts->role = ROLE_NAMED;
    return type_exists(k, sizes, type);
}

// A function type can name only whole parameters, and a consumed one is no use to its caller.
static Binders unnameable_params(Checker *k, const ValueDef *def) {
    Binders names = {0};
    EACH (i, def->params) {
        const Pattern *param = def->params.at[i];
        if (!pattern_whole_binder(param) ||
            !stars_cover(NULL, stars_of_pattern(k, param), param->type))
            pattern_binders(k->c->scratch, param, &names);
    }
    return names;
}

static void check_nameable(Checker *k, Type *type, Binders unnameable, Span span) {
    Binders free = free_in_type(k, type).binders;
    EACH (i, free) {
        if (!binders_contain(unnameable, free.at[i])) continue;
        diag_error(k->c, span, "the type `%s` mentions `%s`, which a caller cannot name",
                   show_type(k, type), free.at[i]->name);
        diag_note(k->c, free.at[i]->span,
                  "only a whole parameter that is not consumed can be a size");
        return;
    }
}

static Type *size_body(Checker *k, ValueDef *def, Type *written) {
    uint32_t start = tick(k);
    Type *result = size_exp(k, def->body);
    Binders unnameable = unnameable_params(k, def);
    if (written) {
        Type *found = result;
        if (unnameable.len) check_nameable(k, written, unnameable, def->result->span);
        result = open_existentials(k, written, ROLE_FLEXIBLE, def->result->span,
                                   "a size that this type leaves anonymous", NULL);
        if (!expect_sized(k, result_span(def->body), result, found))
            diag_note(k->c, def->result->span, "the result's type is declared here");
    }
    for (size_t i = 0; unnameable.len && i < def->params.len; i++)
        check_nameable(k, def->params.at[i]->type, unnameable, def->params.at[i]->span);
    Binders ending = bound_after(k, result, start, true);
    PUSH_ALL(k->c->scratch, &ending, unnameable);
    return leave_scope(k, result, ending, result_span(def->body));
}

// A local function has one skeleton, but `let twice f = (f 1, f 2)` must still take an `f` whose
// result has sizes of its own. So a type that nothing looks into becomes a size-lifted parameter.
static void generalise_variable(Checker *k, const ValueDef *def, Type *variable) {
    const TypeVariable *facts = variable->variable.facts;
    bool opaque = facts->opaque_result || facts->may_hide_sizes;
    if (!opaque || def->binder->kind != BINDER_LOCAL || def->type_params.len) {
        type_force_all(k, variable);
        return;
    }
    Binder *param = binder_new(k, BINDER_TYPE, (Identifier){"_", facts->span});
    param->lift = type_may_be_function(facts->skeleton) ? LIFT_FULL : LIFT_SIZES;
    param->facts->skeleton = facts->skeleton;
    PUSH(k->arena, &def->binder->params, param);
    variable->variable.link = type_of_binder(k, param, (TypeArgs){0});
}

static void generalise_sizes(Checker *k, const ValueDef *def, uint32_t start) {
    Binder *binder = def->binder;
    Types open = free_in_type(k, binder->type).variables;
    EACH (i, open) {
        if (!open.at[i]->variable.link && open.at[i]->variable.facts->stamp > start)
            generalise_variable(k, def, open.at[i]);
    }
    Binders free = free_in_type(k, binder->type).binders;
    EACH (i, binder->params) {
        const Binder *param = binder->params.at[i];
        if (param->kind != BINDER_SIZE || binders_contain(free, param) || definition_failed(k))
            continue;
        diag_error(k->c, param->span,
                   "the size parameter `%s` is not in the type of `%s`, so it can get no value",
                   param->name, binder->name);
    }
    EACH (i, free) {
        Binder *size = free.at[i];
        if (size->facts->role != ROLE_FLEXIBLE || size->facts->stamp <= start) continue;
        size->facts->role = ROLE_NAMED;
        size->name = intern(k->c, arena_format(k->c->scratch, "n%zu", binder->params.len));
        PUSH(k->arena, &binder->params, size);
    }
}

Type *size_function(Checker *k, ValueDef *def) {
    uint32_t start = tick(k);
    EACH (i, def->type_params) def->type_params.at[i].binder->facts->stamp = tick(k);
    EACH (i, def->params) {
        Pattern *param = def->params.at[i];
        Type *type = type_unsized(k, param->type, param->span);
        // An ignored parameter fits any size, even one that an earlier parameter gives.
        if (param->kind == PATTERN_WILDCARD && type->kind == TYPE_VARIABLE)
            type->variable.facts->may_hide_sizes = true;
        bind_pattern((Matcher){k, param->span, NULL}, param, type);
    }
    Type *written = def->result ? type_from_exp(k, def->result).type : NULL;
    Stars *fresh = result_stars(k, def);
    if (def->recursive)
        def->binder->type =
            function_type(k, def, written ? written : unknown_result(k, def), fresh);
    def->result_type = size_body(k, def, written);
    Type *type = function_type(k, def, def->result_type, fresh);
    if (def->binder) {
        def->binder->type = type;
        generalise_sizes(k, def, start);
        def->binder->facts->stamp = def->binder->kind == BINDER_LOCAL ? tick(k) : 0;
    }
    return type;
}

static void size_let(Checker *k, Exp *let) {
    Type *type = size_exp(k, let->let.value);
    TypeParams sizes = let->let.sizes;
    Substitution flexible = substitution(k);
    EACH (i, sizes) {
        Binder *size = sizes.at[i].binder;
        Binder *stand_in = size_introduce(k, ROLE_FLEXIBLE, size->span, "bound here");
        substitute_size_for(&flexible, size, size_of_binder(k, stand_in));
        size->facts->stamp = tick(k);
    }
    Matcher matcher = {k, let->let.value->span, sizes.len ? &flexible : NULL};
    bind_pattern(matcher, let->let.pattern, type);
    EACH (i, sizes) {
        const Binder *size = sizes.at[i].binder;
        if (sizes_witness(value_sizes(k, let->let.pattern->type, true), size)) continue;
        diag_error(k->c, size->span, "`%s` is not the size of any array in the pattern",
                   size->name);
    }
}

// Says `[n + 1]` for `let m = n + 1 in iota m`.
static Type *expand_let_names(Checker *k, Type *type, Exps lets) {
    Binders free = free_in_type(k, type).binders;
    EACH_REVERSE (i, lets) {
        const Exp *let = lets.at[i];
        const Binder *name = let->kind == EXP_LET ? pattern_whole_binder(let->let.pattern) : NULL;
        if (!name || type_resolve(name->type) != k->prims[PRIM_I64] || !binders_contain(free, name))
            continue;
        Exp *value = size_from_exp(k, let->let.value);
        Type *expanded = value ? replace_binder(k, type, name, value) : NULL;
        if (!expanded || type_has_size_over(k, expanded, LARGEST_SIZE)) continue;
        type = expanded;
        free = free_in_type(k, type).binders;
    }
    return type;
}

// Only the outermost let of a chain leaves the scope: the others have the body's own type.
Type *size_lets(Checker *k, Exp *exp) {
    uint32_t start = tick(k);
    Exps lets = {0};
    Exp *body = exp;
    for (; let_body(body); body = let_body(body)) {
        PUSH(k->c->scratch, &lets, body);
        if (body->kind == EXP_LET)
            size_let(k, body);
        else
            size_function(k, body->let_function.def);
    }
    Type *type = size_exp(k, body);
    EACH (i, lets) lets.at[i]->type = type;
    type = expand_let_names(k, type, lets);
    type = leave_scope(k, type, bound_after(k, type, start, false), body->span);
    return size_result(k, exp, type, "a size that depends on names bound in here");
}

static bool mentions_later(Checker *k, Exp *size, uint32_t stamp) {
    Binders free = free_in_size(k, size);
    EACH (i, free) {
        if (came_after(free.at[i], stamp, true)) return true;
    }
    return false;
}

void demand_regular_result(Checker *k, const Exp *exp) {
    while (let_body(exp)) exp = let_body(exp);
    map_add(k->c->scratch, &k->current.regular_results, exp);
    if (exp->kind == EXP_LAMBDA) demand_regular_result(k, exp->lambda->body);
    if (exp->kind == EXP_RECORD)
        EACH (i, exp->fields) demand_regular_result(k, exp->fields.at[i].value);
    if (exp->kind == EXP_MATCH)
        EACH (i, exp->match.cases) demand_regular_result(k, exp->match.cases.at[i].body);
    if (exp->kind != EXP_IF) return;
    demand_regular_result(k, exp->branch.then);
    demand_regular_result(k, exp->branch.otherwise);
}

typedef struct {
    uint32_t start;   // Of the branches.
    uint32_t last_id; // Of the binders that existed before their types were compared.
    bool regular;     // An unknown size would be rejected, so any may be tied to another.
} Merge;

// Whether a size is flexible only because its array's maker is not known yet, as a parameter's is.
static bool comes_from_outside(const Binder *flexible, Merge merge) {
    return flexible->id <= merge.last_id && flexible->facts->stamp < merge.start;
}

// Whether the last unification has made demands of a size from outside the branches.
static bool ties_outer_size(const Checker *k, Merge merge) {
    EACH (i, k->current.solved) {
        const Binder *solved = k->current.solved.at[i], *other = size_flexible(solved->solution);
        if (comes_from_outside(solved, merge) && (!other || comes_from_outside(other, merge)))
            return true;
    }
    return false;
}

// A size from outside the branches is never made to depend on one of them.
static bool branch_sizes_agree(Checker *k, Exp *a, Exp *b, Merge merge) {
    const Binder *in_a = size_flexible(a), *in_b = size_flexible(b);
    if (in_a && in_a->facts->stamp < merge.start && mentions_later(k, b, merge.start)) return false;
    if (in_b && in_b->facts->stamp < merge.start && mentions_later(k, a, merge.start)) return false;
    if (!sizes_unify(k, a, b)) return false;
    if (merge.regular || !ties_outer_size(k, merge)) return true;
    EACH (i, k->current.solved) k->current.solved.at[i]->solution = NULL;
    return false;
}

// Where two branches differ in a size it becomes unknown; equal differences give equal unknowns.
static Type *merge_branches(Checker *k, const Exp *whole, Type *first, const Exp *second,
                            uint32_t start) {
    Type *other = second->type;
    if (type_resolve(first) == type_resolve(other)) return first;
    Merge merge = {start, k->binder_count, map_get(&k->current.regular_results, whole) != NULL};
    Exps a = value_sizes(k, type_force_all(k, first), false);
    Exps b = value_sizes(k, type_force_all(k, other), false);
    Exps merged = {0};
    for (size_t i = 0; a.len == b.len && i < a.len; i++) {
        Exp *size = branch_sizes_agree(k, a.at[i], b.at[i], merge) ? a.at[i] : NULL;
        for (size_t j = 0; !size && j < i; j++) {
            if (sizes_equal(k, a.at[i], a.at[j]) && sizes_equal(k, b.at[i], b.at[j]))
                size = merged.at[j];
        }
        if (!size) size = size_of_binder(k, size_introduce(k, ROLE_UNKNOWN, second->span, NULL));
        PUSH(k->c->scratch, &merged, size);
    }
    first = with_value_sizes(k, first, merged);
    expect_sized(k, result_span(second), first, with_value_sizes(k, other, merged));
    return first;
}

static Type *leave_branches(Checker *k, Exp *exp, Type *type, uint32_t start) {
    type = leave_scope(k, type, bound_after(k, type, start, true), exp->span);
    return size_result(k, exp, type, "a size that depends on which of these branches is taken");
}

Type *size_if(Checker *k, Exp *exp) {
    size_exp(k, exp->branch.condition);
    uint32_t start = tick(k);
    Type *type = size_exp(k, exp->branch.then);
    size_exp(k, exp->branch.otherwise);
    return leave_branches(k, exp, merge_branches(k, exp, type, exp->branch.otherwise, start),
                          start);
}

Type *size_match(Checker *k, Exp *exp) {
    Exp *scrutinee = exp->match.scrutinee;
    Type *matched = size_exp(k, scrutinee), *type = NULL;
    uint32_t start = tick(k);
    EACH (i, exp->match.cases) {
        MatchCase one = exp->match.cases.at[i];
        match_pattern((Matcher){k, scrutinee->span, NULL}, one.pattern, matched);
        Type *found = size_exp(k, one.body);
        type = type ? merge_branches(k, exp, type, one.body, start) : found;
    }
    check_match_coverage(k, exp);
    return leave_branches(k, exp, type, start);
}

// The dimensions of a loop's parameter, initial value and body, side by side.
typedef struct {
    Exps param, initial, body;
    uint32_t start, body_start;
} LoopSizes;

// The size at a position, if the loop has not fixed it.
static Binder *undecided(const LoopSizes *sizes, size_t i) {
    Binder *size = size_flexible(sizes->param.at[i]);
    return size && size->facts->stamp > sizes->start ? size : NULL;
}

static bool is_fixed(Checker *k, const LoopSizes *sizes, size_t i) {
    Binders free = free_in_size(k, sizes->param.at[i]);
    EACH (j, free) {
        const BinderFacts *facts = free.at[j]->facts;
        if (facts->role == ROLE_FLEXIBLE && facts->stamp > sizes->start) return false;
    }
    return true;
}

// Assumes that each undecided size keeps its initial value, and gives one for which that fails.
static Binder *find_varying(Checker *k, const LoopSizes *sizes) {
    Substitution initially = substitution(k);
    EACH_REVERSE (i, sizes->param) {
        Binder *size = undecided(sizes, i);
        if (size) substitute_size_for(&initially, size, sizes->initial.at[i]);
    }
    EACH (i, sizes->param) {
        if (!undecided(sizes, i)) continue;
        Exp *before = substitute_size(&initially, sizes->param.at[i]);
        if (!sizes_equal(k, before, substitute_size(&initially, sizes->body.at[i])))
            return undecided(sizes, i);
    }
    return NULL;
}

static void decide_loop_sizes(Checker *k, Loop *loop, const LoopSizes *sizes) {
    if (sizes->body.len != sizes->param.len || sizes->initial.len != sizes->param.len) return;
    EACH (i, sizes->param) { // What the body has fixed may settle the sizes that the rest start at.
        if (is_fixed(k, sizes, i)) sizes_unify(k, sizes->param.at[i], sizes->initial.at[i]);
    }
    EACH (i, sizes->param) {
        const Binder *free_choice = size_flexible(sizes->body.at[i]);
        if (free_choice && free_choice->facts->stamp > sizes->body_start)
            sizes_unify(k, sizes->param.at[i], sizes->body.at[i]);
    }
    for (Binder *size; (size = find_varying(k, sizes));) {
        size->facts->role = ROLE_UNKNOWN;
        size->facts->origin = "a size that changes as this loop runs";
        size->name =
            intern(k->c, arena_format(k->c->scratch, "size%u", ++k->current.introduced_sizes));
        PUSH(k->arena, &loop->sizes, size);
    }
}

static void size_iteration(Checker *k, Loop *loop) {
    Type *type = loop->control->type;
    if (loop->kind == LOOP_FOR_IN) type = type_force(k, type)->array.element;
    bind_pattern((Matcher){k, loop->control->span, NULL}, loop->counter, type);
}

static void expect_loop_value(Checker *k, const Loop *loop, Type *carried, const Exp *value) {
    Type *expected = open_existentials(k, carried, ROLE_FLEXIBLE, loop->param->span,
                                       "a size that changes as this loop runs", NULL);
    if (!expect_sized(k, result_span(value), expected, value->type))
        diag_note(k->c, loop->param->span, "it becomes the value of this loop parameter");
}

Type *size_loop(Checker *k, Exp *exp) {
    Loop *loop = exp->loop;
    Type *initial = type_force_all(k, size_exp(k, loop->initial));
    if (loop->kind != LOOP_WHILE) size_exp(k, loop->control);
    LoopSizes sizes = {.start = tick(k), .initial = value_sizes(k, initial, false)};
    EACH (i, sizes.initial) {
        Binder *size = size_introduce(k, ROLE_FLEXIBLE, loop->param->span, "a size of this");
        PUSH(k->c->scratch, &sizes.param, size_of_binder(k, size));
    }
    bind_pattern((Matcher){k, loop->initial->span, NULL}, loop->param,
                 with_value_sizes(k, initial, sizes.param));
    sizes.body_start = tick(k);
    if (loop->kind == LOOP_WHILE)
        size_exp(k, loop->control);
    else
        size_iteration(k, loop);
    sizes.body = value_sizes(k, type_force_all(k, size_exp(k, loop->body)), false);
    decide_loop_sizes(k, loop, &sizes);
    Type *carried = type_exists(k, loop->sizes, loop->param->type);
    expect_loop_value(k, loop, carried, loop->initial);
    expect_loop_value(k, loop, carried, loop->body);
    return size_result(k, exp, carried, "a size that changes as this loop runs");
}
