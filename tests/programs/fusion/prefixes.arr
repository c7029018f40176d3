-- A scan merges with a map that reads the element before, or reads it backward.
-- ==
-- structure { par 4 }

-- ==
-- entry: by_subscript
-- input { [1, 2, 3] } output { [9, 1, 3] }
-- input { empty([0]i32) } output { empty([0]i32) }
entry by_subscript [n] (xs: [n]i32) =
  let sums = scan (+) 0 xs in tabulate n (\i -> if i == 0 then 9 else sums[i - 1])

-- ==
-- entry: by_rotation
-- input { [1, 2, 3] } output { [0, 1, 2] }
-- input { [7] } output { [0] }
-- input { empty([0]i32) } output { empty([0]i32) }
entry by_rotation [n] (xs: [n]i32) =
  map2 (\i x -> if i == 0 then 0 else x) (iota n) (rotate (-1) (scan i32.max i32.lowest xs))

-- ==
-- entry: backward_in_rows
-- input { [[1, 2, 3], [4, 5, 6]] } output { [[6, 10, 9], [60, 55, 36]] }
entry backward_in_rows [n] [m] (a: [n][m]i32) =
  map (\row -> map2 (*) row (reverse (scan (+) 0 (reverse row)))) a
