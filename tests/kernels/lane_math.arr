-- The math functions in the lanes of vectors must agree with the same device's scalar ones, which
-- rows of 8 items get. Neighbouring operands are of very different sizes. A result lists the
-- functions, by position, that are ever more than 4 units in the last place off.
-- ==
-- entry: singles doubles
-- compiled input { 65536i64 } output { empty([0]i64) }

def noise (i: i64) =
  let a = u64.i64 i * 0x9e3779b97f4a7c15
  let b = (a ^ (a >> 32)) * 0x9e3779b97f4a7c15
  in b ^ (b >> 29)

module check (R: float) = {
  def operand (from_bits: u64 -> R.t) (i: i64) =
    let bits = noise i
    let unit = R.f64 (f64.u64 (bits >> 11) / 2 ** 52 - 1)
    in match noise (-i) % 8
       case 0 -> from_bits bits
       case 1 -> R.(i64 1 + unit / i64 64)
       case 2 -> R.(unit * i64 100)
       case 3 -> R.(unit * i64 2000000)
       case 4 -> R.(round (unit * i64 8) / i64 2)
       case 5 -> R.(round (unit * i64 2) / i64 0)
       case _ -> R.(unit * i64 4)

  def close (x: R.t) (y: R.t) =
    let unit = R.(nextafter (abs x) inf - abs x)
    in R.((x == y && i64 1 / x == i64 1 / y) || (isnan x && isnan y)
          || (x != y && abs (x - y) <= i64 4 * unit))

  def results (x: R.t) (y: R.t) =
    let power = i32.i64 (R.to_i64 y) in
    R.([ sqrt x, rsqrt x, cbrt x, exp x, log x, log2 x, log10 x, log1p x
       , sin x, cos x, tan x, asin x, acos x, atan x, sinh x, cosh x
       , tanh x, asinh x, acosh x, atanh x, gamma x, lgamma x, erf x, erfc x
       , ceil x, floor x, trunc x, round x
       , x ** y, x % y, atan2 x y, hypot x y, nextafter x y, ldexp x power ])

  def differing from_bits (n: i64) =
    let in_rows width =
      let item i j = results (operand from_bits (i * width + j)) (operand from_bits (n + i * width + j))
      in flatten (opaque (tabulate_2d (n / width) width item)) :> [n][34]R.t
    let blank = replicate n (replicate 34 (R.i64 0))
    let (alone, in_lanes) =
      loop (_, latest) = (blank, blank) for width in opaque [8, 64] do (latest, in_rows width)
    let agree = map2 (\a b -> and (map2 close a b)) (transpose alone) (transpose in_lanes)
    in filter (\i -> !agree[i]) (indices agree)
}

module check32 = check f32
module check64 = check f64

entry singles (n: i64) = check32.differing (\bits -> f32.from_bits (u32.u64 bits)) n
entry doubles (n: i64) = check64.differing f64.from_bits n
