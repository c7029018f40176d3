// print.c: the text form of docs/imp.md. Parsing what is printed and printing it again gives the
// same text, so the names that are chosen here must be ones that would be chosen again.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "backend_gpu/imp/builder.h"
#include "backend_gpu/imp/names.h"
#include "backend_gpu/imp/spelling.h"
#include "backend_gpu/imp/visit.h"

enum { DATA_PER_LINE = 8 };

typedef struct {
    Text *out;
    Namer *variables;
    Namer functions;
    size_t depth;
} Printer;

static Name avoid_reserved(Compilation *c, Name name) {
    return imp_is_reserved(name) ? intern(c, arena_format(c->scratch, "%s_", name)) : name;
}

static void put(Printer *p, const char *text) { text_put(p->out, text); }

static void put_word(Printer *p, const char *word) {
    put(p, word);
    put(p, " ");
}

static void new_line(Printer *p) { text_new_line(p->out, 4, p->depth); }

static void put_string(Printer *p, const char *string) {
    put(p, "\"");
    for (const unsigned char *at = (const unsigned char *)string; *at; at++) {
        if (*at == '"' || *at == '\\')
            text_format(p->out, "\\%c", *at);
        else if (*at == '\n')
            put(p, "\\n");
        else if (*at < ' ' || *at > '~')
            text_format(p->out, "\\x%02x", *at);
        else
            text_char(p->out, (char)*at);
    }
    put(p, "\"");
}

// The name of a size, kernel, entry point or field, quoted unless it is a word.
static void put_label(Printer *p, const char *label) {
    bool is_word = strspn(label, "0123456789.") == 0 && label[0] &&
                   !label[strspn(label, IDENTIFIER_CHARACTERS ".")];
    if (is_word)
        put(p, label);
    else
        put_string(p, label);
}

static void put_var(Printer *p, const ImpVar *var) {
    put(p, namer_name(p->variables, var, var->name));
}

static void put_typed_var(Printer *p, const ImpVar *var) {
    put_var(p, var);
    put(p, ": ");
    put(p, var->is_memory ? imp_space_words[var->space] : prim_type_name(var->type));
}

static void put_scalar(Printer *p, Scalar s) {
    bool is_nan = prim_is_float(s.type) && isnan(scalar_to_double(s));
    if (s.type == PRIM_I64)
        text_format(p->out, "%" PRId64, scalar_to_int(s));
    else if (is_nan && s.bits != scalar_from_double(s.type, NAN).bits)
        text_format(p->out, "%s.bits(0x%" PRIx64 ")", prim_type_name(s.type), s.bits);
    else
        scalar_print(p->out, s);
}

static void put_exp_within(Printer *p, const ImpExp *e, int precedence);

static void put_exp(Printer *p, const ImpExp *e) { put_exp_within(p, e, IMP_LOOSEST); }

static void put_exps(Printer *p, const char *open, ImpExp *const *exps, size_t count,
                     const char *close) {
    put(p, open);
    for (size_t i = 0; i < count; i++) {
        if (i) put(p, ", ");
        put_exp(p, exps[i]);
    }
    put(p, close);
}

static void put_operation(Printer *p, const ImpExp *e, int precedence) {
    PrimOp op = e->prim.op;
    ImpOperator spelling = imp_operator(op, e->type == PRIM_BOOL);
    if (!spelling.symbol) {
        put(p, op == OP_CONVERT ? prim_type_name(e->type) : prim_info(op)->name);
        put(p, "(");
        if (op == OP_BITCAST) text_format(p->out, "%s, ", prim_type_name(e->type));
        put_exps(p, "", e->prim.args, prim_info(op)->arity, ")");
    } else if (op == OP_NOT) {
        put(p, spelling.symbol);
        put_exp_within(p, e->prim.args[0], IMP_PREFIX);
    } else {
        // Few readers know where the bitwise operators stand, so they never rely on it.
        bool is_bitwise = (op == OP_AND || op == OP_OR) && e->type != PRIM_BOOL;
        bool enclosed = (is_bitwise ? IMP_LOOSEST : spelling.precedence) < precedence;
        int right = is_bitwise ? IMP_PREFIX : spelling.precedence + 1;
        bool chains = !is_bitwise && spelling.precedence != IMP_COMPARISON;
        if (enclosed) put(p, "(");
        put_exp_within(p, e->prim.args[0], chains ? spelling.precedence : right);
        put(p, " ");
        put_word(p, spelling.symbol);
        put_exp_within(p, e->prim.args[1], right);
        if (enclosed) put(p, ")");
    }
}

