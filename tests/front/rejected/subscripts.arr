-- Subscripts and `for ... in` need arrays of enough dimensions.
def scalar (x: i32) = x[0]
--! error at 23 <x>: expected an array, found `i32`
def too_deep (xs: []i32) = xs[0, 1]
--! error at 28 <xs>: 2 subscripts are too many for `[]i32`
def iterated (n: i32) = loop sum = 0 for x in n do sum + x
--! error at 47 <n>: expected an array, found `i32`
