-- Keys of every kind of type, with their extremes.
-- ==
-- entry: unsigned
-- input { [170u32, 4294967295u32, 45u32, 0u32, 2147483648u32, 45u32, 65536u32] }
-- output { [0u32, 45u32, 45u32, 170u32, 65536u32, 2147483648u32, 4294967295u32] }
-- input { empty([0]u32) } output { empty([0]u32) }

import "std/sort"

entry unsigned (ks: []u32) = sort.u32.keys ks

-- ==
-- entry: signed
-- input { [5i8, -128i8, 127i8, -1i8, 0i8] [256i64, -9223372036854775808i64, -1i64, 4294967296i64, 0i64] }
-- output { [-128i8, -1i8, 0i8, 5i8, 127i8] [-9223372036854775808i64, -1i64, 0i64, 256i64, 4294967296i64] }

entry signed (small: []i8) (large: []i64) = (sort.i8.keys small, sort.i64.keys large)

-- The zeros are equal, so they keep their order, as do NaNs of either sign.
-- ==
-- entry: floats
-- input { [f64.nan, 0.0, 2.5, -0.0, -f64.inf, -0.25, f64.inf, -3.0, 0.0] }
-- output { [4i64, 7i64, 5i64, 1i64, 3i64, 8i64, 2i64, 6i64, 0i64]
--          [6i64, 2i64, 1i64, 3i64, 8i64, 5i64, 7i64, 4i64, 0i64] }

entry floats (ks: []f64) = (sort.f64.order ks, sort.f16.order (map (\k -> -f16.f64 k) ks))

-- ==
-- entry: rows
-- input { [2u8, 1u8, 2u8, 0u8] [[1, 2], [3, 4], [5, 6], [7, 8]] }
-- output { [[7, 8], [3, 4], [1, 2], [5, 6]] }

entry rows [n] (ks: [n]u8) (values: [n][]i32) = (sort.u8.pairs ks values).1

-- ==
-- entry: descending
-- input { [11, 25, 13, 21, 7] } output { [25, 21, 11, 13, 7] }

entry descending (xs: []i32) = sort.i16.by_key_descending (\x -> i16.i32 (x / 10)) xs

-- ==
-- entry: low_bits
-- input { 9 [513u64, 256u64, 0u64, 1025u64, 255u64] } output { [0u64, 513u64, 1025u64, 255u64, 256u64] }
-- input { 0 [3u64, 1u64] } output { [3u64, 1u64] }
-- input { 65 [3u64, 1u64] } error: bits

entry low_bits (bits: i32) (ks: []u64) = sort.by_bits bits id ks

-- ==
-- entry: each_row
-- input { [[3i16, -1i16, 2i16], [0i16, 300i16, -300i16]] }
-- output { [[-1i16, 2i16, 3i16], [-300i16, 0i16, 300i16]] }

entry each_row (kss: [][]i16) = map sort.i16.keys kss
