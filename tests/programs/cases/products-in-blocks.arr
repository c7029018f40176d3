-- The C backend takes a product's items in blocks. A check in its loop keeps `plain` a loop nest.
-- ==
-- entry: product
-- input { 0i64 3i64 5i64 } output { true }
-- input { 3i64 0i64 5i64 } output { true }
-- input { 9i64 5i64 257i64 } output { true }
-- compiled input { 2i64 4100i64 3i64 } output { true }

entry product (n: i64) (k: i64) (m: i64) =
  let a = opaque (tabulate_2d n k (\i t -> f32.i64 ((i * 7 + t) % 13)))
  let b = opaque (tabulate_2d k m (\t j -> f32.i64 ((t * 3 + j) % 11)))
  let dot xs ys = f32.sum (map2 (*) xs ys)
  let blocked = opaque (map (\row -> map (dot row) (transpose b)) a)
  let plain = tabulate_2d n m (\i j -> f32.sum (tabulate k (\t -> a[i, t] * b[opaque t, j])))
  in blocked == plain

-- Each item's trips keep their order.
-- ==
-- entry: ordered
-- input { [[1, 2, 3], [4, 5, 6]] } output { [7, 17, 33] }

entry ordered [n] [m] (a: [n][m]i32) =
  tabulate m (\j -> loop total = 0 for t < n do total * 3 * i32.i64 (j + 1) + a[t, j])
