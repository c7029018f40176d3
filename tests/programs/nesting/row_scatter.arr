-- Rows are scattered an element at a time, once each place has its writer.
-- ==
-- input { [2i64, 5i64, 0i64] [[1, 2], [3, 4], [5, 6]] } output { [[5, 6], [0, 0], [1, 2]] }
-- structure gpu { accumulate 2 host_par 0 }
def main [n] [m] (places: [n]i64) (rows: [n][m]i32) : [3][m]i32 =
  scatter (replicate 3 (replicate m 0)) places rows
