-- Reductions of each row and of each column, from a thread per row to rows that are cut.
-- ==
-- entry: rows ordered_rows columns ordered_columns looping binned
-- compiled random input { [0][4]i32 } auto output
-- compiled random input { [4][0]i32 } auto output
-- compiled random input { [1][1]i32 } auto output
-- compiled random input { [300][2]i32 } auto output
-- compiled random input { [130][3]i32 } auto output
-- compiled random input { [70][16]i32 } auto output
-- compiled random input { [99][12]i32 } auto output
-- compiled random input { [37][17]i32 } auto output
-- compiled random input { [9][128]i32 } auto output
-- compiled random input { [9][129]i32 } auto output
-- compiled random input { [5][1025]i32 } auto output
-- compiled random input { [2][5121]i32 } auto output
-- compiled random input { [1][9000]i32 } auto output
-- compiled random input { [4100][5]i32 } auto output
-- compiled random input { [200][63]i32 } auto output
-- compiled random input { [4200][2]i32 } auto output
-- compiled random input { [150][101]i32 } auto output

def compose (a: i32, b: i32) (c: i32, d: i32) = (a * c, b * c + d)
def composed (xs: []i32) = (reduce compose (1, 0) (map (\x -> (x | 1, x >> 3)) xs)).1

entry rows (xss: [][]i32) = map2 (\i xs -> i32.sum xs + i32.i64 i) (indices xss) xss

entry ordered_rows (xss: [][]i32) = map composed xss

entry columns (xss: [][]i32) = map i32.sum (transpose xss)

entry ordered_columns (xss: [][]i32) = map composed (transpose xss)

entry looping (xss: [][]i32) =
  map (\xs -> composed (map (\x -> loop y = x for i < x & 3 do y * 31 + i) xs)) xss

entry binned (xss: [][]i32) =
  let bins = map (\xs -> i64.i32 (i32.sum xs & 7)) xss
  in hist (+) 0i32 8 bins (map (const 1) bins)

-- ==
-- entry: middle
-- compiled random input { [3][5][7]i32 } auto output
-- compiled random input { [2][40][33]i32 } auto output

entry middle (xsss: [][][]i32) = map (\xss -> map i32.maximum (transpose xss)) xsss

-- Each item is a loop that goes through its row again.
-- ==
-- entry: nearest nearest_with_partner
-- compiled random input { [200][5]i32 [9][5]i32 } auto output
-- compiled random input { [2000][2]i32 [11][2]i32 } auto output
-- compiled random input { [17][1]i32 [2500][1]i32 } auto output
-- compiled random input { [70][0]i32 [4][0]i32 } auto output

entry nearest [d] (points: [][d]i32) (centres: [][d]i32) =
  map (\point -> composed (map (\centre -> i32.sum (map2 (^) point centre)) centres)) points

-- Only a row's own part of the points is on chip. The view must go on seeing them all.
entry nearest_with_partner [n] [k] [d] (points: [n][d]i32) (centres: [k][d]i32) =
  tabulate n (\i ->
    let partner = opaque points[n - 1 - i]
    let item j = i32.sum (map2 (^) points[i] centres[j]) + (if j < d then partner[j] else 0)
    in i32.sum (tabulate k item))

-- Columns that a thread takes in groups, from slices that may start anywhere.
-- ==
-- entry: weighted_columns
-- compiled random input { 0i64 [0][2][5]i32 } auto output
-- compiled random input { 0i64 [70][3][12]i32 } auto output
-- compiled random input { 1i64 [300][2][133]i32 } auto output
-- compiled random input { 0i64 [2050][1][256]i32 } auto output

entry weighted_columns [n] (first: i64) (xsss: [n][][]i32) =
  let weights = opaque (tabulate n (\i -> i16.i64 i - 9))
  let column j xs =
    (i32.sum (map2 (\x w -> (x ^ i32.i64 j) * i32.i16 w) xs weights), i32.maximum xs)
  in map (\xss -> let columns = (transpose xss)[first:] in unzip (map2 column (indices columns) columns))
         (transpose xsss)
     |> unzip
