// lanes_plan.c: finds which of an independent loop's values differ between lanes, and whether
// vectors would be faster than scalars.
#include <stdlib.h>

#include "backend_gpu/emit/lanes.h"
#include "backend_gpu/imp/builder.h"

enum { WIDEST_STRIDE = 4 };

static Shape wider(Shape x, Shape y) { return x > y ? x : y; }

// Arithmetic wraps, so sums and narrowing keep lanes consecutive. Widening does unless they may
// wrap between one lane and the next.
static Shape shape_of_operation(const LanePlan *plan, const ImpExp *e, const Shape *args) {
    const ImpExp *x = e->prim.args[0];
    if (!prim_is_int(e->type) || prim_type_bytes(e->type) < sizeof(int32_t)) return SHAPE_VARYING;
    bool only_left = args[0] == SHAPE_CONSECUTIVE && args[1] == SHAPE_UNIFORM;
    bool only_right = args[0] == SHAPE_UNIFORM && args[1] == SHAPE_CONSECUTIVE;
    bool keeps = false;
    if (e->prim.op == OP_ADD) keeps = only_left || only_right;
    if (e->prim.op == OP_SUB) keeps = only_left;
    if (e->prim.op == OP_CONVERT && only_left)
        keeps = prim_type_bytes(e->type) <= prim_type_bytes(x->type) ||
                (prim_is_signed(x->type) && prim_is_signed(e->type) &&
                 imp_interval(plan->facts->intervals, x).most < INT32_MAX);
    return keeps ? SHAPE_CONSECUTIVE : SHAPE_VARYING;
}

Shape lanes_shape(const LanePlan *plan, const ImpExp *e) {
    const LaneVar *var = e->kind == IMP_VAR ? lanes_var(plan, e->var) : NULL;
    if (e->kind != IMP_PRIM) return var ? var->shape : SHAPE_UNIFORM;
    Shape args[PRIM_MAX_ARITY] = {SHAPE_UNIFORM}, widest = SHAPE_UNIFORM;
    for (size_t i = 0; i < prim_info(e->prim.op)->arity; i++) {
        args[i] = lanes_shape(plan, e->prim.args[i]);
        widest = wider(widest, args[i]);
    }
    return widest == SHAPE_CONSECUTIVE ? shape_of_operation(plan, e, args) : widest;
}

static int64_t scaled(int64_t stride, const ImpExp *factor) {
    int64_t n = 0;
    return imp_as_int(factor, &n) && -WIDEST_STRIDE <= n && n <= WIDEST_STRIDE ? stride * n : 0;
}

static int64_t stride_of_operation(const LanePlan *plan, const ImpExp *e) {
    PrimOp op = e->prim.op;
    if (op != OP_CONVERT && op != OP_ADD && op != OP_SUB && op != OP_MUL) return 0;
    const ImpExp *x = e->prim.args[0], *y = e->prim.args[1];
    if (op == OP_CONVERT) {
        // Widening changes a step only where the operand has wrapped.
        ImpInterval range = imp_interval(plan->facts->intervals, x);
        bool exact = prim_type_bytes(e->type) <= prim_type_bytes(x->type) ||
                     (range.known && range.least >= 0 && range.most < INT32_MAX);
        return exact ? lanes_stride(plan, x) : 0;
    }
    if (lanes_shape(plan, y) == SHAPE_UNIFORM)
        return op == OP_MUL ? scaled(lanes_stride(plan, x), y) : lanes_stride(plan, x);
    if (lanes_shape(plan, x) != SHAPE_UNIFORM) return 0;
    int64_t stride = lanes_stride(plan, y);
    return op == OP_MUL ? scaled(stride, x) : op == OP_SUB ? -stride : stride;
}

