-- One row that is yielded twice makes two arrays, and either can be updated alone.
-- ==
-- input { [[1, 2], [3, 4]] } output { [[99, 3], [3, 7]] [[1, 3], [3, 7]] }
def main [n] [m] (rows: [n][m]i32) : ([n][m]i32, [n][m]i32) =
  let pairs = map (\row -> let sums = scan (+) 0 row in (sums, sums)) rows
  let first = map (.0) pairs
  in (first with [0, 0] = 99, map (.1) pairs)
