-- A symmetric rank-k update: the lower triangle of C becomes alpha A A' + beta C.
-- ==
-- nobench input { 2f32 3f32 [[1f32, 2f32, 0f32], [3f32, -1f32, 1f32]] [[1f32, 5f32], [2f32, -1f32]] }
-- output { [[13f32, 5f32], [8f32, 19f32]] }
-- "cpu" notest cpu compiled random input { 1.5f32 1.2f32 [600][500]f32 [600][600]f32 }
-- "gpu" notest gpu compiled random input { 1.5f32 1.2f32 [5200][4000]f32 [5200][5200]f32 }

def main [n] [k] (alpha: f32) (beta: f32) (a: [n][k]f32) (c: [n][n]f32) : [n][n]f32 =
  tabulate_2d n n (\i j ->
    if j <= i then alpha * f32.sum (map2 (*) a[i] a[j]) + beta * c[i, j] else c[i, j])
