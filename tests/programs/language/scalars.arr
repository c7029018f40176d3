-- Literals, and the precedence and meaning of the built-in operators.
-- ==
-- entry: literals
-- input { 0 }
-- output { 255 5u8 1000000i64 -128i8 15.5f64 0.015f32 1337.0f64 97 10u8 229 18446744073709551615u64 }

entry literals (zero: i32) =
  ( 0xff + zero, 0b101u8, 1_000_000i64, -128i8, 0x1.fp3, 15e-3f32, 1337f64, 'a', '\n' : u8, 'å'
  , 0xffff_ffff_ffff_ffffu64
  )

-- ==
-- entry: strings
-- input { 1i64 }
-- output { [104u8, 9u8, 34u8, 92u8, 65u8, 195u8, 165u8] 9u8 0i64 }

entry strings (i: i64) = let text = "h\t\"\\\65å" in (text, text[i], length "")

-- ==
-- entry: precedence
-- input { 2 3 }
-- output { 11 64 4 true 10 -4 10 7 true 3 }

entry precedence (a: i32) (b: i32) =
  ( a + b * b, a ** b ** a, -a ** 2, a & b == a, a + b |> (* 2), a - b - b, (* 2) <| (+ b) <| a
  , 1 + a `i32.max` b + 4, a > b || a < b && b > 0, 3 << 1 >> 1
  )

-- ==
-- entry: division
-- input { -7 2 }
-- output { -4 1 -3 -1 }
-- input { 7 -2 }
-- output { -4 -1 -3 1 }
-- input { 1 0 }
-- error: division by zero

entry division (a: i32) (b: i32) = (a / b, a % b, a // b, a %% b)

-- ==
-- entry: power
-- input { 0 0 }
-- output { 1 }
-- input { -3 3 }
-- output { -27 }
-- input { 2 -1 }
-- error: negative exponent -1

entry power (a: i32) (b: i32) = a ** b

-- ==
-- entry: bits
-- input { 200u8 -56i8 }
-- output { 100u8 -28i8 55u8 144u8 8u8 207u8 199u8 44u8 }

entry bits (u: u8) (s: i8) = (u >> 1, s >> 1, !u, u << 1, u & 15, u | 15, u ^ 15, u + 100)

-- The right operand must not run when the left decides.
-- ==
-- entry: short_circuit
-- input { [4, 0] 5i64 }
-- output { false true }
-- input { [4, 0] 0i64 }
-- output { true false }

entry short_circuit (xs: []i32) (i: i64) =
  (i < length xs && xs[i] > 0, i >= length xs || xs[i] == 0)

-- ==
-- entry: equality
-- input { [1, 2] [1, 2] 1.5 }
-- output { true false true true true }
-- input { [1, 2] [1, 3] f64.nan }
-- output { false true false false true }

entry equality [n] (xs: [n]i32) (ys: [n]i32) (x: f64) =
  (xs == ys, (1, [xs]) != (1, [ys]), {x} == {x}, zip xs ys == zip ys xs, false < true)
