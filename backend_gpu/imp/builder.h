// builder.h: writes Imp so that a generator reads like the code it makes. A C `for` runs in the
// compiler; GEN_IF, GEN_FOR and their kin run in the program. They are `for` macros that open and
// close a block: never `break` or `return` from one. The imp_ functions are pure and fold constants
// and identities; the gen_ functions append statements, so use at most one in an argument list.
#ifndef ARRC_IMP_BUILDER_H
#define ARRC_IMP_BUILDER_H

#include "backend_gpu/imp/imp.h"

typedef struct {
    ImpKernel *kernel;
    ImpBlock *host;
} OpenKernel;

typedef struct {
    ImpProgram *program;
    Arena *arena;
    ImpBlock *block; // Where statements go.
    VEC(ImpBlock *) outer;
    Span span;                 // Given to new statements.
    ImpKernel *kernel;         // The one being built, or NULL.
    ImpBlock *host;            // The block that will launch it.
    VEC(OpenKernel) suspended; // Kernels whose host code is building another kernel.
} ImpBuilder;

ImpProgram *imp_program_new(Compilation *c);
ImpBuilder imp_builder_start(ImpProgram *p, ImpBlock *block);
// Sends statements to the end of another block, until gen_leave.
void gen_enter(ImpBuilder *b, ImpBlock *block);
void gen_leave(ImpBuilder *b);

// A borrowed list, valid in the enclosing C block. Lists that are passed in are copied.
#define EXPS(...)                                                                                  \
    ((ImpExps){(ImpExp *[]){__VA_ARGS__}, sizeof((ImpExp *[]){__VA_ARGS__}) / sizeof(ImpExp *), 0})

// Expressions. In a binary operation on integers, a constant takes the other operand's type.
ImpExp *imp_constant(ImpBuilder *b, Scalar s);
ImpExp *imp_int(ImpBuilder *b, PrimType type, int64_t n);
ImpExp *imp_i64(ImpBuilder *b, int64_t n);
ImpExp *imp_i32(ImpBuilder *b, int32_t n);
ImpExp *imp_bool(ImpBuilder *b, bool truth);
ImpExp *imp_use(ImpBuilder *b, ImpVar *var);
ImpExp *imp_prim(ImpBuilder *b, PrimOp op, ImpExp *const *args, PrimType result);
// As imp_prim, but folds nothing.
ImpExp *imp_prim_as_written(ImpBuilder *b, PrimOp op, ImpExp *const *args, PrimType result);
ImpExp *imp_unary(ImpBuilder *b, PrimOp op, ImpExp *x);
ImpExp *imp_binary(ImpBuilder *b, PrimOp op, ImpExp *x, ImpExp *y);
ImpExp *imp_convert(ImpBuilder *b, PrimType to, ImpExp *x);
ImpExp *imp_bitcast(ImpBuilder *b, PrimType to, ImpExp *x);
ImpExp *imp_select(ImpBuilder *b, ImpExp *condition, ImpExp *x, ImpExp *y);
ImpExp *imp_add(ImpBuilder *b, ImpExp *x, ImpExp *y);
ImpExp *imp_sub(ImpBuilder *b, ImpExp *x, ImpExp *y);
ImpExp *imp_mul(ImpBuilder *b, ImpExp *x, ImpExp *y);
ImpExp *imp_quot(ImpBuilder *b, ImpExp *x, ImpExp *y);
ImpExp *imp_rem(ImpBuilder *b, ImpExp *x, ImpExp *y);
ImpExp *imp_div_up(ImpBuilder *b, ImpExp *x, ImpExp *y); // For x >= 0 and y > 0.
ImpExp *imp_min(ImpBuilder *b, ImpExp *x, ImpExp *y);
ImpExp *imp_max(ImpBuilder *b, ImpExp *x, ImpExp *y);
ImpExp *imp_eq(ImpBuilder *b, ImpExp *x, ImpExp *y);
ImpExp *imp_ne(ImpBuilder *b, ImpExp *x, ImpExp *y);
ImpExp *imp_lt(ImpBuilder *b, ImpExp *x, ImpExp *y);
ImpExp *imp_le(ImpBuilder *b, ImpExp *x, ImpExp *y);
ImpExp *imp_and(ImpBuilder *b, ImpExp *x, ImpExp *y);
ImpExp *imp_or(ImpBuilder *b, ImpExp *x, ImpExp *y);
ImpExp *imp_not(ImpBuilder *b, ImpExp *x);
bool imp_as_int(const ImpExp *e, int64_t *n);
bool imp_is_int(const ImpExp *e, int64_t n);
bool imp_same(const ImpExp *x, const ImpExp *y); // Equal in form.
// The expression in terms of named sizes and size maxima alone, or NULL if it depends on more.
ImpExp *imp_size_function(ImpBuilder *b, ImpExp *e);

