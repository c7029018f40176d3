// built_in_kernels.c: see built_in_kernels.h. Kernels are compiled for given sizes, so each
// architecture gets those that the runtime would choose on its largest device: once for the
// defaults, and once for each section of a built-in tuning file that changes them.
#include "driver/command/built_in_kernels.h"

#include <stdlib.h>
#include <string.h>

#include "compiler/base/diag.h"
#include "driver/size_table.h"
#include "runtime/context.h"
#include "runtime/cuda_compiler.h"
#include "runtime/tuning_text.h"

typedef struct {
    int number;
    bool only_ptx;
} Architecture;

// Moves past one item of the list, and its comma.
static bool read_architecture(const char **at, Architecture *read) {
    read->only_ptx = strncmp(*at, "compute_", strlen("compute_")) == 0;
    if (!read->only_ptx && strncmp(*at, "sm_", strlen("sm_")) != 0) return false;
    const char *digits = strchr(*at, '_') + 1;
    size_t length = strspn(digits, "0123456789");
    if (length < 2 || length > 3 ||
        (digits[length] && (digits[length] != ',' || !digits[length + 1])))
        return false;
    read->number = (int)strtol(digits, NULL, 10);
    *at = digits + length + (digits[length] == ',');
    return true;
}

bool architectures_are_well_formed(const char *list) {
    Architecture read;
    do
        if (!read_architecture(&list, &read)) return false;
    while (*list);
    return true;
}

// The shared memory that a block may ask for. Where it is not known, what every device allows.
static int64_t shared_bytes_of(int architecture) {
    switch (architecture) {
    case 70: return 96 << 10;
    case 75: return 64 << 10;
    case 80:
    case 87: return 163 << 10;
    case 86:
    case 89:
    case 120:
    case 121: return 99 << 10;
    case 90:
    case 100:
    case 103: return 227 << 10;
    default: return 48 << 10;
    }
}

typedef struct {
    Compilation *c;
    const EmitOptions *options;
    const char *text;
    ArrProgram table;
    Map compiled; // By architecture and options.
    KernelImages images;
} Builder;

typedef struct {
    KernelImage image;
    const char *options;
} Settled;

// Of the limits, only those that the kernels mention bind the device.
static void note_limits(Builder *b, const ArrContext *ctx, Settled *settled) {
    const char *line = settled->options;
    for (int i = 0; i < ARR_LIMIT_COUNT; i++, line = strchr(line, '\n') + 1) {
        const char *name = line + strlen("-D");
        bool is_used = strstr(b->text, arena_string(b->c->scratch, name, strcspn(name, "=")));
        PUSH(b->c->scratch, &settled->image.limits, is_used ? ctx->limits[i] : -1);
    }
}

static Settled settle_sizes(Builder *b, int architecture, ArrSlice device_name) {
    ArrDevice device = {.info = arr_absent_gpu};
    device.info.shared_bytes = shared_bytes_of(architecture);
    snprintf(device.info.name, sizeof device.info.name, "%.*s", device_name.len, device_name.at);
    ArrContext ctx = {.program = &b->table, .device = &device};
    size_t count = (size_t)b->table.size_count;
    ArrConfig *config = arena_alloc(b->c->scratch, 1, sizeof *config + count * sizeof(int64_t));
    int64_t *sizes = NEW_ARRAY(b->c->scratch, int64_t, count + 1);
    ArrBuffer options = {0};
    bool is_settled = arr_sizes_settle(&ctx, config) == ARR_OK;
    if (is_settled) arr_sizes_as_options(&ctx, &options);
    if (is_settled) memcpy(sizes, ctx.sizes, count * sizeof *sizes);
    free(ctx.sizes);
    arr_buffer_free(&ctx.warnings);
    arr_buffer_free(&ctx.error);
    is_settled &= !options.exhausted;
    Settled settled = {{.architecture = architecture}, size_table_keep(b->c->scratch, &options)};
    if (!is_settled) compilation_fault(b->c, "the sizes of built-in kernels cannot be settled");
    for (size_t i = 0; i < count; i++) {
        PUSH(b->c->scratch, &settled.image.sizes, sizes[i]);
        PUSH(b->c->scratch, &settled.image.is_default,
             sizes[i] == arr_size_default(&ctx, &b->table.sizes[i], false));
    }
    note_limits(b, &ctx, &settled);
    return settled;
}