static void put_exp_within(Printer *p, const ImpExp *e, int precedence) {
    switch (e->kind) {
    case IMP_CONSTANT: put_scalar(p, e->constant); break;
    case IMP_VAR: put_var(p, e->var); break;
    case IMP_PRIM: put_operation(p, e, precedence); break;
    case IMP_SIZE: put_label(p, e->size->name); break;
    case IMP_SIZE_MAX: put(p, imp_size_class_words[e->size_class]); break;
    }
}

static void put_clause(Printer *p, const char *before, const ImpExp *e) {
    if (!e) return;
    put(p, before);
    put_exp(p, e);
}

// Printed even if empty, since the parser would otherwise supply the place in the Imp text.
static void put_location(Printer *p, const char *location) {
    put(p, " at ");
    put_string(p, location ? location : "");
}

static void put_type(Printer *p, PrimType type) { put_word(p, prim_type_name(type)); }

static void put_element(Printer *p, const ImpVar *memory, ImpExp *index) {
    put_var(p, memory);
    put_exps(p, "[", &index, 1, "]");
}

static void put_region(Printer *p, const ImpRegion *region) {
    put_element(p, region->memory, region->offset);
    put_exps(p, " strides [", region->strides.at, region->strides.len, "]");
}

static void put_stm(Printer *p, const ImpStm *s);

static void put_block(Printer *p, const ImpBlock *block) {
    put(p, "{");
    p->depth++;
    EACH (i, *block) {
        new_line(p);
        put_stm(p, block->at[i]);
    }
    p->depth--;
    if (block->len) new_line(p);
    put(p, "}");
}

static void put_if(Printer *p, const ImpStm *s) {
    put_exp(p, s->branch.condition);
    put(p, " ");
    put_block(p, &s->branch.then);
    const ImpBlock *otherwise = &s->branch.otherwise;
    if (otherwise->len == 0) return;
    put(p, " else ");
    if (otherwise->len == 1 && otherwise->at[0]->kind == IMP_IF)
        put_stm(p, otherwise->at[0]);
    else
        put_block(p, otherwise);
}

static void put_for(Printer *p, const ImpStm *s) {
    put_var(p, s->var);
    if (!imp_is_int(s->loop.start, 0)) put_clause(p, " from ", s->loop.start);
    put_clause(p, " below ", s->loop.end);
    if (!imp_is_int(s->loop.step, 1)) put_clause(p, " step ", s->loop.step);
    put(p, s->loop.unroll ? " unroll " : " ");
    if (s->loop.rolled) put(p, "rolled ");
    if (s->loop.independent) put(p, "independent ");
    if (s->loop.exclusive) put(p, "exclusive ");
    put_block(p, &s->loop.body);
}

static void put_call(Printer *p, const ImpStm *s) {
    put(p, namer_name(&p->functions, s->call.callee, s->call.callee->name));
    put_exps(p, "(", s->call.args.at, s->call.args.len, ")");
    EACH (i, s->call.results) {
        put(p, i ? ", " : " -> ");
        put_var(p, s->call.results.at[i]);
    }
    put_location(p, s->call.location);
}

static void put_kernel(Printer *p, const ImpKernel *k) {
    put_label(p, k->name);
    put_location(p, k->origin);
    p->depth++;
    new_line(p);
    put_exps(p, "grid [", k->grid.at, k->grid.len, "] block [");
    EACH (i, k->block) {
        if (i) put(p, ", ");
        put_clause(p, k->block.at[i].is_constant ? "const " : "dyn ", k->block.at[i].size);
    }
    put(p, "]");
    if (k->failure_tolerant) put(p, " failure_tolerant");
    if (k->check_shared_memory) put(p, " check_shared_memory");
    if (k->least_blocks) text_format(p->out, " least_blocks %lld", (long long)k->least_blocks);
    new_line(p);
    put(p, "uses [");
    EACH (i, k->uses) {
        if (i) put(p, ", ");
        put_word(p, imp_use_words[k->uses.at[i].kind]);
        put_var(p, k->uses.at[i].var);
    }
    put(p, "]");
    p->depth--;
    new_line(p);
    put_block(p, &k->body);
}

static void put_atomic(Printer *p, const ImpStm *s) {
    if (s->atomic.ordered) put(p, "ordered ");
    put_word(p, imp_atomic_words[s->atomic.op]);
    put_type(p, s->atomic.type);
    put_element(p, s->atomic.memory, s->atomic.index);
    put_clause(p, ", ", s->atomic.expected);
    put_clause(p, ", ", s->atomic.value);
}

