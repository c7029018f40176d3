-- Maps whose items an OpenCL CPU device runs in the lanes of vectors.
-- ==
-- entry: escapes branches ragged gathered clamped tables flags mixed strided divided
-- compiled random input { [15]i32 } auto output
-- compiled random input { [1000]i32 } auto output
-- compiled random input { [5003]i32 } auto output

def steps (x: i32) =
  loop (count, y) = (0i32, x & 1023) while y > 1 do
    (count + 1, if y % 2 == 0 then y / 2 else 3 * y + 1)

-- Of the two values that leave the loop, lanes that finish early must keep both, or just one.
entry escapes (xs: []i32) = (unzip (map steps xs), map (\x -> (steps (x >> 10)).0) xs)

entry branches [n] (xs: [n]i32) =
  let pick i x =
    if i + 40 < n && x > 0
    then xs[i + 40] + (steps x).0
    else if x & 3 == 0 then i32.f32 (f32.sqrt (f32.i32 (x & 0xff00))) else x / (x >> 20 | 1)
  in map2 pick (iota n) xs

entry ragged (xs: []i32) =
  map (\x -> loop a = x for i < x & 7 do loop b = a for j < (a & 3) + i do b * 31 + j * i) xs

entry gathered [n] (xs: [n]i32) = map (\x -> xs[i64.i32 (x & 0xffff) % n] * x + (steps x).0) xs

entry clamped [n] (xs: [n]i32) =
  tabulate n (\i -> (steps xs[i64.max 0 (i - 3)]).0 - xs[(i + 21) % n] * xs[n - 1 - i])

entry tables (xs: []i32) =
  let mix x =
    let table = tabulate 8 (\i -> x >> i32.i64 i)
    let table = loop table for i < x & 3 do table with [(x >> i) & 7] = (steps (x + i)).0
    in table[x & 7] + table[2]
  in map mix xs

entry flags (xs: []i32) =
  let odd = opaque (map (\x -> x * x * x & 8 == 0) xs)
  in map2 (\o x -> o != ((steps x).0 > 20)) odd xs

entry mixed (xs: []i32) =
  unzip3 (map (\x -> (u8.i32 x * 3 >> 1, i16.i32 x / 7, f64.i32 x * 0.5 + f64.i32 (steps x).0)) xs)

-- The first and the last element of the array are both read.
entry strided [n] (xs: [n]i32) =
  let bytes = opaque (map u8.i32 xs)
  in ( tabulate (n / 2) (\i -> xs[2 * i] - xs[n - 1 - 2 * i] * i32.u8 bytes[n - 1 - i])
     , map (\p -> p[0] + 3 * p[1] - p[2]) (unflatten (take (n / 3 * 3) bytes))
     , tabulate (n / 4) (\i -> xs[4 * i + 3] ^ xs[n - 1 - 4 * i])
     )

entry divided (xs: []i32) =
  let all_four x =
    let (y, wide) = (x << 3 >> (x & 31) | 1, i64.i32 x << (i64.i32 (x >> 27) & 15))
    in ( x / y + 3 * (x % y) + 5 * (x // y) + 7 * (x %% y)
       , wide / i64.i32 y + wide * 0x10001 % (wide >> 7 | 1)
       , u32.i32 x / u32.i32 y + u32.u8 (u8.i32 x % u8.i32 y)
       )
  in unzip3 (map all_four xs)

-- The failure that is reported is that of the lane which failed.
-- ==
-- entry: failing
-- compiled input { 1000i64 777i64 } error: index \[1777\] out of bounds
-- compiled input { 1000i64 1000i64 } auto output

entry failing (n: i64) (culprit: i64) =
  let xs = opaque (tabulate n i32.i64)
  in tabulate n (\i -> (steps xs[if i == culprit then n + i else i]).0)
