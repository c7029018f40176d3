-- Operators on arrays become operators on scalars, and no array of operands is made.
-- ==
-- structure { par 10 view 1 update 0 }

-- ==
-- entry: column_sums
-- input { [[1, 2], [3, 4], [5, 6]] } output { [35, 56] }
-- input { empty([0][2]i32) } output { [0, 0] }
entry column_sums [m] (rows: [][m]i32) =
  reduce (map2 (+)) (replicate m 0) (map (map (\x -> x * x)) rows)

-- ==
-- entry: two_deep
-- input { [[[1, 9]], [[4, 2]]] } output { [[4, 9]] }
entry two_deep [m] [k] (planes: [][m][k]i32) =
  reduce (map2 (map2 i32.max)) (replicate m (replicate k i32.lowest)) planes

-- ==
-- entry: column_prefixes
-- input { [[1, 2], [3, 4], [5, 6]] } output { [[1, 2], [4, 6], [9, 12]] }
entry column_prefixes [m] (rows: [][m]i32) = scan (map2 (+)) (replicate m 0) rows

-- ==
-- entry: row_histogram
-- input { [[0, 0], [0, 0]] [1i64, 1i64, 5i64] [[1, 2], [3, 4], [5, 6]] } output { [[0, 0], [8, 12]] }
entry row_histogram [n] [m] (bins: *[][m]i32) (is: [n]i64) (rows: [n][m]i32) =
  reduce_by_index bins (map2 (+)) (replicate m 0) is (map (map (* 2)) rows)

-- Not elementwise, but small enough for a tuple.
-- ==
-- entry: matrix_product
-- input { [[[1, 1], [0, 1]], [[1, 0], [1, 1]]] } output { [[2, 1], [1, 1]] }
entry matrix_product (ms: [][2][2]i32) =
  let times (a: [2][2]i32) (b: [2][2]i32) =
    map (\row -> map (\column -> i32.sum (map2 (*) row column)) (transpose b)) a
  in reduce times [[1, 0], [0, 1]] ms
