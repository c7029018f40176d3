// atomics.c: an atomic is a helper where the dialect has one for the operation and the type, and
// otherwise a loop around compare-and-swap. Helpers act on an element's bits, except that `smax`
// and `smin` take signed integers and `fadd` floats.
#include "backend_gpu/emit/writer.h"
#include "backend_gpu/imp/builder.h"
#include "backend_gpu/imp/spelling.h"

typedef struct {
    Writer *w;
    ImpBuilder b;
    const ImpStm *stm;
    PrimType bits;
} Atomic;

void write_fence(Writer *w, Fence fence) {
    line_directive(w);
    line(w, "%s();",
         helper_untyped(&w->helpers, fence == FENCE_GLOBAL ? "fence_global" : "fence_local"));
}

static ImpExp *reinterpreted(Atomic *a, PrimType type, ImpExp *e) {
    bool is_bool = type == PRIM_BOOL || e->type == PRIM_BOOL;
    return is_bool ? imp_convert(&a->b, type, e) : imp_bitcast(&a->b, type, e);
}

static Name find_helper(Atomic *a, const char *operation, PrimType type) {
    const char *stem = arena_format(a->w->e->arena, "atomic_%s", operation);
    return helper_in(&a->w->helpers, stem, type, a->stm->atomic.memory->space);
}

static void put_address(Atomic *a, const char *qualifier, PrimType type) {
    const ImpStm *s = a->stm;
    if (*qualifier || type != stored_type(s->atomic.type))
        put(a->w, "(%s%s%t *)", qualifier, a->w->dialect->spaces[s->atomic.memory->space], type);
    put(a->w, "&%m", s->atomic.memory, s->atomic.type, s->atomic.index);
}

// Ends the line with a call; either operand may be NULL.
static void put_call(Atomic *a, Name function, PrimType type, ImpExp *expected, ImpExp *value) {
    put(a->w, "%s(", function);
    put_address(a, "", type);
    if (expected) put(a->w, ", %e", reinterpreted(a, type, expected));
    if (value) put(a->w, ", %e", reinterpreted(a, type, value));
    put(a->w, ");");
}

static PrimType operand_type(const Atomic *a) {
    AtomicOp op = a->stm->atomic.op;
    if (op == ATOMIC_SMAX || op == ATOMIC_SMIN)
        return prim_signed_of_bytes(prim_type_bytes(a->bits));
    return op == ATOMIC_FADD ? a->stm->atomic.type : a->bits;
}

static ImpExp *updated(Atomic *a, ImpExp *old) {
    static const PrimOp combiners[] = {
        [ATOMIC_ADD] = OP_ADD,  [ATOMIC_FADD] = OP_ADD, [ATOMIC_SMAX] = OP_MAX,
        [ATOMIC_SMIN] = OP_MIN, [ATOMIC_UMAX] = OP_MAX, [ATOMIC_UMIN] = OP_MIN,
        [ATOMIC_AND] = OP_AND,  [ATOMIC_OR] = OP_OR,    [ATOMIC_XOR] = OP_XOR};
    ImpExp *value = reinterpreted(a, operand_type(a), a->stm->atomic.value);
    if (a->stm->atomic.op == ATOMIC_XCHG) return value;
    return imp_binary(&a->b, combiners[a->stm->atomic.op], reinterpreted(a, value->type, old),
                      value);
}

// Each of these two returns the old value, at whatever type it found it.
static ImpExp *write_retry_loop(Atomic *a) {
    Writer *w = a->w;
    ImpExp *seen = writer_local(a->w, "seen", a->bits),
           *assumed = writer_local(a->w, "assumed", a->bits);
    line_directive(w);
    line(w, "%t %e, %e = ", a->bits, assumed, seen);
    put_call(a, find_helper(a, "read", a->bits), a->bits, NULL, NULL);
    line_open(w, "do");
    line(w, "%e = %e;", assumed, seen);
    line_directive(w);
    line(w, "%e = ", seen);
    put_call(a, find_helper(a, "cmpxchg", a->bits), a->bits, assumed, updated(a, assumed));
    line_close(w);
    put(w, " while (%e != %e);", seen, assumed);
    return seen;
}

static ImpExp *write_helper_call(Atomic *a, Name function) {
    const ImpStm *s = a->stm;
    PrimType type = operand_type(a);
    ImpExp *old = NULL;
    if (s->var)
        old = s->var->type == type ? imp_use(&a->b, s->var) : writer_local(a->w, "old", type);
    line_directive(a->w);
    line(a->w, old ? "%t %e = " : "", type, old);
    put_call(a, function, type, s->atomic.expected, s->atomic.value);
    return old;
}

static void write_volatile_store(Atomic *a) {
    line_directive(a->w);
    line(a->w, "*");
    put_address(a, "volatile ", stored_type(a->stm->atomic.type));
    put(a->w, " = %e;", a->stm->atomic.value);
}

void write_atomic(Writer *w, const ImpStm *s) {
    AtomicOp op = s->atomic.op;
    Atomic a = {w, imp_builder_start(w->e->program, NULL), s,
                prim_unsigned_of_bytes(prim_type_bytes(s->atomic.type))};
    Fence fence = s->atomic.memory->space == SPACE_GLOBAL ? FENCE_GLOBAL : FENCE_LOCAL;
    Name function = NULL;
    if (s->atomic.ordered && fence == FENCE_GLOBAL && (op == ATOMIC_READ || op == ATOMIC_WRITE))
        function = find_helper(&a, op == ATOMIC_READ ? "acquire" : "release", a.bits);
    bool fenced = s->atomic.ordered && !function;
    if (!function) function = find_helper(&a, imp_atomic_words[op], operand_type(&a));

    if (fenced && op != ATOMIC_READ) write_fence(w, fence);
    ImpExp *old = NULL;
    if (function)
        old = write_helper_call(&a, function);
    else if (op == ATOMIC_WRITE)
        write_volatile_store(&a);
    else
        old = write_retry_loop(&a);
    if (old && s->var && old->var != s->var)
        line(w, "%t %v = %e;", s->var->type, s->var, reinterpreted(&a, s->var->type, old));
    if (fenced && op != ATOMIC_WRITE) write_fence(w, fence);
}
