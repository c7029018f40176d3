-- In each entry point, fusion would be wrong or slow, so there are two pars.
-- ==
-- structure { par 14 }

-- The map reads what the update then overwrites.
-- ==
-- entry: input_is_updated
-- input { [1, 2, 3] } output { [106, 6, 5] }
entry input_is_updated (xs: *[]i32) =
  let doubled = map (* 2) xs
  let xs[0] = 100
  in map2 (+) xs (reverse doubled)

-- The values come from the array that they are scattered into.
-- ==
-- entry: scatter_reads_destination
-- input { [1, 2, 3] } output { [4, 3, 2] }
entry scatter_reads_destination [n] (xs: *[n]i32) =
  let values = map (+ 1) xs
  in scatter xs (reverse (iota n)) values

-- An element that is never read still fails.
-- ==
-- entry: unread_failure
-- input { [1, 2, 3] } output { [7, 5] }
-- input { [0, 2, 3] } error: division by zero
entry unread_failure (xs: []i32) = map (+ 1) (map (12 /) xs)[1:]

-- The consumer needs a reduction of the whole producer.
-- ==
-- entry: needs_total
-- input { [0f32, 0f32] } output { [0.5f32, 0.5f32] }
entry needs_total (xs: []f32) =
  let weights = map (\x -> f32.exp (f32.sin x)) xs
  in map (/ f32.sum weights) weights

-- A scan of a scan needs two stages.
-- ==
-- entry: scan_of_scan
-- input { [1, 1, 1] } output { [1, 3, 6] }
entry scan_of_scan (xs: []i32) = scan (+) 0 (scan (+) 0 xs)

-- Substituting a stencil into a stencil would triple its work.
-- ==
-- entry: stencil_of_stencil
-- input { [1, 0, 0, 0, 0] } output { [3, 2, 1, 1, 2] }
entry stencil_of_stencil (xs: []i32) =
  let step ys = map3 (\a b c -> a + b + c) (rotate (-1) ys) ys (rotate 1 ys)
  in step (step xs)

-- ==
-- entry: hidden
-- input { [1, 2] } output { 5 }
entry hidden (xs: []i32) = i32.sum (opaque (map (+ 1) xs))
