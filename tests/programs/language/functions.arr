-- Higher-order and polymorphic functions, sections, user-defined operators and the combinators.
-- ==
-- entry: sections
-- input { 10 }
-- output { 7 -7 5 -10 13 10 11 }

def (a: i32) +^ (b: i32) = a + b + 1
def add_and_one = (+^)
def (<+>) 'a (x: a) (y: a) = (y, x)

entry sections (x: i32) =
  ( (+ (-3)) x, (3 -) x, (/ 2) x, (-x), (`add_and_one` 2) x
  , (.inner.0) {inner = (x, 1)}, (.[1].a) [{a = 0}, {a = x + 1}]
  )

-- ==
-- entry: operators
-- input { 1 2 }
-- output { 8 2 1 -1 3 }

entry operators (a: i32) (b: i32) =
  let (p, q) = a <+> b
  let sum = a +^ b * 3
  let (+) x y = x - y
  in (sum, p, q, a + b, a intrinsics.+ b)

-- ==
-- entry: closures
-- input { 3 4 }
-- output { 11 7 12 81 }

def twice '^a (f: a -> a) (x: a) = f (f x)
def arithmetic (k: i32) = {add = (+ k), scale = \x -> x * k}

entry closures (k: i32) (x: i32) =
  let {add, scale} = arithmetic k
  in (twice (+ x) k, add x, scale x, twice twice scale 1)

-- ==
-- entry: combinators
-- input { 5 }
-- output { 5 5 12 11 -4 6 4 40 5 160 20 false 5 }

entry combinators (x: i32) =
  ( id x, const x true, ((+ 1) >-> (* 2)) x, ((+ 1) <-< (* 2)) x, flip (-) x 1
  , curry (\(a, b) -> a + b) x 1, uncurry (-) (x, 1), iterate 3 (* 2) x, iterate (-1) (* 2) x
  , iterate_while (< 100) (* 2) x, iterate_until (> 10) (* 2) x, not (x > 0), break (opaque x)
  )

-- ==
-- entry: local_functions
-- input { [1, 2, 3] }
-- output { 3i64 2i64 [2, 4, 6] }

entry local_functions (xs: []i32) =
  let count [n] 'a (_: [n]a) = n
  let scaled k = map (* k) xs
  in (count xs, count [true, false], scaled 2)

-- An entry point takes the arguments of its type, named or not.
-- ==
-- entry: point_free
-- input { [1, 2] }
-- output { [2, 3] }

entry point_free : []i32 -> []i32 = \xs -> map (+ 1) xs

-- ==
-- entry: trailing_lambda
-- input { 3i64 }
-- output { [0i64, 1i64, 4i64] }

entry trailing_lambda (n: i64) = tabulate n \i -> i * i

-- Nothing but a logical operator says what these take.
-- ==
-- entry: inferred_truths
-- input { [true, true, false] [true, false, false] }
-- output { [true, false, false] [true, false, true] true }

def conjunction = (&&)
def implies a b = !a || b
def either a b = a || b

entry inferred_truths xs ys = (map2 conjunction xs ys, map2 implies xs ys, either xs[0] ys[2])
