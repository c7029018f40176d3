-- Transposes: square, narrow either way, batched, and under a map.
-- ==
-- entry: plain mapped bytes
-- compiled random input { [0][3]i32 } auto output
-- compiled random input { [1][1]i32 } auto output
-- compiled random input { [5][7]i32 } auto output
-- compiled random input { [63][65]i32 } auto output
-- compiled random input { [64][64]i32 } auto output
-- compiled random input { [65][63]i32 } auto output
-- compiled random input { [1400][3]i32 } auto output
-- compiled random input { [3][1400]i32 } auto output
-- compiled random input { [300][2]i32 } auto output
-- compiled random input { [1][300]i32 } auto output
-- compiled random input { [130][17]i32 } auto output

entry plain (xss: [][]i32) = transpose xss

entry mapped [m] [k] (xss: [m][k]i32) =
  map2 (map2 (\x y -> i64.i32 x - i64.i32 y)) (transpose xss) (unflatten (flatten xss :> [k * m]i32))

entry bytes (xss: [][]i32) = transpose (opaque (map (map u8.i32) xss))

-- ==
-- entry: batched outermost
-- compiled random input { [0][20][20]i32 } auto output
-- compiled random input { [3][33][20]i32 } auto output
-- compiled random input { [20][3][17]i32 } auto output
-- compiled random input { [50][2][2]i32 } auto output

entry batched (xsss: [][][]i32) = map transpose xsss

entry outermost (xsss: [][][]i32) = transpose (map transpose xsss)
