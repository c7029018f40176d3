// verify_types.c: the types and spaces of each statement's operands, and of entry points.
#include "backend_gpu/imp/spelling.h"
#include "backend_gpu/imp/verify.h"

enum { MAX_VECTOR_COUNT = 1024 };

static void check_scalar(Verifier *v, const ImpExp *e) {
    verify_that(v, e->kind != IMP_SIZE && e->kind != IMP_SIZE_MAX,
                "a size is read by get_size or get_size_max, not in an expression");
    if (e->kind == IMP_VAR) {
        verify_that(v, !e->var->is_memory, "`%s` is memory, not a scalar", verify_name(e->var));
        verify_that(v, e->type == e->var->type, "`%s` is used at another type than its own",
                    verify_name(e->var));
    }
    if (e->kind != IMP_PRIM) return;
    const PrimInfo *info = prim_info(e->prim.op);
    PrimType types[PRIM_MAX_ARITY];
    for (size_t i = 0; i < info->arity; i++) {
        check_scalar(v, e->prim.args[i]);
        types[i] = e->prim.args[i]->type;
    }
    if (prim_well_typed(e->prim.op, types, e->type)) return;
    Text listed = {.arena = v->arena};
    for (size_t i = 0; i < info->arity; i++)
        text_format(&listed, "%s%s", i ? ", " : "", prim_type_name(types[i]));
    verify_that(v, false, "`%s` does not take (%s) to %s", info->name, text_string(&listed),
                prim_type_name(e->type));
}

static void expect_type(Verifier *v, const ImpExp *e, PrimType type, const char *what) {
    check_scalar(v, e);
    verify_that(v, e->type == type, "%s has type %s, but must have type %s", what,
                prim_type_name(e->type), prim_type_name(type));
}

static void expect_integer(Verifier *v, const ImpExp *e, const char *what) {
    check_scalar(v, e);
    verify_that(v, prim_is_int(e->type), "%s has type %s, but must be an integer", what,
                prim_type_name(e->type));
}

static void expect_integers(Verifier *v, ImpExps exps, const char *what) {
    EACH (i, exps) expect_integer(v, exps.at[i], what);
}

static void expect_memory(Verifier *v, const ImpVar *var) {
    verify_that(v, var->is_memory, "`%s` is a scalar, not memory", verify_name(var));
}

static void expect_element(Verifier *v, const ImpVar *memory, const ImpExp *index) {
    expect_memory(v, memory);
    expect_integer(v, index, "an index");
}

static void expect_result(Verifier *v, const ImpStm *s, PrimType type) {
    verify_that(v, s->var && !s->var->is_memory && s->var->type == type,
                "`%s` must declare a variable of type %s", imp_statement_words[s->kind],
                prim_type_name(type));
}

static const char *kind_of(Verifier *v, const ImpVar *var) {
    if (!var->is_memory) return prim_type_name(var->type);
    return arena_format(v->arena, "%s memory", imp_space_words[var->space]);
}

static void expect_alike(Verifier *v, const ImpVar *to, const ImpVar *from) {
    bool alike = to->is_memory ? from->is_memory && to->space == from->space
                               : !from->is_memory && to->type == from->type;
    if (alike) return;
    verify_that(v, false, "`%s` is %s, but `%s` is %s", verify_name(to), kind_of(v, to),
                verify_name(from), kind_of(v, from));
}

static void expect_assignable(Verifier *v, const ImpVar *to, const ImpExp *value) {
    if (value->kind == IMP_VAR && value->var->is_memory) {
        expect_alike(v, to, value->var);
    } else if (verify_that(v, !to->is_memory, "`%s` is memory, but is given a scalar",
                           verify_name(to))) {
        check_scalar(v, value);
        verify_that(v, value->type == to->type, "`%s` has type %s, but is given a value of type %s",
                    verify_name(to), prim_type_name(to->type), prim_type_name(value->type));
    }
}

static void check_vector(Verifier *v, const ImpStm *s) {
    size_t count = s->vector.count;
    expect_element(v, s->vector.to, s->vector.to_index);
    expect_element(v, s->vector.from, s->vector.from_index);
    verify_that(v, count > 0 && count <= MAX_VECTOR_COUNT && (count & (count - 1)) == 0,
                "a vector's length must be a power of two up to %d", MAX_VECTOR_COUNT);
    verify_that(v,
                (s->vector.to->space == SPACE_PRIVATE) != (s->vector.from->space == SPACE_PRIVATE),
                "a vector moves between private memory and another space");
}

static void check_region(Verifier *v, const ImpRegion *region, size_t rank) {
    expect_element(v, region->memory, region->offset);
    expect_integers(v, region->strides, "a stride");
    verify_that(v, region->strides.len == rank, "a copy of rank %zu has %zu strides for `%s`", rank,
                region->strides.len, verify_name(region->memory));
}

