-- The numeric modules. Each family is one parametric module, so it is checked once.

local def convert = intrinsics.convert

local module conversions (element: {type t}) = {
  type t = element.t

  def i8 (x: i8) : t = convert x
  def i16 (x: i16) : t = convert x
  def i32 (x: i32) : t = convert x
  def i64 (x: i64) : t = convert x
  def u8 (x: u8) : t = convert x
  def u16 (x: u16) : t = convert x
  def u32 (x: u32) : t = convert x
  def u64 (x: u64) : t = convert x
  def f16 (x: f16) : t = convert x
  def f32 (x: f32) : t = convert x
  def f64 (x: f64) : t = convert x
  def bool (x: bool) : t = convert x
}

local module arithmetic (element: {type t}) = {
  open conversions element

  def (+) (x: t) (y: t) : t = intrinsics.add x y
  def (-) (x: t) (y: t) : t = intrinsics.sub x y
  def (*) (x: t) (y: t) : t = intrinsics.mul x y
  def (/) (x: t) (y: t) : t = intrinsics.div x y
  def (%) (x: t) (y: t) : t = intrinsics.mod x y
  def (**) (x: t) (y: t) : t = intrinsics.pow x y
  def max (x: t) (y: t) : t = intrinsics.max x y
  def min (x: t) (y: t) : t = intrinsics.min x y
  def (==) (x: t) (y: t) : bool = intrinsics.eq x y
  def (!=) (x: t) (y: t) : bool = intrinsics.ne x y
  def (<) (x: t) (y: t) : bool = intrinsics.lt x y
  def (<=) (x: t) (y: t) : bool = intrinsics.le x y
  def (>) (x: t) (y: t) : bool = y < x
  def (>=) (x: t) (y: t) : bool = y <= x
  def neg (x: t) : t = intrinsics.neg x
  def abs (x: t) : t = intrinsics.abs x
  def sgn (x: t) : t = intrinsics.sgn x
  def to_i64 (x: t) : i64 = convert x
  def highest : t = intrinsics.highest ()
  def lowest : t = intrinsics.lowest ()
  def sum [n] (xs: [n]t) : t = reduce_comm (+) (i32 0) xs
  def product [n] (xs: [n]t) : t = reduce_comm (*) (i32 1) xs
  def maximum [n] (xs: [n]t) : t = reduce_comm max (intrinsics.lowest ()) xs
  def minimum [n] (xs: [n]t) : t = reduce_comm min (intrinsics.highest ()) xs
}

