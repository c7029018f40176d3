-- The programs whose traffic counters.sh checks.

def compose (a: i32, b: i32) (c: i32, d: i32) = (a * c, b * c + d)

entry saxpy (xs: []f32) (ys: []f32) = map2 (\x y -> 2 * x + y) xs ys

entry differences [n] (xs: [n]f32) = map2 (-) (xs[1:] :> [n - 1]f32) xs[:n - 1]

entry total (xs: []f32) = f32.sum xs

entry ordered (xs: []i32) = (reduce compose (1, 0) (map (\x -> (x | 1, x)) xs)).1

entry row_sums (xss: [][]f32) = map f32.sum xss

entry column_sums (xss: [][]f32) = map f32.sum (transpose xss)

entry prefixes (xs: []f32) = scan (+) 0 xs

entry row_prefixes (xss: [][]f32) = map (scan (+) 0) xss

entry below (limit: f32) (xs: []f32) = filter (< limit) xs

entry counts (bins: i64) (xs: []f32) =
  hist (+) 0i32 bins (map (\x -> i64.f32 (x * f32.i64 bins)) xs) (map (const 1) xs)

entry scattered (dest: *[]f32) (xs: []f32) = scatter dest (map (* 3) (indices xs)) xs

entry transposed (xss: [][]f32) = transpose xss

entry product [k] (a: [][k]f32) (b: [k][]f32) =
  map (\row -> map (\column -> f32.sum (map2 (*) row column)) (transpose b)) a

entry hashes (xss: [][]i32) = map (\xs -> loop hash = 0 for x in xs do hash * 31 + x) xss
