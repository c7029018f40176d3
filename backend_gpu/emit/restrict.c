// restrict.c: finds the kernel parameters that can be marked `restrict`, which lets a device load
// through its read-only cache and move loads past stores.
//
// Two variables hold different blocks if their classes differ and the caller cannot have supplied
// both, or if one is fresh: allocated on this trip round the innermost loop and not shared since.
#include "backend_gpu/emit/facts.h"

typedef struct {
    bool open;
    const ImpStm *loop; // The innermost around it.
} Scope;

typedef struct {
    ImpVisitor visitor;
    Facts *facts;
    const Scope **allocated_in; // By variable; NULL once its block may have another name.
    const ImpStm *loop;
} Freshness;

typedef struct {
    ImpVisitor visitor;
    Arena *arena;
    Map written;
} Writes;

// Lending or sharing a block counts as writing it.
static void note_write(ImpVisitor *v, ImpVar *var, Role role) {
    Writes *w = (Writes *)v;
    if (var->is_memory && role != ROLE_LOAD) map_add(w->arena, &w->written, var);
}

// What stands for all the blocks that the variable may hold.
static const void *alias_key(const Freshness *f, const ImpVar *var) {
    const VarFacts *root = facts_of_class(f->facts, var);
    const Scope *scope = f->allocated_in[var->id];
    if (scope && scope->open && scope->loop == f->loop && !root->has_static) return var;
    bool from_caller = root->has_argument || (root->has_result && root->has_static);
    return from_caller ? (const void *)f->facts : root;
}

static void restrict_uses(const Freshness *f, KernelFacts *k) {
    Arena *arena = f->facts->arena;
    ImpUses uses = k->kernel->uses;
    Writes writes = {{.var = note_write, .block = imp_visit_block}, .arena = arena};
    imp_visit_block(&writes.visitor, &k->kernel->body);
    Map seen = {0}, repeated = {0}, written = {0};
    EACH (i, uses) {
        if (uses.at[i].kind != USE_MEMORY) continue;
        const void *key = alias_key(f, uses.at[i].var);
        k->uses[i].written = map_get(&writes.written, uses.at[i].var) != NULL;
        if (k->uses[i].written) map_add(arena, &written, key);
        if (!map_add(arena, &seen, key)) map_add(arena, &repeated, key);
    }
    EACH (i, uses) {
        if (uses.at[i].kind != USE_MEMORY) continue;
        const void *key = alias_key(f, uses.at[i].var);
        // A compiler may move accesses through a restricted pointer across barriers and fences.
        bool alone = !map_get(&repeated, key) && !k->threads_interact;
        k->uses[i].restricted = alone || !map_get(&written, key);
    }
}

static void forget_freshness(ImpVisitor *v, ImpVar *var, Role role) {
    if (role != ROLE_LOAD && role != ROLE_STORE) ((Freshness *)v)->allocated_in[var->id] = NULL;
}

static void track_block(ImpVisitor *v, ImpBlock *block) {
    Freshness *f = (Freshness *)v;
    Scope *scope = NEW(f->facts->arena, Scope);
    *scope = (Scope){true, f->loop};
    EACH (i, *block) {
        ImpStm *s = block->at[i];
        if (s->kind == IMP_FOR || s->kind == IMP_WHILE) f->loop = s;
        if (s->kind == IMP_CALL_KERNEL)
            restrict_uses(f, facts_of_kernel(f->facts, s->kernel));
        else
            imp_visit_stm(v, s);
        f->loop = scope->loop;
        if (s->kind == IMP_ALLOCATE) f->allocated_in[s->var->id] = scope;
    }
    scope->open = false;
}

// A consumed argument shares its block with no other.
static void mark_arguments(Facts *f, const ImpFunction *function) {
    size_t at = 0;
    EACH (i, function->entry->params) {
        EntryValue param = function->entry->params.at[i];
        EACH (j, param.type->leaves) {
            at += param.type->leaves.at[j].rank;
            facts_of_class(f, function->params.at[at++])->has_argument |= !param.unique;
        }
    }
}

void facts_find_restricted(Facts *f) {
    ImpProgram *p = f->program;
    if (f->kernels.len == 0) return;
    EACH (i, p->globals) facts_of_class(f, p->globals.at[i])->has_static = true;
    EACH (i, p->functions) {
        const ImpFunction *function = p->functions.at[i];
        if (!function->entry) continue;
        mark_arguments(f, function);
        EACH (j, function->results) facts_of_class(f, function->results.at[j])->has_result = true;
    }
    Freshness freshness = {{.var = forget_freshness, .block = track_block}, .facts = f};
    freshness.allocated_in = NEW_ARRAY(f->arena, const Scope *, p->var_count);
    track_block(&freshness.visitor, &p->init);
    EACH (i, p->functions) {
        if (facts_of_function(f, p->functions.at[i])->on_host)
            track_block(&freshness.visitor, &p->functions.at[i]->body);
    }
}
