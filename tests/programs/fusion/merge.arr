-- Each entry point is one pass over its input.
-- ==
-- structure { par 7 copy 0 }

-- A chain of maps into a reduction.
-- ==
-- entry: chain
-- input { [1, 2, 3] } output { 18 }
-- input { empty([0]i32) } output { 0 }
entry chain (xs: []i32) = i32.sum (map (* 2) (map (+ 1) xs))

-- One producer with two consumers, and itself a result.
-- ==
-- entry: shared_producer
-- input { [1, -2, 3] } output { [1, 4, 9] 14 9 }
entry shared_producer (xs: []i32) =
  let squares = map (\x -> x * x) xs
  in (squares, i32.sum squares, i32.maximum squares)

-- Independent reductions of one array.
-- ==
-- entry: siblings
-- input { [4, -2, 7] } output { -2 7 }
entry siblings (xs: []i32) = (i32.minimum xs, i32.maximum xs)

-- A map into a scan into a scatter.
-- ==
-- entry: scan_into_scatter
-- input { [0, 0, 0, 0, 0, 0] [1, 2, 1] } output { [0, 1, 0, 2, 1, 0] }
entry scan_into_scatter (dest: *[]i32) (xs: []i32) = scatter dest (scan (+) 0 (map i64.i32 xs)) xs

-- Two scans share a stage, and their consumer joins them.
-- ==
-- entry: two_scans
-- input { [3, 1, 4] } output { [0, 1, 4] }
entry two_scans (xs: []i32) = map2 (-) (scan (+) 0 xs) (scan i32.max i32.lowest xs)

-- Both inputs of a histogram.
-- ==
-- entry: into_histogram
-- input { [0, 0] [1, 2, 3] } output { [4, 10] }
entry into_histogram (bins: *[]i32) (xs: []i32) =
  reduce_by_index bins (+) 0 (map (\x -> i64.i32 x % 2) xs) (map (\x -> x * x) xs)

-- A butterfly: each iteration writes two places, by a scatter of concatenations.
-- ==
-- entry: two_writes_each
-- input { [0, 0, 0, 0] [1, 2, 10, 20] } output { [11, -9, 22, -18] }
-- input { [0, 0, 0] [1, 2, 3] } error: coerced
entry two_writes_each [n] (dest: *[n]i32) (xs: [n]i32) =
  let butterfly i = (2 * i, xs[i] + xs[i + n / 2], 2 * i + 1, xs[i] - xs[i + n / 2])
  let (is, sums, js, differences) = unzip4 (tabulate (n / 2) butterfly)
  in scatter dest (is ++ js :> [n]i64) (sums ++ differences :> [n]i32)
