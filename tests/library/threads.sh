#!/bin/sh
# threads.sh ARRC DEVICE: runs context_test.c under the thread sanitizer.
# shellcheck source=tests/library/building.sh
. "$(dirname "$0")/building.sh"

! ldd "$arrc" | grep -q 'lib[at]san' || skip "arrc is built with a sanitizer"
holds library "$here/demo.arr" -o demo
holds link -g -fsanitize=thread demo.c "$here/context_test.c" -o context
# The sanitizer cannot map its shadow under every randomised layout.
says 0 'checks held' setarch "$(uname -m)" -R ./context
holds test ! -s err
finish
