-- Two independent updates by one matrix: x1 + A y1, and x2 plus A's transpose times y2.
-- ==
-- nobench input { [[1f32, 2f32], [3f32, 4f32]] [1f32, 1f32] [0f32, -1f32] [1f32, 2f32] [2f32, -1f32] }
-- output { [6f32, 12f32] [-1f32, -1f32] }
-- "cpu" notest cpu compiled random input { [4000][4000]f32 [4000]f32 [4000]f32 [4000]f32 [4000]f32 }
-- "gpu" notest gpu compiled random input { [16000][16000]f32 [16000]f32 [16000]f32 [16000]f32 [16000]f32 }

def add_product [n] (a: [n][n]f32) (x: [n]f32) (y: [n]f32) : [n]f32 =
  map2 (\row old -> old + f32.sum (map2 (*) row y)) a x

def main [n] (a: [n][n]f32) (x1: [n]f32) (x2: [n]f32) (y1: [n]f32) (y2: [n]f32)
  : ([n]f32, [n]f32) =
  (add_product a x1 y1, add_product (transpose a) x2 y2)
