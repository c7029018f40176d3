// variable.c: declarations of registers and of variables in every state space.
#include "simulator/ptx/reader.h"

#include <string.h>

enum {
    MAX_FRAME_BYTES = 512 << 10,
    MAX_REGISTER_RANGE = 1 << 24,
    // Variables of the whole module take the lower half of the shared window; each kernel's own
    // take the upper half afresh.
    SHARED_PLACES = 4096,
};
#define MAX_VARIABLE_BYTES (UINT64_C(1) << 36)

static Type expect_type(Reader *r) {
    Slice word = expect_word(r);
    Type type;
    if (word.at[0] != '.' || !type_named((Slice){word.at + 1, word.length - 1}, &type))
        refuse(r, "unsupported type `%.*s`", word.length, word.at);
    return type;
}

static uint32_t bytes_of(Type type) { return (uint32_t)type.bytes << type.pair; }

static void read_name_and_shape(Reader *r, Declarator *d, uint32_t element_bytes) {
    d->name = expect_word(r);
    d->bytes = element_bytes;
    d->unsized = false;
    while (accept(r, "[")) {
        if (slice_is(r->token.text, "]")) {
            d->unsized = true;
        } else if (__builtin_mul_overflow(d->bytes, read_literal(r).value, &d->bytes) ||
                   d->bytes > MAX_VARIABLE_BYTES) {
            refuse(r, "`%.*s` is too large", d->name.length, d->name.at);
        }
        expect(r, "]");
    }
}

Declarator read_declarator(Reader *r) {
    Declarator d = {0};
    // A managed variable is an ordinary one here, which the host reaches by copies.
    if (accept(r, ".attribute")) {
        expect(r, "(");
        expect(r, ".managed");
        expect(r, ")");
    }
    if (accept(r, ".align")) d.align = expect_count(r);
    uint32_t elements = accept(r, ".v2") ? 2 : accept(r, ".v4") ? 4 : 1;
    d.type = expect_type(r);
    // What follows a pointer's type describes its target, which is checked when it is used.
    while (r->token.text.at[0] == '.') {
        Slice word = advance(r).text;
        if (r->token.kind == TOKEN_NUMBER && word.length >= 6) advance(r);
    }
    d.align = MAX(d.align, elements * bytes_of(d.type));
    read_name_and_shape(r, &d, elements * bytes_of(d.type));
    return d;
}

static void read_registers(Reader *r, Type type) {
    if (!r->function) refuse(r, "registers are declared outside a function");
    do {
        Symbol *symbol = symbol_declare(r, expect_word(r), SYMBOL_REGISTER);
        symbol->type = type;
        if (accept(r, "<")) {
            symbol->range = expect_count(r);
            if (symbol->range > MAX_REGISTER_RANGE) refuse(r, "too many registers");
            expect(r, ">");
        }
        symbol->indices = POOL_NEW(&r->scratch, uint32_t, symbol->range + 1);
    } while (accept(r, ","));
}

static Symbol *declare_variable(Reader *r, Declarator d, Space space, uint64_t address) {
    Symbol *symbol = symbol_declare(r, d.name, SYMBOL_VARIABLE);
    symbol->space = space;
    symbol->address = address;
    symbol->bytes = d.bytes;
    return symbol;
}

Field declare_in_frame(Reader *r, Declarator d) {
    if (!r->function) refuse(r, "`%.*s` is declared outside a function", d.name.length, d.name.at);
    uint64_t offset = round_up(r->frame_top, d.align);
    if (offset + d.bytes > MAX_FRAME_BYTES)
        refuse(r, "`%s` needs more than 512 KiB of local memory", r->function->name);
    declare_variable(r, d, SPACE_LOCAL, offset);
    r->frame_top = (uint32_t)(offset + d.bytes);
    r->function->frame_bytes = MAX(r->function->frame_bytes, r->frame_top);
    return (Field){(uint32_t)offset, (uint32_t)d.bytes};
}

static void declare_local(Reader *r, Declarator d) {
    Field field = declare_in_frame(r, d);
    if (!r->function->locals_end) r->function->locals_begin = field.offset;
    r->function->locals_end = MAX(r->function->locals_end, field.offset + field.bytes);
}

