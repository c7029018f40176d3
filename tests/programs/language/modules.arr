-- Modules, module types, parametric modules and imports.
-- ==
-- entry: imported
-- input { 2 3 }
-- output { 100 10 10 }

import "library/geometry"
module units = import "library/../library/units"

entry imported (w: i32) (h: i32) = (perimeter w h, scale, units.scale)

-- ==
-- entry: parametric
-- input { [1, 2, 3, 4] }
-- output { 10 24 10 24 20 }

module type monoid = {
  type t
  val zero : t
  val (+) : t -> t -> t
}

module sums = {type t = i32 def zero = 0i32 def (+) = (i32.+)}
module products = {type t = i32 def zero = 1i32 def (+) = (i32.*)}

module total (m: monoid) = {def of (xs: []m.t) = reduce (m.+) m.zero xs}

module pairs (a: monoid) (b: monoid) : monoid with t = (a.t, b.t) = {
  type t = (a.t, b.t)
  def zero = (a.zero, b.zero)
  def (x: t) + (y: t) = (x.0 a.+ y.0, b.(x.1 + y.1))
}

module diagonal (f: (a: monoid) -> (b: monoid) -> monoid with t = (a.t, b.t)) (m: monoid) = f m m

module total_sum = total sums
module total_product = total products
module total_both = total (pairs sums products)
module total_twice = total (diagonal pairs sums)

entry parametric (xs: []i32) =
  let (s, p) = total_both.of (zip xs xs)
  in (total_sum.of xs, total_product.of xs, s, p, uncurry (+) (total_twice.of (zip xs xs)))

-- Sizes behind a signature: fixed, a parameter, and hidden.
-- ==
-- entry: abstract
-- input { 3i64 }
-- output { [[0, 0], [1, 1], [2, 2]] 3i64 [0, 1, 2] }
-- input { 0i64 }
-- output { empty([0][2]i32) 0i64 empty([0]i32) }

module containers : {
  type pair
  val pair : i32 -> pair
  val unpair : pair -> [2]i32
  type vector [n]
  val vector : (n: i64) -> vector [n]
  type~ stack
  val empty : () -> stack
  val push : i32 -> stack -> stack
  val contents : stack -> []i32
} = {
  type pair = [2]i32
  def pair (x: i32) = [x, x]
  def unpair (p: pair) = p
  type vector [n] = (bool, [n]f32)
  def vector n = (true, replicate n 0f32)
  type~ stack = []i32
  def empty () : stack = []
  def push (x: i32) (s: stack) : stack = s ++ [x]
  def contents (s: stack) : []i32 = s
}

def dimension [n] (_: containers.vector [n]) = n

entry abstract (n: i64) =
  containers.(( map unpair (map (i32.i64 >-> pair) (iota n))
              , dimension (vector n)
              , contents (loop s = empty () for i < n do push (i32.i64 i) s)
              ))

-- Callers see through an abstract type.
-- ==
-- entry: transparent
-- input { [4, 4] }
-- output { [4, 4] }
-- input { [4, 4, 4] }
-- error: argument 1 has the shape \[3\]

entry transparent (p: containers.pair) = containers.pair (containers.unpair p)[0]

-- A definition that names an earlier one of its own name means that one.
-- ==
-- entry: shadowing
-- input { 1 }
-- output { 4 }

def step (x: i32) = x + 1

module layered = {
  def step (x: i32) = 2 * step x
}

entry shadowing (x: i32) = layered.step x
