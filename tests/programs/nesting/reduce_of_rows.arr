-- A reduction whose operands are reductions stores them first, so that both levels are parallel.
-- ==
-- input { [[1, 2, 3], [9, -4, 2], [0, 0, 1]] } output { 7 [6, -66, -66] }
-- structure gpu { host_par 0 kernel 4 }
entry main [n] [m] (rows: [n][m]i32) : (i32, [n]i32) =
  (i32.maximum (map i32.sum rows), opaque rows |> map i32.product |> scan (+) 0)
