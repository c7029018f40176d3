// expressions.c: Imp expressions as C. An operation is a plain operator where that is exact, and
// otherwise a helper. Signed arithmetic that may wrap is done unsigned, with one cast for each
// chain:
//
//     i * n + j    =>    (i64)((u64)i * n + j)
#include <inttypes.h>
#include <math.h>

#include "backend_gpu/emit/writer.h"
#include "backend_gpu/imp/builder.h"

#define MATH_NAME(id, function, args) [OP_##id] = #function,
static const char *const math_functions[PRIM_OP_COUNT] = {PRIM_MATH_FUNCTIONS(MATH_NAME)[OP_LDEXP] =
                                                              "ldexp"};

static const struct {
    const char *symbol;
    Level level;
} operators[PRIM_OP_COUNT] = {
    [OP_ADD] = {" + ", LEVEL_SUM},      [OP_SUB] = {" - ", LEVEL_SUM},
    [OP_MUL] = {" * ", LEVEL_PRODUCT},  [OP_DIV] = {" / ", LEVEL_PRODUCT},
    [OP_QUOT] = {" / ", LEVEL_PRODUCT}, [OP_MOD] = {" % ", LEVEL_PRODUCT},
    [OP_REM] = {" % ", LEVEL_PRODUCT},  [OP_AND] = {" & ", LEVEL_ANY},
    [OP_OR] = {" | ", LEVEL_ANY},       [OP_XOR] = {" ^ ", LEVEL_ANY},
    [OP_EQ] = {" == ", LEVEL_COMPARE},  [OP_NE] = {" != ", LEVEL_COMPARE},
    [OP_LT] = {" < ", LEVEL_COMPARE},   [OP_LE] = {" <= ", LEVEL_COMPARE},
};

const char *operator_symbol(PrimOp op) { return operators[op].symbol; }
const char *math_function_name(PrimOp op) { return math_functions[op]; }

static bool open_if_looser(Writer *w, Level own, Level wanted) {
    if (own < wanted) put(w, "(");
    return own < wanted;
}

static void close_if(Writer *w, bool opened) {
    if (opened) put(w, ")");
}

static void put_integer(Writer *w, Scalar s, bool exact) {
    size_t bytes = prim_type_bytes(s.type);
    if (exact && bytes == 8) put(w, "(%t)", s.type);
    if (prim_is_unsigned(s.type))
        text_format(&w->out, "%" PRIu64 "%s", s.bits, bytes < 4 ? "" : "u");
    else if (bytes >= 4 && s.bits == scalar_lowest(s.type).bits)
        text_format(&w->out, "(%" PRId64 " - 1)", scalar_to_int(s) + 1);
    else
        text_format(&w->out, "%" PRId64, scalar_to_int(s));
}

static void put_constant(Writer *w, Scalar s, bool exact) {
    if (s.type == PRIM_BOOL) {
        put(w, s.bits ? "true" : "false");
    } else if (prim_is_int(s.type)) {
        put_integer(w, s, exact);
    } else if (s.type == PRIM_F16) {
        text_format(&w->out, "0x%04" PRIx64, s.bits);
    } else if (isfinite(scalar_to_double(s))) {
        scalar_print_digits(&w->out, s);
        if (s.type == PRIM_F32) put(w, "f");
    } else {
        text_format(&w->out, "%s(0x%" PRIx64 "u)", helper(&w->helpers, "from_bits", s.type),
                    s.bits);
    }
}

static void put_size(Writer *w, const ImpExp *e) {
    Emitter *emitter = w->e;
    if (e->kind == IMP_SIZE_MAX) {
        emitter->limit_is_used[e->size_class] = true;
        put(w, "(i64)%s", writer_limit_name(e->size_class));
        return;
    }
    SizeFacts *size = map_get(&emitter->sizes, e->size);
    if (!size->macro)
        size->macro = arena_format(emitter->arena, "ARR_SIZE_%s",
                                   namer_fresh(&emitter->symbols, e->size->name));
    put(w, "(i64)%s", size->macro);
}

static void put_arguments(Writer *w, const ImpExp *e) {
    for (size_t i = 0; i < prim_info(e->prim.op)->arity; i++)
        put(w, i ? ", %e" : "(%e", e->prim.args[i]);
    put(w, ")");
}

