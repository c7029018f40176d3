// memory.c: decodes loads, stores, atomics and asynchronous copies.
#include "simulator/ops/access.h"
#include "simulator/ops/decoders.h"

enum { MAX_ACCESS_BYTES = 16 };

bool is_plain_store(const Instr *in) { return in->run == run_store; }
bool reads_memory(const Instr *in) { return in->run == run_load || in->run == run_atomic; }

Space take_space(Reader *r) {
    static const Space spaces[] = {SPACE_GENERIC,   SPACE_GLOBAL,    SPACE_SHARED,
                                   SPACE_SHARED,    SPACE_LOCAL,     SPACE_CONSTANT,
                                   SPACE_PARAMETER, SPACE_PARAMETER, SPACE_PARAMETER};
    return spaces[1 +
                  take_one_of(
                      r, "global|shared|shared::cta|local|const|param|param::entry|param::func")];
}

// Returns how many operands the hints add.
static int take_cache_hints(Reader *r) {
    while (take(
        r,
        "ca|cg|cs|lu|cv|wb|wt|L1::evict_normal|L1::evict_unchanged|L1::evict_first|"
        "L1::evict_last|L1::no_allocate|L2::evict_normal|L2::evict_last|L2::64B|L2::128B|L2::256B"))
        continue;
    return take(r, "L2::cache_hint");
}

// Reads what all accesses share, and returns the number of elements.
static int take_form(Reader *r, Instr *in) {
    MemoryForm *form = &in->memory;
    int ordering = take_one_of(r, "weak|volatile|relaxed|acquire|release|acq_rel");
    int scope = take_one_of(r, "cta|cluster|gpu|sys");
    int elements = 1 << (1 + take_one_of(r, "v2|v4"));
    int bytes = elements * in->type.bytes << in->type.pair;
    if (r->statement.type_count != 1 || bytes > MAX_ACCESS_BYTES) refuse_instruction(r);
    take(r, "mmio");
    form->space = (uint8_t)take_space(r);
    form->scope = scope == 0 || scope == 1 ? SCOPE_BLOCK : SCOPE_DEVICE;
    form->strong = ordering > 0 || (form->loads && form->stores);
    form->acquire = ordering == 3 || ordering == 5;
    form->release = ordering == 4 || ordering == 5;
    form->bytes = (uint8_t)bytes;
    form->used_bytes = (uint16_t)((1u << bytes) - 1);
    if (form->used_bytes & r->statement.used_bytes && !form->stores)
        form->used_bytes &= (uint16_t)r->statement.used_bytes;
    in->flow = form->strong ? FLOW_VISIBLE : FLOW_NEXT;
    return elements;
}

// Adds the base of an address as an input, and returns its offset.
static int64_t add_address(Reader *r, Instr *in, const Operand *address) {
    if (!address->in_brackets) refuse_instruction(r);
    Operand base = *address;
    base.in_brackets = false;
    base.value = 0;
    add_input(r, in, &base, (Type){CLASS_BITS, 8, false});
    return (int64_t)address->value;
}

static void decode_address(Reader *r, Instr *in, const Operand *address) {
    MemoryForm *form = &in->memory;
    form->offset = add_address(r, in, address);
    form->narrow_address = address->narrow;
    if (form->space == SPACE_GENERIC && address->variable)
        form->space = (uint8_t)address->variable->space;
    // A function's parameters live in its frame.
    if (form->space == SPACE_PARAMETER && !r->function->is_kernel) form->space = SPACE_LOCAL;
}

// An access to a parameter by its name needs no checks at run time.
static bool decode_named_parameter(Reader *r, Instr *in, const Operand *address) {
    const Symbol *parameter = address->variable;
    if (in->memory.space != SPACE_PARAMETER || !parameter) return false;
    bool in_frame = parameter->space == SPACE_LOCAL;
    if (address->value > parameter->bytes || address->value + in->memory.bytes > parameter->bytes ||
        (!in_frame && (parameter->space != SPACE_PARAMETER || in->memory.stores)))
        refuse(r, "the access does not fit parameter `%.*s`", parameter->name.length,
               parameter->name.at);
    in->memory.offset = (int64_t)(parameter->address + address->value);
    in->run = in->memory.stores ? run_store_frame : in_frame ? run_load_frame : run_load_parameter;
    return true;
}

