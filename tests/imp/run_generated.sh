#!/bin/sh
# run_generated.sh ARRC DEVICE TEST: runs a test of generated.h on c, opencl, lanes, sim or cuda.
here=$(cd "$(dirname "$0")" && pwd)
test=$(cd "$(dirname "$3")" && pwd)/$(basename "$3")
# shellcheck source=tests/driver/expect.sh
. "$here/../driver/expect.sh"
# shellcheck source=tests/imp/device.sh
. "$here/device.sh"

# Undefined behaviour in generated C traps, and needs no sanitizer library to do so. A sanitized
# build's runtime does need that library, which trapping would leave out of the link.
on_error=-fsanitize-undefined-trap-on-error
if grep -q __ubsan_handle "$arrc"; then on_error=-fno-sanitize-recover=all; fi
export CFLAGS="-O0 -fsanitize=undefined,float-cast-overflow $on_error"
"$test" write "$2" >program.imp &&
    arrc --backend="$backend" --fp=strict program.imp -o program &&
    ./program -b </dev/null >results &&
    "$test" judge "$backend" <results
