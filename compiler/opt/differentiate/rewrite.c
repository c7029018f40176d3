// rewrite.c: making statements plain, and running a statement a second time without harm.
#include "compiler/opt/differentiate/ad.h"
#include "compiler/opt/opt.h"
#include "compiler/opt/traits.h"

// Inlining can be exponential. A callee that would bring in more through its own calls stays, and
// gets a derivative function.
enum { MOST_NESTED_STMS = 4000 };

static void add_callee_size(Visitor *v, Stm *s) {
    size_t *size = v->data;
    if (s->kind != STM_CALL || s->call.callee->recursive || *size > MOST_NESTED_STMS) return;
    *size += 1 + traits_of_block(s->call.callee->body).size;
    block_visit(v, s->call.callee->body);
}

bool is_worth_inlining(const Function *f) {
    size_t size = 0;
    block_visit(&(Visitor){.block = block_visit, .stm = add_callee_size, .data = &size}, f->body);
    return !f->recursive && size <= MOST_NESTED_STMS;
}

static bool choose_callee(const Function *f, void *unused) {
    (void)unused;
    return is_worth_inlining(f);
}

void inline_calls(Program *p, Block *block) { inline_chosen_calls(p, block, choose_callee, NULL); }

Block *inlined_copy(Builder *b, const Block *block) {
    Block *copy = clone_block(b, &(Map){0}, block);
    inline_calls(b->program, copy);
    return copy;
}

static bool strip_custom(Builder *b, Stm *s, void *unused) {
    (void)unused;
    if (s->kind != STM_CUSTOM_VJP) return false;
    Values yields = build_inline(b, &(Map){0}, s->custom_vjp.forward, s->custom_vjp.args);
    EACH (i, s->results) yields.at[i] = build_copy(b, yields.at[i]); // The results were fresh.
    build_forward(b, s, values_slice(yields, 0, s->results.len));
    return true;
}

void strip_custom_derivatives(Program *p, Block *block) {
    replace_statements(p, block, strip_custom, NULL);
}

bool stm_uses(Builder *b, Stm *s, const Value *v) {
    Values operands = stm_free_values(ad_scratch(b), s);
    EACH (i, operands) {
        if (operands.at[i] == v) return true;
    }
    return false;
}

typedef struct {
    Arena *arena;
    Map loop_of; // From a parameter to its loop.
    Values pending;
} KillSearch;

static void find_kills(Visitor *v, Stm *s) {
    KillSearch *search = v->data;
    if (s->kind == STM_UPDATE) PUSH(search->arena, &search->pending, s->update.array);
    if (s->kind == STM_ACCUMULATE) PUSH_ALL(search->arena, &search->pending, s->accumulate.arrays);
    if (s->kind == STM_LOOP)
        EACH (i, s->results)
            map_put(search->arena, &search->loop_of, s->loop.body->params.at[i], s);
    if (s->kind != STM_CALL) return;
    EACH (i, s->call.args) {
        if (s->call.callee->body->params.at[i]->consumed)
            PUSH(search->arena, &search->pending, s->call.args.at[i]);
    }
}

static void follow_aliases(KillSearch *search, Value *array) {
    Values *pending = &search->pending;
    const Stm *loop = map_get(&search->loop_of, array), *def = array->def;
    if (loop) {
        size_t i = 0;
        while (loop->loop.body->params.at[i] != array) i++;
        PUSH(search->arena, pending, loop->loop.initial.at[i]);
        PUSH(search->arena, pending, loop->loop.body->yields.at[i]);
    }
    if (!def) return;
    size_t position = value_position(array);
    switch (def->kind) {
    case STM_GUARD:
    case STM_OPAQUE:
    case STM_FLATTEN: PUSH(search->arena, pending, def->operand); break;
    case STM_VIEW: PUSH(search->arena, pending, def->view.array); break;
    case STM_LOOP: PUSH(search->arena, pending, def->loop.body->params.at[position]); break;
    case STM_CALL: PUSH_ALL(search->arena, pending, def->call.args); break;
    case STM_IF:
        PUSH(search->arena, pending, def->branch.arms[0]->yields.at[position]);
        PUSH(search->arena, pending, def->branch.arms[1]->yields.at[position]);
        break;
    default: break;
    }
}

Values killed_operands(Builder *b, Stm *s) {
    Values killed = {0};
    if (s->kind == STM_PRIM || s->kind == STM_PAR) return killed;
    Arena *arena = ad_scratch(b);
    KillSearch search = {.arena = arena};
    Visitor visitor = {.block = block_visit, .stm = find_kills, .data = &search};
    find_kills(&visitor, s);
    stm_visit(&visitor, s);
    if (!search.pending.len) return killed;
    Values free_values = stm_free_values(arena, s);
    Map outside = {0}, seen = {0};
    EACH (i, free_values) map_add(arena, &outside, free_values.at[i]);
    EACH (i, search.pending) {
        Value *array = search.pending.at[i];
        if (!value_is_array(array) || !map_add(arena, &seen, array)) continue;
        if (map_get(&outside, array))
            PUSH(arena, &killed, array);
        else
            follow_aliases(&search, array);
    }
    return killed;
}

Values protect_killed(Builder *b, Map *renaming, Stm *s) {
    Values killed = killed_operands(b, s), originals = renamed_all(b, renaming, killed);
    EACH (i, killed) map_put(ad_scratch(b), renaming, killed.at[i], build_copy(b, originals.at[i]));
    return values_concat(b->arena, killed, originals);
}

void restore_killed(Builder *b, Map *renaming, Values saved) {
    size_t count = saved.len / 2;
    rename_all(b, renaming, values_slice(saved, 0, count), values_slice(saved, count, count));
}

void mute_emits(Builder *b, Map *renaming, Stm *s) {
    Values free_values = stm_free_values(ad_scratch(b), s);
    EACH (i, free_values) {
        if (free_values.at[i]->type.kind == CORE_ACCUMULATOR)
            map_put(ad_scratch(b), renaming, free_values.at[i], core_bool(b->program, true));
    }
}

Function *start_derived_function(Program *p, Map *made_so_far, const Function *original) {
    Function *made = function_new(p, original->name, original->span);
    made->recursive = original->recursive;
    map_put(p->c->scratch, made_so_far, original, made);
    return made;
}

Values build_derived_call(Builder *b, Function *callee, Values args, const Stm *original,
                          const Map *renaming, size_t copies) {
    Values results = build_call(b, callee, args), models = original->results;
    for (size_t i = 0; i < copies * models.len; i++) {
        Values dims = value_dims(models.at[i % models.len]);
        EACH (d, dims) {
            Value *dim = dims.at[d];
            results.at[i]->type.dims[d] =
                dim->def == original ? results.at[value_position(dim)] : renamed(renaming, dim);
        }
    }
    return results;
}
