// programs.c: see programs.h.
#include "driver/command/programs.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "driver/paths.h"
#include "driver/pipeline.h"
#include "runtime/cause.h"

bool is_program_name(const char *name) {
    return arr_has_extension(name, ".arr") || arr_has_extension(name, ".fut") || path_is_imp(name);
}

// Links to folders are followed only where the user names one, so the search cannot loop.
static ExitStatus add_folder(Arena *arena, const char *folder, Words *programs) {
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort);
    if (count < 0) return command_error("cannot read %s: %s", folder, ARR_CAUSE(errno));
    ExitStatus status = EXIT_DONE;
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        const char *path = arena_format(arena, "%s%s%s", folder, slash, entries[i]->d_name);
        struct stat info;
        if (status == EXIT_DONE && entries[i]->d_name[0] != '.' && lstat(path, &info) == 0) {
            if (S_ISDIR(info.st_mode))
                status = add_folder(arena, path, programs);
            else if (is_program_name(path))
                PUSH(arena, programs, path);
        }
        free(entries[i]);
    }
    free(entries);
    return status;
}

ExitStatus programs_add(Arena *arena, const char *path, Words *programs) {
    struct stat info;
    if (stat(path, &info) != 0) return command_error("cannot read %s: %s", path, ARR_CAUSE(errno));
    size_t before = programs->len;
    if (!S_ISDIR(info.st_mode))
        PUSH(arena, programs, path);
    else if (add_folder(arena, path, programs) != EXIT_DONE)
        return EXIT_REJECTED;
    return programs->len > before ? EXIT_DONE
                                  : command_error("%s holds no .arr, .fut or .imp file", path);
}
