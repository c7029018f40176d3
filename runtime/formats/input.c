// input.c: see input.h.
#include "runtime/formats/input.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "runtime/cause.h"
#include "runtime/file.h"
#include "runtime/file_name.h"
#include "runtime/formats/csv.h"
#include "runtime/formats/reader.h"

enum { STRAY_INPUT_MILLISECONDS = 50 };

typedef struct {
    const ArrEntry *entry;
    const ArrInputOptions *options;
    ArrValue *values;
    int count; // Of the values read so far.
    ArrBuffer *error;
} Input;

static bool reject_argument(const Input *in, const char *path, const ArrBuffer *reason) {
    const ArrPort *port = &in->entry->params[in->count];
    arr_buffer_format(in->error, "cannot read argument %d of %s (%s%s%s): %s%s%s", in->count + 1,
                      in->entry->name, port->name ? port->name : "", port->name ? ": " : "",
                      port->type_name, path ? path : "", path ? ", " : "",
                      arr_buffer_string(reason));
    // The reason may quote the input, which must not drive the terminal or break the line.
    for (size_t i = 0; i < in->error->len; i++)
        if ((unsigned char)in->error->at[i] < ' ') in->error->at[i] = '?';
    return false;
}

static bool reject_surplus(const Input *in, const char *path, const char *reason) {
    int wanted = in->entry->param_count;
    arr_buffer_format(in->error, "%s takes %d argument%s: %s%s%s", in->entry->name, wanted,
                      wanted == 1 ? "" : "s", path ? path : "", path ? ", " : "", reason);
    return false;
}

static bool read_table(Input *in, ArrReader *reader, bool is_named_csv, bool is_last) {
    ArrTable table = {.first_line = reader->line + 1,
                      .header_line = in->options->header_line,
                      .mark = in->options->decimal_mark};
    int count = 0;
    if (arr_reader_take_table(reader, is_named_csv, &table.text))
        count =
            arr_csv_read(&table, in->entry->params + in->count, in->entry->param_count - in->count,
                         in->values + in->count, &reader->error);
    in->count += count;
    arr_table_free(&table);
    if (count > 0 && is_last && in->count < in->entry->param_count)
        return arr_table_reject(&reader->error, table.first_line,
                                "the table that starts here has no column for it, and no file "
                                "follows");
    return count > 0;
}

static bool read_next(Input *in, ArrReader *reader, bool is_named_csv, bool is_last) {
    const ArrLeafType *type = in->entry->params[in->count].leaves;
    bool fits_table = type->rank == 1 || type->rank == 2;
    if (is_named_csv || (fits_table && !arr_reader_at_array(reader, type)))
        return read_table(in, reader, is_named_csv, is_last);
    if (!arr_read_value(reader, type, &in->values[in->count])) return false;
    in->count++;
    return true;
}

// Each stream gives at least one argument, and the last gives all that remain.
static bool read_stream(Input *in, FILE *stream, const char *path, bool is_last) {
    ArrReader reader = {.in = stream};
    bool is_named_csv =
        path && (arr_has_extension(path, ".csv") || arr_has_extension(path, ".tsv"));
    bool is_good = true;
    for (bool more = true; is_good && more && in->count < in->entry->param_count;) {
        is_good = read_next(in, &reader, is_named_csv, is_last) ||
                  reject_argument(in, path, &reader.error);
        more = is_last || !arr_reader_at_end(&reader);
        is_named_csv = false;
    }
    if (is_good && !arr_reader_finish(&reader))
        is_good = reject_surplus(in, path, arr_buffer_string(&reader.error));
    arr_reader_free(&reader);
    return is_good;
}

static bool read_file(Input *in, const char *path, bool is_last) {
    if (in->count == in->entry->param_count)
        return reject_surplus(in, path, "is one file too many");
    FILE *stream = fopen(path, "rb");
    if (!stream) {
        arr_buffer_format(in->error, "cannot read %s: %s", path, ARR_CAUSE(errno));
        return false;
    }
    bool is_good = read_stream(in, stream, path, is_last);
    fclose(stream);
    return is_good;
}

// Without parameters, stray input is an error, but a terminal or an idle pipe is not waited for.
static bool is_idle(FILE *stream) {
    struct pollfd input = {.fd = fileno(stream), .events = POLLIN};
    return isatty(input.fd) || poll(&input, 1, STRAY_INPUT_MILLISECONDS) < 1 ||
           (input.revents & POLLNVAL);
}

bool arr_read_arguments(const ArrEntry *entry, const ArrInputOptions *options, FILE *standard_input,
                        ArrValue *values, ArrBuffer *error) {
    Input in = {entry, options, values, .error = error};
    if (options->path_count == 0)
        return (entry->param_count == 0 && is_idle(standard_input)) ||
               read_stream(&in, standard_input, NULL, true);
    for (int i = 0; i < options->path_count; i++) {
        const char *path = options->paths[i];
        bool is_last = i + 1 == options->path_count;
        if (!(strcmp(path, "-") == 0 ? read_stream(&in, standard_input, NULL, is_last)
                                     : read_file(&in, path, is_last)))
            return false;
    }
    return true;
}
