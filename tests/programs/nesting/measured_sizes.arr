-- Sizes that come from data are measured by an earlier kernel.
-- ==
-- input { [3i64, 1i64, 6i64] } output { [4i64, 0i64, 21i64] }
-- input { empty([0]i64) } output { empty([0]i64) }
-- input { [3i64, -1i64] } error: .
-- structure gpu { kernel 2 host_par 0 host_index 1 }
def main [n] (sizes: [n]i64) : [n]i64 =
  map (\size -> let sums = scan (+) 0 (iota size) in sums[size / 2] + sums[size - 1]) sizes
