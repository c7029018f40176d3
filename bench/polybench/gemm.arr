-- A scaled matrix product added to a scaled matrix: alpha A B + beta C.
-- ==
-- nobench input { 2f32 3f32 [[1f32, 2f32, 3f32], [4f32, 5f32, 6f32]]
--                 [[1f32, 0f32], [2f32, -1f32], [0f32, 3f32]] [[1f32, 1f32], [2f32, -2f32]] }
-- output { [[13f32, 17f32], [34f32, 20f32]] }
-- "cpu" notest cpu compiled random input { 1.5f32 1.2f32 [500][600]f32 [600][550]f32 [500][550]f32 }
-- "gpu" notest gpu compiled random input { 1.5f32 1.2f32 [4000][5200]f32 [5200][4600]f32 [4000][4600]f32 }

def dot [k] (xs: [k]f32) (ys: [k]f32) : f32 =
  f32.sum (map2 (*) xs ys)

def main [n] [k] [m] (alpha: f32) (beta: f32) (a: [n][k]f32) (b: [k][m]f32) (c: [n][m]f32)
  : [n][m]f32 =
  map2 (\row olds -> map2 (\column old -> alpha * dot row column + beta * old) (transpose b) olds)
       a c