// NVRTC 13 moves a constant out of a narrow subscript as if the sum never wrapped, so that
// `xs[j ^ INT_MIN]` reads 16 GB too low. It is not shown the constants that are large enough to
// wrap a subscript into bounds. The assembler still sees them.
static void put_operand(Writer *w, const ImpExp *e, const ImpExp *x, Level level, bool exact) {
    PrimOp op = e->prim.op;
    size_t bytes = prim_type_bytes(e->type);
    Name veil = NULL;
    if (x->kind == IMP_CONSTANT && prim_is_int(e->type) && bytes < sizeof(int64_t) &&
        (op == OP_ADD || op == OP_SUB || op == OP_XOR)) {
        uint64_t top_bits = x->constant.bits >> (8 * bytes - 2) & 3;
        if (top_bits == 1 || top_bits == 2) veil = helper(&w->helpers, "veiled", e->type);
    }
    if (veil)
        put(w, "%s(%e)", veil, x);
    else
        put_expression(w, x, level, exact);
}

static void put_infix(Writer *w, const ImpExp *e, Level wanted) {
    Level own = operators[e->prim.op].level;
    bool opened = open_if_looser(w, own, wanted);
    // Compilers warn of bitwise operators that rely on precedence.
    Level right = own == LEVEL_ANY ? LEVEL_PREFIX : (Level)(own + 1);
    put_operand(w, e, e->prim.args[0], own >= LEVEL_SUM ? own : right, own != LEVEL_COMPARE);
    put(w, "%s", operators[e->prim.op].symbol);
    bool widens_itself = own >= LEVEL_SUM && prim_is_signed(e->type);
    const ImpExp *y = e->prim.args[1], *narrow = without_widening(y);
    put_operand(w, e, widens_itself && prim_is_signed(narrow->type) ? narrow : y, right, false);
    close_if(w, opened);
}

static void put_logic(Writer *w, const ImpExp *e, Level wanted) {
    PrimOp op = e->prim.op;
    const ImpExp *x = e->prim.args[0];
    bool opened = open_if_looser(w, op == OP_NOT ? LEVEL_COMPARE : LEVEL_LOGIC, wanted);
    if (op == OP_NOT) {
        put(w, "!%a", x);
    } else if (op == OP_XOR) {
        put(w, "%a != %a", x, e->prim.args[1]);
    } else {
        bool chains = x->kind == IMP_PRIM && x->prim.op == op;
        put_expression(w, x, chains ? LEVEL_LOGIC : LEVEL_COMPARE, false);
        put(w, op == OP_AND ? " && " : " || ");
        put_expression(w, e->prim.args[1], LEVEL_COMPARE, false);
    }
    close_if(w, opened);
}

static bool is_ring_operation(const ImpExp *e) {
    if (e->kind != IMP_PRIM) return false;
    PrimOp op = e->prim.op;
    return op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_NEG;
}

static PrimType wrapping_type(PrimType type) {
    return prim_type_bytes(type) == 8 ? PRIM_U64 : PRIM_U32;
}

// C widens an operand or an index by itself, as a conversion that keeps the value would.
const ImpExp *without_widening(const ImpExp *e) {
    if (e->kind != IMP_PRIM || e->prim.op != OP_CONVERT || !prim_is_int(e->type)) return e;
    const ImpExp *x = e->prim.args[0];
    bool keeps_value =
        prim_is_unsigned(x->type) || (prim_is_signed(x->type) && prim_is_signed(e->type));
    return keeps_value && prim_type_bytes(x->type) < prim_type_bytes(e->type) ? x : e;
}

// An integer expression in the unsigned type in which it wraps.
static void put_wrapping(Writer *w, const ImpExp *e, Level wanted) {
    PrimType type = wrapping_type(e->type);
    if (!is_ring_operation(e)) {
        e = without_widening(e);
        if (e->type != type || e->kind == IMP_CONSTANT) put(w, "(%t)", type);
        put_expression(w, e, LEVEL_PREFIX, e->kind != IMP_CONSTANT);
        return;
    }
    bool negates = e->prim.op == OP_NEG;
    Level own = negates ? LEVEL_SUM : operators[e->prim.op].level;
    const ImpExp *right = e->prim.args[negates ? 0 : 1];
    bool opened = open_if_looser(w, own, wanted);
    if (!negates) put_wrapping(w, e->prim.args[0], own);
    put(w, "%s", negates ? "0 - " : operators[e->prim.op].symbol);
    if (negates || is_ring_operation(right))
        put_wrapping(w, right, (Level)(own + 1));
    else
        put_operand(w, e, without_widening(right), (Level)(own + 1), false);
    close_if(w, opened);
}

