-- Reductions split at the seam of a concatenation, and maps join a filter or a transposition.
-- ==
-- structure { par 8 }

-- ==
-- entry: three_parts
-- input { [1, 2] [30] [400, 5000] } output { 5436 }
-- input { empty([0]i32) [30] empty([0]i32) } output { 30 }
entry three_parts (xs: []i32) (ys: []i32) (zs: []i32) = i32.sum (map (* 2) xs ++ ys ++ zs)

-- ==
-- entry: in_order
-- input { [1, 2] [0, 3, 0] } output { 3 }
-- input { [1, 2] [0] } output { 2 }
entry in_order (xs: []i32) (ys: []i32) = reduce (\x y -> if y == 0 then x else y) 0 (xs ++ ys)

-- ==
-- entry: kept_then_mapped
-- input { [2i64, -7i64, 0i64] [10, 20, 30] } output { [31, 11] }
-- input { [2i64, 3i64] [10, 20, 30] } error: index \[3\] out of bounds
entry kept_then_mapped (is: []i64) (xs: []i32) = map (\i -> xs[i] + 1) (filter (>= 0) is)

-- ==
-- entry: transposed_result
-- input { [[1, 2, 3], [4, 5, 6]] } output { [[2, 8], [4, 10], [6, 12]] }
entry transposed_result (a: [][]i32) = transpose (map (map (* 2)) a)