// What follows the statement's keyword.
static void put_operands(Printer *p, const ImpStm *s) {
    switch (s->kind) {
    case IMP_DECLARE:
        put_typed_var(p, s->var);
        put_clause(p, " = ", s->value);
        break;
    case IMP_SET:
        put_var(p, s->var);
        put_clause(p, " = ", s->value);
        break;
    case IMP_READ:
    case IMP_WRITE:
        put_type(p, s->access.type);
        put_element(p, s->access.memory, s->access.index);
        put_clause(p, " = ", s->access.value);
        break;
    case IMP_VECTOR:
        text_format(p->out, "[%zu]", s->vector.count);
        put_type(p, s->vector.type);
        put_element(p, s->vector.to, s->vector.to_index);
        put(p, " = ");
        put_element(p, s->vector.from, s->vector.from_index);
        break;
    case IMP_ALLOCATE:
    case IMP_ZERO:
    case IMP_SHARED_ALLOC:
        if (s->kind != IMP_SHARED_ALLOC) put_var(p, s->var);
        put_exps(p, s->kind == IMP_SHARED_ALLOC ? "[" : " [", &s->extent.count, 1, "]");
        put(p, prim_type_name(s->extent.type));
        if (s->extent.padded) put(p, " padded");
        break;
    case IMP_FREE: put_var(p, s->var); break;
    case IMP_COPY:
        put_exps(p, "[", s->copy.shape.at, s->copy.shape.len, "]");
        put_type(p, s->copy.type);
        put_region(p, &s->copy.to);
        put(p, " = ");
        put_region(p, &s->copy.from);
        break;
    case IMP_IF: put_if(p, s); break;
    case IMP_FOR: put_for(p, s); break;
    case IMP_WHILE:
        put_exp(p, s->loop.end);
        put(p, " ");
        put_block(p, &s->loop.body);
        break;
    case IMP_ATTEMPT: put_block(p, &s->loop.body); break;
    case IMP_CALL: put_call(p, s); break;
    case IMP_ASSERT:
        put_exp(p, s->check.holds);
        put(p, ", ");
        put_string(p, s->check.message);
        EACH (i, s->check.args) put_clause(p, ", ", s->check.args.at[i]);
        put_location(p, s->check.location);
        break;
    case IMP_TRACE:
        put_string(p, s->trace.text);
        put_clause(p, ", ", s->trace.value);
        break;
    case IMP_CALL_KERNEL: put_kernel(p, s->kernel); break;
    case IMP_GET_SIZE:
    case IMP_CMP_SIZE_LE:
        put_label(p, s->size.size->name);
        put_clause(p, ", ", s->size.operand);
        break;
    case IMP_GET_SIZE_MAX: put(p, imp_size_class_words[s->size_class]); break;
    case IMP_QUERY:
        put(p, imp_query_words[s->query.what]);
        if (s->query.what != QUERY_LOCKSTEP_WIDTH) text_format(p->out, " %zu", s->query.dimension);
        break;
    case IMP_BARRIER:
    case IMP_MEM_FENCE:
    case IMP_ERROR_SYNC: put(p, imp_fence_words[s->fence]); break;
    case IMP_SHUFFLE:
        put_word(p, imp_shuffle_words[s->shuffle.mode]);
        put_exps(p, "", (ImpExp *[]){s->shuffle.value, s->shuffle.lane, s->shuffle.width}, 3, "");
        break;
    case IMP_VOTE:
        put_word(p, imp_vote_words[s->vote.mode]);
        put_exp(p, s->vote.value);
        break;
    case IMP_ATOMIC: put_atomic(p, s); break;
    case IMP_PAUSE: break;
    }
}

static void put_stm(Printer *p, const ImpStm *s) {
    bool declares = imp_declares(s) && s->kind != IMP_FOR;
    if (declares) put(p, s->var->constant ? "const " : "let ");
    if (declares && s->kind != IMP_DECLARE) {
        put_var(p, s->var);
        put(p, " = ");
    }
    if (s->kind != IMP_DECLARE) put(p, imp_statement_words[s->kind]);
    if (s->kind != IMP_DECLARE && s->kind != IMP_PAUSE) put(p, " ");
    put_operands(p, s);
}