static const Operand *elements_of(Reader *r, const Operand *operand, int count) {
    if (MAX(operand->item_count, 1) != count) refuse_instruction(r);
    return operand->item_count ? operand->items : operand;
}

static void decode_load_or_store(Reader *r, Instr *in, bool stores) {
    in->run = stores ? run_store : run_load;
    in->memory.loads = !stores;
    in->memory.stores = stores;
    in->memory.read_only_path = !stores && take(r, "nc");
    int count = take_form(r, in);
    const Operand *operands = require_operands(r, 2 + take_cache_hints(r));
    const Operand *address = &operands[!stores], *values = elements_of(r, &operands[stores], count);
    if (!decode_named_parameter(r, in, address)) decode_address(r, in, address);
    for (int i = 0; i < count; i++) {
        if (stores)
            add_input(r, in, &values[i], in->type);
        else
            add_output(r, in, &values[i]);
    }
}

static void decode_atomic(Reader *r, Instr *in, bool returns) {
    in->run = run_atomic;
    in->memory.loads = in->memory.stores = true;
    in->variant = (uint8_t)require_one_of(r, "add|min|max|and|or|xor|inc|dec|exch|cas");
    take(r, "noftz");
    int count = take_form(r, in), values = in->variant == ATOMIC_COMPARE ? 2 : 1;
    const Operand *operands = require_operands(r, returns + 1 + values + take_cache_hints(r));
    decode_address(r, in, &operands[returns]);
    for (int i = 0; i < count; i++) {
        if (returns) add_output(r, in, &elements_of(r, &operands[0], count)[i]);
        for (int v = 1; v <= values; v++)
            add_input(r, in, &elements_of(r, &operands[returns + v], count)[i], in->type);
    }
}

// The inputs are the target, the source and its offset, and how many bytes to take from it.
static void decode_copy(Reader *r, Instr *in) {
    int count = r->statement.operand_count - take_cache_hints(r);
    const Operand *operands = r->statement.operands;
    require_one_of(r, "global");
    if (count < 3 || count > 4 || take_space(r) != SPACE_SHARED) refuse_instruction(r);
    uint64_t bytes = operands[2].value;
    if (bytes != 4 && bytes != 8 && bytes != 16) refuse_instruction(r);
    in->run = run_copy_async;
    in->memory = (MemoryForm){.used_bytes = (uint16_t)((1u << bytes) - 1),
                              .space = SPACE_SHARED,
                              .bytes = (uint8_t)bytes,
                              .stores = true};
    in->memory.offset = add_address(r, in, &operands[0]);
    Slot source_offset = constant_slot(r, (uint64_t)add_address(r, in, &operands[1]));
    in->in[in->input_count++] = source_offset;
    bool by_predicate = operands[count - 1].kind == OPERAND_PREDICATE;
    in->test[0] = by_predicate ? operands[count - 1].index : PREDICATE_FALSE;
    add_input(r, in, &operands[by_predicate ? 2 : count - 1], in->type);
}

static void decode_async(Reader *r, Instr *in) {
    require_one_of(r, "async");
    int control = take_one_of(r, "commit_group|wait_all|wait_group");
    if (control < 0) {
        decode_copy(r, in);
        return;
    }
    in->run = control == 0 ? run_copy_commit : run_copy_wait;
    const Operand *operands = require_operands(r, control == 2);
    if (control == 2) add_input(r, in, operands, in->type);
}

// There is no cache to fill, so a prefetch never runs.
static void decode_prefetch(Reader *r, Instr *in) {
    take_space(r);
    take_cache_hints(r);
    take(r, "L1|L2");
    in->guard = PREDICATE_FALSE;
}

bool decode_memory(Reader *r, Instr *in) {
    switch (slice_among(r->statement.opcode, "ld|ldu|st|atom|red|cp|prefetch|prefetchu")) {
    case 0:
    case 1: decode_load_or_store(r, in, false); return true;
    case 2: decode_load_or_store(r, in, true); return true;
    case 3: decode_atomic(r, in, true); return true;
    case 4: decode_atomic(r, in, false); return true;
    case 5: decode_async(r, in); return true;
    case 6:
    case 7: decode_prefetch(r, in); return true;
    default: return false;
    }
}
