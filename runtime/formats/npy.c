// npy.c: see npy.h.
#include "runtime/formats/npy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { BYTES_BEFORE_HEADER = 10, DATA_ALIGNMENT = 64, LONGEST_STRING = 64 };

static const struct {
    const char *code, *name;
} npy_types[ARR_PRIM_COUNT] = {
    [ARR_I8] = {"i1", "int8"},     [ARR_I16] = {"i2", "int16"},   [ARR_I32] = {"i4", "int32"},
    [ARR_I64] = {"i8", "int64"},   [ARR_U8] = {"u1", "uint8"},    [ARR_U16] = {"u2", "uint16"},
    [ARR_U32] = {"u4", "uint32"},  [ARR_U64] = {"u8", "uint64"},  [ARR_F16] = {"f2", "float16"},
    [ARR_F32] = {"f4", "float32"}, [ARR_F64] = {"f8", "float64"}, [ARR_BOOL] = {"b1", "bool"},
};

const char *arr_npy_type_name(ArrPrim prim) { return npy_types[prim].name; }

static bool skip(const char **at, const char *word) {
    *at += strspn(*at, " \t\r\n");
    if (strncmp(*at, word, strlen(word)) != 0) return false;
    *at += strlen(word);
    return true;
}

static bool parse_string(const char **at, char string[LONGEST_STRING]) {
    const char *quote = skip(at, "'") ? "'" : skip(at, "\"") ? "\"" : NULL;
    size_t length = quote ? strcspn(*at, quote) : 0;
    if (!quote || length >= LONGEST_STRING) return false;
    memcpy(string, *at, length);
    string[length] = '\0';
    *at += length;
    return skip(at, quote);
}

static bool parse_element_type(const char **at, ArrNpyHeader *header, ArrBuffer *error) {
    char text[LONGEST_STRING];
    if (skip(at, "[")) arr_buffer_put(error, "the .npy array has named fields; save each apart");
    if (error->len > 0 || !parse_string(at, text)) return false;
    header->is_big_endian = text[0] == '>';
    const char *code = text + (text[0] && strchr("<>|=", text[0]));
    for (int prim = 0; prim < ARR_PRIM_COUNT; prim++) {
        header->type.prim = (ArrPrim)prim;
        if (strcmp(code, npy_types[prim].code) == 0) return true;
    }
    arr_buffer_format(error,
                      "the .npy array has elements of type '%s', but only booleans, "
                      "integers and floats of up to 64 bits can be read",
                      text);
    return false;
}

static bool parse_shape(const char **at, ArrNpyHeader *header) {
    if (!skip(at, "(")) return false;
    for (bool has_comma = true; !skip(at, ")"); has_comma = skip(at, ",")) {
        if (!has_comma || header->type.rank == ARR_MAX_RANK || **at < '0' || **at > '9')
            return false;
        char *end;
        long long size = strtoll(*at, &end, 10);
        if (size == INT64_MAX) return false;
        header->shape[header->type.rank++] = size;
        *at = end + (*end == 'L'); // As Python 2 wrote them.
    }
    return true;
}

static bool parse_dictionary(const char *at, ArrNpyHeader *header, ArrBuffer *error) {
    bool has_type = false, has_order = false, has_shape = false;
    if (!skip(&at, "{")) return false;
    for (bool has_comma = true; !skip(&at, "}"); has_comma = skip(&at, ",")) {
        char key[LONGEST_STRING];
        if (!has_comma || !parse_string(&at, key) || !skip(&at, ":")) return false;
        bool is_read = false;
        if (strcmp(key, "descr") == 0 && !has_type) {
            is_read = has_type = parse_element_type(&at, header, error);
        } else if (strcmp(key, "shape") == 0 && !has_shape) {
            is_read = has_shape = parse_shape(&at, header);
        } else if (strcmp(key, "fortran_order") == 0 && !has_order) {
            header->is_column_major = skip(&at, "True");
            is_read = has_order = header->is_column_major || skip(&at, "False");
        }
        if (!is_read) return false;
    }
    return has_type && has_order && has_shape && skip(&at, "") && !*at;
}

bool arr_npy_parse_header(const char *text, ArrNpyHeader *header, ArrBuffer *error) {
    *header = (ArrNpyHeader){0};
    arr_buffer_clear(error);
    if (parse_dictionary(text, header, error)) return true;
    if (error->len == 0) arr_buffer_put(error, "the .npy header is damaged");
    return false;
}

static void reverse_bytes(char *first, char *last) {
    for (; first < last; first++, last--) {
        char kept = *first;
        *first = *last;
        *last = kept;
    }
}

static bool make_row_major(const ArrNpyHeader *header, ArrBuffer *elements) {
    ArrBuffer arranged = {0};
    char *to = arr_buffer_extend(&arranged, elements->len);
    if (!to) return false;
    size_t size = arr_prim_bytes(header->type.prim), strides[ARR_MAX_RANK], from = 0;
    int64_t index[ARR_MAX_RANK] = {0};
    for (int d = 0; d < header->type.rank; d++)
        strides[d] = d == 0 ? size : strides[d - 1] * (size_t)header->shape[d - 1];
    for (size_t done = 0; done < elements->len; done += size) {
        memcpy(to + done, elements->at + from, size);
        for (int d = header->type.rank - 1; d >= 0; d--) {
            from += strides[d];
            if (++index[d] < header->shape[d]) break;
            from -= strides[d] * (size_t)index[d];
            index[d] = 0;
        }
    }
    arr_buffer_free(elements);
    *elements = arranged;
    return true;
}

bool arr_npy_arrange(const ArrNpyHeader *header, ArrBuffer *elements) {
    size_t size = arr_prim_bytes(header->type.prim);
    for (size_t at = 0; header->is_big_endian && at < elements->len; at += size)
        reverse_bytes(elements->at + at, elements->at + at + size - 1);
    return !header->is_column_major || header->type.rank < 2 || make_row_major(header, elements);
}

bool arr_npy_write(FILE *out, const ArrValue *value) {
    ArrBuffer header = {0};
    ArrPrim prim = value->type.prim;
    arr_buffer_format(&header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                      arr_prim_bytes(prim) == 1 ? '|' : '<', npy_types[prim].code);
    for (int d = 0; d < value->type.rank; d++)
        arr_buffer_format(&header, "%s%" PRId64, d > 0 ? ", " : "", value->shape[d]);
    arr_buffer_put(&header, value->type.rank == 1 ? ",), }" : "), }");
    size_t padding = DATA_ALIGNMENT - 1 - (BYTES_BEFORE_HEADER + header.len) % DATA_ALIGNMENT;
    arr_buffer_format(&header, "%*s\n", (int)padding, "");
    bool has_header = !header.exhausted;
    if (has_header) {
        fprintf(out, "%s%c%c%c%c%s", ARR_NPY_MAGIC, 1, 0, (int)(header.len & 0xff),
                (int)(header.len >> 8), header.at);
        fwrite(value->data, 1, arr_value_bytes(value), out);
    }
    arr_buffer_free(&header);
    return has_header;
}
