// random_program.c: a grammar, as templates. Each expansion has four sizes: 0 and 1 are those of
// the array that it must make, and the others are picked from the sizes in scope.
//
//   $s $b $o       a scalar, a bool, an operator with its neutral element
//   $vN $fN        a vector of size N, and one that aliases nothing
//   $mNM $gNM      likewise, matrices
//   $nN            size N
//   $e             an element of an array in scope, at indices in scope
//   @s @vN @mNM    a new variable; @iN is an index below size N, and @kN makes size N a new one
//   ;              brings the new variables into scope
//   #K  ~K         the K-th new variable; takes it out of scope
#include "tests/core/random_program.h"

#include <string.h>

enum { MOST_VARIABLES = 256, MOST_BOUND = 10, DEPTH = 3, BINDINGS = 4 };

typedef struct {
    char kind; // As in the templates; 0 when it is out of scope.
    const char *name, *sizes[2];
} Variable;

typedef struct {
    Text *out;
    uint64_t *state;
    Variable variables[MOST_VARIABLES];
    size_t count, named;
} Writer;

// clang-format off
static const char *const scalars[] = {
    "($s + $s)", "($s - $s)", "($s * $s)", "($s - $e)", "($e + 1)", "(i64.min $s $s)",
    "(i64.max $s $s)", "($s / 4)", "($s % 8)", "($s // 2)", "($s %% 3)", "($s / ($s & 7 | 1))",
    "($s % i64.max 1 $s)", "($s >> 1)", "($s i64.>>> 61)", "($s << 2)", "($s ^ $s)", "(i64.abs $s)", "(-$s)",
    "(i64.i32 (i32.i64 $s + 1))", "(i64.u8 (u8.i64 $s - 1))", "(i64.u16 (u16.i8 (i8.i64 $s) / 3))",
    "(i64.u64 (u64.i64 $s % 5))", "(i64.bool $b)", "(if $b then $s else $s)",
    "(if $n2 > 0 then $v2[$s % $n2] else $s)", "(if $n2 == 0 then $s else $v2[$n2 - 1])",
    "(let @s = $s; in if 0 <= #0 && #0 < $n2 then $v2[#0] else $s)",
    "(let @s = $s; in if #0 < 1 || #0 > $n2 then $s else $v2[#0 - 1])",
    "(let @s = $s; in if #0 + 1 > #0 then #0 / 3 else #0 % 3)",
    "(if $n2 > 0 then $v2[i64.max 0 (i64.min $s ($n2 - 1))] else 0)",
    "(if $n2 * $n3 > 0 then $m23[$s % $n2, $s % $n3] else 1)",
    "(reduce $o $v2)", "(reduce $o $v2)", "(reduce $o (flatten $m23))", "(reduce $o ($v2 ++ $v3))", "(length (filter (> $s) $v2))", "(reduce $o (map (+ $s) (filter (> $s) $v2)))",
    "(reduce (\\(p, q) (r, t) -> (p * r, q * r + t)) (1, 0) (zip $v2 $v2)).1",
    "(let (p, q) = reduce (\\(p, q) (r, t) -> (p + r, i64.max q t)) (0, i64.lowest) (zip $v2 $v2) in p - q)",
    "(let @v2 = $v2; in loop @s = $s for @i2 < $n2; do #0[#2] + $s)",
    "(loop (@s, @s) = ($s, $s) for @s < 3; do (#1, $s)).0",
    "(loop (@s, @s) = ($s, 0) while #1 < $n2; do ($s + $v2[#1], #1 + 1)).0",
    "(loop @v2: [2]i64 = [$s, $s] for @s < $n3 do [#0[1], #0[0] + #1])[$s & 1]",
    "(if $b then [$s, $s, $s] else take 3 ($v2 ++ [1, 2, 3]))[$s % 3]", "(#[unroll] loop @s = $s for @s < 2; do $s)", "(assert ($s != 3) $s)",
    "(let @v2 = $v2; in i64.sum (map (\\p -> p / $n2 + i64.sum (map (+ #0[0]) $v3)) #0))",
    "(let @v2 = $v2; in loop @s = $s for @s < $n2; do #0[0] + $s % $n2)",
};

