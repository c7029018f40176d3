-- A loop's reductions feed its maps, and its running total, without the host reading any.
-- ==
-- input { 3 [1, 2, 3, 4] } output { [-18, 9, 36, 63] 39 }
-- input { 0 [1, 2, 3, 4] } output { [1, 2, 3, 4] 0 }
-- structure gpu { host_index 1 }
def main [n] (steps: i32) (xs: [n]i32) : ([n]i32, i32) =
  loop (xs, seen) = (xs, 0) for _step < steps do
    let top = i32.maximum xs
    in (map (\x -> x * 3 - top / 2) xs, seen + top)
