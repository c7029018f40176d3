// versions.c: a distributed map passes each row through global memory between its kernels. Where
// that can be avoided, the map stays as another version, and lowering chooses at run time:
//
//   if versions { par grid i { s = par j { a[i, j] } reduce add; par j { a[i, j] / s } } }
//   else { t = par grid i { par grid j { ... } reduce add }; par grid i { par grid j { ... } } }
#include "backend_gpu/plan/versions.h"

// Each level with versions is another copy of the code within it.
enum { MOST_NESTED_VERSIONS = 2, LARGEST_LOOP = 400 };

typedef struct {
    size_t launches; // What a loop repeats counts twice, and a choice of versions once.
    size_t depth;    // Of versions within versions.
} Tally;

static Tally tally(const Block *block) {
    Tally all = {0};
    EACH (i, block->stms) {
        const Stm *s = block->stms.at[i];
        Tally own = {.launches = stm_is_bulky(s, NULL) && s->kind != STM_BLANK};
        if (s->kind == STM_LOOP) {
            own = tally(s->loop.body);
            own.launches *= 2;
        } else if (s->attributes & ATTR_VERSIONS) {
            own = (Tally){1, 1 + tally(s->branch.arms[1]).depth};
        } else if (s->kind == STM_IF) {
            Tally then = tally(s->branch.arms[0]), otherwise = tally(s->branch.arms[1]);
            own.launches = then.launches > otherwise.launches ? then.launches : otherwise.launches;
            own.depth = then.depth > otherwise.depth ? then.depth : otherwise.depth;
        }
        all.launches += own.launches;
        if (own.depth > all.depth) all.depth = own.depth;
    }
    return all;
}

typedef enum { SHARES_NOTHING, SHARES_WITHIN_ROWS, SHARES_BETWEEN_ROWS } Shares;

// Finds the reductions that share their reads with others, from which indices each read uses.
typedef struct {
    Arena *arena;
    Map uses;          // From values to a bit for each enclosing par whose index they depend on.
    Map free_values;   // Of blocks.
    uint64_t next_bit; // For a par that begins here.
    VEC(uint64_t) reads;
    Shares found;
} Sharing;

static uint64_t indices_used(const Sharing *sharing, Values values) {
    uint64_t bits = 0;
    EACH (i, values) {
        const uint64_t *known = map_get(&sharing->uses, values.at[i]);
        if (known) bits |= *known;
    }
    return bits;
}

static void set_indices_used(Sharing *sharing, Values values, uint64_t bits) {
    const uint64_t *kept = arena_copy(sharing->arena, &bits, 1, sizeof bits);
    EACH (i, values) map_put(sharing->arena, &sharing->uses, values.at[i], kept);
}

// As in a matrix product, each of two reads ignores an index that the other uses; or as in an
// n-body problem, all ignore the row's, which is the lowest bit.
static Shares shared_reads(const Sharing *sharing, size_t first, uint64_t reduced) {
    uint64_t common = UINT64_MAX, any = 0;
    bool has_fullest = false;
    for (size_t i = first; i < sharing->reads.len; i++) {
        if (!(sharing->reads.at[i] & reduced)) continue;
        common &= sharing->reads.at[i];
        any |= sharing->reads.at[i];
    }
    for (size_t i = first; i < sharing->reads.len; i++) has_fullest |= sharing->reads.at[i] == any;
    if (!any || (has_fullest && (any & 1 || common != any))) return SHARES_NOTHING;
    return common & 1 ? SHARES_WITHIN_ROWS : SHARES_BETWEEN_ROWS;
}

static void trace_block(Visitor *v, Block *block);

static void trace_par(Visitor *v, Stm *par) {
    Sharing *sharing = v->data;
    uint64_t outer = sharing->next_bit, bit = par_is_short(par) ? 0 : outer;
    size_t first = sharing->reads.len;
    set_indices_used(sharing, par->par.body->params, bit);
    if (bit) sharing->next_bit <<= 1;
    trace_block(v, par->par.body);
    sharing->next_bit = outer;
    Shares shares = par->par.reductions.len ? shared_reads(sharing, first, bit) : SHARES_NOTHING;
    if (shares > sharing->found) sharing->found = shares;
}

