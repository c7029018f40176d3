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
