-- Flat reductions. Composing affine maps does not commute, so any slip in order shows.
-- ==
-- entry: total misaligned floats largest ordered ordered_neighbours with_rows matrices
-- compiled random input { [0]i32 } auto output
-- compiled random input { [1]i32 } auto output
-- compiled random input { [31]i32 } auto output
-- compiled random input { [33]i32 } auto output
-- compiled random input { [127]i32 } auto output
-- compiled random input { [128]i32 } auto output
-- compiled random input { [129]i32 } auto output
-- compiled random input { [1023]i32 } auto output
-- compiled random input { [1025]i32 } auto output
-- compiled random input { [4095]i32 } auto output
-- compiled random input { [4096]i32 } auto output
-- compiled random input { [4097]i32 } auto output
-- compiled random input { [5119]i32 } auto output
-- compiled random input { [5120]i32 } auto output
-- compiled random input { [5121]i32 } auto output
-- compiled random input { [12345]i32 } auto output

def compose (a: i32, b: i32) (c: i32, d: i32) = (a * c, b * c + d)
def affine (x: i32) = (x | 1, x >> 3)

entry total (xs: []i32) = i32.sum xs

entry misaligned [n] (xs: [n]i32) =
  let rest = drop (i64.min n 1) xs
  in (i32.sum rest, reduce compose (1, 0) (map affine rest))

entry floats (xs: []i32) = f32.sum (map (\x -> f32.i32 (x & 255)) xs)

entry largest [n] (xs: [n]i32) =
  let better (x, i) (y, j) = if x > y || (x == y && i < j) then (x, i) else (y, j)
  in reduce_comm better (i32.lowest, n) (zip (map (& 63) xs) (iota n))

entry ordered (xs: []i32) = reduce compose (1, 0) (map affine xs)

entry ordered_neighbours [n] (xs: [n]i32) =
  reduce compose (1, 0) (tabulate n (\i -> affine (if i > 0 then xs[i - 1] else 0)))

entry matrices (xs: []i32) =
  let times (a: [2][2]i32) (b: [2][2]i32) =
    tabulate_2d 2 2 (\i j -> a[i, 0] * b[0, j] + a[i, 1] * b[1, j])
  in reduce times [[1, 0], [0, 1]] (map (\x -> [[x, 1], [1, 0]]) xs)

entry with_rows (xs: []i32) =
  let ys = map (* 3) xs
  in (ys, reduce compose (1, 0) (map affine ys))
