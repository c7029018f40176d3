-- A starred result shares no memory, and no result shares a constant's.
def table = [1i32, 2, 3]
def make (f: () -> *[3]i32) = f () with [0] = 0

def parameter (xs: []i32) : *[]i32 = xs
--! error at 38 <xs>: this result must be alias-free, but may share memory with `xs`
--!   note at 29 <*[]i32>: the `*` is declared here
--!   note at 16 <xs>: the function does not own `xs`
def twice (xs: *[]i32) : (*[]i32, *[]i32) = (xs, xs)
--! error at 45 <(xs, xs)>: this result must be alias-free, but its parts may share memory
--!   note at 26 <(*[]i32, *[]i32)>: the `*` is declared here
def captured (xs: *[]i32) = let f () : *[]i32 = xs in f ()
--! error at 49 <xs>: this result must be alias-free, but may share memory with `xs`
--!   note at 40 <*[]i32>: the `*` is declared here
--!   note at 15 <xs>: the function does not own `xs`
def constant (c: bool) = if c then table else [0, 0, 0]
--! error at 26 <if c then table else [0, 0, 0]>: a function's result cannot share memory with the constant `table`; `copy` it
--!   note at 5 <table>: it is defined here
def demanded_of_lambda (xs: [3]i32) = make (\() -> xs)
--! error at 52 <xs>: this result must be alias-free, but may share memory with `xs`
--!   note at 25 <xs>: the function does not own `xs`
def demanded_of_declared (xs: [3]i32) = let f () : [3]i32 = xs in make f
--! error at 72 <f>: expected `() -> *[3]i32`, found `() -> [3]i32`
--!   note: the function's result must be alias-free, as `*` says
--!   note at 11 <f: () -> *[3]i32>: `make` declares the parameter here
