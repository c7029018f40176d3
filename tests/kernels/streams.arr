-- The programs whose traffic streams.sh checks.

import "std/sort"

entry saxpy (a: f32) (xs: []f32) (ys: []f32) = map2 (\x y -> a * x + y) xs ys

entry shifted (xs: []f32) = map (* 2) xs[1:]

entry prefixes (xs: []i32) = scan (+) 0 xs

entry restarting (flags: []bool) (xs: []i32) =
  map (.1) (scan (\(f, x) (g, y) -> (f || g, if g then y else x + y)) (false, 0) (zip flags xs))

entry below (limit: f32) (xs: []f32) = filter (< limit) xs

entry parted (xs: []f32) = partition (< 0.5) xs

def bin (bins: i64) (x: f32) = i64.min (bins - 1) (i64.f32 (x * f32.i64 bins))

entry counts [n] (bins: i64) (power: i32) (xs: [n]f32) =
  let skewed x = if power > 1 then x * x * x * x else x * f32.i32 power
  in hist (+) 0i64 bins (map (\x -> bin bins (skewed x)) xs) (replicate n 1)

entry divided (d: i64) (xs: []i64) = map (\x -> x / d + x % (d + 1)) xs

entry hashed (xs: []u32) = map (\x -> let byte = i64.u32 (x & 255) in f32.i64 (byte * 1000 / (byte + 1))) xs

entry sorted (xs: []u32) = sort.u32.keys xs

-- Read backwards, these have no vectors, so a thread can take a single item.
entry mapped_backwards (xs: []u8) = map2 (\i x -> x + u8.i64 (i >> 16)) (indices xs) (reverse xs)

entry scanned_backwards (xs: []u8) = scan (+) 0 (reverse xs)
