// ppm.c: see ppm.h.
#include "ppm.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { LARGEST_SIDE = 1 << 15 };

// A number of the header and the blank after it, or 0. Comments may come before it.
static int64_t read_number(FILE *file) {
    int c = fgetc(file);
    for (bool in_comment = false; c != EOF && (in_comment || c == '#' || isspace(c));
         c = fgetc(file))
        in_comment = c == '#' || (in_comment && c != '\n');
    int64_t number = 0;
    for (; isdigit(c) && number <= LARGEST_SIDE; c = fgetc(file)) number = 10 * number + c - '0';
    return isspace(c) && number <= LARGEST_SIDE ? number : 0;
}

// What is wrong, or NULL.
static const char *read_image(FILE *file, Image *image) {
    if (fgetc(file) != 'P' || fgetc(file) != '6') return "this is no binary PPM file";
    image->width = read_number(file);
    image->height = read_number(file);
    if (image->width == 0 || image->height == 0) return "the width or height is bad";
    if (read_number(file) != 255) return "only 8 bits for each colour are supported";
    if (!(image->pixels = malloc(image_bytes(image)))) return "out of memory";
    if (fread(image->pixels, image_bytes(image), 1, file) == 1) return NULL;
    free(image->pixels);
    return "the file ends too early";
}

bool ppm_read(const char *path, Image *image) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        return false;
    }
    const char *problem = read_image(file, image);
    if (problem) fprintf(stderr, "%s: %s\n", path, problem);
    fclose(file);
    return !problem;
}

bool ppm_write(const char *path, const Image *image) {
    FILE *file = fopen(path, "wb");
    bool is_written =
        file &&
        fprintf(file, "P6\n%" PRId64 " %" PRId64 "\n255\n", image->width, image->height) > 0 &&
        fwrite(image->pixels, image_bytes(image), 1, file) == 1;
    if (file && fclose(file) != 0) is_written = false;
    if (!is_written) perror(path);
    return is_written;
}
