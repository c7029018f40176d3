-- A large table is made once, outside the kernel that reads it.
-- ==
-- input { [0i64, 17i64, 5i64] } output { [2, 61, 13] }
-- structure gpu { kernel 1 literal 1 }
def main (picks: []i64) : []i32 =
  map (\i -> [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61][i]) picks
