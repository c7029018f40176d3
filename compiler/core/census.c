#include "compiler/core/census.h"

#include <string.h>

typedef struct {
    const char *construct;
    size_t count;
    bool in_kernel;
} Census;

static bool is_named(const Census *census, const char *name) {
    return strcmp(census->construct, name) == 0;
}

static size_t homes(const Stm *s) {
    size_t count = 0;
    EACH (i, s->results) count += s->results.at[i]->home != NULL;
    return count;
}

static size_t occurrences(const Census *census, const Stm *s) {
    if (s->kind == STM_PRIM && is_named(census, prim_info(s->prim.op)->name)) return 1;
    if (s->kind == STM_PAR && is_named(census, "reduce")) return s->par.reductions.len;
    if (s->kind == STM_ASSERT && is_named(census, "kernel_assert")) return census->in_kernel;
    if (is_named(census, "home")) return homes(s);
    if (census->in_kernel) return is_named(census, stm_kind_name(s->kind));
    if (s->kind == STM_PAR && is_named(census, "kernel")) return s->par.level == LEVEL_GRID;
    if (s->kind == STM_PAR && is_named(census, "host_par")) return s->par.level != LEVEL_GRID;
    if (s->kind == STM_INDEX && is_named(census, "host_index")) return 1;
    return is_named(census, stm_kind_name(s->kind));
}

static void count_block(Visitor *v, Block *block) {
    Census *census = v->data;
    bool in_kernel = census->in_kernel;
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        // Only the last version counts, so that the others do not repeat its statements.
        if (s->attributes & ATTR_VERSIONS) {
            census->count += is_named(census, "versions");
            count_block(v, s->branch.arms[1]);
            continue;
        }
        census->count += occurrences(census, s);
        census->in_kernel |= s->kind == STM_PAR && s->par.level == LEVEL_GRID;
        stm_visit(v, s);
        census->in_kernel = in_kernel;
    }
}

static bool is_construct(const Census *census) {
    static const char others[][16] = {"reduce",   "kernel",        "host_par", "host_index",
                                      "function", "kernel_assert", "home",     "versions"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (is_named(census, others[i])) return true;
    for (StmKind kind = STM_PRIM; kind <= STM_CUSTOM_VJP; kind++)
        if (is_named(census, stm_kind_name(kind))) return true;
    PrimOp op = OP_ADD;
    return prim_op_from_name(census->construct, &op);
}

bool core_count(Program *p, const char *construct, size_t *count) {
    Census census = {.construct = construct};
    if (!is_construct(&census)) return false;
    Visitor visitor = {.block = count_block, .data = &census};
    count_block(&visitor, p->init);
    EACH (i, p->functions) {
        census.count += is_named(&census, "function") && !p->functions.at[i]->entry;
        count_block(&visitor, p->functions.at[i]->body);
    }
    *count = census.count;
    return true;
}
