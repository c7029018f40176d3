-- An array that grows according to its own contents leaves the outer map to the host.
-- ==
-- input { [2i64, 3i64, 1i64] } output { [6i64, 231i64, 1i64] }
-- structure gpu { host_par 1 }
def main [n] (seeds: [n]i64) : [n]i64 =
  map (\seed -> i64.sum (loop (xs: []i64) = [seed] for _i < seed do map (+ 1) (iota (i64.sum xs)))) seeds
