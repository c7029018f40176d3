-- Threads that each work through a row, of inputs and outputs that are transposed when there are
-- enough rows.
-- ==
-- entry: read_rows written_rows
-- compiled random input { [0][9]i32 } auto output
-- compiled random input { [40][0]i32 } auto output
-- compiled random input { [40][7]i32 } auto output
-- compiled random input { [33][8]i32 } auto output
-- compiled random input { [1030][19]i32 } auto output

entry read_rows (xss: [][]i32) = map (\xs -> loop hash = 0 for x in xs do hash * 31 + x) xss

entry written_rows [m] [k] (xss: [m][k]i32) =
  #[sequential_inner]
  map (\xs -> loop ys = copy xs for i < k - 1 do ys with [i + 1] = ys[i] * 3 + ys[i + 1]) xss
