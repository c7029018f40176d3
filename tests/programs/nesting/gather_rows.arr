-- Whole rows are copied with a thread for each element.
-- ==
-- input { [[1, 2, 3], [4, 5, 6]] [1i64, 1i64, 0i64] } output { [[4, 5, 6], [4, 5, 6], [1, 2, 3]] }
-- input { [[1, 2, 3], [4, 5, 6]] [1i64, 5i64] } error: bounds
-- structure gpu { kernel 1 par 2 }
def main [n] [m] (rows: [][m]i32) (picks: [n]i64) : [n][m]i32 = map (\i -> rows[i]) picks
