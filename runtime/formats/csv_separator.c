// csv_separator.c: see csv_separator.h.
#include "runtime/formats/csv_separator.h"

#include <string.h>

#include "runtime/formats/csv_cell.h"

static bool is_number(const char *text, size_t length, char mark) {
    char cell[ARR_LONGEST_CELL + 1];
    if (length > ARR_LONGEST_CELL) return false;
    memcpy(cell, text, length);
    cell[length] = '\0';
    return arr_cell_is_value(cell, mark);
}

static bool parts_off_number(const char *line, char separator) {
    bool is_quoted = false;
    for (const char *at = line, *start = line;; at++) {
        is_quoted ^= *at == '"';
        if (!arr_ends_line(*at) && (is_quoted || *at != separator)) continue;
        const char *end = at;
        while (start < end && strchr(" \t\"", *start)) start++;
        while (start < end && strchr(" \t\"", end[-1])) end--;
        size_t length = (size_t)(end - start);
        if (is_number(start, length, '.') || is_number(start, length, ',')) return true;
        if (arr_ends_line(*at)) return false;
        start = at + 1;
    }
}

// 0 if the line has none. One that leaves no number in the line is punctuation in a cell of text.
static char separator_in(const char *line) {
    bool seen[256] = {0}, is_quoted = false, after_tab = false;
    for (const char *at = line; !arr_ends_line(*at); at++) {
        is_quoted ^= *at == '"';
        if (is_quoted || *at == ' ') continue;
        // A tab at the end of a line, or beside another separator, is only a blank.
        if (*at != '\t') seen[(unsigned char)*at] = true;
        seen['\t'] |= after_tab && *at != '\t' && !strchr(",;|", *at);
        after_tab = *at == '\t' && (after_tab || at == line || !strchr(",;|", at[-1]));
    }
    char first = 0;
    for (const char *candidate = "\t;|,"; *candidate; candidate++) {
        if (!seen[(unsigned char)*candidate]) continue;
        if (parts_off_number(line, *candidate)) return *candidate;
        if (!first) first = *candidate;
    }
    return first;
}

// A line as numbers with spaces between them.
typedef struct {
    size_t count;          // 0 if it is something else.
    bool is_also_one;      // Such as 12 500.
    bool has_leading_zero; // After a space, as in 1 000.
} Spaced;

static Spaced read_spaced(const char *line) {
    Spaced spaced = {0};
    const char *first = line + strspn(line, " "), *end = first;
    for (const char *at = first; !arr_ends_line(*at); at = end + strspn(end, " ")) {
        end = at + strcspn(at, " \r\n");
        if (!is_number(at, (size_t)(end - at), '.')) return (Spaced){0};
        spaced.has_leading_zero |= spaced.count++ > 0 && *at == '0';
    }
    spaced.is_also_one = is_number(first, (size_t)(end - first), '.');
    return spaced;
}

// Titles and footnotes hold punctuation of their own, so the last line with a number decides, or
// else the first line.
static const char *deciding_line(const char *text) {
    const char *line = text + strlen(text);
    while (line > text) {
        do line--;
        while (line > text && !arr_ends_line(line[-1]));
        if (strncmp(line, "# ", 2) == 0) continue;
        if (parts_off_number(line, separator_in(line)) || read_spaced(line).count > 0) break;
    }
    return line;
}

static int64_t line_number(const ArrTable *table, const char *text, const char *line) {
    int64_t number = table->first_line;
    for (; text < line; text++) number += *text == '\n' || (*text == '\r' && text[1] != '\n');
    return number;
}

// The deciding line has no other separator, and its spaces may stand between thousands instead.
static bool weigh_spaces(ArrTable *table, const char *text, const char *deciding,
                         ArrBuffer *error) {
    Spaced last = read_spaced(deciding);
    bool are_thousands = last.count < 2, are_columns = !last.is_also_one;
    for (const char *line = text; last.count > 1 && !are_columns && *line;) {
        Spaced row = read_spaced(line);
        are_columns = row.count > 0 && !row.is_also_one;
        are_thousands |= row.count > 0 && (row.count != last.count || row.has_leading_zero);
        line += strcspn(line, "\r\n");
        line += strspn(line, "\r\n");
    }
    if (last.count > 1 && (are_columns || (!are_thousands && table->mark == '.')))
        table->separator = ' ';
    size_t length = strcspn(deciding, "\r\n");
    return are_columns || are_thousands || table->mark ||
           arr_table_reject(error, line_number(table, text, deciding),
                            "the spaces in %.*s could separate columns or thousands; use "
                            "--decimal=point for columns, or --decimal=comma for thousands",
                            length < 40 ? (int)length : 40, deciding);
}

bool arr_table_find_separator(ArrTable *table, const char *text, ArrBuffer *error) {
    const char *line = deciding_line(text);
    char found = separator_in(line);
    table->separator = (char)(found && found != ',' ? found : table->mark == ',' ? ';' : ',');
    return found || weigh_spaces(table, text, line, error);
}
