-- A failed check leaves arrays unwritten, and kernels that are queued behind it may read them. The
-- failure is what is reported, on a checking device too.
-- ==
-- input { [2i64, 5i64, 1i64] } error: 5.*bounds
-- input { [2i64, 0i64, 1i64] } output { 6i64 }

def count_to (n: i64) = loop i = 0 while i != n do i + 1

def main (is: []i64) =
  let gathered = opaque (map (\i -> is[i] + 1) is)
  in i64.sum (opaque (map count_to gathered))
