// operand.c: reads operands, and turns them into the register slots that instructions hold.
#include "simulator/ops/real.h"
#include "simulator/ptx/reader.h"

static const char special_names[] =
    "%tid.x|%tid.y|%tid.z|%ntid.x|%ntid.y|%ntid.z|%ctaid.x|%ctaid.y|%ctaid.z|"
    "%nctaid.x|%nctaid.y|%nctaid.z|%laneid|%warpid|%nwarpid|%smid|%nsmid|%gridid|"
    "%lanemask_eq|%lanemask_lt|%lanemask_le|%lanemask_gt|%lanemask_ge|"
    "%dynamic_smem_size|%total_smem_size|%envreg1|%envreg2";

Slot constant_slot(Reader *r, uint64_t value) {
    uint32_t *slot = table_slot(&r->scratch, &r->constant_slots, value);
    if (!*slot) {
        *slot = (Slot)r->constants.len * 2 + 1;
        APPEND(&r->scratch, &r->constants, value);
    }
    return *slot;
}

static Slot preset_slot(Reader *r, Special special, uint32_t offset) {
    Function *f = r->function;
    EACH (i, f->presets)
        if (f->presets.at[i].special == special && f->presets.at[i].offset == offset)
            return f->presets.at[i].slot;
    Slot slot = f->register_count++ * 2;
    APPEND(&r->module->pool, &f->presets, (Preset){slot, special, offset});
    return slot;
}

Slot frame_slot(Reader *r, uint32_t offset) { return preset_slot(r, SPECIAL_FRAME, offset); }

static Operand register_operand(Reader *r, Symbol *symbol, uint32_t member) {
    bool predicate = symbol->type.class == CLASS_PREDICATE;
    uint32_t *index = &symbol->indices[member];
    if (!*index)
        *index = predicate ? r->function->predicate_count++ : r->function->register_count++;
    return (Operand){.kind = predicate ? OPERAND_PREDICATE : OPERAND_REGISTER,
                     .narrow = symbol->type.bytes < 8,
                     .index = *index * 2};
}

static void note_shared_use(Reader *r, const SharedVariable *variable) {
    Function *f = r->function;
    EACH (i, f->shared)
        if (f->shared.at[i] == variable) return;
    APPEND(&r->module->pool, &f->shared, variable);
}

// The driver keeps a kilobyte of each block's shared memory, where cooperative groups sync.
static Operand reserved_shared(Reader *r) {
    static const SharedVariable reserved = {"reserved", RESERVED_SHARED_ADDRESS,
                                            RESERVED_SHARED_BYTES};
    note_shared_use(r, &reserved);
    return (Operand){.kind = OPERAND_INTEGER, .value = reserved.address};
}

static Operand named_operand(Reader *r, Slice name) {
    uint32_t member;
    Symbol *symbol = symbol_find(r, name, &member);
    if (symbol && symbol->kind == SYMBOL_REGISTER) return register_operand(r, symbol, member);
    if (symbol && symbol->kind < SYMBOL_LABEL) {
        if (symbol->shared) note_shared_use(r, symbol->shared);
        if (symbol->function) symbol->function->address_taken = true;
        return (Operand){.kind = OPERAND_VARIABLE, .variable = symbol};
    }
    int special = slice_among(name, special_names);
    if (special >= 0)
        return (Operand){.kind = OPERAND_REGISTER, .index = preset_slot(r, (Special)special, 0)};
    if (slice_among(name, "%clock|%clock64|%globaltimer|%globaltimer_lo") >= 0)
        return (Operand){.kind = OPERAND_CLOCK};
    if (slice_is(name, "%reserved_smem_offset_1")) return reserved_shared(r);
    if (slice_is(name, "WARP_SZ")) return (Operand){.kind = OPERAND_INTEGER, .value = WARP_SIZE};
    if (slice_is(name, "_")) return (Operand){.kind = OPERAND_DISCARD};
    refuse(r, "`%.*s` is neither declared nor a supported special register", name.length, name.at);
}