static const char *const bools[] = {
    "($s < $s)", "($s <= $s)", "($s == $s)", "($s != 0)", "($s >= 0)", "($b && $b)", "($b || $b)",
    "(!$b)", "(any (< $s) $v2)",
};

static const char *const operators[] = {
    "(+) 0", "(*) 1", "i64.max i64.lowest", "(^) 0", "(\\p q -> if q == 0 then p else q) 0",
};

static const char *const fresh_vectors[] = {
    "(tabulate $n0 (\\@i0; -> $s))", "(tabulate $n0 (\\@i0; -> $e + $s))", "(map (\\@s; -> #0 + $s~0) $v0)",
    "(map (\\@s; -> $s * #0~0) $v0)", "(map2 (\\@s @s; -> #0 - #1 + $s~0~1) $v0 $v0)",
    "(map (\\@v2; -> $s + reduce $o #0~0) $m02)", "(iota $n0)", "(replicate $n0 $s)", "(copy $v0)",
    "(scan $o $v0)", "(exscan (+) 0 $v0)", "(rotate $s $v0)", "(#[sequential] map (+ $s) $v0)",
    "(let @v0 = $v0; in tabulate $n0 (\\@i0; -> if #1 == 0 || #1 == $n0 - 1 then $s else #0[#1 - 1] + #0[#1 + 1]))",
    "(let @v2 = $v2; in map (\\p -> if $n2 == 0 then 0 else #0[p % $n2]) $v0)",
    "(let @v2 = map (% 5) $v2; in scatter $f0 #0 (map (* $s) #0))",
    "(let @v2 = scan (+) 0 (map (& 1) $v2); in scatter $f0 #0 (map (+ $s) #0))",
    "(let @v0 = scan (+) 0 $v0; in map (+ (if $n0 == 0 then 0 else #0[$n0 - 1])) #0)",
    "(let @v2 = map (% 7) $f2; let @v3 = scan (+) 0 $v3; in scatter $f0 (#0 ++ #1) (map (+ 1) (#0 ++ #1)))",
    "(hist (+) 0 $n0 (map (% 4) $v2) $v2)", "(reduce_by_index $f0 i64.max i64.lowest $v2 $v2)",
    "(let @v0 = $f0; let @v0 = $f0; let @s = $s~0 in map2 (-) #1 (if $n0 > 0 then #0 with [#2 % $n0] = #2 else #0))",
    "(let @v0 = $f0; let @v0 = copy #0; ~0 in map2 (*) (scatter #0 (iota $n0) (reverse #1)) #1)",
    "(let @v0 = $f0; let @v0 = map (+ 1) (reverse #0); ~0 in map2 (+) (scatter #0 [0] [$s]) #1)",
    "(loop @v0 = $f0 for @i0 < $n0; do let p = $s in #0 with [#1] = p)",
    "(let @v0 = $f0; let @s = i64.min $n0 $n2; let @v2 = $f2~0; in #0 with [$n0 - #1:] = take #1 #2)",
    "(let @v0 = $f0; in if $n0 < $n2 then #0 else let @v2 = $f2~0; in #0 with [$n0 - $n2:] = #1)",
    "(let @v0 = $f0; in if $n0 < 2 then #0 else #0 with [1:] = tabulate ($n0 - 1) (\\p -> #0[p + 1] * 3 + #0[$s & 1]))",
    "(let @v0 = $f0; in if $n0 < 2 then #0 else #0 with [1:] = tabulate ($n0 - 1) (\\p -> #0[p + 1] * 3 + #0[0]))",
    "(let @v0 = $f0; in if $n0 < 2 then #0 else #0 with [1:] = reverse (tabulate ($n0 - 1) (\\p -> #0[p + 1] + #0[0])))",
    "(let @v0 = scan $o $v0; in tabulate $n0 (\\@i0; -> if #1 == 0 then $s else #0[#1 - 1]))",
    "(map2 (-) $v0 (rotate (-1) (scan $o $v0)))", "(map2 (*) $v0 (reverse (scan $o $v0)))",
    "(let @v0 = map (& 1) $v0; let @v0 = scan (+) 0 #0; let @s = i64.sum #0; in scatter $f0 (map3 (\\p q r -> if p == 1 then q - 1 else #2 + r - q) #0 #1 (iota $n0)) $v0)",
    "(let @v0 = map (& 1) $v0; let @v0 = scan (+) 0 #0; let @s = i64.sum (map (& 1) $v0); in map (\\(p, q) -> p - q) (scatter (replicate $n0 (1, 2)) (map3 (\\p q r -> if p == 1 then q - 1 else #2 + r - q) #0 #1 (iota $n0)) (replicate $n0 ($s, 7))))",
    "(let @v0 = $v0; let pq = scan (+) 0 (map (\\p -> i32.bool (p > 0)) #0) in map (\\(p, q) -> p - 2 * q) (scatter (replicate $n0 (1, 2)) (map3 (\\p q r -> if p > 0 then i64.i32 (q - 1) else $n0 - 1 - r + i64.i32 q) #0 pq (iota $n0)) (zip #0 $v0)))",
    "(let @v2 = $v2; let @s = $s % 3; let @s = $s % 3 - 1; in if $n0 > 0 && ($n0 - 1) * #2 + #1 >= 0 && ($n0 - 1) * #2 + #1 < $n2 && #1 < $n2 then tabulate $n0 (\\p -> #0[p * #2 + #1]) else $f0)",
    "(loop (@v0: [$n0]i64) = $f0 for @s < 9; do map2 (\\p q -> p * 3 + q) #0 $v0)",
    "(loop @v0 = $f0 for @s < 2; do $f0)", "(map (.1) (zip $v0 $v0))",
};

