-- Scans of each row and of each column.
-- ==
-- entry: rows ordered_rows columns ordered_columns looping
-- compiled random input { [0][4]i32 } auto output
-- compiled random input { [4][0]i32 } auto output
-- compiled random input { [1][1]i32 } auto output
-- compiled random input { [300][2]i32 } auto output
-- compiled random input { [130][3]i32 } auto output
-- compiled random input { [70][16]i32 } auto output
-- compiled random input { [37][17]i32 } auto output
-- compiled random input { [9][128]i32 } auto output
-- compiled random input { [9][129]i32 } auto output
-- compiled random input { [5][1025]i32 } auto output
-- compiled random input { [2][5121]i32 } auto output
-- compiled random input { [1][9000]i32 } auto output
-- compiled random input { [4100][5]i32 } auto output
-- compiled random input { [200][63]i32 } auto output
-- compiled random input { [23000][3]i32 } auto output

def compose (a: i32, b: i32) (c: i32, d: i32) = (a * c, b * c + d)

entry rows (xss: [][]i32) = map (scan (+) 0) xss

entry ordered_rows (xss: [][]i32) =
  map (\xs -> map (.1) (scan compose (1, 0) (map (\x -> (x | 1, x >> 3)) xs))) xss

entry columns (xss: [][]i32) = map (scan (+) 0) (transpose xss)

entry ordered_columns (xss: [][]i32) =
  let pairs = map (map (\x -> (x | 1, x >> 3))) xss
  in transpose (map (\column -> map (.1) (scan compose (1, 0) column)) (transpose pairs))

entry looping (xss: [][]i32) =
  map (\xs -> scan (+) 0 (map (\x -> loop y = x for i < x & 3 do y * 31 + i) xs)) xss

-- ==
-- entry: running_rows counted_planes
-- compiled random input { [3][0][2]i32 } auto output
-- compiled random input { [2][150][35]i32 } auto output

entry running_rows [m] [k] (xsss: [][m][k]i32) =
  let sums = scan (map2 (map2 (+))) (replicate m (replicate k 0)) xsss
  in map (scan (map2 i32.max) (replicate k i32.lowest)) sums

entry counted_planes (xsss: [][][]i32) =
  map (\xss -> map (\xs -> let counts = scan (+) 0 (map (\x -> i32.bool (x > 0)) xs)
                           in (map2 (-) xs counts, last ([0] ++ counts)))
                   (transpose xss) |> unzip)
      xsss
  |> unzip
