-- Results that would be wrong if they were built in the memory that they seem to replace.
-- ==
-- structure { home 0 }
-- structure gpu { home 0 }

-- ==
-- entry: shifted
-- input { [1, 2, 3, 4] } output { [1, 2, 4, 6] }
entry shifted [n] (a: *[n]i32) = a with [1:] = tabulate (n - 1) (\i -> a[i] * 2)

-- ==
-- entry: maybe_same_row
-- input { [[1, 2, 3], [4, 5, 6]] 0i64 0i64 } output { [[4, 4, 4], [4, 5, 6]] }
-- input { [[1, 2, 3], [4, 5, 6]] 0i64 1i64 } output { [[7, 7, 7], [4, 5, 6]] }
entry maybe_same_row [n] [m] (a: *[n][m]i32) (i: i64) (k: i64) =
  a with [i] = map2 (+) a[i] (reverse a[k])

-- ==
-- entry: read_in_between
-- input { [[1, 2], [3, 4]] [5, 6] } output { [[1, 2], [5, 11]] 53 }
entry read_in_between [m] (a: *[2][m]i32) (b: [m]i32) =
  let new = scan (+) 0 b
  let old = i32.sum (map2 (*) a[1] (reverse new))
  in (a with [1] = new, old)

-- ==
-- entry: value_used_again
-- input { [[1, 2], [3, 4]] [5, 6] } output { [[1, 2], [0, 11]] [5, 11] }
entry value_used_again [m] (a: *[2][m]i32) (b: [m]i32) =
  let new = scan (+) 0 b
  let a[1] = new
  let a[1, 0] = 0
  in (a, new)

-- ==
-- entry: neighbours
-- input { [1, 2, 3] } output { [-1, -1, 2] }
entry neighbours [n] (xs: *[n]i32) = map2 (-) xs (rotate 1 xs)

-- ==
-- entry: still_needed
-- input { [1, 2, 3] } output { [3, 6, 9] [1, 2, 3] }
entry still_needed (xs: *[]i32) = let ys = map (* 3) xs in (ys, xs)

-- ==
-- entry: borrowed
-- input { [1, 2, 3] } output { [3, 6, 9] }
entry borrowed (xs: []i32) = map (* 3) xs

-- ==
-- entry: one_array_twice
-- input { 3 [1, 2, 3] } output { [16, 16, 16] [16, 16, 16] }
entry one_array_twice [n] (steps: i32) (xs: *[n]i32) =
  loop (ys, zs) = (xs, xs) for _step < steps do
    let next = map2 (+) ys (reverse zs) in (next, next)
