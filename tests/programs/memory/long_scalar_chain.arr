-- A chain of scalars that is too long for each kernel to repeat is stored on the way, while the
-- array that it began in is updated. Its checks still fail, in order.
-- ==
-- input { [5, 0, 0, 0] 1 } output { [1545536030, -425464002, 1934751647, -161960672] }
-- input { [5, 0, 0, 0] 0 } error: zero
-- input { [5, 0, 0] 1 } error: bounds

def step (d: i32) (x: i32) = (x * 3 ^ x >> 5) / d + 1
def four f (x: i32) : i32 = f (f (f (f x)))
def many d = four (four (step d)) >-> four (four (step d)) >-> four (four (step d))

entry main (xs: *[]i32) (d: i32) =
  let a = many d xs[0]
  let xs[0] = a
  let b = many d (a + xs[1])
  let xs[1] = b
  let xs[3] = many d b
  in map (+ b) xs
