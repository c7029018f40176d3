// main.c: the arrc command. The first word may name a tool; otherwise arrc compiles.
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "driver/command/manual.h"
#include "runtime/large_stack.h"

static const Tool tools[] = {
    {"", command_compile, "compile a program"},
    {"run", command_run, "compile a program and run it on the best device"},
    {"check", command_check, "check programs without compiling them"},
    {"test", command_test, "run the test blocks of programs"},
    {"bench", command_bench, "time programs on their datasets"},
    {"autotune", command_autotune, "find the fastest sizes for this device"},
    {"explain", command_explain, "say what a program was compiled to, and where its time goes"},
    {"verify", command_verify, "check a program's kernels on the simulator, for many sizes"},
    {"dataset", command_dataset, "make random values, or convert between text and binary"},
    {"devices", command_devices, "list the devices that programs can run on"},
};

static ExitStatus print_overview(Command *command) {
    ExitStatus status = command_compile(command);
    printf("\nOther tools, each with its own --help:\n");
    for (size_t i = 1; i < COUNT_OF(tools); i++)
        printf("  arrc %-10s%s\n", tools[i].word, tools[i].summary);
    printf("\nOn their own: --version, --manual (the man page), --completion=bash|zsh|fish\n");
    return status == EXIT_DONE ? command_finish_output() : status;
}

static ExitStatus dispatch(Command *command) {
    if (command->args.next >= command->args.end)
        return command_misuse(command, "no file or tool was given");
    const char *word = *command->args.next;
    for (size_t i = 1; i < COUNT_OF(tools); i++) {
        if (strcmp(word, tools[i].word) != 0) continue;
        command->name = arena_format(command->arena, "arrc %s", word);
        command->args.next++;
        return tools[i].run(command);
    }
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) return print_overview(command);
    if (strcmp(word, "--version") == 0) {
        printf("arrc %s\n", ARRC_VERSION);
        return command_finish_output();
    }
    if (strcmp(word, "--manual") == 0) return manual_print_page(command, tools, COUNT_OF(tools));
    if (strncmp(word, "--completion=", strlen("--completion=")) == 0)
        return manual_print_completion(command, tools, COUNT_OF(tools), strchr(word, '=') + 1);
    if (word[0] != '-' && !strpbrk(word, "./") && access(word, F_OK) != 0)
        return command_misuse(command, "there is no tool or file \"%s\"", word);
    return command_compile(command);
}

static int dispatch_or_unwind(void *data) {
    Command *command = data;
    jmp_buf escape;
    command->arena->escape = &escape;
    if (setjmp(escape) != UNWIND_NONE) return command_error("out of memory");
    return dispatch(command);
}

int main(int argc, char **argv) {
    signal(SIGXFSZ, SIG_IGN); // A file that grows past its limit is then like a full disk.
    Arena arena = {0};
    Command command = {&arena, "arrc", .args = {.next = argv + 1, .end = argv + argc}};
    int status = arr_with_large_stack(dispatch_or_unwind, &command,
                                      "arrc: the program is nested too deeply\n");
    arena_release(&arena);
    return status;
}
