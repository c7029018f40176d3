// core.h: the Core IR. Structured SSA with multi-result statements, over scalars and regular arrays
// of scalars, with one parallel form.
//
//   sum: f32 = par i < n { x = index xs[i]; y = mul x x; yield y } reduce (add, 0)
//
// A block sees the values of the blocks around it. Every dimension that varies across `if`, `loop`
// or `call` crosses it as a scalar of its own, so a result's dimension may be another result of the
// same statement, and a parameter's another parameter of the same block. A dimension equals the
// array's real extent at run time, but two equal extents need not be one Value.
//
// Ownership: `update` and `accumulate` kill their array and its aliases, as does passing it to a
// consumed function parameter, or to a loop parameter that the loop's body kills. `view`,
// `flatten`, `guard`, `opaque`, `if`, `loop` and `call` can alias their operands; other results are
// fresh.
//
// Only `emit` and `trace` have effects. Anything else, most asserts too, dies with its last user.
#ifndef ARRC_CORE_CORE_H
#define ARRC_CORE_CORE_H

#include "compiler/base/compilation.h"
#include "compiler/core/entry.h"

typedef struct Value Value;
typedef struct Stm Stm;
typedef struct Block Block;
typedef struct Function Function;
typedef VEC(Value *) Values;
typedef VEC(Stm *) Stms;

typedef enum {
    CORE_SCALAR,
    CORE_ARRAY,
    CORE_TOKEN,       // Proof that an assert held. Never yielded or passed.
    CORE_ACCUMULATOR, // Never yielded or passed.
} CoreTypeKind;

typedef struct {
    CoreTypeKind kind;
    PrimType elem;
    size_t rank;
    Value **dims; // i64, outermost first. Each Value has its own copy of this array.
} CoreType;

struct Value {
    uint32_t id; // Below Program.value_count; indexes side tables.
    bool is_constant;
    bool consumed; // On a function's parameter: the function may kill it.
    CoreType type;
    Scalar constant; // Constants are interned, so equal ones are one Value.
    Stm *def;        // NULL for constants and parameters.
    Name name;       // The user's name for it, or NULL.
    // Set only by the last step of planning, on a size that varies within a kernel: a value from
    // outside the kernel that it does not exceed wherever an array is allocated with it.
    Value *bound;
    // Set only by placement, the last pass, on a fresh array in host code: an earlier array of its
    // shape, whose memory it is built in.
    Value *home;
};

struct Block {
    Values params;
    Stms stms;
    Values yields;
};

// An associative operator on a tuple of k values: `op` has 2k parameters and yields k values.
// Array operands have the shape of the neutral element. `op` kills nothing from outside, nor its
// parameters.
typedef struct {
    Block *op;
    Values neutral;
    bool commutes;
} Combiner;
typedef VEC(Combiner) Combiners;

// An affine map into an array: element (j0, j1, ...) of the view is the element whose index on each
// axis is that axis's offset plus jk * steps[k].stride for each k that walks the axis. Slices,
// rows, transposes, reversal, unflattening and the flat-index intrinsics are all views.
typedef struct {
    size_t axis;
    Value *stride;
} ViewStep;

typedef struct {
    Values offsets;      // One for each axis of the array.
    VEC(ViewStep) steps; // One for each dimension of the view.
} View;

// A call that was inlined, and the calls around it.
typedef struct CallChain {
    Span span;
    Name callee;
    const struct CallChain *outer;
} CallChain;

typedef enum {
    LEVEL_SEQUENTIAL, // A plain loop, on the host or in a thread.
    LEVEL_GRID,       // Spread over a device's threads; see backend_gpu/plan/plan.h.
} Level;

enum {
    ATTR_SEQUENTIAL = 1 << 0,
    ATTR_SEQUENTIAL_OUTER = 1 << 1,
    ATTR_SEQUENTIAL_INNER = 1 << 2,
    ATTR_UNROLL = 1 << 3,
    // On the loop of a counting sort: it writes each element of its arrays once, so it may run in
    // parallel.
    ATTR_PARTITIONS = 1 << 5,
    ATTR_VERSIONS = 1 << 6, // On an `if` whose arms are two plans for the same code.
    ATTR_PLACED = 1 << 7,   // On an update whose value has its `home` in the place that is updated.
};

