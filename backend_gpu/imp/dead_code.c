// dead_code.c: removes the statements, functions, data and sizes that no effect depends on.
// Statements with effects are needed; a needed statement needs the one around it and the variables
// that it mentions; a needed variable needs every statement that gives it a value or fills it.
#include "backend_gpu/imp/tidy.h"

typedef struct Node Node;
struct Node {
    ImpStm *stm;
    Node *parent;
    Node *next_source; // Of the same variable.
    Node *next_pending;
    bool needed;
};

typedef struct {
    Node *sources;
    bool needed;
    bool may_alias; // A store through it could be read through another variable.
} VarState;

typedef struct {
    ImpVisitor visitor;
    Arena *arena;
    VarState *vars;
    VEC(Node *) nodes; // In the order of the walk.
    size_t swept;
    Node *parent, *pending;
    Map used; // Functions and sizes.
    VEC(ImpFunction *) functions;
} Liveness;

static void need_node(Liveness *l, Node *node) {
    if (!node || node->needed) return;
    node->needed = true;
    node->next_pending = l->pending;
    l->pending = node;
}

static void need_var(ImpVisitor *v, ImpVar *var, Role role) {
    Liveness *l = (Liveness *)v;
    VarState *state = &l->vars[var->id];
    if (state->needed || role == ROLE_FREE) return;
    state->needed = true;
    for (Node *node = state->sources; node; node = node->next_source) need_node(l, node);
}

static void need_function(Liveness *l, ImpFunction *f) {
    if (map_add(l->arena, &l->used, f)) PUSH(l->arena, &l->functions, f);
}

static void find_alias_or_callee(void *data, ImpStm *s) {
    Liveness *l = data;
    if (s->kind == IMP_SET || (s->kind == IMP_DECLARE && s->value))
        l->vars[s->var->id].may_alias = true;
    if (s->kind != IMP_CALL) return;
    need_function(l, s->call.callee);
    EACH (i, s->call.results) l->vars[s->call.results.at[i]->id].may_alias = true;
}

// The block, if only the variable itself can reveal what is stored in it.
static ImpVar *unaliased(Liveness *l, ImpVar *memory) {
    return imp_is_counted(memory) || l->vars[memory->id].may_alias ? NULL : memory;
}

// The variable for whose sake alone the statement exists, or NULL.
static ImpVar *served_variable(Liveness *l, ImpStm *s) {
    switch (s->kind) {
    case IMP_WRITE: return unaliased(l, s->access.memory);
    case IMP_VECTOR: return unaliased(l, s->vector.to);
    case IMP_COPY: return unaliased(l, s->copy.to.memory);
    case IMP_ZERO: return unaliased(l, s->var);
    case IMP_ATOMIC: return NULL;
    default: return s->var;
    }
}

static bool is_structure(ImpStmKind kind) {
    return kind == IMP_IF || kind == IMP_FOR || kind == IMP_WHILE || kind == IMP_ATTEMPT ||
           kind == IMP_CALL_KERNEL;
}

static void push_resolved(Arena *arena, ImpBlock *to, ImpBlock from) {
    EACH (i, from) {
        ImpStm *s = from.at[i];
        if (s->kind == IMP_IF && s->branch.condition->kind == IMP_CONSTANT) {
            bool taken = s->branch.condition->constant.bits;
            push_resolved(arena, to, taken ? s->branch.then : s->branch.otherwise);
        } else {
            PUSH(arena, to, s);
        }
    }
}

// Replaces each `if` on a constant with the branch that it takes.
static void resolve_branches(ImpVisitor *v, ImpBlock *block) {
    ImpBlock resolved = {0};
    push_resolved(((Liveness *)v)->arena, &resolved, *block);
    *block = resolved;
    imp_visit_block(v, block);
}

static void record_block(ImpVisitor *v, ImpBlock *block) {
    Liveness *l = (Liveness *)v;
    Node *parent = l->parent;
    EACH (i, *block) {
        Node *node = NEW(l->arena, Node);
        *node = (Node){.stm = block->at[i], .parent = parent};
        PUSH(l->arena, &l->nodes, node);
        ImpVar *served = served_variable(l, node->stm);
        if (served) {
            node->next_source = l->vars[served->id].sources;
            l->vars[served->id].sources = node;
        } else if (!is_structure(node->stm->kind)) {
            need_node(l, node);
        }
        l->parent = node;
        imp_visit_stm(v, node->stm);
    }
    l->parent = parent;
}

static void sweep_block(ImpVisitor *v, ImpBlock *block) {
    Liveness *l = (Liveness *)v;
    size_t kept = 0;
    EACH (i, *block) {
        ImpStm *s = block->at[i];
        if (l->nodes.at[l->swept++]->needed) block->at[kept++] = s;
        imp_visit_stm(v, s);
    }
    block->len = kept;
}

static void keep_reachable_functions(Liveness *l, ImpProgram *p) {
    EACH (i, p->functions)
        if (p->functions.at[i]->entry) need_function(l, p->functions.at[i]);
    imp_walk(&p->init, find_alias_or_callee, l);
    EACH (i, l->functions) imp_walk(&l->functions.at[i]->body, find_alias_or_callee, l);
    size_t kept = 0;
    EACH (i, p->functions) {
        ImpFunction *f = p->functions.at[i];
        if (map_get(&l->used, f)) p->functions.at[kept++] = f;
        EACH (j, f->params) l->vars[f->params.at[j]->id].may_alias = true;
    }
    p->functions.len = kept;
}

static void propagate_needs(Liveness *l, ImpProgram *p) {
    l->visitor = (ImpVisitor){.var = need_var};
    EACH (i, p->globals) need_var(&l->visitor, p->globals.at[i], ROLE_VALUE);
    EACH (i, p->functions) {
        ImpVars results = p->functions.at[i]->results;
        EACH (j, results) need_var(&l->visitor, results.at[j], ROLE_VALUE);
    }
    while (l->pending) {
        Node *node = l->pending;
        l->pending = node->next_pending;
        need_node(l, node->parent);
        imp_visit_stm(&l->visitor, node->stm);
        if (node->stm->kind == IMP_GET_SIZE || node->stm->kind == IMP_CMP_SIZE_LE)
            map_add(l->arena, &l->used, node->stm->size.size);
    }
}

static void sweep_declarations(Liveness *l, ImpProgram *p) {
    size_t kept = 0;
    EACH (i, p->data) {
        if (l->vars[p->data.at[i].var->id].needed) p->data.at[kept++] = p->data.at[i];
    }
    p->data.len = kept;
    kept = 0;
    EACH (i, p->sizes) {
        ImpSize *size = p->sizes.at[i];
        if (map_get(&l->used, size))
            p->sizes.at[kept++] = size;
        else
            map_put(p->c->arena, &p->size_by_name, size->name, NULL);
    }
    p->sizes.len = kept;
}

void imp_remove_dead_code(ImpProgram *p) {
    Liveness l = {.visitor = {.block = resolve_branches}, .arena = p->c->arena};
    imp_visit_program(&l.visitor, p);
    l.arena = p->c->scratch;
    l.vars = NEW_ARRAY(l.arena, VarState, p->var_count);
    keep_reachable_functions(&l, p);
    l.visitor = (ImpVisitor){.block = record_block};
    imp_visit_program(&l.visitor, p);
    propagate_needs(&l, p);
    l.visitor = (ImpVisitor){.block = sweep_block};
    imp_visit_program(&l.visitor, p);
    sweep_declarations(&l, p);
}
