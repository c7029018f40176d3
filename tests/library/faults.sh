#!/bin/sh
# faults.sh ARRC DEVICE: runs faults_test.c.
# shellcheck source=tests/library/building.sh
. "$(dirname "$0")/building.sh"

holds library --tuple-parts "$here/faults.arr" -o faulty
holds link faulty.c "$here/faults.c" "$here/faults_test.c" -o faults \
    -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=posix_memalign,--wrap=free,--wrap=dlsym
says 0 'faults gave errors' ./faults
holds test ! -s err
cat out
finish
