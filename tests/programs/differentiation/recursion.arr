-- Derivatives of recursive functions, also where those take derivatives themselves.
-- ==
-- entry: halves updates of_gradient around_derivatives in_constant
-- input { [0.5, 1.25, 2.0, 0.75] } output { true true }
import "gradient_check"

def fold [n] (xs: [n]f64) : f64 =
  if n <= 1 then f64.sum xs else fold xs[:n / 2] * f64.sin (fold xs[n / 2:])

entry halves (xs: []f64) = agree fold xs
entry of_gradient (xs: []f64) = agree (\xs -> weighed (vjp fold xs 1)) xs

def chain [n] (i: i64) (xs: *[n]f64) : *[n]f64 =
  if i >= n then xs else chain (i + 1) (xs with [i] = xs[i] * xs[i - 1])

entry updates (xs: []f64) = agree (\xs -> weighed (chain 1 (copy xs))) xs

def curvature (x: f64) = jvp (\y -> vjp (\z -> z * z * f64.sin z) y 1) x 1
def bend (times: i32) (x: f64) : f64 = if times == 0 then x else bend (times - 1) (curvature x)

entry around_derivatives (xs: []f64) = agree (\xs -> bend 2 xs[0]) xs

def verdict = agree (\xs -> bend 2 xs[0]) [0.5]
entry in_constant (_: []f64) = verdict

-- ==
-- entry: in_loops_and_maps changing_shapes past_first_tape with_rule
-- input { [0.5, 1.25, 2.0, 0.75] } output { true true }

def branches (depth: i64) (xs: [4]f64) : f64 =
  if depth == 0
  then xs[0] * xs[1]
  else let sum = f64.sum (tabulate 2 (\k -> f64.sin (branches (depth - 1) (rotate k xs))))
       in (loop (y, k) = (sum, 0) while k < depth do (y * branches k xs, k + 1)).0

entry in_loops_and_maps (xs: [4]f64) = agree (branches 2) xs

def pruned [n] (xs: [n]f64) : (bool, []f32) =
  if n == 0
  then (true, [])
  else let (keeps, rest) = pruned xs[1:]
       in (!keeps, if keeps then [f32.f64 xs[0]] ++ map (* f32.f64 xs[0]) rest else rest)

entry changing_shapes (xs: [4]f64) =
  let f xs = f64.f32 (f32.sum (pruned xs).1)
  in (jvp f xs (basis 4 1) == 1 + xs[3], vjp f xs 1 == [0, 1 + xs[3], 0, xs[1]])

def stirred (times: i64) (xs: [4]f64) : [4]f64 =
  if times == 0 then xs else map2 (\x y -> f64.sin y + x / 9) xs (rotate 1 (stirred (times - 1) xs))

entry past_first_tape (xs: [4]f64) = agree (stirred 120 >-> weighed) xs

-- A custom derivative need not be linear in its seed.
def clipped (times: i64) (x: f64) : f64 =
  if times == 0 then x else 3 * with_vjp id (\_ seed -> f64.min seed 4) (clipped (times - 1) x)

entry with_rule (xs: [4]f64) = (jvp (clipped 3) xs[0] 1 == 27, vjp (clipped 3) xs[0] 1 == 4)

-- The slope by one argument is infinite, and that by the other does not suffer.
-- ==
-- entry: steep
-- input { 3.0 0.0 } output { 4.0 f64.inf }
def doubled (times: i64) (x: f64, c: f64) : f64 =
  if times == 0 then x + f64.sqrt c else 2 * doubled (times - 1) (x, c)

entry steep (x: f64) (c: f64) = vjp (doubled 2) (x, c) 1

-- The arms of the `if` have sizes that are equal, but not evidently so.
-- ==
-- entry: keeps_size
-- input { [1.0, 2.0] } output { [4.0, 32.0] [12.0, 48.0] [12.0, 48.0] }
def squarings [n] (k: i64) (xs: [n]f64) : [n]f64 =
  if k <= 0 then xs else map (\x -> x * x) (squarings (k - 1) xs)

entry keeps_size [n] (xs: [n]f64) =
  let slopes (xs: [n]f64) = jvp (squarings 2) xs (rep 1)
  in (slopes xs, jvp slopes xs (rep 1), vjp slopes xs (rep 1))
