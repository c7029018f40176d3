-- Random numbers from Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). Element i of a stream is
-- a pure function of the seed and i, laid out as cuRAND's host interface lays it out.

local type words = (u32, u32, u32, u32)

local def low (x: u64) : u32 = u32.u64 x
local def high (x: u64) : u32 = u32.u64 (x >> 32)

-- Written out, and not a loop, so that the keys fold and a vectoriser sees straight code.
local def rounds (seed: u64) (counter: words) : words =
  let round (number: u32) ((a, b, c, d): words) : words =
    let first = 0xD2511F53 * u64.u32 a
    let second = 0xCD9E8D57 * u64.u32 c
    in ( high second ^ b ^ (low seed + number * 0x9E3779B9)
       , low second
       , high first ^ d ^ (high seed + number * 0xBB67AE85)
       , low first
       )
  in counter |> round 0 |> round 1 |> round 2 |> round 3 |> round 4
             |> round 5 |> round 6 |> round 7 |> round 8 |> round 9

local def block (seed: u64) (subsequence: u64) (number: u64) : words =
  #[inline] rounds seed (low number, high number, low subsequence, high subsequence)

-- Four elements in a row come from one of 65,536 subsequences, which take turns.
local def subsequence_of (i: i64) : u64 = (u64.i64 i >> 2) & 0xFFFF
local def turn_of (i: i64) : u64 = u64.i64 i >> 18

-- The two words that elements 2k and 2k + 1 of a 32-bit stream share.
local def narrow_pair (seed: u64) (offset: i64) (i: i64) : (u32, u32) =
  let place = offset + i
  let (a, b, c, d) = block seed (subsequence_of place) (turn_of place)
  in if place & 2 == 0 then (a, b) else (c, d)

-- The same for a 64-bit stream, where each turn since the offset has taken a second block.
local def wide_pair (seed: u64) (offset: i64) (i: i64) : ((u32, u32), (u32, u32)) =
  let place = offset + i
  let number = turn_of place + turn_of (place - (offset & -4)) + ((u64.i64 place >> 1) & 1)
  let (a, b, c, d) = block seed (subsequence_of place) number
  in ((a, b), (c, d))

local def own 't (i: i64) (even: t, odd: t) : t = if i & 1 == 0 then even else odd

local module distributions (r: real) (source: {
  type draw
  val pair : u64 -> i64 -> i64 -> (draw, draw)
  val fraction : draw -> r.t
  val angle : draw -> r.t
}) = {
  -- In (0, 1].
  def uniform_from (offset: i64) (seed: u64) (i: i64) : r.t =
    source.fraction (own (offset + i) (source.pair seed offset i))

  -- The Box-Muller transform.
  def normal_from (offset: i64) (seed: u64) (mean: r.t) (sigma: r.t) (i: i64) : r.t =
    let (x, y) = source.pair seed offset i
    let radius = r.(sqrt (neg (i32 2) * log (source.fraction x)))
    let angle = source.angle y
    let side = if (offset + i) & 1 == 0 then r.sin angle else r.cos angle
    in r.(mean + sigma * (radius * side))

  def log_normal_from (offset: i64) (seed: u64) (mean: r.t) (sigma: r.t) (i: i64) : r.t =
    r.exp (normal_from offset seed mean sigma i)

  def uniform (seed: u64) (i: i64) : r.t = uniform_from 0 seed i
  def normal (seed: u64) (mean: r.t) (sigma: r.t) (i: i64) : r.t = normal_from 0 seed mean sigma i

  def log_normal (seed: u64) (mean: r.t) (sigma: r.t) (i: i64) : r.t =
    log_normal_from 0 seed mean sigma i
}

local module singles = distributions f32 {
  type draw = u32
  def pair = narrow_pair
  def fraction (x: u32) : f32 = f32.u32 x * 0x1.0p-32 + 0x1.0p-33
  def angle (x: u32) : f32 = f32.u32 x * (f32.pi * 0x1.0p-31) + f32.pi * 0x1.0p-32
}

local module doubles = distributions f64 {
  type draw = (u32, u32)
  def pair = wide_pair

  def fraction (x: u32, y: u32) : f64 =
    f64.u64 (u64.u32 x ^ (u64.u32 y << 21)) * 0x1.0p-53 + 0x1.0p-54

  def angle (x: draw) : f64 = 2 * f64.pi * fraction x
}

module random = {
  def philox (key: (u32, u32)) (counter: (u32, u32, u32, u32)) : (u32, u32, u32, u32) =
    rounds (u64.u32 key.0 | (u64.u32 key.1 << 32)) counter

  def u32_from (offset: i64) (seed: u64) (i: i64) : u32 =
    own (offset + i) (narrow_pair seed offset i)

  def u64_from (offset: i64) (seed: u64) (i: i64) : u64 =
    let (x, y) = own (offset + i) (wide_pair seed offset i)
    in u64.u32 x | (u64.u32 y << 32)

  def u32 (seed: u64) (i: i64) : u32 = u32_from 0 seed i
  def u64 (seed: u64) (i: i64) : u64 = u64_from 0 seed i

  module f32 = singles
  module f64 = doubles
}
