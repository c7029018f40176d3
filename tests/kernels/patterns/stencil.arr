-- Maps that read their neighbours, under each kind of boundary rule.
-- ==
-- entry: clamped wrapped sliced checked
-- compiled random input { [0]i32 } auto output
-- compiled random input { [1]i32 } auto output
-- compiled random input { [35]i32 } auto output
-- compiled random input { [511]i32 } auto output
-- compiled random input { [514]i32 } auto output
-- compiled random input { [16385]i32 } auto output

def mix (a: i32) (b: i32) (c: i32) = a * 3 + b * 5 + c * 7

entry clamped [n] (xs: [n]i32) =
  tabulate n (\i -> mix xs[i64.max 0 (i - 3)] xs[i] xs[i64.min (n - 1) (i + 1)])

entry wrapped (xs: []i32) = map3 mix (rotate (-1) xs) xs (rotate 2 xs)

entry sliced [n] (xs: [n]i32) =
  let m = i64.max 0 (n - 3)
  let from i = take m (drop (i64.min i n) xs)
  in map3 mix (from 1) (from 2) (from 3)

entry checked [n] (xs: [n]i32) =
  tabulate n (\i ->
    let i = i32.i64 i
    in if i == 0 || i == i32.i64 n - 1 then 0
       else if xs[i] > 0 then xs[i - 1] / (xs[i] | 1) else xs[i + 1])

-- ==
-- entry: bordered torus blurred two_fields in_place
-- compiled random input { [0][40]i32 } auto output
-- compiled random input { [2][2]i32 } auto output
-- compiled random input { [15][33]i32 } auto output
-- compiled random input { [33][127]i32 } auto output
-- compiled random input { [65][258]i32 } auto output

entry bordered [n] [m] (a: [n][m]i32) =
  tabulate_2d n m (\i j ->
    if i == 0 || j == 0 || i == n - 1 || j == m - 1 then a[i, j]
    else mix a[i - 1, j] a[i, j] a[i + 1, j] + mix a[i, j - 1] 1 a[i, j + 1])

entry torus [n] [m] (a: [n][m]i32) =
  let a = opaque (map (map u8.i32) a)
  let at i j = i32.u8 a[i % n, j % m]
  in tabulate_2d n m (\i j -> mix (at (i - 1) (j - 1)) (at i j) (at (i + 1) (j + 2)))

entry blurred [n] [m] (a: [n][m]i32) =
  let clamp size x = i64.max 0 (i64.min (size - 1) x)
  let tap i j di dj = a[clamp n (i + di - 2), clamp m (j + dj - 1)] * i32.i64 (di * 3 + dj + 1)
  in tabulate_2d n m (\i j -> i32.sum (tabulate 5 (\di -> i32.sum (tabulate 3 (tap i j di)))))

entry two_fields [n] [m] (a: [n][m]i32) =
  let wide = opaque (map (map i64.i32) (reverse a))
  let cell i j =
    let up = if i > 0 then wide[i - 1, j] else 0
    in (up * 3 + wide[i, j] + i - j, mix a[i, j] a[i, (j + 1) % m] a[0, j])
  in unzip (map unzip (tabulate_2d n m cell))

entry in_place [n] [m] (a: [n][m]i32) =
  loop b = copy a for _step < 2 do
    tabulate_2d n m (\i j -> b[i, j] * 3 + a[i, j] - (if j > 0 then a[i, j - 1] else 1))

-- ==
-- entry: seven_points batched
-- compiled random input { [1][3][32]i32 } auto output
-- compiled random input { [4][9][35]i32 } auto output
-- compiled random input { [19][17][130]i32 } auto output

entry seven_points [l] [n] [m] (a: [l][n][m]i32) =
  let at k i j = a[k % l, i64.max 0 (i64.min (n - 1) i), j % m]
  in tabulate_3d l n m (\k i j ->
       mix (at (k - 1) i j) (at k (i - 1) j) (at k i (j - 1))
       - mix (at (k + 2) i j) (at k (i + 1) j) (at k i (j + 1)))

entry batched (a: [][][]i32) = map bordered a

-- Images with channels, and grids that are written flat.
-- ==
-- entry: colours
-- compiled random input { [0][40][3]i32 } auto output
-- compiled random input { [17][11][3]i32 } auto output
-- compiled random input { [35][171][3]i32 } auto output

entry colours [n] [m] (a: [n][m][3]i32) =
  tabulate_3d n m 3 (\i j c ->
    let above = if i > 0 && j > 1 then a[i - 1, j - 2, c] else i32.i64 c
    in mix above a[i, (j + 1) % m, c] a[i, j, 2 - c] + a[i, j, 0] * i32.i64 j)

-- ==
-- entry: flat_grid
-- compiled random input { 0i64 [5]i32 } auto output
-- compiled random input { 33i64 [561]i32 } auto output
-- compiled random input { 33i64 [560]i32 } auto output
-- compiled random input { 130i64 [16900]i32 } auto output

entry flat_grid [size] (m: i64) (a: [size]i32) =
  let m = i64.max m 1
  in tabulate size (\t ->
       let up = if t / m > 0 then a[t - m] else 1
       in mix up a[t] (if t % m > 0 then a[t - 1] else i32.i64 t))

-- Stencils that are reduced: whole or by rows, in order, and stored as well.
-- ==
-- entry: residual ordered_rows stepped
-- compiled random input { [3][0]i32 } auto output
-- compiled random input { [15][33]i32 } auto output
-- compiled random input { [34][258]i32 } auto output
-- compiled random input { [9][2049]i32 } auto output

def in_order (xs: []i32) =
  (reduce (\(a, b) (c, d) -> (a * c, b * c + d)) (1, 0) (map (\x -> (3, x)) xs)).1

entry residual (a: [][]i32) = i32.sum (flatten (map2 (map2 (^)) a (bordered a)))

entry ordered_rows (a: [][]i32) = map (\row -> in_order row + 1) (bordered a)

entry stepped (a: [][]i32) =
  let b = bordered a in (b, map i32.maximum (map2 (map2 (-)) a b))

-- ==
-- entry: variation
-- compiled random input { [130]i32 } auto output
-- compiled random input { [8193]i32 } auto output

entry variation (xs: []i32) = in_order (map2 (-) xs (rotate 1 xs))

-- ==
-- entry: energy
-- compiled random input { [7][9][35]i32 } auto output

entry energy (a: [][][]i32) = map (map in_order) (seven_points a)

-- A check that fails at an edge is still made.
-- ==
-- entry: overrun
-- compiled random input { [40][500]i32 } error: out of bounds

entry overrun [n] [m] (a: [n][m]i32) = tabulate_2d n m (\i j -> a[i, j] + a[i, j + 1])

-- The rows' length is a constant, so the remainder becomes a mask.
-- ==
-- entry: masked
-- compiled random input { [64]i32 } auto output
-- compiled random input { [2570]i32 } auto output

entry masked [n] (xs: [n]i32) =
  let a = unflatten (take (n / 64 * 64) xs)
  in tabulate_2d (n / 64) 64 (\i j -> mix a[i, (j - 1) % 64] a[i64.max 0 (i - 1), j] a[i, (j + 2) % 64])

-- A mask is a remainder only by a power of two.
-- ==
-- entry: masked_grid
-- compiled random input { [16500]i32 } auto output

entry masked_grid [n] (xs: [n]i32) =
  tabulate n (\t ->
    let above = if t / 33 > 0 then xs[t - 33] else 0
    in mix above (if t % 33 > 0 then xs[t - 1] else 0) (i32.i64 (t & 32)))
