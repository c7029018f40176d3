// output.c: see output.h.
#include "runtime/formats/output.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "runtime/cause.h"
#include "runtime/file.h"
#include "runtime/file_name.h"
#include "runtime/formats/npy.h"

bool arr_write_value(FILE *out, const ArrValue *value, ArrFormat format) {
    switch (format) {
    case ARR_AS_NPY: return arr_npy_write(out, value);
    case ARR_AS_BINARY: arr_value_write_binary(out, value); break;
    case ARR_AS_TEXT:
        arr_value_print(out, value);
        fputc('\n', out);
        break;
    }
    return true;
}

// Text under such a name would open in nothing, and could not be read back.
static bool names_unwritten_format(const char *path) {
    static const char *const extensions[] = {".csv", ".tsv", ".npz", ".xlsx"};
    for (size_t i = 0; i < ARR_COUNT_OF(extensions); i++)
        if (arr_has_extension(path, extensions[i])) return true;
    return false;
}

static bool find_folder(const char *path, struct stat *folder) {
    ArrBuffer name = {0};
    arr_buffer_format(&name, "%.*s.", (int)(arr_base_name(path) - path), path);
    bool is_found = stat(arr_buffer_string(&name), folder) == 0;
    arr_buffer_free(&name);
    return is_found;
}

// The file need not exist yet.
static bool are_one_name(const char *path, const char *other) {
    struct stat a, b;
    return strcmp(arr_base_name(path), arr_base_name(other)) == 0 && find_folder(path, &a) &&
           find_folder(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool arr_is_output(const ArrOutputOptions *options, int count, const char *path) {
    struct stat existing; // A device or a pipe takes one after the other.
    if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode)) return false;
    for (int i = 0; i < count; i++)
        if (are_one_name(options->paths[i], path)) return true;
    return false;
}

bool arr_check_output(const ArrEntry *entry, const ArrOutputOptions *options, ArrBuffer *error) {
    int files = options->path_count, results = entry->result_count;
    for (int i = 0; i < files; i++) {
        if (names_unwritten_format(options->paths[i])) {
            arr_buffer_format(error, "cannot write %s: results are written as text, binary or .npy",
                              options->paths[i]);
            return false;
        }
        if (arr_is_output(options, i, options->paths[i])) {
            arr_buffer_format(error, "--output names %s twice", options->paths[i]);
            return false;
        }
    }
    // NumPy would load the first array in the file, and say nothing of the others.
    bool takes_all = files == 1 && !arr_has_extension(options->paths[0], ".npy");
    if (files == 0 || files == results || takes_all) return true;
    arr_buffer_format(error, "%s has %d result%s, so give --output once for each%s", entry->name,
                      results, results == 1 ? "" : "s",
                      files == 1 ? "; a .npy file holds one" : "");
    return false;
}

static bool write_values(FILE *out, const ArrValue *values, int count, ArrFormat format) {
    for (int i = 0; i < count; i++)
        if (!arr_write_value(out, &values[i], format)) return false;
    return fflush(out) == 0 && !ferror(out);
}

static bool reject(ArrBuffer *error, const char *what) {
    arr_buffer_format(error, "cannot write %s: %s", what, ARR_CAUSE(errno));
    return false;
}

bool arr_write_results(const ArrOutputOptions *options, FILE *standard_output,
                       const ArrValue *values, int count, ArrBuffer *error) {
    if (options->path_count == 0)
        return write_values(standard_output, values, count, options->format) ||
               reject(error, "the results");
    ArrNewFile *files = calloc((size_t)options->path_count, sizeof *files);
    if (!files) return reject(error, "the results");
    bool is_good = true;
    for (int i = 0; i < options->path_count && is_good; i++) {
        const char *path = options->paths[i];
        ArrFormat format = arr_has_extension(path, ".npy") ? ARR_AS_NPY : options->format;
        bool is_file = strcmp(path, "-") != 0;
        is_good = (!is_file || arr_file_begin(&files[i], path, 0666)) &&
                  write_values(is_file ? files[i].stream : standard_output, values + i,
                               count / options->path_count, format);
        if (!is_good) reject(error, path);
    }
    for (int i = 0; i < options->path_count; i++)
        if (files[i].stream && !arr_file_end(&files[i], is_good) && is_good)
            is_good = reject(error, files[i].path);
    free(files);
    return is_good;
}
