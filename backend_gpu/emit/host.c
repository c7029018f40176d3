// host.c: the statements of host code that call the runtime. A counted reference is an `ArrBlock *`
// declared at the top of its function; if the block is on the host, a pointer to its elements is
// kept beside it, so that loops see a plain array.
#include "backend_gpu/emit/writer.h"
#include "backend_gpu/imp/builder.h"
#include "compiler/base/diag.h"

static void write_share(Writer *w, const ImpVar *to, const ImpVar *from) {
    line(w, "arr_assign(ctx, &%b, %b);", to, from);
    if (writer_addresses(w, to)) line(w, "%v = %v;", to, from);
}

static void write_allocate(Writer *w, const ImpStm *s) {
    const ImpVar *var = s->var;
    line(w, "ARR_TRY(arr_alloc_at(ctx, &%b, %s, %e, sizeof(%T), %q));", var,
         var->space == SPACE_HOST ? "ARR_HOST" : "ARR_DEVICE", s->extent.count, s->extent.type,
         diag_location(w->e->c, s->span));
    if (s->extent.padded) line(w, "ARR_TRY(arr_pad(ctx, %b));", var);
    if (writer_addresses(w, var)) line(w, "%v = %b->host;", var, var);
}

static const ImpExp *in_bytes(Writer *w, ImpExp *count, PrimType type) {
    ImpBuilder b = imp_builder_start(w->e->program, NULL);
    return imp_mul(&b, imp_convert(&b, PRIM_I64, count),
                   imp_i64(&b, (int64_t)prim_type_bytes(type)));
}

static void write_device_access(Writer *w, const ImpStm *s) {
    PrimType type = s->access.type;
    const ImpExp *offset = in_bytes(w, s->access.index, type);
    if (s->kind == IMP_WRITE) {
        line(w, "ARR_TRY(arr_write_element(ctx, %b, %e, &(%t){%e}, sizeof(%t)));", s->access.memory,
             offset, type, s->access.value, type);
    } else if (type == PRIM_BOOL) {
        line(w, "ARR_TRY(arr_read_element(ctx, &arr_byte, %b, %e, 1));", s->access.memory, offset);
        line(w, "bool %v = arr_byte;", s->var);
    } else {
        line(w, "%t %v;", type, s->var);
        line(w, "ARR_TRY(arr_read_element(ctx, &%v, %b, %e, sizeof %v));", s->var, s->access.memory,
             offset, s->var);
    }
}

static void write_transfer(Writer *w, PrimType type, ImpExp *count, ImpRegion to, ImpRegion from) {
    const ImpExp *bytes = in_bytes(w, count, type);
    bool to_host = writer_addresses(w, to.memory), from_host = writer_addresses(w, from.memory);
    int64_t known;
    if (!imp_as_int(count, &known))
        line(w, "if (%a > 0) ", count);
    else if (known > 0)
        line(w, "");
    else
        return;
    if (to_host && from_host)
        put(w, "memmove(&%m, &%m, %e);", to.memory, type, to.offset, from.memory, type, from.offset,
            bytes);
    else if (to_host)
        put(w, "ARR_TRY(arr_read(ctx, &%m, %b, %e, %e));", to.memory, type, to.offset, from.memory,
            in_bytes(w, from.offset, type), bytes);
    else if (from_host)
        put(w, "ARR_TRY(arr_write(ctx, %b, %e, &%m, %e));", to.memory, in_bytes(w, to.offset, type),
            from.memory, type, from.offset, bytes);
    else
        put(w, "ARR_TRY(arr_copy(ctx, %b, %e, %b, %e, %e));", to.memory,
            in_bytes(w, to.offset, type), from.memory, in_bytes(w, from.offset, type), bytes);
}

static void write_vector(Writer *w, const ImpStm *s) {
    ImpBuilder b = imp_builder_start(w->e->program, NULL);
    write_transfer(w, s->vector.type, imp_i64(&b, (int64_t)s->vector.count),
                   (ImpRegion){.memory = s->vector.to, .offset = s->vector.to_index},
                   (ImpRegion){.memory = s->vector.from, .offset = s->vector.from_index});
}