static void declare_shared(Reader *r, Declarator d, bool external) {
    if (external || d.unsized) {
        declare_variable(r, d, SPACE_SHARED, DYNAMIC_SHARED_ADDRESS);
        return;
    }
    if (d.bytes > MAX_STATIC_SHARED)
        refuse(r, "`%.*s` exceeds the 48 KiB of static shared memory", d.name.length, d.name.at);
    bool in_kernel = r->function && r->function->is_kernel;
    uint32_t place = in_kernel ? ++r->kernel_shared_count : ++r->module_shared_count + 1;
    if (place >= SHARED_PLACES) refuse(r, "too many shared variables");
    SharedVariable *variable = POOL_NEW(&r->module->pool, SharedVariable, 1);
    variable->name = pool_string(&r->module->pool, d.name.at, (size_t)d.name.length);
    variable->address =
        DYNAMIC_SHARED_ADDRESS + (place + in_kernel * SHARED_PLACES) * SHARED_STRIDE;
    variable->bytes = (uint32_t)d.bytes;
    declare_variable(r, d, SPACE_SHARED, variable->address)->shared = variable;
}

// `name`, `generic(name)`, either with an offset.
static uint64_t read_initial_address(Reader *r) {
    bool wrapped = accept(r, "generic");
    if (wrapped) expect(r, "(");
    Slice name = expect_word(r);
    Symbol *symbol = symbol_find(r, name, NULL);
    if (!symbol) refuse(r, "`%.*s` is not declared", name.length, name.at);
    if (symbol->function) symbol->function->address_taken = true;
    if (wrapped) expect(r, ")");
    return symbol->address + (accept(r, "+") ? read_literal(r).value : 0);
}

static uint64_t read_initial_value(Reader *r, Type type) {
    if (r->token.kind == TOKEN_WORD) return read_initial_address(r);
    Operand literal = read_literal(r);
    if (!accept(r, "(")) return literal_bits(r, &literal, type);
    // In a packed structure, `0xFF00(name)` selects one byte of an address.
    uint64_t address = read_initial_address(r);
    expect(r, ")");
    return literal.value ? (address & literal.value) >> __builtin_ctzll(literal.value) : 0;
}

static Region *place_global(Reader *r, Declarator d, Space space) {
    Module *module = r->module;
    APPEND(&module->pool, &module->variables, NULL);
    RegionKind kind = space == SPACE_CONSTANT ? REGION_CONSTANT : REGION_VARIABLE;
    Region *region = space_allocate(r->space, kind, d.bytes);
    if (!region) longjmp(r->escape, ESCAPE_EXHAUSTED);
    module->variables.at[module->variables.len - 1] = region;
    region->name = pool_string(&module->pool, d.name.at, (size_t)d.name.length);
    declare_variable(r, d, space, region->base);
    return region;
}

static void declare_global(Reader *r, Declarator d, Space space) {
    // Declared first where its size allows, since an initialiser may name its own variable.
    Region *region = d.unsized ? NULL : place_global(r, d, space);
    LIST(uint64_t) values = {0};
    for (int depth = 0, more = accept(r, "="); more; more = depth > 0 && (expect(r, ","), true)) {
        while (accept(r, "{")) depth++;
        uint64_t value = read_initial_value(r, d.type);
        APPEND(&r->scratch, &values, value);
        while (depth > 0 && accept(r, "}")) depth--;
    }
    size_t step = bytes_of(d.type);
    if (!region) {
        d.bytes = values.len * step;
        region = place_global(r, d, space);
    }
    if (values.len * step > d.bytes) refuse(r, "too many values for `%s`", region->name);
    EACH (i, values) memcpy(region->data + i * step, &values.at[i], step);
}

bool read_declaration(Reader *r, bool external) {
    Slice word = r->token.text;
    Type type;
    // Inline assembly often writes `.reg.b32` as one word.
    if (word.length > 5 && memcmp(word.at, ".reg.", 5) == 0 &&
        type_named((Slice){word.at + 5, word.length - 5}, &type)) {
        advance(r);
        read_registers(r, type);
    } else if (accept(r, ".reg")) {
        read_registers(r, expect_type(r));
    } else if (accept(r, ".param")) {
        declare_in_frame(r, read_declarator(r));
    } else if (accept(r, ".local")) {
        declare_local(r, read_declarator(r));
    } else if (accept(r, ".shared")) {
        declare_shared(r, read_declarator(r), external);
    } else if (accept(r, ".global") || accept(r, ".const")) {
        Declarator d = read_declarator(r);
        if (!external)
            declare_global(r, d, slice_is(word, ".const") ? SPACE_CONSTANT : SPACE_GLOBAL);
    } else {
        return false;
    }
    expect(r, ";");
    return true;
}
