#!/bin/sh
# hosts.sh ARRC c MESON BUILD: a library keeps its meaning under an application's own build settings.
# shellcheck source=tests/library/building.sh
. "$(dirname "$0")/building.sh"

cat >floats.arr <<'PROGRAM'
entry is_nan (x: f32) = f32.isnan x
entry absorbed (big: f32) (I: f32) = big + I - big
PROGRAM
cat >main.c <<'CALLER'
#include <complex.h>
#include <string.h>

#include "floats.h"

int main(void) {
    struct floats_context_config *config = floats_context_config_new();
    struct floats_context *ctx = floats_context_new(config);
    float nan, rest = 1;
    bool is_nan = false;
    memcpy(&nan, &(uint32_t){0x7fc00000}, sizeof nan);
    floats_entry_is_nan(ctx, &is_nan, nan);
    floats_entry_absorbed(ctx, &rest, 1e20f, 1);
    printf("%d %g\n", is_nan, rest);
    floats_context_free(ctx);
    floats_context_config_free(config);
}
CALLER
holds library floats.arr
for compiler in gcc clang; do
    command -v $compiler >/dev/null || continue
    for flag in -ffast-math -ffinite-math-only -D_POSIX_C_SOURCE=199309L; do
        holds $compiler -std=c11 -O2 $flag main.c floats.c -lm -ldl -pthread -o main
        prints '1 0' ./main
    done
done

# A plug-in in C++, whose project enables no C, and asks for an old one in case.
if command -v cmake >/dev/null && command -v c++ >/dev/null; then
    holds "$3" install -C "$4" --quiet --no-rebuild --destdir "$work/staged"
    installed=$(find "$work/staged" -type f -path '*/bin/arrc')
    printf '#include "my-floats.h"\nvoid *start() { return my_floats_context_new(my_floats_context_config_new()); }\n' >plug.cpp
    cat >CMakeLists.txt <<'PROJECT'
cmake_minimum_required(VERSION 3.20)
project(plug CXX)
set(CMAKE_C_STANDARD 90)
find_package(arrc CONFIG REQUIRED)
arr_add_library(my-floats floats.arr)
add_library(plug SHARED plug.cpp)
target_link_libraries(plug my-floats)
PROJECT
    says 0 'Generating done' cmake -G Ninja -B build -DCMAKE_PREFIX_PATH="${installed%/bin/arrc}"
    says 0 libplug.so cmake --build build
fi
finish
