-- The programs whose launches, bytes and instructions nests.sh counts.

entry dot [n] (xs: [n]f32) (ys: [n]f32) = f32.sum (map2 (*) xs ys)

entry siblings (xs: []f32) = (f32.sum xs, f32.maximum xs, f32.sum (map (\x -> x * x) xs))

type span = {best: i64, prefix: i64, suffix: i64, total: i64}

def join (l: span) (r: span) : span =
  { best = i64.max (l.suffix + r.prefix) (i64.max l.best r.best)
  , prefix = i64.max l.prefix (l.total + r.prefix)
  , suffix = i64.max r.suffix (l.suffix + r.total)
  , total = l.total + r.total
  }

def single (x: i32) : span =
  let gain = i64.max 0 (i64.i32 x) in {best = gain, prefix = gain, suffix = gain, total = i64.i32 x}

entry best_span (xs: []i32) = (reduce join (single 0) (map single xs)).best

entry row_sums (xss: [][]f32) = map f32.sum xss

entry column_sums (xss: [][]f32) = map f32.sum (transpose xss)

entry vector_sum [m] (xss: [][m]f32) = reduce (map2 (+)) (replicate m 0) xss

def times [n] (a: [n][n]i32) (b: [n][n]i32) =
  map (\row -> map (\column -> i32.sum (map2 (*) row column)) (transpose b)) a

def identity n = tabulate_2d n n (\i j -> i32.bool (i == j))

entry small_products (ms: [][2][2]i32) = reduce times (identity 2) ms

entry products [n] (ms: [][n][n]i32) = reduce times (identity n) ms

entry softmax (xss: [][]f32) =
  map (\xs -> let top = f32.maximum xs
              let weights = map (\x -> f32.exp (x - top)) xs
              in map (/ f32.sum weights) weights)
      xss

entry layer_norm [m] (xss: [][m]f32) =
  map (\xs -> let mean = f32.sum xs / f32.i64 m
              let variance = f32.sum (map (\x -> (x - mean) ** 2) xs) / f32.i64 m
              in map (\x -> (x - mean) / f32.sqrt (variance + 1e-5)) xs)
      xss

entry shares (xss: [][]f32) = map (\xs -> let total = f32.sum xs in map (/ total) (scan (+) 0 xs)) xss

entry both_ways (xss: [][]f32) = map (\xs -> scan f32.max 0 (reverse (scan (+) 0 xs))) xss

def sparse_row (i: i64) = (15 * i - i % 14, if i % 14 == 13 then 28i64 else 14)

entry ragged (xs: []f32) =
  tabulate (length xs / 15) (\i ->
    let (first, count) = sparse_row i in f32.sum (tabulate count (\j -> xs[first + j])))

entry ragged_loop (xs: []f32) =
  tabulate (length xs / 15) (\i ->
    let (first, count) = sparse_row i in loop s = 0 for j < count do
      if j != 99 - i then s + xs[first + j] else s)

entry ragged_while (xs: []i32) =
  tabulate (length xs / 15) (\i ->
    let (first, count) = sparse_row i
    in (loop (s, j) = (0, first) while j < first + count do (if xs[j] > 0 then s + 1 else s, j + 1)).0)

entry running_rows [m] (xss: [][m]f32) = scan (map2 (+)) (replicate m 0) xss

entry two_passes [m] (xss: [][m]f32) =
  map (\xs -> let mean = (loop s = 0 for x in xs do s + x) / f32.i64 m
              in loop s = 0 for x in xs do s + (x - mean) ** 2)
      xss

entry recurrence [m] (xss: [][m]f32) =
  map (\xs -> (loop (ys, s) = (replicate m 0, 0) for i < m do (ys with [i] = s, s / 2 + xs[i])).0) xss

entry smoothed [n] (xs: [n]f32) =
  loop xs for _step < 20 do map (/ f32.sum xs) (map2 (+) (rotate 1 xs) (rotate (-1) xs))

entry scrambled [m] (xss: [][m]i32) (seeds: []i32) =
  loop seeds for _round < 10 do
    let other = rotate 1 seeds
    in map2 (\xs seed -> loop h = seed for i < m do h * 31 + xs[(5 * i) % m]) xss other

entry nearest [k] [d] (centres: [k][d]f32) (points: [][d]f32) =
  map (\point -> f32.minimum (map (\centre -> f32.sum (map2 (\x y -> (x - y) * (x - y)) point centre))
                                  centres))
      points
