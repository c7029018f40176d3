-- Values are compared by structure, so the structure must be known and free of functions.
def functions (f: i32 -> i32) = f == f
--! error at 35 <==>: values of type `i32 -> i32` cannot be compared
def abstract 't (x: t) = (x, 1i32) != (x, 1)
--! error at 36 <!=>: values of type `t` cannot be compared
def unknown x y = x == y
--! error at 21 <==>: the type compared here is ambiguous; annotate it
def lengths [n] [m] (a: [n]i32) (b: [m]i32) = a == b
--! error at 52 <b>: expected `[n]i32`, found `[m]i32`
--!   note: the sizes `n` and `m` differ; `:>` compares sizes at run time
--!   note at 14 <n>: `n` is bound here
--!   note at 18 <m>: `m` is bound here
--!   note at 49 <==>: it is argument 2 of `==`, which here has the type `[n]i32 -> [n]i32 -> bool`
