// versions.c: finds the kernels that run only if a threshold chooses them. Those in the same arm of
// such an `if` form one version.
#include "backend_gpu/emit/facts.h"

typedef struct {
    ImpVisitor visitor;
    Facts *facts;
    Map choosing; // The variables that depend on a threshold.
    bool mentions_one;
    size_t version, count;
} VersionSearch;

static void note_variable(ImpVisitor *v, ImpVar *var, Role role) {
    VersionSearch *search = (VersionSearch *)v;
    search->mentions_one |= role == ROLE_VALUE && map_get(&search->choosing, var);
}

static bool depends_on_threshold(VersionSearch *search, ImpExp *e) {
    search->mentions_one = false;
    if (e) imp_visit_exp(&search->visitor, e);
    return search->mentions_one;
}

static void search_block(ImpVisitor *v, ImpBlock *block);

static void search_arm(VersionSearch *search, ImpBlock *arm) {
    size_t outer = search->version;
    search->version = ++search->count;
    search_block(&search->visitor, arm);
    search->version = outer;
}

static void search_block(ImpVisitor *v, ImpBlock *block) {
    VersionSearch *search = (VersionSearch *)v;
    EACH (i, *block) {
        ImpStm *s = block->at[i];
        bool is_assignment = s->kind == IMP_DECLARE || s->kind == IMP_SET;
        if (s->kind == IMP_CMP_SIZE_LE ||
            (is_assignment && depends_on_threshold(search, s->value))) {
            map_add(search->facts->arena, &search->choosing, s->var);
        } else if (s->kind == IMP_CALL_KERNEL) {
            KernelFacts *kernel = facts_of_kernel(search->facts, s->kernel);
            if (kernel) kernel->version = search->version; // Its function may never be called.
        } else if (s->kind == IMP_IF && depends_on_threshold(search, s->branch.condition)) {
            search_arm(search, &s->branch.then);
            search_arm(search, &s->branch.otherwise);
        } else {
            imp_visit_stm(v, s);
        }
    }
}

void facts_find_versions(Facts *f) {
    VersionSearch search = {{.var = note_variable, .block = search_block}, .facts = f};
    if (f->kernels.len > 1) imp_visit_program(&search.visitor, f->program);
}
