-- A size that does not fit in an i64 is an error, even where its array is never stored.

def square (n: i64) = replicate n (replicate n 1i32)

-- ==
-- entry: measured summed multiplied
-- input { 3i64 } output { 9i64 }
-- input { 3037000500i64 } error: out of memory: an array cannot have 3037000500 x 3037000500 elements
-- input { 4294967296i64 } error: size_overflow.arr
entry measured (n: i64) = length (flatten (square n))
entry summed (n: i64) = i64.i32 (i32.sum (flatten (square n)))
entry multiplied (n: i64) = let k = length (iota n) in length (iota (k * k))

-- ==
-- entry: joined
-- input { 3i64 } output { 6i64 }
-- input { 4611686018427387904i64 } error: cannot have 4611686018427387904 \+ 4611686018427387904
entry joined (n: i64) = length (iota n ++ iota n)

-- ==
-- entry: in_threads
-- input { [2i64, 3] } output { [4i64, 9] }
-- input { [2i64, 4294967296] } error: cannot have 4294967296 x 4294967296
entry in_threads (ns: []i64) = map (\n -> length (flatten (square n))) ns

-- Code that does not run cannot fail, though its check is hoisted.
-- ==
-- entry: not_reached
-- input { 4294967296i64 empty([0]i64) } output { empty([0]i64) }
-- input { 4294967296i64 [0i64] } error: out of memory
entry not_reached (n: i64) (xs: []i64) = map (\x -> x + length (flatten (square n))) xs

-- ==
-- entry: no_elements
-- input { empty([4294967296][4294967296][0]i32) } error: out of memory
entry no_elements (xs: [][][]i32) = length (flatten xs)

-- The size of the flat array has wrapped to 0.
-- ==
-- entry: reshaped
-- input { 3i64 } output { 8i64 }
-- input { 4294967296i64 } error: out of memory
entry reshaped (n: i64) = (unflatten (iota (n * n)))[n - 1, n - 1]
