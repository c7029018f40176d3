// rows.c: the versions of a nest that keep each row whole, in order of preference:
//
//   core_rows       on a CPU, a thread for a run of rows
//   register_rows   a team for each row, which it holds in registers
//   shared_rows     a team for each row, which it holds in shared memory
//   thread_rows     a thread for each row, where teams cannot run the body
//
// Each is taken from a threshold on, and only if the row fits. If none is, the nest is distributed.
#include "backend_gpu/lower/rows/rows.h"

#include "backend_gpu/lower/kernel/emit.h"
#include "backend_gpu/lower/rows/row_team.h"
#include "backend_gpu/lower/rows/row_work.h"
#include "backend_gpu/lower/sequential.h"
#include "backend_gpu/plan/traits.h"

enum {
    CORE_ROWS_PER_UNIT = 2,
    THREAD_ROWS = 1 << 17,
    TEAM_ROWS = 128,
    FULL_TEAM = 256,
    // The instructions that a block or a core does in the time of a launch. However few such rows
    // there are, they count as enough.
    LIGHT_WORK = 1 << 19,
    // The work from which a row's matrix products are better off in tiles.
    TILED_WORK = 1 << 17,
    CPU_TILED_WORK = 1 << 12,
    REGISTER_BYTES_PER_LANE = 128,
    MOST_REGISTER_ITEMS = 16,
    UNROLLED_COST = 2400,
    FEWEST_LANES = 8, // These read a whole sector even one word at a time.
    FEWEST_ITEMS = 4, // For each lane, to repay what it costs to enter a row and total it.
    SHARED_ITEMS_PER_LANE = 8,
    RESIDENT_BYTES = 32 << 10, // Several blocks of this size fit one multiprocessor.
    SPARE_BYTES = 256,
};

// The `if` whose first arm is being lowered.
typedef struct {
    ImpBlock *host; // The code before it, to which that arm's kernel adds the choice.
    ImpExp *whole;
} Choice;

void lower_versions(Lowering *l, Stm *s) {
    Choice *choice = NEW(l->arena, Choice);
    *choice = (Choice){l->b->block, gen_var(l->b, "whole_rows", imp_bool(l->b, false))};
    kernel_remember(l, "choice of versions", choice);
    Value *planned = s->branch.condition;
    s->branch.condition = core_value(l->program, planned->type, NULL);
    lower_bind_scalar(l, s->branch.condition, choice->whole);
    lower_if(l, s);
    s->branch.condition = planned;
}

// A thread for a run of rows.

Kernel *kernel_of_lone_threads(Nest *n, const char *pattern) {
    Kernel *k = kernel_new(n, pattern, (KernelDefaults){1, 16, 0});
    k->block_size = imp_i64(n->b, 1);
    k->alone = imp_bool(n->b, true);
    return k;
}

ImpExp *core_rows_are_enough(Kernel *k, ImpExp *work) {
    ImpExp *units = gen_get_size_max(k->b, "units", SIZE_GRID);
    ImpBuilder *b = k->b;
    ImpExp *rows = imp_div_up(b, nest_size(k->nest, k->nest->indices.len), units);
    if (work)
        rows = imp_select(b, exceeds(b, work, LIGHT_WORK), rows,
                          at_least(b, rows, CORE_ROWS_PER_UNIT));
    return kernel_reaches(k, "rows_per_unit", INT64_MAX, CORE_ROWS_PER_UNIT, rows);
}

void core_rows_launch(Kernel *k) {
    ImpBuilder *b = k->b;
    Nest *n = k->nest;
    Unflattener to_indices = unflattener_new(n->l, n->widths);
    histogram_plan(k, 0);
    kernel_open(k, "", nest_size(n, n->indices.len), NULL);
    k->context.alone = true;
    histogram_clear(k);
    KERNEL_BLOCKS(k, row) {
        ImpExps indices = unflatten(b, &to_indices, row);
        nest_enter_row(n, indices, imp_bool(b, true));
        nest_enter_item(n, LAST(indices));
        nest_run(n, &n->body, (Values){0}, (ImpExps){0});
    }
    histogram_merge(k);
    kernel_close(k);
}

// A team for each row.

typedef struct {
    Team team;
    Registers registers;
    ImpExp *taken;
} TeamVersion;

