-- When indices clash, both parts of a pair come from one writer.
-- ==
-- input { [1i64, 1i64, 3i64, 1i64, -1i64, 9i64, 3i64] [1, 2, 3, 4, 5, 6, 7] } output { [true, true, true, true] }
-- structure gpu { accumulate 2 host_par 0 }
def main [n] (places: [n]i64) (xs: [n]i32) : [4]bool =
  let pairs = scatter (replicate 4 (0, 0)) places (map (\x -> (x, -x)) xs)
  in map (\(x, y) -> x + y == 0) pairs
