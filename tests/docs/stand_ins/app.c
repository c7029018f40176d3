// The application that docs/builds.md builds.
#include <stdlib.h>

#include "prog.h"

int main(void) {
    struct prog_context_config *config = prog_context_config_new();
    struct prog_context *ctx = prog_context_new(config);
    struct prog_f32_1d *xs = prog_new_f32_1d(ctx, (float[]){1, 2, 3}, 3);
    float total = 0;
    int status = prog_entry_main(ctx, &total, xs);
    prog_free_f32_1d(ctx, xs);
    prog_context_free(ctx);
    prog_context_config_free(config);
    return status == PROG_SUCCESS && total == 14 ? EXIT_SUCCESS : EXIT_FAILURE;
}
