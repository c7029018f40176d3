// print.c: Core as text, for people and for tests. Nothing parses it.
#include "compiler/core/core.h"

typedef struct {
    Text *out;
    size_t depth;
} Printer;

static void put(Printer *p, const char *text) { text_put(p->out, text); }

static void new_line(Printer *p) { text_new_line(p->out, 2, p->depth); }

static void print_value(Printer *p, const Value *v) {
    if (!v)
        put(p, "<none>");
    else if (v->is_constant)
        scalar_print(p->out, v->constant);
    else
        text_format(p->out, "%s%%%u", v->name ? v->name : "", v->id);
}

static void print_list(Printer *p, const char *before, Values values, const char *after) {
    put(p, before);
    EACH (i, values) {
        if (i) put(p, ", ");
        print_value(p, values.at[i]);
    }
    put(p, after);
}

static void print_literal(Printer *p, const Stm *s) {
    print_list(p, " [", s->literal.items, "");
    EACH (i, s->literal.table) {
        if (i) put(p, ", ");
        scalar_print(p->out, (Scalar){s->results.at[0]->type.elem, s->literal.table.at[i]});
    }
    put(p, "]");
}

static void print_after(Printer *p, const char *before, const Value *v) {
    put(p, before);
    print_value(p, v);
}

static void print_definitions(Printer *p, Values values) {
    EACH (i, values) {
        const Value *v = values.at[i];
        print_after(p, i ? ", " : "", v);
        put(p, v->consumed ? ": *" : ": ");
        for (size_t d = 0; d < v->type.rank; d++) print_list(p, "[", VALUES(v->type.dims[d]), "]");
        put(p, v->type.kind == CORE_TOKEN         ? "token"
               : v->type.kind == CORE_ACCUMULATOR ? "accumulator"
                                                  : prim_type_name(v->type.elem));
        if (v->bound) print_after(p, " <= ", v->bound);
        if (v->home) print_after(p, " at ", v->home);
    }
}

static void print_stm(Printer *p, const Stm *s);

static void print_block(Printer *p, const Block *block) {
    put(p, " {");
    if (block->params.len) {
        put(p, " ");
        print_definitions(p, block->params);
        put(p, " ->");
    }
    p->depth++;
    EACH (i, block->stms) {
        new_line(p);
        print_stm(p, block->stms.at[i]);
    }
    if (block->yields.len) {
        new_line(p);
        print_list(p, "yield ", block->yields, "");
    }
    p->depth--;
    new_line(p);
    put(p, "}");
}

static void print_combiner(Printer *p, const char *word, const Combiner *combiner) {
    text_format(p->out, " %s%s", word, combiner->commutes ? " commutative" : "");
    print_list(p, " (", combiner->neutral, ")");
    print_block(p, combiner->op);
}

static void print_view(Printer *p, const Value *array, const View *view) {
    print_after(p, " ", array);
    print_list(p, "[", view->offsets, "]");
    EACH (i, view->steps) {
        text_format(p->out, "%s axis %zu", i ? "," : " along", view->steps.at[i].axis);
        const Value *stride = view->steps.at[i].stride;
        if (!value_is_int(stride, 1)) print_after(p, " by ", stride);
    }
}

static void print_loop(Printer *p, const Stm *s) {
    print_list(p, " (", s->loop.initial, ")");
    if (s->loop.count)
        print_after(p, " for ", s->loop.count);
    else
        print_after(p, " while ", s->loop.body->params.at[s->loop.condition]);
    print_block(p, s->loop.body);
}

static void print_par(Printer *p, const Stm *s) {
    print_after(p, s->par.level == LEVEL_GRID ? " grid " : " ", s->par.width);
    print_block(p, s->par.body);
    EACH (i, s->par.reductions) print_combiner(p, "reduce", &s->par.reductions.at[i]);
}

