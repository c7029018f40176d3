// module.c: the structure of a PTX module: directives, functions, scopes and labels.
#include "simulator/ops/decoders.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_SCOPE_DEPTH = 256, MAX_PARAMETER_BYTES = 32764 };

static void skip_line(Reader *r, uint32_t line) {
    while (r->token.kind != TOKEN_END && r->token.line == line) advance(r);
}

static void skip_past(Reader *r, const char *mark) {
    while (r->token.kind != TOKEN_END && !slice_is(r->token.text, mark)) advance(r);
    expect(r, mark);
}

// `file line column`, as a key under which the location is found by those inlined at it.
static uint64_t read_position(Reader *r, Location *location) {
    location->file = expect_count(r);
    location->line = expect_count(r);
    return scramble((uint64_t)location->file << 32 | location->line) + expect_count(r);
}

static void read_location(Reader *r) {
    Module *module = r->module;
    uint32_t line = r->token.line;
    Location location = {0}, caller = {0};
    uint64_t key = read_position(r, &location);
    while (r->token.kind != TOKEN_END && r->token.line == line) {
        if (!slice_is(advance(r).text, "inlined_at")) continue;
        location.inlined_at = table_get(&r->locations, read_position(r, &caller));
        if (location.inlined_at) continue;
        location.inlined_at = (uint32_t)module->locations.len;
        APPEND(&module->pool, &module->locations, caller);
    }
    r->location = *table_slot(&r->scratch, &r->locations, key) = (uint32_t)module->locations.len;
    APPEND(&module->pool, &module->locations, location);
}

static Slice expect_string(Reader *r) {
    if (r->token.kind != TOKEN_STRING) refuse(r, "expected a string");
    Slice quoted = advance(r).text;
    return (Slice){quoted.at + 1, quoted.length - 2};
}

// Undoes the escapes in a path: an octal code, or a backslash before the character itself.
static char *unescape(Pool *pool, Slice text) {
    char *path = pool_string(pool, text.at, (size_t)text.length), *to = path;
    for (const char *from = path; *from; to++) {
        if (*from == '\\' && strspn(++from, "01234567") >= 3) {
            *to = (char)((from[0] - '0') * 64 + (from[1] - '0') * 8 + (from[2] - '0'));
            from += 3;
        } else {
            *to = *from++;
        }
    }
    *to = '\0';
    return path;
}

static void read_file(Reader *r) {
    uint32_t line = r->token.line;
    SourceFile file = {.number = expect_count(r)};
    file.path = unescape(&r->module->pool, expect_string(r));
    APPEND(&r->module->pool, &r->module->files, file);
    skip_line(r, line);
}

static void read_pragma(Reader *r) {
    static const char mask[] = "used_bytes_mask ";
    do {
        Slice text = expect_string(r);
        if (strncmp(text.at, mask, strlen(mask)) == 0)
            r->statement.used_bytes = (uint32_t)strtoul(text.at + strlen(mask), NULL, 0);
    } while (accept(r, ","));
    expect(r, ";");
}

// Resolves the jumps from `first` on whose labels are now visible; others may follow further out.
static void resolve_jumps(Reader *r, size_t first, size_t outer_symbols) {
    size_t kept = first;
    for (size_t i = first; i < r->jumps.len; i++) {
        Jump jump = r->jumps.at[i];
        const Symbol *label = symbol_find(r, jump.label, NULL);
        if (label && label->kind == SYMBOL_LABEL && label->depth >= outer_symbols)
            r->module->code.at[jump.instr].target = (uint32_t)label->address;
        else
            r->jumps.at[kept++] = jump;
    }
    r->jumps.len = kept;
}

static void read_label_or_instruction(Reader *r) {
    Predicate guard = PREDICATE_TRUE;
    if (accept(r, "@")) {
        Operand operand;
        read_operand(r, &operand, NULL);
        guard = predicate_input(r, &operand);
    }
    Token word = r->token;
    if (expect_word(r).at[0] == '.')
        refuse(r, "unsupported directive `%.*s`", word.text.length, word.text.at);
    if (!accept(r, ":")) {
        read_instruction(r, guard, word);
    } else if (accept(r, ".callprototype") || accept(r, ".calltargets")) {
        skip_past(r, ";"); // An indirect call is checked against the function that it reaches.
    } else if (accept(r, ".branchtargets")) {
        Symbol *table = symbol_declare(r, word.text, SYMBOL_TARGETS);
        do {
            Slice target = expect_word(r);
            APPEND(&r->scratch, &table->targets, target);
        } while (accept(r, ","));
    } else {
        Symbol *label = symbol_declare(r, word.text, SYMBOL_LABEL);
        label->address = r->module->code.len;
    }
}

