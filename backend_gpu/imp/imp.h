// imp.h: the host/kernel imperative IR. Statements over scalar variables and untyped memory blocks;
// docs/imp.md specifies it and its text form. Expressions are pure and may be shared. Memory is
// addressed in elements of the type that each access names.
#ifndef ARRC_IMP_IMP_H
#define ARRC_IMP_IMP_H

#include "compiler/base/compilation.h"
#include "compiler/core/entry.h"

typedef struct ImpVar ImpVar;
typedef struct ImpExp ImpExp;
typedef struct ImpStm ImpStm;
typedef struct ImpKernel ImpKernel;
typedef struct ImpFunction ImpFunction;
typedef VEC(ImpVar *) ImpVars;
typedef VEC(ImpExp *) ImpExps;
typedef VEC(ImpStm *) ImpBlock;

typedef enum { SPACE_HOST, SPACE_GLOBAL, SPACE_SHARED, SPACE_PRIVATE } Space;

typedef enum {
    SIZE_THRESHOLD,
    SIZE_BLOCK,
    SIZE_GRID, // Its defaults count blocks per compute unit.
    SIZE_TILE,
    SIZE_REGISTER_TILE,
    SIZE_ITEMS,
    SIZE_SHARED_MEMORY,
    SIZE_USER,
} SizeClass;

// An i64 that users can tune. It is fixed for a context's life, before kernels are compiled.
typedef struct {
    Name name;
    SizeClass size_class;
    int64_t gpu_default, cpu_default;
    bool power_of_two;       // Rounded down to one; a block size, to no less than a warp.
    int64_t least, most;     // Its legal range; 0 for 1, and for its class's limit on the device.
    const char *former_name; // Which tuning files of format 0 know it by; or NULL.
    Span span;
} ImpSize;

// In scope from the statement that declares it to the end of that block. In host code, a host or
// global memory variable is a counted reference: `set` shares the block and `free` drops it. In a
// kernel it is a pointer.
struct ImpVar {
    uint32_t id;
    Name name; // A hint; printers make it unique.
    bool is_memory;
    PrimType type; // Of a scalar.
    Space space;   // Of memory.
    // For a scalar that is set once, to a function of named sizes and size maxima: that function.
    // Kernels take such a variable as a `const` use.
    ImpExp *constant;
};

typedef enum {
    IMP_CONSTANT,
    IMP_VAR,
    IMP_PRIM,
    IMP_SIZE,     // Only in ImpVar.constant and `const` uses.
    IMP_SIZE_MAX, // Likewise.
} ImpExpKind;

struct ImpExp {
    ImpExpKind kind;
    PrimType type;
    union {
        Scalar constant;
        ImpVar *var; // A memory variable only as a call's argument or the source of `set`.
        struct {
            PrimOp op;
            ImpExp *args[PRIM_MAX_ARITY];
        } prim;
        const ImpSize *size;
        SizeClass size_class;
    };
};

typedef enum {
    ATOMIC_ADD,
    ATOMIC_FADD,
    ATOMIC_SMAX,
    ATOMIC_SMIN,
    ATOMIC_UMAX,
    ATOMIC_UMIN,
    ATOMIC_AND,
    ATOMIC_OR,
    ATOMIC_XOR,
    ATOMIC_CMPXCHG, // Compares bits.
    ATOMIC_XCHG,
    ATOMIC_WRITE,
    ATOMIC_READ,
} AtomicOp;

typedef enum { FENCE_LOCAL, FENCE_GLOBAL } Fence;
typedef enum { QUERY_BLOCK_ID, QUERY_LOCAL_ID, QUERY_LOCAL_SIZE, QUERY_LOCKSTEP_WIDTH } Query;
typedef enum { SHUFFLE_INDEX, SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_XOR } Shuffle;
typedef enum { VOTE_ANY, VOTE_ALL, VOTE_BALLOT, VOTE_MATCH } Vote;

// A strided region of a block, in elements.
typedef struct {
    ImpVar *memory;
    ImpExp *offset;
    ImpExps strides;
} ImpRegion;

