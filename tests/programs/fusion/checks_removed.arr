-- Every subscript here is in bounds, and every division is of numbers that are not negative.
-- ==
-- structure { assert 0 div 0 mod 0 }

-- ==
-- entry: neighbours
-- input { [1, 2, 4, 8] } output { [1, 5, 10, 8] }
entry neighbours [n] (xs: [n]i32) =
  tabulate n (\i -> if i == 0 || i == n - 1 then xs[i] else xs[i - 1] + xs[i + 1])

-- ==
-- entry: clamped
-- input { [1, 2, 4] } output { [3, 5, 6] }
entry clamped [n] (xs: [n]i32) =
  tabulate n (\i -> xs[i64.max 0 (i - 1)] + xs[i64.min (n - 1) (i + 1)])

-- ==
-- entry: wrapped
-- input { [1, 2, 4] } output { [3, 5, 2] }
entry wrapped [n] (xs: [n]i32) = tabulate n (\i -> xs[(i + 1) % n] + xs[i / 3])

-- ==
-- entry: tested
-- input { [7, 8] [1, -1, 2] } output { [8, 0, 0] }
entry tested [n] (xs: [n]i32) (is: []i32) =
  map (\i -> let i = i64.i32 i in if i >= 0 && i < n then xs[i] else 0) is

-- ==
-- entry: triangle
-- input { [1, 2, 3] } output { 3 }
entry triangle [n] (xs: [n]i32) =
  loop rises = 0 for i < n do loop rises for j < i do rises + i32.bool (xs[j] < xs[n - 1 - j] || xs[j] < xs[i])

-- ==
-- entry: search
-- input { [1, 2, 3] } output { 6 }
entry search [n] (xs: [n]i32) = (loop (sum, i) = (0, 0) while i < n do (sum + xs[i], i + 1)).0
