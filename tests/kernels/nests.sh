#!/bin/sh
# The launches, bytes and instructions of reductions and of the versions of nests.
here=$(cd "$(dirname "$0")" && pwd)
program=nests.arr
# shellcheck source=tests/kernels/counting.sh
. "$here/counting.sh"

# traffic WORDS PERCENT: reads and writes together are at least that, and at most so much more.
traffic() {
    moved=$(($(total global_read_bytes) + $(total global_write_bytes)))
    [ $moved -ge $((4 * $1)) ] && [ $moved -le $((4 * $1 * (100 + $2) / 100)) ]
    record $? "$case_name: $moved bytes move, not within $2% of $((4 * $1))"
}

launched() {
    grep -q "\"name\": \"${entry}_$1" stats
    record $? "$case_name should launch $1"
}

n=1000000

simulate dot "[$n]f32" "[$n]f32"
one_clean_launch
traffic $((2 * n)) 2

for entry in "siblings [$n]f32" "best_span [$n]i32"; do
    # shellcheck disable=SC2086
    simulate $entry
    one_clean_launch
    traffic $n 2
done

for length in 1 3 16 33 89 91 250 1001 62501 $n; do
    rows=$((n / length))
    simulate row_sums "[$rows][$length]f32"
    one_clean_launch
    traffic $((rows * length + rows)) 10
done

simulate row_sums "[1][$((1 << 24))]f32"
one_clean_launch
traffic $((1 << 24)) 1

for length in 3 17 33 129 1000 1001 250000; do
    rows=$((n / length))
    simulate column_sums "[$rows][$length]f32"
    exactly launches 1
    traffic $((rows * length + length)) 30
done

simulate column_sums "[1000][1000]f32"
launched column_groups

# An elementwise operator on rows is a reduction of columns.
simulate vector_sum "[1000][1000]f32"
exactly launches 1
traffic $n 3

# Small constant shapes are scalars; any other is folded by teams, in three rounds of eight.
simulate small_products "[4096][2][2]i32"
launched reduce
between launches 1 2
simulate products "[512][8][8]i32"
launched shared_rows
between launches 3 5

# Each threshold of a sum of rows takes it from one mapping to the next.
threshold() { ./counted --print-params 2>/dev/null | grep -o "^row_sums\.[a-z_0-9]*$1\.threshold"; }
never=$((1 << 62))
simulate row_sums "[4][16384]f32"
between global_atomics 8 64
options="--param=$(threshold 'reduce0\.split_length')=$never"
simulate row_sums "[4][16384]f32"
exactly global_atomics 0
exactly barriers 4
options="--param=$(threshold 'reduce0\.block_length')=$never"
simulate row_sums "[4][16384]f32"
exactly barriers 0
traffic 65536 1
options="--param=$(threshold 'reduce0\.team_length')=$never"
simulate row_sums "[4][16384]f32"
words read $((2 * 65536)) 0
options=

simulate softmax "[1000][1000]f32"
one_clean_launch
launched register_rows
traffic $((2 * n)) 1
between peak_device_bytes $((8 * n)) $((9 * n))

# A row that starts within a sector is shifted, so that only its ends share one.
simulate softmax "[1000][1001]f32"
one_clean_launch
traffic $((2 * 1001000)) 1

for length in 1000 1001; do
    simulate shares "[200][$length]f32"
    one_clean_launch
    launched register_rows
    traffic $((2 * 200 * length)) 1
done

# Two reductions, and a barrier for each; none if a row takes at most a warp.
options=--default-num-thread-blocks=8
simulate softmax "[256][1024]f32"
exactly barriers $((2 * 256 / 4))
simulate layer_norm "[1024][128]f32"
one_clean_launch
exactly barriers 0
traffic $((2 * 1024 * 128)) 1
options=

simulate softmax "[8][20000]f32"
one_clean_launch
launched shared_rows
traffic $((2 * 8 * 20000)) 1

# The weights take the place of the row, so this still fits.
options=--default-threshold=1
simulate softmax "[2][50000]f32"
one_clean_launch
options=

# Too long for a block, so the rows are split and read for each step.
simulate softmax "[2][70000]f32"
exactly launches 3
traffic $((4 * 2 * 70000)) 5

simulate both_ways "[200][1000]f32"
one_clean_launch
traffic $((2 * 200 * 1000)) 1

simulate smoothed "[1000]f32"
exactly launches 1
traffic 2000 2

# With a thread for each row, each word would cost a whole sector.
options=--default-num-thread-blocks=8
for entry in "ragged [150000]f32" "ragged_loop [150000]f32" "ragged_while [150000]i32"; do
    # shellcheck disable=SC2086
    simulate $entry
    launched ragged_rows
    traffic $((150000 + 10000)) 25
done
options=

# A scan of columns copies nothing. If they are too few to fill the device, it reads them twice.
simulate running_rows "[128][8192]f32"
one_clean_launch
traffic $((2 << 20)) 1
simulate running_rows "[1000][1000]f32"
exactly launches 2
traffic $((5 * n / 2)) 20

# Threads that go along long rows copy nothing either.
simulate two_passes "[256][1024]f32"
one_clean_launch
launched walked_rows
traffic $((2 << 18)) 1
simulate recurrence "[256][1024]f32"
one_clean_launch
traffic $((3 << 18)) 1

# Long rows that are read out of order need a transposed copy, which serves all ten rounds.
simulate scrambled "[1024][256]i32" "[1024]i32"
exactly launches 11
traffic $((12 * 1024 * 256)) 2

# The points are read once, and each read of a centre serves two of them in every lane.
simulate nearest "[16][8]f32" "[16384][8]f32"
launched jammed_rows
words read $((16384 * 8 + 16384 * 16 * 8 * 8 / 64)) 0

for entry in dot siblings best_span row_sums column_sums softmax layer_norm; do
    has_ptx $entry 'ld\.global\.nc\.v4'
done
for entry in softmax layer_norm; do has_ptx $entry 'st\.global\.v4'; done
for entry in dot row_sums column_sums softmax shares both_ways nearest; do
    lacks_ptx $entry '(div|rem)\.[su]64'
    lacks_ptx $entry '\.local'
done

if command -v ptxas >/dev/null; then
    ptxas -arch=sm_90 -v ptx -o cubin 2>usage
    holds grep -q '0 bytes spill stores' usage
    holds [ "$(grep 'spill stores' usage | grep -vc '^ *0 bytes stack frame, 0 bytes spill')" -eq 0 ]
else
    echo "ptxas is not installed, so spills were not checked"
fi

finish
