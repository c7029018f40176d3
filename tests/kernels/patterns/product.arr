-- Reductions whose rows share their reads. They are tiled when there are enough rows.
-- ==
-- entry: product ordered_product
-- compiled random input { [3][4]i32 [4][5]i32 } auto output
-- compiled random input { [64][0]i32 [0][64]i32 } auto output
-- compiled random input { [63][8]i32 [8][70]i32 } auto output
-- compiled random input { [64][7]i32 [7][64]i32 } auto output
-- compiled random input { [65][9]i32 [9][129]i32 } auto output
-- compiled random input { [130][17]i32 [17][128]i32 } auto output

def compose (a: i32, b: i32) (c: i32, d: i32) = (a * c, b * c + d)

entry product [k] (a: [][k]i32) (b: [k][]i32) =
  map (\row -> map (\column -> i32.sum (map2 (*) row column)) (transpose b)) a

entry ordered_product [k] (a: [][k]i32) (b: [k][]i32) =
  let cell i row column = i32.i64 i + (reduce compose (1, 0) (zip (map (| 1) row) column)).1
  in map2 (\i row -> map (cell i row) (opaque (copy (transpose b)))) (indices a) a

-- ==
-- entry: all_pairs
-- compiled random input { [1]i32 [1]i32 } auto output
-- compiled random input { [63]i32 [40]i32 } auto output
-- compiled random input { [64]i32 [0]i32 } auto output
-- compiled random input { [65]i32 [31]i32 } auto output
-- compiled random input { [200]i32 [33]i32 } auto output
-- compiled random input { [513]i32 [257]i32 } auto output

entry all_pairs (xs: []i32) (ys: []i32) = map (\x -> i32.sum (map (\y -> (x ^ y) >> 4) ys)) xs