static const char *const vectors[] = {
    "$f0", "$f0", "$f0", "$f0", "$f0", "$f0", "$f0", "$f0", "$f0", "$f0", "$f0", "$f0", "$f0", "$f0", "(reverse $v0)",
    "(if $b then $v0 else $v0)", "(take $n0 ($v0 ++ $v2))", "(drop $n2 ($v2 ++ $v0) :> [$n0]i64)",
    "(if $n2 > 0 then $m20[$s % $n2] else $v0)", "(reduce (map2 (+)) (replicate $n0 0) $m20)",
    "(take $n0 (opaque (scan $o $v2 ++ $f0 ++ $f3)))",
    "(loop (@v0: [$n0]i64, @v0: [$n0]i64) = ($v0, $v0) for @s < 8; do (map (+ i64.sum #1) #0, map2 (-) $v0 #1)).0",
    "(reduce (\\p q -> if any (!= 0) q then q else p) (replicate $n0 0) $m20)",
    "(loop (@v0: [$n0]i64, @v0: [$n0]i64) = ($v0, $v0) for @s < 3; do (#1, $v0)).0",
};

static const char *const fresh_matrices[] = {
    "(tabulate $n0 (\\@i0; -> $v1))", "(tabulate_2d $n0 $n1 (\\@i0 @i1; -> $e + $s))",
    "(map (\\@v2; -> map (+ reduce $o #0) $v1~0) $m02)", "(map (\\@v1; -> map2 (+) #0 $v1~0) $m01)",
    "(map (map (\\@s; -> #0 * $s~0)) $m01)", "(map2 (map2 (-)) $m01 $m01)", "(map (scan $o) $m01)",
    "(replicate $n0 $v1)", "(copy $m01)", "(rotate $s $m01)", "(scan (map2 (+)) (replicate $n1 0) $m01)",
    "(hist (map2 (+)) (replicate $n1 0) $n0 (map (% 3) $v2) $m21)",
    "(let @m12 = $m12; in map (\\p -> map (\\q -> i64.sum (map2 (*) p q)) #0) $m02)",
    "(loop @m01 = $g01 for @i0 < $n0; do let p = $f1 in #0 with [#1] = p)",
    "(loop @m01 = $g01 for @i0 < $n0; do #0 with [#1] = map3 (\\p q r -> p * 3 + q - r) #0[#1] #0[$s % $n0] $v1)",
    "(loop @m01 = $g01 for p < $n0 - 1; do #0 with [p + 1] = map2 (-) #0[p + 1] (reverse #0[p]))",
    "(loop @m01 = $g01 for @i1 < $n1; do let p = $f0 in #0 with [:, #1] = p)",
    "(let @m01 = $m01; let pq = flatten #0 in tabulate_2d $n0 $n1 (\\p q -> pq[i64.max 0 (p - 1) * $n1 + q] + pq[p * $n1 + q]))",
    "(let @m01 = $m01; in unflatten (tabulate ($n0 * $n1) (\\p -> #0[p / $n1, p % $n1] + $s)))",
    "(scatter $g01 (map (+ $s) (iota $n2)) $m21)",
};

