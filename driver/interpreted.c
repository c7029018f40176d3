// interpreted.c: see interpreted.h. Every entry of the program table has the same function, which
// finds the interpreter through the table itself.
#include "driver/interpreted.h"

#include <string.h>

#include "compiler/core/interpret.h"
#include "runtime/context.h"
#include "runtime/value.h"

_Static_assert((int)ARR_BOOL == (int)PRIM_BOOL && (int)ARR_F16 == (int)PRIM_F16,
               "ArrPrim follows PrimType");

typedef struct {
    ArrProgram table; // First, so that a context's program is this struct.
    Compile *compile;
    VEC(const Function *) functions; // One for each of the table's entries.
    VEC(ArrEntry) entries;
    VEC(ArrSize) sizes;
    Map size_names;
    Interpreter *interpreter;
    ExitStatus worst;

    // The call in progress.
    ArrContext *ctx;
    const ArrLeaf *params;
    PlainValues results;
    const char *failure;
} Interpreted;

static void print_trace(void *data, const char *line) {
    (void)data;
    fprintf(stderr, "%s\n", line);
}

static bool read_tunable(void *data, Name name, int64_t *value) {
    const Interpreted *in = data;
    int index = arr_size_index(&in->table, name);
    *value = index < 0 ? 0 : arr_get_size(in->ctx, index);
    return *value != 0;
}

static void interpret_call(Compilation *c, void *data) {
    Interpreted *in = data;
    const ArrEntry *entry = in->ctx->running;
    PlainValues args = {0};
    for (int i = 0; i < entry->param_count; i++) {
        for (int j = 0; j < entry->params[i].leaf_count; j++) {
            ArrLeafType type = entry->params[i].leaves[j];
            const ArrLeaf *leaf = &in->params[args.len];
            const void *elements = type.rank > 0 ? leaf->block->host : &leaf->scalar;
            PUSH(c->arena, &args,
                 (PlainValue){(PrimType)type.prim, (size_t)type.rank, leaf->shape, elements});
        }
    }
    in->failure = interpreter_run(in->interpreter, in->functions.at[entry - in->table.entries],
                                  args, &in->results);
}

static ArrStatus call_entry(ArrContext *ctx, ArrLeaf *results, const ArrLeaf *params) {
    Interpreted *in = (Interpreted *)ctx->program;
    in->ctx = ctx;
    in->params = params;
    ExitStatus exit_status = compile_continue(in->compile, interpret_call, in);
    if (exit_status > in->worst) in->worst = exit_status;
    if (exit_status != EXIT_DONE)
        return arr_error(ctx, ARR_SYSTEM_ERROR, "the interpreter stopped");
    if (in->failure) return arr_error(ctx, ARR_PROGRAM_ERROR, "%s", in->failure);
    ArrStatus status = ARR_OK;
    for (size_t i = 0; i < in->results.len && status == ARR_OK; i++) {
        const PlainValue *result = &in->results.at[i];
        ArrValue borrowed = {{(ArrPrim)result->elem, (int)result->rank},
                             (int64_t *)result->shape,
                             0,
                             (void *)result->data};
        arr_shape_count(borrowed.type, borrowed.shape, &borrowed.count);
        status = arr_value_to_leaf(ctx, &borrowed, &results[i]);
    }
    return status;
}

static const ArrPort *describe_ports(Arena *arena, const EntryValue *values, size_t count) {
    ArrPort *ports = NEW_ARRAY(arena, ArrPort, count);
    for (size_t i = 0; i < count; i++) {
        const EntryType *type = values[i].type;
        ArrLeafType *leaves = NEW_ARRAY(arena, ArrLeafType, type->leaves.len);
        EACH (j, type->leaves)
            leaves[j] =
                (ArrLeafType){(ArrPrim)type->leaves.at[j].elem, (int)type->leaves.at[j].rank};
        ports[i] = (ArrPort){
            values[i].name,        type->name,      type->kind != ENTRY_PLAIN, values[i].unique,
            (int)type->leaves.len, .leaves = leaves};
    }
    return ports;
}

static void note_tunable(Visitor *v, Stm *s) {
    Interpreted *in = v->data;
    Arena *arena = in->compile->c->arena;
    if (s->kind == STM_TUNABLE && map_add(arena, &in->size_names, s->tunable.name))
        PUSH(arena, &in->sizes, (ArrSize){.name = s->tunable.name, .size_class = ARR_CLASS_USER});
}

static void describe_program(Compilation *c, void *data) {
    Interpreted *in = data;
    Program *p = in->compile->products.core;
    Visitor tunables = {.block = block_visit, .stm = note_tunable, .data = in};
    block_visit(&tunables, p->init);
    EACH (i, p->functions) {
        const Function *function = p->functions.at[i];
        block_visit(&tunables, function->body);
        const EntrySignature *entry = function->entry;
        if (!entry) continue;
        PUSH(c->arena, &in->functions, function);
        PUSH(
            c->arena, &in->entries,
            (ArrEntry){entry->name, call_entry, (int)entry->params.len, (int)entry->results.len,
                       describe_ports(c->arena, entry->params.at, entry->params.len),
                       .results = describe_ports(c->arena, entry->results.at, entry->results.len)});
    }
    in->table = (ArrProgram){.backend = ARR_BACKEND_C,
                             .size_count = (int)in->sizes.len,
                             .sizes = in->sizes.at,
                             .entry_count = (int)in->entries.len,
                             .entries = in->entries.at};
    in->interpreter = interpreter_new(p, (InterpreterHooks){print_trace, read_tunable, in});
}

ExitStatus interpreted_main(Compile *compile, bool as_server, Words arguments) {
    Interpreted in = {.compile = compile};
    ExitStatus status = compile_continue(compile, describe_program, &in);
    if (status != EXIT_DONE) return status;
    status = (ExitStatus)(as_server ? arr_server_main : arr_main)(&in.table, (int)arguments.len,
                                                                  (char **)arguments.at);
    interpreter_free(in.interpreter);
    return in.worst > status ? in.worst : status;
}
