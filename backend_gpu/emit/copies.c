// copies.c: rewrites strided copies as loops, kernels and contiguous transfers. Between host and
// device, a region that is not contiguous is first gathered where it lives.
#include "backend_gpu/emit/facts.h"
#include "backend_gpu/imp/builder.h"

enum { COPY_BLOCK_SIZE = 256 };

typedef struct {
    ImpVisitor visitor;
    ImpProgram *program;
    bool has_device;
    bool in_kernel;
} Expansion;

typedef struct {
    ImpBuilder *b;
    PrimType type;
    ImpExps shape;
    ImpExp *count;
} Copy;

static ImpExps widened(ImpBuilder *b, ImpExps exps) {
    ImpExps wide = {NEW_ARRAY(b->arena, ImpExp *, exps.len), exps.len, exps.len};
    EACH (i, exps) wide.at[i] = imp_convert(b, PRIM_I64, exps.at[i]);
    return wide;
}

static ImpRegion widened_region(ImpBuilder *b, ImpRegion r) {
    return (ImpRegion){r.memory, imp_convert(b, PRIM_I64, r.offset), widened(b, r.strides)};
}

static ImpRegion dense_region(const Copy *c, ImpVar *memory) {
    ImpBuilder *b = c->b;
    ImpRegion r = {memory, imp_i64(b, 0), widened(b, c->shape)};
    ImpExp *stride = imp_i64(b, 1);
    EACH_REVERSE (i, c->shape) {
        r.strides.at[i] = stride;
        stride = imp_mul(b, stride, c->shape.at[i]);
    }
    return r;
}

static ImpExp *is_dense(const Copy *c, ImpRegion r) {
    ImpExps wanted = dense_region(c, NULL).strides;
    ImpExp *dense = imp_bool(c->b, true);
    EACH (i, wanted) {
        if (!imp_is_int(c->shape.at[i], 1))
            dense = imp_and(c->b, dense, imp_eq(c->b, r.strides.at[i], wanted.at[i]));
    }
    return dense;
}

static ImpRegion advanced(ImpBuilder *b, ImpRegion r, size_t axis, ImpExp *index) {
    r.offset = imp_add(b, r.offset, imp_mul(b, index, r.strides.at[axis]));
    return r;
}

static void gen_loops(const Copy *c, ImpRegion to, ImpRegion from, size_t axis) {
    ImpBuilder *b = c->b;
    if (axis == c->shape.len) {
        gen_write(b, to.memory, to.offset,
                  gen_read(b, "element", c->type, from.memory, from.offset));
        return;
    }
    GEN_FOR (b, i, c->shape.at[axis]) {
        gen_loops(c, advanced(b, to, axis, i), advanced(b, from, axis, i), axis + 1);
    }
}

static void gen_transfer(const Copy *c, ImpRegion to, ImpRegion from) {
    ImpExp *one = imp_i64(c->b, 1);
    gen_copy(c->b, c->type, EXPS(c->count), (ImpRegion){to.memory, to.offset, EXPS(one)},
             (ImpRegion){from.memory, from.offset, EXPS(one)});
}

static void gen_copy_kernel(const Copy *c, ImpRegion to, ImpRegion from) {
    ImpBuilder *b = c->b;
    const ImpSize *size =
        imp_size(b, "copy.block_size", SIZE_BLOCK, COPY_BLOCK_SIZE, COPY_BLOCK_SIZE);
    ImpExp *block_size = gen_get_size(b, "block_size", size);
    ImpKernel *kernel =
        gen_open_kernel(b, "copy", EXPS(imp_div_up(b, c->count, block_size)), EXPS(block_size));
    ImpExp *block = imp_convert(b, PRIM_I64, gen_query(b, "block", QUERY_BLOCK_ID, 0));
    ImpExp *thread = imp_convert(b, PRIM_I64, gen_query(b, "thread", QUERY_LOCAL_ID, 0));
    ImpExp *rest = gen_let(b, "flat", imp_add(b, imp_mul(b, block, block_size), thread));
    GEN_IF (b, imp_lt(b, rest, c->count)) {
        EACH_REVERSE (axis, c->shape) {
            ImpExp *index = axis ? gen_let(b, "i", imp_rem(b, rest, c->shape.at[axis])) : rest;
            if (axis) rest = gen_let(b, "rest", imp_quot(b, rest, c->shape.at[axis]));
            to = advanced(b, to, axis, index);
            from = advanced(b, from, axis, index);
        }
        gen_loops(c, to, from, c->shape.len);
    }
    gen_launch(b);
    kernel->uses = imp_free_variables(b->arena, kernel);
}

