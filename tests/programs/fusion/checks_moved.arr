-- Affine subscripts are checked once, outside their loops, and fail for the same inputs.
-- ==
-- structure gpu { kernel_assert 0 }

-- ==
-- entry: strided
-- input { 3i64 2i64 1i64 [0, 1, 2, 3, 4, 5] } output { [1, 3, 5] }
-- input { 4i64 2i64 1i64 [0, 1, 2, 3, 4, 5] } error: index \[7\] out of bounds
-- input { 3i64 -2i64 4i64 [0, 1, 2, 3, 4, 5] } output { [4, 2, 0] }
-- input { 4i64 -2i64 4i64 [0, 1, 2, 3, 4, 5] } error: index \[-2\] out of bounds
-- input { 0i64 1i64 -9i64 empty([0]i32) } output { empty([0]i32) }
-- input { 2i64 0i64 6i64 [0, 1, 2, 3, 4, 5] } error: index \[6\] out of bounds
-- input { 1i64 9223372036854775807i64 5i64 [0, 1, 2, 3, 4, 5] } output { [5] }
-- input { 3i64 -9223372036854775808i64 0i64 [0, 1, 2, 3, 4, 5] }
-- error: index \[-9223372036854775808\] out of bounds
-- input { 5i64 4611686018427387904i64 0i64 [0, 1, 2, 3, 4, 5] }
-- error: index \[4611686018427387904\] out of bounds
entry strided (n: i64) (stride: i64) (first: i64) (xs: []i32) =
  tabulate n (\i -> xs[first + i * stride])

-- ==
-- entry: flat
-- input { 2i64 3i64 [0, 1, 2, 3, 4, 5] } output { [3, 12] }
-- input { 2i64 3i64 [0, 1, 2, 3, 4] } error: index \[5\] out of bounds
-- input { 5i64 0i64 empty([0]i32) } output { [0, 0, 0, 0, 0] }
entry flat (n: i64) (m: i64) (xs: []i32) = tabulate n (\i -> i32.sum (tabulate m (\j -> xs[i * m + j])))

-- ==
-- entry: narrow
-- input { 2 2 [0, 1, 2, 3] } output { 2 }
-- input { 2 3 [0, 1, 2, 3] } output { 3 }
-- input { 5 1073741824 [0, 1, 2, 3] } error: index \[1073741824\] out of bounds
entry narrow (n: i32) (stride: i32) (xs: []i32) = loop s = 0 for i < n do s * 2 + xs[i * stride]

-- ==
-- entry: two_axes
-- input { 2i64 [[1, 2, 3], [4, 5, 6], [7, 8, 9]] } output { [[2, 4], [5, 7]] }
-- input { 3i64 [[1, 2, 3], [4, 5, 6], [7, 8, 9]] } error: out of bounds
entry two_axes (k: i64) (a: [][]i32) = tabulate_2d k k (\i j -> a[i + j, 1 - j])

-- ==
-- entry: in_a_branch
-- input { false 9i64 [1] } output { [0, 0] }
-- input { true 9i64 [1] } error: index \[1\] out of bounds
entry in_a_branch (wanted: bool) (n: i64) (xs: []i32) =
  tabulate 2 (\_ -> if wanted then i32.sum (tabulate n (\j -> xs[j])) else 0)

-- These follow from the arrays' shapes, although they stand under a condition.
-- ==
-- entry: products
-- input { [[1, 2, 3], [4, 5, 6]] } output { [[1, 1, 2], [4, 1, 2]] }
entry products [n] [m] (a: [n][m]i32) =
  let xs = flatten a
  in tabulate_2d n m (\i j -> if j > 0 then xs[i64.max 0 (i - 1) * m + j - 1] else xs[i * m])

-- ==
-- entry: quotients
-- input { [[1, 2, 3], [4, 5, 6]] } output { [2, 3, 4, 5, 6, 7] }
-- input { empty([2][0]i32) } output { empty([0]i32) }
entry quotients [n] [m] (a: [n][m]i32) = tabulate (n * m) (\k -> a[k / m, k % m] + 1)
