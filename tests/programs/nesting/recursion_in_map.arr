-- A map that reaches recursion is a host loop.
-- ==
-- input { [0, 1, 7, 10] } output { [0, 1, 13, 55] }
-- structure gpu { host_par 1 }
def fibonacci (n: i32) : i32 = if n < 2 then n else fibonacci (n - 1) + fibonacci (n - 2)

def main (xs: []i32) : []i32 = map fibonacci xs
