// caller.c: loads a tuning file into a library made of `entry main = #[param(bonus)] 100`.
#include <stdio.h>

#include "tuned.h"

int main(int argc, char **argv) {
    struct tuned_context_config *config = tuned_context_config_new();
    if (argc > 1 && tuned_context_config_load_tuning_file(config, argv[1]) != 0)
        printf("%s\n", tuned_context_config_get_error(config));
    struct tuned_context *ctx = tuned_context_new(config);
    int64_t bonus = 0;
    int failed = tuned_entry_main(ctx, &bonus) || tuned_context_sync(ctx);
    printf("%s%d\n", tuned_context_get_warnings(ctx), (int)bonus);
    tuned_context_free(ctx);
    tuned_context_config_free(config);
    return failed;
}