static bool put_shift_by_constant(Writer *w, const ImpExp *e) {
    int64_t count;
    if (!imp_as_int(e->prim.args[1], &count)) return false;
    size_t bytes = prim_type_bytes(e->type), bits = (size_t)count & (8 * bytes - 1);
    PrimType through = e->prim.op == OP_SHL    ? wrapping_type(e->type)
                       : e->prim.op == OP_ASHR ? prim_signed_of_bytes(bytes)
                                               : prim_unsigned_of_bytes(bytes);
    if (through == e->type)
        put(w, "(");
    else
        put(w, "(%t)((%t)", e->type, through);
    put(w, e->prim.op == OP_SHL ? "%a << %n)" : "%a >> %n)", e->prim.args[0], bits);
    return true;
}

// False if the operation needs a helper.
static bool put_integer_operator(Writer *w, const ImpExp *e, Level wanted) {
    PrimOp op = e->prim.op;
    int64_t divisor;
    if (imp_never_wraps(w->e->facts.intervals, e) && prim_type_bytes(e->type) >= sizeof(int32_t)) {
        put_infix(w, e, wanted);
        return true;
    }
    if (is_ring_operation(e)) {
        bool is_cast = e->type != wrapping_type(e->type);
        if (is_cast) put(w, "(%t)", e->type);
        put_wrapping(w, e, is_cast ? LEVEL_PREFIX : wanted);
        return true;
    }
    if (op == OP_SHL || op == OP_ASHR || op == OP_LSHR) return put_shift_by_constant(w, e);
    if (op == OP_NOT) {
        put(w, "(%t)~%a", e->type, e->prim.args[0]);
        return true;
    }
    if (!operators[op].symbol) return false;
    if (operators[op].level == LEVEL_PRODUCT) {
        bool truncates = op == OP_QUOT || op == OP_REM || prim_is_unsigned(e->type);
        if (!truncates || !imp_as_int(e->prim.args[1], &divisor) || divisor <= 0) return false;
    }
    put_infix(w, e, wanted);
    return true;
}

static ImpExp conversion(PrimType to, const ImpExp *x) {
    return (ImpExp){.kind = IMP_PRIM, .type = to, .prim = {OP_CONVERT, {(ImpExp *)x}}};
}

static void put_through_f32(Writer *w, const ImpExp *e, Level wanted) {
    ImpExp wide = *e, operands[PRIM_MAX_ARITY];
    for (size_t i = 0; i < prim_info(e->prim.op)->arity; i++) {
        operands[i] = conversion(PRIM_F32, e->prim.args[i]);
        if (e->prim.args[i]->type == PRIM_F16) wide.prim.args[i] = &operands[i];
    }
    if (e->type == PRIM_F16) wide.type = PRIM_F32;
    ImpExp narrowed = conversion(e->type, &wide);
    put_expression(w, &narrowed, wanted, true);
}

static void put_float_to_integer(Writer *w, PrimType to, const ImpExp *x) {
    PrimType through = to == PRIM_U64 ? to : to == PRIM_I64 || to == PRIM_U32 ? PRIM_I64 : PRIM_I32;
    const char *stem = through == PRIM_U64 ? "to_u64" : through == PRIM_I64 ? "to_i64" : "to_i32";
    if (to != through) put(w, "(%t)", to);
    put(w, "%s(%e)", helper(&w->helpers, stem, x->type), x);
}

static void put_conversion(Writer *w, const ImpExp *e, Level wanted) {
    const ImpExp *x = e->prim.args[0];
    PrimType from = x->type, to = e->type;
    ImpExp as_f32 = conversion(PRIM_F32, x);
    if (from == to) {
        put_expression(w, x, wanted, true);
    } else if (from == PRIM_F16 && to == PRIM_F32) {
        put(w, "%s(%e)", helper(&w->helpers, "widen", PRIM_F16), x);
    } else if (to == PRIM_F16) {
        const ImpExp *wide = from == PRIM_F64 ? x : &as_f32;
        put(w, "%s(%e)", helper(&w->helpers, "narrow", wide->type), wide);
    } else if (from == PRIM_F16) {
        ImpExp from_f32 = conversion(to, &as_f32);
        put_conversion(w, &from_f32, wanted);
    } else if (to == PRIM_BOOL) {
        put(w, "(%a != 0)", x);
    } else if (prim_is_float(from) && prim_is_int(to)) {
        put_float_to_integer(w, to, x);
    } else if (prim_is_signed(from) && prim_is_unsigned(to) &&
               prim_type_bytes(from) < prim_type_bytes(to)) {
        put(w, "(%t)(%t)%a", to, prim_unsigned_of_bytes(prim_type_bytes(from)), x);
    } else {
        put(w, "(%t)%a", to, x);
    }
}