static void check_call(Verifier *v, const ImpStm *s) {
    const ImpFunction *f = s->call.callee;
    if (!verify_that(v, s->call.args.len == f->params.len && s->call.results.len == f->results.len,
                     "`%s` has %zu parameters and %zu results, but the call has %zu and %zu",
                     f->name, f->params.len, f->results.len, s->call.args.len, s->call.results.len))
        return;
    EACH (i, f->params) expect_assignable(v, f->params.at[i], s->call.args.at[i]);
    EACH (i, f->results) expect_alike(v, s->call.results.at[i], f->results.at[i]);
}

static void check_assert(Verifier *v, const ImpStm *s) {
    expect_type(v, s->check.holds, PRIM_BOOL, "the condition");
    expect_integers(v, s->check.args, "a message's argument");
    size_t holes = 0;
    for (const char *at = s->check.message; *at; at++)
        if (at[0] == '{' && (at[1] == '{' || at[1] == '}')) holes += *++at == '}';
    verify_that(v, holes == s->check.args.len, "the message has %zu `{}` for %zu arguments", holes,
                s->check.args.len);
}

static void check_launch(Verifier *v, const ImpKernel *k) {
    verify_that(v, k->grid.len >= 1 && k->grid.len <= 3 && k->block.len >= 1 && k->block.len <= 3,
                "a grid and a block have 1 to 3 dimensions each");
    expect_integers(v, k->grid, "a grid dimension");
    EACH (i, k->block) expect_integer(v, k->block.at[i].size, "a block dimension");
}

static bool atomic_suits(AtomicOp op, PrimType type) {
    switch (op) {
    case ATOMIC_FADD: return prim_is_float(type);
    case ATOMIC_ADD:
    case ATOMIC_SMAX:
    case ATOMIC_SMIN:
    case ATOMIC_UMAX:
    case ATOMIC_UMIN: return prim_is_int(type);
    case ATOMIC_AND:
    case ATOMIC_OR:
    case ATOMIC_XOR: return !prim_is_float(type);
    default: return true;
    }
}

static void check_atomic(Verifier *v, const ImpStm *s) {
    AtomicOp op = s->atomic.op;
    PrimType type = s->atomic.type;
    expect_element(v, s->atomic.memory, s->atomic.index);
    Space space = s->atomic.memory->space;
    verify_that(v, space == SPACE_GLOBAL || space == SPACE_SHARED,
                "an atomic acts on global or shared memory");
    verify_that(v, atomic_suits(op, type), "there is no atomic `%s` on %s", imp_atomic_words[op],
                prim_type_name(type));
    if (op != ATOMIC_READ) expect_type(v, s->atomic.value, type, "the atomic's operand");
    if (op == ATOMIC_CMPXCHG) expect_type(v, s->atomic.expected, type, "the expected value");
    if (s->var) verify_that(v, op != ATOMIC_WRITE, "an atomic write has no result");
    if (s->var) expect_result(v, s, type);
}

static void check_size(Verifier *v, const ImpStm *s) {
    const ImpSize *size = s->size.size;
    bool compares = s->kind == IMP_CMP_SIZE_LE;
    expect_result(v, s, compares ? PRIM_BOOL : PRIM_I64);
    if (!compares && !s->size.operand) return;
    expect_type(v, s->size.operand, PRIM_I64, "the size's operand");
    SizeClass wanted = compares ? SIZE_THRESHOLD : SIZE_USER;
    verify_that(v, size->size_class == wanted, "`%s` must be a size of class %s", size->name,
                imp_size_class_words[wanted]);
}

