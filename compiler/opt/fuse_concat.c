// fuse_concat.c: a par over a concatenation becomes one par for each half. The halves read their
// arrays at their own indices, without a branch.
//
//   par i < n + m { x = if i < n { xs[i] } else { ys[i - n] }; emit ... }
//     =>   par i < n { x = xs[i]; emit ... }; par i < m { x = ys[i]; emit ... }
//
// Halves that scatter can then merge with their producers. Halves that reduce have their results
// combined. Halves that make rows update one blank array, where placement builds the parts that
// would otherwise be copied.
#include "compiler/opt/fuse.h"
#include "compiler/opt/reads.h"
#include "compiler/opt/rewrite.h"
#include "compiler/opt/traits.h"

enum { MOST_COPIED_SIZE = 200, MOST_PARTS = 8 };

typedef struct {
    Program *program;
    RowReads **reads; // Set when it is rows that are split.
    size_t par_depth;
    bool changed;
} Splitter;

typedef struct {
    Value *test;      // i < n
    Value *widths[2]; // n and m
    Value *token;     // Shows that the par's width is their sum; NULL if it is that very value.
} Halves;

static const Stm *yielded_read(const Block *arm) {
    return arm->yields.len ? value_def(arm->yields.at[0], STM_INDEX) : NULL;
}

static bool is_sum_of(Value *total, const Halves *halves) {
    const Stm *sum = value_prim(unguarded(total), OP_ADD);
    return sum && sum->prim.args[0] == halves->widths[0] && sum->prim.args[1] == halves->widths[1];
}

// A size coercion leaves a check that the sum equals the size that the par runs over.
static bool find_coercion(const Stm *par, Values used, Halves *halves) {
    EACH (i, used) {
        const Stm *check = value_def(used.at[i], STM_ASSERT);
        const Stm *equal = check ? value_prim(check->check.holds, OP_EQ) : NULL;
        for (size_t side = 0; equal && side < 2; side++) {
            if (!is_sum_of(equal->prim.args[side], halves) ||
                !same_extent(equal->prim.args[1 - side], par->par.width))
                continue;
            halves->token = used.at[i];
            return true;
        }
    }
    return false;
}

// The length of the array that an arm yields an element of, if a par makes that array.
static Value *produced_length(const Block *arm) {
    const Stm *read = yielded_read(arm);
    return read && value_def(read->index.array, STM_PAR) ? read->index.array->type.dims[0] : NULL;
}

static bool is_seam(const Stm *par, const Value *condition) {
    const Stm *test = value_prim(condition, OP_LT);
    return test && !test->guards.len && test->prim.args[0] == par_index(par);
}

static bool find_scattered_halves(Program *p, Stm *par, Halves *halves) {
    EACH (i, par->par.body->stms) {
        const Stm *choice = par->par.body->stms.at[i];
        if (choice->kind != STM_IF || !is_seam(par, choice->branch.condition)) continue;
        Block *const *arms = choice->branch.arms;
        *halves = (Halves){
            choice->branch.condition, {produced_length(arms[0]), produced_length(arms[1])}, NULL};
        if (!halves->widths[1] || halves->test->def->prim.args[1] != halves->widths[0]) continue;
        if (is_sum_of(par->par.width, halves) ||
            find_coercion(par, stm_free_values(p->c->scratch, par), halves))
            return true;
    }
    return false;
}

// Whether it is evidently not negative, going by the arrays that the par uses.
static bool is_length(const Value *v, Values used, size_t depth) {
    int64_t n = 0;
    if (value_as_int(v, &n)) return n >= 0;
    if (unclamped((Value *)v) != v) return true;
    EACH (i, used) {
        Values dims = value_dims(used.at[i]);
        EACH (d, dims) {
            if (dims.at[d] == v) return true;
        }
    }
    const Stm *sum = depth ? value_prim(v, OP_ADD) : NULL;
    return sum && is_length(sum->prim.args[0], used, depth - 1) &&
           is_length(sum->prim.args[1], used, depth - 1);
}

static bool find_halves(Builder *b, Stm *par, Value *test, Halves *halves) {
    if (!is_seam(par, test)) return false;
    Value *args[] = {par->par.width, test->def->prim.args[1]};
    Value *rest = fold_prim(b, OP_SUB, args, PRIM_I64);
    Values used = stm_free_values(b->program->c->scratch, par);
    *halves = (Halves){test, {args[1], rest}, NULL};
    return rest && is_length(args[1], used, MOST_PARTS) && is_length(rest, used, MOST_PARTS);
}

static bool find_reduced_halves(Builder *b, Stm *par, Halves *halves) {
    EACH (i, par->results) {
        if (value_is_array(par->results.at[i])) return false;
    }
    EACH (i, par->par.body->stms) {
        const Stm *choice = par->par.body->stms.at[i];
        if (choice->kind == STM_IF && find_halves(b, par, choice->branch.condition, halves))
            return true;
    }
    return false;
}

// Whether an arm, at any remove, yields the elements of a whole array that is made just for it.
static bool copies_a_part(const Splitter *splitter, const Stm *choice, size_t position,
                          const Halves *halves) {
    for (size_t half = 0; half < 2; half++) {
        const Value *yield = choice->branch.arms[half]->yields.at[position];
        if (value_def(yield, STM_IF) &&
            copies_a_part(splitter, yield->def, value_position(yield), NULL))
            return true;
        const Value *part = value_def(yield, STM_INDEX) ? yield->def->index.array : NULL;
        const RowReads *reads = part ? splitter->reads[part->id] : NULL;
        if (reads && reads->reads.len == 1 && !reads->has_other_use &&
            (!halves || same_extent(part->type.dims[0], halves->widths[half])))
            return true;
    }
    return false;
}

