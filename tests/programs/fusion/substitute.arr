-- Each entry point makes no array but its result: the producer is computed where it is read.
-- ==
-- structure { par 9 copy 0 view 0 flatten 0 }

-- ==
-- entry: reversed_slice
-- input { [1, 2, 3, 4, 5] } output { [51, 31, 11] }
entry reversed_slice (xs: []i32) = map (+ 1) (map (* 10) xs)[::-2]

-- ==
-- entry: joined_and_rotated
-- input { [1, 2] [3] } output { [3, -3, 2] }
entry joined_and_rotated (xs: []i32) (ys: []i32) = rotate 1 (map (+ 1) xs ++ map i32.neg ys)

-- ==
-- entry: gather
-- input { [1, 2, 3] [2i64, 2i64, 0i64] } output { [6, 6, 2] }
-- input { [1, 2, 3] [3i64] } error: out of bounds
entry gather (xs: []i32) (is: []i64) = let ys = map (* 2) xs in map (\i -> ys[i]) is

-- Two pars, for the two dimensions of the result.
-- ==
-- entry: transposed
-- input { [[1, 2, 3], [4, 5, 6]] } output { [[3, 9], [5, 11], [7, 13]] }
entry transposed (rows: [][]i32) = map (map (+ 1)) (transpose (map (map (* 2)) rows))

-- ==
-- entry: flattened
-- input { 2i64 3i64 } output { 33i64 }
-- input { 2i64 -1i64 } error: negative
entry flattened (n: i64) (m: i64) = i64.sum (flatten (tabulate_2d n m (\i j -> 9 * i + j)))

-- A cheap map is worth computing three times.
-- ==
-- entry: into_stencil
-- input { [1, 2, 4] } output { [14, 14, 14] }
entry into_stencil (xs: []i32) =
  let ys = map (* 2) xs
  in map3 (\a b c -> a + b + c) (rotate (-1) ys) ys (rotate 1 ys)

-- The only par is the result's: neither `iota` nor `replicate` is made, though both are reused.
-- ==
-- entry: generated
-- input { 3i64 } output { [3i64, 5i64, 7i64] }
-- input { -1i64 } error: negative
entry generated (n: i64) =
  let (is, ones) = (iota n, replicate n 1)
  in map (\i -> loop sum = i + is[i] for j < n do sum + ones[j]) is

-- No par at all.
-- ==
-- entry: into_loop
-- input { [1, 2, 3] } output { 234 }
entry into_loop (xs: []i32) = loop number = 0 for digit in map (+ 1) xs do 10 * number + digit

-- ==
-- entry: filtered
-- input { [3, -1, 4, -5] } output { 25 2i64 }
-- input { [-1] } output { 0 0i64 }
entry filtered (xs: []i32) =
  let kept = filter (> 0) xs
  in (i32.sum (map (\x -> x * x) kept), length kept)
