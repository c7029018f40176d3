// prim.h: scalar types, scalar values and the one table of primitive operations. The table drives
// typing, folding, the interpreter and every printer; rts_include/scalar.h gives each row its
// meaning, for the compiler and for generated code alike. No operation traps or is undefined: the
// checks that the language demands are separate `assert`s.
#ifndef ARRC_CORE_PRIM_H
#define ARRC_CORE_PRIM_H

#include "compiler/base/text.h"

// clang-format off
#define PRIM_TYPES(X) /* id, name, bytes */ \
    X(I8, "i8", 1)   X(I16, "i16", 2) X(I32, "i32", 4) X(I64, "i64", 8) \
    X(U8, "u8", 1)   X(U16, "u16", 2) X(U32, "u32", 4) X(U64, "u64", 8) \
    X(F16, "f16", 2) X(F32, "f32", 4) X(F64, "f64", 8) X(BOOL, "bool", 1)

#define PRIM_OPS(X) /* id, name, arity, operand types, signature, flags */ \
    X(ADD,       "add",       2, NUMBERS, SAME,     PRIM_COMMUTES) \
    X(SUB,       "sub",       2, NUMBERS, SAME,     0) \
    X(MUL,       "mul",       2, NUMBERS, SAME,     PRIM_COMMUTES) \
    X(DIV,       "div",       2, NUMBERS, SAME,     PRIM_COSTLY) /* integers round down; x / 0 is 0 */ \
    X(MOD,       "mod",       2, NUMBERS, SAME,     PRIM_COSTLY) /* floats: fmod; integer x % 0 is x */ \
    X(QUOT,      "quot",      2, INTS,    SAME,     PRIM_COSTLY) /* toward zero */ \
    X(REM,       "rem",       2, INTS,    SAME,     PRIM_COSTLY) \
    X(POW,       "pow",       2, NUMBERS, SAME,     PRIM_COSTLY) \
    X(MIN,       "min",       2, NUMBERS, SAME,     PRIM_COMMUTES) \
    X(MAX,       "max",       2, NUMBERS, SAME,     PRIM_COMMUTES) \
    X(NEG,       "neg",       1, NUMBERS, SAME,     0) \
    X(ABS,       "abs",       1, NUMBERS, SAME,     0) \
    X(SGN,       "sgn",       1, NUMBERS, SAME,     0) \
    X(AND,       "and",       2, LOGICAL, SAME,     PRIM_COMMUTES) \
    X(OR,        "or",        2, LOGICAL, SAME,     PRIM_COMMUTES) \
    X(XOR,       "xor",       2, LOGICAL, SAME,     PRIM_COMMUTES) \
    X(NOT,       "not",       1, LOGICAL, SAME,     0) \
    X(SHL,       "shl",       2, INTS,    SAME,     0) /* the count is taken modulo the width */ \
    X(ASHR,      "ashr",      2, INTS,    SAME,     0) /* copies the top bit, signed or not */ \
    X(LSHR,      "lshr",      2, INTS,    SAME,     0) \
    X(MUL_HI,    "mul_hi",    2, INTS,    SAME,     PRIM_COMMUTES) \
    X(POPC,      "popc",      1, INTS,    TO_I32,   0) \
    X(CLZ,       "clz",       1, INTS,    TO_I32,   0) \
    X(CTZ,       "ctz",       1, INTS,    TO_I32,   0) \
    X(EQ,        "eq",        2, ANY,     TO_BOOL,  PRIM_COMMUTES) \
    X(NE,        "ne",        2, ANY,     TO_BOOL,  PRIM_COMMUTES) \
    X(LT,        "lt",        2, ANY,     TO_BOOL,  0) \
    X(LE,        "le",        2, ANY,     TO_BOOL,  0) \
    X(SELECT,    "select",    3, ANY,     CHOICE,   0) \
    X(CONVERT,   "convert",   1, ANY,     CAST,     0) /* as the prelude's `to.from` */ \
    X(BITCAST,   "bitcast",   1, NUMBERS, CAST,     0) /* between types of one width */ \
    X(SQRT,      "sqrt",      1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(RSQRT,     "rsqrt",     1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(CBRT,      "cbrt",      1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(EXP,       "exp",       1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(LOG,       "log",       1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(LOG2,      "log2",      1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(LOG10,     "log10",     1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(LOG1P,     "log1p",     1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(SIN,       "sin",       1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(COS,       "cos",       1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(TAN,       "tan",       1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(SINPI,     "sinpi",     1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(COSPI,     "cospi",     1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(TANPI,     "tanpi",     1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(ASIN,      "asin",      1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(ACOS,      "acos",      1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(ATAN,      "atan",      1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(SINH,      "sinh",      1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(COSH,      "cosh",      1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(TANH,      "tanh",      1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(ASINH,     "asinh",     1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(ACOSH,     "acosh",     1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(ATANH,     "atanh",     1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(GAMMA,     "gamma",     1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(LGAMMA,    "lgamma",    1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(ERF,       "erf",       1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(ERFC,      "erfc",      1, FLOATS,  SAME,     PRIM_COSTLY) \
    X(CEIL,      "ceil",      1, FLOATS,  SAME,     0) \
    X(FLOOR,     "floor",     1, FLOATS,  SAME,     0) \
    X(TRUNC,     "trunc",     1, FLOATS,  SAME,     0) \
    X(ROUND,     "round",     1, FLOATS,  SAME,     0) /* ties to even */ \
    X(ATAN2,     "atan2",     2, FLOATS,  SAME,     PRIM_COSTLY) \
    X(HYPOT,     "hypot",     2, FLOATS,  SAME,     PRIM_COSTLY) \
    X(NEXTAFTER, "nextafter", 2, FLOATS,  SAME,     0) \
    X(COPYSIGN,  "copysign",  2, FLOATS,  SAME,     0) \
    X(LDEXP,     "ldexp",     2, FLOATS,  SCALED,   0) \
    X(FMA,       "fma",       3, FLOATS,  SAME,     0) \
    X(ISNAN,     "isnan",     1, FLOATS,  TO_BOOL,  0) \
    X(ISINF,     "isinf",     1, FLOATS,  TO_BOOL,  0)

// The operations on floats that are a function of C's math library.
#define PRIM_MATH_FUNCTIONS(X) /* id, function, arguments */ \
    X(SQRT, sqrt, (x)) X(CBRT, cbrt, (x)) X(EXP, exp, (x)) X(LOG, log, (x)) X(LOG2, log2, (x)) \
    X(LOG10, log10, (x)) X(LOG1P, log1p, (x)) X(SIN, sin, (x)) X(COS, cos, (x)) \
    X(TAN, tan, (x)) X(ASIN, asin, (x)) X(ACOS, acos, (x)) X(ATAN, atan, (x)) \
    X(SINH, sinh, (x)) X(COSH, cosh, (x)) X(TANH, tanh, (x)) X(ASINH, asinh, (x)) \
    X(ACOSH, acosh, (x)) X(ATANH, atanh, (x)) X(LGAMMA, lgamma, (x)) X(ERF, erf, (x)) \
    X(ERFC, erfc, (x)) X(CEIL, ceil, (x)) X(FLOOR, floor, (x)) X(TRUNC, trunc, (x)) \
    X(GAMMA, tgamma, (x)) X(ROUND, rint, (x)) X(ABS, fabs, (x)) X(MOD, fmod, (x, y)) \
    X(POW, pow, (x, y)) X(ATAN2, atan2, (x, y)) X(HYPOT, hypot, (x, y)) \
    X(NEXTAFTER, nextafter, (x, y)) X(COPYSIGN, copysign, (x, y)) X(FMA, fma, (x, y, z))
// clang-format on

#define PRIM_TYPE_ENUM(id, ...) PRIM_##id,
#define PRIM_OP_ENUM(id, ...) OP_##id,
typedef enum { PRIM_TYPES(PRIM_TYPE_ENUM) } PrimType;
typedef enum { PRIM_OPS(PRIM_OP_ENUM) } PrimOp;
#define PRIM_ONE_MORE(...) +1
enum {
    PRIM_TYPE_COUNT = PRIM_TYPES(PRIM_ONE_MORE),
    PRIM_OP_COUNT = PRIM_OPS(PRIM_ONE_MORE),
    PRIM_MAX_ARITY = 3
};

typedef enum {
    ACCEPTS_INTS,
    ACCEPTS_FLOATS,
    ACCEPTS_NUMBERS,
    ACCEPTS_LOGICAL, // Integers and bool.
    ACCEPTS_ANY,
} PrimAccepts;

// With t an accepted type:
typedef enum {
    SIGNATURE_SAME,    // t... -> t
    SIGNATURE_TO_BOOL, // t... -> bool
    SIGNATURE_TO_I32,  // t -> i32
    SIGNATURE_CHOICE,  // bool, t, t -> t
    SIGNATURE_SCALED,  // t, i32 -> t
    SIGNATURE_CAST,    // t -> the type named where it is used
} PrimSignature;

enum { PRIM_COMMUTES = 1, PRIM_COSTLY = 2 };

typedef struct {
    const char *name;
    size_t arity;
    PrimAccepts accepts;
    PrimSignature signature;
    unsigned flags;
} PrimInfo;

// The value's bits in its own width, zero-extended; a bool is 0 or 1.
typedef struct {
    PrimType type;
    uint64_t bits;
} Scalar;

// The `bits` of many scalars of one type. Shorter lists are not worth a form of their own.
typedef struct {
    uint64_t *at;
    size_t len;
} PackedScalars;
enum { LEAST_TABLE_LENGTH = 512 };

const PrimInfo *prim_info(PrimOp op);
const char *prim_type_name(PrimType type);
size_t prim_type_bytes(PrimType type);
bool prim_type_from_name(const char *name, PrimType *type);
bool prim_op_from_name(const char *name, PrimOp *op);
bool prim_is_signed(PrimType type); // Signed integers only.
bool prim_is_unsigned(PrimType type);
bool prim_is_int(PrimType type);
bool prim_is_float(PrimType type);
PrimType prim_unsigned_of_bytes(size_t bytes);
PrimType prim_signed_of_bytes(size_t bytes);
bool prim_accepts(PrimOp op, PrimType type);
// Whether `op` maps operands of these types to `result`.
bool prim_well_typed(PrimOp op, const PrimType *operands, PrimType result);
// The result type of an operation that is not a cast.
PrimType prim_result_type(PrimOp op, const PrimType *operands);
Scalar prim_eval(PrimOp op, const Scalar *operands, PrimType result);

// The value of `type` nearest to a number; integers wrap, and a bool is `value != 0`.
Scalar scalar_from_int(PrimType type, int64_t value);
Scalar scalar_from_double(PrimType type, double value); // Float types only.
int64_t scalar_to_int(Scalar s);                        // Integers and bool; extends by signedness.
double scalar_to_double(Scalar s);
Scalar scalar_lowest(PrimType type);
Scalar scalar_highest(PrimType type);
// The value that leaves the other operand of `op` as it is. False if there is none.
bool prim_neutral(PrimOp op, PrimType type, Scalar *neutral);
// As a literal that reads back exactly: 3i32, 0.1f32, -f64.inf, true.
void scalar_print(Text *out, Scalar s);
// A finite float without its suffix.
void scalar_print_digits(Text *out, Scalar s);

#endif
