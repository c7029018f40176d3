-- Long f32 sums depend on the order of addition, so two backends need not agree on them. These
-- cases hold the workloads' sums against the same sums in f64, at the sizes of their "cpu" data.
-- The interpreter adds from left to right, which over 2^24 terms is off by more than this allows.
-- ==
-- tags { no_interpreter }
-- entry: dot_is_close
-- notest cpu random input { [16777216]f32 [16777216]f32 } output { true }
-- entry: rowsums_are_close
-- notest cpu random input { [4096][4096]f32 } output { true }
-- notest cpu random input { [16][1048576]f32 } output { true }

module dot = import "../bench/workloads/dot"
module rowsums = import "../bench/workloads/rowsums"

def is_close (sum: f32) (exact: f64) = f64.abs (f64.f32 sum - exact) <= 0.002 * exact

entry dot_is_close [n] (xs: [n]f32) (ys: [n]f32) =
  is_close (opaque (dot.main xs ys)) (f64.sum (map2 (\x y -> f64.f32 x * f64.f32 y) xs ys))

entry rowsums_are_close (rows: [][]f32) =
  and (map2 is_close (opaque (rowsums.main rows)) (map (\row -> f64.sum (map f64.f32 row)) rows))
