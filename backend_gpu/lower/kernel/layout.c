// layout.c: chooses the arrays that a nest sees transposed. Whether they really are is
// decided at run time, so the kernels take their strides as arguments.
#include "backend_gpu/lower/kernel/layout.h"

#include "backend_gpu/lower/kernel/launch.h"
#include "backend_gpu/lower/sequential.h"
#include "backend_gpu/plan/traits.h"

enum {
    FEWEST_THREADS = 1 << 10,
    SHORTEST_ROW = 8, // The first-level cache serves shorter ones well.
    LEAST_SHARE = 2,  // The nest must read at least one element in so many.
};

typedef struct {
    Nest *n;
    ImpExp *enough_threads; // Made on first use, since it adds a named size.
    Relayouts made;
} Planner;

// The axes of an array, outermost first, with those that the nest's levels walk last.
typedef struct {
    VEC(size_t) axes;
    ImpExp *row_length; // The product of the other axes; NULL if the fastest level walks none.
} Order;

static size_t axis_with_stride(ArrayRef array, const ImpExp *stride) {
    size_t axis = 0;
    while (axis < array.rank && !(stride && imp_same(array.strides[axis], stride))) axis++;
    return axis;
}

static Order order_for(const Nest *n, ArrayRef array, const Linear *address) {
    Arena *arena = n->l->arena;
    Order order = {0};
    size_t fastest = axis_with_stride(array, address->slopes[n->fastest]);
    if (fastest == array.rank) return order;
    bool *walked = NEW_ARRAY(arena, bool, array.rank + 1);
    EACH (level, n->indices) walked[axis_with_stride(array, address->slopes[level])] = true;
    order.row_length = imp_i64(n->b, 1);
    for (size_t axis = 0; axis < array.rank; axis++) {
        if (walked[axis]) continue;
        PUSH(arena, &order.axes, axis);
        order.row_length = imp_mul(n->b, order.row_length, array.dims[axis]);
    }
    for (size_t axis = 0; axis < array.rank; axis++)
        if (walked[axis] && axis != fastest) PUSH(arena, &order.axes, axis);
    PUSH(arena, &order.axes, fastest);
    return order;
}

static ArrayRef laid_out(ImpBuilder *b, ArrayRef like, ImpVar *memory, Order order) {
    ArrayRef array = ref_dense(b, memory, like.elem, like.rank, like.dims);
    ImpExp *stride = imp_i64(b, 1);
    EACH_REVERSE (i, order.axes) {
        array.strides[order.axes.at[i]] = stride;
        stride = imp_mul(b, stride, like.dims[order.axes.at[i]]);
    }
    return array;
}

ArrayRef layout_by_columns(Lowering *l, const Value *result, size_t axis) {
    bool has_place =
        result->home || lower_binding(l, result)->destination || plan_updated_array(result);
    ArrayRef array = lower_new_array(l, result);
    if (has_place) return array;
    Order order = {0};
    for (size_t other = 0; other < array.rank; other++)
        if (other != axis) PUSH(l->arena, &order.axes, other);
    PUSH(l->arena, &order.axes, axis);
    array = laid_out(l->b, array, array.memory, order);
    lower_bind_array(l, result, array);
    return array;
}

static ImpExp *enough_threads(Planner *p) {
    Nest *n = p->n;
    if (p->enough_threads) return p->enough_threads;
    Family family = family_new(n->l, n->span, "transposed_layout");
    p->enough_threads = family_reaches(n->l, &family, "threads", FEWEST_THREADS, INT64_MAX,
                                       nest_size(n, n->indices.len));
    return p->enough_threads;
}

// The outermost host loop around this code in which the array stays the same; or NULL.
static const HostLoop *loop_that_keeps(Lowering *l, const Value *array) {
    const HostLoop *found = NULL;
    EACH_REVERSE (i, l->host_loops) {
        const HostLoop *around = &l->host_loops.at[i];
        Map outside = values_set(l->arena, block_free_values(l->arena, around->loop->loop.body));
        if (!map_get(&outside, array)) break;
        found = around;
        // A copy that is queued in vain is not made, so it must not outlive that loop.
        if (around->polled) break;
    }
    return found;
}

// A copy of an input is made by the first iteration that wants it, and kept for the others.
static void share_copy(Lowering *l, const HostLoop *around, const Relayout *r) {
    ImpBuilder *b = l->b;
    ImpStm *loop = around->block->at[--around->block->len];
    gen_enter(b, around->block);
    ArrayRef kept = r->used;
    kept.memory = gen_memory(b, "turned_once", SPACE_GLOBAL);
    ImpExp *made = gen_var(b, "made", imp_bool(b, false));
    gen_leave(b);
    PUSH(b->arena, around->block, loop);
    GEN_IF (b, imp_not(b, made)) {
        gen_allocate(b, kept.memory, kept.elem, ref_count(b, kept));
        kernel_copy(l, kept, r->original);
        gen_set(b, made, imp_bool(b, true));
    }
    gen_share(b, r->used.memory, kept.memory);
}

