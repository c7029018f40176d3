-- Results that are built in existing memory.
-- ==
-- structure { home 15 }
-- structure gpu { home 14 }

-- ==
-- entry: row
-- input { [[1, 2], [3, 4], [5, 6]] 1i64 [7, 8] } output { [[1, 2], [8, 9], [5, 6]] }
-- input { [[1, 2], [3, 4], [5, 6]] 3i64 [7, 8] } error: index \[3\] out of bounds
entry row [n] [m] (a: *[n][m]i32) (i: i64) (b: [m]i32) = a with [i] = map (+ 1) b

-- ==
-- entry: from_row_before
-- input { [[1, 2], [3, 4], [5, 6]] } output { [[1, 2], [1, 3], [2, 5]] }
-- random input { [5][700]i32 } auto output
entry from_row_before [n] [m] (a: *[n][m]i32) =
  loop a for i in 1..<n do a with [i] = map2 (-) a[i] (reverse a[i - 1])

-- ==
-- entry: trailing_block
-- input { [[1, 2, 3], [4, 5, 7], [6, 9, 8]] } output { [[1, 2, 3], [4, -3, -5], [6, -3, -25]] }
-- random input { [5][5]i32 } auto output
entry trailing_block [n] (a: *[n][n]i32) =
  loop a for k < n - 1 do
    let rest = n - k - 1
    in a with [k + 1:, k + 1:] = tabulate_2d rest rest (\i j ->
         a[k + 1 + i, k + 1 + j] - a[k + 1 + i, k] * a[k, k + 1 + j])

-- ==
-- entry: column
-- input { [[1, 2, 3], [4, 5, 6]] [10, 20] } output { [[1, 10, 3], [4, 30, 6]] }
entry column [n] [m] (a: *[n][m]i32) (b: [n]i32) = a with [:, 1] = scan (+) 0 b

-- ==
-- entry: offsets
-- input { [1, 2, 3] } output { [0, 1, 3, 6] }
-- input { empty([0]i32) } output { [0] }
-- random input { [5000]i32 } auto output
entry offsets (xs: []i32) = [0] ++ scan (+) 0 xs

-- ==
-- entry: three_parts
-- input { [1, 2] [3] [4, 5, 6] } output { [1, 3, 6, 4, 20, 120] }
-- input { empty([0]i32) [3] empty([0]i32) } output { [6] }
entry three_parts (xs: []i32) (ys: []i32) (zs: []i32) = scan (+) 0 xs ++ map (* 2) ys ++ scan (*) 1 zs

-- ==
-- entry: suffix_sums
-- input { [1, 2, 3] } output { [6, 5, 3] }
-- input { empty([0]i32) } output { empty([0]i32) }
-- random input { [5000]i32 } auto output
entry suffix_sums (xs: []i32) = reverse (scan (+) 0 (reverse xs))

-- ==
-- entry: consumed
-- input { [1, 2, 3] } output { [3, 6, 9] }
entry consumed (xs: *[]i32) = map (* 3) xs

-- ==
-- entry: start_is_kept
-- input { 0 [1, 2, 3] } output { [1, 2, 3] [1, 2, 3] [1, 2, 3] }
-- input { 3 [1, 2, 3] } output { [1, 2, 3] [-17, -16, -15] [-14, -16, -18] }
-- random input { 3 [3000]i32 } auto output
entry start_is_kept (steps: i32) (xs: []i32) =
  let (ys, zs) =
    loop (ys, zs) = (xs, xs) for _step < steps do
      let total = i32.sum zs in (map (+ total) ys, map2 (-) zs ys)
  in (xs, ys, zs)

-- The version that gives a row to a team must not store its scalar over `scales`.
-- ==
-- entry: read_by_a_team
-- input { [2, 3] [[1, 2, 3], [4, 5, 6]] } output { [8, 18] [[-4, 0, 6], [-3, 12, 30]] }
entry read_by_a_team [n] [m] (scales: *[n]i32) (a: [n][m]i32) =
  unzip (map2 (\scale row ->
                 let sums = scan (+) 0 row
                 let top = i32.maximum sums
                 in (scale + top, map (\x -> x * scale - top) sums))
              scales (opaque a))
