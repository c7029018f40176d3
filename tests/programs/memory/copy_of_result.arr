-- A copy is not read through once its `if` or loop has gone and a later update kills the original.
-- ==
-- entry: after_branch
-- input { [1, 2, 3] 0i64 } output { [10, 2, 3] }
entry after_branch [n] (xs: [n]i32) (at: i64) =
  tabulate n (\i ->
    let fresh = copy xs
    let ys = if n == 0 then fresh else fresh with [at] = 5
    let before = copy ys
    let after = loop ys for j < n do ys with [j] = ys[j] + i32.bool (j == at) * 7
    in if i == at then before[i] + after[i] - 7 else after[i])

-- ==
-- entry: after_loop
-- input { [1, 2, 3] 1i64 } output { 2 [1, 9, 3] }
entry after_loop [n] (xs: *[n]i32) (at: i64) =
  let ys = loop xs for j < i64.min n 0 do xs with [j] = 0
  let before = copy ys
  let after = ys with [at] = 9
  in (before[opaque at], after)
