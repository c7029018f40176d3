-- Recursion cannot make new functions or new types.
def changes (f: i32 -> i32) (n: i32) : i32 = if n == 0 then f 0 else changes (f >-> f) (n - 1)
--! error at 79 <f >-> f>: a recursive call must pass its function parameter on unchanged
--!   note at 14 <f: i32 -> i32>: this parameter may be a function
def partial (f: i32 -> i32) (n: i32) : i32 = let again = partial f in again n
--! error at 58 <partial>: a recursive use of `partial` must be given all its arguments
--!   note at 14 <f: i32 -> i32>: this parameter may be a function
def returns (n: i32) : i32 -> i32 = \x -> returns (n - 1) x
--! error at 24 <i32 -> i32>: the recursive function `returns` cannot return a function; give it more parameters
def polymorphic 't (x: t) : i32 = polymorphic (x, x)
--! error at 47 <(x, x)>: expected `t`, found `(t, t)`
--!   note at 21 <x: t>: `polymorphic` declares the parameter here
def constant : i32 = constant
--! error at 22 <constant>: unknown name `constant`
def local_function (n: i32) = let count m = count (m - 1) in count n
--! error at 45 <count>: unknown name `count`
def in_own_type (n: i64) : [in_own_type n]i64 = iota n
--! error at 29 <in_own_type>: `in_own_type` cannot be used in its own type

-- Only a size parameter can differ in a recursive call.
def anonymous (xs: []i32) : i32 = if null xs then 0 else anonymous (tail xs)
--! error at 69 <tail xs>: expected `[]i32`, found `[_ - 1]i32`
--!   note: a size would have to contain itself
--!   note at 16 <xs: []i32>: `anonymous` declares the parameter here
--!   note at 5 <anonymous>: a size can change in a recursive call only if it is a size parameter, such as `[n]`
def found_late [n] (xs: [n]i32) (ys: []i32) : i32 =
  if n == 0 then 0 else found_late (tail xs) ys + i32.sum (map2 (*) xs ys)
--! error at 25 <found_late>: `found_late` is used at the type `[n - 1]i32 -> [n]i32 -> i32`, but here it has the type `[n - 1]i32 -> [n - 1]i32 -> i32`
--!   note: the sizes `n - 1` and `n` differ; `:>` compares sizes at run time
--!   note at 17 <n>: `n` is bound here
def found_early [n] (xs: [n]i32) (ys: []i32) : i32 =
  if n == 0 then 0 else i32.sum (map2 (*) xs ys) + found_early (tail xs) ys
--! error at 74 <ys>: expected `[n - 1]i32`, found `[n]i32`
--!   note: the sizes `n - 1` and `n` differ; `:>` compares sizes at run time
--!   note at 18 <n>: `n` is bound here
--!   note at 35 <ys: []i32>: `found_early` declares the parameter here
