-- The program behind the tests of the C API.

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

-- | A route from one point.
type route = {from: point, turn: #left | #right}
type signal [n] = #colour ([3]f32) | #levels ([n]i32) | #off | #weights ([n]f32)

-- | Where a route starts.
--
-- This stays text: */ %n "quoted" ??/
-- and so does this \
#[inline] #[note(short, 3)]
entry origin (r: route) = r.from.x
entry strength [n] (s: signal [n]) : i64 =
  match s case #colour c -> length c case #off -> -1 case _ -> n
type answer = #no | #yes i32
entry count_yes (answers: []answer) = i32.sum (map (\a -> match a case #yes k -> k case #no -> 0) answers)
entry add (class: i32) (out: i32) = class + out
entry divide (x: i32) (y: i32) = x / y
entry dot [n] (xs: [n]i32) (ys: [n]i32) = i32.sum (map2 (*) xs ys)
entry keep (xs: []i32) = xs
entry ramp (n: i64) = map i32.i64 (iota n)
entry overwrite (xs: *[]i32) (ys: []i32) = let xs[0] = 9 in xs with [1] = ys[0]
entry traced (x: i32) = #[trace(seen)] x

def depth (n: i64) : i64 = if n == 0 then 0 else (depth (n - 1) * 3 + n) % 1000003
entry recurse (n: i64) = depth n
