// csv_table.c: see csv_table.h. Cells are unquoted and ended within the text itself.
#include "runtime/formats/csv_table.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/formats/csv_cell.h"
#include "runtime/formats/csv_header.h"
#include "runtime/formats/csv_separator.h"

typedef struct {
    ArrTable *table;
    ArrBuffer *error;
    char *at;
    int64_t line;
} Splitter;

bool arr_table_reject(ArrBuffer *error, int64_t line, const char *format, ...) {
    arr_buffer_clear(error);
    arr_buffer_format(error, "line %" PRId64 ": ", line);
    va_list args;
    va_start(args, format);
    arr_buffer_vformat(error, format, args);
    va_end(args);
    return false;
}

static bool is_blank(const Splitter *s, char c) {
    return c == ' ' || (c == '\t' && s->table->separator != '\t');
}

// The opening quote is next. Returns the end of the contents, which move to `to`.
static char *unquote(Splitter *s, char *to) {
    int64_t opened = s->line;
    for (s->at++; *s->at != '"' || s->at[1] == '"'; *to++ = *s->at++) {
        if (!*s->at) {
            arr_table_reject(s->error, opened, "a quote is never closed");
            return NULL;
        }
        s->line += *s->at == '\n';
        s->at += *s->at == '"';
    }
    s->at++;
    return to;
}

// Tables that were pasted from web pages are padded with no-break spaces.
static char *trim(char *cell, char *end) {
    for (;;) {
        if (end > cell && (end[-1] == ' ' || end[-1] == '\t'))
            end--;
        else if (end - cell >= 2 && memcmp(end - 2, "\u00a0", 2) == 0)
            end -= 2;
        else
            break;
    }
    *end = '\0';
    for (cell += strspn(cell, " \t"); strncmp(cell, "\u00a0", 2) == 0; cell += strspn(cell, " \t"))
        cell += 2;
    return cell;
}

// `*ending` becomes the character after the cell.
static char *split_cell(Splitter *s, char *ending) {
    while (is_blank(s, *s->at)) s->at++;
    char *cell = s->at, *end = *s->at == '"' ? unquote(s, cell) : cell;
    if (!end) return NULL;
    if (cell != s->at) {
        while (is_blank(s, *s->at) && *s->at != s->table->separator) s->at++;
        // The quote stays if more follows, or a row label and a value would join into one number.
        if (*s->at != s->table->separator && !arr_ends_line(*s->at)) *end++ = '"';
    }
    while (*s->at != s->table->separator && !arr_ends_line(*s->at)) *end++ = *s->at++;
    *ending = *s->at;
    if (*ending) s->at += 1 + (*ending == '\r' && s->at[1] == '\n');
    return trim(cell, end);
}

static bool split_row(Splitter *s) {
    ArrTable *table = s->table;
    ArrRow row = {.first = table->cells.len / sizeof(char *), .line = s->line};
    // This is how a missing value is told from a blank row where there is one column.
    row.count = strncmp(s->at, "\"\"", 2) == 0 && arr_ends_line(s->at[2]);
    row.is_comment = table->separator == ' ' && *s->at == '#';
    s->at += row.is_comment;
    char ending = table->separator;
    for (size_t count = 1; ending == table->separator; count++) {
        char *cell = split_cell(s, &ending);
        if (!cell) return false;
        arr_buffer_append(&table->cells, &cell, sizeof cell);
        if (*cell) row.count = count;
    }
    s->line++;
    if (row.count > 0) arr_buffer_append(&table->row_list, &row, sizeof row);
    return true;
}

const char *arr_table_cell(const ArrTable *table, const ArrRow *row, size_t column) {
    column += table->first_column;
    return column < row->count ? ((char **)table->cells.at)[row->first + column] : "";
}

bool arr_table_parse(ArrTable *table, ArrBuffer *error) {
    if (!arr_buffer_extend(&table->text, 0))
        return arr_table_reject(error, table->first_line, "out of memory");
    Splitter s = {table, error, table->text.at, table->first_line};
    if (strlen(s.at) < table->text.len || (unsigned char)*s.at >= 0xfe)
        return arr_table_reject(error, s.line, "this is UTF-16 or not text; save it as UTF-8 CSV");
    if (strncmp(s.at, "\ufeff", strlen("\ufeff")) == 0) s.at += strlen("\ufeff");
    table->mark_was_given = table->mark;
    if (!arr_table_find_separator(table, s.at, error)) return false;
    while (*s.at)
        if (!split_row(&s)) return false;
    if (table->cells.exhausted || table->row_list.exhausted)
        return arr_table_reject(error, table->first_line, "out of memory");
    table->rows = (ArrRow *)table->row_list.at;
    table->row_count = table->row_list.len / sizeof(ArrRow);
    return arr_table_find_header(table, error);
}

bool arr_table_find_mark(ArrTable *table, const size_t *columns, size_t count, ArrBuffer *error) {
    // Beside semicolons it is usually a comma, so there a doubtful point may separate thousands.
    char usual = table->separator == ';' ? ',' : '.';
    const char *doubtful = NULL;
    int64_t doubtful_line = 0;
    for (size_t i = 0; i < table->row_count && !table->mark; i++) {
        for (size_t j = 0; j < count && !table->mark; j++) {
            const char *cell = arr_table_cell(table, &table->rows[i], columns[j]);
            if (!strpbrk(cell, ".,")) continue;
            bool with_point = arr_cell_is_value(cell, '.'),
                 with_comma = arr_cell_is_value(cell, ',');
            if (with_point != with_comma) table->mark = with_point ? '.' : ',';
            if (with_point && with_comma && !strchr(cell, usual) && !doubtful) {
                doubtful = cell;
                doubtful_line = table->rows[i].line;
            }
        }
    }
    if (!table->mark && doubtful)
        return arr_table_reject(error, doubtful_line,
                                "%.40s could have decimals or thousands; say which mark starts "
                                "decimals, with --decimal=point or --decimal=comma",
                                doubtful);
    if (!table->mark) table->mark = usual;
    return true;
}

void arr_table_free(ArrTable *table) {
    arr_buffer_free(&table->text);
    arr_buffer_free(&table->cells);
    arr_buffer_free(&table->row_list);
}
