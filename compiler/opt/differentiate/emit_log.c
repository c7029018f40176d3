// emit_log.c: sends an emit's operands to arrays of its own, at the indices of the pars and loops
// around it. No two runs of it then meet.
#include "compiler/opt/differentiate/emit_log.h"

typedef struct {
    Stm *emit;
    Values indices, counts; // Of the pars and loops around it.
    bool conditional;
    Value *keys, *values; // The log's accumulators.
} Site;

typedef struct {
    Builder *b;
    const Stm *accumulate;
    Map outside;
    Site here;
    VEC(Site) sites;
    bool regular;
} SiteSearch;

static void note_site(SiteSearch *search, Stm *emit) {
    Arena *arena = ad_scratch(search->b);
    Site site = search->here;
    site.emit = emit;
    EACH (d, site.counts) {
        const Value *count = site.counts.at[d];
        search->regular &= count->is_constant || map_get(&search->outside, count);
    }
    PUSH(arena, &search->sites, site);
}

static void find_sites(SiteSearch *search, Stm *s);

static void find_sites_in_block(SiteSearch *search, const Block *block) {
    EACH (i, block->stms) find_sites(search, block->stms.at[i]);
}

static void find_sites(SiteSearch *search, Stm *s) {
    Arena *arena = ad_scratch(search->b);
    Site outer = search->here;
    if (s->kind == STM_EMIT && stm_accumulate(s) == search->accumulate) {
        note_site(search, s);
    } else if (s->kind == STM_IF) {
        search->here.conditional = true;
        find_sites_in_block(search, s->branch.arms[0]);
        find_sites_in_block(search, s->branch.arms[1]);
    } else if (s->kind == STM_PAR || (s->kind == STM_LOOP && s->loop.count)) {
        const Block *body = s->kind == STM_PAR ? s->par.body : s->loop.body;
        Value *count = s->kind == STM_PAR ? s->par.width : s->loop.count;
        search->here.indices = values_concat(arena, outer.indices, VALUES(LAST(body->params)));
        search->here.counts = values_concat(arena, outer.counts, VALUES(count));
        find_sites_in_block(search, body);
    }
    search->here = outer;
}

static Value *start_column(Builder *b, const Site *site, Values extents, CoreType row,
                           int64_t absent) {
    Values dims = values_concat(b->arena, extents, (Values){row.dims, row.rank, 0});
    CoreType type = core_array_type(row.elem, dims.len, dims.at);
    if (!site->conditional) return build_blank(b, type);
    return build_fill(b, type, core_int(b->program, row.elem, absent));
}

static void open_log(Builder *b, Site *site, Values arrays) {
    Values extents = {0}, keys = {0}, values = {0}, indices = site->emit->emit.indices;
    EACH (d, site->counts) {
        Value *count = build_convert(b, PRIM_I64, site->counts.at[d]);
        PUSH(b->arena, &extents, build_binary(b, OP_MAX, count, core_i64(b->program, 0)));
    }
    EACH (d, indices)
        PUSH(b->arena, &keys, start_column(b, site, extents, core_scalar_type(PRIM_I64), -1));
    EACH (k, arrays) {
        CoreType row = core_row_type(arrays.at[k]->type, indices.len);
        PUSH(b->arena, &values, start_column(b, site, extents, row, 0));
    }
    site->keys = build_accumulate(b, keys, (Combiner){0}, true);
    site->values = build_accumulate(b, values, (Combiner){0}, true);
}

static bool write_to_log(Builder *b, Stm *s, void *sites) {
    const Site *site = map_get(sites, s);
    if (!site) return false;
    Values place = values_copy(b->arena, site->indices);
    EACH (d, place) place.at[d] = build_convert(b, PRIM_I64, place.at[d]);
    build_emit(b, site->keys, place, s->emit.indices);
    add_guards(b->program, LAST(b->block->stms), s->guards);
    build_emit(b, site->values, place, s->emit.values);
    add_guards(b->program, LAST(b->block->stms), s->guards);
    return true;
}

static Values finish_columns(Builder *b, Value *accumulator, size_t depth) {
    Values columns = values_copy(b->arena, build_finish(b, accumulator));
    EACH (k, columns) {
        for (size_t d = 1; d < depth; d++) columns.at[k] = build_flatten(b, columns.at[k]);
    }
    return columns;
}

EmitLogs log_emits(Builder *b, Stm *par, const Stm *accumulate) {
    SiteSearch search = {.b = b, .accumulate = accumulate, .regular = true};
    Values free_values = stm_free_values(ad_scratch(b), par);
    EACH (i, free_values) map_add(ad_scratch(b), &search.outside, free_values.at[i]);
    find_sites(&search, par);
    EmitLogs logs = {0};
    // One log after another would change the order in which a thread overwrites.
    if (!search.regular || (search.sites.len > 1 && !accumulate->accumulate.combiner.op))
        return logs;
    Map sites = {0};
    EACH (i, search.sites) {
        open_log(b, &search.sites.at[i], accumulate->accumulate.arrays);
        map_put(ad_scratch(b), &sites, search.sites.at[i].emit, &search.sites.at[i]);
    }
    replace_statements(b->program, par->par.body, write_to_log, &sites);
    build_append(b, par);
    EACH (i, search.sites) {
        const Site *site = &search.sites.at[i];
        EmitLog log = {.keys = finish_columns(b, site->keys, site->counts.len)};
        log.values = finish_columns(b, site->values, site->counts.len);
        PUSH(ad_scratch(b), &logs, log);
    }
    return logs;
}
