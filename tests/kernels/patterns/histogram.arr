-- Histograms by each kind of atomic update, in shared and in global memory, and scatters. One bin
-- number in every `bins + 2` is out of range at either end.
-- ==
-- entry: counts independent swapped packed locked vectors scattered
-- compiled random input { 0i64 [5]i32 } auto output
-- compiled random input { 3i64 [0]i32 } auto output
-- compiled random input { 1i64 [1]i32 } auto output
-- compiled random input { 1i64 [700]i32 } auto output
-- compiled random input { 7i64 [127]i32 } auto output
-- compiled random input { 7i64 [129]i32 } auto output
-- compiled random input { 7i64 [4097]i32 } auto output
-- compiled random input { 7i64 [20000]i32 } auto output
-- compiled random input { 100i64 [3000]i32 } auto output
-- compiled random input { 5000i64 [1025]i32 } auto output

def bin (bins: i64) (x: i32) = i64.i32 (x >> 8) % (bins + 2) - 1

def better 'a (less: a -> a -> bool) (x: i32, i: a) (y: i32, j: a) =
  if x > y || (x == y && less i j) then (x, i) else (y, j)

entry counts (bins: i64) (xs: []i32) = hist (+) 0i32 bins (map (bin bins) xs) (map (const 1) xs)

entry independent (bins: i64) (xs: []i32) =
  let join (a, b) (x, y) = (a + x, i64.max b y)
  let values = map (\x -> (f32.i32 (x & 15), i64.i32 x)) xs
  in unzip (hist join (0, i64.lowest) bins (map (bin bins) xs) values)

entry swapped (bins: i64) (xs: []i32) = hist (*) 1 bins (map (bin bins) xs) (map (| 1) xs)

entry packed [n] (bins: i64) (xs: [n]i32) =
  let values = zip (map (& 63) xs) (tabulate n i32.i64)
  in unzip (hist (better (<)) (i32.lowest, i32.highest) bins (map (bin bins) xs) values)

entry locked [n] (bins: i64) (xs: [n]i32) =
  unzip (hist (better (<)) (i32.lowest, n) bins (map (bin bins) xs) (zip (map (& 63) xs) (iota n)))

entry vectors (bins: i64) (xs: []i32) =
  let width = opaque 5
  let values = map (\x -> tabulate width (\j -> x >> i32.i64 j)) xs
  in hist (map2 (+)) (replicate width 0) bins (map (bin bins) xs) values

-- Writers to one element agree, so that it does not matter which wins.
entry scattered (bins: i64) (xs: []i32) =
  let targets = map (bin bins) xs
  in scatter (replicate bins (-1)) targets (map (* 3) targets)

-- An atomic on a byte rewrites its whole word, padding too, which Oclgrind takes for a fault.
-- ==
-- entry: narrow
-- subword compiled random input { 7i64 [700]i32 } auto output
-- subword compiled random input { 900i64 [700]i32 } auto output

entry narrow (bins: i64) (xs: []i32) =
  let join (a, b) (x, y) = (a + x, b || y)
  in unzip (hist join (0, false) bins (map (bin bins) xs) (map (\x -> (u8.i32 x, x & 63 == 0)) xs))
