-- Nests whose positions do not fit 32 bits, and whose grids do not fit 16. Each entry gives the
-- number of rows that differ from a closed form.
-- ==
-- entry: rows ordered steps
-- items compiled input { 3i64 800000000i64 } output { 0i64 }
-- items compiled input { 40000i64 60000i64 } output { 0i64 }
-- blocks compiled input { 70000i64 130i64 } output { 0i64 }

def item (m: i64) (i: i64) (j: i64) = i * m + j
def row_total (m: i64) (i: i64) = i * m * m + m * (m - 1) / 2
def mismatches [n] (xs: [n]i64) (expected: i64 -> i64) =
  i64.sum (map2 (\i x -> i64.bool (x != expected i)) (iota n) (opaque xs))

entry rows n m = mismatches (tabulate n (\i -> i64.sum (tabulate m (item m i)))) (row_total m)

entry ordered n m =
  let last x y = if y < 0 then x else y
  in mismatches (tabulate n (\i -> reduce last (-1) (tabulate m (item m i)))) (\i -> item m i (m - 1))

entry steps n m =
  let centred i =
    let top = i64.maximum (tabulate m (item m i))
    in i64.sum (tabulate m (\j -> top - item m i j))
  in mismatches (tabulate n centred) (const (m * (m - 1) / 2))
