// paths.h: file names, scratch folders, and the files that come with arrc. Those are found from
// where the running arrc lies, in a build folder or installed, so either can be moved.
#ifndef ARRC_DRIVER_PATHS_H
#define ARRC_DRIVER_PATHS_H

#include "compiler/base/text.h"
#include "runtime/file_name.h"

// `name`, taken from the folder that holds `path` unless it is absolute.
const char *path_beside(Arena *arena, const char *path, const char *name);
bool paths_are_one_file(const char *first, const char *second);

// Each is absolute, or NULL if the file is missing.
const char *path_of_arrc(Arena *arena);
const char *path_of_runtime(Arena *arena);
const char *path_of_simulator(Arena *arena);

// A new, private folder under $TMPDIR; NULL with errno set on failure.
const char *scratch_folder_new(Arena *arena);
// Removes it and the files in it.
void scratch_folder_remove(const char *folder);

#endif
