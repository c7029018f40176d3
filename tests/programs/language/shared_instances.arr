-- Applications of a parametric module share an instance only if their arguments are the same.
-- ==
-- input { 3 } output { 5 5 12 12 2i64 7i64 }

module type step = {val next : i32 -> i32}
module twice (s: step) = {def next x = s.next (s.next x)}
module increment = {def next (x: i32) = x + 1}
module double = {def next (x: i32) = x * 2}
module renamed = {def next = double.next}

module a = twice increment
module b = twice increment
module c = twice double
module d = twice renamed

-- The size comes from a private application, and reaches users through the type of `zeros`.
module sized (s: {val n : i64}) = {def size = s.n def zeros : [size]i32 = rep 0}
module hiding (s: {val n : i64}) = {local module inner = sized s def zeros = inner.zeros}
module two = hiding {def n = 2i64}
module seven = hiding {def n = 7i64}

def main (x: i32) = (a.next x, b.next x, c.next x, d.next x, length two.zeros, length seven.zeros)
