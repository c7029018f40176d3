-- Indexing, slicing, updates and ranges, with their checks.
-- ==
-- entry: element
-- input { [[1, 2, 3], [4, 5, 6]] 1i8 2i64 }
-- output { 6 }
-- input { [[1, 2, 3], [4, 5, 6]] 1i8 3i64 }
-- error: index \[1, 3\] out of bounds for array of shape \[2\]\[3\]
-- input { [[1, 2, 3], [4, 5, 6]] -1i8 0i64 }
-- error: index \[-1, 0\] out of bounds

entry element (grid: [][]i32) (i: i8) (j: i64) = grid[i, j]

-- An index made of sizes can still overflow to a negative number.
-- ==
-- entry: overflowing
-- input { [1, 2] }
-- error: index \[-9223372036854775808\] out of bounds

entry overflowing [n] (xs: [n]i32) = xs[n * 0x4000_0000_0000_0000]

-- ==
-- entry: between
-- input { [0, 1, 2, 3] 1i64 3i64 }
-- output { [1, 2] }
-- input { [0, 1, 2, 3] 9i64 9i64 }
-- output { empty([0]i32) }
-- input { [0, 1, 2, 3] 3i64 1i64 }
-- error: index \[3:1\] out of bounds
-- input { [0, 1, 2, 3] 1i64 5i64 }
-- error: index \[1:5\] out of bounds for array of shape \[4\]

entry between (xs: []i32) (from: i64) (to: i64) = xs[from:to]

-- ==
-- entry: strided
-- input { [0, 1, 2, 3, 4] 0i64 5i64 2i64 }
-- output { [0, 2, 4] }
-- input { [0, 1, 2, 3, 4] 4i64 -1i64 -3i64 }
-- output { [4, 1] }
-- input { [0, 1, 2, 3, 4] 2i64 2i64 -1i64 }
-- output { empty([0]i32) }
-- input { [0, 1, 2, 3, 4] 1i64 5i64 9223372036854775807i64 }
-- output { [1] }
-- input { [0, 1, 2, 3, 4] 0i64 5i64 0i64 }
-- error: out of bounds
-- input { [0, 1, 2, 3, 4] 5i64 0i64 -1i64 }
-- error: out of bounds
-- input { [0, 1, 2, 3, 4] 0i64 7i64 3i64 }
-- error: out of bounds

entry strided (xs: []i32) (from: i64) (to: i64) (stride: i64) = xs[from:to:stride]

-- ==
-- entry: defaults
-- input { [[1, 2, 3], [4, 5, 6]] }
-- output { [2, 5] [[6, 5, 4], [3, 2, 1]] [[4, 6]] [[1, 2]] [2, 1] }

entry defaults (g: [][]i32) = (g[:, 1], g[::-1, ::-1], g[1:, ::2], g[:1, :2], g[0, 1::-1])

-- ==
-- entry: written
-- input { [[1, 2, 3], [4, 5, 6]] [8, 9] }
-- output { [[0, 8, 3], [-1, 9, -2]] }

entry written [n] (grid: *[n][]i32) (column: [n]i32) =
  let grid[0, 0] = 0
  let grid[:, 1] = column
  in grid with [1, ::2] = [-1, -2]

-- ==
-- entry: written_wrongly
-- input { [1, 2, 3] 1i64 }
-- output { [8, 9, 3] }
-- input { [1, 2, 3] 2i64 }
-- output { [8, 2, 9] }
-- input { [1, 2, 3] 3i64 }
-- error: a value of shape \[2\] cannot replace a slice of shape \[1\]

entry written_wrongly (xs: *[]i32) (stride: i64) = xs with [0:stride + 1:stride + stride / 3] = [8, 9]

-- ==
-- entry: ranges
-- input { 1i16 4i16 }
-- output { [1i16, 2i16, 3i16] [1i16, 2i16, 3i16, 4i16] [4i16, 3i16, 2i16] [1i16, 3i16] [4i16, 1i16] }
-- input { 1i16 1i16 }
-- output { empty([0]i16) [1i16] empty([0]i16) empty([0]i16) [1i16] }

entry ranges (a: i16) (b: i16) = (a..<b, a...b, b..>a, a..a + 2..<b, b..b - 3...a)

-- ==
-- entry: bad_range
-- input { 0 2 5 }
-- output { [0, 2, 4] }
-- input { 0 0 5 }
-- error: the range 0\.\.0\.\.<5 is invalid
-- input { 0 -1 5 }
-- error: is invalid
-- input { 6 7 5 }
-- error: is invalid

entry bad_range (a: i32) (b: i32) (c: i32) = a..b..<c

-- ==
-- entry: literals
-- input { [1, 2] 7 }
-- output { [[1, 2], [2, 1], [7, 0]] [[7, 1], [2, 3]] }

entry literals (xs: [2]i32) (x: i32) = ([xs, reverse xs, [x, 0]], [[x, 1], [2, 3]])