// The nest with one more level, which stands for the items of whichever par the team is in.
static Nest *nest_of_teams(const Nest *rows, ImpExp *width) {
    Arena *arena = rows->l->arena;
    Nest *n = arena_copy(arena, rows, 1, sizeof *rows);
    Value *item = core_value(n->l->program, core_scalar_type(PRIM_I64), NULL);
    n->indices = values_concat(arena, rows->indices, VALUES(item));
    n->widths = exps_copy(arena, rows->widths);
    PUSH(arena, &n->widths, width);
    n->fastest = n->inner = rows->indices.len;
    n->at = exps_new(arena, n->indices.len);
    n->needs_scratch = false;
    return n;
}

// A row with fewer items than a block has threads counts for less.
static ImpExp *rows_that_count(const Team *team, ImpExp *work) {
    ImpBuilder *b = team->k->b;
    ImpExp *full = imp_i64(b, FULL_TEAM), *lanes = at_least(b, imp_min(b, team->width, full), 1);
    ImpExp *light = imp_le(b, work, imp_mul(b, lanes, imp_i64(b, LIGHT_WORK / FULL_TEAM)));
    ImpExp *filling = imp_div_up(b, team->rows, imp_quot(b, full, lanes));
    return imp_select(b, light, at_least(b, team->rows, TEAM_ROWS), filling);
}

// Whether there are enough rows, given what each has to do, and the block's shared memory fits.
static ImpExp *teams_suit(const RowLayout *layout, Team *team, ImpExp *work, ImpExp *room_bytes) {
    Kernel *k = team->k;
    ImpBuilder *b = k->b;
    ImpExp *suits = kernel_reaches(k, "rows", TEAM_ROWS, INT64_MAX, rows_that_count(team, work));
    // While one lane of each team loops, threads that each have a row would all be at work.
    if (layout->serial) {
        ImpExp *lanes = imp_mul(b, team->rows, imp_sub(b, team->size, imp_i64(b, 1)));
        suits = imp_and(b, suits, imp_le(b, lanes, imp_mul(b, k->grid_size, k->block_size)));
    }
    ImpExp *slots = k->block_size;
    if (k->target.has_warps) slots = imp_quot(b, slots, imp_i64(b, WARP_SIZE));
    ImpExp *bytes = imp_add(b, imp_mul(b, slots, imp_i64(b, (int64_t)layout->operand_bytes)),
                            imp_i64(b, SPARE_BYTES + VECTOR_BYTES * (int64_t)layout->combinations));
    ImpExp *limit = gen_get_size_max(b, "shared_bytes", SIZE_SHARED_MEMORY);
    suits = imp_and(b, suits, imp_le(b, imp_add(b, bytes, room_bytes), limit));
    return gen_let(b, "suits", imp_and(b, suits, imp_not(b, exceeds(b, work, LONGEST_ROW))));
}

static size_t widest_held(const RowLayout *layout) {
    size_t widest = sizeof(int32_t);
    EACH (i, layout->inputs) {
        size_t bytes = prim_type_bytes(layout->inputs.at[i]->array->type.elem);
        if (bytes > widest && row_input_suits_registers(layout->inputs.at[i])) widest = bytes;
    }
    EACH (i, layout->nest->body.outputs) {
        const Value *v = layout->nest->body.outputs.at[i].value;
        if (value_is_array(v) && prim_type_bytes(v->type.elem) > widest)
            widest = prim_type_bytes(v->type.elem);
    }
    return widest;
}

