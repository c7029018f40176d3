-- Tuples and records, alone and in arrays.
-- ==
-- entry: fields
-- input { 1 2 }
-- output { 2 1 2 3 9 }

type point = {x: i32, y: i32}

def sum ({x, y = height}: point) = x + height

entry fields (x: i32) (y: i32) =
  let p = {y, x,}
  let nested = ((x, y), p)
  let {1 = second, 0 = first} = (x, y)
  in (second, first, nested.0.1, sum p, (nested with 1.x = 9).1.x)

-- ==
-- entry: paths
-- input { 1i64 }
-- output { [0, 5, 0] [1, 1, 1] [[0, 0], [0, 8], [0, 0]] 4 [0, 6, 7] }

entry paths (i: i64) =
  let cells = replicate 3 {a = 0i32, b = 1i32, row = [0i32, 0]}
  let cells[i].a = 5
  let cells = cells with [i].row[i] = 8
  let holder = {count = 3i32, items = replicate 3 0i32}
  let holder.count = 4
  let holder.items[1:] = [6, 7]
  in (map (.a) cells, map (.b) cells, map (.row) cells, holder.count, holder.items)

-- An array of units has a size and nothing else.
-- ==
-- entry: units
-- input { 3i64 }
-- output { 6i64 2i64 3i64 }

entry units (n: i64) =
  let nothing = replicate n ()
  in (length (nothing ++ nothing), length nothing[1:], length (filter (\() -> true) nothing))
