-- Each entry point comes down to arithmetic on scalars.
-- ==
-- structure { par 0 loop 0 if 0 literal 0 index 0 call 1 function 1 }

-- ==
-- entry: small_vectors
-- input { 1 2 3 } output { 14 }
entry small_vectors (x: i32) (y: i32) (z: i32) = let v = [x, y, z] in i32.sum (map2 (*) v v)

-- ==
-- entry: unrolled
-- input { 2 } output { 70 }
entry unrolled (x: i32) = #[unroll] loop x for i < 5 do 2 * x + i32.bool (i == 2 || i == 3)

-- Only the size of the loop's array is used, and that never changes.
-- ==
-- entry: invariant_size
-- input { [1, 2] 9 } output { 2i64 }
entry invariant_size (xs: []i32) (count: i32) =
  length (loop (ys: []i32) = xs for i < count do if i > 3 then map (+ 1) ys else reverse ys)

#[noinline]
def kept (x: i32) = x + 1

-- ==
-- entry: cheap_branch
-- input { 3 } output { 7 }
-- input { -3 } output { 4 }
entry cheap_branch (x: i32) = kept (if x > 0 then 2 * x else -x)
