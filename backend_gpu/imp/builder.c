// builder.c: appends statements, and adds variables, sizes and kernels to a program.
#include "backend_gpu/imp/builder.h"

#include "compiler/base/diag.h"

ImpProgram *imp_program_new(Compilation *c) {
    ImpProgram *p = NEW(c->arena, ImpProgram);
    p->c = c;
    return p;
}

ImpBuilder imp_builder_start(ImpProgram *p, ImpBlock *block) {
    return (ImpBuilder){.program = p, .arena = p->c->arena, .block = block};
}

void gen_enter(ImpBuilder *b, ImpBlock *block) {
    PUSH(b->arena, &b->outer, b->block);
    b->block = block;
}

void gen_leave(ImpBuilder *b) { b->block = b->outer.at[--b->outer.len]; }

static ImpExps copy_exps(ImpBuilder *b, ImpExps exps) {
    return (ImpExps){arena_copy(b->arena, exps.at, exps.len, sizeof *exps.at), exps.len, exps.len};
}

ImpVar *imp_scalar_var(ImpBuilder *b, const char *name, PrimType type) {
    ImpVar *var = NEW(b->arena, ImpVar);
    var->id = b->program->var_count++;
    var->name = name ? intern(b->program->c, name) : NULL;
    var->type = type;
    return var;
}

ImpVar *imp_memory_var(ImpBuilder *b, const char *name, Space space) {
    ImpVar *var = imp_scalar_var(b, name, PRIM_U8);
    var->is_memory = true;
    var->space = space;
    return var;
}

ImpVar *imp_global(ImpBuilder *b, ImpVar *var) {
    PUSH(b->arena, &b->program->globals, var);
    return var;
}

ImpVar *imp_data(ImpBuilder *b, const char *name, PrimType type, size_t count, const void *bytes) {
    ImpVar *var = imp_memory_var(b, name, SPACE_HOST);
    const void *kept = arena_copy(b->arena, bytes, count, prim_type_bytes(type));
    PUSH(b->arena, &b->program->data, (ImpData){var, type, count, kept});
    return var;
}

ImpSize *imp_size(ImpBuilder *b, const char *name, SizeClass size_class, int64_t gpu_default,
                  int64_t cpu_default) {
    ImpProgram *p = b->program;
    Name interned = intern(p->c, name);
    ImpSize *size = map_get(&p->size_by_name, interned);
    if (size) return size;
    size = NEW(b->arena, ImpSize);
    *size = (ImpSize){.name = interned,
                      .size_class = size_class,
                      .gpu_default = gpu_default,
                      .cpu_default = cpu_default,
                      .span = b->span};
    map_put(b->arena, &p->size_by_name, interned, size);
    PUSH(b->arena, &p->sizes, size);
    return size;
}

ImpStm *gen_stm(ImpBuilder *b, ImpStmKind kind, ImpVar *var) {
    ImpStm *s = NEW(b->arena, ImpStm);
    s->kind = kind;
    s->span = b->span;
    s->var = var;
    PUSH(b->arena, b->block, s);
    ImpKernel *k = b->kernel;
    if (k && b->span.file && (!k->sources.len || LAST(k->sources).begin != b->span.begin))
        PUSH(b->arena, &k->sources, b->span);
    return s;
}

static ImpStm *gen_defining(ImpBuilder *b, ImpStmKind kind, const char *name, PrimType type) {
    return gen_stm(b, kind, imp_scalar_var(b, name, type));
}

ImpExp *gen_var(ImpBuilder *b, const char *name, ImpExp *initial) {
    ImpStm *s = gen_defining(b, IMP_DECLARE, name, initial->type);
    s->value = initial;
    return imp_use(b, s->var);
}

ImpExp *gen_let(ImpBuilder *b, const char *name, ImpExp *value) {
    if (value->kind == IMP_CONSTANT) return value;
    ImpExp *use = gen_var(b, name, value);
    use->var->constant = imp_size_function(b, value);
    return use;
}

void gen_set(ImpBuilder *b, ImpExp *var, ImpExp *value) {
    if (var->kind != IMP_VAR) compilation_fault(b->program->c, "only a variable can be set");
    if (!imp_same(var, value)) gen_stm(b, IMP_SET, var->var)->value = value;
}

ImpVar *gen_memory(ImpBuilder *b, const char *name, Space space) {
    return gen_stm(b, IMP_DECLARE, imp_memory_var(b, name, space))->var;
}

