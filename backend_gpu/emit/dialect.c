// dialect.c: the three dialect tables, and the words that any of them reserves.
#include "backend_gpu/emit/dialect.h"

#include <string.h>

#include "backend_gpu/imp/builder.h"
#include "backend_gpu/imp/names.h"

extern const char rts_scalar_text[], rts_host_text[], rts_device_text[], rts_cuda_text[],
    rts_opencl_text[], rts_lanes_text[];

static const Dialect host = {
    .headers = {rts_scalar_text, rts_host_text},
    .strict_fp = "#ifdef __clang__\n#pragma STDC FP_CONTRACT OFF\n#else\n"
                 "#pragma GCC optimize(\"fp-contract=off\")\n#endif\n",
    .f32_suffix = "f",
    .spaces = {"", "", "", ""},
    .shared_suffix = "",
};

static const Dialect cuda = {
    .is_device = true,
    .headers = {rts_cuda_text, rts_device_text, rts_scalar_text},
    .strict_fp = "// Compile with --fmad=false.\n",
    .f32_suffix = "f",
    .spaces = {"", "", "", ""},
    .shared_suffix = "",
    .restricted = "__restrict__ ",
    .unroll = "#pragma unroll",
    .has_line_directives = true,
    .kernel = "extern \"C\" __global__ void",
    .function = "static __device__",
    // Without the second bound, ptxas spills a few registers if that fits one more block.
    .fixed_block = " __launch_bounds__(ARR_MIN(ARR_MAX(%s * %s * %s, 1), 1024), %n)",
    .shared_variable = "extern __shared__ uint4 arr_shared[];",
    .queries = {"blockIdx.%s", "threadIdx.%s", "blockDim.%s", "32"},
    .axes = {"x", "y", "z"},
    .barriers = {"__syncthreads();", "__syncthreads();"},
    .error_sync = "arr_failed = __syncthreads_or(arr_failed);",
    .shuffles = {"__shfl_sync(~0u, %x, %e, %e)", "__shfl_up_sync(~0u, %x, %e, %e)",
                 "__shfl_down_sync(~0u, %x, %e, %e)", "__shfl_xor_sync(~0u, %x, %e, %e)"},
    .votes = {"__any_sync(~0u, %e)", "__all_sync(~0u, %e)", "__ballot_sync(~0u, %e)",
              "arr_match(%e)"},
    .pause = "__nanosleep(200);",
};

static const char *const opencl_vector_types[PRIM_TYPE_COUNT] = {
    [PRIM_I8] = "char",    [PRIM_I16] = "short",  [PRIM_I32] = "int",    [PRIM_I64] = "long",
    [PRIM_U8] = "uchar",   [PRIM_U16] = "ushort", [PRIM_U32] = "uint",   [PRIM_U64] = "ulong",
    [PRIM_F16] = "ushort", [PRIM_F32] = "float",  [PRIM_F64] = "double", [PRIM_BOOL] = "uchar",
};

static const Dialect opencl_lanes = {
    .headers = {rts_lanes_text}, .shared_suffix = "", .vector_types = opencl_vector_types};

static const Dialect opencl = {
    .is_device = true,
    .headers = {rts_opencl_text, rts_device_text, rts_scalar_text},
    .strict_fp = "#pragma OPENCL FP_CONTRACT OFF\n",
    .f32_suffix = "",
    .spaces = {[SPACE_HOST] = "",
               [SPACE_GLOBAL] = "__global ",
               [SPACE_SHARED] = "__local ",
               [SPACE_PRIVATE] = ""},
    .shared_suffix = "_shared",
    .restricted = "restrict ",
    .unroll = "#pragma unroll",
    .vector_types = opencl_vector_types,
    .kernel = "__kernel void",
    .function = "static",
    .fixed_block = " __attribute__((reqd_work_group_size(%s, %s, %s)))",
    .shared_parameter = "__local uint4 *arr_shared",
    .queries = {"get_group_id(%s)", "get_local_id(%s)", "get_local_size(%s)", "1"},
    .axes = {"0", "1", "2"},
    .barriers = {"ARR_BARRIER(CLK_LOCAL_MEM_FENCE);",
                 "ARR_BARRIER(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"},
    .error_sync_setup = "__local u32 arr_block_failed;\n"
                        "if (get_local_id(0) + get_local_id(1) + get_local_id(2) == 0) "
                        "arr_block_failed = 0;\n"
                        "ARR_BARRIER(CLK_LOCAL_MEM_FENCE);",
    .error_sync = "if (arr_failed) atomic_or(&arr_block_failed, 1);\n%s\n"
                  "arr_failed = arr_block_failed;\n%s",
    .shuffles = {"%x", "%x", "%x", "%x"},
    .votes = {"%e", "%e", "%e", "1"},
    .lanes = &opencl_lanes,
};

const Dialect *dialect_for_host(void) { return &host; }
const Dialect *dialect_for_device(Backend backend) {
    return backend == BACKEND_CUDA ? &cuda : &opencl;
}

Name vector_type_name(Compilation *c, const Dialect *dialect, PrimType type) {
    return intern(c, arena_format(c->scratch, "%s%d", dialect->vector_types[type], IMP_LANES));
}

static const char reserved_words[] =
    // C and C++.
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl "
    "concept const const_cast consteval constexpr constinit continue decltype default delete do "
    "double dynamic_cast else enum explicit export extern false float for friend goto if inline "
    "int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private "
    "protected public register reinterpret_cast requires restrict return short signed sizeof "
    "static static_assert static_cast struct switch template this thread_local throw true try "
    "typedef typeid typename typeof union unsigned using virtual void volatile while xor xor_eq "
    // OpenCL C and CUDA C.
    "any atomic_or barrier blockDim blockIdx complex constant generic get_group_id get_local_id "
    "get_local_size global half imaginary kernel local pipe quad read_only read_write threadIdx "
    "uchar uint ulong uniform ushort vec_step vload vstore write_only "
    // The C library's macros, and the names that generated code uses.
    "errno linux math_errhandling stderr stdin stdout unix ctx fprintf fputs globals ldexp ldexpf "
    "memcpy memmove memset status "
#define MATH_NAMES(id, function, args) #function " " #function "f "
    PRIM_MATH_FUNCTIONS(MATH_NAMES);

static const char *const reserved_prefixes[] = {"cl_", "clk_",   "st_", "sa_",
                                                "si_", "sigev_", "d_",  "sched_"};

static bool is_reserved(Compilation *c, Name name) {
    size_t length = strlen(name), stem = length;
    // Macros, such as the I of <complex.h>, and the runtime's types.
    if (name[0] >= 'A' && name[0] <= 'Z') return length > 1 || name[0] == 'I';
    if (length > 2 && strcmp(name + length - 2, "_t") == 0) return true;
    for (size_t i = 0; i < COUNT_OF(reserved_prefixes); i++)
        if (strncmp(name, reserved_prefixes[i], strlen(reserved_prefixes[i])) == 0) return true;
    PrimType type;
    if (prim_type_from_name(name, &type) || word_in(reserved_words, name)) return true;
    // Vector types are a reserved word and a length.
    while (name[stem - 1] >= '0' && name[stem - 1] <= '9') stem--;
    return stem < length && word_in(reserved_words, arena_string(c->scratch, name, stem));
}

Name dialect_avoid_reserved(Compilation *c, Name name) {
    bool is_ours = strncmp(name, "arr_", 4) == 0;
    if (name[0] == '_' || is_ours) return intern(c, arena_format(c->scratch, "v%s", name));
    return is_reserved(c, name) ? intern(c, arena_format(c->scratch, "%s_", name)) : name;
}
