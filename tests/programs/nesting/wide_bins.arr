-- An operator too wide for an atomic, and one on whole rows, use private bins where they must.
-- ==
-- entry: widest
-- input { 2i64 [0i64, 1i64, 0i64, 1i64, 0i64, 5i64, 1i64, 0i64] [3i64, 8i64, 9i64, 8i64, 9i64, 50i64, 1i64, 2i64] }
-- output { [9i64, 8i64] [2i64, 1i64] }
-- input { 2i64 empty([0]i64) empty([0]i64) } output { [-1i64, -1i64] [-1i64, -1i64] }

-- ==
-- entry: heaviest
-- input { 2i64 [0i64, 1i64, 0i64, 1i64, 0i64, -3i64] [[1, 2], [3, 4], [5, 0], [0, 1], [1, 1], [9, 9]] }
-- output { [[5, 0], [3, 4]] }
-- structure gpu { host_par 0 }
entry widest [n] (k: i64) (bins: [n]i64) (xs: [n]i64) : ([k]i64, [k]i64) =
  let better (x, i) (y, j) = if x > y || (x == y && i < j) then (x, i) else (y, j)
  in unzip (hist better (-1, -1) k bins (zip xs (iota n)))

entry heaviest [n] [m] (k: i64) (bins: [n]i64) (rows: [n][m]i32) : [k][m]i32 =
  hist (\(a: [m]i32) (b: [m]i32) -> if i32.sum a >= i32.sum b then a else b)
       (replicate m 0) k bins rows