static void read_scope(Reader *r, int depth) {
    if (depth > MAX_SCOPE_DEPTH) refuse(r, "scopes are nested too deeply");
    size_t symbols = r->symbols.len, jumps = r->jumps.len;
    uint32_t frame_top = r->frame_top;
    while (!accept(r, "}")) {
        if (accept(r, "{"))
            read_scope(r, depth + 1);
        else if (accept(r, ".loc"))
            read_location(r);
        else if (accept(r, ".pragma"))
            read_pragma(r);
        else if (!accept(r, ";") && !(r->token.text.at[0] == '.' && read_declaration(r, false)))
            read_label_or_instruction(r);
    }
    resolve_jumps(r, jumps, symbols);
    symbols_drop(r, symbols);
    r->frame_top = MAX(frame_top, r->function->locals_end);
}

static Field declare_kernel_parameter(Reader *r, Declarator d) {
    Function *f = r->function;
    uint64_t offset = round_up(f->parameter_bytes, d.align);
    if (offset + d.bytes > MAX_PARAMETER_BYTES)
        refuse(r, "the parameters of `%s` exceed %d bytes", f->name, MAX_PARAMETER_BYTES);
    Symbol *symbol = symbol_declare(r, d.name, SYMBOL_VARIABLE);
    symbol->space = SPACE_PARAMETER;
    symbol->address = offset;
    symbol->bytes = d.bytes;
    f->parameter_bytes = (uint32_t)(offset + d.bytes);
    return (Field){(uint32_t)offset, (uint32_t)d.bytes};
}

typedef LIST(Declarator) Declarators;

static Declarators read_parameters(Reader *r) {
    Declarators list = {0};
    if (!accept(r, "(") || accept(r, ")")) return list;
    do {
        expect(r, ".param");
        Declarator d = read_declarator(r);
        APPEND(&r->scratch, &list, d);
    } while (accept(r, ","));
    expect(r, ")");
    return list;
}

static Fields declare_parameters(Reader *r, Declarators list) {
    Fields fields = {0};
    EACH (i, list) {
        Field field = r->function->is_kernel ? declare_kernel_parameter(r, list.at[i])
                                             : declare_in_frame(r, list.at[i]);
        APPEND(&r->module->pool, &fields, field);
    }
    return fields;
}

static uint32_t read_extent(Reader *r, uint32_t extent[3]) {
    extent[0] = expect_count(r);
    for (int i = 1; i < 3; i++) extent[i] = accept(r, ",") ? expect_count(r) : 1;
    return extent[0] * extent[1] * extent[2];
}

static void read_function_attributes(Reader *r, Function *f) {
    for (uint32_t extent[3];;) {
        if (accept(r, ".maxntid"))
            f->max_threads = read_extent(r, extent);
        else if (accept(r, ".reqntid"))
            f->max_threads = read_extent(r, f->required_block);
        else if (accept(r, ".minnctapersm") || accept(r, ".maxnreg") || accept(r, ".maxnctapersm"))
            expect_count(r);
        else if (accept(r, ".pragma"))
            read_pragma(r);
        else if (!accept(r, ".noreturn"))
            return;
    }
}

static Function *declare_function(Reader *r, Slice name) {
    Symbol *symbol = symbol_find(r, name, NULL);
    if (symbol && symbol->function) return symbol->function;
    Module *module = r->module;
    Function *f = POOL_NEW(&module->pool, Function, 1);
    f->name = pool_string(&module->pool, name.at, (size_t)name.length);
    f->address = FUNCTION_WINDOW + module->functions.len;
    APPEND(&module->pool, &module->functions, f);
    symbol = symbol_declare(r, name, SYMBOL_FUNCTION);
    symbol->function = f;
    symbol->address = f->address;
    return f;
}

static void read_body(Reader *r, Function *f) {
    Module *module = r->module;
    f->defined = true;
    f->first = (uint32_t)module->code.len;
    f->register_count = 1; // SLOT_DISCARD.
    f->predicate_count = PREDICATE_CARRY / 2 + 1;
    r->location = r->kernel_shared_count = 0;
    read_scope(r, 0);
    if (r->jumps.len) {
        Jump jump = r->jumps.at[0];
        r->blamed_line = module->code.at[jump.instr].ptx_line;
        refuse(r, "there is no label `%.*s`", jump.label.length, jump.label.at);
    }
    APPEND(&module->pool, &module->code, (Instr){.flow = FLOW_RETURN, .ptx_line = r->token.line});
    f->end = (uint32_t)module->code.len;
    lay_out_blocks(r, f);
    note_uses_of_loads(r, f);
    share_registers(r, f);
    if (module->code.len > MAX_INSTRUCTIONS) refuse(r, "the module has too many instructions");
}

static void read_function(Reader *r, bool is_kernel) {
    Declarators results = is_kernel ? (Declarators){0} : read_parameters(r);
    Function *f = declare_function(r, expect_word(r));
    if (f->defined) refuse(r, "`%s` is declared after its definition", f->name);
    size_t symbols = r->symbols.len;
    r->function = f;
    r->frame_top = f->parameter_bytes = 0;
    f->is_kernel = is_kernel;
    f->results = declare_parameters(r, results);
    f->parameters = declare_parameters(r, read_parameters(r));
    read_function_attributes(r, f);
    if (accept(r, "{"))
        read_body(r, f);
    else if (!accept(r, ";"))
        refuse(r, "unsupported attribute `%.*s`", r->token.text.length, r->token.text.at);
    symbols_drop(r, symbols);
    r->function = NULL;
}

