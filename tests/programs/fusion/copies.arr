-- A copy stays only where an update would otherwise be seen through another name.
-- ==
-- structure { copy 2 }

-- ==
-- entry: of_fresh
-- input { [1, 2] } output { [0, 3] }
entry of_fresh (xs: []i32) = copy (map (+ 1) xs) with [0] = 0

-- ==
-- entry: only_read
-- input { [1, 2] } output { 5 }
entry only_read (xs: []i32) = i32.sum (map (\(x, y) -> x * y) (zip (copy xs) xs))

-- ==
-- entry: original_is_used
-- input { [1, 2] } output { [0, 3] [2, 3] }
entry original_is_used (xs: []i32) =
  let ys = map (+ 1) xs
  in (copy ys with [0] = 0, ys)

-- ==
-- entry: original_is_updated
-- input { [1, 2] } output { 1 [9, 2] }
entry original_is_updated (xs: *[]i32) =
  let before = copy xs
  let xs[0] = 9
  in (before[0], xs)

-- Equal arrays are not shared when one is updated.
-- ==
-- entry: twins
-- input { 7 } output { [7, 1] [7, 7] }
entry twins (x: i32) = ([x, x] with [1] = 1, [x, x])
