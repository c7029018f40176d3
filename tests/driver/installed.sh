#!/bin/sh
# An installed arrc works away from its build folder: installed.sh ARRC MESON BUILD
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/expect.sh"

arrc devices | grep -q '^  sim ' || skip "NVRTC is not installed"
says 0 libarrrt.a "$2" install -C "$3" --no-rebuild --destdir "$work/odd, place"
arrc=$(find "$work/odd, place" -type f -name arrc)
write_sum sum.arr
given '[1, 2, 3]'
prints 6i32 arrc run -d sim sum.arr
find "$work/odd, place" -name libarrrt.a -exec rm {} +
refuses 1 'cannot find libarrrt.a' arrc sum.arr
finish
