// lanes.c: the statements of an independent loop, for all lanes at once.
//
//     for i below n independent {              for (; n - i >= 16; i += 16) {
//         let x = read xs[i]                       float16 x_lanes = *(arr_unaligned_f32 *)&xs[i];
//         while x < 4 { set x = x * x }    =>      int16 mask = x_lanes < 4;
//         ...                                      while (ARR_ANY(mask)) { x_lanes = select(mask,
//         ...
#include "backend_gpu/emit/lanes.h"

#include <stdlib.h>

#include "backend_gpu/imp/builder.h"

struct Lanes {
    const LanePlan *plan;
    Name mask; // NULL while all lanes are active.
    const ImpBlock *region;
    Name past_cache; // Whether the plan's results are stored so; NULL if it has none.
};

static const char *text_of(Writer *w, const ImpExp *e) { return lanes_text(w, w->lanes->plan, e); }

static Shape shape_of(const Writer *w, const ImpExp *e) { return lanes_shape(w->lanes->plan, e); }

static const LaneVar *own(const Writer *w, const ImpVar *var) {
    return lanes_var(w->lanes->plan, var);
}

static Name hold(Writer *w, const char *hint, PrimType type, const char *value) {
    Name name = namer_fresh(&w->locals, hint);
    line(w, "%s %s = %s;", lanes_type(w, type), name, value);
    return name;
}

static void declare(Writer *w, const ImpVar *var, const char *value) {
    line(w, "%s %s = %s;", lanes_type(w, var->type), lanes_name(w, var), value);
}

static void declare_consecutive(Writer *w, const ImpVar *var) {
    declare(w, var, formatted(w, "%s(%v)", lanes_helper(w, "from", var->type), var));
}

// `value` in the active lanes, and `old` in the others.
static const char *masked(Writer *w, PrimType type, const char *value, const char *old) {
    if (!w->lanes->mask) return value;
    return formatted(w, "%s(%s, %s, %s)", lanes_helper(w, "select", type), w->lanes->mask, value,
                     old);
}

static Name new_mask(Writer *w, const char *condition) {
    Name outer = w->lanes->mask;
    return hold(w, "mask", PRIM_BOOL,
                outer ? formatted(w, "%s & %s", outer, condition) : condition);
}

// Taking turns.

typedef struct {
    ImpVisitor visitor;
    const LanePlan *plan;
    Map seen, set;
    ImpVars vars;
} Mentions;

static void note_mention(ImpVisitor *v, ImpVar *var, Role role) {
    Mentions *m = (Mentions *)v;
    Arena *arena = m->plan->arena;
    const LaneVar *known = lanes_var(m->plan, var);
    if (!known || known->shape == SHAPE_UNIFORM || role == ROLE_DECLARE) return;
    if (role == ROLE_ASSIGN) map_add(arena, &m->set, var);
    if (map_add(arena, &m->seen, var)) PUSH(arena, &m->vars, var);
}

static void keep_lane(Writer *w, const ImpVar *var) {
    line(w, var->type == PRIM_BOOL ? "%s[arr_lane] = -%v;" : "%s[arr_lane] = %v;",
         lanes_name(w, var), var);
}

static void write_turn(Writer *w, const ImpStm *s, const Mentions *m) {
    Lanes *lanes = w->lanes;
    w->lanes = NULL;
    write_block(w, &(ImpBlock){(ImpStm **)&s, 1, 0});
    w->lanes = lanes;
    if (s->kind == IMP_ATOMIC && s->var) keep_lane(w, s->var);
    EACH (i, m->vars)
        if (map_get(&m->set, m->vars.at[i])) keep_lane(w, m->vars.at[i]);
    line_close(w);
}

// An update must stay in a loop. Unrolled, each copy would teach the processor that its load never
// meets an earlier store, and be undone at great cost whenever it did.
static bool only_stores(const ImpStm *s) {
    return s->kind == IMP_ATOMIC && s->atomic.op == ATOMIC_WRITE;
}

static void write_by_turns(Writer *w, const ImpStm *s, Name mask) {
    Mentions m = {{.var = note_mention, .block = imp_visit_block}, .plan = w->lanes->plan};
    imp_visit_stm(&m.visitor, (ImpStm *)s);
    if (s->kind == IMP_ATOMIC && s->var) declare(w, s->var, "0");
    if (only_stores(s)) {
        if (mask) line_open(w, "if (!ARR_ANY(~%s))", mask);
        lanes_open_unrolled(w, m.vars);
        write_turn(w, s, &m);
        if (!mask) return;
        w->depth--;
        line_open(w, "} else");
    }
    lanes_open_turns(w, mask, m.vars);
    write_turn(w, s, &m);
    if (only_stores(s)) line_close(w);
}

