-- A few light kernels that between them have sizes of every class.
-- ==
-- entry: total
-- compiled random input { [1027]i32 } auto output
-- compiled random input { [20001]i32 } auto output

-- ==
-- entry: pairs
-- compiled random input { [9000]i32 [70]i32 } auto output

-- ==
-- entry: counts
-- compiled random input { [5000]u8 } auto output

-- ==
-- entry: neighbours
-- compiled random input { [70][130]i32 } auto output

entry total (xs: []i32) = i32.sum xs

entry pairs (xs: []i32) (ys: []i32) = map (\x -> i32.sum (map (^ x) ys)) xs

entry counts [n] (xs: [n]u8) = hist (+) 0i32 256 (map i64.u8 xs) (replicate n 1)

entry neighbours [n] [m] (xs: [n][m]i32) =
  tabulate_2d n m (\i j -> xs[i64.max 0 (i - 1), j] + xs[i, j] * 3 + xs[i, i64.min (m - 1) (j + 1)])
