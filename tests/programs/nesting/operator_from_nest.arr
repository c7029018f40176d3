-- An operator that depends on the row is applied within the row's thread.
-- ==
-- input { [7, 5] [[3, 4, 5], [2, 2, 2]] } output { [4, 3] }
-- structure gpu { kernel 1 host_par 0 }
def main [n] [m] (moduli: [n]i32) (rows: [n][m]i32) : [n]i32 =
  map2 (\modulus row -> reduce (\x y -> x * y % modulus) 1 row) moduli rows
