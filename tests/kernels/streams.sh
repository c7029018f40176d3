#!/bin/sh
# The traffic of maps, scans, filters, histograms and sorts, as the simulator counts it.
here=$(cd "$(dirname "$0")" && pwd)
program=streams.arr
# shellcheck source=tests/kernels/counting.sh
. "$here/counting.sh"

n=1000000

# moves BYTES PERCENT: reads and writes together are at most so much more.
moves() {
    moved=$(($(total global_read_bytes) + $(total global_write_bytes)))
    [ "$moved" -ge "$1" ] && [ "$moved" -le $(($1 * (100 + $2) / 100)) ]
    record $? "$case_name: it moves $moved bytes, not within $2% of $1"
}

simulate saxpy 2f32 "[$n]f32" "[$n]f32"
one_clean_launch
exactly barriers 0
moves $((12 * n)) 0

# A misaligned request touches five sectors, not four.
simulate shifted "[$((n + 1))]f32"
one_clean_launch
moves $((8 * n)) 13

simulate prefixes "[$n]i32"
one_clean_launch
moves $((8 * n)) 2

simulate restarting "[$n]bool" "[$n]i32"
one_clean_launch
moves $((9 * n)) 5

for kept in "0f32 0" "0.5f32 49" "2f32 100"; do
    simulate below "${kept% *}" "[$n]f32"
    exactly launches 1
    moves $((4 * n + 4 * n * ${kept#* } / 100)) 5
done

n=262144

simulate parted "[$n]f32"
exactly launches 1
words read $n 5

# Uniform, skewed and single-bin input. A block adds to each bin of the result at most once.
options=--default-num-thread-blocks=8
for power in 1 4 0; do
    simulate counts 100i64 ${power}i32 "[$n]f32"
    words read $n 2
    between global_atomics 1 800
done

# These bins do not fit in shared memory. A thread adds a run of equal ones at once.
options="--default-num-thread-blocks=2"
simulate counts 200000i64 0i32 "[$n]f32"
between global_atomics 1 2048
simulate counts 200000i64 1i32 "[$n]f32"
between global_atomics $((n * 99 / 100)) $n
one_pass=$(total global_read_bytes)
mv results in_one_pass

options="$options --default-threshold=1"
simulate counts 200000i64 1i32 "[$n]f32"
between global_atomics $((n * 99 / 100)) $n
between global_read_bytes $((one_pass + 4 * n * 99 / 100)) $((one_pass + 4 * n * 101 / 100))
holds cmp -s results in_one_pass

# A key is read five times and written four. A class's run in a tile starts and ends within sectors,
# which count in full here, though a cache joins them to their neighbours.
options=--default-num-thread-blocks=8
simulate sorted "[$n]u32"
exactly launches 7
exactly host_syncs 1
words read $((5 * n)) 12
words write $((4 * n)) 75

# More blocks than a grid's second and third dimensions could hold.
arrc --backend=c "$here/$program" -o sequential || exit 1
options="--default-thread-block-size=32 --default-items-per-thread=1 -L"
for entry in mapped_backwards scanned_backwards; do
    simulate $entry "[2100000]u8"
    holds grep -q 'grid 65625 x 1 x 1' err
    ./sequential -e "$entry" -b <values >expected
    holds cmp -s results expected
done

has_ptx counts '(atom|red)\.shared\.add\.u32'
lacks_ptx counts 'shared\.(add|cas)\.[bu]64'
for entry in saxpy prefixes restarting below counts; do has_ptx $entry 'ld\.global\.nc\.v4'; done
has_ptx divided 'ld\.global\.nc\.v2'
has_ptx hashed 'cvt\.rn\.f32\.[su]32'
for entry in saxpy prefixes below counts divided hashed sorted; do
    lacks_ptx $entry '(div|rem)\.[su]64'
done

finish
