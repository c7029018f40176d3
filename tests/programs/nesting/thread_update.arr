-- Between parallel steps a thread changes one element of its row, where the row lies.
-- ==
-- input { 2 [[1, 2, 3], [4, 5, 6]] } output { [[11, 2, 3], [26, 5, 6]] }
-- structure gpu { host_par 0 host_index 0 }
def main [n] [m] (steps: i32) (rows: [n][m]i32) : [n][m]i32 =
  map (\row ->
         loop row = copy row for step < steps do
           let total = i32.sum row
           in row with [i64.i32 (total + step) % m] = total)
      rows
