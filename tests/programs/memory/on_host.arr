-- Views that cross loops, branches, calls and the entry point keep their elements.

-- ==
-- entry: strided_loop
-- input { 3 [[1, 2, 3], [4, 5, 6], [7, 8, 9]] } output { [[3, 6, 9], [0, 5, 20], [1, 10, 7]] }
entry strided_loop [n] (turns: i32) (grid: *[n][n]i32) : [n][n]i32 =
  loop (grid: *[n][n]i32) for i < turns do transpose (reverse (grid with [0, 1] = 10 * i))

-- ==
-- entry: advancing
-- input { 0 [1, 2, 3, 4] } output { [1, 2, 3, 4] }
-- input { 3 [1, 2, 3, 4] } output { [4] }
entry advancing (steps: i32) (xs: []i32) : []i32 = loop (xs: []i32) for _i < steps do tail xs

-- ==
-- entry: either_layout
-- input { true [[1, 2], [3, 4]] } output { [1, 3, 2, 4] }
-- input { false [[1, 2], [3, 4]] } output { [1, 2, 3, 4] }
entry either_layout [n] (turned: bool) (grid: [n][n]i32) : []i32 =
  flatten (if turned then transpose grid else grid)

def alternating_sum [n] (xs: [n]i32) : i32 = if null xs then 0 else xs[0] - alternating_sum xs[1:]

-- ==
-- entry: through_calls
-- input { [1, 20, 300, 4000, 50000] } output { 49701 }
entry through_calls (xs: []i32) : i32 = alternating_sum xs[::-2]

def squares = map (\i -> i * i) (iota 40)
def odd_squares = squares[1::2]

-- ==
-- entry: constants
-- input { 2i64 } output { 4i64 25i64 [5i64, 9i64, 1i64] }
entry constants (i: i64) = (squares[i], odd_squares[i], [2 * i + 1, odd_squares[1], 1])

-- A row of the wrong length is refused before it can overrun the result.
-- ==
-- entry: wrong_row
-- input { 2i64 [2i64, 2i64] } output { [[0i64, 1i64], [0i64, 1i64]] }
-- input { 2i64 [2i64, 90000i64] } error: .
entry wrong_row (width: i64) (lengths: []i64) = map (\n -> iota n :> [width]i64) lengths
