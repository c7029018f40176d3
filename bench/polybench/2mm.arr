-- Two matrix products in a row: alpha A B C + beta D.
-- ==
-- nobench input { 2f32 3f32 [[1f32, 2f32], [0f32, -1f32]] [[1f32, 0f32, 2f32], [3f32, 1f32, 0f32]]
--                 [[1f32], [2f32], [-1f32]] [[1f32], [4f32]] }
-- output { [[21f32], [2f32]] }
-- "cpu" notest cpu compiled random input { 1.5f32 1.2f32 [400][550]f32 [550][450]f32 [450][600]f32 [400][600]f32 }
-- "gpu" notest gpu compiled random input { 1.5f32 1.2f32 [3200][4400]f32 [4400][3600]f32 [3600][4800]f32 [3200][4800]f32 }

def matmul [n] [k] [m] (a: [n][k]f32) (b: [k][m]f32) : [n][m]f32 =
  map (\row -> map (\column -> f32.sum (map2 (*) row column)) (transpose b)) a

def main [n] [k] [j] [m] (alpha: f32) (beta: f32)
         (a: [n][k]f32) (b: [k][j]f32) (c: [j][m]f32) (d: [n][m]f32) : [n][m]f32 =
  let scaled = map (map (* alpha)) (matmul a b)
  in map2 (map2 (\product old -> product + beta * old)) (matmul scaled c) d
