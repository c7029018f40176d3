// manual.c: see manual.h. This is the man page.
#include "driver/command/manual.h"

#include <string.h>

// clang-format off
static const char introduction[] =
    ".SH NAME\n"
    "arrc \\- compile a functional array language to CUDA, OpenCL and C\n"
    ".SH SYNOPSIS\n"
    "\\fBarrc\\fR [\\fIOPTION\\fR]... \\fIFILE\\fR\n.br\n"
    "\\fBarrc\\fR \\fITOOL\\fR [\\fIOPTION\\fR]... [\\fIOPERAND\\fR]...\n.br\n"
    "\\fBarrc\\fR \\fB\\-\\-version\\fR | \\fB\\-\\-manual\\fR | \\fB\\-\\-completion\\fR=\\fISHELL\\fR\n"
    ".SH DESCRIPTION\n"
    "arr is an implementation of the Futhark language.\n"
    "\\fBarrc\\fR turns an arr program into an executable, a server, or a C library with a header and a\n"
    "manifest. Executables and libraries load CUDA or OpenCL only when they start.\n"
    "\\fB\\-\\-manual\\fR prints this page, and \\fB\\-\\-completion\\fR a script for bash, zsh or fish.\n";

static const char conclusion[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B ARR_DEVICE\nThe default device; \\fBsim\\fR is the CUDA simulator.\n"
    ".TP\n.B ARR_CACHE_DIR\nWhere compiled kernels are kept; empty for nowhere. By default \\fI~/.cache/arrc\\fR.\n"
    ".TP\n.B ARR_NVRTC\\fR, \\fBARR_SIMULATOR\nThe paths of \\fIlibnvrtc.so\\fR and \\fIlibarrsim.so\\fR.\n"
    ".TP\n.B CC\\fR, \\fBCFLAGS\nThe C compiler that makes executables, and further options for it.\n"
    ".SH EXIT STATUS\n"
    "0 when done; 1 if the program or its input is rejected, or a test fails; 2 on bad usage; 70 on a\n"
    "fault in arrc itself.\n"
    ".SH SEE ALSO\n"
    "The full manual is installed in \\fIshare/doc/arrc\\fR; start with \\fIusage.md\\fR.\n";
// clang-format on

CommandDescription manual_describe(Arena *arena, const Tool *tool, const char *flag) {
    char *words[] = {(char *)arena_format(arena, "--%s=", flag ? flag : ""), "--help"};
    CommandDescription description = {0};
    Command command = {.arena = arena,
                       .name = "arrc",
                       .args = {.next = words + !flag, .end = words + COUNT_OF(words)},
                       .description = &description};
    tool->run(&command);
    return description;
}

// A line that starts with a dot or an apostrophe would be a request.
static void print_roff(const char *text) {
    for (const char *at = text; *at; at++) {
        if ((at == text || at[-1] == '\n') && (*at == '.' || *at == '\'')) fputs("\\&", stdout);
        if (*at == '-' || *at == '\\')
            fputs(*at == '-' ? "\\-" : "\\e", stdout);
        else
            putchar(*at);
    }
}

static void print_flag(const ArrFlag *flag) {
    fputs(".TP\n", stdout);
    if (flag->letter) printf("\\fB\\-%c\\fR, ", flag->letter);
    fputs("\\fB\\-\\-", stdout);
    print_roff(flag->name);
    fputs(flag->value ? "\\fR=\\fI" : "", stdout);
    print_roff(flag->value ? flag->value : "");
    fputs("\\fR\n", stdout);
    print_roff(flag->help);
    putchar('\n');
}

ExitStatus manual_print_page(Command *command, const Tool *tools, size_t count) {
    printf(".TH ARRC 1 \"\" \"arrc %s\" \"User Commands\"\n%s.SH COMMANDS\n", ARRC_VERSION,
           introduction);
    for (size_t i = 0; i < count; i++) {
        CommandDescription tool = manual_describe(command->arena, &tools[i], NULL);
        fputs(".SS ", stdout);
        print_roff(arena_format(command->arena, "arrc%s%s [OPTION]... %s\n%s\n", i ? " " : "",
                                tools[i].word, tool.operands, tool.purpose));
        EACH (k, tool.flags) print_flag(tool.flags.at[k]);
    }
    fputs(conclusion, stdout);
    return command_finish_output();
}
