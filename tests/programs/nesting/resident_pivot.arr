-- A row chosen on the device is swapped there; what was read is saved before it is overwritten.
-- ==
-- input { [[1, 2, 3], [7, 5, 6], [4, 9, 8]] } output { [[7, 5, 1], [4, 9, 2], [1, 2, 3]] }
-- structure gpu { host_index 0 }
def main [n] (matrix: *[n][n]i32) : [n][n]i32 =
  loop matrix for k < n do
    let better (x, i) (y, j) = if x > y || (x == y && i < j) then (x, i) else (y, j)
    let (_, pivot) = reduce_comm better (i32.lowest, k) (tabulate (n - k) (\i -> (matrix[k + i, k], k + i)))
    let corner = matrix[k, k]
    let upper = copy matrix[k]
    let lower = copy matrix[pivot]
    let matrix[k] = lower
    let matrix[pivot] = upper
    in matrix with [k, n - 1] = corner
