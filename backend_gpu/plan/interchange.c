// interchange.c: a host loop that only maps its arrays to new ones, element by element, becomes one
// map in which each element has a loop of its own. That is one launch, with the state in registers.
//
//   loop (s = s0) for t < n { par i { f s[i] a[t, i] } }
//     =>   par i { loop (x = s0[i]) for t < n { f x a[t, i] } }
#include "backend_gpu/plan/steps.h"

// The maps of a perfect nest, outermost first. Each yields all the rows of the next, in order.
static Stms perfect_nest(Arena *arena, Stm *par) {
    Stms levels = {0};
    while (par && par_is_map(par) && !par->attributes) {
        PUSH(arena, &levels, par);
        Values yields = par->par.body->yields;
        if (!value_is_array(yields.at[0])) return levels;
        par = value_def(yields.at[0], STM_PAR);
        if (!par || !LAST(levels)->par.body->stms.len ||
            par != LAST(LAST(levels)->par.body->stms) || par->results.len != yields.len)
            break;
        EACH (i, yields) {
            if (yields.at[i] != par->results.at[i]) return (Stms){0};
        }
    }
    return (Stms){0};
}

typedef struct {
    Values params; // The loop's arrays.
    Stms levels;
    bool strays;
} Shape;

static size_t position_among(Values values, const Value *v) {
    size_t at = 0;
    while (at < values.len && values.at[at] != v) at++;
    return at;
}

static bool reads_own_element(const Shape *shape, const Stm *s) {
    if (s->kind != STM_INDEX || position_among(shape->params, s->index.array) == shape->params.len)
        return false;
    EACH (i, shape->levels) {
        if (s->index.indices.at[i] != par_index(shape->levels.at[i])) return false;
    }
    return true;
}

static void note_stray_use(Visitor *v, Value **slot) {
    Shape *shape = v->data;
    shape->strays |= position_among(shape->params, *slot) < shape->params.len;
}

static bool is_level(const Shape *shape, const Stm *s) {
    EACH (i, shape->levels) {
        if (shape->levels.at[i] == s) return true;
    }
    return false;
}

static void search_block(Visitor *v, Block *block) {
    Shape *shape = v->data;
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        if (reads_own_element(shape, s)) continue;
        shape->strays |= !is_level(shape, s) &&
                         (stm_makes_array(s, NULL) || s->kind == STM_PAR || s->kind == STM_CALL ||
                          s->kind == STM_TUNABLE || !s->results.len);
        stm_visit(v, s);
    }
}

static bool has_shape(const Value *array, Stms levels) {
    if (array->type.rank != levels.len) return false;
    EACH (i, levels) {
        if (array->type.dims[i] != levels.at[i]->par.width) return false;
    }
    return true;
}

static bool find_shape(Arena *arena, Stm *loop, Shape *shape) {
    Block *body = loop->loop.body;
    if (!loop->loop.count || loop->attributes || !body->stms.len || !body->yields.len ||
        LAST(body->stms)->kind != STM_PAR || !LAST(body->stms)->results.len)
        return false;
    *shape = (Shape){values_slice(body->params, 0, body->yields.len),
                     perfect_nest(arena, LAST(body->stms)), false};
    if (!shape->levels.len || value_is_small(shape->params.at[0])) return false;
    EACH (i, shape->params) {
        if (body->yields.at[i]->def != shape->levels.at[0] ||
            !has_shape(shape->params.at[i], shape->levels))
            return false;
    }
    search_block(&(Visitor){.use = note_stray_use, .block = search_block, .data = shape}, body);
    return !shape->strays;
}

typedef struct {
    const Shape *shape;
    Values elements;
} Redirection;

static void read_element(Visitor *v, Stm *s) {
    const Redirection *r = v->data;
    if (reads_own_element(r->shape, s))
        forward_result(s, r->elements.at[position_among(r->shape->params, s->index.array)]);
}

// The loop's body is used up. A level's checks pass to the elements, which are all that it guards.
static Values build_element_loop(Builder *b, Stm *loop, const Shape *shape, Values indices) {
    Block *body = loop->loop.body;
    Values initial = values_copy(b->arena, loop->loop.initial), tokens = {0};
    EACH (i, initial) initial.at[i] = build_index(b, initial.at[i], indices);
    Block *own = build_open(b);
    EACH (i, initial) build_param(b, initial.at[i]->type, shape->params.at[i]->name);
    Redirection redirection = {shape, own->params};
    block_visit(&(Visitor){.block = block_visit, .stm = read_element, .data = &redirection}, body);
    Map renaming = {0};
    Value *index = build_param(b, loop->loop.count->type, LAST(body->params)->name);
    rename_all(b, &renaming, VALUES(LAST(body->params)), VALUES(index));
    const Block *block = body;
    EACH (level, indices) {
        for (size_t i = 0; i + 1 < block->stms.len; i++)
            build_clone(b, &renaming, block->stms.at[i]);
        const Stm *par = shape->levels.at[level];
        Values guards = needed_guards(b, &renaming, par->guards);
        PUSH_ALL(b->arena, &tokens, guards);
        rename_all(b, &renaming, VALUES(par_index(par)), VALUES(indices.at[level]));
        block = par->par.body;
    }
    EACH (i, block->stms) build_clone(b, &renaming, block->stms.at[i]);
    Values next = values_copy(b->arena, body->yields);
    EACH (i, next)
        next.at[i] = build_guard(
            b, renamed(&renaming, block->yields.at[value_position(next.at[i])]), tokens);
    return build_loop(b, initial, loop->loop.count, 0, build_close(b, next));
}

static void interchange(Builder *b, Stm *s, void *changed) {
    Shape shape;
    if (s->kind == STM_PRIM || s->kind == STM_PAR) {
        build_append(b, s);
    } else if (s->kind != STM_LOOP || !find_shape(builder_scratch(b), s, &shape)) {
        rewrite_inside(b, s, interchange, changed);
    } else {
        Values indices = {0};
        EACH (level, shape.levels) {
            Value *index = build_open_par(b);
            PUSH(builder_scratch(b), &indices, index);
        }
        Values results = build_element_loop(b, s, &shape, indices);
        EACH_REVERSE (level, shape.levels)
            results = build_map(b, shape.levels.at[level]->par.width, build_close(b, results));
        add_guards(b->program, builder_last(b), s->guards);
        build_forward(b, s, results);
        program_remark(b->program, s->span, "plan", "runs within each thread of one map");
        *(bool *)changed = true;
    }
}

bool plan_interchange(Program *p) {
    bool changed = false;
    rewrite_program(p, interchange, &changed, &(Map){0});
    return changed;
}
