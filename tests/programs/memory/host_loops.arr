-- Loops whose iterations the host queues ahead, reads for in pages, or moves into the threads.

-- The counts end a batch of queued iterations at its start, within it and at its end.
-- ==
-- entry: rotated_until
-- input { 0 [5, 1, 2] } output { [5, 1, 2] [0, 0, 0] 0 }
-- input { 1 [5, 1, 2] } output { [16, 5, 11] [1, 1, 1] 7 }
-- input { 2 [5, 1, 2] } output { [60, 33, 56] [2, 2, 2] 14 }
-- input { 3 [5, 1, 2] } output { [227, 169, 242] [3, 3, 3] 21 }
-- input { 16 [5, 1, 2] } output { [1919427403, 1911374894, 1895820650] [16, 16, 16] 112 }
-- input { 37 [5, 1, 2] } output { [-861459248, -2074423283, 72570739] [37, 37, 37] 259 }
-- random input { 6 [3000]i32 } auto output
entry rotated_until [n] (rounds: i32) (xs: [n]i32) =
  let (ys, clock, weight, _) =
    loop (ys, clock, weight, go) = (xs, replicate n 0, 0, rounds > 0) while go do
      let clock = map (+ 1) (rotate 1 clock)
      in (map2 (\x y -> x * 3 + y + weight) ys (rotate 1 ys), clock, weight + 7, i32.maximum clock < rounds)
  in (ys, clock, weight)

-- ==
-- entry: roots
-- input { [1i64, 2i64, 3i64, 4i64, 5i64, 5i64] } output { [5i64, 5i64, 5i64, 5i64, 5i64, 5i64] }
-- input { [1i64, 9i64] } error: index \[9\] out of bounds
entry roots [n] (parents: [n]i64) =
  (loop (ps, changed) = (parents, true) while changed do
     let next = map (\p -> ps[p]) ps in (next, next != ps)).0

-- A queued iteration must not count, although it would write in place.
-- ==
-- entry: removed_while_large
-- input { [9, 4, 7, 1, 8] } output { [0, 0, 0, 1, 0] 4 }
entry removed_while_large [n] (xs: *[n]i32) =
  loop (xs, count) = (xs, 0) while i32.maximum xs > 3 do
    let top = i32.maximum xs
    in (scatter xs (map2 (\i x -> if x == top then i else -1) (iota n) (opaque (copy xs))) (replicate n 0), count + 1)

-- ==
-- entry: swapped_until
-- input { [1, 2, 3] [10, 20, 30] } output { [643, 446, 249] [403, 722, 1041] }
entry swapped_until [n] (xs: [n]i32) (ys: [n]i32) =
  loop (xs, ys) while i32.sum xs < 900 do (ys, map2 (+) xs (reverse ys))

-- ==
-- entry: turned_until
-- input { [[1, 2], [3, 4]] } output { [[1, 31], [31, 959]] }
entry turned_until [n] (a: [n][n]i32) =
  loop a while i32.sum (flatten a) < 1000 do transpose (map (scan (+) 0) a)

-- ==
-- entry: sizes_from_the_device
-- input { [2i64, 0i64, 5i64, 3i64] } output { 15i64 }
entry sizes_from_the_device (sizes: []i64) =
  loop total = 0 for size in sizes do total + i64.sum (map (\i -> i * i % 7) (iota size))

-- Its pages are read out of order, and the last is partly filled.
-- ==
-- entry: choices_from_the_device
-- input { 9001i64 }
-- output { [28i64, 29i64, 30i64, 31i64, 32i64, 33i64, 34i64, 35i64, 36i64, 37i64, 38i64, 39i64]
--   }
entry choices_from_the_device (n: i64) =
  let choices = opaque (tabulate n (\i -> i * i % 11))
  in loop (kept: []i64) = iota 40 for i < 60 do
       if choices[(n - 1 + i * 1500) % n] < 4 then tail kept else kept

-- ==
-- entry: scalars_of_every_width
-- input { [1, 2, 3] [1.5, 2.0] [true, false] } output { true 6 3.5f64 false 6u16 3 }
entry scalars_of_every_width (xs: []i32) (ys: []f64) (bs: []bool) =
  (or bs, i32.sum xs, f64.sum ys, and bs, u16.sum (map u16.i32 xs), i32.maximum xs)

