// kernel.c: arrc verify for hand-written CUDA. There is no reference to compare with, so it
// looks only for the simulator's findings, smallest input first, and runs the kernels through
// libarrc.
#include <dlfcn.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver/paths.h"
#include "driver/verify/verify.h"
#include "libarrc/kernel/kernel.h"

enum {
    WARP = 32,
    LARGEST_BLOCK = 1024,
    LARGEST_SQUARE = 130,
    LARGEST_CUBE = 33,
    LARGEST_INDEX = 127
};

typedef struct {
    Verifier *v;
    ArrcContext *context;
    ArrcModule *module;
    int (*set_seed)(uint64_t);
    const ArrcEntry *entry;
    const KernelInfo *info;
    size_t runs;
    int64_t largest;
} KernelVerifier;

typedef struct {
    const char *input;
    ArrcLaunch launch;
    int64_t seed;
} KernelTrial;

static const char *take_message(Arena *arena, const ArrcError *error) {
    const char *message = error ? arena_format(arena, "%s", error->message) : NULL;
    arrc_error_free(error);
    return message;
}

// Every array has n elements along each of the kernel's axes, and every integer is n.
static const char *usual_input(const KernelVerifier *k) {
    Text text = {.arena = k->v->arena};
    for (size_t i = 0; i < k->entry->param_count; i++) {
        ArrcLeafType type = *k->entry->params[i].type.leaves;
        if (type.element == ARRC_ANY_ELEMENT) return NULL;
        if (i > 0) text_char(&text, ' ');
        for (int axis = 0; type.rank && axis < k->info->axes; axis++) text_put(&text, "[n]");
        if (type.rank && k->info->lanes[i] > 1) text_format(&text, "[%d]", k->info->lanes[i]);
        bool is_size = type.rank == 0 && type.element <= ARRC_U64;
        text_put(&text, is_size ? "n" : arr_prim_name((ArrPrim)type.element));
    }
    return text_string(&text);
}

// Integers in arrays are valid indices.
static Generator generator_for(const Verifier *v, const Sizes *sizes) {
    Generator generator = generator_new(1);
    int64_t most = LARGEST_INDEX;
    for (size_t i = 0; i < v->family.count; i++)
        if (sizes->at[i] <= most) most = sizes->at[i] > 0 ? sizes->at[i] - 1 : 0;
    for (ArrPrim prim = ARR_I8; prim <= ARR_U64; prim++) {
        generator.bounds[prim].least.i64 = 0;
        generator.bounds[prim].most.i64 = most;
    }
    return generator;
}

// A size is written as an i64, and serves for any integer.
static const ArrcError *make_argument(KernelVerifier *k, size_t position, const ArrValue *value,
                                      ArrcValue *argument) {
    argument->element = (ArrcElement)value->type.prim;
    if (value->type.rank > 0)
        return arrc_array_new(k->context,
                              (ArrcShape){argument->element, value->type.rank, value->shape},
                              value->data, &argument->array);
    argument->scalar.u64 = arr_value_get(value, 0).u64;
    if (argument->element == ARRC_I64 && position < k->entry->param_count &&
        k->entry->params[position].type.leaves->element <= ARRC_U64)
        argument->element = k->entry->params[position].type.leaves->element;
    return NULL;
}

static const ArrcError *run_trial(KernelVerifier *k, ValueList values, const KernelTrial *trial) {
    ArrcValue *arguments = NEW_ARRAY(k->v->arena, ArrcValue, values.len);
    const ArrcError *error = NULL;
    k->set_seed((uint64_t)trial->seed);
    for (size_t i = 0; i < values.len && !error; i++)
        error = make_argument(k, i, &values.at[i], &arguments[i]);
    if (!error)
        error = arrc_launch(k->module, k->entry->name, arguments, values.len, &trial->launch);
    if (!error) error = arrc_context_wait(k->context);
    EACH (i, values) arrc_array_free(arguments[i].array);
    k->runs++;
    return error;
}

// The simulator prints its findings on standard error, and they belong in the report.
static const ArrcError *run_trial_into(KernelVerifier *k, ValueList values,
                                       const KernelTrial *trial, Text *findings) {
    int file = anonymous_file(), saved = file >= 0 ? dup(STDERR_FILENO) : -1;
    if (saved >= 0) dup2(file, STDERR_FILENO);
    const ArrcError *error = run_trial(k, values, trial);
    if (saved >= 0) {
        dup2(saved, STDERR_FILENO);
        close(saved);
        anonymous_file_read(file, findings);
    }
    if (file >= 0) close(file);
    return error;
}