static void write_zero(Writer *w, const ImpStm *s) {
    line(w, writer_counts(w, s->var) ? "ARR_TRY(arr_zero(ctx, %b, 0, %e));" : "memset(%v, 0, %e);",
         s->var, in_bytes(w, s->extent.count, s->extent.type));
}

static void write_call(Writer *w, const ImpStm *s) {
    line(w, "status = %s(ctx", writer_function_name(w->e, s->call.callee));
    put_call_arguments(w, s, 1);
    put(w, ";");
    if (s->call.location && *s->call.location)
        line(w, "if (status == ARR_PROGRAM_ERROR) arr_fail_called_from(ctx, %q);",
             s->call.location);
    line(w, "if (status != ARR_OK) goto out;");
    EACH (i, s->call.results) {
        const ImpVar *result = s->call.results.at[i];
        if (writer_counts(w, result) && writer_addresses(w, result))
            line(w, "%v = ARR_ELEMENTS(%b);", result, result);
    }
}

static void put_failure(Writer *w, const char *message, ImpExps args, const char *location) {
    put(w, "ARR_FAIL(%n", writer_failure_site(w->e, message, args, location));
    EACH (i, args) put(w, args.at[i]->type == PRIM_U64 ? ", (i64)%a" : ", %e", args.at[i]);
    put(w, args.len ? ");" : ", 0);");
}

static void write_trace(Writer *w, const ImpStm *s) {
    ImpBuilder b = imp_builder_start(w->e->program, NULL);
    ImpExp *value = s->trace.value;
    if (*s->trace.text) line(w, "arr_trace(ctx, \"%%s\", %q);", s->trace.text);
    if (!value) return;
    if (value->type == PRIM_BOOL)
        line(w, "arr_trace(ctx, %a ? \"true\" : \"false\");", value);
    else if (prim_is_float(value->type))
        line(w, "arr_trace(ctx, \"%%.%ng\", %x);", (size_t)(value->type == PRIM_F64 ? 17 : 9),
             imp_convert(&b, PRIM_F64, value));
    else if (prim_is_signed(value->type))
        line(w, "arr_trace(ctx, \"%%\" PRId64, (i64)%a);", value);
    else
        line(w, "arr_trace(ctx, \"%%\" PRIu64, (u64)%a);", value);
}

static ImpExp *shared_bytes(Writer *w, const ImpKernel *k) {
    ImpBuilder b = imp_builder_start(w->e->program, NULL);
    ImpExp *units = imp_i64(&b, 0);
    EACH (i, k->body) {
        if (k->body.at[i]->kind == IMP_SHARED_ALLOC)
            units = imp_add(&b, units, shared_units(w->e, k->body.at[i]));
    }
    // OpenCL refuses an empty block of shared memory.
    return imp_mul(&b, imp_max(&b, units, imp_i64(&b, 1)), imp_i64(&b, SHARED_UNIT_BYTES));
}

static void write_shared_memory_check(Writer *w, const ImpKernel *k, ImpExp *bytes) {
    ImpBuilder b = imp_builder_start(w->e->program, NULL);
    const char *message =
        "the kernel needs {} bytes of shared memory, which is more than the device has";
    line(w, "if (arr_launch_shape.shared_bytes > arr_get_size_max(ctx, ARR_MAX_SHARED_MEMORY)");
    EACH (i, k->grid) put(w, " && %e", imp_lt(&b, imp_i64(&b, 0), k->grid.at[i]));
    put(w, ")\n    ");
    put_failure(w, message, EXPS(bytes), k->origin);
}

static void write_packed_scalars(Writer *w, const KernelFacts *facts) {
    ImpUses uses = facts->kernel->uses;
    size_t count = 0;
    line(w, "const ArrScalar arr_scalars[] = {");
    EACH (i, uses) {
        if (!facts->uses[i].packed) continue;
        put_separator(w, count++);
        put(w, "{.%T = %v}", uses.at[i].var->type, uses.at[i].var);
    }
    put(w, "};");
    line(w, "ARR_TRY(arr_alloc(ctx, &arr_packed, ARR_DEVICE, %n, sizeof(ArrScalar)));", count);
    line(w, "ARR_TRY(arr_write(ctx, arr_packed, 0, arr_scalars, sizeof arr_scalars));");
}

