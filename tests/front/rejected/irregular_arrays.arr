-- All rows of an array have one shape.
def literal = [[1i32, 2], [3]]
--! error at 27 <[3]>: expected `[2]i32`, found `[1]i32`
--!   note: the sizes `2` and `1` differ; `:>` compares sizes at run time
--!   note at 16 <[1i32, 2]>: all elements must have the shape of the first
def dependent_rows (ns: []i64) = map iota ns
--! error at 38 <iota>: expected `i64 -> []i64`, found `(n: i64) -> *[n]i64`
--!   note: the size `n` can differ from call to call, but here it must be fixed
--!   note at 34 <map>: it is argument 1 of `map`, which here has the type `(i64 -> []i64) -> []i64 -> *[][]i64`
def filtered_rows (rows: [][]i32) = map (filter (> 0)) rows
--! error at 42 <filter (> 0)>: expected `[]i32 -> []i32`, found `[]i32 -> ?[size2].*[size2]i32`
--!   note: the size `size2` can differ from call to call, but here it must be fixed
--!   note at 37 <map>: it is argument 1 of `map`, which here has the type `([]i32 -> []i32) -> [][]i32 -> *[][]i32`
def updated_row [n] [m] (rows: *[][n]i32) (row: [m]i32) = rows with [0] = row
--! error at 75 <row>: expected `[n]i32`, found `[m]i32`
--!   note: the sizes `n` and `m` differ; `:>` compares sizes at run time
--!   note at 18 <n>: `n` is bound here
--!   note at 22 <m>: `m` is bound here
--!   note at 59 <rows>: it replaces a part of this `[][n]i32`
