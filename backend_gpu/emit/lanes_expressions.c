// lanes_expressions.c: Imp expressions as OpenCL vectors. Float arithmetic, logic and comparisons
// are operators, the math functions are OpenCL's, and the rest are the helpers of lanes.h.
#include "backend_gpu/emit/lanes.h"
#include "backend_gpu/imp/builder.h"

const char *lanes_type(Writer *w, PrimType type) {
    return vector_type_name(w->e->c, w->dialect, type == PRIM_BOOL ? PRIM_I32 : type);
}

Name lanes_name(Writer *w, const ImpVar *var) {
    Name known = namer_find(&w->locals, &var->type);
    if (known) return known;
    return namer_name(&w->locals, &var->type, formatted(w, "%v_lanes", var));
}

// A mask is an i32, and an f16 its bits.
Name lanes_helper(Writer *w, const char *stem, PrimType type) {
    PrimType held = type == PRIM_BOOL ? PRIM_I32 : type == PRIM_F16 ? PRIM_U16 : type;
    return helper(w->lane_helpers, formatted(w, "lanes_%s", stem), held);
}

bool lanes_have_operation(const ImpExp *e) {
    PrimType type = e->prim.args[0]->type;
    switch (e->prim.op) {
    case OP_SELECT:
    case OP_BITCAST: return true;
    case OP_CONVERT:
        return type != PRIM_F16 && e->type != PRIM_F16 &&
               !(prim_is_float(type) && e->type == PRIM_U64);
    case OP_DIV:
    case OP_MOD:
    case OP_QUOT:
    case OP_REM:
        // PoCL's vector fmod, and its pow for f64, are wrong for some large operands.
        return !prim_is_float(type) || (e->prim.op == OP_DIV && type != PRIM_F16);
    case OP_POW: return type == PRIM_F32;
    case OP_MUL_HI: return type == PRIM_U32 || type == PRIM_U64;
    case OP_LT:
    case OP_LE: return type != PRIM_F16 && type != PRIM_BOOL;
    case OP_LGAMMA: // The vector one is far from the scalar one near its zeros.
    case OP_SINPI:
    case OP_COSPI:
    case OP_TANPI: return false;
    default: return type != PRIM_F16;
    }
}

static Name spread(Writer *w, PrimType type, Name vector) {
    Name array = namer_fresh(&w->locals, formatted(w, "%s_each", vector));
    line(w, "ARR_SPREAD(%t, %s, %s);", type == PRIM_BOOL ? PRIM_I32 : type, array, vector);
    return array;
}

void lanes_open_turns(Writer *w, Name mask, ImpVars vars) {
    Name *arrays = NEW_ARRAY(w->e->arena, Name, vars.len);
    EACH (i, vars) arrays[i] = spread(w, vars.at[i]->type, lanes_name(w, vars.at[i]));
    line(w, "#pragma nounroll");
    line_open(w, mask ? "ARR_EACH_LANE_OF(%s)" : "ARR_EACH_LANE", mask);
    EACH (i, vars) line(w, "%t %v = %s[arr_lane];", vars.at[i]->type, vars.at[i], arrays[i]);
}

void lanes_open_unrolled(Writer *w, ImpVars vars) {
    line_open(w, "ARR_EACH_LANE_UNROLLED");
    EACH (i, vars)
        line(w, "%t %v = %s[arr_lane];", vars.at[i]->type, vars.at[i], lanes_name(w, vars.at[i]));
}

// An operation with no vector form, on operands that are computed in vectors.
static const char *by_turns(Writer *w, const LanePlan *plan, const ImpExp *e) {
    Arena *arena = w->e->arena;
    ImpExp scalar = *e;
    ImpVars operands = {0};
    for (size_t i = 0; i < prim_info(e->prim.op)->arity; i++) {
        const ImpExp *arg = e->prim.args[i];
        if (lanes_shape(plan, arg) == SHAPE_UNIFORM) continue;
        const char *text = lanes_text(w, plan, arg);
        scalar.prim.args[i] = writer_local(w, "operand", arg->type);
        PUSH(arena, &operands, scalar.prim.args[i]->var);
        line(w, "%s %s = %s;", lanes_type(w, arg->type), lanes_name(w, LAST(operands)), text);
    }
    Name result = namer_fresh(&w->locals, prim_info(e->prim.op)->name);
    PrimType held = e->type == PRIM_BOOL ? PRIM_I32 : e->type;
    line(w, "%t %s[%n];", held, result, (size_t)IMP_LANES);
    lanes_open_turns(w, NULL, operands);
    line(w, e->type == PRIM_BOOL ? "%s[arr_lane] = -%a;" : "%s[arr_lane] = %e;", result, &scalar);
    line_close(w);
    return formatted(w, "(*(%s *)%s)", helper(w->lane_helpers, "unaligned", held), result);
}

