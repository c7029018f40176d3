-- Each reduction over a row is a kernel, with the arithmetic after it as its epilogue.
-- ==
-- input { [[1, 2, 6], [4, 4, 10]] } output { [[-67, -34, 100], [-50, -50, 100]] }
-- input { empty([0][3]i32) } output { empty([0][3]i32) }
-- structure gpu { kernel 3 host_index 0 }
def main [n] [m] (rows: [n][m]i32) : [n][m]i32 =
  map (\row ->
         let mean = i32.sum row / i32.i64 m
         let spread = i32.maximum (map (\x -> i32.abs (x - mean)) row)
         in map (\x -> (x - mean) * 100 / spread) row)
      rows
