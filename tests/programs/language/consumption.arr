-- In-place updates where the order of evaluation matters, or where a hidden copy is needed.
-- ==
-- entry: swapped
-- input { [1, 2] }
-- output { [2, 1] }

entry swapped (xs: *[]i32) = xs with [0] = xs[1] with [1] = xs[0]

-- ==
-- entry: within_slice
-- input { [[1, 2], [3, 4]] }
-- output { [[1, 2], [9, 4]] }

entry within_slice (grid: *[][]i32) = grid with [:, 0][1] = 9

-- A literal does not share memory with its rows.
-- ==
-- entry: literal_rows
-- input { 1 }
-- output { [[1, 2], [1, 2]] [5, 2] }

entry literal_rows (x: i32) =
  let row = [x, 2]
  let grid = [row, row]
  in (grid, row with [0] = 5)

-- A constant of abstract type survives being consumed.
-- ==
-- entry: abstract_constant
-- input { 3 }
-- output { 3 3 }

module counter : {type t val zero : t val next : *t -> *t val read : t -> i32} = {
  type t = [1]i32
  def zero : t = [0]
  def next (c: *t) : *t = c with [0] = c[0] + 1
  def read (c: t) = c[0]
}

def fresh_counter () = counter.zero

entry abstract_constant (n: i32) =
  let count () = counter.read (loop c = fresh_counter () for _i < n do counter.next c)
  in (count (), count ())

-- So does the argument of a partial application that is called more than once.
-- ==
-- entry: partial
-- input { [0, 0, 0] [0i64, 2i64] }
-- output { [[1, 0, 0], [0, 0, 1]] [1, 0, 0] [0, 1, 0] [0, 0, 7] }

def mark [n] (xs: *[n]i32) (i: i64) : *[n]i32 = xs with [i] = 1
def at_first_two f = (f 0i64, f 1i64)

entry partial (xs: []i32) (is: []i64) =
  let (first, second) = at_first_two (mark (copy xs))
  in (map (mark (copy xs)) is, first, second, [7] |> scatter (copy xs) [2])

-- The size of `ys` is what xs[0] was, not what it has become.
-- ==
-- entry: stale_size
-- input { [2i64, 1i64] empty([0]bool) }
-- output { empty([0][2]i64) [5i64, 1i64] }

def count_to_first (xs: []i64) : *[xs[0]]i64 = iota xs[0]

entry stale_size (xs: *[]i64) (flags: []bool) =
  let ys = count_to_first xs
  let xs[0] = 5
  in (map (\flag -> loop zs = copy ys while flag && zs[0] < 0 do copy ys) flags, xs)

-- A recursive function that reads a constant does not return it.
-- ==
-- entry: recursive
-- input { [1, 2, 3] }
-- output { [2, 4, 6] [7, 2, 3] }

def table = [1i32, 2, 3]

def add_from [n] (xs: *[n]i32) (i: i64) : *[n]i32 =
  if i == n then xs else add_from (xs with [i] = xs[i] + table[i]) (i + 1)

def unchanged [n] (xs: [n]i32) (i: i32) : [n]i32 = if i == table[0] then xs else unchanged xs (i - 1)

entry recursive (xs: []i32) = (add_from (copy xs) 0, unchanged (copy xs) 3 with [0] = 7)
