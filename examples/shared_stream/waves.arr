-- | So many samples of a sine wave, over a whole number of periods.
entry sine (count: i64) (periods: i32) (amplitude: f32) : [count]f32 =
  tabulate count (\i -> amplitude * f32.sin (2 * f32.pi * f32.i32 periods * f32.i64 i / f32.i64 count))
