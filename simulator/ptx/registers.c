// registers.c: what becomes of each loaded value, and which registers can share a slot.
#include "simulator/ops/decoders.h"

static bool is_register(Slot slot) { return slot % 2 == 0 && slot != SLOT_DISCARD; }

static Use use_of_input(const Instr *in, int input) {
    if (is_plain_store(in) && input > 0) return USE_COPIED;
    return is_selection(in) ? USE_SELECTED : USE_COMPUTED;
}

void note_uses_of_loads(Reader *r, const Function *f) {
    Instr *first = r->module->code.at + f->first, *end = r->module->code.at + f->end;
    uint8_t *uses = POOL_NEW(&r->scratch, uint8_t, f->register_count);
    for (const Instr *in = first; in < end; in++)
        for (int i = 0; i < in->input_count; i++)
            if (is_register(in->in[i]))
                uses[in->in[i] / 2] = MAX(uses[in->in[i] / 2], (uint8_t)use_of_input(in, i));
    for (Instr *in = first; in < end; in++) {
        if (!reads_memory(in)) continue;
        unsigned bytes = (unsigned)in->type.bytes << in->type.pair, wanted = 0;
        for (int i = 0; i < in->output_count; i++) {
            uint8_t use = uses[in->out[i] / 2];
            in->memory.use = MAX(in->memory.use, use);
            if (use != USE_NONE) wanted |= ((1u << bytes) - 1) << i * bytes;
        }
        if (wanted & in->memory.used_bytes) in->memory.used_bytes &= (uint16_t)wanted;
    }
}

typedef struct {
    uint32_t stretch; // The run of code, entered only at its top, where it first appears.
    uint32_t last;    // The last instruction that mentions it.
    bool lasting;     // Its value may be needed outside that stretch, or from an earlier pass.
    Slot slot;
} Lifetime;

static void mention(Lifetime *life, uint32_t stretch, uint32_t at, bool overwrites) {
    if (life->stretch ? life->stretch != stretch : !overwrites) life->lasting = true;
    life->stretch = stretch;
    life->last = at;
}

static Lifetime *find_lifetimes(Reader *r, const Function *f) {
    const Instr *code = r->module->code.at;
    Lifetime *lives = POOL_NEW(&r->scratch, Lifetime, f->register_count);
    bool *is_target = POOL_NEW(&r->scratch, bool, f->end - f->first);
    for (uint32_t at = f->first; at < f->end; at++)
        if (code[at].flow == FLOW_BRANCH) is_target[code[at].target - f->first] = true;
    for (uint32_t at = f->first, stretch = 1; at < f->end; at++) {
        const Instr *in = &code[at];
        stretch += is_target[at - f->first];
        for (int i = 0; i < in->input_count; i++)
            if (is_register(in->in[i])) mention(&lives[in->in[i] / 2], stretch, at, false);
        for (int i = 0; i < in->output_count; i++)
            mention(&lives[in->out[i] / 2], stretch, at, in->guard == PREDICATE_TRUE);
    }
    return lives;
}

// PTX names thousands of registers, most of them for a few instructions. Sharing their slots keeps
// a warp's registers in the host's cache.
void share_registers(Reader *r, Function *f) {
    Lifetime *lives = find_lifetimes(r, f);
    LIST(Slot) vacant = {0};
    f->register_count = 1;
    EACH (i, f->presets) {
        Lifetime *life = &lives[f->presets.at[i].slot / 2];
        life->lasting = true;
        life->slot = f->presets.at[i].slot = f->register_count++ * 2;
    }
    for (uint32_t at = f->first; at < f->end; at++) {
        Instr *in = &r->module->code.at[at];
        Lifetime *mentioned[LENGTH_OF(in->in) + LENGTH_OF(in->out)];
        int count = 0;
        for (int i = 0; i < in->input_count + in->output_count; i++) {
            Slot *slot = i < in->input_count ? &in->in[i] : &in->out[i - in->input_count];
            if (!is_register(*slot)) continue;
            Lifetime *life = mentioned[count++] = &lives[*slot / 2];
            if (!life->slot)
                life->slot = !life->lasting && vacant.len ? vacant.at[--vacant.len]
                                                          : f->register_count++ * 2;
            *slot = life->slot;
        }
        for (int i = 0; i < count; i++) {
            if (mentioned[i]->lasting || mentioned[i]->last != at) continue;
            APPEND(&r->scratch, &vacant, mentioned[i]->slot);
            mentioned[i]->lasting = true; // So that a second mention here does not vacate it twice.
        }
    }
}