static void trace_block(Visitor *v, Block *block) {
    Sharing *sharing = v->data;
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        Values free = stm_free_values_remembered(sharing->arena, &sharing->free_values, s);
        uint64_t bits = indices_used(sharing, free);
        if (s->kind == STM_INDEX) PUSH(sharing->arena, &sharing->reads, bits);
        if (s->kind == STM_LOOP)
            set_indices_used(sharing, values_slice(s->loop.body->params, 0, s->results.len), bits);
        if (s->kind == STM_PAR)
            trace_par(v, s);
        else if (s->kind == STM_LOOP || s->kind == STM_IF)
            stm_visit(v, s);
        set_indices_used(sharing, s->results, bits);
    }
}

// Within a loop, whatever varies is the row's own.
static Shares shares_reads(Nest *nest, Stm *s) {
    Sharing sharing = {.arena = nest->arena, .next_bit = 2};
    Visitor v = {.block = trace_block, .data = &sharing};
    if (s->kind == STM_PAR) {
        set_indices_used(&sharing, s->par.body->params, 1);
        trace_block(&v, s->par.body);
        return sharing.found;
    }
    Values free = nest_step(nest, s)->free;
    EACH (i, free) set_indices_used(&sharing, VALUES(free.at[i]), nest_varies(nest, free.at[i]));
    trace_block(&v, &(Block){.stms = {&s, 1, 0}});
    return sharing.found;
}

static bool combines_outside(Nest *nest, Stm *map) {
    Values free = nest_step(nest, map)->free;
    EACH (i, free) {
        const Stm *accumulate = value_def(free.at[i], STM_ACCUMULATE);
        if (accumulate && accumulate->accumulate.combiner.op) return true;
    }
    return false;
}

static bool is_uniform_work(const Stm *s, const void *nest) {
    const Step *step = map_get(&((const Nest *)nest)->steps, s);
    return step && step->role == ROLE_HOST && stm_is_bulky(s, NULL);
}

typedef struct {
    Arena *arena;
    Map read;
    bool rereads, folds;
} Neighbours;

static void note_neighbours(Visitor *v, Stm *s) {
    Neighbours *found = v->data;
    if (s->kind == STM_INDEX && s->index.indices.len > 1)
        found->rereads |= !map_add(found->arena, &found->read, s->index.array);
    found->folds |= s->kind == STM_LOOP || s->kind == STM_SCAN ||
                    (s->kind == STM_PAR && s->par.reductions.len && !par_is_short(s));
}

// Nothing but maps, one of which reads a matrix at several places.
static bool is_stencils(Nest *nest, Stm *s) {
    if (s->kind != STM_PAR) return false;
    Neighbours found = {.arena = nest->arena};
    Visitor v = {.block = block_visit, .stm = note_neighbours, .data = &found};
    EACH (i, s->par.body->stms) {
        found.read = (Map){0};
        block_visit(&v, &(Block){.stms = {&s->par.body->stms.at[i], 1, 0}});
    }
    return found.rereads && !found.folds;
}

static const char *obstacle_to_whole_rows(Distributor *d, Stm *s) {
    if (block_any(s->kind == STM_PAR ? s->par.body : s->loop.body, is_uniform_work, d->nest))
        return "each row would repeat work that all can share";
    if (is_stencils(d->nest, s)) return "its maps are stencils, which tiles serve better";
    if (combines_outside(d->nest, s)) return "its rows share a histogram";
    if (shares_reads(d->nest, s) == SHARES_BETWEEN_ROWS)
        return "its rows share reads, which tiles serve better";
    return NULL;
}

bool map_keeps_rows_whole(Distributor *d, Stm *map) {
    return !obstacle_to_whole_rows(d, map) && !shares_reads(d->nest, map);
}

static void keep_rows_whole(Builder *b, Stm *level) {
    level->attributes |= ATTR_WHOLE_ROWS;
    share_costly_items(b, level->par.body);
}

