-- Only the first few indices make an array. Room for what the last would need is not to be had.
-- ==
-- entry: in_branch by_choice
-- input { 3000i64 } output { 53391i64 }

def shuffled_sum (size: i64) (seed: i64) =
  i64.sum (loop a = replicate size seed for i < size do a with [i * 7 % size] = a[i] + i)

entry in_branch (n: i64) =
  i64.sum (tabulate n (\i -> if i < 5 then shuffled_sum (i * i * i * i) i else 0))

entry by_choice (n: i64) =
  i64.sum (tabulate n (\i -> shuffled_sum (if i < 5 then i * i * i * i else 0) i))