void gen_share(ImpBuilder *b, ImpVar *to, ImpVar *from) {
    if (to != from) gen_stm(b, IMP_SET, to)->value = imp_use(b, from);
}

static void gen_extent(ImpBuilder *b, ImpStmKind kind, ImpVar *memory, PrimType type,
                       ImpExp *count) {
    ImpStm *s = gen_stm(b, kind, memory);
    s->extent.type = type;
    s->extent.count = count;
}

void gen_allocate(ImpBuilder *b, ImpVar *memory, PrimType type, ImpExp *count) {
    gen_extent(b, IMP_ALLOCATE, memory, type, count);
}

void gen_zero(ImpBuilder *b, ImpVar *memory, PrimType type, ImpExp *count) {
    gen_extent(b, IMP_ZERO, memory, type, count);
}

static ImpVar *gen_shared_block(ImpBuilder *b, const char *name, PrimType type, ImpExp *count) {
    if (!b->kernel) compilation_fault(b->program->c, "shared memory outside a kernel");
    ImpVar *memory = imp_memory_var(b, name, SPACE_SHARED);
    ImpBlock *body = &b->kernel->body;
    gen_enter(b, body);
    gen_extent(b, IMP_SHARED_ALLOC, memory, type, count);
    gen_leave(b);
    ImpStm *added = LAST(*body);
    size_t at = body->len - 1;
    for (; at > 0 && body->at[at - 1]->kind != IMP_SHARED_ALLOC; at--)
        body->at[at] = body->at[at - 1];
    body->at[at] = added;
    return memory;
}

ImpVar *gen_block(ImpBuilder *b, const char *name, Space space, PrimType type, ImpExp *count) {
    if (space == SPACE_SHARED) return gen_shared_block(b, name, type, count);
    ImpVar *memory = gen_memory(b, name, space);
    gen_allocate(b, memory, type, count);
    return memory;
}

void gen_free(ImpBuilder *b, ImpVar *memory) { gen_stm(b, IMP_FREE, memory); }

ImpExp *gen_read(ImpBuilder *b, const char *name, PrimType type, ImpVar *memory, ImpExp *index) {
    ImpStm *s = gen_defining(b, IMP_READ, name, type);
    s->access.memory = memory;
    s->access.type = type;
    s->access.index = index;
    return imp_use(b, s->var);
}

void gen_write(ImpBuilder *b, ImpVar *memory, ImpExp *index, ImpExp *value) {
    ImpStm *s = gen_stm(b, IMP_WRITE, NULL);
    s->access.memory = memory;
    s->access.type = value->type;
    s->access.index = index;
    s->access.value = value;
}

void gen_vector(ImpBuilder *b, PrimType type, size_t count, ImpVar *to, ImpExp *to_index,
                ImpVar *from, ImpExp *from_index) {
    ImpStm *s = gen_stm(b, IMP_VECTOR, NULL);
    s->vector.type = type;
    s->vector.count = count;
    s->vector.to = to;
    s->vector.to_index = to_index;
    s->vector.from = from;
    s->vector.from_index = from_index;
}

void gen_copy(ImpBuilder *b, PrimType type, ImpExps shape, ImpRegion to, ImpRegion from) {
    ImpStm *s = gen_stm(b, IMP_COPY, NULL);
    s->copy.type = type;
    s->copy.shape = copy_exps(b, shape);
    s->copy.to = (ImpRegion){to.memory, to.offset, copy_exps(b, to.strides)};
    s->copy.from = (ImpRegion){from.memory, from.offset, copy_exps(b, from.strides)};
}

void gen_call(ImpBuilder *b, ImpFunction *callee, ImpExps args, ImpVars results) {
    ImpStm *s = gen_stm(b, IMP_CALL, NULL);
    s->call.callee = callee;
    s->call.args = copy_exps(b, args);
    PUSH_ALL(b->arena, &s->call.results, results);
}

void gen_assert(ImpBuilder *b, ImpExp *holds, const char *message, ImpExps args,
                const char *location) {
    if (imp_is_int(holds, 1)) return;
    ImpStm *s = gen_stm(b, IMP_ASSERT, NULL);
    s->check.holds = holds;
    s->check.message = message;
    s->check.args = copy_exps(b, args);
    s->check.location = location ? location : "";
}

