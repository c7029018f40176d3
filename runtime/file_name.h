// file_name.h: the parts of a path.
#ifndef ARRC_RUNTIME_FILE_NAME_H
#define ARRC_RUNTIME_FILE_NAME_H

#include <stdbool.h>
#include <string.h>
#include <strings.h>

static inline const char *arr_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

// The last dot of the base name and what follows; the path's end if there is none.
static inline const char *arr_extension(const char *path) {
    const char *name = arr_base_name(path), *dot = strrchr(name, '.');
    return dot && dot > name ? dot : name + strlen(name);
}

// In either case of letters. The extension starts with its dot.
static inline bool arr_has_extension(const char *path, const char *extension) {
    return strcasecmp(arr_extension(path), extension) == 0;
}

#endif
