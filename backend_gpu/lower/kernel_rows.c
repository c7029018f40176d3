// kernel_rows.c: the versions of a nest that keep each row whole, in order of preference:
//
//   core_rows       on a CPU, a thread for a run of rows
//   register_rows   a team for each row, which it holds in registers
//   shared_rows     a team for each row, which it holds in shared memory
//   thread_rows     a thread for each row, where teams cannot run the body
//
// Each is taken from a threshold on, and only if the row fits. If none is, the nest is distributed.
#include "backend_gpu/lower/kernel_rows.h"

#include "backend_gpu/lower/kernel_emit.h"
#include "backend_gpu/lower/row_team.h"
#include "backend_gpu/lower/sequential.h"
#include "backend_gpu/plan/traits.h"

enum {
    CORE_ROWS_PER_UNIT = 2,
    THREAD_ROWS = 1 << 17,
    TEAM_ROWS = 64,
    // A block does this many items in the time of a few launches, so even one such row will do.
    LIGHT_ROW = 1 << 16,
    LONGEST_ROW = 1 << 30, // A team counts in 32 bits.
    REGISTER_BYTES_PER_LANE = 128,
    MOST_REGISTER_ITEMS = 16,
    UNROLLED_COST = 2400,
    FEWEST_LANES = 8, // These read a whole sector even one word at a time.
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

ImpExp *core_rows_are_enough(Kernel *k) {
    ImpExp *units = gen_get_size_max(k->b, "units", SIZE_GRID);
    ImpExp *rows = nest_size(k->nest, k->nest->indices.len);
    return kernel_reaches(k, "rows_per_unit", INT64_MAX, CORE_ROWS_PER_UNIT,
                          imp_div_up(k->b, rows, units));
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

// On the host, as i64.
typedef struct {
    ImpExp *width; // The most items that the lanes share in one par.
    ImpExp *work;  // The most in one par, with those of the pars inside it.
} Extent;

static ImpExp *largest_or(const RowLayout *layout, Value *size, int64_t guess) {
    Value *largest = row_largest(layout, size);
    Nest *n = layout->nest;
    return largest ? at_least(n->b, lower_scalar(n->l, largest), 1) : imp_i64(n->b, guess);
}

static ImpExp *capped_product(ImpBuilder *b, ImpExp *x, ImpExp *y) {
    ImpExp *cap = imp_i64(b, LONGEST_ROW + 1);
    return gen_let(b, "items", imp_mul(b, imp_min(b, x, cap), imp_min(b, y, cap)));
}

// The most items that one par or copy in the block goes through.
static ImpExp *work_in(const RowLayout *layout, const Block *block) {
    ImpBuilder *b = layout->nest->b;
    ImpExp *most = imp_i64(b, 1);
    EACH (i, block->stms) {
        const Stm *s = block->stms.at[i];
        ImpExp *work = NULL;
        if (s->kind == STM_PAR)
            work = capped_product(b, largest_or(layout, s->par.width, WARP_SIZE),
                                  work_in(layout, s->par.body));
        else if (s->kind == STM_LOOP)
            work = work_in(layout, s->loop.body);
        for (size_t arm = 0; s->kind == STM_IF && arm < 2; arm++)
            most = gen_let(b, "work", imp_max(b, most, work_in(layout, s->branch.arms[arm])));
        if (work) most = gen_let(b, "work", imp_max(b, most, work));
    }
    return most;
}

static Extent extent_of(const RowLayout *layout) {
    Nest *n = layout->nest;
    ImpBuilder *b = n->b;
    Extent extent = {imp_i64(b, 1), work_in(layout, n->body.block)};
    EACH (i, layout->pars) {
        ImpExp *width = imp_i64(b, 1);
        for (Stm *level = layout->pars.at[i]; level; level = row_inner_map(layout, level))
            width = capped_product(b, width, largest_or(layout, level->par.width, WARP_SIZE));
        extent.width = gen_let(b, "width", imp_max(b, extent.width, width));
    }
    EACH (i, n->body.outputs) {
        ArrayRef place = n->body.outputs.at[i].place;
        size_t rank = n->body.outputs.at[i].value->type.rank;
        ArrayRef row = {.rank = rank, .dims = place.dims + place.rank - rank};
        extent.work = gen_let(b, "work", imp_max(b, extent.work, lower_element_count(n->l, row)));
    }
    return extent;
}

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

// Whether there are enough rows, given what each has to do, and the block's shared memory fits.
static ImpExp *teams_suit(const RowLayout *layout, Team *team, Extent extent, ImpExp *room_bytes) {
    Kernel *k = team->k;
    ImpBuilder *b = k->b;
    ImpExp *rows = imp_select(b, exceeds(b, extent.work, LIGHT_ROW), team->rows,
                              at_least(b, team->rows, TEAM_ROWS));
    ImpExp *suits = kernel_reaches(k, "rows", TEAM_ROWS, INT64_MAX, rows);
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
    return gen_let(b, "suits", imp_and(b, suits, imp_not(b, exceeds(b, extent.work, LONGEST_ROW))));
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

static TeamVersion plan_register_rows(const RowLayout *layout, Extent extent) {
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
    ImpExp *coalesced = imp_select(b, v.registers.even, imp_i64(b, FEWEST_LANES / (int64_t)vector),
                                   imp_i64(b, WARP_SIZE));
    ImpExp *pieces = imp_select(b, v.registers.even, imp_quot(b, width, step), width);
    ImpExp *useful = imp_min(b, imp_max(b, coalesced, team_size_to_fill(&v.team)), pieces);
    team_set_size(&v.team, imp_max(b, imp_div_up(b, width, v.registers.slots), useful));
    ImpExp *fits = imp_le(b, width, imp_mul(b, v.team.size, v.registers.slots));
    v.taken = imp_and(b, fits, teams_suit(layout, &v.team, extent, imp_i64(b, 0)));
    return v;
}

static TeamVersion plan_shared_rows(const RowLayout *layout, Extent extent) {
    Lowering *l = layout->nest->l;
    ImpBuilder *b = l->b;
    // Beside a version in registers it gets only long rows, of which a multiprocessor holds few.
    KernelDefaults defaults = {layout->register_width ? 1024 : 256, 8, 0};
    Kernel *k = kernel_new(nest_of_teams(layout->nest, extent.width), "shared_rows", defaults);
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
    ImpExp *useful =
        imp_min(b, at_least(b, team_size_to_fill(&v.team), FEWEST_LANES), extent.width);
    ImpExp *to_fit =
        imp_div_up(b, imp_mul(b, k->block_size, row_bytes), imp_i64(b, RESIDENT_BYTES));
    team_set_size(&v.team,
                  imp_max(b, imp_max(b, imp_div_up(b, extent.width, share), useful), to_fit));
    ImpExp *room_bytes = imp_add(b, imp_mul(b, imp_quot(b, k->block_size, v.team.size), row_bytes),
                                 imp_mul(b, k->block_size, imp_i64(b, padding)));
    room_bytes = imp_add(b, room_bytes, imp_i64(b, VECTOR_BYTES * (int64_t)layout->rooms.len));
    v.taken = teams_suit(layout, &v.team, extent, room_bytes);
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
    ImpExp *by_threads; // NULL if teams can run the body.
} Versions;

static void remark(const Nest *n, const char *version, const char *reason) {
    program_remark(n->l->program, n->span, "plan", "has a version with %s%s%s", version,
                   reason ? ", since a team cannot share a row: " : "", reason ? reason : "");
}

static Versions plan_versions(Nest *n, RowLayout *layout) {
    Versions versions = {.by_cores = imp_bool(n->b, false)};
    bool columns = walks_columns(n);
    if (!n->l->target.has_warps && !columns) {
        versions.core =
            kernel_of_lone_threads(arena_copy(n->l->arena, n, 1, sizeof *n), "core_rows");
        versions.by_cores = core_rows_are_enough(versions.core);
        remark(n, "a run of rows for each core of a CPU", NULL);
    }
    if (columns) layout->obstacle = "its rows are columns in memory";
    if (layout->obstacle) {
        Family family = family_new(n->l, n->span, "thread_rows");
        versions.by_threads = family_reaches(n->l, &family, "rows", THREAD_ROWS, INT64_MAX,
                                             nest_size(n, n->indices.len));
        remark(n, "a thread for each row", layout->obstacle);
        return versions;
    }
    Extent extent = extent_of(layout);
    if (layout->register_width) {
        versions.teams[versions.team_count++] = plan_register_rows(layout, extent);
        remark(n, "each row in the registers of a team", NULL);
    }
    versions.teams[versions.team_count++] = plan_shared_rows(layout, extent);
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
    Versions versions = plan_versions(rows, &layout);
    ImpExp *any = imp_or(b, versions.by_cores,
                         versions.by_threads ? versions.by_threads : imp_bool(b, false));
    for (size_t i = 0; i < versions.team_count; i++) any = imp_or(b, any, versions.teams[i].taken);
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
    else
        nest_generate(n);
    while (open--) gen_leave(b);
}
