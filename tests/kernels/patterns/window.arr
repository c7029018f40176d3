-- Items whose loops slide over their neighbours, with a radius that is known only at run time.
-- ==
-- entry: valid causal moving_average dilated
-- compiled random input { [40]i32 [0]i32 } auto output
-- compiled random input { [40]i32 [1]i32 } auto output
-- compiled random input { [515]i32 [4]i32 } auto output
-- compiled random input { [4200]i32 [37]i32 } auto output

def dot xs ys = i32.sum (map2 (*) xs ys)
def clamp (size: i64) i = i64.max 0 (i64.min (size - 1) i)

entry valid [n] [k] (xs: [n]i32) (filter: [k]i32) =
  tabulate (n - k + 1) (\i -> dot (xs[i:i + k] :> [k]i32) filter)

entry causal [n] [k] (xs: [n]i32) (filter: [k]i32) =
  tabulate n (\i ->
    loop total = xs[i] for t < i32.i64 k do
      if i64.i32 t <= i then total * 3 + filter[t] * xs[i - i64.i32 t] else total)

entry moving_average [n] [k] (xs: [n]i32) (_: [k]i32) =
  tabulate (n - k) (\i -> i32.sum xs[i:i + k + 1] / (xs[i] | 1))

-- Two loops in turn, of which the second needs the first. Its window is too wide for a block.
entry dilated [n] [k] (xs: [n]i32) (filter: [k]i32) =
  let wide = opaque (map i64.i32 xs)
  in tabulate n (\i ->
       let most = loop most = 0 for t < k do i64.max most wide[(i + 70 * t) % n]
       in loop total = 0 for t < k do total * 3 + (most ^ wide[(i - t) % n]) * i64.i32 filter[t])

-- ==
-- entry: flattened nested bordered columns
-- compiled random input { [9][33]i32 [0][0]i32 } auto output
-- compiled random input { [15][35]i32 [3][2]i32 } auto output
-- compiled random input { [37][261]i32 [4][7]i32 } auto output

entry flattened [n] [m] [k] [l] (a: [n][m]i32) (filter: [k][l]i32) =
  let tap i j u v = filter[u, v] * a[clamp n (i + u - k / 2), clamp m (j + v - l / 2)]
  in tabulate_2d n m (\i j -> i32.sum (flatten (tabulate_2d k l (tap i j))) - a[i, j])

entry nested [n] [m] [k] [l] (a: [n][m]i32) (filter: [k][l]i32) =
  let a = opaque (map (map u8.i32) a)
  in tabulate_2d (n - k + 1) (m - l + 1) (\i j ->
       i32.sum (map2 dot (map (map i32.u8) a[i:i + k, j:j + l] :> [k][l]i32) filter))

entry bordered [n] [m] [r] (a: [n][m]i32) (_: [r][]i32) =
  tabulate_2d n m (\i j ->
    let centre = a[i, j] / 7
    in if i < r || j < r || i >= n - r || j >= m - r then centre
       else (loop (total, count) = (0, 0) for u in -r...r do
               loop (total, count) for v in -r...r do
                 let x = a[i + u, j - v]
                 in if x > centre then (total * 3 + x, count + 1) else (total, count))
            |> uncurry (+))

entry columns [n] [m] [k] (a: [n][m]i32) (filter: [k][]i32) =
  let blurred = tabulate_2d n m (\i j -> loop s = 0 for u < k do s * 5 + a[(i - u) % n, j])
  in map (\row -> i32.sum row + i32.i64 (length filter)) blurred

-- A layer of a convolutional network, and a filter on each channel of an image.
-- ==
-- entry: layer
-- compiled random input { [3][11][37]i32 [2][3][3][3]i32 } auto output

entry layer [c] [n] [m] (a: [c][n][m]i32) (filters: [][c][3][3]i32) =
  let cell f i j = i32.sum (tabulate c (\p -> dot (flatten f[p]) (flatten (a[p, i:i + 3, j:j + 3] :> [3][3]i32))))
  in map (\f -> tabulate_2d (n - 2) (m - 2) (cell f)) filters

-- ==
-- entry: colours
-- compiled random input { [13][50][4]i32 [3]i32 } auto output

entry colours [n] [m] [k] (a: [n][m][4]i32) (filter: [k]i32) =
  tabulate_3d n m 4 (\i j c -> loop s = 0 for t < k do s + filter[t] * a[i, clamp m (j + t - 1), c])

-- A window of constant size is unrolled, or if it is large slides as well.
-- ==
-- entry: five eleven
-- compiled random input { [29][67]i32 } auto output

entry five (a: [][]i32) = flattened a (tabulate_2d 5 5 (\u v -> i32.i64 (u * 7 - v)))

entry eleven (a: [][]i32) = flattened a (tabulate_2d 11 11 (\u v -> i32.i64 (u * 7 - v)))

-- A check that fails at an edge is still made.
-- ==
-- entry: overrun
-- compiled random input { 2i64 [2000]i32 } error: out of bounds

entry overrun [n] (k: i64) (xs: [n]i32) = tabulate n (\i -> loop s = 0 for t < k do s + xs[i + t])
