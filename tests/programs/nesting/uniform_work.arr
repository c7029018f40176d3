-- What no row changes is done once, and not at all if there are no rows.
-- ==
-- input { [2i64] [[1, 2, 3], [4, 5, 6]] } output { [4, 16] }
-- input { empty([0]i64) empty([0][3]i32) } output { empty([0]i32) }
-- input { empty([0]i64) [[1, 2, 3]] } error: bounds
-- structure gpu { host_par 0 }
def main [n] [m] (sizes: []i64) (rows: [n][m]i32) : [n]i32 =
  map (\row ->
         let weights = scan (+) 0 (map (\i -> i32.i64 i + 1) (iota sizes[0]))
         in i32.sum (map (\w -> w * row[0]) weights))
      rows
