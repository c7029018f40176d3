-- Programs whose launches, waits and bytes costs.py holds to the least that they need.

entry concatenated (xs: []f32) (ys: []f32) = f32.sum (xs ++ ys)

entry siblings (xs: []f32) =
  (f32.sum xs, f32.minimum xs, f32.maximum xs, f32.sum (map (\x -> x * x) xs))

entry offsets (xs: []i32) = [0] ++ scan (+) 0 xs

entry exclusive [n] (xs: [n]i32) =
  map2 (\i x -> if i == 0 then 0 else x) (iota n) (rotate (-1) (scan (+) 0 xs))

entry suffixes (xs: []i32) = map2 (-) xs (reverse (scan (+) 0 (reverse xs)))

entry consumed (xs: *[]f32) = map (* 2) xs

entry slice (xs: *[]f32) (ys: []f32) = xs with [8:8 + length ys] = map (* 2) ys

entry transposed (a: [][]f32) = transpose (map (map (* 2)) a)

entry split [n] (keys: [n]i32) (values: [n]f32) =
  let flags = map (\key -> i64.bool (key < 0)) keys
  let firsts = i64.sum flags
  let place i flag seen = if flag == 1 then seen - 1 else firsts + i - seen
  let places = map3 place (iota n) flags (scan (+) 0 flags)
  in unzip (scatter (replicate n (0, 0)) places (zip keys values))
