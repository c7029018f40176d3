// paths.c: see paths.h.
#include "driver/paths.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *path_beside(Arena *arena, const char *path, const char *name) {
    if (name[0] == '/') return name;
    return arena_format(arena, "%.*s%s", (int)(arr_base_name(path) - path), path, name);
}

bool paths_are_one_file(const char *first, const char *second) {
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

const char *path_of_arrc(Arena *arena) {
    char path[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", path, sizeof path);
    return length > 0 && length < PATH_MAX ? arena_string(arena, path, (size_t)length) : NULL;
}

static const char *find_companion(Arena *arena, const char *build_folder, const char *name) {
    const char *arrc = path_of_arrc(arena);
    const char *const folders[] = {build_folder, ARRC_LIBDIR_FROM_BINDIR};
    for (size_t i = 0; arrc && i < COUNT_OF(folders); i++) {
        const char *path = path_beside(arena, arrc, arena_format(arena, "%s/%s", folders[i], name));
        if (access(path, R_OK) == 0) return path;
    }
    return NULL;
}

const char *path_of_runtime(Arena *arena) { return find_companion(arena, "runtime", "libarrrt.a"); }

const char *path_of_simulator(Arena *arena) {
    return find_companion(arena, "simulator", "libarrsim.so");
}

const char *scratch_folder_new(Arena *arena) {
    const char *parent = getenv("TMPDIR");
    return mkdtemp(
        (char *)arena_format(arena, "%s/arrc-XXXXXX", parent && *parent ? parent : "/tmp"));
}

void scratch_folder_remove(const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing) return;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this listing.
    for (struct dirent *entry; (entry = readdir(listing));)
        unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
    rmdir(folder);
}
