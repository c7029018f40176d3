-- Each pixel makes an array before its channels, so the stencil kernel must not copy its code.
-- ==
-- input { [[1, 2, 3], [4, 5, 6]] [10, 20, 30] } output { [[16, 39, 72], [22, 48, 84]] }
def main [n] (pixels: [n][3]i32) (weights: []i32) =
  #[sequential_inner]
  tabulate n (\i ->
    let own = scan (+) 0 (map (+ pixels[i, 0]) weights)
    in tabulate 3 (\c -> pixels[i, c] + pixels[i64.min (n - 1) (i + 1), c] + own[c]))
