// function.c: lowers functions, calls and the program's constants. An array is passed dense, as a
// block and an offset; an entry point's arrays fill their blocks from the start.
#include <assert.h>

#include "backend_gpu/lower/sequential.h"

static Layout passing_layout(const Function *f) {
    return f->entry ? LAYOUT_WHOLE_BLOCK : LAYOUT_DENSE;
}

static ImpVars passing_vars(Lowering *l, const Function *f, Values values, const char *name) {
    ImpBuilder *b = l->b;
    ImpVars vars = {0};
    EACH (i, values) {
        const Value *v = values.at[i];
        const char *own = name ? name : lower_name(v, "argument");
        if (!value_is_array(v)) {
            PUSH(b->arena, &vars, imp_scalar_var(b, own, v->type.elem));
            continue;
        }
        PUSH(b->arena, &vars, imp_memory_var(b, own, lower_space(l)));
        if (!f->entry) PUSH(b->arena, &vars, imp_scalar_var(b, "offset", PRIM_I64));
    }
    return vars;
}

// Scalars first, since they may be the arrays' dimensions.
static void bind_passed(Lowering *l, const Function *f, Values values, ImpVars vars) {
    ImpBuilder *b = l->b;
    assert(vars.len >= values.len);
    size_t array_width = f->entry ? 1 : 2;
    ImpVar **var = vars.at;
    EACH (i, values) {
        if (!value_is_array(values.at[i])) lower_bind_scalar(l, values.at[i], imp_use(b, *var));
        var += value_is_array(values.at[i]) ? array_width : 1;
    }
    var = vars.at;
    EACH (i, values) {
        const Value *v = values.at[i];
        if (value_is_array(v)) {
            ArrayRef array = ref_dense(b, var[0], v->type.elem, v->type.rank, lower_dims(l, v));
            if (!f->entry) array.offset = imp_use(b, var[1]);
            lower_bind_array(l, v, array);
        }
        var += value_is_array(v) ? array_width : 1;
    }
}

static ImpExps pass_values(Lowering *l, const Function *f, Values values) {
    ImpExps passed = {0};
    EACH (i, values) {
        Operand operand = lower_operand(l, values.at[i]);
        if (operand.scalar) {
            PUSH(l->arena, &passed, operand.scalar);
            continue;
        }
        ArrayRef array = lower_regular(l, operand.array, passing_layout(f));
        PUSH(l->arena, &passed, imp_use(l->b, array.memory));
        if (!f->entry) PUSH(l->arena, &passed, array.offset);
    }
    return passed;
}

void lower_call(Lowering *l, const Stm *s) {
    ImpBuilder *b = l->b;
    const Function *f = s->call.callee;
    ImpFunction *callee = map_get(&l->functions, f);
    if (!callee) compilation_fault(l->program->c, "%s is called before it is defined", f->name);
    ImpExps args = pass_values(l, f, s->call.args);
    ImpVars results = passing_vars(l, f, s->results, f->name);
    EACH (i, results) gen_stm(b, IMP_DECLARE, results.at[i]);
    gen_call(b, callee, args, results);
    LAST(*b->block)->call.location = core_failure_places(l->program->c, s);
    bind_passed(l, f, s->results, results);
}

static void set_vars(ImpBuilder *b, ImpVars vars, ImpExps values) {
    assert(vars.len == values.len);
    EACH (i, vars) {
        if (vars.at[i]->is_memory)
            gen_share(b, vars.at[i], values.at[i]->var);
        else
            gen_set(b, imp_use(b, vars.at[i]), values.at[i]);
    }
}

static void lower_function(Lowering *l, const Function *f, const char *entry_name) {
    ImpBuilder *b = l->b;
    ImpFunction *lowered = NEW(b->arena, ImpFunction);
    lowered->name = f->name;
    lowered->entry = f->entry;
    lowered->params = passing_vars(l, f, f->body->params, NULL);
    lowered->results = passing_vars(l, f, f->body->yields, "result");
    map_put(l->arena, &l->functions, f, lowered);
    PUSH(b->arena, &b->program->functions, lowered);

    l->function_name = f->entry ? f->entry->name : f->name;
    l->entry_name = entry_name;
    b->span = lowered->span = f->span;
    gen_enter(b, &lowered->body);
    bind_passed(l, f, f->body->params, lowered->params);
    lower_block(l, f->body);
    set_vars(b, lowered->results, pass_values(l, f, f->body->yields));
    gen_leave(b);
}