void gen_trace(ImpBuilder *b, const char *text, ImpExp *value) {
    ImpStm *s = gen_stm(b, IMP_TRACE, NULL);
    s->trace.text = text;
    s->trace.value = value;
}

void gen_open_if(ImpBuilder *b, ImpExp *condition) {
    ImpStm *s = gen_stm(b, IMP_IF, NULL);
    s->branch.condition = condition;
    gen_enter(b, &s->branch.then);
}

void gen_open_else(ImpBuilder *b) {
    if (b->block->len == 0 || LAST(*b->block)->kind != IMP_IF)
        compilation_fault(b->program->c, "an else follows no if");
    gen_enter(b, &LAST(*b->block)->branch.otherwise);
}

// A loop's bound, with a constant converted to the loop's type.
static ImpExp *loop_bound(ImpBuilder *b, ImpExp *bound, int64_t absent, PrimType type) {
    int64_t n = absent;
    return !bound || imp_as_int(bound, &n) ? imp_int(b, type, n) : bound;
}

ImpExp *gen_open_for(ImpBuilder *b, const char *name, ImpExp *start, ImpExp *end, ImpExp *step,
                     bool unroll) {
    ImpStm *s = gen_defining(b, IMP_FOR, name, end->type);
    s->loop.start = loop_bound(b, start, 0, end->type);
    s->loop.end = end;
    s->loop.step = loop_bound(b, step, 1, end->type);
    s->loop.unroll = unroll;
    gen_enter(b, &s->loop.body);
    return imp_use(b, s->var);
}

ImpExp *gen_open_independent(ImpBuilder *b, const char *name, ImpExp *start, ImpExp *end,
                             ImpExp *step) {
    ImpBlock *around = b->block;
    ImpExp *counter = gen_open_for(b, name, start, end, step, false);
    LAST(*around)->loop.independent = true;
    return counter;
}

ImpExp *gen_open_rolled(ImpBuilder *b, const char *name, ImpExp *start, ImpExp *end, ImpExp *step) {
    ImpBlock *around = b->block;
    ImpExp *counter = gen_open_for(b, name, start, end, step, false);
    LAST(*around)->loop.rolled = true;
    return counter;
}

void gen_open_exclusive(ImpBuilder *b) {
    ImpBlock *around = b->block;
    gen_open_for(b, "once", NULL, imp_i32(b, 1), NULL, false);
    LAST(*around)->loop.exclusive = true;
}

void gen_open_while(ImpBuilder *b, ImpExp *condition) {
    ImpStm *s = gen_stm(b, IMP_WHILE, NULL);
    s->loop.end = condition;
    gen_enter(b, &s->loop.body);
}

void gen_open_attempt(ImpBuilder *b) { gen_enter(b, &gen_stm(b, IMP_ATTEMPT, NULL)->loop.body); }

ImpExp *gen_get_size(ImpBuilder *b, const char *name, const ImpSize *size) {
    ImpStm *s = gen_defining(b, IMP_GET_SIZE, name, PRIM_I64);
    s->size.size = size;
    s->var->constant = NEW(b->arena, ImpExp);
    *s->var->constant = (ImpExp){.kind = IMP_SIZE, .type = PRIM_I64, .size = size};
    return imp_use(b, s->var);
}

ImpExp *gen_cmp_size_le(ImpBuilder *b, const char *name, const ImpSize *size, ImpExp *operand) {
    ImpStm *s = gen_defining(b, IMP_CMP_SIZE_LE, name, PRIM_BOOL);
    s->size.size = size;
    s->size.operand = operand;
    return imp_use(b, s->var);
}

ImpExp *gen_get_size_max(ImpBuilder *b, const char *name, SizeClass size_class) {
    ImpStm *s = gen_defining(b, IMP_GET_SIZE_MAX, name, PRIM_I64);
    s->size_class = size_class;
    s->var->constant = NEW(b->arena, ImpExp);
    *s->var->constant = (ImpExp){.kind = IMP_SIZE_MAX, .type = PRIM_I64, .size_class = size_class};
    return imp_use(b, s->var);
}

