-- A function on arrays is inlined into a kernel, even against its attribute; one on scalars is not.
-- ==
-- input { [[1, 2, 3], [4, 5, 6]] } output { [14, 77] }
-- structure gpu { host_par 0 function 1 }
#[noinline]
def square (x: i32) = x * x

#[noinline]
def norm (xs: []i32) = i32.sum (map square xs)

def main (rows: [][]i32) : []i32 = map norm rows