typedef struct {
    Lowering *l;
    Map seen;
    Values values; // Dimensions come before their arrays.
} Constants;

static void note_constant(Visitor *visitor, Value **slot) {
    Constants *constants = visitor->data;
    Lowering *l = constants->l;
    Value *v = *slot;
    if (memory_block_of(l->facts, v) != l->program->init || v->type.kind == CORE_TOKEN) return;
    if (!map_add(l->arena, &constants->seen, v)) return;
    for (size_t d = 0; d < v->type.rank; d++) note_constant(visitor, &v->type.dims[d]);
    PUSH(l->arena, &constants->values, v);
}

static void keep_as_global(Lowering *l, const Value *v) {
    ImpBuilder *b = l->b;
    const char *name = lower_name(v, "constant");
    if (!value_is_array(v)) {
        ImpExp *global = imp_use(b, imp_global(b, imp_scalar_var(b, name, v->type.elem)));
        gen_set(b, global, lower_scalar(l, v));
        lower_bind_scalar(l, v, global);
        return;
    }
    ImpVar *global = imp_global(b, imp_memory_var(b, name, lower_space(l)));
    gen_share(b, global, lower_regular(l, lower_array(l, v), LAYOUT_WHOLE_BLOCK).memory);
    lower_bind_array(l, v, ref_dense(b, global, v->type.elem, v->type.rank, lower_dims(l, v)));
}

static void lower_init(Lowering *l) {
    Program *p = l->program;
    l->function_name = l->entry_name = "init";
    lower_block(l, p->init);
    Constants constants = {.l = l};
    Visitor visitor = {.use = note_constant, .block = block_visit, .data = &constants};
    if (p->init->stms.len)
        EACH (i, p->functions) block_visit(&visitor, p->functions.at[i]->body);
    EACH (i, constants.values) keep_as_global(l, constants.values.at[i]);
}

typedef struct {
    const char **names; // By function id.
    const char *entry_name;
} Owners;

static void claim_callee(Visitor *visitor, Stm *s) {
    Owners *owners = visitor->data;
    if (s->kind != STM_CALL || owners->names[s->call.callee->id]) return;
    owners->names[s->call.callee->id] = owners->entry_name;
    block_visit(visitor, s->call.callee->body);
}

// For each function, the first entry point that reaches it; NULL if only the constants do.
static const char **find_owners(const Program *p) {
    Owners owners = {.names = NEW_ARRAY(p->c->scratch, const char *, p->function_count)};
    Visitor visitor = {.stm = claim_callee, .block = block_visit, .data = &owners};
    EACH (i, p->functions) {
        const Function *f = p->functions.at[i];
        if (!f->entry) continue;
        owners.names[f->id] = owners.entry_name = f->entry->name;
        block_visit(&visitor, f->body);
    }
    return owners.names;
}

ImpProgram *lower_program(Program *p, Target target) {
    ImpProgram *imp = imp_program_new(p->c);
    ImpBuilder b = imp_builder_start(imp, &imp->init);
    Lowering l = {.program = p, .target = target, .arena = p->c->arena, .b = &b};
    l.facts = memory_analyse(p);
    l.bindings.at = NEW_ARRAY(p->c->scratch, Binding, p->value_count);
    l.bindings.len = l.bindings.cap = p->value_count;
    // The constants may call functions, and only entry points see the constants.
    const char **owners = find_owners(p);
    EACH (i, p->functions) {
        const Function *f = p->functions.at[i];
        if (!f->entry) lower_function(&l, f, owners[f->id] ? owners[f->id] : "init");
    }
    lower_init(&l);
    EACH (i, p->functions) {
        const Function *f = p->functions.at[i];
        if (f->entry) lower_function(&l, f, owners[f->id]);
    }
    return imp;
}
