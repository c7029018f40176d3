-- Derivatives through each parallel operator and each kind of view.
-- ==
-- entry: gathers views reductions scans wide_scan scatters clashes histograms filters neutrals
-- input { [0.5, -1.25, 2.0, 0.75, 1.5, -0.25] } output { true true }
import "gradient_check"

entry gathers (xs: [6]f64) =
  agree (\xs -> weighed (tabulate 9 (\i -> xs[i * i % 6] * xs[i % 6] + xs[0]))) xs

entry views (xs: [2 * 3]f64) =
  agree (\xs ->
           let grid = unflatten xs
           let product = map (\a -> map (\b -> f64.sum (map2 (*) a b)) grid) grid
           in weighed (flatten (transpose grid) ++ flatten product ++ xs[::-2] ++ rotate 2 xs))
        xs

def compose (a: f64, b: f64) (c: f64, d: f64) = (a * c, b * c + d)

entry reductions (xs: [6]f64) =
  agree (\xs ->
           let (slope, offset) = reduce compose (1, 0) (zip xs (reverse xs))
           let columns = reduce (map2 (*)) [1, 1] (map (\x -> [x, x + 2]) xs)
           in weighed ([f64.product xs, f64.maximum xs, f64.minimum xs, slope, offset] ++ columns))
        xs

entry scans (xs: [6]f64) =
  agree (\xs ->
           let (_, offsets) = unzip (scan compose (1, 0) (zip xs (reverse xs)))
           in weighed (scan (+) 0 xs ++ exscan (*) 1 xs ++ scan f64.max f64.lowest xs ++ offsets))
        xs

entry wide_scan (xs: [6]f64) =
  agree (\xs ->
           let restart (f, x: f64) (g, y) = (f || g, if g then y else x * y)
           in weighed (map (.1) (scan restart (false, 1) (zip (map (< 0) xs) xs))))
        xs

entry scatters (xs: [6]f64) =
  agree (\xs -> weighed (scatter (map (** 2) xs) [4, -1, 0, 9] (map f64.exp xs[:4]))) xs

-- Clashing writes of one value are well defined, and only one of them counts.
entry clashes (xs: [6]f64) =
  agree (\xs -> weighed (scatter (copy xs) [1, 3, 1] [xs[0], xs[2], xs[0]])) xs

entry histograms (xs: [6]f64) =
  let bins = [0, 2, 0, 7, 2, 0]
  in agree (\xs ->
              weighed (hist (+) 0 3 bins (map f64.sin xs)
                       ++ reduce_by_index (copy xs[:3]) (*) 1 bins xs
                       ++ reduce_by_index (map (/ 2) xs[3:]) f64.max f64.lowest bins xs))
           xs

entry filters (xs: [6]f64) = agree (\xs -> weighed (filter (> 0) (map f64.sin xs))) xs

-- A neutral element may depend on the point, and is the whole result where there is no operand.
entry neutrals (xs: [6]f64) =
  agree (\xs ->
           let zero = xs[0]
           let shifted_sum x y = x + y - zero
           let none = filter (> 100) xs
           in weighed ([reduce shifted_sum zero xs, reduce shifted_sum zero none]
                       ++ [reduce f64.max zero none, reduce f64.max zero xs]
                       ++ scan shifted_sum zero xs
                       ++ scan shifted_sum zero none))
        xs

-- ==
-- entry: matrix_scan
-- input { [0.5, -1.25, 2.0, 0.75, 1.5, -0.25] } output { true true }
entry matrix_scan (xs: [6]f64) =
  agree (\xs ->
           let times [n] (a: [n][n]f64) (b: [n][n]f64) =
             map (\row -> map (\column -> f64.sum (map2 (*) row column)) (transpose b)) a
           let n = opaque 2
           let matrix x = tabulate_2d n n (\i j -> if i == j then x else f64.i64 i + x * x)
           in weighed (flatten_3d (scan times (tabulate n (basis n)) (map matrix xs))))
        xs
