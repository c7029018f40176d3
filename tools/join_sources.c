// Build step that joins the runtime's files into one translation unit: join_sources OUT FILE...
// The files come in dependency order, so their includes of each other are dropped.
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static bool append_without_own_includes(FILE *out, const char *path) {
    FILE *in = fopen(path, "r");
    if (!in) return false;
    static const char own_include[] = "#include \"";
    char line[1024];
    while (fgets(line, sizeof line, in))
        if (strncmp(line, own_include, strlen(own_include)) != 0) fputs(line, out);
    fputc('\n', out);
    bool read_whole = !ferror(in);
    fclose(in);
    return read_whole;
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fputs("usage: join_sources OUT FILE...\n", stderr);
        return 2;
    }
    FILE *out = fopen(argv[1], "w");
    const char *failed = out ? NULL : argv[1];
    for (int i = 2; i < argc && !failed; i++)
        if (!append_without_own_includes(out, argv[i])) failed = argv[i];
    if (out && fclose(out) != 0) failed = argv[1];
    if (!failed) return 0;
    perror(failed);
    remove(argv[1]);
    return 1;
}
