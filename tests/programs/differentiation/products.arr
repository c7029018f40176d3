-- The adjoint of an array that is read at the indices of the maps around it is a reduction.
-- ==
-- entry: layer shifted gathered
-- input { [0.5, -1.25, 2.0, 0.75, 1.5, -0.25] 2i64 3i64 } output { true true }
-- input { [0.5, -1.25, 2.0, 0.75, 1.5, -0.25] 0i64 3i64 } output { true true }
import "gradient_check"

def dot xs ys = f64.sum (map2 (*) xs ys)
def product [n] [m] [p] (xss: [n][m]f64) (yss: [m][p]f64) =
  map (\xs -> map (dot xs) (transpose yss)) xss

def grid (n: i64) (m: i64) (xs: [6]f64) = tabulate_2d n m (\i j -> xs[(i * m + j) % 6])

-- The adjoint of each product needs the product itself, which is stored.
entry layer (xs: [6]f64) (n: i64) (m: i64) =
  agree (\xs ->
           let (inputs, weights) = (grid n m xs, grid m 4 (reverse xs))
           in weighed (flatten (map (\row -> map (dot row >-> f64.tanh) (transpose weights)) inputs)))
        xs

entry shifted (xs: [6]f64) (n: i64) (m: i64) =
  agree (\xs -> weighed (tabulate n (\i -> f64.sum (tabulate m (\k -> xs[i + k] * xs[k + 2]))))) xs

entry gathered (xs: [6]f64) (n: i64) (m: i64) =
  agree (\xs -> weighed (flatten (tabulate_2d n m (\i j -> xs[j * j] * f64.sin xs[i])))) xs
