-- | The largest magnitude.
entry peak (samples: []f32) : f32 = f32.maximum (map f32.abs samples)

-- | The root mean square of the difference between two signals.
entry distortion [n] (clean: [n]f32) (altered: [n]f32) : f32 =
  f32.sqrt (f32.sum (map2 (\x y -> (x - y) * (x - y)) clean altered) / f32.i64 n)
