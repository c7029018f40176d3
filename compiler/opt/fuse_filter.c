// fuse_filter.c: a par that only reduces or emits what a `filter` kept can skip the rest itself, so
// the kept elements need no array and no scan.
//
//   ys = filter p xs; par j < length ys { yield f ys[j] } reduce (op, zero)
//     =>   par i < n { yield if p xs[i] then f xs[i] else zero } reduce (op, zero)
//
// And a light map of the kept elements is applied by the filter, before it stores them.
#include "compiler/core/alias.h"
#include "compiler/opt/fuse.h"
#include "compiler/opt/rewrite.h"
#include "compiler/opt/traits.h"

enum {
    MOST_REPEATED_COST = 8 * COST_READ,
    MOST_SPARSE_COST = 6 * COST_READ, // Of work that only the threads of kept elements do.
    MOST_STMS_BETWEEN = 64,
};

// par { ...; places = scan (convert keeps); emit [keeps ? place : -1] values }
typedef struct {
    Stm *par, *scan, *emit;
    Value *keeps;
} Filter;

typedef struct {
    Fusion *fusion;
    const Aliases *aliases; // Made when first needed.
    bool changed;
} FilterFuser;

static bool is_count(const Stm *scan) {
    return scan->scan.operands.len == 1 && component_is_sum(scan->scan.combiners, 0);
}

// The filter whose count this is.
static bool find_filter(Value *count, Filter *f) {
    f->par = value_def(count, STM_PAR);
    if (!f->par || f->par->results.len != 1 || f->par->par.body->yields.len) return false;
    Stms stms = f->par->par.body->stms;
    if (stms.len < 3 || stms.at[stms.len - 3]->kind != STM_SCAN) return false;
    f->scan = stms.at[stms.len - 3];
    f->emit = LAST(stms);
    if (f->emit->kind != STM_EMIT || f->emit->emit.indices.len != 1 || !is_count(f->scan))
        return false;
    const Stm *flag = value_prim(f->scan->scan.operands.at[0], OP_CONVERT);
    const Stm *place = value_prim(f->emit->emit.indices.at[0], OP_SELECT);
    if (!flag || place != stms.at[stms.len - 2]) return false;
    f->keeps = flag->prim.args[0];
    EACH (i, f->emit->emit.values) {
        const Stm *def = f->emit->emit.values.at[i]->def;
        if (def == f->scan || def == place) return false;
    }
    return place->prim.args[0] == f->keeps && place->prim.args[1] == f->scan->results.at[1] &&
           value_is_int(place->prim.args[2], -1) && stm_accumulate(f->emit)->accumulate.distinct &&
           !stm_accumulate(f->emit)->accumulate.combiner.op;
}

static Block before_scan(const Filter *f) {
    const Block *body = f->par->par.body;
    return (Block){.params = body->params, .stms = {body->stms.at, body->stms.len - 3, 0}};
}

typedef struct {
    const Filter *filter;
    const Value *index;
    Stm *finish;
    size_t index_uses, kept_reads;
} KeptReads;

static void count_index_use(Visitor *v, Value **slot) {
    KeptReads *reads = v->data;
    reads->index_uses += *slot == reads->index;
}

static void count_kept_read(Visitor *v, Stm *s) {
    KeptReads *reads = v->data;
    const Value *array = row_read_array(s, reads->index);
    Stm *finish = array ? value_def(array, STM_FINISH) : NULL;
    if (!finish || finish->operand != reads->filter->emit->emit.accumulator) return;
    reads->finish = finish;
    reads->kept_reads++;
}

typedef struct {
    const Stm *finish;
    size_t uses;
} FinishUses;

static void count_finish_use(Visitor *v, Value **slot) {
    FinishUses *uses = v->data;
    uses->uses += (*slot)->def == uses->finish;
}

