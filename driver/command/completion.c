// completion.c: see manual.h. These are the completion scripts.
#include <string.h>

#include "backend_gpu/imp/names.h"
#include "driver/command/manual.h"

// Trying a value on any other flag might do more than read it.
static const char flags_with_choices[] = " backend compare diagnostics emit fp plan ";

// Separated by blanks; "" if any value will do.
static const char *choices_of(Arena *arena, const Tool *tool, const ArrFlag *flag) {
    Text list = {.arena = arena};
    if (!word_in(flags_with_choices, flag->name)) return "";
    const char *const *choices = manual_describe(arena, tool, flag->name).choices;
    for (size_t i = 0; choices && choices[i]; i++)
        text_format(&list, "%s%s", i ? " " : "", choices[i]);
    return text_string(&list);
}

// Help text for inside single quotes, where zsh gives brackets a meaning.
static const char *quotable(Arena *arena, const char *help) {
    Text text = {.arena = arena};
    for (const char *at = help; *at; at++) {
        if (*at == '\'')
            text_put(&text, "'\\''");
        else if (*at != '\\')
            text_char(&text, (char)(*at == '[' ? '(' : *at == ']' ? ')' : *at));
    }
    return text_string(&text);
}

static void print_bash_tool(Arena *arena, const Tool *tool) {
    CommandDescription described = manual_describe(arena, tool, NULL);
    printf("    %s)\n        flags='", *tool->word ? tool->word : "*");
    EACH (i, described.flags) printf(" --%s", described.flags.at[i]->name);
    printf("'\n        case $flag in\n");
    EACH (i, described.flags) {
        const char *choices = choices_of(arena, tool, described.flags.at[i]);
        if (*choices) printf("        --%s) words='%s' ;;\n", described.flags.at[i]->name, choices);
    }
    printf("        esac\n        ;;\n");
}

// Bash makes a word of the = in --name=value. With no replies, it completes file names.
static void print_bash(Arena *arena, const Tool *tools, size_t count) {
    printf(
        "_arrc() {\n"
        "    local word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD - 1]} flags words=\n"
        "    [ \"$word\" != = ] || word=\n"
        "    [ \"$flag\" != = ] || flag=${COMP_WORDS[COMP_CWORD - 2]}\n"
        "    case ${COMP_WORDS[1]} in\n");
    for (size_t i = 1; i <= count; i++) print_bash_tool(arena, &tools[i % count]);
    printf("    esac\n    if [[ $word == -* ]]; then\n        words=$flags\n"
           "    elif [ \"$COMP_CWORD\" -eq 1 ]; then\n        words='");
    for (size_t i = 1; i < count; i++) printf(" %s", tools[i].word);
    printf("'\n    fi\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n}\n"
           "complete -o default -F _arrc arrc\n");
}

static void print_zsh_tool(Arena *arena, const Tool *tool) {
    CommandDescription described = manual_describe(arena, tool, NULL);
    printf(*tool->word ? "%s)\n    shift words\n    ((CURRENT--))\n" : "*)%s\n", tool->word);
    printf("    _arguments -s \\\n");
    EACH (i, described.flags) {
        const ArrFlag *flag = described.flags.at[i];
        const char *choices = choices_of(arena, tool, flag), *help = quotable(arena, flag->help);
        const char *value = !flag->value ? ""
                            : *choices   ? arena_format(arena, ":value:(%s)", choices)
                                         : ":value:_files";
        printf("        '*--%s%s[%s]%s' \\\n", flag->name, flag->value ? "=" : "", help, value);
        if (flag->letter)
            printf("        '*-%c%s[%s]%s' \\\n", flag->letter, flag->value ? "+" : "", help,
                   value);
    }
    printf("        '*:file:_files'\n    ;;\n");
}

static void print_zsh(Arena *arena, const Tool *tools, size_t count) {
    printf("#compdef arrc\nif ((CURRENT == 2)); then\n    local -a tools=(\n");
    for (size_t i = 1; i < count; i++)
        printf("        '%s:%s'\n", tools[i].word, quotable(arena, tools[i].summary));
    printf("    )\n    _describe tool tools\n    [[ $words[2] == -* ]] || { _files; return }\nfi\n"
           "case $words[2] in\n");
    for (size_t i = 1; i <= count; i++) print_zsh_tool(arena, &tools[i % count]);
    printf("esac\n");
}

static void print_fish_tool(Arena *arena, const Tool *tool, const char *condition) {
    CommandDescription described = manual_describe(arena, tool, NULL);
    EACH (i, described.flags) {
        const ArrFlag *flag = described.flags.at[i];
        const char *choices = choices_of(arena, tool, flag);
        printf("complete -c arrc -n '%s' -l %s", condition, flag->name);
        if (flag->letter) printf(" -s %c", flag->letter);
        if (flag->value) printf(*choices ? " -x -a '%s'" : " -r%s", choices);
        printf(" -d '%s'\n", quotable(arena, flag->help));
    }
}

static void print_fish(Arena *arena, const Tool *tools, size_t count) {
    Text no_tool = {.arena = arena};
    text_put(&no_tool, "not __fish_seen_subcommand_from");
    for (size_t i = 1; i < count; i++) {
        text_format(&no_tool, " %s", tools[i].word);
        printf("complete -c arrc -n __fish_use_subcommand -a %s -d '%s'\n", tools[i].word,
               quotable(arena, tools[i].summary));
        print_fish_tool(arena, &tools[i],
                        arena_format(arena, "__fish_seen_subcommand_from %s", tools[i].word));
    }
    print_fish_tool(arena, tools, text_string(&no_tool));
}

ExitStatus manual_print_completion(Command *command, const Tool *tools, size_t count,
                                   const char *shell) {
    if (strcmp(shell, "bash") == 0)
        print_bash(command->arena, tools, count);
    else if (strcmp(shell, "zsh") == 0)
        print_zsh(command->arena, tools, count);
    else if (strcmp(shell, "fish") == 0)
        print_fish(command->arena, tools, count);
    else
        return command_misuse(command, "--completion must be bash, zsh or fish, not \"%s\"", shell);
    return command_finish_output();
}
