// server.c: commands for server.arr, each of which must be answered. Files are kept to a folder of
// the run's own, where `data` holds whatever follows the input's first zero byte or a line of `=`.
#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "runtime/executable/executable.h"
#include "tests/fuzz/data.h"

// The generated program is compiled to define the first in place of `main`, and to call the second.
int served_main(int argc, char **argv);
int serve_commands(const ArrProgram *program, int argc, char **argv);

static size_t count_of(const char *text, size_t length, const char *part) {
    size_t count = 0, part_length = strlen(part);
    for (size_t i = 0; i + part_length <= length; i++)
        count += text[i] == *part && memcmp(text + i, part, part_length) == 0;
    return count;
}

int serve_commands(const ArrProgram *program, int argc, char **argv) {
    const char *commands = argv[argc - 1];
    ArrConfig *config = arr_config_new(program);
    ArrContext *ctx = NULL;
    REQUIRE(config && arr_context_new(config, &ctx) == ARR_OK);
    char *answers = NULL;
    size_t length = 0;
    FILE *in = stream_of(commands, strlen(commands)), *out = open_memstream(&answers, &length);
    REQUIRE(out && arr_serve(ctx, in, out) == ARR_OK && fclose(out) == 0);
    REQUIRE(count_of(answers, length, "%%% OK\n") > count_of(commands, strlen(commands), "\n"));
    REQUIRE(count_of(answers, length, "%%% FAILURE\n\n") == 0 || strchr(commands, '%'));
    fclose(in);
    free(answers);
    arr_context_free(ctx);
    arr_config_free(config);
    return 0;
}

static void remove_files_here(void) {
    DIR *folder = opendir(".");
    REQUIRE(folder);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): one thread.
    for (const struct dirent *file; (file = readdir(folder));) unlink(file->d_name);
    closedir(folder);
}

void fuzz_target(char *text, size_t length) {
    char folder[] = "/tmp/arrc-fuzz-XXXXXX";
    int home = open(".", O_RDONLY);
    REQUIRE(home >= 0 && mkdtemp(folder) && chdir(folder) == 0);
    char *divider = strstr(text, "\n=\n");
    if (divider) divider[1] = '\0';
    size_t skipped = strlen(text) + (strlen(text) < length);
    FILE *data = fopen("data", "wb");
    REQUIRE(data && fwrite(text + skipped, 1, length - skipped, data) == length - skipped);
    fclose(data);
    for (char *slash = text; (slash = strchr(slash, '/'));) *slash = '_';
    served_main(1, &text);
    remove_files_here();
    REQUIRE(fchdir(home) == 0 && rmdir(folder) == 0);
    close(home);
}