local module integers (element: {type t}) = {
  open arithmetic element

  def (//) (x: t) (y: t) : t = intrinsics.quot x y
  def (%%) (x: t) (y: t) : t = intrinsics.rem x y
  def (&) (x: t) (y: t) : t = intrinsics.and x y
  def (|) (x: t) (y: t) : t = intrinsics.or x y
  def (^) (x: t) (y: t) : t = intrinsics.xor x y
  def (<<) (x: t) (y: t) : t = intrinsics.shl x y
  def (>>) (x: t) (y: t) : t = intrinsics.ashr x y
  def (>>>) (x: t) (y: t) : t = intrinsics.lshr x y
  def mul_hi (x: t) (y: t) : t = intrinsics.mul_hi x y
  def mad_hi (x: t) (y: t) (z: t) : t = mul_hi x y + z
  def not (x: t) : t = intrinsics.not x
  def popc (x: t) : i32 = intrinsics.popc x
  def clz (x: t) : i32 = intrinsics.clz x
  def ctz (x: t) : i32 = intrinsics.ctz x
  def num_bits : i32 = clz (i32 0)
  def get_bit (position: i32) (x: t) : i32 = convert ((x >>> i32 position) & i32 1)

  def set_bit (position: i32) (x: t) (bit: i32) : t =
    (x & not (i32 1 << i32 position)) | (i32 bit << i32 position)
}

local module floats (element: {type t}) (bits: integral) (limits: {val epsilon : f64}) = {
  open arithmetic element

  type int_t = bits.t

  def sqrt (x: t) : t = intrinsics.sqrt x
  def rsqrt (x: t) : t = intrinsics.rsqrt x
  def cbrt (x: t) : t = intrinsics.cbrt x
  def exp (x: t) : t = intrinsics.exp x
  def log (x: t) : t = intrinsics.log x
  def log2 (x: t) : t = intrinsics.log2 x
  def log10 (x: t) : t = intrinsics.log10 x
  def log1p (x: t) : t = intrinsics.log1p x
  def sin (x: t) : t = intrinsics.sin x
  def cos (x: t) : t = intrinsics.cos x
  def tan (x: t) : t = intrinsics.tan x
  def sinpi (x: t) : t = intrinsics.sinpi x
  def cospi (x: t) : t = intrinsics.cospi x
  def tanpi (x: t) : t = intrinsics.tanpi x
  def asin (x: t) : t = intrinsics.asin x
  def acos (x: t) : t = intrinsics.acos x
  def atan (x: t) : t = intrinsics.atan x
  def sinh (x: t) : t = intrinsics.sinh x
  def cosh (x: t) : t = intrinsics.cosh x
  def tanh (x: t) : t = intrinsics.tanh x
  def asinh (x: t) : t = intrinsics.asinh x
  def acosh (x: t) : t = intrinsics.acosh x
  def atanh (x: t) : t = intrinsics.atanh x
  def gamma (x: t) : t = intrinsics.gamma x
  def lgamma (x: t) : t = intrinsics.lgamma x
  def erf (x: t) : t = intrinsics.erf x
  def erfc (x: t) : t = intrinsics.erfc x
  def ceil (x: t) : t = intrinsics.ceil x
  def floor (x: t) : t = intrinsics.floor x
  def trunc (x: t) : t = intrinsics.trunc x
  def round (x: t) : t = intrinsics.round x
  def isinf (x: t) : bool = intrinsics.isinf x
  def isnan (x: t) : bool = intrinsics.isnan x
  def atan2 (x: t) (y: t) : t = intrinsics.atan2 x y
  def hypot (x: t) (y: t) : t = intrinsics.hypot x y
  def nextafter (x: t) (y: t) : t = intrinsics.nextafter x y
  def copysign (x: t) (y: t) : t = intrinsics.copysign x y
  def ldexp (x: t) (exponent: i32) : t = intrinsics.ldexp x exponent
  def fma (x: t) (y: t) (z: t) : t = intrinsics.fma x y z

  def inf : t = intrinsics.highest ()
  def nan : t = f64 (intrinsics.bitcast 0x7ff8_0000_0000_0000u64 : f64)
  def pi : t = f64 3.141592653589793
  def e : t = f64 2.718281828459045
  def epsilon : t = f64 limits.epsilon

  def recip (x: t) : t = i32 1 / x
  def asinpi (x: t) : t = asin x / pi
  def acospi (x: t) : t = acos x / pi
  def atanpi (x: t) : t = atan x / pi
  def atan2pi (y: t) (x: t) : t = atan2 y x / pi
  def mad (x: t) (y: t) (z: t) : t = x * y + z
  def lerp (from: t) (to: t) (share: t) : t = from + (to - from) * share
  def from_fraction (numerator: i64) (denominator: i64) : t = i64 numerator / i64 denominator
  def to_f64 (x: t) : f64 = convert x

  def from_bits (x: int_t) : t = intrinsics.bitcast x
  def to_bits (x: t) : int_t = intrinsics.bitcast x
  def num_bits : i32 = bits.num_bits
  def get_bit (position: i32) (x: t) : i32 = bits.get_bit position (to_bits x)

  def set_bit (position: i32) (x: t) (bit: i32) : t =
    from_bits (bits.set_bit position (to_bits x) bit)
}

module bool = conversions {type t = bool}
module i8 = integers {type t = i8}
module i16 = integers {type t = i16}
module i32 = integers {type t = i32}
module i64 = integers {type t = i64}
module u8 = integers {type t = u8}
module u16 = integers {type t = u16}
module u32 = integers {type t = u32}
module u64 = integers {type t = u64}

-- f16 has the epsilon of f32, as in Futhark.
module f16 = floats {type t = f16} u16 {def epsilon = 0x1.0p-23f64}
module f32 = floats {type t = f32} u32 {def epsilon = 0x1.0p-23f64}
module f64 = floats {type t = f64} u64 {def epsilon = 0x1.0p-52f64}

def r32 (x: i32) : f32 = convert x
def t32 (x: f32) : i32 = convert x
def r64 (x: i32) : f64 = convert x
def t64 (x: f64) : i32 = convert x