int64_t lanes_stride(const LanePlan *plan, const ImpExp *e) {
    if (!prim_is_int(e->type) || prim_type_bytes(e->type) < sizeof(int32_t)) return 0;
    const LaneVar *var = e->kind == IMP_VAR ? lanes_var(plan, e->var) : NULL;
    if (var) return var->shape == SHAPE_CONSECUTIVE ? 1 : var->stride;
    int64_t stride = e->kind == IMP_PRIM ? stride_of_operation(plan, e) : 0;
    return -WIDEST_STRIDE <= stride && stride <= WIDEST_STRIDE ? stride : 0;
}

int64_t lanes_read_stride(const LanePlan *plan, const ImpStm *s) {
    bool from_outside = s->kind == IMP_READ && !lanes_var(plan, s->access.memory);
    return from_outside ? lanes_stride(plan, s->access.index) : 0;
}

bool lanes_depend_on_memory(const LanePlan *plan, const ImpExp *e) {
    const LaneVar *var = e->kind == IMP_VAR ? lanes_var(plan, e->var) : NULL;
    for (size_t i = 0; e->kind == IMP_PRIM && i < prim_info(e->prim.op)->arity; i++)
        if (lanes_depend_on_memory(plan, e->prim.args[i])) return true;
    return var && var->loaded;
}

static bool differs(const LanePlan *plan, const ImpExp *e) {
    return e && lanes_shape(plan, e) != SHAPE_UNIFORM;
}

bool lanes_diverge(const LanePlan *plan, const ImpStm *s) {
    if (s->kind == IMP_IF) return differs(plan, s->branch.condition);
    if (s->kind != IMP_FOR && s->kind != IMP_WHILE) return false;
    return differs(plan, s->loop.start) || differs(plan, s->loop.end) ||
           differs(plan, s->loop.step);
}

const ImpStm *lanes_appending_step(const LanePlan *plan, const ImpStm *s) {
    if (s->kind != IMP_FOR || !s->loop.exclusive || !imp_is_int(s->loop.end, 1)) return NULL;
    if (!imp_is_int(s->loop.start, 0) || !s->loop.body.len) return NULL;
    const ImpStm *step = LAST(s->loop.body);
    if (step->kind != IMP_SET || lanes_var(plan, step->var)) return NULL;
    const ImpExp *sum = step->value;
    if (sum->kind != IMP_PRIM || sum->prim.op != OP_ADD || !imp_is_int(sum->prim.args[1], 1))
        return NULL;
    const ImpExp *count = sum->prim.args[0];
    if (count->kind != IMP_VAR || count->var != step->var) return NULL;
    for (size_t i = 0; i + 1 < s->loop.body.len; i++) {
        const ImpStm *write = s->loop.body.at[i];
        if (write->kind != IMP_WRITE || write->access.memory->space != SPACE_PRIVATE) return NULL;
        const ImpExp *value = write->access.value;
        bool plain = value->kind == IMP_VAR && lanes_var(plan, value->var);
        if (!plain || !imp_same(write->access.index, count)) return NULL;
    }
    return step;
}

bool lanes_take_turns(const ImpStm *s) {
    return s->kind == IMP_ATOMIC || (s->kind == IMP_FOR && s->loop.exclusive);
}

// Shapes.

typedef struct {
    ImpVisitor visitor;
    LanePlan *plan;
    const ImpBlock *block, *region;
    const ImpStm *turns; // The statement that lanes are taking turns at.
    bool changed, refused;
} Study;

static void widen(Study *study, LaneVar *var, Shape shape, bool loaded) {
    study->changed |= shape > var->shape || loaded > var->loaded;
    var->shape = wider(var->shape, shape);
    var->loaded |= loaded;
}

static void declare(Study *study, const ImpVar *var, Shape shape, bool loaded) {
    LanePlan *plan = study->plan;
    if (!lanes_var(plan, var)) map_put(plan->arena, &plan->vars, var, NEW(plan->arena, LaneVar));
    LaneVar *known = lanes_var(plan, var);
    known->home = study->block;
    known->region = study->region;
    if (shape == SHAPE_CONSECUTIVE && plan->facts->vars[var->id].assigned) shape = SHAPE_VARYING;
    widen(study, known, shape, loaded);
}

