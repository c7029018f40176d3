// imp.c: small questions about Imp that several passes ask.
#include "backend_gpu/imp/imp.h"

#include <string.h>

Scalar imp_data_element(const ImpData *data, size_t index) {
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } bits;
    size_t bytes = prim_type_bytes(data->type);
    memcpy(&bits, (const char *)data->bytes + index * bytes, bytes);
    if (bytes < 4) return (Scalar){data->type, bytes == 1 ? bits.u8 : bits.u16};
    return (Scalar){data->type, bytes == 4 ? bits.u32 : bits.u64};
}

const char *imp_leaf_name(Arena *arena, EntryLeaf leaf) {
    Text name = {.arena = arena};
    for (size_t i = 0; i < leaf.rank; i++) text_put(&name, "[]");
    text_put(&name, prim_type_name(leaf.elem));
    return text_string(&name);
}

static bool suits_static_extent(PrimOp op) {
    static const PrimOp suitable[] = {OP_ADD, OP_SUB, OP_MUL, OP_QUOT,   OP_REM,    OP_MIN,  OP_MAX,
                                      OP_AND, OP_OR,  OP_XOR, OP_NOT,    OP_SHL,    OP_ASHR, OP_EQ,
                                      OP_NE,  OP_LT,  OP_LE,  OP_SELECT, OP_CONVERT};
    for (size_t i = 0; i < COUNT_OF(suitable); i++)
        if (suitable[i] == op) return true;
    return false;
}

bool imp_is_static_extent(const ImpExp *e) {
    if (e->type != PRIM_I64 && e->type != PRIM_I32 && e->type != PRIM_BOOL) return false;
    if (e->kind == IMP_VAR) return e->var->constant && imp_is_static_extent(e->var->constant);
    if (e->kind != IMP_PRIM) return true;
    for (size_t i = 0; i < prim_info(e->prim.op)->arity; i++)
        if (!imp_is_static_extent(e->prim.args[i])) return false;
    return suits_static_extent(e->prim.op);
}
