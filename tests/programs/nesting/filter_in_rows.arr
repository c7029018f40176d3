-- The filter leaves a gap after each row, which a kernel that stages whole rows reads. That is no
-- finding on the simulator.
-- ==
-- input { 1100i64 17i64 } output { 55117i64 }
def main (n: i64) (m: i64) =
  let kept row = filter (\x -> x % 3 == 0) (tabulate m (+ row))
  in i64.sum (opaque (tabulate n (\row -> i64.sum (scan (|) 0 (kept row)) % 100)))
