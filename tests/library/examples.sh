#!/bin/sh
# examples.sh ARRC DEVICE MESON BUILD EXAMPLE SANITIZER: builds an example with its own build system
# against an installed arrc that has been moved, and runs it under the sanitizer.
# shellcheck source=tests/library/building.sh
. "$(dirname "$0")/building.sh"
meson=$3 example=$5 sanitizer=$6
need() { for tool; do command -v "$tool" >/dev/null || skip "$tool is not installed"; done; }

# An instrumented simulator would need its own sanitizer in the example.
! ldd "$arrc" | grep -q 'lib[at]san' || skip "arrc is built with a sanitizer"
holds "$meson" install -C "$4" --quiet --no-rebuild --destdir "$work/staged"
installed=$(find staged -type f -path '*/bin/arrc')
mv "${installed%/bin/arrc}" moved
LD_LIBRARY_PATH=$(dirname "$(find "$work/moved" -name libarrsim.so)"):$LD_LIBRARY_PATH
PKG_CONFIG_PATH=$(dirname "$(find "$work/moved" -name arrc.pc)")
export PKG_CONFIG_PATH CMAKE_PREFIX_PATH="$work/moved${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}"
export CFLAGS="-O0 -g -Werror -fsanitize=$sanitizer" LDFLAGS="-fsanitize=$sanitizer"
export ASAN_OPTIONS=detect_leaks=1:protect_shadow_gap=0
export LSAN_OPTIONS="suppressions=$here/leaks.supp:print_suppressions=0"
cp -R "$here/../../examples/$example" source

# The thread sanitizer cannot map its shadow under every randomised layout.
sanitized() { setarch "$(uname -m)" -R "$@"; }
builds() { says 0 '' "$@"; }

run_picture() {
    need pkg-config python3
    builds "$meson" setup build source -Darr_backend="$backend"
    builds ninja -C build
    says 0 'no work to do' ninja -C build
    holds python3 "$here/picture_reference.py" make in.ppm
    prints '' sanitized build/sketch in.ppm out.ppm
    holds test ! -s err
    holds python3 "$here/picture_reference.py" check out.ppm
    refuses 1 'this is no binary PPM file' sanitized build/sketch source/main.c out.ppm
    [ "$backend" = c ] || return 0
    prints '' sanitized build/sketch fractal.ppm
    prints '360 240' sed -n 2p fractal.ppm
}

run_shared_stream() {
    need cmake
    cmake -G Ninja -S source -B build -DARR_BACKEND="$backend" -DSIMULATE="${ARR_DEVICE:+ON}" >log 2>&1
    ! grep -E 'Could (not|NOT) find (CUDA_HEADERS|NVRTC_HEADERS|OpenCL)' log ||
        skip "the driver's headers are not installed"
    says 0 'Generating done' cat log
    builds cmake --build build
    says 0 'no work to do' cmake --build build
    # A sine of amplitude 2 that is cut off at 1 loses the root of 2 - 3 sqrt(3) / pi.
    prints 'peak 2.000, clipped to 1.000; distortion 0.588' sanitized build/shared_stream
    holds test ! -s err
}

run_heat_mpi() {
    need mpicc mpirun make
    # A suppression can name Open MPI's plug-ins only while they are loaded.
    echo 'int dlclose(void *library) { return !library; }' >source/keep_loaded.c
    builds make -C source BACKEND="$backend" ARRC="$work/moved/bin/arrc" CFLAGS="$CFLAGS keep_loaded.c"
    # The plate starts in its slowest mode, which each step multiplies by this.
    left=$(awk 'BEGIN { printf "%.9f", ((1 + 4 * cos(atan2(0, -1) / 49)) / 5) ^ 25 }')
    prints "2 ranks: $left of the heat is left after 25 steps" \
        sanitized mpirun -n 2 --allow-run-as-root --oversubscribe --bind-to none --host localhost:2 \
        --mca pml ob1 --mca btl self,vader --mca btl_vader_single_copy_mechanism none \
        --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 source/diffuse
    holds test ! -s err
}

"run_$example"
finish
