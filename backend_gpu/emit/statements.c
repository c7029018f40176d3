// statements.c: the statements that read alike in host code and in kernels, where memory is a plain
// pointer. The rest go to host.c and kernel.c.
#include "backend_gpu/emit/lanes.h"
#include "backend_gpu/imp/builder.h"

enum { VECTOR_BYTES = 16 };

static Name storage_name(Writer *w, const ImpStm *allocation) {
    const ImpVar *var = allocation->var;
    if (facts_is_array(&w->e->facts, var)) return namer_name(&w->locals, var, var->name);
    return namer_name(&w->locals, allocation, "storage");
}

// C has no empty arrays.
const char *array_length_text(Writer *w, const ImpExp *count) {
    int64_t n;
    if (imp_as_int(count, &n)) return arena_format(w->e->arena, "%lld", n > 0 ? (long long)n : 1);
    const char *text = static_extent_text(w, count);
    if (imp_interval(w->e->facts.intervals, count).least > 0) return text;
    return arena_format(w->e->arena, "ARR_MAX(%s, 1)", text);
}

// An array that lanes may go through starts at a cache line.
static const char *array_alignment(const Writer *w, const ImpStm *allocation, bool is_mixed) {
    enum { MOST_IN_REGISTERS = 4 * IMP_LANES };
    int64_t count = 0;
    if (w->dialect->lanes && imp_as_int(allocation->extent.count, &count) &&
        count > MOST_IN_REGISTERS)
        return " __attribute__((aligned(64)))";
    return is_mixed ? " __attribute__((aligned(16)))" : "";
}

static void declare_pointer(Writer *w, const ImpStm *s) {
    ImpBlock allocations = w->e->facts.vars[s->var->id].allocations;
    bool is_mixed = facts_of_class(&w->e->facts, s->var)->mixed;
    EACH (i, allocations) {
        const ImpStm *allocation = allocations.at[i];
        line(w, "%T %s[%s]%s;", allocation->extent.type, storage_name(w, allocation),
             array_length_text(w, allocation->extent.count),
             array_alignment(w, allocation, is_mixed));
    }
    if (s->value)
        line(w, "%p%v = %v;", s->var, s->var, s->value->var);
    else if (!facts_is_array(&w->e->facts, s->var))
        line(w, "%p%v = 0;", s->var, s->var);
}

static void write_declare(Writer *w, const ImpStm *s) {
    if (s->var->is_memory)
        declare_pointer(w, s);
    else if (s->value)
        line(w, "%t %v = %=;", s->var->type, s->var, s->value);
    else
        line(w, "%t %v = 0;", s->var->type, s->var);
}

static void write_vector_part(Writer *w, const ImpStm *s, size_t first, size_t count) {
    ImpBuilder b = imp_builder_start(w->e->program, NULL);
    const ImpVar *to = s->vector.to, *from = s->vector.from;
    const ImpExp *to_index = imp_add(&b, s->vector.to_index, imp_i64(&b, (int64_t)first));
    const ImpExp *from_index = imp_add(&b, s->vector.from_index, imp_i64(&b, (int64_t)first));
    PrimType type = s->vector.type;
    bool loads = to->space == SPACE_PRIVATE;
    const char *const *vector_types = w->dialect->vector_types;
    line_directive(w);
    if (count == 1)
        line(w, "%m = %m;", to, type, to_index, from, type, from_index);
    else if (!vector_types)
        line(w, "%s<%n>(&%m, &%m);", helper_untyped(&w->helpers, loads ? "load" : "store"), count,
             to, type, to_index, from, type, from_index);
    else if (loads)
        line(w, "vstore%n(*(const %s%s%n *)&%m, 0, &%m);", count, w->dialect->spaces[from->space],
             vector_types[type], count, from, type, from_index, to, type, to_index);
    else
        line(w, "*(%s%s%n *)&%m = vload%n(0, &%m);", w->dialect->spaces[to->space],
             vector_types[type], count, to, type, to_index, count, from, type, from_index);
}

static void write_vector(Writer *w, const ImpStm *s) {
    size_t count = VECTOR_BYTES / prim_type_bytes(s->vector.type);
    if (count > s->vector.count) count = s->vector.count;
    for (size_t first = 0; first < s->vector.count; first += count)
        write_vector_part(w, s, first, count);
}

static void write_if(Writer *w, const ImpStm *s) {
    line_open(w, "if (%e)", s->branch.condition);
    write_block(w, &s->branch.then);
    const ImpBlock *otherwise = &s->branch.otherwise;
    while (otherwise->len) {
        const ImpStm *next = otherwise->at[0];
        bool chains = otherwise->len == 1 && next->kind == IMP_IF && !w->lanes;
        w->depth--;
        line_open(w, chains ? "} else if (%e)" : "} else", chains ? next->branch.condition : NULL);
        write_block(w, chains ? &next->branch.then : otherwise);
        if (!chains) break;
        otherwise = &next->branch.otherwise;
    }
    line_close(w);
}

static bool may_change(const Writer *w, const ImpExp *e) {
    if (e->kind == IMP_VAR) return w->e->facts.vars[e->var->id].assigned;
    for (size_t i = 0; e->kind == IMP_PRIM && i < prim_info(e->prim.op)->arity; i++)
        if (may_change(w, e->prim.args[i])) return true;
    return false;
}

// A loop's bound or step is evaluated once.
static const ImpExp *held_fixed(Writer *w, const ImpExp *e, const char *name) {
    if (!may_change(w, e)) return e;
    ImpExp *copy = writer_local(w, name, e->type);
    line(w, "%t %e = %e;", e->type, copy, e);
    return copy;
}

