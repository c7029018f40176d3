#include "backend_gpu/emit/entries.h"

#include "backend_gpu/emit/entry_types.h"

typedef struct {
    ImpVisitor visitor;
    Emitter *e;
    Map seen;
    VEC(ImpBlock *) bodies;
    Reach reach;
} Search;

static void reach_size(Search *search, const ImpSize *size) {
    if (map_add(search->e->arena, &search->seen, size))
        PUSH(search->e->arena, &search->reach.sizes, size);
}

static void reach_in_expression(Search *search, const ImpExp *e) {
    if (!e || !map_add(search->e->arena, &search->seen, e)) return;
    if (e->kind == IMP_VAR) reach_in_expression(search, e->var->constant);
    if (e->kind == IMP_SIZE) reach_size(search, e->size);
    for (size_t i = 0; e->kind == IMP_PRIM && i < prim_info(e->prim.op)->arity; i++)
        reach_in_expression(search, e->prim.args[i]);
}

static void reach_in_operand(ImpVisitor *v, ImpExp *e) { reach_in_expression((Search *)v, e); }

static void reach_in_block(ImpVisitor *v, ImpBlock *block) {
    Search *search = (Search *)v;
    Arena *arena = search->e->arena;
    EACH (i, *block) {
        ImpStm *s = block->at[i];
        if (s->kind == IMP_CALL && map_add(arena, &search->seen, s->call.callee))
            PUSH(arena, &search->bodies, &s->call.callee->body);
        if (s->kind == IMP_GET_SIZE || s->kind == IMP_CMP_SIZE_LE) reach_size(search, s->size.size);
        if (s->kind == IMP_CALL_KERNEL && map_add(arena, &search->seen, s->kernel))
            PUSH(arena, &search->reach.kernels, facts_of_kernel(&search->e->facts, s->kernel));
        imp_visit_stm(v, s);
    }
}

Reach reach_of(Emitter *e, ImpBlock *code) {
    Search search = {{.exp = reach_in_operand, .block = reach_in_block}, .e = e};
    PUSH(e->arena, &search.bodies, code);
    if (e->program->sizes.len || e->facts.kernels.len)
        EACH (i, search.bodies) reach_in_block(&search.visitor, search.bodies.at[i]);
    return search.reach;
}

void put_kernel_numbers(Writer *w, Reach reach) {
    put(w, "(const int[]){");
    EACH (i, reach.kernels) put(w, "%n, ", reach.kernels.at[i]->index);
    put(w, "-1}");
}

// Lists where the leaves' parts are, as arguments. A bool result goes through a variable.
static void put_leaves(Writer *w, const EntryValue *values, size_t count, bool are_results) {
    size_t at = 0;
    const char *array = are_results ? "&results" : "params";
    for (size_t i = 0; i < count; i++) {
        EACH (j, values[i].type->leaves) {
            EntryLeaf leaf = values[i].type->leaves.at[j];
            for (size_t axis = 0; axis < leaf.rank; axis++) {
                put_separator(w, 1);
                put(w, "%s[%n].shape[%n]", array, at, axis);
            }
            put_separator(w, 1);
            if (leaf.rank)
                put(w, "%s[%n].block", array, at);
            else if (leaf.elem == PRIM_BOOL && are_results)
                put(w, "&truths[%n]", at);
            else
                put(w, "%s[%n].scalar.%T", array, at, leaf.elem);
            at++;
        }
    }
}

static void write_adapter(Writer *w, const ImpFunction *f, size_t index) {
    const EntrySignature *entry = f->entry;
    VEC(EntryLeaf) leaves = {0};
    EACH (i, entry->results) PUSH_ALL(w->e->arena, &leaves, entry->results.at[i].type->leaves);
    size_t truths = 0;
    EACH (i, leaves)
        truths = leaves.at[i].rank == 0 && leaves.at[i].elem == PRIM_BOOL ? i + 1 : truths;
    line_open(w,
              "\nstatic ArrStatus arr_adapter_%n(ArrContext *ctx, ArrLeaf *results, const ArrLeaf "
              "*params)",
              index);
    if (truths) line(w, "bool truths[%n] = {false};", truths);
    EACH (i, leaves) line(w, "results[%n].block = NULL;", i);
    line(w, "ArrStatus status = %s(ctx", writer_function_name(w->e, f));
    put_leaves(w, entry->results.at, entry->results.len, true);
    put_leaves(w, entry->params.at, entry->params.len, false);
    put(w, ");");
    EACH (i, leaves) {
        if (leaves.at[i].rank == 0 && leaves.at[i].elem == PRIM_BOOL)
            line(w, "results[%n].scalar.boolean = truths[%n];", i, i);
    }
    line(w, "return status;");
    line_close(w);
}

static void write_ports(Writer *w, TypeList *list, const EntryValue *values, size_t count) {
    line(w, count ? "     (const ArrPort[]){" : "     NULL,");
    for (size_t i = 0; i < count; i++) {
        const EntryType *type = values[i].type;
        line(w, values[i].name ? "         {%q" : "         {NULL", values[i].name);
        put(w, ", %q, %s, %s, ", type->name, type->kind == ENTRY_PLAIN ? "false" : "true",
            values[i].unique ? "true" : "false");
        put_leaf_types(w, type);
        put(w, i + 1 < count ? ", &arr_types[%n]}," : ", &arr_types[%n]}},",
            listed_type(list, type)->index);
    }
}

static void write_entry_row(Writer *w, TypeList *list, ImpFunction *f, size_t index) {
    const EntrySignature *entry = f->entry;
    line(w, "    {%q, arr_adapter_%n, %n, %n,", entry->name, index, entry->params.len,
         entry->results.len);
    write_ports(w, list, entry->params.at, entry->params.len);
    write_ports(w, list, entry->results.at, entry->results.len);
    line(w, "     &arr_types[%n], %s, (const char *const[]){", listed_result(list, entry)->index,
         entry->returns_tuple ? "true" : "false");
    EACH (i, entry->attributes) put(w, "%q, ", entry->attributes.at[i]);
    Reach reach = reach_of(w->e, &f->body);
    put(w, "NULL},\n     (const int[]){");
    EACH (i, reach.sizes)
        put(w, "%n, ", ((const SizeFacts *)map_get(&w->e->sizes, reach.sizes.at[i]))->index);
    put(w, "-1},\n     ");
    put_kernel_numbers(w, reach);
    put(w, "},");
}

const char *write_entries(Writer *w) {
    VEC(ImpFunction *) entries = {0};
    EACH (i, w->e->program->functions) {
        ImpFunction *f = w->e->program->functions.at[i];
        if (f->entry) PUSH(w->e->arena, &entries, f);
    }
    if (entries.len == 0) return "";
    EACH (i, entries) write_adapter(w, entries.at[i], i);
    TypeList list = type_list_of(w->e);
    write_type_list(w, &list);
    line(w, "\nstatic const ArrEntry arr_entries[] = {");
    EACH (i, entries) write_entry_row(w, &list, entries.at[i], i);
    line(w, "};");
    return arena_format(w->e->arena,
                        ".type_count = %zu,\n.types = arr_types,\n"
                        ".entry_count = %zu,\n.entries = arr_entries,",
                        list.types.len, entries.len);
}