static TeamVersion plan_register_rows(const RowLayout *layout, ImpExp *work) {
    ImpBuilder *b = layout->nest->b;
    ImpExp *width = lower_scalar(layout->nest->l, layout->register_width);
    Kernel *k = kernel_new(nest_of_teams(layout->nest, width), "register_rows",
                           (KernelDefaults){256, 8, 0});
    size_t vector = layout->only_in_step ? VECTOR_BYTES / widest_held(layout) : 1;
    size_t items = MOST_REGISTER_ITEMS;
    while (items > vector && (items * layout->held_bytes > REGISTER_BYTES_PER_LANE ||
                              items * layout->cost > UNROLLED_COST))
        items /= 2;
    ImpExp *step = imp_i64(b, (int64_t)vector);
    ImpExp *wanted = kernel_size(k, "items", SIZE_ITEMS, (int64_t)items, (int64_t)items);
    TeamVersion v = {.team = team_new(k), .registers.vector = vector};
    v.registers.slots = gen_let(b, "slots", imp_mul(b, imp_div_up(b, wanted, step), step));
    v.registers.even = gen_let(b, "even", is_zero(b, low_part(b, width, step)));
    // Rows that start anywhere waste the ends of each request, so their requests should be long.
    ImpExp *uneven =
        imp_min(b, imp_div_up(b, width, imp_i64(b, FEWEST_ITEMS)), imp_i64(b, WARP_SIZE));
    ImpExp *coalesced =
        imp_select(b, v.registers.even, imp_i64(b, FEWEST_LANES / (int64_t)vector), uneven);
    ImpExp *pieces = imp_div_up(b, width, step);
    // In order, a second warp gets items only once the first is full.
    if (layout->in_order) pieces = imp_min(b, pieces, imp_i64(b, WARP_SIZE));
    ImpExp *useful = imp_min(b, imp_max(b, coalesced, team_size_to_fill(&v.team)), pieces);
    team_set_size(&v.team, imp_max(b, imp_div_up(b, width, v.registers.slots), useful));
    ImpExp *fits = imp_le(b, width, imp_mul(b, v.team.size, v.registers.slots));
    ImpExp *sector = imp_i64(b, (int64_t)(SECTOR_BYTES / widest_held(layout)));
    ImpExp *round = imp_mul(b, v.team.size, imp_select(b, v.registers.even, step, imp_i64(b, 1)));
    ImpExp *shifts =
        imp_and(b, imp_le(b, sector, round),
                imp_le(b, imp_add(b, width, sector), imp_mul(b, v.team.size, v.registers.slots)));
    v.registers.sector = gen_let(b, "sector", imp_select(b, shifts, sector, imp_i64(b, 1)));
    v.taken = imp_and(b, fits, teams_suit(layout, &v.team, work, imp_i64(b, 0)));
    return v;
}

static TeamVersion plan_shared_rows(const RowLayout *layout, ImpExp *work) {
    Lowering *l = layout->nest->l;
    ImpBuilder *b = l->b;
    ImpExp *width = row_width(layout);
    // Beside a version in registers it gets only long rows, of which a multiprocessor holds few.
    KernelDefaults defaults = {layout->register_width ? 1024 : 256, 8, 0};
    Kernel *k = kernel_new(nest_of_teams(layout->nest, width), "shared_rows", defaults);
    ImpExp *row_bytes = imp_i64(b, 0);
    int64_t padding = 0; // For each thread; a slab has an odd number of elements for each.
    EACH (i, layout->rooms) {
        Room *slab = layout->rooms.at[i];
        if (slab->slab != slab) continue;
        int64_t bytes = (int64_t)prim_type_bytes(slab->elem);
        slab->size =
            gen_let(b, "size", imp_min(b, row_slab_size(l, slab), imp_i64(b, LONGEST_ROW)));
        row_bytes =
            gen_let(b, "bytes", imp_add(b, row_bytes, imp_mul(b, slab->size, imp_i64(b, bytes))));
        padding += 2 * bytes;
    }
    TeamVersion v = {.team = team_new(k)};
    ImpExp *share =
        kernel_size(k, "items_per_lane", SIZE_ITEMS, SHARED_ITEMS_PER_LANE, SHARED_ITEMS_PER_LANE);
    ImpExp *useful = imp_min(b, at_least(b, team_size_to_fill(&v.team), FEWEST_LANES), width);
    ImpExp *to_fit =
        imp_div_up(b, imp_mul(b, k->block_size, row_bytes), imp_i64(b, RESIDENT_BYTES));
    team_set_size(&v.team, imp_max(b, imp_max(b, imp_div_up(b, width, share), useful), to_fit));
    ImpExp *room_bytes = imp_add(b, imp_mul(b, imp_quot(b, k->block_size, v.team.size), row_bytes),
                                 imp_mul(b, k->block_size, imp_i64(b, padding)));
    room_bytes = imp_add(b, room_bytes, imp_i64(b, VECTOR_BYTES * (int64_t)layout->rooms.len));
    v.taken = teams_suit(layout, &v.team, work, room_bytes);
    return v;
}

static void launch_teams(const RowLayout *layout, TeamVersion *v) {
    Team *team = &v->team;
    Kernel *k = team->k;
    Nest *n = k->nest;
    accumulators_open(n);
    team_cut(team, at_least(n->b, team->width, 1));
    // No block stands in for several, since a loop around the barriers is slow to compile.
    k->alone = imp_bool(n->b, false);
    team_open(team, "", false);
    team_enter_row(team, as_i64(n->b, k->block));
    row_run(&(Row){layout, n, n->l, n->b, team, team->active, .registers = v->registers});
    kernel_close(k);
}