static void put_entry_type(Printer *p, const EntryType *type) {
    if (type->kind == ENTRY_PLAIN) {
        const char *usual = imp_leaf_name(p->functions.c->scratch, type->leaves.at[0]);
        put(p, usual);
        if (strcmp(usual, type->name) == 0) return;
        put(p, " as ");
        put_string(p, type->name);
        return;
    }
    for (size_t i = 0; i < type->rank; i++) put(p, "[]");
    put_word(p, imp_entry_kind_words[type->kind]);
    put_string(p, type->name);
    put(p, " (");
    EACH (i, type->leaves) {
        if (i) put(p, ", ");
        put(p, imp_leaf_name(p->functions.c->scratch, type->leaves.at[i]));
    }
    put(p, ")");
    EACH (i, type->fields) {
        put(p, i ? ", " : " {");
        put_label(p, type->fields.at[i].name);
        put(p, ": ");
        put_entry_type(p, type->fields.at[i].type);
    }
    if (type->fields.len) put(p, "}");
}

static void put_entry_values(Printer *p, const EntryValue *values, size_t count, bool listed) {
    if (listed) put(p, "(");
    for (size_t i = 0; i < count; i++) {
        if (i) put(p, ", ");
        if (values[i].name) put_label(p, values[i].name);
        if (values[i].name) put(p, ": ");
        if (values[i].unique) put(p, "*");
        put_entry_type(p, values[i].type);
    }
    if (listed) put(p, ")");
}

static void put_typed_vars(Printer *p, ImpVars vars) {
    put(p, "(");
    EACH (i, vars) {
        if (i) put(p, ", ");
        put_typed_var(p, vars.at[i]);
    }
    put(p, ")");
}

static void put_function(Printer *p, const ImpFunction *f) {
    if (f->entry) {
        put(p, "entry ");
        put_label(p, f->entry->name);
        put_entry_values(p, f->entry->params.at, f->entry->params.len, true);
        put(p, " -> ");
        put_entry_values(p, f->entry->results.at, f->entry->results.len, f->entry->returns_tuple);
        new_line(p);
    }
    put(p, "function ");
    put(p, namer_name(&p->functions, f, f->name));
    put_typed_vars(p, f->params);
    if (f->results.len) put(p, " -> ");
    if (f->results.len) put_typed_vars(p, f->results);
    put(p, " ");
    put_block(p, &f->body);
}

static void put_data(Printer *p, const ImpData *data) {
    put(p, "data ");
    put_var(p, data->var);
    text_format(p->out, ": %s = [", prim_type_name(data->type));
    for (size_t i = 0; i < data->count; i++) {
        if (i) put(p, i % DATA_PER_LINE ? ", " : ",\n    ");
        put_scalar(p, imp_data_element(data, i));
    }
    put(p, "]\n");
}

static void put_declarations(Printer *p, const ImpProgram *program) {
    EACH (i, program->sizes) {
        const ImpSize *size = program->sizes.at[i];
        put(p, "size ");
        put_label(p, size->name);
        text_format(p->out, ": %s gpu %" PRId64 " cpu %" PRId64 "%s",
                    imp_size_class_words[size->size_class], size->gpu_default, size->cpu_default,
                    size->power_of_two ? " power_of_two" : "");
        if (size->least) text_format(p->out, " least %" PRId64, size->least);
        if (size->most) text_format(p->out, " most %" PRId64, size->most);
        put(p, "\n");
    }
    EACH (i, program->data) put_data(p, &program->data.at[i]);
    EACH (i, program->globals) {
        put(p, "static ");
        put_typed_var(p, program->globals.at[i]);
        put(p, "\n");
    }
}

void imp_print_exp(Text *out, Compilation *c, const ImpExp *e) {
    Namer variables = {.c = c, .avoid = avoid_reserved};
    put_exp(&(Printer){.out = out, .variables = &variables}, e);
}

void imp_print(Text *out, ImpProgram *program) {
    Namer globals = {.c = program->c, .avoid = avoid_reserved};
    Printer p = {.out = out, .variables = &globals, .functions = {.c = program->c}};
    size_t start = out->len;
    EACH (i, program->functions) {
        namer_name(&p.functions, program->functions.at[i], program->functions.at[i]->name);
    }
    put_declarations(&p, program);
    for (size_t i = program->init.len ? 0 : 1; i <= program->functions.len; i++) {
        Namer locals = {.c = program->c, .avoid = avoid_reserved, .outer = &globals};
        p.variables = &locals;
        if (out->len > start) put(&p, "\n");
        if (i == 0) put(&p, "init ");
        if (i == 0) put_block(&p, &program->init);
        if (i > 0) put_function(&p, program->functions.at[i - 1]);
        put(&p, "\n");
    }
}
