-- A filter is one pass, and no function remains of modules and closures.
-- ==
-- input { [3, -1, 4] }
-- output { [6, 8] }
-- structure { par 1 scan 1 accumulate 1 function 0 }

module scaling (factor: {val k : i32}) = {def all = map (* factor.k)}
module doubling = scaling {def k = 2i32}

def main (xs: []i32) = xs |> doubling.all |> filter (> 0)