// The `finish` of the filter's arrays, if the consumer uses its index only to read those, and uses
// them in no other way.
static Stm *finish_read_by(Stm *consumer, const Filter *filter) {
    KeptReads reads = {.filter = filter, .index = par_index(consumer)};
    block_visit(&(Visitor){count_index_use, block_visit, count_kept_read, &reads},
                consumer->par.body);
    if (!reads.finish || reads.index_uses != reads.kept_reads) return NULL;
    FinishUses uses = {reads.finish, 0};
    block_visit(&(Visitor){.use = count_finish_use, .block = block_visit, .data = &uses},
                consumer->par.body);
    return uses.uses == reads.kept_reads ? reads.finish : NULL;
}

// The filter may stay for other users, so its test must be cheap; and it is repeated later, so what
// it reads must never be killed.
static bool can_repeat(FilterFuser *fuser, const Filter *f) {
    Program *p = fuser->fusion->program;
    Block before = before_scan(f);
    Traits traits = traits_of_block(&before);
    if (traits.does & ~(DOES_READ | DOES_CHECK) || traits.cost > MOST_REPEATED_COST) return false;
    if (!fuser->aliases) fuser->aliases = alias_analyse(p);
    Values used = stm_free_values(p->c->scratch, f->par);
    EACH (i, used) {
        if (alias_is_killed(fuser->aliases, used.at[i])) return false;
    }
    return true;
}

static void skip_in_place(Program *p, Stm *consumer, const Filter *f, const Stm *finish) {
    Builder b = builder_start(p, &(Block){0});
    b.span = consumer->span;
    Map renaming = {0}, rows = {0};
    Block before = before_scan(f), *kept = consumer->par.body;
    Value *index = build_open_par(&b);
    build_inline(&b, &renaming, &before, VALUES(index));
    rename_all(&b, &rows, finish->results, renamed_all(&b, &renaming, f->emit->emit.values));
    redirect_row_reads(kept, &rows);
    kept->params = (Values){0};
    Values neutral = {0}, tokens = renamed_all(&b, &renaming, f->emit->guards);
    EACH (i, consumer->par.reductions)
        PUSH_ALL(b.arena, &neutral, consumer->par.reductions.at[i].neutral);
    build_open(&b);
    Block *skipped = build_close(&b, neutral);
    Value *keeps = build_guard(&b, renamed(&renaming, f->keeps), tokens);
    consumer->par.body = build_close(&b, build_if(&b, keeps, kept, skipped));
    consumer->par.width = f->par->par.width;
    add_guards(p, consumer, f->par->guards);
}

static void fuse_if_filtered(Visitor *v, Stm *s) {
    FilterFuser *fuser = v->data;
    Filter filter = {0};
    if (s->kind != STM_PAR || s->par.row_count || !find_filter(s->par.width, &filter) ||
        par_scan(s))
        return;
    EACH (i, s->results) {
        if (value_is_array(s->results.at[i])) return;
    }
    const Stm *finish = finish_read_by(s, &filter);
    if (!finish || !can_repeat(fuser, &filter)) return;
    skip_in_place(fuser->fusion->program, s, &filter, finish);
    program_remark(fuser->fusion->program, filter.par->span, "fuse",
                   "tested where its elements are used");
    fuser->changed = true;
}

// Whether `v` is in scope at statement `position` of the block, given that it is further on.
static bool precedes(const Block *block, size_t position, size_t end, const Value *v) {
    for (size_t i = position; i < end; i++)
        if (block->stms.at[i] == v->def) return false;
    return true;
}

static bool can_map_while_filtering(Program *p, const Block *block, size_t end, const Filter *f,
                                    const Stm *finish) {
    Stm *map = block->stms.at[end];
    Traits traits = traits_of_block(map->par.body);
    size_t start = end;
    while (start && end - start < MOST_STMS_BETWEEN &&
           block->stms.at[start] != stm_accumulate(f->emit))
        start--;
    if (block->stms.at[start] != stm_accumulate(f->emit) || map->attributes ||
        traits.does & ~(DOES_READ | DOES_CHECK) || traits.cost > MOST_SPARSE_COST)
        return false;
    Values used = stm_free_values(p->c->scratch, map),
           in_body = block_free_values(p->c->scratch, map->par.body);
    EACH (i, in_body) {
        if (in_body.at[i] == map->par.width) return false;
    }
    EACH (i, used) {
        if (used.at[i] != map->par.width && used.at[i]->def != finish &&
            !precedes(block, start, end, used.at[i]))
            return false;
    }
    return true;
}

