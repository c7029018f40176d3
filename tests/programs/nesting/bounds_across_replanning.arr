-- The first map's arrays are measured. The second becomes a host loop, so the program is planned
-- again, and simplified for the inner `while`. That must keep the bound on the first loop's array.
-- ==
-- input { [1i64, 2, 3] } output { [0i64, 0, 1] [4i64, 28, 33] }
def measured (n: i64) (x: i64) =
  i64.sum (loop ys = iota (x % n) for i < x do map (+ i64.sum ys) (iota ((x + i) % n)))

def sum_below (f: i64 -> i64) (end: i64) =
  (loop (total, i) = (0, 0) while i < end do (total + f i, i + 1)).0

def unmeasurable (xs: []i64) (x: i64) =
  let ys = loop ys = [x, 1] for _i < 2 do map (+ x) (iota (1 + i64.sum ys % 5))
  in i64.sum ys + sum_below (\i -> sum_below (\j -> xs[j] * x) xs[i]) x

def main [n] (xs: [n]i64) = (map (measured n) (opaque xs), map (unmeasurable xs) xs)