typedef enum {
    // Anywhere.
    IMP_DECLARE,
    IMP_SET,
    IMP_READ, // Host code may read and write global memory: a transfer.
    IMP_WRITE,
    IMP_VECTOR,
    IMP_ALLOCATE,
    IMP_FREE,
    IMP_COPY,
    IMP_IF,
    IMP_FOR,
    IMP_WHILE,
    IMP_CALL,
    IMP_ASSERT,
    // In host code.
    IMP_ZERO,
    IMP_TRACE,
    IMP_CALL_KERNEL,
    IMP_GET_SIZE,
    IMP_CMP_SIZE_LE,
    IMP_GET_SIZE_MAX,
    // In kernels.
    IMP_QUERY,
    IMP_SHARED_ALLOC,
    IMP_BARRIER,
    IMP_MEM_FENCE,
    IMP_ERROR_SYNC,
    // Holds code that may fail, and no barrier, shuffle or vote. A failed assert records the first
    // failure and leaves the innermost attempt. A thread that has failed skips every later attempt,
    // and so do
    // all threads of a kernel that is not failure_tolerant when a failure was pending at its start.
    IMP_ATTEMPT,
    IMP_SHUFFLE, // Among the `lockstep width` lanes of a warp, all of which take part.
    IMP_VOTE,
    IMP_ATOMIC,
    IMP_PAUSE, // Backs off briefly in a polling loop.
} ImpStmKind;

struct ImpStm {
    ImpStmKind kind;
    Span span;
    // What the statement gives a value to, or NULL. `set`, `allocate` and `free` act on a variable
    // that exists; every other kind declares it.
    ImpVar *var;
    union {
        ImpExp *value; // set; declare, where NULL means zero, or for memory no block.
        struct {
            ImpVar *memory;
            PrimType type;
            ImpExp *index, *value; // Indices are of any integer type; a read has no value.
        } access;
        // Moves `count` adjacent elements between private memory and another space in accesses of
        // up to 16 bytes. `count` is a power of two, and both indices are multiples of it.
        struct {
            PrimType type;
            size_t count;
            ImpVar *to, *from;
            ImpExp *to_index, *from_index;
        } vector;
        // allocate, shared_alloc, zero (whose `var` exists). A private block lasts to the end of
        // the block that declares its variable, and its count is a constant or a function of sizes.
        struct {
            PrimType type;
            ImpExp *count;
            bool padded; // Of an allocate: elements that nothing writes may yet be moved.
        } extent;
        struct {
            PrimType type;
            ImpExps shape;
            ImpRegion to, from;
        } copy;
        struct {
            ImpExp *condition;
            ImpBlock then, otherwise;
        } branch;
        // `for`: var runs from `start` while below `end`, and has their type. `while`: `end` is the
        // condition. `attempt`: only the body.
        struct {
            ImpExp *start, *end, *step;
            bool unroll, rolled; // Asks for its body to be copied out, or not to be.
            // No iteration depends on another, so a CPU may run neighbours in the lanes of vectors.
            // Those may still share memory in atomics and in `exclusive` loops, which take turns.
            bool independent, exclusive;
            ImpBlock body;
        } loop;
        struct {
            ImpFunction *callee;
            ImpExps args;
            ImpVars results;      // These exist already.
            const char *location; // Added to a failure of the callee, as an assert's; or NULL.
        } call;
        // Each "{}" in the message shows the next argument, an integer; "{{" is a brace.
        struct {
            ImpExp *holds;
            const char *message;
            ImpExps args;
            const char *location; // "file:line:col", then a line for each call around it.
        } check;
        // Prints the text, then the scalar if there is one, to standard error.
        struct {
            const char *text;
            ImpExp *value;
        } trace;
        ImpKernel *kernel;
        // get_size, where `operand` is NULL or what an unset user parameter gives; cmp_size_le,
        // which tests size <= operand.
        struct {
            const ImpSize *size;
            ImpExp *operand;
        } size;
        SizeClass size_class; // get_size_max; for SIZE_GRID, the number of compute units.
        struct {
            Query what;
            size_t dimension;
        } query;     // An i32.
        Fence fence; // barrier, mem_fence, error_sync
        // Within segments of `width` lanes, a power of two. An index is taken modulo the width, an
        // xor mask is below it, and a lane that `up` or `down` takes outside gets its own value.
        struct {
            Shuffle mode;
            ImpExp *value, *lane, *width;
        } shuffle;
        struct {
            Vote mode; // A ballot is a u32, as is a match: the lanes that give the same u8.
            ImpExp *value;
        } vote;
        // On global or shared memory, at any scalar type that the op suits; `var` gets the old
        // value.
        struct {
            AtomicOp op;
            PrimType type;
            bool ordered; // Acquires what it reads and releases what it writes; else relaxed.
            ImpVar *memory;
            ImpExp *index, *value, *expected;
        } atomic;
    };
};