static void study_declaration(Study *study, const ImpStm *s) {
    const LanePlan *plan = study->plan;
    if (s->var->is_memory) {
        study->refused |= s->value || !facts_is_array(plan->facts, s->var);
        declare(study, s->var, SHAPE_VARYING, true);
    } else if (s->value) {
        declare(study, s->var, lanes_shape(plan, s->value), lanes_depend_on_memory(plan, s->value));
        bool changes = plan->facts->vars[s->var->id].assigned;
        lanes_var(plan, s->var)->stride = changes ? 0 : lanes_stride(plan, s->value);
    } else {
        declare(study, s->var, SHAPE_UNIFORM, false);
    }
}

static void study_set(Study *study, const ImpStm *s) {
    const LanePlan *plan = study->plan;
    LaneVar *var = lanes_var(plan, s->var);
    if (!var || s->var->is_memory)
        study->refused = true;
    else if (differs(plan, s->value) || var->region != study->region)
        widen(study, var, SHAPE_VARYING, lanes_depend_on_memory(plan, s->value));
}

static void study_mention_in_turn(ImpVisitor *v, ImpVar *var, Role role) {
    Study *study = (Study *)v;
    LaneVar *known = lanes_var(study->plan, var);
    if (role == ROLE_DECLARE && study->turns->kind == IMP_ATOMIC)
        declare(study, var, SHAPE_VARYING, true);
    else if (known && var->is_memory)
        study->refused = true;
    else if (known && role == ROLE_ASSIGN)
        widen(study, known, SHAPE_VARYING, true);
}

static void study_block(Study *study, const ImpBlock *block, bool masked);

static void study_stm(Study *study, ImpStm *s) {
    const LanePlan *plan = study->plan;
    bool diverges = lanes_diverge(plan, s), varies = false;
    switch (s->kind) {
    case IMP_DECLARE: study_declaration(study, s); break;
    case IMP_SET: study_set(study, s); break;
    case IMP_READ:
        varies = differs(plan, s->access.index) || lanes_var(plan, s->access.memory);
        declare(study, s->var, varies ? SHAPE_VARYING : SHAPE_UNIFORM, varies);
        break;
    case IMP_IF:
        study_block(study, &s->branch.then, diverges);
        study_block(study, &s->branch.otherwise, diverges);
        break;
    case IMP_FOR:
        varies = differs(plan, s->loop.start) || differs(plan, s->loop.step);
        declare(study, s->var, varies ? SHAPE_VARYING : SHAPE_UNIFORM, varies);
        study_block(study, &s->loop.body, diverges);
        break;
    case IMP_WHILE:
    case IMP_ATTEMPT: study_block(study, &s->loop.body, diverges); break;
    case IMP_ALLOCATE: study->refused |= !lanes_var(plan, s->var); break;
    case IMP_WRITE:
    case IMP_FREE:
    case IMP_ASSERT: break;
    default: study->refused = true; break;
    }
}

static void study_block(Study *study, const ImpBlock *block, bool masked) {
    const ImpBlock *outer = study->block, *region = study->region;
    study->block = block;
    if (masked) study->region = block;
    EACH (i, *block) {
        study->turns = block->at[i];
        if (lanes_take_turns(block->at[i]))
            imp_visit_stm(&study->visitor, block->at[i]);
        else
            study_stm(study, block->at[i]);
    }
    study->block = outer;
    study->region = region;
}

// Variables that die with a loop.

typedef struct {
    ImpVisitor visitor;
    const LanePlan *plan;
    const ImpBlock *block; // That holds the loop.
    ImpVars read;
} Reads;

