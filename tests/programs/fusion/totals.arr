-- A consumer that needs a scan's total gets it from a reduction, so no prefix is stored; and a scan
-- of which only the last element is used is a reduction.
-- ==
-- structure { par 3 scan 1 reduce 2 }

-- ==
-- entry: still_to_come
-- input { [1, 2, 3] } output { [5, 3, 0] }
entry still_to_come (xs: []i32) = let sums = scan (+) 0 xs in map (last sums -) sums

-- ==
-- entry: only_last
-- input { [1, 2, 3] } output { 6 }
-- input { empty([0]i32) } error: out of bounds
entry only_last (xs: []i32) = last (scan (+) 0 xs)
