-- Each matrix's row is written by a scatter into the array of all the matrices.
-- ==
-- input { [[[1, 2], [3, 4]], [[5, 6], [7, 8]]] [1i64, 0i64] }
-- output { [[[1, 3], [10, 20]], [[50, 60], [7, 15]]] }
-- input { [[[1, 2], [3, 4]], [[5, 6], [7, 8]]] [1i64, 2i64] } error: bounds
-- structure gpu { update 0 emit 1 host_par 0 }
def main [n] [k] [m] (matrices: [n][k][m]i32) (places: [n]i64) : [n][k][m]i32 =
  map2 (\matrix place ->
          let sums = map (scan (+) 0) matrix
          in sums with [place] = map (* 10) (head matrix))
       matrices places