static void note_read(ImpVisitor *v, ImpVar *var, Role role) {
    Reads *reads = (Reads *)v;
    LaneVar *known = lanes_var(reads->plan, var);
    if (!known || role != ROLE_VALUE) return;
    if (!reads->block) known->reads++;
    if (known->home == reads->block) PUSH(reads->plan->arena, &reads->read, var);
}

static void find_dying(ImpVisitor *v, ImpBlock *block) {
    const LanePlan *plan = ((Reads *)v)->plan;
    EACH (i, *block) {
        ImpStm *s = block->at[i];
        imp_visit_stm(v, s);
        if (s->kind == IMP_IF || !lanes_diverge(plan, s)) continue;
        Reads inside = {{.var = note_read, .block = imp_visit_block}, plan, block, {0}};
        imp_visit_stm(&inside.visitor, s);
        EACH (k, inside.read) lanes_var(plan, inside.read.at[k])->reads--;
        EACH (k, inside.read) {
            LaneVar *var = lanes_var(plan, inside.read.at[k]);
            if (var->reads == 0) var->dies_with = &s->loop.body;
        }
        EACH (k, inside.read) lanes_var(plan, inside.read.at[k])->reads++;
    }
}

// Costs, in about the time of a scalar addition, for one item or for a vector of them.

enum {
    COSTLY_OPERATION = 16,
    VECTOR_SLOWDOWN = 2,
    GATHER = IMP_LANES + IMP_LANES / 2,
    // In an inner loop each lane has a stream of its own, which scalar code would take in vectors.
    REPEATED_GATHER = 3 * IMP_LANES,
    DIVISION_SLOWDOWN = 6,
    // A search by trial divisions ends early in most lanes, which then idle.
    SEARCH_SLOWDOWN = 2 * IMP_LANES,
    TYPICAL_TRIPS = 16,
};

typedef struct {
    ImpVisitor visitor;
    const LanePlan *plan;
    double scalar, vector;
    double trips;
    bool in_turns, in_address, in_search;
} Costs;

static void charge(Costs *costs, double scalar, double vector) {
    costs->scalar += costs->trips * scalar * IMP_LANES;
    costs->vector += costs->trips * (costs->in_turns ? scalar * IMP_LANES : vector);
}

static void charge_exp(ImpVisitor *v, ImpExp *e) {
    Costs *costs = (Costs *)v;
    if (e->kind != IMP_PRIM || !differs(costs->plan, e)) return;
    for (size_t i = 0; i < prim_info(e->prim.op)->arity; i++) charge_exp(v, e->prim.args[i]);
    if (lanes_shape(costs->plan, e) == SHAPE_CONSECUTIVE) return;
    double cost = prim_info(e->prim.op)->flags & PRIM_COSTLY ? COSTLY_OPERATION : 1;
    double vector = lanes_have_operation(e) ? cost * VECTOR_SLOWDOWN : (cost + 1) * IMP_LANES;
    if (lanes_divide_as_floats(e))
        vector = cost * (costs->in_search ? SEARCH_SLOWDOWN : DIVISION_SLOWDOWN);
    // Scalar code steps its addresses for nothing.
    charge(costs, costs->in_address && cost == 1 ? 0 : cost, vector);
}

static void charge_access(Costs *costs, const ImpStm *s) {
    Shape shape = lanes_shape(costs->plan, s->access.index);
    bool own = lanes_var(costs->plan, s->access.memory) != NULL;
    bool whole = shape == SHAPE_UNIFORM || (shape == SHAPE_CONSECUTIVE && !own);
    int64_t vectors = whole ? 1 : llabs(lanes_read_stride(costs->plan, s));
    double gather = costs->trips > 1 ? REPEATED_GATHER : GATHER;
    charge(costs, 1, vectors ? (double)vectors * VECTOR_SLOWDOWN : gather);
    costs->in_address = true;
    charge_exp(&costs->visitor, s->access.index);
    costs->in_address = false;
    if (s->access.value) charge_exp(&costs->visitor, s->access.value);
}

