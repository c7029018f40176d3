// reader.c: see reader.h.
#include "runtime/formats/reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cause.h"
#include "runtime/file.h"
#include "runtime/formats/literal.h"
#include "runtime/formats/npy.h"

enum { BINARY_VERSION = 2, LONGEST_WORD = 4096, BINARY_CHUNK = 1 << 24 };
enum { LATEST_NPY_VERSION = 3, LONGEST_NPY_HEADER = 1 << 20 };

// A value being read. In text, the first scalar settles the type, and the first rows the shape.
typedef struct {
    ArrLeafType type;
    bool knows_prim, knows_rank, is_npy;
    int64_t shape[ARR_MAX_RANK]; // 0 until known.
    ArrBuffer data;
    char word[LONGEST_WORD + 1];
} Draft;

static int peek_at(ArrReader *r, int distance) {
    while (r->ahead_count <= distance) r->ahead[r->ahead_count++] = getc_unlocked(r->in);
    return r->ahead[distance];
}

static inline int peek(ArrReader *r) { return r->ahead_count ? r->ahead[0] : peek_at(r, 0); }

// Unlike those of ctype.h, these ignore the locale.
static inline bool is_space(int c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
static inline bool is_letter_or_digit(int c) {
    return (c >= '0' && c <= '9') || (c != EOF && (c | 32) >= 'a' && (c | 32) <= 'z');
}

static bool at_text(ArrReader *r, const char *text) {
    for (int i = 0; text[i]; i++)
        if (peek_at(r, i) != (unsigned char)text[i]) return false;
    return true;
}

static inline int take(ArrReader *r) {
    int c = peek(r);
    if (c == EOF) return c;
    r->ahead_count--;
    for (int i = 0; i < r->ahead_count; i++) r->ahead[i] = r->ahead[i + 1];
    r->offset++;
    r->column += (c & 0xc0) != 0x80; // Characters, not bytes.
    if (c == '\n' || (c == '\r' && peek(r) != '\n')) {
        r->line++;
        r->column = 0;
    }
    return c;
}

// `back` is how far behind the reader the fault begins.
static bool reject(ArrReader *r, size_t back, const char *format, ...) ARR_PRINTF_LIKE(3);
static bool reject(ArrReader *r, size_t back, const char *format, ...) {
    arr_buffer_clear(&r->error);
    if (ferror(r->in)) {
        arr_buffer_format(&r->error, "cannot read: %s", ARR_CAUSE(errno));
        return false;
    }
    if (r->saw_binary)
        arr_buffer_format(&r->error, "byte %" PRId64 ": ", r->offset - (int64_t)back);
    else
        arr_buffer_format(&r->error, "line %" PRId64 ", column %" PRId64 ": ", r->line + 1,
                          r->column + 1 - (int64_t)back);
    va_list args;
    va_start(args, format);
    arr_buffer_vformat(&r->error, format, args);
    va_end(args);
    return false;
}

static bool reject_next(ArrReader *r, const char *expected) {
    int c = peek(r);
    if (c == EOF) return reject(r, 0, "expected %s, found the end of the input", expected);
    if (r->offset == 0 && (c >= 0xfe || c == 0x1f))
        return reject(r, 0, "expected %s, found %s", expected,
                      c == 0x1f ? "compressed data; unpack it first"
                                : "UTF-16 text; save it as UTF-8");
    static const struct {
        const char *text, *name;
    } pasted[] = {{"\u00a0", "a no-break space"},
                  {"\u2212", "a Unicode minus sign"},
                  {"\u2013", "a dash"},
                  {"\u201c", "a curly quote"},
                  {"\u200b", "a zero-width space"}};
    for (size_t i = 0; i < ARR_COUNT_OF(pasted); i++)
        if (at_text(r, pasted[i].text))
            return reject(r, 0, "expected %s, found %s", expected, pasted[i].name);
    if (c <= ' ' || c > '~')
        return reject(r, 0, "expected %s, found the byte 0x%02x", expected, (unsigned)c);
    return reject(r, 0, "expected %s, found '%c'", expected, c);
}

static void skip_blanks(ArrReader *r) {
    for (;;) {
        int c = peek(r);
        if (is_space(c)) {
            r->leading_tabs = c == '\t' && r->leading_tabs == r->column ? r->leading_tabs + 1
                              : c == '\n' || c == '\r'                  ? 0
                                                                        : r->leading_tabs;
            take(r);
        } else if (c == '-' && peek_at(r, 1) == '-') {
            while (peek(r) != '\n' && peek(r) != '\r' && peek(r) != EOF) take(r);
        } else if (c == 0xef && at_text(r, "\ufeff")) { // Files that are joined keep theirs.
            for (size_t i = 0; i < strlen("\ufeff"); i++) take(r);
            r->column--;
        } else {
            return;
        }
    }
}

static bool take_if(ArrReader *r, int wanted) {
    skip_blanks(r);
    return peek(r) == wanted && take(r) != EOF;
}

static void keep_next(ArrReader *r, ArrBuffer *in) {
    char c = (char)take(r);
    arr_buffer_append(in, &c, 1);
}

// Most of a large file goes through this loop, so it does the work of `take` once, at the end.
static const char *take_word(ArrReader *r, char word[LONGEST_WORD + 1]) {
    int length = 0;
    for (int c = peek(r); length < LONGEST_WORD; c = r->ahead[0]) {
        if (!is_letter_or_digit(c) && c != '.' && c != '_' && c != '+' &&
            (c != '-' || peek_at(r, 1) == '-'))
            break;
        word[length++] = (char)c;
        if (r->ahead_count == 1)
            r->ahead[0] = getc_unlocked(r->in);
        else
            memmove(r->ahead, r->ahead + 1, (size_t)--r->ahead_count * sizeof *r->ahead);
    }
    r->offset += length;
    r->column += length;
    word[length] = '\0';
    return word;
}

static bool add_scalar(ArrReader *r, Draft *draft, int depth, const char *word) {
    const char *wanted = draft->knows_prim ? arr_prim_name(draft->type.prim) : NULL;
    if (draft->knows_rank && depth < draft->type.rank)
        return reject(r, strlen(word), "expected '[', found %.40s", word);
    ArrPrim prim;
    ArrScalar scalar;
    ArrLiteralResult result = arr_parse_literal(word, wanted ? &draft->type.prim : NULL,
                                                r->wrap_literals, &prim, &scalar);
    if (result == ARR_LITERAL_MALFORMED || (wanted && prim != draft->type.prim))
        return reject(r, strlen(word), "expected a value%s%s, found %.40s",
                      wanted ? " of type " : "", wanted ? wanted : "", word);
    if (result == ARR_LITERAL_OUT_OF_RANGE)
        return reject(r, strlen(word), "%.40s does not fit in %s", word, arr_prim_name(prim));
    draft->type = (ArrLeafType){prim, depth};
    draft->knows_prim = draft->knows_rank = true;
    arr_buffer_append(&draft->data, &scalar, arr_prim_bytes(prim));
    return !draft->data.exhausted || reject(r, 0, "out of memory");
}

static bool read_element(ArrReader *r, Draft *draft, int depth);

// The opening bracket is next.
static bool read_row(ArrReader *r, Draft *draft, int depth) {
    if (depth == ARR_MAX_RANK) return reject(r, 0, "an array has at most %d dimensions", depth);
    take(r);
    if (take_if(r, ']'))
        return reject(r, 1, "an empty array needs its type and shape, as in empty([0]%s)",
                      draft->knows_prim ? arr_prim_name(draft->type.prim) : "i32");
    int64_t length = 0;
    for (bool more = true; more; length++) {
        if (!read_element(r, draft, depth + 1)) return false;
        bool has_comma = take_if(r, ',');
        more = !take_if(r, ']');
        if (more && !has_comma) return reject_next(r, "',' or ']'");
    }
    if (draft->shape[depth] != 0 && draft->shape[depth] != length)
        return reject(
            r, 1, "this row has length %" PRId64 ", but the rows before it have length %" PRId64,
            length, draft->shape[depth]);
    draft->shape[depth] = length;
    return true;
}

static bool read_element(ArrReader *r, Draft *draft, int depth) {
    skip_blanks(r);
    bool wants_scalar = draft->knows_rank && depth == draft->type.rank;
    if (peek(r) == '[' && !wants_scalar) return read_row(r, draft, depth);
    const char *word = take_word(r, draft->word);
    if (*word) return add_scalar(r, draft, depth, word);
    return reject_next(r, wants_scalar ? "a scalar" : draft->knows_rank ? "'['" : "a value");
}

// The word `empty` has been read.
static bool read_empty(ArrReader *r, Draft *draft) {
    if (!take_if(r, '(')) return reject_next(r, "'('");
    arr_buffer_clear(&r->token);
    for (skip_blanks(r); is_letter_or_digit(peek(r)) || peek(r) == '[' || peek(r) == ']';
         skip_blanks(r))
        keep_next(r, &r->token);
    const char *text = arr_buffer_string(&r->token);
    int64_t count;
    if (!arr_parse_type(text, &draft->type, draft->shape) ||
        !arr_shape_count(draft->type, draft->shape, &count) || count != 0)
        return reject(r, 0, "expected a type with a size of 0, such as [0]i32, found \"%.40s\"",
                      text);
    return take_if(r, ')') || reject_next(r, "')'");
}

static bool read_string(ArrReader *r, Draft *draft) {
    static const char escapes[] = "nrt\\\"'", meanings[] = "\n\r\t\\\"'";
    take(r);
    while (peek(r) != '"') {
        if (peek(r) == EOF) return reject_next(r, "'\"'");
        char c = (char)take(r);
        if (c == '\\') {
            const char *escape = peek(r) > 0 ? strchr(escapes, peek(r)) : NULL;
            if (!escape) return reject_next(r, "one of n r t \\ \" ' after a backslash");
            take(r);
            c = meanings[escape - escapes];
        }
        arr_buffer_append(&draft->data, &c, 1);
    }
    take(r);
    draft->type = (ArrLeafType){ARR_U8, 1};
    draft->shape[0] = (int64_t)draft->data.len;
    return true;
}

static bool take_bytes(ArrReader *r, void *to, size_t length) {
    size_t got = fread(to, 1, length, r->in);
    r->offset += (int64_t)got;
    return got == length || reject(r, 0, "the input ends inside a binary value");
}

// The data grows as it arrives, so a damaged shape cannot claim memory that the file does not fill.
static bool append_bytes(ArrReader *r, ArrBuffer *to, size_t bytes) {
    while (to->len < bytes) {
        size_t chunk = bytes - to->len < BINARY_CHUNK ? bytes - to->len : BINARY_CHUNK;
        void *room = arr_buffer_extend(to, chunk);
        if (!room) return reject(r, 0, "out of memory");
        if (!take_bytes(r, room, chunk)) return false;
    }
    return true;
}

// The shape was in the last `header_bytes`.
static bool read_binary_elements(ArrReader *r, Draft *draft, size_t header_bytes) {
    int64_t count;
    if (!arr_shape_count(draft->type, draft->shape, &count))
        return reject(r, header_bytes, "a binary value has an impossible shape");
    size_t bytes = (size_t)count * arr_prim_bytes(draft->type.prim);
    if (!append_bytes(r, &draft->data, bytes)) return false;
    for (size_t i = 0; draft->type.prim == ARR_BOOL && i < bytes; i++)
        if ((unsigned char)draft->data.at[i] > 1)
            return reject(r, bytes - i, "a bool must be 0 or 1");
    return true;
}

// The letter b and the version are next.
static bool read_binary(ArrReader *r, Draft *draft) {
    r->saw_binary = true;
    take(r);
    int version = take(r);
    if (version != BINARY_VERSION)
        return reject(r, 1, "the binary format has version %d, but only version %d is known",
                      version, BINARY_VERSION);
    unsigned char rank;
    char name[5] = {0};
    if (!take_bytes(r, &rank, 1) || !take_bytes(r, name, 4)) return false;
    draft->type.rank = rank;
    if (!arr_prim_from_name(name + strspn(name, " "), &draft->type.prim))
        return reject(r, 4, "a binary value has no known element type");
    if (!take_bytes(r, draft->shape, rank * sizeof *draft->shape)) return false;
    return read_binary_elements(r, draft, rank * sizeof *draft->shape);
}

// The magic string is next.
static bool read_npy(ArrReader *r, Draft *draft) {
    r->saw_binary = draft->is_npy = true;
    for (size_t i = 0; i < strlen(ARR_NPY_MAGIC); i++) take(r);
    unsigned char version[2];
    uint32_t length = 0;
    if (!take_bytes(r, version, sizeof version)) return false;
    if (version[0] < 1 || version[0] > LATEST_NPY_VERSION)
        return reject(r, 2, "the .npy format has version %d, but only versions 1 to %d are known",
                      version[0], LATEST_NPY_VERSION);
    if (!take_bytes(r, &length, version[0] == 1 ? 2 : 4)) return false;
    if (length > LONGEST_NPY_HEADER) return reject(r, 4, "the .npy header is damaged");
    arr_buffer_clear(&r->token);
    if (!append_bytes(r, &r->token, length)) return false;
    ArrNpyHeader header;
    ArrBuffer reason = {0};
    bool is_known = arr_npy_parse_header(arr_buffer_string(&r->token), &header, &reason) ||
                    reject(r, length, "%s", arr_buffer_string(&reason));
    arr_buffer_free(&reason);
    if (!is_known) return false;
    draft->type = header.type;
    memcpy(draft->shape, header.shape, sizeof draft->shape);
    return read_binary_elements(r, draft, length) &&
           (arr_npy_arrange(&header, &draft->data) || reject(r, 0, "out of memory"));
}

static bool at_binary(ArrReader *r) {
    return peek(r) == 'b' && peek_at(r, 1) != EOF && peek_at(r, 1) < '\t';
}

// Or the digits after a decimal comma would pass for a table that holds the next argument.
static bool check_scalar_end(ArrReader *r, const Draft *draft) {
    if (draft->type.rank > 0 || (peek(r) != ',' && peek(r) != ';' && peek(r) != '|')) return true;
    return reject(r, 0, "found '%c' after a value; blanks separate values, and '.' starts decimals",
                  peek(r));
}

static bool read_draft(ArrReader *r, Draft *draft) {
    skip_blanks(r);
    if (at_binary(r)) return read_binary(r, draft);
    if (at_text(r, ARR_NPY_MAGIC)) return read_npy(r, draft);
    if (r->offset == 0 && at_text(r, "PK\3\4"))
        return reject(r, 0, "this is an archive, such as .npz or .xlsx; save it as .npy or CSV");
    if (peek(r) == '"') return read_string(r, draft);
    if (peek(r) != 'e') return read_element(r, draft, 0) && check_scalar_end(r, draft);
    const char *word = take_word(r, draft->word);
    return strcmp(word, "empty") == 0 ? read_empty(r, draft) : add_scalar(r, draft, 0, word);
}

static bool check_type(ArrReader *r, const Draft *draft, const ArrLeafType *expected) {
    if (!expected || (draft->type.prim == expected->prim && draft->type.rank == expected->rank))
        return true;
    reject(r, 0, "expected a value of type ");
    arr_put_type(&r->error, *expected, NULL);
    arr_buffer_put(&r->error, ", but the one that ends here has type ");
    arr_put_type(&r->error, draft->type, draft->shape);
    if (draft->is_npy && draft->type.prim != expected->prim)
        arr_buffer_format(&r->error, "; in NumPy, convert it with astype(\"%s\")",
                          arr_npy_type_name(expected->prim));
    return false;
}

static bool finish_draft(ArrReader *r, Draft *draft, ArrValue *value) {
    int64_t *shape = calloc((size_t)draft->type.rank + 1, sizeof *shape);
    if (!shape || !arr_buffer_extend(&draft->data, 0)) {
        free(shape);
        return reject(r, 0, "out of memory");
    }
    memcpy(shape, draft->shape, (size_t)draft->type.rank * sizeof *shape);
    int64_t count = (int64_t)(draft->data.len / arr_prim_bytes(draft->type.prim));
    *value = (ArrValue){draft->type, shape, count, draft->data.at};
    draft->data = (ArrBuffer){0};
    return true;
}

bool arr_read_value(ArrReader *r, const ArrLeafType *expected, ArrValue *value) {
    *value = (ArrValue){0};
    Draft draft = {.knows_prim = expected != NULL, .knows_rank = expected != NULL};
    if (expected) draft.type = *expected;
    bool done =
        read_draft(r, &draft) && check_type(r, &draft, expected) && finish_draft(r, &draft, value);
    arr_buffer_free(&draft.data);
    return done;
}

bool arr_reader_at_array(ArrReader *r, const ArrLeafType *type) {
    skip_blanks(r);
    int first = peek(r);
    if (first == '"') return type->prim == ARR_U8 && type->rank == 1;
    // What is neither has its own message, which reading it as a value gives.
    return first == '[' || first < ' ' || first >= 0xfe || at_binary(r) ||
           at_text(r, ARR_NPY_MAGIC) || at_text(r, "PK\3\4") ||
           (at_text(r, "empty") && (peek_at(r, 5) == '(' || peek_at(r, 5) == ' '));
}

static const char *after_tabs(const ArrBuffer *text) {
    return arr_buffer_string(text) + strspn(arr_buffer_string(text), "\t");
}

static bool looks_like_table(const ArrBuffer *text) {
    const char *start = after_tabs(text), *gap = start + strcspn(start, ",;|\t\r\n");
    for (const char *bracket = start; (bracket = strchr(bracket, '[')); bracket++)
        if (strchr("0123456789-[ ", bracket[1]) && bracket > start && is_space(bracket[-1]))
            return false;
    return strlen(arr_buffer_string(text)) == text->len && gap[strspn(gap, " \t\r\n")];
}

bool arr_reader_take_table(ArrReader *r, bool is_known, ArrBuffer *text) {
    for (int64_t i = 0; r->leading_tabs == r->column && i < r->column; i++)
        arr_buffer_put(text, "\t");
    for (int i = 0; i < r->ahead_count && r->ahead[i] != EOF; i++)
        arr_buffer_append(text, &(char){(char)r->ahead[i]}, 1);
    r->ahead_count = 0;
    if (!arr_stream_append_to(text, r->in)) return reject(r, 0, "out of memory");
    if (is_known || looks_like_table(text)) return true;
    const char *start = after_tabs(text);
    size_t length = strcspn(start, " \t\r\n");
    return reject(r, 0, "expected '[', found %.*s", length < 40 ? (int)length : 40, start);
}

bool arr_reader_at_end(ArrReader *r) {
    skip_blanks(r);
    return peek(r) == EOF;
}

bool arr_reader_finish(ArrReader *r) {
    return (arr_reader_at_end(r) && !ferror(r->in)) || reject_next(r, "no more values");
}

void arr_reader_free(ArrReader *r) {
    arr_buffer_free(&r->error);
    arr_buffer_free(&r->token);
}
