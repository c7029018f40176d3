// structure.c: see structure.h.
#include "driver/structure.h"

#include "backend_gpu/imp/visit.h"

typedef struct {
    size_t statements[STM_CUSTOM_VJP + 1];
    size_t reducing_pars;
} Counts;

static void count_statement(Visitor *v, Stm *s) {
    Counts *counts = v->data;
    counts->statements[s->kind]++;
    if (s->kind == STM_PAR && s->par.reductions.len > 0) counts->reducing_pars++;
}

static void print_core_structure(Text *out, const Program *p) {
    Counts counts = {0};
    Visitor visitor = {.block = block_visit, .stm = count_statement, .data = &counts};
    size_t functions = 0;
    block_visit(&visitor, p->init);
    EACH (i, p->functions) {
        block_visit(&visitor, p->functions.at[i]->body);
        functions += !p->functions.at[i]->entry;
    }
    for (size_t kind = 0; kind < COUNT_OF(counts.statements); kind++)
        text_format(out, "%s %zu\n", stm_kind_name((StmKind)kind), counts.statements[kind]);
    text_format(out, "reduce %zu\nfunction %zu\n", counts.reducing_pars, functions);
}

static void count_kernel(void *data, ImpStm *s) { *(size_t *)data += s->kind == IMP_CALL_KERNEL; }

static void print_imp_structure(Text *out, ImpProgram *p) {
    size_t kernels = 0;
    imp_walk(&p->init, count_kernel, &kernels);
    EACH (i, p->functions) imp_walk(&p->functions.at[i]->body, count_kernel, &kernels);
    text_format(out, "kernel %zu\n", kernels);
}

void structure_print(Text *out, const Products *products) {
    if (products->core) print_core_structure(out, products->core);
    if (products->imp) print_imp_structure(out, products->imp);
}
