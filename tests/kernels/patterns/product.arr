-- Folds whose rows share their reads. They are tiled when there are enough rows.
-- ==
-- entry: product ordered_product looped lower_triangle scaled_min_plus
-- compiled random input { [3][4]i32 [4][5]i32 } auto output
-- compiled random input { [64][0]i32 [0][64]i32 } auto output
-- compiled random input { [63][8]i32 [8][70]i32 } auto output
-- compiled random input { [17][261]i32 [261][29]i32 } auto output
-- compiled random input { [129][17]i32 [17][127]i32 } auto output
-- compiled random input { [130][20]i32 [20][132]i32 } auto output

def compose (a: i32, b: i32) (c: i32, d: i32) = (a * c, b * c + d)
def dot xs ys = i32.sum (map2 (*) xs ys)

entry product [k] (a: [][k]i32) (b: [k][]i32) = map (\row -> map (dot row) (transpose b)) a

entry ordered_product [k] (a: [][k]i32) (b: [k][]i32) =
  let cell i row column = i32.i64 i + (reduce compose (1, 0) (zip (map (| 1) row) column)).1
  in map2 (\i row -> map (cell i row) (opaque (copy (transpose b)))) (indices a) a

entry looped [n] [k] [m] (a: [n][k]i32) (b: [k][m]i32) =
  let a = opaque (copy (transpose a))
  in tabulate_2d n m (\i j ->
       loop total = i32.i64 (i - j) for t < i32.i64 k do total * 3 + a[t, i] * b[t, j])

entry lower_triangle [n] [k] [m] (a: [n][k]i32) (b: [k][m]i32) =
  tabulate_2d n m (\i j -> if j + 64 <= i then 2 * dot a[i] b[:, j] else i32.i64 j)

entry scaled_min_plus [n] [k] [m] (a: [n][k]i32) (b: [k][m]i32) =
  tabulate_2d n m (\i j ->
    let sums = tabulate k (\t -> i64.i32 (a[(i * 7) % n, t] >> 3) + i64.i32 b[t, j] * j + (i ^ t))
    in (i64.minimum sums, i32.sum (map i32.i64 sums)))
  |> map unzip |> unzip

-- Sides that span several levels, and a batch.
-- ==
-- entry: blocked batched
-- compiled random input { [3][7][9]i32 [3][9][11]i32 } auto output
-- compiled random input { [5][32][12]i32 [5][12][32]i32 } auto output

entry blocked [k] (a: [][][k]i32) (b: [][k][]i32) = map (\x -> map (product x) b) a

entry batched [k] (a: [][][k]i32) (b: [][k][]i32) = map2 product a b

-- Many small matrices, whose operands lie either way.
-- ==
-- entry: batched batched_loops
-- compiled random input { [257][10][3]i32 [257][3][10]i32 } auto output
-- compiled random input { [259][13][35]i32 [259][35][15]i32 } auto output
-- compiled random input { [256][5][8]i32 [256][8][64]i32 } auto output

entry batched_loops [n] [k] [m] (a: [][n][k]i32) (b: [][k][m]i32) =
  let (a, b) = opaque (copy (map transpose a), copy (map transpose b))
  let cell x y i j = loop total = i32.i64 (i - j) for t < k do total * 3 + x[t, i] * y[j, t] + x[0, i]
  in map2 (\x y -> tabulate_2d n m (cell x y)) a b

-- Products that are only reduced.
-- ==
-- entry: closest ordered_scores other_rows cluster_sums
-- compiled random input { [5][3]i32 [0][3]i32 } auto output
-- compiled random input { [130][49]i32 [9][49]i32 } auto output
-- compiled random input { [127][52]i32 [68][52]i32 } auto output
-- compiled random input { [36][17]i32 [301][17]i32 } auto output

def first_least [n] (xs: [n]i32) =
  (reduce (\x y -> if y.0 < x.0 then y else x) (i32.highest, -1) (zip xs (iota n))).1

entry closest [d] (points: [][d]i32) (centres: [][d]i32) =
  let distance p c = i32.sum (map2 (\x y -> (x ^ y) & 1) p c)
  in map (\p -> first_least (map (distance p) centres)) points

