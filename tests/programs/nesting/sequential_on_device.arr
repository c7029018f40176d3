-- A loop over elements is one kernel of one thread, which updates the array where it lies.
-- ==
-- input { [3, 1, 4, 1, 5] } output { [3, 7, 18, 37, 79] }
-- structure gpu { kernel 1 host_index 0 }
def main [n] (xs: *[n]i32) : [n]i32 =
  loop xs for i < n - 1 do xs with [i + 1] = xs[i] * 2 + xs[i + 1]