static bool find_row_halves(const Splitter *splitter, Builder *b, Stm *par, Halves *halves) {
    const Value *element = par->par.body->yields.at[0];
    while (value_is_array(element) && value_def(element, STM_PAR) &&
           value_position(element) < element->def->par.row_count)
        element = element->def->par.body->yields.at[value_position(element)];
    const Stm *choice = value_is_array(element) ? NULL : value_def(element, STM_IF);
    return choice && find_halves(b, par, choice->branch.condition, halves) &&
           copies_a_part(splitter, choice, value_position(element), halves);
}

static bool can_split(const Splitter *splitter, Builder *b, Stm *s, Halves *halves) {
    if (s->kind != STM_PAR || par_scan(s)) return false;
    bool found = false;
    if (splitter->reads)
        found = !splitter->par_depth && s->par.row_count && !s->par.reductions.len &&
                find_row_halves(splitter, b, s, halves);
    else if (!s->results.len)
        found = find_scattered_halves(splitter->program, s, halves);
    else
        found = !splitter->par_depth && find_reduced_halves(b, s, halves);
    if (!found) return false;
    Traits traits = traits_of_stm(s);
    return !(traits.does & DOES_TRACE) && traits.size <= MOST_COPIED_SIZE;
}

static Values build_half(Builder *b, const Stm *s, const Halves *halves, size_t half) {
    Map renaming = {0};
    Value *index = build_open_par(b);
    if (half) index = build_binary(b, OP_ADD, index, halves->widths[0]);
    rename_all(b, &renaming, VALUES(par_index(s), halves->test),
               VALUES(index, core_bool(b->program, !half)));
    EACH (i, s->par.body->stms) {
        if (s->par.body->stms.at[i] != halves->test->def)
            build_clone(b, &renaming, s->par.body->stms.at[i]);
    }
    Block *body = build_close(b, renamed_all(b, &renaming, s->par.body->yields));
    CoreTypes rows = {0};
    Combiners reductions = {0};
    for (size_t row = 0; row < s->par.row_count; row++)
        PUSH(b->arena, &rows, core_row_type(s->results.at[row]->type, 1));
    EACH (i, s->par.reductions) {
        Combiner own = clone_combiner(b, &renaming, s->par.reductions.at[i]);
        PUSH(b->arena, &reductions, own);
    }
    Values results = build_par(b, halves->widths[half], body, rows, reductions);
    Stm *par = LAST(b->block->stms);
    par->attributes = s->attributes;
    add_guards(b->program, par, s->guards);
    if (halves->token) add_guards(b->program, par, VALUES(halves->token));
    return results;
}

static Value *join_rows(Builder *b, const Value *whole, Value *first, Value *second) {
    Value *joined = build_guarded(b, build_blank(b, whole->type), whole->def->guards);
    joined->name = whole->name;
    View place = view_of_row(b, whole->type.rank, (Values){0});
    joined = build_update(b, joined, place, first);
    place.offsets.at[0] = first->type.dims[0];
    return build_update(b, joined, place, second);
}

static void split(Builder *b, const Stm *s, const Halves *halves) {
    Values first = build_half(b, s, halves, 0), second = build_half(b, s, halves, 1), joined = {0};
    for (size_t row = 0; row < s->par.row_count; row++) {
        Value *rows = join_rows(b, s->results.at[row], first.at[row], second.at[row]);
        PUSH(b->arena, &joined, rows);
    }
    EACH (i, s->par.reductions) {
        size_t width = s->par.reductions.at[i].neutral.len;
        Values operands = values_concat(b->arena, values_slice(first, joined.len, width),
                                        values_slice(second, joined.len, width));
        Values combined = build_inline(b, &(Map){0}, s->par.reductions.at[i].op, operands);
        PUSH_ALL(b->arena, &joined, combined);
    }
    build_forward(b, s, joined);
}

static void split_block(Visitor *v, Block *block) {
    Splitter *splitter = v->data;
    Stms stms = block->stms;
    Builder b = {0};
    EACH (i, stms) {
        Stm *s = stms.at[i];
        splitter->par_depth += s->kind == STM_PAR;
        if (s->kind != STM_PRIM) stm_visit(v, s);
        splitter->par_depth -= s->kind == STM_PAR;
        if (s->kind == STM_PAR && !b.block) b = builder_rewrite(splitter->program, block, i);
        b.span = s->span;
        Halves halves = {0};
        if (can_split(splitter, &b, s, &halves)) {
            split(&b, s, &halves);
            program_remark(b.program, s->span, "fuse",
                           "runs once for each part of a concatenation");
            splitter->changed = true;
        } else if (b.block) {
            build_append(&b, s);
        }
    }
}

static bool split_all(Splitter splitter) {
    program_visit(splitter.program, split_block,
                  &(Visitor){.block = split_block, .data = &splitter});
    arena_release(splitter.program->c->scratch);
    return splitter.changed;
}

bool fuse_concatenations(Fusion *f) { return split_all((Splitter){.program = f->program}); }

bool fuse_concatenated_parts(Fusion *f) {
    return split_all((Splitter){.program = f->program, .reads = find_reads(f->program)});
}