void verify_types(Verifier *v, ImpStm *s) {
    switch (s->kind) {
    case IMP_DECLARE:
    case IMP_SET:
        if (s->value) expect_assignable(v, s->var, s->value);
        break;
    case IMP_READ:
        expect_element(v, s->access.memory, s->access.index);
        expect_result(v, s, s->access.type);
        break;
    case IMP_WRITE:
        expect_element(v, s->access.memory, s->access.index);
        expect_type(v, s->access.value, s->access.type, "the value written");
        break;
    case IMP_VECTOR: check_vector(v, s); break;
    case IMP_ALLOCATE:
    case IMP_ZERO:
    case IMP_SHARED_ALLOC:
        expect_memory(v, s->var);
        expect_integer(v, s->extent.count, "a count");
        break;
    case IMP_FREE: expect_memory(v, s->var); break;
    case IMP_COPY:
        expect_integers(v, s->copy.shape, "a dimension");
        check_region(v, &s->copy.to, s->copy.shape.len);
        check_region(v, &s->copy.from, s->copy.shape.len);
        break;
    case IMP_IF: expect_type(v, s->branch.condition, PRIM_BOOL, "the condition"); break;
    case IMP_FOR:
        expect_integer(v, s->loop.end, "a loop's bound");
        expect_type(v, s->loop.start, s->loop.end->type, "the loop's start");
        expect_type(v, s->loop.step, s->loop.end->type, "the loop's step");
        expect_result(v, s, s->loop.end->type);
        break;
    case IMP_WHILE: expect_type(v, s->loop.end, PRIM_BOOL, "the condition"); break;
    case IMP_CALL: check_call(v, s); break;
    case IMP_ASSERT: check_assert(v, s); break;
    case IMP_TRACE:
        if (s->trace.value) check_scalar(v, s->trace.value);
        break;
    case IMP_CALL_KERNEL: check_launch(v, s->kernel); break;
    case IMP_GET_SIZE:
    case IMP_CMP_SIZE_LE: check_size(v, s); break;
    case IMP_GET_SIZE_MAX: expect_result(v, s, PRIM_I64); break;
    case IMP_QUERY:
        verify_that(v, s->query.dimension < 3, "the dimensions are 0, 1 and 2");
        expect_result(v, s, PRIM_I32);
        break;
    case IMP_SHUFFLE:
        check_scalar(v, s->shuffle.value);
        expect_integer(v, s->shuffle.lane, "a lane");
        expect_integer(v, s->shuffle.width, "a width");
        expect_result(v, s, s->shuffle.value->type);
        break;
    case IMP_VOTE:
        expect_type(v, s->vote.value, s->vote.mode == VOTE_MATCH ? PRIM_U8 : PRIM_BOOL, "a vote");
        expect_result(v, s, imp_vote_result(s->vote.mode));
        break;
    case IMP_ATOMIC: check_atomic(v, s); break;
    case IMP_BARRIER:
    case IMP_MEM_FENCE:
    case IMP_ERROR_SYNC:
    case IMP_ATTEMPT:
    case IMP_PAUSE: break;
    }
}

static size_t check_field_leaves(Verifier *v, const EntryType *type, const EntryType *field,
                                 size_t at) {
    EACH (i, field->leaves) {
        EntryLeaf leaf = field->leaves.at[i];
        bool matches = at + i < type->leaves.len && type->leaves.at[at + i].elem == leaf.elem &&
                       type->leaves.at[at + i].rank == leaf.rank && leaf.rank >= type->rank;
        verify_that(v, matches, "the leaves of `%s` are not those of its fields", type->name);
    }
    return at + field->leaves.len;
}

static void check_entry_type(Verifier *v, const EntryType *type) {
    if (type->kind == ENTRY_PLAIN || type->kind == ENTRY_HIDDEN) return;
    size_t at = type->kind == ENTRY_SUM;
    if (type->kind == ENTRY_SUM)
        verify_that(v,
                    type->leaves.len && prim_is_int(type->leaves.at[0].elem) &&
                        type->leaves.at[0].rank == type->rank,
                    "the first leaf of the sum `%s` must be an integer tag", type->name);
    EACH (i, type->fields) {
        check_entry_type(v, type->fields.at[i].type);
        at = check_field_leaves(v, type, type->fields.at[i].type, at);
    }
    verify_that(v, at == type->leaves.len, "`%s` has more leaves than its fields", type->name);
}

static void check_leaves(Verifier *v, const ImpFunction *f, const char *side,
                         const EntryValue *values, size_t count, ImpVars vars) {
    size_t at = 0;
    bool matches = true;
    for (size_t i = 0; i < count; i++) {
        check_entry_type(v, values[i].type);
        EACH (j, values[i].type->leaves) {
            EntryLeaf leaf = values[i].type->leaves.at[j];
            for (size_t axis = 0; axis <= leaf.rank; axis++, at++) {
                const ImpVar *var = at < vars.len ? vars.at[at] : NULL;
                PrimType scalar = leaf.rank ? PRIM_I64 : leaf.elem;
                if (leaf.rank && axis == leaf.rank)
                    matches &= var && imp_is_counted(var);
                else
                    matches &= var && !var->is_memory && var->type == scalar;
            }
        }
    }
    verify_that(v, matches && at == vars.len,
                "the %s of `%s` do not match its entry point's: each array is its dimensions "
                "(i64) and then its memory",
                side, f->name);
}

void verify_entry_signature(Verifier *v, const ImpFunction *f) {
    const EntrySignature *entry = f->entry;
    check_leaves(v, f, "parameters", entry->params.at, entry->params.len, f->params);
    check_leaves(v, f, "results", entry->results.at, entry->results.len, f->results);
}
