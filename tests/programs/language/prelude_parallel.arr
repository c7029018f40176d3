-- The prelude's parallel operators.
-- ==
-- entry: maps
-- input { [1, 2] [10, 20] }
-- output { [-1, -2] [9, 18] [11, 42] [20, 80] [21, 82] }

entry maps [n] (a: [n]i32) (b: [n]i32) =
  ( map1 i32.neg a
  , map2 (-) b a
  , map3 (\x y z -> x * y + z) a b a
  , map4 (\x y z w -> x * y + z * w) a b b a
  , map5 (\x y z w v -> x * y + z * w + v) a b b a a
  )

-- Joining digits is associative but does not commute.
-- ==
-- entry: combined
-- input { [1, 2, 3] }
-- output { 123 6 [1, 12, 123] [0, 1, 12] }
-- input { empty([0]i32) }
-- output { 0 0 empty([0]i32) empty([0]i32) }

def join (a: i32, a_scale: i32) (b, b_scale) = (a * b_scale + b, a_scale * b_scale)

entry combined (xs: []i32) =
  let digits = map (\x -> (x, 10)) xs
  in ( (reduce join (0, 1) digits).0
     , reduce_comm (+) 0 xs
     , map (.0) (scan join (0, 1) digits)
     , map (.0) (exscan join (0, 1) digits)
     )

-- ==
-- entry: on_rows
-- input { [[1, 2], [3, 4], [5, 6]] }
-- output { [9, 12] [[1, 2], [4, 6], [9, 12]] [[3, 4], [5, 6]] }

entry on_rows [m] (rows: [][m]i32) =
  (reduce (map2 (+)) (rep 0) rows, scan (map2 (+)) (rep 0) rows, filter (\r -> r[0] > 1) rows)

-- ==
-- entry: quantified
-- input { [1, -2] }
-- output { false true false true }
-- input { empty([0]i32) }
-- output { true false true false }

entry quantified (xs: []i32) = (all (> 0) xs, any (> 0) xs, and (map (> 0) xs), or (map (> 0) xs))

-- The second test sees only what failed the first, so it never divides by zero.
-- ==
-- entry: sifted
-- input { [4, 0, 5, 3, 0, 7] }
-- output { [4, 5, 7] [4, 5, 7] [0, 3, 0] [0, 0] [4, 3] [5, 7] }

entry sifted (xs: []i32) =
  let (large, small) = partition (> 3) xs
  let (zeros, divisors, rest) = partition2 (== 0) (\x -> 12 % x == 0) xs
  in (filter (> 3) xs, large, small, zeros, divisors, rest)

-- ==
-- entry: scattered
-- input { [2i64, -1i64, 0i64, 3i64] [1, 2, 3, 4] }
-- output { [3, 9, 1] [3, 0, 1] [[0, 3], [0, 0], [0, 1]] [[[3], [0], [1]]] }

entry scattered [n] (is: [n]i64) (xs: [n]i32) =
  ( scatter (replicate 3 9) is xs
  , spread 3 0 is xs
  , scatter_2d (replicate 3 [0, 0]) (map (\i -> (i, 1)) is) xs
  , scatter_3d [replicate 3 [0]] (map (\i -> (0, i, 0)) is) xs
  )

-- ==
-- entry: counted
-- input { [1i64, 1i64, 0i64, 2i64, -1i64] [1, 2, 3, 4, 5] }
-- output { [3, 3] [30, 40] [[3, 0], [0, 2]] [[[3, 3]]] }

entry counted [n] (is: [n]i64) (xs: [n]i32) =
  ( hist (+) 0 2 is xs
  , reduce_by_index [10, 20] (*) 1 is xs
  , reduce_by_index_2d [[0, 0], [0, 0]] i32.max 0 (zip is is) xs
  , reduce_by_index_3d [[[0, 0]]] (+) 0 (map (\i -> (0, 0, i)) is) xs
  )

-- ==
-- entry: flattened
-- input { [2i64, 0i64, 3i64] }
-- output { [2i64, 0i64, 3i64] [true, false, true, false, false] [0i64, 2i64, 2i64]
--          [0i64, 1i64, 0i64, 1i64, 2i64] [-2i64, 0i64, -3i64] [2i64, 2i64, 3i64, 3i64, 3i64] }
-- input { empty([0]i64) }
-- output { empty([0]i64) empty([0]bool) empty([0]i64) empty([0]i64) empty([0]i64) empty([0]i64) }

entry flattened (ks: []i64) =
  let (lengths, flags, offsets, joined, extras) = flatmap (\k -> (iota k, -k)) ks
  in (lengths, flags, offsets, joined, extras, (flatmap' (\k -> replicate k k) ks).3)