// Choosing.

// Whether the body mostly walks down columns, whose elements are adjacent from one row to the next.
static bool walks_columns(const Nest *n) {
    size_t columns = 0, rows = 0;
    EACH (i, n->survey.reads) {
        const Access *read = &n->survey.reads.at[i];
        if (!read->in_loop || read->address.base || access_ignores(read, n->inner)) continue;
        ++*(access_is_adjacent(read, n->inner) ? &columns : &rows);
    }
    return columns > rows;
}

typedef struct {
    Kernel *core;
    ImpExp *by_cores;
    TeamVersion teams[2];
    size_t team_count;
    ImpExp *by_threads; // NULL if teams can run the body, or there is only one row.
} Versions;

static void remark(const Nest *n, const char *version, const char *reason) {
    program_remark(n->l->program, n->span, "plan", "has a version with %s%s%s", version,
                   reason ? ", since a team cannot share a row: " : "", reason ? reason : "");
}

static Versions plan_versions(Nest *n, RowLayout *layout, ImpExp *work) {
    Versions versions = {.by_cores = imp_bool(n->b, false)};
    bool columns = walks_columns(n);
    if (!n->l->target.has_warps && !columns) {
        versions.core =
            kernel_of_lone_threads(arena_copy(n->l->arena, n, 1, sizeof *n), "core_rows");
        versions.by_cores = core_rows_are_enough(versions.core, work);
        remark(n, "a run of rows for each core of a CPU", NULL);
    }
    if (columns) layout->obstacle = "its rows are columns in memory";
    if (layout->obstacle && imp_is_int(nest_size(n, n->indices.len), 1)) {
        program_remark(n->l->program, n->span, "plan", "cannot run in one block: %s",
                       layout->obstacle);
        return versions;
    }
    if (layout->obstacle) {
        Family family = family_new(n->l, n->span, "thread_rows");
        versions.by_threads = family_reaches(n->l, &family, "rows", THREAD_ROWS, INT64_MAX,
                                             nest_size(n, n->indices.len));
        remark(n, "a thread for each row", layout->obstacle);
        return versions;
    }
    if (layout->register_width) {
        versions.teams[versions.team_count++] = plan_register_rows(layout, work);
        remark(n, "each row in the registers of a team", NULL);
    }
    versions.teams[versions.team_count++] = plan_shared_rows(layout, work);
    remark(n, "each row in the shared memory of a team", NULL);
    return versions;
}

void kernel_whole_rows(Nest *n) {
    ImpBuilder *b = n->b;
    const Choice *choice = kernel_recall(n->l, "choice of versions");
    Nest *rows = arena_copy(n->l->arena, n, 1, sizeof *n);
    nest_survey(rows);
    RowLayout layout = row_layout(rows);
    gen_enter(b, choice->host);
    ImpExp *work = row_work(&layout);
    Versions versions = plan_versions(rows, &layout, work);
    ImpExp *any = imp_or(b, versions.by_cores,
                         versions.by_threads ? versions.by_threads : imp_bool(b, false));
    for (size_t i = 0; i < versions.team_count; i++) any = imp_or(b, any, versions.teams[i].taken);
    if (n->par->attributes & ATTR_SMALL_ROWS) {
        Family family = family_new(n->l, n->span, "small_products");
        ImpExp *tiled =
            family_reaches(n->l, &family, "tiled_work", TILED_WORK, CPU_TILED_WORK, work);
        any = imp_and(b, any, imp_not(b, tiled));
    }
    gen_set(b, choice->whole, any);
    gen_leave(b);

    size_t open = 0;
    if (versions.core) {
        GEN_IF (b, versions.by_cores) {
            accumulators_open(versions.core->nest);
            core_rows_launch(versions.core);
        }
        gen_open_else(b);
        open++;
    }
    for (size_t i = 0; i + 1 < versions.team_count; i++, open++) {
        GEN_IF (b, versions.teams[i].taken) launch_teams(&layout, &versions.teams[i]);
        gen_open_else(b);
    }
    if (versions.team_count)
        launch_teams(&layout, &versions.teams[versions.team_count - 1]);
    else if (versions.by_threads)
        nest_generate(n);
    while (open--) gen_leave(b);
}
