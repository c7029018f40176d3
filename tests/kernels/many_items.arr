-- More than 2^31 items, none of which is stored. Each result shows whether the last were reached
-- with their whole index.
-- ==
-- entry: scattered
-- compiled input { 2147483700i64 } output { [2147483697i64, 2147483698i64, 2147483699i64] }

entry scattered (n: i64) = spread 3 0 (tabulate n (\i -> i - (n - 3))) (iota n)

-- ==
-- entry: rows
-- compiled input { 65537i64 32769i64 } output { [6553532768i64, 6553632768i64] }

entry rows (n: i64) (m: i64) =
  let place flat = if flat % m == m - 1 then flat / m - (n - 2) else -1
  in spread 2 0 (tabulate (n * m) place) (tabulate (n * m) (\flat -> flat / m * 100000 + flat % m))

-- ==
-- entry: counted
-- compiled input { 2147483700i64 } output { [2147483696i64, 2147483697i64, 2147483698i64] }

entry counted (n: i64) =
  let counts = scan (+) 0 (tabulate n (\i -> i64.bool (i != 5)))
  in spread 3 0 (tabulate n (\i -> i - (n - 3))) (map (\count -> count - 1) counts)
