// reader.h: the state of reading one PTX module, shared by the lexer, the parser of directives and
// the decoders of instructions. Any error unwinds to module_load.
#ifndef ARRSIM_READER_H
#define ARRSIM_READER_H

#include "simulator/ptx/module.h"

typedef struct {
    const char *at;
    int length;
} Slice;

// A word includes its dots, as in `ld.global.f32`, `.reg` and `%tid.x`.
typedef enum { TOKEN_END, TOKEN_WORD, TOKEN_NUMBER, TOKEN_STRING, TOKEN_MARK } TokenKind;
typedef struct {
    TokenKind kind;
    Slice text;
    uint32_t line;
} Token;

typedef enum {
    SYMBOL_REGISTER,
    SYMBOL_VARIABLE,
    SYMBOL_FUNCTION,
    SYMBOL_LABEL,
    SYMBOL_TARGETS
} SymbolKind;
typedef struct {
    Slice name;
    SymbolKind kind;
    uint32_t shadowed; // The previous symbol of equal hash, counted from 1.
    Type type;         // Of a register.
    uint32_t range;    // The N of `%r<N>`, or 0.
    uint32_t *indices; // Of each register in the range; 0 until it is used.
    Space space;       // Of a variable. Parameters of calls are SPACE_LOCAL.
    uint64_t address;  // Of a variable in its space or frame, or of a label in the code.
    uint64_t bytes;
    const SharedVariable *shared;
    Function *function;
    size_t depth; // How many symbols were declared before it.
    LIST(Slice) targets;
} Symbol;

typedef enum {
    OPERAND_REGISTER,
    OPERAND_PREDICATE,
    OPERAND_INTEGER,
    OPERAND_SINGLE, // `value` has the bits of a float.
    OPERAND_DOUBLE,
    OPERAND_VARIABLE, // `value` is an offset from it.
    OPERAND_CLOCK,
    OPERAND_DISCARD,
    OPERAND_VECTOR,
} OperandKind;

typedef struct Operand Operand;
struct Operand {
    OperandKind kind;
    bool in_brackets;
    bool narrow;    // A register of under 64 bits.
    uint32_t index; // A Slot or a Predicate.
    uint64_t value; // A literal, or the offset in an address.
    Symbol *variable;
    Predicate also; // The p of `d|p`.
    Operand *items;
    int item_count;
};

enum { MAX_MODIFIERS = 12, MAX_OPERANDS = 6, MAX_VECTOR = 4 };

// The instruction being decoded. Decoders consume modifiers; any left over are refused.
typedef struct {
    Slice spelling, opcode;
    Slice modifiers[MAX_MODIFIERS];
    int modifier_count;
    Type types[MAX_MODIFIERS];
    int type_count;
    Operand operands[MAX_OPERANDS], items[MAX_OPERANDS][MAX_VECTOR];
    int operand_count;
    uint32_t used_bytes; // From a pragma before it, or 0.
} Statement;

typedef struct {
    Slice label;
    uint32_t instr;
} Jump;

typedef struct {
    Module *module;
    AddressSpace *space;
    Pool scratch;
    jmp_buf escape;
    Phrase *why;
    const char *next;
    uint32_t line, blamed_line; // Errors name `blamed_line` if it is set.
    Token token;
    LIST(Symbol *) symbols; // Innermost last.
    Table symbol_heads, constant_slots, locations;
    LIST(uint64_t) constants;
    LIST(Jump) jumps; // Not yet resolved.
    Function *function;
    uint32_t frame_top, location, module_shared_count, kernel_shared_count;
    Statement statement;
} Reader;

// lexer.c
_Noreturn void refuse(Reader *r, const char *format, ...) PRINTF_LIKE(2, 3);
bool slice_is(Slice slice, const char *text);
// The position of `word` among the |-separated `choices`, or -1.
int slice_among(Slice word, const char *choices);
Token advance(Reader *r); // Returns the token that it passes.
bool accept(Reader *r, const char *text);
void expect(Reader *r, const char *text);
Slice expect_word(Reader *r);
uint32_t expect_count(Reader *r);
Operand read_literal(Reader *r);
bool type_named(Slice name, Type *type);

// symbol.c
Symbol *symbol_declare(Reader *r, Slice name, SymbolKind kind);
// Also finds `%r7` in `%r<9>`, and then sets `member`. NULL if there is none.
Symbol *symbol_find(const Reader *r, Slice name, uint32_t *member);
// Forgets all but the first `kept` symbols.
void symbols_drop(Reader *r, size_t kept);

// variable.c
typedef struct {
    Slice name;
    Type type;
    uint64_t bytes;
    uint32_t align;
    bool unsized;
} Declarator;
Declarator read_declarator(Reader *r);
// Declares a parameter or local variable at the top of the frame.
Field declare_in_frame(Reader *r, Declarator d);
// Reads a declaration of registers or variables, if one is next.
bool read_declaration(Reader *r, bool external);

// operand.c: reading operands, and what decoders build instructions from.
void read_operand(Reader *r, Operand *operand, Operand *items);
Slot constant_slot(Reader *r, uint64_t value);
Slot frame_slot(Reader *r, uint32_t offset);
uint64_t literal_bits(Reader *r, const Operand *literal, Type type);
void add_input(Reader *r, Instr *in, const Operand *operand, Type type);
void add_output(Reader *r, Instr *in, const Operand *operand);
Predicate predicate_input(Reader *r, const Operand *operand);
Predicate predicate_output(Reader *r, const Operand *operand);

// instruction.c
void read_instruction(Reader *r, Predicate guard, Token opcode);
_Noreturn void refuse_instruction(Reader *r);
bool take(Reader *r, const char *modifier);
int take_one_of(Reader *r, const char *choices); // As slice_among.
int require_one_of(Reader *r, const char *choices);
const Operand *require_operands(Reader *r, int count);
// Decodes the usual `d, a, b...`, with inputs of the instruction's type.
void plain_operands(Reader *r, Instr *in, int inputs);

// layout.c and registers.c: passes over a function that has been read.
void lay_out_blocks(Reader *r, Function *f);
void note_uses_of_loads(Reader *r, const Function *f);
void share_registers(Reader *r, Function *f);

#endif
