-- A derivative has the constructor of its value, whichever one the seed has.

type quantity = #none | #some f64

def squared (q: quantity) : quantity = match q case #some x -> #some (x * x) case #none -> #none
def payload (q: quantity) = match q case #some x -> x case #none -> -1
def quantity (x: f64) : quantity = if x < 0 then #none else #some x

-- ==
-- entry: forward reverse
-- input { 3.0 } output { 6.0 }
-- input { -3.0 } output { -1.0 }
entry forward (x: f64) = payload (jvp squared (quantity x) (#some 1))
entry reverse (x: f64) = payload (vjp squared (quantity x) (#some 1))
