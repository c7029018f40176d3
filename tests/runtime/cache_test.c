// Tests of the cache on disk: damage is a miss, and concurrent writers never give a wrong hit.
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver/paths.h"
#include "runtime/cache.h"
#include "runtime/file.h"
#include "tests/expect.h"

static bool holds(const char *folder, const ArrDigest *key, const char *contents) {
    ArrBuffer found = {0};
    bool same =
        arr_cache_load(folder, key, &found) && strcmp(arr_buffer_string(&found), contents) == 0;
    arr_buffer_free(&found);
    return same;
}

static bool misses(const char *folder, const ArrDigest *key) {
    ArrBuffer found = {0};
    bool missed = !arr_cache_load(folder, key, &found) && found.len == 0;
    arr_buffer_free(&found);
    return missed;
}

// The examples of FIPS 180: one chunk, and a length that spills into a second.
static void test_digest(Tally *t) {
    const char *spilling = "abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq";
    ArrDigest one = arr_digest("abc", 3), two = arr_digest(spilling, strlen(spilling));
    EXPECT(t, strcmp(one.hex, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad") ==
                  0);
    EXPECT(t, strcmp(two.hex, "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1") ==
                  0);
}

static void test_damage(Tally *t, Arena *arena, const char *folder) {
    ArrDigest key = arr_digest("a", 1), other = arr_digest("b", 1);
    EXPECT(t, misses(folder, &key));
    arr_cache_store(folder, &key, "code", 4);
    EXPECT(t, holds(folder, &key, "code"));

    const char *path = arena_format(arena, "%s/%s", folder, key.hex);
    ArrBuffer file = {0};
    EXPECT(t, arr_file_append_to(&file, path));
    for (size_t at = 0; at < file.len; at++) {
        EXPECT(t, arr_file_replace(path, file.at, at, 0600) && misses(folder, &key));
        file.at[at] ^= 1;
        EXPECT(t, arr_file_replace(path, file.at, file.len, 0600) && misses(folder, &key));
        file.at[at] ^= 1;
    }
    arr_cache_store(folder, &key, "again", 5);
    EXPECT(t, holds(folder, &key, "again"));
    EXPECT(t, rename(path, arena_format(arena, "%s/%s", folder, other.hex)) == 0 &&
                  misses(folder, &other));
    arr_buffer_free(&file);
}

static void test_unusable_folders(Tally *t) {
    ArrDigest key = arr_digest("a", 1);
    arr_cache_store("", &key, "code", 4);
    arr_cache_store("/dev/null/cache", &key, "code", 4);
    EXPECT(t, misses("", &key) && misses("/dev/null/cache", &key));
}

// Each writer's contents are its own letter, as many times as that letter says.
static bool store_and_load_repeatedly(const char *folder, const ArrDigest *key, char letter) {
    char contents[128 * 100];
    memset(contents, letter, sizeof contents);
    ArrBuffer found = {0};
    bool sound = true;
    for (int round = 0; round < 100 && sound; round++) {
        arr_cache_store(folder, key, contents, (size_t)letter * 100);
        sound = arr_cache_load(folder, key, &found) && found.len == (size_t)found.at[0] * 100 &&
                strspn(found.at, (char[]){found.at[0], 0}) == found.len;
    }
    arr_buffer_free(&found);
    return sound;
}

static void test_concurrent_processes(Tally *t, const char *folder) {
    enum { WRITERS = 4 };
    ArrDigest key = arr_digest("shared", 6);
    for (int i = 0; i < WRITERS; i++)
        if (fork() == 0) _exit(!store_and_load_repeatedly(folder, &key, (char)('a' + i)));
    for (int i = 0, status; i < WRITERS; i++) EXPECT(t, wait(&status) > 0 && status == 0);
}

static void test_idle_entries_go(Tally *t, Arena *arena, const char *folder) {
    ArrDigest idle = arr_digest("idle", 4), used = arr_digest("used", 4), tidying = idle;
    const char *bystander = arena_format(arena, "%s/notes.txt", folder);
    arr_cache_store(folder, &idle, "1", 1);
    arr_cache_store(folder, &used, "2", 1);
    arr_file_replace(bystander, "3", 1, 0600);
    const struct timespec long_ago[2] = {{1, 0}, {1, 0}};
    utimensat(AT_FDCWD, arena_format(arena, "%s/%s", folder, idle.hex), long_ago, 0);
    utimensat(AT_FDCWD, arena_format(arena, "%s/%s", folder, used.hex), long_ago, 0);
    utimensat(AT_FDCWD, bystander, long_ago, 0);
    EXPECT(t, holds(folder, &used, "2"));
    tidying.hex[0] = tidying.hex[1] = '0';
    arr_cache_store(folder, &tidying, "4", 1);
    EXPECT(t, misses(folder, &idle) && holds(folder, &used, "2") && access(bystander, F_OK) == 0);
}

int main(void) {
    Tally t = {0};
    Arena arena = {0};
    const char *folder = scratch_folder_new(&arena);
    test_digest(&t);
    if (EXPECT(&t, folder != NULL)) {
        test_damage(&t, &arena, folder);
        test_unusable_folders(&t);
        test_concurrent_processes(&t, folder);
        test_idle_entries_go(&t, &arena, folder);
        scratch_folder_remove(folder);
    }
    arena_release(&arena);
    return tally_status(&t);
}
