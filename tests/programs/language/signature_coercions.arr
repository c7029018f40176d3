-- Where a module type differs from the module, the checker writes the function between them.

module bag : {
  type~ t
  val of : i64 -> t
  val count : bool -> t -> i64
} = {
  type~ t = []i64
  def of = iota
  def count [n] (_: bool) : [n]i64 -> i64 = \_ -> n
}

-- The size that the module type hides reaches a size parameter.
-- ==
-- entry: hidden_size
-- input { 3i64 } output { 3i64 }
entry hidden_size n = bag.count true (bag.of n)

module partly_starred : {
  val pass [n] : *[n]i32 -> [n]i32 -> *([n]i32, [n]i32)
} = {
  def pass [n] (a: *[n]i32) (b: [n]i32) : (*[n]i32, [n]i32) = (a, b)
}

-- The module type promises a second array of the caller's own, so updating it leaves `xs` alone.
-- ==
-- entry: promised_star
-- input { [1, 2] } output { [9, 2] [1, 2] }
entry promised_star (xs: []i32) =
  let (_, ys) = partly_starred.pass (copy xs) xs
  in (ys with [0] = 9, xs)

module type numbers = {
  type t
  val of : i32 -> t
  val sum [n] : [n]t -> i32
}

module doubled (m: {val scale : i32}) = {
  type t = (i32, ())
  def of x : t = (x * m.scale, ())
  def sum 'a (xs: [](i32, a)) = i32.sum (map (.0) xs)
}

module apply (f: {val scale : i32} -> numbers) = f {def scale = 2i32}
module twice = apply doubled

-- A parametric module is wrapped to fit the module type of a parameter.
-- ==
-- entry: wrapped_functor
-- input { [1, 2, 3] } output { 12 }
entry wrapped_functor (xs: []i32) = twice.sum (map twice.of xs)
