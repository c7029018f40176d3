// sketch [IN.ppm] OUT.ppm: inks the edges of a picture, or of a fractal if it is given none.
// The picture stays on the device between the steps.
#include <stdio.h>
#include <stdlib.h>

#include "picture.h"
#include "ppm.h"

enum { FRACTAL_HEIGHT = 240, FRACTAL_WIDTH = 360, BLURS = 1 };

// NULL after a failure, as with the library's own functions.
static struct picture_u8_3d *original(struct picture_context *ctx, const Image *image) {
    if (image->pixels) return picture_new_u8_3d(ctx, image->pixels, image->height, image->width, 3);
    struct picture_u8_3d *fractal = NULL;
    picture_entry_fractal(ctx, &fractal, image->height, image->width);
    return fractal;
}

// Returns 0, or a status with a message in the context. Freeing NULL is harmless.
static int sketch(struct picture_context *ctx, const Image *image, uint8_t *result) {
    struct picture_u8_3d *before = original(ctx, image), *after = NULL;
    struct picture_f32_2d *steepness = NULL;
    int status =
        before ? picture_entry_edges(ctx, &steepness, BLURS, before) : PICTURE_SYSTEM_ERROR;
    if (status == PICTURE_SUCCESS) status = picture_entry_ink(ctx, &after, steepness, before);
    if (status == PICTURE_SUCCESS) status = picture_values_u8_3d(ctx, after, result);
    picture_free_u8_3d(ctx, before);
    picture_free_f32_2d(ctx, steepness);
    picture_free_u8_3d(ctx, after);
    return status;
}

static bool sketch_on_device(const Image *image, uint8_t *result) {
    struct picture_context_config *config = picture_context_config_new();
    struct picture_context *ctx = picture_context_new(config);
    char *error = picture_context_get_error(ctx);
    if (!error && sketch(ctx, image, result) != PICTURE_SUCCESS)
        error = picture_context_get_error(ctx);
    bool succeeded = !error;
    if (error) fprintf(stderr, "sketch: %s\n", error);
    free(error);
    picture_context_free(ctx);
    picture_context_config_free(config);
    return succeeded;
}

int main(int argc, char **argv) {
    if (argc != 2 && argc != 3) {
        fputs("usage: sketch [IN.ppm] OUT.ppm\n", stderr);
        return 2;
    }
    Image image = {FRACTAL_HEIGHT, FRACTAL_WIDTH, NULL};
    if (argc == 3 && !ppm_read(argv[1], &image)) return 1;
    Image result = {image.height, image.width, malloc(image_bytes(&image))};
    if (!result.pixels) fputs("sketch: out of memory\n", stderr);
    bool succeeded = result.pixels && sketch_on_device(&image, result.pixels) &&
                     ppm_write(argv[argc - 1], &result);
    free(image.pixels);
    free(result.pixels);
    return !succeeded;
}
