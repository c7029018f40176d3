-- The numeric modules.
-- ==
-- entry: conversions
-- input { -128i8 -3.5f32 }
-- output { 128u32 -128i64 -3 4294967293u32 0i16 true 1.0f16 -3.5f64 44u8 -128.0f32 -3 -128.0f64 -3 }

entry conversions (i: i8) (x: f32) =
  ( u32.i8 i, i8.to_i64 i, i32.f32 x, u32.f32 x, i16.f32 (x / 0), bool.f32 x, f16.bool (i < 0)
  , f32.to_f64 x, u8.i16 300, r32 (i32.i8 i), t32 x, r64 (i32.i8 i), t64 (f64.f32 x)
  )

-- ==
-- entry: integers
-- input { -7 2 }
-- output { -5 -9 -14 -4 1 -3 -1 49 2 -7 7 7 -1 0 -5 -5 -28 -2 1073741822 6 -1 1 }

entry integers (a: i32) (b: i32) =
  i32.(( a + b, a - b, a * b, a / b, a % b, a // b, a %% b, a ** b, max a b, min a b, neg a, abs a
       , sgn a, a & b, a | b, a ^ b, a << b, a >> b, a >>> b, not a, mul_hi a b, mad_hi a b b
       ))

-- ==
-- entry: comparisons
-- input { 200u8 3u8 }
-- output { [false, true, false, false, true, true] }

entry comparisons (a: u8) (b: u8) = u8.([a == b, a != b, a < b, a <= b, a > b, a >= b])

-- The module's >> copies the top bit even of an unsigned number.
-- ==
-- entry: bits
-- input { 200u8 }
-- output { 228u8 3 0 3 8 8 64 1 72u8 201u8 156u8 255u8 -32768i16 }

entry bits (x: u8) =
  ( x u8.>> 1, u8.popc x, u8.clz x, u8.ctz x, u8.ctz (x - x), u8.num_bits, u64.num_bits
  , u8.get_bit 3 x, u8.set_bit 7 x 0, u8.set_bit 0 x 1, u8.mul_hi x x, u8.highest, i16.lowest
  )

-- ==
-- entry: totals
-- input { [2.0f32, -4.0f32, 3.0f32] }
-- output { 1.0f32 -24.0f32 3.0f32 -4.0f32 }
-- input { empty([0]f32) }
-- output { 0.0f32 1.0f32 -f32.inf f32.inf }

entry totals (xs: []f32) = f32.((sum xs, product xs, maximum xs, minimum xs))

-- ==
-- entry: powers
-- input { 0.25 }
-- output { [4.0, 0.5, 2.0, 0.629961, 1.284025, -1.386294, -2.0, -0.602060, 0.223144, 3.625610,
--           1.288023, 0.276326, 0.723674, 1.030776] }

entry powers (x: f64) =
  f64.([ recip x, sqrt x, rsqrt x, cbrt x, exp x, log x, log2 x, log10 x, log1p x, gamma x
       , lgamma x, erf x, erfc x, hypot x 1
       ])

-- ==
-- entry: angles
-- input { 0.25 }
-- output { [0.247404, 0.968912, 0.255342, 0.707107, 0.707107, 1.0, 0.252680, 1.318116, 0.244979,
--           0.080431, 0.419569, 0.077979, 0.252612, 1.031413, 0.244919, 0.247466, 0.693147,
--           0.255413, 2.896614, 0.922021] }

entry angles (x: f64) =
  f64.([ sin x, cos x, tan x, sinpi x, cospi x, tanpi x, asin x, acos x, atan x, asinpi x, acospi x
       , atanpi x, sinh x, cosh x, tanh x, asinh x, acosh (x + 1), atanh x, atan2 x (-1), atan2pi x (-1)
       ])

-- ==
-- entry: rounding
-- input { -2.5f32 }
-- output { [-2.0f32, -3.0f32, -2.0f32, -2.0f32, -0.5f32, 0.625f32, -4.0f32, -4.0f32, -20.0f32,
--           -1.0f32, 0.75f32] }

entry rounding (x: f32) =
  f32.([ ceil x, floor x, trunc x, round x, x % 2, lerp x 10 0.25, mad x 2 1, fma x 2 1, ldexp x 3
       , copysign 1 x, from_fraction 3 4
       ])

-- ==
-- entry: representations
-- input { 1.0f32 }
-- output { 1065353216u32 15360u16 2.0f32 -1.0f32 1 16 true true true true 3.141593f32 2.718282f64 }

entry representations (one: f32) =
  ( f32.to_bits one, f16.to_bits (f16.f32 one), f32.from_bits 0x40000000, f32.set_bit 31 one 1
  , f32.get_bit 23 one, f16.num_bits, f32.nextafter one 2 == one + f32.epsilon
  , f32.isnan f32.nan, f64.isinf f64.inf, f64.epsilon == 0x1.0p-52, f32.pi, f64.e
  )

-- ==
-- entry: generic
-- input { [1.0f16, 2.0f16] }
-- output { 1.5f16 }

module averages (number: real) = {
  def mean (xs: []number.t) = number.(sum xs / i64 (length xs))
}

module half_averages = averages f16

entry generic (xs: []f16) = half_averages.mean xs