entry ordered_scores [d] (queries: [][d]i32) (keys: [][d]i32) =
  let columns = opaque (copy (transpose (map (map i64.i32) keys)))
  let score q k = i32.i64 (loop total = 1 for t < d do total * 3 + i64.i32 q[t] * k[t])
  in map (\q -> (reduce compose (1, 0) (map (\k -> (3, score q k)) (transpose columns))).1) queries

entry other_rows [n] [m] [d] (a: [n][d]i32) (b: [m][d]i32) =
  tabulate_2d 2 n (\h i ->
    i32.maximum (tabulate m (\j -> if j < i + h then dot a[i] b[j] else i32.i64 (h - j))))

entry cluster_sums [k] [d] (points: [][d]i32) (centres: [k][d]i32) =
  hist (map2 (+)) (replicate d 0) k (closest points centres) points

-- ==
-- entry: all_pairs nearest
-- compiled random input { [1]i32 [1]i32 } auto output
-- compiled random input { [63]i32 [40]i32 } auto output
-- compiled random input { [64]i32 [0]i32 } auto output
-- compiled random input { [65]i32 [31]i32 } auto output
-- compiled random input { [200]i32 [33]i32 } auto output
-- compiled random input { [513]i32 [257]i32 } auto output

entry all_pairs (xs: []i32) (ys: []i32) = map (\x -> i32.sum (map (\y -> (x ^ y) >> 4) ys)) xs

entry nearest [m] (xs: []i32) (ys: [m]i32) =
  let search x =
    loop (best, at) = (i32.highest, -1) for j < m do
      let distance = i32.abs ((x >> 8) - (ys[j] >> 8))
      in if distance < best then (distance, j) else (best, at)
  in map (\x -> (search x).1) xs

-- Several folds in an item, and folds within another loop.
-- ==
-- entry: two_passes rounds
-- compiled random input { [127]i32 [0]i32 } auto output
-- compiled random input { [129]i32 [33]i32 } auto output
-- compiled random input { [2049]i32 [65]i32 } auto output

entry two_passes (xs: []i32) (ys: []i32) =
  let score x =
    let most = loop most = i32.lowest for y in ys do i32.max most (x ^ y)
    in (loop total = 0 for y in ys do total * 3 + (most - y * y)) / (x | 1)
  in map score xs

entry rounds (xs: []i32) (ys: []i32) =
  map (\x -> loop x for round < 3 do loop total = x for y in ys do total * 3 + (x ^ (y + round))) xs

-- Each box meets a number of others that depends on the box.
-- ==
-- entry: boxes
-- compiled random input { [21]i64 [21][100]i32 } auto output

entry boxes [n] (links: [n]i64) (particles: [n][]i32) =
  let pull link p =
    loop total = 0 for hop < link % 4 do
      total * 5 + i32.sum (map (\q -> (p ^ q) >> 3) particles[(link + hop) % n])
  in map2 (\link -> map (pull link)) links particles

-- Sums and prefixes of short vectors, which become tuples.
-- ==
-- entry: vector_pairs vector_loops
-- compiled random input { [0][3]i32 } auto output
-- compiled random input { [130][3]i32 } auto output

entry vector_pairs (points: [][3]i32) =
  let pull p q = let d = map2 (-) p q in map (* dot d d) d
  in ( map (\p -> reduce (map2 (+)) (replicate 3 0) (map (pull p) points)) points
     , scan (map2 i32.max) (replicate 3 i32.lowest) (map (pull [1, 2, 3]) points) )

entry vector_loops (points: [][3]i32) =
  let turned p = loop v = p for q in points do map2 (\x y -> x * 3 + y) (rotate 1 v) q
  let moments p =
    loop sums = replicate 2 (replicate 3 1) for q in points do
      tabulate_2d 2 3 (\i j -> sums[1 - i, j] * 3 + p[i] * q[j])
  in (map turned points, map moments points)

-- A check that the tiles leave out is made by the general kernel when it could fail.
-- ==
-- entry: too_far
-- compiled random input { 0i64 [40][9]i32 [9][40]i32 } auto output
-- compiled random input { 1i64 [40][9]i32 [9][40]i32 } error: out of bounds

entry too_far [n] [k] [m] (more: i64) (a: [n][k]i32) (b: [k][m]i32) =
  tabulate_2d n m (\i j -> loop total = 0 for t < k + more do total + a[i, t] * b[t, j])
