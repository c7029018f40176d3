-- Forms that programs seldom take, each with code of its own in the checker or the optimiser.

-- In a thread, a loop whose small array is rebuilt from scalars carries those scalars.
-- ==
-- entry: rotated_for rotated_while
-- input { [0, 4] } output { [[1, 2, 3], [3, 4, 3]] }
def turn (xs: [3]i32) = [xs[1], xs[2], xs[0] + 1]
entry rotated_for = map (\(n: i32) -> loop xs = [1, 2, 3] for _i < n do turn xs)
entry rotated_while =
  map (\(n: i32) -> (loop (xs, i) = ([1, 2, 3], 0) while i < n do (turn xs, i + 1)).0)

-- A recursive function with no annotation assumes nothing of its own result's size.
def countdown (n: i64) = if n == 0 then [0i64] else [n] ++ countdown (n - 1)
-- ==
-- entry: counted
-- input { 2i64 } output { [2i64, 1, 0] }
entry counted (n: i64) = countdown n

-- Sizes are compared by form, whatever the form.
def pick (r: {a: i64, b: i64}) = r.a
module type sized_by = ({val k : i64})
module two : sized_by = {def k = 2i64}
-- ==
-- entry: size_forms
-- input { 2i64 } output { [0i64, 2] [0i64, 2, 4] [0i64, 2] [0i64, 2] }
entry size_forms (n: i64) =
  ( map2 (+) (iota (pick {a = n, b = 1})) (iota (pick {a = n, b = 1}))
  , map2 (+) (iota (length "abc")) (iota (length "abc"))
  , map2 (+) (iota (assert (n > 0) n)) (iota n)
  , map2 (+) (iota (#[unsafe] two.k)) (iota two.k) )

-- A hole of a record type fails only where it is reached.
-- ==
-- entry: hole
-- input { true } output { 1 2.0 }
-- input { false } error: hole
entry hole (c: bool) : (i32, f64) = if c then (1, 2) else ???

-- A constant table that a thread updates is that thread's own.
-- ==
-- entry: updated_table
-- input { [0i64, 3, 11] } output { [77, 74, 66] }
entry updated_table (is: []i64) =
  map (\i -> i32.sum ([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12] with [i] = 0)) is

-- An element of either arm's array is computed where it is read.
-- ==
-- entry: either_arm
-- input { true [1, 2, 3] [2i64, 0] } output { [4, 2] }
-- input { false [1, 2, 3] [2i64, 0] } output { [6, 2] }
entry either_arm [n] (c: bool) (xs: [n]i32) (is: []i64) =
  map (\i -> (if c then map (+ 1) xs else map (* 2) xs)[i]) is
