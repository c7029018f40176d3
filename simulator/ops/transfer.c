// transfer.c: the handlers that move data: loads, stores, atomics and asynchronous copies.
#include "simulator/ops/access.h"
#include "simulator/ops/lanes.h"
#include "simulator/ops/real.h"

static inline uint64_t peek(const uint8_t *from, unsigned bytes) {
    uint64_t value = 0;
    switch (bytes) {
    case 1: return *from;
    case 2: memcpy(&value, from, 2); return value;
    case 4: memcpy(&value, from, 4); return value;
    default: memcpy(&value, from, 8); return value;
    }
}

static inline void poke(uint8_t *to, unsigned bytes, uint64_t value) {
    switch (bytes) {
    case 1: *to = (uint8_t)value; break;
    case 2: memcpy(to, &value, 2); break;
    case 4: memcpy(to, &value, 4); break;
    default: memcpy(to, &value, 8); break;
    }
}

// Lanes take their turn from a seeded one, so that no program can count on who wins.
static uint32_t first_in_turn(const Warp *w, const Instr *in) {
    return in->memory.strong && w->launch->plan.seed ? launch_random(w->launch, WARP_SIZE) : 0;
}

static Mask rotated(Mask lanes, uint32_t first) {
    return lanes >> first | lanes << (-first % WARP_SIZE);
}

static void observe(const Access *a, uint32_t lane) {
    Warp *w = a->warp;
    uint64_t address = access_address(a, lane);
    uint64_t seen = peek(access_data(a, lane), MIN(a->form.bytes, 8));
    w->poll = scramble(w->poll + address + scramble(seen)) | 1;
    order_observe(w, lane, address, &a->form);
}

void run_load(Warp *w, const Instr *in, Mask active) {
    Access a;
    access_begin(&a, w, in, in->memory, active, lanes_of(w, in->in[0]));
    const Width t = width_of(in->type);
    const size_t bytes = t.bits / 8;
    for (size_t i = 0; i < in->output_count; i++) {
        uint64_t *out = lanes_of(w, in->out[i]);
        EACH_LANE (lane, active)
            out[lane] = extend(peek(access_data(&a, lane) + i * bytes, bytes), t);
    }
    if (in->memory.strong)
        EACH_LANE (lane, active) observe(&a, lane);
}

void run_store(Warp *w, const Instr *in, Mask active) {
    Access a;
    access_begin(&a, w, in, in->memory, active, lanes_of(w, in->in[0]));
    const Width t = width_of(in->type);
    const size_t bytes = t.bits / 8;
    const uint32_t first = first_in_turn(w, in);
    uint64_t changed = 0;
    for (size_t i = 0; i + 1 < in->input_count; i++) {
        const uint64_t *values = lanes_of(w, in->in[i + 1]);
        EACH_LANE (turn, rotated(active, first)) {
            uint32_t lane = (turn + first) % WARP_SIZE;
            uint8_t *to = access_data(&a, lane) + i * bytes;
            changed |= peek(to, bytes) ^ values[lane];
            poke(to, bytes, values[lane]);
        }
    }
    w->launch->changes += (changed & t.all) != 0;
    if (!in->memory.strong) return;
    EACH_LANE (turn, rotated(active, first)) {
        uint32_t lane = (turn + first) % WARP_SIZE;
        order_publish(w, lane, access_address(&a, lane), &a.form);
    }
}

// The next three had their bounds checked when they were decoded.
VECTORISED static void broadcast(uint64_t *out, uint64_t value, Mask active) {
    FOR_ACTIVE(out[lane] = value)
}

void run_load_parameter(Warp *w, const Instr *in, Mask active) {
    const Width t = width_of(in->type);
    const uint8_t *from = w->launch->plan.parameters + in->memory.offset;
    for (size_t i = 0; i < in->output_count; i++, from += t.bits / 8)
        broadcast(lanes_of(w, in->out[i]), extend(peek(from, t.bits / 8), t), active);
}

void run_load_frame(Warp *w, const Instr *in, Mask active) {
    const Width t = width_of(in->type);
    EACH_LANE (lane, active) {
        const uint8_t *from = frame_bytes(w, w->frame, lane) + in->memory.offset;
        for (size_t i = 0; i < in->output_count; i++, from += t.bits / 8)
            lanes_of(w, in->out[i])[lane] = extend(peek(from, t.bits / 8), t);
    }
}

void run_store_frame(Warp *w, const Instr *in, Mask active) {
    unsigned bytes = width_of(in->type).bits / 8;
    EACH_LANE (lane, active) {
        uint8_t *to = frame_bytes(w, w->frame, lane) + in->memory.offset;
        for (size_t i = 0; i < in->input_count; i++, to += bytes)
            poke(to, bytes, lanes_of(w, in->in[i])[lane]);
    }
}

static uint64_t update_real(const Instr *in, uint64_t old, uint64_t operand, bool flush) {
    uint64_t result = 0;
    for (unsigned shift = 0; shift <= 16u * in->type.pair; shift += 16) {
        uint64_t a = old >> shift, b = operand >> shift;
        double x = real_decode(flush ? real_flush(a, in->type) : a, in->type);
        double y = real_decode(flush ? real_flush(b, in->type) : b, in->type);
        double z = in->variant == ATOMIC_ADD                ? x + y
                   : (x < y) == (in->variant == ATOMIC_MIN) ? x
                                                            : y;
        result |= real_encode(z, in->type, ROUND_NEAREST) << shift;
    }
    return flush ? real_flush(result, in->type) : result;
}

