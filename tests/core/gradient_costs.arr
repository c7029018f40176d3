-- Functions and their gradients, for gradient_cost_test.c.

def point (n: i64) : [n]f64 = opaque (tabulate n (\i -> 1 + f64.i64 (i % 7) / 4096))
def keys (n: i64) (bins: i64) : [n]i64 = opaque (tabulate n (\i -> i * 37 % bins))
def gradient [n] (f: [n]f64 -> f64) (xs: [n]f64) = vjp f xs 1

def nested (n: i64) (x: f64) : f64 = if n == 0 then x else f64.sin (nested (n - 1) x) * x
entry scalar_recursion (n: i64) = nested n 0.9
entry scalar_recursion_gradient (n: i64) = vjp (nested n) 0.9 1

def turned (n: i64) (xs: [4]f64) : [4]f64 =
  if n == 0 then xs else map2 (\x y -> f64.sin x * y) (rotate 1 (turned (n - 1) xs)) xs
entry array_recursion (n: i64) = turned n (point 4)
entry array_recursion_gradient (n: i64) = gradient (turned n >-> f64.sum) (point 4)

def tree (n: i64) (xs: [2]f64) : f64 =
  if n <= 1 then xs[0] * xs[1] else f64.product (map (\k -> tree ((n + k) / 2) xs) (iota 2))
entry recursion_in_a_map (n: i64) = tree n (point 2)
entry recursion_in_a_map_gradient (n: i64) = gradient (tree n) (point 2)

def few_at_a_time [n] (write: *[n]f64 -> [3]i64 -> [3]f64 -> *[n]f64) (xs: [n]f64) : f64 =
  f64.sum (loop ys = copy xs for i < n do
             let places = map (\k -> (i + k * k) % n) (iota 3)
             in write ys places (map (\k -> f64.sin ys[(k + 5) % n]) places))

entry small_scatters (n: i64) = few_at_a_time scatter (point n)
entry small_scatters_gradient (n: i64) = gradient (few_at_a_time scatter) (point n)

def keep_least [n] (ys: *[n]f64) = reduce_by_index ys f64.min f64.inf
entry small_minima (n: i64) = few_at_a_time keep_least (point n)
entry small_minima_gradient (n: i64) = gradient (few_at_a_time keep_least) (point n)

def products [n] (xs: [n]f64) = f64.sum (hist (*) 1 50 (keys n 50) xs)
entry general_histogram (n: i64) = products (point n)
entry general_histogram_gradient (n: i64) = gradient products (point n)

def restart (f, x: f64, y: f64) (g, z, w) = (f || g, if g then z else x * z, if g then w else y * z + w)
def segmented (xs: []f64) =
  f64.sum (map (.2) (scan restart (false, 1, 0) (map (\x -> (x == 1, x, x * x)) xs)))
entry mixed_scan (n: i64) = segmented (point n)
entry mixed_scan_gradient (n: i64) = gradient segmented (point n)
