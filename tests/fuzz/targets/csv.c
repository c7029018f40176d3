// csv.c: a table on standard input, as a matrix and as named columns. A byte order mark and CRLF
// never change what is read.
#include <string.h>

#include "runtime/formats/csv_table.h"
#include "runtime/formats/input.h"
#include "tests/fuzz/data.h"

enum { MOST_PARAMETERS = 3, HEADER_CHOICES = 13 };

typedef struct {
    bool is_read;
    ArrValue values[MOST_PARAMETERS];
} Arguments;

static Arguments read_arguments(const ArrEntry *entry, ArrInputOptions options, const char *text,
                                size_t length) {
    Arguments a = {0};
    ArrBuffer error = {0};
    FILE *in = stream_of(text, length);
    a.is_read = arr_read_arguments(entry, &options, in, a.values, &error);
    REQUIRE(a.is_read == (error.len == 0));
    fclose(in);
    arr_buffer_free(&error);
    return a;
}

static ArrBuffer as_saved_on_windows(const char *text) {
    ArrBuffer saved = {0};
    arr_buffer_put(&saved, "\ufeff");
    for (; *text; text++) {
        if (*text == '\n') arr_buffer_put(&saved, "\r");
        arr_buffer_append(&saved, text, 1);
    }
    return saved;
}

static void read_both_ways(const ArrEntry *entry, ArrInputOptions options, const char *text,
                           size_t length) {
    Arguments plain = read_arguments(entry, options, text, length), marked = {0};
    // Strings and binary values may hold line ends of their own.
    if (strlen(text) == length && !strpbrk(text, "\r\2\xef") &&
        entry->params->leaves->prim != ARR_U8) {
        ArrBuffer saved = as_saved_on_windows(text);
        marked = read_arguments(entry, options, saved.at, saved.len);
        REQUIRE(marked.is_read == plain.is_read);
        arr_buffer_free(&saved);
    }
    for (int i = 0; i < entry->param_count; i++) {
        REQUIRE(!marked.is_read || values_agree(&plain.values[i], &marked.values[i]));
        if (plain.is_read) require_round_trips(&plain.values[i]);
        arr_value_free(&plain.values[i]);
        arr_value_free(&marked.values[i]);
    }
}

void fuzz_target(char *text, size_t length) {
    ArrPrim prim = (ArrPrim)(length % ARR_PRIM_COUNT);
    static const int64_t header_lines[HEADER_CHOICES] = {ARR_NO_HEADER, 1, 2, 3};
    ArrInputOptions options = {.decimal_mark = "\0\0\0.,"[length % 5],
                               .header_line = header_lines[length % HEADER_CHOICES]};
    const ArrLeafType matrix = {ARR_F64, 2}, reals = {ARR_F32, 1}, others = {prim, 1};
    const ArrPort table[] = {{.name = "m", .type_name = "", .leaves = &matrix}};
    const ArrPort columns[MOST_PARAMETERS] = {{.name = "x", .type_name = "", .leaves = &others},
                                              {.name = "y", .type_name = "", .leaves = &reals},
                                              {.type_name = "", .leaves = &reals}};
    ArrEntry entry = {.name = "main", .param_count = 1, .params = table};
    read_both_ways(&entry, options, text, length);
    entry.params = columns;
    entry.param_count = 1 + (int)(length % 7 % MOST_PARAMETERS);
    read_both_ways(&entry, options, text, length);
}