static void print_operands(Printer *p, const Stm *s) {
    switch (s->kind) {
    case STM_PRIM:
        for (size_t i = 0; i < prim_info(s->prim.op)->arity; i++)
            print_after(p, i ? ", " : " ", s->prim.args[i]);
        break;
    case STM_ASSERT:
        print_list(p, " ", VALUES(s->check.holds), " ");
        text_c_string(p->out, s->check.message);
        print_list(p, " (", s->check.args, ")");
        break;
    case STM_GUARD:
    case STM_OPAQUE:
    case STM_FLATTEN:
    case STM_COPY:
    case STM_FINISH: print_after(p, " ", s->operand); break;
    case STM_TRACE:
        put(p, " ");
        text_c_string(p->out, s->trace.label);
        print_list(p, " ", s->trace.values, "");
        break;
    case STM_TUNABLE:
        text_format(p->out, " %s", s->tunable.name);
        print_after(p, " else ", s->tunable.fallback);
        break;
    case STM_IF:
        print_after(p, " ", s->branch.condition);
        print_block(p, s->branch.arms[0]);
        put(p, " else");
        print_block(p, s->branch.arms[1]);
        break;
    case STM_LOOP: print_loop(p, s); break;
    case STM_CALL:
        text_format(p->out, " %s@%u", s->call.callee->name, s->call.callee->id);
        print_list(p, "(", s->call.args, ")");
        break;
    case STM_INDEX:
        print_after(p, " ", s->index.array);
        print_list(p, "[", s->index.indices, "]");
        break;
    case STM_VIEW: print_view(p, s->view.array, &s->view.view); break;
    case STM_UPDATE:
        print_view(p, s->update.array, &s->update.view);
        print_after(p, " with ", s->update.value);
        break;
    case STM_BLANK: break;
    case STM_LITERAL: print_literal(p, s); break;
    case STM_PAR: print_par(p, s); break;
    case STM_SCAN:
        print_list(p, " ", s->scan.operands, "");
        EACH (i, s->scan.combiners) print_combiner(p, "by", &s->scan.combiners.at[i]);
        break;
    case STM_ACCUMULATE:
        print_list(p, s->accumulate.distinct ? " distinct " : " ", s->accumulate.arrays, "");
        if (s->accumulate.combiner.op) print_combiner(p, "by", &s->accumulate.combiner);
        break;
    case STM_EMIT:
        print_after(p, " ", s->emit.accumulator);
        print_list(p, "[", s->emit.indices, "]");
        print_list(p, " ", s->emit.values, "");
        break;
    case STM_DIFFERENTIATE:
        put(p, s->differentiate.reverse ? " reverse" : " forward");
        print_list(p, " at (", s->differentiate.point, ")");
        print_list(p, " seeds (", s->differentiate.seeds, ")");
        print_block(p, s->differentiate.body);
        break;
    case STM_CUSTOM_VJP:
        print_list(p, " (", s->custom_vjp.args, ")");
        print_block(p, s->custom_vjp.forward);
        put(p, " backward");
        print_block(p, s->custom_vjp.backward);
        break;
    }
}

static void print_stm(Printer *p, const Stm *s) {
    print_definitions(p, s->results);
    if (s->results.len) put(p, " = ");
    if (s->guards.len) print_list(p, "<", s->guards, "> ");
    if (s->attributes & ATTR_SEQUENTIAL) put(p, "#[sequential] ");
    if (s->attributes & ATTR_SEQUENTIAL_OUTER) put(p, "#[sequential_outer] ");
    if (s->attributes & ATTR_SEQUENTIAL_INNER) put(p, "#[sequential_inner] ");
    if (s->attributes & ATTR_UNROLL) put(p, "#[unroll] ");
    if (s->attributes & ATTR_PARTITIONS) put(p, "#[partitions] ");
    if (s->attributes & ATTR_VERSIONS) put(p, "#[versions] ");
    put(p, s->kind == STM_PRIM ? prim_info(s->prim.op)->name : stm_kind_name(s->kind));
    print_operands(p, s);
}

void core_print_stm(Text *out, const Stm *s) { print_stm(&(Printer){.out = out}, s); }

void core_print(Text *out, const Program *program) {
    Printer p = {.out = out};
    if (program->init->stms.len) {
        put(&p, "init");
        print_block(&p, program->init);
        put(&p, "\n\n");
    }
    EACH (i, program->functions) {
        const Function *f = program->functions.at[i];
        text_format(out, "%s%s %s@%u", i ? "\n" : "", f->entry ? "entry" : "function", f->name,
                    f->id);
        print_block(&p, f->body);
        put(&p, "\n");
    }
}
