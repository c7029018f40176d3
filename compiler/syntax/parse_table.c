// Long array literals of plain numbers, which get no node for each element. A few elements stand
// for the rest in the checker: the first, and the largest of each sign and spelling.
#include <string.h>

#include "compiler/syntax/parser.h"

typedef struct {
    Literal literal;
    size_t token;
} Witness;
typedef VEC(Witness) Witnesses;

// 0 unless only numbers come before the closing bracket.
static size_t count_numbers(Parser p) {
    size_t count = 0;
    do {
        if (at(&p, TOKEN_CLOSE_BRACKET)) break;
        accept_symbol(&p, "-");
        if (!accept(&p, TOKEN_NUMBER)) return 0;
        count++;
    } while (accept(&p, TOKEN_COMMA));
    return at(&p, TOKEN_CLOSE_BRACKET) ? count : 0;
}

static bool is_alike(const Literal *a, const Literal *b) {
    return a->kind == b->kind && a->negative == b->negative && a->has_suffix == b->has_suffix &&
           a->suffix == b->suffix && a->too_big == b->too_big;
}

// Large integers may be equal as floats.
static bool is_larger(const Literal *a, const Literal *b) {
    return a->real > b->real || (a->real == b->real && a->integer > b->integer);
}

static void consider(Parser *p, Witnesses *witnesses, Witness candidate) {
    EACH (i, *witnesses) {
        Witness *known = &witnesses->at[i];
        if (!is_alike(&known->literal, &candidate.literal)) continue;
        if (is_larger(&candidate.literal, &known->literal)) *known = candidate;
        return;
    }
    PUSH(p->c->scratch, witnesses, candidate);
}

static void store_number(NumberTable *table, size_t position, const Literal *literal) {
    bool is_real = literal->kind == LITERAL_FLOAT || (literal->too_big && !literal->has_suffix);
    table->forms[position] = (NumberForm){literal->negative, is_real};
    table->numbers.at[position] = literal->integer;
    if (is_real) memcpy(&table->numbers.at[position], &literal->real, sizeof literal->real);
}

static void add_element(Parser *p, Exp *array, size_t token) {
    if (p->failed) return;
    p->next = token;
    PUSH(p->arena, &array->elements, parse_exp(p));
}

bool parse_table(Parser *p, Exp *array) {
    size_t count = count_numbers(*p), first = p->next;
    if (count < LEAST_TABLE_LENGTH) return false;
    NumberTable *table = array->table = NEW(p->arena, NumberTable);
    table->numbers = (PackedScalars){NEW_ARRAY(p->arena, uint64_t, count), count};
    table->forms = NEW_ARRAY(p->arena, NumberForm, count);
    Witnesses witnesses = {0};
    for (size_t i = 0; i < count && !p->failed; i++) {
        size_t token = p->next;
        bool negative = accept_symbol(p, "-");
        Literal literal = parse_literal(p);
        literal.negative = negative;
        store_number(table, i, &literal);
        if (i > 0) consider(p, &witnesses, (Witness){literal, token});
        accept(p, TOKEN_COMMA);
    }
    size_t closer = p->next;
    add_element(p, array, first);
    EACH (i, witnesses) add_element(p, array, witnesses.at[i].token);
    if (!p->failed) p->next = closer + 1;
    return true;
}