Name imp_kernel_name(ImpBuilder *b, const char *name) {
    ImpProgram *p = b->program;
    Name candidate = intern(p->c, name);
    // A taken name keeps the last number that was found taken, so that the search resumes there.
    size_t *last_taken = map_get(&p->kernel_names, candidate);
    while (last_taken) {
        candidate = intern(p->c, arena_format(b->arena, "%s_%zu", name, *last_taken + 1));
        if (!map_get(&p->kernel_names, candidate)) break;
        ++*last_taken;
    }
    return candidate;
}

ImpKernel *gen_open_kernel(ImpBuilder *b, const char *name, ImpExps grid, ImpExps block) {
    ImpKernel *kernel = NEW(b->arena, ImpKernel);
    kernel->name = imp_kernel_name(b, name);
    map_put(b->arena, &b->program->kernel_names, kernel->name,
            arena_copy(b->arena, &(size_t){1}, 1, sizeof(size_t)));
    kernel->label = kernel->family = kernel->name;
    kernel->origin = b->span.file ? diag_location(b->program->c, b->span) : "";
    kernel->grid = copy_exps(b, grid);
    EACH (i, block) {
        bool is_constant = imp_size_function(b, block.at[i]) != NULL;
        PUSH(b->arena, &kernel->block, (BlockDim){block.at[i], is_constant});
    }
    PUSH(b->arena, &b->suspended, (OpenKernel){b->kernel, b->host});
    b->kernel = kernel;
    b->host = b->block;
    gen_enter(b, &kernel->body);
    return kernel;
}

void gen_launch(ImpBuilder *b) {
    gen_leave(b);
    gen_stm(b, IMP_CALL_KERNEL, NULL)->kernel = b->kernel;
    OpenKernel resumed = b->suspended.at[--b->suspended.len];
    b->kernel = resumed.kernel;
    b->host = resumed.host;
}

ImpExp *gen_query(ImpBuilder *b, const char *name, Query what, size_t dimension) {
    ImpStm *s = gen_defining(b, IMP_QUERY, name, PRIM_I32);
    s->query.what = what;
    s->query.dimension = dimension;
    return imp_use(b, s->var);
}

void gen_barrier(ImpBuilder *b, Fence fence) { gen_stm(b, IMP_BARRIER, NULL)->fence = fence; }
void gen_fence(ImpBuilder *b, Fence fence) { gen_stm(b, IMP_MEM_FENCE, NULL)->fence = fence; }
void gen_pause(ImpBuilder *b) { gen_stm(b, IMP_PAUSE, NULL); }

ImpExp *gen_shuffle(ImpBuilder *b, Shuffle mode, ImpExp *value, ImpExp *lane, ImpExp *width) {
    ImpStm *s = gen_defining(b, IMP_SHUFFLE, NULL, value->type);
    s->shuffle.mode = mode;
    s->shuffle.value = value;
    s->shuffle.lane = lane;
    s->shuffle.width = width;
    return imp_use(b, s->var);
}

ImpExp *gen_vote(ImpBuilder *b, Vote mode, ImpExp *value) {
    ImpStm *s = gen_defining(b, IMP_VOTE, NULL, imp_vote_result(mode));
    s->vote.mode = mode;
    s->vote.value = value;
    return imp_use(b, s->var);
}

static ImpExp *gen_atomic_at(ImpBuilder *b, AtomicOp op, PrimType type, ImpVar *memory,
                             ImpExp *index, ImpExp *value) {
    ImpStm *s = gen_stm(b, IMP_ATOMIC, op == ATOMIC_WRITE ? NULL : imp_scalar_var(b, NULL, type));
    s->atomic.op = op;
    s->atomic.type = type;
    s->atomic.memory = memory;
    s->atomic.index = index;
    s->atomic.value = value;
    return s->var ? imp_use(b, s->var) : NULL;
}

ImpExp *gen_atomic(ImpBuilder *b, AtomicOp op, ImpVar *memory, ImpExp *index, ImpExp *value) {
    return gen_atomic_at(b, op, value->type, memory, index, value);
}

ImpExp *gen_atomic_read(ImpBuilder *b, PrimType type, ImpVar *memory, ImpExp *index) {
    return gen_atomic_at(b, ATOMIC_READ, type, memory, index, NULL);
}

ImpExp *gen_cmpxchg(ImpBuilder *b, ImpVar *memory, ImpExp *index, ImpExp *expected, ImpExp *value) {
    ImpExp *old = gen_atomic(b, ATOMIC_CMPXCHG, memory, index, value);
    LAST(*b->block)->atomic.expected = expected;
    return old;
}
