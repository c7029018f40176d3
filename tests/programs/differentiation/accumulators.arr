-- Derivatives through scatters and histograms: in loops, of rows and tuples, and of higher order.
-- The kernels take device compilers a minute; parallel.arr runs the same rules there.
-- ==
-- tags { no_opencl no_cuda }
-- entry: in_loops of_rows of_tuples many_bins on_grids with_captures segments second_order
-- input { [0.5, -1.25, 2.0, 0.75, 1.5, -0.25] } output { true true }
import "gradient_check"

def bins : [6]i64 = [0, 2, 0, 7, 2, -1]

def rounds (xs: [6]f64) =
  weighed (loop ys = copy xs for i < 3 do
             let places = [i, 5 - i, 9]
             let ys = scatter ys places (map (\k -> ys[(k + 1) % 6] * xs[i]) places)
             let ys = reduce_by_index ys f64.min f64.inf places (map (\k -> ys[k % 4] - 0.3) places)
             in reduce_by_index ys (*) 1 [i, i] [f64.cos ys[5], xs[i]])

entry in_loops (xs: [6]f64) = agree rounds xs

entry of_rows (xs: [6]f64) =
  agree (\xs ->
           let rows = map (\x -> [x, f64.sin x]) xs
           let complex_product (a: [2]f64) (b: [2]f64) =
             [a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]]
           in weighed (flatten (scatter (copy rows[:3]) [2, 5, 0] (reverse rows[3:] :> [3][2]f64))
                       ++ flatten (reduce_by_index (copy rows[3:]) (map2 (*)) [1, 1] bins rows)
                       ++ flatten (hist (map2 f64.max) [-9, -9] 3 bins rows)
                       ++ flatten (hist complex_product [1, 0] 3 bins rows)))
        xs

entry of_tuples (xs: [6]f64) =
  agree (\xs ->
           let better (x: f64, i: i64) (y, j) = if x > y || (x == y && i < j) then (x, i) else (y, j)
           let best = hist better (-9, -1) 3 bins (zip (map f64.sin xs) (iota 6))
           in weighed (map (\(x, i) -> x * f64.i64 i) best))
        xs

-- Enough bins and values for the sort to take two passes over several chunks.
entry many_bins (xs: [6]f64) =
  agree (\xs ->
           let values = tabulate 150 (\i -> 1 + xs[i % 6] / f64.i64 (i + 2))
           in weighed (hist (*) 1 70 (tabulate 150 (\i -> i * i % 73)) values))
        xs

entry on_grids (xs: [6]f64) =
  agree (\xs ->
           let places = zip [0, 1, 0, 2, 1, 0] [2, 0, 2, 0, 3, 1]
           let start = tabulate_2d 2 3 (\i j -> xs[i + j] + 0.1)
           in weighed (flatten (reduce_by_index_2d (copy start) (*) 1 places xs)
                       ++ flatten (reduce_by_index_2d (copy start) f64.max f64.lowest places xs)))
        xs

entry with_captures (xs: [6]f64) =
  agree (\xs -> weighed (hist (\x y -> x * y / xs[0]) xs[0] 3 bins xs)) xs

entry segments (xs: [6]f64) =
  agree (\xs ->
           let pieces i = tabulate (i % 3) (\j -> xs[i] * xs[j])
           in weighed (flatmap' pieces (iota 6)).3)
        xs

entry second_order (xs: [6]f64) =
  agree (\xs ->
           let f ys = weighed (scatter (hist (*) 1 3 bins ys) [1] [ys[0] * ys[1]])
           in weighed (vjp f xs 1))
        xs

-- A bin that gets no value keeps its derivative, however many there are. This operator has slope 0
-- at 10, where its neutral element still holds.
-- ==
-- entry: full_bins
-- input { 3i64 } output { 2.0 }
-- input { 200i64 } output { 199.0 }
def capped (x: f64) y = if x + y >= 10 then 10 else x + y

entry full_bins (n: i64) =
  f64.sum (vjp (\start -> reduce_by_index (copy start) capped 0 [0] [2]) (replicate n 10) (rep 1))

-- It does not hold for 12, and then the bin goes through the operator, as in Futhark.
-- ==
-- entry: overfull_bins
-- input { 3i64 } output { [1.0, 0.0, 1.0] }
-- input { 200i64 } output { [1.0, 0.0, 1.0] }
entry overfull_bins (n: i64) =
  let start = replicate n 1 with [1] = 12
  in take 3 (vjp (\start -> reduce_by_index (copy start) capped 0 [0] [2]) start (rep 1))

-- Each item makes its own number of writes, so the map becomes a loop of updates.
-- ==
-- entry: uneven_products
-- input { [2.0, 3.0, 0.5] [1i64, 3, 0] } output { true true }
entry uneven_products (xs: [3]f64) (counts: [3]i64) =
  let write (acc: *intrinsics.acc ([2]f64)) (x, count) =
    loop acc for i < count do intrinsics.acc_write acc (i % 3) x
  in agree (\xs -> weighed (intrinsics.hist_stream (replicate 2 1) (*) 1 write (zip xs counts))) xs
