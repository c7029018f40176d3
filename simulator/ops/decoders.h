// decoders.h: the families of instructions. Each file in this folder holds one family's decoder
// beside the handlers that it chooses from.
#ifndef ARRSIM_DECODERS_H
#define ARRSIM_DECODERS_H

#include "simulator/ptx/reader.h"

// Completes `in` from the reader's statement. False if the opcode belongs to another family.
typedef bool Decoder(Reader *r, Instr *in);

Decoder decode_move, decode_memory, decode_compare, decode_convert, decode_real, decode_integer,
    decode_bits, decode_collective;

// A state space among the modifiers, or SPACE_GENERIC.
Space take_space(Reader *r);

// Makes an instruction with one input set `result`, in all lanes, to whether its guard holds and
// that input equals `other`.
void make_equality_test(Instr *in, Slot other, Predicate result);

bool is_plain_store(const Instr *in);
bool reads_memory(const Instr *in);
bool is_selection(const Instr *in);

// What stands in for an external function such as vprintf, or NULL.
Handler *builtin_for(const Function *f);
bool call_matches(const Call *call, const Function *callee);

#endif