static void put_kernel_arguments(Writer *w, const KernelFacts *facts) {
    ImpUses uses = facts->kernel->uses;
    size_t count = 0;
    EACH (i, uses) {
        const ImpVar *var = uses.at[i].var;
        if (uses.at[i].kind == USE_CONST || facts->uses[i].packed) continue;
        put_separator(w, count++);
        // A copy, so that the variable's address is never taken.
        if (var->is_memory)
            put(w, "%b", var);
        else
            put(w, "&(%t){%v}", var->type, var);
    }
    if (facts->has_packed) put(w, ", arr_packed");
    if (count == 0) put(w, "NULL");
}

static void write_launch(Writer *w, const ImpKernel *k) {
    const KernelFacts *facts = facts_of_kernel(&w->e->facts, k);
    ImpExp one = {IMP_CONSTANT, PRIM_I64, .constant = {PRIM_I64, 1}};
    ImpExp *bytes = facts->has_shared ? shared_bytes(w, k) : NULL;
    line(w, *k->origin ? "// %c, from %c" : "// %c", k->name, k->origin);
    line_open(w, "");
    line(w, "const ArrLaunch arr_launch_shape = {");
    for (size_t i = 0; i < 3; i++)
        put(w, i ? ", %e" : ".grid = {%e", i < k->grid.len ? k->grid.at[i] : &one);
    for (size_t i = 0; i < 3; i++)
        put(w, i ? ", %e" : "},\n    .block = {%e", i < k->block.len ? k->block.at[i].size : &one);
    put(w, bytes ? "},\n    .shared_bytes = %e};" : "}};", bytes);
    if (bytes && k->check_shared_memory) write_shared_memory_check(w, k, bytes);
    if (facts->has_packed) write_packed_scalars(w, facts);
    line(w, "ARR_TRY(arr_launch(ctx, %n, &arr_launch_shape, (const void *[]){", facts->index);
    put_kernel_arguments(w, facts);
    put(w, "}));");
    line_close(w);
}

static void write_size(Writer *w, const ImpStm *s) {
    const SizeFacts *size = map_get(&w->e->sizes, s->size.size);
    if (s->kind == IMP_CMP_SIZE_LE)
        line(w, "bool %v = arr_cmp_size_le(ctx, %n, %e);", s->var, size->index, s->size.operand);
    else
        line(w, "i64 %v = arr_get_size(ctx, %n);", s->var, size->index);
    put(w, " // %c", s->size.size->name);
    if (s->kind == IMP_GET_SIZE && s->size.operand)
        line(w, "if (%v == 0) %v = %e;", s->var, s->var, s->size.operand);
}

void write_host_stm(Writer *w, const ImpStm *s) {
    switch (s->kind) {
    case IMP_DECLARE:
    case IMP_SET:
        if (s->value) write_share(w, s->var, s->value->var);
        break;
    case IMP_READ:
    case IMP_WRITE: write_device_access(w, s); break;
    case IMP_VECTOR: write_vector(w, s); break;
    case IMP_ALLOCATE: write_allocate(w, s); break;
    case IMP_FREE: line(w, "arr_release(ctx, &%b);", s->var); break;
    case IMP_COPY:
        write_transfer(w, s->copy.type, s->copy.shape.at[0], s->copy.to, s->copy.from);
        break;
    case IMP_CALL: write_call(w, s); break;
    case IMP_ASSERT:
        line(w, "if (!%a) ", s->check.holds);
        put_failure(w, s->check.message, s->check.args, s->check.location);
        break;
    case IMP_ZERO: write_zero(w, s); break;
    case IMP_TRACE: write_trace(w, s); break;
    case IMP_CALL_KERNEL: write_launch(w, s->kernel); break;
    case IMP_GET_SIZE:
    case IMP_CMP_SIZE_LE: write_size(w, s); break;
    case IMP_GET_SIZE_MAX:
        line(w, "i64 %v = arr_get_size_max(ctx, %s);", s->var, writer_limit_name(s->size_class));
        break;
    default: compilation_fault(w->e->c, "a kernel's statement stands in host code");
    }
}
