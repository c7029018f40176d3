-- A condition that differs between rows moves inside the maps that it chooses between.
-- ==
-- input { [[1, 2, 3], [-4, 5, 6], [0, 7, 8]] } output { [[2, 3, 4], [16, -20, -24], [0, 7, 8]] }
-- structure gpu { kernel 1 par 2 }
def main [n] [m] (rows: [n][m]i32) : [n][m]i32 =
  map (\row -> if row[0] < 0 then map (* row[0]) row else if row[0] == 0 then row else map (+ 1) row)
      rows
