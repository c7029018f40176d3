-- A failed check is reported from every pattern, and leaves no thread waiting for the one that
-- failed. The same kernels then give right answers.
-- ==
-- entry: mapped reduced scanned filtered binned
-- input { 6000i64 4321i64 } error: 6000.*bounds
-- input { 6000i64 -1i64 } auto output

def gathered (n: i64) (stray: i64) =
  let xs = opaque (tabulate n (\i -> i32.i64 (i % 19)))
  in tabulate n (\i -> xs[if i == stray then n else i * 7 % n])

entry mapped n stray = gathered n stray

entry reduced n stray = i32.sum (gathered n stray)

entry scanned n stray = scan (+) 0 (gathered n stray)

entry filtered n stray = filter (> 9) (gathered n stray)

entry binned n stray = hist (+) 0i32 19 (map i64.i32 (gathered n stray)) (replicate n 1)

-- ==
-- entry: in_operator
-- input { 6000i64 4321i64 } error: x != stray
-- input { 6000i64 -5i64 } auto output

entry in_operator (n: i64) (stray: i64) =
  let larger x y = assert (x != stray && y != stray) (i64.max x y)
  in (reduce larger (-1) (iota n), scan larger (-1) (iota n))

-- A row's own check is made even if the row is empty.
-- ==
-- entry: empty_rows
-- input { [1i64, 5i64] 0i64 } error: i < 3
-- input { [1i64, 2i64] 0i64 } output { empty([2][0]i64) }

entry empty_rows (is: []i64) (n: i64) = map (\i -> assert (i < 3) (map (+ i) (iota n))) is

-- The thread that fails adds nothing, so the others see prefixes of 0, on which this loop has no end.
-- ==
-- entry: endless_after_scan
-- input { 6000i64 6000i64 } error: 6000.*bounds
-- input { 6000i64 7i64 } auto output

def halvings (x: i32) = (loop (x, count) = (x, 0i32) while x & 1 == 0 do (x >> 1, count + 1)).1

entry endless_after_scan (n: i64) (at: i64) =
  let xs = opaque (tabulate n (\i -> i32.i64 (i + 1)))
  in map halvings (scan (+) 0 (tabulate n (\i -> if i == 0 then xs[at] else 0)))

-- So it is in a function, which a kernel that cannot fail calls too.
-- ==
-- entry: endless_in_function
-- input { 6000i64 6000i64 } error: 6000.*bounds
-- input { 6000i64 7i64 } auto output

#[noinline] def called_halvings x = halvings x
#[noinline] def doubled_halvings x = 2 * called_halvings x

entry endless_in_function (n: i64) (at: i64) =
  let xs = opaque (map doubled_halvings (tabulate n (\i -> i32.i64 (i + 1))))
  in map doubled_halvings (scan (+) 0 (tabulate n (\i -> if i == 0 then xs[at] + 1 else 0)))

-- A prefix of 0 would give each thread 2^63 - 1 trips.
-- ==
-- entry: long_count_after_scan
-- input { 6000i64 6000i64 } error: 6000.*bounds
-- input { 6000i64 7i64 } auto output

entry long_count_after_scan (n: i64) (at: i64) =
  let xs = opaque (tabulate n (+ 1))
  let stirred x = loop s = x for _i < (x - 1) & i64.highest do s * 3 ^ (s >> 7)
  in map stirred (scan (+) 0 (tabulate n (\i -> if i == 0 then xs[at] else 0)))
