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
