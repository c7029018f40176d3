-- Only the first items have a row of their own, so a kernel must not stage one for each.
-- ==
-- input { [[1, 2, 3, 4, 5], [0, 0, 0, 0, 7]] 1100i64 } output { 1378 }
def main [n] [m] (xss: [n][m]i32) (count: i64) =
  let hash (xs: [m]i32) = loop h = 0 for j < m do h * 3 + xs[j * 7 % m]
  in i32.sum (opaque (tabulate count (\i -> if i < n then hash xss[i] else 1)))
