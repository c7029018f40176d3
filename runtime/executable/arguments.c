// arguments.c: see arguments.h.
#include "runtime/executable/arguments.h"

#include <string.h>

enum { HELP_COLUMN = 30 };

// By its letter if that is not 0, else by its name.
static const ArrFlag *find_flag(const ArrFlag *const *tables, char letter, const char *name,
                                size_t length) {
    for (; *tables; tables++)
        for (const ArrFlag *flag = *tables; flag->id; flag++)
            if (letter ? flag->letter == letter
                       : strlen(flag->name) == length && memcmp(flag->name, name, length) == 0)
                return flag;
    return NULL;
}

static int accept_flag(ArrArguments *args, const ArrFlag *flag, const char *attached) {
    args->flag = flag;
    args->value = attached;
    if (flag->value && !attached && args->next < args->end) args->value = *args->next++;
    if (!flag->value == !args->value) return flag->id;
    snprintf(args->error, sizeof args->error, "--%s %s", flag->name,
             flag->value ? "needs a value" : "takes no value");
    return ARR_ARGUMENT_BAD;
}

static int next_letter(ArrArguments *args, const ArrFlag *const *tables) {
    char letter = *args->letters++;
    const ArrFlag *flag = find_flag(tables, letter, "", 0);
    if (!flag) {
        snprintf(args->error, sizeof args->error, "unknown option -%c", letter);
        return ARR_ARGUMENT_BAD;
    }
    const char *attached = flag->value && *args->letters ? args->letters : NULL;
    if (flag->value) args->letters = NULL;
    return accept_flag(args, flag, attached);
}

static int next_name(ArrArguments *args, const ArrFlag *const *tables, const char *name) {
    size_t length = strcspn(name, "=");
    const ArrFlag *flag = find_flag(tables, 0, name, length);
    if (flag) return accept_flag(args, flag, name[length] ? name + length + 1 : NULL);
    snprintf(args->error, sizeof args->error, "unknown option --%.*s", (int)length, name);
    return ARR_ARGUMENT_BAD;
}

int arr_next_argument(ArrArguments *args, const ArrFlag *const *tables) {
    if (args->letters && *args->letters) return next_letter(args, tables);
    if (!args->only_operands && args->next < args->end && strcmp(*args->next, "--") == 0) {
        args->only_operands = true;
        args->next++;
    }
    if (args->next >= args->end) return ARR_ARGUMENTS_END;
    const char *word = args->value = *args->next++;
    if (args->only_operands || word[0] != '-' || !word[1]) return ARR_ARGUMENT_OPERAND;
    if (word[1] == '-') return next_name(args, tables, word + 2);
    args->letters = word + 1;
    return next_letter(args, tables);
}

void arr_print_flags(FILE *out, const ArrFlag *const *tables) {
    for (; *tables; tables++) {
        for (const ArrFlag *flag = *tables; flag->id; flag++) {
            if (!flag->help) continue;
            int width =
                flag->letter ? fprintf(out, "  -%c, ", flag->letter) : fprintf(out, "%6s", "");
            width += fprintf(out, "--%s%s%s", flag->name, flag->value ? "=" : "",
                             flag->value ? flag->value : "");
            fprintf(out, "%*s%s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", flag->help);
        }
    }
}
