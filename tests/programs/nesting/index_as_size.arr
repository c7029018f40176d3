-- A thread's array is as long as an inner index, whose largest value an earlier kernel finds.
-- ==
-- input { [0i64, 3i64, 5i64] } output { [0i64, 5i64, 103i64] }
def main (limits: []i64) : []i64 =
  map (\limit ->
         i64.sum (tabulate limit (\length ->
                    i64.sum (loop xs = iota length for i < limit / 2 + 1 do scan (+) 0 (map (+ i) xs)))))
      limits
