-- After a few copies of a function, one more serves every closure of one structure, and takes what
-- the closure holds as arguments.
-- ==
-- entry: scalars
-- input { 3 } output { [4, 5, 6, 7, 12, 15] }

-- ==
-- entry: arrays
-- input { [1, 2, 3] } output { [[2, 3, 4], [3, 4, 5], [4, 5, 6], [5, 6, 7], [6, 7, 8]] }

-- ==
-- entry: sizes_and_types
-- input { 1i64 } output { [1i64, 2i64, 3i64, 4i64, 5i64] [6i64, 7i64] }

-- ==
-- entry: local_functions
-- input { 2 } output { [5, 7, 9, 11, 13] }

#[noinline]
def call 'a 'b (f: a -> b) (x: a) : b = f x

def add (k: i32) = call (+ k)
def scale (k: i32) = call (\x -> x * k)
entry scalars (x: i32) = [add 1 x, add 2 x, add 3 x, add 4 x, scale 4 x, scale 5 x]

def shifted (xs: []i32) (k: i32) = call (\by -> map (+ by) xs) k
entry arrays (xs: [3]i32) = [shifted xs 1, shifted xs 2, shifted xs 3, shifted xs 4, shifted xs 5]

-- The closure needs its size and its type only through the type of `[]`.
def width 'a [n] (_: [n]a) = call (\() -> length (transpose ([] : [0][n]a))) ()
entry sizes_and_types (n: i64) =
  let ints k = width (iota (n + k))
  let pairs k = width (replicate (n + k) (true, [1f32]))
  in ([ints 0, ints 1, ints 2, ints 3, ints 4], [pairs 5, pairs 6])

def affine (slope: i32) (x: i32) =
  let times y = slope * y
  let next y = times y + 1
  in call next x
entry local_functions (x: i32) = [affine 2 x, affine 3 x, affine 4 x, affine 5 x, affine 6 x]
