-- Both adjoints of a matrix product are products, with no accumulator.
-- ==
-- input { [[1f32, 2f32]] [[3f32], [4f32]] [[2f32]] } output { [[6f32, 8f32]] [[2f32], [4f32]] }
-- structure { emit 0 accumulate 0 }
-- structure gpu { emit 0 accumulate 0 }

def product [n] [m] [p] (xss: [n][m]f32, yss: [m][p]f32) : [n][p]f32 =
  map (\xs -> map (\ys -> f32.sum (map2 (*) xs ys)) (transpose yss)) xss

def main [n] [m] [p] (xss: [n][m]f32) (yss: [m][p]f32) (seeds: [n][p]f32) =
  vjp product (xss, yss) seeds