typedef enum {
    STM_PRIM,
    STM_ASSERT,
    STM_GUARD,  // The operand, once the statement's guards have held.
    STM_OPAQUE, // The operand, hidden from every optimisation.
    STM_TRACE,
    STM_TUNABLE,
    STM_IF,
    STM_LOOP,
    STM_CALL,
    STM_INDEX,
    STM_VIEW,
    STM_FLATTEN, // The operand with its two outer dimensions joined, in row-major order.
    STM_UPDATE,
    STM_COPY,  // A fresh, row-major copy of the operand.
    STM_BLANK, // A fresh array that must be written before it is read.
    STM_LITERAL,
    STM_PAR,
    STM_SCAN,
    STM_ACCUMULATE,
    STM_EMIT,
    STM_FINISH, // The arrays of the accumulator that is the operand.
    STM_DIFFERENTIATE,
    STM_CUSTOM_VJP,
} StmKind;

struct Stm {
    StmKind kind;
    unsigned attributes;
    Span span; // In the user's code, even where the statement comes from the prelude.
    Values results;
    Values guards; // Tokens: this statement runs only after those asserts.
    union {
        Value *operand; // guard, opaque, flatten, copy, finish
        struct {
            PrimOp op;
            Value *args[PRIM_MAX_ARITY];
        } prim;
        // Fails unless `holds`; yields a token. Each "{}" in the message shows the next argument,
        // an integer; "{{" is a brace.
        struct {
            Value *holds;
            const char *message;
            Values args;
            const CallChain *calls;
            bool is_kept; // It lives as long as its block, whether or not its token is used.
        } check;
        // Prints the values, on the host only. No results.
        struct {
            const char *label;
            Values values;
        } trace;
        // The i64 that the user sets under this name, else `fallback`.
        struct {
            Name name;
            Value *fallback;
        } tunable;
        struct {
            Value *condition;
            Block *arms[2]; // Then and else.
        } branch;
        // The body has one parameter and one yield for each initial value, and the results are
        // their last values. A counted loop has one more parameter, last: the index, of `count`'s
        // type. Otherwise `count` is NULL, and the loop runs while parameter `condition` is true.
        struct {
            Values initial;
            Value *count;
            size_t condition;
            Block *body;
        } loop;
        struct {
            Function *callee;
            Values args;
            const CallChain *calls;
        } call;
        // One element, unchecked: one i64 for each axis.
        struct {
            Value *array;
            Values indices;
        } index;
        // Unchecked. The view's dimensions are the result's.
        struct {
            Value *array;
            View view;
        } view;
        // Unchecked. `value` is a scalar if the view has no steps, and never aliases `array`.
        struct {
            Value *array;
            View view;
            Value *value;
        } update;
        // A fresh array of these scalars, in row-major order; its dimensions are constants.
        // Many constants may be a table instead of items, which nothing ever changes.
        struct {
            Values items;
            PackedScalars table;
        } literal;
        // Runs the body for each i64 index below `width`, which is never negative. The body yields
        // `row_count` rows, then the operands of each reduction. The results are an array for each
        // row, then each reduction's values, then the totals of the body's `scan`. A row has the
        // shape that its result's type gives, even when the width is zero.
        struct {
            Value *width;
            Block *body;
            size_t row_count;
            Combiners reductions;
            Level level;
        } par;
        // At most one, directly in a par's body, which it parts into before and after. Its results
        // are the operands' inclusive prefixes over the par's indices, then their exclusive ones.
        // The combiners use nothing that the par's body defines.
        struct {
            Combiners combiners;
            Values operands;
        } scan;
        // Kills the arrays and yields an accumulator. One `finish`, later in the same block, gives
        // them back; `emit` may stand at any depth between the two. Code that emits is never
        // duplicated, and lives as long as that `finish` does. The operator commutes, and takes
        // either scalars, applied elementwise, or whole emitted values.
        struct {
            Values arrays;
            Combiner combiner; // With a NULL `op`, an emit overwrites.
            bool distinct;     // No two emits hit one element.
        } accumulate;
        // Writes or combines one value for each array, at leading indices that all of them share.
        // An index out of range is ignored. No results.
        struct {
            Value *accumulator;
            Values indices;
            Values values;
        } emit;
        // The body maps `point` to its yields. Forward, `seeds` are tangents of the point and the
        // results are the yields and then their tangents. In reverse, `seeds` are adjoints of the
        // yields and the results are the yields and then the point's adjoints.
        struct {
            bool reverse;
            Block *body;
            Values point, seeds;
        } differentiate;
        // `forward` maps the arguments to the results followed by a tape. In reverse mode,
        // `backward` maps the tape followed by the results' adjoints to the arguments' adjoints.
        struct {
            Values args;
            Block *forward, *backward;
        } custom_vjp;
    };
};

// Closed, but for an entry point, which also sees the values of Program.init.
struct Function {
    uint32_t id;
    Name name;
    Span span;
    Block *body;
    bool recursive;
    bool noinline;
    VEC(bool) fresh_results;     // Those that alias no argument; empty if none is known to.
    const EntrySignature *entry; // NULL unless this is an entry point, which nothing calls.
};