static void print_failure(const KernelVerifier *k, const KernelTrial *trial, const char *why) {
    const int64_t *block = trial->launch.block;
    printf("FAIL %s with %s, block size %" PRId64, k->entry->name,
           *trial->input ? trial->input : "no arguments", block[0]);
    if (block[1] * block[2] > 1) printf(" x %" PRId64, block[1]);
    if (block[2] > 1) printf(" x %" PRId64, block[2]);
    printf(", schedule %" PRId64 "\n", trial->seed);
    print_indented(why);
}

// A kernel that is told no length is owed whole blocks.
static bool suits_launch(const KernelVerifier *k, ValueList values, const ArrcLaunch *launch) {
    EACH (i, values) {
        const ArrValue *array = &values.at[i];
        if (array->type.rank == 0 || i >= k->entry->param_count) continue;
        if (array->count == 0) return false;
        ArrcShape shape = {.rank = array->type.rank, .sizes = array->shape};
        int64_t extent[3];
        return k->info->knows_length || launch->grid[0] ||
               !kernel_extent(k->info, i, shape, extent) ||
               (extent[0] % launch->block[0] == 0 && extent[1] % launch->block[1] == 0);
    }
    return true;
}

static ExitStatus try_input(KernelVerifier *k, const Sizes *sizes, KernelTrial trial) {
    Verifier *v = k->v;
    Generator generator = generator_for(v, sizes);
    ValueList values = {0};
    trial.input = family_instance(v->arena, &v->family, sizes);
    const char *why = values_generate(v->arena, &generator, trial.input, &values);
    ExitStatus status =
        why ? command_error("cannot verify %s: %s", k->entry->name, why) : EXIT_DONE;
    bool suits = !why && suits_launch(k, values, &trial.launch);
    for (; suits && status == EXIT_DONE && trial.seed < v->schedules; trial.seed++) {
        Text findings = {.arena = v->arena};
        const ArrcError *error = run_trial_into(k, values, &trial, &findings);
        bool is_misuse =
            error && (error->kind == ARRC_TYPE_ERROR || error->kind == ARRC_VALUE_ERROR);
        if (!(why = take_message(v->arena, error))) continue;
        if (is_misuse)
            command_error("cannot verify %s", why);
        else
            print_failure(k, &trial, findings.len ? text_string(&findings) : why);
        status = EXIT_REJECTED;
    }
    if (suits && sizes->at[0] > k->largest) k->largest = sizes->at[0];
    values_free(&values);
    return status;
}

static ExitStatus try_block_size(KernelVerifier *k, int64_t threads) {
    Verifier *v = k->v;
    KernelTrial trial = {.launch = v->launch};
    int64_t *block = trial.launch.block;
    block[0] = threads;
    block[1] = block[2] = 1;
    // The nearest to a square, as 16 x 16 is of 256.
    while (k->info->has_rows_of_threads && block[0] % 2 == 0 && block[0] >= 4 * block[1]) {
        block[0] /= 2;
        block[1] *= 2;
    }
    ImpSize *edge = NEW(v->arena, ImpSize);
    *edge = (ImpSize){.name = "block", .size_class = SIZE_BLOCK};
    v->reach = (Reach){0};
    PUSH(v->arena, &v->reach.sizes, edge);
    SizesList sizes = plan_sizes(v, block[0]);
    int64_t largest = strstr(v->family.text, "[n][n][n]") ? LARGEST_CUBE
                      : strstr(v->family.text, "[n][n]")  ? LARGEST_SQUARE
                                                          : 0;
    ExitStatus status = EXIT_DONE;
    for (size_t i = 0; i < sizes.len && status == EXIT_DONE; i++)
        if (!largest || sizes.at[i].at[0] <= largest) status = try_input(k, &sizes.at[i], trial);
    return status;
}

static Numbers block_sizes_for(const KernelVerifier *k) {
    Numbers sizes = k->v->block_sizes;
    if (sizes.len > 0) return sizes;
    int64_t most = k->info->most_threads > 0 ? k->info->most_threads : LARGEST_BLOCK;
    for (int64_t threads = WARP; threads < most; threads *= 2) PUSH(k->v->arena, &sizes, threads);
    PUSH(k->v->arena, &sizes, most);
    return sizes;
}

