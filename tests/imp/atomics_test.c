// atomics_test.c: every atomic at every type that it suits, in global and shared memory. A block's
// threads contend for three adjacent cells, and a fourth must stay as it was. If the operations
// took place one at a time, then the values that a cell's threads found, with its last, are its
// first with those that they left.
#include <inttypes.h>

#include "backend_gpu/imp/spelling.h"
#include "tests/imp/generated.h"

enum { THREADS = 64, CONTENDED = 3, CELLS = 4, WORDS = THREADS + CELLS };

typedef struct {
    AtomicOp op;
    PrimType type;
    Space space;
    bool ordered;
} Case;
typedef VEC(Case) Cases;

static bool suits(AtomicOp op, PrimType type) {
    if (op >= ATOMIC_CMPXCHG) return true;
    if (op == ATOMIC_FADD) return prim_is_float(type);
    return op >= ATOMIC_AND ? !prim_is_float(type) : prim_is_int(type);
}

static Cases make_cases(Arena *arena) {
    Cases cases = {0};
    for (PrimType type = 0; type <= PRIM_BOOL; type++)
        for (Space space = SPACE_GLOBAL; space <= SPACE_SHARED; space++)
            for (AtomicOp op = 0; op <= ATOMIC_READ; op++) {
                if (suits(op, type)) PUSH(arena, &cases, (Case){op, type, space, false});
                if (op >= ATOMIC_XCHG) PUSH(arena, &cases, (Case){op, type, space, true});
            }
    return cases;
}

// The first THREADS are the threads' operands, and the rest the cells' first values. The floats are
// small whole numbers, whose sum does not depend on the order.
static Scalar input(PrimType type, size_t index) {
    uint64_t random = hash_mix(hash_mix(7, index), type);
    if (type == PRIM_BOOL) return scalar_from_int(type, (int64_t)(random >> 40 & 1));
    return scalar_from_int(type,
                           prim_is_float(type) ? (int64_t)(random >> 59) - 9 : (int64_t)random);
}

static void write_case(Arena *arena, Text *out, Case test, size_t index) {
    const char *type = prim_type_name(test.type);
    size_t first = index * WORDS;
    text_format(out, "if thread < %d { write %s cells[thread] = initial }\nbarrier global\n", CELLS,
                type);
    text_format(out, "%satomic %s%s %s cells[cell]%s%s\n",
                test.op == ATOMIC_WRITE ? "let old = value\n" : "let old = ",
                test.ordered ? "ordered " : "", imp_atomic_words[test.op], type,
                test.op == ATOMIC_CMPXCHG ? ", expected" : "",
                test.op == ATOMIC_READ ? "" : ", value");
    text_format(out, "write u64 results[%zu + thread] = %s\nbarrier global\n", first,
                text_to_bits(arena, test.type, "old"));
    text_format(out,
                "if thread < %d {\nlet last = read %s cells[thread]\nwrite u64 results[%zu + "
                "thread] = %s\n}\n",
                CELLS, type, first + THREADS, text_to_bits(arena, test.type, "last"));
}

static void open_kernel(Arena *arena, Text *out, Case test) {
    static const struct {
        const char *name, *index;
    } inputs[] = {
        {"value", "thread"}, {"initial", "64 + rem(thread, 4)"}, {"expected", "64 + cell"}};
    const char *type = prim_type_name(test.type);
    if (test.space == SPACE_GLOBAL)
        text_format(out, "let cells: global\nallocate cells [%d]%s\n", CELLS, type);
    text_format(out, "call_kernel %s_%s grid [1] block [const %d] {\n", imp_space_words[test.space],
                type, THREADS);
    if (test.space == SPACE_SHARED)
        text_format(out, "let cells = shared_alloc [%d]%s\n", CELLS, type);
    text_format(out,
                "let lane = query local_id 0\nlet thread = i64(lane)\nlet cell = rem(thread, %d)\n",
                CONTENDED);
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        text_format(out, "let bits = read u64 inputs[%d + %s]\nlet %s = %s\n",
                    (int)test.type * WORDS, inputs[i].index, inputs[i].name,
                    text_from_bits(arena, test.type, "bits"));
}

