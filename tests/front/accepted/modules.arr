-- Signatures, refinement, and parametric modules of any order.
import "imported/monoid"

module sum = {type t = i32 def zero = 0i32 def add = (i32.+)}
module fold (m: monoid) = {
  open m
  def all (xs: []t) = reduce add zero xs
}
module total = fold sum
def transparent : i32 = total.all [1, 2, total.zero]

module type folder = (m: monoid) -> {val all [n] : [n]m.t -> m.t}
module with_sum (f: folder) = f sum
module higher_order = with_sum fold
def through_functor : i32 = higher_order.all [1]

module type group = {
  type t
  include monoid with t = t
  val negate : t -> t
}
module integers : group with t = i32 = {open sum def negate (x: i32) = -x}
def refined : i32 = integers.(negate (add zero 1))

module rows (width: {val n : i64}) = {def zero : [width.n]i32 = rep 0}
module three = {def n = 3i64}
module triples = rows three
def size_from_argument : [three.n]i32 = triples.zero

module bag : {type~ t val of : i64 -> t val count : t -> i64 val same : i32 -> i32} = {
  type~ t = []i64
  def of = iota
  def count = length
  def same = id
}
def counted = bag.count (bag.of (i64.i32 (bag.same 3)))
