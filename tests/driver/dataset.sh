#!/bin/sh
# arrc dataset.
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/expect.sh"

# Users store seeds, so these values must never change. They are SplitMix64's from seed 0.
prints '[16294208416658607535u64, 7960286522194355700u64]' arrc dataset -s 0 -g '[2]u64'
holds [ "$(arrc dataset -s 2 -g u64)" != "$(arrc dataset -s 3 -g u64)" ]
prints '[2][0]f16\nbool\ni64' arrc dataset -t -g '[2][0]f16' -g bool -g 5i64
prints '[7i8, 7i8]\n2.5f32' arrc dataset --i8-bounds=7:7 -g '[2]i8' --f32-bounds 2.5:2.5 -g f32
holds [ "$(arrc dataset --i32-bounds=-1:1 -g '[99]i32' | tr -d '[] ' | tr , '\n' | LC_ALL=C sort -u | xargs)" = '-1i32 0i32 1i32' ]

arrc dataset -b -g '[3][2]f64' -g '[5]f16' -g i8 >binary
arrc dataset <binary | arrc dataset -b >again
holds cmp binary again

refuses 2 'neither a value nor a type with sizes' arrc dataset -g i32 -g '[]i32'
refuses 2 'the lower first' arrc dataset --u8-bounds=9:1 -g u8
refuses 2 'the lower first' arrc dataset --u8-bounds=0:256 -g u8
refuses 2 'does not fit in memory' arrc dataset -g '[4611686018427387904][4]i8'
given '1 [2, 3'
refuses 1 'line 1, column 8' arrc dataset
finish
