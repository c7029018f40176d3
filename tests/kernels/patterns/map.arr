-- Streaming maps: whole and partial tiles, misaligned and reversed slices, mixed widths, nests.
-- ==
-- entry: plain misaligned mixed reversed neighbours looping
-- compiled random input { [0]i32 } auto output
-- compiled random input { [1]i32 } auto output
-- compiled random input { [31]i32 } auto output
-- compiled random input { [33]i32 } auto output
-- compiled random input { [127]i32 } auto output
-- compiled random input { [128]i32 } auto output
-- compiled random input { [129]i32 } auto output
-- compiled random input { [1023]i32 } auto output
-- compiled random input { [1024]i32 } auto output
-- compiled random input { [1025]i32 } auto output
-- compiled random input { [5001]i32 } auto output

entry plain (xs: []i32) = map (\x -> 3 * x + 1) xs

entry misaligned [n] (xs: [n]i32) =
  let m = i64.max 0 (n - 1)
  in map2 (-) (take m (drop (n - m) xs)) (take m xs)

entry mixed (xs: []i32) = unzip3 (map (\x -> (x > 0, i8.i32 x, i64.i32 x * 5)) xs)

entry reversed (xs: []i32) = map2 (\x y -> x - 2 * y) xs (reverse xs)

entry neighbours [n] (xs: [n]i32) =
  tabulate n (\i -> if i == 0 then 0 else xs[i - 1] ^ xs[i64.i32 (xs[i] & 0xffff) % n])

entry looping (xs: []i32) = map (\x -> loop y = x for i < x & 7 do y * 31 + i) xs

-- ==
-- entry: flattened by_row inner_slice with_scratch
-- compiled random input { [0][5]i32 } auto output
-- compiled random input { [5][0]i32 } auto output
-- compiled random input { [1][1]i32 } auto output
-- compiled random input { [70][3]i32 } auto output
-- compiled random input { [9][31]i32 } auto output
-- compiled random input { [9][32]i32 } auto output
-- compiled random input { [5][33]i32 } auto output
-- compiled random input { [3][132]i32 } auto output
-- compiled random input { [2][1030]i32 } auto output

entry flattened (rows: [][]i32) = map (map (+ 7)) rows

entry by_row [m] [k] (rows: [m][k]i32) =
  let marks = opaque (tabulate m i32.i64)
  in unzip (map2 (\row mark -> (map2 (\x j -> x * mark + i32.i64 j) row (iota k), mark + 1)) rows marks)

entry inner_slice [m] [k] (rows: [m][k]i32) = copy rows[:, k / 3:]

entry with_scratch [m] [k] (rows: [m][k]i32) =
  #[sequential_inner]
  map (\row -> loop ys = copy row for i < k / 2 do ys with [i] = ys[k - 1 - i] + ys[i / 2]) rows