static const LanePlan *plan_lanes(Writer *w, const ImpStm *s) {
    if (!s->loop.independent || !w->dialect->lanes || w->lanes) return NULL;
    if (may_change(w, s->loop.end) || may_change(w, s->loop.step)) return NULL;
    return lanes_plan(w->e->arena, &w->e->facts, s);
}

static void write_for(Writer *w, const ImpStm *s) {
    const ImpExp *end = held_fixed(w, s->loop.end, "end"),
                 *step = held_fixed(w, s->loop.step, "step");
    ImpExp counter = {IMP_VAR, s->var->type, .var = s->var};
    ImpExp below = {IMP_PRIM, PRIM_BOOL, .prim = {OP_LT, {&counter, (ImpExp *)end}}};
    watch_for_entry(w, s, end);
    const LanePlan *lanes = plan_lanes(w, s);
    const char *start = formatted(w, "%t %v = %e;", s->var->type, s->var, s->loop.start);
    if (lanes) {
        line(w, "%s\n#if ARR_IN_LANES", start);
        write_lanes(w, lanes);
        line(w, "#pragma clang loop vectorize(disable) unroll(disable)\n#endif");
    } else if (s->loop.unroll && w->dialect->unroll) {
        line(w, w->dialect->unroll);
    } else if (s->loop.rolled && w->dialect->unroll) {
        line(w, "%s 1", w->dialect->unroll);
    }
    line_open(w, imp_is_int(step, 1) ? "for (%s %e; %v++)" : "for (%s %e; %v += %e)",
              lanes ? ";" : start, &below, s->var, step);
    write_block(w, &s->loop.body);
    line_close(w);
}

// False for a statement that host code and kernels write differently.
static bool write_common_stm(Writer *w, const ImpStm *s) {
    bool binds = s->kind == IMP_DECLARE || s->kind == IMP_SET || s->kind == IMP_ALLOCATE ||
                 s->kind == IMP_FREE;
    if (binds && writer_counts(w, s->var)) return false;
    switch (s->kind) {
    case IMP_DECLARE: write_declare(w, s); return true;
    case IMP_SET: line(w, "%v = %=;", s->var, s->value); return true;
    case IMP_READ:
    case IMP_WRITE:
        if (!writer_addresses(w, s->access.memory)) return false;
        if (s->access.memory->space != SPACE_PRIVATE) line_directive(w);
        if (s->kind == IMP_READ)
            line(w, "%t %v = %m;", s->access.type, s->var, s->access.memory, s->access.type,
                 s->access.index);
        else
            line(w, "%m = %=;", s->access.memory, s->access.type, s->access.index, s->access.value);
        return true;
    case IMP_VECTOR:
        if (w->dialect->is_device) write_vector(w, s);
        return w->dialect->is_device;
    case IMP_ALLOCATE:
        if (!facts_is_array(&w->e->facts, s->var))
            line(w, "%v = (%p)%s;", s->var, s->var, storage_name(w, s));
        return true;
    case IMP_FREE: return true;
    case IMP_IF: write_if(w, s); return true;
    case IMP_FOR: write_for(w, s); return true;
    case IMP_WHILE:
        line_open(w, "while (%e)", s->loop.end);
        watch_while_trip(w);
        write_block(w, &s->loop.body);
        line_close(w);
        return true;
    default: return false;
    }
}

void write_block(Writer *w, const ImpBlock *block) {
    EACH (i, *block) {
        const ImpStm *s = block->at[i];
        if (source_is_users(&w->e->c->sources, s->span)) w->span = s->span;
        if ((w->lanes && write_stm_in_lanes(w, s)) || write_common_stm(w, s)) continue;
        if (w->dialect->is_device)
            write_kernel_stm(w, s);
        else
            write_host_stm(w, s);
    }
}

static void put_variable_type(Writer *w, const ImpVar *var) {
    if (writer_counts(w, var))
        put(w, "ArrBlock *");
    else if (var->is_memory)
        put(w, "%p", var);
    else
        put(w, "%t ", var->type);
}

void put_parameters(Writer *w, const ImpFunction *f, size_t first) {
    EACH (i, f->results) {
        put_separator(w, first++);
        put_variable_type(w, f->results.at[i]);
        put(w, "*arr_out%n", i);
    }
    EACH (i, f->params) {
        put_separator(w, first++);
        put_variable_type(w, f->params.at[i]);
        put(w, writer_counts(w, f->params.at[i]) ? "%b" : "%v", f->params.at[i]);
    }
    put(w, first ? ")" : "void)");
}

void put_call_arguments(Writer *w, const ImpStm *s, size_t first) {
    EACH (i, s->call.results) {
        put_separator(w, first++);
        put(w, writer_counts(w, s->call.results.at[i]) ? "&%b" : "&%v", s->call.results.at[i]);
    }
    EACH (i, s->call.args) {
        const ImpExp *arg = s->call.args.at[i];
        put_separator(w, first++);
        if (arg->kind == IMP_VAR && writer_counts(w, arg->var))
            put(w, "%b", arg->var);
        else
            put(w, "%e", arg);
    }
    put(w, ")");
}

void declare_results(Writer *w, const ImpFunction *f) {
    EACH (i, f->results) {
        if (!writer_counts(w, f->results.at[i]))
            write_declare(w, &(ImpStm){.var = f->results.at[i]});
    }
}

void return_results(Writer *w, const ImpFunction *f) {
    EACH (i, f->results) {
        const ImpVar *result = f->results.at[i];
        line(w, writer_counts(w, result) ? "arr_assign(ctx, arr_out%n, %b);" : "*arr_out%n = %v;",
             i, result);
    }
}
