// time_steps.c: a host loop that repeats one light stencil takes two steps in each launch, which
// halves its launches and its traffic. The second step computes each neighbour that it reads, so
// the pair is one wider stencil, in whose tiles most of that work is shared again.
//
//   loop a for n { par grid i { f a[i - 1] a[i + 1] } }
//     =>   b = loop a for n / 2 { par grid i { f (f a[i - 2] a[i]) (f a[i] a[i + 2]) } }
//          loop b for n % 2 { par grid i { f b[i - 1] b[i + 1] } }
#include "backend_gpu/plan/steps.h"
#include "compiler/opt/traits.h"

enum {
    MOST_LEVELS = 2, // A third would need a ring of planes that leaves little room for a tile.
    MOST_TAPS = 9,
    SHARED_TAPS = 3, // In two dimensions a thread shares all but a row of them with its last item.
    WORK_PER_BYTE = 7,   // Operations that a tile has time for while a GPU moves a byte.
    LARGEST_PAIR = 3000, // In statements.
};

typedef struct {
    Arena *arena;
    Stm *loop;
    Values arrays; // The loop's.
    Stms levels;
    Map data;    // Values that depend on an element.
    Map places;  // From values that are near an index to its level's par.
    Map varying; // What the loop defines.
    Map read;    // Arrays.
    size_t bytes, all_taps;
    bool strays; // One of the loop's arrays is used other than near the item.
} Stepping;

typedef struct {
    size_t taps, operations; // Along the costliest path through an item.
} Work;

// Finding the stencil.

static size_t position_of(const Stepping *x, const Value *array) {
    size_t at = 0;
    while (at < x->arrays.len && x->arrays.at[at] != array) at++;
    return at;
}

static bool is_carried(const Stepping *x, const Value *v) {
    return position_of(x, v) < x->arrays.len;
}

// Boundary rules move an index by a little, or to an end.
static bool keeps_near(PrimOp op) {
    return op == OP_ADD || op == OP_SUB || op == OP_MIN || op == OP_MAX || op == OP_MOD ||
           op == OP_REM || op == OP_SELECT || op == OP_CONVERT;
}

static void follow(Stepping *x, const Value *result, Values operands) {
    const Stm *level = NULL;
    EACH (i, operands) {
        const Stm *own = map_get(&x->places, operands.at[i]);
        if (own ? level && own != level : map_get(&x->varying, operands.at[i]) != NULL) return;
        if (own) level = own;
    }
    map_put(x->arena, &x->places, result, level);
}

static void note_read(Stepping *x, const Stm *s, Work *work) {
    const Value *array = s->index.array;
    if (map_add(x->arena, &x->read, array)) x->bytes += prim_type_bytes(array->type.elem);
    if (!is_carried(x, array)) {
        work->operations++;
        return;
    }
    work->taps++;
    x->all_taps++;
    EACH (axis, s->index.indices) {
        const Value *index = s->index.indices.at[axis];
        x->strays |=
            map_get(&x->varying, index) && map_get(&x->places, index) != x->levels.at[axis];
    }
}

static size_t larger(size_t x, size_t y) { return x > y ? x : y; }

static Work measure(Stepping *x, Stms stms);

static void note_branch(Stepping *x, const Stm *s, Work *work) {
    Block *const *arms = s->branch.arms;
    Work then = measure(x, arms[0]->stms), otherwise = measure(x, arms[1]->stms);
    work->taps += larger(then.taps, otherwise.taps);
    work->operations += larger(then.operations, otherwise.operations);
    EACH (i, s->results) {
        map_add(x->arena, &x->data, s->results.at[i]);
        follow(x, s->results.at[i], VALUES(arms[0]->yields.at[i], arms[1]->yields.at[i]));
    }
}

static void note_operation(Stepping *x, Stm *s, Work *work) {
    Values operands = {s->prim.args, prim_info(s->prim.op)->arity, 0};
    size_t first = s->prim.op == OP_SELECT;
    if (keeps_near(s->prim.op))
        follow(x, s->results.at[0], values_slice(operands, first, operands.len - first));
    bool on_data = false;
    EACH (i, operands) on_data |= map_get(&x->data, operands.at[i]) != NULL;
    if (!on_data) return;
    map_add(x->arena, &x->data, s->results.at[0]);
    work->operations += traits_of_stm(s).cost;
}