static Operand read_scalar(Reader *r) {
    bool negated = accept(r, "!");
    Operand operand =
        r->token.kind == TOKEN_WORD ? named_operand(r, advance(r).text) : read_literal(r);
    if (negated && operand.kind != OPERAND_PREDICATE) refuse(r, "only a predicate can be negated");
    operand.index ^= negated;
    return operand;
}

static bool read_offset(Reader *r, Operand *operand) {
    if (!accept(r, "+") && !slice_is(r->token.text, "-")) return false;
    operand->value += read_literal(r).value;
    return true;
}

void read_operand(Reader *r, Operand *operand, Operand *items) {
    if (items && accept(r, "{")) {
        *operand = (Operand){.kind = OPERAND_VECTOR, .items = items};
        do {
            if (operand->item_count == MAX_VECTOR) refuse_instruction(r);
            items[operand->item_count++] = read_scalar(r);
        } while (accept(r, ","));
        expect(r, "}");
    } else if (items && accept(r, "[")) {
        *operand = read_scalar(r);
        operand->in_brackets = true;
        while (read_offset(r, operand)) continue;
        expect(r, "]");
    } else {
        *operand = read_scalar(r);
        if (operand->kind == OPERAND_VARIABLE) read_offset(r, operand);
    }
    operand->also = PREDICATE_DISCARD;
    if (accept(r, "|")) {
        Operand second = read_scalar(r);
        operand->also = predicate_output(r, &second);
    }
}

uint64_t literal_bits(Reader *r, const Operand *literal, Type type) {
    if (!is_real(type)) return literal->value;
    if (type.bytes == 2 && literal->kind == OPERAND_INTEGER) return literal->value;
    if (type.pair) refuse(r, "a pair of floats cannot be a literal");
    if (literal->kind == OPERAND_INTEGER)
        return real_encode((double)(int64_t)literal->value, type, ROUND_NEAREST);
    Type written = {CLASS_FLOAT, literal->kind == OPERAND_SINGLE ? 4 : 8, false};
    if (written.bytes == type.bytes) return literal->value;
    return real_encode(real_decode(literal->value, written), type, ROUND_NEAREST);
}

static Slot input_slot(Reader *r, const Operand *operand, Type type) {
    switch (operand->kind) {
    case OPERAND_REGISTER: return operand->index;
    case OPERAND_INTEGER:
    case OPERAND_SINGLE:
    case OPERAND_DOUBLE: return constant_slot(r, literal_bits(r, operand, type));
    case OPERAND_VARIABLE: {
        uint64_t address = operand->variable->address + operand->value;
        if (operand->variable->space == SPACE_LOCAL) return frame_slot(r, (uint32_t)address);
        return constant_slot(r, address);
    }
    default: refuse_instruction(r);
    }
}

void add_input(Reader *r, Instr *in, const Operand *operand, Type type) {
    if (operand->in_brackets || in->input_count == LENGTH_OF(in->in)) refuse_instruction(r);
    in->in[in->input_count++] = input_slot(r, operand, type);
}

void add_output(Reader *r, Instr *in, const Operand *operand) {
    bool writable = operand->kind == OPERAND_REGISTER || operand->kind == OPERAND_DISCARD;
    if (!writable || operand->in_brackets) refuse_instruction(r);
    in->out[in->output_count++] = operand->index;
}

Predicate predicate_input(Reader *r, const Operand *operand) {
    if (operand->kind == OPERAND_INTEGER) return operand->value ? PREDICATE_TRUE : PREDICATE_FALSE;
    if (operand->kind != OPERAND_PREDICATE) refuse(r, "expected a predicate");
    return operand->index;
}

Predicate predicate_output(Reader *r, const Operand *operand) {
    if (operand->kind == OPERAND_DISCARD) return PREDICATE_DISCARD;
    if (operand->kind != OPERAND_PREDICATE || operand->index % 2) refuse(r, "expected a predicate");
    return operand->index;
}
