#!/bin/sh
# What decides each kernel pattern's speed on a GPU, as the simulator counts it: launches, bytes,
# bank conflicts, barriers and atomics; and the instructions that its PTX must and must not have.
here=$(cd "$(dirname "$0")" && pwd)
program=counted.arr
# shellcheck source=tests/kernels/counting.sh
. "$here/counting.sh"

n=131072

simulate saxpy "[$n]f32" "[$n]f32"
one_clean_launch
exactly barriers 0
words read $((2 * n)) 0
words write $n 0
exactly global_requests $((3 * n / 128))

# The two reads are of one window, which is loaded in aligned vectors.
simulate differences "[$((n + 1))]f32"
words read $n 1

for entry in "total [$n]f32" "ordered [$n]i32"; do
    # shellcheck disable=SC2086
    simulate $entry
    one_clean_launch
    words read $n 2
done

for length in 1 2 3 12 16 17 64 1024 32768; do
    rows=$((n / length))
    simulate row_sums "[$rows][$length]f32"
    one_clean_launch
    words read $((rows * length)) 2
done

simulate column_sums "[512][256]f32"
exactly launches 1
words read $n 2

for entry in "prefixes [$n]f32" "row_prefixes [4096][32]f32" "row_prefixes [8][16384]f32"; do
    # shellcheck disable=SC2086
    simulate $entry
    one_clean_launch
    words read $n 2
    words write $n 2
done

# Small blocks make look-backs long. Their float sums must not depend on the order of blocks.
options=--default-thread-block-size=32
for entry in prefixes total; do
    for seed in 0 1 2; do
        export ARR_SIM_SEED=$seed
        simulate "$entry" "[$n]f32"
        mv results "results$seed"
    done
    holds cmp -s results0 results1
    holds cmp -s results0 results2
done
unset ARR_SIM_SEED

# Counters and statuses are left ready for the next call, so only the first fills them.
options=
simulate prefixes "[$n]f32"
first_call=$(total global_write_bytes)
options=--runs=1 # After a call to warm up.
simulate prefixes "[$n]f32"
between global_write_bytes $((8 * n)) $((2 * first_call - 1))
options=

simulate below 2f32 "[$n]f32"
exactly launches 1
words read $n 3
words write $n 3
simulate below 0.5f32 "[$n]f32"
words write $((n * 49 / 100)) 9
simulate below 0f32 "[$n]f32"
between global_write_bytes 0 $((n / 10))

options=--default-num-thread-blocks=8
for bins in 1 64; do
    simulate counts ${bins}i64 "[$n]f32"
    words read $n 1
    between global_atomics $bins $((8 * bins))
    exactly bank_conflicts 0
done
options=

simulate scattered "[$n]f32" "[32]f32"
between global_write_bytes 128 384

# A side of three leaves the long rows misaligned unless they are a multiple of eight.
for shape in "[512][256]" "[32768][3]" "[3][32768]"; do
    simulate transposed "${shape}f32"
    one_clean_launch
    count=$(($(echo "$shape" | sed 's/\]\[/*/; s/[][]//g')))
    words read $count 0
    words write $count 0
done

options=--default-threshold=1
simulate product "[256][32]f32" "[32][256]f32"
one_clean_launch
words read $((256 * 256 * 32 * 2 / 128)) 0
words write $((256 * 256)) 0
options=

# Read in place, each word would cost a whole sector.
simulate hashes "[2048][64]i32"
one_clean_launch
words read $n 0

for entry in saxpy total ordered row_sums prefixes below counts; do
    has_ptx $entry 'ld\.global\.nc\.v4'
done
for entry in total ordered row_sums prefixes; do has_ptx $entry 'shfl\.sync'; done
has_ptx saxpy 'st\.global\.v4'
has_ptx product 'ld\.shared\.v4'
has_ptx counts '(atom|red)\.shared\.add'
for entry in saxpy row_sums column_sums row_prefixes below copy32 product; do
    lacks_ptx $entry '(div|rem)\.[su]64'
done

# `transposed` and `hashes` each have one transpose, with sizes of its own.
holds [ "$(grep -c '^\.visible \.entry .*transpose_tiles' ptx)" -eq 2 ]

finish