// Variables that nothing declares: a function's parameters and results. `name` may be NULL.
ImpVar *imp_scalar_var(ImpBuilder *b, const char *name, PrimType type);
ImpVar *imp_memory_var(ImpBuilder *b, const char *name, Space space);
// Adds a variable to the program's globals.
ImpVar *imp_global(ImpBuilder *b, ImpVar *var);
ImpVar *imp_data(ImpBuilder *b, const char *name, PrimType type, size_t count, const void *bytes);
// The size of this name, which is added if it is new.
ImpSize *imp_size(ImpBuilder *b, const char *name, SizeClass size_class, int64_t gpu_default,
                  int64_t cpu_default);

// Appends a statement whose fields the caller fills in.
ImpStm *gen_stm(ImpBuilder *b, ImpStmKind kind, ImpVar *var);
// The value as it is now, in a variable that is never set again; a constant stays a constant. If
// the value is a function of sizes, so is the variable.
ImpExp *gen_let(ImpBuilder *b, const char *name, ImpExp *value);
// A variable that can be set; the result is its use.
ImpExp *gen_var(ImpBuilder *b, const char *name, ImpExp *initial);
void gen_set(ImpBuilder *b, ImpExp *var, ImpExp *value);
// A memory variable with no block.
ImpVar *gen_memory(ImpBuilder *b, const char *name, Space space);
void gen_share(ImpBuilder *b, ImpVar *to, ImpVar *from);
void gen_allocate(ImpBuilder *b, ImpVar *memory, PrimType type, ImpExp *count);
// gen_memory and gen_allocate; in shared space, a shared_alloc, which always goes to the top of the
// kernel, so its count must be computed on the host.
ImpVar *gen_block(ImpBuilder *b, const char *name, Space space, PrimType type, ImpExp *count);
void gen_free(ImpBuilder *b, ImpVar *memory);
void gen_zero(ImpBuilder *b, ImpVar *memory, PrimType type, ImpExp *count);
ImpExp *gen_read(ImpBuilder *b, const char *name, PrimType type, ImpVar *memory, ImpExp *index);
void gen_write(ImpBuilder *b, ImpVar *memory, ImpExp *index, ImpExp *value);
void gen_vector(ImpBuilder *b, PrimType type, size_t count, ImpVar *to, ImpExp *to_index,
                ImpVar *from, ImpExp *from_index);
void gen_copy(ImpBuilder *b, PrimType type, ImpExps shape, ImpRegion to, ImpRegion from);
void gen_call(ImpBuilder *b, ImpFunction *callee, ImpExps args, ImpVars results);
void gen_assert(ImpBuilder *b, ImpExp *holds, const char *message, ImpExps args,
                const char *location);
void gen_trace(ImpBuilder *b, const char *text, ImpExp *value);

// Each of these enters a new block, which gen_leave ends. The loops return their variable.
void gen_open_if(ImpBuilder *b, ImpExp *condition);
void gen_open_else(ImpBuilder *b); // Of the `if` that is the current block's last statement.
ImpExp *gen_open_for(ImpBuilder *b, const char *name, ImpExp *start, ImpExp *end, ImpExp *step,
                     bool unroll); // A NULL start is 0 and a NULL step is 1; the type is end's.
ImpExp *gen_open_independent(ImpBuilder *b, const char *name, ImpExp *start, ImpExp *end,
                             ImpExp *step);
ImpExp *gen_open_rolled(ImpBuilder *b, const char *name, ImpExp *start, ImpExp *end, ImpExp *step);
void gen_open_exclusive(ImpBuilder *b);
void gen_open_while(ImpBuilder *b, ImpExp *condition);
void gen_open_attempt(ImpBuilder *b);

