-- Stable partitions, as the passes of a sort: with staged values, with few classes, and with values
-- too wide to stage.
-- ==
-- entry: keys few_classes rows
-- compiled random input { [0]i32 } auto output
-- compiled random input { [1]i32 } auto output
-- compiled random input { [33]i32 } auto output
-- compiled random input { [5888]i32 } auto output
-- compiled random input { [5889]i32 } auto output
-- compiled random input { [20000]i32 } auto output

import "std/sort"

entry keys (xs: []i32) = sort.i16.keys (map i16.i32 xs)

entry few_classes (xs: []i32) = unzip (sort.u8.by_key (\(x, _) -> u8.i32 (x & 0x81)) (zip xs (indices xs)))

entry rows (xs: []i32) =
  let width = opaque 2
  in sort.i8.by_key (\row -> i8.i32 row[0]) (map (\x -> tabulate width (\j -> x >> i32.i64 j)) xs)

-- The counts are garbage after a failure, and must send no item astray.
-- ==
-- entry: failing
-- compiled input { 9000i64 } error: division by zero

entry failing (n: i64) = sort.u16.keys (tabulate n (\i -> u16.i64 (n / (i - 7000))))