static void print_pass(const KernelVerifier *k, Numbers block_sizes) {
    const Family *family = &k->v->family;
    printf("PASS %s: %zu runs, no finding\n", k->entry->name, k->runs);
    printf("    inputs       %s", *family->text ? family->text : "none");
    if (family->count > 0) printf(", up to %c = %" PRId64, family->letters[0], k->largest);
    printf("\n    block sizes ");
    EACH (i, block_sizes) printf("%s %" PRId64, i ? "," : "", block_sizes.at[i]);
    printf("\n    schedules    %" PRId64 "\n", k->v->schedules);
}

static ExitStatus verify_kernel(KernelVerifier *k, size_t index, Family given) {
    Verifier *v = k->v;
    k->entry = &k->module->manifest.entries[index];
    k->info = &k->module->kernels[index];
    k->runs = 0;
    k->largest = 0;
    const char *input = given.text ? given.text : usual_input(k);
    if (!input)
        return command_error("cannot verify %s: it points to void or a struct, so it needs --input",
                             k->entry->name);
    family_parse(input, false, &v->family);
    Numbers block_sizes = block_sizes_for(k);
    EACH (i, block_sizes) {
        ExitStatus status = try_block_size(k, block_sizes.at[i]);
        if (status != EXIT_DONE) return status;
    }
    if (k->runs == 0)
        return command_error("cannot verify %s: no input fills whole blocks", k->entry->name);
    print_pass(k, block_sizes);
    return EXIT_DONE;
}

static void close_simulator(KernelVerifier *k) {
    arrc_module_free(k->module);
    arrc_context_free(k->context);
    k->module = NULL;
    k->context = NULL;
}

static ExitStatus open_simulator(KernelVerifier *k) {
    ArrcSource source = {.path = k->v->bench.program, .strict_fp = k->v->strict_fp};
    const ArrcError *error = arrc_context_new(ARRC_CUDA, "sim", &k->context);
    if (!error) error = arrc_compile(k->context, &source, &k->module);
    if (error && error->kind == ARRC_COMPILE_ERROR) {
        fprintf(stderr, "%s\n", take_message(k->v->arena, error));
        return EXIT_REJECTED;
    }
    if (error) return command_error("%s", take_message(k->v->arena, error));
    const char *path = getenv("ARR_SIMULATOR");
    void *simulator = dlopen(path && *path ? path : "libarrsim.so", RTLD_NOW);
    void *address = simulator ? dlsym(simulator, "arrsim_set_seed") : NULL;
    memcpy(&k->set_seed, &address, sizeof address);
    return address ? EXIT_DONE : command_error("the simulator lacks arrsim_set_seed");
}

static ExitStatus check_choice(const KernelVerifier *k, Words wanted, Family given) {
    const ArrcManifest *manifest = &k->module->manifest;
    for (size_t i = 0; i < manifest->warning_count; i++) {
        ArrcDiagnostic warning = manifest->warnings[i];
        printf("SKIP %s:%d: %s\n", warning.file, warning.line, warning.message);
    }
    size_t index;
    EACH (i, wanted) {
        const ArrcError *error = module_find_entry(k->module, wanted.at[i], true, &index);
        if (error) return command_error("%s", take_message(k->v->arena, error));
    }
    if (given.is_script) return command_error("a hand-written kernel takes --input, not --script");
    if (given.text && wanted.len == 0 && manifest->entry_count > 1)
        return command_error("say with -e which kernel takes these inputs");
    return EXIT_DONE;
}

ExitStatus verify_kernels(Verifier *v, Words wanted, Family given) {
    KernelVerifier k = {.v = v};
    ExitStatus status = open_simulator(&k);
    if (status == EXIT_DONE) status = check_choice(&k, wanted, given);
    size_t count = status == EXIT_DONE ? k.module->manifest.entry_count : 0;
    for (size_t i = 0; i < count; i++) {
        if (!k.module && open_simulator(&k) != EXIT_DONE) break;
        if (wanted.len > 0 && !words_contain(wanted, k.module->manifest.entries[i].name)) continue;
        if (verify_kernel(&k, i, given) == EXIT_DONE) continue;
        status = EXIT_REJECTED;
        close_simulator(&k); // A finding lasts as long as its context.
    }
    close_simulator(&k);
    return command_finish_output() != EXIT_DONE ? EXIT_REJECTED : status;
}