static const char *const matrices[] = {
    "$g01", "$g01", "$g01", "$g01", "$g01", "$g01", "$g01", "(transpose $m10)", "(transpose $m10)", "(reverse $m01)",
    "(unflatten (map (+ $s) (flatten $m01)))", "(take $n0 ($m01 ++ $m21))", "(if $b then $m01 else $m01)",
};

// These leave their variables in scope.
static const char *const bindings[] = {
    "let @s = $s;", "let @v2 = $v2;", "let @v2 = $v2;", "let @v2 = $f2;", "let @v2 = $f2;", "let @m23 = $m23;",
    "let @m23 = $g23;", "let [@k3] (@v3: [#0]i64) = filter (> $s) $v2;",
    "let [@k3] (@v3: [#0]i64) = (partition (< $s) $v2).1;",
    "let @v2 = $v2; let [@k3] (@v3: [#1]i64) = #0[i64.min 1 $n2::2];",
};
// clang-format on

uint64_t random_below(uint64_t *state, uint64_t limit) {
    uint64_t z = *state += 0x9e3779b97f4a7c15u;
    z = (z ^ z >> 31) * 0xd6e8feb86659fd93u;
    return (z ^ z >> 32) % limit;
}

#define PICK(w, options) (options)[random_below((w)->state, COUNT_OF(options))]

static void expand(Writer *w, const char *template, const char *rows, const char *columns,
                   int depth);

static bool size_fits(const char *size, const char *wanted) {
    return !wanted || (size && strcmp(size, wanted) == 0);
}

// A variable in scope, of these sizes where they are given; later ones are likelier.
static const Variable *pick_variable(Writer *w, const char *kinds, const char *rows,
                                     const char *columns) {
    const Variable *picked = NULL;
    for (size_t i = 0; i < w->count; i++) {
        const Variable *v = &w->variables[i];
        if (!v->kind || !strchr(kinds, v->kind) || !size_fits(v->sizes[0], rows) ||
            !size_fits(v->sizes[1], columns))
            continue;
        if (!picked || random_below(w->state, 5) < 2) picked = v;
    }
    return picked;
}

static void write_scalar_leaf(Writer *w) {
    static const char *const constants[] = {"0i64", "1i64",        "2i64",      "(-1i64)",
                                            "5i64", "i64.highest", "i64.lowest"};
    text_put(w->out, random_below(w->state, 4) ? pick_variable(w, "sik", NULL, NULL)->name
                                               : PICK(w, constants));
}

static void write_element(Writer *w) {
    const Variable *i = pick_variable(w, "i", NULL, NULL), *j = pick_variable(w, "i", NULL, NULL);
    const Variable *vector = i ? pick_variable(w, "v", i->sizes[0], NULL) : NULL;
    const Variable *matrix = i ? pick_variable(w, "m", i->sizes[0], j->sizes[0]) : NULL;
    if (matrix && (!vector || i != j))
        text_format(w->out, "%s[%s, %s]", matrix->name, i->name, j->name);
    else if (vector)
        text_format(w->out, "%s[%s]", vector->name, i->name);
    else
        write_scalar_leaf(w);
}

static void write_array(Writer *w, char kind, const char *rows, const char *columns, int depth) {
    bool is_fresh = kind == 'f' || kind == 'g';
    const Variable *known = pick_variable(w, columns ? "m" : "v", rows, columns);
    if (known && (depth <= 0 || (!is_fresh && random_below(w->state, 5) < 2)))
        text_format(w->out, is_fresh ? "(copy %s)" : "%s", known->name);
    else if (depth <= 0)
        expand(w,
               columns ? "(tabulate_2d $n0 $n1 (\\p q -> p * $s - q))" : "(map (+ $s) (iota $n0))",
               rows, columns, 0);
    else if (columns)
        expand(w, is_fresh ? PICK(w, fresh_matrices) : PICK(w, matrices), rows, columns, depth);
    else
        expand(w, is_fresh ? PICK(w, fresh_vectors) : PICK(w, vectors), rows, NULL, depth);
}

