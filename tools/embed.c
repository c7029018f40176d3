// Build step that turns files into one C string: embed OUT.c SYMBOL FILE...
// OUT.c defines `const char SYMBOL[]`, the files joined in order and ended by a zero byte.
#include <stdbool.h>
#include <stdio.h>

static bool append_bytes(FILE *out, const char *path) {
    FILE *in = fopen(path, "rb");
    if (!in) return false;
    for (int byte = getc(in); byte != EOF; byte = getc(in))
        fprintf(out, "'\\x%x',%s", (unsigned)byte, byte == '\n' ? "\n" : "");
    bool read_whole = !ferror(in);
    fclose(in);
    return read_whole;
}

int main(int argc, char **argv) {
    if (argc < 4) {
        fputs("usage: embed OUT.c SYMBOL FILE...\n", stderr);
        return 2;
    }
    FILE *out = fopen(argv[1], "w");
    if (!out) {
        perror(argv[1]);
        return 1;
    }
    fprintf(out, "const char %s[] = {\n", argv[2]);
    for (int i = 3; i < argc; i++) {
        if (append_bytes(out, argv[i])) continue;
        perror(argv[i]);
        fclose(out);
        remove(argv[1]);
        return 1;
    }
    fputs("0};\n", out);
    if (fclose(out) == 0) return 0;
    perror(argv[1]);
    remove(argv[1]);
    return 1;
}
