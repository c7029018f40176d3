// frame.c: entering and leaving functions: their registers, special registers and local memory.
#include "simulator/check/finding.h"
#include "simulator/ops/decoders.h"

#include <string.h>

enum { MAX_STACK_BYTES = 1 << 20, MAX_CALL_DEPTH = 1 << 14, MAX_WARPS_PER_PROCESSOR = 64 };

static uint64_t coordinate(uint64_t index, const uint32_t extent[3], unsigned axis) {
    for (unsigned i = 0; i < axis; i++) index /= extent[i];
    return index % extent[axis];
}

// The value of a special register that is the same in all lanes.
static uint64_t uniform_value(const Warp *w, const Frame *frame, Preset preset) {
    const LaunchPlan *plan = &w->launch->plan;
    uint64_t workspace = w->launch->workspace ? w->launch->workspace->base : 0;
    unsigned axis = preset.special % 3;
    switch (preset.special < SPECIAL_LANE ? preset.special - axis : preset.special) {
    case SPECIAL_BLOCK_SIZE: return plan->block[axis];
    case SPECIAL_BLOCK: return coordinate(w->block->index, plan->grid, axis);
    case SPECIAL_GRID_SIZE: return plan->grid[axis];
    case SPECIAL_WARP: return w->index;
    case SPECIAL_WARP_COUNT: return MAX_WARPS_PER_PROCESSOR;
    case SPECIAL_PROCESSOR: return w->block->serial % PROCESSOR_COUNT;
    case SPECIAL_PROCESSOR_COUNT: return PROCESSOR_COUNT;
    case SPECIAL_GRID: return plan->number;
    case SPECIAL_DYNAMIC_SHARED: return plan->dynamic_shared;
    case SPECIAL_TOTAL_SHARED: return plan->dynamic_shared + plan->kernel->shared_bytes;
    case SPECIAL_WORKSPACE_HIGH: return workspace >> 32;
    case SPECIAL_WORKSPACE_LOW: return workspace;
    default: return LOCAL_START + frame->base + preset.offset;
    }
}

static uint64_t lane_value(const Warp *w, Special special, uint32_t lane) {
    const Launch *launch = w->launch;
    Mask self = 1u << lane;
    switch (special) {
    case SPECIAL_LANE: return lane;
    case SPECIAL_LANES_EQUAL: return self;
    case SPECIAL_LANES_BELOW: return self - 1;
    case SPECIAL_LANES_UP_TO: return self | (self - 1);
    case SPECIAL_LANES_ABOVE: return ~(self | (self - 1));
    case SPECIAL_LANES_FROM: return ~(self - 1);
    default:
        if (special == SPECIAL_THREAD && launch->plan.block[0] == launch->block_threads)
            return thread_of(w, lane);
        return coordinate(thread_of(w, lane), launch->plan.block, special);
    }
}

static void fill_presets(const Warp *w, const Frame *frame) {
    EACH (i, frame->function->presets) {
        Preset preset = frame->function->presets.at[i];
        uint64_t *lanes = frame->registers[preset.slot / 2];
        Special s = preset.special;
        if (s < SPECIAL_BLOCK_SIZE || s == SPECIAL_LANE ||
            (s >= SPECIAL_LANES_EQUAL && s <= SPECIAL_LANES_FROM)) {
            for (uint32_t lane = 0; lane < WARP_SIZE; lane++) lanes[lane] = lane_value(w, s, lane);
        } else {
            uint64_t value = uniform_value(w, frame, preset);
            for (uint32_t lane = 0; lane < WARP_SIZE; lane++) lanes[lane] = value;
        }
    }
}

static void grow_stacks(Warp *w, uint32_t needed) {
    size_t old = w->stack_bytes, bytes = round_up(MAX(needed, old * 2), 16);
    uint8_t *stacks = pool_zeroed(w->launch->pool, WARP_SIZE, bytes);
    uint16_t *written = POOL_NEW(w->launch->pool, uint16_t, WARP_SIZE * bytes / 16);
    for (size_t lane = 0; old && lane < WARP_SIZE; lane++) {
        memcpy(stacks + lane * bytes, w->stacks + lane * old, old);
        memcpy(written + lane * bytes / 16, w->stacks_written + lane * old / 16, old / 8);
    }
    w->stacks = stacks;
    w->stacks_written = written;
    w->stack_bytes = (uint32_t)bytes;
}

