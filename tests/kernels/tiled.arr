-- The programs whose traffic tiling.sh checks. No kernel may fail, or clearing the record of failures
-- would count as traffic too.

def dot xs ys = f32.sum (map2 (*) xs ys)
def clamp n i = i64.max 0 (i64.min (n - 1) i)

entry ring (xs: []f32) = map3 (\l x r -> l + x + r) (rotate (-1) xs) xs (rotate 1 xs)

entry bordered [n] [m] (a: [n][m]f32) =
  tabulate_2d n m (\i j ->
    if i == 0 || j == 0 || i == n - 1 || j == m - 1 then a[i, j]
    else a[i, j] + a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1])

entry blurred [n] [m] (a: [n][m]f32) =
  let squares = map (map (\x -> x * x)) a
  let row i j di = f32.sum (tabulate 3 (\dj -> squares[clamp n (i + di - 1), clamp m (j + dj - 1)]))
  in tabulate_2d n m (\i j -> f32.sum (tabulate 3 (row i j)))

entry solid [l] [n] [m] (a: [l][n][m]f32) =
  tabulate_3d (l - 2) (n - 2) (m - 2) (\k i j ->
    a[k, i + 1, j + 1] + a[k + 2, i + 1, j + 1] + a[k + 1, i, j + 1] + a[k + 1, i + 2, j + 1]
    + a[k + 1, i + 1, j] + a[k + 1, i + 1, j + 2])

entry colours [n] [m] (a: [n][m][3]f32) =
  tabulate_3d n m 3 (\i j c -> a[clamp n (i - 1), j, c] + a[i, j, c] + a[i, clamp m (j + 1), c])

entry flat_grid (n: i64) (m: i64) (a: []f32) =
  tabulate (n * m) (\t ->
    let (i, j) = (t / m, t % m)
    in #[unsafe] a[clamp n (i - 1) * m + j] + a[i * m + j] + a[i * m + clamp m (j + 1)])

entry residual (a: [][]f32) = f32.maximum (flatten (map2 (map2 (-)) a (bordered a)))

entry convolved [n] [m] [k] (a: [n][m]f32) (filter: [k][k]f32) =
  tabulate_2d (n - k + 1) (m - k + 1) (\i j ->
    #[unsafe] f32.sum (map2 dot (a[i:i + k, j:j + k] :> [k][k]f32) filter))

entry smoothed [n] (r: i64) (xs: [n]f32) =
  tabulate n (\i -> if i < r || i >= n - r then xs[i] else #[unsafe] f32.sum xs[i - r:i + r + 1])

entry relaxed (steps: i32) (a: [][]f32) = iterate steps bordered a

entry best_scores [k] (queries: [][k]f32) (keys: [][k]f32) =
  map (\query -> f32.maximum (map (dot query) keys)) queries

entry gemm [n] [k] [m] (alpha: f32) (a: [n][k]f32) (b: [k][m]f32) (c: [n][m]f32) =
  let ab = map (\row -> map (dot row) (transpose b)) (map (map (* alpha)) a)
  in map2 (map2 (+)) ab c

entry small_products [k] (a: [][][k]f32) (b: [][k][]f32) =
  map2 (\a b -> map (\row -> map (dot row) (transpose b)) a) a b

entry lower [n] [k] (a: [n][k]f32) =
  tabulate_2d n n (\i j -> if j <= i then loop sum = 0 for t < k do sum + a[i, t] * a[j, t] else 0)

entry forces [n] (xs: [n]f32) (ys: [n]f32) (masses: [n]f32) =
  let pull x y x' y' mass = mass / f32.sqrt ((x - x') * (x - x') + (y - y') * (y - y') + 1)
  in map2 (\x y -> f32.sum (map3 (pull x y) xs ys masses)) xs ys

entry descended (rounds: i32) (xs: []f32) (ys: []f32) =
  map (\x -> loop x for _round < rounds do loop sum = x for y in ys do sum + f32.abs (x - y)) xs

entry scores [k] (queries: [][k]f32) (keys: [][k]f32) =
  map (\query -> let row = map (dot query) keys in map (/ f32.maximum row) row) queries

entry squared_norm [k] (a: [][k]f32) (b: [][k]f32) =
  f32.sum (map (** 2) (flatten (map (\row -> map (dot row) b) a)))

entry pulls (points: [][3]f32) =
  let pull p q = let d = map2 (-) p q in map (/ (dot d d + 1)) d
  in map (\p -> reduce (map2 (+)) (replicate 3 0) (map (pull p) points)) points

entry looped_pulls (points: [][3]f32) =
  let pull p q = let d = map2 (-) p q in map (/ (dot d d + 1)) d
  in map (\p -> loop sum = replicate 3 0 for q in points do map2 (+) sum (pull p q)) points

entry running [k] (xss: [][k]f32) =
  #[sequential_inner]
  map (\xs -> loop ys = copy xs for i < k - 1 do ys with [i + 1] = ys[i] / 2 + ys[i + 1]) xss

entry transposed (xss: [][]f32) = transpose xss
