-- A size error says where each of the sizes came from.
def parameters [n] [m] (a: [n]i32) (b: [m]i32) = zip a b
--! error at 56 <b>: expected `[n]i32`, found `[m]i32`
--!   note: the sizes `n` and `m` differ; `:>` compares sizes at run time
--!   note at 17 <n>: `n` is bound here
--!   note at 21 <m>: `m` is bound here
--!   note at 50 <zip>: it is argument 2 of `zip`, which here has the type `[n]i32 -> [n]i32 -> *[n](i32, i32)`
def filtered [n] (a: [n]i32) = zip a (filter (> 0) a)
--! error at 39 <filter (> 0) a>: expected `[n]i32`, found `[size1]i32`
--!   note: the sizes `n` and `size1` differ; `:>` compares sizes at run time
--!   note at 15 <n>: `n` is bound here
--!   note at 39 <filter (> 0) a>: `size1` is a size of this result that is known only at run time
--!   note at 32 <zip>: it is argument 2 of `zip`, which here has the type `[n]i32 -> [n]i32 -> *[n](i32, i32)`
def sliced [n] (a: [n]i32) : [n]i32 = a[::2]
--! error at 39 <a[::2]>: expected `[n]i32`, found `[size1]i32`
--!   note: the sizes `n` and `size1` differ; `:>` compares sizes at run time
--!   note at 13 <n>: `n` is bound here
--!   note at 39 <a[::2]>: `size1` is the length of this slice
--!   note at 30 <[n]i32>: the result's type is declared here
def ranged (n: i64) : [n]i64 = 0..2..<n
--! error at 32 <0..2..<n>: expected `[n]i64`, found `[size1]i64`
--!   note: the sizes `n` and `size1` differ; `:>` compares sizes at run time
--!   note at 13 <n>: `n` is bound here
--!   note at 32 <0..2..<n>: `size1` is the length of this range
--!   note at 23 <[n]i64>: the result's type is declared here
def branched [n] (c: bool) (a: [n]i32) : [n]i32 = if c then a else tail a
--! error at 51 <if c then a else tail a>: expected `[n]i32`, found `[size3]i32`
--!   note: the sizes `n` and `size3` differ; `:>` compares sizes at run time
--!   note at 15 <n>: `n` is bound here
--!   note at 51 <if c then a else tail a>: `size3` is a size that depends on which of these branches is taken
--!   note at 42 <[n]i32>: the result's type is declared here
def looped [n] (a: [n]i32) : [n]i32 = loop a for _i < 2 do a ++ a
--! error at 39 <loop a for _i < 2 do a ++ a>: expected `[n]i32`, found `[size2]i32`
--!   note: the sizes `n` and `size2` differ; `:>` compares sizes at run time
--!   note at 13 <n>: `n` is bound here
--!   note at 39 <loop a for _i < 2 do a ++ a>: `size2` is a size that changes as this loop runs
--!   note at 30 <[n]i32>: the result's type is declared here
def by_form (n: i64) : [1 + n]i64 = iota (n + 1)
--! error at 37 <iota (n + 1)>: expected `[1 + n]i64`, found `[n + 1]i64`
--!   note: the sizes `1 + n` and `n + 1` differ; `:>` compares sizes at run time
--!   note at 25 <1 + n>: the size `1 + n` comes from here
--!   note at 14 <n>: `n` is bound here
--!   note at 43 <n + 1>: the size `n + 1` comes from here
--!   note at 24 <[1 + n]i64>: the result's type is declared here
def out_of_scope (p: (i64, i64)) : [2]i64 = let (a, _) = p in iota a
--! error at 63 <iota a>: expected `[2]i64`, found `[size2]i64`
--!   note: the sizes `2` and `size2` differ; `:>` compares sizes at run time
--!   note at 37 <2>: the size `2` comes from here
--!   note at 45 <let (a, _) = p in iota a>: `size2` is a size that depends on names bound in here
--!   note at 36 <[2]i64>: the result's type is declared here
def argument_with_binding (n: i64) : [n]i64 = iota (let m = n in m)
--! error at 47 <iota (let m = n in m)>: expected `[n]i64`, found `[size1]i64`
--!   note: the sizes `n` and `size1` differ; `:>` compares sizes at run time
--!   note at 28 <n>: `n` is bound here
--!   note at 53 <let m = n in m>: `size1` is the value of this argument
--!   note at 38 <[n]i64>: the result's type is declared here

-- Two sizes of one form differ if a function in them takes different sizes from its context.
def instances (k: i64) =
  map2 (+) (iota (length (rep 0 : [9]i32))) (iota (length (rep 0 : [k]i32)))
--! error at 46 <iota (length (rep 0 : [k]i32))>: expected `[length (rep 0)]i64`, found `[length (rep 0)]i64`
--!   note: the sizes `length (rep 0)` and `length (rep 0)` differ; `:>` compares sizes at run time
--!   note at 19 <length (rep 0 : [9]i32)>: the size `length (rep 0)` comes from here
--!   note at 52 <length (rep 0 : [k]i32)>: the size `length (rep 0)` comes from here
--!   note at 3 <map2>: it is argument 3 of `map2`, which here has the type `(i64 -> i64 -> i64) -> [length (rep 0)]i64 -> [length (rep 0)]i64 -> *[length (rep 0)]i64`
