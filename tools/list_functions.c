// Build step that lists a header's ARR_API functions as a macro: list_functions OUT.h HEADER
// OUT.h defines RUNTIME_FUNCTIONS(X), which applies X to each name.
#include <ctype.h>
#include <stdio.h>
#include <string.h>

static void list_names(FILE *out, FILE *in) {
    char line[256];
    while (fgets(line, sizeof line, in)) {
        const char *end = strchr(line, '('), *name = end;
        if (strncmp(line, "ARR_API ", strlen("ARR_API ")) != 0 || !end) continue;
        while (isalnum((unsigned char)name[-1]) || name[-1] == '_') name--;
        fprintf(out, " \\\n    X(%.*s)", (int)(end - name), name);
    }
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: list_functions OUT.h HEADER\n", stderr);
        return 2;
    }
    FILE *in = fopen(argv[2], "r");
    FILE *out = in ? fopen(argv[1], "w") : NULL;
    if (!out) {
        perror(argv[in ? 1 : 2]);
        if (in) fclose(in);
        return 1;
    }
    fputs("#define RUNTIME_FUNCTIONS(X)", out);
    list_names(out, in);
    fputs("\n", out);
    int failed = ferror(in) | fclose(out);
    fclose(in);
    if (!failed) return 0;
    perror(argv[1]);
    remove(argv[1]);
    return 1;
}
