-- The heat equation in a cube with fixed faces: two sweeps of a seven-point stencil in each step.
-- ==
-- nobench input { 1 [[[0f32, 0f32, 0f32], [0f32, 8f32, 0f32], [0f32, 0f32, 0f32]],
--                    [[0f32, 16f32, 0f32], [4f32, 32f32, 12f32], [0f32, 0f32, 0f32]],
--                    [[0f32, 0f32, 0f32], [0f32, 24f32, 0f32], [0f32, 0f32, 0f32]]] }
-- output { [[[0f32, 0f32, 0f32], [0f32, 8f32, 0f32], [0f32, 0f32, 0f32]],
--           [[0f32, 16f32, 0f32], [4f32, 12f32, 12f32], [0f32, 0f32, 0f32]],
--           [[0f32, 0f32, 0f32], [0f32, 24f32, 0f32], [0f32, 0f32, 0f32]]] }
-- "cpu" notest cpu compiled random input { 5i32 [120][120][120]f32 }
-- "gpu" notest gpu compiled random input { 10i32 [400][400][400]f32 }

def diffuse [n] (a: [n][n][n]f32) : [n][n][n]f32 =
  let inside i = i > 0 && i < n - 1
  in tabulate_3d n n n (\i j k ->
       let here = a[i, j, k]
       in if inside i && inside j && inside k
          then 0.125 * (a[i + 1, j, k] - 2 * here + a[i - 1, j, k])
               + 0.125 * (a[i, j + 1, k] - 2 * here + a[i, j - 1, k])
               + 0.125 * (a[i, j, k + 1] - 2 * here + a[i, j, k - 1])
               + here
          else here)

def main [n] (steps: i32) (a: [n][n][n]f32) : [n][n][n]f32 =
  iterate steps (diffuse >-> diffuse) a