static void write_expression(Writer *w, char kind, const char *rows, const char *columns,
                             int depth) {
    size_t scope = w->count;
    bool binds = depth > 1 && kind != 'f' && kind != 'g' && !random_below(w->state, 6);
    if (binds) {
        text_put(w->out, "(");
        expand(w, PICK(w, bindings), NULL, NULL, depth);
        text_put(w->out, " in ");
    }
    if (kind == 'b')
        expand(w, depth > 0 ? PICK(w, bools) : "($s < $s)", NULL, NULL, depth);
    else if (kind != 's')
        write_array(w, kind, rows, columns, depth);
    else if (depth > 0 && random_below(w->state, 4))
        expand(w, PICK(w, scalars), NULL, NULL, depth);
    else if (random_below(w->state, 3))
        write_scalar_leaf(w);
    else
        write_element(w);
    if (binds) text_put(w->out, ")");
    w->count = scope;
}

// How many sizes follow each letter.
static size_t sizes_after(char kind) {
    return strchr("mg", kind) ? 2 : strchr("vfnik", kind) ? 1 : 0;
}

// Leaves the template's variables in scope.
static void expand(Writer *w, const char *template, const char *rows, const char *columns,
                   int depth) {
    const char *sizes[4] = {rows, columns};
    for (size_t i = 2; i < COUNT_OF(sizes); i++)
        sizes[i] = random_below(w->state, 6) ? pick_variable(w, "k", NULL, NULL)->name : "3";
    Variable bound[MOST_BOUND];
    size_t places[MOST_BOUND] = {0}, made = 0, shown = 0;
    int inner = template[0] == '$' ? depth : depth - 1;
    for (const char *at = template; *at; at++) {
        if (*at == ';') {
            for (; shown < made; shown++) w->variables[places[shown] = w->count++] = bound[shown];
        } else if (*at == '~') {
            w->variables[places[*++at - '0']].kind = 0;
        } else if (*at == '#' && at[1] != '[') {
            text_put(w->out, bound[*++at - '0'].name);
        } else if (*at != '$' && *at != '@') {
            text_char(w->out, *at);
        } else {
            char kind = at[1];
            size_t count = sizes_after(kind);
            const char *first = count ? sizes[at[2] - '0'] : NULL,
                       *second = count > 1 ? sizes[at[3] - '0'] : NULL;
            if (*at == '@') {
                const char *name = arena_format(w->out->arena, "%c_%zu", kind, w->named++);
                if (kind == 'k') sizes[at[2] - '0'] = name;
                bound[made++] = (Variable){kind, name, {first, second}};
                text_put(w->out, name);
            } else if (kind == 'n' || kind == 'o') {
                text_put(w->out, kind == 'n' ? first : PICK(w, operators));
            } else if (kind == 'e') {
                write_element(w);
            } else {
                write_expression(w, kind, first, second, inner);
            }
            at += 1 + count;
        }
    }
}

void random_program(Text *out, uint64_t *state) {
    enum { PARAMETERS = 6 };
    Writer w = {
        .out = out,
        .state = state,
        .variables = {{'k', "n", {0}},
                      {'k', "m", {0}},
                      {'s', "a", {0}},
                      {'v', "xs", {"n"}},
                      {'v', "ys", {"m"}},
                      {'m', "grid", {"n", "m"}}},
        .count = PARAMETERS,
    };
    text_put(out, "def main [n] [m] (a: i64) (xs: [n]i64) (ys: [m]i64) (grid: [n][m]i64) =\n");
    for (size_t i = 0; i < BINDINGS; i++) {
        text_put(out, "  ");
        expand(&w, PICK(&w, bindings), NULL, NULL, DEPTH + 1);
        text_put(out, "\n");
    }
    text_format(out, "  in (%s", w.variables[w.count - 1].name);
    for (size_t i = PARAMETERS; i + 1 < w.count; i++)
        if (random_below(state, 2)) text_format(out, ", %s", w.variables[i].name);
    text_put(out, ")\n");
}
