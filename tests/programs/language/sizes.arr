-- Size types at run time: sizes that no argument carries, existential sizes, and coercions.
-- ==
-- entry: agreeing
-- input { [1, 2] [3, 4] [0, 0, 0] }
-- output { 2i64 }
-- input { [1, 2] [3] [0, 0, 0] }
-- error: argument 2 has the shape \[1\] but the entry point's type demands \[2\]
-- input { [1, 2] [3, 4] [0, 0] }
-- error: argument 3 has the shape \[2\]

entry agreeing [n] (_: [n]i32) (_: [n]i32) (_: [n + 1]i32) = n

-- ==
-- entry: coerced
-- input { [1, -2, 3] 2i64 }
-- output { [1, 3] }
-- input { [1, -2, 3] 3i64 }
-- error: a value of shape \[2\] cannot be coerced to \[3\]

entry coerced (xs: []i32) (k: i64) = filter (> 0) xs :> [k]i32

-- A map over nothing still knows the shape of its rows.
-- ==
-- entry: empty_rows
-- input { empty([0]i32) [5, 0, 6] }
-- output { empty([0][2]i32) empty([0][6]i32) empty([0][3]i32) empty([0][3]i32) }

def halve (n: i64) = loop k = 0 while 2 * k < n do k + 1

entry empty_rows [m] (none: []i32) (ys: [m]i32) =
  let kept = filter (> 0) ys
  in ( map (\x -> map (+ x) kept) none
     , map (\x -> if x > 0 then ys ++ ys else reverse (ys ++ ys)) none
     , map (\x -> replicate (halve (2 * m)) x) none
     , [] : [0][m]i32
     )

-- ==
-- entry: from_context
-- input { 2i64 3i64 }
-- output { [[0i64, 1i64, 2i64], [3i64, 4i64, 5i64]] [0i64, 1i64] [2i64, 3i64, 4i64] [9, 9] }

entry from_context (n: i64) (m: i64) =
  let (front, back) = split (iota (n + m))
  in (unflatten (iota (n * m)), front, back, rep 9 : [n]i32)

-- ==
-- entry: existential
-- input { [1, -2, 3] true }
-- output { 2i64 [1, 3] }
-- input { [1, -2, 3] false }
-- output { 6i64 [1, -2, 3, 1, -2, 3] }

type~ bag = ?[k].{items: [k]i32}

def pack (xs: []i32) (sifted: bool) : bag = {items = if sifted then filter (> 0) xs else xs ++ xs}

entry existential (xs: []i32) (sifted: bool) =
  let [k] {items = items: [k]i32} = pack xs sifted
  in (k, items)

-- ==
-- entry: negative
-- input { 0i64 }
-- output { empty([0]i64) }
-- input { -1i64 }
-- error: negative size -1

entry negative (n: i64) = iota n

-- ==
-- entry: constant_size
-- input { 1 }
-- output { [3, 5] 2i64 }

def evens = filter (\x -> x % 2 == 0) [1i32, 2, 3, 4]
def size_of [n] 'a (_: () -> [n]a) = n

entry constant_size (k: i32) = (map (+ k) evens, size_of (\() -> copy evens))

-- ==
-- entry: clamped_rows
-- input { 0i64 }
-- output { empty([0][0]i64) }

entry clamped_rows (n: i64) = map (\_ -> iota (n - 1)) (iota n)
