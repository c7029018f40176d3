-- The bound on a thread's array holds even where the arithmetic behind its size wraps.

def shuffled_sum (size: i64) (seed: i64) =
  i64.sum (loop a = replicate size seed for i < size do a with [i * 7 % size] = a[i] + i)

-- ==
-- entry: hashed
-- input { 4i64 } output { [0i64, 28744i64, 0i64, 29144i64] }
entry hashed (n: i64) =
  tabulate n (\i -> shuffled_sum (i64.max 0 (i64.min 200 (i * 6364136223846793005))) i)

-- ==
-- entry: shifted
-- input { 5i64 9223372036854775807i64 } output { [28544i64, 28744i64, 28944i64, 29144i64, 0i64] }
-- input { 5i64 201i64 } output { [27595i64, 29136i64, 28944i64, 29144i64, 29344i64] }
entry shifted (n: i64) (k: i64) =
  tabulate n (\i -> shuffled_sum (i64.max 0 (i64.min 200 (k - 3 + i))) i)
