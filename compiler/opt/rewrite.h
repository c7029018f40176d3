// rewrite.h: small steps that the passes share when they change statements in place.
#ifndef ARRC_OPT_REWRITE_H
#define ARRC_OPT_REWRITE_H

#include "compiler/core/builder.h"

// `v` without the `guard` statements around it.
Value *unguarded(Value *v);
// Adds those of the tokens that the statement does not wait for already.
void add_guards(Program *p, Stm *s, Values tokens);
// Turns a statement with one result into a `guard` of `v`, which simplify then bypasses.
void forward_result(Stm *s, Value *v);
// Cuts the block off before statement `first`, and starts a builder there. The old list of
// statements stays readable.
Builder builder_rewrite(Program *p, Block *block, size_t first);
// Appends a `guard` of each of `with` that defines the result of `s` at that position, so that `s`
// itself can be left out.
void build_forward(Builder *b, const Stm *s, Values with);
// Appends statements that stand for `s`, and so wait for its guards.
void build_in_place_of(Builder *b, const Stm *s, Stms stms);
// A size without the `max` that keeps it from being negative.
Value *unclamped(Value *size);
// Whether two sizes, neither of them negative, are evidently equal.
bool same_extent(Value *x, Value *y);

// Appends the statement, or what takes its place, to the builder's block.
typedef void (*StmRewrite)(Builder *b, Stm *s, void *data);
void rewrite_block(Builder *b, Block *block, StmRewrite rewrite, void *data);
// Appends `s`, then rewrites the blocks directly in it.
void rewrite_inside(Builder *b, Stm *s, StmRewrite rewrite, void *data);

// Appends a replacement for `s` and returns true, or returns false to keep it.
typedef bool (*StmReplace)(Builder *b, Stm *s, void *data);
// At every depth, inner statements first.
void replace_statements(Program *p, Block *block, StmReplace replace, void *data);
void replace_in_program(Program *p, StmReplace replace, void *data);

// Whether a view is all of its array, under sizes that its guards have found equal to the array's.
bool view_is_coercion(const Stm *s);

// Whether one component of these operators is a sum from zero.
bool component_is_sum(Combiners combiners, size_t component);

// Where the element at `indices` of a view, or of the flattening of `rows`, is in the array itself.
Values compose_offsets(Builder *b, View view, Values indices);
Values unflatten_indices(Builder *b, const Value *rows, Values indices);
// The array that `s` reads or views within row `index` alone; else NULL.
Value *row_read_array(const Stm *s, const Value *index);
// `rows` maps arrays to one row of each. Makes every read of such an array in the block, each of
// which must be within that row, a read of the row.
void redirect_row_reads(Block *block, Map *rows);

// Zeroed records, indexed by value. Adding a value that is newer than the table may move them.
typedef struct {
    Program *program;
    char *records;
    size_t count, record_size;
} ValueTable;

ValueTable value_table(Program *p, size_t record_size); // In the scratch arena.
void value_table_grow(ValueTable *table);
static inline void *value_record(ValueTable *table, const Value *v) {
    if (v->id >= table->count) value_table_grow(table);
    return table->records + v->id * table->record_size;
}

// Calls `visit` on Program.init and then on the body of each function.
void program_visit(Program *p, void (*visit)(Visitor *, Block *), Visitor *v);

#endif