static uint64_t update_integer(AtomicOp op, Width t, uint64_t old, uint64_t b, uint64_t c) {
    switch (op) {
    case ATOMIC_ADD: return old + b;
    case ATOMIC_MIN: return ordinal(b, t) < ordinal(old, t) ? b : old;
    case ATOMIC_MAX: return ordinal(b, t) > ordinal(old, t) ? b : old;
    case ATOMIC_AND: return old & b;
    case ATOMIC_OR: return old | b;
    case ATOMIC_XOR: return old ^ b;
    case ATOMIC_INCREMENT: return old >= b ? 0 : old + 1;
    case ATOMIC_DECREMENT: return old == 0 || old > b ? b : old - 1;
    case ATOMIC_EXCHANGE: return b;
    case ATOMIC_COMPARE: return old == b ? c : old;
    }
    return old;
}

// Updates one element, and returns whether that counts as a write.
static bool update_element(const Access *a, uint32_t lane, size_t element) {
    Warp *w = a->warp;
    const Instr *in = a->in;
    const Width t = width_of(in->type);
    uint8_t *data = access_data(a, lane) + element * (t.bits / 8);
    uint64_t old = peek(data, t.bits / 8), operand = lanes_of(w, in->in[element + 1])[lane] & t.all;
    // The hardware's single-precision atomics flush subnormals in global memory only.
    bool flush = in->type.bytes == 4 && a->regions[lane]->kind != REGION_SHARED;
    uint64_t updated = is_real(in->type) ? update_real(in, old, operand, flush)
                                         : update_integer(in->variant, t, old, operand,
                                                          lanes_of(w, in->in[2])[lane]);
    poke(data, t.bits / 8, updated);
    w->launch->changes += ((updated ^ old) & t.all) != 0;
    lanes_of(w, in->out[element])[lane] = old;
    return in->variant != ATOMIC_COMPARE || old == operand;
}

void run_atomic(Warp *w, const Instr *in, Mask active) {
    Access a;
    access_begin(&a, w, in, in->memory, active, lanes_of(w, in->in[0]));
    const uint32_t first = first_in_turn(w, in);
    const size_t elements = in->memory.bytes / (width_of(in->type).bits / 8);
    EACH_LANE (turn, rotated(active, first)) {
        uint32_t lane = (turn + first) % WARP_SIZE;
        observe(&a, lane);
        bool wrote = false;
        for (size_t i = 0; i < elements; i++) wrote |= update_element(&a, lane, i);
        if (wrote) order_publish(w, lane, access_address(&a, lane), &a.form);
    }
}

// The data lands only at the wait, so that code which forgets the wait reads what was there before.
void run_copy_async(Warp *w, const Instr *in, Mask active) {
    Mask ignored = predicate_of(w, in->test[0]);
    EACH_LANE (lane, active) {
        uint32_t to = (uint32_t)(lanes_of(w, in->in[0])[lane] + (uint64_t)in->memory.offset);
        uint32_t bytes = ignored >> lane & 1 ? 0 : (uint32_t)lanes_of(w, in->in[3])[lane];
        PendingCopy copy = {in,
                            to,
                            lanes_of(w, in->in[1])[lane] + lanes_of(w, in->in[2])[lane],
                            lane,
                            MIN(bytes, in->memory.bytes),
                            w->copy_groups[lane]};
        APPEND(w->launch->pool, &w->copies, copy);
    }
}

void run_copy_commit(Warp *w, const Instr *in, Mask active) {
    (void)in;
    EACH_LANE (lane, active) w->copy_groups[lane]++;
}

// Lands copies that differ only in their lanes and addresses, as one request.
static void land_copies(Warp *w, const PendingCopy *model, Mask lanes, const Lanes to,
                        const Lanes from) {
    const Instr *in = model->in;
    MemoryForm read = {
        .space = SPACE_GLOBAL, .bytes = in->memory.bytes, .use = USE_COPIED, .loads = true};
    MemoryForm write = in->memory;
    read.used_bytes = (uint16_t)((1u << model->source_bytes) - 1);
    write.offset = 0;
    Access source, target;
    if (model->source_bytes) access_begin(&source, w, in, read, lanes, from);
    access_begin(&target, w, in, write, lanes, to);
    EACH_LANE (lane, lanes) {
        memset(access_data(&target, lane), 0, write.bytes);
        if (model->source_bytes)
            memcpy(access_data(&target, lane), access_data(&source, lane), model->source_bytes);
    }
    w->launch->changes++;
}

void run_copy_wait(Warp *w, const Instr *in, Mask active) {
    if (!in->input_count) run_copy_commit(w, in, active);
    uint64_t allowed = in->input_count ? lanes_of(w, in->in[0])[first_lane(active)] : 0;
    PendingCopy model = {0};
    Lanes to, from;
    Mask batch = 0;
    size_t kept = 0;
    EACH (i, w->copies) {
        PendingCopy copy = w->copies.at[i];
        if (!(active >> copy.lane & 1) || w->copy_groups[copy.lane] - copy.group <= allowed) {
            w->copies.at[kept++] = copy;
            continue;
        }
        if (batch && (copy.in != model.in || copy.source_bytes != model.source_bytes ||
                      batch >> copy.lane)) {
            land_copies(w, &model, batch, to, from);
            batch = 0;
        }
        model = copy;
        batch |= 1u << copy.lane;
        to[copy.lane] = copy.to;
        from[copy.lane] = copy.from;
    }
    if (batch) land_copies(w, &model, batch, to, from);
    w->copies.len = kept;
}
