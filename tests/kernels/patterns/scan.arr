-- Flat scans, filters and partitions.
-- ==
-- entry: sums misaligned floats ordered wide kept none_or_all parted three_counts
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

entry sums (xs: []i32) = scan (+) 0 xs

entry misaligned [n] (xs: [n]i32) =
  let rest = drop (i64.min n 1) xs
  in map2 (^) rest (scan (+) 0 rest)

entry floats (xs: []i32) = scan (+) 0 (map (\x -> f32.i32 (x & 255)) xs)

entry ordered (xs: []i32) = map (.1) (scan compose (1, 0) (map (\x -> (x | 1, x >> 3)) xs))

entry wide (xs: []i32) =
  let restart (f, x) (g, y) = (f || g, if g then y else x + y)
  in unzip (scan restart (false, 0) (map (\x -> (x & 511 == 0, i64.i32 x)) xs))

entry kept [n] (xs: [n]i32) = unzip (filter (\(x, _) -> x > 0) (zip xs (iota n)))

entry none_or_all [n] (xs: [n]i32) = filter (\_ -> n % 2 == 1) xs

entry three_counts (xs: []i32) =
  let add (a, b, c) (x, y, z) = (a + x, b + y, c + z)
  let counts = map (\x -> (i32.bool (x > 0), u8.bool (x & 1 == 0), i64.bool (x & 6 != 0))) xs
  in map (\(a, b, c) -> i64.i32 a * i64.u8 b - c) (scan add (0, 0, 0) counts)

entry parted (xs: []i32) = partition (\x -> x & 3 == 0) xs