static Block *whole_rows(Distributor *d, Stm *s) {
    Builder *b = d->b;
    CoreTypes types = {0};
    EACH (i, s->results) PUSH(d->arena, &types, renamed_type(b, &d->host, s->results.at[i]->type));
    build_open(b);
    Values results = assemble_group(d, (Group){{&s, 1, 0}, s->kind == STM_PAR}, s->results, types);
    Stm *level = builder_last(b);
    while (par_next_level(level)) level = par_next_level(level);
    keep_rows_whole(b, level);
    if (shares_reads(d->nest, s)) level->attributes |= ATTR_SMALL_ROWS;
    return build_close(b, results);
}

// Lowering ignores this condition. The interpreter takes the first version unless the user asks.
static Value *first_is_wanted(Builder *b) {
    Stm *s = stm_new(b, STM_TUNABLE);
    s->tunable.name = intern(b->program->c, "plan.version");
    s->tunable.fallback = core_i64(b->program, 1);
    return build_binary(b, OP_EQ, build_single(b, s, core_scalar_type(PRIM_I64)),
                        s->tunable.fallback);
}

static Stm *build_versions(Builder *b, Span span, Block *whole, Block *distributed) {
    build_if(b, first_is_wanted(b), whole, distributed);
    Stm *choice = builder_last(b);
    choice->attributes |= ATTR_VERSIONS;
    choice->span = span;
    return choice;
}

static Values only_version(Builder *b, const Block *distributed) {
    PUSH_ALL(b->arena, &b->block->stms, distributed->stms);
    return distributed->yields;
}

Values versions_of(Distributor *d, Stm *s, Block *distributed) {
    Builder *b = d->b;
    Tally kernels = tally(distributed);
    if (kernels.launches < 2) return only_version(b, distributed);
    const char *obstacle = kernels.depth >= MOST_NESTED_VERSIONS
                               ? "two levels within it have versions"
                               : obstacle_to_whole_rows(d, s);
    if (obstacle) {
        program_remark(b->program, s->span, "plan", "has no version that keeps rows whole: %s",
                       obstacle);
        return only_version(b, distributed);
    }
    const Stm *choice = build_versions(b, s->span, whole_rows(d, s), distributed);
    return values_slice(choice->results, 0, s->results.len);
}

Values versions_of_inner_loop(Distributor *d, Stm *loop, Block *distributed) {
    // A kernel gives a row of each result, and the host has a uniform one as it is.
    bool all_vary = true;
    EACH (i, loop->results) all_vary &= nest_varies(d->nest, loop->results.at[i]);
    if (d->kept_whole || !all_vary) return only_version(d->b, distributed);
    return versions_of(d, loop, distributed);
}

static bool bars_one_block(const Stm *s, const void *unused) {
    (void)unused;
    return stm_is_grid(s) || s->attributes & (ATTR_HOST_LOOP | ATTR_PARTITIONS) ||
           s->kind == STM_CALL;
}

static void count_stm(Visitor *v, Stm *s) {
    (void)s;
    ++*(size_t *)v->data;
}

bool loop_suits_one_block(const PlanTraits *t, Stm *loop) {
    size_t size = 0;
    block_visit(&(Visitor){.block = block_visit, .stm = count_stm, .data = &size}, loop->loop.body);
    if (size > LARGEST_LOOP || !stm_contains(loop, STM_PAR) ||
        stm_any(loop, bars_one_block, NULL) || stm_needs_host(t, loop))
        return false;
    EACH (i, loop->results) {
        Values dims = value_dims(loop->results.at[i]);
        EACH (d, dims)
            if (dims.at[d]->def == loop) return false;
    }
    Values free = stm_free_values(t->arena, loop);
    EACH (i, free)
        if (free.at[i]->type.kind == CORE_ACCUMULATOR) return false;
    return true;
}

void versions_of_loop(Builder *b, Stm *loop, Block *in_one_block, Block *on_host) {
    EACH (i, in_one_block->stms)
        if (stm_is_grid(in_one_block->stms.at[i])) keep_rows_whole(b, in_one_block->stms.at[i]);
    // The choice takes over the loop's results, which later statements already use.
    Values results = loop->results;
    loop->results = (Values){0};
    EACH (i, results) stm_add_result(b, loop, results.at[i]->type);
    on_host->yields = values_copy(b->arena, loop->results);
    Stm *choice = build_versions(b, loop->span, in_one_block, on_host);
    choice->results = results;
    EACH (i, results) results.at[i]->def = choice;
}
