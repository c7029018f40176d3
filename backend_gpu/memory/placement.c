// placement.c: the pass itself, and what its rules ask about host code and nests.
#include "backend_gpu/memory/placement.h"

#include "backend_gpu/plan/traits.h"

typedef struct {
    HostBlockVisit visit;
    void *data;
    Stm *owner;
} HostWalk;

static void walk_host_block(Visitor *v, Block *block) {
    HostWalk *walk = v->data;
    Stm *owner = walk->owner;
    // Lowering builds an operator's results with care of its own.
    if (owner && owner->kind == STM_PAR && block != owner->par.body) return;
    walk->visit(block, owner, walk->data);
    EACH (i, block->stms) {
        Stm *s = walk->owner = block->stms.at[i];
        if (s->kind == STM_IF || s->kind == STM_LOOP || (s->kind == STM_PAR && !stm_is_grid(s)))
            stm_visit(v, s);
    }
    walk->owner = owner;
}

void visit_host_blocks(Program *p, HostBlockVisit visit, void *data) {
    Visitor v = {.block = walk_host_block, .data = &(HostWalk){visit, data, NULL}};
    walk_host_block(&v, p->init);
    EACH (i, p->functions) walk_host_block(&v, p->functions.at[i]->body);
}

typedef struct {
    Arena *arena;
    RowNest *nest;
} ReadSearch;

static void note_read(Visitor *v, Stm *s) {
    const ReadSearch *search = v->data;
    if (s->kind == STM_INDEX) map_add(search->arena, &search->nest->last_reads, s);
}

static bool defines(const Block *block, const Stm *s) {
    EACH (i, block->stms) {
        if (block->stms.at[i] == s) return true;
    }
    return false;
}

// Any thread may repeat a prologue, so only the reads after the next level count.
static void find_last_reads(Arena *arena, const Stm *par, RowNest *nest) {
    const Stm *next = par_next_level(par);
    Block last = *par->par.body;
    while (next && defines(&last, next)) last.stms.at++, last.stms.len--;
    Visitor v = {.block = block_visit, .stm = note_read, .data = &(ReadSearch){arena, nest}};
    block_visit(&v, &last);
}

bool row_nest_of(Program *p, const Value *row, RowNest *nest) {
    *nest = (RowNest){0};
    const Stm *outermost = value_def(row, STM_PAR), *par = outermost;
    while (par && value_position(row) < par->par.row_count) {
        // A device may make several passes for a scan.
        if (par->par.level != outermost->par.level || (stm_is_grid(par) && par_scan(par))) break;
        // Each thread of a row's team reads for itself, while another may already store.
        if (par->attributes & ATTR_WHOLE_ROWS) break;
        bool is_single = value_is_int(par->par.width, 1);
        PUSH(p->c->scratch, &nest->indices, is_single ? core_i64(p, 0) : par_index(par));
        const Block *body = par->par.body;
        row = body->yields.at[value_position(row)];
        if (!value_is_array(row)) {
            const Stm *next = par_next_level(par);
            if (next && par_scan(next)) break;
            find_last_reads(p->c->scratch, par, nest);
            return true;
        }
        par = defines(body, row->def) ? value_def(row, STM_PAR) : NULL;
    }
    return false;
}

void memory_place(Program *p) {
    adopt_checked_shapes(p);
    delay_reads(p);
    place_in_destinations(p);
    arena_release(p->c->scratch);
    place_over_inputs(p);
    arena_release(p->c->scratch);
}
