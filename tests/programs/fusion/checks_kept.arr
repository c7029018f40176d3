-- Checks that the optimiser must neither lose nor run when the program would not.

-- The sum wraps, so it is no larger than its operand.
-- ==
-- entry: wrapping_sum
-- input { [5, 6] 0i64 } output { 6 }
-- input { [5, 6] 9223372036854775807i64 } error: out of bounds
entry wrapping_sum [n] (xs: [n]i32) (i: i64) = if i >= 0 && i + 1 < n then xs[i + 1] else 0

-- Likewise in a narrower type, where rounding down then matters.
-- ==
-- entry: wrapping_quotient
-- input { 5i8 } output { 2i8 }
-- input { 127i8 } output { -43i8 }
entry wrapping_quotient (x: i8) = if x >= 0 then (x + 1) / 3 else 0

-- The second check follows from the first, whose own result is never used.
-- ==
-- entry: implied_by_unused
-- input { [5, 6] 1i64 } output { 5 }
-- input { [5, 6] 9i64 } error: out of bounds
entry implied_by_unused [n] (xs: [n]i32) (i: i64) =
  let first = xs[i]
  in if i > 0 then xs[i - 1] + (if i < 0 then first else 0) else 0

-- An invariant read, division and reduction, in a loop and a map that may never run.
-- ==
-- entry: invariant_in_loop
-- input { [5, 6] 1i64 2 } output { 6 }
-- input { [5, 6] 99999999999i64 0 } output { 0 }
-- input { [5, 6] 2i64 1 } error: out of bounds
entry invariant_in_loop (xs: []i32) (i: i64) (count: i32) =
  loop sum = 0 for _round < count do sum + xs[i] / count

-- ==
-- entry: invariant_in_map
-- input { [1, 2] [3, 4] } output { [8, 9] }
-- input { empty([0]i32) [0] } output { empty([0]i32) }
-- input { [1] [0] } error: division by zero
entry invariant_in_map (xs: []i32) (ys: []i32) = map (\x -> x + i32.sum (map (12 /) ys)) xs

-- The producer goes, but its check does not.
-- ==
-- entry: guarded_producer
-- input { 2 [1, 2] } output { 4 }
-- input { 0 [1, 2] } error: assertion
entry guarded_producer (x: i32) (ys: []i32) = i32.sum (assert (x > 0) (map (const x) ys))