static Work measure(Stepping *x, Stms stms) {
    Work work = {0};
    EACH (i, stms) {
        Stm *s = stms.at[i];
        EACH (k, s->results) map_add(x->arena, &x->varying, s->results.at[k]);
        if (s->kind == STM_PRIM) {
            note_operation(x, s, &work);
        } else if (s->kind == STM_IF) {
            note_branch(x, s, &work);
        } else if (s->kind == STM_INDEX) {
            note_read(x, s, &work);
            map_add(x->arena, &x->data, s->results.at[0]);
        } else if (s->kind == STM_GUARD) {
            follow(x, s->results.at[0], VALUES(s->operand));
        } else {
            x->strays |= s->kind != STM_ASSERT;
        }
        EACH (k, s->results) x->strays |= value_is_array(s->results.at[k]);
    }
    return work;
}

static Stms before_last(const Block *block) {
    return (Stms){block->stms.at, block->stms.len - 1, 0};
}

// The block must end with a map, and yield all its results.
static bool find_levels(Stepping *x, const Block *block) {
    while (block->yields.len && value_is_array(block->yields.at[0])) {
        Stm *par = block->stms.len ? LAST(block->stms) : NULL;
        if (!par || !stm_is_grid(par) || !par_is_map(par) || par->attributes ||
            par->results.len != block->yields.len || x->levels.len == MOST_LEVELS)
            return false;
        EACH (i, par->results)
            if (block->yields.at[i] != par->results.at[i]) return false;
        PUSH(x->arena, &x->levels, par);
        block = par->par.body;
    }
    EACH (i, x->arrays) {
        Values dims = value_dims(x->arrays.at[i]);
        if (dims.len != x->levels.len) return false;
        EACH (axis, dims)
            if (dims.at[axis] != x->levels.at[axis]->par.width) return false;
    }
    return x->levels.len > 0;
}

static bool pays_to_pair(Stepping *x) {
    const Block *body = x->loop->loop.body;
    EACH (i, body->params) map_add(x->arena, &x->varying, body->params.at[i]);
    if (measure(x, before_last(body)).taps) return false;
    x->read = (Map){0};
    x->bytes = 0;
    Work work = {0};
    EACH (level, x->levels) {
        const Stm *par = x->levels.at[level];
        map_add(x->arena, &x->varying, par_index(par));
        map_put(x->arena, &x->places, par_index(par), par);
        work = measure(x, level + 1 < x->levels.len ? before_last(par->par.body)
                                                    : par->par.body->stms);
    }
    EACH (i, x->arrays) x->bytes += prim_type_bytes(x->arrays.at[i]->type.elem);
    size_t repeats = x->levels.len > 1 && work.taps > SHARED_TAPS ? SHARED_TAPS : work.taps;
    return !x->strays && work.taps > x->arrays.len && work.taps <= MOST_TAPS &&
           (repeats + 1) * work.operations <= WORK_PER_BYTE * x->bytes &&
           (x->all_taps + 1) * traits_of_stm(x->levels.at[0]).size <= LARGEST_PAIR;
}

// Building the pair.

typedef struct {
    const Stepping *x;
    Map earlier;   // The renaming for the first step.
    Values absent; // What stands for its results.
} Pair;

static Value *build_earlier_element(Builder *b, Pair *pair, const Stm *read, size_t which) {
    const Stms *levels = &pair->x->levels;
    Values tokens = values_copy(b->arena, read->guards);
    EACH (level, *levels) {
        const Stm *par = levels->at[level];
        Values own = needed_guards(b, &pair->earlier, par->guards);
        PUSH_ALL(b->arena, &tokens, own);
        Value *index = build_guard(b, read->index.indices.at[level], tokens);
        rename_all(b, &pair->earlier, VALUES(par_index(par)), VALUES(index));
        const Block *body = par->par.body;
        Stms stms = level + 1 < levels->len ? before_last(body) : body->stms;
        EACH (i, stms) build_clone(b, &pair->earlier, stms.at[i]);
    }
    return renamed(&pair->earlier, LAST(*levels)->par.body->yields.at[which]);
}

static void compute_reads(Builder *b, Stm *s, void *data) {
    Pair *pair = data;
    for (size_t i = 0; s->kind == STM_INDEX && i < pair->absent.len; i++) {
        if (s->index.array != pair->absent.at[i]) continue;
        build_forward(b, s, VALUES(build_earlier_element(b, pair, s, i)));
        return;
    }
    rewrite_inside(b, s, compute_reads, data);
}

