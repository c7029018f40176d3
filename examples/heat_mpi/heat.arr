-- Heat spreading through a plate whose edge is kept at zero. Each rank has a band of its rows.

def mode (size: i64) (i: i64) = f64.sin (f64.pi * f64.i64 (i + 1) / f64.i64 (size + 1))

-- | The rows from `first` on of a square plate that is warmest in the middle.
entry start (size: i64) (first: i64) (rows: i64) : [rows][size]f64 =
  tabulate_2d rows size (\y x -> mode size (first + y) * mode size x)

-- | One step in time, given the neighbours' rows above and below the band.
entry step [h] [w] (above: [w]f64) (band: [h][w]f64) (below: [w]f64) : [h][w]f64 =
  let at y x =
    if x < 0 || x >= w then 0 else if y < 0 then above[x] else if y >= h then below[x] else band[y, x]
  in tabulate_2d h w (\y x -> (at y x + at (y - 1) x + at (y + 1) x + at y (x - 1) + at y (x + 1)) / 5)

-- | The first and the last row, which the neighbours need.
entry borders [w] (band: [][w]f64) : [2][w]f64 = [head band, last band]

-- | All the heat in the band.
entry total (band: [][]f64) : f64 = f64.sum (flatten band)
