-- The table leaves the loop with a number of rows that the loop's kernel never mentions. That is
-- the host's size, and needs no bound.
-- ==
-- input { 2i64 2i64 [1, 2] } output { [107, 108] }
-- input { 0i64 2i64 [1, 2] } output { [1, 2] }
def main (count: i64) (k: i64) (xs: []i32) =
  let table () = tabulate 3 (\i -> tabulate k (\j -> i32.i64 (i64.sum (iota (i + j + 3)))))
  in loop xs for i < count do
       let total = i32.sum (map (+ i32.i64 i) (flatten (table ())))
       in map (+ total) xs
