// interpreted.c: see interpreted.h. Every entry of the program table has the same function, which
// finds the interpreter through the table itself.
#include "driver/command/interpreted.h"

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
    VEC(ArrType) types;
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

// Tests need only store and restore a value, and split a tuple of results, so no type shows more.
static ArrType *describe_type(Interpreted *in, const char *name, const EntryValue *values,
                              size_t count) {
    Arena *arena = in->compile->c->arena;
    VEC(ArrLeafType) leaves = {0};
    for (size_t i = 0; i < count; i++) {
        const EntryType *type = values[i].type;
        EACH (j, type->leaves)
            PUSH(arena, &leaves,
                 (ArrLeafType){(ArrPrim)type->leaves.at[j].elem, (int)type->leaves.at[j].rank});
    }
    bool is_plain = count == 1 && values->type->kind == ENTRY_PLAIN;
    ArrType *type = NEW(arena, ArrType);
    *type = (ArrType){.name = name,
                      .kind = is_plain ? ARR_KIND_PLAIN : ARR_KIND_HIDDEN,
                      .rank = is_plain && leaves.len > 0 ? leaves.at->rank : 0,
                      .leaf_count = (int)leaves.len,
                      .leaves = leaves.at};
    PUSH(arena, &in->types, *type);
    return type;
}

static const ArrPort *describe_ports(Interpreted *in, const EntryValue *values, size_t count) {
    ArrPort *ports = NEW_ARRAY(in->compile->c->arena, ArrPort, count);
    for (size_t i = 0; i < count; i++) {
        const ArrType *type = describe_type(in, values[i].type->name, &values[i], 1);
        ports[i] = (ArrPort){values[i].name,
                             type->name,
                             type->kind != ARR_KIND_PLAIN,
                             values[i].unique,
                             type->leaf_count,
                             type->leaves,
                             type};
    }
    return ports;
}

static const ArrType *describe_tuple(Interpreted *in, const EntrySignature *entry,
                                     const ArrPort *parts) {
    Arena *arena = in->compile->c->arena;
    ArrField *fields = NEW_ARRAY(arena, ArrField, entry->results.len);
    Text name = {.arena = arena};
    EACH (i, entry->results) {
        text_format(&name, "%s%s", i ? ", " : "", parts[i].type_name);
        fields[i] =
            (ArrField){arena_format(arena, "%zu", i), parts[i].type, arr_leaf_count(parts, (int)i)};
    }
    ArrType *tuple = describe_type(in, arena_format(arena, "(%s)", text_string(&name)),
                                   entry->results.at, entry->results.len);
    tuple->field_count = (int)entry->results.len;
    tuple->fields = fields;
    return tuple;
}

static ArrEntry describe_entry(Interpreted *in, const EntrySignature *entry) {
    static const char *const no_attributes[] = {NULL};
    static const int none[] = {-1};
    const ArrPort *results = describe_ports(in, entry->results.at, entry->results.len);
    const ArrPort *params = describe_ports(in, entry->params.at, entry->params.len);
    return (ArrEntry){.name = entry->name,
                      .function = call_entry,
                      .param_count = (int)entry->params.len,
                      .result_count = (int)entry->results.len,
                      .params = params,
                      .results = results,
                      .result =
                          entry->returns_tuple ? describe_tuple(in, entry, results) : results->type,
                      .returns_tuple = entry->returns_tuple,
                      .attributes = no_attributes,
                      .sizes = none,
                      .kernels = none};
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
        ArrEntry described = describe_entry(in, entry);
        PUSH(c->arena, &in->entries, described);
    }
    in->table = (ArrProgram){.backend = ARR_BACKEND_C,
                             .type_count = (int)in->types.len,
                             .types = in->types.at,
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