static void put_bitcast(Writer *w, const ImpExp *e, Level wanted) {
    const ImpExp *x = e->prim.args[0];
    if (x->type == e->type)
        put_expression(w, x, wanted, true);
    else if (e->type == PRIM_F32 || e->type == PRIM_F64)
        put(w, "%s(%e)", helper(&w->helpers, "from_bits", e->type), x);
    else if (x->type == PRIM_F32 || x->type == PRIM_F64)
        put(w, "(%t)%s(%e)", e->type, helper(&w->helpers, "to_bits", x->type), x);
    else
        put(w, "(%t)%a", e->type, x);
}

static void put_select(Writer *w, const ImpExp *e, Level wanted, bool exact) {
    bool opened = open_if_looser(w, LEVEL_ANY, wanted);
    put_expression(w, e->prim.args[0], LEVEL_LOGIC, false);
    put(w, " ? ");
    put_expression(w, e->prim.args[1], LEVEL_LOGIC, exact);
    put(w, " : ");
    put_expression(w, e->prim.args[2], LEVEL_LOGIC, false);
    close_if(w, opened);
}

static void put_operation(Writer *w, const ImpExp *e, Level wanted) {
    PrimOp op = e->prim.op;
    PrimType type = e->prim.args[0]->type;
    if (prim_is_int(type) && put_integer_operator(w, e, wanted)) return;
    Name function = helper(&w->helpers, prim_info(op)->name, type);
    if (function) {
        put(w, "%s", function);
        put_arguments(w, e);
    } else if (type == PRIM_F16) {
        put_through_f32(w, e, wanted);
    } else if (math_functions[op]) {
        put(w, "%s%s", math_functions[op], type == PRIM_F32 ? w->dialect->f32_suffix : "");
        put_arguments(w, e);
    } else if (op == OP_NEG) {
        put(w, e->prim.args[0]->kind == IMP_VAR ? "(-%a)" : "(-(%e))", e->prim.args[0]);
    } else if (type == PRIM_BOOL && operators[op].level != LEVEL_COMPARE) {
        put_logic(w, e, wanted);
    } else {
        put_infix(w, e, wanted);
    }
}

void put_expression(Writer *w, const ImpExp *e, Level level, bool exact) {
    if (e->kind == IMP_CONSTANT)
        put_constant(w, e->constant, exact);
    else if (e->kind == IMP_VAR)
        put(w, "%v", e->var);
    else if (e->kind != IMP_PRIM)
        put_size(w, e);
    else if (e->prim.op == OP_SELECT)
        put_select(w, e, level, exact);
    else if (e->prim.op == OP_CONVERT)
        put_conversion(w, e, level);
    else if (e->prim.op == OP_BITCAST)
        put_bitcast(w, e, level);
    else
        put_operation(w, e, level);
}

void put_assigned(Writer *w, const ImpExp *e) {
    bool converts_back = prim_is_signed(e->type) && prim_type_bytes(e->type) >= sizeof(int32_t) &&
                         is_ring_operation(e) && !imp_never_wraps(w->e->facts.intervals, e);
    if (converts_back)
        put_wrapping(w, e, LEVEL_ANY);
    else
        put_expression(w, e, LEVEL_ANY, false);
}

// Sizes are small, so plain signed arithmetic serves. Each `@` is the next operand.
static const char *static_pattern(const ImpExp *e) {
    int64_t n;
    switch (e->prim.op) {
    case OP_MIN: return "ARR_MIN(@, @)";
    case OP_MAX: return "ARR_MAX(@, @)";
    case OP_QUOT:
    case OP_REM: return imp_as_int(e->prim.args[1], &n) && n > 0 ? "(@#@)" : "(@#ARR_MAX(@, 1))";
    case OP_SHL: return "((i64)@ << @)";
    case OP_ASHR: return "(@ >> @)";
    case OP_NOT: return e->type == PRIM_BOOL ? "!@" : "~@";
    case OP_SELECT: return "(@ ? @ : @)";
    case OP_CONVERT: return e->type == PRIM_BOOL ? "(@ != 0)" : "@";
    default: return "(@#@)";
    }
}

static void put_static_extent(Writer *w, const ImpExp *e) {
    if (e->kind == IMP_VAR) e = e->var->constant;
    if (e->kind != IMP_PRIM) {
        put(w, "%e", e);
        return;
    }
    size_t next = 0;
    for (const char *at = static_pattern(e); *at; at++) {
        if (*at == '@')
            put_static_extent(w, e->prim.args[next++]);
        else if (*at == '#')
            put(w, "%s", operators[e->prim.op].symbol);
        else
            text_char(&w->out, *at);
    }
}

const char *static_extent_text(Writer *w, const ImpExp *e) {
    Text code = w->out;
    w->out = (Text){.arena = w->e->arena};
    put_static_extent(w, e);
    const char *text = text_string(&w->out);
    w->out = code;
    return text;
}