typedef enum { USE_SCALAR, USE_MEMORY, USE_CONST } UseKind;

typedef struct {
    UseKind kind;
    ImpVar *var;
} ImpUse;
typedef VEC(ImpUse) ImpUses;

typedef struct {
    ImpExp *size;     // Evaluated on the host.
    bool is_constant; // A function of sizes, so known when the kernel is compiled.
} BlockDim;

struct ImpKernel {
    Name name;
    const char *label;  // For users. By default the name, as is the family.
    const char *family; // With a dot, it starts the names of the sizes that shape this kernel.
    const char *origin; // "file:line:col" of the source it came from, or "".
    VEC(Span) sources;  // The code that its statements were made from, with repeats.
    const char *symbol; // In the kernel text, once that has been written.
    ImpExps grid;       // In blocks. An empty grid launches nothing.
    VEC(BlockDim) block;
    ImpUses uses;
    ImpBlock body;
    bool failure_tolerant;
    bool check_shared_memory;
    int64_t least_blocks; // Registers are rationed so that a compute unit holds so many; 0 for 1.
};

// A function whose body suits a kernel can be called from one. Memory arguments are borrowed. The
// results are variables of the function, read when its body ends. An entry point's parameters and
// results are the leaves of its signature, each array as its dimensions and then a block that holds
// it in row-major order from the start.
struct ImpFunction {
    Name name;
    ImpVars params, results;
    ImpBlock body;
    const EntrySignature *entry;
    Span span;
};

// Constant bytes, visible to all host code as a block of host memory that is never written or
// shared.
typedef struct {
    ImpVar *var;
    PrimType type;
    size_t count;
    const void *bytes;
} ImpData;

typedef struct {
    Compilation *c;
    VEC(ImpSize *) sizes;
    VEC(ImpData) data;
    ImpVars globals; // Live as long as a context, start zero, and are visible to all host code.
    ImpBlock init;   // Runs once, when a context is made.
    VEC(ImpFunction *) functions;
    uint32_t var_count;
    Map size_by_name, kernel_names;
} ImpProgram;

static inline PrimType imp_vote_result(Vote mode) {
    return mode == VOTE_BALLOT || mode == VOTE_MATCH ? PRIM_U32 : PRIM_BOOL;
}
Scalar imp_data_element(const ImpData *data, size_t index);
const char *imp_leaf_name(Arena *arena, EntryLeaf leaf); // Such as "[][]f32".
// Whether a device's compiler can take it as an array's length: simple arithmetic on sizes.
bool imp_is_static_extent(const ImpExp *e);

// Appends the text form, which imp_parse reads back.
void imp_print(Text *out, ImpProgram *p);
void imp_print_exp(Text *out, Compilation *c, const ImpExp *e);
// Reads and verifies a file of the compilation. Rejects the compilation at the first error.
ImpProgram *imp_parse(Compilation *c, uint32_t file);

typedef struct {
    const char *message; // NULL for a sound program.
    Span span;
} ImpProblem;
// The first rule of docs/imp.md that the program breaks.
ImpProblem imp_verify(ImpProgram *p);

#endif
