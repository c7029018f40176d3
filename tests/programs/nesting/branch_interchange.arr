-- A condition that is the same for every row chooses between kernels.
-- ==
-- input { true [[1, 2, 3], [4, 5, 6]] } output { [[1, 3, 6], [4, 9, 15]] }
-- input { false [[1, 2, 3], [4, 5, 6]] } output { [[2, 4, 6], [8, 10, 12]] }
-- structure gpu { kernel 2 host_par 0 }
def main [n] [m] (running: bool) (rows: [n][m]i32) : [n][m]i32 =
  map (\row -> if running then scan (+) 0 row else map (* 2) row) rows
