-- The prelude's functions that make and reshape arrays.
-- ==
-- entry: ends
-- input { [1, 2, 3] }
-- output { 3i64 false 1 3 [2, 3] [1, 2] [3, 2, 1] [0i64, 1i64, 2i64] }
-- input { empty([0]i32) }
-- error: out of bounds

entry ends (xs: []i32) = (length xs, null xs, head xs, last xs, tail xs, init xs, reverse xs, indices xs)

-- ==
-- entry: cut
-- input { [1, 2, 3] 1i64 }
-- output { [1] [2, 3] [1, 2, 3] }
-- input { [1, 2, 3] 3i64 }
-- output { [1, 2, 3] empty([0]i32) [1, 2, 3] }
-- input { [1, 2, 3] 4i64 }
-- error: out of bounds
-- input { [1, 2, 3] -1i64 }
-- error: out of bounds

entry cut [n] (xs: [n]i32) (i: i64) = (take i xs, drop i xs, sized n (concat (take i xs) (drop i xs)))

-- ==
-- entry: rotated
-- input { [1, 2, 3] 1i64 }
-- output { [2, 3, 1] }
-- input { [1, 2, 3] -7i64 }
-- output { [3, 1, 2] }
-- input { empty([0]i32) 5i64 }
-- output { empty([0]i32) }

entry rotated (xs: []i32) (r: i64) = rotate r xs

-- ==
-- entry: tables
-- input { 2i64 }
-- output { [[0i64, 1i64, 2i64], [10i64, 11i64, 12i64]] [[[0i64, 1i64]], [[100i64, 101i64]]]
--          [[7, 8], [7, 8]] }
-- input { 0i64 }
-- output { empty([0][3]i64) empty([0][1][2]i64) empty([0][2]i32) }

entry tables (n: i64) =
  ( tabulate_2d n 3 (\i j -> 10 * i + j)
  , tabulate_3d n 1 2 (\i j k -> 100 * i + 10 * j + k)
  , replicate n [7i32, 8]
  )

-- ==
-- entry: reshaped
-- input { [[1, 2, 3], [4, 5, 6]] }
-- output { [1, 4, 2, 5, 3, 6] [1, 2, 3, 4, 5, 6] [[[1, 2, 3], [4, 5, 6]]] true }

entry reshaped (grid: [][]i32) =
  ( flatten (manifest (transpose grid))
  , flatten_4d [[grid]]
  , unflatten_3d (flatten_3d [grid])
  , unflatten_4d (flatten_4d [[grid], [grid]]) == [[grid], [grid]]
  )

-- Whatever has a star in its type can be changed without changing what it was made from.
-- ==
-- entry: fresh
-- input { [1, 2] }
-- output { [0, 2] [0, 2] [0, 2] [0, 2] [1, 2] }

entry fresh (xs: []i32) =
  ( copy xs with [0] = 0
  , (unzip (zip xs xs with [0] = (0, 0))).1
  , (xs ++ []) with [0] = 0
  , rotate 0 xs with [0] = 0
  , xs
  )

-- ==
-- entry: zipped
-- input { [1, 2] [3, 4] }
-- output { [3, 4] [1, 2] [3, 4] [1, 2] }

entry zipped [n] (a: [n]i32) (b: [n]i32) =
  ((unzip2 (zip2 a b)).1, (unzip3 (zip3 b b a)).2, (unzip4 (zip4 a a a b)).3, (unzip5 (zip5 b b b b a)).4)
