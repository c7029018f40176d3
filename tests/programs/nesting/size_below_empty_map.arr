-- Within the map `n - 1` cannot be negative, but it is when the map is empty. The histogram keeps
-- the map from having a version with whole rows.
-- ==
-- input { empty([0]i64) } output { [0i64, 0] }
-- input { [1i64, 2, 3] } output { [12i64, 4] }
def main [n] (xs: [n]i64) =
  let own i =
    let ys = copy xs
    let first = i64.min n 1
    let count = n - first
    let sums = scan (+) 0 (tabulate count (\j -> ys[first + j] + ys[i]))
    let ys[first:i64.min n (first + count):1] = sums
    in ys[i]
  in hist (+) 0 2 (tabulate n (% 2)) (tabulate n own)
