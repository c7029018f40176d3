// module.h: a PTX module, decoded for execution. Each instruction carries the function that runs
// it on a warp. Constants and special registers are turned into registers, so that those functions
// meet one kind of operand.
#ifndef ARRSIM_MODULE_H
#define ARRSIM_MODULE_H

#include "simulator/base/region.h"

enum { WARP_SIZE = 32, MAX_INSTRUCTIONS = 1 << 21, MAX_STATIC_SHARED = 48 << 10 };

typedef uint32_t Mask; // A bit per lane.
#define ALL_LANES UINT32_MAX

// A register across a warp. Bits above an operand's type are unspecified: readers drop them.
typedef uint64_t Lanes[WARP_SIZE];

// Twice the index of a register, plus one if it is among the module's constants.
typedef uint32_t Slot;
// Twice the index of a predicate, plus one to negate it. The first is always true.
typedef uint32_t Predicate;
enum {
    SLOT_DISCARD = 0,
    PREDICATE_TRUE = 0,
    PREDICATE_FALSE = 1,
    PREDICATE_DISCARD = 2,
    PREDICATE_CARRY = 4
};

typedef enum {
    CLASS_BITS,
    CLASS_UNSIGNED,
    CLASS_SIGNED,
    CLASS_FLOAT,
    CLASS_BRAIN,
    CLASS_PREDICATE
} TypeClass;
typedef struct {
    uint8_t class, bytes; // Of a pair, the bytes of each half.
    bool pair;
} Type;

typedef enum {
    SPACE_GENERIC,
    SPACE_GLOBAL,
    SPACE_SHARED,
    SPACE_LOCAL,
    SPACE_CONSTANT,
    SPACE_PARAMETER
} Space;
typedef enum { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP } Rounding;
typedef enum { SCOPE_BLOCK, SCOPE_DEVICE, SCOPE_COUNT } Scope;

typedef enum {
    FLOW_NEXT,
    FLOW_VISIBLE, // Other threads may be watching for its effect: a place to switch warps.
    FLOW_BRANCH,
    FLOW_CALL,
    FLOW_RETURN,
    FLOW_EXIT,
    FLOW_BARRIER,
    FLOW_COLLECTIVE, // Waits for the lanes named by its last input.
} Flow;

// What becomes of a loaded value, which decides whether loading unwritten bytes is a fault.
typedef enum { USE_NONE, USE_COPIED, USE_SELECTED, USE_COMPUTED } Use;

typedef struct Warp Warp;
typedef struct Instr Instr;
typedef struct Function Function;
typedef void Handler(Warp *w, const Instr *in, Mask active);

typedef struct {
    uint32_t offset, bytes;
} Field;
typedef LIST(Field) Fields;

typedef struct {
    Function *callee; // NULL if input 0 holds its address.
    Fields arguments, results;
} Call;

typedef struct {
    int64_t offset;
    uint16_t used_bytes; // A bit per byte: the compiler widens loads over bytes it does not want.
    uint8_t space, scope, bytes, use;
    bool narrow_address; // The address register has 32 bits.
    bool loads, stores;
    bool strong, acquire, release, read_only_path;
} MemoryForm;

struct Instr {
    Handler *run;
    Predicate guard;
    uint8_t flow, input_count, output_count;
    uint8_t variant; // Which of its handler's operations this is.
    Slot out[4], in[6];
    Predicate test[2], flag[2]; // Predicates read and written.
    Type type, from;
    uint8_t rounding, combine;
    bool flush, saturate;
    uint32_t location, ptx_line;
    union {
        uint32_t target; // Of a branch: an index into the module's code.
        const Call *call;
        MemoryForm memory;
        struct {
            Handler *exact; // Runs under the rounding mode that `run` sets.
            bool integral, relu, keep_nan;
        } real;
        struct {
            bool aligned, counted, waits;
        } barrier;
    };
};

// In the order of their names in ptx/operand.c.
typedef enum {
    SPECIAL_THREAD = 0, // These four have an x, a y and a z each.
    SPECIAL_BLOCK_SIZE = 3,
    SPECIAL_BLOCK = 6,
    SPECIAL_GRID_SIZE = 9,
    SPECIAL_LANE = 12,
    SPECIAL_WARP,
    SPECIAL_WARP_COUNT,
    SPECIAL_PROCESSOR,
    SPECIAL_PROCESSOR_COUNT,
    SPECIAL_GRID,
    SPECIAL_LANES_EQUAL,
    SPECIAL_LANES_BELOW,
    SPECIAL_LANES_UP_TO,
    SPECIAL_LANES_ABOVE,
    SPECIAL_LANES_FROM,
    SPECIAL_DYNAMIC_SHARED,
    SPECIAL_TOTAL_SHARED,
    SPECIAL_WORKSPACE_HIGH, // Where cooperative groups keep their grid barrier.
    SPECIAL_WORKSPACE_LOW,
    SPECIAL_FRAME, // The local address of a place in the function's frame.
} Special;

// A register that is filled when its function is entered.
typedef struct {
    Slot slot;
    Special special;
    uint32_t offset;
} Preset;

// Shared variables lie SHARED_STRIDE apart; the first two places are the dynamic and the reserved.
enum {
    SHARED_STRIDE = 1 << 19,
    DYNAMIC_SHARED_ADDRESS = SHARED_STRIDE / 2,
    RESERVED_SHARED_ADDRESS = DYNAMIC_SHARED_ADDRESS + SHARED_STRIDE,
    RESERVED_SHARED_BYTES = 1024,
    LOCAL_START = 1 << 20
};
typedef struct {
    const char *name;
    uint32_t address, bytes;
} SharedVariable;

struct Function {
    const char *name;
    uint64_t address;
    bool is_kernel, defined, address_taken, calls_indirectly;
    Handler *builtin;    // Stands in for the body of printf and the like.
    uint32_t first, end; // Its range of the module's code.
    uint32_t register_count, predicate_count;
    Fields parameters, results; // In the frame; a kernel's are in parameter space.
    uint32_t parameter_bytes;
    uint32_t locals_begin, locals_end, frame_bytes;
    LIST(Preset) presets;
    LIST(Function *) callees;
    LIST(const SharedVariable *) shared; // For a kernel, its callees' too.
    uint32_t shared_bytes, max_threads, required_block[3];
};

typedef struct {
    uint32_t file, line;
    uint32_t inlined_at; // Another location, or 0.
} Location;

typedef struct {
    uint32_t number;
    const char *path;
} SourceFile;

typedef struct {
    Pool pool;
    LIST(Instr) code;
    Lanes *constants;
    LIST(Function *) functions;
    LIST(Region *) variables;
    LIST(Location) locations; // The first stands for none.
    LIST(SourceFile) files;
    unsigned target; // Such as 90.
} Module;

typedef enum { LOAD_OK, LOAD_REFUSED, LOAD_EXHAUSTED } LoadStatus;

// Fills a zeroed module, placing its variables in `space`. A refusal is explained in `why`.
// The module must be released whatever the outcome.
LoadStatus module_load(Module *module, const char *ptx, AddressSpace *space, Phrase *why);
void module_release(Module *module, AddressSpace *space);

#endif
