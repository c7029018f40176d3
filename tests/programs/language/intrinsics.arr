-- Accumulators and flat slices.
-- ==
-- entry: streams
-- input { [0i64, 2i64, 7i64] }
-- output { [0i64, 0i64, 2i64, 2i64] [12i64, 11i64, 10i64] }

type~ acc 'a = intrinsics.acc a

def write_twice [k] (sink: *acc ([k]i64)) (i: i64) : acc ([k]i64) =
  loop sink for j < 2 do intrinsics.acc_write sink (i + j) i

def count_below [k] (sink: *acc ([k]i64)) (i: i64) : acc ([k]i64) =
  if i == 0 then sink else loop sink for j < i / 4 + 1 do intrinsics.acc_write sink j 1

entry streams (is: []i64) =
  ( intrinsics.scatter_stream (replicate 4 (-1)) write_twice is
  , intrinsics.hist_stream (replicate 3 10) (+) 0 count_below is
  )

-- ==
-- entry: flat_reads
-- input { [0, 1, 2, 3, 4, 5] 1i64 }
-- output { [[1, 2], [4, 5]] [[[5, 4]]] [[[[1], [1]]]] }
-- input { [0, 1, 2, 3, 4, 5] 2i64 }
-- error: flat slice from 2 to 6 out of bounds for array of shape \[6\]

entry flat_reads (xs: []i32) (offset: i64) =
  ( intrinsics.flat_index_2d xs offset 2 3 2 1
  , intrinsics.flat_index_3d xs 5 1 0 1 0 2 (-1)
  , intrinsics.flat_index_4d xs 1 1 0 1 0 2 0 1 0
  )

-- ==
-- entry: flat_writes
-- input { [0, 0, 0, 0, 0, 0] 0i64 }
-- output { [1, 3, 5, 2, 4, 6] }
-- input { [0, 0, 0, 0, 0, 0] -1i64 }
-- error: out of bounds

entry flat_writes (xs: *[]i32) (offset: i64) =
  let xs = intrinsics.flat_update_2d xs offset 1 3 [[1, 2], [3, 4]]
  let xs = intrinsics.flat_update_3d xs 2 0 0 0 [[[5]]]
  in intrinsics.flat_update_4d xs 5 0 0 0 0 [[[[6]]]]