static const char *converted(Writer *w, const char *x, PrimType from, PrimType to) {
    if (lanes_type(w, from) == lanes_type(w, to)) return x;
    return formatted(w, "ARR_CONVERT(%s, %s)", x, lanes_type(w, to));
}

// The comparison of vectors gives integers as wide as they are.
static const char *as_mask(Writer *w, const char *comparison, PrimType operands) {
    bool fits = operands == PRIM_BOOL || prim_type_bytes(operands) == sizeof(int32_t);
    return formatted(w, fits ? "(%s)" : "ARR_CONVERT(%s, int16)", comparison);
}

// As put_conversion does for scalars.
static const char *conversion(Writer *w, const char *x, PrimType from, PrimType to) {
    size_t bytes = prim_type_bytes(from);
    if (from == to) return x;
    if (to == PRIM_BOOL) return as_mask(w, formatted(w, "%s != (%t)0", x, from), from);
    if (from == PRIM_BOOL) return converted(w, formatted(w, "(%s & 1)", x), PRIM_I32, to);
    if (prim_is_float(from) && prim_is_int(to)) {
        PrimType through = to == PRIM_I64 || to == PRIM_U32 ? PRIM_I64 : PRIM_I32;
        Name function = lanes_helper(w, through == PRIM_I64 ? "to_i64" : "to_i32", from);
        return converted(w, formatted(w, "%s(%s)", function, x), through, to);
    }
    if (prim_is_signed(from) && prim_is_unsigned(to) && bytes < prim_type_bytes(to))
        x = converted(w, x, from, prim_unsigned_of_bytes(bytes));
    return converted(w, x, from, to);
}

bool lanes_divide_as_floats(const ImpExp *e) {
    PrimOp op = e->prim.op;
    int64_t divisor = 0;
    bool divides = op == OP_DIV || op == OP_MOD || op == OP_QUOT || op == OP_REM;
    return divides && prim_is_int(e->type) &&
           !(imp_as_int(e->prim.args[1], &divisor) && divisor > 0);
}

static const char *operation(Writer *w, const ImpExp *e, const char *const *args) {
    static const char *const calls[] = {NULL, "%s(%s)", "%s(%s, %s)", "%s(%s, %s, %s)"};
    PrimOp op = e->prim.op;
    PrimType type = op == OP_SELECT ? e->type : e->prim.args[0]->type;
    if (op == OP_CONVERT) return conversion(w, args[0], type, e->type);
    if (op == OP_BITCAST) return formatted(w, "ARR_AS(%s, %s)", args[0], lanes_type(w, e->type));
    if (op == OP_NOT) return formatted(w, "~%s", args[0]);
    const char *stem =
        formatted(w, lanes_divide_as_floats(e) ? "any_%s" : "%s", prim_info(op)->name);
    Name function = lanes_helper(w, stem, type);
    if (!function) function = math_function_name(op);
    if (function)
        return formatted(w, calls[prim_info(op)->arity], function, args[0], args[1], args[2]);
    if (op == OP_NEG) return formatted(w, "(-%s)", args[0]);
    const char *infix = formatted(w, "%s%s%s", args[0], operator_symbol(op), args[1]);
    return prim_info(op)->signature == SIGNATURE_TO_BOOL ? as_mask(w, infix, type)
                                                         : formatted(w, "(%s)", infix);
}

const char *lanes_text(Writer *w, const LanePlan *plan, const ImpExp *e) {
    if (lanes_shape(plan, e) == SHAPE_UNIFORM)
        return formatted(w, e->type == PRIM_BOOL ? "((%s)-%a)" : "((%s)%a)", lanes_type(w, e->type),
                         e);
    if (e->kind == IMP_VAR) return lanes_name(w, e->var);
    if (!lanes_have_operation(e)) return by_turns(w, plan, e);
    const char *args[PRIM_MAX_ARITY] = {0};
    for (size_t i = 0; i < prim_info(e->prim.op)->arity; i++)
        args[i] = lanes_text(w, plan, e->prim.args[i]);
    return operation(w, e, args);
}
