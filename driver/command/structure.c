// structure.c: see structure.h.
#include "driver/command/structure.h"

#include "compiler/core/census.h"

static void print_count(Text *out, Program *p, const char *construct) {
    size_t count;
    if (core_count(p, construct, &count)) text_format(out, "%s %zu\n", construct, count);
}

void structure_print(Text *out, Program *p) {
    static const char *const others[] = {"function",   "kernel",        "reduce", "host_par",
                                         "host_index", "kernel_assert", "home"};
    for (size_t i = 0; i < COUNT_OF(others); i++) print_count(out, p, others[i]);
    for (int kind = 0; kind <= STM_CUSTOM_VJP; kind++)
        print_count(out, p, stm_kind_name((StmKind)kind));
    for (int op = 0; op < PRIM_OP_COUNT; op++) print_count(out, p, prim_info((PrimOp)op)->name);
}