-- ==
-- entry: substitution
-- input { [[1, 0, 0], [2, 1, 0], [3, 4, 1]] [1, 5, 20] } output { [1, 3, 5] }
entry substitution [n] (l: [n][n]i32) (b: [n]i32) =
  loop x = replicate n 0 for i < n do x with [i] = b[i] - i32.sum (map2 (*) l[i, :i] x[:i])

-- ==
-- entry: recurrences
-- input { [[1, 2], [3, 4], [5, 6]] } output { [8, 9] [-5, -8] }
-- input { empty([0][2]i32) } output { [0, 0] [1, 1] }
entry recurrences [n] [d] (rows: [n][d]i32) =
  loop (s, t) = (replicate d 0, replicate d 1) for row in rows do
    unzip (map3 (\s t x -> (t * 3 + x, s - x)) s t row)

-- ==
-- entry: iterated
-- input { 3 [[1, 2], [3, 4]] } output { [[26, 677], [10202, 84101]] }
entry iterated (steps: i32) (a: [][]i32) = iterate steps (map (map (\x -> x * x + 1))) a

def element (xs: []i32) (i: i64) = xs[i] * 2

-- ==
-- entry: through_a_call
-- input { [1, 2, 3] } output { 36 }
entry through_a_call [n] (xs: [n]i32) = loop s = 0 for i < n do s * 3 + #[noinline] element xs i

-- ==
-- entry: neutral_from_the_device
-- input { 3 [4, 9, 2] } output { [18, 153, -36] }
-- random input { 2 [3000]i32 } auto output
entry neutral_from_the_device (steps: i32) (xs: []i32) =
  loop xs for i < steps do
    let (top, low) = (reduce i32.max xs[0] xs, reduce i32.min xs[1] xs[:i64.i32 i])
    in map (\x -> x * 3 - top + low) xs

-- ==
-- entry: operator_from_the_device
-- input { 3 [4, 9, 2] } output { [32, 37, 16] }
-- random input { 2 [3000]i32 } auto output
entry operator_from_the_device (steps: i32) (xs: []i32) =
  loop xs for _i < steps do
    let skipped = xs[1]
    let last_other x y = if y == skipped || y == 0 then (if x == skipped then 0 else x) else y
    in map2 (+) xs (scan last_other 0 (map (\x -> if x == skipped then 0 else x) xs))

-- Each level reads what the host and a kernel wrote after those pages were copied.
def relay [n] (xs: *[n]i32) (level: i64) : *[n]i32 =
  if level == 0 then xs else
  let total = xs[level % n] + xs[level * 7 % n] + xs[n - 1] + xs[0]
  let xs[(level - 1) % n] = total
  in relay (if level % 5 == 0 then map (+ total) xs else xs) (level - 1)

-- ==
-- entry: relayed
-- random input { [3]i32 } auto output
-- random input { [4097]i32 } auto output
entry relayed (xs: *[]i32) = relay xs 40

-- ==
-- entry: first_as_neutral
-- random input { 3 [1]i32 [1]f32 } auto output
-- random input { 3 [5000]i32 [5000]f32 } auto output
entry first_as_neutral [n] (steps: i32) (xs: [n]i32) (ys: [n]f32) =
  loop (xs, ys) for _i < steps do
    let last_even = scan (\a b -> if b % 2 == 0 then b else a) (xs[0] | 1) (map (* 3) xs)
    let lows = scan f32.min ys[0] ys
    let bins = map (\x -> i64.i32 x & 7) xs
    let tops = hist f32.max ys[0] 8 bins ys
    let masks = hist (&) xs[0] 8 bins xs
    in ( map3 (\x even bin -> x + even + masks[bin]) (reverse xs) last_even bins
       , map3 (\y low bin -> if bin < 4 then y else if bin < 6 then low else tops[bin]) (reverse ys) lows bins
       )

-- A product starts from 1 on the device, and the neutral element that was read joins it there.
-- ==
-- entry: product_from_the_device
-- input { 2 [1f32, 2, 4] } output { [1f32, 1801, 5401] }
entry product_from_the_device (steps: i32) (xs: []f32) =
  loop xs for _i < steps do let all = reduce (*) xs[0] xs in map (\x -> (x - 1) * all + 1) xs
