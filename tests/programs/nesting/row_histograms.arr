-- The rows' histograms are one accumulator, indexed first by the row.
-- ==
-- input { 3i64 [[0i64, 2i64, 2i64, 7i64], [1i64, -1i64, 1i64, 1i64]] }
-- output { [[1, 0, 2], [0, 3, 0]] }
-- structure gpu { accumulate 1 kernel 2 host_par 0 }
def main [n] [m] (k: i64) (rows: [n][m]i64) : [n][k]i32 =
  map (\row -> hist (+) 0 k row (replicate m 1)) rows
