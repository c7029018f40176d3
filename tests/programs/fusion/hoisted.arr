-- An array that leaves a loop is empty if the loop does not run, so its flattening stays behind.
-- ==
-- input { 0i64 2i64 [1] } output { [1] }
-- input { 1i64 2i64 [1, 3] } output { [2, 6] }
def main (count: i64) (k: i64) (xs: []i32) =
  let table () = flatten (tabulate 8 (\i -> scan (+) 0 (tabulate k (\j -> i32.i64 (i + j)))))
  in loop xs for i < count do map (\x -> x + (table ())[(i64.i32 x + i) % (8 * k)]) xs
