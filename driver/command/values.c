// values.c: see values.h.
#include "driver/command/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "runtime/cause.h"
#include "runtime/file.h"
#include "runtime/formats/literal.h"
#include "runtime/formats/reader.h"

void values_free(ValueList *values) {
    EACH (i, *values) arr_value_free(&values->at[i]);
    values->len = 0;
}

// Closes the stream.
static const char *read_all(Arena *arena, FILE *in, ValueList *values) {
    if (!in) return arena_format(arena, "%s", ARR_CAUSE(errno));
    ArrReader reader = {.in = in, .wrap_literals = true};
    bool is_good = true;
    while (is_good && !arr_reader_at_end(&reader)) {
        ArrValue value;
        is_good = arr_read_value(&reader, NULL, &value);
        if (is_good) PUSH(arena, values, value);
    }
    const char *why = is_good && arr_reader_finish(&reader)
                          ? NULL
                          : arena_format(arena, "%s", arr_buffer_string(&reader.error));
    arr_reader_free(&reader);
    fclose(in);
    return why;
}

const char *values_parse(Arena *arena, const char *text, ValueList *values) {
    return *text ? read_all(arena, fmemopen((char *)text, strlen(text), "r"), values) : NULL;
}

const char *values_load(Arena *arena, const char *path, ValueList *values) {
    return read_all(arena, fopen(path, "rbe"), values);
}

const char *values_save(Arena *arena, const char *path, ValueList values) {
    ArrNewFile file;
    if (arr_file_begin(&file, path, 0666)) {
        EACH (i, values) arr_value_write_binary(file.stream, &values.at[i]);
        if (arr_file_end(&file, true)) return NULL;
    }
    return arena_format(arena, "cannot write %s: %s", path, ARR_CAUSE(errno));
}

static const char *describe_types(Arena *arena, ValueList values) {
    ArrBuffer types = {0};
    EACH (i, values) {
        arr_buffer_put(&types, i > 0 ? ", " : "");
        arr_put_type(&types, values.at[i].type, values.at[i].shape);
    }
    const char *text = arena_format(arena, "(%s)", arr_buffer_string(&types));
    arr_buffer_free(&types);
    return text;
}

static double number_at(const ArrValue *value, int64_t index) {
    return arr_scalar_to_double(value->type.prim, arr_value_get(value, index));
}

// -1 if they agree.
static int64_t first_difference(const ArrValue *got, const ArrValue *expected, double tolerance) {
    if (memcmp(got->data, expected->data, arr_value_bytes(got)) == 0) return -1;
    bool is_float = arr_prim_is_float(got->type.prim);
    double scale = 1;
    for (int64_t i = 0; is_float && i < got->count; i++) {
        double number = number_at(expected, i);
        if (isfinite(number) && number > scale) scale = number;
    }
    for (int64_t i = 0; i < got->count; i++) {
        if (arr_value_get(got, i).u64 == arr_value_get(expected, i).u64) continue;
        double x = number_at(got, i), y = number_at(expected, i);
        bool is_close = isfinite(y) && fabs(x - y) <= tolerance * fmax(scale, -y);
        if (!is_float || !(is_close || (isnan(x) && isnan(y)))) return i;
    }
    return -1;
}

static const char *describe_position(Arena *arena, const ArrValue *value, int64_t index) {
    const char *position = "";
    for (int d = value->type.rank; d-- > 0; index /= value->shape[d])
        position = arena_format(arena, "[%" PRId64 "]%s", index % value->shape[d], position);
    return *position ? arena_format(arena, " at %s", position) : "";
}

const char *values_compare(Arena *arena, ValueList got, ValueList expected, double tolerance) {
    const char *got_types = describe_types(arena, got),
               *expected_types = describe_types(arena, expected);
    if (strcmp(got_types, expected_types) != 0)
        return arena_format(arena, "got %s, expected %s", got_types, expected_types);
    EACH (i, got) {
        int64_t index = first_difference(&got.at[i], &expected.at[i], tolerance);
        if (index < 0) continue;
        char found[ARR_SCALAR_TEXT_BYTES], wanted[ARR_SCALAR_TEXT_BYTES];
        arr_scalar_text(found, got.at[i].type.prim, arr_value_get(&got.at[i], index));
        arr_scalar_text(wanted, got.at[i].type.prim, arr_value_get(&expected.at[i], index));
        return arena_format(arena, "result %zu%s is %s, expected %s", i + 1,
                            describe_position(arena, &got.at[i], index), found, wanted);
    }
    return NULL;
}

