-- Rows that go through several steps, and so have versions that keep them whole.
-- ==
-- entry: normalised scanned iterated converging sorted counted ordered branching planes
-- compiled random input { [0][4]i32 } auto output
-- compiled random input { [3][0]i32 } auto output
-- compiled random input { [1][1]i32 } auto output
-- compiled random input { [70][3]i32 } auto output
-- compiled random input { [37][16]i32 } auto output
-- compiled random input { [9][129]i32 } auto output
-- compiled random input { [3][1024]i32 } auto output

entry normalised [m] (xss: [][m]i32) =
  let weights = opaque (tabulate m (\j -> i32.i64 j * 3))
  in map (\xs -> let top = i32.maximum xs
                 let shares = map (\x -> (top - x) / (1 + (top & 7))) xs
                 let total = i32.sum shares
                 in (map2 (\x w -> x * w + total) shares weights, top))
         xss
     |> unzip

entry scanned (xss: [][]i32) =
  map (\xs -> let rising = scan (+) 0 xs
              in scan i32.max i32.lowest (map2 (^) (reverse rising) xs))
      xss

entry iterated [m] (xss: [][m]i32) =
  map (\xs -> let (ys, zs) =
                loop (ys, zs) = (xs, reverse xs) for round < 3 do
                  (zs, map2 (\y z -> y * 3 + z + round) (rotate 1 ys) zs)
              in map2 (-) ys zs)
      xss

entry converging (xss: [][]i32) =
  map (\xs -> let ys = map (\x -> x + i32.sum xs) xs
              in loop ys = map (& 1023) ys while i32.sum ys > 40 do map (>> 1) ys)
      xss

entry sorted [m] (xss: [][m]i32) =
  map (\xs -> loop xs for bit < 3 do
                let ones = map (\x -> i64.i32 (x >> bit) & 1) xs
                let ranks = scan (+) 0 ones
                let zeros = m - i64.sum ones
                let place j one rank = if one == 1 then zeros + rank - 1 else j - rank
                in scatter (copy xs) (map3 place (iota m) ones ranks) xs)
      xss

entry counted (xss: [][]i32) =
  map (\xs -> let bins = hist (+) 0 20 (map (\x -> i64.i32 x % 23) xs) xs
              in map (\x -> bins[x % 20]) xs)
      xss

def compose (a: i32, b: i32) (c: i32, d: i32) = (a * c, b * c + d)

entry ordered (xss: [][]i32) =
  map (\xs -> let (a, b) = reduce compose (1, 0) (map (\x -> (x | 1, x >> 3)) xs)
              in map (\x -> a * x + b) xs)
      xss

entry branching [m] (xss: [][m]i32) =
  map (\xs -> let total = i32.sum xs
              let ys = if total & 1 == 0 then scan (+) 0 xs else map (+ total) xs
              let ys = if m > 0 then ys with [m / 2] = total else ys
              in map (+ i32.minimum ys) ys)
      xss

entry planes [m] (xss: [][m]i32) =
  map (\xs -> let plane = opaque (tabulate_2d 17 m (\i j -> xs[j] >> i32.i64 i))
              let sums = map i32.sum plane
              in map (\x -> x + sums[x % 17]) xs)
      xss

-- Too long for registers, and too long for shared memory.
-- ==
-- entry: long
-- compiled random input { [2][4097]i32 } auto output
-- compiled random input { [1][60000]i32 } auto output

entry long (xss: [][]i32) = map (\xs -> map (+ i32.sum xs) xs) xss

-- A lane that fails leaves nobody waiting, even in a loop that only success would end.
-- ==
-- entry: failing
-- input { [[1, 0, 2], [2, 1, 0]] } output { [[0, 0, 0], [0, 0, 0]] }
-- input { [[1, 0, 2], [2, 7, 0]] } error: index \[7\] out of bounds

entry failing (xss: [][]i32) =
  map (\xs -> let ys = scan (+) 0 (map (\x -> xs[x]) xs)
              in loop ys = map (+ i32.sum ys) ys while i32.sum ys != 0 do map (/ 2) ys)
      xss

-- The rows share a matrix, so only the loop has a version. A CPU takes its scan in tiles.
-- ==
-- entry: solved
-- compiled random input { [5][3]i32 [3][3]i32 } auto output
-- compiled random input { [9][70]i32 [70][70]i32 } auto output

entry solved [m] (xss: [][m]i32) (weights: [m][m]i32) =
  map (\xs -> loop ys = map (\ws -> i32.sum (map2 (*) xs ws)) weights for round < 3 do
                let steps = map (\y -> i32.f32 (f32.sqrt (f32.i32 (y & 1023) + 0.5))) ys
                let rising = map2 (\r s -> r / (2 + (s & 3)) + round) (scan (+) 0 steps) steps
                in scatter ys (map (\j -> m - 1 - j) (iota m)) rising)
      xss

-- Rows in registers: shifted to whole sectors if they have room, and in order for a scan.
-- ==
-- entry: ranked centred
-- compiled random input { [9][1]i32 } auto output
-- compiled random input { [41][12]i32 } auto output
-- compiled random input { [19][37]i32 } auto output
-- compiled random input { [9][509]i32 } auto output
-- compiled random input { [9][516]i32 } auto output
-- compiled random input { [5][1531]i32 } auto output

entry ranked (xss: [][]i32) =
  map (\xs -> let top = i32.maximum xs
              let steps = map (\x -> (x | 1, x ^ top)) xs
              let ys = map2 (\x (_, y) -> x + y) xs (scan compose (1, 0) steps)
              let total = i32.sum ys
              in scan i32.min i32.highest (map (+ total) ys))
      xss

entry centred [m] (xss: [][m]i32) =
  map (\xs -> let total = i32.sum xs in map2 (\j x -> x * i32.i64 j - total) (iota m) xs) xss
