#!/bin/sh
# What decides the speed of the tiled kernels on a GPU: their traffic and bank conflicts as the
# simulator counts them, and the instructions that they compile to.
here=$(cd "$(dirname "$0")" && pwd)
program=tiled.arr
# shellcheck source=tests/kernels/counting.sh
. "$here/counting.sh"

# ran KERNEL: the last simulation launched a kernel whose name ends so.
ran() {
    grep -q "\"name\": \"[a-z_0-9]*$1_kernel\"" stats
    record $? "$case_name should launch $1"
}

# stencil ENTRY TYPE ITEMS
stencil() {
    simulate "$1" "$2"
    ran stencil_tiles
    one_clean_launch
    words read "$3" 40
    has_ptx "$1_stencil" 'ld\.global\.nc\.v4'
    lacks_ptx "$1_stencil" '(div|rem)\.[su]64'
}

stencil ring '[100003]f32' 100003
words read 100003 2
stencil bordered '[256][1024]f32' 262144
words write 262144 2
stencil bordered '[257][1021]f32' 262397
stencil blurred '[512][1024]f32' 524288
stencil solid '[66][66][258]f32' 1123848

stencil colours '[128][341][3]f32' 130944
simulate flat_grid 128i64 1024i64 '[131072]f32'
ran stencil_tiles
words read 131072 40

# A window of any size is read once, and a stencil that is only reduced is never stored.
simulate convolved '[516][516]f32' '[5][5]f32'
ran stencil_tiles
one_clean_launch
words read $((516 * 516)) 40
simulate smoothed 4i64 '[100003]f32'
ran stencil_tiles
one_clean_launch
words read 100003 5
simulate residual '[256][1024]f32'
ran stencil_tiles
exactly bank_conflicts 0
words read 262144 40
between global_write_bytes 0 $((262144 / 3))

# Two steps take one launch, and an odd one out another.
simulate relaxed 3i32 '[128][1024]f32'
exactly launches 2
exactly bank_conflicts 0
words read $((2 * 131072)) 50
words write $((2 * 131072)) 2

# Each query is read once for each 32 keys, and each key once for each 128 queries.
simulate best_scores '[256][48]f32' '[64][48]f32'
ran best_scores_product
exactly bank_conflicts 0
words read $((2 * 48 * (256 + 64))) 5
between peak_device_bytes 0 $((4 * 48 * (256 + 64) + 4 * 256 * 64 / 2))

# Each element of a and b is read once for each tile of 128, and c once.
options=--default-threshold=1
simulate gemm 2f32 '[256][32]f32' '[32][384]f32' '[256][384]f32'
ran large_product
one_clean_launch
words read $((256 * 384 * 32 * 2 / 128 + 256 * 384)) 0
words write $((256 * 384)) 0
simulate gemm 2f32 '[250][33]f32' '[33][251]f32' '[250][251]f32'
ran large_product_unaligned
one_clean_launch

# Of the 16 tiles, the 6 above the diagonal read nothing.
simulate lower '[512][16]f32'
one_clean_launch
words read $((10 * 2 * 128 * 16)) 0
options=

# One tile could not fill the device, so its steps are cut.
simulate gemm 2f32 '[64][2048]f32' '[2048][64]f32' '[64][64]f32'
ran product_finish
exactly launches 2
exactly bank_conflicts 0

for side in 16 32; do
    simulate small_products "[256][$side][$side]f32" "[256][$side][$side]f32"
    ran batched_product
    one_clean_launch
    words read $((2 * 256 * side * side)) 0
    words write $((256 * side * side)) 0
done

# A block of 512 rows reads each body once, in each of 8 parts of the range.
simulate forces '[2048]f32' '[2048]f32' '[2048]f32'
ran all_pairs
exactly bank_conflicts 0
between global_read_bytes 0 $((4 * 2048 * (3 * 4 + 3 * 8)))

# In each round, a block of 128 items reads the common array once.
simulate descended 2i32 '[2048]f32' '[96]f32'
ran common_reads
one_clean_launch
words read $((2048 + 2 * 16 * 96)) 0

# A product is tiled although its rows, or all its elements, are then reduced.
for reduced in scores squared_norm; do
    simulate $reduced '[128][32]f32' '[128][32]f32'
    ran ${reduced}_product
done

# Short vectors are scalars in registers, so no array of all the pairs is made.
for pulls in pulls looped_pulls; do
    simulate $pulls '[2048][3]f32'
    ran all_pairs
    between peak_device_bytes 0 $((2048 * 2048))
done

for length in 6 32 57; do
    simulate running "[2048][$length]f32"
    ran whole_rows
    one_clean_launch
    words read $((2048 * length)) 0
    words write $((2048 * length)) 0
done

for shape in '[1000][1000]' '[16384][2]' '[16384][4]' '[6][16384]' '[16384][12]' '[40][4096]'; do
    simulate transposed "${shape}f32"
    one_clean_launch
    count=$(($(echo "$shape" | sed 's/\]\[/*/; s/[][]//g')))
    words read $count 0
    words write $count 0
done

# A line of 64 elements that starts within a sector touches one more.
simulate transposed '[501][499]f32'
one_clean_launch
words read $((501 * 499)) 12
words write $((501 * 499)) 12

# instructions KERNEL PATTERN: how many of the kernel's lines match.
instructions() { sed -n "/^\.visible \.entry $1_kernel(/,/^}/p" ptx | grep -Ec "$2"; }

# Sixteen unrolled steps and the loop for the rest, each with 64 products and 4 vector loads.
holds [ "$(instructions gemm_large_product '^\s*fma\.rn\.f32')" -ge $((17 * 64)) ]
holds [ "$(instructions gemm_large_product 'ld\.shared\.v4')" -eq $((17 * 4)) ]
holds [ "$(instructions gemm_large_product 'ld\.global\.nc\.v4')" -eq 8 ]

# Two blocks of a large product share a multiprocessor, whatever the alignment.
for kernel in gemm_large_product gemm_large_product_unaligned; do
    holds [ "$(instructions $kernel '^\.minnctapersm 2')" -eq 1 ]
done

# The longest stretch without a label or a branch is the unrolled loop over bodies.
arithmetic_share() {
    sed -n '/^\.visible \.entry forces_all_pairs_kernel(/,/^}/p' ptx | awk '
        /^\$L|bra/ { if (all > most) { most = all; share = 100 * sums / all }; all = sums = 0 }
        /;$/ { all++ }
        /(add|sub|mul|fma|div|rcp|sqrt)\.[a-z.]*f32/ { sums++ }
        END { print int(share) }'
}
holds [ "$(arithmetic_share)" -ge 85 ]

finish