static void write_program(Compilation *c, Text *out, const char *device) {
    (void)device;
    Cases cases = make_cases(c->arena);
    size_t count = (size_t)PRIM_TYPE_COUNT * WORDS;
    for (size_t i = 0; i < count; i++)
        text_format(out, "%s%" PRIu64, i ? ", " : "data table: u64 = [",
                    input((PrimType)(i / WORDS), i % WORDS).bits);
    text_format(
        out,
        "]\nentry main() -> []u64\nfunction main() -> (n: i64, results: global) {\n"
        "set n = %zu\nallocate results [n]u64\nlet inputs: global\nallocate inputs [%zu]u64\n"
        "copy [%zu]u64 inputs[0] strides [1] = table[0] strides [1]\n",
        cases.len * WORDS, count, count);
    EACH (i, cases) {
        if (i == 0 || cases.at[i].space != cases.at[i - 1].space) {
            if (i) text_put(out, "}\n");
            open_kernel(c->arena, out, cases.at[i]);
        }
        write_case(c->arena, out, cases.at[i], i);
    }
    text_put(out, "}\n}\n");
}

static uint64_t apply(Case test, uint64_t old, size_t thread) {
    static const PrimOp combiners[] = {OP_ADD, OP_ADD, OP_MAX, OP_MIN, OP_MAX,
                                       OP_MIN, OP_AND, OP_OR,  OP_XOR};
    uint64_t value = input(test.type, thread).bits;
    if (test.op == ATOMIC_READ) return old;
    if (test.op == ATOMIC_CMPXCHG)
        return old == input(test.type, THREADS + thread % CONTENDED).bits ? value : old;
    if (test.op > ATOMIC_XOR) return value;
    PrimType type = test.type;
    if (test.op == ATOMIC_SMAX || test.op == ATOMIC_SMIN)
        type = prim_signed_of_bytes(prim_type_bytes(type));
    if (test.op == ATOMIC_UMAX || test.op == ATOMIC_UMIN)
        type = prim_unsigned_of_bytes(prim_type_bytes(type));
    return prim_eval(combiners[test.op], (Scalar[]){{type, old}, {type, value}}, type).bits;
}

static bool cell_is_sound(Case test, const uint64_t *words, size_t cell) {
    uint64_t first = input(test.type, THREADS + cell).bits, last = words[THREADS + cell];
    if (cell >= CONTENDED) return last == first;
    // Sums of hashes compare the two collections without sorting them.
    uint64_t found = hash_mix(1, last), left = hash_mix(1, first), folded = first;
    bool last_was_written = false;
    for (size_t thread = cell; thread < THREADS; thread += CONTENDED) {
        found += hash_mix(1, words[thread]);
        left += hash_mix(1, apply(test, words[thread], thread));
        folded = apply(test, folded, thread);
        last_was_written |= last == input(test.type, thread).bits;
    }
    if (test.op == ATOMIC_WRITE) return last_was_written;
    if (test.op == ATOMIC_CMPXCHG || test.op == ATOMIC_XCHG)
        return found == left && last_was_written;
    return found == left && last == folded;
}

static void judge(Compilation *c, Tally *tally, const uint64_t *results, size_t count) {
    Cases cases = make_cases(c->arena);
    if (!EXPECT(tally, count == cases.len * WORDS)) return;
    EACH (i, cases) {
        Case test = cases.at[i];
        for (size_t cell = 0; cell < CELLS; cell++)
            if (!EXPECT(tally, cell_is_sound(test, results + i * WORDS, cell)))
                fprintf(stderr, "  %s%s on %s %s, cell %zu\n", test.ordered ? "ordered " : "",
                        imp_atomic_words[test.op], imp_space_words[test.space],
                        prim_type_name(test.type), cell);
    }
}

int main(int argc, char **argv) {
    return generated_main(&(GeneratedTest){write_program, judge}, argc, argv);
}