// Why a pass did or did not do something, for the user.
typedef struct {
    Span span;
    const char *pass, *text;
} Remark;

typedef struct {
    Compilation *c;
    Block *init;               // Top-level constants, computed once. It yields nothing.
    VEC(Function *) functions; // A callee comes before its callers.
    VEC(Remark) remarks;
    uint32_t value_count, function_count;
    Map constants[PRIM_TYPE_COUNT];
    Value *zeros[PRIM_TYPE_COUNT]; // A map has no key 0.
} Program;

Program *program_new(Compilation *c);
// The caller adds it to Program.functions once its callees are there.
Function *function_new(Program *p, Name name, Span span);
void program_remark(Program *p, Span span, const char *pass, const char *format, ...)
    PRINTF_LIKE(4);

Value *core_constant(Program *p, Scalar s);
Value *core_int(Program *p, PrimType type, int64_t n);
Value *core_i64(Program *p, int64_t n);
Value *core_bool(Program *p, bool truth);
// A value with no definition yet.
Value *core_value(Program *p, CoreType type, Name name);

static inline CoreType core_scalar_type(PrimType elem) {
    return (CoreType){.kind = CORE_SCALAR, .elem = elem};
}
// A scalar type if the rank is 0. Borrows `dims`.
static inline CoreType core_array_type(PrimType elem, size_t rank, Value **dims) {
    return (CoreType){rank ? CORE_ARRAY : CORE_SCALAR, elem, rank, dims};
}
// The type without its `count` outer dimensions.
static inline CoreType core_row_type(CoreType array, size_t count) {
    if (!count) return array;
    return core_array_type(array.elem, array.rank - count, array.dims + count);
}
// The type of `width` rows.
CoreType core_rows_type(Program *p, Value *width, CoreType row);

static inline bool value_is_array(const Value *v) { return v->type.kind == CORE_ARRAY; }
// Whether `v` is an integer or bool constant, with this value.
bool value_is_int(const Value *v, int64_t n);
bool value_as_int(const Value *v, int64_t *n);
// The defining statement if it is of this kind, or this operation; else NULL.
Stm *value_def(const Value *v, StmKind kind);
Stm *value_prim(const Value *v, PrimOp op);
// Which result of its definition `v` is.
size_t value_position(const Value *v);

// A borrowed list, valid in the enclosing C block: VALUES(a, b).
#define VALUES(...)                                                                                \
    ((Values){(Value *[]){__VA_ARGS__}, sizeof((Value *[]){__VA_ARGS__}) / sizeof(Value *), 0})
static inline Values values_slice(Values all, size_t first, size_t count) {
    return (Values){count ? all.at + first : NULL, count, 0};
}
Values values_copy(Arena *arena, Values from);
Values values_concat(Arena *arena, Values first, Values second);
static inline Values value_dims(const Value *v) { return (Values){v->type.dims, v->type.rank, 0}; }

static inline size_t literal_length(const Stm *s) {
    return s->literal.items.len + s->literal.table.len;
}
static inline Value *par_index(const Stm *par) { return par->par.body->params.at[0]; }
Stm *par_scan(const Stm *par); // NULL if it has none.
size_t combiners_width(Combiners combiners);
// The `accumulate` that an `emit` or a `finish` belongs to.
Stm *stm_accumulate(const Stm *s);
// Where an `assert` or a `call` stands, then a line for each inlined call around it.
const char *core_failure_places(Compilation *c, const Stm *s);
const char *stm_kind_name(StmKind kind);

// The one walk over the IR. Either callback may be NULL.
typedef struct Visitor Visitor;
struct Visitor {
    // Each operand, guard and dimension; a dimension may be a sibling result or parameter.
    void (*use)(Visitor *, Value **);
    // Each block directly in the statement. Set it to block_visit to reach every depth.
    void (*block)(Visitor *, Block *);
    void (*stm)(Visitor *, Stm *); // Called by block_visit before it visits the statement.
    void *data;
};
void stm_visit(Visitor *v, Stm *s);
// Parameters' dimensions, then each statement, then the yields.
void block_visit(Visitor *v, Block *block);

// Values that are used but not defined inside, in order of first use, without constants.
Values stm_free_values(Arena *arena, Stm *s);
Values block_free_values(Arena *arena, Block *block);
// For a walk that asks at every depth, which would be quadratic. The blocks must not change.
Values stm_free_values_remembered(Arena *arena, Map *by_block, Stm *s);
// Whether a statement of this kind stands at any depth in `s` (itself included), or in the block.
bool stm_contains(Stm *s, StmKind kind);
bool block_contains(Block *block, StmKind kind);

void core_print(Text *out, const Program *p);
void core_print_stm(Text *out, const Stm *s);

#endif