// Opens a body like the loop's, and returns its index.
static Value *open_steps(Builder *b, const Stepping *x, Values *arrays) {
    build_open(b);
    EACH (i, x->arrays) {
        Value *param = build_param(b, x->arrays.at[i]->type, x->arrays.at[i]->name);
        PUSH(b->arena, arrays, param);
    }
    return build_param(b, x->loop->loop.count->type, LAST(x->loop->loop.body->params)->name);
}

static Values build_pairs(Builder *b, const Stepping *x, Value *pairs) {
    const Block *body = x->loop->loop.body;
    Values arrays = {0};
    Value *index = open_steps(b, x, &arrays), *step = build_binary(b, OP_ADD, index, index);
    Pair pair = {.x = x};
    rename_all(b, &pair.earlier, body->params, values_concat(b->arena, arrays, VALUES(step)));
    Stms before = before_last(body);
    EACH (i, before) build_clone(b, &pair.earlier, before.at[i]);
    EACH (i, arrays) PUSH(b->arena, &pair.absent, core_value(b->program, arrays.at[i]->type, NULL));
    step = build_binary(b, OP_ADD, step, core_int(b->program, step->type.elem, 1));
    Values next =
        build_inline(b, &(Map){0}, body, values_concat(b->arena, pair.absent, VALUES(step)));
    compute_reads(b, b->block->stms.at[--b->block->stms.len], &pair);
    Values results = build_loop(b, x->loop->loop.initial, pairs, 0, build_close(b, next));
    add_guards(b->program, builder_last(b), x->loop->guards);
    return results;
}

static Value *build_pair_count(Builder *b, Value *steps) {
    Program *p = b->program;
    Stm *s = stm_new(b, STM_TUNABLE);
    s->tunable.name = intern(p->c, "plan.steps_per_launch");
    s->tunable.fallback = core_i64(p, 2);
    Value *wanted =
        build_binary(b, OP_LE, s->tunable.fallback, build_single(b, s, core_scalar_type(PRIM_I64)));
    Value *half = build_binary(b, OP_QUOT, steps, core_int(p, steps->type.elem, 2));
    return build_select(b, wanted, half, core_int(p, steps->type.elem, 0));
}

static void build_both_loops(Builder *b, const Stepping *x) {
    Stm *loop = x->loop;
    Value *steps = build_binary(b, OP_MAX, loop->loop.count,
                                core_int(b->program, loop->loop.count->type.elem, 0));
    Value *pairs = build_pair_count(b, steps), *done = build_binary(b, OP_ADD, pairs, pairs);
    Values paired = build_pairs(b, x, pairs), arrays = {0};
    Value *left = build_binary(b, OP_SUB, steps, done), *index = open_steps(b, x, &arrays);
    Value *step = build_binary(b, OP_ADD, done, index);
    Values next =
        build_inline(b, &(Map){0}, loop->loop.body, values_concat(b->arena, arrays, VALUES(step)));
    Values results = build_loop(b, paired, left, 0, build_close(b, next));
    add_guards(b->program, builder_last(b), loop->guards);
    build_forward(b, loop, results);
}

static bool suits(Stepping *x) {
    const Stm *s = x->loop;
    if (s->kind != STM_LOOP || !s->loop.count || s->attributes) return false;
    x->arrays = values_slice(s->loop.body->params, 0, s->results.len);
    return find_levels(x, s->loop.body) && pays_to_pair(x);
}

static void pair_steps(Builder *b, Stm *s, void *changed) {
    Stepping x = {.arena = builder_scratch(b), .loop = s};
    if (s->kind != STM_LOOP && s->kind != STM_IF) {
        build_append(b, s);
    } else if (!suits(&x)) {
        rewrite_inside(b, s, pair_steps, changed);
    } else {
        b->span = s->span;
        build_both_loops(b, &x);
        program_remark(b->program, s->span, "tiling",
                       "takes two steps of its stencil in each launch");
        *(bool *)changed = true;
    }
}

bool plan_time_steps(Program *p) {
    bool changed = false;
    rewrite_program(p, pair_steps, &changed, &(Map){0});
    return changed;
}
