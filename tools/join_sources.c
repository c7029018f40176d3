// Build step that joins the runtime's files into one translation unit:
//   join_sources OUT [--lines] FILE... -- FILE...
// The files come in dependency order, so their includes of each other are dropped. The functions of
// those after the dashes become inline: gcc keeps any other unoptimised function, even if unused.
// With --lines, the compiler is told where each line came from, so that its coverage counts there.
#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static bool starts_with(const char *line, const char *start) {
    return strncmp(line, start, strlen(start)) == 0;
}

// As clang-format lays them out, only declarations start in the first column.
static bool starts_function(const char *line) {
    return isalpha((unsigned char)line[0]) && line[strcspn(line, "(=[{")] == '(' &&
           !starts_with(line, "typedef ") && !starts_with(line, "static inline ");
}

static bool append_file(FILE *out, const char *path, bool makes_inline, bool marks_lines) {
    FILE *in = fopen(path, "r");
    if (!in) return false;
    char line[1024];
    for (int number = 1; fgets(line, sizeof line, in); number++) {
        // Not before the first, a comment, at which the emitter may put the program.
        if (marks_lines && number == 2) fprintf(out, "#line 2 \"%s\"\n", path);
        if (makes_inline && starts_function(line))
            fprintf(out, "static inline %s", line + (starts_with(line, "static ") ? 7 : 0));
        else if (!starts_with(line, "#include \""))
            fputs(line, out);
        else if (marks_lines)
            fputc('\n', out);
    }
    fputs(marks_lines ? "#line 1 \"/dev/null\"\n" : "\n", out);
    bool read_whole = !ferror(in);
    fclose(in);
    return read_whole;
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fputs("usage: join_sources OUT [--lines] FILE... -- FILE...\n", stderr);
        return 2;
    }
    FILE *out = fopen(argv[1], "w");
    const char *failed = out ? NULL : argv[1];
    bool makes_inline = false, marks_lines = false;
    for (int i = 2; i < argc && !failed; i++) {
        if (strcmp(argv[i], "--") == 0)
            makes_inline = true;
        else if (strcmp(argv[i], "--lines") == 0)
            marks_lines = true;
        else if (!append_file(out, argv[i], makes_inline, marks_lines))
            failed = argv[i];
    }
    if (out && fclose(out) != 0) failed = argv[1];
    if (!failed) return 0;
    perror(failed);
    remove(argv[1]);
    return 1;
}