static uint64_t all_ones(ArrPrim prim) {
    return prim == ARR_BOOL ? 1 : UINT64_MAX >> (64 - 8 * arr_prim_bytes(prim));
}

Generator generator_new(uint64_t seed) {
    Generator generator = {.state = seed};
    for (ArrPrim prim = 0; prim <= ARR_BOOL; prim++) {
        uint64_t ones = all_ones(prim), most = arr_prim_is_signed(prim) ? ones / 2 : ones;
        if (arr_prim_is_float(prim)) {
            generator.bounds[prim].most = arr_scalar_from_double(prim, 1);
        } else {
            generator.bounds[prim].most.u64 = most;
            generator.bounds[prim].least.u64 = (most + 1) & ones;
        }
    }
    return generator;
}

// SplitMix64 (Steele, Lea and Flood, 2014). Stored seeds depend on it: it must not change.
static uint64_t next_word(Generator *generator) {
    uint64_t z = generator->state += 0x9e3779b97f4a7c15u;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
    z = (z ^ z >> 27) * 0x94d049bb133111ebu;
    return z ^ z >> 31;
}

static void fill_floats(Generator *generator, ArrValue *value) {
    ArrPrim prim = value->type.prim;
    double least = arr_scalar_to_double(prim, generator->bounds[prim].least);
    double most = arr_scalar_to_double(prim, generator->bounds[prim].most);
    for (int64_t i = 0; i < value->count; i++) {
        double share = (double)(next_word(generator) >> 11) * 0x1p-53;
        double number = least * (1 - share) + most * share; // The bounds' difference may overflow.
        arr_value_set(value, i,
                      arr_scalar_from_double(prim, number < least  ? least
                                                   : number > most ? most
                                                                   : number));
    }
}

// Draws again rather than taking a remainder, which would favour the low values.
static void fill_integers(Generator *generator, ArrValue *value) {
    ArrPrim prim = value->type.prim;
    uint64_t least = generator->bounds[prim].least.u64;
    uint64_t span = (generator->bounds[prim].most.u64 - least) & all_ones(prim);
    uint64_t mask = span == 0 ? 0 : UINT64_MAX >> __builtin_clzll(span);
    for (int64_t i = 0; i < value->count;) {
        uint64_t step = next_word(generator) & mask;
        if (step <= span) arr_value_set(value, i++, (ArrScalar){.u64 = least + step});
    }
}

// Blanks inside or after brackets do not end a word.
static const char *take_word(Arena *arena, const char **text) {
    Text word = {.arena = arena};
    for (int depth = 0; **text; ++*text) {
        char c = **text;
        depth += (c == '[' || c == '(') - (c == ']' || c == ')');
        if (!isspace((unsigned char)c))
            text_char(&word, c);
        else if (depth <= 0 && word.len > 0 && word.at[word.len - 1] != ']')
            break;
    }
    return text_string(&word);
}

const char *values_generate(Arena *arena, Generator *generator, const char *description,
                            ValueList *values) {
    for (const char *word; *(word = take_word(arena, &description));) {
        ArrLeafType type;
        int64_t shape[ARR_MAX_RANK];
        if (!arr_parse_type(word, &type, shape)) {
            if (!values_parse(arena, word, values)) continue;
            return arena_format(
                arena, "\"%s\" is neither a value nor a type with sizes, such as [10][3]f32", word);
        }
        ArrValue value;
        if (!arr_value_new(&value, type, shape))
            return arena_format(arena, "%s does not fit in memory", word);
        (arr_prim_is_float(type.prim) ? fill_floats : fill_integers)(generator, &value);
        PUSH(arena, values, value);
    }
    return NULL;
}
