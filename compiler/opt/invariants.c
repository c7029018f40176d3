// invariants.c: finds the loop parameters and results of control flow that never vary. Most are
// dimensions, which cross every `if` and loop as values of their own.
//
// Each such value is first assumed to equal what flows into it first: the initial value, or the
// first arm's yield. An assumption is dropped when the other thing that flows in differs, until all
// that remain support each other. So a size that passes through nested loops is found at once.
#include "compiler/opt/simplify.h"

enum { MOST_SWEEPS = 32 };

typedef struct {
    Value **equal; // By value id.
    bool *varies;  // By value id, for loop parameters.
    bool dropped, found;
} Assumptions;

static Value *assumed(const Assumptions *a, Value *v) {
    return a->equal[v->id] ? a->equal[v->id] : v;
}

static void sweep_loop(Visitor *v, Stm *s) {
    Assumptions *a = v->data;
    Block *body = s->loop.body;
    EACH (i, s->results) {
        uint32_t id = body->params.at[i]->id;
        a->equal[id] = a->varies[id] ? NULL : assumed(a, s->loop.initial.at[i]);
    }
    v->block(v, body);
    EACH (i, s->results) {
        uint32_t id = body->params.at[i]->id;
        // A while loop needs its condition as a parameter.
        bool is_condition = !s->loop.count && i == s->loop.condition;
        if (a->equal[id] && (is_condition || a->equal[id] != assumed(a, body->yields.at[i])))
            a->dropped = a->varies[id] = true;
        a->equal[s->results.at[i]->id] = a->varies[id] ? NULL : a->equal[id];
        a->found |= !a->varies[id];
    }
}

static void sweep_block(Visitor *v, Block *block) {
    Assumptions *a = v->data;
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        if (s->kind == STM_LOOP)
            sweep_loop(v, s);
        else if (s->kind != STM_PRIM)
            stm_visit(v, s);
        if (s->kind != STM_IF) continue;
        EACH (k, s->results) {
            Value *first = assumed(a, s->branch.arms[0]->yields.at[k]);
            bool same = first == assumed(a, s->branch.arms[1]->yields.at[k]);
            a->equal[s->results.at[k]->id] = same ? first : NULL;
            a->found |= same;
        }
    }
}

Value **find_invariants(Program *p) {
    Assumptions a = {
        .equal = NEW_ARRAY(p->c->scratch, Value *, p->value_count),
        .varies = NEW_ARRAY(p->c->scratch, bool, p->value_count),
    };
    for (size_t sweep = 0; sweep < MOST_SWEEPS; sweep++) {
        a.dropped = a.found = false;
        program_visit(p, sweep_block, &(Visitor){.block = sweep_block, .data = &a});
        if (!a.dropped) return a.found ? a.equal : NULL;
    }
    return NULL;
}
