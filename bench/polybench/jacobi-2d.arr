-- Jacobi smoothing between two grids: each step writes the interior of B from A, then that of A from B.
-- ==
-- nobench input { 1 [[0f32, 5f32, 0f32], [10f32, 15f32, 20f32], [0f32, 25f32, 0f32]]
--                   [[9f32, 1f32, 9f32], [2f32, 0f32, 3f32], [9f32, 4f32, 9f32]] }
-- output { [[0f32, 5f32, 0f32], [10f32, 5f32, 20f32], [0f32, 25f32, 0f32]] }
-- "cpu" notest cpu compiled random input { 10i32 [1300][1300]f32 [1300][1300]f32 }
-- "gpu" notest gpu compiled random input { 10i32 [8400][8400]f32 [8400][8400]f32 }

def sweep [n] (from: [n][n]f32) (to: *[n][n]f32) : *[n][n]f32 =
  let smoothed i j =
    0.2 * (from[i, j] + from[i, j - 1] + from[i, j + 1] + from[i + 1, j] + from[i - 1, j])
  in to with [1:n - 1, 1:n - 1] = tabulate_2d (n - 2) (n - 2) (\i j -> smoothed (i + 1) (j + 1))

def main [n] (steps: i32) (a: [n][n]f32) (b: [n][n]f32) : [n][n]f32 =
  let (a, _) =
    loop (a, b) = (copy a, copy b) for _step < steps do
      let b = sweep a b
      in (sweep b a, b)
  in a
