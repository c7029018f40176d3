// csv_table.c: see csv_table.h. Cells are unquoted and ended within the text itself.
#include "runtime/formats/csv_table.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/formats/csv_cell.h"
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

// `*ending` becomes the character after the cell.
static char *split_cell(Splitter *s, char *ending) {
    while (is_blank(s, *s->at)) s->at++;
    char *cell = s->at, *end = *s->at == '"' ? unquote(s, cell) : cell;
    if (!end) return NULL;
    while (*s->at != s->table->separator && !arr_ends_line(*s->at)) *end++ = *s->at++;
    *ending = *s->at;
    if (*ending) s->at += 1 + (*ending == '\r' && s->at[1] == '\n');
    while (end > cell && (end[-1] == ' ' || end[-1] == '\t')) end--;
    *end = '\0';
    return cell + strspn(cell, " \t");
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

// A row with a number in it is never skipped, so a mistyped value cannot pass for a heading.
static bool is_heading(const ArrTable *table, const ArrRow *row) {
    bool has_words = row->is_comment;
    for (size_t column = 0; !row->is_comment && column < row->count; column++) {
        const char *cell = arr_table_cell(table, row, column);
        if (arr_cell_is_value(cell, '.') || arr_cell_is_value(cell, ',')) return false;
        has_words |= arr_cell_is_words(cell);
    }
    return has_words;
}

static bool is_empty_column(const ArrTable *table) {
    for (size_t i = 0; i < table->row_count; i++)
        if (*arr_table_cell(table, &table->rows[i], 0)) return false;
    return !table->header || !*arr_table_cell(table, table->header, 0);
}

// A title and a header with nothing below are an empty table. Rows of words are something else.
static bool check_empty(const ArrTable *table, const ArrRow *last, bool is_only, ArrBuffer *error) {
    const char *cell = arr_table_cell(table, last, 0);
    bool is_header = (is_only || last[-1].count < last->count) && (*cell < '0' || *cell > '9');
    return is_header ||
           arr_table_reject(error, last->line,
                            "no row holds a number; the last starts with \"%.40s\"", cell);
}

static bool find_header(ArrTable *table, ArrBuffer *error) {
    const ArrRow *first = table->rows, *above = NULL;
    for (; table->row_count > 0 && is_heading(table, table->rows); table->row_count--)
        above = table->rows++;
    if (above && table->row_count == 0 && !check_empty(table, above, above == first, error))
        return false;
    size_t width = table->row_count == 0 && above ? above->count : 0;
    for (size_t i = 0; i < table->row_count; i++)
        if (table->rows[i].count > width) width = table->rows[i].count;
    table->has_one_heading = above && above->count == 1;
    if (above && above->count == width)
        table->header = above;
    else if (above && above->count > 1 && above->line + 1 == table->rows[0].line &&
             table->separator != ' ') // Blanks also stand between the words of a title.
        return arr_table_reject(error, above->line,
                                "the header has %zu cells, but the rows have up to %zu",
                                above->count, width);
    while (table->first_column + 1 < width && is_empty_column(table)) table->first_column++;
    table->column_count = width - table->first_column;
    return width > 0 || arr_table_reject(error, table->first_line, "there is no table");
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
    table->rows = (const ArrRow *)table->row_list.at;
    table->row_count = table->row_list.len / sizeof(ArrRow);
    return find_header(table, error);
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
