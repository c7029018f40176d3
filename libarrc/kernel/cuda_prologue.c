// cuda_prologue.c: see cuda_prologue.h.
#include "libarrc/kernel/cuda_prologue.h"

static const char needless_headers[] =
    " assert.h cassert stddef.h cstddef stdio.h cstdio stdlib.h cstdlib stdbool.h cuda.h "
    "cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h ";

// A text gets these only if it includes the header, so that its own names cannot clash with them.
static const struct {
    const char *headers, *text;
} stand_ins[] = {
    {" math.h cmath ",
     "#define M_E 2.718281828459045\n#define M_LOG2E 1.4426950408889634\n"
     "#define M_LOG10E 0.4342944819032518\n#define M_LN2 0.6931471805599453\n"
     "#define M_LN10 2.302585092994046\n#define M_PI 3.141592653589793\n"
     "#define M_PI_2 1.5707963267948966\n#define M_PI_4 0.7853981633974483\n"
     "#define M_1_PI 0.3183098861837907\n#define M_2_PI 0.6366197723675814\n"
     "#define M_2_SQRTPI 1.1283791670955126\n#define M_SQRT2 1.4142135623730951\n"
     "#define M_SQRT1_2 0.7071067811865476\n"
     "#define HUGE_VALF INFINITY\n#define HUGE_VAL ((double)INFINITY)\n"
     "namespace std { using ::abs, ::fabs, ::sqrt, ::cbrt, ::hypot, ::pow, ::exp, ::exp2, ::expm1,"
     " ::log, ::log2, ::log10, ::log1p, ::sin, ::cos, ::tan, ::asin, ::acos, ::atan, ::atan2,"
     " ::sinh, ::cosh, ::tanh, ::erf, ::erfc, ::floor, ::ceil, ::round, ::trunc, ::fmod, ::fmin,"
     " ::fmax, ::fma, ::copysign, ::isnan, ::isinf, ::isfinite; }\n"},
    {" float.h cfloat ",
     "#define FLT_MAX 0x1.fffffep127f\n#define FLT_MIN 0x1p-126f\n#define FLT_EPSILON 0x1p-23f\n"
     "#define DBL_MAX 0x1.fffffffffffffp1023\n#define DBL_MIN 0x1p-1022\n"
     "#define DBL_EPSILON 0x1p-52\n"},
    {" limits.h climits ",
     "#define CHAR_BIT 8\n#define UCHAR_MAX 0xff\n#define USHRT_MAX 0xffff\n"
     "#define SHRT_MAX 0x7fff\n#define SHRT_MIN (-SHRT_MAX - 1)\n"
     "#define INT_MAX 0x7fffffff\n#define INT_MIN (-INT_MAX - 1)\n#define UINT_MAX (~0u)\n"
     "#define LONG_MAX 0x7fffffffffffffffl\n#define LONG_MIN (-LONG_MAX - 1)\n"
     "#define LLONG_MAX 0x7fffffffffffffffll\n#define LLONG_MIN (-LLONG_MAX - 1)\n"
     "#define ULONG_MAX (~0ul)\n#define ULLONG_MAX (~0ull)\n"},
    {" stdint.h cstdint ",
     "#define INT8_MAX 0x7f\n#define INT8_MIN (-0x80)\n#define UINT8_MAX 0xff\n"
     "#define INT16_MAX 0x7fff\n#define INT16_MIN (-0x8000)\n#define UINT16_MAX 0xffff\n"
     "#define INT32_MAX 0x7fffffff\n#define INT32_MIN (-INT32_MAX - 1)\n#define UINT32_MAX (~0u)\n"
     "#define INT64_MAX 0x7fffffffffffffffll\n#define INT64_MIN (-INT64_MAX - 1)\n"
     "#define UINT64_MAX (~0ull)\n#define SIZE_MAX (~0ul)\n"},
};

bool cuda_prologue_replaces(const char *header) {
    CToken name = {.text = header};
    if (!*header) return false;
    for (size_t i = 0; i < COUNT_OF(stand_ins); i++)
        if (c_token_is_among(name, stand_ins[i].headers)) return true;
    return c_token_is_among(name, needless_headers);
}

static bool includes_one_of(const CFile *file, const char *headers) {
    EACH (i, file->text.includes) {
        CToken name = {.text = file->text.includes.at[i].file};
        if (*name.text && c_token_is_among(name, headers)) return true;
    }
    return false;
}

static bool defines_name(const CFile *file, const char *name) {
    CTokens tokens = file->text.tokens;
    for (size_t i = 0; i + 1 < tokens.len; i++)
        if (c_token_is(tokens.at[i], name) && c_token_is_among(tokens.at[i + 1], " ; = "))
            return true;
    return false;
}

void cuda_prologue_put(Text *out, const CFile *file) {
    // The toolkit's own headers declare these again, with `long long` where Linux has `long`.
    static const char *const integers[][2] = {
        {"int8_t", "signed char"}, {"uint8_t", "unsigned char"},
        {"int16_t", "short"},      {"uint16_t", "unsigned short"},
        {"int32_t", "int"},        {"uint32_t", "unsigned"},
        {"int64_t", "long long"},  {"uint64_t", "unsigned long long"},
        {"intptr_t", "long long"}, {"uintptr_t", "unsigned long long"},
        {"uint", "unsigned"},      {"ushort", "unsigned short"},
    };
    for (size_t i = 0; i < COUNT_OF(integers); i++)
        if (!defines_name(file, integers[i][0]))
            text_format(out, "typedef %s %s;\nnamespace std { using ::%s; }\n", integers[i][1],
                        integers[i][0], integers[i][0]);
    text_put(out, "namespace std { using ::size_t; using ::ptrdiff_t; }\n"
                  "#define INFINITY __int_as_float(0x7f800000)\n"
                  "#define NAN __int_as_float(0x7fffffff)\n");
    for (size_t i = 0; i < COUNT_OF(stand_ins); i++)
        if (includes_one_of(file, stand_ins[i].headers)) text_put(out, stand_ins[i].text);
}