// NVRTC's stand-in for an architecture that it does not know is PTX for an older one.
static bool is_what_was_asked(Arena *arena, const KernelImage *image) {
    return image->is_ptx ? strstr(image->code,
                                  arena_format(arena, ".target sm_%d", image->architecture)) != NULL
                         : strncmp(image->code, "\177ELF", 4) == 0;
}

static void add_image(Builder *b, Settled settled, bool is_ptx) {
    Compilation *c = b->c;
    KernelImage image = settled.image;
    image.is_ptx = is_ptx;
    Name key = intern(
        c, arena_format(c->scratch, "%d %d %s", image.architecture, is_ptx, settled.options));
    if (!map_add(c->scratch, &b->compiled, key)) return;
    ArrBuild build = {b->text, settled.options, "", .strict_fp = b->options->strict_fp};
    ArrCudaTarget target = {.architecture = image.architecture, .ptx = is_ptx};
    ArrBuffer code = {0}, error = {0};
    ArrStatus status = arr_cuda_compile(&build, &target, &code, NULL, &error);
    image.length = code.len;
    image.code = size_table_keep(c->scratch, &code);
    const char *message = size_table_keep(c->scratch, &error);
    if (status == ARR_OK && is_what_was_asked(c->scratch, &image)) {
        PUSH(c->scratch, &b->images, image);
        return;
    }
    if (status == ARR_OK) message = "this NVRTC does not know that architecture";
    diag_error(c, (Span){0}, "cannot build the kernels in for sm_%d: %s", image.architecture,
               message);
    compilation_reject(c);
}

static void add_images(Builder *b, Architecture architecture, ArrSlice device_name) {
    Settled settled = settle_sizes(b, architecture.number, device_name);
    if (!architecture.only_ptx) add_image(b, settled, false);
    add_image(b, settled, true);
}

// The runtime takes the first that suits: any CUBIN before PTX, and the newest first.
static bool is_preferred(const KernelImage *x, const KernelImage *y) {
    return x->is_ptx != y->is_ptx ? y->is_ptx : x->architecture > y->architecture;
}

static void sort_images(KernelImages images) {
    for (size_t i = 1; i < images.len; i++) {
        KernelImage image = images.at[i];
        size_t place = i;
        for (; place > 0 && is_preferred(&image, &images.at[place - 1]); place--)
            images.at[place] = images.at[place - 1];
        images.at[place] = image;
    }
}

KernelImages built_in_kernels(const ImpProgram *imp, const EmitOptions *options, const char *text,
                              const char *const *macros) {
    Builder b = {imp->c, options, text, .table = size_table(imp, BACKEND_CUDA)};
    for (int i = 0; i < b.table.size_count; i++) ((ArrSize *)b.table.sizes)[i].macro = macros[i];
    const char *const tuning[] = {options->tuning_name, options->tuning, NULL};
    b.table.tuning = options->tuning ? tuning : NULL;
    Architecture architecture;
    for (const char *at = options->architectures; read_architecture(&at, &architecture);) {
        add_images(&b, architecture, (ArrSlice){"", 0});
        for (ArrTuningLine line = {.next = options->tuning};
             options->tuning && arr_tuning_next_line(&line);)
            if (line.kind == ARR_LINE_SECTION &&
                strncmp(line.name.at, "opencl", strlen("opencl")) != 0)
                add_images(&b, architecture, line.name);
    }
    sort_images(b.images);
    return b.images;
}
