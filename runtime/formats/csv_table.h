// csv_table.h: splits CSV into cells, and finds its separator, its header and its decimal mark.
#ifndef ARRC_RUNTIME_FORMATS_CSV_TABLE_H
#define ARRC_RUNTIME_FORMATS_CSV_TABLE_H

#include "runtime/buffer.h"

typedef struct {
    size_t first, count; // Among the table's cells. Empty ones at the end are not counted.
    int64_t line;
    bool is_comment; // After a #, where blanks separate the cells.
} ArrRow;

enum { ARR_NO_HEADER = -1 };

// Start one with `text`, `first_line` and, if they are known, `header_line` and `mark`.
typedef struct {
    ArrBuffer text;
    int64_t first_line, header_line;
    const char *first_name; // Of the first parameter, if it can take a column.
    char mark, separator;
    bool mark_was_given;

    ArrBuffer cells, row_list; // Of char * and ArrRow.
    const ArrRow *header;      // NULL if there is none.
    ArrRow *rows;
    size_t row_count, column_count;
    size_t first_column;  // Those before it are empty throughout, and are not counted.
    bool has_one_heading; // The line above the data is one cell: a title, or a header of one.
} ArrTable;

// False leaves the line and the reason in `error`.
bool arr_table_parse(ArrTable *table, ArrBuffer *error);
// Settles the decimal mark from the cells of these columns, or says why it cannot be known.
bool arr_table_find_mark(ArrTable *table, const size_t *columns, size_t count, ArrBuffer *error);
const char *arr_table_cell(const ArrTable *table, const ArrRow *row, size_t column);
void arr_table_free(ArrTable *table);

// Puts the place and the message in `error`, and returns false.
bool arr_table_reject(ArrBuffer *error, int64_t line, const char *format, ...) ARR_PRINTF_LIKE(3);

#endif
