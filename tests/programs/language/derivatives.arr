-- The prelude's differentiation operators.
-- ==
-- entry: both_modes
-- input { 3.0 4.0 }
-- output { 24.0 24.0 9.0 36.0 9.0 36.0 48.0 }

def volume (x: f64, y: f64) = x * x * y

entry both_modes (x: f64) (y: f64) =
  let (dx, dy) = vjp volume (x, y) 1
  let (value, slope) = jvp2 volume (x, y) (0, 1)
  let (again, (doubled, _)) = vjp2 volume (x, y) 2
  in (jvp volume (x, y) (1, 0), dx, dy, value, slope, again, doubled)

-- ==
-- entry: jacobians
-- input { [2.0, 3.0] }
-- output { [[1.0, 3.0], [0.0, 2.0]] [[1.0, 0.0], [3.0, 2.0]] [2.0, 6.0] [2.0, 6.0] }

entry jacobians (xs: [2]f64) =
  let products = scan (*) 1
  let basis = [[1, 0], [0, 1]]
  in (jmp products xs basis, mjp products xs basis, (jmp2 products xs basis).0, (mjp2 products xs basis).0)

-- The rules are deliberately wrong, to show that they are the ones used.
-- ==
-- entry: custom
-- input { 3.0 }
-- output { 9.0 18.0 60.0 }

entry custom (x: f64) =
  let square = with_vjp (\v -> v * v) (\result adjoint -> result * adjoint)
  let taped = with_vjp_tape (\v -> (10 * v, v * v)) (\(tape, adjoint) -> tape * adjoint)
  in (square x, vjp square x 2, vjp taped x 2)

-- ==
-- entry: nested
-- input { 2.0 }
-- output { 12.0 }

entry nested (x: f64) = jvp (\y -> vjp (\z -> z * z * z) y 1) x 1
