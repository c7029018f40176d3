-- The host can bound a prefix of the indices, and a filter, without running anything.
-- ==
-- input { [[1, -2, 3], [-4, -5, -6], [7, 8, 9]] } output { [3, 0, 9] }
-- structure gpu { host_par 0 host_index 0 }
def middle (xs: []i32) = if null xs then 0 else xs[length xs / 2]

def main [n] [m] (rows: [n][m]i32) : [n]i32 =
  map2 (\i row -> middle (scan (+) 0 (tabulate i i32.i64)) + middle (filter (> 0) row)) (iota n) rows
