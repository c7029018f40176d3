-- Maxwell's equations on a plane by finite differences: a step for each element of `source`, which
-- drives the first row. Each step updates the two electric fields, and from them the magnetic one.
-- ==
-- nobench input { [1f32] [[1f32, 2f32], [3f32, 4f32]] [[5f32, 6f32], [7f32, 8f32]] [[2f32, 4f32], [8f32, 6f32]] }
-- output { [[1f32, 1f32], [3f32, 5f32]] [[1f32, 1f32], [4f32, 7f32]] [[-0.1f32, 4f32], [8f32, 6f32]] }
-- "cpu" notest cpu compiled random input { [10]f32 [1000][1200]f32 [1000][1200]f32 [1000][1200]f32 }
-- "gpu" notest gpu compiled random input { [20]f32 [6000][7200]f32 [6000][7200]f32 [6000][7200]f32 }

def main [n] [m] (source: []f32) (ex: [n][m]f32) (ey: [n][m]f32) (hz: [n][m]f32)
  : ([n][m]f32, [n][m]f32, [n][m]f32) =
  loop (ex, ey, hz) for drive in source do
    let ey = tabulate_2d n m (\i j ->
      if i == 0 then drive else ey[i, j] - 0.5 * (hz[i, j] - hz[i - 1, j]))
    let ex = tabulate_2d n m (\i j ->
      if j == 0 then ex[i, j] else ex[i, j] - 0.5 * (hz[i, j] - hz[i, j - 1]))
    let hz = tabulate_2d n m (\i j ->
      if i == n - 1 || j == m - 1
      then hz[i, j]
      else hz[i, j] - 0.7 * (ex[i, j + 1] - ex[i, j] + ey[i + 1, j] - ey[i, j]))
    in (ex, ey, hz)