static void read_target(Reader *r) {
    uint32_t line = r->token.line;
    Slice name = expect_word(r);
    if (name.length > 3) r->module->target = (unsigned)strtoul(name.at + 3, NULL, 10);
    skip_line(r, line);
}

static void read_directive(Reader *r) {
    bool external = accept(r, ".extern");
    if (slice_among(r->token.text, ".visible|.weak|.common") >= 0) advance(r);
    if (accept(r, ".entry")) {
        read_function(r, true);
    } else if (accept(r, ".func")) {
        read_function(r, false);
    } else if (accept(r, ".target")) {
        read_target(r);
    } else if (accept(r, ".address_size")) {
        if (expect_count(r) != 64) refuse(r, "only 64-bit addresses are supported");
    } else if (accept(r, ".file")) {
        read_file(r);
    } else if (accept(r, ".section")) {
        skip_past(r, "}");
    } else if (accept(r, ".pragma")) {
        read_pragma(r);
    } else if (!read_declaration(r, external)) {
        refuse(r, "unsupported directive `%.*s`", r->token.text.length, r->token.text.at);
    }
}

static void link_calls(Reader *r) {
    EACH (i, r->module->code) {
        Instr *in = &r->module->code.at[i];
        if (in->flow != FLOW_CALL || !in->call->callee) continue;
        Function *callee = in->call->callee;
        r->blamed_line = in->ptx_line;
        if (!callee->defined && !(callee->builtin = builtin_for(callee)))
            refuse(r, "unsupported external function `%s`", callee->name);
        if (!call_matches(in->call, callee))
            refuse(r, "the call does not match the parameters of `%s`", callee->name);
    }
}

// Gives a kernel the shared variables of every function that it can reach.
static void gather_shared(Reader *r, Function *kernel) {
    const Module *module = r->module;
    Table seen = {0};
    LIST(const Function *) reached = {0};
    APPEND(&r->scratch, &reached, kernel);
    EACH (i, kernel->shared) *table_slot(&r->scratch, &seen, kernel->shared.at[i]->address) = 1;
    EACH (next, reached) {
        const Function *f = reached.at[next];
        EACH (i, f->shared) {
            const SharedVariable *variable = f->shared.at[i];
            if (!(*table_slot(&r->scratch, &seen, variable->address))++)
                APPEND(&r->module->pool, &kernel->shared, variable);
        }
        EACH (i, f->callees)
            if (!(*table_slot(&r->scratch, &seen, f->callees.at[i]->address))++)
                APPEND(&r->scratch, &reached, f->callees.at[i]);
        for (size_t i = 0; f->calls_indirectly && i < module->functions.len; i++) {
            const Function *g = module->functions.at[i];
            if (g->address_taken && !(*table_slot(&r->scratch, &seen, g->address))++)
                APPEND(&r->scratch, &reached, g);
        }
    }
    EACH (i, kernel->shared)
        if (kernel->shared.at[i]->address != RESERVED_SHARED_ADDRESS)
            kernel->shared_bytes += kernel->shared.at[i]->bytes;
    r->blamed_line = module->code.at[kernel->first].ptx_line;
    if (kernel->shared_bytes > MAX_STATIC_SHARED)
        refuse(r, "`%s` exceeds the 48 KiB of static shared memory", kernel->name);
}

static void read_module(Reader *r) {
    Module *module = r->module;
    APPEND(&module->pool, &module->locations, (Location){0});
    advance(r);
    if (!accept(r, ".version")) refuse(r, "this is not PTX: it does not start with `.version`");
    read_literal(r);
    while (r->token.kind != TOKEN_END) read_directive(r);
    link_calls(r);
    EACH (i, module->functions) {
        Function *f = module->functions.at[i];
        if (f->is_kernel && f->defined) gather_shared(r, f);
    }
    module->constants = pool_take(&module->pool, r->constants.len, sizeof(Lanes));
    EACH (i, r->constants)
        for (int lane = 0; lane < WARP_SIZE; lane++)
            module->constants[i][lane] = r->constants.at[i];
}

static LoadStatus try_reading(Reader *r) {
    switch (setjmp(r->escape)) {
    case 0: read_module(r); return LOAD_OK;
    case ESCAPE_REPORTED: return LOAD_REFUSED;
    default: return LOAD_EXHAUSTED;
    }
}

LoadStatus module_load(Module *module, const char *ptx, AddressSpace *space, Phrase *why) {
    Reader r = {.module = module, .space = space, .why = why, .next = ptx, .line = 1};
    module->pool.escape = r.scratch.escape = &r.escape;
    LoadStatus status = try_reading(&r);
    module->pool.escape = NULL;
    pool_release(&r.scratch);
    return status;
}

void module_release(Module *module, AddressSpace *space) {
    EACH (i, module->variables)
        if (module->variables.at[i]) space_free(space, module->variables.at[i]);
    pool_release(&module->pool);
}
