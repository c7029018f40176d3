-- The program behind library_caller.c.

type point = {x: f32, y: f32}
type shape [n] = #dot | #path ([n]point) bool | #ring f32

module counter : {type t val zero : t val add : t -> i64 -> t val total : t -> i64} = {
  type t = (i64, [2]i64)
  def zero = (0i64, [0i64, 0])
  def add ((n, last): t) x = (n + x, [last[1], x])
  def total ((n, last): t) = n + last[0]
}

entry row_sums (xss: [][]i32) = map i32.sum xss
entry gather (xs: []i32) (is: []i64) = map (\i -> xs[i]) is
entry clear (xs: *[]i32) (i: i64) : *[]i32 = xs with [i] = 0
entry squares = map (** 2) (1i32...2)
entry half_and_sign (x: f16) = (x / 2, x < 0)
entry middle (ps: []point) : point =
  let n = f32.i64 (length ps)
  in {x = f32.sum (map (.x) ps) / n, y = f32.sum (map (.y) ps) / n}
entry grow [n] (s: shape [n]) : shape [n] = match s case #ring r -> #ring (2 * r) case _ -> s
entry start : counter.t = counter.zero
entry count (c: counter.t) (x: i64) : counter.t = counter.add c x
entry total (c: counter.t) = counter.total c
