// instruction.c: splits an instruction into opcode, types, modifiers and operands, and hands it to
// the decoder of its family. Whatever no decoder consumes is refused by name.
#include "simulator/ops/decoders.h"

#include <string.h>

void refuse_instruction(Reader *r) {
    Slice spelling = r->statement.spelling;
    refuse(r, "unsupported instruction `%.*s`", spelling.length, spelling.at);
}

int take_one_of(Reader *r, const char *choices) {
    Statement *s = &r->statement;
    for (int i = 0; i < s->modifier_count; i++) {
        int choice = slice_among(s->modifiers[i], choices);
        if (choice < 0) continue;
        s->modifier_count--;
        memmove(&s->modifiers[i], &s->modifiers[i + 1],
                (size_t)(s->modifier_count - i) * sizeof(Slice));
        return choice;
    }
    return -1;
}

bool take(Reader *r, const char *modifier) { return take_one_of(r, modifier) >= 0; }

int require_one_of(Reader *r, const char *choices) {
    int choice = take_one_of(r, choices);
    if (choice < 0) refuse_instruction(r);
    return choice;
}

const Operand *require_operands(Reader *r, int count) {
    if (r->statement.operand_count != count) refuse_instruction(r);
    return r->statement.operands;
}

void plain_operands(Reader *r, Instr *in, int inputs) {
    const Operand *operands = require_operands(r, inputs + 1);
    add_output(r, in, &operands[0]);
    for (int i = 1; i <= inputs; i++) add_input(r, in, &operands[i], in->type);
}

static void split_spelling(Reader *r, Slice spelling) {
    Statement *s = &r->statement;
    s->spelling = spelling;
    s->modifier_count = s->type_count = s->operand_count = 0;
    const char *end = spelling.at + spelling.length;
    for (const char *at = spelling.at; at < end;) {
        const char *dot = memchr(at, '.', (size_t)(end - at));
        Slice part = {at, (int)((dot ? dot : end) - at)};
        if (s->modifier_count + s->type_count == MAX_MODIFIERS) refuse_instruction(r);
        if (at == spelling.at)
            s->opcode = part;
        else if (type_named(part, &s->types[s->type_count]))
            s->type_count++;
        else
            s->modifiers[s->modifier_count++] = part;
        at += part.length + 1;
    }
}

static void read_operands(Reader *r) {
    Statement *s = &r->statement;
    // Refused before their operands, whose syntax is their own.
    if (slice_among(s->opcode, "tex|tld4|suld|sust|wmma|wgmma|mma") >= 0) refuse_instruction(r);
    while (!slice_is(r->token.text, ";")) {
        if (s->operand_count == MAX_OPERANDS) refuse_instruction(r);
        if (s->operand_count) expect(r, ",");
        read_operand(r, &s->operands[s->operand_count], s->items[s->operand_count]);
        s->operand_count++;
    }
}

static void decode_branch(Reader *r, Instr *in) {
    in->flow = FLOW_BRANCH;
    Jump jump = {expect_word(r), (uint32_t)r->module->code.len};
    APPEND(&r->scratch, &r->jumps, jump);
}

// A jump table becomes a chain of comparisons, which `in` ends with a jump to the last target.
static void decode_jump_table(Reader *r, Instr *in) {
    Operand index;
    read_operand(r, &index, NULL);
    expect(r, ",");
    const Symbol *table = symbol_find(r, expect_word(r), NULL);
    if (!take(r, "idx") || !table || !table->targets.len) refuse_instruction(r);
    Predicate chosen = r->function->predicate_count++ * 2;
    in->flow = FLOW_BRANCH;
    EACH (i, table->targets) {
        bool is_last = i + 1 == table->targets.len;
        Instr test = *in, branch = *in;
        test.flow = FLOW_NEXT;
        add_input(r, &test, &index, test.type);
        make_equality_test(&test, constant_slot(r, i), branch.guard = chosen);
        if (!is_last) APPEND(&r->module->pool, &r->module->code, test);
        APPEND(&r->scratch, &r->jumps, (Jump){table->targets.at[i], (uint32_t)r->module->code.len});
        if (!is_last) APPEND(&r->module->pool, &r->module->code, branch);
    }
}

// `(a, b)`, where each is a parameter in the caller's frame.
static Fields read_call_fields(Reader *r) {
    Fields fields = {0};
    expect(r, "(");
    while (!accept(r, ")")) {
        if (fields.len) expect(r, ",");
        const Symbol *symbol = symbol_find(r, expect_word(r), NULL);
        if (!symbol || symbol->space != SPACE_LOCAL)
            refuse(r, "a call passes only `.param` variables");
        APPEND(&r->module->pool, &fields,
               (Field){(uint32_t)symbol->address, (uint32_t)symbol->bytes});
    }
    return fields;
}

static void decode_call(Reader *r, Instr *in) {
    Call *call = POOL_NEW(&r->module->pool, Call, 1);
    in->flow = FLOW_CALL;
    in->call = call;
    if (slice_is(r->token.text, "(")) {
        call->results = read_call_fields(r);
        expect(r, ",");
    }
    const Symbol *symbol = symbol_find(r, r->token.text, NULL);
    if (symbol && symbol->function) {
        advance(r);
        call->callee = symbol->function;
        APPEND(&r->module->pool, &r->function->callees, call->callee);
    } else {
        Operand address;
        read_operand(r, &address, NULL);
        add_input(r, in, &address, in->type);
        r->function->calls_indirectly = true;
    }
    while (accept(r, ",")) {
        if (slice_is(r->token.text, "("))
            call->arguments = read_call_fields(r);
        else
            expect_word(r); // The prototype.
    }
}

static void decode(Reader *r, Instr *in) {
    static Decoder *const families[] = {decode_move,    decode_memory,    decode_compare,
                                        decode_convert, decode_real,      decode_integer,
                                        decode_bits,    decode_collective};
    int control = slice_among(r->statement.opcode, "bra|call|ret|exit|brx");
    if (control >= 0) take(r, "uni");
    switch (control) {
    case 0: decode_branch(r, in); return;
    case 1: decode_call(r, in); return;
    case 2: in->flow = FLOW_RETURN; return;
    case 3: in->flow = FLOW_EXIT; return;
    case 4: decode_jump_table(r, in); return;
    default: break;
    }
    read_operands(r);
    for (size_t i = 0; i < LENGTH_OF(families); i++)
        if (families[i](r, in)) return;
    refuse_instruction(r);
}

void read_instruction(Reader *r, Predicate guard, Token opcode) {
    Statement *s = &r->statement;
    r->blamed_line = opcode.line;
    split_spelling(r, opcode.text);
    Instr in = {.guard = guard,
                .flag = {PREDICATE_DISCARD, PREDICATE_DISCARD},
                .type = s->type_count > 0 ? s->types[0] : (Type){CLASS_BITS, 4, false},
                .location = r->location,
                .ptx_line = opcode.line};
    in.from = s->type_count > 1 ? s->types[1] : in.type;
    decode(r, &in);
    if (s->modifier_count) refuse_instruction(r);
    expect(r, ";");
    APPEND(&r->module->pool, &r->module->code, in);
    s->used_bytes = r->blamed_line = 0;
}
