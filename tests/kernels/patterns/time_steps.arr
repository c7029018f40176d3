-- Host loops over a light stencil, which on CUDA take two steps in each launch.
-- ==
-- entry: smoothed coupled
-- compiled random input { -1i32 [3][3]i32 } auto output
-- compiled random input { 2i32 [1][1]i32 } auto output
-- compiled random input { 1i32 [70][130]i32 } auto output
-- compiled random input { 4i32 [70][130]i32 } auto output
-- compiled random input { 3i32 [67][257]i32 } auto output

entry smoothed [n] [m] (steps: i32) (a: [n][m]i32) =
  loop a for step < steps do
    tabulate_2d n m (\i j ->
      if i == 0 || j == 0 || j == m - 1 then a[i, j] + step
      else a[i - 1, j] * 3 + a[(i + 1) % n, j] - a[i, j - 1] + a[i, j + 1] * step)

entry coupled [n] [m] (steps: i32) (source: [n][m]i32) =
  loop (u, v) = (source, map (map (* 7)) source) for _step < steps do
    tabulate_2d n m (\i j ->
      (v[i64.max 0 (i - 1), j] * 3 + source[i, j], u[i, (j + 1) % m] - u[0, j] + v[i, j]))
    |> map unzip |> unzip

-- ==
-- entry: cheapest_path
-- compiled random input { [0][5]i32 } auto output
-- compiled random input { [5][17001]i32 } auto output

entry cheapest_path [n] [m] (wall: [n][m]i32) =
  loop costs = replicate m 0 for row < n do
    tabulate m (\j ->
      wall[row, j] + i32.min costs[i64.max 0 (j - 1)] costs[i64.min (m - 1) (j + 1)])

-- ==
-- entry: overrun
-- compiled random input { [20000]i32 } error: out of bounds

entry overrun [n] (xs: [n]i32) = iterate 2 (\xs -> tabulate n (\i -> xs[i] + xs[i + 1])) xs
