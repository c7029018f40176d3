-- A scatter by ranks elects no writers, and needs no fill if it is a permutation. The scatters
-- that only look like that keep both.
-- ==
-- structure gpu { kernel 19 blank 5 }

def split_places [n] (firsts: i64) (flags: [n]bool) =
  let seen = scan (+) 0 (map i64.bool flags)
  in map3 (\i flag s -> if flag then s - 1 else firsts + i - s) (iota n) flags seen

-- ==
-- entry: split
-- input { [3, -1, 4, -5, 9] } output { [3, 4, 9, -1, -5] [0i64, 2i64, 4i64, 1i64, 3i64] }
-- input { empty([0]i32) } output { empty([0]i32) empty([0]i64) }
-- random input { [5000]i32 } auto output
entry split [n] (xs: [n]i32) =
  let flags = map (> 0) xs
  let places = split_places (i64.sum (map i64.bool flags)) flags
  in unzip (scatter (replicate n (0, 0)) places (zip xs (iota n)))

-- Its counters could wrap, so the old code stays for the longest arrays.
-- ==
-- entry: from_both_ends
-- input { [3, -1, 4, -5, 9] } output { [3, 4, 9, -5, -1] [0i64, 2i64, 4i64, 3i64, 1i64] }
-- random input { [5000]i32 } auto output
entry from_both_ends [n] (xs: [n]i32) =
  let seen = scan (+) 0 (map (\x -> i32.bool (x > 0)) xs)
  let place i x s = if x > 0 then i64.i32 (s - 1) else n - 1 - i + i64.i32 s
  in unzip (scatter (replicate n (0, 0)) (map3 place (iota n) xs seen) (zip xs (iota n)))

-- ==
-- entry: with_gaps
-- input { [3, -1, 4, -5, 9] } output { [3, 4, 9, 7, 7] }
entry with_gaps [n] (xs: [n]i32) =
  let seen = scan (+) 0 (map (\x -> i64.bool (x > 0)) xs)
  in scatter (replicate n 7) (map2 (\x s -> if x > 0 then s - 1 else -1) xs seen) xs

-- ==
-- entry: total_of_other_flags
-- input { [3, -1, 4, -5, 9] } output { [3, 4, 9, 7, -1] }
entry total_of_other_flags [n] (xs: [n]i32) =
  let places = split_places (i64.sum (map (\x -> i64.bool (x > -2)) xs)) (map (> 0) xs)
  in scatter (replicate n 7) places xs

-- ==
-- entry: one_too_far
-- input { [3, -1, 4, -5, 9] } output { [3, 4, 9, 7, -1] }
entry one_too_far [n] (xs: [n]i32) =
  let flags = map (> 0) xs
  in scatter (replicate n 7) (split_places (1 + i64.sum (map i64.bool flags)) flags) xs

-- ==
-- entry: counter_wraps
-- input { 300i64 } output { 45 }
entry counter_wraps (n: i64) =
  let seen = scan (+) 0 (opaque (replicate n true) |> map (\b -> u8.bool (b || !b)))
  in i32.sum (scatter (replicate n 1) (map (\s -> i64.u8 s - 1) seen) (replicate n 0))
