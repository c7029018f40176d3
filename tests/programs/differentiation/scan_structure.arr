-- A scan of mixed types goes backward as a scan, with no loop.
-- ==
-- input { [false, false, true, false] [2f32, 3f32, 4f32, 5f32] } output { [4f32, 2f32, 6f32, 4f32] }
-- structure gpu { loop 0 }

def restart (f, x: f32) (g, y) = (f || g, if g then y else x * y)

def main [n] (flags: [n]bool) (xs: [n]f32) =
  vjp (\xs -> map (.1) (scan restart (false, 1) (zip flags xs))) xs (replicate n 1)
