-- A stable radix sort with 8-bit digits, least significant first. One pass counts the digits of all
-- positions; each position then takes one stable partition.

local def digit (key: u64) (position: i64) : i64 = i64.u64 ((key >> (8 * u64.i64 position)) & 255)

-- For each position, the place of the first key with each digit.
local def starts [n] 'a (positions: i64) (key: a -> u64) (xs: [n]a) : [positions][256]i64 =
  let count sink i =
    let k = key (intrinsics.at xs i)
    let add position = let _ = intrinsics.emit sink (position, digit k position) 1i64 in ()
    in #[unroll] intrinsics.each positions add
  let counts =
    intrinsics.combine (replicate positions (replicate 256 0i64)) (+) 0i64
                       (\sink -> intrinsics.each n (count sink))
  in map (\row -> map2 (-) (scan (+) 0 row) row) counts

-- Sorts by the low bytes of the rank, of which there is at least one. The items are stored first:
-- computed again for the count, a float might be rounded another way.
local def by_bytes [n] 'a (bytes: i64) (rank: a -> u64) (items: [n]a) : [n]a =
  let xs = opaque items
  let first = starts bytes rank xs
  in loop xs for position < bytes do
       intrinsics.partition_by (intrinsics.at first position) (\x -> digit (rank x) position) xs

local module by_rank (key: {
  type t
  val num_bits : i32
  -- Rises with the key, in its low `num_bits`.
  val rank : t -> u64
}) = {
  local def bytes = i64.i32 key.num_bits / 8

  def keys [n] (ks: [n]key.t) : [n]key.t = by_bytes bytes key.rank ks

  def pairs [n] 'a (ks: [n]key.t) (values: [n]a) : ([n]key.t, [n]a) =
    unzip (by_bytes bytes (\(k, _) -> key.rank k) (zip ks values))

  def order [n] (ks: [n]key.t) : [n]i64 = (pairs ks (iota n)).1

  def by_key [n] 'a (key_of: a -> key.t) (xs: [n]a) : [n]a = (pairs (map key_of xs) xs).1

  def by_key_descending [n] 'a (key_of: a -> key.t) (xs: [n]a) : [n]a =
    (unzip (by_bytes bytes (\(k, _) -> !(key.rank k)) (zip (map key_of xs) xs))).1
}

local module integers (i: integral) = by_rank {
  type t = i.t
  def num_bits = i.num_bits
  def rank (x: t) : u64 = u64.i64 i.(to_i64 (x ^ lowest))
}

-- The two zeros are equal, and every NaN comes last.
local module floats (f: float) (bits: integral with t = f.int_t) = by_rank {
  type t = f.t
  def num_bits = f.num_bits

  def rank (x: t) : u64 =
    let sign = bits.i32 1 bits.<< bits.i32 (num_bits - 1)
    let magnitude = f.to_bits (f.abs x)
    let ordered = if f.(x < i32 0) then bits.(sign - magnitude) else bits.(sign | magnitude)
    in u64.i64 (bits.to_i64 (if f.isnan x then bits.highest else ordered))
}

module sort = {
  -- By the low `bits` of the key, in a pass for every 8.
  def by_bits [n] 'a (bits: i32) (key: a -> u64) (xs: [n]a) : [n]a =
    let bits = assert (bits >= 0 && bits <= 64) (u64.i32 bits)
    let mask = if bits == 0 then 0 else u64.highest >> (64 - bits)
    let bytes = i64.max 1 ((i64.u64 bits + 7) / 8)
    in (unzip (by_bytes bytes (.0) (zip (map (\x -> key x & mask) xs) xs))).1

  module f16 = floats f16 u16
  module f32 = floats f32 u32
  module f64 = floats f64 u64
  module i8 = integers i8
  module i16 = integers i16
  module i32 = integers i32
  module i64 = integers i64
  module u8 = integers u8
  module u16 = integers u16
  module u32 = integers u32
  module u64 = integers u64
}
