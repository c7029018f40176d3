-- Functions that call themselves, and others that stay functions in Core.
-- ==
-- entry: factorial
-- input { 10 }
-- output { 3628800 }

entry factorial (n: i32) : i32 = if n == 0 then 1 else n * factorial (n - 1)

-- The sizes differ from call to call.
-- ==
-- entry: sorted
-- input { [3, 1, 4, 1, 5, 9, 2, 6] }
-- output { [1, 1, 2, 3, 4, 5, 6, 9] }
-- input { empty([0]i32) }
-- output { empty([0]i32) }

def quicksort [n] (xs: [n]i32) : [n]i32 =
  if n <= 1 then xs
  else let (less, same, more) = partition2 (< xs[0]) (== xs[0]) xs
       in sized n (quicksort less ++ same ++ quicksort more)

entry sorted (xs: []i32) = quicksort xs

-- Each function argument gets its own copy, which receives what the function captures.
-- ==
-- entry: captured
-- input { 3 [10, 20] }
-- output { 31 [61, 121] }

def table = [7, 8, 9] |> map (+ 1i32)
def repeat 'a (n: i32) (f: a -> a) (x: a) : a = if n == 0 then x else repeat (n - 1) f (f x)

entry captured (n: i32) (xs: []i32) =
  (repeat n (+ table[2]) 1, map (\x -> repeat n (+ 2 * x) 1) xs)

-- In each pair, the two functions call each other.
-- ==
-- entry: through_another
-- input { 3 }
-- output { 8 [3, 2, 1, 1, 2, 1, 1] }

def leaves (depth: i32) : i32 = if depth == 0 then 1 else repeat 2 (\sum -> sum + leaves (depth - 1)) 0

def joined (n: i32) (f: () -> []i32) : []i32 = if n == 0 then [] else f () ++ joined (n - 1) f
def walk (depth: i32) : []i32 = if depth == 0 then [] else [depth] ++ joined 2 (\() -> walk (depth - 1))

entry through_another (depth: i32) = (leaves depth, walk depth)

-- ==
-- entry: not_inlined
-- input { [1, 2, 3] }
-- output { [0, 2, 3] [7, 7, 7] [1, 2, 3, 1, 2, 3] }

#[noinline]
def clear_first [n] (xs: *[n]i32) : *[n]i32 = xs with [0] = 0

#[noinline]
def sevens [n] () : [n]i32 = rep 7

def doubled xs : []i32 = xs ++ xs

entry not_inlined [n] (xs: [n]i32) =
  (clear_first (copy xs), sevens () : [n]i32, #[noinline] doubled xs)

-- No argument has the type's shape, so it is passed on its own.
-- ==
-- entry: shape_passed
-- input { 2i64 }
-- output { empty([0][2]i32) }

def nothing 'a (steps: i64) : [0]a = if steps == 0 then [] else nothing (steps - 1)

entry shape_passed (n: i64) : [0][n]i32 = nothing n

-- A constant may call functions that stay functions, and they may use earlier constants.
-- ==
-- entry: from_constants
-- input { 4i64 } output { 7i64 [17i64, 7i64, 3i64, 1i64, 1i64] 12i64 }
def weight = opaque 2i64
def pell (n: i64) : i64 = if n < 2 then 1 else weight * pell (n - 1) + pell (n - 2)
def pell_numbers = map pell (iota 5)

def backward [n] (xs: [n]i64) : [n]i64 = sized n (if n == 0 then xs else backward xs[1:] ++ xs[:1])
def reversed_numbers = backward pell_numbers

#[noinline]
def tripled (x: i64) = 3 * x
def multiples = map tripled (iota 5)

entry from_constants (i: i64) = (pell_numbers[i - 1], copy reversed_numbers, multiples[i])
