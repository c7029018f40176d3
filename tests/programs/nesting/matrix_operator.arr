-- An operator on matrices is applied to many pairs at once, in order, in rounds.
-- ==
-- input { [[[1, 1], [0, 1]], [[2, 0], [1, 1]], [[0, 1], [1, 3]], [[1, 2], [3, 4]], [[1, 0], [5, 1]]] }
-- output { [[149, 26], [103, 18]] [[[1, 1], [0, 1]], [[3, 1], [1, 1]], [[1, 6], [1, 4]], [[19, 26], [13, 18]], [[149, 26], [103, 18]]] }
-- input { [[[1, 2], [3, 4]]] } output { [[1, 2], [3, 4]] [[[1, 2], [3, 4]]] }
-- input { empty([0][2][2]i32) } output { [[1, 0], [0, 1]] empty([0][2][2]i32) }
-- structure gpu { host_par 0 }
def times [k] (a: [k][k]i32) (b: [k][k]i32) : [k][k]i32 =
  map (\row -> map (\column -> i32.sum (map2 (*) row column)) (transpose b)) a

def main [n] [k] (matrices: [n][k][k]i32) : ([k][k]i32, [n][k][k]i32) =
  let identity = tabulate_2d k k (\i j -> i32.bool (i == j))
  in (reduce times identity matrices, scan times identity matrices)
