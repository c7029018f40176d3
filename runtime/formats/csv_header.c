// csv_header.c: see csv_header.h.
#include "runtime/formats/csv_header.h"

#include <string.h>

#include "runtime/formats/csv_cell.h"

size_t arr_table_find_name(const ArrTable *table, const ArrRow *row, const char *name,
                           size_t *found) {
    size_t count = 0;
    for (int with_unit = 0; name && with_unit < 2 && count == 0; with_unit++) {
        for (size_t column = 0; table->first_column + column < row->count; column++) {
            const char *rest = arr_cell_after_name(arr_table_cell(table, row, column), name);
            if (!rest || (with_unit ? *rest != '(' && *rest != '[' : *rest != '\0')) continue;
            *found = column;
            count++;
        }
    }
    return count;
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

static size_t widest(const ArrRow *row, const ArrRow *end) {
    size_t width = 0;
    for (; row < end; row++)
        if (!row->is_comment && row->count > width) width = row->count;
    return width;
}

// The last heading that names the first parameter, or NULL. One cell above several is a title.
static const ArrRow *find_naming_row(const ArrTable *table, const ArrRow *data, size_t width) {
    for (const ArrRow *row = data; width > 0 && row > table->rows;) {
        row--;
        size_t column;
        if ((row->count == width || (row->count > 1 && table->separator != ' ')) &&
            arr_table_find_name(table, row, table->first_name, &column) > 0)
            return row;
    }
    return NULL;
}

static void keep_data(ArrTable *table, const ArrRow *from, const ArrRow *end) {
    ArrRow *kept = table->rows + (from - table->rows);
    table->rows = kept;
    for (; from < end; from++)
        if (!from->is_comment) *kept++ = *from;
    table->row_count = (size_t)(kept - table->rows);
}

static bool spells(const char *cell, size_t number) {
    char digits[ARR_SCALAR_TEXT_BYTES];
    snprintf(digits, sizeof digits, "%zu", number);
    return strcmp(cell, digits) == 0;
}

static bool has_no_integer_below_first(const ArrTable *table, size_t column) {
    for (size_t i = 1; i < table->row_count; i++) {
        const char *cell = arr_table_cell(table, &table->rows[i], column);
        if (!cell[strspn(cell, "-0123456789")]) return false;
    }
    return table->row_count > 1;
}

// pandas heads unnamed columns 0, 1, 2 and so on, and writes no float as an integer.
static bool may_start_with_column_numbers(const ArrTable *table) {
    for (size_t column = 0; column < table->column_count; column++)
        if (!spells(arr_table_cell(table, table->rows, column), column)) return false;
    for (size_t column = 0; column < table->column_count; column++)
        if (has_no_integer_below_first(table, column)) return true;
    return false;
}

// From 1 in R and from 0 in pandas, with no heading of their own.
static bool has_row_numbers(const ArrTable *table) {
    size_t first = spells(arr_table_cell(table, table->rows, 0), 1);
    for (size_t i = 0; i < table->row_count; i++)
        if (!spells(arr_table_cell(table, &table->rows[i], 0), first + i)) return false;
    return true;
}

// Does the heading, which is of another width than the data, still look like its header?
static bool is_ill_fitting_header(const ArrTable *table, const ArrRow *above, size_t width) {
    if (above->count == 1 || above->line + 1 != table->rows->line) return false;
    // Blanks also stand between the words of a title.
    return table->separator != ' ' ||
           (!above->is_comment && above->count + 1 == width && has_row_numbers(table));
}

static bool is_empty_column(const ArrTable *table) {
    for (size_t i = 0; i < table->row_count; i++)
        if (*arr_table_cell(table, &table->rows[i], 0)) return false;
    return !table->header || !*arr_table_cell(table, table->header, 0);
}

// As in c(1, 2), tensor([0.5]) or [true, false], which are values in another notation.
static bool has_bracketed_value(const ArrTable *table, const ArrRow *row) {
    for (size_t column = 0; column < row->count; column++) {
        const char *cell = arr_table_cell(table, row, column), *open = strpbrk(cell, "([{");
        if (open && (!strpbrk(open, ")]}") || strchr("-.0123456789", open[strspn(open, "([{ ")])))
            return true;
    }
    return false;
}

// A title and a header with nothing below are an empty table. Rows of words are something else.
static bool check_empty(const ArrTable *table, const ArrRow *last, ArrBuffer *error) {
    const char *cell = arr_table_cell(table, last, 0);
    bool is_header =
        (last == table->rows || last[-1].count < last->count) && (*cell < '0' || *cell > '9');
    return (is_header && !has_bracketed_value(table, last)) ||
           arr_table_reject(error, last->line,
                            "no row holds a number; the last starts with \"%.40s\"", cell);
}

// `above` is the row before the data, or NULL. One that is known to be the header may be wider.
static bool fit_header(ArrTable *table, const ArrRow *above, bool is_known, ArrBuffer *error) {
    size_t width = widest(table->rows, table->rows + table->row_count);
    if (above && above->count > width && (is_known || width == 0)) width = above->count;
    table->has_one_heading = above && above->count == 1;
    if (above && above->count == width)
        table->header = above;
    else if (above && (is_known || is_ill_fitting_header(table, above, width)))
        return arr_table_reject(error, above->line,
                                "the header has %zu cell%s, but the rows have up to %zu%s",
                                above->count, above->count == 1 ? "" : "s", width,
                                above->count + 1 == width ? "; remove any row labels" : "");
    while (table->first_column + 1 < width && is_empty_column(table)) table->first_column++;
    table->column_count = width - table->first_column;
    return width > 0 || arr_table_reject(error, table->first_line, "there is no table");
}

static bool take_given_header(ArrTable *table, ArrBuffer *error) {
    const ArrRow *row = table->rows, *end = row + table->row_count;
    while (row < end && row->line != table->header_line) row++;
    if (row == end)
        return arr_table_reject(error, table->header_line,
                                "--header names this line, but no row starts there");
    keep_data(table, row + 1, end);
    return fit_header(table, row, true, error);
}

bool arr_table_find_header(ArrTable *table, ArrBuffer *error) {
    if (table->row_count == 0)
        return arr_table_reject(error, table->first_line, "there is no table");
    if (table->header_line > 0) return take_given_header(table, error);
    const ArrRow *data = table->rows, *end = data + table->row_count;
    bool has_none = table->header_line == ARR_NO_HEADER;
    while (!has_none && data < end && is_heading(table, data)) data++;
    if (data == end && !check_empty(table, end - 1, error)) return false;
    // Below that row all is data, so that a row whose values are missing is not skipped.
    const ArrRow *naming = find_naming_row(table, data, widest(data, end));
    const ArrRow *above = naming ? naming : data > table->rows ? data - 1 : NULL;
    keep_data(table, naming ? naming + 1 : data, end);
    if (!fit_header(table, above, naming, error)) return false;
    return above || has_none || !may_start_with_column_numbers(table) ||
           arr_table_reject(error, table->rows->line,
                            "this row may number the columns, as pandas does; use --header=%lld "
                            "if it does, and --header=none if it is data",
                            (long long)table->rows->line);
}