// The first lane that fails reports it, and all of them leave.
static void write_assert(Writer *w, const ImpStm *s) {
    Name failing = new_mask(w, formatted(w, "~%s", text_of(w, s->check.holds)));
    ImpStm failure = *s;
    ImpBuilder b = imp_builder_start(w->e->program, NULL);
    failure.check.holds = imp_bool(&b, false);
    line_open(w, "if (ARR_ANY(%s))", failing);
    write_by_turns(w, &failure, failing);
    line_close(w);
}

// Memory. A bool is stored as a byte that is 0 or 1.

static const char *whole_vector(Writer *w, const ImpStm *s, const char *first) {
    return formatted(w, "*(%s%s *)&%s", w->dialect->spaces[s->access.memory->space],
                     helper(w->lane_helpers, "unaligned", stored_type(s->access.type)), first);
}

static const char *element_at(Writer *w, const ImpStm *s, const char *index) {
    return writer_element(w, s->access.memory, s->access.type, index);
}

// An element of one of the loop's own arrays, for the lane whose turn it is, or of any other.
static const char *lane_element(Writer *w, const ImpStm *s, Name at) {
    const ImpVar *memory = s->access.memory;
    if (own(w, memory))
        return formatted(w, "%s[%s[arr_lane]][arr_lane]", lanes_name(w, memory), at);
    return element_at(w, s, formatted(w, "%s[arr_lane]", at));
}

// The elements of lanes that are idle may not exist, and those of others may be anywhere.
static void write_gather(Writer *w, const ImpStm *s, Name into) {
    const ImpExp *index = without_widening(s->access.index);
    PrimType type = index->type;
    const char *text = masked(w, type, text_of(w, index), formatted(w, "(%t)0", type));
    Name at = hold(w, "at", type, text);
    // Indices that are clamped or wrapped are consecutive nearly everywhere.
    bool may_be_run = !own(w, s->access.memory) && prim_type_bytes(type) >= sizeof(int32_t) &&
                      !lanes_depend_on_memory(w->lanes->plan, index);
    if (may_be_run) {
        line(w, "if (!ARR_ANY(ARR_CONVERT(%s != %s(%s.s0), int16))) %s = %s;\nelse", at,
             lanes_helper(w, "from", type), at, into,
             whole_vector(w, s, element_at(w, s, formatted(w, "%s.s0", at))));
    }
    line(w, "ARR_EACH_LANE_UNROLLED %s[arr_lane] = %s;", into, lane_element(w, s, at));
}

// Picks the lanes from whole vectors, which cover no more than the first element to the last.
static const char *strided_vector(Writer *w, const ImpStm *s, int64_t stride) {
    const ImpExp *index = s->access.index;
    PrimType stored = stored_type(s->access.type);
    size_t step = (size_t)llabs(stride), last_start = (IMP_LANES - 1) * (step - 1);
    Name at = hold(w, "at", index->type, text_of(w, index));
    Name *parts = NEW_ARRAY(w->e->arena, Name, step);
    for (size_t i = 0; i < step; i++) {
        const char *start = formatted(w, stride > 0 ? "%s.s0 + %n" : "%s.sf + %n", at,
                                      i + 1 < step ? i * IMP_LANES : last_start);
        parts[i] = hold(w, "part", stored, whole_vector(w, s, element_at(w, s, start)));
    }
    const char *picked = NULL;
    for (size_t lane = 0; lane < IMP_LANES; lane++) {
        size_t place = step * (stride > 0 ? lane : IMP_LANES - 1 - lane), part = place / IMP_LANES;
        const char *item = formatted(w, "%s[%n]", parts[part],
                                     place - (part + 1 < step ? part * IMP_LANES : last_start));
        picked = picked ? formatted(w, "%s, %s", picked, item) : item;
    }
    return formatted(w, "(%s)(%s)", lanes_type(w, stored), picked);
}

static bool moves_whole_vector(const Writer *w, const ImpStm *s) {
    const ImpVar *memory = s->access.memory;
    if (own(w, memory) || shape_of(w, s->access.index) != SHAPE_CONSECUTIVE) return false;
    return !w->lanes->mask || memory->space == SPACE_GLOBAL;
}

static void write_read(Writer *w, const ImpStm *s) {
    const ImpVar *memory = s->access.memory;
    PrimType type = s->access.type, stored = own(w, memory) ? type : stored_type(type);
    Name into = stored == type ? lanes_name(w, s->var) : namer_fresh(&w->locals, "bytes");
    const char *first = formatted(w, "%m", memory, type, s->access.index), *value = NULL;
    if (own(w, memory) && shape_of(w, s->access.index) == SHAPE_UNIFORM)
        value = formatted(w, "%s[%e]", lanes_name(w, memory), s->access.index);
    else if (moves_whole_vector(w, s) && w->lanes->mask)
        value = formatted(w, "%s(&%s, %s)", lanes_helper(w, "load", stored), first, w->lanes->mask);
    else if (moves_whole_vector(w, s))
        value = whole_vector(w, s, first);
    else if (!w->lanes->mask && lanes_read_stride(w->lanes->plan, s))
        value = strided_vector(w, s, lanes_read_stride(w->lanes->plan, s));
    line(w, "%s %s = %s;", lanes_type(w, stored), into, value ? value : "0");
    if (!value) write_gather(w, s, into);
    if (stored != type) declare(w, s->var, formatted(w, "ARR_CONVERT(%s != (u8)0, int16)", into));
}

