// spelling.c: the tables of spelling.h.
#include "backend_gpu/imp/spelling.h"

#include "backend_gpu/imp/names.h"

// clang-format off
const char *const imp_space_words[] = {
    [SPACE_HOST] = "host", [SPACE_GLOBAL] = "global", [SPACE_SHARED] = "shared",
    [SPACE_PRIVATE] = "private", NULL};
const char *const imp_size_class_words[] = {
    [SIZE_THRESHOLD] = "threshold", [SIZE_BLOCK] = "block_size", [SIZE_GRID] = "grid_size",
    [SIZE_TILE] = "tile", [SIZE_REGISTER_TILE] = "register_tile", [SIZE_ITEMS] = "items_per_thread",
    [SIZE_SHARED_MEMORY] = "shared_memory", [SIZE_USER] = "user", NULL};
const char *const imp_atomic_words[] = {
    [ATOMIC_ADD] = "add", [ATOMIC_FADD] = "fadd", [ATOMIC_SMAX] = "smax", [ATOMIC_SMIN] = "smin",
    [ATOMIC_UMAX] = "umax", [ATOMIC_UMIN] = "umin", [ATOMIC_AND] = "and", [ATOMIC_OR] = "or",
    [ATOMIC_XOR] = "xor", [ATOMIC_CMPXCHG] = "cmpxchg", [ATOMIC_XCHG] = "xchg",
    [ATOMIC_WRITE] = "write", [ATOMIC_READ] = "read", NULL};
const char *const imp_fence_words[] = {[FENCE_LOCAL] = "local", [FENCE_GLOBAL] = "global", NULL};
const char *const imp_query_words[] = {
    [QUERY_BLOCK_ID] = "block_id", [QUERY_LOCAL_ID] = "local_id", [QUERY_LOCAL_SIZE] = "local_size",
    [QUERY_LOCKSTEP_WIDTH] = "lockstep_width", NULL};
const char *const imp_shuffle_words[] = {
    [SHUFFLE_INDEX] = "index", [SHUFFLE_UP] = "up", [SHUFFLE_DOWN] = "down", [SHUFFLE_XOR] = "xor",
    NULL};
const char *const imp_vote_words[] = {
    [VOTE_ANY] = "any", [VOTE_ALL] = "all", [VOTE_BALLOT] = "ballot", [VOTE_MATCH] = "match", NULL};
const char *const imp_use_words[] = {
    [USE_SCALAR] = "scalar", [USE_MEMORY] = "memory", [USE_CONST] = "const", NULL};
const char *const imp_entry_kind_words[] = {
    [ENTRY_PLAIN] = "plain", [ENTRY_RECORD] = "record", [ENTRY_SUM] = "sum",
    [ENTRY_HIDDEN] = "hidden", NULL};
const char *const imp_statement_words[] = {
    [IMP_DECLARE] = "let", [IMP_SET] = "set", [IMP_READ] = "read", [IMP_WRITE] = "write",
    [IMP_VECTOR] = "vector", [IMP_ALLOCATE] = "allocate", [IMP_FREE] = "free", [IMP_COPY] = "copy",
    [IMP_IF] = "if", [IMP_FOR] = "for", [IMP_WHILE] = "while", [IMP_CALL] = "call",
    [IMP_ASSERT] = "assert", [IMP_ZERO] = "zero", [IMP_TRACE] = "trace",
    [IMP_CALL_KERNEL] = "call_kernel", [IMP_GET_SIZE] = "get_size",
    [IMP_CMP_SIZE_LE] = "cmp_size_le", [IMP_GET_SIZE_MAX] = "get_size_max", [IMP_QUERY] = "query",
    [IMP_SHARED_ALLOC] = "shared_alloc", [IMP_BARRIER] = "barrier", [IMP_MEM_FENCE] = "mem_fence",
    [IMP_ERROR_SYNC] = "error_sync", [IMP_ATTEMPT] = "attempt", [IMP_SHUFFLE] = "shuffle",
    [IMP_VOTE] = "vote", [IMP_ATOMIC] = "atomic", [IMP_PAUSE] = "pause", NULL};
// clang-format on

ImpOperator imp_operator(PrimOp op, bool on_booleans) {
    switch (op) {
    case OP_OR: return on_booleans ? (ImpOperator){"||", IMP_LOOSEST} : (ImpOperator){"|", 4};
    case OP_AND: return on_booleans ? (ImpOperator){"&&", 2} : (ImpOperator){"&", 5};
    case OP_EQ: return (ImpOperator){"==", IMP_COMPARISON};
    case OP_NE: return (ImpOperator){"!=", IMP_COMPARISON};
    case OP_LT: return (ImpOperator){"<", IMP_COMPARISON};
    case OP_LE: return (ImpOperator){"<=", IMP_COMPARISON};
    case OP_ADD: return (ImpOperator){"+", 6};
    case OP_SUB: return (ImpOperator){"-", 6};
    case OP_MUL: return (ImpOperator){"*", 7};
    case OP_NOT: return (ImpOperator){"!", IMP_PREFIX};
    default: return (ImpOperator){NULL, 0};
    }
}

bool imp_is_reserved(const char *word) {
    PrimType type;
    return prim_type_from_name(word, &type) ||
           word_in(" true false read get_size cmp_size_le get_size_max query shared_alloc shuffle "
                   "vote atomic ",
                   word);
}
