-- The three loop forms, with state of fixed and of changing size.
-- ==
-- entry: fibonacci
-- input { 10i8 }
-- output { 55 }
-- input { -1i8 }
-- output { 0 }

entry fibonacci (n: i8) =
  let (a, b) = (0i32, 1)
  let (a, _) = loop (a, b) for _i < n do (b, a + b)
  in a

-- ==
-- entry: over_rows
-- input { [[1, 2], [3, 4]] }
-- output { 14 }

entry over_rows (rows: [][2]i32) =
  loop sum = 0 for (a, b) in map (\r -> (r[0], r[1])) rows do sum + a * b

-- ==
-- entry: collatz
-- input { 6 }
-- output { [6, 3, 10, 5, 16, 8, 4, 2, 1] }
-- input { 1 }
-- output { [1] }

entry collatz (start: i32) =
  loop path = [start] while last path != 1 do
    let x = last path
    in path ++ [if x % 2 == 0 then x / 2 else 3 * x + 1]

-- ==
-- entry: swapped_sizes
-- input { [1] [2, 3] 3 }
-- output { [2, 3] [1] }
-- input { [1] [2, 3] 2 }
-- output { [1] [2, 3] }

entry swapped_sizes (xs: []i32) (ys: []i32) (n: i32) = loop (xs, ys) for _i < n do (ys, xs)

-- ==
-- entry: in_place
-- input { [1, 2, 3, 4] }
-- output { [1, 3, 6, 10] }

entry in_place [n] (xs: *[n]i32) = loop xs for i in 1..<n do xs with [i] = xs[i - 1] + xs[i]

-- ==
-- entry: folds
-- input { [1, 2, 3] }
-- output { 123 321 }

entry folds (xs: []i32) = (foldl (\a x -> 10 * a + x) 0 xs, foldr (\x a -> 10 * a + x) 0 xs)

-- Loops within each other's conditions. The inner ones change a size, swap arrays, or never run.
-- ==
-- entry: in_conditions
-- input { 0i64 } output { 0i64 }
-- input { 9i64 } output { 5i64 }
-- input { 30i64 } output { 17i64 }

def power_above (n: i64) = length (loop xs = [0i64] while length xs <= n do xs ++ xs)

def filled_below (n: i64) =
  let (xs, ys, _) =
    loop (xs, ys, i) = (replicate 64 0i64, replicate 64 0i64, 0)
    while power_above i < n do (ys with [i] = 1, xs, i + 1)
  in i64.sum xs + i64.sum ys

def first_reaching (n: i64) = loop k = 0 while filled_below k < n do k + 1

entry in_conditions (n: i64) = loop k = 0i64 while k < 20 && first_reaching k < n do k + 1
