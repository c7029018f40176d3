#!/bin/sh
# files.sh ARRC: the names of sizes, and tuning files: clean, untidy, old and bad.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/driver/expect.sh
. "$here/../expect.sh"
arrc devices | grep -q arrsim || skip "the simulator needs NVRTC"

cat >program.arr <<'END'
def total (xs: []i32) = i32.sum xs
entry main (xs: []i32) = total xs + i32.i64 (#[param(bonus)] 100)
END
holds arrc --backend=cuda program.arr
block=main.total.reduce0.block_size
given '[1, 2, 3]'

run() { ./program -d sim "$@"; }
# size OPTION...: the block size that the program then has.
size() { run -L "$@" 2>&1 | sed -n "s/^size: $block = //p"; }
file() { printf '%b' "$1" >t; }
with_environment() { ARR_TUNING=t "$@"; }

# Names.
says 0 "$block (block_size) default 256, powers of two from 32 to 1024, at program.arr:1:25" run --print-params
says 0 'bonus (user) default 100, from 1, at program.arr:2:' run --print-params
says 0 "$block (block_size) default 256, set to 64" run --print-params --param $block=64
says 0 "$block (block_size)" ./program -d 'no such device' --print-params
cat >edited.arr <<'END'
def (+++) (xs: []i32) (y: i32) = i32.product (map (+ y) xs)
entry first (xs: []i32) = i32.maximum xs
#[noinline] def apart (xs: [][]i32) = map i32.sum (copy (transpose xs))

def total (xs: []i32) = i32.sum xs
entry main (xs: []i32) = total (map (* (xs +++ i32.minimum xs)) xs)
entry last (xs: [][]i32) = (apart xs, transpose xs)
END
arrc --backend=cuda --emit=imp edited.arr | sed -n 's/^size \([^:]*\):.*/\1/p' >names
holds grep -qx $block names
holds grep -qx 'main\.operator\.reduce0\.block_size' names
classes='threshold|block_size|grid_size|tile_size|register_tile_size|items_per_thread|shared_memory'
holds [ "$(grep -cvE "^(first|main|last)\..*\.($classes)\$" names)" -eq 0 ]

# Untidy files read as the clean one does, and quietly.
for text in "$block=64\nbonus=1\n" "$block=64\r\nbonus=1\r\n" "$block=64\rbonus=1" \
    "\0357\0273\0277$block=64\nbonus=1" "\n\n  $block\t=  64  \n\n bonus = +01 \n\n" \
    "# a=b\n$block=64 # c=d\n-- e\nbonus=1-- f" "$block=32\nbonus=1\n$block=\0302\024064" \
    "[cuda]\n$block=64\n[ ArrSim ] -- here\nbonus=1\n[opencl]\n$block=32\nmisspelt=1\n"; do
    file "$text"
    prints 64 size --tuning t
    prints 7i32 run --tuning t
    holds [ ! -s err ]
done
file ''
prints 256 size --tuning t

# A section for the device beats a general one, wherever it stands, and only whole words match.
file "[cuda: arrsim]\n$block=64\n[cuda]\n$block=128\n[*]\n$block=512\n[arrs]\n$block=32\n"
prints 64 size --tuning t

# What overrides what, in either order.
file "$block=64\n"
echo "$block=32" >other
prints 64 with_environment size
prints 32 with_environment size --tuning other
prints 256 with_environment size --no-tuning
prints 32 size --tuning t --tuning other
prints 128 size --default-thread-block-size 128 --tuning t
prints 512 size --param $block=512 --default-thread-block-size 128 --tuning t
prints 256 size --param $block=0 --tuning t

# Names from before format 1, which took any value.
file 'main_reduce.block_size=100\nmain_reduce.items=0\n'
prints 64 size --tuning t
prints 64 size --param main_reduce.block_size=64

# Warnings.
file "\n${block}e=64\n"
says 0 "Warning: t:2: there is no size \"${block}e\"; the nearest is $block" run --tuning t
for big in 2048 1000000 99999999999999999999999; do
    file "$block=$big"
    says 0 'is too big, and clamped to 1024' run --tuning t
    holds grep -q "^Warning: t:1: $block=" err
done
prints 1024 size --tuning t
prints 106i32 run --tuning t
file "$block=1"
says 0 'raised to 32' run --tuning t

# Errors.
for value in '' many 6.4 1e3 0x40 '64 128' 64i32 1,024 -64 0 100; do
    file "# fine\r\n$block=$value\r\n"
    refuses 1 "t:2: $block must be" run --tuning t
done
file '[opencl]\nother=many\n'
refuses 1 't:2: other must be a whole number' run --tuning t
for line in "$block 64" '=64' '[cuda' '[cuda] x=1'; do
    file "$line"
    refuses 1 't:1: expected NAME=VALUE' run --tuning t
done
refuses 1 'ARR_TUNING names that file' with_environment run
file '# arrc tuning file, format 2\n'
refuses 1 't:1: the file has format 2' run --tuning t
file '\0377\0376m\0\0=\0\061\0'
refuses 1 'not UTF-8' run --tuning t
refuses 1 'it is a folder' run --tuning .
refuses 1 'over 16 MiB' sh -c 'yes 2>/dev/null | ./program -d sim --tuning /dev/stdin'
refuses 1 "the nearest is $block" run --param main.total.reduce0.blocksize=64

# Built in.
file "# \"?\\\\ */ %s\n$block=64\nbonus=2\nbonsu=1\n[opencl]\nunknown=1\n"
says 0 't:4: there is no size "bonsu"; the nearest is bonus' arrc --backend=cuda --tuning=t program.arr
holds [ "$(grep -c 'no size' err)" -eq 1 ]
rm t
prints 8i32 run
holds [ ! -s err ]
prints 64 size --param $block=0
prints 32 size --tuning other
prints 256 size --no-tuning
file "$block=0"
says 1 "t:1: $block must be" arrc --backend=cuda --tuning=t program.arr -o never
holds [ ! -e never ]

# A library prints nothing itself, and a file that it refuses changes nothing.
echo 'entry main = #[param(bonus)] 100i64' >tuned.arr
file 'bonus=2'
holds arrc --library --tuning=t tuned.arr
holds cc -I. "$here/caller.c" tuned.c -o caller -lm -ldl -pthread
prints 2 ./caller
file 'bonus=3\nbonsu=4'
prints 't:2: there is no size "bonsu"; the nearest is bonus\n3' ./caller t
holds [ ! -s err ]
file 'bonus=3\nbonus=x'
prints 't:2: bonus must be a whole number, not "x"\n2' ./caller t

# The tools find the program's own file. Plain C passes over the kernels' sizes.
printf '%s=64\nbonus=3\n' $block >program.arr.tuning
prints 9i32 arrc run --backend=c program.arr
holds [ ! -s err ]
prints 106i32 arrc run --backend=c --no-tuning program.arr
says 0 PASS arrc verify -n 2 -s 1 -b 64 program.arr

# The tuner learns what a candidate spills without running it.
cat >local.imp <<'END'
size pick.items: items_per_thread gpu 16 cpu 16
entry main(xs: *[]i32) -> []i32
function main(n: i64, xs: global) -> (length: i64, ys: global) {
    const items = get_size pick.items
    call_kernel pick grid [1] block [const 1] {
        let own: private
        allocate own [items]i32
        for i below items {
            write i32 own[i] = i32(i * n)
        }
        let place = read i32 xs[0]
        let picked = read i32 own[i64(place)]
        write i32 xs[0] = picked
    }
    set length = n
    set ys = xs
}
END
echo '[1, 2]' >pair.in
given 'restore pair.in xs []i32\ncall main ys xs\nprepare\nset_tuning_param pick.items 64\nprepare\n'
says 0 'spills 0 64' arrc run --backend=cuda -d sim --server --live-sizes local.imp
holds grep -qx 'spills 0 256' out
given '[1, 2, 3]'

# The profile.
says 0 'main.total.reduce0 at program.arr:1:25' run -P -r 3
holds grep -qE '^ +3 .* main.total.reduce0' err
holds grep -q 'peak memory' err
prints 8i32 run --trace=trace.json -r 3
holds python3 -c '
import json
trace = json.load(open("trace.json"))
kernels = [e for e in trace["traceEvents"] if e.get("cat") == "kernel"]
assert [k["args"]["where"] for k in kernels] == ["program.arr:1:25"] * 3
assert all(a["ts"] + a["dur"] <= b["ts"] + 1 for a, b in zip(kernels, kernels[1:]))
assert trace["memory"]["device"] > 0'
refuses 1 'cannot write absent/trace.json' run --trace=absent/trace.json

finish
