// library_omissions.h: what stands in for the files that a library has no use for, and leaves out.
#if !ARR_KNOWS_DEVICES
#define arr_pages_free(common) (void)0
#define arr_kernels_build(ctx, config) ARR_OK
#define arr_kernels_release(ctx) ARR_OK
#define arr_kernels_text(program, text) (void)0
#define arr_cache_default_directory(directory) (void)0
#define arr_doubt_join(ctx, doubt) ARR_OK
#define arr_doubt_drop(doubt) (void)0
#define arr_wait(ctx) ARR_OK
#endif
#if !ARR_KNOWS_SIZES
#define arr_sizes_settle(ctx, config) ((ctx)->device_title[0] = 'c', ARR_OK)
#define arr_size_index(program, name) (-1)
#define arr_size_class_name(size_class) NULL
#define arr_context_set_size(ctx, index, value) ARR_OK
#define arr_tuning_load(config, path, error) true // One file may serve all backends.
#endif
