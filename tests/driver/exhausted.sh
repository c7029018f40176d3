#!/bin/sh
# Running out of memory or stack is an error, on the backend that the second argument names.
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/expect.sh"
backend=$2

cat >large.arr <<'END'
entry main (n: i64) = iota n
entry square (n: i64) = replicate n (replicate n 1i32)
entry within (n: i64) = map (\i -> (opaque (iota (n + i)))[i]) (iota 4)
def descend (n: i64) : i64 = if n == 0 then 0 else 1 + descend (n - 1) * 3
entry deep (n: i64) = descend n
END

if [ "$backend" = interpreter ]; then
    large() { arrc run -q --backend=interpreter large.arr "$@"; }
else
    holds arrc --backend="$backend" large.arr
    [ "$backend" != cuda ] || export ARR_DEVICE=sim
    large() { ./large "$@"; }
fi
if [ "$backend" = opencl ]; then
    printf -- '-- ==\n-- input { 1i64 } output { [0i64] }\ndef main n = iota n\n' >probe.arr
    arrc test --backend=opencl --skip-without-device probe.arr >out
    [ $? -ne 77 ] || skip 'there is no OpenCL device'
fi

# lacks_memory ENTRY INPUT SIZE POSITION
lacks_memory() {
    given "$2"
    says 1 "memory: cannot allocate $3" large -e "$1"
    holds grep -q "^  at large.arr:$4" err
}
export ASAN_OPTIONS="${ASAN_OPTIONS:-}:allocator_may_return_null=1"
lacks_memory main 1099511627776 '1099511627776 x 8 bytes' 1:23
lacks_memory main 4611686018427387904 '4611686018427387904 x 8 bytes' 1:23
lacks_memory square 4294967296 'over 2^62 x 4 bytes' 2:
lacks_memory within 1099511627776 '' 3:

# A sanitizer reports the overflow itself.
given -1
nm "$arrc" | grep -q __asan || says 1 'too deep' large -e deep
finish