// The mapped elements become more arrays of the filter's own accumulator.
static Values map_while_filtering(Builder *b, Stm *map, const Filter *f, Stm *finish) {
    Block *body = f->par->par.body, *kept = map->par.body;
    Stms last = {arena_copy(b->arena, body->stms.at + body->stms.len - 3, 3, sizeof(Stm *)), 3, 3};
    Builder inside = builder_rewrite(b->program, body, body->stms.len - 3);
    inside.span = map->span;
    Map rows = {0};
    rename_all(b, &rows, finish->results, f->emit->emit.values);
    redirect_row_reads(kept, &rows);
    kept->params = (Values){0};
    Values zeros = values_copy(b->arena, kept->yields), arrays = {0};
    EACH (i, zeros) zeros.at[i] = core_int(b->program, zeros.at[i]->type.elem, 0);
    build_open(&inside);
    Block *skipped = build_close(&inside, zeros);
    Value *keeps = build_guard(&inside, f->keeps, f->emit->guards);
    Values mapped = build_if(&inside, keeps, kept, skipped);
    PUSH_ALL(b->arena, &body->stms, last);
    f->emit->emit.values = values_concat(b->arena, f->emit->emit.values, mapped);
    add_guards(b->program, f->par, map->guards);
    EACH (i, mapped) {
        CoreType type = core_rows_type(b->program, f->par->par.width, mapped.at[i]->type);
        Value *finished = stm_add_result(b, finish, type);
        PUSH(b->arena, &arrays, finished);
    }
    return arrays;
}

static void insert_blanks(Builder *b, Stm *accumulate, Values like) {
    Stms *stms = &b->block->stms;
    EACH (i, like) {
        Value *blank = build_blank(b, like.at[i]->type);
        blank->def->guards =
            values_copy(b->arena, accumulate->accumulate.arrays.at[0]->def->guards);
        size_t at = stms->len - 1;
        do stms->at[at] = stms->at[at - 1];
        while (stms->at[at--] != accumulate);
        stms->at[at] = blank->def;
        accumulate->accumulate.arrays =
            values_concat(b->arena, accumulate->accumulate.arrays, VALUES(blank));
    }
}

static bool fuse_if_mapped(Builder *b, Stm *s, void *data) {
    FilterFuser *fuser = data;
    Filter filter = {0};
    if (s->kind != STM_PAR || !s->results.len || s->results.len != s->par.row_count ||
        !find_filter(s->par.width, &filter) || par_scan(s))
        return false;
    EACH (i, s->results) {
        if (s->results.at[i]->type.rank != 1) return false;
    }
    Stm *finish = finish_read_by(s, &filter);
    if (!finish || finish->results.at[0]->type.dims[0] != filter.par->par.width ||
        !value_def(stm_accumulate(filter.emit)->accumulate.arrays.at[0], STM_BLANK))
        return false;
    build_append(b, s);
    bool can =
        can_map_while_filtering(b->program, b->block, b->block->stms.len - 1, &filter, finish);
    b->block->stms.len--;
    if (!can) return false;
    Values arrays = map_while_filtering(b, s, &filter, finish);
    insert_blanks(b, stm_accumulate(filter.emit), arrays);
    EACH (i, arrays)
        arrays.at[i] = build_slice(b, arrays.at[i], core_i64(b->program, 0), s->par.width);
    build_forward(b, s, arrays);
    program_remark(b->program, s->span, "fuse", "computed as the filter keeps each element");
    return fuser->changed = true;
}

bool fuse_filtered_maps(Fusion *f) {
    FilterFuser fuser = {.fusion = f};
    replace_in_program(f->program, fuse_if_mapped, &fuser);
    arena_release(f->program->c->scratch);
    return fuser.changed;
}

bool fuse_filters(Fusion *f) {
    FilterFuser fuser = {.fusion = f};
    Visitor visitor = {.block = block_visit, .stm = fuse_if_filtered, .data = &fuser};
    program_visit(f->program, block_visit, &visitor);
    arena_release(f->program->c->scratch);
    return fuser.changed;
}
