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

-- Rows that are written as loops. Integer sums and the like become reductions, and other light
-- steps stay in order.
-- ==
-- entry: folded counted_up stepped branching coupled rounded totalled after_scan
-- compiled random input { [1]i32 [300]i32 } auto output
-- compiled random input { [700]i32 [300]i32 } auto output

entry folded (keys: []i32) (xs: []i32) =
  map (\key ->
         let (first, count) = extent key
         let (a, b, c) =
           loop (a, b, c) = (key, 5, true) for j < count do
             let x = xs[first + j]
             in (if x > 0 then a + xs[j] - x else a, i32.min x b, (x % 99 != 0) && c)
         in a ^ b ^ i32.bool c)
      keys

entry counted_up (keys: []i32) (xs: []i32) =
  map (\key ->
         let (first, count) = extent key
         let end = i32.i64 (first + count)
         let (s, j) = loop (s, j) = (1, i32.i64 first) while j < end do (s * (xs[j] | 1), j + 1)
         in s + j)
      keys

entry stepped (keys: []i32) (xs: []i32) =
  map (\key -> let (first, count) = extent key
               in loop h = 1 for j < i32.i64 count do h * key + (xs[first + i64.i32 j] ^ j))
      keys

entry branching (keys: []i32) (xs: []i32) =
  map (\key ->
         let (first, count) = extent key
         in loop h = 1 for j < count do
              let x = xs[first + j] in if x > 0 then h * 3 + xs[x % 300] else h ^ xs[j])
      keys

entry coupled (keys: []i32) (xs: []i32) =
  map (\key -> let (first, count) = extent key
               in loop (a, b, c) = (0, 1, 2) for j < count do (a + xs[first + j], c + a, b))
      keys
  |> unzip3

-- Each addition is exact or loses its whole operand, so any other order gives another sum.
entry rounded (keys: []i32) (xs: []i32) =
  map (\key ->
         let (first, count) = extent key
         in loop s = 0 for j < count do
              s + ([1, 0x1p40, -0x1p40, 1] : [4]f32)[xs[first + j] & 3])
      keys

entry totalled (keys: []i32) (xs: []i32) = i32.sum (map (\key -> key * i32.sum (row xs key)) keys)

-- The scan that finds the rows is fused with the map over them, and planning must part the two.
entry after_scan (keys: []i32) (xs: []i32) =
  let counts = map (\key -> i64.i32 key & 7) keys
  in map2 (\end count -> loop h = 1 for j < count do h * 3 + xs[(end - count) % 290 + j])
          (scan (+) 0 counts) counts
