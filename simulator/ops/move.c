// move.c: moves, packing, conversion between address spaces, and the clock.
#include "simulator/ops/access.h"
#include "simulator/ops/decoders.h"
#include "simulator/ops/lanes.h"

// Large enough that a kernel which waits for a second of cycles is not taken for an endless one.
enum { CYCLES_PER_STEP = 16 };

LANEWISE(copy_lanes, a)
LANEWISE(enter_window, (uint32_t)a + b)
LANEWISE(leave_window, a - b)
LANEWISE(read_clock, w->launch->slept + (w->launch->steps * CYCLES_PER_STEP))

static void run_pack(Warp *w, const Instr *in, Mask active) {
    const Width part = width_of(in->from);
    EACH_LANE (lane, active) {
        uint64_t whole = 0;
        for (unsigned i = 0; i < in->input_count; i++)
            whole |= (lanes_of(w, in->in[i])[lane] & part.all) << i * part.bits;
        lanes_of(w, in->out[0])[lane] = whole;
    }
}

static void run_unpack(Warp *w, const Instr *in, Mask active) {
    const Width part = width_of(in->from);
    EACH_LANE (lane, active) {
        uint64_t whole = lanes_of(w, in->in[0])[lane];
        for (unsigned i = 0; i < in->output_count; i++)
            lanes_of(w, in->out[i])[lane] = whole >> i * part.bits;
    }
}

static void run_is_space(Warp *w, const Instr *in, Mask active) {
    Mask holds = 0;
    EACH_LANE (lane, active) {
        uint64_t address = lanes_of(w, in->in[0])[lane];
        Space space = space_of_address(address);
        const Region *r = space == SPACE_GLOBAL ? space_find(w->launch->space, address) : NULL;
        if (r && r->kind == REGION_CONSTANT) space = SPACE_CONSTANT;
        holds |= (Mask)(space == in->variant) << lane;
    }
    set_predicate(w, in->flag[0], active, holds);
}

static void decode_mov(Reader *r, Instr *in) {
    const Operand *to = require_operands(r, 2), *from = to + 1;
    int parts = MAX(to->item_count, from->item_count);
    if (parts > in->type.bytes || parts == 3) refuse_instruction(r);
    if (parts) in->from = (Type){CLASS_BITS, (uint8_t)(in->type.bytes / parts), false};
    if (to->kind == OPERAND_VECTOR) {
        in->run = run_unpack;
        for (int i = 0; i < to->item_count; i++) add_output(r, in, &to->items[i]);
        add_input(r, in, from, in->type);
    } else if (from->kind == OPERAND_VECTOR) {
        in->run = run_pack;
        add_output(r, in, to);
        for (int i = 0; i < parts; i++) add_input(r, in, &from->items[i], in->from);
    } else if (from->kind == OPERAND_CLOCK) {
        in->run = read_clock;
        add_output(r, in, to);
    } else {
        in->run = copy_lanes;
        plain_operands(r, in, 1);
    }
}

static void decode_cvta(Reader *r, Instr *in) {
    bool leaves = take(r, "to");
    uint64_t window = window_of(take_space(r));
    plain_operands(r, in, 1);
    in->in[in->input_count++] = constant_slot(r, window);
    in->run = !window ? copy_lanes : leaves ? leave_window : enter_window;
}

static void decode_isspacep(Reader *r, Instr *in) {
    const Operand *operands = require_operands(r, 2);
    in->run = run_is_space;
    in->variant = (uint8_t)take_space(r);
    in->flag[0] = predicate_output(r, &operands[0]);
    add_input(r, in, &operands[1], in->type);
}

bool decode_move(Reader *r, Instr *in) {
    if (in->type.class == CLASS_PREDICATE) return false;
    switch (slice_among(r->statement.opcode, "mov|cvta|isspacep")) {
    case 0: decode_mov(r, in); return true;
    case 1: decode_cvta(r, in); return true;
    case 2: decode_isspacep(r, in); return true;
    default: return false;
    }
}
