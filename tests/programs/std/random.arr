-- std/random gives one stream on every backend. The first answers are Random123's published ones
-- for Philox4x32-10; the others come from cuRAND's host generator, with seed 7.
import "std/random"

-- ==
-- entry: known_answers
-- input { [[0u32, 0u32, 0u32, 0u32, 0u32, 0u32],
--          [0xffffffffu32, 0xffffffffu32, 0xffffffffu32, 0xffffffffu32, 0xffffffffu32, 0xffffffffu32],
--          [0x243f6a88u32, 0x85a308d3u32, 0x13198a2eu32, 0x03707344u32, 0xa4093822u32, 0x299f31d0u32]] }
-- output { [[0x6627e8d5u32, 0xe169c58du32, 0xbc57ac4cu32, 0x9b00dbd8u32],
--           [0x408f276du32, 0x41c83b0eu32, 0xa20bc7c6u32, 0x6d5451fdu32],
--           [0xd16cfe09u32, 0x94fdccebu32, 0x5001e420u32, 0x24126ea1u32]] }
entry known_answers (rows: [][6]u32) =
  map (\row ->
         let (a, b, c, d) = random.philox (row[4], row[5]) (row[0], row[1], row[2], row[3])
         in [a, b, c, d])
      rows

-- ==
-- entry: exact
-- input { [0i64, 1i64, 6i64, 262147i64] }
-- output { [0xf4607a2du32, 0xc009f9dcu32, 0x4fac3b2bu32, 0xf535eea6u32]
--          [0x3f74607au32, 0x3f4009fau32, 0x3e9f5876u32, 0x3f7535efu32]
--          [0x3fe8013fcfe07a2eu64, 0x3fb5edac6bd5d214u64, 0x3feb31e03b2925f0u64, 0x3fc1cb9358d2550eu64] }
entry exact (places: []i64) =
  ( map (random.u32 7) places
  , map (random.f32.uniform 7 >-> f32.to_bits) places
  , map (random.f64.uniform 7 >-> f64.to_bits) places
  )

-- ==
-- entry: normals
-- input { [0i64, 1i64, 6i64, 262147i64] }
-- output { [0.3903060f32, 1.0005832f32, 4.0190721f32, 4.6230083f32]
--          [1.816969479805, 1.940151778141, 1.853253021451, 2.153846568967] }
entry normals (places: []i64) =
  (map (random.f32.normal 7 1 2) places, map (random.f64.log_normal 7 0.5 0.25) places)
