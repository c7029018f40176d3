-- Rows whose lengths come from the data: empty, short, longer than a warp, and mixed.
-- ==
-- entry: sums ordered twice counted viewed
-- compiled random input { [0]i32 [300]i32 } auto output
-- compiled random input { [1]i32 [300]i32 } auto output
-- compiled random input { [33]i32 [300]i32 } auto output
-- compiled random input { [700]i32 [300]i32 } auto output

def extent (key: i32) : (i64, i64) =
  let key = i64.i32 key
  in (key & 63, 200 / (1 + (key >> 6) % 40) - 5)

def row (xs: []i32) (key: i32) =
  let (first, count) = extent key in tabulate count (\j -> xs[first + j])

def compose (a: i32, b: i32) (c: i32, d: i32) = (a * c, b * c + d)

entry sums (keys: []i32) (xs: []i32) = map (\key -> key + i32.sum (row xs key)) keys

entry ordered (keys: []i32) (xs: []i32) =
  map (\key -> (reduce compose (1, 0) (map (\x -> (x | 1, x ^ key)) (row xs key))).1) keys

entry twice (keys: []i32) (xs: []i32) =
  map (\key -> let top = i32.maximum (row xs key) in i32.sum (map (^ top) (row xs (key ^ top)))) keys

entry counted (keys: []i32) (xs: []i32) =
  let bins = map (\key -> i64.i32 (i32.sum (row xs key) & 7)) keys
  in hist (+) 0i32 8 bins keys

entry viewed (keys: []i32) (xs: []i32) =
  map (\key -> let (first, count) = extent key in i32.sum xs[first:first + count]) keys

-- ==
-- entry: gathered
-- input { [0i64, 2i64, 3i64] [1, 0, 2] } output { [1, 2] }
-- input { [0i64, 2i64, 3i64] [1, 9, 2] } error: index \[9\] out of bounds
-- input { [0i64, 2i64, 90i64] [1, 0, 2] } error: out of bounds

entry gathered (starts: []i64) (xs: []i32) =
  tabulate (length starts - 1) (\i ->
    i32.sum (tabulate (starts[i + 1] - starts[i]) (\j -> xs[xs[starts[i] + j]])))
