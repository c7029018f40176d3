// csv.c: see csv.h.
#include "runtime/formats/csv.h"

#include <stdlib.h>

#include "runtime/formats/csv_cell.h"
#include "runtime/formats/csv_header.h"

typedef struct {
    ArrTable *table;
    const ArrPort *params;
    int vector_count; // How many of them, from the first, have rank 1.
    ArrBuffer *error;
    size_t *columns, column_count; // The ones in use, in order.
} Reading;

static bool read_cell(const Reading *r, const ArrRow *row, size_t column, ArrValue *value,
                      int64_t index) {
    const ArrTable *table = r->table;
    const char *cell = arr_table_cell(table, row, column), *type = arr_prim_name(value->type.prim);
    ArrScalar scalar;
    ArrLiteralResult result = arr_cell_parse(cell, table->mark, value->type.prim, &scalar);
    if (result == ARR_LITERAL_OK) {
        arr_value_set(value, index, scalar);
        return true;
    }
    size_t place = table->first_column + column + 1;
    if (!*cell)
        return arr_table_reject(r->error, row->line,
                                "column %zu is %s, but needs a value of type %s", place,
                                place > row->count ? "missing" : "empty", type);
    if (result == ARR_LITERAL_OUT_OF_RANGE)
        return arr_table_reject(r->error, row->line, "%.40s in column %zu does not fit in %s", cell,
                                place, type);
    bool has_other_mark = !arr_cell_is_value(cell, table->mark) &&
                          arr_cell_is_value(cell, table->mark == '.' ? ',' : '.');
    const char *remark = has_other_mark ? ", which has another decimal mark than the table"
                         : row == table->rows && !table->header && arr_cell_is_words(cell)
                             ? "; if a header holds numbers, give its line with --header"
                             : "";
    return arr_table_reject(r->error, row->line,
                            "expected a value of type %s in column %zu, found \"%.40s\"%s", type,
                            place, cell, remark);
}

static bool read_cells(const Reading *r, const size_t *columns, size_t count, ArrLeafType type,
                       ArrValue *value) {
    int64_t rows = (int64_t)r->table->row_count, index = 0;
    int64_t shape[] = {type.rank == 1 ? rows * (int64_t)count : rows, (int64_t)count};
    if (!arr_value_new(value, type, shape))
        return arr_table_reject(r->error, r->table->first_line, "out of memory");
    for (int64_t i = 0; i < rows; i++)
        for (size_t j = 0; j < count; j++)
            if (!read_cell(r, &r->table->rows[i], columns[j], value, index++)) return false;
    return true;
}

// How many columns have the parameter's name. `*found` is the last of them.
static size_t find_named(const Reading *r, int param, size_t *found) {
    const ArrRow *header = r->table->header;
    return header ? arr_table_find_name(r->table, header, r->params[param].name, found) : 0;
}

static void choose_named_columns(Reading *r) {
    size_t column = 0;
    while ((int)r->column_count < r->vector_count && r->column_count < r->table->column_count &&
           find_named(r, (int)r->column_count, &column) == 1)
        r->columns[r->column_count++] = column;
}

static bool check_column_order(const Reading *r) {
    for (size_t param = 0, column = 0; param < r->column_count; param++)
        if (find_named(r, (int)param, &column) > 0 && column != param)
            return arr_table_reject(r->error, r->table->header->line,
                                    "column %zu is named after argument %s but stands in another's "
                                    "place; name each column once, after its argument",
                                    column + 1, r->params[param].name);
    return true;
}

// One column with decimal commas has no semicolon to give it away.
static bool may_be_decimals(const Reading *r) {
    const ArrTable *table = r->table;
    if (table->separator != ',' || table->column_count != 2 || table->header ||
        table->mark_was_given || !arr_prim_is_float(r->params->leaves->prim))
        return false;
    for (size_t i = 0; i < table->row_count; i++) {
        char joined[ARR_LONGEST_CELL];
        snprintf(joined, sizeof joined, "%s,%s", arr_table_cell(table, &table->rows[i], 0),
                 arr_table_cell(table, &table->rows[i], 1));
        if (!arr_cell_is_value(joined, ',')) return false;
    }
    return true;
}

static int reject_shape(const Reading *r) {
    const ArrTable *table = r->table;
    int rank = r->params->leaves->rank;
    const char *advice = rank > 2    ? "CSV holds at most two dimensions; use .npy"
                         : rank == 0 ? "a scalar needs one cell"
                         : may_be_decimals(r)
                             ? "if that is one column with decimal commas, use --decimal=comma, "
                               "and if not, --decimal=point"
                             : "give one row, one column, or a column named after the argument";
    return arr_table_reject(r->error, table->row_count > 0 ? table->rows->line : table->first_line,
                            "the table has %zu rows of %zu columns; %s", table->row_count,
                            table->column_count, advice);
}

// Returns how many parameters share the columns that it chooses, or 0.
static int choose_columns(Reading *r) {
    const ArrTable *table = r->table;
    choose_named_columns(r);
    if (r->column_count > 0) return (int)r->column_count;
    if (table->header && !*arr_table_cell(table, table->header, 0))
        return arr_table_reject(r->error, table->header->line,
                                "the first column has no name, so it may hold row labels; name it "
                                "or remove it");
    for (; r->column_count < table->column_count; r->column_count++)
        r->columns[r->column_count] = r->column_count;
    int rank = r->params->leaves->rank;
    if (table->has_one_heading && may_be_decimals(r)) return reject_shape(r);
    if (rank == 2 || (rank == 0 && table->row_count * table->column_count == 1)) return 1;
    if (rank != 1) return reject_shape(r);
    bool columns_fit = table->column_count <= (size_t)r->vector_count;
    if (table->row_count == 1 && !(table->header && columns_fit)) return 1;
    if (!columns_fit) return reject_shape(r);
    return check_column_order(r) ? (int)r->column_count : 0;
}

int arr_csv_read(ArrTable *table, const ArrPort *params, int count, ArrValue *values,
                 ArrBuffer *error) {
    table->first_name = params->leaves->rank == 1 ? params->name : NULL;
    if (!arr_table_parse(table, error)) return 0;
    Reading r = {table, params, .error = error,
                 .columns = calloc(table->column_count, sizeof(size_t))};
    if (!r.columns) return arr_table_reject(error, table->first_line, "out of memory");
    while (r.vector_count < count && params[r.vector_count].leaves->rank == 1) r.vector_count++;
    int served = choose_columns(&r);
    bool is_read = served > 0 && arr_table_find_mark(table, r.columns, r.column_count, error);
    for (int i = 0; i < served && is_read; i++) {
        size_t share = r.column_count / (size_t)served;
        is_read = read_cells(&r, r.columns + i, share, *params[i].leaves, &values[i]);
    }
    free(r.columns);
    return is_read ? served : 0;
}
