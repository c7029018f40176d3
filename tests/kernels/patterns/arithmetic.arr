-- Division by a number that the host knows, which kernels do by multiplying.
-- ==
-- entry: divided
-- compiled random input { 1i64 [200]i64 } auto output
-- compiled random input { -1i64 [200]i64 } auto output
-- compiled random input { 2i64 [200]i64 } auto output
-- compiled random input { 3i64 [200]i64 } auto output
-- compiled random input { -7i64 [200]i64 } auto output
-- compiled random input { 10i64 [200]i64 } auto output
-- compiled random input { 641i64 [200]i64 } auto output
-- compiled random input { 65536i64 [200]i64 } auto output
-- compiled random input { 2147483647i64 [200]i64 } auto output
-- compiled random input { -2147483648i64 [200]i64 } auto output
-- compiled random input { 2147483649i64 [200]i64 } auto output
-- compiled random input { 4294967295i64 [200]i64 } auto output
-- compiled random input { 4294967297i64 [200]i64 } auto output
-- compiled random input { 1000000007000i64 [200]i64 } auto output
-- compiled random input { 9223372036854775807i64 [200]i64 } auto output
-- compiled random input { -9223372036854775807i64 [200]i64 } auto output
-- compiled random input { -9223372036854775808i64 [200]i64 } auto output
-- compiled random input { 0i64 [3]i64 } error: division by zero

module divisions (I: integral) = {
  -- A third of the dividends are beside a multiple of the divisor, and a third beside an extreme.
  def of_all (divisor: i64) (xs: []i64) =
    let d = I.i64 (if I.(i64 divisor == i64 0) then divisor >> 32 else divisor)
    let all (i: i64) (x: i64) =
      let near = I.i64 (i % 5 - 2)
      let x = I.i64 (x >> i % 64)
      let x = match i % 3
              case 0 -> x
              case 1 -> I.(x // d * d + near)
              case _ -> I.(near + if x < i64 9 then highest else lowest)
      in I.([x / d, x % d, x // d, x %% d])
    in map2 all (indices xs) xs
}

module signed32 = divisions i32
module signed64 = divisions i64
module unsigned32 = divisions u32
module unsigned64 = divisions u64

entry divided (d: i64) (xs: []i64) =
  (signed32.of_all d xs, signed64.of_all d xs, unsigned32.of_all d xs, unsigned64.of_all d xs)

-- 64-bit arithmetic on small numbers is done in 32 bits, but only as far as the results fit.
-- ==
-- entry: narrowed
-- compiled random input { 3i64 [500]i32 } auto output

entry narrowed (d: i64) (xs: []i32) =
  let mix (x: i32) =
    let (half, byte) = (i64.i16 (i16.i32 x), i64.i32 x & 255)
    let sum = loop sum = 0 for i < byte % 5 do sum + (i * half << 16)
    in [ half * half * 2, half * 65536 - byte, i64.i32 x - byte, byte << 24, byte << 23 >> 2
       , half / (byte + 1), half % (byte - 256), i64.u64 (u64.i64 byte - 3 >> 40), half >> byte
       , i64.min byte 255 + i64.max half (-32767), i64.f32 (f32.i64 (half * byte)), byte / d / d, sum ]
  in map mix xs

-- Subscripts that are in bounds only because they wrap, as when a sign bit marks a tree's leaves.
-- ==
-- entry: wrapped_subscripts
-- input { 1i64 -2147483648 [-2147483647, 1, -2147483648] [[1, 2, 3, 4], [5, 6, 7, 8]] }
-- output { [6, 18, 5] [6, 7, 8] [6, 7, 8] [5, 6, 7, 8] }

entry wrapped_subscripts [n] (row: i64) (first: i32) (nodes: []i32) (xss: [][n]i32) =
  let xs = xss[row]
  let from_first count f = tabulate count (\i -> f (i32.i64 i + first))
  in ( map (\node -> if node < 0 then xs[node ^ i32.lowest] else xs[node] * 3) nodes
     , from_first (n - 1) (\j -> if j < 0 then xs[j - i32.highest] else xs[j] * 3)
     , from_first (n - 1) (\j -> if j < 0 then xs[i32.lowest + 1 + j] else xs[j] * 3)
     , from_first n (\j -> let byte = i8.i32 (j >> 24 | j) in xs[if byte < 0 then byte ^ -128 else 0]) )
