-- Scans of each row and of each column.
-- ==
-- entry: rows ordered_rows columns looping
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

def compose (a: i32, b: i32) (c: i32, d: i32) = (a * c, b * c + d)

entry rows (xss: [][]i32) = map (scan (+) 0) xss

entry ordered_rows (xss: [][]i32) =
  map (\xs -> map (.1) (scan compose (1, 0) (map (\x -> (x | 1, x >> 3)) xs))) xss

entry columns (xss: [][]i32) = map (scan (+) 0) (transpose xss)

entry looping (xss: [][]i32) =
  map (\xs -> scan (+) 0 (map (\x -> loop y = x for i < x & 3 do y * 31 + i) xs)) xss
