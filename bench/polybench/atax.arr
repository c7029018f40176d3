-- A matrix times a vector, and its transpose times the result.
-- ==
-- nobench input { [[1f32, 2f32, 3f32], [0f32, -1f32, 1f32]] [1f32, 0f32, 2f32] }
-- output { [7f32, 12f32, 23f32] }
-- "cpu" notest cpu compiled random input { [3800][4200]f32 [4200]f32 }
-- "gpu" notest gpu compiled random input { [15200][16800]f32 [16800]f32 }

def times [n] [m] (a: [n][m]f32) (x: [m]f32) : [n]f32 =
  map (\row -> f32.sum (map2 (*) row x)) a

def main [n] [m] (a: [n][m]f32) (x: [m]f32) : [m]f32 =
  times (transpose a) (times a x)
