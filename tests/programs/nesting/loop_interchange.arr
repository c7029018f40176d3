-- A loop that every row repeats equally often runs on the host, around one kernel.
-- ==
-- input { 3 [[1, 2, 3], [10, 0, 5]] } output { [[21, 20, 19], [39, 49, 44]] }
-- input { 0 [[1, 2, 3], [10, 0, 5]] } output { [[1, 2, 3], [10, 0, 5]] }
-- input { 3 empty([0][3]i32) } output { empty([0][3]i32) }
-- structure gpu { host_par 0 host_index 0 loop 1 }
def main [n] [m] (steps: i32) (rows: [n][m]i32) : [n][m]i32 =
  map (\row -> loop row for step < steps do map2 (\x y -> x + y + step) row (rotate 1 row)) rows
