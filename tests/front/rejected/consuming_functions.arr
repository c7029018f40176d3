-- A function that consumes cannot go where it might be called twice.
def set (xs: *[]i32) (i: i64) = xs with [i] = 0

def as_argument (rows: [][]i32) = map2 set rows (indices rows)
--! error at 40 <set>: expected `[]i32 -> i64 -> []i32`, found `*[]i32 -> i64 -> *[]i32`
--!   note: a function that consumes its argument cannot stand for one that does not
--!   note at 35 <map2>: it is argument 1 of `map2`, which here has the type `([]i32 -> i64 -> []i32) -> [][]i32 -> []i64 -> *[][]i32`
def hidden_by_annotation : [2]i32 -> i64 -> [2]i32 = set
--! error at 54 <set>: expected `[2]i32 -> i64 -> [2]i32`, found `*[2]i32 -> i64 -> *[2]i32`
--!   note: a function that consumes its argument cannot stand for one that does not
--!   note at 28 <[2]i32 -> i64 -> [2]i32>: the result's type is declared here
def partial_in_let (xs: *[]i32) = let f = set xs in (f 0, f 1)
--! error at 43 <set xs>: this partial application consumes a variable, so it must be applied at once
def partial_as_argument (xs: *[]i32) = map (set xs) (iota 2)
--! error at 45 <set xs>: this partial application consumes a variable, so it must be applied at once