static void make_room(Lowering *l, const Relayout *r) {
    const HostLoop *around = r->input ? loop_that_keeps(l, r->input) : NULL;
    if (around) {
        share_copy(l, around, r);
        return;
    }
    gen_allocate(l->b, r->used.memory, r->used.elem, ref_count(l->b, r->used));
    if (r->input) kernel_copy(l, r->used, r->original);
}

static ArrayRef relayout(Planner *p, const Value *input, ArrayRef original, Order order,
                         ImpExp *pays) {
    ImpBuilder *b = p->n->b;
    if (imp_is_int(pays, 0)) return original;
    Relayout r = {input, original, original,
                  gen_let(b, "turned", imp_and(b, pays, enough_threads(p)))};
    r.used = laid_out(b, original, gen_memory(b, "turned", SPACE_GLOBAL), order);
    GEN_IF (b, r.turned) make_room(p->n->l, &r);
    GEN_ELSE (b) gen_share(b, r.used.memory, original.memory);
    PUSH(b->arena, &p->made, r);
    ArrayRef either = r.used;
    either.offset = gen_let(b, "offset", imp_select(b, r.turned, r.used.offset, original.offset));
    either.strides = NEW_ARRAY(b->arena, ImpExp *, original.rank);
    for (size_t axis = 0; axis < original.rank; axis++)
        either.strides[axis] = gen_let(
            b, "stride", imp_select(b, r.turned, r.used.strides[axis], original.strides[axis]));
    return either;
}

// An array that is updated in place must stay where it is, and one that some read already suits
// would lose as much as it gains.
static bool may_move(const Nest *n, const Value *array) {
    const ImpVar *memory = lower_array(n->l, array).memory;
    const Outputs *outputs[] = {&n->body.outputs, &n->epilogue.outputs};
    for (size_t stage = 0; stage < COUNT_OF(outputs); stage++)
        EACH (i, *outputs[stage])
            if (outputs[stage]->at[i].place.memory == memory) return false;
    EACH (i, n->survey.reads) {
        const Access *read = &n->survey.reads.at[i];
        if (read->array == array && access_is_adjacent(read, n->fastest)) return false;
    }
    return true;
}

bool layout_would_turn(const Nest *n, const Access *read) {
    return !read->address.loaded && may_move(n, read->array) &&
           order_for(n, lower_array(n->l, read->array), &read->address).row_length;
}

static void consider_input(Planner *p, const Access *access, Map *seen) {
    Nest *n = p->n;
    ImpBuilder *b = n->b;
    if (access_is_adjacent(access, n->fastest) || map_get(seen, access->array)) return;
    ArrayRef array = lower_array(n->l, access->array);
    Order order = order_for(n, array, &access->address);
    if (!order.row_length || !may_move(n, access->array)) return;
    map_add(n->l->arena, seen, access->array);
    ImpExp *repeats = access->repeats ? access->repeats : order.row_length;
    ImpExp *reads =
        imp_mul(b, imp_mul(b, nest_size(n, n->indices.len), repeats), imp_i64(b, LEAST_SHARE));
    ImpExp *apart = exceeds(b, access->address.slopes[n->fastest], SHORTEST_ROW - 1);
    ImpExp *pays = imp_and(b, apart, imp_le(b, ref_count(b, array), reads));
    lower_bind_array(n->l, access->array, relayout(p, access->array, array, order, pays));
}

static void consider_output(Planner *p, Output *output) {
    Nest *n = p->n;
    if (!value_is_array(output->value) || n->fastest != n->inner) return;
    EACH (i, n->survey.rows)
        if (n->survey.rows.at[i].memory == output->place.memory) return;
    Access write = access_of_place(n->l, output->place, n->indices.len);
    Order order = order_for(n, output->place, &write.address);
    if (!order.row_length) return;
    ImpExp *pays = exceeds(n->b, order.row_length, SHORTEST_ROW - 1);
    output->place = relayout(p, NULL, output->place, order, pays);
}

Relayouts layouts_open(Nest *n) {
    Planner p = {.n = n};
    if (!n->par || n->tiny) return p.made;
    Map seen = {0};
    EACH (i, n->survey.reads) {
        const Access *read = &n->survey.reads.at[i];
        // A map tiles the streams that it reads across their grain, but a scan takes one grain.
        bool scanned = n->epilogue.block && par_scan(n->par) && nest_stream(n, read->read);
        if (scanned || (read->in_loop && !read->address.loaded)) consider_input(&p, read, &seen);
    }
    EACH (i, n->survey.rows) consider_input(&p, &n->survey.rows.at[i], &seen);
    EACH (i, n->body.outputs) consider_output(&p, &n->body.outputs.at[i]);
    return p.made;
}

void layouts_close(Nest *n, Relayouts relayouts) {
    EACH (i, relayouts) {
        const Relayout *r = &relayouts.at[i];
        if (r->input)
            lower_bind_array(n->l, r->input, r->original);
        else
            GEN_IF (n->b, r->turned) kernel_copy(n->l, r->original, r->used);
    }
}