static bool on_device(const Expansion *x, ImpRegion r) {
    return x->has_device && r.memory->space == SPACE_GLOBAL;
}

static void gen_within_one_side(const Expansion *x, const Copy *c, ImpRegion to, ImpRegion from) {
    if (on_device(x, to))
        gen_copy_kernel(c, to, from);
    else
        gen_loops(c, to, from, 0);
}

// The region itself if it is evidently contiguous, else a new block on its side of the bus.
static ImpRegion gen_staging(const Expansion *x, const Copy *c, ImpRegion r) {
    if (imp_is_int(is_dense(c, r), 1)) return r;
    Space space = on_device(x, r) ? SPACE_GLOBAL : SPACE_HOST;
    return dense_region(c, gen_block(c->b, "staging", space, c->type, c->count));
}

static void gen_strided(const Expansion *x, const Copy *c, ImpRegion to, ImpRegion from) {
    if (on_device(x, to) == on_device(x, from)) {
        gen_within_one_side(x, c, to, from);
        return;
    }
    ImpRegion sent = gen_staging(x, c, from), received = gen_staging(x, c, to);
    if (sent.memory != from.memory) gen_within_one_side(x, c, sent, from);
    gen_transfer(c, received, sent);
    if (received.memory != to.memory) gen_within_one_side(x, c, to, received);
    if (sent.memory != from.memory) gen_free(c->b, sent.memory);
    if (received.memory != to.memory) gen_free(c->b, received.memory);
}

static void expand_copy(const Expansion *x, ImpBuilder *b, const ImpStm *s) {
    Copy c = {b, s->copy.type, widened(b, s->copy.shape), imp_i64(b, 1)};
    ImpRegion to = widened_region(b, s->copy.to), from = widened_region(b, s->copy.from);
    if (x->in_kernel) {
        gen_loops(&c, to, from, 0);
        return;
    }
    EACH (i, c.shape) c.count = imp_mul(b, c.count, c.shape.at[i]);
    ImpExp *dense = imp_and(b, is_dense(&c, to), is_dense(&c, from));
    if (imp_is_int(dense, 1)) {
        gen_transfer(&c, to, from);
    } else if (imp_is_int(dense, 0)) {
        gen_strided(x, &c, to, from);
    } else {
        GEN_IF (b, dense) gen_transfer(&c, to, from);
        GEN_ELSE (b) gen_strided(x, &c, to, from);
    }
}

static void expand_block(ImpVisitor *v, ImpBlock *block) {
    Expansion *x = (Expansion *)v;
    bool in_kernel = x->in_kernel, has_copy = false;
    EACH (i, *block) {
        x->in_kernel = in_kernel || block->at[i]->kind == IMP_CALL_KERNEL;
        has_copy |= block->at[i]->kind == IMP_COPY;
        imp_visit_stm(v, block->at[i]);
    }
    x->in_kernel = in_kernel;
    if (!has_copy) return;
    ImpBlock before = *block;
    *block = (ImpBlock){0};
    ImpBuilder b = imp_builder_start(x->program, block);
    EACH (i, before) {
        b.span = before.at[i]->span;
        if (before.at[i]->kind == IMP_COPY)
            expand_copy(x, &b, before.at[i]);
        else
            PUSH(b.arena, block, before.at[i]);
    }
}

void expand_copies(const Facts *f, Target target) {
    ImpProgram *p = f->program;
    Expansion x = {{.block = expand_block}, .program = p, .has_device = target.has_device};
    expand_block(&x.visitor, &p->init);
    EACH (i, p->functions) {
        x.in_kernel = facts_of_function(f, p->functions.at[i])->on_device;
        expand_block(&x.visitor, &p->functions.at[i]->body);
    }
}
