-- Assertions, holes and attributes.
-- ==
-- entry: asserted
-- input { 1 }
-- output { [1, 1] }
-- input { 0 }
-- error: assertion is false: x > 0

def positive (x: i32) = assert (x > 0) x

entry asserted (x: i32) = [positive x, 1]

-- An assertion on a function fails in its results.
-- ==
-- entry: asserted_function
-- input { 1 }
-- output { 6 }
-- input { 0 }
-- error: assertion is false: x > 0

def apply_times (n: i32) (f: i32 -> i32) (x: i32) : i32 = if n == 0 then x else apply_times (n - 1) f (f x)

entry asserted_function (x: i32) =
  let {add} = assert (x > 0) {add = (+)}
  in apply_times 2 (add 3) 0

-- Unchecked code waits for the assertion that protects it.
-- ==
-- entry: protected
-- input { [5, 6] 1i64 }
-- output { 6 }
-- input { [5, 6] 1000000000000i64 }
-- error: assertion is false: i < length xs

entry protected (xs: []i32) (i: i64) = assert (i < length xs) #[unsafe] xs[i]

-- ==
-- entry: hole
-- input { true }
-- output { 1 }
-- input { false }
-- error: reached a hole

entry hole (avoided: bool) : i32 = if avoided then 1 else (??? : i32 -> i32) 2

-- No attribute changes a result.
-- ==
-- entry: hinted
-- input { [[1, 2], [3, 4]] }
-- output { [3, 7] [3, 7] [3, 7] 6 [2, 1] 5i64 }

#[inline] #[unknown(attribute, 3)]
def row_sums (#[ignored] rows: [][]i32) = map i32.sum rows

entry hinted (rows: [][]i32) =
  ( #[sequential] row_sums rows
  , #[sequential_inner] row_sums rows
  , #[sequential_outer] #[flattening(only_inner)] row_sums rows
  , #[unroll] loop sum = 0i32 for i < 4 do sum + i
  , scatter (#[scratch] replicate 2 0) [1, 0] (#[opaque] rows[0] :> [2]i32)
  , #[param(chunk)] 5i64
  )

-- A blank expression gives some value of its type, and cannot fail.
-- ==
-- entry: blank_filler
-- input { empty([0][2]i32) } output { 2i64 }
entry blank_filler [n] [m] (rows: [n][m]i32) : i64 =
  let (row, _) = if n == 0 then (#[blank] rows[0], #[blank] rows[0, 0]) else (rows[0], 1)
  in length (filter (\x -> x <= i32.highest) (opaque row))