static const char *stored_value(Writer *w, const ImpStm *s, PrimType stored) {
    const char *value = text_of(w, s->access.value);
    return stored == s->access.type ? value : formatted(w, "ARR_CONVERT(%s & 1, uchar16)", value);
}

static void write_appends(Writer *w, const ImpStm *s, const ImpStm *step) {
    for (size_t i = 0; s->loop.body.at[i] != step; i++) {
        const ImpStm *write = s->loop.body.at[i];
        PrimType stored = stored_type(write->access.type);
        const char *value = stored_value(w, write, stored);
        line(w, "%s(&%m, %s, %s);", lanes_helper(w, "pack", stored), write->access.memory,
             write->access.type, write->access.index, value, w->lanes->mask);
    }
    line(w, "%v += __builtin_popcount(ARR_BITS(%s));", step->var, w->lanes->mask);
}

static void write_scatter(Writer *w, const ImpStm *s, Name values) {
    const ImpExp *index = s->access.index;
    Name mask = w->lanes->mask, at = hold(w, "at", index->type, text_of(w, index));
    const char *store = formatted(w, "%s = %s[arr_lane];", lane_element(w, s, at), values);
    if (mask) {
        line_open(w, "if (ARR_ANY(~%s))", mask);
        line(w, "ARR_EACH_LANE_OF(%s) %s", mask, store);
        w->depth--;
        line_open(w, "} else");
    }
    line(w, "ARR_EACH_LANE_UNROLLED %s", store);
    if (mask) line_close(w);
}

static void write_write(Writer *w, const ImpStm *s) {
    const ImpVar *memory = s->access.memory;
    const ImpExp *index = s->access.index;
    PrimType type = s->access.type, stored = own(w, memory) ? type : stored_type(type);
    const char *value = stored_value(w, s, stored);
    const char *first = formatted(w, "%m", memory, type, index);
    Name mask = w->lanes->mask;
    if (own(w, memory) && shape_of(w, index) == SHAPE_UNIFORM) {
        first = formatted(w, "%s[%e]", lanes_name(w, memory), index);
        line(w, "%s = %s;", first, masked(w, type, value, first));
    } else if (moves_whole_vector(w, s) && mask) {
        line(w, "%s(&%s, %s, %s);", lanes_helper(w, "store", stored), first, value, mask);
    } else if (map_get(&w->lanes->plan->results, s)) {
        line(w, "%s(&%s, %s, %s);", lanes_helper(w, "stream", stored), first, value,
             w->lanes->past_cache);
    } else if (moves_whole_vector(w, s)) {
        line(w, "%s = %s;", whole_vector(w, s, first), value);
    } else {
        write_scatter(w, s, hold(w, "values", stored, value));
    }
}

// Variables and control.

static void write_declare(Writer *w, const ImpStm *s) {
    if (s->var->is_memory) {
        const ImpStm *allocation = w->e->facts.vars[s->var->id].allocations.at[0];
        line(w, "%s %s[%s];", lanes_type(w, allocation->extent.type), lanes_name(w, s->var),
             array_length_text(w, allocation->extent.count));
    } else if (own(w, s->var)->shape == SHAPE_CONSECUTIVE) {
        line(w, "%t %v = %e;", s->var->type, s->var, s->value);
        declare_consecutive(w, s->var);
    } else {
        declare(w, s->var, s->value ? text_of(w, s->value) : "0");
    }
}

static void write_set(Writer *w, const ImpStm *s) {
    const LaneVar *var = own(w, s->var);
    const ImpBlock *region = w->lanes->region;
    Name name = lanes_name(w, s->var);
    const char *value = text_of(w, s->value);
    bool others_matter = region != var->region && region != var->dies_with;
    line(w, "%s = %s;", name, others_matter ? masked(w, s->var->type, value, name) : value);
}

static void write_masked(Writer *w, const ImpBlock *block, Name mask) {
    Lanes *outer = w->lanes, inner = {outer->plan, mask, block, outer->past_cache};
    w->lanes = &inner;
    write_block(w, block);
    w->lanes = outer;
}

