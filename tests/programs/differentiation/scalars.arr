-- The derivative of each primitive function, nesting, and custom rules.
import "gradient_check"

-- ==
-- entry: functions
-- input { [0.3, 0.6] } output { true true }
-- input { [0.85, 0.2] } output { true true }
entry functions (point: [2]f64) =
  agree (\p ->
           let (x, y) = (p[0], p[1])
           in weighed f64.([ sqrt x, rsqrt x, cbrt x, exp x, log x, log2 x, log10 x, log1p x, sin x
                           , cos x, tan x, sinpi x, cospi x, tanpi x, asin x, acos x, atan x, sinh x
                           , cosh x, tanh x, asinh x, acosh (1 + x), atanh x, erf x, erfc x, gamma x
                           , lgamma (x - 2), lgamma (9 * y), abs (x - y), x / y, x ** y, x % y
                           , atan2 x y, hypot x y, fma x y x, min x y, max x y, copysign x (neg y)
                           , ldexp x 3i32, floor (9 * x)
                           ]))
        point

-- ==
-- entry: cube
-- input { 5 } output { 75 75 30 30 }
entry cube (x: i32) =
  let f x = x * x * x
  in (jvp f x 1, vjp f x 1, vjp (\y -> vjp f y 1) x 1, jvp (\y -> vjp f y 1) x 1)

-- The inner derivative is 1 whatever x is, so the outer one is 1 and not 2.
-- ==
-- entry: nested_scopes
-- input { 3.0 } output { 1.0 1.0 }
entry nested_scopes (x: f64) =
  (jvp (\x -> x * jvp (\y -> x + y) 7 1) x 1, vjp (\x -> x * vjp (\y -> x + y) 7 1) x 1)

-- Rounding has no slope, but the rule passes the adjoint straight through.
-- ==
-- entry: straight_through
-- input { 2.4 } output { 4.0 4.0 0.0 }
entry straight_through (x: f64) =
  let f x = with_vjp f64.round (\_ adjoint -> adjoint) x ** 2
  let (value, slope) = vjp2 f x 1
  in (value, slope, jvp f x 1)

def power (x: f64) (n: i32) : f64 = if n == 0 then 1 else x * power x (n - 1)

-- ==
-- entry: recursive
-- input { 2.0 5 } output { 80.0 80.0 }
entry recursive (x: f64) (n: i32) = (jvp (\x -> power x n) x 1, vjp (\x -> power x n) x 1)

-- In reverse mode, the adjoints of a range of indices add up to that of its length.
-- ==
-- entry: by_length
-- input { 4i64 } output { 12i64 }
entry by_length (n: i64) = vjp (\n -> i64.sum (map (\i -> i * i) (iota n))) n 1
