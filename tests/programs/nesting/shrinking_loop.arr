-- The rows shrink alike, so the size that the loop carries stays on the host.
-- ==
-- input { [[1, 2, 3, 4, 5, 6, 7, 8], [8, 1, 1, 1, 2, 2, 2, 9]] } output { [90, 99] }
-- structure gpu { host_par 0 }
def main [n] [m] (rows: [n][m]i32) : [n]i32 =
  map (\row ->
         head (loop (xs: []i32) = row while length xs > 1 do
                 tabulate (length xs / 2) (\i -> 2 * xs[2 * i] + xs[2 * i + 1])))
      rows