static void write_if(Writer *w, const ImpStm *s) {
    Name masks[2] = {new_mask(w, text_of(w, s->branch.condition)), NULL};
    const ImpBlock *arms[2] = {&s->branch.then, &s->branch.otherwise};
    if (arms[1]->len) masks[1] = new_mask(w, formatted(w, "~%s", masks[0]));
    for (size_t i = 0; i < 2 && masks[i]; i++) {
        line_open(w, "if (ARR_ANY(%s))", masks[i]);
        write_masked(w, arms[i], masks[i]);
        line_close(w);
    }
}

static void write_while(Writer *w, const ImpStm *s) {
    Name mask = new_mask(w, text_of(w, s->loop.end));
    line_open(w, "while (ARR_ANY(%s))", mask);
    watch_while_trip(w);
    write_masked(w, &s->loop.body, mask);
    const char *condition = text_of(w, s->loop.end);
    line(w, "%s &= %s;", mask, condition);
    line_close(w);
}

static void write_for(Writer *w, const ImpStm *s) {
    PrimType type = s->var->type;
    bool shared = own(w, s->var)->shape == SHAPE_UNIFORM;
    watch_for_entry(w, s, NULL);
    Name end = hold(w, "end", type, text_of(w, s->loop.end));
    Name step = hold(w, "step", type, text_of(w, s->loop.step));
    Name counter = shared ? formatted(w, "%v", s->var) : lanes_name(w, s->var);
    if (shared)
        line(w, "%t %v = %e;", type, s->var, s->loop.start);
    else
        declare(w, s->var, text_of(w, s->loop.start));
    const char *below = formatted(w, "ARR_CONVERT(%s < %s, int16)", counter, end);
    Name mask = new_mask(w, below);
    line_open(w, "while (ARR_ANY(%s))", mask);
    write_masked(w, &s->loop.body, mask);
    if (shared)
        line(w, "%s += %s.s0;", counter, step);
    else
        line(w, "%s = %s(%s, %s);", counter, lanes_helper(w, "add", type), counter, step);
    line(w, "%s &= %s;", mask, below);
    line_close(w);
}

static bool is_uniform(const Writer *w, const ImpStm *s) {
    switch (s->kind) {
    case IMP_DECLARE:
    case IMP_SET:
    case IMP_READ: return own(w, s->var)->shape == SHAPE_UNIFORM;
    case IMP_WRITE: return false;
    case IMP_ASSERT:
        EACH (i, s->check.args)
            if (shape_of(w, s->check.args.at[i]) != SHAPE_UNIFORM) return false;
        return shape_of(w, s->check.holds) == SHAPE_UNIFORM;
    default: return !lanes_take_turns(s) && !lanes_diverge(w->lanes->plan, s);
    }
}

bool write_stm_in_lanes(Writer *w, const ImpStm *s) {
    if (is_uniform(w, s)) return false;
    switch (lanes_take_turns(s) ? IMP_ATOMIC : s->kind) {
    case IMP_DECLARE: write_declare(w, s); break;
    case IMP_SET: write_set(w, s); break;
    case IMP_READ: write_read(w, s); break;
    case IMP_WRITE: write_write(w, s); break;
    case IMP_IF: write_if(w, s); break;
    case IMP_FOR: write_for(w, s); break;
    case IMP_WHILE: write_while(w, s); break;
    case IMP_ASSERT: write_assert(w, s); break;
    default:
        if (w->lanes->mask && lanes_appending_step(w->lanes->plan, s))
            write_appends(w, s, LAST(s->loop.body));
        else
            write_by_turns(w, s, w->lanes->mask);
        break;
    }
    return true;
}

void write_lanes(Writer *w, const LanePlan *plan) {
    const ImpStm *s = plan->loop;
    if (!w->lane_helpers) {
        w->lane_helpers = NEW(w->e->arena, Helpers);
        helpers_start(w->lane_helpers, w->e->c, w->dialect->lanes);
    }
    Lanes lanes = {.plan = plan};
    if (plan->result_bytes) {
        lanes.past_cache = namer_fresh(&w->locals, "past_cache");
        line(w, "bool %s = ARR_OVERFLOWS_CACHE((u64)(%a - %v) * %n);", lanes.past_cache,
             s->loop.end, s->var, plan->result_bytes);
    }
    line(w, "for (; ");
    if (!imp_is_int(s->loop.step, 1)) put(w, "%a == 1 && ", s->loop.step);
    put(w, "%a - %v >= %n; %v += %n) {", s->loop.end, s->var, (size_t)IMP_LANES, s->var,
        (size_t)IMP_LANES);
    w->depth++;
    w->lanes = &lanes;
    declare_consecutive(w, s->var);
    write_block(w, &s->loop.body);
    w->lanes = NULL;
    line_close(w);
    if (lanes.past_cache) line(w, "if (%s) ARR_END_STREAMING();", lanes.past_cache);
}