static void enter(Warp *w, Frame *frame) {
    const Function *f = frame->function;
    Pool *pool = w->launch->pool;
    if (!frame->registers) {
        // Zeroed so that even a register read before it is written replays alike.
        frame->registers = pool_zeroed(pool, f->register_count, sizeof(Lanes));
        frame->predicates = POOL_NEW(pool, Mask, f->predicate_count);
        frame->predicates[PREDICATE_TRUE] = ALL_LANES;
    }
    fill_presets(w, frame);
    if (frame->base + f->frame_bytes > w->stack_bytes) grow_stacks(w, frame->base + f->frame_bytes);
    if (!f->frame_bytes) return;
    Region stacks = {.written = w->stacks_written};
    EACH_LANE (lane, frame->lanes) {
        uint64_t base = (uint64_t)lane * w->stack_bytes + frame->base;
        region_mark(&stacks, base, f->frame_bytes, true);
        region_mark(&stacks, base + f->locals_begin, f->locals_end - f->locals_begin, false);
    }
}

void frame_start_kernel(Warp *w) {
    const LaunchPlan *plan = &w->launch->plan;
    w->root.function = plan->kernel;
    w->root.lanes = w->present;
    enter(w, &w->root);
    w->paths[0] =
        (Path){plan->module->code.at + plan->kernel->first, &w->root, .lanes = w->present};
    w->path_count = 1;
}

static bool fields_match(Fields a, Fields b) {
    if (a.len != b.len) return false;
    EACH (i, a)
        if (a.at[i].bytes != b.at[i].bytes) return false;
    return true;
}

bool call_matches(const Call *call, const Function *callee) {
    return !callee->is_kernel && fields_match(call->arguments, callee->parameters) &&
           fields_match(call->results, callee->results);
}

// Narrows `*path` to the lanes that call the same function as its first; the rest call later.
static const Function *indirect_callee(Warp *w, Path **path) {
    const Module *module = w->launch->plan.module;
    const Instr *in = (*path)->next;
    const uint64_t *addresses = lanes_of(w, in->in[0]);
    uint32_t first = first_lane((*path)->lanes);
    Mask same = 0;
    EACH_LANE (lane, (*path)->lanes) same |= (Mask)(addresses[lane] == addresses[first]) << lane;
    *path = path_split(w, *path, same);
    uint64_t index = addresses[first] - FUNCTION_WINDOW;
    const Function *f = index < module->functions.len ? module->functions.at[index] : NULL;
    if (!f || !f->defined || !call_matches(in->call, f))
        report_at(w, first, in, FAULT_ADDRESS, "call",
                  "bad call: the pointer is not to a function of this type");
    return f;
}

static void copy_fields(Warp *w, Mask lanes, const Frame *to, Fields to_fields, const Frame *from,
                        Fields from_fields) {
    EACH (i, to_fields)
        EACH_LANE (lane, lanes)
            memcpy(frame_bytes(w, to, lane) + to_fields.at[i].offset,
                   frame_bytes(w, from, lane) + from_fields.at[i].offset, to_fields.at[i].bytes);
}

void frame_call(Warp *w, Path *path) {
    const Instr *in = path->next;
    const Function *f = in->call->callee ? in->call->callee : indirect_callee(w, &path);
    if (f->builtin) {
        f->builtin(w, in, path->lanes);
        path->next++;
        return;
    }
    Frame *caller = path->frame;
    uint32_t base = (uint32_t)round_up(caller->base + caller->function->frame_bytes, 16);
    if (base + f->frame_bytes > MAX_STACK_BYTES || caller->depth == MAX_CALL_DEPTH)
        report_at(w, first_lane(path->lanes), in, FAULT_OTHER, "call",
                  "stack overflow: calls are nested %u deep", caller->depth + 1);
    Frame **spare = &w->launch->spare_frames[f->address - FUNCTION_WINDOW];
    Frame *frame = *spare ? *spare : POOL_NEW(w->launch->pool, Frame, 1);
    *spare = frame->caller;
    *frame = (Frame){f,    caller,           in, frame->registers, frame->predicates, path->lanes,
                     base, caller->depth + 1};
    enter(w, frame);
    copy_fields(w, path->lanes, frame, f->parameters, caller, in->call->arguments);
    path->frame = frame;
    path->next = w->launch->plan.module->code.at + f->first;
}

void frame_return(Warp *w, Path *path) {
    Frame *frame = path->frame;
    const Function *f = frame->function;
    copy_fields(w, path->lanes, frame->caller, frame->call->call->results, frame, f->results);
    path->frame = frame->caller;
    path->next = frame->call + 1;
    frame->lanes &= ~path->lanes;
    if (frame->lanes) return;
    Frame **spare = &w->launch->spare_frames[f->address - FUNCTION_WINDOW];
    frame->caller = *spare;
    *spare = frame;
}