#define GEN_JOIN_(x, y) x##y
#define GEN_JOIN(x, y) GEN_JOIN_(x, y)
#define GEN_SCOPE_(b, open, once) for (bool once = ((open), true); once; gen_leave(b), once = false)
#define GEN_SCOPE(b, open) GEN_SCOPE_(b, open, GEN_JOIN(once_, __COUNTER__))
#define GEN_IF(b, condition) GEN_SCOPE(b, gen_open_if(b, condition))
#define GEN_ELSE(b) GEN_SCOPE(b, gen_open_else(b))
#define GEN_WHILE(b, condition) GEN_SCOPE(b, gen_open_while(b, condition))
#define GEN_ATTEMPT(b) GEN_SCOPE(b, gen_open_attempt(b))
#define GEN_LOOP(b, i, ...)                                                                        \
    for (ImpExp *i = gen_open_for(b, #i, __VA_ARGS__); i; gen_leave(b), i = NULL)
#define GEN_FOR(b, i, count) GEN_LOOP(b, i, NULL, count, NULL, false)
#define GEN_UNROLLED(b, i, count) GEN_LOOP(b, i, NULL, count, NULL, true)
#define GEN_FOR_STEP(b, i, start, end, step) GEN_LOOP(b, i, start, end, step, false)
// For cold code, which a device's compiler should not unroll.
#define GEN_ROLLED(b, i, start, end, step)                                                         \
    for (ImpExp *i = gen_open_rolled(b, #i, start, end, step); i; gen_leave(b), i = NULL)
// A loop that sets no outer variable, and whose iterations use no element that another writes. An
// OpenCL CPU device takes IMP_LANES of them at a time if the step is 1, and the rest one by one.
enum { IMP_LANES = 16 };
#define GEN_INDEPENDENT(b, i, start, end, step)                                                    \
    for (ImpExp *i = gen_open_independent(b, #i, start, end, step); i; gen_leave(b), i = NULL)
// Code in such a loop that its iterations run one at a time and in order, so that it may update
// elements and outer variables which the rest of the loop leaves alone.
#define GEN_EXCLUSIVE(b) GEN_SCOPE(b, gen_open_exclusive(b))

// Host ops.
ImpExp *gen_get_size(ImpBuilder *b, const char *name, const ImpSize *size);
ImpExp *gen_cmp_size_le(ImpBuilder *b, const char *name, const ImpSize *size, ImpExp *operand);
ImpExp *gen_get_size_max(ImpBuilder *b, const char *name, SizeClass size_class);
// `name`, with a number if a kernel has it already. Reserves nothing.
Name imp_kernel_name(ImpBuilder *b, const char *name);
// Enters a kernel's body. Until gen_launch, gen_enter(b, b->host) adds host code before the launch.
// A block dimension is `const` if it is a function of sizes. Uses are computed later, by
// imp_finish.
ImpKernel *gen_open_kernel(ImpBuilder *b, const char *name, ImpExps grid, ImpExps block);
void gen_launch(ImpBuilder *b);

// Kernel ops.
ImpExp *gen_query(ImpBuilder *b, const char *name, Query what, size_t dimension);
void gen_barrier(ImpBuilder *b, Fence fence);
void gen_fence(ImpBuilder *b, Fence fence);
void gen_pause(ImpBuilder *b);
ImpExp *gen_shuffle(ImpBuilder *b, Shuffle mode, ImpExp *value, ImpExp *lane, ImpExp *width);
ImpExp *gen_vote(ImpBuilder *b, Vote mode, ImpExp *value);
// Relaxed; returns the old value, or NULL for a write. For other orders, set `ordered` on
// LAST(*b->block).
ImpExp *gen_atomic(ImpBuilder *b, AtomicOp op, ImpVar *memory, ImpExp *index, ImpExp *value);
ImpExp *gen_atomic_read(ImpBuilder *b, PrimType type, ImpVar *memory, ImpExp *index);
ImpExp *gen_cmpxchg(ImpBuilder *b, ImpVar *memory, ImpExp *index, ImpExp *expected, ImpExp *value);

// Makes built code ready to verify and print: narrows kernels' integers, has them multiply instead
// of dividing by what the host knows, removes what is never used (reads, allocations and
// sizes too), folds temporaries that are used once into their user, frees each counted reference
// after its last mention, and computes every kernel's uses.
void imp_finish(ImpProgram *p);
// What the kernel's body takes from the host, in order of first mention.
ImpUses imp_free_variables(Arena *arena, ImpKernel *kernel);

#endif
