// csv_cell.c: see csv_cell.h.
#include "runtime/formats/csv_cell.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { LETTERS_IN_A_WORD = 3 };

static size_t count_digits(const char *text) {
    size_t count = 0;
    while (text[count] >= '0' && text[count] <= '9') count++;
    return count;
}

static bool is_one_of(const char *text, const char *const *words) {
    while (*words && strcasecmp(text, *words) != 0) words++;
    return *words;
}

// The length of the first of these that the text starts with, or 0.
static size_t starts_with(const char *text, const char *const *starts) {
    while (*starts && strncmp(text, *starts, strlen(*starts)) != 0) starts++;
    return *starts ? strlen(*starts) : 0;
}

// Copies a whole part, without the separators before each full group of three digits.
static const char *copy_whole_part(const char *from, char mark, char **to) {
    const char *const separators[] = {
        mark == '.' ? "," : ".", " ", "'", "\xa0", "\u00a0", "\u2009", "\u2019", "\u202f", NULL};
    size_t digits = count_digits(from);
    bool may_group = digits >= 1 && digits <= 3 && *from != '0';
    for (;;) {
        memcpy(*to, from, digits);
        *to += digits;
        from += digits;
        size_t gap = may_group && *from && *from != mark ? starts_with(from, separators) : 0;
        if (gap == 0 || (digits = count_digits(from + gap)) != 3) return from;
        from += gap;
    }
}

// Rewrites a number as a literal.
static bool respell(const char *from, char mark, char *to) {
    if (*from == '-' || *from == '+') {
        *to++ = *from++;
    } else if (strncmp(from, "\u2212", strlen("\u2212")) == 0) {
        *to++ = '-';
        from += strlen("\u2212");
    }
    if (*from == mark && count_digits(from + 1) > 0) *to++ = '0';
    from = copy_whole_part(from, mark, &to);
    if (*from == mark) {
        *to++ = '.';
        from++;
    }
    if (strpbrk(from, ".,")) return false;
    memcpy(to, from, strlen(from) + 1);
    return true;
}

static ArrLiteralResult parse_as(const char *literal, ArrPrim prim, ArrScalar *scalar) {
    ArrPrim found;
    ArrLiteralResult result = arr_parse_literal(literal, &prim, false, &found, scalar);
    return result == ARR_LITERAL_MALFORMED || found != prim ? ARR_LITERAL_MALFORMED : result;
}

// From 2^53 on, the digits that were written may not be the ones that a double holds.
static ArrLiteralResult parse_whole_float(const char *literal, ArrPrim prim, ArrScalar *scalar) {
    ArrScalar real;
    if (parse_as(literal, ARR_F64, &real) != ARR_LITERAL_OK || real.f64 != floor(real.f64) ||
        fabs(real.f64) >= 0x1p53)
        return ARR_LITERAL_MALFORMED;
    char digits[ARR_SCALAR_TEXT_BYTES];
    snprintf(digits, sizeof digits, "%lld", (long long)real.f64);
    return parse_as(digits, prim, scalar);
}

static bool is_truth_word(const char *cell) {
    return is_one_of(cell, (const char *const[]){"true", "false", NULL});
}

// NumPy's savetxt writes booleans as floats.
static ArrLiteralResult parse_truth(const char *cell, char mark, ArrScalar *scalar) {
    ArrScalar number = {.u8 = strcasecmp(cell, "true") == 0};
    bool is_read =
        is_truth_word(cell) || arr_cell_parse(cell, mark, ARR_U8, &number) == ARR_LITERAL_OK;
    *scalar = (ArrScalar){.boolean = number.u8 == 1};
    return is_read && number.u8 <= 1 ? ARR_LITERAL_OK : ARR_LITERAL_MALFORMED;
}

ArrLiteralResult arr_cell_parse(const char *cell, char mark, ArrPrim prim, ArrScalar *scalar) {
    if (prim == ARR_BOOL) return parse_truth(cell, mark, scalar);
    char literal[ARR_LONGEST_CELL + 2];
    if (strlen(cell) > ARR_LONGEST_CELL || !respell(cell, mark, literal))
        return ARR_LITERAL_MALFORMED;
    ArrLiteralResult result = parse_as(literal, prim, scalar);
    if (result != ARR_LITERAL_MALFORMED) return result;
    if (!arr_prim_is_float(prim)) return parse_whole_float(literal, prim, scalar);
    const char *name = literal + (*literal == '-' || *literal == '+');
    bool is_infinite = is_one_of(name, (const char *const[]){"inf", "infinity", NULL});
    double infinity = *literal == '-' ? -INFINITY : INFINITY;
    *scalar = arr_scalar_from_double(prim, is_infinite ? infinity : NAN);
    return is_infinite || strcasecmp(name, "nan") == 0 ? ARR_LITERAL_OK : ARR_LITERAL_MALFORMED;
}

bool arr_cell_is_value(const char *cell, char mark) {
    ArrScalar scalar;
    return arr_cell_parse(cell, mark, ARR_F64, &scalar) != ARR_LITERAL_MALFORMED ||
           is_truth_word(cell);
}

// In UTF-8, the bytes 0xc2 and 0xe2 start signs and punctuation rather than letters.
static bool starts_letter(unsigned char c) {
    return ((c | 32) >= 'a' && (c | 32) <= 'z') || (c > 0xc2 && c != 0xe2);
}

// Spreadsheets spell their errors in the user's language: #N/A, #NV, #WERT!, #¡VALOR!, Err:502.
static bool marks_missing_value(const char *cell) {
    static const char *const marks[] = {"na",  "n/a", "n.a.", "<na>", "nat",     "null",
                                        "nil", "\\N", "none", "n.d.", "missing", NULL};
    bool is_error = *cell == '#' && cell[1] != ' ' &&
                    !strpbrk(cell, "abcdefghijklmnopqrstuvwxyz") &&
                    (strpbrk(cell, "!?/") || strcmp(cell, "#NV") == 0 || strcmp(cell, "#NB") == 0);
    return is_error || is_one_of(cell, marks) || strncmp(cell, "Err:", strlen("Err:")) == 0;
}

bool arr_cell_is_words(const char *cell) {
    if (marks_missing_value(cell)) return false;
    size_t letters = 0, before_digit = strcspn(cell, "0123456789");
    for (size_t i = 0; cell[i]; i++) {
        letters += starts_letter((unsigned char)cell[i]);
        if (letters >= (i < before_digit ? 1 : LETTERS_IN_A_WORD)) return true;
    }
    return false;
}

static int as_in_name(int c) {
    return c >= 'A' && c <= 'Z' ? c | 32 : c == ' ' || c == '-' || c == '.' ? '_' : c;
}

const char *arr_cell_after_name(const char *cell, const char *name) {
    for (cell += strspn(cell, "# "); *name; cell++, name++)
        if (as_in_name(*cell) != as_in_name(*name)) return NULL;
    return cell + strspn(cell, " ");
}
