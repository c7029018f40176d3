-- A branch does not make two sizes equal. Where they may differ, the result's is unknown.

-- ==
-- entry: parameters matched replaced
-- input { [1] [2, 3] 0i64 } output { [1] }
-- input { [1] [2, 3] 1i64 } output { [2, 3] }
entry parameters (xs: []i32) (ys: []i32) (k: i64) = if k == 0 then xs else ys

entry matched (xs: []i32) (ys: []i32) (k: i64) =
  match k case 0 -> map (* 1) xs case _ -> map (* 1) ys

entry replaced [n] [m] (xs: [n]i32) (ys: [m]i32) (k: i64) =
  loop kept = xs for i < k do if i == 0 then ys else kept

-- ==
-- entry: swapped
-- input { [1] [2, 3] 2i64 } output { [2, 3] [1] }
entry swapped (xs: []i32) (ys: []i32) (k: i64) =
  loop (a, b) = (xs, ys) for i < k do if i % 2 == 0 then (b, a) else (a, b)

-- ==
-- entry: turned
-- input { [[1, 2, 3]] 2i64 } output { [[1], [2], [3]] }
entry turned [n] [m] (rows: [n][m]i32) (k: i64) =
  loop rows for i < k do if i == 0 then transpose rows else rows

-- A size that nothing else decides does follow the other branch.
-- ==
-- entry: followed
-- input { [4, 5] true } output { [4, 5] }
-- input { [4, 5] false } output { [8, 10] }
entry followed (xs: []i32) (blank: bool) = map2 (+) xs (if blank then rep 0 else xs)

-- ==
-- entry: in_lambda piped
-- input { [4, 5] } output { 9 }
-- input { empty([0]i32) } output { 1 }
entry in_lambda (xs: []i32) = head (map (\row -> i32.sum (if null row then [1] else row)) [xs])

entry piped (xs: []i32) = xs |> (\row -> if null row then [1] else row) |> i32.sum

-- Rows must be regular, so here the branches' sizes are made equal.
-- ==
-- entry: regular
-- input { [[1, 9], [-2, 3], [4, 0]] } output { [4, 0] }
entry regular [m] (rows: [][m]i32) =
  map (\row -> if row[0] > 0 then row else replicate m 0) rows
  |> reduce (\a b -> if a[0] > b[0] then a else b) (replicate m i32.lowest)
