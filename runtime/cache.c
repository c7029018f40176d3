// cache.c: see cache.h. A file holds the contents, then their digest, then the key.
#include "runtime/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "runtime/file.h"

enum {
    CACHE_NAME_LENGTH = sizeof(ArrDigest) - 1,
    CACHE_TRAILER_LENGTH = 2 * CACHE_NAME_LENGTH,
    CACHE_IDLE_SECONDS = 30 * 24 * 60 * 60,
};

void arr_cache_default_directory(ArrBuffer *directory) {
    const char *chosen = getenv("ARR_CACHE_DIR");
    const char *shared = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (chosen)
        arr_buffer_put(directory, chosen);
    else if (shared && *shared)
        arr_buffer_format(directory, "%s/arrc", shared);
    else if (home && *home)
        arr_buffer_format(directory, "%s/.cache/arrc", home);
}

static bool cache_entry_is_whole(const ArrBuffer *file, const ArrDigest *key) {
    if (file->len < CACHE_TRAILER_LENGTH) return false;
    size_t length = file->len - CACHE_TRAILER_LENGTH;
    ArrDigest digest = arr_digest(file->at, length);
    return memcmp(file->at + length, digest.hex, CACHE_NAME_LENGTH) == 0 &&
           memcmp(file->at + length + CACHE_NAME_LENGTH, key->hex, CACHE_NAME_LENGTH) == 0;
}

bool arr_cache_load(const char *directory, const ArrDigest *key, ArrBuffer *contents) {
    if (!*directory) return false;
    ArrBuffer path = {0};
    arr_buffer_format(&path, "%s/%s", directory, key->hex);
    arr_buffer_clear(contents);
    bool found =
        path.at && arr_file_append_to(contents, path.at) && cache_entry_is_whole(contents, key);
    if (found) {
        arr_buffer_truncate(contents, contents->len - CACHE_TRAILER_LENGTH);
        utimensat(AT_FDCWD, path.at, NULL, 0); // Marks it as in use.
    } else {
        arr_buffer_clear(contents);
    }
    arr_buffer_free(&path);
    return found;
}

// Touches only names that begin with a digest: the user may have chosen a folder with other files.
static void cache_remove_idle_entries(const char *directory) {
    DIR *listing = opendir(directory);
    if (!listing) return;
    time_t now = time(NULL);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this listing.
    for (struct dirent *entry; (entry = readdir(listing));) {
        struct stat info;
        if (strspn(entry->d_name, "0123456789abcdef") == CACHE_NAME_LENGTH &&
            fstatat(dirfd(listing), entry->d_name, &info, 0) == 0 &&
            now - info.st_mtime > CACHE_IDLE_SECONDS)
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    closedir(listing);
}

void arr_cache_store(const char *directory, const ArrDigest *key, const void *contents,
                     size_t length) {
    if (!*directory || !arr_make_directories(directory, 0700)) return;
    ArrDigest digest = arr_digest(contents, length);
    ArrBuffer path = {0}, file = {0};
    arr_buffer_format(&path, "%s/%s", directory, key->hex);
    arr_buffer_append(&file, contents, length);
    arr_buffer_put(&file, digest.hex);
    arr_buffer_put(&file, key->hex);
    if (path.at && !file.exhausted) arr_file_replace(path.at, file.at, file.len, 0666);
    arr_buffer_free(&path);
    arr_buffer_free(&file);
    if (key->hex[0] == '0') cache_remove_idle_entries(directory); // One store in 16 tidies up.
}
