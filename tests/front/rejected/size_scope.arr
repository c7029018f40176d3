-- A size is written with names that are in scope wherever the type is needed.
def later_parameter xs n = zip xs (iota n)
--! error at 36 <iota n>: expected `[]i64`, found `[n]i64`
--!   note: the size `n` would be needed outside its scope
--!   note at 24 <n>: `n` is bound here
--!   note at 28 <zip>: it is argument 2 of `zip`, which here has the type `[]t0 -> []i64 -> *[](t0, i64)`
def part_of_parameter (n: i64, _: bool) (xs: [n]i32) = xs
--! error at 42 <xs: [n]i32>: the type `[n]i32` mentions `n`, which a caller cannot name
--!   note at 24 <n>: only a whole parameter that is not consumed can be a size
def part_in_result (n: i64, _: bool) : [n]i64 = iota n
--! error at 40 <[n]i64>: the type `[n]i64` mentions `n`, which a caller cannot name
--!   note at 21 <n>: only a whole parameter that is not consumed can be a size
def local_in_parameter (p: (i64, i64)) = let (n, _) = p in \(xs: [n]i32) -> xs[0]
--! error at 60 <\(xs: [n]i32) -> xs[0]>: this has the type `[n]i32 -> i32`, but no caller could know the size `n`
--!   note at 47 <n>: `n` is bound here
def composed (xs: []i32) = (filter (> 0) >-> length) xs
--! error at 46 <length>: expected `(?[size2].[size2]i32) -> i64`, found `[]i32 -> i64`
--!   note: the size `size2` can differ from call to call, but here it must be fixed
--!   note at 42 <>->>: it is argument 2 of `>->`, which here has the type `([]i32 -> ?[size2].[size2]i32) -> ((?[size2].[size2]i32) -> i64) -> []i32 -> i64`
def contains_itself (xs: []i32) = iterate 2 (\ys -> ys ++ ys) xs
--! error at 46 <\ys -> ys ++ ys>: expected `[]i32 -> []i32`, found `[]i32 -> [n + n]i32`
--!   note: a size would have to contain itself
--!   note at 35 <iterate>: it is argument 2 of `iterate`, which here has the type `i32 -> ([]i32 -> []i32) -> []i32 -> []i32`
def annotated_loop [n] (xs: [n]i32) = loop (ys: [n]i32) = xs for _i < 2 do tail ys
--! error at 76 <tail ys>: expected `[n]i32`, found `[n - 1]i32`
--!   note: the sizes `n` and `n - 1` differ; `:>` compares sizes at run time
--!   note at 21 <n>: `n` is bound here
--!   note at 45 <ys: [n]i32>: it becomes the value of this loop parameter
