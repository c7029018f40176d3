// loader_test.c: PTX that is unknown or malformed is refused by name, and damaged PTX never crashes
// the loader. It needs no NVRTC.
#include "tests/simulator/harness.h"

#include <string.h>

enum { DAMAGED_MODULES = 4000 };

static const char head[] =
    ".version 8.0\n.target sm_90\n.address_size 64\n"
    ".global .u32 table[4] = {1, 2};\n"
    ".extern .func missing();\n"
    ".func (.param .b32 r) twice(.param .b32 x) { .reg .b32 %r<2>;\n"
    "ld.param.u32 %r1, [x]; add.s32 %r1, %r1, %r1; st.param.u32 [r], %r1; }\n"
    ".visible .entry k(.param .u64 p) .maxntid 32, 1, 1 {\n"
    ".reg .pred %p<2>; .reg .b32 %r<4>; .reg .b64 %rd<3>; .reg .f32 %f<5>;\n";

static const char sound_body[] =
    ".shared .align 4 .b8 tile[128]; .local .b8 own[8]; ld.param.u64 %rd1, [p];\n"
    ".loc 1 3 0\nagain: { .reg .b32 %r1; mov.u32 %r1, %tid.x; again: @!%p1 bra again; }\n"
    "{ .param .b32 a; .param .b32 b; st.param.b32 [a+0], 0x10U; call.uni (b), twice, (a); }\n"
    "ld.global.v4.f32 {%f1, %f2, %f3, %f4}, [%rd1+-16]; fma.rn.f32 %f1, %f2, 0f3F800000, 1.5;\n"
    "shfl.sync.up.b32 %r2|%p1, %r1, 1, 0, -1; /* note */ atom.add.u32 %r3, [table+4], 1;\n"
    "setp.lt.s32 %p1, %r2, %r3; @%p1 bra again; bar.sync 0; ret;";

static CUresult load(const char *text, ArrBuffer *printed) {
    Capture capture = capture_begin();
    CUmodule module;
    CUresult result = cuModuleLoadData(&module, text);
    if (!result) result = cuModuleUnload(module);
    capture_end(&capture, printed);
    return result;
}

static void check_refusals(Tally *tally, ArrBuffer *text, ArrBuffer *printed) {
    static const char *const cases[][2] = {
        {"frobnicate.u32 %r1, %r2;", "PTX line 10: unsupported instruction `frobnicate.u32`"},
        {"add.strange.s32 %r1, %r2, %r3;", "`add.strange.s32`"},
        {"add.s32 %r1, %r2;", "`add.s32`"},
        {"mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%f1}, {%r1};",
         "`mma.sync.aligned.m16n8k8"},
        {"mbarrier.init.shared.b64 [%r1], 1;", "`mbarrier.init.shared.b64`"},
        {"tex.1d.v4.f32.s32 {%f1, %f2, %f3, %f4}, [%rd1, {%r1}];", "`tex.1d.v4.f32.s32`"},
        {"mov.u32 %r4, 1;", "`%r4` is neither declared"},
        {"mov.u32 %r1, %clusterid.x;", "`%clusterid.x`"},
        {"bra nowhere;", "no label `nowhere`"},
        {"call.uni missing, ();", "external function `missing`"},
        {"call.uni twice, ();", "does not match the parameters of `twice`"},
        {"ld.param.u64 %rd1, [p+4];", "does not fit parameter `p`"},
        {".shared .b8 big[49153];", "48 KiB"},
        {".texref t;", "directive `.texref`"},
        {"mov.u32 %r1, 12z;", "found `12z`"},
        {"{", "the text ends"},
    };
    for (size_t i = 0; i < ARR_COUNT_OF(cases); i++) {
        arr_buffer_clear(text);
        arr_buffer_format(text, "%s%s\n}", head, cases[i][0]);
        if (!EXPECT(tally, load(text->at, printed) == CUDA_ERROR_INVALID_PTX &&
                               strstr(arr_buffer_string(printed), cases[i][1])))
            fprintf(stderr, "%s gave: %s\n", cases[i][0], arr_buffer_string(printed));
    }
    EXPECT(tally, load("\177ELF", printed) == CUDA_ERROR_INVALID_IMAGE);
    EXPECT(tally, load("", printed) == CUDA_ERROR_INVALID_PTX);
}

// Overwrites a few bytes with others from the same text, and sometimes cuts it short.
static void check_damage(Tally *tally, ArrBuffer *text, ArrBuffer *printed) {
    uint64_t state = 1;
    int explained = 0;
    for (int i = 0; i <= DAMAGED_MODULES; i++) {
        arr_buffer_clear(text);
        arr_buffer_format(text, "%s%s\n}\n.file 1 \"a\\\\b.cu\"", head, sound_body);
        for (int n = 0; i > 0 && n <= i % 3; n++) {
            state = state * 6364136223846793005u + 1442695040888963407u;
            text->at[(state >> 40) % text->len] = text->at[(state >> 20) % (text->len + 1)];
        }
        CUresult result = load(text->at, printed);
        if (i == 0) EXPECT(tally, result == CUDA_SUCCESS);
        explained += !result || (result == CUDA_ERROR_INVALID_PTX &&
                                 strstr(arr_buffer_string(printed), "PTX line"));
    }
    EXPECT(tally, explained == DAMAGED_MODULES + 1);
}

int main(void) {
    Tally tally = {0};
    ArrBuffer text = {0}, printed = {0};
    CUcontext context;
    if (!EXPECT(&tally, !cuInit(0) && !cuCtxCreate_v2(&context, 0, 0))) return 1;
    check_refusals(&tally, &text, &printed);
    check_damage(&tally, &text, &printed);
    EXPECT(&tally, cuCtxDestroy_v2(context) == CUDA_SUCCESS);
    arr_buffer_free(&text);
    arr_buffer_free(&printed);
    return tally_status(&tally);
}
