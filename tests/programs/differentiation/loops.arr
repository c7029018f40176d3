-- Derivatives through loops and in-place updates.
-- ==
-- entry: counted conditional recurrence table triangle searching nested_whiles growing second_order
-- input { [0.5, -1.25, 2.0, 0.75] } output { true true }
import "gradient_check"

entry counted (xs: []f64) =
  agree (\xs -> weighed (loop ys = xs for i < 3 do map2 (\y x -> f64.sin y * x + xs[i]) ys (rotate 1 ys)))
        xs

entry conditional (xs: []f64) =
  agree (\xs -> loop y = xs[0] while y < 20 do y * xs[2] + xs[3]) xs

entry recurrence [n] (xs: [n]f64) =
  agree (\xs ->
           weighed (loop ys = copy xs for i < n - 1 do
                      if ys[i] > 0 then ys with [i + 1] = ys[i] * ys[i + 1] else ys))
        xs

entry table [n] (xs: [n]f64) =
  agree (\xs ->
           weighed (flatten (loop t = replicate n xs for i in 1..<n do
                               loop t for j in 1..<n do
                                 t with [i, j] = t[i - 1, j] * f64.cos t[i, j - 1])))
        xs

-- The inner count varies, so the tape is sized by the largest.
entry triangle [n] (xs: [n]f64) =
  agree (\xs ->
           weighed (loop ys = copy xs for i < n do
                      loop ys for j < i do ys with [i] = ys[i] - ys[j] * ys[j]))
        xs

entry searching [n] (xs: [n]f64) =
  agree (\xs ->
           weighed (loop ys = copy xs for i < n do
                      let (j, product) =
                        loop (j, product) = (i, 1) while j < n - 1 && ys[j] < 1 do
                          (j + 1, product * ys[j])
                      in ys with [j] = f64.sin (product * ys[j])))
        xs

entry nested_whiles [n] (xs: [n]f64) =
  agree (\xs -> weighed (loop ys = copy xs for k < 2 do
                           (loop (ys, i) = (ys, k) while i < n do
                              let (ys, _) =
                                loop (ys, j) = (ys, 0) while j <= i do
                                  (ys with [j] = f64.sin (ys[j] * ys[i]) + 1, j + 1)
                              in (map (* f64.cos (f64.sum (scan (*) 1 ys) / 9)) ys, i + 1)).0))
        xs

entry growing (xs: []f64) =
  agree (\xs -> weighed (loop (ys: []f64) = xs for i < 2 do ys ++ map (* ys[i]) ys)) xs

entry second_order [n] (xs: [n]f64) =
  let chain (xs: [n]f64) =
    weighed (loop ys = copy xs for i < n - 1 do ys with [i + 1] = ys[i] * ys[i + 1])
  in agree (\xs -> weighed (vjp chain xs 1)) xs

-- Recording the whole array in each iteration would take 320 GB.
-- ==
-- entry: long_chain
-- compiled input { 200000i64 } output { 200000.0 1.0 }
entry long_chain (n: i64) =
  let running (xs: [n]f64) = loop ys = copy xs for i < n - 1 do ys with [i + 1] = ys[i] * ys[i + 1]
  let slopes = vjp running (replicate n 1) (replicate n 1)
  in (slopes[0], slopes[n - 1])
