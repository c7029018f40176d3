-- Compares both modes with central differences. The other programs in this folder import it.

def basis (n: i64) (i: i64) : [n]f64 = tabulate n (\j -> f64.bool (i == j))

-- Weighs each result differently, so that a derivative sent to the wrong place shows.
def weighed [m] (ys: [m]f64) : f64 =
  f64.sum (map2 (\i y -> y * (1 + f64.i64 i / 7)) (iota m) ys)

def close (x: f64) (y: f64) : bool = f64.abs (x - y) <= 1e-5 * (1 + f64.abs y)

-- Whether forward mode, and reverse mode, give the gradient of `f` at `xs`.
def agree [n] (f: [n]f64 -> f64) (xs: [n]f64) : (bool, bool) =
  let step = 1e-6
  let moved i by = f (map2 (\x e -> x + by * e) xs (basis n i))
  let measured = tabulate n (\i -> (moved i step - moved i (-step)) / (2 * step))
  let forward = tabulate n (\i -> jvp f xs (basis n i))
  in (and (map2 close forward measured), and (map2 close (vjp f xs 1) measured))

-- The checker itself notices a wrong rule.
-- ==
-- entry: catches_wrong_rule
-- input { [1.0, 2.0] } output { true false }
entry catches_wrong_rule (xs: []f64) =
  agree (\ys -> with_vjp (\y -> y * y) (\_ adjoint -> adjoint) ys[0]) xs
