-- Flattening each matrix flattens the array of all of them.
-- ==
-- input { [[[1, 2], [3, 4]], [[5, 6], [7, 8]]] } output { [[1, 3, 3, 7], [5, 7, 11, 15]] }
def main [n] [k] [m] (matrices: [n][k][m]i32) : [n][m * k]i32 =
  map (\matrix -> flatten (transpose (map (scan (+) 0) matrix))) matrices
