-- Writers that differ in one field at most need no election, but their stores still meet.
-- ==
-- entry: marked
-- input { [2i64, 0, 2, 2, 0] } output { [true, false, true] [0i64, -1, 20] }
entry marked (is: []i64) = unzip (scatter (replicate 3 (false, -1)) is (map (\i -> (true, i * 10)) is))

-- ==
-- entry: same_row
-- input { [2i64, 2, 0] [7, 8] } output { [[7, 8], [0, 0], [7, 8]] }
entry same_row [m] (is: []i64) (row: [m]i32) =
  scatter (replicate 3 (replicate m 0)) is (map (const row) is)
