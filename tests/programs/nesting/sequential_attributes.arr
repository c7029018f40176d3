-- The attributes keep a par's levels out of the grid.
-- ==
-- entry: whole outer inner
-- input { [[1, 2, 3], [4, 5, 6]] } output { [6, 15] }
-- structure gpu { kernel 3 host_par 1 }
entry whole (rows: [][]i32) = #[sequential] map i32.sum rows
entry outer (rows: [][]i32) = #[sequential_outer] map i32.sum rows
entry inner (rows: [][]i32) = #[sequential_inner] map i32.sum rows
