// coverage.c: whether some patterns match every value of their type, and if not, one that they
// miss. The method is Maranget's, from "Warnings for pattern matching" (2007): split on the first
// column, and recurse on the rows that remain for each way in which its value can start.
#include "compiler/check/sizes.h"

// Lists share their tails. In a row, a NULL pattern matches anything.
typedef struct Cell Cell;
struct Cell {
    union {
        const Pattern *pattern;
        Type *type;
        const char *example;
    };
    const Cell *next;
};
typedef VEC(const Cell *) Rows;

typedef struct {
    bool found;
    const Cell *examples; // One for each column.
} Gap;

// One way for a value to start: a record, a constructor, `false` or `true`.
typedef struct {
    const Type *type;
    size_t index;
    TypeFields parts;
} Head;

static const Cell *cons(Checker *k, Cell cell) {
    return arena_copy(k->c->scratch, &cell, 1, sizeof cell);
}

// NULL if the pattern matches anything.
static const Pattern *test_of(const Pattern *pattern) {
    while (pattern && pattern->kind == PATTERN_ASCRIPTION) pattern = pattern->ascription.pattern;
    return pattern && pattern->kind != PATTERN_NAME && pattern->kind != PATTERN_WILDCARD ? pattern
                                                                                         : NULL;
}

// Zero for the types that no patterns can enumerate.
static size_t head_count(const Type *type) {
    if (type->kind == TYPE_PRIM) return type->prim == PRIM_BOOL ? 2 : 0;
    return type->kind == TYPE_SUM ? type->fields.len : type->kind == TYPE_RECORD;
}

static Head head_at(Checker *k, const Type *type, size_t index) {
    Head head = {.type = type, .index = index};
    if (type->kind == TYPE_RECORD) head.parts = type->fields;
    if (type->kind == TYPE_SUM) head.parts = type_force(k, type->fields.at[index].type)->fields;
    return head;
}

static size_t head_index(const Type *type, const Pattern *test) {
    if (test->kind == PATTERN_LITERAL) return test->literal.integer;
    return test->kind == PATTERN_RECORD ? 0
                                        : (size_t)type_field_index(type, test->constructor.name);
}

static const Pattern *part_of(const Pattern *test, Head head, size_t index) {
    if (!test) return NULL;
    if (test->kind == PATTERN_CONSTRUCTOR) return test->constructor.payload.at[index];
    EACH (i, test->fields) {
        if (test->fields.at[i].id.name == head.parts.at[index].name)
            return test->fields.at[i].pattern;
    }
    return NULL;
}

// Replaces the examples of the head's parts (or, without any, wildcards) by one of the whole.
static const Cell *show_head(Checker *k, Head head, const Cell *examples, bool has_parts) {
    Text text = {.arena = k->c->scratch};
    bool sum = head.type->kind == TYPE_SUM, tuple = type_is_tuple(head.type);
    if (head.type->kind == TYPE_PRIM)
        text_put(&text, head.index ? "true" : "false");
    else if (sum)
        text_format(&text, "#%s", head.type->fields.at[head.index].name);
    else
        text_char(&text, tuple ? '(' : '{');
    EACH (i, head.parts) {
        const char *part = has_parts ? examples->example : "_";
        if (has_parts) examples = examples->next;
        text_put(&text, sum ? " " : i ? ", " : "");
        if (!sum && !tuple) text_format(&text, "%s = ", head.parts.at[i].name);
        bool nested = sum && part[0] == '#';
        text_format(&text, "%s%s%s", nested ? "(" : "", part, nested ? ")" : "");
    }
    if (head.type->kind == TYPE_RECORD) text_char(&text, tuple ? ')' : '}');
    return cons(k, (Cell){.example = text_string(&text), .next = examples});
}

static Gap find_gap(Checker *k, const Cell *types, Rows rows);

static Gap find_gap_under(Checker *k, Head head, const Cell *types, Rows rows) {
    Rows remaining = {0};
    EACH (i, rows) {
        const Pattern *test = test_of(rows.at[i]->pattern);
        if (test && head_index(head.type, test) != head.index) continue;
        const Cell *row = rows.at[i]->next;
        EACH_REVERSE (j, head.parts) {
            row = cons(k, (Cell){.pattern = part_of(test, head, j), .next = row});
        }
        PUSH(k->c->scratch, &remaining, row);
    }
    EACH_REVERSE (j, head.parts)
        types = cons(k, (Cell){.type = head.parts.at[j].type, .next = types});
    Gap gap = find_gap(k, types, remaining);
    if (gap.found) gap.examples = show_head(k, head, gap.examples, true);
    return gap;
}

static bool matches_anything(const Cell *row) {
    while (row && !test_of(row->pattern)) row = row->next;
    return !row;
}

static Gap find_gap(Checker *k, const Cell *types, Rows rows) {
    EACH (i, rows) {
        if (matches_anything(rows.at[i])) return (Gap){0};
    }
    if (!types) return (Gap){.found = true};
    Rows untested = {0};
    EACH (i, rows) {
        if (!test_of(rows.at[i]->pattern)) PUSH(k->c->scratch, &untested, rows.at[i]->next);
    }
    const Type *type = untested.len < rows.len ? type_force(k, types->type) : NULL;
    size_t count = type ? head_count(type) : 0, missing = 0;
    bool *tested = NEW_ARRAY(k->c->scratch, bool, count + 1);
    for (size_t i = 0; count && i < rows.len; i++) {
        const Pattern *test = test_of(rows.at[i]->pattern);
        if (test) tested[head_index(type, test)] = true;
    }
    while (tested[missing]) missing++;
    if (count && missing == count) {
        Gap gap = {0};
        for (size_t i = 0; !gap.found && i < count; i++)
            gap = find_gap_under(k, head_at(k, type, i), types->next, rows);
        return gap;
    }
    Gap gap = find_gap(k, types->next, untested);
    if (!gap.found) return gap;
    gap.examples = count ? show_head(k, head_at(k, type, missing), gap.examples, false)
                         : cons(k, (Cell){.example = "_", .next = gap.examples});
    return gap;
}

void check_match_coverage(Checker *k, const Exp *match) {
    Rows rows = {0};
    EACH (i, match->match.cases) {
        PUSH(k->c->scratch, &rows, cons(k, (Cell){.pattern = match->match.cases.at[i].pattern}));
    }
    Gap gap = find_gap(k, &(Cell){.type = match->match.scrutinee->type}, rows);
    if (gap.found) {
        diag_error(k->c, match->match.scrutinee->span, "this match has no case for `%s`",
                   gap.examples->example);
    }
}

void check_irrefutable(Checker *k, Pattern *pattern) {
    const Cell *row = &(Cell){.pattern = pattern};
    Gap gap = find_gap(k, &(Cell){.type = pattern->type}, (Rows){&row, 1, 1});
    if (gap.found) {
        diag_error(k->c, pattern->span, "this pattern does not match `%s`; use `match`",
                   gap.examples->example);
    }
}