static void charge_block(ImpVisitor *v, ImpBlock *block) {
    Costs *costs = (Costs *)v;
    EACH (i, *block) {
        ImpStm *s = block->at[i];
        double trips = costs->trips;
        bool in_turns = costs->in_turns, in_search = costs->in_search;
        int64_t count = TYPICAL_TRIPS;
        if (s->kind == IMP_FOR) imp_as_int(s->loop.end, &count);
        if (s->kind == IMP_FOR || s->kind == IMP_WHILE)
            costs->trips *= (double)(count < 1 ? 1 : count < TYPICAL_TRIPS ? count : TYPICAL_TRIPS);
        if (lanes_appending_step(costs->plan, s)) {
            charge(costs, 2, 4 * VECTOR_SLOWDOWN);
            costs->trips = trips;
            continue;
        }
        if (lanes_take_turns(s)) charge(costs, 1, IMP_LANES);
        if (lanes_diverge(costs->plan, s) || s->kind == IMP_ASSERT) charge(costs, 1, 4);
        costs->in_turns |= lanes_take_turns(s);
        costs->in_search |= s->kind == IMP_WHILE && lanes_diverge(costs->plan, s);
        if (s->kind == IMP_READ || s->kind == IMP_WRITE)
            charge_access(costs, s);
        else
            imp_visit_stm(v, s);
        costs->trips = trips;
        costs->in_turns = in_turns;
        costs->in_search = in_search;
    }
}

static bool pays(const LanePlan *plan, ImpBlock *body) {
    Costs costs = {{.exp = charge_exp, .block = charge_block}, .plan = plan, .trips = 1};
    charge_block(&costs.visitor, body);
    return costs.vector < 0.9 * costs.scalar;
}

// Results.

typedef struct {
    Arena *arena;
    Map set;
} ReadMemory;

static void note_read_memory(void *data, ImpStm *s) {
    ReadMemory *read = data;
    if (s->kind == IMP_READ) map_add(read->arena, &read->set, s->access.memory);
}

static void find_results(LanePlan *plan, ImpBlock *body) {
    enum { LONGEST_BATCH = 1 << 12 };
    if (imp_interval(plan->facts->intervals, plan->loop->loop.end).most <= LONGEST_BATCH) return;
    ReadMemory read = {.arena = plan->arena};
    imp_walk(body, note_read_memory, &read);
    EACH (i, *body) {
        const ImpStm *s = body->at[i];
        if (s->kind != IMP_WRITE || s->access.memory->space != SPACE_GLOBAL) continue;
        size_t bytes = prim_type_bytes(s->access.type);
        if (bytes < sizeof(int32_t) || map_get(&read.set, s->access.memory) ||
            lanes_shape(plan, s->access.index) != SHAPE_CONSECUTIVE)
            continue;
        map_add(plan->arena, &plan->results, s);
        plan->result_bytes += bytes;
    }
}

const LanePlan *lanes_plan(Arena *arena, const Facts *facts, const ImpStm *loop) {
    if (loop->var->type != PRIM_I32 && loop->var->type != PRIM_I64) return NULL;
    LanePlan *plan = NEW(arena, LanePlan);
    *plan = (LanePlan){.arena = arena, .facts = facts, .loop = loop};
    ImpBlock *body = (ImpBlock *)&loop->loop.body;
    Study study = {{.var = study_mention_in_turn, .block = imp_visit_block}, .plan = plan};
    declare(&study, loop->var, SHAPE_CONSECUTIVE, false);
    while (study.changed && !study.refused) {
        study.changed = false;
        study_block(&study, body, false);
    }
    if (study.refused || !pays(plan, body)) return NULL;
    Reads all = {{.var = note_read, .block = imp_visit_block}, .plan = plan};
    imp_visit_block(&all.visitor, body);
    all.visitor = (ImpVisitor){.block = find_dying};
    find_dying(&all.visitor, body);
    find_results(plan, body);
    return plan;
}
