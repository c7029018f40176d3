-- A size parameter needs an array to be read from, and a written size is a plain expression.
def consume (xs: *[]i64) = xs[0]

def unused [n] (x: i32) = x
--! error at 13 <n>: the size parameter `n` is not in the type of `unused`, so it can get no value
def let_unused (x: i32) = let [n] y = x in y
--! error at 32 <n>: `n` is not the size of any array in the pattern
def let_in_function = let [n] (f: [n]i32 -> i32) = \(xs: [2]i32) -> xs[0] in f
--! error at 28 <n>: `n` is not the size of any array in the pattern
def let_unequal = let [n] (a: [n]i64, b: [n]i64) = (iota 1, iota 2) in (a, b)
--! error at 52 <(iota 1, iota 2)>: expected `[1]i64`, found `[2]i64`
--!   note: the sizes `1` and `2` differ; `:>` compares sizes at run time
--!   note at 58 <1>: the size `1` comes from here
--!   note at 66 <2>: the size `2` comes from here
--!   note at 42 <[n]i64>: the type is declared here
def not_i64 (n: i32) (xs: [n]f32) = xs
--! error at 28 <n>: expected `i64`, found `i32`
def binds (xs: [let n = 2 in n]f32) = xs
--! error at 17 <let n = 2 in n>: this cannot be a size, because it binds a name
def consumes (ns: *[]i64) (xs: [consume ns]f32) = xs
--! error at 33 <consume ns>: this cannot be a size, because it consumes a variable
def polymorphic_constant [n] = (iota n, filter (> 2) (iota n))
--! error at 5 <polymorphic_constant>: a constant cannot have both size parameters and existential sizes: `?[size2].([n]i64, [size2]i64)`
