// narrow.c: stores an array of integers in a narrower type, if all its elements fit and it is only
// ever read an element at a time. Flags and indices are usually i64 only because `scatter` is.
//
//   is = par i { yield convert x: i64 }; ... is[k]   =>   is = par i { yield x }; ... convert is[k]
#include "compiler/opt/bounds.h"
#include "compiler/opt/opt.h"
#include "compiler/opt/reads.h"
#include "compiler/opt/rewrite.h"

typedef struct {
    Program *program;
    RowReads **reads;
    size_t value_count;
    Bounds *bounds; // Made when first needed.
    Map viewed;
    Map narrowed;
} Narrower;

static void note_view(Visitor *v, Stm *s) {
    Narrower *n = v->data;
    const Stm *step = s->results.len == 1 ? view_step(s->results.at[0]) : NULL;
    if (step && value_is_array(s->results.at[0]))
        map_add(n->program->c->scratch, &n->viewed, viewed_array(step));
}

static PrimType narrowest(Narrower *n, const Value *element) {
    int64_t least = 0, most = 0;
    if (!n->bounds) n->bounds = bounds_of_program(n->program);
    if (!bounds_interval(n->bounds, element, &least, &most)) return element->type.elem;
    for (size_t bytes = 1; bytes < prim_type_bytes(element->type.elem); bytes *= 2) {
        PrimType type = prim_signed_of_bytes(bytes);
        if (least >= scalar_to_int(scalar_lowest(type)) &&
            most <= scalar_to_int(scalar_highest(type)))
            return type;
    }
    return element->type.elem;
}

static void narrow_row(Narrower *n, Stm *par, size_t position) {
    Value *row = par->results.at[position], **element = &par->par.body->yields.at[position];
    const RowReads *reads = row->id < n->value_count ? n->reads[row->id] : NULL;
    if (!reads || reads->has_other_use || reads->in_par || row->type.rank != 1 ||
        !prim_is_int(row->type.elem) || map_get(&n->viewed, row))
        return;
    PrimType type = narrowest(n, *element);
    if (type == row->type.elem) return;
    Builder b = builder_start(n->program, par->par.body);
    b.span = par->span;
    *element = build_convert(&b, type, *element);
    row->type.elem = type;
    map_add(n->program->c->scratch, &n->narrowed, row);
    program_remark(n->program, par->span, "narrow", "is stored as %s", prim_type_name(type));
}

static void narrow_rows(Visitor *v, Stm *s) {
    for (size_t row = 0; s->kind == STM_PAR && row < s->par.row_count; row++)
        narrow_row(v->data, s, row);
}

static bool widen_read(Builder *b, Stm *s, void *data) {
    const Narrower *n = data;
    if (s->kind != STM_INDEX || !map_get(&n->narrowed, s->index.array)) return false;
    Value *stored = build_guarded(b, build_index(b, s->index.array, s->index.indices), s->guards);
    build_forward(b, s, VALUES(build_convert(b, s->results.at[0]->type.elem, stored)));
    return true;
}

void core_narrow(Program *p) {
    Narrower n = {.program = p, .reads = find_reads(p), .value_count = p->value_count};
    program_visit(p, block_visit, &(Visitor){.block = block_visit, .stm = note_view, .data = &n});
    program_visit(p, block_visit, &(Visitor){.block = block_visit, .stm = narrow_rows, .data = &n});
    bool changes = n.narrowed.len > 0;
    if (changes) replace_in_program(p, widen_read, &n);
    arena_release(p->c->scratch);
    if (changes) core_simplify(p);
}
