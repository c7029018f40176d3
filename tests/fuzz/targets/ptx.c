// ptx.c: a PTX module, as far as the simulator decodes it when it is loaded.
#include "simulator/ptx/module.h"
#include "tests/fuzz/fuzz.h"

void fuzz_target(char *text, size_t length) {
    (void)length;
    Module module = {0};
    // A variable may rightly take gigabytes of device memory, so this device has little left.
    enum { DEVICE_BYTES_LEFT = 128 << 20 };
    AddressSpace space = {.next_offset = GLOBAL_END - GLOBAL_START - DEVICE_BYTES_LEFT};
    Phrase why = {0};
    LoadStatus status = module_load(&module, text, &space, &why);
    REQUIRE(status != LOAD_REFUSED || why.text[0]);
    for (size_t i = 0; status == LOAD_OK && i < module.code.len; i++) {
        const Instr *in = &module.code.at[i];
        REQUIRE(in->flow != FLOW_BRANCH || in->target < module.code.len);
        REQUIRE(in->location < module.locations.len);
    }
    module_release(&module, &space);
    EACH (i, space.regions) free(space.regions.at[i]);
    free(space.regions.at);
}
