// ppm.h: pictures in the binary PPM format, with a byte for each of red, green and blue.
#ifndef PPM_H
#define PPM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t height, width;
    uint8_t *pixels;
} Image;

static inline size_t image_bytes(const Image *image) {
    return (size_t)(3 * image->height * image->width);
}

// Each prints why if it fails.
bool ppm_read(const char *path, Image *image);
bool ppm_write(const char *path, const Image *image);

#endif
