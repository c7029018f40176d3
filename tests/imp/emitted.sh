#!/bin/sh
# emitted.sh ARRC: Imp text round-trips, and emitted text has the properties that speed and its
# readers depend on.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/driver/expect.sh
. "$here/../driver/expect.sh"
root=$here/../..

round_trips() {
    arrc --backend="$1" --emit=imp "$2" >first.imp &&
        arrc --backend="$1" --emit=imp first.imp >second.imp &&
        cmp first.imp second.imp &&
        arrc --backend="$1" --emit=c second.imp >second.c
}
for program in "$root"/bench/workloads/*.arr "$root/tests/library/demo.arr" "$here/programs/host.imp"; do
    for backend in c opencl cuda; do holds round_trips "$backend" "$program"; done
done
for program in "$root"/examples/*.imp "$here"/programs/*.imp; do holds round_trips cuda "$program"; done

# The parameters of a kernel, on one line.
parameters() { arrc --backend=cuda --emit=kernels "$1" | tr -s '\n ' ' ' | grep -o " $2_kernel([^)]*)" | cut -d '(' -f 2; }

cat >aliases.imp <<'END'
entry main(xs: []i8, ys: []i8, own: *[]i8) -> ()
function main(n: i64, xs: global, m: i64, ys: global, k: i64, own: global) {
    call_kernel arguments grid [1] block [const 1] { let x = read i8 xs[0] write i8 ys[0] = x }
    call_kernel consumed grid [1] block [const 1] { let x = read i8 xs[0] write i8 own[0] = x }
    let old = xs
    let next: global
    allocate next [1]i8
    for i below n {
        call_kernel stale grid [1] block [const 1] { let x = read i8 old[0] write i8 next[0] = x }
        allocate next [1]i8
        call_kernel fresh grid [1] block [const 1] { let x = read i8 old[0] write i8 next[0] = x }
        call_kernel fenced grid [1] block [const 1] { write i8 next[0] = 0 mem_fence global }
        set old = next
        call_kernel shared grid [1] block [const 1] { let x = read i8 old[0] write i8 next[0] = x }
    }
}
END
prints 'const i8 *xs, i8 *ys)' parameters aliases.imp arguments
prints 'const i8 *__restrict__ xs, i8 *__restrict__ own)' parameters aliases.imp consumed
prints 'const i8 *old, i8 *next)' parameters aliases.imp stale
prints 'const i8 *__restrict__ old, i8 *__restrict__ next)' parameters aliases.imp fresh
prints 'i8 *next)' parameters aliases.imp fenced
prints 'const i8 *old, i8 *next)' parameters aliases.imp shared

cat >pending.imp <<'END'
entry main(xs: []i8) -> ()
function main(n: i64, xs: global) {
    call_kernel first grid [1] block [const 1] { write i8 xs[0] = 0 }
    for i below n {
        call_kernel again grid [1] block [const 1] { write i8 xs[0] = 0 }
        call_kernel fails grid [1] block [const 1] { attempt { assert false, "no" } }
    }
    call_kernel tolerant grid [1] block [const 1] failure_tolerant { write i8 xs[0] = 0 }
    let x = read i8 xs[0]
    call_kernel checked grid [1] block [const 1] { write i8 xs[0] = 0 }
}
END
for kernel in first tolerant checked; do prints 'i8 *__restrict__ xs)' parameters pending.imp $kernel; done
prints 'u32 *arr_failure, i8 *__restrict__ xs)' parameters pending.imp again

cp "$root/examples/vector_add.imp" add.imp
says 0 '// add, from add.imp:' arrc --backend=opencl --emit=kernels add.imp
says 0 '        sums[i] = x + y;' arrc --backend=opencl --emit=kernels add.imp
holds test "$(grep -c '^ARR_FN' out)" -eq 0
says 0 '__launch_bounds__' arrc --backend=cuda --emit=kernels add.imp
holds grep -q '#line [0-9]* "add.imp"' out
says 1 'needs --backend=cuda or --backend=opencl' arrc --backend=c add.imp
echo 'entry main(xs: []i8) -> () function main(n: i64, xs: host) {}' >host.imp
says 1 'needs --backend=c' arrc --backend=cuda host.imp

cat >trace.imp <<'END'
entry main() -> () function main() {
    trace "%s \"*/\\ ??/ ", -1i8 trace " ", 18446744073709551615u64 trace " ", 0.5f16 trace " ", true
    trace "\n"
}
END
says 0 '%s "*/\ ??/ -1 18446744073709551615 0.5 true' arrc run --backend=c trace.imp
finish
