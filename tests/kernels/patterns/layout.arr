-- Threads that each work through a row. It is staged by steps or whole, or else transposed.
-- ==
-- entry: read_rows written_rows read_twice colours
-- compiled random input { [0][9]i32 } auto output
-- compiled random input { [40][0]i32 } auto output
-- compiled random input { [40][7]i32 } auto output
-- compiled random input { [65][32]i32 } auto output
-- compiled random input { [1030][18]i32 } auto output
-- compiled random input { [70][201]i32 } auto output

entry read_rows (xss: [][]i32) = map (\xs -> loop hash = 0 for x in xs do hash * 31 + x) xss

entry written_rows [m] [k] (xss: [m][k]i32) =
  #[sequential_inner]
  map (\xs -> loop ys = copy xs for i < k - 1 do ys with [i + 1] = ys[i] * 3 + ys[i + 1]) xss

entry read_twice [k] (xss: [][k]i32) =
  map (\xs -> loop hash = 0 for i < k do loop hash for j < i % 3 do hash * xs[i - j] + xs[j]) xss

entry colours (xss: [][]i32) = map (map (\x -> [x, x >> 8, x >> 16, x / (x | 1)])) xss

-- ==
-- entry: unfinished
-- compiled random input { [70][9]i32 } error: out of bounds

entry unfinished [k] (xss: [][k]i32) =
  #[sequential_inner]
  map (\xs -> loop ys = copy xs for i < k do ys with [i] = ys[i] + xs[i64.i32 xs[i] & 15]) xss
