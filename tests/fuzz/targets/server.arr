-- The program that the server target talks to: a value of each kind, and no costly entry point.
type point = {x: f32, y: i32}
type shape = #dot | #line f32 | #path ([2]i32)
type~ rows = {first: []i32, second: []i32}

entry main (xs: []i32) = (map (+ 1) xs, i32.sum xs)
entry pick (xs: []i32) (i: i64) = xs[i]
entry clear (xs: *[]i32) = xs with [0] = 0
entry flip (m: [][]f32) = transpose m
entry points (xs: []i32) : []point = map (\y -> {x = f32.i32 y, y}) xs
entry firsts (ps: []point) = map (.x) ps
entry shapes (xs: []i32) : []shape = map (\x -> if x > 1 then #path [x, x] else #dot) xs
entry size (s: shape) : f32 = match s case #line x -> x case _ -> 0
entry both (r: rows) : rows = r
entry steps = #[param(steps)] 3i64
