-- Threads that go along long rows in order, which a block stages a run of steps at a time.
-- ==
-- entry: two_passes recurrence filled both_ways sometimes window scanned flat gathered blocks
-- compiled random input { [0][200]i32 } auto output
-- compiled random input { [130][0]i32 } auto output
-- compiled random input { [33][31]i32 } auto output
-- compiled random input { [129][192]i32 } auto output
-- compiled random input { [200][249]i32 } auto output

-- ==
-- entry: triples out_of_order tallied reversed in_place narrow
-- compiled random input { [3][1]i32 } auto output
-- compiled random input { [131][225]i32 } auto output

def hash (xs: []i32) (seed: i32) = loop h = seed for x in xs do h * 31 + x

entry two_passes (xss: [][]i32) = map (\xs -> hash xs (hash xs 1)) xss

entry recurrence [m] (xss: [][m]i32) =
  map (\xs -> loop ys = copy xs for i < m - 1 do ys with [i + 1] = ys[i] * 3 + ys[i + 1]) xss

entry filled [m] (xss: [][m]i32) =
  map (\xs -> loop (ys, s) = (replicate m 7, 0) for i < m - 2 do (ys with [i + 1] = s, s * 5 + xs[i]))
      xss
  |> unzip

-- The shape of a tridiagonal solver: forward into two arrays, and back over one of them.
entry both_ways [m] (xss: [][m]i32) =
  #[sequential_inner]
  map (\xs ->
         let (ys, zs) =
           loop (ys, zs) = (replicate m 1, replicate m 2) for i < m - 1 do
             let (y, z) = (ys[i] * xs[i + 1] + zs[i], zs[i] ^ xs[i])
             in (ys with [i + 1] = y, zs with [i + 1] = z)
         in loop ys for k < m - 1 do let i = m - 2 - k in ys with [i] = ys[i] - zs[i] * ys[i + 1])
      xss

entry sometimes [m] (xss: [][m]i32) =
  map (\xs -> loop ys = replicate m 0 for i < i32.i64 m do
                if i > 1 && xs[i] % 3 == 0 then ys with [i] = ys[i - 2] + xs[i - 1] else ys)
      xss

entry window [m] (xss: [][m]i32) =
  map (\xs -> loop h = 0 for i < m - 40 do
                loop h for k < 3 do if h & 1 == 0 then h * 3 + xs[i + k] else h + xs[i + 40])
      xss

entry scanned (xss: [][]i32) =
  #[sequential_inner]
  map (\xs -> let h = hash xs 0 in scan (+) 0 (map (^ h) xs)) xss

entry flat [n] [m] (xss: [n][m]i32) =
  let xs = opaque (flatten xss)
  in tabulate n (\row -> let h = loop h = 0 for i < m do h * 31 + xs[row * m + i]
                         in loop h for i < m do h * 7 + xs[row * m + (m - 1 - i)])

entry gathered [n] (xss: [n][]i32) =
  tabulate n (\row -> let xs = xss[row * row % n] in hash xs (hash xs 1))

entry blocks [m] (xss: [][m]i32) =
  map (\xs -> loop state = [1, 2, 3, 4] for i < m / 4 do
                map2 (+) (rotate 1 state) (tabulate 4 (\k -> state[k] * xs[4 * i + k])))
      xss

entry triples [n] [m] (xss: [n][m]i32) =
  let points = opaque (map (map (\x -> [x, x >> 3, x * x])) xss)
  in map (\ps -> loop qs = copy ps for i < m - 1 do qs with [i + 1, 2] = qs[i, 2] * qs[i + 1, 0]) points

entry out_of_order [m] (xss: [][m]i32) =
  map (\xs -> loop ys = copy xs for i < m do ys with [i] = ys[i * i % m] + xs[i]) xss

entry tallied (xss: [][]i32) =
  #[sequential_inner]
  map (\xs -> let h = hash xs 0 in hist (+) 0 5 (map (\x -> i64.i32 ((x ^ h) & 7)) xs) xs) xss

entry reversed [m] (xss: [][m]i32) =
  #[sequential_inner]
  map (\xs -> reverse (loop ys = copy xs for i < m - 1 do ys with [i + 1] = ys[i] - ys[i + 1])) xss

entry in_place [n] [m] (xss: *[n][m]i32) =
  loop xss for round < 2i32 do
    map (\xs -> loop ys = copy xs for i < m - 1 do ys with [i] = ys[i] * 3 + ys[i + 1] + round) xss

entry narrow [m] (xss: [][m]i32) =
  let bytes = opaque (map (map u8.i32) xss)
  in map (\xs -> (loop (ys, s) = (replicate m 0, 1) for i < m do
                    (ys with [i] = s, s * 3 + u64.u8 xs[i])).0)
         bytes

-- ==
-- entry: too_far no_such_row
-- compiled random input { [130][200]i32 } error: out of bounds

entry too_far [m] (xss: [][m]i32) =
  map (\xs -> loop ys = copy xs for i < m do if ys[i] > 0 then ys with [i] = xs[i + 1] else ys) xss

entry no_such_row [n] [m] (xss: [n][m]i32) =
  tabulate n (\row -> loop h = 0 for i < m do loop h for _k < h & 3 ^ 1 do h + xss[row * 9, i])
